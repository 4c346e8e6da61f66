//! Lookups for inline caches. Each records the guards under which its answer holds.

use tuber::nodes::{Kinds, Miss, Specialization, Steps, Term};
use tuber::{Context, Error, Kind, Value};

use crate::lua::runtime::event::Event;
use crate::lua::runtime::meta::{either_metamethod, metatable_owner};
use crate::lua::runtime::state::{Shelf, event_key, shelf};
use crate::lua::runtime::value::{FileHandle, NUMBERS, is_nil, not_nil, type_of};

/// How many shapes or functions one node tells apart.
pub(crate) const CACHE_LIMIT: usize = 4;

/// How many kinds of key [`table_and_key`] takes.
pub(super) const KEY_KINDS: usize = 5;

/// The longest list that is spread over the steps of a case: that of a cipher's block, or of a 4 by 4 matrix.
pub(crate) const MAX_SPREAD: u16 = 16;

/// `None` if the answer cannot be cached, and `Some(None)` if it is nil.
pub(crate) type Found = Option<Option<Term>>;

pub(crate) fn kind_of(miss: &Miss<'_, '_>, term: Term) -> Option<Kind> {
    miss.value(term).map(Value::kind)
}

/// [`expect_table_and_key`] for the first two operands.
pub(super) fn table_and_key(miss: &mut Miss<'_, '_>) -> Option<[Term; 2]> {
    let operands = [0, 1].map(|index| miss.operand(index));
    expect_table_and_key(miss, operands)
}

/// Guards that these are a table and a key of the present kind, if `Steps::property` takes that.
pub(crate) fn expect_table_and_key(
    miss: &mut Miss<'_, '_>,
    [table, key]: [Term; 2],
) -> Option<[Term; 2]> {
    let kind = kind_of(miss, key)
        .filter(|&kind| (Kinds::STRING | Kinds::BOOL | Kinds::REFERENCE).contains(kind))?;
    Some([miss.expect(table, Kinds::OBJECT), miss.expect(key, kind.into())])
}

pub(super) fn unless_nil(miss: &mut Miss<'_, '_>, term: Term) -> Found {
    let is_nil = is_nil(miss.value(term)?);
    miss.expect(term, if is_nil { Kinds::NULL } else { not_nil() });
    Some((!is_nil).then_some(term))
}

/// A table's own value for a string or a small integer.
pub(crate) fn own_entry(miss: &mut Miss<'_, '_>, table: Term, key: Term) -> Found {
    let (holder, seen) =
        (miss.value(table).filter(|it| it.kind() == Kind::Object)?, miss.value(key)?);
    let is_present = miss.context().try_get(holder, seen).ok()?.is_some();
    if seen.kind() == Kind::Int {
        miss.expect(table, Kinds::OBJECT);
        miss.expect(key, Kinds::INT);
        if !is_present {
            miss.expect_no_element(table, key);
        }
        return Some(is_present.then(|| miss.element(table, key)));
    }
    (seen.kind() == Kind::String).then_some(())?;
    if let Some(field) = miss.field(table, key) {
        return unless_nil(miss, field);
    }
    if miss.lacks(table, key).is_some() {
        return Some(None);
    }
    miss.expect(table, Kinds::OBJECT);
    miss.expect(key, Kinds::STRING);
    if !is_present {
        miss.expect_no_property(table, key);
        return Some(None);
    }
    let value = miss.property(table, key);
    Some(Some(miss.expect(value, not_nil())))
}

/// The same for a table that is always this one, such as a class. The case outlasts new keys.
pub(super) fn pinned_entry(miss: &mut Miss<'_, '_>, table: Term, key: Term) -> Found {
    if let Some(field) = miss.lasting_field(table, key) {
        return unless_nil(miss, field);
    }
    let table = miss.pin(table)?;
    own_entry(miss, table, key)
}

pub(crate) fn metatable(miss: &mut Miss<'_, '_>, value: Term) -> Found {
    let (cx, seen) = (miss.context(), miss.value(value)?);
    match seen.kind() {
        Kind::Object if miss.has_assigned_class(value)? => {
            let metatable = miss.assigned_class(value)?;
            unless_nil(miss, metatable)
        }
        Kind::Object => Some(None),
        kind => {
            miss.expect(value, type_of(seen).1);
            if kind == Kind::Foreign {
                seen.as_foreign::<FileHandle>()?;
                miss.trying([value], |_, [it]| Ok(it.as_foreign::<FileHandle>().map(|_| it)));
            }
            let shelf = miss.constant(shelf(cx, Shelf::Metatables));
            let name = miss.constant(cx.name(metatable_owner(seen)));
            pinned_entry(miss, shelf, name)
        }
    }
}

