//! Decides, before a compilation, which direct call sites it inlines.
//!
//! Sites are taken best first, by how often they run for the size that they add, until the budget
//! is spent. Inlining a site offers the callee's own sites. Forced sites come first.

use std::ops::Range;
use std::rc::Rc;

use super::arity::argument_count;
use super::survey::{Survey, inlinable_body, is_operation};
use crate::arena::{Map, Pinned};
#[cfg(compiler)]
use crate::bytecode::Loop;
use crate::bytecode::Pc;
use crate::calls::{Body, Case, InliningDecision, Policy, Profile};

const MAX_DEPTH: usize = 12;
/// A callee this small costs about as much as the call, so it is inlined even where it is rare.
const TRIVIAL_SIZE: usize = 8;
/// A site is cold if its frequency, divided by its callee's size, is below this share of the hottest
/// site's frequency.
const MIN_BENEFIT: f32 = 1.0 / 2000.0;
/// A callee of up to this size may go beyond the budget, at a site with this share of the hottest one's frequency.
/// The rounds of a hash or a formula on vectors make dozens of such calls, and little else.
const SMALL_SIZE: usize = 40;
const HOT_SHARE: f32 = 0.25;
/// A callee that has caught an error in one of so many calls is not inlined.
const CALLS_PER_CATCH: u64 = 8;
/// Recursion offers sites without end, so it gets only this part of the budget.
const RECURSION_SHARE: usize = 2;

/// A tree of inlined activations. The function that is compiled has index zero.
pub(crate) struct InliningPlan {
    pub(crate) activations: Vec<Planned>,
    /// About how many instructions they have.
    pub(crate) size: usize,
    /// For each site, by its activation and its case.
    pub(super) decisions: Map<(usize, *const Case), InliningDecision>,
}

pub(crate) struct Planned {
    pub(crate) body: Pinned<Body>,
    pub(crate) profile: Rc<Profile>,
    /// The activation that calls this one, and its case that holds the site.
    caller: Option<(usize, Rc<Case>)>,
}

