//! Finds mistakes without running anything.

use std::collections::HashMap;

use tuber::nodes::{UndefinedName, shortened_name};
use tuber::{Engine, Error, Program, UndefinedCall};

use super::suggestion::suggestion;

/// An error for each of [`Engine::undefined_calls`], which suggests a near name if there is one,
/// and for each of [`Engine::undefined_operands`], in the order of the source.
///
/// ```
/// use tuber::{Engine, Source, sl, tools};
///
/// let program = sl::parse(&Source::new("typo.sl", "function main() { pritnln(1); }"))?;
/// let errors = tools::check(&mut Engine::default(), &program);
/// assert_eq!(errors[0].message(), "Undefined function: pritnln; did you mean `println`?");
/// # Ok::<(), tuber::Error>(())
/// ```
pub fn check(engine: &mut Engine, program: &Program) -> Vec<Error> {
    let (calls, hosted) = (engine.undefined_calls(program), engine.targets().named_functions());
    let mut known = program.defined_names();
    known.extend(hosted.iter().map(|(name, _)| name.as_str()));
    let mut hints = HashMap::new();
    let error = |call: &UndefinedCall| {
        let name = call.function();
        let hint = hints.entry(name.to_owned());
        let hint = hint.or_insert_with(|| suggestion(name, known.iter().copied()));
        let name = shortened_name(name);
        Error::guest(format!("Undefined function: {name}{hint}")).at(call.location().clone())
    };
    let mut errors: Vec<_> = calls.iter().map(error).collect();
    errors.extend(engine.undefined_operands(program).iter().map(UndefinedName::to_error));
    errors.sort_by_key(|error| error.location().map(|location| location.span().start()));
    errors
}
