//! Asks the system whether a standard stream can be used without waiting.

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Stream {
    Input,
    Output,
    Error,
}

pub(crate) use system::{READY_BYTES, read_input, wait_until_ready};

#[cfg(unix)]
mod system {
    use std::io;
    use std::os::fd::AsFd;
    use std::time::Duration;

    use nix::errno::Errno;
    use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

    use super::Stream;

    /// How much a pipe that is ready takes without waiting.
    pub(crate) const READY_BYTES: usize = libc::PIPE_BUF;

    /// Returns whether it is. A broken stream is ready: using it will tell what is wrong.
    pub(crate) fn wait_until_ready(stream: Stream, at_most: Duration) -> bool {
        let (input, output, error) = (io::stdin(), io::stdout(), io::stderr());
        let wanted = match stream {
            Stream::Input => PollFd::new(input.as_fd(), PollFlags::POLLIN),
            Stream::Output => PollFd::new(output.as_fd(), PollFlags::POLLOUT),
            Stream::Error => PollFd::new(error.as_fd(), PollFlags::POLLOUT),
        };
        let timeout = PollTimeout::try_from(at_most).unwrap_or(PollTimeout::MAX);
        !matches!(poll(&mut [wanted], timeout), Ok(0) | Err(Errno::EINTR))
    }

    /// Goes around the buffer of `io::Stdin`, whose bytes the system would not count as ready.
    pub(crate) fn read_input(buffer: &mut [u8]) -> io::Result<usize> {
        match nix::unistd::read(io::stdin(), buffer) {
            // Input that is not open for reading, as `nohup` leaves it, is empty.
            Err(Errno::EBADF) => Ok(0),
            outcome => Ok(outcome?),
        }
    }
}

/// With no way to ask, every stream counts as ready, and using it may wait.
#[cfg(not(unix))]
mod system {
    use std::io::{self, Read};
    use std::time::Duration;

    use super::Stream;

    pub(crate) const READY_BYTES: usize = 4096;

    pub(crate) fn wait_until_ready(_: Stream, _: Duration) -> bool {
        true
    }

    pub(crate) fn read_input(buffer: &mut [u8]) -> io::Result<usize> {
        io::stdin().read(buffer)
    }
}
