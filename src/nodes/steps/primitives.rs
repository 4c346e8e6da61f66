//! The guards and primitives that a specialization can record.

use super::{Steps, Term};
use crate::diagnostics::Error;
use crate::heap::{Kinds, ShapeId, Word};
use crate::nodes::{Context, Native, Step, Temp, Test, Value};
use crate::world::Retry;

impl Steps {
    /// The null value.
    pub fn null(&mut self) -> Term {
        self.push(Step::Immediate(Word::NULL))
    }

    /// A boolean.
    pub fn bool(&mut self, value: bool) -> Term {
        self.push(Step::Immediate(Word::bool(value)))
    }

    /// An integer.
    pub fn int(&mut self, value: i32) -> Term {
        self.push(Step::Immediate(Word::small(value)))
    }

    /// A float.
    pub fn float(&mut self, value: f64) -> Term {
        self.push(Step::FloatConstant(value.to_bits()))
    }

    /// Declines unless the value has one of these kinds. Returns the same term.
    pub fn expect(&mut self, value: Term, kinds: Kinds) -> Term {
        let temp = self.temp(value);
        if !self.kinds[temp as usize].is_within(kinds) {
            self.guard(Test::Kinds(kinds), [temp; 2], true);
        }
        value
    }

    /// The first `N` operands, each expected to have its kinds.
    pub fn expect_operands<const N: usize>(&mut self, kinds: [Kinds; N]) -> [Term; N] {
        std::array::from_fn(|index| {
            let operand = self.operand(index);
            self.expect(operand, kinds[index])
        })
    }

    /// Declines if the condition is `false` or null.
    pub fn expect_true(&mut self, condition: Term) {
        let temp = self.temp(condition);
        self.guard(Test::Truthy, [temp; 2], true);
    }

    /// Declines unless the condition is `false` or null.
    pub fn expect_false(&mut self, condition: Term) {
        let temp = self.temp(condition);
        self.guard(Test::Truthy, [temp; 2], false);
    }

    /// Declines unless the value is a function with exactly `count` parameters.
    pub fn expect_parameters(&mut self, function: Term, count: usize) {
        let function = self.expect(function, Kinds::FUNCTION);
        let temp = self.temp(function);
        self.guard(Test::Parameters(u32::try_from(count).unwrap_or(u32::MAX)), [temp; 2], true);
    }

    /// Whether the value has one of these kinds.
    pub fn is(&mut self, value: Term, kinds: Kinds) -> Term {
        let temp = self.temp(value);
        self.push(Step::Test(Test::Kinds(kinds), [temp; 2], true))
    }

    /// Whether the value is `false` or null.
    pub fn not(&mut self, value: Term) -> Term {
        let temp = self.temp(value);
        let step = match self.step(temp) {
            Some(&Step::Test(test, inputs, outcome)) => Step::Test(test, inputs, !outcome),
            _ => Step::Test(Test::Truthy, [temp; 2], false),
        };
        self.push(step)
    }

    /// Whether the values are the same, as [`Value::is`] tells. Whether equal floats, big integers
    /// or strings are the same depends on the tier, so one input must be known to be none of those.
    pub fn same(&mut self, a: Term, b: Term) -> Term {
        let temps = self.with_identity(a, b);
        self.push(Step::Test(Test::Same, temps, true))
    }

    /// Declines unless [`Self::same`] would give `outcome`. If that is true and `b` is a
    /// [constant](crate::nodes::Miss::constant), this [pins](crate::nodes::Miss::pin) `a`.
    pub fn expect_same(&mut self, a: Term, b: Term, outcome: bool) {
        let temps = self.with_identity(a, b);
        self.guard(Test::Same, temps, outcome);
    }

    fn with_identity(&mut self, a: Term, b: Term) -> [Temp; 2] {
        let temps = [self.temp(a), self.temp(b)];
        let by_value = Kinds::FLOAT | Kinds::BIG_INT | Kinds::STRING;
        if temps.iter().all(|&temp| self.kinds[temp as usize].intersects(by_value)) {
            self.refuse("`same` needs a guard that one input is no float, big integer or string");
        }
        temps
    }

    /// In machine code, whether the compiler has folded the value to a constant; in the
    /// interpreter, true. This is for testing: nothing else lets a result depend on the tier.
    pub fn is_compilation_constant(&mut self, value: Term) -> Term {
        let temp = self.temp(value);
        self.push(Step::IsConstant(temp))
    }

    /// Whether two strings have the same bytes.
    pub fn strings_equal(&mut self, a: Term, b: Term) -> Term {
        let inputs = self.inputs("strings_equal", [(a, Kinds::STRING), (b, Kinds::STRING)]);
        self.push(Step::StringsEqual(inputs))
    }

    /// Joins two values that are each a string or an integer; see [`Context::concatenate`].
    pub fn concatenate(&mut self, left: Term, right: Term) -> Term {
        self.concatenate_all([left, right])
    }

    /// The same for any number of values; see [`Context::concatenate_all`].
    pub fn concatenate_all<const N: usize>(&mut self, parts: [Term; N]) -> Term {
        let inputs =
            self.inputs("concatenate", parts.map(|part| (part, Kinds::STRING | Kinds::INTEGER)));
        self.own_native(Native::concatenation::<N>(), Kinds::STRING, inputs)
    }

    /// An object with no properties and no class.
    pub fn new_object(&mut self) -> Term {
        self.push(Step::NewObject(ShapeId::PLAIN))
    }

