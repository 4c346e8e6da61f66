//! Translates the modulo of floats, which programs without integers use to take numbers apart.
//!
//! `a - floor(a / b) * b` is right for a whole, positive `b`, if the product is exact and the quotient was not rounded
//! up to a whole number. Only other operands need a call.

use super::Builder;
use super::operation::Attempt;
use crate::calls::Speculation;
use crate::heap::Comparison::{self, Equal, Greater, GreaterOrEqual, LessOrEqual};
use crate::jit::ir::{BlockId, Check, Condition, FloatOperator, FloatUnary, Op, Reason, V};
use crate::nodes::Test;

const FLOOR: Op = Op::FloatUnary(FloatUnary::Floor);

fn holds(comparison: Comparison) -> Condition {
    Condition::test(Test::Floats(comparison), true)
}

/// The dividends that need no further test of their own.
fn is_usual(is_power: bool) -> Condition {
    Condition::new(Check::UnsignedBelow(if is_power { 1023 } else { 52 }), true)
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
        guard(self, is_usual(is_power), &[a]);
        let rest = self.rest_of([a, b], Op::Exact);
        if !is_power {
            guard(self, holds(GreaterOrEqual), &[rest, zero]);
        }
        self.emit(Op::Box, &[rest])
    }

    /// With a power of two the product is exact, unless that is so large that it overflows.
    fn is_small_power(&self, float: V) -> bool {
        self.graph.exact_reciprocal(float).is_some_and(|it| it >= f64::EPSILON)
    }

    fn rest_of(&mut self, [a, b]: [V; 2], op: fn(FloatOperator) -> Op) -> V {
        let quotient = self.emit(Op::Float(FloatOperator::Divide), &[a, b]);
        let quotient = self.emit(FLOOR, &[quotient]);
        let product = self.emit(op(FloatOperator::Multiply), &[quotient, b]);
        self.emit(op(FloatOperator::Subtract), &[a, product])
    }

    fn any_modulo(&mut self, call: Op, [a, b]: [V; 2]) -> V {
        let [zero, one, least] =
            [0, 1, -1_i64 << 52].map(|it| self.graph.float_constant(it as f64));
        let mut unusual = Vec::new();
        let mut expect = |this: &mut Self, comparison, inputs: [V; 2]| {
            unusual.extend(this.split(holds(comparison), &inputs, 0.999));
        };
        let (whole, is_power) = (self.emit(FLOOR, &[b]), self.is_small_power(b));
        expect(self, Equal, [whole, b]);
        expect(self, GreaterOrEqual, [b, one]);
        let rest = self.rest_of([a, b], Op::Float);
        let mut results = Vec::new();
        let mut give_rest = |this: &mut Self, others: Option<BlockId>| {
            let boxed = this.emit(Op::Box, &[rest]);
            results.extend(this.current.zip(Some(boxed)));
            this.join(others.as_slice());
        };
        let others = self.split(is_usual(is_power), &[a], 0.99);
        if !is_power {
            expect(self, GreaterOrEqual, [rest, zero]);
        }
        give_rest(self, others);
        expect(self, LessOrEqual, [a, zero]);
        if !is_power {
            expect(self, Greater, [a, least]);
        }
        expect(self, GreaterOrEqual, [rest, zero]);
        // A rest of zero has the sign of `a`.
        let others = self.split(holds(Greater), &[rest, zero], 0.5);
        give_rest(self, others);
        let signed_zero = self.emit_boxed(Op::Float(FloatOperator::Multiply), &[a, zero]);
        results.extend(self.current.zip(Some(signed_zero)));
        self.join(&unusual);
        let rest = self.emit_boxed(call, &[a, b]);
        results.extend(self.current.zip(Some(rest)));
        self.join_results(&results)
    }
}
