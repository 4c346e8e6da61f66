//! Numbers from text and to text, as `tonumber` and `tostring` convert them.

use super::ascii::trim;
use super::float::{self, FRACTION_BITS, Text};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Number {
    Int(i64),
    Float(f64),
}

/// Lua's coercion of a string to a number.
pub(crate) fn parse(bytes: &[u8]) -> Option<Number> {
    let (negative, body) = split_sign(trim(bytes));
    let magnitude = match body {
        [b'0', b'x' | b'X', digits @ ..] => match wrapping_digits(digits, 16) {
            Some(value) => return Some(Number::Int(with_sign(negative, value))),
            None => hexadecimal_float(digits)?,
        },
        // This first byte rules out `inf`, `nan` and a second sign, all of which `std` accepts.
        [b'0'..=b'9' | b'.', ..] => match decimal_digits(body) {
            Some(value) if value <= i64::MAX as u64 + u64::from(negative) => {
                return Some(Number::Int(with_sign(negative, value)));
            }
            _ => str::from_utf8(body).ok()?.parse().ok()?,
        },
        _ => return None,
    };
    Some(Number::Float(if negative { -magnitude } else { magnitude }))
}

/// `tonumber` with a base, from 2 to 36. The value wraps around.
pub(crate) fn parse_in_base(bytes: &[u8], base: u32) -> Option<i64> {
    let (negative, digits) = split_sign(trim(bytes));
    Some(with_sign(negative, wrapping_digits(digits, base)?))
}

/// The most that [`write`] writes.
pub(crate) const MAX_BYTES: usize = 21;

/// Writes the number as `tostring` does.
pub(crate) fn write(out: &mut impl Extend<u8>, number: Number) {
    match number {
        Number::Int(value) => out.extend(itoa::Buffer::new().format(value).bytes()),
        Number::Float(value) => {
            let mut text = Text::new();
            write_float(&mut text, value);
            out.extend(text.iter().copied());
        }
    }
}

fn write_float(out: &mut Text, value: f64) {
    if value.is_sign_negative() {
        out.push(b'-');
    }
    let magnitude = value.abs();
    if !value.is_finite() {
        return out.extend_from_slice(if value.is_nan() { b"nan" } else { b"inf" });
    }
    if magnitude < 1e14 && magnitude as i64 as f64 == magnitude {
        out.extend_from_slice(itoa::Buffer::new().format(magnitude as i64).as_bytes());
    } else {
        float::general(out, magnitude, 14, false);
        // Rounding to 14 digits can leave what looks like an integer.
        if out.iter().any(|byte| matches!(byte, b'.' | b'e')) {
            return;
        }
    }
    out.extend_from_slice(b".0");
}

/// Whether there is a minus sign, and what follows any sign.
fn split_sign(bytes: &[u8]) -> (bool, &[u8]) {
    match bytes {
        [sign @ (b'-' | b'+'), rest @ ..] => (*sign == b'-', rest),
        _ => (false, bytes),
    }
}

fn with_sign(negative: bool, magnitude: u64) -> i64 {
    (if negative { magnitude.wrapping_neg() } else { magnitude }) as i64
}

#[inline]
fn digit(byte: u8, base: u32) -> Option<u64> {
    char::from(byte).to_digit(base).map(u64::from)
}

#[inline]
fn fold_digits(digits: &[u8], base: u32, step: impl Fn(u64, u64) -> Option<u64>) -> Option<u64> {
    digits.first()?;
    digits.iter().try_fold(0, |value, &byte| step(value, digit(byte, base)?))
}

fn wrapping_digits(digits: &[u8], base: u32) -> Option<u64> {
    fold_digits(digits, base, |value, next| {
        Some(value.wrapping_mul(base.into()).wrapping_add(next))
    })
}

fn decimal_digits(digits: &[u8]) -> Option<u64> {
    fold_digits(digits, 10, |value, next| value.checked_mul(10)?.checked_add(next))
}

