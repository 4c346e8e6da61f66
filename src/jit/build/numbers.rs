//! Translates the steps of arithmetic.

use std::sync::Arc;

use super::Builder;
use super::operation::Attempt;
use crate::heap::{Arithmetic, Comparison, Kinds, Math, Word, Wrapping};
use crate::jit::cpu;
use crate::jit::ir::{
    BlockId, Check, Condition, FloatFunction, FloatOperator, FloatUnary, Inputs, Op, V,
};
use crate::nodes::{Maker, Recipe, Step, Test};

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
        if operation == Arithmetic::Subtract
            && let Some(extended) = self.sign_extension(inputs[0], inputs[1])
        {
            return self.emit(Op::BoxInt64, &[extended]);
        }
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

    /// Where an operand has come unboxed, a case for small integers would check that it is small, and tag it. The
    /// specialization for 64 bits that would replace that case needs neither, so this gives its recipe, once the
    /// other operands are checked as the case would.
    pub(super) fn widen(&mut self, attempt: &mut Attempt<'_>) -> Option<Arc<Recipe>> {
        let operands = &attempt.temps;
        // What is known to be small is often an index, which is better tagged at once.
        let is_unboxed =
            |&it: &V| self.graph[it].op == Op::BoxInt64 && self.graph[it].kinds != Kinds::INT;
        let (body, case) = (attempt.activation.body, attempt.case);
        let is_half_wide = case.recipe.decoded.kinds.contains(&Kinds::INT64);
        ((is_half_wide || operands.iter().any(is_unboxed)) && attempt.is_last_case())
            .then_some(())?;
        let all = &body.bytecode.operation(attempt.activation.pc).0.specializations;
        let wide = all.iter().find_map(|it| match &it.maker {
            Maker::Fixed(recipe) if it.replaces & 1 << case.specialization() != 0 => {
                is_on_64_bits(recipe).then_some(recipe)
            }
            _ => None,
        })?;
        for (operand, &kinds) in operands.clone().into_iter().zip(&case.recipe.decoded.kinds) {
            // Among wide integers a loop's variable is better unboxed too, which a check of its tag would prevent.
            let op = self.graph[operand].op;
            if op != Op::BoxInt64 && !(is_half_wide && op == Op::Phi) {
                self.require(attempt, Condition::test(Test::Kinds(kinds), true), &[operand]);
            }
        }
        Some(Arc::clone(wide))
    }

    pub(super) fn wrapping(
        &mut self,
        attempt: &mut Attempt<'_>,
        operation: Wrapping,
        inputs: &[V],
    ) -> V {
        let is_wide = |step: &Step| matches!(step, Step::Guard(Test::Kinds(Kinds::INT64), _, true));
        self.graph.has_wide_ints |= attempt.case.recipe.steps.iter().take(2).any(is_wide);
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
        let result = self.emit_wrapping(operation, a, b);
        self.emit(Op::BoxInt64, &[result])
    }

    fn unboxed(&mut self, floats: &[V]) -> Inputs {
        floats.iter().map(|&float| self.emit(Op::Unbox, &[float])).collect()
    }

    pub(super) fn float_arithmetic(
        &mut self,
        attempt: &mut Attempt<'_>,
        operation: Arithmetic,
        inputs: &[V],
    ) -> V {
        if operation == Arithmetic::FloorDivide {
            let quotient = self.float_arithmetic(attempt, Arithmetic::Divide, inputs);
            return self.math(Math::Floor, &[quotient]);
        }
        let op = FloatOperator::of(operation)
            .map_or(Op::FloatCall(FloatFunction::Arithmetic(operation)), Op::Float);
        let floats = self.unboxed(inputs);
        if operation == Arithmetic::FloorModulo && cpu::can_round() {
            return self.float_modulo(attempt, op, [floats[0], floats[1]]);
        }
        self.emit_boxed(op, &floats)
    }

    /// A bitwise operation on small integers. After one on unboxed integers it stays unboxed.
    pub(super) fn bits(&mut self, operation: Wrapping, inputs: &[V]) -> V {
        if inputs.iter().all(|&input| self.graph[input].op != Op::BoxInt64) {
            return self.emit(Op::Bits(operation), inputs);
        }
        let ints = [0, 1].map(|index| self.emit(Op::UnboxInt64, &[inputs[index]]));
        let result = self.emit_wrapping(operation, ints[0], ints[1]);
        self.small_box(result)
    }

    /// Of an unboxed integer that is known to be small.
    fn small_box(&mut self, unboxed: V) -> V {
        let boxed = self.emit(Op::BoxInt64, &[unboxed]);
        self.graph[boxed].kinds = self.graph[boxed].kinds & Kinds::INT;
        boxed
    }

    pub(super) fn math(&mut self, function: Math, inputs: &[V]) -> V {
        let unary = FloatUnary::of(function).filter(|it| !it.rounds() || cpu::can_round());
        let floats = self.unboxed(inputs);
        self.emit_boxed(
            unary.map_or(Op::FloatCall(FloatFunction::Math(function)), Op::FloatUnary),
            &floats,
        )
    }

    pub(super) fn exact_float(&mut self, attempt: &mut Attempt<'_>, int: V) -> V {
        let float = self.emit(Op::IntToFloat, &[int]);
        let size = self.emit(Op::FloatUnary(FloatUnary::Absolute), &[float]);
        let bound = self.graph.float_constant(Word::EXACT_BOUND as f64);
        self.require(
            attempt,
            Condition::test(Test::Floats(Comparison::Less), true),
            &[size, bound],
        );
        self.emit(Op::Box, &[float])
    }

    pub(super) fn float_to_int(&mut self, attempt: &mut Attempt<'_>, float: V) -> V {
        let float = self.emit(Op::Unbox, &[float]);
        let quotient = self.floored_ints(float).and_then(|ints| self.small_quotient(ints));
        let unboxed = self.emit(Op::FloatToInt64, &[float]);
        if !matches!(self.graph[float].op, Op::FloatUnary(it) if it.rounds()) {
            let again = self.emit(Op::Int64ToFloat, &[unboxed]);
            let is_equal = Condition::test(Test::Floats(Comparison::Equal), true);
            self.require(attempt, is_equal, &[again, float]);
        }
        let boxed = self.emit(Op::BoxInt64, &[unboxed]);
        self.require(attempt, Condition::test(Test::Kinds(Kinds::INT), true), &[boxed]);
        let int = self.small_box(unboxed);
        let results: Vec<_> = quotient.into_iter().chain(self.current.zip(Some(int))).collect();
        self.join_results(&results)
    }

    /// The two integers, if the unboxed float is the floor of their quotient as floats.
    fn floored_ints(&mut self, float: V) -> Option<[V; 2]> {
        let input_of =
            |node: V, op| (self.graph[node].op == op).then(|| self.graph[node].inputs[0]);
        let quotient = &self.graph[input_of(float, Op::FloatUnary(FloatUnary::Floor))?];
        let (Op::Float(operator), &[a, b]) = (quotient.op, &quotient.inputs[..]) else {
            return None;
        };
        let dividend = input_of(a, Op::IntToFloat)?;
        let divisor = match (operator, self.graph[b].op) {
            (FloatOperator::Divide, Op::IntToFloat) => {
                return Some([dividend, self.graph[b].inputs[0]]);
            }
            (FloatOperator::Divide, Op::FloatConstant(bits)) => f64::from_bits(bits),
            (FloatOperator::Multiply, _) => self.graph.exact_reciprocal(b)?,
            _ => return None,
        };
        Some([dividend, self.graph.constant(Word::exactly(divisor)?)])
    }

    /// Divides integers that are not huge, for which floats come to the same. Only a constant takes a negative one
    /// as cheaply. Gives that block and its result, and goes on where they are others.
    fn small_quotient(&mut self, [dividend, divisor]: [V; 2]) -> Option<(BlockId, V)> {
        let [zero, bound, least] =
            [0, 1 << 48, -1 << 48].map(|it| self.graph.constant(Word::from_doubled(2 * it)));
        let in_bounds = Condition::new(Check::InBounds, true);
        let is_less = Condition::test(Test::Ints(Comparison::Less), true);
        let (operation, of_dividend) = if self.graph.is_constant(divisor) {
            (
                Arithmetic::FloorDivide,
                &[(is_less, [dividend, bound]), (is_less, [least, dividend])][..],
            )
        } else {
            (Arithmetic::Divide, &[(in_bounds, [dividend, bound])][..])
        };
        let of_divisor =
            [(in_bounds, [divisor, bound]), (Condition::test(Test::Same, false), [divisor, zero])];
        let others: Vec<_> = of_dividend
            .iter()
            .chain(&of_divisor)
            .filter_map(|(condition, inputs)| self.split(*condition, inputs, 0.999))
            .collect();
        let quotient =
            self.current.map(|block| (block, self.emit(Op::Int(operation), &[dividend, divisor])));
        self.join(&others);
        quotient
    }
}

/// Whether it takes any integers of 64 bits, and only computes with them.
fn is_on_64_bits(recipe: &Recipe) -> bool {
    let mut guarded = 0;
    let is_plain = |step: &Step| match *step {
        Step::Guard(Test::Kinds(Kinds::INT64), [operand, _], true) if operand == guarded => {
            guarded += 1;
            true
        }
        _ => matches!(step, Step::Immediate(_) | Step::Wrapping(..)),
    };
    recipe.steps.iter().all(is_plain) && guarded == recipe.inputs
}
