//! Typed Rust closures as guest functions.
//!
//! Each becomes a builtin, so a call site runs it in place: machine code calls the closure's own
//! trampoline, with the conversions compiled into it.

use std::cell::UnsafeCell;
use std::sync::Arc;

use self::sealed::{Closure, Code, Definition, Direct, Outcome, Parameter, Reentering, Step};
use super::HostType;
use crate::bytecode::Routine;
use crate::diagnostics::Error;
use crate::engine::arities::for_each_arity;
use crate::engine::convert::mismatch;
use crate::engine::convert::passing::{ByReference, ByValue};
use crate::engine::{FromGuest, ToGuest};
use crate::heap::{Confined, Control, Handle};
use crate::nodes::{Caller, Context, Native, Operation, Reentrant, Root, Specialization, Value};

/// A closure that a guest can call. The compiler infers `S`, from the parameters' written types.
///
/// - It has up to twelve parameters. Each is a [`FromGuest`], a `&str`, or a reference to a
///   [`HostType`]. A missing argument is null, which an `Option` accepts.
/// - It returns a [`ToGuest`], or a `Result` of one whose error suits [`Error::host`].
/// - It is `Send`, and may be `FnMut`.
///
/// To call back into the guest, take a `&mut Caller<'_>` before the other parameters, which must
/// then be [`FromGuest`]s. The guest may call such a closure again while it runs, so it must be
/// `Fn`, and keeps its state in a `Cell` or `RefCell`:
///
/// ```compile_fail,E0277
/// let mut calls = 0;
/// tuber::Engine::default().define("count", move |_: &mut tuber::Caller<'_>| calls += 1);
/// ```
///
/// A closure cannot keep what it borrows from the guest:
///
/// ```compile_fail,E0521
/// let mut seen: Vec<&str> = Vec::new();
/// tuber::Engine::default().define("note", move |text: &str| seen.push(text));
/// ```
///
/// Nor can it borrow from the host, or hold what must stay on one thread:
///
/// ```compile_fail,E0373
/// let limit = 10;
/// tuber::Engine::default().define("limit", || limit);
/// ```
///
/// ```compile_fail,E0277
/// let limit = std::rc::Rc::new(10);
/// tuber::Engine::default().define("limit", move || *limit);
/// ```
#[diagnostic::on_unimplemented(
    message = "a guest cannot call this closure",
    note = "write the type of each parameter; see `HostFunction` for the types that can be used"
)]
pub trait HostFunction<S>: Closure<S> {}

impl<S, F: Closure<S>> HostFunction<S> for F {}

#[allow(missing_debug_implementations, reason = "no user can get hold of these")]
pub(super) mod sealed {
    use super::{Arc, Context, Control, Error, Native, Reentrant, Value};

    /// Begins the signature of a closure that runs no guest code.
    pub enum Direct {}
    /// Begins the signature of one that takes a `Caller`.
    pub enum Reentering {}

    pub struct Code(pub(in crate::engine::host) Step);

    #[derive(Clone)]
    pub(in crate::engine::host) enum Step {
        Direct(Native),
        Reentering(Reentrant, usize),
    }

    /// What a closure is installed as.
    pub struct Definition<'p> {
        pub(in crate::engine::host) name: &'p str,
        pub(in crate::engine::host) engine: &'p Arc<Control>,
    }

    /// A signature is `(mode, (parameter, (parameter, ...)))`, where each parameter is a pair of
    /// its type and how it is passed.
    pub trait Closure<S>: Send + 'static {
        fn into_code(self, place: Definition<'_>) -> Code;
    }

    pub trait Parameter<M> {
        type Value<'a>;

        fn read<'a>(cx: &Context<'a>, value: Value<'a>) -> Result<Self::Value<'a>, Error>;
    }

    pub trait Outcome {
        fn finish<'a>(self, cx: &Context<'a>) -> Result<Value<'a>, Error>;
    }
}

impl Caller<'_> {
    /// As [`Engine::define`](crate::Engine::define).
    pub fn define<S>(&mut self, name: &str, function: impl HostFunction<S>) {
        let engine = &self.machine().world.heap.control;
        let root = builtin(name, function.into_code(Definition { name, engine }).0);
        let machine = self.machine();
        machine.collect_for_host();
        machine.define(&Routine::new(root), None);
    }
}

fn builtin(name: &str, step: Step) -> Root {
    let arity = match &step {
        Step::Direct(native) => native.arity,
        Step::Reentering(_, arity) => *arity,
    };
    let only = Specialization::new("host", move |steps| {
        let operands = steps.operands();
        match step.clone() {
            Step::Direct(native) => steps.native(&native, &operands),
            Step::Reentering(function, _) => {
                steps.reentering(&operands, move |caller, handles| function.call(caller, handles))
            }
        }
    });
    let operation = Operation::builder(name, arity).with(only).build();
    operation.and_then(|it| Root::builtin(&it)).expect("one step of a fixed arity is well formed")
}

