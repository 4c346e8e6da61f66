//! Translates the modulo of floats, which programs without integers use to take numbers apart.
//!
//! `a - floor(a / b) * b` is right for a whole, positive `b`, if the product is exact and the quotient was not rounded
//! up to a whole number. A fused multiplication serves for any positive `b`, and only other operands need a call.

use super::Builder;
use super::operation::Attempt;
use crate::calls::Speculation;
use crate::heap::Comparison::{self, Equal, Greater, GreaterOrEqual};
use crate::jit::cpu;
use crate::jit::ir::{Check, Condition, FloatOperator, FloatUnary, Op, Reason, V};
use crate::nodes::Test;

const FLOOR: Op = Op::FloatUnary(FloatUnary::Floor);

fn holds(comparison: Comparison) -> Condition {
    Condition::test(Test::Floats(comparison), true)
}

impl Builder<'_> {
    /// Takes unboxed floats, and gives a boxed one.
    pub(super) fn float_modulo(
        &mut self,
        attempt: &mut Attempt<'_>,
        call: Op,
        [a, b]: [V; 2],
    ) -> V {
        let (own, root) = (attempt.activation.body.target, self.plan.activations[0].body.target);
        let bet = Speculation::PlainModulo(own.id);
        let is_plain = |divisor: f64| divisor.fract() == 0.0 && divisor >= 1.0;
        let is_hopeless =
            matches!(self.graph[b].op, Op::FloatConstant(bits) if !is_plain(f64::from_bits(bits)));
        if is_hopeless
            || !attempt.can_leave()
            || !own.may_speculate(bet)
            || !root.may_speculate(bet)
        {
            return self.any_modulo(call, [a, b]);
        }
        let [zero, one] = [0.0, 1.0].map(|it| self.graph.float_constant(it));
        let (whole, is_power) = (self.emit(FLOOR, &[b]), self.is_small_power(b));
        let mut guard = |this: &mut Self, condition, inputs: &[V]| {
            this.guard(attempt.activation, condition, inputs, Reason::Lost(bet));
        };
        guard(self, holds(Equal), &[whole, b]);
        guard(self, holds(GreaterOrEqual), &[b, one]);
        let is_usual = Check::UnsignedBelow(if is_power { 1023 } else { 52 });
        guard(self, Condition::new(is_usual, true), &[a]);
        let quotient = self.floored_quotient([a, b]);
        let product = self.emit(Op::Exact(FloatOperator::Multiply), &[quotient, b]);
        let rest = self.emit(Op::Exact(FloatOperator::Subtract), &[a, product]);
        if !is_power {
            guard(self, holds(GreaterOrEqual), &[rest, zero]);
        }
        self.emit(Op::Box, &[rest])
    }

    /// With a power of two the product is exact, unless that is so large that it overflows.
    fn is_small_power(&self, float: V) -> bool {
        self.graph.exact_reciprocal(float).is_some_and(|it| it >= f64::EPSILON)
    }

    fn floored_quotient(&mut self, operands: [V; 2]) -> V {
        let quotient = self.emit(Op::Float(FloatOperator::Divide), &operands);
        self.emit(FLOOR, &[quotient])
    }

    /// A rest from zero up to `b` proves that the quotient was right, and its one rounding is the modulo's own.
    fn any_modulo(&mut self, call: Op, [a, b]: [V; 2]) -> V {
        if !cpu::can_fuse() {
            return self.emit_boxed(call, &[a, b]);
        }
        let (quotient, zero) = (self.floored_quotient([a, b]), self.graph.float_constant(0.0));
        let rest = self.emit(Op::SubtractProduct, &[a, quotient, b]);
        let unusual: Vec<_> = [(GreaterOrEqual, [rest, zero]), (Greater, [b, rest])]
            .iter()
            .filter_map(|(comparison, inputs)| self.split(holds(*comparison), inputs, 0.999))
            .collect();
        // A rest of zero has the sign of `a`, and of two zeros the second is picked.
        let signed_zero = self.emit(Op::Float(FloatOperator::Multiply), &[a, zero]);
        let rest = self.emit_boxed(Op::Float(FloatOperator::Greatest), &[rest, signed_zero]);
        let mut results = Vec::from_iter(self.current.zip(Some(rest)));
        self.join(&unusual);
        let rest = self.emit_boxed(call, &[a, b]);
        results.extend(self.current.zip(Some(rest)));
        self.join_results(&results)
    }
}
