//! `tuber run`.

use crate::failure::Failure;
use crate::session::{Arguments, Run};

pub(crate) fn run(arguments: &Arguments) -> Result<(), Failure> {
    let mut run = Run::prepare(arguments)?;
    let program = run.parse()?;
    run.print_to_stdout_quickly();
    run.execute(&program)
}
