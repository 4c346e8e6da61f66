//! Holds what a program has printed, and decides when to deliver it.
//!
//! A line is delivered at once, so that a reader at the other end of a pipe sees it. But a call of the system takes far
//! longer than printing does. So once lines come in a burst they are gathered, and a thread delivers them a moment later.

use std::io::{self, IsTerminal, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::readiness::Stream;

/// So many lines within `DELAY` are a burst.
const BURST_LINES: u32 = 16;
/// The longest that a line waits.
const DELAY: Duration = Duration::from_millis(20);
const BUFFER_BYTES: usize = 32 << 10;

/// Not in the engine, so that other threads can reach it.
static PRINTED: Mutex<Printed> = Mutex::new(Printed {
    stream: Stream::Output,
    bytes: Vec::new(),
    pace: Pace::EachLine,
    late_failure: None,
});

pub(super) struct Printed {
    stream: Stream,
    bytes: Vec<u8>,
    pace: Pace,
    /// Of a delivery that the program did not wait for. The next one reports it.
    late_failure: Option<io::Error>,
}

enum Pace {
    /// Where lines must keep their place among the engine's messages.
    EachLine,
    Counting {
        lines: u32,
        since: Instant,
    },
    /// A thread is about to deliver.
    Burst,
}

impl Pace {
    fn counting() -> Self {
        Self::Counting { lines: 0, since: Instant::now() }
    }
}

pub(super) fn printed() -> MutexGuard<'static, Printed> {
    PRINTED.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Printed {
    pub(super) fn direct_to(&mut self, stream: Stream, is_traced: bool) {
        let is_shared = is_traced || stream == Stream::Error || io::stdout().is_terminal();
        (self.stream, self.pace) =
            (stream, if is_shared { Pace::EachLine } else { Pace::counting() });
    }

    /// Returns whether it has delivered.
    pub(super) fn add(&mut self, bytes: &[u8]) -> io::Result<bool> {
        self.bytes.extend_from_slice(bytes);
        let is_due = self.bytes.len() >= BUFFER_BYTES
            || !matches!(self.pace, Pace::Burst) && bytes.contains(&b'\n') && !self.starts_burst();
        if is_due { self.deliver().map(|()| true) } else { Ok(false) }
    }

    /// Counts a line.
    fn starts_burst(&mut self) -> bool {
        let Pace::Counting { lines, since } = &mut self.pace else { return false };
        *lines += 1;
        if *lines < BURST_LINES {
            return false;
        }
        let starts = since.elapsed() < DELAY && thread::Builder::new().spawn(end_burst).is_ok();
        self.pace = if starts { Pace::Burst } else { Pace::counting() };
        starts
    }

    pub(super) fn deliver(&mut self) -> io::Result<()> {
        let written = match self.stream {
            _ if self.bytes.is_empty() => Ok(()),
            Stream::Error => io::stderr().write_all(&self.bytes),
            _ => io::stdout().write_all(&self.bytes).and_then(|()| io::stdout().flush()),
        };
        self.bytes.clear();
        self.late_failure.take().map_or(written, Err)
    }
}

fn end_burst() {
    thread::sleep(DELAY);
    let mut printed = printed();
    printed.late_failure = printed.deliver().err();
    printed.pace = Pace::counting();
}

/// Delivers what the program has printed, and holds it up if it prints more. For a process that is
/// about to end.
pub(super) fn close() {
    let mut printed = printed();
    _ = printed.deliver();
    std::mem::forget(printed);
}

/// Standard output for a run that nothing can stop. It gathers a line by itself, so that most writes take no lock.
#[derive(Default)]
pub(super) struct QuickOutput {
    line: Vec<u8>,
}

impl QuickOutput {
    #[inline(never)]
    fn hand_over(&mut self) -> io::Result<()> {
        let added = printed().add(&self.line);
        self.line.clear();
        added.map(drop)
    }
}

impl Write for QuickOutput {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        match bytes {
            [byte] => self.line.push(*byte),
            _ => self.line.extend_from_slice(bytes),
        }
        if bytes.contains(&b'\n') || self.line.len() >= BUFFER_BYTES {
            self.hand_over()?;
        }
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.hand_over().and_then(|()| printed().deliver())
    }
}
