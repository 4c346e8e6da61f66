//! Words the name that a misspelled one was meant to be.

use tuber::nodes::nearest_name;

/// "; did you mean `name`?" if one of the `known` names is near enough to be what was meant.
pub(super) fn suggestion<'k>(wrong: &str, known: impl IntoIterator<Item = &'k str>) -> String {
    nearest_name(wrong, known).map(|name| format!("; did you mean `{name}`?")).unwrap_or_default()
}