impl Planned {
    /// How many it gets, if it is inlined.
    fn arguments(&self) -> Option<usize> {
        self.caller.as_ref().map(|(_, case)| argument_count(case))
    }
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
        let mut survey = Survey::new(body);
        let span = body.bytecode.span(loop_header);
        let size = survey.profile(body).live_size(&body, span.clone());
        let mut plan = Self {
            activations: vec![Planned { body, profile: survey.profile(body), caller: None }],
            decisions: Map::default(),
            size,
        };
        if policy.follows_reference {
            let mut pending = vec![(0, super::reference::plan(policy, body, span))];
            while let Some((caller, sites)) = pending.pop() {
                for decided in sites {
                    plan.decide(caller, decided.site.case(), decided.decision);
                    let Some(body) = decided.inlined_body() else { continue };
                    let caller = Some((caller, Rc::clone(decided.site.case())));
                    pending.push((plan.activations.len(), decided.inner));
                    plan.activations.push(Planned { body, profile: survey.profile(body), caller });
                }
            }
            return plan;
        }
        let mut candidates = plan.candidates(policy, 0, span, 1.0, &mut survey);
        let mut hottest = if loop_header.is_some() { 0.0 } else { 1.0_f32 };
        let score = |candidate: &Candidate| {
            if candidate.is_forced {
                f32::INFINITY
            } else {
                candidate.frequency / candidate.size as f32
            }
        };
        while let Some(best) = (0..candidates.len())
            .max_by(|&a, &b| score(&candidates[a]).total_cmp(&score(&candidates[b])))
        {
            let best = candidates.swap_remove(best);
            hottest = hottest.max(best.frequency);
            // A function that passes on fewer arguments than it got comes to an end.
            let is_recursive = plan.path(best.caller).any(|planned| {
                planned.body == best.body
                    && planned.arguments().is_none_or(|count| count <= argument_count(&best.case))
            });
            let fits = |budget| plan.size + best.size <= budget;
            let budget = policy.inlining_budget;
            let is_trivial = best.size <= TRIVIAL_SIZE && !is_recursive;
            let is_small_and_hot =
                best.size <= SMALL_SIZE && !is_recursive && best.frequency >= hottest * HOT_SHARE;
            let is_spared = is_small_and_hot && fits(policy.stretched_inlining_budget());
            let decision = match () {
                () if best.is_forced && fits(budget * 2) => InliningDecision::Forced,
                () if is_trivial && (fits(budget * 5 / 4) || is_spared) => {
                    InliningDecision::Trivial
                }
                () if best.is_forced || is_trivial => InliningDecision::OverBudget,
                () if score(&best) < hottest * MIN_BENEFIT => InliningDecision::Cold,
                () if survey.runs_long(best.body, best.size) => InliningDecision::LongRunning,
                () if !fits(budget) && !is_spared => InliningDecision::OverBudget,
                () if is_recursive && !fits(budget / RECURSION_SHARE) => {
                    InliningDecision::Recursive
                }
                () => InliningDecision::Worthwhile,
            };
            plan.decide(best.caller, &best.case, decision);
            if !decision.is_inlined() {
                continue;
            }
            plan.size += best.size;
            let Candidate { caller, case, body, frequency, .. } = best;
            plan.activations.push(Planned {
                body,
                profile: survey.profile(body),
                caller: Some((caller, case)),
            });
            let (callee, span) = (plan.activations.len() - 1, body.bytecode.span(None));
            candidates.extend(plan.candidates(policy, callee, span, frequency, &mut survey));
        }
        plan
    }

    /// The activation for the site of `case` in `caller`, if it is inlined.
    pub(crate) fn callee(&self, caller: usize, case: &Rc<Case>) -> Option<usize> {
        self.activations.iter().position(|planned| {
            planned
                .caller
                .as_ref()
                .is_some_and(|(index, own)| *index == caller && Rc::ptr_eq(own, case))
        })
    }

    /// About how many instructions one turn of an activation's loop has, with those that are inlined there. Those of an
    /// inner loop count for each of its turns.
    #[cfg(compiler)]
    pub(crate) fn size_of_turn(&self, activation: usize, Loop { header, repeat }: Loop) -> u32 {
        let turns = self.activations[activation].profile.frequency(header);
        self.size_of_run(activation, header..repeat + 1, turns).max(1.0) as u32
    }

    /// `runs` is how often the span runs in one call.
    #[cfg(compiler)]
    fn size_of_run(&self, activation: usize, span: Range<Pc>, runs: f32) -> f32 {
        let Planned { body, profile, .. } = &self.activations[activation];
        let size_at = |pc: Pc| {
            let callees = super::survey::calls_in(body, pc..pc + 1)
                .into_iter()
                .filter_map(|(_, case)| self.callee(activation, &case));
            let whole = |callee: usize| {
                self.size_of_run(callee, self.activations[callee].body.bytecode.span(None), 1.0)
            };
            (1.0 + callees.map(whole).sum::<f32>()) * (profile.frequency(pc) / runs).max(1.0)
        };
        span.filter(|&pc| profile.frequency(pc) > 0.0).map(size_at).sum()
    }

    /// The activation and its callers.
    pub(super) fn path(&self, activation: usize) -> impl Iterator<Item = &Planned> {
        std::iter::successors(Some(&self.activations[activation]), |planned| {
            planned.caller.as_ref().map(|&(caller, _)| &self.activations[caller])
        })
    }

    fn decide(&mut self, caller: usize, case: &Rc<Case>, decision: InliningDecision) {
        self.decisions.insert((caller, Rc::as_ptr(case)), decision);
    }

    /// The sites of an activation that may be inlined. The others are decided here.
    fn candidates(
        &mut self,
        policy: &Policy,
        caller: usize,
        span: Range<Pc>,
        frequency: f32,
        survey: &mut Survey,
    ) -> Vec<Candidate> {
        let owner = self.activations[caller].body;
        let (profile, mut candidates) = (survey.profile(owner), Vec::new());
        let arguments = self.activations[caller].arguments();
        let expected =
            arguments.map_or(Rc::clone(&profile), |it| survey.profile_at_site(owner, it));
        for pc in span {
            if !is_operation(&owner, pc) || owner.cases(pc).iter().all(|case| case.site.is_none()) {
                continue;
            }
            for (case, share) in owner.cases(pc).iter().zip(profile.shares(&owner, pc)) {
                let Some(site) = &case.site else { continue };
                match self.offer(policy, caller, case) {
                    Ok(_) if expected.frequency(pc) == 0.0 && profile.frequency(pc) > 0.0 => {
                        self.decide(caller, case, InliningDecision::Cold)
                    }
                    Ok(body) => candidates.push(Candidate {
                        caller,
                        case: Rc::clone(case),
                        body,
                        frequency: frequency * expected.frequency(pc) * share,
                        size: survey
                            .profile_at_site(body, argument_count(case))
                            .live_size(&body, body.bytecode.span(None)),
                        is_forced: site.is_inlining_forced.get(),
                    }),
                    Err(decision) => self.decide(caller, case, decision),
                }
            }
        }
        candidates
    }

    fn offer(
        &self,
        policy: &Policy,
        caller: usize,
        case: &Case,
    ) -> Result<Pinned<Body>, InliningDecision> {
        let body = inlinable_body(policy, case)?;
        let repeats = self.path(caller).filter(|planned| planned.body == body).count();
        let catches = u64::try_from(body.target.catches.get()).unwrap_or(0);
        if repeats > policy.max_recursive_inlining {
            Err(InliningDecision::Recursive)
        } else if self.path(caller).count() > MAX_DEPTH {
            Err(InliningDecision::TooDeep)
        } else if catches * CALLS_PER_CATCH > body.target.interpreted_calls() {
            Err(InliningDecision::Catching)
        } else {
            Ok(body)
        }
    }
}
