//! `string.unpack`.

use tuber::nodes::PackedInt;

use super::super::number::Number;
use super::layout::{Faults, Field, Kind, Layout};

/// Takes the unpacked values in order.
pub(crate) trait Sink: Faults {
    fn number(&mut self, number: Number) -> Result<(), Self::Error>;

    fn bytes(&mut self, bytes: &[u8]) -> Result<(), Self::Error>;
}

/// Unpacks from a zero-based position, and gives that of the first unread byte.
pub(crate) fn unpack<S: Sink>(
    format: &[u8],
    data: &[u8],
    position: usize,
    sink: &mut S,
) -> Result<usize, S::Error> {
    let mut rest = data.get(position..).unwrap_or_default();
    let mut layout = Layout::new(format);
    while let Some(field) = layout.next(data.len() - rest.len(), sink)? {
        let bytes = &take(&mut rest, field.padding + field.size, sink)?[field.padding..];
        match field.kind {
            Kind::Filler => {}
            Kind::Signed | Kind::Unsigned => {
                let value = integer(field, bytes, sink)?;
                sink.number(Number::Int(value))?;
            }
            Kind::Float => {
                sink.number(Number::Float(f32::from_bits(bits(field, bytes) as u32).into()))?;
            }
            Kind::Double => {
                sink.number(Number::Float(f64::from_bits(bits(field, bytes) as u64)))?
            }
            Kind::FixedString => sink.bytes(bytes)?,
            Kind::CountedString => {
                let length = usize::try_from(integer(field, bytes, sink)?).unwrap_or(usize::MAX);
                let text = take(&mut rest, length, sink)?;
                sink.bytes(text)?;
            }
            Kind::ZeroEndedString => {
                let Some(length) = memchr::memchr(0, rest) else {
                    return Err(sink.bad_argument(2, "unfinished string for format 'z'".into()));
                };
                sink.bytes(&rest[..length])?;
                rest = &rest[length + 1..];
            }
        }
    }
    Ok(data.len() - rest.len())
}

#[inline(always)]
fn take<'a, F: Faults>(
    rest: &mut &'a [u8],
    count: usize,
    faults: &mut F,
) -> Result<&'a [u8], F::Error> {
    rest.split_off(..count).ok_or_else(|| faults.bad_argument(2, "data string too short".into()))
}

fn bits(field: Field, bytes: &[u8]) -> u128 {
    let push = |value: u128, &byte: &u8| value << 8 | u128::from(byte);
    if field.big_endian { bytes.iter().fold(0, push) } else { bytes.iter().rfold(0, push) }
}

#[inline(always)]
fn integer<F: Faults>(field: Field, bytes: &[u8], faults: &mut F) -> Result<i64, F::Error> {
    packed(field, 0).read(bytes).map_or_else(|| odd_sized_integer(field, bytes, faults), Ok)
}

#[inline(always)]
fn packed(field: Field, offset: u16) -> PackedInt {
    PackedInt {
        offset,
        size: field.size as u8,
        is_signed: field.kind == Kind::Signed,
        is_big_endian: field.big_endian,
    }
}

/// The integers of a format that has no other values, and no padding that depends on the position. Also the
/// size of it all.
pub(crate) fn plain_integers<F: Faults>(
    format: &[u8],
    faults: &mut F,
) -> Option<(Vec<PackedInt>, u16)> {
    let (mut layout, mut integers, mut end) = (Layout::new(format), Vec::new(), 0_u16);
    while let Some(field) = layout.next(0, faults).ok()? {
        match (field.kind, field.size) {
            (Kind::Signed | Kind::Unsigned, 1 | 2 | 4 | 8) => integers.push(packed(field, end)),
            (Kind::Filler, _) => {}
            _ => return None,
        }
        end = end.checked_add(field.size as u16)?;
    }
    (!format.contains(&b'!')).then_some((integers, end))
}

#[cold]
fn odd_sized_integer<F: Faults>(
    field: Field,
    bytes: &[u8],
    faults: &mut F,
) -> Result<i64, F::Error> {
    let bits = bits(field, bytes);
    let value = if field.kind == Kind::Signed {
        let unused = 128 - 8 * field.size;
        i64::try_from((bits << unused) as i128 >> unused)
    } else {
        u64::try_from(bits).map(u64::cast_signed)
    };
    value.map_err(|_| {
        faults.error(format!("{}-byte integer does not fit into Lua Integer", field.size))
    })
}