/// A closure that only its engine can run. A root that holds it may be shared all the same.
struct Installed<F> {
    function: Confined<F>,
    name: Box<str>,
}

impl<F> Installed<F> {
    fn new(function: F, place: Definition<'_>) -> Self {
        Self { function: Confined::new(function, place.engine), name: place.name.into() }
    }

    #[inline]
    fn argument<T>(&self, index: usize, read: Result<T, Error>) -> Result<T, Error> {
        read.map_err(|error| in_argument(error, index, &self.name))
    }
}

#[cold]
#[inline(never)]
fn in_argument(error: Error, index: usize, function: &str) -> Error {
    error.within(format_args!("argument {} of `{function}`", index + 1))
}

impl<T: FromGuest> Parameter<ByValue> for T {
    type Value<'a> = T;

    #[inline]
    fn read<'a>(cx: &Context<'a>, value: Value<'a>) -> Result<T, Error> {
        cx.convert(value)
    }
}

impl Parameter<ByReference> for &str {
    type Value<'a> = &'a str;

    #[inline]
    fn read<'a>(cx: &Context<'a>, value: Value<'a>) -> Result<&'a str, Error> {
        cx.try_text(value)?.ok_or_else(|| mismatch("a string", value))
    }
}

impl<T: HostType> Parameter<ByReference> for &T {
    type Value<'a> = &'a T;

    #[inline]
    fn read<'a>(cx: &Context<'a>, value: Value<'a>) -> Result<&'a T, Error> {
        cx.borrow(value)
    }
}

impl<T: ToGuest> Outcome for T {
    #[inline]
    fn finish<'a>(self, cx: &Context<'a>) -> Result<Value<'a>, Error> {
        self.into_guest(cx)
    }
}

impl<T: ToGuest, E: Into<Box<dyn std::error::Error + Send + Sync>>> Outcome for Result<T, E> {
    #[inline]
    fn finish<'a>(self, cx: &Context<'a>) -> Result<Value<'a>, Error> {
        self.map_err(Error::host)?.into_guest(cx)
    }
}

/// Nests types to the right, so that a method can ask for a certain first parameter.
macro_rules! list {
    () => { () };
    ($first:ty $(, $rest:ty)*) => { ($first, list!($($rest),*)) };
}

macro_rules! closure {
    ($count:literal: $($index:tt $A:ident $M:ident)*) => {
        // The first bound infers the parameters, and the second is the one that is called.
        impl<F, R: Outcome, $($A: Parameter<$M>, $M),*> Closure<(Direct, list!($(($A, $M)),*))> for F
        where
            F: FnMut($($A),*) -> R + for<'a> FnMut($($A::Value<'a>),*) -> R + Send + 'static,
        {
            fn into_code(self, place: Definition<'_>) -> Code {
                #[inline]
                fn apply<R, $($A),*>(mut function: impl FnMut($($A),*) -> R, _all: ($($A,)*)) -> R {
                    function($(_all.$index),*)
                }
                let this = Installed::new(UnsafeCell::new(self), place);
                Code(Step::Direct(Native::new::<$count, _>(false, move |cx, _values| {
                    let arguments = ($(this.argument($index, $A::read(cx, _values[$index]))?,)*);
                    let mut heap = cx.heap();
                    let function = this.function.get_mut(&mut heap).ok_or_else(Error::wrong_engine)?;
                    let outcome = apply(function, arguments);
                    drop(heap);
                    outcome.finish(cx)
                })))
            }
        }

        impl<F, R: Outcome, $($A: FromGuest),*> Closure<(Reentering, list!($($A),*))> for F
        where
            F: Fn(&mut Caller<'_>, $($A),*) -> R + Send + 'static,
        {
            fn into_code(self, place: Definition<'_>) -> Code {
                let this = Installed::new(self, place);
                let function = move |caller: &mut Caller<'_>, _handles: &[Handle]| {
                    let world = &mut caller.machine().world;
                    let function = this.function.get(&world.heap).ok_or_else(Error::wrong_engine)?;
                    let _all = world.scope(|_cx| -> Result<($($A,)*), Error> {
                        Ok(($(this.argument($index, _cx.convert(_cx.value(&_handles[$index])?))?,)*))
                    })?;
                    let outcome = function(caller, $(_all.$index),*);
                    caller.machine().world.scope(|cx| outcome.finish(cx).map(|it| cx.keep(it)))
                };
                Code(Step::Reentering(Reentrant::new(Arc::new(function)), $count))
            }
        }
    };
}

for_each_arity!(closure);
