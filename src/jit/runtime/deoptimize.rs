//! Replaces a compiled frame by the interpreter's frames of all its activations.
//!
//! The innermost resumes *at* its instruction, which has had no effect yet, unless the exit is a
//! call's. The others are stopped at their calls, and go on after them. Nothing here collects.

use super::Override;
use crate::heap::Heap;
use crate::vm::{Activation, RebuiltFrame};
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;

use super::explain::explain;
use super::frames::{Frame, Walked};
use smallvec::SmallVec;

use super::{Code, Runtime};
use crate::bytecode::Register;
use crate::heap::Word;
use crate::jit::cpu::RESULT;
use crate::jit::exit::Source;
use crate::jit::ir::{ExitKind, Reason};
use crate::vm::Machine;
use crate::world::Retry;

impl Frame {
    /// The live registers of one activation, given the values of the frame's state.
    pub(super) fn registers_of<'r>(
        &'r self,
        depth: usize,
        values: &'r [Word],
        overrides: &'r [Override],
    ) -> impl Iterator<Item = (Register, Word)> {
        let activation = self.exit().frame.chain().nth(depth).expect("a walk gave the depth");
        let kept = activation
            .registers
            .iter()
            .copied()
            .zip(values[activation.first_value..].iter().copied());
        let set =
            overrides.iter().filter(move |it| it.address == self.address && it.depth == depth);
        kept.chain(set.map(|it| (it.register, it.value)))
    }

    /// Its activations as the interpreter would have them, outermost first.
    pub(super) fn rebuild(&self, heap: &mut Heap, overrides: &[Override]) -> Vec<RebuiltFrame> {
        let values = self.values(heap);
        let rebuild = |(depth, Activation { body, pc, is_tail_called, .. })| RebuiltFrame {
            body,
            pc,
            is_tail_called,
            registers: self.registers_of(depth, &values, overrides).collect(),
        };
        let mut rebuilt: Vec<_> = self.activations().enumerate().map(rebuild).collect();
        rebuilt.reverse();
        rebuilt
    }
}

impl Runtime {
    /// Forgets what was set in the frames below `address`, which are gone.
    fn drop_overrides_below(&self, machine: &Machine, address: usize) {
        // Older frames may be on another stack, anywhere in memory.
        let gone = machine.native_stack_start()..address;
        self.overrides.borrow_mut().retain(|it| !gone.contains(&it.address));
    }

    /// Rebuilds the newest frame and drops it from the walk. Returns how many frames the
    /// interpreter had before.
    pub(super) fn deoptimize(&self, machine: &mut Machine) -> usize {
        let frame = self.frame_at(machine.world.heap.control.exit_sp.load(Relaxed));
        let (exit, floor) = (frame.exit(), machine.stack.frames.len());
        // Only a listener needs them collected. A caught error comes this way too, so it allocates nothing.
        let explained = machine
            .events
            .has_listeners()
            .then(|| frame.rebuild(&mut machine.world.heap, &self.overrides.borrow()));
        let values = frame.values(&mut machine.world.heap);
        let activations: SmallVec<[_; 4]> = frame.activations().collect();
        for (depth, it) in activations.iter().enumerate().rev() {
            machine.stack.push_frame(it.body, it.pc, machine.stack.top(), 0, it.is_tail_called);
            // Machine code counts no calls, so a catch in this one must not count either.
            it.body.target.catches.update(|count| count.saturating_sub(1));
            for (register, value) in frame.registers_of(depth, &values, &self.overrides.borrow()) {
                machine.stack.set(register, value);
            }
        }
        if exit.kind == ExitKind::Call && machine.world.pending.is_none() {
            machine.stack.complete(frame.word(Source::Register(RESULT)));
        }
        // Only the interpreter can collect in the middle of an instruction, and it finds out again.
        let is_retried =
            exit.kind == ExitKind::Failure(Retry::AfterCollection) && machine.is_out_of_memory();
        if is_retried {
            machine.world.pending = None;
        }
        self.drop_overrides_below(machine, frame.caller_address());
        machine.world.heap.control.exit_sp.store(frame.caller_address(), Relaxed);

        Self::rearm_guard_stress(machine);
        if exit.kind == ExitKind::Guard(Reason::LoopEnd) {
            let Code { compiled, has_ended, .. } = &*frame.code;
            if let Some(header) = compiled.loop_header.filter(|_| !has_ended.replace(true)) {
                compiled.body.count_loop_exit(header, exit.frame.pc);
            }
            return floor;
        }
        let counters = &mut machine.counters;
        counters.deoptimizations += 1;
        counters.deepest_deoptimization =
            counters.deepest_deoptimization.max(activations.len() as u64);
        let body = frame.code.body_of(&exit.frame);
        if let Some(rebuilt) = explained {
            let event = explain(machine, &frame, &rebuilt);
            machine.events.tell(&event);
        }
        let compiled = Rc::clone(&frame.code.compiled);
        let is_outdated = match exit.kind {
            ExitKind::Guard(Reason::Unforeseen) => {
                let Code { failures, size, .. } = &*frame.code;
                failures.update(|count| count.saturating_add(1));
                !machine.policy.tolerates(&compiled.body.target, failures.get(), *size)
            }
            ExitKind::Guard(Reason::Lost(bet)) => {
                compiled.body.target.log_failure(bet);
                true
            }
            ExitKind::Guard(Reason::Raises(version)) => body.version.get() != version,
            _ => false,
        };
        drop(frame);
        if is_outdated {
            machine.invalidate(vec![compiled], "one of its guards failed");
        }
        floor
    }

    pub(super) fn rearm_guard_stress(machine: &Machine) {
        let guards_left = &machine.world.heap.control.guards_left;
        if let (0, Some(interval)) = (guards_left.load(Relaxed), machine.policy.guard_stress) {
            guards_left.store(interval.get(), Relaxed);
        }
    }

    /// The place of the return address that the pending error goes to: that of the newest frame
    /// with a handler, made to leave, or else the entry's.
    pub(super) fn find_handler(&self, machine: &mut Machine) -> usize {
        let has_handler = |frame: &Frame| {
            frame.activations().any(|it| machine.handler_for(&it.body.bytecode, it.pc).is_some())
        };
        let catcher = self.frames(&machine.world.heap.control).find(|walked| match walked {
            Walked::Frame(frame) => has_handler(frame),
            Walked::Entry { .. } => true,
        });
        let address = match catcher.expect("compiled frames end at an entry") {
            Walked::Frame(frame) => {
                frame.leave_on_return();
                frame.address
            }
            Walked::Entry { address, .. } => {
                machine.record_stack();
                address
            }
        };
        self.drop_overrides_below(machine, address);
        address
    }
}
