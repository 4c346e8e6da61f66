//! Rust closures that give futures, as guest functions.

use std::sync::Arc;
use std::task::{self, Poll};

use self::sealed::Starts;
use super::function::{Installed, Outcome, Signature, define_reentering};
use crate::diagnostics::Error;
use crate::engine::arities::for_each_arity;
use crate::engine::{FromGuest, Lender};
use crate::heap::Handle;
use crate::nodes::{Caller, Reentrant};
use crate::vm::{Awaited, Machine};

/// A closure that gives a future, and that a guest can call. The compiler infers `S`.
///
/// It has up to twelve parameters, each a [`FromGuest`]. Its future is `Send`, and has any output that a
/// [`HostFunction`](super::HostFunction) could return. The future outlives the arguments' place in the
/// guest, so it cannot borrow them:
///
/// ```compile_fail,E0277
/// tuber::Engine::default().define_async("size", |text: &str| async move { 1 });
/// ```
#[diagnostic::on_unimplemented(
    message = "a guest cannot wait for this closure",
    note = "its parameters must be owned, such as `String`, and its future `Send + 'static`"
)]
pub trait AsyncHostFunction<S>: Starts<S> {}

impl<S, F: Starts<S>> AsyncHostFunction<S> for F {}

mod sealed {
    pub trait Starts<S>: Send + 'static {
        fn define(self, caller: &mut super::Caller<'_>, name: &str);
    }
}

impl Caller<'_> {
    /// As [`Engine::define_async`](crate::Engine::define_async).
    pub fn define_async<S>(&mut self, name: &str, function: impl AsyncHostFunction<S>) {
        function.define(self, name);
    }
}

/// Gives the output of a future that is ready, and otherwise has the call wait.
fn wait<F, O>(machine: &mut Machine, waker: &task::Waker, future: F) -> Result<Handle, Error>
where
    F: Future<Output: Outcome<O>> + Send + 'static,
{
    let mut future = Box::pin(future);
    let mut awaited: Awaited = Box::new(move |world, context| {
        let output = task::ready!(future.as_mut().poll(context));
        Poll::Ready(world.scope(|cx| output.finish(&Lender::new(cx, None)).map(|it| it.0)))
    });
    match awaited(&mut machine.world, &mut task::Context::from_waker(waker)) {
        Poll::Ready(result) => result.map(|result| machine.world.heap.keep(result)),
        Poll::Pending => {
            machine.wait_for(awaited);
            Ok(Handle::NULL)
        }
    }
}

macro_rules! closure {
    ($count:literal: $($index:tt $A:ident $_M:ident)*) => {
        impl<F, W, O, $($A: FromGuest),*> Starts<(O, $($A,)*)> for F
        where
            F: FnMut($($A),*) -> W + Send + 'static,
            W: Future<Output: Outcome<O>> + Send + 'static,
        {
            fn define(self, caller: &mut Caller<'_>, name: &str) {
                let this = Installed::new(std::cell::UnsafeCell::new(self), name, &caller.machine().world.heap.control);
                let function = move |caller: &mut Caller<'_>, _handles: &[Handle]| {
                    let machine = caller.machine();
                    let waker = machine.waker_to_wait(&this.name)?;
                    let _all = machine.world.scope(|_cx| -> Result<($($A,)*), Error> {
                        Ok(($(this.convert(_cx, $index, _handles)?,)*))
                    })?;
                    let function = this.function.get_mut(&mut machine.world.heap);
                    let future = function.ok_or_else(Error::wrong_engine)?($(_all.$index),*);
                    wait(machine, &waker, future)
                };
                let signature = Signature::of::<W::Output, O>(&[$($A::TAKES_NULL),*]);
                define_reentering(caller, name, Reentrant::new(Arc::new(function)), signature);
            }
        }
    };
}

for_each_arity!(closure);
