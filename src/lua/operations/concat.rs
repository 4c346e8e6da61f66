//! `a .. b .. c`, as one operation.

use crate::lua::runtime::meta::prepare_internal_call;
use tuber::nodes::{Kinds, Operation, OperationBuilder, Specialization};
use tuber::{Context, Error, Kind, Value};

use super::cache::{CACHE_LIMIT, call_metamethod, case, delegate};
use crate::lua::runtime::event::Event;
use crate::lua::runtime::fault::Blame;
use crate::lua::runtime::meta::{either_metamethod, prepare_call, type_error};
use crate::lua::runtime::value::{NUMBERS, is_text, to_string};

/// Up to this many operands need no tuple.
pub(crate) const MAX_JOINED: usize = 8;

const TEXT: Kinds = NUMBERS.union(Kinds::STRING);

pub(super) fn short_concats() -> [OperationBuilder; MAX_JOINED - 1] {
    let by_shape = Specialization::cached("metamethod", CACHE_LIMIT, |miss| {
        let operands = miss.expect_operands([Kinds::ANY; 2]);
        call_metamethod(miss, operands, Event::Concat, TEXT)
    });
    let plain = [
        texts::<2>().with(by_shape),
        texts::<3>(),
        texts::<4>(),
        texts::<5>(),
        texts::<6>(),
        texts::<7>(),
        texts::<8>(),
    ];
    plain.map(with_metamethods)
}

fn texts<const N: usize>() -> OperationBuilder {
    let with_floats = case("with floats", [TEXT; N], |steps, parts| {
        let joined = steps.reading(parts, |cx, mut parts| {
            for part in &mut parts {
                *part = to_string(cx, *part)?.unwrap_or(*part);
            }
            cx.concatenate_all(parts)
        });
        steps.expect(joined, Kinds::STRING)
    });
    Operation::builder("..", N)
        .with(case("strings and ints", [Kinds::STRING | Kinds::INT64; N], |steps, parts| {
            steps.concatenate_all(parts)
        }))
        .with(with_floats.exclude_from_reports())
}

pub(super) fn long_concat() -> OperationBuilder {
    with_metamethods(Operation::builder("..", 2).variadic().with(Specialization::new(
        "texts",
        |steps| {
            let parts = steps.tuple(&steps.operands());
            steps.trying([parts], |cx, [parts]| join(cx, parts.as_list()))
        },
    )))
}

/// `None` if a part is neither a string nor a number.
fn join<'a>(cx: &Context<'a>, parts: &[Value<'a>]) -> Result<Option<Value<'a>>, Error> {
    if !parts.iter().copied().all(is_text) {
        return Ok(None);
    }
    if parts.iter().all(|part| part.kind() != Kind::Float) {
        return cx.concatenate_list(parts).map(Some);
    }
    let text = |&part: &Value<'a>| Ok(to_string(cx, part)?.unwrap_or(part));
    cx.concatenate_list(&parts.iter().map(text).collect::<Result<Vec<_>, Error>>()?).map(Some)
}

fn with_metamethods(operation: OperationBuilder) -> OperationBuilder {
    let any = Specialization::new("any metamethod", |steps| {
        let parts = steps.tuple(&steps.operands());
        delegate(steps, [parts], |cx, [parts]| match *parts.as_list() {
            ref parts if parts.iter().copied().all(is_text) => Ok(None),
            [a, b] => metamethod_call(cx, [a, b], 0).map(Some),
            ref parts => prepare_internal_call(cx, "concat_all", parts).map(Some),
        })
    });
    operation.with(any.megamorphic())
}

/// `index` is that of the left operand, among all that are joined.
fn metamethod_call<'a>(
    cx: &Context<'a>,
    pair: [Value<'a>; 2],
    index: u8,
) -> Result<Value<'a>, Error> {
    let Some(handler) = either_metamethod(cx, pair, Event::Concat) else {
        let culprit = u8::from(is_text(pair[0]));
        return Err(type_error(
            cx,
            pair[usize::from(culprit)],
            "concatenate",
            Blame::Operand(index + culprit),
        ));
    };
    prepare_call(cx, handler, &pair)
}

/// Joins two of the operands of a longer concatenation. It also takes the position of the first.
pub(crate) fn concat_step() -> OperationBuilder {
    let texts =
        case("texts", [TEXT; 2], |steps, pair| steps.trying(pair, |cx, pair| join(cx, &pair)));
    let any = case("any metamethod", [Kinds::ANY; 3], |steps, operands| {
        delegate(steps, operands, |cx, [a, b, position]| {
            let index = position.as_int().map_or(0, |position| (position - 1).clamp(0, 250) as u8);
            (!is_text(a) || !is_text(b)).then(|| metamethod_call(cx, [a, b], index)).transpose()
        })
    });
    Operation::builder("..", 3).with(texts).with(any)
}
