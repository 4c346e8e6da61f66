//! The operations on coroutines and their frames, and the interceptor of errors.

use std::ops::ControlFlow;

use tuber::nodes::{Caller, CoroutineStatus, Kind, Kinds, OperationBuilder};
use tuber::{Error, ErrorKind, Handle, Strand};

use super::super::syntax::StrandOp;
use super::lists::with_results;
use super::operations::case;

pub(super) fn operation(
    op: StrandOp,
    start: impl Fn(usize) -> OperationBuilder,
) -> OperationBuilder {
    let coroutine = [Kinds::COROUTINE];
    match op {
        StrandOp::Create => start(1).with(case([Kinds::FUNCTION], |steps, operands| {
            steps.reading(operands, |cx, [function]| cx.coroutine(function))
        })),
        StrandOp::Resume { has_one_result } => with_results(start(2), has_one_result)
            .with(case([Kinds::COROUTINE, Kinds::ANY], |steps, [it, list]| steps.resume(it, list))),
        StrandOp::Suspend { has_one_result } => with_results(start(1), has_one_result)
            .with(case([Kinds::ANY], |steps, [value]| steps.suspend(value))),
        StrandOp::Close => start(1).with(case(coroutine, |steps, [it]| steps.close(it))),
        StrandOp::Status => start(1).with(case(coroutine, |steps, operands| {
            steps.reading(operands, |cx, [it]| {
                cx.string(&format!("{:?}", it.coroutine_status().expect("guarded")))
            })
        })),
        StrandOp::IsSuspended => start(1).with(case(coroutine, |steps, operands| {
            steps.reading(operands, |_, [it]| {
                Ok((it.coroutine_status() == Some(CoroutineStatus::Suspended)).into())
            })
        })),
        StrandOp::Depth => start(0).with(case([], |steps, []| {
            steps.reading([], |cx, []| Ok(cx.int(cx.coroutine_depth() as i64)))
        })),
        StrandOp::CanYield => start(0).with(case([], |steps, []| {
            steps.reentering(&[], |caller, _| Ok(caller.can_yield().into()))
        })),
        StrandOp::Walk => start(1).with(case([Kinds::ANY], |steps, operands| {
            steps.reentering(&operands, |caller, operands| {
                let strand = match operands[0].kind() {
                    Kind::Null => Strand::Running,
                    Kind::Coroutine => Strand::Coroutine(&operands[0]),
                    _ => Strand::Main,
                };
                walk(caller, strand).map(|()| Handle::NULL)
            })
        })),
    }
}

fn walk(caller: &mut Caller<'_>, strand: Strand<'_>) -> Result<(), Error> {
    let mut shown = Vec::new();
    caller.walk_frames(strand, |frame| {
        shown.push((frame.root().name().to_owned(), frame.is_tail_called(), frame.is_catching()));
        // Locals need not all be there, so they are only read.
        _ = (frame.function(), frame.local(0), frame.span());
        ControlFlow::<()>::Continue(())
    })?;
    caller.scope(|cx| cx.write(&format!("{shown:?}\n")))
}

pub(super) fn intercept(caller: &mut Caller<'_>, error: Error) -> Error {
    if error.kind() != ErrorKind::Guest {
        return error;
    }
    let mut filter = || {
        walk(caller, Strand::Running)?;
        let thrown = match error.thrown() {
            Some(thrown) => thrown.clone(),
            None => caller.scope(|cx| cx.string(error.message()).map(|it| cx.keep(it)))?,
        };
        let filter = caller.global("filter").expect("the script defines it");
        caller.call(&filter, &[thrown])
    };
    match filter() {
        Ok(filtered) => error.throwing(filtered),
        Err(failure) => failure,
    }
}
