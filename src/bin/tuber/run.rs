//! `tuber run`.

use crate::guest::{Arguments, Guest};
use crate::shared::failure::Failure;

pub(crate) fn run(arguments: &Arguments) -> Result<(), Failure> {
    let mut guest = Guest::prepare(arguments)?;
    guest.run.print_to_stdout_quickly();
    guest.execute()
}
