//! Tells sites, targets and listeners what a compilation inlined.

use std::rc::Rc;

use super::plan::{InliningPlan, Planned};
use super::survey::calls_in;
use crate::bytecode::Pc;
use crate::calls::{EventKind, Events, InliningDecision, PlannedCall};

impl InliningPlan {
    /// Tells the sites, the target and the listeners that this plan is the one being compiled.
    pub(crate) fn record(&self, loop_header: Option<Pc>, events: &mut Events) {
        let (compiled, mut calls) = (self.activations[0].body.target, Vec::new());
        for (index, Planned { body, .. }) in self.activations.iter().enumerate() {
            let (caller, depth) = (body.target.id, self.path(index).count());
            for (pc, case) in calls_in(body, body.bytecode.span(loop_header.filter(|_| index == 0)))
            {
                let decision = self.decisions.get(&(index, Rc::as_ptr(&case)));
                let decision = decision.copied().unwrap_or(InliningDecision::Indirect);
                if let Some(site) = &case.site {
                    let (callee, is_inlined) = (site.original.id, decision.is_inlined());
                    site.is_inlined.set(is_inlined);
                    calls.push(PlannedCall { caller, callee, depth, is_inlined });
                }
                events.emit(&compiled, || {
                    let callee = case.site.as_ref().map(|site| site.current.get());
                    let (callee, callee_name) =
                        callee.map(|target| (target.id, target.name())).unzip();
                    let kind = EventKind::Inlining { caller, callee, callee_name, depth, decision };
                    (kind, Some(body.bytecode.location(pc)))
                });
            }
        }
        if loop_header.is_none() {
            compiled.plan.replace(calls);
        }
    }
}
