//! Arithmetic, comparison and negation.

use tuber::Error;
use tuber::nodes::{
    Arithmetic, Comparison, Kinds, Operation, OperationBuilder, Specialization, Steps, Term,
};

/// The kinds whose values equal only themselves.
const BY_IDENTITY: Kinds =
    Kinds::NULL.union(Kinds::BOOL).union(Kinds::FUNCTION).union(Kinds::OBJECT);

pub(super) fn arithmetic(operator: &str, operation: Arithmetic) -> OperationBuilder {
    on_numbers(operator, move |steps, a, b| steps.float_arithmetic(operation, a, b))
}

pub(super) fn ordering(operator: &str, comparison: Comparison) -> OperationBuilder {
    on_numbers(operator, move |steps, a, b| steps.compare_floats(comparison, a, b))
}

fn on_numbers(
    operator: &str,
    primitive: impl Fn(&mut Steps, Term, Term) -> Term + Send + Sync + 'static,
) -> OperationBuilder {
    Operation::builder(operator, 2)
        .with(Specialization::new("numbers", move |steps| {
            let [a, b] = steps.expect_operands([Kinds::FLOAT; 2]);
            primitive(steps, a, b)
        }))
        .fallback(|_, _| Error::guest("Operands must be numbers."))
}

pub(super) fn add() -> OperationBuilder {
    arithmetic("+", Arithmetic::Add)
        .with(Specialization::new("strings", |steps| {
            let [left, right] = steps.expect_operands([Kinds::STRING; 2]);
            steps.concatenate(left, right)
        }))
        .fallback(|_, _| Error::guest("Operands must be two numbers or two strings."))
}

/// `conclude` turns whether the operands are equal into the result.
pub(super) fn equality(operator: &str, conclude: fn(&mut Steps, Term) -> Term) -> OperationBuilder {
    let case = |name, kinds: [Kinds; 2], equal: fn(&mut Steps, Term, Term) -> Term| {
        Specialization::new(name, move |steps| {
            let [a, b] = steps.expect_operands(kinds);
            let equal = equal(steps, a, b);
            conclude(steps, equal)
        })
    };
    let never = |steps: &mut Steps, _, _| steps.bool(false);
    Operation::builder(operator, 2)
        .with(case("numbers", [Kinds::FLOAT; 2], |steps, a, b| {
            steps.compare_floats(Comparison::Equal, a, b)
        }))
        .with(case("right by identity", [Kinds::ANY, BY_IDENTITY], Steps::same))
        .with(case("left by identity", [BY_IDENTITY, Kinds::ANY], Steps::same))
        .with(case("strings", [Kinds::STRING; 2], Steps::strings_equal))
        .with(case("number and string", [Kinds::FLOAT, Kinds::STRING], never))
        .with(case("string and number", [Kinds::STRING, Kinds::FLOAT], never))
}

pub(super) fn negate() -> OperationBuilder {
    Operation::builder("negate", 1)
        .with(Specialization::new("number", |steps| {
            // Unlike a subtraction from zero, this gives -0 for 0.
            let ([number], minus_one) = (steps.expect_operands([Kinds::FLOAT]), steps.float(-1.0));
            steps.float_arithmetic(Arithmetic::Multiply, number, minus_one)
        }))
        .fallback(|_, _| Error::guest("Operand must be a number."))
}

pub(super) fn not() -> OperationBuilder {
    Operation::builder("!", 1).with(Specialization::new("anything", |steps| {
        let value = steps.operand(0);
        steps.not(value)
    }))
}
