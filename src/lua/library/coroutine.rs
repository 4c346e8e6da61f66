//! `coroutine`.

use crate::lua::runtime::parts::Parts;
use tuber::nodes::{CoroutineStatus, Kinds, Operation};
use tuber::{Caller, Context, Error, Handle, Value};

use super::module::{Intrinsic, Module, native, pure, reading};
use crate::lua::operations::cache::case;
use crate::lua::runtime::Outcome;
use crate::lua::runtime::arguments::{Args, Arguments, with_args};
use crate::lua::runtime::builtin::Native;
use crate::lua::runtime::fault::failure;
use crate::lua::runtime::levels::{main_thread, running_thread};

/// How many coroutines may wait for each other. Each takes native stack.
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
        pure("status", |args| args.cx.symbol(status(args.cx, args.thread(1)?))),
    ]],
    intrinsics: &[&[
        ("create", reading(create)),
        (
            "why_not_resume",
            Intrinsic::Operation(|| {
                Operation::builder("why not resume", 1).with(case(
                    "any",
                    [Kinds::ANY],
                    |steps, thread| {
                        steps.reading(thread, |cx, thread| {
                            why_not_resume(&Arguments::new(cx, &thread))
                        })
                    },
                ))
            }),
        ),
        ("check_closing", reading(check_closing)),
        (
            "resume",
            Intrinsic::Operation(|| {
                Operation::builder("resume", 2).with(case(
                    "any",
                    [Kinds::COROUTINE, Kinds::ANY],
                    |steps, [thread, list]| steps.resume(thread, list),
                ))
            }),
        ),
        (
            "suspend",
            Intrinsic::Operation(|| {
                Operation::builder("yield", 1)
                    .with(case("any", [Kinds::ANY], |steps, [list]| steps.suspend(list)))
            }),
        ),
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

/// A message, or nil.
#[inline]
fn why_not_resume<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    let has_yielded = args.get(1).coroutine_status() == Some(CoroutineStatus::Suspended);
    if has_yielded && args.cx.coroutine_depth() < MAX_NESTING {
        return Ok(Value::NULL);
    }
    args.cx.symbol(match status(args.cx, args.get(1)) {
        "suspended" if args.cx.coroutine_depth() < MAX_NESTING => return Ok(Value::NULL),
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
