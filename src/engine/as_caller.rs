//! What a typed function is called through.

use super::Engine;
use crate::nodes::Caller;

/// What a [`Function`](super::Function) is called through: an [`Engine`], or the [`Caller`] of a
/// host function. No other type can implement it:
///
/// ```compile_fail,E0277
/// struct Service(tuber::Engine);
///
/// impl tuber::AsCaller for Service {}
/// ```
pub trait AsCaller: sealed::Enter {}

impl AsCaller for Engine {}

impl AsCaller for Caller<'_> {}

pub(super) mod sealed {
    /// A bound lets anyone name a supertrait's methods, but only this crate can make one of these.
    #[derive(Debug)]
    pub struct Private(pub(in crate::engine) ());

    pub trait Enter {
        /// The engine, for one call.
        fn enter(&mut self, _: Private) -> super::Caller<'_>;
    }
}

impl sealed::Enter for Engine {
    #[inline(always)]
    fn enter(&mut self, _: sealed::Private) -> Caller<'_> {
        self.caller()
    }
}

impl sealed::Enter for Caller<'_> {
    #[inline]
    fn enter(&mut self, _: sealed::Private) -> Caller<'_> {
        Caller { machine: self.machine }
    }
}
