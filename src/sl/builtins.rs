//! SL's builtin functions. Each is an operation with one specialization, so a call site runs it
//! in place.

use std::sync::LazyLock;

use tuber::nodes::{
    Caller, Context, Kind, Kinds, Operation, Root, Specialization, Steps, Term, Value,
};
use tuber::{Error, ErrorKind, Handle, Program, Source, ToGuest};

use super::data_builtins;
use super::operations::build;
use super::state::{CodeWeight, State, Type};
use super::text::{display, print_line, text, type_error, undefined_function};

/// The builtins that show or change their callers' locals, or define code that might.
pub(super) const INSPECTING: [&str; 4] =
    ["stacktrace", "helloEqualsWorld", "eval", "defineFunction"];

const FUNCTIONS: Kinds = Kinds::FUNCTION.union(Kinds::UNDEFINED_FUNCTION);

pub(super) fn library() -> &'static Program {
    static LIBRARY: LazyLock<Program> = LazyLock::new(|| {
        let roots = values().into_iter().chain(outside()).chain(reflection());
        let roots = roots.chain(data_builtins::objects()).chain(data_builtins::strings());
        roots.fold(Program::builder(), |it, root| it.function(root)).build().expect("none captures")
    });
    &LIBRARY
}

pub(super) fn builtin<const N: usize>(
    name: &str,
    describe: impl Fn(&mut Steps, [Term; N]) -> Term + Send + Sync + 'static,
) -> Root {
    let only = Specialization::new(name, move |steps| {
        let operands = steps.expect_operands([Kinds::ANY; N]);
        describe(steps, operands)
    });
    Root::builtin(&build(Operation::builder(name, N).with(only))).expect("its arity is fixed")
}

pub(super) fn reading<const N: usize, F>(name: &str, function: F) -> Root
where
    F: for<'a> Fn(&Context<'a>, [Value<'a>; N]) -> Result<Value<'a>, Error>,
    F: Copy + Send + Sync + 'static,
{
    builtin(name, move |steps, operands| steps.reading(operands, function))
}

pub(super) fn reentering<const N: usize>(
    name: &str,
    function: fn(&mut Caller<'_>, &[Handle]) -> Result<Handle, Error>,
) -> Root {
    builtin::<N>(name, move |steps, operands| steps.reentering(&operands, function))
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
        reading("hasSize", |cx, [value]| Ok(cx.array_length(value).is_some().into())),
        reading("getSize", |cx, [value]| {
            let length = cx
                .array_length(value)
                .ok_or_else(|| Error::guest("Element is not a valid array."))?;
            Ok(cx.int(length as i64))
        }),
    ]
}

/// The builtins that reach outside the guest.
fn outside() -> Vec<Root> {
    vec![
        reading("println", |cx, [value]| print_line(cx, value).map(|()| value)),
        reading("print", |cx, [value]| cx.write(&display(cx, value)).map(|()| value)),
        reading("error", |cx, [value]| {
            Err(Error::guest(display(cx, value)).throwing(cx.keep(value)))
        }),
        reading("readln", |cx, []| cx.string(&cx.read_line()?.unwrap_or_default())),
        reading("nanoTime", |cx, []| {
            let time =
                cx.clock().ok_or_else(|| Error::guest("nanoTime: the host grants no clock"))?;
            Ok(cx.int(time.as_nanos().try_into().unwrap_or(i64::MAX)))
        }),
        reading("import", |cx, [name]| {
            let name = cx.text(name).ok_or_else(|| type_error(cx, "import", &[name], None))?;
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

fn reflection() -> Vec<Root> {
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
    let main = caller.global("main").filter(|_| super::defines_main(&program));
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
