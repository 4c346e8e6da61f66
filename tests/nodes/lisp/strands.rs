//! The Lisp's operations on coroutines and frames.

use std::ops::ControlFlow;

use tuber::nodes::{Kind, Kinds, OperationBuilder};
use tuber::{Handle, Strand};

use super::operations::only;

pub(super) fn all() -> Vec<OperationBuilder> {
    vec![
        only("coroutine", 1, |steps| {
            let function = steps.operand(0);
            steps.reading([function], |cx, [function]| cx.coroutine(function))
        }),
        only("resume", 2, |steps| {
            let [coroutine, list] = steps.expect_operands([Kinds::COROUTINE, Kinds::ANY]);
            steps.resume(coroutine, list)
        }),
        only("yield", 1, |steps| {
            let value = steps.operand(0);
            steps.suspend(value)
        }),
        only("close", 1, |steps| {
            let [coroutine] = steps.expect_operands([Kinds::COROUTINE]);
            steps.close(coroutine)
        }),
        // The names of a coroutine's frames, or for null of the running ones.
        only("frames", 1, |steps| {
            steps.reentering(&steps.operands(), |caller, values| {
                let mut names = Vec::new();
                caller.walk_frames(strand(&values[0]), |frame| {
                    names.push(frame.root().name().to_owned());
                    ControlFlow::<()>::Continue(())
                })?;
                caller.scope(|cx| cx.string(&names.join("<")).map(|it| cx.keep(it)))
            })
        }),
        // Sets the first local of a strand's newest frame, and gives what that had.
        only("swap-local", 2, |steps| {
            steps.reentering(&steps.operands(), |caller, values| {
                let swapped = caller.walk_frames(strand(&values[0]), |frame| {
                    let before = frame.local(0).unwrap_or(Handle::NULL);
                    ControlFlow::Break(frame.set_local(0, &values[1]).map(|_| before))
                });
                swapped?.unwrap()
            })
        }),
        // Sets the local `x` of the running function's caller.
        only("poke-caller", 1, |steps| {
            steps.reentering(&steps.operands(), |caller, values| {
                caller.set_local(1, "x", &values[0]).map(Handle::from)
            })
        }),
    ]
}

fn strand(value: &Handle) -> Strand<'_> {
    if value.kind() == Kind::Null { Strand::Running } else { Strand::Coroutine(value) }
}
