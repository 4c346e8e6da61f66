//! Turns each error into the value that Lua code catches, while the stack that raised it is still whole.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::ops::ControlFlow;

use tuber::{Caller, Context, Error, ErrorKind, Handle, Kind, Limit, Strand, Unyieldable, Value};

use super::arguments::{make, shown};
use super::buffer::joined;
use super::builtin::Builtin;
use super::fault::{Blame, Fault};
use super::levels::{Level, level, levels, place, with_frame};
use super::prototype::NameKind;
use super::state::State;
use super::value::{is_text, to_string, type_of};

/// How deeply message handlers may fail within each other.
const MAX_HANDLERS: u32 = 190;

const HANDLER_FAILED: &str = "error in error handling";

/// What will get an error.
enum Catcher {
    Host,
    /// `pcall`, or the resumer of a coroutine.
    Guest,
    Handler(Handle),
}

/// The latest errors of the host's that a guest has caught, each with the value that it got. If it raises that
/// value again, the host gets its own error back.
#[derive(Default)]
struct CaughtErrors(RefCell<VecDeque<(Handle, Error)>>);

impl CaughtErrors {
    const MOST: usize = 16;

    fn add(cx: &Context<'_>, value: &Handle, error: &Error) {
        if matches!(value.kind(), Kind::String | Kind::Object) {
            let mut caught = cx.state::<Self>().0.borrow_mut();
            caught.truncate(Self::MOST - 1);
            caught.push_front((value.clone(), error.clone()));
        }
    }

    fn original(cx: &Context<'_>, error: &Error) -> Option<Error> {
        let (thrown, caught) = (cx.value(error.thrown()?).ok()?, cx.state::<Self>().0.borrow());
        let found = caught.iter().find(|(value, _)| cx.value(value).is_ok_and(|it| it.is(thrown)));
        found.map(|(_, original)| original.clone())
    }
}

pub(crate) fn intercept(caller: &mut Caller<'_>, error: Error) -> Error {
    settle(caller, error).unwrap_or_else(|limit| limit)
}

/// The outer error is one that has happened meanwhile, and takes the place of the first.
fn settle(caller: &mut Caller<'_>, error: Error) -> Result<Error, Error> {
    let catcher = find_catcher(caller)?;
    let original = caller.scope(|cx| CaughtErrors::original(cx, &error));
    if let (Catcher::Host, Some(original)) = (&catcher, &original) {
        return Ok(original.clone());
    }
    match (error.kind(), &catcher) {
        (ErrorKind::Guest, _) => {}
        // The host gets its own errors, and the limits, as they are.
        (_, Catcher::Host) => return Ok(error),
        (ErrorKind::Host | ErrorKind::Conversion | ErrorKind::Limit(_), _) => {}
        _ => return Ok(error),
    }
    let has_overflowed = error.kind() == ErrorKind::Limit(Limit::CallDepth);
    let (handlers, has_handler_overflowed) = caller.scope(|cx| {
        let state = State::of(cx);
        state
            .has_handler_overflowed
            .update(|before| before || has_overflowed && state.handlers.get() > 0);
        (state.handlers.get(), state.has_handler_overflowed.get())
    });
    let cannot_handle = matches!(catcher, Catcher::Handler(_))
        && (has_handler_overflowed || handlers >= MAX_HANDLERS);
    let value = match &catcher {
        _ if cannot_handle || has_overflowed && handlers > 0 => {
            make(caller, |cx| cx.symbol(HANDLER_FAILED))?
        }
        Catcher::Handler(handler) => {
            let value = value_of(caller, &error)?;
            handle(caller, handler, value)?
        }
        _ => value_of(caller, &error)?,
    };
    let message = caller.scope(|cx| message_of(cx, cx.value(&value)?))?;
    let is_hosts = error.thrown().is_none()
        && error.host_error::<Fault>().is_none()
        && error.host_error::<Unyieldable>().is_none();
    if is_hosts && !matches!(catcher, Catcher::Host) && !matches!(error.kind(), ErrorKind::Limit(_))
    {
        caller.scope(|cx| CaughtErrors::add(cx, &value, &error));
    } else if let Some(original) = original {
        caller.scope(|cx| CaughtErrors::add(cx, &value, &original));
    }
    let error = error.into_guest(message).throwing(value);
    if !matches!(catcher, Catcher::Host) {
        return Ok(error.without_stack());
    }
    // The innermost frames may be those of builtins, which have no source to show.
    let location = levels(caller, Strand::Running, 0..4)?.iter().find_map(Level::location);
    Ok(location.into_iter().fold(error, Error::at))
}