/// Reads what follows the `0x`.
fn hexadecimal_float(bytes: &[u8]) -> Option<f64> {
    let mut halves = bytes.splitn(2, |byte| matches!(byte, b'p' | b'P'));
    let mut places = halves.next()?.splitn(2, |&byte| byte == b'.');
    let (whole, fraction) = (places.next()?, places.next().unwrap_or_default());
    if whole.is_empty() && fraction.is_empty() {
        return None;
    }
    let (negative, power) = split_sign(halves.next().unwrap_or(b"0"));
    // No numeral has enough digits to bring an exponent back from this cap.
    let power = fold_digits(power, 10, |value, next| Some((value * 10 + next).min(1 << 56)))?;
    let mut exponent = with_sign(negative, power) - 4 * fraction.len() as i64;
    let mut mantissa = 0;
    for &byte in whole.iter().chain(fraction) {
        let next = digit(byte, 16)?;
        if mantissa >> 60 == 0 {
            mantissa = mantissa << 4 | next;
        } else {
            // A digit this far down can only break a tie, for which one bit is enough.
            mantissa |= u64::from(next != 0);
            exponent += 4;
        }
    }
    Some(nearest_float(mantissa, exponent))
}

/// `mantissa * 2^exponent`, rounded once, also where the result is subnormal.
fn nearest_float(mantissa: u64, exponent: i64) -> f64 {
    let Some(top_bit) = mantissa.checked_ilog2() else { return 0.0 };
    let magnitude = exponent + i64::from(top_bit);
    if magnitude > 1023 {
        return f64::INFINITY;
    }
    let subnormal_shift = (-1022 - magnitude).clamp(0, 60) as u32;
    let normalized = u128::from(mantissa << (63 - top_bit));
    let rounded = float::shift_rounding(normalized, 63 - FRACTION_BITS + subnormal_shift) as u64;
    // The mantissa's leading bit, and any carry from rounding, add to the exponent's field.
    f64::from_bits((((magnitude + 1022).max(0) as u64) << FRACTION_BITS) + rounded)
}

#[cfg(test)]
mod tests {
    use super::Number::{Float, Int};
    use super::*;

    #[test]
    fn numerals_keep_their_kind() {
        for (text, number) in [
            ("\x0b +42\n", Int(42)),
            ("-9223372036854775808", Int(i64::MIN)),
            ("9223372036854775808", Float(9223372036854775808.0)),
            ("0x1ffffffffffffffFE", Int(-2)),
            ("-.5e1", Float(-5.0)),
            ("7.", Float(7.0)),
            ("0x.8P2", Float(2.0)),
        ] {
            assert_eq!(parse(text.as_bytes()), Some(number), "{text}");
        }
        for text in ["", " ", ".", "+-1", "infinity", "nan", "2e", "0x.", "0x1p", "4 4", "4\0"] {
            assert_eq!(parse(text.as_bytes()), None, "{text}");
        }
        assert_eq!(parse_in_base(b" -zZ ", 36), Some(-1295));
        assert_eq!(parse_in_base(b"12", 2), None);
    }

    #[test]
    fn hexadecimal_floats_round_once() {
        for (text, value) in [
            ("0x1.00000000000008", 1.0),
            ("0x1.00000000000008000000001", 1.0 + f64::EPSILON),
            ("0x1p-1075", 0.0),
            ("0x1.0000000000000001p-1075", 5e-324),
            ("0x1.fffffffffffff8p1023", f64::INFINITY),
            ("0x1p-99999999999999999999999", 0.0),
        ] {
            assert_eq!(parse(text.as_bytes()), Some(Float(value)), "{text}");
        }
    }

    #[test]
    fn floats_print_with_fourteen_digits() {
        for (value, expected) in [
            (-0.0, "-0.0"),
            (99999999999999.0, "99999999999999.0"),
            (1e14, "1e+14"),
            (2.0 / 3.0, "0.66666666666667"),
            (3.000000000000001, "3.0"),
            (0.00012, "0.00012"),
            (1.2e-5, "1.2e-05"),
            (-f64::MAX, "-1.7976931348623e+308"),
            (f64::NEG_INFINITY, "-inf"),
            (f64::NAN.copysign(-1.0), "-nan"),
        ] {
            let mut out = Vec::new();
            write(&mut out, Float(value));
            assert_eq!(out, expected.as_bytes(), "{expected}");
        }
    }
}
