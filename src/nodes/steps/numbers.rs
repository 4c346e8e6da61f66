//! The primitives of numbers.

use super::{Steps, Term};
use crate::heap::{Arithmetic, Comparison, Kinds, Math, Wrapping};
use crate::nodes::{Native, Step, Test};

impl Steps {
    /// Compares two [`Kinds::INT`]s.
    pub fn compare_ints(&mut self, comparison: Comparison, a: Term, b: Term) -> Term {
        let inputs = self.inputs("compare_ints", [(a, Kinds::INT), (b, Kinds::INT)]);
        self.push(Step::Test(Test::Ints(comparison), inputs, true))
    }

    /// Compares two floats.
    pub fn compare_floats(&mut self, comparison: Comparison, a: Term, b: Term) -> Term {
        let inputs = self.inputs("compare_floats", [(a, Kinds::FLOAT), (b, Kinds::FLOAT)]);
        self.push(Step::Test(Test::Floats(comparison), inputs, true))
    }

    /// Compares two integers of any size.
    pub fn compare_integers(&mut self, comparison: Comparison, a: Term, b: Term) -> Term {
        let inputs = self.inputs("compare_integers", [(a, Kinds::INTEGER), (b, Kinds::INTEGER)]);
        let native = Native::new(false, move |cx, [a, b]| {
            Ok(cx.compare_integers(a, b).is_some_and(|order| comparison.holds_for(order)).into())
        });
        self.own_native(native, Kinds::BOOL, inputs)
    }

    /// Arithmetic on two [`Kinds::INT`]s. Declines if the result is not one, or the divisor zero.
    pub fn int_arithmetic(&mut self, operation: Arithmetic, a: Term, b: Term) -> Term {
        let inputs = self.inputs("int_arithmetic", [(a, Kinds::INT), (b, Kinds::INT)]);
        self.push(Step::Int(operation, inputs))
    }

    /// Exact arithmetic on two integers of any size. Declines if the divisor is zero.
    pub fn integer_arithmetic(&mut self, operation: Arithmetic, a: Term, b: Term) -> Term {
        let inputs = self.inputs("integer_arithmetic", [(a, Kinds::INTEGER), (b, Kinds::INTEGER)]);
        if operation.divides() {
            let zero = self.int(0);
            self.guard(Test::Same, [inputs[1], zero.temp], false);
        }
        let native = Native::new(false, move |cx, [a, b]| cx.integer_arithmetic(operation, a, b));
        self.own_native(native, Kinds::INTEGER, inputs)
    }

    /// Arithmetic on two floats.
    pub fn float_arithmetic(&mut self, operation: Arithmetic, a: Term, b: Term) -> Term {
        let inputs = self.inputs("float_arithmetic", [(a, Kinds::FLOAT), (b, Kinds::FLOAT)]);
        self.push(Step::Float(operation, inputs))
    }

    /// The float nearest to a [`Kinds::INT`].
    pub fn int_to_float(&mut self, int: Term) -> Term {
        let [int] = self.inputs("int_to_float", [(int, Kinds::INT)]);
        self.push(Step::IntToFloat(int))
    }

    /// The float that equals a [`Kinds::INT`], for comparing it with others. Declines from ±2^53 on.
    pub fn int_to_exact_float(&mut self, int: Term) -> Term {
        let [int] = self.inputs("int_to_exact_float", [(int, Kinds::INT)]);
        self.push(Step::ExactFloat(int))
    }

    /// The float nearest to a [`Kinds::INT64`].
    pub fn int64_to_float(&mut self, int: Term) -> Term {
        let [int] = self.inputs("int64_to_float", [(int, Kinds::INT64)]);
        self.push(Step::Int64ToFloat(int))
    }

    /// Compares two [`Kinds::INT64`]s.
    pub fn compare_int64s(&mut self, comparison: Comparison, a: Term, b: Term) -> Term {
        let inputs = self.inputs("compare_int64s", [(a, Kinds::INT64), (b, Kinds::INT64)]);
        self.push(Step::Test(Test::Int64s(comparison), inputs, true))
    }

    /// An operation on two [`Kinds::INT64`]s, which gives another. Declines if it does not take `b`.
    /// Machine code keeps all 64 bits in a register, and allocates only to store a result that is not small.
    pub fn wrapping(&mut self, operation: Wrapping, a: Term, b: Term) -> Term {
        let inputs = self.inputs("wrapping", [(a, Kinds::INT64), (b, Kinds::INT64)]);
        let are_small =
            inputs.iter().all(|&input| self.kinds[input as usize].is_within(Kinds::INT));
        let step = if are_small && operation.is_bitwise() { Step::Bits } else { Step::Wrapping };
        self.push(step(operation, inputs))
    }

    /// A function of as many floats as it takes.
    pub fn math(&mut self, function: Math, floats: &[Term]) -> Term {
        if floats.len() != function.arity() {
            return self.refuse(format!("`{function:?}` takes {} inputs", function.arity()));
        }
        let ends = [floats[0], floats[floats.len() - 1]];
        let inputs = self.inputs("math", ends.map(|float| (float, Kinds::FLOAT)));
        self.push(Step::Math(function, inputs))
    }

    /// The [`Kinds::INT`] that equals a float. Declines if there is none.
    pub fn float_to_int(&mut self, float: Term) -> Term {
        let [float] = self.inputs("float_to_int", [(float, Kinds::FLOAT)]);
        self.push(Step::FloatToInt(float))
    }
}
