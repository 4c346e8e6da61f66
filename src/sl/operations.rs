//! SL's operators, calls and properties.

use std::sync::LazyLock;

use tuber::Error;
use tuber::nodes::{
    Arithmetic, Comparison, Context, Failure, Kinds, Miss, Operation, OperationBuilder,
    Specialization, Steps, Term, Value,
};

use super::text::{index, key, operator_error, text, undefined_property};

/// How many functions or shapes one node tells apart.
const CACHE_LIMIT: usize = 6;
/// The kinds whose values equal only themselves.
const BY_IDENTITY: Kinds = Kinds::NULL
    .union(Kinds::BOOL)
    .union(Kinds::FUNCTION)
    .union(Kinds::UNDEFINED_FUNCTION)
    .union(Kinds::OBJECT)
    .union(Kinds::FOREIGN);

pub(super) struct Operations {
    pub(super) add: Operation,
    pub(super) subtract: Operation,
    pub(super) multiply: Operation,
    pub(super) divide: Operation,
    pub(super) less: Operation,
    pub(super) less_or_equal: Operation,
    pub(super) greater: Operation,
    pub(super) greater_or_equal: Operation,
    pub(super) equal: Operation,
    pub(super) not_equal: Operation,
    pub(super) to_boolean: Operation,
    pub(super) call: Operation,
    pub(super) read_field: Operation,
    pub(super) write_field: Operation,
    pub(super) read_key: Operation,
    pub(super) write_key: Operation,
}

pub(super) static OPERATIONS: LazyLock<Operations> = LazyLock::new(|| Operations {
    add: build(add()),
    subtract: build(arithmetic("-", Arithmetic::Subtract)),
    multiply: build(arithmetic("*", Arithmetic::Multiply)),
    divide: build(arithmetic("/", Arithmetic::Divide)),
    less: build(ordering("<", "<", Comparison::Less)),
    less_or_equal: build(ordering("<=", "<=", Comparison::LessOrEqual)),
    // The reference evaluates these two as the negation of their opposite, and reports that.
    greater: build(ordering(">", "<=", Comparison::Greater)),
    greater_or_equal: build(ordering(">=", "<", Comparison::GreaterOrEqual)),
    equal: build(equality("==", |_, equal| equal)),
    not_equal: build(equality("!=", Steps::not)),
    to_boolean: build(to_boolean()),
    call: build(call()),
    read_field: build(read_field()),
    write_field: build(write_field()),
    read_key: build(read_key()),
    write_key: build(write_key()),
});

pub(super) fn build(operation: OperationBuilder) -> Operation {
    operation.report_polymorphism().build().expect("SL's operations are well formed")
}

fn arithmetic(operator: &'static str, operation: Arithmetic) -> OperationBuilder {
    Operation::builder(operator, 2)
        .with(Specialization::new("ints", move |steps| {
            let [a, b] = steps.expect_operands([Kinds::INT; 2]);
            steps.int_arithmetic(operation, a, b)
        }))
        .with(Specialization::new("integers", move |steps| {
            let [a, b] = steps.expect_operands([Kinds::INTEGER; 2]);
            steps.integer_arithmetic(operation, a, b)
        }))
        .fallback(move |cx, failure| {
            if failure.operands().iter().all(|operand| Kinds::INTEGER.contains(operand.kind())) {
                return Error::guest(format!("Division by zero at {}", failure.location()));
            }
            operator_error(cx, operator, failure)
        })
}

fn add() -> OperationBuilder {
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
    let others = Kinds::ANY - Kinds::STRING - Kinds::INTEGER;
    arithmetic("+", Arithmetic::Add)
        .with(concatenate("string and text", [Kinds::STRING, Kinds::STRING | Kinds::INTEGER]))
        .with(concatenate("integer and string", [Kinds::INTEGER, Kinds::STRING]))
        .with(convert("string and other", [Kinds::STRING, others]))
        .with(convert("other and string", [others, Kinds::STRING]))
}

fn string<'a>(cx: &Context<'a>, value: Value<'a>) -> Result<Value<'a>, Error> {
    if Kinds::STRING.contains(value.kind()) { Ok(value) } else { cx.string(&text(cx, value)) }
}

fn ordering(operator: &str, reported: &'static str, comparison: Comparison) -> OperationBuilder {
    Operation::builder(operator, 2)
        .with(Specialization::new("ints", move |steps| {
            let [a, b] = steps.expect_operands([Kinds::INT; 2]);
            steps.compare_ints(comparison, a, b)
        }))
        .with(Specialization::new("integers", move |steps| {
            let [a, b] = steps.expect_operands([Kinds::INTEGER; 2]);
            steps.compare_integers(comparison, a, b)
        }))
        .fallback(move |cx, failure| operator_error(cx, reported, failure))
}

