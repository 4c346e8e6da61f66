//! When to compile and split, and how much to inline.

use std::num::NonZeroU32;

use super::splitting::SplittingPolicy;
use super::{Body, Target};

/// Each invalidation after the first few lengthens the next wait, up to this many doublings.
const MAX_BACK_OFF: u32 = 16;
const INVALIDATIONS_PER_DOUBLING: u32 = 3;
/// Code may fail one more guard for each so many of its bytes, since larger code takes longer to compile again.
const BYTES_PER_FAILURE: usize = 40;
/// Code as small as this has few paths, and is soon compiled again.
const SMALL_CODE_BYTES: usize = 1024;
const USUAL_HEAT: u64 = 2000;
const USUAL_BUDGET: usize = 400;
/// The interpreter runs a function this short faster than it enters machine code, and its caller
/// will inline it. So calls from the interpreter compile it only at a multiple of the usual heat.
const TINY_SIZE: usize = 6;
const TINY_DELAY: u64 = 8;
const LARGE_SIZE: usize = 4000;

#[derive(Clone, Debug)]
pub(crate) struct Policy {
    /// If not, the engine only interprets, and refuses even a forced split.
    pub(crate) optimizes: bool,
    pub(crate) compiles: bool,
    /// Parts of names, between commas. Only roots that have one are compiled, and none that has
    /// one which is written after a `~`.
    pub(crate) compile_only: String,
    /// If not, the guest waits for each compilation.
    pub(crate) compiles_in_background: bool,
    /// Whether reprofiling and inlining follow Truffle's rules rather than ours.
    pub(crate) follows_reference: bool,
    /// A target is compiled once it has this many calls, and this many calls and loop turns.
    pub(crate) min_calls: u64,
    pub(crate) min_heat: u64,
    /// A running loop is compiled after this many turns.
    pub(crate) min_turns: u32,
    /// How many more calls or turns to profile after code was thrown away.
    pub(crate) reprofile_count: u32,
    /// How many more after a node has changed.
    pub(crate) replace_reprofile_count: u32,
    /// The most instructions in a function that is compiled.
    pub(crate) max_compiled_size: usize,
    /// The most instructions that have run in a function with all that is inlined in it.
    pub(crate) inlining_budget: usize,
    /// How often a function may be inlined in itself.
    pub(crate) max_recursive_inlining: usize,
    pub(crate) inlines: bool,
    /// The reference rules' budget, in nodes.
    pub(crate) max_caller_size: usize,
    /// Whether new targets get a row in the call profile.
    pub(crate) counts_calls: bool,
    pub(crate) splitting: SplittingPolicy,
    /// For testing: one in so many guards of machine code fails, and of safepoints collects.
    pub(crate) guard_stress: Option<NonZeroU32>,
    pub(crate) safepoint_stress: Option<NonZeroU32>,
    /// For testing: no thread compiles, and code comes once the interpreter has asked for it this often.
    pub(crate) compilation_stress: Option<NonZeroU32>,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            optimizes: true,
            compiles: true,
            compile_only: String::new(),
            compiles_in_background: true,
            follows_reference: false,
            min_calls: 3,
            min_heat: USUAL_HEAT,
            min_turns: 2500,
            reprofile_count: 500,
            replace_reprofile_count: 10,
            max_compiled_size: 16_000,
            inlining_budget: USUAL_BUDGET,
            max_recursive_inlining: 2,
            inlines: true,
            max_caller_size: 2250,
            counts_calls: false,
            splitting: SplittingPolicy::default(),
            guard_stress: None,
            safepoint_stress: None,
            compilation_stress: None,
        }
    }
}

impl Policy {
    pub(crate) fn reference() -> Self {
        Self {
            follows_reference: true,
            min_calls: 3,
            min_heat: 1000,
            min_turns: 1000,
            reprofile_count: 3,
            replace_reprofile_count: 10,
            ..Self::default()
        }
    }

    pub(crate) fn allows_cloning(&self, target: &Target) -> bool {
        self.optimizes && target.allows_cloning.get()
    }

    pub(crate) fn can_compile(&self, target: &Target) -> bool {
        !target.cannot_be_compiled.get() && self.can_compile_loops(target)
    }

    /// A function that is too large to compile may have loops that are not.
    pub(crate) fn can_compile_loops(&self, target: &Target) -> bool {
        self.optimizes
            && self.compiles
            && (self.compile_only.is_empty() || self.selects(target.callee.root.name()))
    }

