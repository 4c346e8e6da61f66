//! Writes a value as a conversion asks.

use super::super::float::{self, Text};
use super::spec::{ALTERNATE, LEFT, PLUS, SPACE, Spec, ZEROS};

/// The most that one number can write: `%.99f` gives a sign, 309 digits, a point and 99 more.
/// Text is never padded to more than this either.
pub(crate) const MAX_NUMBER_BYTES: usize = 410;

impl Spec {
    pub(crate) fn write_integer(&self, out: &mut Vec<u8>, value: i64) {
        let (mut decimal, mut buffer) = (itoa::Buffer::new(), [0; 22]);
        let bits = value as u64;
        let marked = self.has(ALTERNATE) && value != 0;
        let (prefix, mut digits): (&[u8], &[u8]) = match self.letter {
            b'c' => return self.pad(out, b"", 0, &[value as u8], false),
            b'u' => (b"", decimal.format(bits).as_bytes()),
            b'o' => (b"", binary_digits(&mut buffer, bits, 3, LOWER)),
            b'x' => (if marked { b"0x" } else { b"" }, binary_digits(&mut buffer, bits, 4, LOWER)),
            b'X' => (if marked { b"0X" } else { b"" }, binary_digits(&mut buffer, bits, 4, UPPER)),
            _ => (self.sign(value < 0), decimal.format(value.unsigned_abs()).as_bytes()),
        };
        // Zero has no digits of its own: the precision, which is 1 by default, supplies them.
        if value == 0 {
            digits = b"";
        }
        let mut zeros = usize::from(self.precision.unwrap_or(1)).saturating_sub(digits.len());
        if self.letter == b'o' && self.has(ALTERNATE) {
            zeros = zeros.max(1);
        }
        self.pad(out, prefix, zeros, digits, self.has(ZEROS) && self.precision.is_none());
    }

    pub(crate) fn write_float(&self, out: &mut Vec<u8>, value: f64) {
        let (magnitude, alternate) = (value.abs(), self.has(ALTERNATE));
        let precision = self.precision.map(usize::from);
        let places = precision.unwrap_or(6);
        let mut text = Text::new();
        text.extend_from_slice(self.sign(value.is_sign_negative()));
        let mut prefix_length = text.len();
        match self.letter.to_ascii_lowercase() {
            _ if value.is_nan() => text.extend_from_slice(b"nan"),
            _ if value.is_infinite() => text.extend_from_slice(b"inf"),
            b'a' => {
                text.extend_from_slice(b"0x");
                prefix_length = text.len();
                float::hexadecimal(&mut text, magnitude, precision, alternate);
            }
            b'e' => float::scientific(&mut text, magnitude, places, alternate),
            b'f' => float::fixed(&mut text, magnitude, places, alternate),
            _ => float::general(&mut text, magnitude, places, alternate),
        }
        if self.letter.is_ascii_uppercase() {
            text.make_ascii_uppercase();
        }
        let (prefix, digits) = text.split_at(prefix_length);
        self.pad(out, prefix, 0, digits, self.has(ZEROS) && value.is_finite());
    }

    /// For `%s` and `%p`.
    pub(crate) fn write_text(&self, out: &mut Vec<u8>, text: &[u8]) {
        let length = self.precision.map_or(text.len(), |most| text.len().min(most.into()));
        self.pad(out, b"", 0, &text[..length], false);
    }

    fn sign(&self, negative: bool) -> &'static [u8] {
        match negative {
            true => b"-",
            false if self.has(PLUS) => b"+",
            false if self.has(SPACE) => b" ",
            false => b"",
        }
    }

    /// Writes the prefix, that many zeros and the body, and fills the rest of the width.
    #[inline(always)]
    fn pad(&self, out: &mut Vec<u8>, prefix: &[u8], zeros: usize, body: &[u8], with_zeros: bool) {
        let spare = usize::from(self.width).saturating_sub(prefix.len() + zeros + body.len());
        if spare + zeros + prefix.len() == 0 {
            return out.extend_from_slice(body);
        }
        let (before, zeros, after) = match (self.has(LEFT), with_zeros) {
            (true, _) => (0, zeros, spare),
            (false, true) => (0, zeros + spare, 0),
            (false, false) => (spare, zeros, 0),
        };
        out.resize(out.len() + before, b' ');
        if !prefix.is_empty() {
            out.extend_from_slice(prefix);
        }
        out.resize(out.len() + zeros, b'0');
        out.extend_from_slice(body);
        out.resize(out.len() + after, b' ');
    }
}

const LOWER: &[u8; 16] = b"0123456789abcdef";
const UPPER: &[u8; 16] = b"0123456789ABCDEF";

/// The digits in the base that has `bits` bits to a digit.
fn binary_digits<'a>(
    buffer: &'a mut [u8; 22],
    mut value: u64,
    bits: u32,
    alphabet: &[u8; 16],
) -> &'a [u8] {
    let mut start = buffer.len();
    while value != 0 {
        start -= 1;
        buffer[start] = alphabet[value as usize & ((1 << bits) - 1)];
        value >>= bits;
    }
    &buffer[start..]
}
