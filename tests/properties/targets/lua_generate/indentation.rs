//! Indents generated source, for whoever has to read a program that fails.

/// Goes by keywords alone, which the templates keep out of their strings.
pub(super) fn indent(source: &str) -> String {
    let (mut text, mut depth) = (String::new(), 0_usize);
    for line in source.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let words = || line.split(|it: char| !it.is_alphanumeric());
        let closes = matches!(words().next(), Some("end" | "until" | "else" | "elseif"));
        text += &"  ".repeat(depth.saturating_sub(closes.into()));
        text += line;
        text.push('\n');
        for word in words() {
            match word {
                "do" | "if" | "function" | "repeat" => depth += 1,
                "end" | "until" => depth = depth.saturating_sub(1),
                _ => {}
            }
        }
    }
    text
}
