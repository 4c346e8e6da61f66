//! The parts of `for` loops.

use tuber::nodes::{
    Arithmetic, Comparison, Kinds, Math, Miss, Operation, OperationBuilder, Specialization, Steps,
    Term,
};
use tuber::{Context, Error, Kind, Value};

use super::cache::{CACHE_LIMIT, as_float, case, small_number};
use crate::lua::runtime::Outcome;
use crate::lua::runtime::fault::{Blame, bad_operation};
use crate::lua::runtime::meta::type_name;
use crate::lua::runtime::state::internal;
use crate::lua::runtime::value::{as_number, not_nil, to_number};
use crate::lua::text::number::Number;

fn expect_sign(steps: &mut Steps, int: Term, sign: Comparison) {
    let zero = steps.int(0);
    let holds = steps.compare_ints(sign, int, zero);
    steps.expect_true(holds);
}

/// Checks all three values, and gives the limit in the type of the counter.
pub(super) fn limit(is_step_known: bool) -> OperationBuilder {
    let ints = case("ints", [Kinds::INT; 2], move |steps, [_, limit]| {
        if !is_step_known {
            let step = steps.operand(2);
            let step = steps.expect(step, Kinds::INT);
            expect_sign(steps, step, Comparison::NotEqual);
        }
        limit
    });
    let [up, down] = [
        ("up to a float", Comparison::Greater, Math::Floor),
        ("down to a float", Comparison::Less, Math::Ceiling),
    ]
    .map(|(name, sign, rounding)| {
        case(name, [Kinds::INT, Kinds::FLOAT, Kinds::INT], move |steps, [_, limit, step]| {
            expect_sign(steps, step, sign);
            let whole = steps.math(rounding, &[limit]);
            steps.float_to_int(whole)
        })
    });
    let floats = Specialization::cached("floats", CACHE_LIMIT, |miss| {
        let mut number = |index| {
            let operand = miss.operand(index);
            small_number(miss, operand)
        };
        let [(_, of_start), (limit, of_limit), (step, of_step)] =
            [number(0)?, number(1)?, number(2)?];
        (of_start == Kind::Float || of_step == Kind::Float).then_some(())?;
        let (step, zero) = (as_float(miss, step, of_step.into()), miss.float(0.0));
        let moves = miss.compare_floats(Comparison::NotEqual, step, zero);
        miss.expect_true(moves);
        Some(as_float(miss, limit, of_limit.into()))
    });
    let any = case("any", [Kinds::ANY; 3], |steps, operands| steps.reading(operands, any_limit));
    let operation = Operation::builder("for limit", 3).with(ints);
    let fast = [up, down, floats].map(Specialization::exclude_from_reports);
    fast.into_iter().fold(operation, OperationBuilder::with).with(any)
}

fn any_limit<'a>(cx: &Context<'a>, [start, limit, step]: [Value<'a>; 3]) -> Outcome<'a> {
    let check_step = |step: f64| {
        if step == 0.0 { Err(bad_operation("'for' step is zero", Blame::Nothing)) } else { Ok(()) }
    };
    let (Some(_), Some(step)) = (start.as_int(), step.as_int()) else {
        let (limit, step) = (control(cx, limit, "limit")?, control(cx, step, "step")?);
        control(cx, start, "initial value")?;
        return check_step(step.to_float()).map(|()| cx.float(limit.to_float()));
    };
    check_step(step as f64)?;
    let limit = match control(cx, limit, "limit")? {
        Number::Int(limit) => return Ok(cx.int(limit)),
        Number::Float(limit) if step > 0 => limit.floor(),
        Number::Float(limit) => limit.ceil(),
    };
    // A limit that no counter can meet stays a float, so that the first test fails.
    let is_met = Number::Float(limit).to_int().is_some() || limit * step as f64 > 0.0;
    Ok(if is_met { cx.int(limit as i64) } else { cx.float(limit) })
}

fn control<'a>(cx: &Context<'a>, value: Value<'a>, what: &str) -> Result<Number, Error> {
    let message = || format!("bad 'for' {what} (number expected, got {})", type_name(cx, value));
    to_number(cx, value)?.ok_or_else(|| bad_operation(message(), Blame::Nothing))
}

