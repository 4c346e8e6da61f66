//! Records a run, for the commands that show one.

use tuber::tools::{Inspection, Recorder};

use crate::guest::Guest;
use crate::shared::failure::Failure;
use crate::shared::signal::stop_guest_then_process_on_ctrl_c;

/// A program that fails or is stopped is shown too, since that may be why somebody looks.
pub(crate) fn watch(
    mut guest: Guest<'_>,
    show: impl FnOnce(&Inspection) -> Result<(), Failure>,
) -> Result<(), Failure> {
    stop_guest_then_process_on_ctrl_c(&guest.run.stop)?;
    let recorder = Recorder::start(&mut guest.run.engine);
    let outcome = guest.execute();
    let shown = show(&recorder.finish(&mut guest.run.engine)?);
    if shown.is_err() {
        _ = outcome.map_err(Failure::report);
        return shown;
    }
    outcome
}
