//! `tuber run`.

use tuber::sl;

use crate::failure::Failure;
use crate::session::{Arguments, Run};

pub(crate) fn run(arguments: &Arguments) -> Result<(), Failure> {
    let mut run = Run::prepare(arguments)?;
    run.print_to_stdout();
    run.execute(sl::parse)
}
