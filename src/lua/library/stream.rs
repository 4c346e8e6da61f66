//! Buffered streams over files, other processes and the engine's own input and output.

use std::cell::Cell;
use std::fs::{File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};

use tuber::nodes::Reservation;
use tuber::{Context, Error, Value};

use crate::lua::runtime::Outcome;
use crate::lua::runtime::arguments::shown;
use crate::lua::runtime::buffer::Buffer;
use crate::lua::runtime::state::grants;

const BUFFER_BYTES: usize = 8192;
/// The limits are looked at between two calls of the system.
const MAX_WRITTEN_BYTES: usize = 64 << 10;

/// About what a call of the system takes.
pub(super) const SYSTEM_NANOSECONDS: usize = 5000;

/// The outer error is a limit, or a failure of the engine's own streams. The inner one is for the guest.
pub(super) type Attempt<T> = Result<io::Result<T>, Error>;

/// Returns from the function with the inner error of an [`Attempt`], if it has one.
macro_rules! attempt {
    ($result:expr) => {
        match $result {
            Ok(value) => value,
            Err(error) => return Ok(Err(error)),
        }
    };
}
pub(super) use attempt;

enum Device {
    Input,
    Output,
    ErrorOutput,
    File(File),
    Process(Child),
}

impl Device {
    /// For one whose stream has a buffer.
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        match self {
            Self::File(file) => file.write_all(bytes),
            Self::Process(Child { stdin: Some(pipe), .. }) => pipe.write_all(bytes),
            _ => Ok(()),
        }
    }
}

#[derive(Clone, Copy, Default)]
pub(super) enum Buffering {
    None,
    Line,
    #[default]
    Full,
}

impl Buffering {
    #[inline]
    fn is_flush_due(self, written: &[u8]) -> bool {
        match self {
            Self::Full => false,
            Self::Line => written.contains(&b'\n'),
            Self::None => true,
        }
    }
}

/// It is not in the stream, so that a write need not look at that.
#[derive(Default)]
struct StandardOutput {
    buffering: Cell<Buffering>,
    /// Whether the guest has opened what may lead to the same place.
    is_shared: Cell<bool>,
}

/// From here on `print` flushes each line, as PUC's always does, so that nothing overtakes those.
pub(super) fn share_standard_output(cx: &Context<'_>) -> Result<(), Error> {
    cx.state::<StandardOutput>().is_shared.set(true);
    cx.flush()
}

/// Whether the process's standard output goes to that file, pipe or device.
#[cfg(unix)]
fn names_standard_output(path: &std::path::Path) -> bool {
    use std::os::fd::AsFd;
    use std::os::unix::fs::MetadataExt;
    let output = || File::from(io::stdout().as_fd().try_clone_to_owned()?).metadata();
    path.metadata().is_ok_and(|named| {
        output().is_ok_and(|output| (output.dev(), output.ino()) == (named.dev(), named.ino()))
    })
}

/// Writes the last bytes of a line that `print` makes.
pub(super) fn end_printed_line(cx: &Context<'_>, bytes: &[u8]) -> Result<(), Error> {
    write_standard_output(cx, bytes)?;
    if cx.state::<StandardOutput>().is_shared.get() { cx.flush() } else { Ok(()) }
}

#[inline(always)]
pub(super) fn write_standard_output(cx: &Context<'_>, bytes: &[u8]) -> Result<(), Error> {
    cx.write_bytes(bytes)?;
    if cx.state::<StandardOutput>().buffering.get().is_flush_due(bytes) {
        cx.flush()
    } else {
        Ok(())
    }
}

pub(super) struct Stream {
    device: Device,
    can_write: bool,
    buffering: Buffering,
    /// What has been read ahead, of which the guest has had the `consumed` bytes.
    ahead: Vec<u8>,
    consumed: usize,
    unwritten: Vec<u8>,
    _memory: Reservation,
}

pub(super) fn not_granted(what: &str) -> io::Error {
    io::Error::new(io::ErrorKind::PermissionDenied, format!("the host has not granted {what}"))
}

fn wrong_direction() -> io::Error {
    io::Error::from_raw_os_error(9)
}

pub(super) fn os_string(bytes: &[u8]) -> std::ffi::OsString {
    let bytes = &bytes[..bytes.len().min(1 << 20)];
    #[cfg(unix)]
    return std::os::unix::ffi::OsStringExt::from_vec(bytes.to_vec());
    #[cfg(not(unix))]
    return String::from_utf8_lossy(bytes).into_owned().into();
}

/// The only way to a path, so that none is used without the grant.
pub(super) fn path_of(cx: &Context<'_>, bytes: &[u8]) -> Attempt<PathBuf> {
    cx.charge_work(SYSTEM_NANOSECONDS + bytes.len())?;
    Ok(if grants(cx).files { Ok(os_string(bytes).into()) } else { Err(not_granted("files")) })
}

