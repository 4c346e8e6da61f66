//! Truffle's inlining rules of 2014, which the reference preset selects.
//!
//! The call tree is explored first and decided bottom-up, so a callee is weighed with all that
//! would be inlined in it. Sizes count non-trivial nodes.

use std::ops::Range;

use super::{Body, Policy, SiteRef, Target};
use crate::arena::{Map, Pinned};
use crate::bytecode::Pc;

const MAX_PATH: usize = 15;
const MAX_SITE_FACTOR: usize = 10;
/// The rules alone would explore a number of sites that is exponential in the path's length.
const MAX_EXPLORED_SITES: usize = 20_000;

/// A site that is inlined, with those that are inlined in it.
pub(super) struct Inlined {
    pub(super) site: SiteRef,
    pub(super) body: Pinned<Body>,
    pub(super) inner: Vec<Inlined>,
    deep_size: usize,
}

pub(super) fn plan(policy: &Policy, body: Pinned<Body>, span: Range<Pc>) -> Vec<Inlined> {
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
    ) -> Vec<Inlined> {
        let mut total = self.size(owner.target);
        self.path.push(owner.target);
        let sites = owner.sites_in(span).into_iter();
        let mut sites: Vec<_> =
            sites.filter_map(|site| self.explore(site, size_of_callers + total)).collect();
        let owner_calls = owner.target.calls.get().max(1) as f64;
        let score =
            |it: &Inlined| it.site.calls.get().max(1) as f64 / owner_calls / it.deep_size as f64;
        sites.sort_by(|a, b| score(b).total_cmp(&score(a)));
        sites.retain(|it| {
            let fits = self.allows(&it.site, it.deep_size, total);
            total += if fits { it.deep_size } else { 0 };
            fits
        });
        self.path.pop();
        sites
    }

    fn explore(&mut self, site: SiteRef, size_of_callers: usize) -> Option<Inlined> {
        let body = site.current.get().body.get().filter(|body| self.policy.can_inline(body))?;
        if site.case().is_stale() {
            return None;
        }
        let size = self.size(body.target);
        self.explored += 1;
        let goes_on = self.path.len() + 1 < MAX_PATH
            && self.explored < MAX_EXPLORED_SITES
            && self.allows(&site, size, size_of_callers);
        let inner = if goes_on {
            self.decide(body, body.bytecode.span(None), size_of_callers)
        } else {
            Vec::new()
        };
        let deep_size = size + inner.iter().map(|it| it.deep_size).sum::<usize>();
        Some(Inlined { site, body, inner, deep_size })
    }

    fn allows(&self, site: &SiteRef, deep_size: usize, total: usize) -> bool {
        let (callee, max) = (site.current.get(), self.policy.max_caller_size);
        let copies = callee.known_site_count().clamp(1, MAX_SITE_FACTOR);
        !self.path.contains(&callee)
            && total + deep_size <= max
            && (site.is_inlining_forced.get() || deep_size * copies <= max)
    }
}
