//! The part of an engine that a language's Rust functions reach.

mod characters;
mod sampling;
mod short_strings;
mod timer;
mod watch;

use std::io::{self, BufRead, Read, Write};
use std::time::Instant;

pub(crate) use short_strings::ShortText;

use crate::diagnostics::{Error, Limit};
use crate::heap::{Handle, Heap, MAX_STRING_BYTES, Request, Word};

pub(crate) struct World {
    pub(crate) heap: Heap,
    /// The error that a [`Word::FAILED`] stands for.
    pub(crate) pending: Option<Error>,
    pub(crate) output: Option<Box<dyn Write + Send>>,
    pub(crate) input: Option<Box<dyn BufRead + Send>>,
    /// When the guest's clock started, if it may have one.
    pub(crate) epoch: Option<Instant>,
    pub(crate) max_integer_bits: usize,
    pub(crate) watch: watch::Watch,
    short_strings: short_strings::ShortStrings,
    cursors: characters::Cursors,
    /// One value of each type that a language asked for, as foreign data.
    pub(super) states: Vec<Handle>,
}

impl World {
    pub(crate) fn new(heap: Heap, max_integer_bits: usize) -> Self {
        Self {
            watch: watch::Watch::new(&heap.control),
            heap,
            pending: None,
            output: None,
            input: None,
            epoch: None,
            max_integer_bits,
            short_strings: short_strings::ShortStrings::default(),
            cursors: characters::Cursors::default(),
            states: Vec::new(),
        }
    }

    #[cold]
    pub(crate) fn fail(&mut self, error: Error) -> Word {
        self.pending = Some(error);
        Word::FAILED
    }

    #[cold]
    pub(crate) fn take_error(&mut self) -> Error {
        self.pending.take().expect("a failure leaves its error pending")
    }

    #[inline]
    pub(crate) fn open(&self, handle: &Handle) -> Result<Word, Error> {
        self.heap.open(handle).ok_or_else(Error::wrong_engine)
    }

    /// Fails if the guest was interrupted or is out of time. This needs no safepoint, so Rust
    /// functions that work for long ask too.
    #[inline]
    pub(crate) fn check_time(&mut self) -> Result<(), Error> {
        if self.heap.control.is_requested(Request::Interrupt) { self.watch.poll() } else { Ok(()) }
    }

    /// The next line with its end, or as much of it as shows that it is too long for a string.
    pub(super) fn read_line(&mut self) -> io::Result<Option<Vec<u8>>> {
        let Some(input) = &mut self.input else { return Ok(None) };
        self.output.as_mut().map_or(Ok(()), Write::flush)?;
        let (mut line, max_bytes) = (Vec::new(), MAX_STRING_BYTES.min(self.heap.max_bytes()));
        input.take(max_bytes as u64 + 1).read_until(b'\n', &mut line)?;
        Ok(Some(line).filter(|line| !line.is_empty()))
    }

    /// Refuses one allocation that the heap could not take even if it were empty.
    pub(crate) fn check_request(&self, bytes: usize) -> Result<(), Error> {
        let max = self.heap.max_bytes();
        if bytes <= max {
            return Ok(());
        }
        let megabytes = max as f64 / f64::from(1 << 20);
        Err(Error::limit(Limit::Heap, format_args!("Heap limit of {megabytes} MB reached")))
    }
}
