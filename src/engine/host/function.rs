//! Typed Rust closures as guest functions.
//!
//! Each becomes a builtin, so a call site runs it in place: machine code calls the closure's own
//! trampoline, with the conversions compiled into it.

use crate::vm::HostGlobal;
use std::cell::UnsafeCell;
use std::sync::Arc;

use self::sealed::{Closure, Code, Definition, Direct, Invoke, Reentering, Step};
use super::class::Class;
use super::lend::Pass;
use super::parameter::{Parameter, lease_of};
use crate::bytecode::Routine;
use crate::diagnostics::Error;
use crate::engine::arities::for_each_arity;
use crate::engine::convert::passing::Fallible;
use crate::engine::{FromGuest, Lender};
use crate::heap::{Confined, Control, Handle};
use crate::nodes::{Caller, Context, Native, Operation, Reentrant, Root, Specialization, Value};

/// A closure that a guest can call. The compiler infers `S`, from the parameters' written types.
///
/// - It has up to twelve parameters. Each is a [`FromGuest`], a `&str`, a `&[u8]`, or a `&` or `&mut` to a
///   [`HostType`](super::HostType). A missing argument is null, which an `Option` accepts.
/// - It returns a [`ToGuest`](crate::ToGuest), a reference to one, or a `Result` of those whose error suits
///   [`Error::host`]. In Lua a tuple is several results.
/// - It is `Send`, and may be `FnMut`.
///
/// Its result may borrow from its first parameter, as a method's does from `self`. The guest can then use
/// that for as long as the argument, or until that is changed. What it borrows from a `&mut` is copied, which
/// a `HostType` cannot be. Rust infers such a signature only for a named function, and not for a closure.
///
/// The result cannot borrow from another parameter:
///
/// ```compile_fail
/// fn second<'s>(_: &str, text: &'s str) -> &'s str { text }
///
/// tuber::Engine::default().define("second", second);
/// ```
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
    use super::{Arc, Control, Native, Outcome, Reentrant, Signature};

    /// Begins the signature of a closure that runs no guest code. `O` says how it passes its result.
    pub struct Direct<O>(O);
    /// Begins the signature of one that takes a `Caller`.
    pub struct Reentering<O>(O);

    pub struct Code {
        pub(in crate::engine::host) step: Step,
        pub(in crate::engine::host) signature: Signature,
    }

    #[derive(Clone)]
    pub(in crate::engine::host) enum Step {
        Direct(Native),
        Reentering(Reentrant),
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

    /// A function of the tuple `A`, whose result borrows for no less than `'h`.
    pub trait Invoke<'h, A, O> {
        type Outcome: Outcome<O> + 'h;

        fn invoke(&mut self, arguments: A) -> Self::Outcome;
    }
}

/// What a check can know of a host function.
#[derive(Clone, Copy)]
pub(in crate::engine) struct Signature {
    /// How many arguments it needs, and how many it takes.
    pub(in crate::engine) least: usize,
    pub(in crate::engine) most: usize,
    pub(in crate::engine) result: fn() -> Option<&'static Class>,
}

impl Signature {
    pub(super) fn of<R: Outcome<O>, O>(are_optional: &[bool]) -> Self {
        let least =
            are_optional.iter().rposition(|is_optional| !is_optional).map_or(0, |last| last + 1);
        Self { least, most: are_optional.len(), result: R::viewed }
    }
}

/// What a host function returns.
pub trait Outcome<O> {
    const LENDS: bool;

    fn finish<'h, 'a>(self, lender: &Lender<'h, 'a>) -> Result<Value<'a>, Error>
    where
        Self: 'h;

    fn viewed() -> Option<&'static Class>;
}

impl<T: Pass<M>, M> Outcome<(M,)> for T {
    const LENDS: bool = T::LENDS;

