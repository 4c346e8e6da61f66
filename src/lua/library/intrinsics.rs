//! The operations that any prelude can use.

use tuber::Value;
use tuber::nodes::{
    Arithmetic, Comparison, Kinds, Miss, Operation, OperationBuilder, Specialization, Steps, Term,
};

use super::module::{Intrinsic, reading};
use crate::lua::operations::cache::{CACHE_LIMIT, MAX_SPREAD, case};
use crate::lua::operations::concat_step;
use crate::lua::runtime::Outcome;
use crate::lua::runtime::arguments::{Args, Arguments};
use crate::lua::runtime::fault::{self, raised};
use crate::lua::runtime::meta::metatable;
use crate::lua::runtime::value::{NUMBERS, from_number, to_number, type_of};

pub(super) const INTRINSICS: &[(&str, Intrinsic)] = &[
    ("is_table", Intrinsic::Operation(|| is(Kinds::OBJECT))),
    ("is_function", Intrinsic::Operation(|| is(Kinds::FUNCTION))),
    ("is_thread", Intrinsic::Operation(|| is(Kinds::COROUTINE))),
    ("is_string", Intrinsic::Operation(|| is(Kinds::STRING))),
    ("is_integer", Intrinsic::Operation(|| is(Kinds::INT64))),
    ("is_text", Intrinsic::Operation(|| is(NUMBERS | Kinds::STRING))),
    ("count", Intrinsic::Operation(count)),
    // These two take a list, and a position from 1.
    ("nth", Intrinsic::Operation(nth)),
    ("after", Intrinsic::Operation(after)),
    ("concat_step", Intrinsic::Operation(concat_step)),
    // These check the argument at a position of a list, and give it.
    ("any_argument", reading(|args| argument(args, |list, at| list.any(at)))),
    ("string_argument", reading(|args| argument(args, |list, at| list.string(at)))),
    ("function_argument", reading(|args| argument(args, |list, at| list.function(at)))),
    ("thread_argument", reading(|args| argument(args, |list, at| list.thread(at)))),
    (
        "integer_argument",
        reading(|args| argument(args, |list, at| Ok(list.cx.int(list.integer(at)?)))),
    ),
    ("bad_argument", reading(bad_argument)),
    // It raises a value, at the place that called the builtin if it is a string.
    ("fail", reading(|args| Err(raised(args.cx, args.get(1), 1)))),
    ("rethrow", reading(|args| Err(raised(args.cx, args.get(1), 0)))),
    (
        "metafield",
        reading(|args| {
            Ok(args.cx.get(metatable(args.cx, args.get(1)), args.get(2)).unwrap_or(Value::NULL))
        }),
    ),
    (
        "to_number",
        reading(|args| {
            Ok(to_number(args.cx, args.get(1))?.map_or(Value::NULL, |it| from_number(args.cx, it)))
        }),
    ),
    ("type_name", reading(|args| Ok(args.cx.name(type_of(args.get(1)).0)))),
];

fn is(kinds: Kinds) -> OperationBuilder {
    Operation::builder("is", 1)
        .with(case("any", [Kinds::ANY], move |steps, [value]| steps.is(value, kinds)))
}

fn count() -> OperationBuilder {
    Operation::builder("count", 1)
        .with(case("any", [Kinds::ANY], |steps, [list]| steps.count(list)))
}

fn nth() -> OperationBuilder {
    Operation::builder("nth", 2).with(case(
        "any",
        [Kinds::ANY, Kinds::INT],
        |steps, [list, position]| {
            let index = index_at(steps, position);
            steps.pick_at(list, index)
        },
    ))
}

/// Declines unless the position is positive.
pub(super) fn index_at(steps: &mut Steps, position: Term) -> Term {
    let one = steps.int(1);
    let is_positive = steps.compare_ints(Comparison::GreaterOrEqual, position, one);
    steps.expect_true(is_positive);
    steps.int_arithmetic(Arithmetic::Subtract, position, one)
}

fn after() -> OperationBuilder {
    let by_count = Specialization::cached("by count", CACHE_LIMIT, |miss| {
        let [list, position] = miss.expect_operands([Kinds::ANY, Kinds::INT]);
        let rest = values_after(miss, list, position)?;
        Some(miss.tuple(&rest))
    });
    let any = case("any count", [Kinds::ANY; 2], |steps, operands| {
        steps.reading(operands, |cx, operands| {
            argument(&Arguments::new(cx, &operands), |list, position| {
                cx.tuple(list.from(position + 1))
            })
        })
    });
    Operation::builder("after", 2).with(by_count).with(any)
}

fn values_after(miss: &mut Miss<'_, '_>, list: Term, position: Term) -> Option<Vec<Term>> {
    let skipped = usize::try_from(miss.value(position)?.as_int()?).ok()?;
    miss.pin(position)?;
    Some(miss.spread(list, MAX_SPREAD)?.into_iter().skip(skipped).collect())
}

/// Shows `check` the list that is the first of `args`, and the position that is the second.
pub(super) fn argument<'a>(
    args: Args<'_, 'a>,
    check: impl for<'r> FnOnce(Args<'r, 'a>, usize) -> Outcome<'a>,
) -> Outcome<'a> {
    check(&Arguments::new(args.cx, args.get(1).as_list()), args.integer(2)?.max(1) as usize)
}

fn bad_argument<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    Err(fault::bad_argument(args.integer(1)? as usize, String::from_utf8_lossy(args.bytes(2)?)))
}