pub(super) fn environment_variable(cx: &Context<'_>, name: &[u8]) -> Option<std::ffi::OsString> {
    grants(cx).environment.then(|| std::env::var_os(os_string(name)))?
}

pub(super) fn write_standard_error(cx: &Context<'_>, bytes: &[u8]) -> Result<(), Error> {
    if grants(cx).standard_error {
        cx.flush()?;
        for piece in bytes.chunks(MAX_WRITTEN_BYTES) {
            cx.charge_work(SYSTEM_NANOSECONDS)?;
            io::stderr().write_all(piece)?;
        }
    }
    Ok(())
}

/// As C words it.
pub(super) fn error_text(error: &io::Error) -> String {
    let text = error.to_string();
    text.split(" (os error ").next().unwrap_or(&text).to_owned()
}

/// What a function of files gives: the value, or else nil, a message and the system's code.
pub(super) fn file_results<'a>(
    cx: &Context<'a>,
    outcome: io::Result<Value<'a>>,
    path: Option<&[u8]>,
) -> Outcome<'a> {
    outcome.or_else(|error| {
        let message =
            path.map_or(String::new(), |path| format!("{}: ", shown(path))) + &error_text(&error);
        cx.tuple(&[Value::NULL, cx.string(&message)?, error.raw_os_error().unwrap_or(1).into()])
    })
}

/// How another process has ended.
pub(super) fn process_results<'a>(
    cx: &Context<'a>,
    outcome: io::Result<ExitStatus>,
) -> Outcome<'a> {
    let status = match outcome {
        Ok(status) => status,
        Err(error) => return file_results(cx, Err(error), None),
    };
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return cx.tuple(&[Value::NULL, cx.symbol("signal")?, signal.into()]);
    }
    cx.tuple(&[
        if status.success() { true.into() } else { Value::NULL },
        cx.symbol("exit")?,
        status.code().unwrap_or(1).into(),
    ])
}

impl Stream {
    fn new(cx: &Context<'_>, device: Device, can_write: bool) -> Attempt<Self> {
        let _memory =
            cx.charge_bytes(if matches!(device, Device::File(_) | Device::Process(_)) {
                2 * BUFFER_BYTES
            } else {
                0
            })?;
        Ok(Ok(Self {
            device,
            can_write,
            buffering: Buffering::Full,
            ahead: Vec::new(),
            consumed: 0,
            unwritten: Vec::new(),
            _memory,
        }))
    }

    pub(super) fn standard_input(cx: &Context<'_>) -> Attempt<Self> {
        Self::new(cx, Device::Input, false)
    }

    pub(super) fn standard_output(cx: &Context<'_>, is_for_errors: bool) -> Attempt<Self> {
        Self::new(cx, if is_for_errors { Device::ErrorOutput } else { Device::Output }, true)
    }

    /// `mode` is a valid one of C.
    pub(super) fn open(cx: &Context<'_>, path: &[u8], mode: &[u8]) -> Attempt<Self> {
        let (path, updates) = (attempt!(path_of(cx, path)?), mode.contains(&b'+'));
        let [reads, truncates, appends] = [b"r", b"w", b"a"].map(|letter| mode.starts_with(letter));
        #[cfg(unix)]
        if names_standard_output(&path) {
            share_standard_output(cx)?;
        }
        let mut options = OpenOptions::new();
        options
            .read(reads || updates)
            .write(!reads || updates)
            .truncate(truncates)
            .append(appends)
            .create(!reads);
        let mut file = attempt!(options.open(path));
        if appends && !updates {
            _ = file.seek(SeekFrom::End(0));
        }
        Self::new(cx, Device::File(file), !reads || updates)
    }

    pub(super) fn temporary(cx: &Context<'_>) -> Attempt<Self> {
        let file = attempt!(path_of(cx, b"")?.and_then(|_| tempfile::tempfile()));
        Self::new(cx, Device::File(file), true)
    }

    pub(super) fn process(cx: &Context<'_>, mut command: Command, writes: bool) -> Attempt<Self> {
        if writes {
            share_standard_output(cx)?;
        }
        let child =
            if writes { command.stdin(Stdio::piped()) } else { command.stdout(Stdio::piped()) }
                .spawn();
        Self::new(cx, Device::Process(attempt!(child)), writes)
    }

    pub(super) fn is_standard(&self) -> bool {
        !matches!(self.device, Device::File(_) | Device::Process(_))
    }

    pub(super) fn is_standard_output(&self) -> bool {
        matches!(self.device, Device::Output)
    }

    /// Whether it can hold bytes that are yet to be written.
    pub(super) fn delays_writes(&self) -> bool {
        self.can_write && !self.is_standard()
    }

