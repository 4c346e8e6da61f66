//! Equality and order.

use tuber::nodes::{Comparison, Kinds, Operation, OperationBuilder, Specialization};
use tuber::{Context, Error, Kind, Value};

use super::cache::{
    CACHE_LIMIT, WITH_FLOATS, call_metamethod, case, delegate, exact_float, kind_of, lacks,
};
use crate::lua::runtime::event::Event;
use crate::lua::runtime::fault::{Blame, bad_operation};
use crate::lua::runtime::meta::{either_metamethod, prepare_call, type_name};
use crate::lua::runtime::state::internal;
use crate::lua::runtime::value::{self, BY_IDENTITY, NUMBERS, raw_equal, type_of};

pub(super) fn is_nil() -> OperationBuilder {
    Operation::builder("is nil", 1)
        .with(case("any", [Kinds::ANY], |steps, [value]| steps.is(value, Kinds::NULL)))
}

pub(super) fn is_userdata() -> OperationBuilder {
    Operation::builder("is userdata", 1)
        .with(case("any", [Kinds::ANY], |steps, [value]| steps.is(value, Kinds::FOREIGN)))
}

fn on_numbers(name: &str, comparison: Comparison) -> OperationBuilder {
    let on_floats = |(name, kinds): (&str, [Kinds; 2])| {
        case(name, kinds, move |steps, [a, b]| {
            let (a, b) = (exact_float(steps, a, kinds[0]), exact_float(steps, b, kinds[1]));
            steps.compare_floats(comparison, a, b)
        })
    };
    let wide = case("64 bits", [Kinds::INT64; 2], move |steps, [a, b]| {
        steps.compare_int64s(comparison, a, b)
    });
    let others = WITH_FLOATS.map(on_floats).into_iter().chain([wide]);
    let ints =
        case("ints", [Kinds::INT; 2], move |steps, [a, b]| steps.compare_ints(comparison, a, b));
    others
        .map(Specialization::exclude_from_reports)
        .fold(Operation::builder(name, 2).with(ints), OperationBuilder::with)
}

pub(super) fn equal() -> OperationBuilder {
    let unlike = Specialization::cached("different types", CACHE_LIMIT, |miss| {
        let [a, b] = [0, 1].map(|index| miss.operand(index));
        let kinds = type_of(miss.value(b)?).1;
        (!kinds.contains(kind_of(miss, a)?)).then_some(())?;
        miss.expect_operands([Kinds::ANY - kinds, kinds]);
        Some(miss.bool(false))
    });
    let tables = Specialization::cached("tables", CACHE_LIMIT, |miss| {
        let [a, b] = miss.expect_operands([Kinds::OBJECT; 2]);
        lacks(miss, a, Event::Equal)?;
        lacks(miss, b, Event::Equal)?;
        Some(miss.same(a, b))
    });
    let by_shape = Specialization::cached("metamethod", CACHE_LIMIT, |miss| {
        let [a, b] = miss.expect_operands([Kinds::OBJECT; 2]);
        let is_same = miss.same(a, b);
        miss.expect_false(is_same);
        call_metamethod(miss, [a, b], Event::Equal, NUMBERS)
    });
    let any = case("any", [Kinds::ANY; 2], |steps, operands| {
        steps.trying(operands, |cx, [a, b]| match equality_metamethod(cx, a, b) {
            Some(_) => Ok(None),
            None => Ok(Some(raw_equal(cx, a, b)?.into())),
        })
    });
    let any_metamethod = case("any metamethod", [Kinds::ANY; 2], |steps, operands| {
        delegate(steps, operands, |cx, [a, b]| {
            equality_metamethod(cx, a, b)
                .map(|handler| prepare_call(cx, handler, &[a, b]))
                .transpose()
        })
    });
    on_numbers("==", Comparison::Equal)
        .with(case("strings", [Kinds::STRING; 2], |steps, [a, b]| steps.strings_equal(a, b)))
        .with(
            case("right by identity", [Kinds::ANY, BY_IDENTITY], |steps, [a, b]| steps.same(a, b))
                .exclude_from_reports(),
        )
        .with(
            case("left by identity", [BY_IDENTITY, Kinds::ANY], |steps, [a, b]| steps.same(a, b))
                .exclude_from_reports(),
        )
        .with(unlike.exclude_from_reports())
        .with(tables)
        .with(by_shape)
        .with(any.megamorphic())
        .with(any_metamethod.megamorphic())
}

