//! Decides, before a compilation, which direct call sites it inlines.
//!
//! Sites are taken best first, by how often they run for the size that they add, until the budget
//! is spent. Inlining a site offers the callee's own sites. Forced sites come first.

use std::rc::Rc;

use super::{Body, Case, EventKind, Events, Policy, Profile, TargetId, reference_inlining};
use crate::arena::{Map, Pinned};
use crate::bytecode::{Instruction, Pc};

const MAX_DEPTH: usize = 12;
/// A callee this small costs about as much as the call, so it is inlined even where it is rare.
const TRIVIAL_SIZE: usize = 8;
/// A site must run this often, for each run of the hottest site, times the callee's size.
const MIN_BENEFIT: f32 = 1.0 / 2000.0;
/// A call costs next to nothing beside a callee that runs this many instructions each time.
const MAX_WORK: f32 = 150.0;
/// Recursion offers sites without end, so it gets only this part of the budget.
const RECURSION_SHARE: usize = 3;

/// A tree of inlined activations. The function that is compiled has index zero.
pub(crate) struct InliningPlan {
    pub(crate) activations: Vec<Planned>,
}

pub(crate) struct Planned {
    pub(crate) body: Pinned<Body>,
    pub(crate) profile: Rc<Profile>,
    /// The activation that calls this one, and its case that holds the site.
    caller: Option<(usize, Rc<Case>)>,
}

/// A direct call site that a compilation met, in the compiled target or in one that it inlined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PlannedCall {
    /// The target that holds the site.
    pub caller: TargetId,
    /// The site's original target.
    pub callee: TargetId,
    /// One for a site of the compiled target, and one more for each inlined call around it.
    pub depth: usize,
    /// Whether the call was inlined.
    pub is_inlined: bool,
}

struct Candidate {
    caller: usize,
    case: Rc<Case>,
    body: Pinned<Body>,
    frequency: f32,
    size: usize,
    is_forced: bool,
}

impl InliningPlan {
    /// For the compilation of a loop, only the sites in it count.
    pub(crate) fn new(policy: &Policy, body: Pinned<Body>, loop_header: Option<Pc>) -> Self {
        let mut profiles = Map::default();
        let mut profile_of = |body: Pinned<Body>| {
            Rc::clone(profiles.entry(body).or_insert_with(|| Rc::new(Profile::of(&body))))
        };
        let span = body.bytecode.span(loop_header);
        let mut size = profile_of(body).live_size(&body, span.clone());
        let mut plan =
            Self { activations: vec![Planned { body, profile: profile_of(body), caller: None }] };
        if policy.follows_reference {
            let mut pending = vec![(0, reference_inlining::plan(policy, body, span))];
            while let Some((caller, sites)) = pending.pop() {
                for inlined in sites {
                    let (body, caller) =
                        (inlined.body, Some((caller, Rc::clone(inlined.site.case()))));
                    pending.push((plan.activations.len(), inlined.inner));
                    plan.activations.push(Planned { body, profile: profile_of(body), caller });
                }
            }
            return plan;
        }
        let mut candidates = plan.candidates(policy, 0, span, 1.0, &mut profile_of);
        let mut hottest = if loop_header.is_some() { 0.0 } else { 1.0_f32 };
        let score = |it: &Candidate| {
            if it.is_forced { f32::INFINITY } else { it.frequency / it.size as f32 }
        };
        while let Some(best) = (0..candidates.len())
            .max_by(|&a, &b| score(&candidates[a]).total_cmp(&score(&candidates[b])))
        {
            let best = candidates.swap_remove(best);
            hottest = hottest.max(best.frequency);
            let is_recursive = plan.path(best.caller).any(|planned| planned.body == best.body);
            let (is_worth_it, budget) = match best.size {
                _ if best.is_forced => (true, policy.inlining_budget * 2),
                ..=TRIVIAL_SIZE if !is_recursive => (true, policy.inlining_budget * 5 / 4),
                _ => (
                    score(&best) >= hottest * MIN_BENEFIT
                        && profile_of(best.body).work() <= MAX_WORK,
                    policy.inlining_budget / if is_recursive { RECURSION_SHARE } else { 1 },
                ),
            };
            if !is_worth_it || size + best.size > budget {
                continue;
            }
            size += best.size;
            let Candidate { caller, case, body, frequency, .. } = best;
            plan.activations.push(Planned {
                body,
                profile: profile_of(body),
                caller: Some((caller, case)),
            });
            let (callee, span) = (plan.activations.len() - 1, body.bytecode.span(None));
            candidates.extend(plan.candidates(policy, callee, span, frequency, &mut profile_of));
        }
        plan
    }

