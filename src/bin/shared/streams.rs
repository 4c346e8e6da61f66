//! The standard streams of a program that may have to be stopped while it waits for them.
//!
//! Output is accepted into the buffer only once the stream has room for a whole buffer. So the
//! program waits *before* it prints, and what it has printed can be delivered even if nobody reads.

use std::io::{self, Read, Write};
use std::sync::Arc;
use std::time::Duration;

use super::printed::printed;
use super::readiness::{READY_BYTES, Stream, read_input, wait_until_ready};
use super::stop::Stop;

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
    /// How many more bytes the stream is known to have room for.
    room: usize,
}

impl GuestOutput {
    pub(crate) fn new(stop: &Arc<Stop>, stream: Stream) -> Self {
        Self { stop: Arc::clone(stop), stream, room: 0 }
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
        self.room -= accepted.len();
        if printed().add(accepted)? {
            self.room = 0;
        }
        Ok(accepted.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.room = 0;
        printed().deliver()
    }
}

/// Writes a short message to standard error, unless that is full.
pub(crate) fn tell_without_waiting(message: &str) {
    if wait_until_ready(Stream::Error, Duration::ZERO) {
        _ = io::stderr().write_all(message.as_bytes());
    }
}
