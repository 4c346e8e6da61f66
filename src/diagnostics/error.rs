//! The one error type.

use std::borrow::Cow;
use std::sync::Arc;
use std::{fmt, io};

use super::Location;
use crate::heap::Handle;

const MAX_MESSAGE_BYTES: usize = 4000;

/// The text, or its start and its size.
pub(crate) fn shortened(text: &str, max_bytes: usize) -> Cow<'_, str> {
    if text.len() <= max_bytes {
        return text.into();
    }
    format!("{}... ({} bytes)", &text[..text.floor_char_boundary(max_bytes)], text.len()).into()
}

/// What went wrong in building, parsing or running a guest program.
///
/// It displays as its message alone; [`Error::report`] adds the source line and the guest stack.
///
/// ```
/// use tuber::{Engine, ErrorKind, Source, sl};
///
/// let mut engine = Engine::default();
/// engine.load(&sl::parse(&Source::new("a.sl", "function share(n) {\n  return 100 / n;\n}"))?)?;
/// let error = engine.function::<(i64,), i64>("share")?.call(&mut engine, (0,)).unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::Guest);
/// assert_eq!(error.location().unwrap().line(), 2);
/// assert_eq!(error.stack()[0].function(), "share");
/// # Ok::<(), tuber::Error>(())
/// ```
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    message: String,
    location: Option<Location>,
    stack: Option<Vec<StackEntry>>,
    omitted_calls: usize,
    thrown: Option<Handle>,
    cause: Option<Arc<dyn std::error::Error + Send + Sync>>,
    progress: Progress,
}

/// What has been done about an error on its way out.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Progress {
    pub(crate) is_intercepted: bool,
    /// Whether it is known not to end the coroutine that it is in.
    pub(crate) is_routed: bool,
    /// Whether it closes a coroutine, so that only cleanups see it.
    pub(crate) skips_catches: bool,
}

/// The cause of an [`Error`]. A guest can catch only [`ErrorKind::Guest`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Source text could not be decoded or parsed.
    Syntax,
    /// The running program failed or threw a value.
    Guest,
    /// A limit was reached.
    Limit(Limit),
    /// The program asked to end with this status.
    Exit(i32),
    /// The guest's input or output failed.
    Io(io::ErrorKind),
    /// A host function failed; [`Error::host_error`] has its error.
    Host,
    /// A value has the wrong type or range for the Rust type that was asked for.
    Conversion,
    /// A Rust function that the guest called panicked.
    Panic,
    /// A tree or an operation is malformed.
    Definition,
    /// The API was given something that it cannot use, such as another engine's handle.
    Usage,
}

/// A bound on what a guest may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Limit {
    /// How deeply calls nest.
    CallDepth,
    /// The size of the heap.
    Heap,
    /// The size of one integer.
    IntegerSize,
    /// The length of one string.
    StringLength,
    /// The size of a source.
    SourceSize,
    /// The timeout or the deadline.
    Time,
    /// The [fuel](crate::Options::fuel) of one call.
    Fuel,
    /// The host's patience: it used an [`InterruptHandle`](crate::InterruptHandle).
    Interrupt,
}

/// Activations of one function, stopped at one place, that follow each other on the guest stack.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StackEntry {
    pub(crate) function: Arc<str>,
    pub(crate) location: Location,
    pub(crate) count: usize,
}

impl StackEntry {
    /// The function's name.
    pub fn function(&self) -> &str {
        &self.function
    }

    /// Where it was stopped.
    pub fn location(&self) -> &Location {
        &self.location
    }

    /// How many activations this entry stands for.
    pub fn count(&self) -> usize {
        self.count
    }
}

