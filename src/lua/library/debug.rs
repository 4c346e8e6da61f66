//! `debug`.

use crate::lua::runtime::parts::Parts;
use std::cell::Cell;

use tuber::nodes::Root;
use tuber::{Caller, Context, Error, Handle, Kind, Value};

use super::module::{Module, native, pure};
use crate::lua::runtime::Outcome;
use crate::lua::runtime::arguments::{Args, Arguments, make, nothing, require, with_args};
use crate::lua::runtime::buffer::joined;
use crate::lua::runtime::builtin::{Builtin, Native};
use crate::lua::runtime::event::Event;
use crate::lua::runtime::fault::{bad_argument, failure};
use crate::lua::runtime::hooks::{Hook, hook_of};
use crate::lua::runtime::levels::{self, Level, running_thread};
use crate::lua::runtime::meta::{metatable, metatable_owner, set_metatable};
use crate::lua::runtime::prototype::{Prototype, short_name};
use crate::lua::runtime::state::{Shelf, State, event_key, grants, internal, set_field, shelf};
use crate::lua::runtime::traceback;
use crate::lua::runtime::value::{UpvalueId, is_function, is_nil, is_table, is_text};

pub(super) const MODULE: Module = Module {
    name: "debug",
    part: Parts::DEBUG,
    prelude: include_str!("prelude/debug.lua"),
    functions: &[&[
        native("gethook", Native::Acting(get_hook)),
        native("getinfo", Native::Reentering(get_info)),
        native("getlocal", Native::Reentering(get_local)),
        pure("getmetatable", |args| Ok(metatable(args.cx, args.any(1)?))),
        pure("getregistry", |args| Ok(shelf(args.cx, Shelf::Registry))),
        pure("getupvalue", get_upvalue),
        native("sethook", Native::Writing(set_hook)),
        native("setlocal", Native::Reentering(set_local)),
        native("setmetatable", Native::Writing(set_any_metatable)),
        native("setupvalue", Native::Reentering(set_upvalue)),
        pure("setuservalue", set_user_value),
        native("traceback", Native::Reentering(traceback)),
        native("upvalueid", Native::Writing(upvalue_id)),
        native("upvaluejoin", Native::Reentering(join_upvalues)),
    ]],
    intrinsics: &[],
    scripted: &[],
};

fn require_hooks(cx: &Context<'_>, what: &str) -> Result<(), Error> {
    if grants(cx).hooks {
        Ok(())
    } else {
        Err(failure(format!("{what} needs the flag --debug, or the host's grant of hooks")))
    }
}

/// The thread that may come first, and the position of the argument after it.
fn thread_and_next(args: Args<'_, '_>) -> (Option<Handle>, usize) {
    let thread = Some(args.get(1)).filter(|first| first.kind() == Kind::Coroutine);
    (thread.map(|thread| args.cx.keep(thread)), 1 + usize::from(thread.is_some()))
}

fn set_any_metatable<'a>(cx: &mut Context<'a>, values: &[Value<'a>]) -> Outcome<'a> {
    let args = &Arguments::new(cx, values);
    let (value, metatable) = (args.get(1), args.get(2));
    if values.len() < 2 || !is_nil(metatable) && !is_table(metatable) {
        return Err(args.mismatch(2, "nil or table"));
    }
    if is_table(value) {
        set_metatable(cx, value, metatable)
    } else {
        set_field(cx, shelf(cx, Shelf::Metatables), metatable_owner(value), metatable)
    }
    .map(|()| value)
}

/// No userdata has a user value.
fn set_user_value<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    if args.get(1).kind() != Kind::Foreign || args.get(1).as_foreign::<UpvalueId>().is_some() {
        return Err(args.mismatch(1, "userdata"));
    }
    args.any(2).map(|_| Value::NULL)
}

fn traceback(caller: &mut Caller<'_>, list: &Handle) -> Result<Handle, Error> {
    let (thread, message, first) = with_args(caller, list, |args| {
        let (thread, next) = thread_and_next(args);
        let is_running = thread.is_none() || args.get(1).is(running_thread(args.cx));
        let first = (is_nil(args.get(next)) || is_text(args.get(next)))
            .then(|| args.integer_or(next + 1, is_running.into()));
        Ok((thread, args.cx.keep(args.get(next)), first.transpose()?))
    })?;
    let Some(first) = first else { return Ok(message) };
    let strand = levels::strand(caller, thread.as_ref());
    let stack = traceback::traceback(caller, strand, usize::try_from(first).unwrap_or(usize::MAX))?;
    make(caller, |cx| {
        match Arguments::new(cx, &[cx.value(&message)?]).optional(1, Arguments::bytes)? {
            Some(message) => joined(cx, &[message, b"\n", &stack]),
            None => cx.byte_string(&stack),
        }
    })
}

