//! Builtins that test the runtime itself: they ask what is compiled, split and inlined.
//!
//! ```
//! use tuber::{Engine, Source, sl};
//!
//! let code = r#"function main() { return getOption("TruffleSplittingMaxCalleeSize"); }"#;
//! let mut engine = Engine::default();
//! engine.load(sl::runtime_builtins::program())?;
//! engine.load(&sl::parse(&Source::new("size.sl", code))?)?;
//! let main = engine.global("main").unwrap();
//! assert_eq!(engine.call(&main, &[])?.as_int(), Some(100));
//! # Ok::<(), tuber::Error>(())
//! ```

use std::sync::LazyLock;

use tuber::nodes::{Caller, Context, Kind, Value};
use tuber::targets::{CallTarget, OptionValue, TargetView};
use tuber::{Error, Handle, Program};

use super::builtin::{builtin, program_of, reading, reentering};
use super::errors::type_error;
use super::text::text;

const MAX_CALLS_UNTIL_OPTIMIZED: usize = 10_000;
const MAX_DUMMY_NODES: i64 = 1_000_000;

/// The builtins, to be loaded before the program that uses them. They let a guest change the
/// engine's options, so they are not for guests that the host does not trust.
pub fn program() -> &'static Program {
    static PROGRAM: LazyLock<Program> = LazyLock::new(|| {
        let roots = [
            reading("assertTrue", |cx, operands| assert(cx, "assertTrue", true, operands)),
            reading("assertFalse", |cx, operands| assert(cx, "assertFalse", false, operands)),
            reentering::<1>("getOption", get_option),
            reentering::<2>("setOption", set_option),
            reentering::<1>("disableSplitting", disable_splitting),
            reentering::<1>("isOptimized", is_optimized),
            reentering::<2>("waitForOptimization", wait_for_optimization),
            reentering::<2>("callUntilOptimized", call_until_optimized),
            reentering::<3>("isInlined", is_inlined),
            reentering::<1>("generateDummyNodes", generate_dummy_nodes),
            reentering::<2>("callFunctionsWith", call_functions_with),
            reentering::<1>("deoptimizeWhenCompiled", deoptimize_when_compiled),
            builtin("isCompilationConstant", |steps, [value]| steps.is_compilation_constant(value)),
            // The compiler calls a Rust function, and never looks into it.
            reading("testTruffleBoundary01", |_, []| Ok(Value::NULL)),
        ];
        program_of(roots)
    });
    &PROGRAM
}

fn assert<'a>(
    cx: &Context<'a>,
    name: &str,
    expected: bool,
    operands @ [condition, message]: [Value<'a>; 2],
) -> Result<Value<'a>, Error> {
    let message = if message.kind() == Kind::Null { Some("") } else { cx.try_text(message)? };
    match condition.as_bool().zip(message) {
        Some((actual, _)) if actual == expected => Ok(condition),
        Some((_, message)) => Err(Error::guest(message)),
        None => Err(type_error(cx, name, &operands, None)),
    }
}

/// One call of a builtin, for reading its operands.
struct Call<'c>(&'static str, &'c [Handle]);

impl Call<'_> {
    fn misuse(&self, caller: &mut Caller<'_>) -> Error {
        caller.scope(|cx| {
            let operands: Vec<_> = self.1.iter().filter_map(|it| cx.value(it).ok()).collect();
            type_error(cx, self.0, &operands, None)
        })
    }

    fn string(&self, caller: &mut Caller<'_>, index: usize) -> Result<String, Error> {
        let string = caller.scope(|cx| Some(cx.text(cx.value(&self.1[index]).ok()?)?.to_owned()));
        string.ok_or_else(|| self.misuse(caller))
    }

    fn target(&self, caller: &mut Caller<'_>, index: usize) -> Result<CallTarget, Error> {
        caller.targets().of_function(&self.1[index]).map_err(|_| self.misuse(caller))
    }
}

