//! The digits of a float in each of C's four notations.
//!
//! Every function takes a finite magnitude: signs, padding, `inf` and `nan` are for the caller.
//! `alternate` is C's `#` flag, which keeps the point even when no digit follows it.

use std::fmt::{self, Write};

use smallvec::SmallVec;

pub(super) type Text = SmallVec<[u8; 64]>;

pub(super) const FRACTION_BITS: u32 = 52;

/// As far as a 53-bit mantissa times the power fits in 128 bits.
const POWERS_OF_TEN: [u128; 23] = {
    let mut powers = [1; 23];
    let mut index = 1;
    while index < powers.len() {
        powers[index] = powers[index - 1] * 10;
        index += 1;
    }
    powers
};

/// `%f`
pub(super) fn fixed(out: &mut Text, value: f64, precision: usize, alternate: bool) {
    if let Some(scaled) = scale(value, precision) {
        place_point(out, itoa::Buffer::new().format(scaled).as_bytes(), precision);
    } else {
        append(out, format_args!("{value:.precision$}"));
    }
    if alternate && precision == 0 {
        out.push(b'.');
    }
}

/// `%e`
pub(super) fn scientific(out: &mut Text, value: f64, precision: usize, alternate: bool) {
    with_digits(value, precision + 1, |digits, exponent| {
        with_exponent(out, digits, exponent, alternate);
    });
}

/// `%g`
pub(super) fn general(out: &mut Text, value: f64, precision: usize, alternate: bool) {
    let count = precision.max(1);
    with_digits(value, count, |mut digits, exponent| {
        let is_fixed = (-4..count as i32).contains(&exponent);
        let whole = if is_fixed { exponent.max(0) as usize + 1 } else { 1 };
        while !alternate && digits.len() > whole && digits.ends_with(b"0") {
            digits = &digits[..digits.len() - 1];
        }
        if !is_fixed {
            return with_exponent(out, digits, exponent, alternate);
        }
        let decimals = (digits.len() as i32 - 1 - exponent) as usize;
        place_point(out, digits, decimals);
        if alternate && decimals == 0 {
            out.push(b'.');
        }
    });
}

/// `%a`, without the `0x`. With no precision it has as many digits as the value needs.
pub(super) fn hexadecimal(out: &mut Text, value: f64, precision: Option<usize>, alternate: bool) {
    const DIGITS: usize = FRACTION_BITS as usize / 4;
    let (mantissa, exponent) = split(value);
    let needed = DIGITS.saturating_sub(mantissa.trailing_zeros() as usize / 4);
    let precision = precision.unwrap_or(needed);
    let kept = precision.min(DIGITS);
    let rounded = shift_rounding(mantissa.into(), 4 * (DIGITS - kept) as u32);
    let digit = |place: usize| b"0123456789abcdef"[(rounded >> (4 * place)) as usize & 15];
    out.push(digit(kept));
    if alternate || precision > 0 {
        out.push(b'.');
    }
    out.extend((0..kept).rev().map(digit));
    out.resize(out.len() + precision - kept, b'0');
    let exponent = if mantissa == 0 { 0 } else { exponent + FRACTION_BITS as i32 };
    append(out, format_args!("p{exponent:+}"));
}

/// `value / 2^shift`, with ties going to the even result. The shift is below 128.
pub(super) fn shift_rounding(value: u128, shift: u32) -> u128 {
    if shift == 0 {
        return value;
    }
    let (quotient, half) = (value >> shift, 1 << (shift - 1));
    let remainder = value - (quotient << shift);
    quotient + u128::from(remainder + (quotient & 1) > half)
}

/// The value as `mantissa * 2^exponent`.
fn split(value: f64) -> (u64, i32) {
    let fraction = value.to_bits() & ((1 << FRACTION_BITS) - 1);
    match (value.to_bits() >> FRACTION_BITS) as i32 {
        0 => (fraction, -1074),
        biased => (fraction | 1 << FRACTION_BITS, biased - 1075),
    }
}

/// `value * 10^power`, exactly rounded, if integers can hold it. They can for everyday numbers,
/// and are several times faster than `std`.
fn scale(value: f64, power: usize) -> Option<u64> {
    let (mantissa, exponent) = split(value);
    let shift = u32::try_from(-exponent).ok().filter(|&shift| shift < 128)?;
    shift_rounding(u128::from(mantissa) * POWERS_OF_TEN.get(power)?, shift).try_into().ok()
}

/// Gives `consume` the first `count` significant digits, and the decimal exponent of the first.
fn with_digits(value: f64, count: usize, consume: impl FnOnce(&[u8], i32)) {
    if let Some((digits, exponent)) = digits_by_scaling(value, count) {
        return consume(itoa::Buffer::new().format(digits).as_bytes(), exponent);
    }
    let mut text = Text::new();
    append(&mut text, format_args!("{value:.*e}", count - 1));
    text.retain(|byte| *byte != b'.');
    let exponent = str::from_utf8(&text[count + 1..]).ok().and_then(|text| text.parse().ok());
    consume(&text[..count], exponent.unwrap_or(0));
}

fn digits_by_scaling(value: f64, count: usize) -> Option<(u64, i32)> {
    // 1233 / 4096 is log10(2), so the estimate is the exponent or one less.
    let estimate = ((split(value).1 + FRACTION_BITS as i32) * 1233) >> 12;
    let power = usize::try_from(count as i32 - 1 - estimate).ok()?;
    let digits = scale(value, power)?;
    if u128::from(digits) < *POWERS_OF_TEN.get(count)? {
        return Some((digits, estimate));
    }
    Some((scale(value, power.checked_sub(1)?)?, estimate + 1))
}

/// Writes the digits so that `decimals` places follow the point.
fn place_point(out: &mut Text, digits: &[u8], decimals: usize) {
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(decimals));
    out.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
    if decimals > 0 {
        out.push(b'.');
        out.resize(out.len() + decimals - fraction.len(), b'0');
        out.extend_from_slice(fraction);
    }
}

fn with_exponent(out: &mut Text, digits: &[u8], exponent: i32, alternate: bool) {
    place_point(out, digits, digits.len() - 1);
    if alternate && digits.len() == 1 {
        out.push(b'.');
    }
    out.extend_from_slice(if exponent < 0 { b"e-" } else { b"e+" });
    if exponent.abs() < 10 {
        out.push(b'0');
    }
    out.extend_from_slice(itoa::Buffer::new().format(exponent.abs()).as_bytes());
}

fn append(out: &mut Text, arguments: fmt::Arguments<'_>) {
    struct Writer<'a>(&'a mut Text);
    impl Write for Writer<'_> {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0.extend_from_slice(text.as_bytes());
            Ok(())
        }
    }
    // Neither the writer nor the formatting of a number can fail.
    let _ = Writer(out).write_fmt(arguments);
}
