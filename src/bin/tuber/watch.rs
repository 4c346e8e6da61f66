//! Records a run, for the commands that show one.

use tuber::Program;
use tuber::tools::{Inspection, Recorder};

use crate::failure::Failure;
use crate::session::Run;
use crate::signal::stop_guest_then_process_on_ctrl_c;

/// A program that fails or is stopped is shown too, since that may be why somebody looks.
pub(crate) fn watch(
    mut run: Run<'_>,
    program: &Program,
    show: impl FnOnce(&Inspection) -> Result<(), Failure>,
) -> Result<(), Failure> {
    stop_guest_then_process_on_ctrl_c(&run.stop)?;
    let recorder = Recorder::start(&mut run.engine);
    let outcome = run.execute(program);
    let shown = show(&recorder.finish(&mut run.engine)?);
    if shown.is_err() {
        _ = outcome.map_err(Failure::report);
        return shown;
    }
    outcome
}
