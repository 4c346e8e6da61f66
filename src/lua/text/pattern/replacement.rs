//! The replacement strings of `string.gsub`.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Part<'a> {
    Literal(&'a [u8]),
    /// The digit as written, so 0 is the whole match.
    Capture(u8),
}

/// The parts in order, up to and including the first error.
pub(crate) fn replacement_parts(text: &[u8]) -> impl Iterator<Item = Result<Part<'_>, String>> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let (part, length) = match rest {
            [] => return None,
            [b'%', b'%', ..] => (Ok(Part::Literal(b"%")), 2),
            [b'%', digit @ b'0'..=b'9', ..] => (Ok(Part::Capture(digit - b'0')), 2),
            [b'%', ..] => (Err("invalid use of '%' in replacement string".into()), rest.len()),
            _ => {
                let length = rest.iter().position(|&byte| byte == b'%').unwrap_or(rest.len());
                (Ok(Part::Literal(&rest[..length])), length)
            }
        };
        rest = &rest[length..];
        Some(part)
    })
}
