//! Guest names, in messages and in files of lines.

/// Comparing takes time for each pair of characters, and nobody types a longer name.
const MAX_COMPARED_BYTES: usize = 200;

/// "; did you mean `name`?" if one of the `known` names is near enough to be what was meant.
pub(super) fn suggestion<'k>(wrong: &str, known: impl IntoIterator<Item = &'k str>) -> String {
    let (lower, most_edits) = (wrong.to_lowercase(), (wrong.len() / 3).max(1));
    let is_comparable = |name: &&str| {
        name.len() <= MAX_COMPARED_BYTES && name.len().abs_diff(wrong.len()) <= most_edits
    };
    let edits = |name: &str| strsim::osa_distance(&lower, &name.to_lowercase());
    let nearest = known.into_iter().filter(is_comparable).map(|name| (edits(name), name)).min();
    // A name of which nothing is left is no misspelling.
    let nearest = nearest.filter(|&(edits, _)| edits <= most_edits && edits < wrong.len());
    nearest.map(|(_, name)| format!("; did you mean `{name}`?")).unwrap_or_default()
}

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