fn get_info(caller: &mut Caller<'_>, list: &Handle) -> Result<Handle, Error> {
    let (thread, options, subject) = with_args(caller, list, |args| {
        let (thread, next) = thread_and_next(args);
        let options = args.bytes_or(next + 1, b"flnSrtu")?;
        args.cx.charge_work(10 * options.len())?;
        require(!options.starts_with(b">"), next + 1, "invalid option '>'")?;
        require(
            options.iter().all(|option| b"flnSrtuL".contains(option)),
            next + 1,
            "invalid option",
        )?;
        let options: Vec<_> =
            b"SlunrtLf".iter().copied().filter(|option| options.contains(option)).collect();
        let subject = if is_function(args.get(next)) {
            Ok(args.cx.keep(args.get(next)))
        } else {
            Err(args.integer(next)?)
        };
        Ok((thread, options, subject))
    })?;
    let (function, level) = match subject {
        Ok(function) => (function, None),
        Err(number) => {
            let strand = levels::strand(caller, thread.as_ref());
            let Some(level) =
                levels::level(caller, strand, usize::try_from(number).unwrap_or(usize::MAX))?
            else {
                return Ok(Handle::NULL);
            };
            (level.function.clone().unwrap_or(Handle::NULL), Some(level))
        }
    };
    make(caller, |cx| {
        let (function, info) = (cx.value(&function)?, cx.new_object());
        let root = level.as_ref().map(|level| level.root.clone()).or(function.root());
        for option in options {
            for (name, value) in
                describe(cx, option, function, root.as_ref().and_then(Root::data), level.as_ref())?
            {
                set_field(cx, info, name, value)?;
            }
        }
        Ok(info)
    })
}

/// The fields that one option of `getinfo` asks for.
fn describe<'a>(
    cx: &mut Context<'a>,
    option: u8,
    function: Value<'a>,
    prototype: Option<&Prototype>,
    level: Option<&Level>,
) -> Result<Vec<(&'static str, Value<'a>)>, Error> {
    let int = |count: usize| Value::from(count as i32);
    Ok(match option {
        b'S' => {
            let (name, lines) = prototype.map_or((&b"=[C]"[..], [-1; 2]), |it| {
                (&it.chunk.name, it.lines.map(|line| line as i32))
            });
            let what = prototype.map_or("C", |it| if it.lines[0] == 0 { "main" } else { "Lua" });
            vec![
                ("source", cx.byte_string(name)?),
                ("short_src", cx.byte_string(&short_name(name))?),
                ("linedefined", lines[0].into()),
                ("lastlinedefined", lines[1].into()),
                ("what", cx.symbol(what)?),
            ]
        }
        b'l' => vec![("currentline", level.and_then(Level::line).map_or((-1).into(), int))],
        b'u' => vec![
            (
                "nups",
                int((0..).take_while(|&index| upvalue_name(function, index).is_some()).count()),
            ),
            ("nparams", int(prototype.map_or(0, |it| it.parameters))),
            ("isvararg", prototype.is_none_or(|it| it.varargs.is_some()).into()),
        ],
        b'n' => match level.and_then(Level::name) {
            Some((kind, name)) => {
                vec![("name", cx.byte_string(name)?), ("namewhat", cx.symbol(kind.word())?)]
            }
            None => vec![("namewhat", cx.symbol("")?)],
        },
        b'r' => vec![("ftransfer", 0.into()), ("ntransfer", 0.into())],
        b't' => vec![("istailcall", level.is_some_and(|level| level.is_tail_called).into())],
        b'L' => {
            let Some(prototype) = prototype else { return Ok(Vec::new()) };
            let lines = cx.new_object();
            for line in prototype
                .active
                .iter()
                .filter_map(|&offset| prototype.chunk.line_at(offset as usize))
            {
                cx.set(lines, int(line), true.into())?;
            }
            vec![("activelines", lines)]
        }
        _ => vec![("func", function)],
    })
}

/// Where a frame has a local or an extra argument.
enum Place {
    Slot(usize),
    /// The slot of the list, and the index in it.
    Vararg(usize, usize),
}

/// The arguments of `getlocal` and `setlocal`.
struct LocalRequest {
    thread: Option<Handle>,
    level: usize,
    /// The position of the level among the arguments.
    position: usize,
    number: i64,
}

