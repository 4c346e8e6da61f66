//! The builtins that load code or reach into the stack.

use tuber::nodes::{Caller, Root};
use tuber::{Error, Handle, Program, Source, ToGuest};

use super::builtin::reentering;
use super::errors::type_error;
use super::state::{CodeWeight, State};
use super::text::text;

/// The builtins that show or change their callers' locals, or define code that might.
pub(super) const INSPECTING: [&str; 4] =
    ["stacktrace", "helloEqualsWorld", "eval", "defineFunction"];

pub(super) fn builtins() -> Vec<Root> {
    vec![
        reentering::<1>("defineFunction", |caller, operands| {
            let [code] = strings(caller, "defineFunction", operands)?;
            load_text(caller, "[defineFunction]", code)?;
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

/// The texts of a builtin's operands, which must all be strings.
fn strings<const N: usize>(
    caller: &mut Caller<'_>,
    builtin: &str,
    operands: &[Handle],
) -> Result<[String; N], Error> {
    caller.scope(|cx| {
        let values = operands.iter().map(|it| cx.value(it)).collect::<Result<Vec<_>, _>>()?;
        let texts: Vec<_> =
            values.iter().filter_map(|&it| cx.text(it).map(str::to_owned)).collect();
        texts.try_into().map_err(|_| type_error(cx, builtin, &values, None))
    })
}

fn load_text(caller: &mut Caller<'_>, name: &str, code: String) -> Result<Program, Error> {
    Source::check_size(name, code.len())?;
    let weight = caller.scope(|cx| CodeWeight(code.len()).into_guest(cx).map(|it| cx.keep(it)))?;
    let program = super::parse(&Source::new(name, code))?;
    caller.load(&program)?;
    let weights = program.functions().map(|root| (root.name().to_owned(), weight.clone()));
    caller.scope(|cx| cx.state::<State>().code_weights.borrow_mut().extend(weights));
    Ok(program)
}

fn eval(caller: &mut Caller<'_>, operands: &[Handle]) -> Result<Handle, Error> {
    let [language, code] = strings(caller, "eval", operands)?;
    if language != "sl" {
        let message = format!("No language for id {language} found. Supported languages are: [sl]");
        return Err(Error::guest(message));
    }
    let program = load_text(caller, "(eval)", code)?;
    let main = caller.global("main").filter(|_| super::run::defines_main(&program));
    main.map_or(Ok(Handle::NULL), |main| caller.call(&main, &[]))
}

fn stacktrace(caller: &mut Caller<'_>, _: &[Handle]) -> Result<Handle, Error> {
    let frames = caller.frames();
    caller.scope(|cx| {
        let mut trace = cx.string("")?;
        for (depth, frame) in frames.iter().enumerate() {
            let separator = if depth == 0 { "" } else { "\n" };
            let mut append =
                |part: &str| cx.concatenate(trace, cx.string(part)?).map(|it| trace = it);
            append(&format!("{separator}Frame: root {}", frame.function()))?;
            for (name, value) in frame.locals() {
                append(&format!(", {name}={}", text(cx, cx.value(value)?)))?;
            }
        }
        Ok(cx.keep(trace))
    })
}