    /// The next bytes, which are none only at the end.
    #[inline]
    pub(super) fn peek(&mut self, cx: &Context<'_>) -> Attempt<&[u8]> {
        if self.consumed == self.ahead.len() {
            attempt!(self.drain());
            cx.charge_work(SYSTEM_NANOSECONDS)?;
            self.ahead.resize(BUFFER_BYTES, 0);
            let count = match &mut self.device {
                Device::Input => cx
                    .with_input(|input| input.read(&mut self.ahead))
                    .map(|count| Ok(count.unwrap_or(0))),
                Device::File(file) => Ok(file.read(&mut self.ahead)),
                Device::Process(Child { stdout: Some(pipe), .. }) => Ok(pipe.read(&mut self.ahead)),
                _ => Ok(Err(wrong_direction())),
            };
            self.consumed = 0;
            self.ahead.truncate(if let Ok(Ok(count)) = count { count } else { 0 });
            attempt!(count?);
        }
        Ok(Ok(&self.ahead[self.consumed..]))
    }

    pub(super) fn consume(&mut self, count: usize) {
        self.consumed += count;
    }

    /// Reads up to `most` bytes, and through the byte `end` if that comes first.
    pub(super) fn read_until(
        &mut self,
        cx: &Context<'_>,
        out: &mut Buffer,
        end: Option<u8>,
        mut most: usize,
    ) -> Attempt<()> {
        while most > 0 {
            let ahead = attempt!(self.peek(cx)?);
            let ahead = &ahead[..ahead.len().min(most)];
            let found = end.and_then(|end| memchr::memchr(end, ahead));
            let count = found.map_or(ahead.len(), |offset| offset + 1);
            out.push(cx, &ahead[..count])?;
            self.consume(count);
            most = if found.is_some() || count == 0 { 0 } else { most - count };
        }
        Ok(Ok(()))
    }

    pub(super) fn write(&mut self, cx: &Context<'_>, bytes: &[u8]) -> Attempt<()> {
        match self.device {
            _ if !self.can_write => return Ok(Err(wrong_direction())),
            Device::Output => return write_standard_output(cx, bytes).map(Ok),
            Device::ErrorOutput => write_standard_error(cx, bytes)?,
            _ => {
                if self.consumed < self.ahead.len() {
                    attempt!(self.seek(SeekFrom::Current(0)));
                }
                if self.unwritten.len() + bytes.len() > BUFFER_BYTES {
                    cx.charge_work(SYSTEM_NANOSECONDS)?;
                    attempt!(self.drain());
                }
                if bytes.len() <= BUFFER_BYTES {
                    self.buffer(bytes);
                } else {
                    for piece in bytes.chunks(MAX_WRITTEN_BYTES) {
                        cx.charge_work(SYSTEM_NANOSECONDS + piece.len())?;
                        attempt!(self.device.write_all(piece));
                    }
                }
            }
        }
        if self.buffering.is_flush_due(bytes) { self.flush(cx) } else { Ok(Ok(())) }
    }

    /// Whether so many bytes would only be added to the buffer, which cannot fail.
    #[inline]
    pub(super) fn has_room_for(&self, count: usize) -> bool {
        self.delays_writes()
            && matches!(self.buffering, Buffering::Full)
            && self.consumed == self.ahead.len()
            && self.unwritten.len() + count <= BUFFER_BYTES
    }

    /// For bytes that fit in the buffer.
    #[inline]
    pub(super) fn buffer(&mut self, bytes: &[u8]) {
        match *bytes {
            [byte] => self.unwritten.push(byte),
            _ => self.unwritten.extend_from_slice(bytes),
        }
    }

    pub(super) fn set_buffering(&mut self, cx: &Context<'_>, buffering: Buffering) {
        if self.is_standard_output() {
            cx.state::<StandardOutput>().buffering.set(buffering);
        } else {
            self.buffering = buffering;
        }
    }

    pub(super) fn drain(&mut self) -> io::Result<()> {
        let outcome = self.device.write_all(&self.unwritten);
        self.unwritten.clear();
        outcome
    }

    pub(super) fn flush(&mut self, cx: &Context<'_>) -> Attempt<()> {
        if self.is_standard_output() {
            cx.flush()?;
        }
        Ok(self.drain())
    }

    pub(super) fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.drain()?;
        let Device::File(file) = &mut self.device else {
            return Err(io::Error::from_raw_os_error(29));
        };
        let unread = (self.ahead.len() - self.consumed) as i64;
        let position = file.seek(if let SeekFrom::Current(offset) = to {
            SeekFrom::Current(offset.saturating_sub(unread))
        } else {
            to
        })?;
        self.consumed = self.ahead.len();
        Ok(position)
    }

    /// Waits for a process, and tells how it has ended.
    pub(super) fn finish(&mut self) -> io::Result<Option<ExitStatus>> {
        let drained = self.drain();
        let Device::Process(child) = &mut self.device else { return drained.map(|()| None) };
        child.stdout = None;
        child.wait().map(Some)
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        _ = self.finish();
    }
}
