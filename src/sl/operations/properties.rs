//! Reading and writing `object.name` and `object[key]`.

use tuber::Error;
use tuber::nodes::{
    Context, Failure, Kinds, Miss, Operation, OperationBuilder, Specialization, Term, Value,
    shortened_name,
};

use super::super::errors::undefined_property;
use super::super::text::{excerpt, key, property};
use super::super::undefined::{defined, undefined_name};
use super::CACHE_LIMIT;

/// A field may need a case for each variant, and for being absent.
const HOST_CACHE_LIMIT: usize = 2 * CACHE_LIMIT;

pub(super) fn read_field() -> OperationBuilder {
    let host = Specialization::cached("host member", HOST_CACHE_LIMIT, |miss| {
        let (value, name) = (miss.operand(0), miss.name());
        miss.host_member(value, name)
    });
    let by_shape = Specialization::cached("by shape", CACHE_LIMIT, |miss| {
        let (object, name) = (miss.operand(0), miss.name());
        miss.field(object, name)
    });
    let by_name = Specialization::new("by name", |steps| {
        let ([object], name) = (steps.expect_operands([Kinds::OBJECT]), steps.name());
        steps.property(object, name)
    });
    let any_host = Specialization::new("host entry", |steps| {
        let ([value], name) = (steps.expect_operands([Kinds::FOREIGN]), steps.name());
        steps.reading([value, name], host_member)
    });
    Operation::builder(".", 1)
        .named()
        .with(by_shape)
        .with(by_name.megamorphic())
        .with(host.exclude_from_reports())
        .with(any_host.exclude_from_reports())
        .refuse_undefined(0..1, undefined_name)
        .fallback(missing_property)
}

pub(super) fn write_field() -> OperationBuilder {
    let by_shape = Specialization::cached("by shape", CACHE_LIMIT, |miss| {
        let (object, value, name) = (miss.operand(0), miss.operand(1), miss.name());
        miss.set_field(object, name, value).map(|()| value)
    });
    let by_name = Specialization::new("by name", |steps| {
        let ([object, value], name) =
            (steps.expect_operands([Kinds::OBJECT, Kinds::ANY]), steps.name());
        steps.set_property(object, name, value);
        value
    });
    let host = Specialization::new("host entry", |steps| {
        let ([view, value], name) =
            (steps.expect_operands([Kinds::FOREIGN, Kinds::ANY]), steps.name());
        steps.writing([view, name, value], set_host_entry)
    });
    Operation::builder(".=", 2)
        .named()
        .with(by_shape)
        .with(by_name.megamorphic())
        .with(host)
        .refuse_undefined(0..1, undefined_name)
        .fallback(missing_property)
}

/// The object and the key of `object[key]`, if the key is a string that spells no integer.
fn object_and_name(miss: &mut Miss<'_, '_>) -> Option<(Term, Term)> {
    let (object, key, cx) = (miss.operand(0), miss.operand(1), miss.context());
    cx.index_key(cx.try_text(miss.value(key)?).ok()??).is_none().then_some((object, key))
}

pub(super) fn read_key() -> OperationBuilder {
    let element = Specialization::new("element", |steps| {
        let [object, index] = steps.expect_operands([Kinds::OBJECT, Kinds::INT]);
        steps.element(object, index)
    });
    let by_shape = Specialization::cached("by shape", CACHE_LIMIT, |miss| {
        let (object, name) = object_and_name(miss)?;
        miss.field(object, name)
    });
    let by_text = Specialization::new("by text", |steps| {
        let operands = steps.expect_operands([Kinds::OBJECT, defined() - Kinds::INT]);
        steps.reading(operands, |cx, [object, name]| {
            property(cx, object, name)?.ok_or_else(|| undefined_property(&excerpt(cx, name)))
        })
    });
    let any_host = Specialization::new("host entry", |steps| {
        let operands = steps.expect_operands([Kinds::FOREIGN, defined()]);
        steps.reading(operands, host_member)
    });
    let host_element = Specialization::cached("host element", HOST_CACHE_LIMIT, |miss| {
        let (list, index) = (miss.operand(0), miss.operand(1));
        miss.host_element(list, index)
    });
    Operation::builder("[]", 2)
        .with(element)
        .with(by_shape)
        .with(by_text.replaces("by shape").megamorphic())
        .with(host_element.exclude_from_reports())
        .with(any_host.exclude_from_reports())
        .refuse_undefined(0..2, undefined_name)
        .fallback(missing_property)
}

pub(super) fn write_key() -> OperationBuilder {
    let element = Specialization::new("element", |steps| {
        let [object, index, value] = steps.expect_operands([Kinds::OBJECT, Kinds::INT, Kinds::ANY]);
        steps.set_element(object, index, value);
        value
    });
    let by_shape = Specialization::cached("by shape", CACHE_LIMIT, |miss| {
        let ((object, name), value) = (object_and_name(miss)?, miss.operand(2));
        miss.set_field(object, name, value).map(|()| value)
    });
    let by_text = Specialization::new("by text", |steps| {
        let [object, name, value] =
            steps.expect_operands([Kinds::OBJECT, defined() - Kinds::INT, Kinds::ANY]);
        steps.set_by_key(object, name, value, key);
        value
    });

    let host = Specialization::new("host entry", |steps| {
        let operands = steps.expect_operands([Kinds::FOREIGN, defined(), Kinds::ANY]);
        steps.writing(operands, set_host_entry)
    });
    Operation::builder("[]=", 3)
        .with(element)
        .with(by_shape)
        .with(by_text.replaces("by shape").megamorphic())
        .with(host)
        .refuse_undefined(0..2, undefined_name)
        .fallback(missing_property)
}

fn host_member<'a>(cx: &Context<'a>, [value, name]: [Value<'a>; 2]) -> Result<Value<'a>, Error> {
    cx.host_entry(value, key(cx, name)?)?.ok_or_else(|| undefined_property(&excerpt(cx, name)))
}

fn set_host_entry<'a>(
    cx: &mut Context<'a>,
    [view, name, value]: [Value<'a>; 3],
) -> Result<Value<'a>, Error> {
    if !view.is_view() {
        return Err(undefined_property(&excerpt(cx, name)));
    }
    cx.set_host_entry(view, key(cx, name)?, value).map(|()| value)
}

fn missing_property<'a>(cx: &Context<'a>, failure: &Failure<'_, 'a>) -> Error {
    let name = failure.name().map_or_else(
        || excerpt(cx, failure.operands()[1]),
        |name| shortened_name(name).into_owned(),
    );
    undefined_property(&name)
}
