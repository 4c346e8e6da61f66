//! Rust functions as steps, and the trampolines through which both tiers call them.
//!
//! A trampoline turns an error or a panic into [`Word::FAILED`], so nothing unwinds through
//! machine code.

use std::fmt;
use std::sync::Arc;

use super::panics::{Shared, catch_panic};
use super::{Context, Value};
use crate::diagnostics::Error;
use crate::heap::{Kinds, Word};
use crate::world::{Retry, World};

/// A Rust function that does not run guest code, so that no collection happens during it.
#[derive(Clone, PartialEq, Hash)]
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
    /// Whether its result depends only on its one operand and on which keys that has. It may rearrange the
    /// operand's elements, and fails only for a limit.
    pub(crate) measures: bool,
    /// What follows if the heap limit refuses it.
    pub(crate) retry: Retry,
}

impl Native {
    pub(crate) fn new<const N: usize, F>(writes: bool, function: F) -> Self
    where
        F: for<'a> Fn(&mut Context<'a>, [Value<'a>; N]) -> Result<Value<'a>, Error>,
        F: Send + Sync + 'static,
    {
        let closure = Shared::<dyn Untyped>::new(Arc::new(Typed::<N, F>(function)));
        let trampoline = (trampoline::<N, F> as *const ()).expose_provenance();
        Self {
            trampoline,
            closure,
            arity: N,
            writes,
            result: Kinds::ANY,
            concatenates: false,
            measures: false,
            retry: Retry::Never,
        }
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
    let operands = Word::load_each(operands);
    let call = || world.scope(|cx| function(cx, operands.map(Value::new)).map(|value| value.0));
    catch_panic(call).unwrap_or_else(|error| world.fail(error))
}

impl fmt::Debug for Native {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.writes { "writing" } else { "reading" })
    }
}
