//! What the operations on 64-bit integers, floats and bytes mean.

use tuber::nodes::{Math, PackedInt, Wrapping};

use super::super::syntax::ScalarOp;
use super::operations::compare;
use super::{Oracle, Value};

const SMALL: std::ops::Range<i128> = -1 << 62..1 << 62;

impl Value {
    fn as_int64(&self) -> Option<i128> {
        let Self::Int(integer) = self else { return None };
        i64::try_from(integer).ok().map(i128::from)
    }

    fn as_small(&self) -> Option<i128> {
        self.as_int64().filter(|integer| SMALL.contains(integer))
    }

    fn as_float(&self) -> Option<f64> {
        if let Self::Float(float) = self { Some(*float) } else { Some(self.as_small()? as f64) }
    }

    fn as_bytes(&self) -> Option<&[u8]> {
        match self {
            Self::Text(text) => Some(text.as_bytes()),
            Self::Bytes(bytes) => Some(bytes),
            _ => None,
        }
    }

    fn of_bytes(bytes: &[u8]) -> Self {
        str::from_utf8(bytes).map_or_else(|_| Self::Bytes(bytes.into()), |it| Self::Text(it.into()))
    }
}

impl Oracle<'_> {
    /// `None` if it does not take these operands.
    pub(super) fn scalar_operation(&self, op: ScalarOp, operands: &[Value]) -> Option<Value> {
        let (a, b) = (operands.first()?, operands.last()?);
        Some(match op {
            ScalarOp::Wrapping(operation) => {
                Value::Int((exactly(operation, a.as_int64()?, b.as_int64()?)? as i64).into())
            }
            ScalarOp::Compare(comparison) => {
                Value::Bool(a.as_int64().and(b.as_int64()).and(compare(comparison, a, b))?)
            }
            ScalarOp::Math(function) => Value::Float(math(function, a.as_float()?, b.as_float()?)),
            ScalarOp::FloatToInt => match *a {
                Value::Float(float) if float.fract() == 0.0 && SMALL.contains(&(float as i128)) => {
                    Value::Int((float as i128).into())
                }
                _ => Value::Null,
            },
            ScalarOp::Character => Value::of_bytes(&[a.as_small()? as u8]),
            ScalarOp::Join => Value::of_bytes(&[a.as_bytes()?, b.as_bytes()?].concat()),
            ScalarOp::ByteCount => Value::Int(a.as_bytes()?.len().into()),
            ScalarOp::Byte => {
                let (bytes, index) = (a.as_bytes()?, usize::try_from(b.as_small()?).ok());
                index.and_then(|it| bytes.get(it)).map_or(Value::Null, |&it| Value::Int(it.into()))
            }
            ScalarOp::Packed(packed) => {
                let (bytes, index) = (a.as_bytes()?, usize::try_from(b.as_small()?).ok());
                let own = index.and_then(|it| {
                    bytes.get(it + usize::from(packed.offset)..)?.get(..packed.size.into())
                });
                own.map_or(Value::Null, |own| Value::Int(unpacked(own, packed).into()))
            }
            ScalarOp::Prefix => match a.as_bytes()? {
                [] => Value::Null,
                bytes => {
                    let term = |(&byte, power)| i128::from(byte) * 256_i128.pow(power);
                    Value::Int(bytes.iter().zip((0..7).rev()).map(term).sum::<i128>().into())
                }
            },
            ScalarOp::Part(length) => {
                let (bytes, index) = (a.as_bytes()?, usize::try_from(b.as_small()?).ok());
                index
                    .and_then(|it| bytes.get(it..it + usize::from(length)))
                    .map_or(Value::Null, Value::of_bytes)
            }
            ScalarOp::Digest => Value::Int(
                self.text(a).bytes().fold(1, |sum, it| (sum * 31 + u32::from(it)) % 1009).into(),
            ),
        })
    }
}

/// The result before it is cut to 64 bits.
fn exactly(operation: Wrapping, a: i128, b: i128) -> Option<i128> {
    let rest = || (b > 0).then(|| (a % b + b) % b);
    let power = || (0..64).contains(&b).then(|| 2_i128.pow(b as u32));
    Some(match operation {
        Wrapping::Add => a + b,
        Wrapping::Subtract => a - b,
        Wrapping::Multiply => a * b,
        Wrapping::FloorDivide => (a - rest()?) / b,
        Wrapping::FloorModulo => rest()?,
        Wrapping::And => a & b,
        Wrapping::Or => a | b,
        Wrapping::Xor => a ^ b,
        Wrapping::ShiftLeft => a * power()?,
        Wrapping::ShiftRight => i128::from(a as u64) / power()?,
        _ => unreachable!("{operation:?} is not generated"),
    })
}

fn math(function: Math, a: f64, b: f64) -> f64 {
    match function {
        Math::Negate => -a,
        Math::Absolute => a.abs(),
        Math::Floor => a.floor(),
        Math::Ceiling => a.ceil(),
        Math::SquareRoot => a.sqrt(),
        Math::Exponential => a.exp(),
        Math::Logarithm => a.ln(),
        Math::BinaryLogarithm => a.log2(),
        Math::DecimalLogarithm => a.log10(),
        Math::Sine => a.sin(),
        Math::Cosine => a.cos(),
        Math::Tangent => a.tan(),
        Math::ArcSine => a.asin(),
        Math::ArcCosine => a.acos(),
        Math::ArcTangent => a.atan2(b),
        Math::Power => a.powf(b),
        _ => unreachable!("{function:?} is not generated"),
    }
}

fn unpacked(bytes: &[u8], packed: PackedInt) -> i128 {
    let push = |int: i128, &byte: &u8| int * 256 + i128::from(byte);
    let int =
        if packed.is_big_endian { bytes.iter().fold(0, push) } else { bytes.iter().rfold(0, push) };
    let range = 256_i128.pow(packed.size.into());
    if (packed.is_signed || packed.size == 8) && int >= range / 2 { int - range } else { int }
}