    /// Compiling a loop takes a few passes over its whole function. In a large one the loop must
    /// pay for them first, or many loops would take quadratic time.
    pub(crate) fn min_turns_in(&self, body: &Body) -> u32 {
        let size = Some(body.code.len()).filter(|&size| size > LARGE_SIZE);
        self.min_turns.max(size.map_or(0, |size| size.min(1 << 30) as u32))
    }

    /// For small callees at the hottest sites. Only the usual budget is stretched.
    pub(crate) fn stretched_inlining_budget(&self) -> usize {
        self.inlining_budget * if self.inlining_budget == USUAL_BUDGET { 12 } else { 1 }
    }

    fn selects(&self, name: &str) -> bool {
        let parts = self.compile_only.split(',').map(str::trim).filter(|part| !part.is_empty());
        let mut excluded = parts.clone().filter_map(|part| part.strip_prefix('~'));
        let mut included = parts.filter(|part| !part.starts_with('~')).peekable();
        (included.peek().is_none() || included.any(|part| name.contains(part)))
            && !excluded.any(|part| name.contains(part))
    }

    /// Whether to compile the target now. If not, sets when to ask again.
    pub(crate) fn is_hot(&self, target: &Target) -> bool {
        let (calls, heat) = target.reprofile_until.get();
        let (calls, heat) = (calls.max(self.min_calls), heat.max(self.min_heat));
        let can_compile = self.can_compile(target);
        let is_tiny = target.body.get().is_some_and(|body| body.code.len() <= TINY_SIZE);
        // A threshold or a list of functions that the user has chosen is followed exactly.
        let is_usual = self.min_heat == USUAL_HEAT && self.compile_only.is_empty();
        let delay = if is_tiny && is_usual { TINY_DELAY } else { 1 };
        let size = target.body.get().map_or(0, |body| body.code.len());
        let heat = if is_usual { heat.max(size as u64) } else { heat };
        let next_check = if can_compile { heat.max(self.min_heat * delay) } else { u64::MAX };
        // The call profile is counted on the slow path.
        target.next_check.set(if target.counts.is_some() { 0 } else { next_check });
        can_compile && target.calls.get() >= calls && target.heat.get() >= heat
    }

    /// How many calls or turns the interpreter makes before it asks again for code that is to come.
    pub(crate) fn patience(&self) -> u32 {
        if self.compilation_stress.is_some() { 1 } else { 200 }
    }

    /// How long the interpreter runs a target or loop whose code was thrown away. It grows, so
    /// that a program which keeps changing spends ever less of its time in the compiler.
    pub(crate) fn reprofiling(&self, target: &Target) -> u32 {
        if self.follows_reference {
            return self.reprofile_count;
        }
        let doublings = target.invalidations.get() / INVALIDATIONS_PER_DOUBLING;
        self.reprofile_count.saturating_mul(1 << doublings.min(MAX_BACK_OFF))
    }

    /// Whether code of so many bytes stays, though its guards have failed this often. A function that has surprised its
    /// code before is likely to have more rare paths. So its code stays until the failures have cost about as much as a
    /// compilation, which then takes in all that they have shown.
    pub(crate) fn tolerates(&self, target: &Target, failures: u32, bytes: usize) -> bool {
        !self.follows_reference
            && target.invalidations.get() > 0
            && failures as usize <= bytes.saturating_sub(SMALL_CODE_BYTES) / BYTES_PER_FAILURE
    }

    pub(crate) fn note_invalidation(&self, target: &Target) {
        target.invalidations.update(|count| count.saturating_add(1));
        target.count(|counts| &counts.invalidations);
        self.postpone(target);
    }

    /// Has the interpreter profile the target for a while before it is compiled.
    pub(crate) fn postpone(&self, target: &Target) {
        let calls = if self.follows_reference { self.reprofile_count } else { 2 };
        reprofile(target, calls, self.reprofiling(target));
    }

    pub(crate) fn note_replacement(&self, target: &Target) {
        reprofile(target, 1, self.replace_reprofile_count);
    }
}

/// Keeps the target in the interpreter for at least this many more calls, and this much more heat.
fn reprofile(target: &Target, calls: u32, heat: u32) {
    let (calls, heat) =
        (target.calls.get() + u64::from(calls), target.heat.get() + u64::from(heat));
    target.reprofile_until.update(|until| (until.0.max(calls), until.1.max(heat)));
}