    #[inline]
    fn finish<'h, 'a>(self, lender: &Lender<'h, 'a>) -> Result<Value<'a>, Error>
    where
        Self: 'h,
    {
        self.pass_results(lender)
    }

    fn viewed() -> Option<&'static Class> {
        T::viewed()
    }
}

impl<T: Pass<M>, M, E: Into<Box<dyn std::error::Error + Send + Sync>>> Outcome<Fallible<M>>
    for Result<T, E>
{
    const LENDS: bool = T::LENDS;

    #[inline]
    fn finish<'h, 'a>(self, lender: &Lender<'h, 'a>) -> Result<Value<'a>, Error>
    where
        Self: 'h,
    {
        self.map_err(Error::host)?.pass_results(lender)
    }

    fn viewed() -> Option<&'static Class> {
        T::viewed()
    }
}

impl Caller<'_> {
    /// As [`Engine::define`](crate::Engine::define).
    pub fn define<S>(&mut self, name: &str, function: impl HostFunction<S>) {
        let engine = &self.machine().world.heap.control;
        let code = function.into_code(Definition { name, engine });
        self.define_code(name, code);
    }

    fn define_code(&mut self, name: &str, Code { step, signature }: Code) {
        let only = Specialization::new("host", move |steps| {
            let operands = steps.operands();
            match step.clone() {
                Step::Direct(native) => steps.native(&native, &operands),
                Step::Reentering(function) => steps
                    .reentering(&operands, move |caller, handles| function.call(caller, handles)),
            }
        });
        let operation = Operation::builder(name, signature.most).with(only).build();
        let mut root = operation
            .and_then(|it| Root::builtin(&it))
            .expect("one step of a fixed arity is well formed");
        Arc::make_mut(&mut root.0).data = Some(Arc::new(signature));
        Arc::make_mut(&mut root.0).role = crate::nodes::Role::Host;

        let machine = self.machine();
        machine.collect_for_host();
        machine.define_for_host(name, HostGlobal::Function(Routine::new(root)));
    }
}

pub(super) fn define_reentering(
    caller: &mut Caller<'_>,
    name: &str,
    function: Reentrant,
    signature: Signature,
) {
    caller.define_code(name, Code { step: Step::Reentering(function), signature });
}

/// A closure that only its engine can run. A root that holds it may be shared all the same.
pub(super) struct Installed<F> {
    pub(super) function: Confined<F>,
    pub(super) name: Box<str>,
}

impl<F> Installed<F> {
    pub(super) fn new(function: F, name: &str, engine: &Arc<Control>) -> Self {
        Self { function: Confined::new(function, engine), name: name.into() }
    }

    #[inline]
    fn argument<T>(&self, index: usize, read: Result<T, Error>) -> Result<T, Error> {
        read.map_err(|error| in_argument(error, index, &self.name))
    }

    pub(super) fn convert<T: FromGuest>(
        &self,
        cx: &Context<'_>,
        index: usize,
        handles: &[Handle],
    ) -> Result<T, Error> {
        self.argument(index, cx.convert(cx.value(&handles[index])?))
    }
}

#[cold]
#[inline(never)]
fn in_argument(error: Error, index: usize, function: &str) -> Error {
    error.within(format_args!("argument {} of `{function}`", index + 1))
}

/// Nests types to the right, so that a method can ask for a certain first parameter.
macro_rules! list {
    () => { () };
    ($first:ty $(, $rest:ty)*) => { ($first, list!($($rest),*)) };
}

/// The first parameter has a lifetime of its own, since only that one can be the result's.
macro_rules! value_of {
    (0, $A:ident, $first:lifetime, $other:lifetime) => { $A::Value<$first> };
    ($index:tt, $A:ident, $first:lifetime, $other:lifetime) => { $A::Value<$other> };
}

