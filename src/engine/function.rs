//! Guest functions, as the host calls them.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::arguments::sealed::Words;
use super::arities::MAX_ARGUMENTS;
use super::as_caller::sealed::Private;
use super::convert::assignable;
use super::convert::mismatch;
use super::host::{lending_call, with_lease};
use super::{Arguments, AsCaller, FromGuest, HandleVisitor, Lender, Reader, ToGuest};
use super::{Call, Engine};
use crate::arena::Pinned;
use crate::calls::{CallKind, Global, Target};
use crate::diagnostics::Error;
use crate::heap::{ConfinedRecord, Handle, Kind, Lease, Word};
use crate::nodes::{Caller, Value};
use crate::vm::{EntryTrampoline, Machine};
use crate::world::World;

/// A guest function that takes the tuple `A` and returns `R`. Calling it looks up no name and
/// allocates nothing of Rust's.
///
/// One from [`Engine::function`](crate::Engine::function) calls whatever has its name at the time,
/// so it stays good when a new version of the program is loaded. One that a guest passed or
/// returned holds that very function.
///
/// An argument may be a reference, which the guest can use until the call returns. Its lifetime is
/// chosen anew at each call: where you must name one, as in a struct's field, write `'static`.
///
/// ```
/// # use tuber::{Engine, Function, Source, sl};
/// # let mut engine = Engine::default();
/// engine.load(&sl::parse(&Source::new("a.sl", "function twice(s) { return s + s; }"))?)?;
/// let twice: Function<(&'static str,), String> = engine.function("twice")?;
/// let short_lived = String::from("ab");
/// assert_eq!(twice.call(&mut engine, (&short_lived,))?, "abab");
/// # Ok::<(), tuber::Error>(())
/// ```
///
/// The arguments must be those of the type:
///
/// ```compile_fail,E0308
/// # fn call(engine: &mut tuber::Engine, add: tuber::Function<(i64, i64), i64>) {
/// add.call(engine, (1, "two"));
/// # }
/// ```
///
/// The result cannot borrow from the engine:
///
/// ```compile_fail,E0277
/// # fn call(engine: &mut tuber::Engine, name: tuber::Function<(), &str>) {
/// name.call(engine, ());
/// # }
/// ```
pub struct Function<A, R> {
    callee: Callee,
    /// Covariant, which is what lets each call shorten the arguments' lifetimes.
    signature: PhantomData<fn() -> (A, R)>,
}

#[derive(Clone)]
enum Callee {
    /// An engine never frees a global that the host has named so.
    Global(ConfinedRecord<Global>, Arc<str>),
    /// A key of the language's object of globals, and a number that no other has.
    Property(Handle, u64),
    Value(Handle),
}

impl Callee {
    fn value(&self, world: &mut World) -> Result<Word, Error> {
        match self {
            Self::Global(global, _) => {
                let value = global.get(&world.heap).ok_or_else(Error::wrong_engine)?.value.get();
                Ok(value.present().unwrap_or(Word::NULL))
            }
            Self::Property(key, number) => {
                Ok(world.global_property(world.open(key)?, *number).unwrap_or(Word::NULL))
            }
            Self::Value(handle) => world.open(handle),
        }
    }

    #[inline(always)]
    fn open(&self, machine: &mut Machine) -> Result<(Word, Pinned<Target>), Error> {
        let known = match self {
            Self::Property(_, number) => machine.world.recent_global(*number),
            Self::Global(global, _) => global.get(&machine.world.heap).map(|it| it.value.get()),
            Self::Value(handle) => machine.world.heap.open(handle),
        };
        match known.and_then(with_target) {
            Some(callee) => Ok(callee),
            None => self.search(machine),
        }
    }

    #[cold]
    fn search(&self, machine: &mut Machine) -> Result<(Word, Pinned<Target>), Error> {
        with_target(self.value(&mut machine.world)?).ok_or_else(|| self.lost(machine))
    }

    /// The error for a name that no longer has a function.
    #[cold]
    fn lost(&self, machine: &mut Machine) -> Error {
        match self {
            Self::Global(_, name) => missing(name),
            Self::Property(key, _) | Self::Value(key) => machine.world.scope(|cx| {
                missing(cx.value(key).ok().and_then(|key| cx.text(key)).unwrap_or_default())
            }),
        }
    }
}

#[inline(always)]
fn with_target(value: Word) -> Option<(Word, Pinned<Target>)> {
    Some((value, Target::of(value.as_function()?.code())))
}

fn missing(name: &str) -> Error {
    Error::usage(format!("There is no function `{name}`"))
}