impl LocalRequest {
    fn read(args: Args<'_, '_>, what: &str) -> Result<Self, Error> {
        let (thread, position) = thread_and_next(args);
        let (level, number) = (
            usize::try_from(args.integer(position)?).unwrap_or(usize::MAX),
            args.integer(position + 1)?,
        );
        require_hooks(args.cx, what).map(|()| Self { thread, level, position, number })
    }

    /// The local's name, its place, and what the slot of that holds.
    fn find(&self, caller: &mut Caller<'_>) -> Result<Option<(String, Place, Handle)>, Error> {
        let strand = levels::strand(caller, self.thread.as_ref());
        let found = levels::with_frame(caller, strand, self.level, |frame| {
            let (prototype, offset) = (frame.root().data::<Prototype>()?, frame.span().start());
            let (name, place @ (Place::Slot(slot) | Place::Vararg(slot, _))) = if self.number < 0 {
                (
                    "(vararg)".to_owned(),
                    Place::Vararg(prototype.varargs?, self.number.unsigned_abs() as usize - 1),
                )
            } else {
                let local = prototype
                    .locals
                    .iter()
                    .filter(|local| local.scope.contains(&offset))
                    .nth((self.number as usize).checked_sub(1)?)?;
                (
                    if prototype.chunk.is_stripped { "(temporary)" } else { &local.name }
                        .to_owned(),
                    Place::Slot(local.slot),
                )
            };
            Some((name, place, frame.local(slot).unwrap_or(Handle::NULL)))
        })?;
        found.ok_or_else(|| bad_argument(self.position, "level out of range"))
    }
}

fn get_local(caller: &mut Caller<'_>, list: &Handle) -> Result<Handle, Error> {
    let request =
        with_args(caller, list, |args| {
            let next = thread_and_next(args).1;
            let Some(root) = args.get(next).root() else {
                return LocalRequest::read(args, "debug.getlocal").map(Ok);
            };
            let number = args.integer(next + 1)?;
            let prototype = root
                .data::<Prototype>()
                .filter(|it| (1..=it.parameters as i64).contains(&number) && !it.chunk.is_stripped);
            Ok(Err(args.cx.keep(prototype.map_or(Ok(Value::NULL), |it| {
                args.cx.string(&it.locals[number as usize - 1].name)
            })?)))
        })?;
    let found = match request {
        Ok(request) => request.find(caller)?,
        Err(parameter) => return Ok(parameter),
    };
    let Some((name, place, content)) = found else { return Ok(Handle::NULL) };
    make(caller, |cx| {
        let content = cx.value(&content)?;
        let value = if let Place::Vararg(_, index) = place {
            content.as_list().get(index).copied()
        } else {
            Some(content)
        };
        value.map_or(Ok(Value::NULL), |value| cx.tuple(&[cx.string(&name)?, value]))
    })
}

fn set_local(caller: &mut Caller<'_>, list: &Handle) -> Result<Handle, Error> {
    let request = with_args(caller, list, |args| LocalRequest::read(args, "debug.setlocal"))?;
    let Some((name, place, content)) = request.find(caller)? else { return Ok(Handle::NULL) };
    let change = with_args(caller, list, |args| {
        let (value, content) = (args.any(request.position + 2)?, args.cx.value(&content)?);
        Ok(match place {
            Place::Slot(slot) => Some((slot, args.cx.keep(value))),
            Place::Vararg(_, index) if index >= content.as_list().len() => None,
            Place::Vararg(slot, index) => {
                let mut values = content.as_list().to_vec();
                values[index] = value;
                Some((slot, args.cx.keep(args.cx.tuple(&values)?)))
            }
        })
    })?;
    let Some((slot, value)) = change else { return Ok(Handle::NULL) };
    let strand = levels::strand(caller, request.thread.as_ref());
    levels::with_frame(caller, strand, request.level, |frame| frame.set_local(slot, &value))?
        .transpose()?;
    make(caller, |cx| cx.string(&name))
}

/// `None` if the function has no upvalue at this index that a guest may know of.
fn upvalue_name(function: Value<'_>, index: usize) -> Option<String> {
    let root = function.captured(index).and(function.root())?;
    match root.data::<Prototype>() {
        Some(prototype) if prototype.chunk.is_stripped => Some("(no name)".to_owned()),
        Some(prototype) => Some(prototype.upvalues[index].to_string()),
        None => root.data::<Builtin>()?.is_closure.then(String::new),
    }
}

