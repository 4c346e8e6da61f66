//! A Rust function's access to its engine.

mod characters;
mod charges;
mod integers;
mod lifetimes;
mod lists;
mod memo;
mod objects;
mod streams;
mod strings;
mod traversal;

use std::any::Any;

use std::cell::{RefCell, RefMut};
use std::fmt;

pub(crate) use strings::longest_string;

use super::Value;
use crate::diagnostics::Error;
use crate::heap::{Handle, Heap, Word};
use crate::world::World;

/// Reads and makes guest values. Nothing is collected while a context exists.
///
/// What a function can do follows from how it takes its context, so the compiler need not trust
/// a claim: with `&Context` it reads and allocates, and only with `&mut Context` can it change an
/// object. Neither runs guest code; that takes a [`Caller`](super::Caller).
///
/// ```
/// tuber::Engine::default().scope(|cx| {
///     let (point, x) = (cx.new_object(), cx.symbol("x")?);
///     cx.set(point, x, cx.int(3))?;
///     assert_eq!(cx.get(point, x).and_then(|x| x.as_int()), Some(3));
///     Ok::<(), tuber::Error>(())
/// })?;
/// # Ok::<(), tuber::Error>(())
/// ```
pub struct Context<'a> {
    /// This also ties values to the context, since `'a` can neither grow nor shrink.
    world: &'a RefCell<&'a mut World>,
}

impl World {
    /// Runs `work` with a context whose values cannot leave it.
    #[inline]
    pub(crate) fn scope<R>(&mut self, work: impl for<'a> FnOnce(&mut Context<'a>) -> R) -> R {
        work(&mut Context { world: &RefCell::new(self) })
    }
}

impl<'a> Context<'a> {
    /// The same context, to be put in a struct. It must not be lent mutably to a user.
    #[inline]
    pub(crate) fn alias(&self) -> Self {
        Self { world: self.world }
    }

    /// To be let go of before the context is used again.
    #[inline(always)]
    pub(crate) fn world(&self) -> RefMut<'a, World> {
        RefMut::map(self.world.borrow_mut(), |world| &mut **world)
    }

    #[inline(always)]
    pub(crate) fn heap(&self) -> RefMut<'a, Heap> {
        RefMut::map(self.world(), |world| &mut world.heap)
    }

    /// An integer.
    #[inline]
    pub fn int(&self, value: i64) -> Value<'a> {
        Value::new(Word::int(value).unwrap_or_else(|| self.heap().int(value)))
    }

    /// A float.
    #[inline]
    pub fn float(&self, value: f64) -> Value<'a> {
        Value::new(Word::immediate_float(value).unwrap_or_else(|| self.heap().float(value)))
    }

    /// A value that owns Rust data, and drops it when the value is collected.
    pub fn foreign<T: Any + Send>(&self, data: T) -> Value<'a> {
        Value::new(self.heap().foreign(Box::new(data)))
    }

    /// A handle that keeps the value alive after this context.
    #[inline]
    pub fn keep(&self, value: Value<'a>) -> Handle {
        self.heap().keep(value.0)
    }

    /// A handle's value.
    ///
    /// # Errors
    /// If the handle belongs to another engine.
    #[inline]
    pub fn value(&self, handle: &Handle) -> Result<Value<'a>, Error> {
        self.world().open(handle).map(Value::new)
    }

    /// The engine's one value of type `T`, made at its first use. A language keeps its own
    /// state here, in cells.
    #[inline]
    pub fn state<T: Any + Send + Default>(&self) -> &'a T {
        let found = self.world().states.get::<T>();
        // SAFETY: the states stay until the engine is dropped, which outlives every context.
        #[expect(unsafe_code, reason = "lends a state for longer than the borrow of the world")]
        found.map_or_else(|| self.new_state(), |state| unsafe { state.as_ref() })
    }

    #[cold]
    fn new_state<T: Any + Send + Default>(&self) -> &'a T {
        let state = T::default();
        self.world().states.add(state);
        self.state()
    }
}

#[cold]
fn misuse(expected: &str, found: Value<'_>) -> Error {
    Error::usage(format!("Expected {expected}, found {:?}", found.kind()))
}

impl fmt::Debug for Context<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context").finish_non_exhaustive()
    }
}
