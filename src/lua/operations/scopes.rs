//! What happens as control enters and leaves a piece of code: closing variables, and telling hooks.

use tuber::nodes::{Kinds, Operation, OperationBuilder, Specialization};
use tuber::{Handle, Value};

use super::cache::{CACHE_LIMIT, case, delegate, metamethod};
use crate::lua::runtime::event::Event;
use crate::lua::runtime::fault::{Blame, bad_operation};
use crate::lua::runtime::hooks::{self, HookEvent};
use crate::lua::runtime::meta::{self, prepare_call};

/// Gives its operand, which is neither nil nor false.
pub(super) fn check_closable() -> OperationBuilder {
    let by_shape = Specialization::cached("by shape", CACHE_LIMIT, |miss| {
        let value = miss.operand(0);
        metamethod(miss, value, Event::Close)?.map(|_| value)
    });
    let any = case("any", [Kinds::ANY], |steps, value| {
        steps.trying(value, |cx, [value]| {
            Ok(meta::metamethod(cx, value, Event::Close).map(|_| value))
        })
    });
    Operation::builder("closable", 1).named().with(by_shape).with(any).fallback(|_, failure| {
        let name = failure.name().unwrap_or("?");
        bad_operation(format!("variable '{name}' got a non-closable value"), Blame::Nothing)
    })
}

pub(super) fn close() -> OperationBuilder {
    let by_shape = Specialization::cached("by shape", CACHE_LIMIT, |miss| {
        let [value, error] = miss.expect_operands([Kinds::ANY; 2]);
        let handler = metamethod(miss, value, Event::Close)??;
        miss.call(handler, &[value, error])
    });
    let any = case("any", [Kinds::ANY; 2], |steps, operands| {
        delegate(steps, operands, |cx, [value, error]| {
            let handler = meta::metamethod(cx, value, Event::Close).unwrap_or(Value::NULL);
            prepare_call(cx, handler, &[value, error]).map(Some)
        })
    });
    Operation::builder("close", 2).with(by_shape).with(any.megamorphic())
}

pub(super) fn is_hooked() -> OperationBuilder {
    Operation::builder("is hooked", 0).with(case("any", [], |steps, []| {
        steps.reading([], |cx, []| Ok(hooks::is_listening(cx).into()))
    }))
}

pub(super) fn tell_hook(event: HookEvent) -> OperationBuilder {
    Operation::builder("hook", 1).with(case("any", [Kinds::ANY], move |steps, line| {
        steps.reentering(&line, move |caller, line| {
            hooks::tell(caller, event, &line[0]).map(|()| Handle::NULL)
        })
    }))
}
