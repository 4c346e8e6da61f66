//! Streams as the values that a guest holds, and the flushing of them all.

use std::cell::{RefCell, RefMut};
use std::ops::{Deref, DerefMut};
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use tuber::{Context, Error, Value};

use super::stream::{Attempt, SYSTEM_NANOSECONDS, Stream, not_granted, os_string};
use crate::lua::runtime::state::grants;
use crate::lua::runtime::value::FileHandle;

/// It is `None` once the file is closed.
type Slot = Option<Stream>;

enum File {
    /// A mutex would cost more than a short read or write does.
    Alone(RefCell<Slot>),
    /// It is among the [`Writers`].
    Listed(Arc<Mutex<Slot>>),
}

/// The files that delay their writes, so that those are not lost when the program ends.
#[derive(Default)]
struct Writers(RefCell<Vec<Weak<Mutex<Slot>>>>);

pub(super) fn file_value<'a>(cx: &Context<'a>, stream: Stream) -> Value<'a> {
    let file = if stream.delays_writes() {
        let (file, mut writers) =
            (Arc::new(Mutex::new(Some(stream))), cx.state::<Writers>().0.borrow_mut());
        if writers.len() == writers.capacity() {
            writers.retain(|file| file.strong_count() > 0);
        }
        writers.push(Arc::downgrade(&file));
        File::Listed(file)
    } else {
        File::Alone(RefCell::new(Some(stream)))
    };
    cx.foreign(FileHandle(Box::new(file)))
}

pub(super) enum Locked<'a> {
    Alone(RefMut<'a, Slot>),
    Listed(MutexGuard<'a, Slot>),
}

impl Deref for Locked<'_> {
    type Target = Slot;

    fn deref(&self) -> &Slot {
        match self {
            Self::Alone(slot) => slot,
            Self::Listed(slot) => slot,
        }
    }
}

impl DerefMut for Locked<'_> {
    fn deref_mut(&mut self) -> &mut Slot {
        match self {
            Self::Alone(slot) => slot,
            Self::Listed(slot) => slot,
        }
    }
}

/// `None` if the value is no file.
#[inline]
pub(super) fn lock<'a>(file: Value<'a>) -> Option<Locked<'a>> {
    Some(match file.as_foreign::<FileHandle>()?.0.downcast_ref()? {
        File::Alone(slot) => Locked::Alone(slot.borrow_mut()),
        File::Listed(slot) => Locked::Listed(slot.lock().unwrap_or_else(PoisonError::into_inner)),
    })
}

pub(crate) fn flush_files(cx: &Context<'_>) -> Result<(), Error> {
    for file in cx.state::<Writers>().0.borrow().iter().filter_map(Weak::upgrade) {
        if let Ok(mut file) = file.lock()
            && let Some(stream) = &mut *file
        {
            _ = stream.drain();
        }
    }
    cx.flush()
}

/// The only way to a command of the shell, so that none runs without the grant. What it prints comes after what the guest has printed.
pub(super) fn shell(cx: &Context<'_>, line: &[u8]) -> Attempt<Command> {
    if !grants(cx).processes {
        return Ok(Err(not_granted("processes")));
    }
    cx.charge_work(100 * SYSTEM_NANOSECONDS)?;
    flush_files(cx)?;
    let (program, flag) = if cfg!(windows) { ("cmd", "/C") } else { ("/bin/sh", "-c") };
    let mut command = Command::new(program);
    command.arg(flag).arg(os_string(line));
    Ok(Ok(command))
}
