//! Finds the name that a misspelled one was meant to be.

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
