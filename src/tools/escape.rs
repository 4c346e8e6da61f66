//! Guest text, in files of lines.

/// The text with its control characters escaped, so that it can neither end its line nor steer a
/// terminal.
pub(super) fn one_line(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() {
            line.extend(character.escape_default());
        } else {
            line.push(character);
        }
    }
    line
}
