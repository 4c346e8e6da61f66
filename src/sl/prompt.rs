//! SimpleLanguage at a prompt, where statements need no function around them and variables last
//! from one input to the next.
//!
//! ```
//! use tuber::sl::prompt::evaluate;
//! use tuber::{Engine, Source};
//!
//! let mut engine = Engine::default();
//! assert_eq!(evaluate(&mut engine, &Source::new("first", "x = 6;"))?, None);
//! assert_eq!(evaluate(&mut engine, &Source::new("second", "x * 7"))?.unwrap(), "42");
//! # Ok::<(), tuber::Error>(())
//! ```

use bumpalo::Bump;
use tuber::nodes::Kind;
use tuber::{Engine, Error, Source};

use super::syntax::{Form, Input, Suffix};
use super::{parser, text, translate};

/// Defines the input's functions and runs its statements. If it ends with an expression and no
/// `;`, gives that value as text, unless it is null or was just printed.
///
/// # Errors
/// A syntax error, or what the statements failed with. What they assigned until then stays.
pub fn evaluate(engine: &mut Engine, source: &Source) -> Result<Option<String>, Error> {
    let scratch = Bump::new();
    let input = parser::parse_input(source, &scratch)?;
    let program = super::program_of(source, &input.file)?;
    let result = engine.load(&program.entry(translate::input(source, &input)?).build()?)?;
    engine.scope(|cx| {
        let result = cx.value(&result)?;
        let is_shown = result.kind() != Kind::Null && !prints_its_result(&input);
        if !is_shown {
            return Ok(None);
        }
        let text = text::display(cx, result)?;
        Ok(Some(if result.kind() == Kind::String {
            format!("\"{text}\"")
        } else {
            text.into_owned()
        }))
    })
}

/// Whether more lines should follow: `text` has an open block, or its only fault is that it ends too
/// soon. So the rest of a function with a mistake in it is not taken for statements to run.
pub fn is_incomplete(text: &str) -> bool {
    if has_open_block(text) {
        return true;
    }
    let source = Source::new("", text);
    let Err(error) = parser::parse_input(&source, &Bump::new()) else { return false };
    let rest = error.location().map(|location| &source.text()[location.span().start()..]);
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with("/*"))
}

/// The lexer would stop at a mistake.
fn has_open_block(mut text: &str) -> bool {
    let mut depth = 0_usize;
    while let Some(start) = text.find(['{', '}', '"', '/']) {
        let (mark, rest) = text[start..].split_at(1);
        let after = match (mark, rest.as_bytes().first()) {
            ("\"", _) => rest.split_once(['"', '\n']),
            ("/", Some(b'/')) => rest.split_once('\n'),
            ("/", Some(b'*')) => rest[1..].split_once("*/"),
            _ => Some((mark, rest)),
        };
        depth = (depth + usize::from(mark == "{")).saturating_sub(usize::from(mark == "}"));
        text = after.unwrap_or_default().1;
    }
    depth > 0
}

fn prints_its_result(input: &Input<'_>) -> bool {
    let form = input.result.map(|result| result.form);
    matches!(form, Some(Form::Name("print" | "println", _, [(Suffix::Call(_), _)])))
}
