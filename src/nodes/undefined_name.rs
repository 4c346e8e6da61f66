//! An undefined function where an operation refuses one, for the language to word as an error.

use std::borrow::Cow;

use crate::diagnostics::{Error, Location};

/// Nobody types a longer name, but a guest can generate one of any length.
pub(crate) const MAX_NAME_BYTES: usize = 200;
/// How many names one search for a near name looks at.
pub(crate) const MAX_CANDIDATES: usize = 20_000;
/// How many pairs of characters it compares.
const MAX_COMPARISONS: usize = 1 << 22;

/// A name that nothing defines, in an operand that needs a value. See
/// [`OperationBuilder::refuse_undefined`](super::OperationBuilder::refuse_undefined).
#[derive(Clone, Debug)]
pub struct UndefinedName {
    pub(crate) name: String,
    pub(crate) location: Location,
    pub(crate) hint: NameHint,
    pub(crate) wording: NameWording,
}

/// How a language words the error.
pub(crate) type NameWording = fn(&UndefinedName) -> Error;

/// What an undefined name may have been meant to be.
#[derive(Clone, Debug)]
pub(crate) enum NameHint {
    None,
    /// The function of this name has such a variable in another scope.
    VariableOf(String),
    Near(String),
}

impl UndefinedName {
    /// The name, as [`shortened_name`] gives it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Where the name is written. If a running operation got it from elsewhere, such as a variable,
    /// this is the place of that operation.
    pub fn location(&self) -> &Location {
        &self.location
    }

    /// The function that has the name in it, if that also has a variable of this name, which is
    /// then out of scope.
    pub fn variable_of(&self) -> Option<&str> {
        if let NameHint::VariableOf(function) = &self.hint { Some(function) } else { None }
    }

    /// Otherwise, a variable of that function or a defined function that is spelled much alike.
    pub fn near_name(&self) -> Option<&str> {
        if let NameHint::Near(name) = &self.hint { Some(name) } else { None }
    }

    /// The error, in the language's words.
    pub fn to_error(&self) -> Error {
        (self.wording)(self).at(self.location.clone())
    }
}

/// A name for a message: at most its first 200 bytes, with `...` for the rest.
pub fn shortened_name(name: &str) -> Cow<'_, str> {
    if name.len() <= MAX_NAME_BYTES {
        return name.into();
    }
    format!("{}...", &name[..name.floor_char_boundary(MAX_NAME_BYTES)]).into()
}

/// The one of the `known` names that `wrong` is most likely a misspelling of.
///
/// The work is bounded: of very many names only the first are compared, so put the likeliest first.
///
/// ```
/// assert_eq!(tuber::nodes::nearest_name("contry", ["city", "country"]), Some("country"));
/// ```
pub fn nearest_name<'k>(wrong: &str, known: impl IntoIterator<Item = &'k str>) -> Option<&'k str> {
    if wrong.len() > MAX_NAME_BYTES {
        return None;
    }
    let (lower, most_edits) = (wrong.to_lowercase(), (wrong.len() / 3).max(1));
    let (mut nearest, mut comparisons) = (None, 0);
    for name in known.into_iter().take(MAX_CANDIDATES) {
        let is_comparable =
            name.len() <= MAX_NAME_BYTES && name.len().abs_diff(wrong.len()) <= most_edits;
        if !is_comparable || name == wrong {
            continue;
        }
        comparisons += name.len() * wrong.len();
        if comparisons > MAX_COMPARISONS {
            break;
        }
        let edits = strsim::osa_distance(&lower, &name.to_lowercase());
        // A name of which nothing is left is no misspelling.
        let is_near = edits <= most_edits && edits < wrong.len();
        if is_near && nearest.is_none_or(|best| (edits, name) < best) {
            nearest = Some((edits, name));
        }
    }
    nearest.map(|(_, name)| name)
}
