//! Compiles targets and running loops when they get hot.

use super::Machine;
use super::compilation::Unit;
use super::limits::Entrance;
use crate::arena::Pinned;
use crate::calls::{Body, Target};
use crate::heap::Word;

/// The count at which a loop that cannot be compiled is next looked at.
pub(super) const NEVER: u32 = u32::MAX - 1;
impl Machine {
    /// Whether the body's target has code, after compiling it if that is due. A safepoint.
    pub(super) fn compile_if_hot(&mut self, body: Pinned<Body>) -> bool {
        let target = body.target;
        let is_due =
            !target.is_compiled.get() && self.policy.is_hot(&target) && !self.must_wait(&body);
        let awaits_code = is_due
            && (self.may_soon_be_inlined(target) || self.compile(Unit { body, loop_header: None }));
        if awaits_code && target.counts.is_none() {
            target.next_check.set(target.heat.get() + u64::from(self.policy.patience()));
        }
        target.awaits_code.set(awaits_code);
        target.is_compiled.get()
    }

    /// Whether the top frame's caller waits for its own code, which may leave no use for this target's. A target
    /// gives way only until it is twice as hot as it need be.
    fn may_soon_be_inlined(&self, target: Pinned<Target>) -> bool {
        let [.., caller, _] = &self.stack.frames[..] else { return false };
        let caller = caller.body.target;
        caller != target
            && caller.awaits_code.get()
            && !caller.is_compiled.get()
            && target.heat.get() / 2 < self.policy.min_heat
    }

    /// Puts off compiling while there is no memory for it, or a site is about to be split.
    fn must_wait(&mut self, body: &Body) -> bool {
        let awaits = !self.world.heap.has_memory_to_compile() || self.policy.awaits_splitting(body);
        if awaits {
            self.policy.postpone(&body.target);
            self.delay_loop_compilation(body);
        }
        awaits
    }

    /// The slow path of the top frame's back edge, which has been counted. Returns
    /// [`Word::RESUME`] to go on interpreting; otherwise the frame is gone, and this is its result.
    pub(super) fn repeat_slowly(&mut self) -> Word {
        if let Err(error) = self.safepoint() {
            self.world.fail(error);
            return Word::RESUME;
        }
        let frame = *self.stack.frame();
        let (body, back_edge) = (frame.body, frame.body.code[frame.pc()].get());
        let header = frame.pc().wrapping_add_signed(back_edge.offset());
        self.stack.frame().set_pc(header);
        let (turns, next_check) = back_edge.repeat_counts();
        if turns < next_check || self.world.heap.control.needs_interpreter() {
            return Word::RESUME;
        }
        // Halving keeps the count from reaching the half of the word above it.
        let turns = if turns > u32::MAX / 2 { turns / 2 } else { turns };
        let can_compile = self.policy.can_compile_loops(&body.target);
        let next_check = if can_compile { self.policy.min_turns_in(&body) } else { NEVER };
        body.code[frame.pc()].set(back_edge.with_repeat_counts(turns, next_check));
        let Some(stack) =
            (turns >= next_check).then(|| self.stack_for_code(Entrance::Loop)).flatten()
        else {
            return Word::RESUME;
        };
        if body.loop_code(header).is_none()
            && !self.must_wait(&body)
            && self.compile(Unit { body, loop_header: Some(header) })
        {
            body.code[frame.pc()]
                .set(back_edge.with_repeat_counts(turns, turns + self.policy.patience()));
        }
        let (Some(code), Some(backend)) = (body.loop_code(header), self.backend.clone()) else {
            return Word::RESUME;
        };
        self.counters.osr_entries += 1;
        self.stack.frames.pop();
        self.enter_on(stack, |machine| {
            backend.enter_loop(machine, code, frame.base(), frame.is_tail_called)
        })
    }

    /// Has the loops that have no code profile some more before they are compiled.
    pub(super) fn delay_loop_compilation(&self, body: &Body) {
        let wait = self.policy.reprofiling(&body.target);
        for it in body.bytecode.loops.iter().filter(|it| body.loop_code(it.header).is_none()) {
            body.code[it.repeat].update(|back_edge| {
                let (turns, next_check) = back_edge.repeat_counts();
                back_edge
                    .with_repeat_counts(turns, turns.saturating_add(wait).clamp(next_check, NEVER))
            });
        }
    }
}
