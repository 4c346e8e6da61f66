//! Arithmetic, comparisons and conditions.

use tuber::Error;
use tuber::nodes::{
    Arithmetic, Comparison, Context, Kinds, Operation, OperationBuilder, Specialization, Steps,
    Term, Value,
};

use super::super::errors::operator_error;
use super::super::text::text;
use super::super::undefined::{defined, undefined_name};

/// The kinds whose values equal only themselves.
const BY_IDENTITY: Kinds =
    Kinds::NULL.union(Kinds::BOOL).union(Kinds::FUNCTION).union(Kinds::OBJECT);

pub(super) fn arithmetic(operator: &'static str, operation: Arithmetic) -> OperationBuilder {
    on_numbers(operator, operation).refuse_undefined(0..2, undefined_name)
}

fn on_numbers(operator: &'static str, operation: Arithmetic) -> OperationBuilder {
    let integers = Operation::builder(operator, 2)
        .with(Specialization::new("ints", move |steps| {
            let [a, b] = steps.expect_operands([Kinds::INT; 2]);
            steps.int_arithmetic(operation, a, b)
        }))
        .with(Specialization::new("big integers", move |steps| {
            let [a, b] = steps.expect_operands([Kinds::INTEGER; 2]);
            steps.integer_arithmetic(operation, a, b)
        }));
    with_floats(integers, move |steps, a, b| steps.float_arithmetic(operation, a, b)).fallback(
        move |cx, failure| {
            if failure.operands().iter().all(|operand| Kinds::INTEGER.contains(operand.kind())) {
                return Error::guest(format!("Division by zero at {}", failure.location()));
            }
            operator_error(cx, operator, failure)
        },
    )
}

pub(super) fn add() -> OperationBuilder {
    let concatenate = |name, kinds| {
        Specialization::new(name, move |steps| {
            let [left, right] = steps.expect_operands(kinds);
            steps.concatenate(left, right)
        })
    };
    let convert = |name, kinds| {
        Specialization::new(name, move |steps| {
            let operands = steps.expect_operands(kinds);
            steps.reading(operands, |cx, [left, right]| {
                cx.concatenate(string(cx, left)?, string(cx, right)?)
            })
        })
    };
    let others = defined() - Kinds::STRING - Kinds::INTEGER;
    on_numbers("+", Arithmetic::Add)
        .with(concatenate("string and text", [Kinds::STRING, Kinds::STRING | Kinds::INTEGER]))
        .with(concatenate("integer and string", [Kinds::INTEGER, Kinds::STRING]))
        .with(convert("string and other", [Kinds::STRING, others]))
        .with(convert("other and string", [others, Kinds::STRING]))
        .refuse_undefined(0..2, undefined_name)
}

/// `a + b + c ...`, where `a` or `b` is sure to be a string.
pub(super) fn join<const N: usize>() -> OperationBuilder {
    let texts = Specialization::new("texts", |steps| {
        let parts = steps.expect_operands([Kinds::STRING | Kinds::INTEGER; N]);
        steps.concatenate_all(parts)
    });
    let any = Specialization::new("any", |steps| {
        let parts = steps.expect_operands([defined(); N]);
        steps.reading(parts, |cx, mut parts| {
            parts.iter_mut().try_for_each(|part| string(cx, *part).map(|text| *part = text))?;
            cx.concatenate_all(parts)
        })
    });
    Operation::builder("+", N)
        .with(texts)
        .with(any.exclude_from_reports())
        .refuse_undefined(0..N, undefined_name)
}

fn string<'a>(cx: &Context<'a>, value: Value<'a>) -> Result<Value<'a>, Error> {
    if Kinds::STRING.contains(value.kind()) { Ok(value) } else { cx.string(&text(cx, value)?) }
}

