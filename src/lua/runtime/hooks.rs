//! Calls the function of `debug.sethook`, from code that was translated to tell of its events.

use std::cell::Cell;

use tuber::{Caller, Context, Error, Handle, Strand, Value};

use super::levels::{running_thread, with_frame};
use super::state::{State, internal};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum HookEvent {
    Call,
    Return,
    /// The first statement on a line, or the first after a jump back.
    Line,
    /// Any other statement.
    Statement,
}

impl HookEvent {
    pub(crate) const ALL: [Self; 4] = [Self::Call, Self::Return, Self::Line, Self::Statement];
}

/// The table of hooks has a tuple of a function and one of these for each thread.
pub(crate) struct Hook {
    pub(crate) calls: bool,
    pub(crate) returns: bool,
    pub(crate) lines: bool,
    /// After how many statements it is called, if at all.
    pub(crate) period: u32,
    pub(crate) elapsed: Cell<u32>,
}

pub(crate) fn hook_of<'a>(cx: &Context<'a>, thread: Value<'a>) -> Option<(Value<'a>, &'a Hook)> {
    let &[function, hook] = cx.get(internal(cx, "hooks"), thread)?.as_tuple()? else { return None };
    Some((function, hook.as_foreign()?))
}

pub(crate) fn is_listening(cx: &Context<'_>) -> bool {
    let state = State::of(cx);
    state.has_hooks.get() && !state.is_in_hook.get() && !state.is_finalizing.get()
}

pub(crate) fn tell(caller: &mut Caller<'_>, event: HookEvent, line: &Handle) -> Result<(), Error> {
    let Some((function, is_wanted, is_due)) = caller.scope(|cx| {
        let (function, hook) = hook_of(cx, running_thread(cx))?;
        let (is_wanted, counts) = match event {
            HookEvent::Call => (hook.calls, false),
            HookEvent::Return => (hook.returns, false),
            HookEvent::Line => (hook.lines, true),
            HookEvent::Statement => (false, true),
        };
        let counts = counts && hook.period > 0;
        hook.elapsed.update(|elapsed| if counts { (elapsed + 1) % hook.period } else { elapsed });
        Some((cx.keep(function), is_wanted, counts && hook.elapsed.get() == 0))
    }) else {
        return Ok(());
    };
    if is_due {
        call(caller, &function, "count", &Handle::NULL)?;
    }
    let name = match event {
        _ if !is_wanted => return Ok(()),
        HookEvent::Call
            if with_frame(caller, Strand::Running, 0, |it| it.is_tail_called())? == Some(true) =>
        {
            "tail call"
        }
        HookEvent::Call => "call",
        HookEvent::Return => "return",
        HookEvent::Line | HookEvent::Statement => "line",
    };
    call(caller, &function, name, line)
}

fn call(caller: &mut Caller<'_>, hook: &Handle, event: &str, line: &Handle) -> Result<(), Error> {
    let (helper, event) = caller.scope(|cx| {
        let event = cx.keep(cx.symbol(event)?);
        State::of(cx).is_in_hook.set(true);
        Ok::<_, Error>((cx.keep(internal(cx, "call_hook")), event))
    })?;
    let outcome = caller.call(&helper, &[hook.clone(), event, line.clone()]);
    caller.scope(|cx| State::of(cx).is_in_hook.set(false));
    outcome.map(drop)
}
