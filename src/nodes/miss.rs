//! Builds a specialization from the values that a node has just seen.

use crate::heap::{KeyOrigin, Kinds, ShapeId};
use std::fmt;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use smallvec::SmallVec;

use super::{Context, Maker, Operation, Recipe, Step, Steps, Temp, Term, Test, Value};
use crate::heap::{ObjectRef, Slot, Word};

/// [`Steps`] with the operands' present values at hand, for an inline cache.
///
/// The methods that look at a value also record the guard that makes the answer hold next time.
/// They need a term whose value is known: an operand, the name, a constant, a field, or a new
/// instance. They give `None` for any other, or where the case cannot be cached.
pub struct Miss<'m, 'a> {
    steps: Steps,
    tag: u32,
    context: &'m Context<'a>,
    /// The present value of each temp that has a known one.
    known: SmallVec<[(Temp, Word); 8]>,
    /// The temps that have the same value every time.
    fixed: SmallVec<[Temp; 8]>,
    /// The objects that these steps make. Their known values are stand-ins of the right shape.
    fresh: Vec<Temp>,
    cached: Vec<Word>,
    has_one_result: bool,
}

impl<'m, 'a> Miss<'m, 'a> {
    /// `inputs` are the operands, and then the name if `is_named`.
    pub(crate) fn new(
        context: &'m Context<'a>,
        inputs: &[Word],
        is_named: bool,
        has_one_result: bool,
    ) -> Self {
        let operand_count = inputs.len() - usize::from(is_named);
        let steps = Steps::new(operand_count, is_named);
        Self {
            tag: steps.tag,
            steps,
            context,
            known: (0..).zip(inputs.iter().copied()).collect(),
            fixed: is_named.then_some(operand_count as Temp).into_iter().collect(),
            fresh: Vec::new(),
            cached: Vec::new(),
            has_one_result,
        }
    }

    /// The recipe, and the values that it caches.
    pub(crate) fn finish(
        self,
        result: Term,
        operation: &Operation,
    ) -> Result<(Arc<Recipe>, Vec<Word>), String> {
        Ok((self.steps.finish(result, self.tag, &operation.0.recipes)?, self.cached))
    }

    /// For looking into values. What is read this way is not guarded.
    pub fn context(&self) -> &'m Context<'a> {
        self.context
    }

