//! What one compilation finds out about the functions that it might inline.

use std::ops::Range;
use std::rc::Rc;

use super::arity::will_jump;
use crate::arena::{Map, Pinned, Set};
use crate::bytecode::{Instruction, Pc};
use crate::calls::{Body, Case, InliningDecision, Policy, Profile};
use crate::nodes::Step;

/// A call costs next to nothing beside one that does this much work, its own calls included.
const MAX_WORK: f32 = 150.0;
/// Loops are slow to compile and their profiles stop early, so a callee with loops that has its own
/// code is taken to run long unless it is this small, or its profile covers this many calls.
const MAX_LOOPING_SIZE: usize = 24;
const MIN_PROFILED_CALLS: u64 = 400;
/// No walk looks at more functions than this.
const MAX_CALLEES: usize = 64;

pub(super) struct Survey {
    compiled: Pinned<Body>,
    profiles: Map<Pinned<Body>, Rc<Profile>>,
    /// By the number of arguments.
    profiles_at_sites: Map<(Pinned<Body>, usize), Rc<Profile>>,
    /// The work of one call. `None` while that is being worked out.
    work: Map<Pinned<Body>, Option<f32>>,
    is_recursive: Option<bool>,
}

impl Survey {
    pub(super) fn new(compiled: Pinned<Body>) -> Self {
        Self {
            compiled,
            profiles: Map::default(),
            profiles_at_sites: Map::default(),
            work: Map::default(),
            is_recursive: None,
        }
    }

    pub(super) fn profile(&mut self, body: Pinned<Body>) -> Rc<Profile> {
        Rc::clone(self.profiles.entry(body).or_insert_with(|| Rc::new(Profile::of(&body))))
    }

    /// What to expect of a call with so many arguments.
    pub(super) fn profile_at_site(&mut self, body: Pinned<Body>, arguments: usize) -> Rc<Profile> {
        let shared = self.profile(body);
        let own = || shared.with_branches(&body, |pc| will_jump(&body, pc, arguments));
        let own = || own().map_or_else(|| Rc::clone(&shared), Rc::new);
        Rc::clone(self.profiles_at_sites.entry((body, arguments)).or_insert_with(own))
    }

    /// Whether inlining a callee of this size would save too little of its time.
    pub(super) fn runs_long(&mut self, callee: Pinned<Body>, size: usize) -> bool {
        let has_compiled_loops =
            callee.target.is_compiled.get() && !callee.bytecode.loops.is_empty();
        let is_well_profiled = self.profile(callee).entries >= MIN_PROFILED_CALLS;
        has_compiled_loops && size > MAX_LOOPING_SIZE && !is_well_profiled
            || self.work_of(callee) > MAX_WORK
    }

    /// About how much work one call does, that of its callees included.
    ///
    /// A recursive call counts as nothing if the compiled function is itself recursive, since
    /// inlining then unrolls the recursion. Otherwise it counts as the most that any callee does,
    /// once its target has machine code of its own.
    fn work_of(&mut self, body: Pinned<Body>) -> f32 {
        if let Some(&work) = self.work.get(&body) {
            let is_long = work.is_none() && body.target.is_compiled.get() && !self.is_recursive();
            return work.unwrap_or(if is_long { MAX_WORK } else { 0.0 });
        }
        self.work.insert(body, None);
        let mut work = self.profile(body).work(&body);
        for (callee, frequency) in self.callees(body) {
            if work <= MAX_WORK && self.work.len() < MAX_CALLEES {
                // However long a rare callee runs, such as one that fills a cache, the other calls are quick.
                work += frequency * self.work_of(callee).min(MAX_WORK);
            }
        }
        self.work.insert(body, Some(work));
        work
    }

    /// Whether the compiled function's calls lead back to it.
    fn is_recursive(&mut self) -> bool {
        let is_recursive = self.is_recursive.unwrap_or_else(|| {
            let (mut reached, mut next) = (Set::default(), Some(self.compiled));
            for index in 0..MAX_CALLEES {
                let Some(caller) = next else { break };
                reached.extend(self.callees(caller).into_iter().map(|(callee, _)| callee));
                next = reached.get_index(index).copied();
            }
            reached.contains(&self.compiled)
        });
        *self.is_recursive.insert(is_recursive)
    }

    /// The functions that `body` has called directly, each with about how often in one call of `body`.
    fn callees(&mut self, body: Pinned<Body>) -> Vec<(Pinned<Body>, f32)> {
        let (profile, calls) = (self.profile(body), calls_in(&body, body.bytecode.span(None)));
        let callee = |(pc, case): (Pc, Rc<Case>)| {
            let frequency = profile.frequency(pc) / body.cases(pc).len() as f32;
            (frequency > 0.0).then_some((case.site.as_ref()?.current.get().body.get()?, frequency))
        };
        calls.into_iter().filter_map(callee).collect()
    }
}

pub(super) fn is_operation(body: &Body, pc: Pc) -> bool {
    matches!(body.bytecode.instructions[pc], Instruction::Operate { .. })
}

/// The cases in these instructions that call, directly or not.
pub(super) fn calls_in(body: &Body, span: Range<Pc>) -> Vec<(Pc, Rc<Case>)> {
    let mut calls = Vec::new();
    for pc in span.filter(|&pc| is_operation(body, pc)) {
        let is_call = |case: &&Rc<Case>| matches!(case.recipe.steps.last(), Some(Step::Call(..)));
        calls.extend(body.cases(pc).iter().filter(is_call).map(|case| (pc, Rc::clone(case))));
    }
    calls
}

/// The body that a calling case runs, unless no set of rules could inline it.
pub(super) fn inlinable_body(
    policy: &Policy,
    case: &Case,
) -> Result<Pinned<Body>, InliningDecision> {
    let site = case.site.as_ref().ok_or(InliningDecision::Indirect)?;
    match site.current.get().body.get() {
        _ if !policy.inlines => Err(InliningDecision::Disabled),
        _ if case.is_stale() => Err(InliningDecision::Redefined),
        None => Err(InliningDecision::NeverRan),
        Some(body)
            if body.code.len() > policy.max_compiled_size
                || body.target.cannot_be_compiled.get() =>
        {
            Err(InliningDecision::TooLarge)
        }
        Some(body) => Ok(body),
    }
}
