//! The output, the input and the clock that the host has granted.

use std::io::Write;
use std::io::{BufRead, Read};
use std::time::Duration;

use super::Context;
use crate::diagnostics::Error;

/// Long text is written and read in pieces of this size, with a look at the limits before each.
const PIECE_BYTES: usize = 64 << 10;

impl Context<'_> {
    /// Writes to the output that the host granted. Without one, the text is dropped.
    ///
    /// # Errors
    /// If writing fails, or the guest runs out of time in a long text.
    pub fn write(&self, text: &str) -> Result<(), Error> {
        self.write_bytes(text.as_bytes())
    }

    /// Flushes the output that the host granted.
    ///
    /// # Errors
    /// If that fails.
    pub fn flush(&self) -> Result<(), Error> {
        Ok(self.world().output.as_mut().map_or(Ok(()), Write::flush)?)
    }

    /// Lends `work` the input that the host granted, if it did. The output is flushed before `work` can
    /// wait for more, so that a prompt shows. `work` must not use this context.
    ///
    /// # Errors
    /// If flushing or `work` fails.
    pub fn with_input<R>(
        &self,
        work: impl FnOnce(&mut dyn BufRead) -> std::io::Result<R>,
    ) -> Result<Option<R>, Error> {
        self.flush()?;
        Ok(self.world().input.as_mut().map(|input| work(input)).transpose()?)
    }

    /// As [`Context::write`], for any bytes.
    ///
    /// # Errors
    /// As there.
    #[inline]
    pub fn write_bytes(&self, bytes: &[u8]) -> Result<(), Error> {
        if bytes.len() > PIECE_BYTES {
            return self.write_in_pieces(bytes);
        }
        Ok(self.world().output.as_mut().map_or(Ok(()), |output| output.write_all(bytes))?)
    }

    #[cold]
    fn write_in_pieces(&self, bytes: &[u8]) -> Result<(), Error> {
        let mut world = self.world();
        for (index, piece) in bytes.chunks(PIECE_BYTES).enumerate() {
            if index > 0 {
                world.poll()?;
            }
            let Some(output) = &mut world.output else { break };
            output.write_all(piece)?;
        }
        Ok(())
    }

    /// The next line of the input that the host granted, without its end; `None` after the last.
    /// Flushes the output first, so that a prompt shows.
    ///
    /// # Errors
    /// If reading fails, or the line is longer than the limits allow.
    pub fn read_line(&self) -> Result<Option<String>, Error> {
        let (mut line, mut scratch) = (Vec::new(), self.charge_bytes(0)?);
        while self.read_piece(&mut line)? == PIECE_BYTES && !line.ends_with(b"\n") {
            self.check_length(line.len())?;
            self.charge_more(&mut scratch, PIECE_BYTES)?;
            line.reserve_exact(PIECE_BYTES);
        }
        if line.is_empty() {
            return Ok(None);
        }
        line.pop_if(|last| *last == b'\n');
        line.pop_if(|last| *last == b'\r');
        String::from_utf8(line).map(Some).or_else(|error| {
            // Each wrong byte becomes a replacement character, in a string that doubles as it grows.
            self.charge_more(&mut scratch, error.as_bytes().len().saturating_mul(4))?;
            Ok(Some(String::from_utf8_lossy(error.as_bytes()).into_owned()))
        })
    }

    /// Appends up to one piece of the present line, and returns how long that was.
    fn read_piece(&self, line: &mut Vec<u8>) -> Result<usize, Error> {
        let world = &mut *self.world();
        let Some(input) = &mut world.input else { return Ok(0) };
        if let Some(output) = &mut world.output {
            output.flush()?;
        }
        Ok(input.take(PIECE_BYTES as u64).read_until(b'\n', line)?)
    }

    /// The time on a monotonic clock, if the host granted one.
    pub fn clock(&self) -> Option<Duration> {
        self.world().epoch.map(|epoch| epoch.elapsed())
    }
}
