//! Rust functions that may run guest code.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use super::panics::{Shared, catch_panic};
use crate::diagnostics::Error;
use crate::heap::Handle;

/// An engine as a Rust function that may run guest code sees it. It can call functions, load
/// programs and inspect the guest stack, and holds values only through handles.
///
/// ```
/// use tuber::{Caller, Engine, Function, Source, sl};
///
/// let mut engine = Engine::default();
/// engine.define("twice", |caller: &mut Caller<'_>, f: Function<(i64,), i64>, x: i64| {
///     let once = f.call(caller, (x,))?;
///     f.call(caller, (once,))
/// });
/// let text = "function square(x) { return x * x; } function main() { return twice(square, 3); }";
/// engine.load(&sl::parse(&Source::new("twice.sl", text))?)?;
/// assert_eq!(engine.function::<(), i64>("main")?.call(&mut engine, ())?, 81);
/// # Ok::<(), tuber::Error>(())
/// ```
///
/// The guest's frames are on this thread's stack, so a caller cannot go to another:
///
/// ```compile_fail,E0277
/// tuber::Engine::default().define("spawn", |caller: &mut tuber::Caller<'_>| {
///     std::thread::scope(|threads| _ = threads.spawn(|| caller.global("main")));
/// });
/// ```
pub struct Caller<'a> {
    /// The interpreter's machine, which this module cannot name. The methods are in `engine`.
    pub(crate) machine: &'a mut dyn Any,
}

type ReentrantFn = dyn Fn(&mut Caller<'_>, &[Handle]) -> Result<Handle, Error> + Send + Sync;

/// A Rust function that may run guest code.
#[derive(Clone, PartialEq, Hash)]
pub(crate) struct Reentrant(Shared<ReentrantFn>);

impl Reentrant {
    pub(crate) fn new(function: Arc<ReentrantFn>) -> Self {
        Self(Shared::new(function))
    }

    pub(crate) fn call(
        &self,
        caller: &mut Caller<'_>,
        operands: &[Handle],
    ) -> Result<Handle, Error> {
        catch_panic(|| self.0.get()(caller, operands))
    }
}

/// What a step does that leaves the guest's frames to the runtime's Rust code.
#[derive(Clone, PartialEq, Hash)]
pub(crate) enum Reentry {
    Function(Reentrant),
    /// Coroutine, list.
    Resume,
    /// List.
    Yield,
    /// Coroutine.
    Close,
}

impl fmt::Debug for Reentry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Function(_) => "reentering",
            Self::Resume => "resume",
            Self::Yield => "yield",
            Self::Close => "close",
        })
    }
}

impl fmt::Debug for Caller<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Caller").finish_non_exhaustive()
    }
}