/// Gives the first operand as an integer if both are, and else as a float.
pub(super) fn start() -> OperationBuilder {
    let any = case("any", [Kinds::ANY; 2], |steps, operands| {
        steps.reading(operands, |cx, [value, other]| match value.as_int().and(other.as_int()) {
            Some(_) => Ok(value),
            None => Ok(cx.float(control(cx, value, "initial value")?.to_float())),
        })
    });
    Operation::builder("for start", 2)
        .with(case("ints", [Kinds::INT; 2], |_, [value, _]| value))
        .with(case("float", [Kinds::FLOAT], |_, [value]| value))
        .with(case("int and float", [Kinds::INT, Kinds::FLOAT], |steps, [value, _]| {
            steps.int_to_float(value)
        }))
        .with(any)
}

pub(super) fn test() -> OperationBuilder {
    let directions = [
        ("up", Comparison::Greater, Comparison::LessOrEqual),
        ("down", Comparison::Less, Comparison::GreaterOrEqual),
    ];
    let on_ints = directions.map(|(direction, sign, goes_on)| {
        case(&format!("ints {direction}"), [Kinds::INT; 3], move |steps, [counter, limit, step]| {
            expect_sign(steps, step, sign);
            steps.compare_ints(goes_on, counter, limit)
        })
    });
    let on_floats = directions.map(|(direction, sign, goes_on)| {
        case(
            &format!("floats {direction}"),
            [Kinds::FLOAT; 3],
            move |steps, [counter, limit, step]| {
                let zero = steps.float(0.0);
                let has_sign = steps.compare_floats(sign, step, zero);
                steps.expect_true(has_sign);
                steps.compare_floats(goes_on, counter, limit)
            },
        )
    });
    let any = case("any", [Kinds::ANY; 3], |steps, operands| {
        steps.reading(operands, |_, operands| {
            let [Some(counter), Some(limit), Some(step)] = operands.map(as_number) else {
                return Ok(false.into());
            };
            let order =
                if step.to_float() > 0.0 { counter.compare(limit) } else { limit.compare(counter) };
            Ok(order.is_some_and(|order| order.is_le()).into())
        })
    });
    on_ints
        .into_iter()
        .chain(on_floats)
        .chain([any])
        .fold(Operation::builder("for test", 3), OperationBuilder::with)
}

/// A counter that would wrap around becomes NaN, which meets no limit.
pub(super) fn step() -> OperationBuilder {
    let any = case("any", [Kinds::ANY; 2], |steps, operands| {
        steps.reading(operands, |cx, [counter, step]| {
            Ok(match (counter.as_int(), step.as_int()) {
                (Some(counter), Some(step)) => {
                    counter.checked_add(step).map_or(cx.float(f64::NAN), |next| cx.int(next))
                }
                _ => cx.float(
                    counter
                        .to_float()
                        .zip(step.to_float())
                        .map_or(f64::NAN, |(counter, step)| counter + step),
                ),
            })
        })
    });
    Operation::builder("for step", 2)
        .with(case("ints", [Kinds::INT; 2], |steps, [a, b]| {
            steps.int_arithmetic(Arithmetic::Add, a, b)
        }))
        .with(case("floats", [Kinds::FLOAT; 2], |steps, [a, b]| {
            steps.float_arithmetic(Arithmetic::Add, a, b)
        }))
        .with(case("float and int", [Kinds::FLOAT, Kinds::INT], |steps, [a, b]| {
            let b = steps.int_to_float(b);
            steps.float_arithmetic(Arithmetic::Add, a, b)
        }))
        .with(any)
}

