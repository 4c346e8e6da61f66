//! Gives a target the body of an edited tree. Running activations keep the old one.

use super::Machine;
use super::interpreter::quicken_unless_watched;
use crate::arena::{Map, Pinned};
use crate::bytecode::{Instruction, Pc, Routine};
use crate::calls::{Body, EventKind, Owner, SiteRef};
use crate::diagnostics::Error;
use crate::nodes::{NodeId, NodeIndex, NodeState, Replacement};

impl Machine {
    /// Replaces a node of a target's present body. The other nodes keep what they have learned.
    pub(crate) fn replace_node(
        &mut self,
        old: Pinned<Body>,
        node: NodeIndex,
        reason: &str,
        build: impl FnOnce(&mut Replacement) -> NodeId,
    ) -> Result<(), Error> {
        let tree = &old.bytecode.root.0;
        let (root, copied_from) = Replacement::apply(tree, node, build)?;
        let routine = Routine::new(root);
        let bytecode = routine.bytecode(self.registry.burns_fuel);
        let new = self.registry.replace_body(&mut self.world.heap, &old, bytecode);
        carry_over(old, new, &copied_from);
        self.policy.note_replacement(&old.target);
        self.events.emit(&old.target, || {
            (EventKind::Replace { reason: reason.to_owned() }, Some(tree.location(node)))
        });
        let outdated = old.rewriting.renew().into_iter().chain(old.target.compiled());
        self.invalidate(outdated.collect(), "one of its nodes was replaced");
        new.rewriting.renewals.set(old.rewriting.renewals.get());
        Ok(())
    }
}

/// Both bodies share the cases from here on, and the sites in them belong to the new one.
fn carry_over(old: Pinned<Body>, new: Pinned<Body>, copied_from: &Map<NodeIndex, NodeIndex>) {
    let is_operation =
        |&pc: &Pc| matches!(new.bytecode.instructions[pc], Instruction::Operate { .. });
    for pc in (0..new.code.len()).filter(is_operation) {
        let Some(&source) = copied_from.get(&new.bytecode.origins[pc]) else { continue };
        let learned = old.node_state(source);
        if learned == NodeState::default() {
            continue;
        }
        let mut kept = old.cases_of(learned).to_vec();
        kept.retain(|case| case.site.as_ref().is_none_or(|site| site.is_registered()));
        for site in kept.iter().filter_map(SiteRef::of) {
            site.owner.set(Some(Owner { body: new, pc: Some(pc) }));
        }
        new.respecialize(pc, |state, cases| {
            (*state, *cases) = (learned.with_cache(state.cache()), kept);
        });
        quicken_unless_watched(&new, pc);
    }
    for site in old.sites() {
        match site.owner.get() {
            Some(Owner { pc: None, .. }) => new.adopt(&site),
            _ => site.discard(),
        }
    }
}
