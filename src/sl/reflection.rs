//! The builtins that load code or reach into the stack.

use tuber::nodes::{Caller, Kind, Root};
use tuber::{Error, Handle, Source};

use super::builtin::reentering;
use super::errors::type_error;
use super::size::charge_parsing;
use super::text::{excerpt, text};

/// The builtins that show or change their callers' locals, or define code that might.
pub(super) const INSPECTING: [&str; 4] =
    ["stacktrace", "helloEqualsWorld", "eval", "defineFunction"];

pub(super) fn builtins() -> Vec<Root> {
    vec![
        reentering::<1>("defineFunction", |caller, operands| {
            expect_strings(caller, "defineFunction", operands)?;
            load_text(caller, "[defineFunction]", &operands[0])?;
            Ok(operands[0].clone())
        }),
        reentering::<2>("eval", eval),
        reentering::<0>("stacktrace", stacktrace),
        reentering::<0>("helloEqualsWorld", |caller, _| {
            let world = caller.scope(|cx| cx.string("world").map(|it| cx.keep(it)))?;
            caller.set_local(0, "hello", &world)?;
            Ok(world)
        }),
    ]
}

fn expect_strings(
    caller: &mut Caller<'_>,
    builtin: &str,
    operands: &[Handle],
) -> Result<(), Error> {
    if operands.iter().all(|operand| operand.kind() == Kind::String) {
        return Ok(());
    }
    caller.scope(|cx| {
        let values = operands.iter().map(|it| cx.value(it)).collect::<Result<Vec<_>, _>>()?;
        Err(type_error(cx, builtin, &values, None))
    })
}

/// Returns whether the code defines `main`.
fn load_text(caller: &mut Caller<'_>, name: &str, code: &Handle) -> Result<bool, Error> {
    let program = caller.scope(|cx| {
        let code = text(cx, cx.value(code)?)?;
        Source::check_size(name, code.len())?;
        // A source copies the text, twice if it has other line ends.
        let _copies = cx.charge_bytes(2 * code.len())?;
        cx.burn_fuel(code.len())?;
        cx.charge_work(4 * code.len())?;
        let source = Source::new(name, code);
        let _scratch = charge_parsing(cx, &source)?;
        super::parse(&source)
    })?;
    caller.load(&program)?;
    Ok(super::run::defines_main(&program))
}

fn eval(caller: &mut Caller<'_>, operands: &[Handle]) -> Result<Handle, Error> {
    expect_strings(caller, "eval", operands)?;
    let language = caller.scope(|cx| cx.value(&operands[0]).map(|it| excerpt(cx, it)))?;
    if language != "sl" {
        let message = format!("No language for id {language} found. Supported languages are: [sl]");
        return Err(Error::guest(message));
    }
    let defines_main = load_text(caller, "(eval)", &operands[1])?;
    let main = caller.global("main").filter(|_| defines_main);
    main.map_or(Ok(Handle::NULL), |main| caller.call(&main, &[]))
}

fn stacktrace(caller: &mut Caller<'_>, _: &[Handle]) -> Result<Handle, Error> {
    let (mut trace, mut scratch) = (String::new(), caller.scope(|cx| cx.charge_bytes(0))?);
    caller.for_each_frame(|cx, frame| {
        let mut append = |parts: &[&str]| {
            let bytes = parts.iter().map(|part| part.len()).sum();
            if trace.capacity() - trace.len() < bytes {
                let more = bytes.max(trace.len() / 4).max(256);
                cx.charge_more(&mut scratch, more)?;
                trace.reserve_exact(trace.capacity() - trace.len() + more);
            }
            cx.charge_work(bytes)?;
            trace.extend(parts.iter().copied());
            Ok::<(), Error>(())
        };
        append(&["\nFrame: root ", frame.function()])?;
        for (name, value) in frame.locals() {
            append(&[", ", name, "=", &text(cx, cx.value(value)?)?])?;
        }
        Ok(())
    })?;
    caller.scope(|cx| cx.string(trace.strip_prefix('\n').unwrap_or_default()).map(|it| cx.keep(it)))
}
