//! What the quickened opcodes check and compute. `None` sends one to the general path.
//!
//! They pass no closure to `bool::then`, which is not always inlined in a function as large as the loop.

use crate::heap::Slot;
use std::rc::Rc;

use super::cursor::Cursor;
use crate::arena::Pinned;
use crate::bytecode::Opcode;
use crate::calls::{Case, Receiver, Target};
use crate::heap::{Arithmetic, Comparison, Heap, ObjectRef, Word, Wrapping};
use crate::nodes::{Primitive, Step, Test};
use crate::world::SHORT_TEXT_BYTES;

impl Cursor {
    /// `b` and `second` must both be small integers. Those compare as their words do.
    #[inline(always)]
    pub(super) fn compare_ints(self, comparison: Comparison, second: Word) -> Option<bool> {
        let (a, b) = (self.b().bits() as i64, second.bits() as i64);
        ((a | b) & 1 == 0).then_some(comparison.holds(a, b))
    }

    /// The same for `b` and `wide`, which is known to be one.
    #[inline(always)]
    pub(super) fn compare_int_word(self, comparison: Comparison) -> Option<bool> {
        self.b()
            .is_int()
            .then_some(comparison.holds(self.b().bits() as i64, self.packed().wide as i64))
    }

    /// Whether the comparison has the outcome in `small`.
    #[inline(always)]
    pub(super) fn compare_floats(self, comparison: Comparison, second: Word) -> Option<bool> {
        let (a, b) = (self.b().as_immediate_float()?, second.as_immediate_float()?);
        Some(comparison.holds(a, b) == (self.packed().small != 0))
    }

    /// Whether the branch that follows jumps, if this is one of the tests that end a rising loop.
    #[inline(always)]
    pub(super) fn loop_test(self) -> Option<bool> {
        let opcode = self.packed().opcode;
        if opcode == Opcode::BranchGreaterOrEqualInts {
            self.compare_ints(Comparison::GreaterOrEqual, self.c())
        } else if opcode == Opcode::BranchGreaterOrEqualIntWord {
            self.compare_int_word(Comparison::GreaterOrEqual)
        } else if opcode == Opcode::BranchGreaterInts {
            self.compare_ints(Comparison::Greater, self.c())
        } else if opcode == Opcode::BranchGreaterIntWord {
            self.compare_int_word(Comparison::Greater)
        } else {
            None
        }
    }

    /// The target to call through the case in `wide`, if `b` is the function that it pins.
    #[inline(always)]
    pub(super) fn pinned_target(self) -> Option<Pinned<Target>> {
        let case = self.record::<Case>();
        if self.b() == case.cached.first()?.get() { site_target(&case, self.b()) } else { None }
    }

    /// Whether `b` and `c` are the same, or with `small` not, if `c` has one of the kinds in `wide`
    /// and `b` is no undefined function.
    #[inline(always)]
    pub(super) fn same(self) -> Option<bool> {
        let applies = self.c().kinds().bits() & self.packed().wide as u16 != 0
            && self.b().undefined_function_name().is_none();
        applies.then_some((self.b() == self.c()) != (self.packed().small != 0))
    }

    /// Ropes and long strings are left to the general path, which charges for them.
    #[inline(always)]
    pub(super) fn equal_strings(self, second: Word) -> Option<Word> {
        let (a, b) = (self.b().as_string()?, second.as_string()?);
        if b.len() > SHORT_TEXT_BYTES {
            return None;
        }
        let are_equal = a.equals(b)?;
        Some(Word::bool(are_equal != (self.packed().small != 0)))
    }

    /// The object `b` and the integer `c`, if that key is not a dense one or `small` allows those.
    #[inline(always)]
    pub(super) fn sparse_key(self) -> Option<(ObjectRef, i64)> {
        let (object, key) = (self.b().as_object()?, self.c().as_int()?);
        (!object.vector().covers(key) || self.packed().small != 0).then_some((object, key))
    }

