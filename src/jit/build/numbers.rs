//! Translates the steps of arithmetic.

use super::Builder;
use super::operation::Attempt;
use crate::heap::{Arithmetic, Comparison, Math, Word, Wrapping};
use crate::jit::cpu;
use crate::jit::ir::{Check, Condition, FloatFunction, FloatOperator, FloatUnary, Inputs, Op, V};
use crate::nodes::Test;

impl Builder<'_> {
    pub(super) fn emit_boxed(&mut self, op: Op, inputs: &[V]) -> V {
        let float = self.emit(op, inputs);
        self.emit(Op::Box, &[float])
    }

    pub(super) fn int_arithmetic(
        &mut self,
        attempt: &mut Attempt<'_>,
        operation: Arithmetic,
        inputs: &[V],
    ) -> V {
        if operation.divides() {
            let zero = self.graph.constant(Word::small(0));
            self.require(attempt, Condition::test(Test::Same, false), &[inputs[1], zero]);
        } else if let Err(reason) = attempt.on_decline() {
            let state = self.state_before(attempt.activation);
            return self.emit_leaving(Op::CheckedInt(operation, reason), inputs, state);
        }
        self.require(attempt, Condition::new(Check::Overflows(operation), false), inputs);
        self.emit(Op::Int(operation), inputs)
    }

    pub(super) fn wrapping(
        &mut self,
        attempt: &mut Attempt<'_>,
        operation: Wrapping,
        inputs: &[V],
    ) -> V {
        let [a, b] = [0, 1].map(|index| self.emit(Op::UnboxInt64, &[inputs[index]]));
        let (least, greatest) = operation.domain();
        let bounds = [
            (Comparison::GreaterOrEqual, least, i64::MIN),
            (Comparison::LessOrEqual, greatest, i64::MAX),
        ];
        for (comparison, bound, _) in
            bounds.into_iter().filter(|&(_, bound, widest)| bound != widest)
        {
            let bound = self.graph.int64_constant(bound);
            self.require(attempt, Condition::test(Test::Int64s(comparison), true), &[b, bound]);
        }
        // Dividing by a power of two needs no division.
        let (operation, b) = match self.graph.as_int64(b) {
            Some(divisor @ 1..)
                if operation == Wrapping::FloorModulo && divisor.count_ones() == 1 =>
            {
                (Wrapping::And, self.graph.int64_constant(divisor - 1))
            }
            _ => (operation, b),
        };
        let result = self.emit(Op::Wrapping(operation), &[a, b]);
        self.emit(Op::BoxInt64, &[result])
    }

    fn unboxed(&mut self, floats: &[V]) -> Inputs {
        floats.iter().map(|&float| self.emit(Op::Unbox, &[float])).collect()
    }

    pub(super) fn float_arithmetic(&mut self, operation: Arithmetic, inputs: &[V]) -> V {
        if operation == Arithmetic::FloorDivide {
            let quotient = self.float_arithmetic(Arithmetic::Divide, inputs);
            return self.math(Math::Floor, &[quotient]);
        }
        let op = FloatOperator::of(operation)
            .map_or(Op::FloatCall(FloatFunction::Arithmetic(operation)), Op::Float);
        let floats = self.unboxed(inputs);
        self.emit_boxed(op, &floats)
    }

    pub(super) fn math(&mut self, function: Math, inputs: &[V]) -> V {
        let unary = FloatUnary::of(function).filter(|it| !it.rounds() || cpu::can_round());
        let floats = self.unboxed(inputs);
        self.emit_boxed(
            unary.map_or(Op::FloatCall(FloatFunction::Math(function)), Op::FloatUnary),
            &floats,
        )
    }

    pub(super) fn float_to_int(&mut self, attempt: &mut Attempt<'_>, float: V) -> V {
        let float = self.emit(Op::Unbox, &[float]);
        let int = self.emit(Op::FloatToInt, &[float]);
        let again = self.emit(Op::IntToFloat, &[int]);
        self.require(
            attempt,
            Condition::test(Test::Floats(Comparison::Equal), true),
            &[again, float],
        );
        int
    }
}
