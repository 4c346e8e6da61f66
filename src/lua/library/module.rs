//! How a part of the library is described.

use crate::lua::runtime::parts::Parts;
use tuber::nodes::OperationBuilder;

use crate::lua::runtime::builtin::{Builtin, Inline, Native, Pure, Shortcut};

pub(super) struct Module {
    pub(super) name: &'static str,
    pub(super) part: Parts,
    /// It is called with the module's table and that of the internals, which have the `functions` by then.
    pub(super) prelude: &'static str,
    pub(super) functions: &'static [&'static [Entry]],
    pub(super) intrinsics: &'static [&'static [(&'static str, Intrinsic)]],
    /// Those of the prelude's functions that are not [plain](Builtin::PLAIN), by the names of their statements.
    pub(super) scripted: &'static [(&'static str, Builtin)],
}

/// A builtin that is written in Rust.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    /// Its key in the module, or with `internals.` before it in that table.
    pub(super) name: &'static str,
    pub(super) native: Native,
    pub(super) builtin: Builtin,
}

pub(super) const fn pure(name: &'static str, function: Pure) -> Entry {
    Entry {
        name,
        native: Native::Pure(function),
        builtin: Builtin { pure: Some(function), ..Builtin::PLAIN },
    }
}

pub(super) const fn native(name: &'static str, native: Native) -> Entry {
    Entry { name, native, builtin: Builtin::PLAIN }
}

impl Entry {
    pub(super) const fn inlined(mut self, inline: Inline) -> Self {
        self.builtin.inline = Some(inline);
        self
    }
}

/// An operation that a prelude uses. It gives one value, which may be a list.
#[derive(Clone, Copy)]
pub(super) enum Intrinsic {
    Native(Native),
    /// It gives nil for the cases that it leaves to the prelude.
    Shortcut(Shortcut),
    Operation(fn() -> OperationBuilder),
}

pub(super) const fn reading(function: Pure) -> Intrinsic {
    Intrinsic::Native(Native::Acting(function))
}
