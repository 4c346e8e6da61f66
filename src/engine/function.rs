//! Guest functions, as the host calls them.

use std::fmt;
use std::marker::PhantomData;

use super::arguments::sealed::Words;
use super::arities::MAX_ARGUMENTS;
use super::as_caller::sealed::Private;
use super::convert::mismatch;
use super::{Arguments, AsCaller, FromGuest, Lender, Reader, ToGuest};
use crate::arena::Pinned;
use crate::calls::{CallKind, Global, Target};
use crate::diagnostics::Error;
use crate::heap::{ConfinedRecord, Handle, Kind, Lease, Word, lending};
use crate::nodes::{Caller, Value};
use crate::vm::Machine;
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
    /// An engine never frees a global.
    Global(ConfinedRecord<Global>),
    /// An object of globals, and a symbol.
    Property([Handle; 2]),
    Value(Handle),
}

impl Callee {
    #[inline(always)]
    fn value(&self, world: &mut World) -> Result<Word, Error> {
        match self {
            Self::Global(global) => {
                Ok(global.get(&world.heap).ok_or_else(Error::wrong_engine)?.value.get())
            }
            Self::Property(place) => property(world, place),
            Self::Value(handle) => world.open(handle),
        }
    }
}

fn property(world: &mut World, [object, key]: &[Handle; 2]) -> Result<Word, Error> {
    let place = world.open(object)?.as_object().zip(world.open(key)?.as_string());
    Ok(place
        .and_then(|(object, key)| world.heap.property(object, key).present())
        .unwrap_or(Word::NULL))
}

impl Caller<'_> {
    /// As [`Engine::function`](crate::Engine::function).
    ///
    /// # Errors
    /// If no function has this name.
    pub fn function<A, R>(&mut self, name: &str) -> Result<Function<A, R>, Error> {
        let machine = self.machine();
        let missing = || Error::usage(format!("There is no function `{name}`"));
        machine.global_value(name).and_then(Word::as_function).ok_or_else(missing)?;
        let callee = match machine.place_of_global(name) {
            Some((object, key)) => {
                Callee::Property([object.word(), key.word()].map(|it| machine.world.heap.keep(it)))
            }
            None => Callee::Global(ConfinedRecord::new(
                machine.defined_global(name).ok_or_else(missing)?,
                &machine.world.heap,
            )),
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
    #[inline]
    pub fn call<M>(&self, engine: &mut impl AsCaller, arguments: A) -> Result<R, Error>
    where
        A: Arguments<M>,
        R: FromGuest,
    {
        let mut caller = engine.enter(Private(()));
        let machine = caller.machine();
        let function = self.callee.value(&mut machine.world)?;
        let Some(code) = function.as_function().map(|function| function.code()) else {
            return Err(mismatch("a function", Value::new(function)));
        };
        let callee = (function, Target::of(code));
        if A::LENDS {
            lending(
                machine,
                #[inline(always)]
                |machine, lease| call(machine, callee, arguments, Some(lease)),
            )
        } else {
            call(machine, callee, arguments, None)
        }
    }
}

#[inline(always)]
fn call<'h, M, A: Arguments<M> + 'h, R: FromGuest>(
    machine: &mut Machine,
    (function, target): (Word, Pinned<Target>),
    arguments: A,
    lease: Option<Lease<'h>>,
) -> Result<R, Error> {
    let mut words = Words([Word::NULL; 1 + MAX_ARGUMENTS]);
    words.0[0] = function;
    machine.world.scope(|cx| arguments.pass(&Lender::new(cx, lease), &mut words))?;
    target.count_call(CallKind::Direct);
    match machine.call_with(target, &words.0, A::COUNT) {
        Word::FAILED => Err(machine.take_failure()),
        result => machine.world.scope(|cx| {
            cx.convert(Value::new(result.pick(0))).map_err(|error| error.within("the result"))
        }),
    }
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
}
