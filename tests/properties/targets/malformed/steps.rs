//! Operations of arbitrary steps.

use std::sync::{Arc, OnceLock};

use tuber::nodes::{Arithmetic, Comparison, Kinds, Miss, Operation, Specialization, Steps, Term};
use tuber::{Error, Handle};

use super::super::choices::Choices;
use super::NAMES;

const KINDS: [Kinds; 12] = [
    Kinds::INT,
    Kinds::FLOAT,
    Kinds::OBJECT,
    Kinds::STRING,
    Kinds::INTEGER,
    Kinds::FUNCTION,
    Kinds::BOOL,
    Kinds::NULL,
    Kinds::ANY,
    Kinds::INT64,
    Kinds::TUPLE,
    Kinds::COROUTINE,
];

/// An operation, and what its nodes need.
#[derive(Clone)]
pub(super) struct Shape {
    pub(super) operation: Operation,
    pub(super) arity: usize,
    pub(super) is_variadic: bool,
    pub(super) is_named: bool,
}

pub(super) fn operation(choices: &mut Choices<'_>, is_determined: bool) -> Result<Shape, Error> {
    let (arity, is_variadic, is_named) = (choices.below(4), choices.one_in(4), choices.one_in(4));
    let mut builder = Operation::builder("arbitrary", arity).report_polymorphism();
    builder = if is_variadic { builder.variadic() } else { builder };
    builder = if is_named { builder.named() } else { builder };
    builder = if choices.one_in(3) { builder.one_result() } else { builder };
    let stranger = Arc::new(OnceLock::new());
    for index in 0..if is_determined { 1 } else { choices.pick(&[1, 2, 3, 3, 0, 17]) } {
        let bytes: Vec<_> = (0..choices.below(32)).map(|_| choices.below(256) as u8).collect();
        let (name, stranger) = (NAMES[index % NAMES.len()], Arc::clone(&stranger));
        let mut specialization = if !is_determined && choices.one_in(2) {
            Specialization::cached(name, choices.below(4), move |miss| {
                Writer::new(&bytes, miss, &stranger).cache(miss)
            })
        } else {
            Specialization::new(name, move |steps| {
                Writer::new(&bytes, steps, &stranger).describe(steps)
            })
        };
        if !is_determined && choices.one_in(6) {
            specialization = specialization.replaces(choices.pick(&NAMES[..2])).megamorphic();
        }
        builder = builder.with(specialization);
    }
    Ok(Shape { operation: builder.build()?, arity, is_variadic, is_named })
}

pub(super) struct Writer<'b> {
    pub(super) choices: Choices<'b>,
    pub(super) terms: Vec<Term>,
    /// A term of the first steps that the operation recorded.
    stranger: Term,
}

impl<'b> Writer<'b> {
    fn new(bytes: &'b [u8], steps: &mut Steps, stranger: &OnceLock<Term>) -> Self {
        let terms = [steps.operands(), vec![steps.int(2)]].concat();
        Self { choices: Choices(bytes), stranger: *stranger.get_or_init(|| terms[0]), terms }
    }

    /// A term, most often with the guard that it has these kinds.
    pub(super) fn term(&mut self, steps: &mut Steps, kinds: Kinds) -> Term {
        let term = self.choices.pick(&self.terms);
        match self.choices.below(64) {
            63 => self.stranger,
            60.. => term,
            _ => steps.expect(term, kinds),
        }
    }

    fn describe(mut self, steps: &mut Steps) -> Term {
        while !self.choices.is_exhausted() {
            let made = self.step(steps);
            self.terms.extend(made);
        }
        self.terms[self.terms.len() - 1]
    }

    fn cache(mut self, miss: &mut Miss<'_, '_>) -> Option<Term> {
        while !self.choices.is_exhausted() {
            let [a, b, c] = [0; 3].map(|_| self.term(miss, Kinds::ANY));
            let made = match self.choices.below(16) {
                0 => miss.pin(a),
                1 => miss.value(a).map(|value| miss.constant(value)),
                2 => miss.class(a).map(|class| miss.constant(class)),
                3 => miss.field(a, b),
                4 => miss.lacks(a, b).and(None),
                5 => miss.set_field(a, b, c).and(None),
                6 => miss.value(a).and_then(|class| miss.new_instance(class)),
                7 => return miss.call(a, &[b, c]),
                8..=12 => self.extended_cache_step(miss, [a, b, c]),
                _ => self.step(miss),
            };
            self.terms.extend(made);
        }
        self.terms.pop()
    }

    fn step(&mut self, steps: &mut Steps) -> Option<Term> {
        use Arithmetic::{Add, Divide, FloorDivide, Multiply, Remainder, Subtract};
        use Comparison::{Equal, Greater, LessOrEqual, NotEqual};
        if self.choices.one_in(2) {
            return Some(self.extended_step(steps));
        }
        let (choice, variant) = (self.choices.below(28), self.choices.below(180));
        let arithmetic = [Add, Subtract, Multiply, Divide, Remainder, FloorDivide][variant % 6];
        let (comparison, kinds) =
            ([Equal, NotEqual, Greater, LessOrEqual][variant % 4], KINDS[variant % 12]);
        let needs = match choice {
            0..=2 => [Kinds::INT; 2],
            3 | 4 => [Kinds::INTEGER; 2],
            5 | 6 => [Kinds::FLOAT; 2],
            7 | 8 => [Kinds::STRING, Kinds::STRING],
            9 | 10 => [Kinds::OBJECT, Kinds::INT],
            11..=13 => [Kinds::OBJECT, Kinds::STRING],
            14 => [Kinds::OBJECT, Kinds::ANY],
            15 => [Kinds::FUNCTION, Kinds::ANY],
            16 => [kinds, Kinds::ANY],
            _ => [Kinds::ANY; 2],
        };
        let [a, b] = needs.map(|kinds| self.term(steps, kinds));
        match choice {
            10 => steps.set_element(a, b, self.choices.pick(&self.terms)),
            12 => steps.set_property(a, b, self.choices.pick(&self.terms)),
            13 => steps.expect_no_property(a, b),
            19 => steps.expect_true(a),
            20 => steps.expect_false(a),
            21 => steps.expect_parameters(a, variant % 4),
            _ => {
                return Some(match choice {
                    0 => steps.int_arithmetic(arithmetic, a, b),
                    1 => steps.compare_ints(comparison, a, b),
                    2 => steps.int_to_float(a),
                    3 => steps.integer_arithmetic(arithmetic, a, b),
                    4 => steps.compare_integers(comparison, a, b),
                    5 => steps.float_arithmetic(arithmetic, a, b),
                    6 => steps.compare_floats(comparison, a, b),
                    7 => steps.concatenate(a, b),
                    8 => steps.strings_equal(a, b),
                    9 => steps.element(a, b),
                    11 => steps.property(a, b),
                    14 => steps.class_of(a),
                    15 => steps.call_indirect(a, &[b, a]),
                    16 => steps.same(a, b),
                    17 => steps.is(a, kinds),
                    18 => steps.not(a),
                    22 => steps.new_object(),
                    23 => steps.float(variant as f64 - 4.5),
                    24 if variant < 90 => steps.name(),
                    24 => steps.operand(variant % 4),
                    25 => steps.reading([a, b], |cx, [a, b]| Ok(cx.get(a, b).unwrap_or(b))),
                    26 => steps.writing([a, b], |cx, [a, b]| cx.set(a, cx.int(2), b).map(|()| a)),
                    _ => steps.reentering(&[a], |caller, values| {
                        caller.call(&values[0], &[Handle::NULL])
                    }),
                });
            }
        }
        None
    }
}