    /// Declines unless the value is an object that has never had a class. That is cheaper than
    /// [`Steps::class_of`], and unlike [`Miss::class`](crate::nodes::Miss::class) it takes any shape.
    pub fn expect_classless(&mut self, value: Term) -> Term {
        let object = self.temp(value);
        self.guard(Test::Classless, [object; 2], true);
        value
    }

    /// An object's class, or null; see [`Context::class_of`].
    pub fn class_of(&mut self, object: Term) -> Term {
        let [object] = self.inputs("class_of", [(object, Kinds::OBJECT)]);
        self.push(Step::ClassOf(object))
    }

    /// As [`Context::assigned_class`], for an object of any shape.
    pub fn assigned_class_of(&mut self, object: Term) -> Term {
        let [object] = self.inputs("assigned_class_of", [(object, Kinds::OBJECT)]);
        self.push(Step::AssignedClass(object))
    }

    /// An object's property with a [`Kinds::INT`] key. Declines if it has none.
    pub fn element(&mut self, object: Term, index: Term) -> Term {
        let inputs = self.inputs("element", [(object, Kinds::OBJECT), (index, Kinds::INT)]);
        self.look_up(Step::Element(inputs), true)
    }

    /// Declines if the object has a property with this [`Kinds::INT`] key.
    pub fn expect_no_element(&mut self, object: Term, index: Term) {
        let inputs =
            self.inputs("expect_no_element", [(object, Kinds::OBJECT), (index, Kinds::INT)]);
        self.look_up(Step::Element(inputs), false);
    }

    /// Sets or adds a property with a [`Kinds::INT`] key.
    pub fn set_element(&mut self, object: Term, index: Term, value: Term) {
        let needs = [(object, Kinds::OBJECT), (index, Kinds::INT), (value, Kinds::ANY)];
        let inputs = self.inputs("set_element", needs);
        self.push(Step::SetElement(inputs));
    }

    /// An object's property, whatever its shape. Declines if it has none. The key must be known to be a string, or
    /// to be a boolean or one of [`Kinds::REFERENCE`]. [`Miss::field`](crate::nodes::Miss::field) is faster where a
    /// node sees few shapes.
    pub fn property(&mut self, object: Term, key: Term) -> Term {
        let step = self.read_step("property", object, key);
        self.look_up(step, true)
    }

    /// As [`Steps::property`], but null if it has none.
    pub fn property_or_null(&mut self, object: Term, key: Term) -> Term {
        let step = self.read_step("property_or_null", object, key);
        let found = self.push(step);
        self.push(Step::OrNull(found.temp))
    }

    /// Declines if the object has a property with such a key.
    pub fn expect_no_property(&mut self, object: Term, key: Term) {
        let step = self.read_step("expect_no_property", object, key);
        self.look_up(step, false);
    }

    /// Sets or adds a property with such a key, whatever the object's shape.
    pub fn set_property(&mut self, object: Term, key: Term, value: Term) {
        let kinds = self.key_kinds(key);
        let inputs = self
            .inputs("set_property", [(object, Kinds::OBJECT), (key, kinds), (value, Kinds::ANY)]);
        self.push(if kinds == Kinds::STRING {
            Step::SetProperty(inputs)
        } else {
            Step::SetEntry(inputs)
        });
    }

    fn read_step(&mut self, primitive: &str, object: Term, key: Term) -> Step {
        let kinds = self.key_kinds(key);
        let inputs = self.inputs(primitive, [(object, Kinds::OBJECT), (key, kinds)]);
        if kinds == Kinds::STRING { Step::Property(inputs) } else { Step::Entry(inputs) }
    }

    fn key_kinds(&mut self, key: Term) -> Kinds {
        let key = self.temp(key);
        if self.kinds[key as usize].is_within(Kinds::REFERENCE | Kinds::BOOL) {
            Kinds::REFERENCE | Kinds::BOOL
        } else {
            Kinds::STRING
        }
    }

    /// Sets or adds the property whose key `make_key` makes of `key`. No step before it may call a
    /// Rust function or change anything.
    ///
    /// Prefer this to [`Context::set`] in [`Steps::writing`]. When the heap limit has no room for the
    /// change, the runtime can then collect garbage and try again, which calls `make_key` twice.
    pub fn set_by_key<F>(&mut self, object: Term, key: Term, value: Term, make_key: F)
    where
        F: for<'a> Fn(&Context<'a>, Value<'a>) -> Result<Value<'a>, Error>,
        F: Send + Sync + 'static,
    {
        let needs = [(object, Kinds::OBJECT), (key, Kinds::ANY), (value, Kinds::ANY)];
        let inputs = self.inputs("set_by_key", needs);
        let mut native = Native::new(true, move |cx, [object, key, value]| {
            let key = make_key(cx, key)?;
            cx.store([object, key, value], Retry::AfterCollection).map(|()| value)
        });
        native.retry = Retry::AfterCollection;
        self.own_native(native, Kinds::ANY, inputs);
    }

    pub(super) fn own_native<const N: usize>(
        &mut self,
        mut native: Native,
        result: Kinds,
        inputs: [Temp; N],
    ) -> Term {
        native.result = result;
        self.push(Step::Native(native, inputs.into_iter().collect()))
    }

    pub(super) fn look_up(&mut self, step: Step, must_exist: bool) -> Term {
        let found = self.push(step);
        self.guard(Test::Kinds(Kinds::HOLE), [found.temp; 2], !must_exist);
        found
    }
}
