//! UTF-8 as it was first defined, with sequences of up to six bytes.

/// Appends the encoding of a code below 2^31.
pub(crate) fn encode(out: &mut Vec<u8>, code: u32) {
    let length = encoded_length(code);
    if length == 1 {
        return out.push(code as u8);
    }
    let group = |index: usize| (code >> (6 * index)) as u8;
    out.push(!(u8::MAX >> length) | group(length - 1));
    out.extend((0..length - 1).rev().map(|index| 0x80 | group(index) & 0x3f));
}

/// The code that the bytes start with, and its length. `strict` admits only Unicode scalar values.
#[inline]
pub(crate) fn decode(bytes: &[u8], strict: bool) -> Option<(u32, usize)> {
    let &first = bytes.first()?;
    if first.is_ascii() {
        return Some((first.into(), 1));
    }
    let length @ 2..=6 = first.leading_ones() as usize else { return None };
    let code = bytes
        .get(1..length)?
        .iter()
        .try_fold(u32::from(first & (0x7f >> length)), |code, &byte| {
            (byte & 0xc0 == 0x80).then_some(code << 6 | u32::from(byte & 0x3f))
        })?;
    let is_valid = encoded_length(code) == length && (!strict || char::from_u32(code).is_some());
    is_valid.then_some((code, length))
}

fn encoded_length(code: u32) -> usize {
    // A sequence of n > 1 bytes holds 5n + 1 bits.
    if code < 0x80 { 1 } else { code.ilog2().div_ceil(5) as usize }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn codes_round_trip() {
        for (code, bytes, is_unicode) in [
            (0x7f, &b"\x7f"[..], true),
            (0x7ff, b"\xdf\xbf", true),
            (0x800, b"\xe0\xa0\x80", true),
            (0xd800, b"\xed\xa0\x80", false),
            (0x11_0000, b"\xf4\x90\x80\x80", false),
            (0x7fff_ffff, b"\xfd\xbf\xbf\xbf\xbf\xbf", false),
        ] {
            let mut out = Vec::new();
            encode(&mut out, code);
            assert_eq!(out, bytes);
            assert_eq!(decode(bytes, false), Some((code, bytes.len())));
            assert_eq!(decode(bytes, true).is_some(), is_unicode);
        }
    }

    #[test]
    fn broken_and_overlong_sequences_are_refused() {
        for bytes in [&b""[..], b"\xa0", b"\xc1\xbf", b"\xe2\x82", b"\xc3a", b"\xff"] {
            assert_eq!(decode(bytes, false), None);
        }
    }
}
