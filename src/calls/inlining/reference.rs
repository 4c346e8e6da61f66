//! Truffle's inlining rules of 2014, which the reference preset selects.
//!
//! The call tree is explored first and decided bottom-up, so a callee is weighed with all that
//! would be inlined in it. Sizes count non-trivial nodes.

use std::ops::Range;

use super::survey::inlinable_body;
use crate::arena::{Map, Pinned};
use crate::bytecode::Pc;
use crate::calls::{Body, InliningDecision, Policy, SiteRef, Target};

const MAX_PATH: usize = 15;
const MAX_SITE_FACTOR: usize = 10;
/// The rules alone would explore a number of sites that is exponential in the path's length.
const MAX_EXPLORED_SITES: usize = 20_000;

/// A site, with what was decided for the sites of its callee.
pub(super) struct Decided {
    pub(super) site: SiteRef,
    pub(super) decision: InliningDecision,
    pub(super) inner: Vec<Decided>,
    deep_size: usize,
}

impl Decided {
    fn kept(site: SiteRef, decision: InliningDecision) -> Self {
        Self { site, decision, inner: Vec::new(), deep_size: 0 }
    }

    pub(super) fn inlined_body(&self) -> Option<Pinned<Body>> {
        self.site.current.get().body.get().filter(|_| self.decision.is_inlined())
    }
}

pub(super) fn plan(policy: &Policy, body: Pinned<Body>, span: Range<Pc>) -> Vec<Decided> {
    Planner { policy, path: Vec::new(), sizes: Map::default(), explored: 0 }.decide(body, span, 0)
}

struct Planner<'p> {
    policy: &'p Policy,
    path: Vec<Pinned<Target>>,
    sizes: Map<Pinned<Target>, usize>,
    explored: usize,
}

impl Planner<'_> {
    fn size(&mut self, target: Pinned<Target>) -> usize {
        *self.sizes.entry(target).or_insert_with(|| target.non_trivial_size())
    }

    fn decide(
        &mut self,
        owner: Pinned<Body>,
        span: Range<Pc>,
        size_of_callers: usize,
    ) -> Vec<Decided> {
        let mut total = self.size(owner.target);
        self.path.push(owner.target);
        let sites = owner.sites_in(span).into_iter();
        let mut sites: Vec<_> =
            sites.map(|site| self.explore(site, size_of_callers + total)).collect();
        let owner_calls = owner.target.calls.get().max(1) as f64;
        let score = |decided: &Decided| {
            decided.site.calls.get().max(1) as f64 / owner_calls / decided.deep_size as f64
        };
        sites.sort_by(|a, b| score(b).total_cmp(&score(a)));
        for decided in sites.iter_mut().filter(|decided| decided.decision.is_inlined()) {
            decided.decision = self.judge(&decided.site, decided.deep_size, total);
            total += if decided.decision.is_inlined() { decided.deep_size } else { 0 };
        }
        self.path.pop();
        sites
    }

    /// Supposes that the site is inlined, if it can be at all.
    fn explore(&mut self, site: SiteRef, size_of_callers: usize) -> Decided {
        let body = match inlinable_body(self.policy, site.case()) {
            Ok(body) => body,
            Err(decision) => return Decided::kept(site, decision),
        };
        let (size, span) = (self.size(body.target), body.bytecode.span(None));
        self.explored += 1;
        let is_too_deep = self.path.len() + 1 >= MAX_PATH || self.explored >= MAX_EXPLORED_SITES;
        let inner = if !is_too_deep && self.judge(&site, size, size_of_callers).is_inlined() {
            self.decide(body, span, size_of_callers)
        } else {
            let why =
                if is_too_deep { InliningDecision::TooDeep } else { InliningDecision::OverBudget };
            body.sites_in(span).into_iter().map(|site| Decided::kept(site, why)).collect()
        };
        let inlined = inner.iter().filter(|decided| decided.decision.is_inlined());
        let deep_size = size + inlined.map(|decided| decided.deep_size).sum::<usize>();
        Decided { site, decision: InliningDecision::Worthwhile, inner, deep_size }
    }

    fn judge(&self, site: &SiteRef, deep_size: usize, total: usize) -> InliningDecision {
        let (callee, max) = (site.current.get(), self.policy.max_caller_size);
        let copies = callee.known_site_count().clamp(1, MAX_SITE_FACTOR);
        if self.path.contains(&callee) {
            InliningDecision::Recursive
        } else if total + deep_size > max {
            InliningDecision::OverBudget
        } else if site.is_inlining_forced.get() {
            InliningDecision::Forced
        } else if deep_size * copies > max {
            InliningDecision::WidelyCalled
        } else {
            InliningDecision::Worthwhile
        }
    }
}