impl Caller<'_> {
    /// As [`Engine::function`](crate::Engine::function).
    ///
    /// # Errors
    /// If no function has this name.
    pub fn function<A, R>(&mut self, name: &str) -> Result<Function<A, R>, Error> {
        self.prepare_global(name);
        let machine = self.machine();
        machine.global_value(name).and_then(Word::as_function).ok_or_else(|| missing(name))?;
        let callee = match machine.place_of_global(name) {
            Some((_, key)) => {
                static NEXT: AtomicU64 = AtomicU64::new(0);
                Callee::Property(machine.world.heap.keep(key.word()), NEXT.fetch_add(1, Relaxed))
            }
            None => {
                let global = machine.defined_global(name).ok_or_else(|| missing(name))?;
                global.is_held.set(true);
                Callee::Global(ConfinedRecord::new(global, &machine.world.heap), name.into())
            }
        };
        Ok(Function { callee, signature: PhantomData })
    }
}

impl<A, R> Function<A, R> {
    /// Calls the function, through its [`Engine`](crate::Engine) or, from inside a host function,
    /// through the [`Caller`]. The compiler infers `M`.
    ///
    /// # Errors
    /// If the guest fails or reaches a limit, a value does not convert, or the engine is not the
    /// function's own. The engine stays usable.
    #[inline(always)]
    pub fn call<M>(&self, engine: &mut impl AsCaller, arguments: A) -> Result<R, Error>
    where
        A: Arguments<M>,
        R: FromGuest,
    {
        let mut caller = engine.enter(Private(()));
        let machine = caller.machine();
        let callee = self.callee.open(machine)?;
        let outcome = if A::LENDS {
            with_lease(
                machine,
                #[inline(always)]
                |machine, lease| call(machine, callee, arguments, Some(lease)),
            )
        } else {
            call(machine, callee, arguments, None)
        };
        machine.end_host_call();
        outcome
    }

    /// As [`Function::call`], for a guest that may wait for an [asynchronous host
    /// function](Engine::define_async), or run for long. See [`Call`].
    pub fn call_async<'e, M>(&self, engine: &'e mut Engine, arguments: A) -> Call<'e, R>
    where
        A: Arguments<M> + Send + 'e,
        R: FromGuest,
    {
        let callee = self.callee.clone();
        let start = move |machine: &mut Machine, lease| {
            let callee = callee.open(machine);
            let started = callee.and_then(|callee| start(machine, callee, arguments, Some(lease)));
            started.unwrap_or_else(|error| machine.world.fail(error))
        };
        lending_call(engine, start, finish)
    }
}

#[inline(always)]
fn call<'h, M, A: Arguments<M> + 'h, R: FromGuest>(
    machine: &mut Machine,
    callee: (Word, Pinned<Target>),
    arguments: A,
    lease: Option<Lease<'h>>,
) -> Result<R, Error> {
    match start(machine, callee, arguments, lease)? {
        Word::FAILED => Err(machine.take_failure()),
        result => finish(machine, result),
    }
}

/// Gives the result, or [`Word::FAILED`].
#[inline(always)]
fn start<'h, M, A: Arguments<M> + 'h>(
    machine: &mut Machine,
    (function, target): (Word, Pinned<Target>),
    arguments: A,
    lease: Option<Lease<'h>>,
) -> Result<Word, Error> {
    let mut words = Words([Word::NULL; 1 + MAX_ARGUMENTS]);
    words.0[0] = function;
    machine.world.scope(|cx| arguments.pass(&Lender::new(cx, lease), &mut words))?;
    target.count_call(CallKind::Direct);
    // With a copy of no more than is read, the other words are never written.
    Ok(match words.0.first_chunk::<{ EntryTrampoline::WORDS }>().copied() {
        Some(few) if A::COUNT < few.len() => machine.call_with(target, &few, A::COUNT),
        _ => machine.call_with(target, &words.0, A::COUNT),
    })
}

#[inline(always)]
fn finish<R: FromGuest>(machine: &mut Machine, result: Word) -> Result<R, Error> {
    machine.world.scope(|cx| {
        cx.convert_by(Value::new(result), R::from_results)
            .map_err(|error| error.within("the result"))
    })
}

impl<A, R> Clone for Function<A, R> {
    fn clone(&self) -> Self {
        Self { callee: self.callee.clone(), signature: PhantomData }
    }
}

impl<A, R> fmt::Debug for Function<A, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Function").finish_non_exhaustive()
    }
}

impl<A, R> FromGuest for Function<A, R> {
    fn from_guest<'a>(value: Value<'a>, reader: &Reader<'a>) -> Result<Self, Error> {
        if value.kind() != Kind::Function {
            return Err(mismatch("a function", value));
        }
        Ok(Self { callee: Callee::Value(reader.keep(value)), signature: PhantomData })
    }
}

impl<A, R> ToGuest for Function<A, R> {
    fn to_guest<'h, 'a>(&'h self, lender: &Lender<'h, 'a>) -> Result<Value<'a>, Error> {
        self.callee.value(&mut lender.world()).map(Value::new)
    }

    assignable!();

    fn handles_of(this: &Self, visitor: &mut HandleVisitor<'_>) {
        if let Callee::Value(handle) = &this.callee {
            visitor.visit(handle);
        }
    }
}
