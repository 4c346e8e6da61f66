//! Reading and writing `object.name` and `object[key]`.

use tuber::Error;
use tuber::nodes::{
    Context, Failure, Kinds, Miss, Operation, OperationBuilder, Specialization, Term, Value,
    shortened_name,
};

use super::super::errors::undefined_property;
use super::super::text::{excerpt, key, property, text};
use super::super::undefined::{defined, undefined_name};
use super::CACHE_LIMIT;

pub(super) fn read_field() -> OperationBuilder {
    field_reader(1, |miss| {
        let (value, name) = (miss.operand(0), miss.name());
        miss.host_member(value, name)
    })
}

/// Parts the literals in the second operand of [`read_field_to_compare`]. None can contain it.
pub(in super::super) const LITERAL_SEPARATOR: &str = "\"";

/// `object.name` where it is only compared with string literals, which need not make a string of a
/// host's field.
pub(super) fn read_field_to_compare() -> OperationBuilder {
    field_reader(2, |miss| {
        let (value, literals, name) = (miss.operand(0), miss.operand(1), miss.name());
        let literals = miss.pin(literals)?;
        let literals = miss.context().text(miss.value(literals)?)?.split(LITERAL_SEPARATOR);
        miss.host_member_to_compare(value, name, &literals.collect::<Vec<_>>())
    })
}

fn field_reader(arity: usize, host: fn(&mut Miss<'_, '_>) -> Option<Term>) -> OperationBuilder {
    let by_shape = Specialization::cached("by shape", CACHE_LIMIT, |miss| {
        let (object, name) = (miss.operand(0), miss.name());
        miss.field(object, name)
    });
    let by_name = Specialization::new("by name", |steps| {
        let ([object], name) = (steps.expect_operands([Kinds::OBJECT]), steps.name());
        steps.property(object, name)
    });
    let any_host = Specialization::new("any host member", |steps| {
        let ([value], name) = (steps.expect_operands([Kinds::FOREIGN]), steps.name());
        steps.reading([value, name], host_member)
    });
    Operation::builder(".", arity)
        .named()
        .with(by_shape)
        .with(by_name.megamorphic())
        .with(Specialization::cached("host member", CACHE_LIMIT, host))
        .with(any_host.megamorphic())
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
    Operation::builder(".=", 2)
        .named()
        .with(by_shape)
        .with(by_name.megamorphic())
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
    let any_host = Specialization::new("any host member", |steps| {
        let operands = steps.expect_operands([Kinds::FOREIGN, defined()]);
        steps.reading(operands, host_member)
    });
    Operation::builder("[]", 2)
        .with(element)
        .with(by_shape)
        .with(by_text.replaces("by shape").megamorphic())
        .with(any_host.megamorphic())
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

    Operation::builder("[]=", 3)
        .with(element)
        .with(by_shape)
        .with(by_text.replaces("by shape").megamorphic())
        .refuse_undefined(0..2, undefined_name)
        .fallback(missing_property)
}

fn host_member<'a>(cx: &Context<'a>, [value, name]: [Value<'a>; 2]) -> Result<Value<'a>, Error> {
    let text = text(cx, name)?;
    cx.charge_work(text.len())?;
    cx.host_member(value, &text)?.ok_or_else(|| undefined_property(&excerpt(cx, name)))
}

fn missing_property<'a>(cx: &Context<'a>, failure: &Failure<'_, 'a>) -> Error {
    let name = failure.name().map_or_else(
        || excerpt(cx, failure.operands()[1]),
        |name| shortened_name(name).into_owned(),
    );
    // Reading a host's value never comes here.
    if !matches!(cx.host_member_names(failure.operands()[0]), Ok(None)) {
        return Error::guest(format!("Cannot assign to property {name} of a host's value"));
    }
    undefined_property(&name)
}
