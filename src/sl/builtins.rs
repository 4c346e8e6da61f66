//! SL's library, and its builtins for values, input and output.

use std::sync::LazyLock;

use tuber::nodes::{Kind, Kinds, Root, Value};
use tuber::{Error, ErrorKind, Program};

use super::builtin::{builtin, program_of, reading};
use super::errors::{raised, type_error, undefined_function};
use super::state::State;
use super::text::{display, print_line};
use super::types::Type;
use super::{data_builtins, reflection};

const FUNCTIONS: Kinds = Kinds::FUNCTION.union(Kinds::UNDEFINED_FUNCTION);

pub(super) fn library() -> &'static Program {
    static LIBRARY: LazyLock<Program> = LazyLock::new(|| {
        let roots = values().into_iter().chain(outside()).chain(reflection::builtins());
        program_of(roots.chain(data_builtins::objects()).chain(data_builtins::strings()))
    });
    &LIBRARY
}

fn values() -> Vec<Root> {
    vec![
        builtin("new", |steps, []| steps.new_object()),
        builtin("isNull", |steps, [value]| steps.is(value, Kinds::NULL)),
        builtin("isExecutable", |steps, [value]| steps.is(value, FUNCTIONS)),
        builtin("wrapPrimitive", |_, [value]| value),
        reading("typeOf", |cx, [value]| Type::of(value).map_or(Ok(Value::NULL), |it| it.value(cx))),
        reading("isInstance", |cx, operands @ [wanted, value]| {
            let wanted =
                wanted.as_foreign().ok_or_else(|| type_error(cx, "isInstance", &operands, None))?;
            Ok((Type::of(value) == Some(*wanted)).into())
        }),
        reading("hasSize", |cx, [value]| {
            Ok((cx.is_host_list(value) || cx.array_length(value).is_some()).into())
        }),
        reading("getSize", |cx, [value]| {
            let of_host = cx.host_length(value)?.filter(|_| cx.is_host_list(value));
            let length = of_host
                .or_else(|| cx.array_length(value))
                .ok_or_else(|| Error::guest("Element is not a valid array."))?;
            Ok(cx.int(length as i64))
        }),
    ]
}

/// The builtins that reach outside the guest.
fn outside() -> Vec<Root> {
    vec![
        reading("println", |cx, [value]| print_line(cx, value).map(|()| value)),
        reading("print", |cx, [value]| cx.write(&display(cx, value)?).map(|()| value)),
        reading("error", |cx, [value]| Err(raised(cx, value))),
        reading("readln", |cx, []| {
            let line = cx.read_line()?.unwrap_or_default();
            let _scratch = cx.charge_bytes(line.len())?;
            cx.string(&line)
        }),
        reading("nanoTime", |cx, []| {
            let time =
                cx.clock().ok_or_else(|| Error::guest("nanoTime: the host grants no clock"))?;
            Ok(cx.int(time.as_nanos().try_into().unwrap_or(i64::MAX)))
        }),
        reading("import", |cx, [name]| {
            let name = cx.try_text(name)?.ok_or_else(|| type_error(cx, "import", &[name], None))?;
            cx.charge_work(name.len())?;
            cx.state::<State>()
                .exports
                .borrow()
                .get(name)
                .map_or(Ok(Value::NULL), |it| cx.value(it))
        }),
        builtin("registerShutdownHook", |steps, operands| {
            steps.writing(operands, |cx, [hook]| match hook.kind() {
                Kind::Function => State::add_shutdown_hook(cx, hook).map(|()| Value::NULL),
                Kind::UndefinedFunction => Err(undefined_function(cx, hook)),
                _ => Err(type_error(cx, "registerShutdownHook", &[hook], None)),
            })
        }),
        reading("exit", |cx, [status]| match status.as_int().and_then(|it| it.try_into().ok()) {
            Some(status) => {
                Err(Error::new(ErrorKind::Exit(status), format!("Exited with status {status}")))
            }
            None => Err(type_error(cx, "exit", &[status], None)),
        }),
    ]
}
