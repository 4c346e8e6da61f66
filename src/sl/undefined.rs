//! The error for a name that nothing defines, where an operator or a key needs a value.

use tuber::Error;
use tuber::nodes::{Kinds, UndefinedName};

/// What operators and keys take. An undefined name is most likely a mistake, so they decline it.
pub(super) fn defined() -> Kinds {
    Kinds::ANY - Kinds::UNDEFINED_FUNCTION
}

pub(super) fn undefined_name(undefined: &UndefinedName) -> Error {
    let (name, location) = (undefined.name(), undefined.location());
    let hint = if let Some(function) = undefined.variable_of() {
        format!(
            "; that variable of `{function}` is out of scope, so assign it before the block that \
             sets it"
        )
    } else if let Some(advice) = instead_of_literal(name) {
        format!("; SL has no `{name}`, so {advice}")
    } else if let Some(near) = undefined.near_name() {
        format!("; did you mean `{near}`?")
    } else {
        String::new()
    };
    Error::guest(format!("Undefined name: {name} at {location}{hint}"))
}

/// What to write for a word that is a literal in other languages.
fn instead_of_literal(name: &str) -> Option<&'static str> {
    match &*name.to_ascii_lowercase() {
        "true" => Some("write `(0 == 0)`"),
        "false" => Some("write `(0 == 1)`"),
        "null" | "nil" | "none" | "undefined" | "nullptr" => {
            Some("test with `isNull(x)`, or call a function that returns nothing")
        }
        _ => None,
    }
}
