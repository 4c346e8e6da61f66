//! The standard streams of a program that may have to be stopped while it waits for them.
//!
//! Output is accepted into the buffer only once the stream has room for a whole buffer. So the
//! program waits *before* it prints, and what it has printed can be delivered even if nobody reads.

use std::io::{self, Read, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::readiness::{READY_BYTES, Stream, read_input, wait_until_ready};
use super::stop::Stop;

/// Not in the engine, so that the thread which ends the process can reach it.
static PRINTED: Mutex<Printed> = Mutex::new(Printed { stream: Stream::Output, bytes: Vec::new() });

struct Printed {
    stream: Stream,
    bytes: Vec<u8>,
}

fn printed() -> MutexGuard<'static, Printed> {
    PRINTED.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Printed {
    fn deliver(&mut self) -> io::Result<()> {
        if self.bytes.is_empty() {
            return Ok(());
        }
        let written = match self.stream {
            Stream::Error => io::stderr().write_all(&self.bytes),
            _ => io::stdout().write_all(&self.bytes).and_then(|()| io::stdout().flush()),
        };
        self.bytes.clear();
        written
    }
}

pub(crate) struct GuestInput(pub(crate) Arc<Stop>);

impl Read for GuestInput {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.wait_for(Stream::Input)?;
        read_input(buffer)
    }
}

/// A process has at most one.
pub(crate) struct GuestOutput {
    stop: Arc<Stop>,
    stream: Stream,
    flushes_lines: bool,
    /// How many more bytes the stream is known to have room for.
    room: usize,
}

impl GuestOutput {
    pub(crate) fn new(stop: &Arc<Stop>, stream: Stream, flushes_lines: bool) -> Self {
        printed().stream = stream;
        Self { stop: Arc::clone(stop), stream, flushes_lines, room: 0 }
    }
}

impl Write for GuestOutput {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.room == 0 {
            self.flush()?;
            self.stop.wait_for(self.stream)?;
            self.room = READY_BYTES;
        }
        let accepted = &bytes[..bytes.len().min(self.room)];
        printed().bytes.extend_from_slice(accepted);
        self.room -= accepted.len();
        if self.flushes_lines && accepted.contains(&b'\n') {
            self.flush()?;
        }
        Ok(accepted.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.room = 0;
        printed().deliver()
    }
}

/// Delivers what the program has printed, and holds it up if it prints more. For a process that is
/// about to end.
pub(crate) fn close_output() {
    let mut printed = printed();
    _ = printed.deliver();
    std::mem::forget(printed);
}

/// Writes a short message to standard error, unless that is full.
pub(crate) fn tell_without_waiting(message: &str) {
    if wait_until_ready(Stream::Error, Duration::ZERO) {
        _ = io::stderr().write_all(message.as_bytes());
    }
}
