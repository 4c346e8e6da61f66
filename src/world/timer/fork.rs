//! Keeps the timer working in the child of a `fork`, which has none of its parent's other threads.
//!
//! The thread that forks holds the schedule's lock meanwhile, so the child's copy is whole. The
//! child rings every alarm and forgets the timer's thread. Each guest then sets its alarm again
//! at its next safepoint, which starts a new thread.

use std::cell::Cell;
use std::mem::{self, ManuallyDrop};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{MutexGuard, Weak};

use super::{SCHEDULE, Schedule, lock};

type Guard = MutexGuard<'static, Schedule>;

thread_local! {
    /// The lock, during a fork. With no destructor, it can be reached even while its thread ends.
    static HELD: Cell<Option<ManuallyDrop<Guard>>> = const { Cell::new(None) };
}

/// Returns whether the handlers are in place.
///
/// A `Once` could be left locked by a fork. So threads that race here each register the handlers,
/// which do no harm if they run twice.
pub(super) fn register_handlers() -> bool {
    static IS_DONE: AtomicBool = AtomicBool::new(false);
    if IS_DONE.load(Acquire) {
        return true;
    }
    // SAFETY: the handlers are safe functions that do not unwind.
    let is_done =
        unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) == 0 };
    IS_DONE.fetch_or(is_done, Release);
    is_done
}

static IS_CHILD: AtomicBool = AtomicBool::new(false);

pub(super) fn is_child() -> bool {
    IS_CHILD.load(Acquire)
}

fn take_held() -> Option<Guard> {
    HELD.take().map(ManuallyDrop::into_inner)
}

extern "C" fn before() {
    let guard = take_held().unwrap_or_else(|| lock(&SCHEDULE));
    HELD.set(Some(ManuallyDrop::new(guard)));
}

extern "C" fn in_parent() {
    drop(take_held());
}

extern "C" fn in_child() {
    IS_CHILD.store(true, Release);
    let Some(mut schedule) = take_held() else { return };
    // Leaked, since the host's allocator may be locked in the child.
    let inherited = ManuallyDrop::new(mem::replace(&mut *schedule, Schedule::EMPTY));
    for alarm in inherited.alarms.values().filter_map(Weak::upgrade) {
        // If it is locked, its engine was running on a thread that is gone, and cannot run here.
        if let Ok(last_ring) = alarm.last_ring.try_lock() {
            alarm.ring(last_ring, true);
        }
    }
}