pub(crate) fn metafield(miss: &mut Miss<'_, '_>, metatable: Term, event: Event) -> Found {
    let key = miss.constant(event_key(miss.context(), event));
    own_entry(miss, metatable, key)
}

pub(crate) fn metamethod(miss: &mut Miss<'_, '_>, value: Term, event: Event) -> Found {
    metatable(miss, value)?.map_or(Some(None), |metatable| metafield(miss, metatable, event))
}

/// The metamethod of a table that has a metatable, or nil. It is looked up each time, so no shape is guarded.
pub(super) fn metamethod_of_any_shape(miss: &mut Miss<'_, '_>, table: Term, event: Event) -> Term {
    let (metatable, key) =
        (miss.assigned_class_of(table), miss.constant(event_key(miss.context(), event)));
    let metatable = miss.expect(metatable, Kinds::OBJECT);
    miss.property_or_null(metatable, key)
}

/// Guards that the value has no such metamethod.
pub(crate) fn lacks(miss: &mut Miss<'_, '_>, value: Term, event: Event) -> Option<()> {
    metamethod(miss, value, event)?.is_none().then_some(())
}

/// Calls the metamethod of the first operand, or else of the second, unless both are of the `plain` kinds.
pub(super) fn call_metamethod(
    miss: &mut Miss<'_, '_>,
    [a, b]: [Term; 2],
    event: Event,
    plain: Kinds,
) -> Option<Term> {
    let odd = [a, b]
        .into_iter()
        .find(|&it| kind_of(miss, it).is_some_and(|kind| !plain.contains(kind)))?;
    // An operation that fails comes here each time.
    either_metamethod(miss.context(), [miss.value(a)?, miss.value(b)?], event)?;
    miss.expect(odd, Kinds::ANY - plain);
    let handler = metamethod(miss, a, event)?.or_else(|| metamethod(miss, b, event)?)?;
    miss.call(handler, &[a, b])
}

/// Makes the call that `prepare` gives, as [`prepare_call`](crate::lua::runtime::meta::prepare_call) does.
pub(super) fn delegate<const N: usize, F>(steps: &mut Steps, inputs: [Term; N], prepare: F) -> Term
where
    F: for<'a> Fn(&Context<'a>, [Value<'a>; N]) -> Result<Option<Value<'a>>, Error>,
    F: Send + Sync + 'static,
{
    let call = steps.trying(inputs, prepare);
    let (function, arguments) = (steps.pick(call, 0), steps.pick(call, 1));
    steps.expect(function, Kinds::FUNCTION);
    steps.apply(function, arguments)
}

/// A specialization for operands of these kinds.
pub(crate) fn case<const N: usize>(
    name: &str,
    kinds: [Kinds; N],
    describe: impl Fn(&mut Steps, [Term; N]) -> Term + Send + Sync + 'static,
) -> Specialization {
    Specialization::new(name, move |steps| {
        let operands = steps.expect_operands(kinds);
        describe(steps, operands)
    })
}

/// The pairs of numbers that the primitives of floats can take.
pub(super) const WITH_FLOATS: [(&str, [Kinds; 2]); 3] = [
    ("floats", [Kinds::FLOAT, Kinds::FLOAT]),
    ("float and int", [Kinds::FLOAT, Kinds::INT]),
    ("int and float", [Kinds::INT, Kinds::FLOAT]),
];

pub(crate) fn as_float(steps: &mut Steps, number: Term, kinds: Kinds) -> Term {
    debug_assert!(kinds & NUMBERS == kinds);
    if kinds == Kinds::INT { steps.int_to_float(number) } else { number }
}

/// Declines for an integer so large that its float might differ.
pub(crate) fn exact_float(steps: &mut Steps, number: Term, kinds: Kinds) -> Term {
    if kinds == Kinds::INT { steps.int_to_exact_float(number) } else { number }
}

/// Guards that a value keeps its kind, if that is a small integer or a float.
pub(crate) fn small_number(miss: &mut Miss<'_, '_>, term: Term) -> Option<(Term, Kind)> {
    let kind = kind_of(miss, term).filter(|kind| matches!(kind, Kind::Int | Kind::Float))?;
    Some((miss.expect(term, kind.into()), kind))
}

/// Guards that a number keeps its kind, and that it is a small integer or a float with the value of one. Gives that.
pub(crate) fn whole_number(miss: &mut Miss<'_, '_>, number: Term) -> Option<Term> {
    let (number, kind) = small_number(miss, number)?;
    Some(if kind == Kind::Int { number } else { miss.float_to_int(number) })
}
