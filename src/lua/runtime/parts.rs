//! The parts of the standard library, and which of them some code can reach.
//!
//! An engine installs a part when it first loads code that names it. No guest can tell: the only ways to a
//! global are its name, `_ENV`, `_G`, `package`, `debug` and code that is loaded later.

use std::ops::BitOr;

use crate::lua::syntax::Mention;

/// A set of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Parts(pub(crate) u16);

/// The globals of [`Parts::BASE`].
pub(crate) const BASIC_NAMES: [&str; 21] = [
    "_VERSION",
    "assert",
    "collectgarbage",
    "error",
    "getmetatable",
    "ipairs",
    "next",
    "pairs",
    "pcall",
    "print",
    "rawequal",
    "rawget",
    "rawlen",
    "rawset",
    "select",
    "setmetatable",
    "tonumber",
    "tostring",
    "type",
    "warn",
    "xpcall",
];

impl Parts {
    /// What the operators need. Each other part brings it.
    pub(crate) const CORE: Self = Self(1);
    pub(crate) const BASE: Self = Self(1 << 1);
    pub(crate) const COROUTINE: Self = Self(1 << 2);
    pub(crate) const TABLE: Self = Self(1 << 3);
    pub(crate) const STRING: Self = Self(1 << 4);
    pub(crate) const PACKAGE: Self = Self(1 << 5);
    pub(crate) const MATH: Self = Self(1 << 6);
    pub(crate) const UTF8: Self = Self(1 << 7);
    pub(crate) const IO: Self = Self(1 << 8);
    pub(crate) const OS: Self = Self(1 << 9);
    pub(crate) const DEBUG: Self = Self(1 << 10);
    pub(crate) const LFS: Self = Self(1 << 11);
    pub(crate) const ALL: Self = Self((1 << 12) - 1);
    /// What guards shared modules. No guest names it.
    pub(crate) const SHARING: Self = Self(1 << 12);

    pub(crate) fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    pub(crate) fn of_global(name: &str) -> Self {
        match name {
            "_ENV" | "_G" | "package" | "require" | "debug" | "load" | "loadfile" | "dofile" => {
                Self::ALL
            }
            // Metamethods see that of strings.
            "getmetatable" | "setmetatable" => Self::BASE | Self::STRING,
            "coroutine" => Self::COROUTINE,
            "table" => Self::TABLE,
            "string" => Self::STRING,
            "math" => Self::MATH,
            "utf8" => Self::UTF8,
            "io" => Self::IO | Self::BASE,
            "os" => Self::OS,
            _ if BASIC_NAMES.contains(&name) => Self::BASE,
            _ => Self::default(),
        }
    }

    /// A string that is indexed or added installs its part then. But a call site that has seen that is slow.
    pub(crate) fn of(mentions: &[Mention<'_>]) -> Self {
        let of_mention = |mention: &Mention<'_>| match *mention {
            Mention::Global(name) => Self::of_global(name),
            Mention::Method(
                "byte" | "find" | "format" | "gmatch" | "gsub" | "len" | "lower" | "match" | "pack"
                | "rep" | "reverse" | "sub" | "unpack" | "upper",
            ) => Self::STRING,
            Mention::Method(_) => Self::default(),
        };
        mentions.iter().map(of_mention).fold(Self::default(), Self::bitor)
    }
}

impl BitOr for Parts {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}
