//! Ctrl-C, for the commands that have more to do once their guest has stopped.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tuber::Engine;

use super::exit;
use super::failure::Failure;
use super::stop::Stop;

/// What a shell reports for a process that Ctrl-C has ended.
const INTERRUPTED: i32 = 130;

/// Has Ctrl-C stop the guest, and not the process.
pub(crate) fn stop_guest_on_ctrl_c(engine: &Engine) -> Result<(), Failure> {
    let guest = engine.interrupt_handle();
    on_ctrl_c(move || guest.interrupt())
}

/// The same, but a second Ctrl-C ends the process, in case the first was not enough.
pub(crate) fn stop_guest_then_process_on_ctrl_c(stop: &Arc<Stop>) -> Result<(), Failure> {
    // Tools such as `timeout` send one signal both to a process and to its group.
    const ECHO: Duration = Duration::from_millis(100);
    let (stop, mut first) = (Arc::clone(stop), None);
    on_ctrl_c(move || {
        if first.get_or_insert_with(Instant::now).elapsed() > ECHO {
            exit::now(INTERRUPTED, None);
        }
        stop.interrupt();
    })
}

fn on_ctrl_c(handler: impl FnMut() + Send + 'static) -> Result<(), Failure> {
    let cannot = |error| Failure::Usage(format!("Cannot handle Ctrl-C: {error}"));
    ctrlc::set_handler(handler).map_err(cannot)
}
