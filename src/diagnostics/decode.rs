//! Turns a file's bytes into source text, or says why it cannot.

use encoding_rs::{DecoderResult, UTF_8, UTF_16LE};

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
        let (text, fault) = decode_until_fault(bytes);
        let source = Self::new(name, text);
        let Some(fault) = fault else { return Ok(source) };
        let location = source.location(Span::new(source.text().len(), source.text().len()));
        let message = format!("Cannot decode {location}: {fault}; save the file as UTF-8");
        Err(Error::new(ErrorKind::Syntax, message).at(location))
    }
}

/// The text up to the first fault, and that fault.
fn decode_until_fault(bytes: &[u8]) -> (String, Option<String>) {
    // This decoder changes to UTF-16 if the bytes start with its byte order mark.
    let mut decoder = UTF_8.new_decoder();
    let most_bytes = decoder.max_utf8_buffer_length_without_replacement(bytes.len());
    let mut text = String::with_capacity(most_bytes.expect("the size has been checked"));
    let (result, read) = decoder.decode_to_string_without_replacement(bytes, &mut text, true);
    text.shrink_to_fit();

    // Wider encodings can decode without an error, to text that is full of zeros.
    let encoding = decoder.encoding();
    if encoding == UTF_16LE && text.starts_with('\0') {
        return (String::new(), Some("the file is UTF-32".to_owned()));
    }
    if encoding == UTF_8
        && let Some((before, _)) = text.split_once('\0')
    {
        let fault = "a zero byte, as in UTF-16 without its byte order mark, or in UTF-32";
        return (before.to_owned(), Some(fault.to_owned()));
    }

    let fault = match result {
        DecoderResult::InputEmpty => None,
        DecoderResult::Malformed(length, read_after) if encoding == UTF_8 => {
            let byte = bytes[read - usize::from(read_after) - usize::from(length)];
            Some(format!("byte {byte:#04X} is not UTF-8, so the encoding is another one"))
        }
        DecoderResult::Malformed(..) => Some("half of a UTF-16 character".to_owned()),
        DecoderResult::OutputFull => unreachable!("the text had capacity for the worst case"),
    };
    (text, fault)
}