macro_rules! closure {
    ($count:literal: $($index:tt $A:ident $M:ident)*) => {
        impl<'h, F, R: Outcome<O> + 'h, O, $($A),*> Invoke<'h, ($($A,)*), O> for F
        where
            F: FnMut($($A),*) -> R,
        {
            type Outcome = R;

            #[inline]
            fn invoke(&mut self, _arguments: ($($A,)*)) -> R {
                self($(_arguments.$index),*)
            }
        }

        // The first bound infers the parameters, and the second is the one that is called.
        impl<F, R: Outcome<O>, O, $($A: Parameter<$M>, $M),*> Closure<(Direct<O>, list!($(($A, $M)),*))> for F
        where
            F: FnMut($($A),*) -> R + Send + 'static,
            F: for<'h, 'a> Invoke<'h, ($(value_of!($index, $A, 'h, 'a),)*), O>,
        {
            #[allow(clippy::unused_unit, unused_unsafe)]
            fn into_code(self, place: Definition<'_>) -> Code {
                #[inline]
                unsafe fn call<'a, F: Invoke<'a, A, O>, A, O>(
                    cx: &Context<'a>,
                    function: &Confined<UnsafeCell<F>>,
                    arguments: A,
                    source: Option<Value<'a>>,
                ) -> Result<Value<'a>, Error> {
                    // SAFETY: the caller vouches that the result can borrow from no other argument.
                    let lease = if F::Outcome::LENDS { unsafe { lease_of(cx, source) }? } else { None };
                    let mut heap = cx.heap();
                    let outcome = function.get_mut(&mut heap).ok_or_else(Error::wrong_engine)?.invoke(arguments);
                    drop(heap);
                    outcome.finish(&Lender::new(cx, lease))
                }
                let this = Installed::new(UnsafeCell::new(self), place.name, place.engine);
                let native = Native::new::<$count, _>(false $(|| $A::WRITES)*, move |cx, _values| { let _converted = ($(this.argument($index, $A::convert(cx, _values[$index]))?,)*);
                    // SAFETY: the step writes if a parameter does, and the conversions are over. The arguments
                    // are opened once all is locked, and go before the locks. By the bound on `F`, the
                    // result borrows from the first at most.
                    unsafe {
                        let _locks = ($(this.argument($index, $A::lock(cx, _values[$index]))?,)*);
                        let arguments = ($(
                            this.argument($index, $A::open(cx, _values[$index], _converted.$index, &_locks.$index))?,
                        )*);
                        let borrowed: [Option<Value<'_>>; $count] = [$($A::source(_values[$index])),*];
                        call::<F, _, O>(cx, &this.function, arguments, borrowed.first().copied().flatten())
                    }
                });
                Code { step: Step::Direct(native), signature: Signature::of::<R, O>(&[$($A::IS_OPTIONAL),*]) }
            }
        }

        impl<F, R: Outcome<O>, O, $($A: FromGuest),*> Closure<(Reentering<O>, list!($($A),*))> for F
        where
            F: Fn(&mut Caller<'_>, $($A),*) -> R + Send + 'static,
        {
            fn into_code(self, place: Definition<'_>) -> Code {
                let this = Installed::new(self, place.name, place.engine);
                let function = move |caller: &mut Caller<'_>, _handles: &[Handle]| {
                    let world = &mut caller.machine().world;
                    let function = this.function.get(&world.heap).ok_or_else(Error::wrong_engine)?;
                    let _all = world.scope(|_cx| -> Result<($($A,)*), Error> {
                        Ok(($(this.convert(_cx, $index, _handles)?,)*))
                    })?;
                    let outcome = function(caller, $(_all.$index),*);
                    caller.machine().world.scope(|cx| outcome.finish(&Lender::new(cx, None)).map(|it| cx.keep(it)))
                };
                let step = Step::Reentering(Reentrant::new(Arc::new(function)));
                Code { step, signature: Signature::of::<R, O>(&[$($A::TAKES_NULL),*]) }
            }
        }
    };
}

for_each_arity!(closure);
