//! How a run ended, as lines that lead to the source.

use tuber::nodes::Role;
use tuber::{Error, ErrorKind, Limit, Location, Source, Span, StackEntry};

use super::Inspection;

/// How many entries of a long stack are shown at either end.
const SHOWN_ENTRIES: usize = 20;

pub(super) struct Outcome {
    /// Such as `Failed`.
    pub(super) headline: String,
    pub(super) is_success: bool,
    pub(super) location: Option<Location>,
    /// Those of the message, and then those of the stack.
    pub(super) lines: Vec<(String, Option<Location>)>,
}

impl Inspection {
    /// Has the page say how the run ended: for an error, with its message, its stack and links to their lines.
    ///
    /// ```
    /// use tuber::tools::Recorder;
    /// use tuber::{Engine, Source, sl};
    ///
    /// let program = sl::parse(&Source::new("zero.sl", "function main() { return 1 / 0; }"))?;
    /// let mut engine = Engine::default();
    /// let recorder = Recorder::start(&mut engine);
    /// let outcome = sl::run(&mut engine, &program);
    /// let mut inspection = recorder.finish(&mut engine)?;
    /// inspection.set_outcome(outcome.as_ref().copied());
    /// assert!(inspection.to_html("zero.sl").contains("Failed"));
    /// # Ok::<(), tuber::Error>(())
    /// ```
    pub fn set_outcome(&mut self, outcome: Result<(), &Error>) {
        let plain = |headline, is_success| Outcome {
            headline,
            is_success,
            location: None,
            lines: Vec::new(),
        };
        self.outcome = Some(match outcome.map_err(|error| (error, error.kind())) {
            Ok(()) | Err((_, ErrorKind::Exit(0))) => plain("Ran to its end".into(), true),
            Err((_, ErrorKind::Exit(status))) => {
                plain(format!("Exited with status {status}"), false)
            }
            Err((error, _)) => self.failure(error),
        });
    }

    fn failure(&self, error: &Error) -> Outcome {
        let headline = match error.kind() {
            ErrorKind::Syntax => "Did not parse",
            ErrorKind::Limit(Limit::Time) => "Ran out of time",
            ErrorKind::Limit(Limit::Heap) => "Ran out of memory",
            ErrorKind::Limit(Limit::Fuel) => "Ran out of fuel",
            ErrorKind::Limit(Limit::Interrupt) => "Was interrupted",
            ErrorKind::Limit(_) => "Reached a limit",
            _ => "Failed",
        };
        let (own, library): (Vec<_>, Vec<_>) = self.targets.iter().partition(|it| it.is_programs());
        let own: Vec<_> = own.iter().map(|target| target.root.source()).collect();
        let is_shown = |location: &&Location| {
            let source = location.source();
            own.contains(&source) || library.iter().all(|target| target.root.source() != source)
        };
        let message =
            error.message().lines().map(|line| (line.trim().to_owned(), named_place(line, &own)));
        let mut lines: Vec<_> = message.collect();
        let is_internal = |entry: &&StackEntry| {
            let mut roots = library.iter().map(|target| &target.root);
            !is_shown(&entry.location())
                && roots
                    .any(|root| root.role() == Role::Internal && root.name() == entry.function())
        };
        let stack: Vec<_> = error.stack().iter().filter(|entry| !is_internal(entry)).collect();
        let mut omitted = error.omitted_calls();
        for (index, entry) in stack.iter().enumerate() {
            if index >= SHOWN_ENTRIES && index + SHOWN_ENTRIES < stack.len() {
                omitted += entry.count();
                continue;
            }
            if index >= SHOWN_ENTRIES && omitted > 0 {
                lines.push((format!("... {} more calls", std::mem::take(&mut omitted)), None));
            }
            let times = if entry.count() > 1 {
                format!(" ({} times)", entry.count())
            } else {
                String::new()
            };
            let location = Some(entry.location()).filter(is_shown).cloned();
            lines.push((format!("in {}{times}", entry.function()), location));
        }
        let first = || lines.iter().find_map(|(_, location)| location.clone());
        let location = error.location().filter(is_shown).cloned().or_else(first);
        Outcome { headline: headline.into(), is_success: false, location, lines }
    }
}

/// The line that a text starts by naming as `FILE:LINE:`, as those of a language's own traceback do. The
/// file's name may have lost its start to `...`.
fn named_place(text: &str, sources: &[&Source]) -> Option<Location> {
    let text = text.trim_start();
    text.match_indices(':').take(4).find_map(|(colon, _)| {
        let (name, line) =
            (&text[..colon], text[colon + 1..].split_once(':')?.0.parse::<usize>().ok()?);
        let is_named =
            |own: &str| name.strip_prefix("...").map_or(own == name, |end| own.ends_with(end));
        let source = sources.iter().rfind(|source| is_named(source.name()))?;
        let before = source.text().split_inclusive('\n').take(line.checked_sub(1)?);
        let start = before.map(str::len).sum();
        Some(source.location(Span::new(start, start))).filter(|found| found.line() == line)
    })
}
