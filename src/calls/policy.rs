//! When to compile, and how much to inline.

use super::Target;

/// Each invalidation after the first few lengthens the next wait, up to this many doublings.
const MAX_BACK_OFF: u32 = 16;
const INVALIDATIONS_PER_DOUBLING: u32 = 3;

#[derive(Clone, Debug)]
pub(crate) struct Policy {
    pub(crate) compiles: bool,
    /// A target is compiled once it has this many calls, and this many calls and loop turns.
    pub(crate) min_calls: u64,
    pub(crate) min_heat: u64,
    /// A running loop is compiled after this many turns.
    pub(crate) min_turns: u32,
    /// How many more calls or turns to profile after code was thrown away.
    pub(crate) reprofile_count: u32,
    /// The most instructions in a function that is compiled. Compiling pauses the guest.
    pub(crate) max_compiled_size: usize,
    /// The most instructions that have run in a function with all that is inlined in it.
    pub(crate) inlining_budget: usize,
    /// How often a function may be inlined in itself.
    pub(crate) max_recursive_inlining: usize,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            compiles: true,
            min_calls: 3,
            min_heat: 1000,
            min_turns: 1000,
            reprofile_count: 100,
            max_compiled_size: 4000,
            inlining_budget: 500,
            max_recursive_inlining: 2,
        }
    }
}

impl Policy {
    /// Whether to compile the target now. If not, sets when to ask again.
    pub(crate) fn is_hot(&self, target: &Target) -> bool {
        let (calls, heat) = target.reprofile_until.get();
        let (calls, heat) = (calls.max(self.min_calls), heat.max(self.min_heat));
        let can_compile = self.compiles && !target.cannot_be_compiled.get();
        target.next_check.set(if can_compile { heat } else { u64::MAX });
        can_compile && target.calls.get() >= calls && target.heat.get() >= heat
    }

    /// How long the interpreter runs a target or loop whose code was thrown away. It grows, so
    /// that a program which keeps changing spends ever less of its time in the compiler.
    pub(crate) fn reprofiling(&self, target: &Target) -> u32 {
        let doublings = target.invalidations.get() / INVALIDATIONS_PER_DOUBLING;
        self.reprofile_count.saturating_mul(1 << doublings.min(MAX_BACK_OFF))
    }

    pub(crate) fn note_invalidation(&self, target: &Target) {
        target.invalidations.update(|count| count.saturating_add(1));
        let heat = target.heat.get() + u64::from(self.reprofiling(target));
        target.reprofile_until.set((target.calls.get() + 2, heat));
    }
}