    /// The activation for the site of `case` in `caller`, if it is inlined.
    pub(crate) fn callee(&self, caller: usize, case: &Rc<Case>) -> Option<usize> {
        self.activations.iter().position(|planned| {
            planned.caller.as_ref().is_some_and(|it| it.0 == caller && Rc::ptr_eq(&it.1, case))
        })
    }

    /// Tells the sites, the target and the listeners that this plan is the one being compiled.
    pub(crate) fn record(&self, loop_header: Option<Pc>, events: &mut Events) {
        let (compiled, mut calls) = (self.activations[0].body.target, Vec::new());
        for (index, Planned { body, .. }) in self.activations.iter().enumerate() {
            let depth = self.path(index).count();
            for site in body.sites_in(body.bytecode.span(loop_header.filter(|_| index == 0))) {
                let is_inlined = self.callee(index, site.case()).is_some();
                site.is_inlined.set(is_inlined);
                let (caller, callee) = (body.target.id, site.original.id);
                calls.push(PlannedCall { caller, callee, depth, is_inlined });
                if is_inlined {
                    let kind = || EventKind::Inline { callee: site.current.get().name(), depth };
                    events.emit(&compiled, || (kind(), site.location()));
                }
            }
        }
        if loop_header.is_none() {
            compiled.plan.replace(calls);
        }
    }

    /// The activation and its callers.
    fn path(&self, activation: usize) -> impl Iterator<Item = &Planned> {
        std::iter::successors(Some(&self.activations[activation]), |planned| {
            planned.caller.as_ref().map(|&(caller, _)| &self.activations[caller])
        })
    }

    fn candidates(
        &self,
        policy: &Policy,
        caller: usize,
        span: std::ops::Range<Pc>,
        frequency: f32,
        profile_of: &mut impl FnMut(Pinned<Body>) -> Rc<Profile>,
    ) -> Vec<Candidate> {
        let Planned { body: owner, profile, .. } = &self.activations[caller];
        let may_inline = |body: &Pinned<Body>| {
            let repeats = self.path(caller).filter(|planned| planned.body == *body).count();
            repeats <= policy.max_recursive_inlining
                && self.path(caller).count() <= MAX_DEPTH
                && policy.can_inline(body)
        };
        let mut candidates = Vec::new();
        for pc in span {
            let is_operation =
                matches!(owner.bytecode.instructions[pc], Instruction::Operate { .. });
            if !is_operation || owner.cases(pc).iter().all(|case| case.site.is_none()) {
                continue;
            }
            for (case, share) in owner.cases(pc).iter().zip(profile.shares(owner, pc)) {
                let callee = case.site.as_ref().and_then(|site| site.current.get().body.get());
                if let Some(body) = callee.filter(may_inline).filter(|_| !case.is_stale()) {
                    let frequency = frequency * profile.frequency(pc) * share;
                    let size = profile_of(body).live_size(&body, body.bytecode.span(None));
                    candidates.push(Candidate {
                        caller,
                        case: Rc::clone(case),
                        body,
                        frequency,
                        size,
                        is_forced: case.site.as_ref().is_some_and(|it| it.is_inlining_forced.get()),
                    });
                }
            }
        }
        candidates
    }
}
