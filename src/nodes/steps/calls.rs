//! The primitives that call guest code or Rust, or switch coroutines.

use std::sync::Arc;

use super::{Steps, Term};
use crate::diagnostics::Error;
use crate::heap::{CoroutineStatus, Handle, Kinds, Word};
use crate::nodes::{Caller, Context, Native, Reentrant, Reentry, Step, Test, Value};

impl Steps {
    /// Calls any function. Such a call is never split or inlined, as one from
    /// [`Miss::call`](crate::nodes::Miss::call) can be. It must be the last step and give the result.
    pub fn call_indirect(&mut self, function: Term, arguments: &[Term]) -> Term {
        self.inputs("call_indirect", [(function, Kinds::FUNCTION)]);
        let inputs = self.temps(std::iter::once(&function).chain(arguments));
        self.push(Step::Call(None, inputs))
    }

    /// Calls a Rust function that changes no object. If a later step declines, it may be called
    /// again for the same operands.
    pub fn reading<const N: usize, F>(&mut self, inputs: [Term; N], function: F) -> Term
    where
        F: for<'a> Fn(&Context<'a>, [Value<'a>; N]) -> Result<Value<'a>, Error>,
        F: Send + Sync + 'static,
    {
        let inputs = self.temps(&inputs);
        self.push(Step::Native(Native::new(false, move |cx, values| function(cx, values)), inputs))
    }

    /// Calls a Rust function that may change objects.
    pub fn writing<const N: usize, F>(&mut self, inputs: [Term; N], function: F) -> Term
    where
        F: for<'a> Fn(&mut Context<'a>, [Value<'a>; N]) -> Result<Value<'a>, Error>,
        F: Send + Sync + 'static,
    {
        let inputs = self.temps(&inputs);
        self.push(Step::Native(Native::new(true, function), inputs))
    }

    /// Calls a Rust function that may run guest code, load programs or inspect the stack. It must
    /// be the last step and give the result.
    pub fn reentering<F>(&mut self, inputs: &[Term], function: F) -> Term
    where
        F: Fn(&mut Caller<'_>, &[Handle]) -> Result<Handle, Error> + Send + Sync + 'static,
    {
        let inputs = self.temps(inputs);
        self.push(Step::Reenter(Reentry::Function(Reentrant::new(Arc::new(function))), inputs))
    }

    /// As [`Steps::reading`], but declines if the function gives `None`. It may run again after it has given a
    /// value, so it must do nothing that can be seen, such as writing output.
    pub fn trying<const N: usize, F>(&mut self, inputs: [Term; N], function: F) -> Term
    where
        F: for<'a> Fn(&Context<'a>, [Value<'a>; N]) -> Result<Option<Value<'a>>, Error>,
        F: Send + Sync + 'static,
    {
        let native = Native::new(false, move |cx, values| {
            let fuel = cx.world().fuel_left();
            Ok(function(cx, values)?.unwrap_or_else(|| {
                // Whether this step is tried depends on what the node has seen, so it must cost nothing.
                cx.world().set_fuel_left(fuel);
                Value::new(Word::HOLE)
            }))
        });
        self.native(&native.declining(), &inputs)
    }

    /// As [`Steps::call_indirect`], with the values of a [list](Steps::count) as the arguments.
    pub fn apply(&mut self, function: Term, list: Term) -> Term {
        let inputs = self.inputs("apply", [(function, Kinds::FUNCTION), (list, Kinds::ANY)]);
        self.push(Step::Apply(inputs))
    }

    /// Whether the coroutine has this status.
    pub fn has_status(&mut self, coroutine: Term, status: CoroutineStatus) -> Term {
        let [coroutine] = self.inputs("has_status", [(coroutine, Kinds::COROUTINE)]);
        let codes =
            [Step::Status(coroutine), Step::Immediate(status.code())].map(|it| self.push(it));
        self.same(codes[0], codes[1])
    }

    /// Runs a coroutine until it yields or returns, and gives that value. A new one gets the values of
    /// `list` as its arguments, and a suspended one gets the list as the result of its yield. It must be
    /// the last step and give the result.
    ///
    /// It fails for a coroutine that is neither, and with any error that ends the coroutine.
    pub fn resume(&mut self, coroutine: Term, list: Term) -> Term {
        let inputs = self.inputs("resume", [(coroutine, Kinds::COROUTINE), (list, Kinds::ANY)]);
        self.push(Step::Reenter(Reentry::Resume, inputs.into_iter().collect()))
    }

    /// Suspends the running coroutine, whose resumer gets `value`. Gives what it is next resumed with.
    /// It must be the last step and give the result.
    ///
    /// It fails where the guest [cannot yield](crate::Caller::can_yield).
    pub fn suspend(&mut self, value: Term) -> Term {
        let inputs = self.temps([&value]);
        self.push(Step::Reenter(Reentry::Yield, inputs))
    }

    /// Finishes a coroutine that is not active, after running the
    /// [cleanups](crate::nodes::RootBuilder::try_cleanup) that its frames are in. Those of a suspended one
    /// catch null. It must be the last step and give the result, which is null.
    ///
    /// It fails with the last error of a cleanup, or else with the one that had ended the coroutine.
    pub fn close(&mut self, coroutine: Term) -> Term {
        let inputs = self.inputs("close", [(coroutine, Kinds::COROUTINE)]);
        self.push(Step::Reenter(Reentry::Close, inputs.into_iter().collect()))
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
