//! Arbitrary steps for lists, coroutines, tables, bytes and 64-bit integers.

use tuber::nodes::{Arithmetic, Comparison, Kinds, Math, Miss, Steps, Term, Value, Wrapping};

use super::steps::Writer;

impl Writer<'_> {
    pub(super) fn extended_cache_step(
        &mut self,
        miss: &mut Miss<'_, '_>,
        [a, b, c]: [Term; 3],
    ) -> Option<Term> {
        match self.choices.below(7) {
            0 => miss.has_assigned_class(a).map(|has| miss.bool(has)),
            1 => miss.assigned_class(a),
            2 => miss.set_class(a, b).and(None),
            3 => miss.lasting_field(a, b),
            4 => miss.set_lasting_field(a, b, c).and(None),
            5 => miss.clear_element(a, b).and(None),
            _ => {
                self.terms.extend(miss.spread(a, self.choices.pick(&[4, 0, u16::MAX]))?);
                None
            }
        }
    }

    pub(super) fn extended_step(&mut self, steps: &mut Steps) -> Term {
        use Wrapping::{Add, And, FloorDivide, FloorModulo, Multiply, ShiftLeft, ShiftRight, Xor};
        let choice = self.choices.below(23);
        let needs = match choice {
            0 | 1 => [Kinds::INT64; 2],
            2 | 3 => [Kinds::FLOAT; 2],
            4 | 5 => [Kinds::STRING, Kinds::INT],
            6 | 7 | 22 => [Kinds::OBJECT, Kinds::INT],
            8 | 9 => [Kinds::FUNCTION, Kinds::ANY],
            10 | 11 => [Kinds::COROUTINE, Kinds::ANY],
            _ => [Kinds::ANY; 2],
        };
        let [a, b] = needs.map(|kinds| self.term(steps, kinds));
        let some = &[a, b, a][..self.choices.pick(&[1, 2, 1, 2, 0, 3])];
        match choice {
            0 => {
                let operations =
                    [Add, Multiply, FloorDivide, FloorModulo, And, Xor, ShiftLeft, ShiftRight];
                steps.wrapping(self.choices.pick(&operations), a, b)
            }
            1 => steps.compare_int64s(
                self.choices.pick(&[Comparison::Less, Comparison::Equal]),
                a,
                b,
            ),
            2 => steps.math(
                self.choices.pick(&[Math::Floor, Math::Negate, Math::Sine, Math::Power]),
                some,
            ),
            3 => steps.float_to_int(a),
            4 => steps.byte_count(a),
            5 => steps.byte(a, b),
            6 => steps.border(a),
            7 => steps.dense_element(a, b),
            8 => steps.apply(a, b),
            9 => steps.reading([a], |cx, [function]| cx.coroutine(function)),
            10 if some.is_empty() => steps.has_status(a, tuber::nodes::CoroutineStatus::New),
            10 => steps.resume(a, b),
            11 => steps.close(a),
            12 => steps.suspend(a),
            13 => steps.tuple(some),
            14 => steps.count(a),
            15 => steps.pick(a, self.choices.pick(&[0, 1, 5, u16::MAX])),
            16 => steps.new_sequence(some),
            17 => steps.trying([a, b], |cx, [a, b]| cx.try_get(a, b)),
            18 => steps.writing([a, b], |cx, [a, b]| cx.set_class(a, b).map(|()| a)),
            19 => steps.writing([a, b], |cx, [a, b]| cx.set(a, b, a).map(|()| b)),
            20 => {
                let (skipped, count) = (self.choices.pick(&[0, 2, usize::MAX]), some.len());
                steps.writing([a, b], move |cx, [a, b]| {
                    cx.set_elements(a, skipped, &[b; 3][..count]).map(|()| a)
                })
            }
            // What is at a cursor that no traversal gave is unspecified, so the results leave it out.
            21 => {
                let cursor =
                    self.choices.pick(&[-1, 0, 1 << 48, 2 << 48, 3 << 48, i64::MAX, i64::MIN]);
                steps.reading([a, b], move |cx, [a, b]| {
                    _ = (cx.advance(a, cursor)?, cx.key_at(a, cursor), cx.value_at(a, cursor));
                    cx.cursor_of(a, b).and(Ok(Value::NULL))
                })
            }
            _ => {
                let (part, unit) =
                    (steps.int(self.choices.pick(&[0, 1, 2, 3, -1])), steps.int(1 << 24));
                let part = [unit; 2].iter().fold(part, |part, &unit| {
                    steps.int_arithmetic(Arithmetic::Multiply, part, unit)
                });
                let cursor = steps.int_arithmetic(Arithmetic::Add, part, b);
                let found =
                    [steps.advance(a, cursor), steps.key_at(a, cursor), steps.value_at(a, cursor)];
                steps.writing(found, |cx, found| cx.tuple(&found).and(Ok(Value::NULL)))
            }
        }
    }
}
