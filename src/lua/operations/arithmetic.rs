//! Arithmetic and bitwise operators.

use tuber::nodes::{
    Arithmetic, Kinds, Math, Operation, OperationBuilder, Specialization, Steps, Term, Wrapping,
};
use tuber::{Context, Error, Kind, Value};

use super::cache::{CACHE_LIMIT, WITH_FLOATS, as_float, call_metamethod, case, delegate, kind_of};
use crate::lua::arithmetic::Operator;
use crate::lua::runtime::event::Event;
use crate::lua::runtime::fault::{Blame, undefined};
use crate::lua::runtime::meta::{
    either_metamethod, prepare_call, prepare_internal_call, string_opener, type_error,
};
use crate::lua::runtime::value::{NUMBERS, as_number, from_number};

pub(super) fn operation(operator: Operator) -> OperationBuilder {
    let event = Event::from(operator);
    let operation = Operation::builder(event.name(), if operator.is_unary() { 1 } else { 2 });
    let common = match operator {
        Operator::Negate => negate(),
        Operator::Complement => complement(),
        Operator::Power => power(),
        _ if operator.is_bitwise() => bitwise(operator),
        _ => arithmetic(operator),
    };
    let numbers = Specialization::new("numbers", move |steps| {
        let operands = both(steps).map(|operand| steps.expect(operand, NUMBERS));
        steps.trying(operands, move |cx, [a, b]| {
            let result =
                as_number(a).zip(as_number(b)).and_then(|(a, b)| operator.apply(a, b).ok());
            Ok(result.map(|number| from_number(cx, number)))
        })
    });
    let by_shape = Specialization::cached("metamethod", CACHE_LIMIT, move |miss| {
        let operands = both(miss);
        call_metamethod(miss, operands, event, NUMBERS)
    });
    let any = Specialization::new("any metamethod", move |steps| {
        let operands = both(steps);
        delegate(steps, operands, move |cx, operands| {
            let is_defined = match operands.map(as_number) {
                [Some(a), Some(b)] => !operator.is_bitwise() || operator.apply(a, b).is_ok(),
                _ => false,
            };
            let handler = either_metamethod(cx, operands, event).filter(|_| !is_defined);
            match (handler, string_opener(cx, &operands)) {
                (Some(handler), _) => prepare_call(cx, handler, &operands).map(Some),
                (None, Some(_)) if !operator.is_bitwise() => {
                    prepare_internal_call(cx, event.key(), &operands).map(Some)
                }
                _ => Ok(None),
            }
        })
    });
    let specializations = common.into_iter().chain([numbers, by_shape, any.megamorphic()]);
    specializations.fold(operation, OperationBuilder::with).fallback(move |cx, failure| {
        let operands = failure.operands();
        error(cx, operator, [operands[0], operands[operands.len() - 1]])
    })
}

/// A unary operator's metamethod gets its operand twice.
fn both(steps: &mut Steps) -> [Term; 2] {
    let operands = steps.operands();
    [operands[0], operands[operands.len() - 1]]
}

fn error<'a>(cx: &Context<'a>, operator: Operator, operands: [Value<'a>; 2]) -> Error {
    let [a, b] = operands.map(as_number);
    if let Some(Err(why)) = a.zip(b).map(|(a, b)| operator.apply(a, b)) {
        return undefined(why);
    }
    let action = if operator.is_bitwise() {
        "perform bitwise operation on"
    } else {
        "perform arithmetic on"
    };
    let culprit = u8::from(a.is_some());
    type_error(cx, operands[usize::from(culprit)], action, Blame::Operand(culprit))
}

