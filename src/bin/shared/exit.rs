//! Ends the process from another thread, as the last resort against a run that does not stop.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::{printed, streams};

static PERMISSION: Mutex<()> = Mutex::new(());

/// Keeps [`now`] waiting for as long as the result lives.
pub(crate) fn postpone() -> MutexGuard<'static, ()> {
    PERMISSION.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Lets a file that is being written be finished, and delivers what the program has printed.
pub(crate) fn now(status: i32, message: Option<&str>) -> ! {
    let _no_more_files = postpone();
    printed::close();
    if let Some(message) = message {
        streams::tell_without_waiting(message);
    }
    std::process::exit(status)
}
