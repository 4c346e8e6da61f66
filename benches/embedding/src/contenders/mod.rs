//! The engines that are measured, each used in the fastest way that its safe API allows.

mod luajit;
mod rhai;
mod tuber;

pub use self::luajit::LuaJit;
pub use self::rhai::Rhai;
pub use self::tuber::{Lua, Sl, Tuber};
use crate::workload::Event;

/// An engine with `rule.*` and `calls.*` loaded. A failure panics.
pub trait Contender {
    /// The startup script, prepared as far as it can be without the engine that will run it.
    type Prepared;
    /// An engine that has loaded the startup script.
    type Started;

    fn new() -> Self;

    fn add(&mut self, a: i64, b: i64) -> i64;

    /// Has the guest call the host's `step` this many times.
    fn steps(&mut self, count: i64) -> i64;

    fn rule(&mut self, event: &Event) -> i64;

    fn prepare() -> Self::Prepared;

    /// Makes an engine, loads the script and calls its `f7`.
    fn start(script: &Self::Prepared, a: i64, b: i64) -> (Self::Started, i64);
}