/// Visits the target and each of its clones.
fn with_clones<R>(
    caller: &mut Caller<'_>,
    target: &CallTarget,
    mut visit: impl FnMut(&mut TargetView<'_>) -> R,
) -> Result<Vec<R>, Error> {
    let mut targets = caller.targets();
    let clones = targets.target(target)?.clones();
    std::iter::once(target).chain(&clones).map(|it| Ok(visit(&mut targets.target(it)?))).collect()
}

fn get_option(caller: &mut Caller<'_>, operands: &[Handle]) -> Result<Handle, Error> {
    let name = Call("getOption", operands).string(caller, 0)?;
    let value = caller.targets().option(&name);
    caller.scope(|cx| {
        Ok(cx.keep(match value {
            None => Value::NULL,
            Some(OptionValue::Bool(value)) => value.into(),
            Some(OptionValue::Count(count)) => cx.int(count.into()),
            // SL has no fractions.
            Some(other) => cx.string(&other.to_string())?,
        }))
    })
}

fn set_option(caller: &mut Caller<'_>, operands: &[Handle]) -> Result<Handle, Error> {
    let name = Call("setOption", operands).string(caller, 0)?;
    let value =
        caller.scope(|cx| cx.value(&operands[1]).and_then(|it| Ok(text(cx, it)?.into_owned())))?;
    let mut targets = caller.targets();
    if targets.option(&name).is_some() {
        targets.set_option(&name, &value).map_err(|error| Error::guest(error.message()))?;
    }
    Ok(operands[1].clone())
}

fn disable_splitting(caller: &mut Caller<'_>, operands: &[Handle]) -> Result<Handle, Error> {
    let mut target = match operands[0].kind() {
        Kind::Null => running(caller, "disableSplitting")?,
        _ => Call("disableSplitting", operands).target(caller, 0)?,
    };
    while let Some(source) = caller.targets().target(&target)?.source() {
        target = source;
    }
    with_clones(caller, &target, |target| target.set_cloning_allowed(false))?;
    Ok(operands[0].clone())
}

fn running(caller: &mut Caller<'_>, builtin: &str) -> Result<CallTarget, Error> {
    caller.targets().running().ok_or_else(|| Error::guest(format!("{builtin}: there is no caller")))
}

fn is_optimized(caller: &mut Caller<'_>, operands: &[Handle]) -> Result<Handle, Error> {
    let target = Call("isOptimized", operands).target(caller, 0)?;
    Ok(with_clones(caller, &target, |target| target.is_compiled())?.contains(&true).into())
}

/// This thread does the work that no other has begun, so the time limit is not needed.
fn wait_for_optimization(caller: &mut Caller<'_>, operands: &[Handle]) -> Result<Handle, Error> {
    let call = Call("waitForOptimization", operands);
    if !matches!(operands[1].kind(), Kind::Null | Kind::Int) {
        return Err(call.misuse(caller));
    }
    let target = call.target(caller, 0)?;
    check_compilations(caller, &target).map(|()| operands[0].clone())
}

fn check_compilations(caller: &mut Caller<'_>, target: &CallTarget) -> Result<(), Error> {
    caller.targets().wait_for_compilations();
    let failed = with_clones(caller, target, |it| it.has_failed_to_compile().then(|| it.name()))?;
    let failed = failed.into_iter().flatten().next();
    failed.map_or(Ok(()), |name| Err(Error::guest(format!("Function {name} cannot be compiled."))))
}

fn call_until_optimized(caller: &mut Caller<'_>, operands: &[Handle]) -> Result<Handle, Error> {
    let target = Call("callUntilOptimized", operands).target(caller, 0)?;
    for _ in 0..MAX_CALLS_UNTIL_OPTIMIZED {
        caller.targets().wait_for_compilations();
        if caller.targets().target(&target)?.is_compiled() {
            break;
        }
        caller.targets().target(&target)?.call(&[])?;
    }
    check_compilations(caller, &target)?;
    let mut targets = caller.targets();
    let mut target = targets.target(&target)?;
    target.call(&[])?;
    if !target.is_compiled() && operands[1].as_bool() != Some(false) {
        return Err(Error::guest(format!("Function {} is not optimized.", target.name())));
    }
    Ok(operands[0].clone())
}

fn is_inlined(caller: &mut Caller<'_>, operands: &[Handle]) -> Result<Handle, Error> {
    let call = Call("isInlined", operands);
    let (root, parent, callee) =
        (call.target(caller, 0)?, call.target(caller, 1)?, call.target(caller, 2)?);
    let plans = with_clones(caller, &root, |target| target.inlining_plan())?;
    let calls = plans.into_iter().flatten().flatten();
    let mut answers = calls
        .filter(|call| (call.caller(), call.callee()) == (parent.id(), callee.id()))
        .map(|call| call.is_inlined());
    match answers.next() {
        None => Err(Error::guest("isInlined: no compiled code has such a call.")),
        Some(first) if answers.all(|it| it == first) => Ok(first.into()),
        Some(_) => Err(Error::guest("isInlined: some of the calls are inlined, and some are not.")),
    }
}

fn generate_dummy_nodes(caller: &mut Caller<'_>, operands: &[Handle]) -> Result<Handle, Error> {
    let size = operands[0].as_int().filter(|size| (0..=MAX_DUMMY_NODES).contains(size));
    let size = size.ok_or_else(|| Call("generateDummyNodes", operands).misuse(caller))?;
    let target = running(caller, "generateDummyNodes")?;
    let mut targets = caller.targets();
    let mut target = targets.target(&target)?;
    if let Some(body) = target.nodes().first() {
        target.replace(body, "generateDummyNodes", |tree| {
            // The root and the block are two of them.
            let inert: Vec<_> = (2..size).map(|_| tree.null()).collect();
            tree.block(&inert)
        })?;
    }
    Ok(Handle::NULL)
}

fn call_functions_with(caller: &mut Caller<'_>, operands: &[Handle]) -> Result<Handle, Error> {
    let call = Call("callFunctionsWith", operands);
    let (prefix, harness) = (call.string(caller, 0)?, call.target(caller, 1)?);
    let mut targets = caller.targets();
    let file = targets.target(&harness)?.root().source().clone();
    let mut functions = Vec::new();
    for (name, function) in targets.named_functions() {
        let target = targets.of_function(&function)?;
        if name.starts_with(&prefix) && *targets.target(&target)?.root().source() == file {
            functions.push(function);
        }
    }
    if functions.is_empty() {
        return Err(Error::guest(format!("No function's name starts with \"{prefix}\".")));
    }
    for function in functions {
        caller.call(&operands[1], &[function])?;
    }
    Ok(Handle::NULL)
}

fn deoptimize_when_compiled(caller: &mut Caller<'_>, operands: &[Handle]) -> Result<Handle, Error> {
    let is_wanted = operands[0].as_bool();
    let is_wanted =
        is_wanted.ok_or_else(|| Call("deoptimizeWhenCompiled", operands).misuse(caller))?;
    if is_wanted && caller.targets().deoptimize() {
        caller.scope(|cx| cx.write("[deoptimizeWhenCompiled]\n"))?;
    }
    Ok(Handle::NULL)
}