fn arithmetic(operator: Operator) -> Vec<Specialization> {
    let primitive = operator.arithmetic().expect("the others have their own cases");
    let on_floats = move |(name, kinds): (&str, [Kinds; 2])| {
        case(name, kinds, move |steps, [a, b]| {
            let (a, b) = (as_float(steps, a, kinds[0]), as_float(steps, b, kinds[1]));
            steps.float_arithmetic(primitive, a, b)
        })
    };
    let on_ints = match operator.wrapping() {
        None => vec![on_floats(("ints", [Kinds::INT; 2]))],
        Some(wrapping) => {
            let small = case("ints", [Kinds::INT; 2], move |steps, [a, b]| {
                steps.int_arithmetic(primitive, a, b)
            });
            let takes_all = wrapping.apply(0, -1).is_some();
            [small].into_iter().chain(on_64_bits(wrapping, takes_all.then_some("ints"))).collect()
        }
    };
    let wide_as_float = Specialization::cached("64 bits as a float", 3, move |miss| {
        let operands = both(miss);
        let are_floats = operands.map(|it| kind_of(miss, it) == Some(Kind::Float));
        (are_floats.contains(&true) || operator.wrapping().is_none()).then_some(())?;
        let [a, b] = [0, 1].map(|index| {
            let kinds = if are_floats[index] { Kinds::FLOAT } else { Kinds::INT64 };
            let number = miss.expect(operands[index], kinds);
            if are_floats[index] { number } else { miss.int64_to_float(number) }
        });
        Some(miss.float_arithmetic(primitive, a, b))
    });
    on_ints
        .into_iter()
        .chain(WITH_FLOATS.map(|pair| on_floats(pair).exclude_from_reports()))
        .chain([wide_as_float.exclude_from_reports()])
        .collect()
}

/// Each replaces the one before, and the first replaces `small`. Unboxing takes much less where one operand is
/// known to need no box, as a byte or a word of 32 bits that is mixed into a hash.
fn on_64_bits(operation: Wrapping, small: Option<&str>) -> [Specialization; 3] {
    let mut earlier = small;
    [
        ("64 bits and an int", [Kinds::INT64, Kinds::INT]),
        ("an int and 64 bits", [Kinds::INT, Kinds::INT64]),
        ("64 bits", [Kinds::INT64; 2]),
    ]
    .map(|(name, kinds)| {
        let wide = case(name, kinds, move |steps, [a, b]| steps.wrapping(operation, a, b));
        earlier
            .replace(name)
            .into_iter()
            .fold(wide, Specialization::replaces)
            .exclude_from_reports()
    })
}

fn power() -> Vec<Specialization> {
    let on = |(name, kinds): (&str, [Kinds; 2])| {
        case(name, kinds, move |steps, [a, b]| {
            let floats = [as_float(steps, a, kinds[0]), as_float(steps, b, kinds[1])];
            steps.math(Math::Power, &floats)
        })
    };
    let pairs = WITH_FLOATS.into_iter().chain([("ints", [Kinds::INT; 2])]);
    pairs.map(on).map(Specialization::exclude_from_reports).collect()
}

fn negate() -> Vec<Specialization> {
    vec![
        case("int", [Kinds::INT], |steps, [a]| {
            let zero = steps.int(0);
            steps.int_arithmetic(Arithmetic::Subtract, zero, a)
        }),
        case("float", [Kinds::FLOAT], |steps, [a]| steps.math(Math::Negate, &[a])),
    ]
}

fn complement() -> Vec<Specialization> {
    let on = |name, kinds| {
        case(name, [kinds], |steps, [a]| {
            let ones = steps.int(-1);
            steps.wrapping(Wrapping::Xor, a, ones)
        })
    };
    vec![on("int", Kinds::INT), on("64 bits", Kinds::INT64).replaces("int").exclude_from_reports()]
}

fn bitwise(operator: Operator) -> Vec<Specialization> {
    let primitive = operator.wrapping().expect("each binary one has a primitive");
    let small = case("ints", [Kinds::INT; 2], move |steps, [a, b]| steps.wrapping(primitive, a, b));
    let whole_floats = Specialization::cached("whole floats", 3, move |miss| {
        let mut operands = both(miss);
        operands.iter().any(|&it| kind_of(miss, it) == Some(Kind::Float)).then_some(())?;
        for operand in &mut operands {
            *operand = if kind_of(miss, *operand)? == Kind::Float {
                let float = miss.expect(*operand, Kinds::FLOAT);
                miss.float_to_int(float)
            } else {
                miss.expect(*operand, Kinds::INT64)
            };
        }
        Some(miss.wrapping(primitive, operands[0], operands[1]))
    });
    let wide = on_64_bits(primitive, Some("ints"));
    [small].into_iter().chain(wide).chain([whole_floats.exclude_from_reports()]).collect()
}
