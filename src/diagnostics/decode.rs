//! Turns a file's bytes into source text, or says why it cannot.

use super::{Error, ErrorKind, Source, Span};

impl Source {
    /// Reads the bytes of a file: UTF-8, or UTF-16 with its byte order mark.
    ///
    /// # Errors
    /// A syntax error with the place, for any other encoding; a limit error for more than
    /// [`Source::MAX_BYTES`].
    pub fn decode(name: impl Into<String>, bytes: &[u8]) -> Result<Self, Error> {
        let name = name.into();
        Self::check_size(&name, bytes.len())?;
        let (text, fault) = match bytes {
            [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => {
                (String::new(), Some("the file is UTF-32".to_owned()))
            }
            [0xff, 0xfe, rest @ ..] => decode_utf16(rest, u16::from_le_bytes),
            [0xfe, 0xff, rest @ ..] => decode_utf16(rest, u16::from_be_bytes),
            _ => decode_utf8(bytes),
        };
        let source = Self::new(name, text);
        let Some(fault) = fault else { return Ok(source) };
        let location = source.location(Span::new(source.text().len(), source.text().len()));
        let message = format!("Cannot decode {location}: {fault}; save the file as UTF-8");
        Err(Error::new(ErrorKind::Syntax, message).at(location))
    }
}

/// The text up to the first fault, and that fault.
fn decode_utf8(bytes: &[u8]) -> (String, Option<String>) {
    let Some(chunk) = bytes.utf8_chunks().next() else { return (String::new(), None) };
    if let Some((before, _)) = chunk.valid().split_once('\0') {
        let fault = "a zero byte, as in UTF-16 without its byte order mark";
        return (before.to_owned(), Some(fault.to_owned()));
    }
    let describe = |byte| format!("byte {byte:#04X} is not UTF-8, so the encoding is another one");
    (chunk.valid().to_owned(), chunk.invalid().first().map(describe))
}

fn decode_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> (String, Option<String>) {
    let (pairs, odd) = bytes.as_chunks();
    let characters = char::decode_utf16(pairs.iter().copied().map(unit));
    let text: String = characters.map_while(Result::ok).collect();
    let is_whole = odd.is_empty() && text.encode_utf16().count() == pairs.len();
    (text, (!is_whole).then(|| "half of a UTF-16 character".to_owned()))
}
