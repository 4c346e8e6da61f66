//! Runs a part of a test in a forked process.

use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::process::Command;
use std::{env, thread};

use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{ForkResult, Pid};

/// A child that hangs is ended by `SIGALRM` after this long, which fails its test.
const PATIENCE_SECONDS: u32 = 60;

/// Runs the calling test again in a process of its own, and `test` there. So the process has no
/// timer thread yet, and no other test can hold a lock when it forks.
pub(crate) fn alone(test: impl FnOnce()) {
    const IS_ALONE: &str = "TUBER_TEST_IS_ALONE";
    if env::var_os(IS_ALONE).is_some() {
        return test();
    }
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", "--nocapture", thread::current().name().unwrap()]);
    let output = command.env(IS_ALONE, "1").output().unwrap();
    let (stdout, stderr) = (output.stdout.escape_ascii(), String::from_utf8_lossy(&output.stderr));
    assert!(stdout.to_string().contains("ok. 1 passed"), "{}\n{stdout}\n{stderr}", output.status);
}

/// Gives `None` in the child, which must end with [`finish`].
pub(crate) fn fork() -> Option<Pid> {
    // SAFETY: the C library keeps its allocator usable in the child. That the engine stays usable
    // is what is tested.
    match unsafe { nix::unistd::fork() }.unwrap() {
        ForkResult::Parent { child } => Some(child),
        ForkResult::Child => {
            // SAFETY: this only sets a timer.
            unsafe { libc::alarm(PATIENCE_SECONDS) };
            None
        }
    }
}

/// Ends the child, with success unless `checks` panics.
pub(crate) fn finish(checks: impl FnOnce()) -> ! {
    let has_failed = panic::catch_unwind(AssertUnwindSafe(checks)).is_err();
    _ = io::stderr().flush();
    // SAFETY: ending the process touches no memory.
    unsafe { libc::_exit(has_failed.into()) }
}

#[track_caller]
pub(crate) fn assert_succeeds(child: Pid) {
    assert_eq!(waitpid(child, None), Ok(WaitStatus::Exited(child, 0)));
}

#[track_caller]
pub(crate) fn in_child(checks: impl FnOnce()) {
    assert_succeeds(fork().unwrap_or_else(|| finish(checks)));
}