fn equality_metamethod<'a>(cx: &Context<'a>, a: Value<'a>, b: Value<'a>) -> Option<Value<'a>> {
    let may_have_one =
        matches!(a.kind(), Kind::Object | Kind::Foreign) && a.kind() == b.kind() && !a.is(b);
    may_have_one.then(|| either_metamethod(cx, [a, b], Event::Equal))?
}

pub(super) fn order(name: &str, comparison: Comparison) -> OperationBuilder {
    let is_strict = matches!(comparison, Comparison::Less | Comparison::Greater);
    let event = if is_strict { Event::Less } else { Event::LessOrEqual };
    // `a > b` is `b < a`.
    fn ascending<T>(comparison: Comparison, [a, b]: [T; 2]) -> [T; 2] {
        if matches!(comparison, Comparison::Less | Comparison::LessOrEqual) {
            [a, b]
        } else {
            [b, a]
        }
    }
    let prefixes = case("prefixes", [Kinds::STRING; 2], move |steps, strings| {
        let [a, b] = strings.map(|string| steps.prefix(string));
        let are_equal = steps.same(a, b);
        steps.expect_false(are_equal);
        steps.compare_ints(comparison, a, b)
    });
    let plain = NUMBERS | Kinds::STRING;
    let any = case("numbers or strings", [plain; 2], move |steps, operands| {
        let result = steps.trying(ascending(comparison, operands), move |cx, [a, b]| {
            let holds = |order: std::cmp::Ordering| order.is_lt() || order.is_eq() && !is_strict;
            Ok(value::order(cx, a, b)?.map(|order| order.is_some_and(holds).into()))
        });
        steps.expect(result, Kinds::BOOL)
    });
    let by_shape = Specialization::cached("metamethod", CACHE_LIMIT, move |miss| {
        let operands = miss.expect_operands([Kinds::ANY; 2]);
        call_metamethod(miss, ascending(comparison, operands), event, plain)
    });
    let any_metamethod = case("any metamethod", [Kinds::ANY; 2], move |steps, operands| {
        delegate(steps, ascending(comparison, operands), move |cx, operands| {
            order_call(cx, operands, event)
        })
    });
    on_numbers(name, comparison)
        .with(prefixes.keep_if_declined().exclude_from_reports())
        .with(any)
        .with(by_shape)
        .with(any_metamethod.megamorphic())
        .fallback(move |cx, failure| {
            let operands = [failure.operands()[0], failure.operands()[1]];
            let [a, b] = ascending(comparison, operands).map(|operand| type_name(cx, operand));
            let what = if a == b { format!("two {a} values") } else { format!("{a} with {b}") };
            bad_operation(format!("attempt to compare {what}"), Blame::Nothing)
        })
}

fn order_call<'a>(
    cx: &Context<'a>,
    [a, b]: [Value<'a>; 2],
    event: Event,
) -> Result<Option<Value<'a>>, Error> {
    if value::order(cx, a, b)?.is_some() {
        return Ok(None);
    }
    if let Some(handler) = either_metamethod(cx, [a, b], event) {
        return prepare_call(cx, handler, &[a, b]).map(Some);
    }
    // The `lua` command is built to take `a <= b` for `not (b < a)`, as Lua 5.3 did.
    let less = either_metamethod(cx, [b, a], Event::Less);
    less.map(|less| prepare_call(cx, internal(cx, "call_negated"), &[less, b, a])).transpose()
}
