//! Names the characters that word processors and web pages slip into code. They look right, or
//! cannot be seen, so the byte that an error quotes explains nothing.

const QUOTE: &str = "a curly quote: use ' or \"";
const DASH: &str = "a typographic dash: use -";
const NO_BREAK: &str = "a no-break space: use a plain space";

/// The length of such a character at the start of `text`, and a note about it.
pub(super) fn explain(text: &[u8]) -> Option<(usize, &'static str)> {
    let head = &text[..text.len().min(4)];
    let Some(character) = head.utf8_chunks().next()?.valid().chars().next() else {
        // Not UTF-8, so try Windows-1252.
        return match head[0] {
            0x91..=0x94 => Some((1, QUOTE)),
            0x96 | 0x97 => Some((1, DASH)),
            0xA0 => Some((1, NO_BREAK)),
            _ => None,
        };
    };
    let note = match character {
        '\u{2018}' | '\u{2019}' | '\u{201C}' | '\u{201D}' => QUOTE,
        '\u{2010}'..='\u{2015}' | '\u{2212}' => DASH,
        '\u{A0}' | '\u{2007}' | '\u{202F}' => NO_BREAK,
        '\u{200B}'..='\u{200D}' | '\u{2060}' => "a zero-width space: remove it",
        '\u{FEFF}' => "a byte order mark: remove it",
        _ => return None,
    };
    Some((character.len_utf8(), note))
}