/// The function at this position, and the index and the name of the upvalue whose number follows it.
fn upvalue<'a>(
    args: Args<'_, 'a>,
    position: usize,
) -> Result<(Value<'a>, Option<(usize, String)>), Error> {
    let (number, function) = (args.integer(position + 1)?, args.function(position)?);
    let index = usize::try_from(number).ok().and_then(|number| number.checked_sub(1));
    Ok((function, index.and_then(|index| Some((index, upvalue_name(function, index)?)))))
}

fn is_builtin(function: Value<'_>) -> bool {
    function.root().is_none_or(|root| root.data::<Prototype>().is_none())
}

/// What a builtin has captured is the library's own, so it reads as nil and cannot be changed.
fn get_upvalue<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    let (function, Some((index, name))) = upvalue(args, 1)? else { return nothing(args.cx) };
    args.cx.tuple(&[
        args.cx.string(&name)?,
        function.captured(index).filter(|_| !is_builtin(function)).unwrap_or(Value::NULL),
    ])
}

fn set_upvalue(caller: &mut Caller<'_>, list: &Handle) -> Result<Handle, Error> {
    let (function, found, value) = with_args(caller, list, |args| {
        let (value, (function, found)) = (args.any(3)?, upvalue(args, 1)?);
        Ok((args.cx.keep(function), found.filter(|_| !is_builtin(function)), args.cx.keep(value)))
    })?;
    let Some((index, name)) = found else { return make(caller, |cx| nothing(cx)) };
    caller.set_captured(&function, index, &value)?;
    make(caller, |cx| cx.string(&name))
}

fn upvalue_id<'a>(cx: &mut Context<'a>, values: &[Value<'a>]) -> Outcome<'a> {
    let (function, found) = upvalue(&Arguments::new(cx, values), 1)?;
    let Some(identity) = found.and_then(|(index, _)| cx.capture_identity(function, index)) else {
        return Ok(Value::NULL);
    };
    let (known, key) = (internal(cx, "upvalue_ids"), cx.int(identity.cast_signed()));
    let id = cx.get(known, key).unwrap_or_else(|| cx.foreign(UpvalueId));
    cx.set(known, key, id).map(|()| id)
}

fn join_upvalues(caller: &mut Caller<'_>, list: &Handle) -> Result<Handle, Error> {
    let [own, other] = with_args(caller, list, |args| {
        let read = |position| {
            let (function, found) = upvalue(args, position)?;
            let (index, _) =
                found.ok_or_else(|| bad_argument(position + 1, "invalid upvalue index"))?;
            require(!is_builtin(function), position, "Lua function expected")
                .map(|()| (args.cx.keep(function), index))
        };
        Ok([read(1)?, read(3)?])
    })?;
    caller.share_captured((&own.0, own.1), (&other.0, other.1))?;
    make(caller, |cx| nothing(cx))
}

fn set_hook<'a>(cx: &mut Context<'a>, values: &[Value<'a>]) -> Outcome<'a> {
    let args = &Arguments::new(cx, values);
    let next = thread_and_next(args).1;
    let thread = if next > 1 { args.get(1) } else { running_thread(cx) };
    let mut entry = Value::NULL;
    if !is_nil(args.get(next)) {
        let (mask, function, period) =
            (args.bytes(next + 1)?, args.function(next)?, args.integer_or(next + 2, 0)?);
        require_hooks(cx, "debug.sethook")?;
        let [calls, returns, lines] =
            [b'c', b'r', b'l'].map(|letter| mask.iter().take(100).any(|&it| it == letter));
        let hook = Hook {
            calls,
            returns,
            lines,
            period: period.clamp(0, i32::MAX.into()) as u32,
            elapsed: Cell::new(0),
        };
        entry = cx.tuple(&[function, cx.foreign(hook)])?;

        if !State::of(cx).has_hooks.replace(true) {
            let weak_keys = cx.new_record(&[(event_key(cx, Event::Mode), cx.symbol("k")?)])?;
            set_metatable(cx, internal(cx, "hooks"), weak_keys)?;
        }
    }
    cx.set(internal(cx, "hooks"), thread, entry)?;
    nothing(cx)
}

fn get_hook<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    let thread = if thread_and_next(args).1 > 1 { args.get(1) } else { running_thread(args.cx) };
    let Some((function, hook)) = hook_of(args.cx, thread) else { return Ok(Value::NULL) };
    let mask: String = [(hook.calls, 'c'), (hook.returns, 'r'), (hook.lines, 'l')]
        .into_iter()
        .filter_map(|(is_on, letter)| is_on.then_some(letter))
        .collect();
    args.cx.tuple(&[function, args.cx.string(&mask)?, args.cx.int(hook.period.into())])
}
