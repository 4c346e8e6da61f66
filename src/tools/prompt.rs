//! Reads inputs from a terminal or a pipe, and has a language evaluate them.

use std::collections::VecDeque;
use std::fmt;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use rustyline::error::ReadlineError;
use rustyline::{Config, DefaultEditor};
use tuber::nodes::RootBuilder;
use tuber::{Engine, Error, ErrorKind, Program, Source};

const HISTORY_ENTRIES: usize = 1000;

/// A language's prompt on the standard streams, with line editing, history and input over several
/// lines. It needs the feature `prompt`.
///
/// Ctrl-C drops the input that is being typed. For it to stop an evaluation too, the program's
/// handler of that signal must use [`Engine::interrupt_handle`].
///
/// ```
/// use tuber::sl::prompt::{evaluate, is_incomplete};
///
/// let mut engine = tuber::Engine::default();
/// engine.grant_output(std::io::stdout());
/// tuber::tools::Prompt::new(is_incomplete, evaluate).run(&mut engine)?;
/// # Ok::<(), tuber::Error>(())
/// ```
pub struct Prompt<'p> {
    is_incomplete: Box<dyn Fn(&str) -> bool + 'p>,
    evaluate: Box<Evaluate<'p>>,
    history: Option<PathBuf>,
    continuation: &'p str,
}

type Evaluate<'p> = dyn FnMut(&mut Engine, &Source) -> Result<Option<String>, Error> + 'p;

impl<'p> Prompt<'p> {
    /// `is_incomplete` says whether a text needs more lines. `evaluate` runs an input, and may
    /// give a result to show.
    pub fn new(
        is_incomplete: impl Fn(&str) -> bool + 'p,
        evaluate: impl FnMut(&mut Engine, &Source) -> Result<Option<String>, Error> + 'p,
    ) -> Self {
        Self {
            is_incomplete: Box::new(is_incomplete),
            evaluate: Box::new(evaluate),
            history: None,
            continuation: ". ",
        }
    }

    /// Keeps the history in this file from one run to the next, if it can be written.
    #[must_use]
    pub fn history(self, file: impl Into<PathBuf>) -> Self {
        Self { history: Some(file.into()), ..self }
    }

    /// Shows this sign before each further line of an input, in place of `. `.
    #[must_use]
    pub fn continuation(self, sign: &'p str) -> Self {
        Self { continuation: sign, ..self }
    }

    /// Evaluates inputs until standard input ends. An input's error goes to standard error, and
    /// the prompt goes on.
    ///
    /// # Errors
    /// If the guest asks to exit, or a stream fails.
    pub fn run(mut self, engine: &mut Engine) -> Result<(), Error> {
        let config = Config::builder().max_history_size(HISTORY_ENTRIES).map_err(stream_error)?;
        let mut editor = DefaultEditor::with_config(config.build()).map_err(stream_error)?;
        // There is no such file at first.
        self.history.iter().for_each(|file| _ = editor.load_history(file));
        let nothing = program_that_does_nothing()?;
        let (mut number, mut unread) = (0_u64, VecDeque::new());
        while let Some(text) = self.read(&mut editor, &mut unread)? {
            _ = editor.add_history_entry(text.trim_end());
            self.history.iter().for_each(|file| _ = editor.append_history(file));
            number += 1;
            // Takes an interrupt that came too late for the evaluation that it was meant for.
            _ = engine.load(&nothing);
            let outcome = (self.evaluate)(engine, &Source::new(format!("input {number}"), text));
            engine.flush_output()?;
            end_line(&mut editor)?;
            match outcome {
                Ok(result) => result.iter().try_for_each(|it| writeln!(io::stdout(), "{it}"))?,
                Err(error) if matches!(error.kind(), ErrorKind::Exit(_) | ErrorKind::Io(_)) => {
                    return Err(error);
                }
                Err(error) => _ = io::stderr().write_all(error.report().as_bytes()),
            }
        }
        Ok(())
    }

    /// The next input that is not blank. The last one may be incomplete.
    fn read(
        &self,
        editor: &mut DefaultEditor,
        unread: &mut VecDeque<String>,
    ) -> Result<Option<String>, Error> {
        let mut text = String::new();
        loop {
            let sign = if text.is_empty() { "> " } else { self.continuation };
            match next_line(editor, unread, sign) {
                Ok(line) if text.is_empty() && line.trim().is_empty() => {}
                Ok(line) => {
                    text += &line;
                    if !(self.is_incomplete)(&text) {
                        return Ok(Some(text));
                    }
                    text.push('\n');
                }
                Err(ReadlineError::Interrupted) => text.clear(),
                Err(ReadlineError::Eof) => return Ok(Some(text).filter(|it| !it.is_empty())),
                Err(ReadlineError::Io(error)) if error.kind() == io::ErrorKind::InvalidData => {
                    _ = writeln!(io::stderr(), "The input is not UTF-8");
                    text.clear();
                }
                Err(error) => return Err(stream_error(error)),
            }
        }
    }
}

impl fmt::Debug for Prompt<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Prompt").field("history", &self.history).finish_non_exhaustive()
    }
}

/// The editor does not end a line from a pipe at a carriage return alone.
fn next_line(
    editor: &mut DefaultEditor,
    unread: &mut VecDeque<String>,
    sign: &str,
) -> Result<String, ReadlineError> {
    if unread.is_empty() {
        let lines = editor.readline(if io::stdin().is_terminal() { sign } else { "" })?;
        unread.extend(lines.split_terminator('\r').map(str::to_owned));
    }
    Ok(unread.pop_front().unwrap_or_default())
}

/// Starts a new line unless the cursor is at the start of one, since the editor would erase what the
/// guest has printed there. A row of spaces wraps only if it begins further right.
fn end_line(editor: &mut DefaultEditor) -> io::Result<()> {
    let is_editing =
        io::stdin().is_terminal() && std::env::var_os("TERM").is_none_or(|it| it != "dumb");
    let Some((columns, _)) = editor.dimensions().filter(|_| is_editing) else { return Ok(()) };
    write!(io::stdout(), "{:1$}\r", "", usize::from(columns))?;
    io::stdout().flush()
}

fn stream_error(error: ReadlineError) -> Error {
    io::Error::other(error.to_string()).into()
}

fn program_that_does_nothing() -> Result<Program, Error> {
    let mut tree = RootBuilder::new("prompt", &Source::new("prompt", ""));
    let null = tree.null();
    Program::builder().entry(tree.finish(null)?).build()
}