fn find_catcher(caller: &mut Caller<'_>) -> Result<Catcher, Error> {
    let found = caller.walk_frames(Strand::Running, |frame| {
        if !frame.is_catching() {
            return ControlFlow::Continue(());
        }
        let position = frame.root().data::<Builtin>().and_then(|builtin| builtin.handler);
        // Such a builtin has all its arguments in its first slot.
        ControlFlow::Break(position.and_then(|position| Some((frame.local(0)?, position))))
    })?;
    caller.scope(|cx| {
        Ok(match found {
            Some(Some((arguments, position))) => {
                Catcher::Handler(cx.keep(cx.value(&arguments)?.as_list()[position - 1]))
            }
            None if cx.running_coroutine().is_none() => Catcher::Host,
            _ => Catcher::Guest,
        })
    })
}

fn handle(caller: &mut Caller<'_>, handler: &Handle, value: Handle) -> Result<Handle, Error> {
    caller.scope(|cx| State::of(cx).handlers.update(|count| count + 1));
    let outcome = caller.call(handler, &[value]);
    caller.scope(|cx| {
        let state = State::of(cx);
        state.handlers.update(|count| count - 1);
        state.has_handler_overflowed.update(|before| before && state.handlers.get() > 0);
        let results = cx.value(&outcome?)?;
        Ok(cx.keep(results.as_list().first().copied().unwrap_or(Value::NULL)))
    })
}

/// What the host reads of an error.
pub(crate) fn message_of<'a>(cx: &Context<'a>, value: Value<'a>) -> Result<String, Error> {
    let text = if is_text(value) { to_string(cx, value)? } else { None };
    let other = || format!("(error object is a {} value)", type_of(value).0);
    Ok(text.and_then(|text| cx.excerpt(text, 3900)).unwrap_or_else(other))
}

fn value_of(caller: &mut Caller<'_>, error: &Error) -> Result<Handle, Error> {
    let message = match (error.kind(), error.host_error()) {
        (ErrorKind::Limit(Limit::CallDepth), _) => "stack overflow",
        (ErrorKind::Limit(Limit::StringLength), _) => "string length overflow",
        (_, Some(Unyieldable::Outside)) => "attempt to yield from outside a coroutine",
        (_, Some(Unyieldable::Across)) => "attempt to yield across a C-call boundary",
        _ => error.message(),
    };
    let text = match (error.host_error::<Fault>().copied(), error.thrown()) {
        (Some(Fault::Raised { level }), Some(thrown))
            if level > 0 && thrown.kind() == Kind::String =>
        {
            let place = place_of(caller, level)?;
            return make(caller, |cx| {
                joined(cx, &[&place, cx.bytes(cx.value(thrown)?)?.unwrap_or_default()])
            });
        }
        (_, Some(thrown)) => return Ok(thrown.clone()),
        (Some(Fault::Raised { level }), None) => {
            [place_of(caller, level)?, message.into()].concat()
        }
        (Some(Fault::Argument(position)), None) => of_argument(caller, position, message)?,
        (Some(Fault::Operation { blame, rest }), None) => {
            of_operation(caller, message, blame, rest)?
        }
        (None, None) => of_operation(caller, message, Blame::Nothing, "")?,
    };
    make(caller, |cx| cx.byte_string(&text))
}

fn place_of(caller: &mut Caller<'_>, number: usize) -> Result<Vec<u8>, Error> {
    Ok(with_frame(caller, Strand::Running, number, |frame| place(frame.root(), frame.span()))?
        .unwrap_or_default())
}

fn of_argument(caller: &mut Caller<'_>, position: usize, reason: &str) -> Result<Vec<u8>, Error> {
    let builtin = level(caller, Strand::Running, 0)?;
    let (is_method, name) = match builtin.as_ref().map(|builtin| (builtin, builtin.name())) {
        Some((_, Some((kind, name)))) => (kind == NameKind::Method, Some(shown(name).into_owned())),
        Some((builtin, None)) => (false, caller.scope(|cx| builtin.exported_name(cx))?),
        None => (false, None),
    };
    let name = name.as_deref().unwrap_or("?");
    let message = match position - usize::from(is_method) {
        0 => format!("calling '{name}' on bad self ({reason})"),
        position => format!("bad argument #{position} to '{name}' ({reason})"),
    };
    Ok([place_of(caller, 1)?, message.into()].concat())
}

fn of_operation(
    caller: &mut Caller<'_>,
    start: &str,
    blame: Blame,
    rest: &str,
) -> Result<Vec<u8>, Error> {
    let level = level(caller, Strand::Running, 0)?;
    let Some((level, prototype)) = level.as_ref().and_then(|it| Some((it, it.prototype()?))) else {
        return Ok([start, rest].concat().into());
    };
    let place = if prototype.chunk.is_stripped { b"?:-1: ".to_vec() } else { level.place() };
    let name = prototype.names.find(level.span, blame);
    let name =
        name.map(|(kind, name)| [b" (", kind.word().as_bytes(), b" '", name, b"')"].concat());
    Ok([place, start.into(), name.unwrap_or_default(), rest.into()].concat())
}