impl Error {
    /// An error of any kind. If a running guest causes it, the engine adds the place and stack. A
    /// message of more than 4,000 bytes is cut short.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let mut message = message.into();
        if message.len() > MAX_MESSAGE_BYTES {
            message = shortened(&message, MAX_MESSAGE_BYTES - 32).into_owned();
        }
        let (location, stack, thrown, cause) = (None, None, None, None);
        Self(Box::new(Details {
            kind,
            message,
            location,
            stack,
            omitted_calls: 0,
            thrown,
            cause,
            progress: Progress::default(),
        }))
    }

    /// An error of kind [`ErrorKind::Host`] with the message of `error`. If that is an [`Error`]
    /// already, it stays as it is, so that a limit remains one on its way through the host.
    pub fn host(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        error.into().downcast().map_or_else(
            |cause| {
                let mut error = Self::new(ErrorKind::Host, cause.to_string());
                error.0.cause = Some(cause.into());
                error
            },
            |own| *own,
        )
    }

    /// An error of kind [`ErrorKind::Guest`].
    pub fn guest(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Guest, message)
    }

    /// Sets the place that the error points at.
    #[must_use]
    pub fn at(mut self, location: Location) -> Self {
        self.0.location = Some(location);
        self
    }

    /// The cause, to match on.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The message, as the language or the runtime worded it.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The place in the guest's source.
    pub fn location(&self) -> Option<&Location> {
        self.0.location.as_ref()
    }

    /// The guest's activations, innermost first. A very deep stack has only its first 1,000 entries
    /// and its last 24.
    pub fn stack(&self) -> &[StackEntry] {
        self.0.stack.as_deref().unwrap_or_default()
    }

    /// How many activations are missing from the middle of [`Error::stack`].
    pub fn omitted_calls(&self) -> usize {
        self.0.omitted_calls
    }

    /// The value that the guest threw, if that is the cause.
    pub fn thrown(&self) -> Option<&Handle> {
        self.0.thrown.as_ref()
    }

    /// What a host function failed with, if that is the cause and has this type.
    pub fn host_error<E: std::error::Error + 'static>(&self) -> Option<&E> {
        self.0.cause.as_ref()?.downcast_ref()
    }

    /// Sets the value that a handler receives. Without one, it receives the message.
    #[must_use]
    pub fn throwing(mut self, value: Handle) -> Self {
        self.0.thrown = Some(value);
        self
    }

    /// Attaches a value for [`Error::host_error`] to find, such as the details that a language's
    /// [interceptor](crate::Caller::intercept_errors) needs.
    #[must_use]
    pub fn caused_by(mut self, cause: impl std::error::Error + Send + Sync + 'static) -> Self {
        self.0.cause = Some(Arc::new(cause));
        self
    }

    /// Makes this an error that a guest can catch, with another message. It keeps its cause.
    #[must_use]
    pub fn into_guest(mut self, message: impl Into<String>) -> Self {
        let mut error = Self::guest(message);
        error.0.cause = self.0.cause.take();
        error
    }

    /// Keeps the engine from recording the guest stack, for an error that is sure to be caught.
    #[must_use]
    pub fn without_stack(mut self) -> Self {
        self.0.stack.get_or_insert_default();
        self
    }

    pub(crate) fn progress(&mut self) -> &mut Progress {
        &mut self.0.progress
    }

    pub(crate) fn skips_catches(&self) -> bool {
        self.0.progress.skips_catches
    }

    pub(crate) fn take_thrown(&mut self) -> Option<Handle> {
        self.0.thrown.take()
    }

    pub(crate) fn definition(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Definition, message)
    }

    pub(crate) fn usage(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Usage, message)
    }

    #[cold]
    pub(crate) fn wrong_engine() -> Self {
        Self::usage("The value belongs to another engine")
    }

    pub(crate) fn interrupted() -> Self {
        Self::new(ErrorKind::Limit(Limit::Interrupt), "Interrupted")
    }

    pub(crate) fn conversion(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Conversion, message)
    }

    /// Adds to a conversion's error which part of the value it is about.
    #[cold]
    pub(crate) fn within(mut self, part: impl fmt::Display) -> Self {
        if self.kind() == ErrorKind::Conversion {
            self.0.message += &format!(", in {part}");
        }
        self
    }

    pub(crate) fn limit(limit: Limit, what: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Limit(limit), format!("Resource exhausted: {what}"))
    }

    pub(crate) fn has_stack(&self) -> bool {
        self.0.stack.is_some()
    }

    pub(crate) fn set_stack(&mut self, stack: Vec<StackEntry>, omitted_calls: usize) {
        self.0.omitted_calls = omitted_calls;
        if self.0.location.is_none() {
            self.0.location = stack.first().map(|entry| entry.location.clone());
        }
        self.0.stack = Some(stack);
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::new(ErrorKind::Io(error.kind()), format!("Input or output failed: {error}"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}", self.kind(), self.report())
    }
}

impl std::error::Error for Error {
    /// A host's error gave this one its message, so the chain goes on with that error's source.
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.cause.as_ref()?.source()
    }
}