pub(super) fn ordering(
    operator: &str,
    reported: &'static str,
    comparison: Comparison,
) -> OperationBuilder {
    let integers = Operation::builder(operator, 2)
        .with(Specialization::new("ints", move |steps| {
            let [a, b] = steps.expect_operands([Kinds::INT; 2]);
            steps.compare_ints(comparison, a, b)
        }))
        .with(Specialization::new("big integers", move |steps| {
            let [a, b] = steps.expect_operands([Kinds::INTEGER; 2]);
            steps.compare_integers(comparison, a, b)
        }));
    with_floats(integers, move |steps, a, b| steps.compare_floats(comparison, a, b))
        .refuse_undefined(0..2, undefined_name)
        .fallback(move |cx, failure| operator_error(cx, reported, failure))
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
    let others = Operation::builder(operator, 2)
        .with(case("ints", [Kinds::INT; 2], |steps, a, b| {
            steps.compare_ints(Comparison::Equal, a, b)
        }))
        .with(case("right by identity", [defined(), BY_IDENTITY], Steps::same))
        .with(case("left by identity", [BY_IDENTITY, defined()], Steps::same))
        .with(case("right foreign", [defined(), Kinds::FOREIGN], are_aliases))
        .with(case("left foreign", [Kinds::FOREIGN, defined()], are_aliases))
        .with(case("strings", [Kinds::STRING; 2], Steps::strings_equal))
        .with(case("big integers", [Kinds::INTEGER; 2], |steps, a, b| {
            steps.compare_integers(Comparison::Equal, a, b)
        }))
        .with(case(
            "string and other",
            [Kinds::STRING, defined() - Kinds::STRING],
            |steps, _, _| steps.bool(false),
        ))
        .with(case(
            "other and string",
            [defined() - Kinds::STRING, Kinds::STRING],
            |steps, _, _| steps.bool(false),
        ));
    with_floats(others, move |steps, a, b| {
        let equal = steps.compare_floats(Comparison::Equal, a, b);
        conclude(steps, equal)
    })
    .refuse_undefined(0..2, undefined_name)
}

fn are_aliases(steps: &mut Steps, a: Term, b: Term) -> Term {
    steps.reading([a, b], |_, [a, b]| Ok(a.is_alias_of(b).into()))
}

/// Adds the cases in which a float, which only a host can supply, meets a number. An integer then
/// stands for the float nearest to it.
fn with_floats(
    operation: OperationBuilder,
    on_floats: impl Fn(&mut Steps, Term, Term) -> Term + Copy + Send + Sync + 'static,
) -> OperationBuilder {
    let cases = [
        ("floats", [Kinds::FLOAT, Kinds::FLOAT]),
        ("float and int", [Kinds::FLOAT, Kinds::INT]),
        ("int and float", [Kinds::INT, Kinds::FLOAT]),
        ("float and big integer", [Kinds::FLOAT, Kinds::BIG_INT]),
        ("big integer and float", [Kinds::BIG_INT, Kinds::FLOAT]),
    ];
    cases.into_iter().fold(operation, |operation, (name, kinds)| {
        operation.with(Specialization::new(name, move |steps| {
            let [a, b] = steps.expect_operands(kinds);
            let (a, b) = (float(steps, a, kinds[0]), float(steps, b, kinds[1]));
            on_floats(steps, a, b)
        }))
    })
}

fn float(steps: &mut Steps, number: Term, kinds: Kinds) -> Term {
    match kinds {
        Kinds::FLOAT => number,
        Kinds::INT => steps.int_to_float(number),
        _ => {
            let nearest = steps
                .reading([number], |cx, [big]| Ok(cx.float(big.to_float().unwrap_or(f64::NAN))));
            steps.expect(nearest, Kinds::FLOAT)
        }
    }
}

pub(super) fn to_boolean() -> OperationBuilder {
    Operation::builder("toBoolean", 1)
        .with(Specialization::new("boolean", |steps| steps.expect_operands([Kinds::BOOL])[0]))
        .refuse_undefined(0..1, undefined_name)
        .fallback(|cx, failure| operator_error(cx, "toBoolean", failure))
}