    /// The term's present value. This records no guard.
    pub fn value(&self, term: Term) -> Option<Value<'a>> {
        let known = self.known.iter().find(|(temp, _)| *temp == term.temp);
        known.filter(|_| self.steps.is_own(term)).map(|&(_, word)| Value::new(word))
    }

    /// A term that always has this value. The node keeps the value alive, but the collector may drop a case that alone does.
    pub fn constant(&mut self, value: Value<'a>) -> Term {
        let step = if value.0.is_pointer() {
            self.cached.push(value.0);
            Step::Cached(self.cached.len() - 1)
        } else {
            Step::Immediate(value.0)
        };
        let term = self.steps.push(step);
        // The one change of kind: defining a function.
        let kinds = value.0.kinds();
        let later = value.0.undefined_function_name().map(|_| Kinds::FUNCTION);
        self.steps.refine(term.temp, kinds | later.unwrap_or(kinds));
        self.known.push((term.temp, value.0));
        self.fixed.push(term.temp);
        term
    }

    /// Declines from now on unless the term has its present value, in the sense of [`Value::is`].
    /// Returns that value as a constant, which lets the compiler see through it.
    pub fn pin(&mut self, term: Term) -> Option<Term> {
        let value = self.value(term).filter(|_| !self.fresh.contains(&term.temp))?;
        if self.fixed.contains(&term.temp) {
            return Some(term);
        }
        let constant = self.constant(value);
        self.steps.guard(Test::Same, [term.temp, constant.temp], true);
        Some(constant)
    }

    /// Guards the object's shape, and gives its class, which is null if it has none. A class that was
    /// assigned is pinned too.
    pub fn class(&mut self, object: Term) -> Option<Value<'a>> {
        let seen = self.guard_shape(object)?;
        if self.has_assigned_class(object)? {
            self.assigned_class(object).and_then(|class| self.pin(class))?;
        }
        Some(self.context.class_of(Value::new(seen.word())))
    }

    /// Guards the object's shape, which tells whether it has ever been
    /// [assigned a class](Context::set_class).
    pub fn has_assigned_class(&mut self, object: Term) -> Option<bool> {
        let seen = self.guard_shape(object)?;
        Some(self.context.heap().shapes.class_slot(seen.shape()).is_some())
    }

    /// Guards the object's shape, and loads the class that it was last assigned, which may be null. `None`
    /// if it never was.
    pub fn assigned_class(&mut self, object: Term) -> Option<Term> {
        let seen = self.guard_shape(object)?;
        let slot = self.context.heap().shapes.class_slot(seen.shape())?;
        Some(self.load(object, seen, slot))
    }

    /// Guards the object's shape, and assigns its class, as [`Context::set_class`] does.
    pub fn set_class(&mut self, object: Term, class: Term) -> Option<()> {
        let seen = self.guard_shape(object).filter(|_| !self.fresh.contains(&object.temp))?;
        let class = self.steps.expect(class, Kinds::OBJECT | Kinds::NULL);
        let inputs = [object.temp, self.steps.temp(class)];
        let present = self.context.heap().shapes.class_slot(seen.shape());
        if let Some(slot) = present {
            self.overwrite(inputs, seen, slot);
        } else if let (shape, Slot::Inline(slot)) =
            self.context.heap().shapes.with_class_slot(seen.shape(), seen.room())
        {
            self.add_field(inputs, slot, [seen.shape(), shape]);
        } else {
            self.steps.writing([object, class], |cx, [object, class]| {
                cx.set_class(object, class).map(|()| class)
            });
        }
        self.forget_objects();
        Some(())
    }

    /// Guards how many values a [list](Steps::count) has, and gives them. `None` if they are more than `most`.
    pub fn spread(&mut self, list: Term, most: u16) -> Option<Vec<Term>> {
        let word = self.value(list)?.0;
        let Some(values) = word.as_tuple() else {
            return Some(vec![self.steps.expect(list, Kinds::ANY - Kinds::TUPLE)]);
        };
        let length = u16::try_from(values.len()).ok().filter(|&length| length <= most)?;
        self.steps.expect(list, Kinds::TUPLE);
        let (count, expected) = (self.steps.count(list), self.steps.int(length.into()));
        self.steps.guard(Test::Same, [count.temp, expected.temp], true);
        let pick = |(index, &value)| {
            let term = self.steps.pick(list, index);
            self.known.push((term.temp, value));
            term
        };
        Some((0..).zip(values).map(pick).collect())
    }

    /// Pins the object, and loads a field with no guard on its shape, so that the case stays good when the
    /// object gets more keys. `None` if its shape does not hold the key, or without
    /// [`Context::use_table_conventions`], under which alone a field never moves.
    pub fn lasting_field(&mut self, object: Term, key: Term) -> Option<Term> {
        let (object, seen, slot) = self.find_lasting(object, key)?;
        Some(self.load(object, seen, slot))
    }

    /// The same, to set such a field.
    pub fn set_lasting_field(&mut self, object: Term, key: Term, value: Term) -> Option<()> {
        let (object, seen, slot) = self.find_lasting(object, key)?;
        let inputs = [object.temp, self.steps.temp(value)];
        self.overwrite(inputs, seen, slot);
        self.forget_objects();
        Some(())
    }

    /// Makes an element absent. `None` without [`Context::use_table_conventions`].
    pub fn clear_element(&mut self, object: Term, index: Term) -> Option<()> {
        self.context.heap().conventions.null_is_absent.then_some(())?;
        let terms =
            [self.steps.expect(object, Kinds::OBJECT), self.steps.expect(index, Kinds::INT)];
        let inputs = terms.map(|term| self.steps.temp(term));
        self.steps.push(Step::ClearElement(inputs));
        Some(())
    }

    fn load(&mut self, object: Term, seen: ObjectRef, slot: Slot) -> Term {
        let field = self.steps.push(Step::Field(object.temp, slot));
        self.known.push((field.temp, seen.field(slot)));
        field
    }

    fn overwrite(&mut self, inputs: [Temp; 2], seen: ObjectRef, slot: Slot) {
        self.context.heap().shapes.note_overwrite(seen.shape(), slot);
        self.steps.push(Step::SetField(inputs, slot));
    }

    fn add_field(&mut self, inputs: [Temp; 2], slot: u8, shapes: [ShapeId; 2]) {
        self.steps.guard(Test::Room(slot), [inputs[0]; 2], true);
        self.steps.push(Step::AddField(inputs, slot, shapes));
    }

    /// What was read of objects before a store may no longer hold.
    fn forget_objects(&mut self) {
        self.known.retain(|(temp, word)| word.as_object().is_none() || self.fresh.contains(temp));
    }

    /// The object as a constant, its present value, and the key's slot.
    fn find_lasting(&mut self, object: Term, key: Term) -> Option<(Term, ObjectRef, Slot)> {
        self.context.heap().conventions.null_is_absent.then_some(())?;
        let (seen, symbol) = (self.value(object)?.0.as_object()?, self.symbol(key)?);
        let slot = self.context.heap().shapes.find(seen.shape(), symbol)?;
        let object = self.pin(object)?;
        self.steps.push(Step::LastingFields(object.temp, seen.shape()));
        Some((object, seen, slot))
    }

    /// Guards the object's shape, and loads the property with this string key from where that
    /// shape has it. `None` if the shape does not hold the key.
    pub fn field(&mut self, object: Term, key: Term) -> Option<Term> {
        let (seen, _, slot) = self.find(object, key)?;
        Some(self.load(object, seen, slot?))
    }

    /// Guards the object's shape, if that shape proves that it has no property with this key.
    pub fn lacks(&mut self, object: Term, key: Term) -> Option<()> {
        let (seen, _, slot) = self.find(object, key)?;
        // A stand-in keeps its empty shape, whatever the steps add to the object.
        let is_stale = self.fresh.contains(&object.temp) && self.steps.has_written();
        (slot.is_none() && !is_stale && !self.context.heap().shapes.is_sealed(seen.shape()))
            .then_some(())
    }

    /// Guards the object's shape, and sets or adds the property with this string key.
    pub fn set_field(&mut self, object: Term, key: Term, value: Term) -> Option<()> {
        let (seen, symbol, slot) = self.find(object, key)?;
        let inputs = [object.temp, self.steps.temp(value)];
        let is_fresh = self.fresh.contains(&object.temp);
        if let Some(slot) = slot {
            self.overwrite(inputs, seen, slot);
        } else {
            let extended = self.context.heap().extended_shape(seen, symbol, KeyOrigin::Any);
            // A field would come before the keys in the dictionary.
            let keeps_order = !self.context.heap().conventions.null_is_absent;
            let would_reorder = keeps_order && self.context.heap().shapes.is_sealed(seen.shape());

            match extended {
                Some((shape, Slot::Inline(slot))) if !is_fresh => {
                    self.add_field(inputs, slot, [seen.shape(), shape])
                }
                None if !is_fresh && would_reorder => return None,
                None if !is_fresh => {
                    let key = self.constant(Value::new(symbol));
                    self.steps.writing([object, key, value], |cx, entry| {
                        cx.set_named(entry).map(|()| Value::NULL)
                    });
                }
                _ => {
                    let key = self.constant(Value::new(symbol));
                    self.steps.push(Step::SetProperty([object.temp, key.temp, inputs[1]]));
                }
            }
        }
        self.forget_objects();
        Some(())
    }

    /// A new, empty object of this class, which is itself an object.
    pub fn new_instance(&mut self, class: Value<'a>) -> Option<Term> {
        let stand_in = self.context.new_instance(class).ok()?.0;
        let object = self.steps.push(Step::NewObject(stand_in.as_object()?.shape()));
        self.known.push((object.temp, stand_in));
        self.fresh.push(object.temp);
        Some(object)
    }

    /// Guards the function's code, and calls it from a direct call site, which the runtime can
    /// split and inline. It must be the last step and give the result.
    ///
    /// All closures of one root have the same code; [`Miss::pin`] the function first to tell them
    /// apart.
    pub fn call(&mut self, function: Term, arguments: &[Term]) -> Option<Term> {
        let code = self.value(function)?.0.as_function()?.code();
        self.steps.guard(Test::Code(code), [function.temp; 2], true);
        let tree = &code.callee().root.0;
        if tree.is_builtin
            && let [only, rest @ ..] = &tree.operations[0].0.specializations[..]
            && rest.iter().all(|it| it.refused_operand.is_some())
            && let Maker::Fixed(recipe) = &only.maker
        {
            // Only a step that runs guest code is cut to one result, and only as this node asks.
            if !recipe.steps.last().is_some_and(Step::runs_guest_code) {
                let list = self.splice(recipe, arguments);
                return Some(if self.has_one_result { self.steps.pick(list, 0) } else { list });
            } else if !tree.operations[0].0.has_one_result {
                return Some(self.splice(recipe, arguments));
            }
        }
        let inputs = self.steps.temps(std::iter::once(&function).chain(arguments));
        Some(self.steps.push(Step::Call(Some(code), inputs)))
    }

    /// Appends the steps of a builtin.
    fn splice(&mut self, recipe: &Recipe, arguments: &[Term]) -> Term {
        let mut terms: Vec<_> = (0..recipe.inputs as usize)
            .map(|index| arguments.get(index).copied().unwrap_or_else(|| self.steps.null()))
            .collect();
        for step in &recipe.steps {
            let mut step = step.clone();
            for input in step.inputs_mut() {
                *input = self.steps.temp(terms[*input as usize]);
            }
            terms.push(self.steps.push(step));
        }
        terms[recipe.result as usize]
    }

    fn guard_shape(&mut self, object: Term) -> Option<ObjectRef> {
        let seen = self.value(object)?.0.as_object()?;
        if !self.fresh.contains(&object.temp) {
            self.steps.guard(Test::Shape(seen.shape()), [object.temp; 2], true);
        }
        Some(seen)
    }

    /// The object's present value, the key as a symbol, and its slot in the object's shape.
    fn find(&mut self, object: Term, key: Term) -> Option<(ObjectRef, Word, Option<Slot>)> {
        let (symbol, seen) = (self.symbol(key)?, self.guard_shape(object)?);
        Some((seen, symbol, self.context.heap().shapes.find(seen.shape(), symbol)))
    }

    fn symbol(&mut self, key: Term) -> Option<Word> {
        let text = self.value(key)?.0.as_string()?;
        if self.fixed.contains(&key.temp) {
            let bytes = self.context.world().flatten(text).ok()?.flat_bytes()?;
            return Some(self.context.heap().intern(bytes));
        }
        // A key that is made from data is seldom the same string twice.
        text.is_symbol().then(|| self.pin(key)).flatten().map(|_| text.word())
    }
}

impl Deref for Miss<'_, '_> {
    type Target = Steps;

    fn deref(&self) -> &Steps {
        &self.steps
    }
}

impl DerefMut for Miss<'_, '_> {
    fn deref_mut(&mut self) -> &mut Steps {
        &mut self.steps
    }
}

impl fmt::Debug for Miss<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Miss").finish_non_exhaustive()
    }
}
