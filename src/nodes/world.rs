//! The part of an engine that a language's Rust functions reach.

mod characters;
mod loans;
mod sampling;
mod short_strings;
mod timer;
mod watch;

use std::any::Any;
use std::io::{BufRead, Write};
use std::time::Instant;

use crate::diagnostics::{Error, Limit};
use crate::heap::{Handle, Heap, Request, Word};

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
    pub(crate) loans: loans::Loans,
    pub(crate) short_strings: short_strings::ShortStrings,
    cursors: characters::Cursors,
    /// One value of each type that a language asked for. None is removed or replaced.
    pub(super) states: Vec<Box<dyn Any + Send>>,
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
            loans: loans::Loans::default(),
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