    /// The object `b` and its field, if it has the shape in `wide` and that field is not null.
    #[inline(always)]
    pub(super) fn present_field(self) -> Option<(ObjectRef, Word)> {
        let object = self.b().as_object_of(self.shape())?;
        Some((object, object.field(Slot::Inline(self.packed().small))))
            .filter(|&(_, value)| value != Word::NULL)
    }

    #[inline(always)]
    pub(super) fn lasting_field(self) -> Option<Word> {
        let (pinned, packed) = (self.record::<Case>().cached.first()?.get(), self.packed());
        let object = self.b().as_object().filter(|_| self.b() == pinned)?;
        Some(
            object
                .field(packed.c.checked_sub(1).map_or(Slot::Inline(packed.small), Slot::Overflow)),
        )
        .filter(|&value| value != Word::NULL)
    }

    #[inline(always)]
    pub(super) fn has_kinds(self) -> bool {
        self.b().kinds().bits() & self.packed().c != 0
    }

    /// The case in `wide`, if `b` is the function that it pins and has the code that it expects.
    #[inline(always)]
    pub(super) fn pinning_case(self) -> Option<Pinned<Case>> {
        let case = self.record::<Case>();
        (self.b() == case.cached.first()?.get()
            && Some(self.b().as_function()?.code()) == case.code)
            .then_some(case)
    }

    #[inline(always)]
    pub(super) fn on_ints(self, operation: Arithmetic, second: Word) -> Option<Word> {
        let first = self.b();
        if (first.bits() | second.bits()) & 1 == 0 {
            operation.on_ints(first, second)
        } else {
            None
        }
    }

    #[inline(always)]
    pub(super) fn wrap_ints(self, heap: &mut Heap, second: Word) -> Option<Word> {
        let result = self.wrapping().apply(self.b().as_int()?, second.as_int()?)?;
        match Word::int(result) {
            None => heap.apply_wrapping(self.wrapping(), self.b(), second),
            small => small,
        }
    }

    #[inline(always)]
    pub(super) fn wrap_int64s(self, heap: &mut Heap, second: Word) -> Option<Word> {
        let [is_first_small, is_second_small] = self.packed().small_operands();
        // No branch asks of one word whether it has a box, since that can be a matter of chance.
        if is_first_small & !self.b().is_int() | is_second_small & !second.is_int() {
            return None;
        }
        heap.apply_wrapping(self.wrapping(), self.b(), second)
    }

    #[inline(always)]
    fn wrapping(self) -> Wrapping {
        Wrapping::QUICK[usize::from(self.packed().small) % Wrapping::QUICK.len()]
    }

    #[inline(always)]
    pub(super) fn on_floats(self, operation: Arithmetic, second: Word) -> Option<Word> {
        let (a, b) = (self.b().as_immediate_float()?, second.as_immediate_float()?);
        Word::immediate_float(operation.on_floats(a, b))
    }

    #[inline(always)]
    pub(super) fn element(self, key: Word) -> Option<Word> {
        self.b().as_object()?.vector().element_at(key)?.present()
    }

    #[inline(always)]
    pub(super) fn int_element(self, key: Word) -> Option<Word> {
        self.b().as_object()?.vector().element_at(key).filter(|it| it.is_int())
    }
}

/// The target to call through the case's site, if `function` has the code that the site expects.
#[inline(always)]
pub(super) fn site_target(case: &Case, function: Word) -> Option<Pinned<Target>> {
    let site = case.site.as_ref()?;
    (function.as_function()?.code() == site.original.code()).then_some(())?;
    site.calls.update(|calls| calls + 1);
    Some(site.current.get())
}

#[inline]
pub(super) fn field_by_shape(cases: &[Rc<Case>], object: Word) -> Option<Word> {
    let object = object.as_object()?;
    let case = cases.iter().find(|case| case.shape == object.shape())?;
    let &Step::Field(_, slot) = case.recipe.steps.last()? else { return None };
    case.hits.update(|hits| hits + 1);
    Some(object.field(slot))
}

