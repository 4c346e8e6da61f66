//! The presets, and the names in lower case of tiers, presets and strategies.

use std::fmt;
use std::str::FromStr;

use super::Splitting;
use crate::diagnostics::Error;

/// A set of thresholds and rules. Parses from and displays as its name in lower case.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Preset {
    /// Tuned for this runtime's compiler.
    #[default]
    Default,
    /// Truffle's own reprofiling counts and inlining rules.
    Reference,
}

impl Preset {
    /// Every preset.
    pub const ALL: &[Self] = &[Self::Default, Self::Reference];
}

/// Makes an enum with an `ALL` display as, and parse from, its variants' names in lower case.
macro_rules! named_in_lower_case {
    ($name:ty, $noun:literal, $nouns:literal) => {
        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&format!("{self:?}").to_lowercase())
            }
        }

        impl FromStr for $name {
            type Err = Error;

            fn from_str(name: &str) -> Result<Self, Error> {
                let found = Self::ALL.iter().copied().find(|it| it.to_string() == name);
                found.ok_or_else(|| unknown($noun, name, $nouns, Self::ALL))
            }
        }
    };
}

named_in_lower_case!(crate::engine::Tier, "tier", "tiers");
named_in_lower_case!(Preset, "preset", "presets");
named_in_lower_case!(Splitting, "strategy", "strategies");

pub(super) fn unknown(
    noun: &str,
    name: &str,
    nouns: &str,
    known: impl IntoIterator<Item: ToString>,
) -> Error {
    let known: Vec<_> = known.into_iter().map(|it| it.to_string()).collect();
    Error::usage(format!("there is no {noun} `{name}`; the {nouns} are {}", known.join(", ")))
}
