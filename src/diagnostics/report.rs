//! An error as a person reads it.

use std::fmt::Write;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use super::{Error, Location, StackEntry, shortened};

/// How many entries of a long stack are shown at its top and at its bottom.
const SHOWN_ENTRIES: (usize, usize) = (12, 6);
/// Far more than is shown of a line. Rendering takes memory for every marked byte.
const MAX_MARKED_BYTES: usize = 4096;
const MAX_NAME_BYTES: usize = 200;

impl Error {
    /// The message, an empty line, the source line with the place marked, and the guest stack.
    #[must_use]
    pub fn report(&self) -> String {
        let mut report = format!("{self}\n");
        if let Some(location) = self.location() {
            report += &format!("\n{}\n", excerpt(location));
        }
        let stack = self.stack();
        let (top, rest) = stack.split_at(SHOWN_ENTRIES.0.min(stack.len()));
        let (folded, bottom) = rest.split_at(rest.len().saturating_sub(SHOWN_ENTRIES.1));
        for entry in top {
            write_entry(&mut report, entry);
        }
        if !folded.is_empty() {
            let count = folded.iter().map(StackEntry::count).sum::<usize>() + self.omitted_calls();
            _ = writeln!(report, "  ... {count} more calls");
        }
        for entry in bottom {
            write_entry(&mut report, entry);
        }
        report
    }
}

fn write_entry(report: &mut String, entry: &StackEntry) {
    _ = write!(
        report,
        "  in {}, {}",
        shortened(entry.function(), MAX_NAME_BYTES),
        entry.location()
    );
    if entry.count() > 1 {
        _ = write!(report, " ({} times)", entry.count());
    }
    report.push('\n');
}

fn excerpt(location: &Location) -> String {
    let (line_start, span) = (location.line_start(), location.span());
    let line = location.source().text()[line_start..].lines().next().unwrap_or_default();
    let end = span.end().min(span.start() + MAX_MARKED_BYTES);
    let marked = span.start() - line_start..line.floor_char_boundary(end - line_start);
    let snippet = Snippet::source(line)
        .line_start(location.line())
        .path(location.source().name())
        .annotation(AnnotationKind::Primary.span(marked));
    Renderer::plain().render(&[Group::with_level(Level::ERROR).element(snippet)])
}