/// Tells whether a generic loop has the iterator called `name`, and a state and a control value of these
/// kinds. Such a loop needs no calls.
fn iterates_with(
    name: &'static str,
    [state, control]: [Kinds; 2],
    yes: fn(&mut Steps) -> Term,
) -> OperationBuilder {
    let is_it = move |miss: &mut Miss<'_, '_>| {
        let (iterator, own) = (miss.operand(0), miss.constant(internal(miss.context(), name)));
        miss.same(iterator, own)
    };
    let own = Specialization::cached("own iterator", 1, move |miss| {
        let is_it = is_it(miss);
        miss.expect_true(is_it);
        miss.expect_operands([Kinds::ANY, state, control]);
        Some(yes(miss))
    });
    let other = Specialization::cached("other iterator", 1, move |miss| {
        let is_it = is_it(miss);
        miss.expect_false(is_it);
        Some(miss.bool(false))
    });
    Operation::builder(name, 3)
        .with(own)
        .with(other)
        .with(case("no table", [Kinds::ANY, Kinds::ANY - state], |steps, _| steps.bool(false)))
        .with(case("begun", [Kinds::ANY, Kinds::ANY, Kinds::ANY - control], |steps, _| {
            steps.bool(false)
        }))
}

/// Gives the first cursor, or false.
pub(super) fn start_traversal() -> OperationBuilder {
    iterates_with("next", [Kinds::OBJECT, Kinds::NULL], |steps| steps.int(-1))
}

pub(super) fn is_counting() -> OperationBuilder {
    iterates_with("next_element", [Kinds::OBJECT | Kinds::FOREIGN, Kinds::INT], |steps| {
        steps.bool(true)
    })
}

const PLACE: [Kinds; 2] = [Kinds::OBJECT, Kinds::INT];

/// Gives the next cursor, or nil.
pub(super) fn advance() -> OperationBuilder {
    fn successor(steps: &mut Steps, cursor: Term) -> Term {
        let one = steps.int(1);
        steps.int_arithmetic(Arithmetic::Add, cursor, one)
    }
    let dense = case("next element", PLACE, |steps, [table, cursor]| {
        let next = successor(steps, cursor);
        steps.dense_element(table, next);
        next
    });
    let first = case("first element", PLACE, |steps, [table, cursor]| {
        expect_sign(steps, cursor, Comparison::Less);
        let [zero, one] = [0, 1].map(|index| steps.int(index));
        steps.dense_element(table, one);
        steps.expect_no_element(table, zero);
        one
    });
    let adjacent = case("next place", PLACE, |steps, [table, cursor]| {
        let next = successor(steps, cursor);
        let value = steps.value_at(table, next);
        steps.expect(value, not_nil());
        next
    });
    let further = case("further place", PLACE, |steps, [table, cursor]| {
        let next = steps.advance(table, cursor);
        // It declines what those take, or they would never get their turn.
        for taken in [successor(steps, cursor), steps.int(1)] {
            let is_taken = steps.same(next, taken);
            steps.expect_false(is_taken);
        }
        next
    });
    let any = case("any", PLACE, |steps, place| {
        steps.trying(place, |cx, [table, cursor]| {
            let cursor = cursor.as_int().unwrap_or(-1);
            Ok(match cx.advance(table, cursor)? {
                Some(next) if next == cursor + 1 || (cursor, next) == (-1, 1) => None,
                next => Some(next.map_or(Value::NULL, |next| cx.int(next))),
            })
        })
    });
    [dense, first, adjacent, further, any]
        .map(Specialization::exclude_from_reports)
        .into_iter()
        .fold(Operation::builder("advance", 2), OperationBuilder::with)
}

pub(super) fn key_at() -> OperationBuilder {
    let dense = case("element", PLACE, |steps, [table, cursor]| {
        steps.dense_element(table, cursor);
        cursor
    });
    let any = case("any", PLACE, |steps, [table, cursor]| steps.key_at(table, cursor));
    Operation::builder("key at", 2).with(dense).with(any)
}

pub(super) fn value_at() -> OperationBuilder {
    Operation::builder("value at", 2)
        .with(case("element", PLACE, |steps, [table, cursor]| steps.dense_element(table, cursor)))
        .with(case("any", PLACE, |steps, [table, cursor]| steps.value_at(table, cursor)))
}
