//! Rust functions as steps, and the trampolines through which both tiers call them.
//!
//! A trampoline turns an error or a panic into [`Word::FAILED`], so nothing unwinds through
//! machine code.

use std::any::Any;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::{Context, Step, Steps, Term, Test, Value, World};
use crate::diagnostics::{Error, ErrorKind};
use crate::heap::{Handle, Kinds, Word};

/// A Rust function that does not run guest code, so that no collection happens during it.
#[derive(Clone)]
pub(crate) struct Native {
    /// The address of the closure's [`trampoline`], for machine code.
    pub(crate) trampoline: usize,
    closure: Shared<dyn Untyped>,
    pub(crate) arity: usize,
    /// Whether it can change objects.
    pub(crate) writes: bool,
    /// What it can return. Only the runtime's own functions promise less than everything.
    pub(crate) result: Kinds,
    /// Whether it is a [`Native::concatenation`], which the compiler may merge with another.
    pub(crate) concatenates: bool,
}

impl Native {
    pub(crate) fn new<const N: usize, F>(writes: bool, function: F) -> Self
    where
        F: for<'a> Fn(&mut Context<'a>, [Value<'a>; N]) -> Result<Value<'a>, Error>,
        F: Send + Sync + 'static,
    {
        let closure = Shared::<dyn Untyped>::new(Arc::new(Typed::<N, F>(function)));
        let trampoline = (trampoline::<N, F> as *const ()).expose_provenance();
        Self { trampoline, closure, arity: N, writes, result: Kinds::ANY, concatenates: false }
    }

    pub(crate) fn concatenation<const N: usize>() -> Self {
        let native = Self::new::<N, _>(false, |cx, parts| cx.concatenate_all(parts));
        Self { result: Kinds::STRING, concatenates: true, ..native }
    }

    /// Lets the function return the hole, which makes its step decline.
    pub(crate) fn declining(self) -> Self {
        Self { result: self.result | Kinds::HOLE, ..self }
    }

    pub(crate) fn closure_address(&self) -> *const () {
        std::ptr::from_ref(self.closure.get()).cast()
    }

    #[inline]
    pub(crate) fn call(&self, world: &mut World, operands: &[Word]) -> Word {
        self.closure.get().call(world, operands)
    }
}

impl Steps {
    /// Calls `native`. As in a guest's call, a missing input is null and extra ones are dropped.
    pub(crate) fn native(&mut self, native: &Native, inputs: &[Term]) -> Term {
        let input = |index| inputs.get(index).copied().unwrap_or_else(|| self.null());
        let inputs: Vec<_> = (0..native.arity).map(input).collect();
        let inputs = self.temps(&inputs);
        let result = self.push(Step::Native(native.clone(), inputs));
        if native.result.intersects(Kinds::HOLE) {
            self.guard(Test::Kinds(Kinds::HOLE), [result.temp; 2], false);
        }
        result
    }
}

/// A closure of `N` operands.
struct Typed<const N: usize, F>(F);

trait Untyped: Send + Sync {
    fn call(&self, world: &mut World, operands: &[Word]) -> Word;
}

impl<const N: usize, F> Untyped for Typed<N, F>
where
    F: for<'a> Fn(&mut Context<'a>, [Value<'a>; N]) -> Result<Value<'a>, Error> + Send + Sync,
{
    fn call(&self, world: &mut World, operands: &[Word]) -> Word {
        trampoline(world, self, operands.try_into().expect("a step has its function's arity"))
    }
}

#[inline(never)]
extern "C" fn trampoline<const N: usize, F>(
    world: &mut World,
    Typed(function): &Typed<N, F>,
    operands: &[Word; N],
) -> Word
where
    F: for<'a> Fn(&mut Context<'a>, [Value<'a>; N]) -> Result<Value<'a>, Error>,
{
    let call = || world.scope(|cx| function(cx, operands.map(Value::new)).map(|value| value.0));
    catch_panic(call).unwrap_or_else(|error| world.fail(error))
}

/// Runs a user's code, and turns its panic into an error.
#[inline]
pub(crate) fn catch_panic<R>(work: impl FnOnce() -> Result<R, Error>) -> Result<R, Error> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| Err(panic_error(payload)))
}

#[cold]
fn panic_error(payload: Box<dyn Any + Send>) -> Error {
    let owned = || payload.downcast_ref::<String>().map(String::as_str);
    let text = payload.downcast_ref::<&str>().copied().or_else(owned);
    let message = format!("A Rust function panicked: {}", text.unwrap_or("with no message"));
    if text.is_none() {
        // Dropping a payload of an unknown type could panic again.
        std::mem::forget(payload);
    }
    Error::new(ErrorKind::Panic, message)
}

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
#[derive(Clone)]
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

/// A user's closure. Its last owner may be dropped anywhere in the runtime.
struct Shared<F: ?Sized>(Option<Arc<F>>);

impl<F: ?Sized> Shared<F> {
    fn new(closure: Arc<F>) -> Self {
        Self(Some(closure))
    }

    #[inline]
    fn get(&self) -> &F {
        self.0.as_ref().expect("taken only when dropped")
    }
}

impl<F: ?Sized> Clone for Shared<F> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<F: ?Sized> Drop for Shared<F> {
    fn drop(&mut self) {
        crate::arena::discard(self.0.take());
    }
}

impl fmt::Debug for Native {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.writes { "writing" } else { "reading" })
    }
}

impl fmt::Debug for Reentrant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("reentering")
    }
}

impl fmt::Debug for Caller<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Caller").finish_non_exhaustive()
    }
}
