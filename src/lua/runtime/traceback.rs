//! The stack as text.

use tuber::{Caller, Context, Error, Strand};

use super::levels::{self, Level};
use super::prototype::short_name;

/// How many levels of a deep stack are shown at its top, and at its bottom.
const SHOWN: (usize, usize) = (10, 11);

pub(crate) fn traceback(
    caller: &mut Caller<'_>,
    strand: Strand<'_>,
    first: usize,
) -> Result<Vec<u8>, Error> {
    let count = levels::count(caller, strand)?;
    let is_long = count.saturating_sub(first) > SHOWN.0 + SHOWN.1 + 1;
    let top = levels::levels(caller, strand, first..if is_long { first + SHOWN.0 } else { count })?;
    let bottom =
        if is_long { levels::levels(caller, strand, count - SHOWN.1..count)? } else { Vec::new() };
    caller.scope(|cx| {
        let mut text = b"stack traceback:".to_vec();
        top.iter().try_for_each(|level| describe(cx, level, &mut text))?;
        if is_long {
            let skipped = count - first - SHOWN.0 - SHOWN.1 - 1;
            text.extend(format!("\n\t...\t(skipping {skipped} levels)").bytes());
        }
        bottom.iter().try_for_each(|level| describe(cx, level, &mut text))?;
        Ok(text)
    })
}

fn describe(cx: &Context<'_>, level: &Level, text: &mut Vec<u8>) -> Result<(), Error> {
    let chunk = level.prototype().map_or_else(|| b"[C]".to_vec(), |it| short_name(&it.chunk.name));
    let line = level.line().map_or(String::new(), |line| format!(":{line}"));
    let function = match (level.exported_name(cx)?, level.name(), level.prototype()) {
        (Some(name), ..) => format!("function '{name}'").into(),
        (_, Some((kind, name)), _) => [kind.word().as_bytes(), b" '", name, b"'"].concat(),
        (.., None) => b"?".to_vec(),
        (.., Some(prototype)) => match prototype.lines[0] {
            0 => b"main chunk".to_vec(),
            line => [b"function <", &chunk[..], format!(":{line}>").as_bytes()].concat(),
        },
    };
    text.extend([b"\n\t", &chunk[..], line.as_bytes(), b": in ", &function].concat());
    if level.is_tail_called {
        text.extend(b"\n\t(...tail calls...)");
    }
    Ok(())
}