/// `conclude` turns whether the operands are equal into the result.
fn equality(operator: &str, conclude: fn(&mut Steps, Term) -> Term) -> OperationBuilder {
    let case = |name, kinds: [Kinds; 2], equal: fn(&mut Steps, Term, Term) -> Term| {
        Specialization::new(name, move |steps| {
            let [a, b] = steps.expect_operands(kinds);
            let equal = equal(steps, a, b);
            conclude(steps, equal)
        })
    };
    Operation::builder(operator, 2)
        .with(case("ints", [Kinds::INT; 2], |steps, a, b| {
            steps.compare_ints(Comparison::Equal, a, b)
        }))
        .with(case("right by identity", [Kinds::ANY, BY_IDENTITY], Steps::same))
        .with(case("left by identity", [BY_IDENTITY, Kinds::ANY], Steps::same))
        .with(case("strings", [Kinds::STRING; 2], Steps::strings_equal))
        .with(case("integers", [Kinds::INTEGER; 2], |steps, a, b| {
            steps.compare_integers(Comparison::Equal, a, b)
        }))
        .with(case(
            "string and other",
            [Kinds::STRING, Kinds::ANY - Kinds::STRING],
            |steps, _, _| steps.bool(false),
        ))
        .with(case(
            "other and string",
            [Kinds::ANY - Kinds::STRING, Kinds::STRING],
            |steps, _, _| steps.bool(false),
        ))
}

fn to_boolean() -> OperationBuilder {
    Operation::builder("toBoolean", 1)
        .with(Specialization::new("boolean", |steps| steps.expect_operands([Kinds::BOOL])[0]))
        .fallback(|cx, failure| operator_error(cx, "toBoolean", failure))
}

fn call() -> OperationBuilder {
    let direct = Specialization::cached("direct", CACHE_LIMIT, |miss| {
        let operands = miss.operands();
        let function = miss.pin(operands[0])?;
        miss.call(function, &operands[1..])
    });
    let indirect = Specialization::new("indirect", |steps| {
        let ([function], operands) = (steps.expect_operands([Kinds::FUNCTION]), steps.operands());
        steps.call_indirect(function, &operands[1..])
    });
    Operation::builder("call", 1)
        .variadic()
        .with(direct)
        .with(indirect.replaces("direct").megamorphic())
        .fallback(|cx, failure| {
            Error::guest(format!("Undefined function: {}", text(cx, failure.operands()[0])))
        })
}

fn read_field() -> OperationBuilder {
    let by_shape = Specialization::cached("by shape", CACHE_LIMIT, |miss| {
        let (object, name) = (miss.operand(0), miss.name());
        miss.field(object, name)
    });
    let by_name = Specialization::new("by name", |steps| {
        let ([object], name) = (steps.expect_operands([Kinds::OBJECT]), steps.name());
        steps.property(object, name)
    });
    Operation::builder(".", 1)
        .named()
        .with(by_shape)
        .with(by_name.megamorphic())
        .fallback(missing_property)
}

fn write_field() -> OperationBuilder {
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
        .fallback(missing_property)
}

/// The object and the key of `object[key]`, if the key is a string that spells no integer.
fn object_and_name(miss: &mut Miss<'_, '_>) -> Option<(Term, Term)> {
    let (object, key, cx) = (miss.operand(0), miss.operand(1), miss.context());
    index(cx, cx.text(miss.value(key)?)?).is_none().then_some((object, key))
}

fn read_key() -> OperationBuilder {
    let element = Specialization::new("element", |steps| {
        let [object, index] = steps.expect_operands([Kinds::OBJECT, Kinds::INT]);
        steps.element(object, index)
    });
    let by_shape = Specialization::cached("by shape", CACHE_LIMIT, |miss| {
        let (object, name) = object_and_name(miss)?;
        miss.field(object, name)
    });
    let by_text = Specialization::new("by text", |steps| {
        let operands = steps.expect_operands([Kinds::OBJECT, Kinds::ANY - Kinds::INT]);
        steps.reading(operands, |cx, [object, name]| {
            cx.get(object, key(cx, name)?).ok_or_else(|| undefined_property(&text(cx, name)))
        })
    });
    let operation = Operation::builder("[]", 2).with(element).with(by_shape);
    operation.with(by_text.replaces("by shape").megamorphic()).fallback(missing_property)
}

fn write_key() -> OperationBuilder {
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
        let operands = steps.expect_operands([Kinds::OBJECT, Kinds::ANY - Kinds::INT, Kinds::ANY]);
        steps.writing(operands, |cx, [object, name, value]| {
            cx.set(object, key(cx, name)?, value).map(|()| value)
        });
        operands[2]
    });
    let operation = Operation::builder("[]=", 3).with(element).with(by_shape);
    operation.with(by_text.replaces("by shape").megamorphic()).fallback(missing_property)
}

fn missing_property<'a>(cx: &Context<'a>, failure: &Failure<'_, 'a>) -> Error {
    undefined_property(&failure.name().map_or_else(|| text(cx, failure.operands()[1]), Into::into))
}
