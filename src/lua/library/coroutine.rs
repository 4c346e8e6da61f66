//! `coroutine`.

use crate::lua::runtime::parts::Parts;
use tuber::nodes::{
    CoroutineStatus, Kinds, Miss, Operation, OperationBuilder, Specialization, Steps, Term,
};
use tuber::{Caller, Context, Error, Handle, Value};

use super::module::{Intrinsic, Module, native, pure, reading};
use crate::lua::operations::cache::case;
use crate::lua::runtime::Outcome;
use crate::lua::runtime::arguments::{Args, Arguments, with_args};
use crate::lua::runtime::builtin::{CallSite, Native};
use crate::lua::runtime::fault::failure;
use crate::lua::runtime::levels::{main_thread, running_thread};

/// No coroutine starts above so many that wait for each other, as in PUC Lua.
const MAX_NESTING: usize = 195;

pub(super) const MODULE: Module = Module {
    name: "coroutine",
    part: Parts::COROUTINE,
    prelude: include_str!("prelude/coroutine.lua"),
    functions: &[&[
        pure("create", create),
        native("isyieldable", Native::Reentering(is_yieldable)),
        pure("running", |args| {
            args.cx.tuple(&[running_thread(args.cx), args.cx.running_coroutine().is_none().into()])
        }),
        pure("status", |args| Ok(args.cx.name(status(args.cx, args.thread(1)?))))
            .inlined(inline_status),
    ]],
    intrinsics: &[&[
        ("create", reading(create)),
        ("why_not_resume", Intrinsic::Operation(why_not_resume)),
        ("check_closing", reading(check_closing)),
        ("resume", Intrinsic::Operation(resume)),
        ("suspend", Intrinsic::Operation(suspend)),
        (
            "close",
            Intrinsic::Operation(|| {
                Operation::builder("close", 1).with(case(
                    "any",
                    [Kinds::COROUTINE],
                    |steps, [thread]| steps.close(thread),
                ))
            }),
        ),
    ]],
    scripted: &[],
};

fn create<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    args.cx.coroutine(args.function(1)?)
}

fn status<'a>(cx: &Context<'a>, thread: Value<'a>) -> &'static str {
    match thread.coroutine_status() {
        Some(CoroutineStatus::Suspended) => "suspended",
        Some(CoroutineStatus::New) if !thread.is(main_thread(cx)) => "suspended",
        Some(CoroutineStatus::New | CoroutineStatus::Active) if thread.is(running_thread(cx)) => {
            "running"
        }
        Some(CoroutineStatus::New | CoroutineStatus::Active) => "normal",
        _ => "dead",
    }
}

fn inline_status(miss: &mut Miss<'_, '_>, site: &CallSite<'_>) -> Option<Term> {
    let (cx, thread) = (miss.context(), miss.expect(*site.arguments.first()?, Kinds::COROUTINE));
    let seen = miss.value(thread)?;
    // What it is called in the others depends on which thread is running.
    let known = seen
        .coroutine_status()
        .filter(|it| !matches!(it, CoroutineStatus::New | CoroutineStatus::Active))?;
    let is_same = miss.has_status(thread, known);
    miss.expect_true(is_same);
    Some(miss.constant(cx.symbol(status(cx, seen)).ok()?))
}

/// Declines unless the list has one value. That needs no tuple, which a switch would have to allocate.
fn only_value(steps: &mut Steps, list: Term) -> Term {
    let (count, one) = (steps.count(list), steps.int(1));
    let is_single = steps.same(count, one);
    steps.expect_true(is_single);
    steps.pick(list, 0)
}

fn resume() -> OperationBuilder {
    const OPERANDS: [Kinds; 2] = [Kinds::COROUTINE, Kinds::ANY];
    let single = case("one value", OPERANDS, |steps, [thread, list]| {
        let value = only_value(steps, list);
        steps.resume(thread, value)
    });
    let any = case("any", OPERANDS, |steps, [thread, list]| steps.resume(thread, list));
    Operation::builder("resume", 2).with(single.keep_if_declined()).with(any)
}

fn suspend() -> OperationBuilder {
    let single = case("one value", [Kinds::ANY], |steps, [list]| {
        let value = only_value(steps, list);
        steps.suspend(value)
    });
    let any = case("any", [Kinds::ANY], |steps, [list]| steps.suspend(list));
    Operation::builder("yield", 1).with(single.keep_if_declined()).with(any)
}

/// Gives a message, or nil.
fn why_not_resume() -> OperationBuilder {
    let suspended = case("suspended", [Kinds::COROUTINE], |steps, [thread]| {
        let is_suspended = steps.has_status(thread, CoroutineStatus::Suspended);
        steps.expect_true(is_suspended);
        steps.null()
    });
    let new =
        Specialization::cached("new", 1, |miss| {
            let [thread] = miss.expect_operands([Kinds::COROUTINE]);
            let main = miss.constant(main_thread(miss.context()));
            let (is_new, is_main) =
                (miss.has_status(thread, CoroutineStatus::New), miss.same(thread, main));
            miss.expect_true(is_new);
            miss.expect_false(is_main);
            Some(miss.trying([], |cx, []| {
                Ok((cx.coroutine_depth() < MAX_NESTING).then_some(Value::NULL))
            }))
        });
    let any = case("any", [Kinds::ANY], |steps, thread| {
        steps.reading(thread, |cx, thread| refusal(&Arguments::new(cx, &thread)))
    });
    Operation::builder("why not resume", 1).with(suspended).with(new).with(any)
}

fn refusal<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    let has_yielded = args.get(1).coroutine_status() == Some(CoroutineStatus::Suspended);
    args.cx.symbol(match status(args.cx, args.get(1)) {
        "suspended" if has_yielded || args.cx.coroutine_depth() < MAX_NESTING => {
            return Ok(Value::NULL);
        }
        "suspended" => "C stack overflow",
        "dead" => "cannot resume dead coroutine",
        _ => "cannot resume non-suspended coroutine",
    })
}

fn check_closing<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    match status(args.cx, args.thread(1)?) {
        status @ ("running" | "normal") => {
            Err(failure(format!("cannot close a {status} coroutine")))
        }
        _ if args.cx.coroutine_depth() >= MAX_NESTING => Err(failure("C stack overflow")),
        _ => args.thread(1),
    }
}

fn is_yieldable(caller: &mut Caller<'_>, list: &Handle) -> Result<Handle, Error> {
    let of_another = with_args(caller, list, |args| {
        let thread = if args.values.is_empty() { running_thread(args.cx) } else { args.thread(1)? };
        Ok((!thread.is(running_thread(args.cx))).then(|| !thread.is(main_thread(args.cx))))
    })?;
    Ok(of_another.unwrap_or_else(|| caller.can_yield()).into())
}
