//! The part of an engine that a language's Rust functions reach.

mod access;
mod characters;
mod charges;
mod fuel;
mod globals;
mod sampling;
mod short_strings;
mod states;
mod timer;
mod watch;
pub(crate) mod workers;

use std::io::{BufRead, Write};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

pub(crate) use access::{Retry, SHORT_TEXT_BYTES};
pub(crate) use characters::CharacterCursor;
pub(crate) use fuel::Fuel;
pub(crate) use globals::GlobalsObject;
pub(crate) use sampling::{Mark, Ticker, Ticks};
pub(crate) use timer::may_start_threads;

use crate::diagnostics::Error;
use crate::heap::{Handle, Heap, Word};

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
    /// `None` if calls are not metered.
    pub(crate) fuel: Option<Fuel>,
    pub(crate) globals: Option<GlobalsObject>,
    short_strings: short_strings::ShortStrings,
    cursors: characters::Cursors,
    pub(crate) states: states::States,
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
            fuel: None,
            globals: None,
            short_strings: short_strings::ShortStrings::default(),
            cursors: characters::Cursors::default(),
            states: states::States::default(),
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
}

impl World {
    /// To be called when the host enters the engine to run a guest.
    #[inline]
    pub(crate) fn begin_call(&mut self) {
        let control = &self.heap.control;
        self.watch.begin_call(control);
        control.call.store(control.call.load(Relaxed) + 1, Relaxed);
        self.refuel();
    }
}
