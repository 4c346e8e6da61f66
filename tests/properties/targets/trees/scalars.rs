//! The operations on 64-bit integers, floats and bytes.

use tuber::nodes::{Kind, Kinds, Math, OperationBuilder, PackedInt, Value};

use super::super::syntax::ScalarOp;
use super::operations::{case, text};

pub(super) fn operation(
    op: ScalarOp,
    start: impl Fn(usize) -> OperationBuilder,
) -> OperationBuilder {
    match op {
        ScalarOp::Wrapping(operation) => {
            let on = |kinds| case([kinds; 2], move |steps, [a, b]| steps.wrapping(operation, a, b));
            start(2).with(on(Kinds::INT)).with(on(Kinds::INT64))
        }
        ScalarOp::Compare(comparison) => start(2)
            .with(case([Kinds::INT64; 2], move |steps, [a, b]| {
                steps.compare_int64s(comparison, a, b)
            })),
        ScalarOp::Math(function) => math(start(2), function),
        ScalarOp::FloatToInt => start(1)
            .with(case([Kinds::FLOAT], |steps, [float]| steps.float_to_int(float)))
            .with(case([Kinds::ANY], |steps, operands| {
                steps.reading(operands, |cx, [value]| {
                    let whole = value.as_float().filter(|it| it.trunc() == *it);
                    let int = whole.map(|it| cx.int(it as i64)).filter(|it| it.kind() == Kind::Int);
                    Ok(int.unwrap_or(Value::NULL))
                })
            })),
        ScalarOp::Character => start(1).with(case([Kinds::INT], |steps, operands| {
            steps.reading(operands, |cx, [code]| {
                cx.byte_string(&[code.as_int().expect("guarded") as u8])
            })
        })),
        ScalarOp::Join => {
            start(2).with(case([Kinds::STRING; 2], |steps, [a, b]| steps.concatenate(a, b)))
        }
        ScalarOp::ByteCount => {
            start(1).with(case([Kinds::STRING], |steps, [string]| steps.byte_count(string)))
        }
        ScalarOp::Byte => byte(start(2)),
        ScalarOp::Packed(packed) => packed_int(start(2), packed),
        ScalarOp::Prefix => prefix(start(1)),
        ScalarOp::Part(length) => part(start(2), length),
        ScalarOp::Digest => start(1).with(case([Kinds::ANY], |steps, operands| {
            steps.reading(operands, |cx, [value]| {
                Ok(text(cx, value)
                    .bytes()
                    .fold(1, |sum, it| (sum * 31 + i32::from(it)) % 1009)
                    .into())
            })
        })),
    }
}

/// It has two operands even if the function takes one.
fn math(mut builder: OperationBuilder, function: Math) -> OperationBuilder {
    let (float, int) = (Kinds::FLOAT, Kinds::INT);
    for kinds in [[float, float], [float, int], [int, float], [int, int]] {
        builder = builder.with(case(kinds, move |steps, operands| {
            let floats = [0, 1].map(|index| match kinds[index] {
                Kinds::INT => steps.int_to_float(operands[index]),
                _ => operands[index],
            });
            steps.math(function, &floats[..function.arity()])
        }));
    }
    builder
}

fn byte(builder: OperationBuilder) -> OperationBuilder {
    let kinds = [Kinds::STRING, Kinds::INT];
    let general = case(kinds, |steps, operands| {
        steps.reading(operands, |cx, [string, index]| {
            let index = index.as_int().and_then(|index| usize::try_from(index).ok());
            let byte = cx.bytes(string)?.zip(index).and_then(|(bytes, index)| bytes.get(index));
            Ok(byte.map_or(Value::NULL, |&byte| i32::from(byte).into()))
        })
    });
    builder.with(case(kinds, |steps, [string, index]| steps.byte(string, index))).with(general)
}

fn packed_int(builder: OperationBuilder, packed: PackedInt) -> OperationBuilder {
    let kinds = [Kinds::STRING, Kinds::INT];
    let general = case(kinds, move |steps, operands| {
        steps.reading(operands, move |cx, [string, index]| {
            let index = index.as_int().and_then(|index| usize::try_from(index).ok());
            let record = cx.bytes(string)?.zip(index).and_then(|(bytes, index)| bytes.get(index..));
            Ok(record.and_then(|it| packed.read(it)).map_or(Value::NULL, |int| cx.int(int)))
        })
    });
    builder
        .with(case(kinds, move |steps, [string, index]| steps.packed_int(string, index, packed)))
        .with(general)
}

fn prefix(builder: OperationBuilder) -> OperationBuilder {
    let general = case([Kinds::STRING], |steps, operands| {
        steps.reading(operands, |cx, [string]| {
            let bytes = cx.bytes(string)?.filter(|bytes| !bytes.is_empty());
            let padded = bytes.map(|bytes| bytes.iter().chain(&[0; 7]).take(7));
            let int = padded.map(|bytes| bytes.fold(0, |int, &byte| int << 8 | i64::from(byte)));
            Ok(int.map_or(Value::NULL, |int| cx.int(int)))
        })
    });
    builder.with(case([Kinds::STRING], |steps, [string]| steps.prefix(string))).with(general)
}

fn part(builder: OperationBuilder, length: u8) -> OperationBuilder {
    let kinds = [Kinds::STRING, Kinds::INT];
    let short = case(kinds, move |steps, [string, index]| {
        let length = steps.int(length.into());
        steps.short_part(string, index, length)
    });
    let general = case(kinds, move |steps, operands| {
        steps.reading(operands, move |cx, [string, index]| {
            let index = index.as_int().and_then(|index| usize::try_from(index).ok());
            let part =
                index.map(|it| cx.slice(string, it..it + usize::from(length))).transpose()?;
            Ok(part.flatten().unwrap_or(Value::NULL))
        })
    });
    builder.with(short).with(general)
}