/// The result of the first case that takes such numbers. Each must have a calculation.
#[inline(never)]
pub(super) fn calculate(cases: &[Rc<Case>], a: Word, b: Word) -> Option<Word> {
    let are_ints = [a.is_int(), b.is_int()];
    let (case, primitive) = cases.iter().find_map(|case| {
        case.recipe
            .calculation
            .filter(|it| it.takes_ints == are_ints)
            .map(|it| (case, it.primitive))
    })?;
    let float = |it: Word| if it.is_int() { it.as_exact_float() } else { it.as_immediate_float() };
    let result = match primitive {
        Primitive::Int(operation) => operation.on_ints(a, b)?,
        Primitive::CompareInts(it, outcome) => Word::bool(Test::Ints(it).holds(a, b) == outcome),
        Primitive::Float(it) => Word::immediate_float(it.on_floats(float(a)?, float(b)?))?,
        Primitive::Math(it) => Word::immediate_float(it.apply(float(a)?, float(b)?))?,
        Primitive::CompareFloats(it, outcome) => {
            Word::bool(it.holds(float(a)?, float(b)?) == outcome)
        }
    };
    case.hits.update(|hits| hits + 1);
    if !case.was_last.get() {
        cases.iter().for_each(|it| it.was_last.set(Rc::ptr_eq(it, case)));
        case.streaks.update(|count| count.saturating_add(1));
    }
    Some(result)
}

/// The result of the first case that accepts the value. Each must have a chain.
#[inline(always)]
pub(super) fn follow_chains(cases: &[Rc<Case>], value: Word) -> Option<Word> {
    for case in cases {
        let result = match case.receiver {
            _ if case.rules_out(|| value) => continue,
            Receiver::WithField(slot) => {
                Some(value.as_object()?.field(Slot::Inline(slot))).filter(|&it| it != Word::NULL)
            }
            _ => follow_chain(case, value),
        };
        if result.is_some() {
            case.hits.update(|hits| hits + 1);
            return result;
        }
    }
    None
}

#[inline(never)]
fn follow_chain(case: &Case, mut value: Word) -> Option<Word> {
    let (chain, cached) =
        (case.recipe.chain.as_ref()?, |index: u8| case.cached[usize::from(index)].get());
    if let Some((kinds, start)) = chain.detour {
        value = kinds.intersects(value.kinds()).then(|| cached(start))?;
    }
    for link in &chain.links {
        let object = value.as_object()?;
        if link.shape.is_some_and(|shape| shape != object.shape())
            || link.pinned.is_some_and(|index| cached(index) != value)
        {
            return None;
        }
        if let Some(slot) = link.field {
            let field = object.field(slot);
            ((field == Word::NULL) == link.is_null).then_some(())?;
            value = if link.is_null { value } else { field };
        }
    }
    Some(if chain.gives_null { Word::NULL } else { value })
}

/// For cases that each set a field which is not null.
#[inline]
pub(super) fn present_field_by_shape(
    cases: &[Rc<Case>],
    object: Word,
) -> Option<(ObjectRef, Slot)> {
    let object = object.as_object()?;
    let case = cases.iter().find(|case| case.shape == object.shape())?;
    let &Step::SetField(_, slot) = case.recipe.steps.last()? else { return None };
    (object.field(slot) != Word::NULL).then(|| {
        case.hits.update(|hits| hits + 1);
        (object, slot)
    })
}

#[inline]
pub(super) fn target_by_function(cases: &[Rc<Case>], function: Word) -> Option<Pinned<Target>> {
    let case = cases.iter().find(|case| case.cached[0].get() == function)?;
    case.site.as_ref().filter(|site| !site.is_watched.get())?;
    site_target(case, function).inspect(|_| case.hits.update(|hits| hits + 1))
}

#[inline]
pub(super) fn target_by_code(cases: &[Rc<Case>], function: Word) -> Option<Pinned<Target>> {
    let code = function.as_function()?.code();
    let case = cases.iter().find(|case| case.code == Some(code))?;
    case.site.as_ref().filter(|site| !site.is_watched.get())?;
    site_target(case, function).inspect(|_| case.hits.update(|hits| hits + 1))
}
