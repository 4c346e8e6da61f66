//! Records a run, for the commands that show one.

use tuber::Engine;
use tuber::tools::{Inspection, Recorder};

use crate::guest::Guest;
use crate::shared::failure::Failure;
use crate::shared::signal::stop_guest_then_process_on_ctrl_c;

/// A program that fails or is stopped is shown too, since that may be why somebody looks.
pub(crate) fn watch(
    mut guest: Guest<'_>,
    start: fn(&mut Engine) -> Recorder,
    show: impl FnOnce(&Inspection) -> Result<(), Failure>,
) -> Result<(), Failure> {
    stop_guest_then_process_on_ctrl_c(&guest.run.stop)?;
    let recorder = start(&mut guest.run.engine);
    let outcome = guest.execute();
    let mut inspection = recorder.finish(&mut guest.run.engine)?;
    inspection.set_outcome(match (&guest.reported_error, &outcome) {
        (Some(error), _) | (None, Err(Failure::Guest(error))) => Err(error),
        (None, Ok(()) | Err(Failure::Usage(_))) => Ok(()),
    });
    let shown = show(&inspection);
    if shown.is_err() {
        _ = outcome.map_err(Failure::report);
        return shown;
    }
    outcome
}
