//! Throws machine code away, and tells of it.

use std::fmt::Display;
use std::rc::Rc;

use super::Machine;
use crate::calls::{Compiled, EventKind};
use crate::heap::Request;

impl Machine {
    /// Stops this code at once, in frames further up the stack too.
    pub(crate) fn invalidate(&mut self, code: Vec<Rc<Compiled>>, reason: impl Display) {
        if code.is_empty() {
            return;
        }
        for code in code {
            if code.uninstall(self.registry.interpreter_entry()) {
                self.counters.invalidations += 1;
                self.policy.note_invalidation(&code.body.target);
                self.delay_loop_compilation(&code.body);
                self.events.emit(&code.body.target, || {
                    let is_loop = code.loop_header.is_some();
                    let kind = EventKind::Invalidate { is_loop, reason: reason.to_string() };
                    (kind, code.loop_header.map(|header| code.body.bytecode.location(header)))
                });
            }
        }
        self.evict(false);
    }

    /// The profiles stay, and nothing has gone wrong, so what is hot is compiled again at its next call.
    pub(super) fn retire_all_code(&mut self) {
        for target in self.registry.targets() {
            let loops = target.body.get().map(|body| body.all_loop_code()).unwrap_or_default();
            for code in target.compiled().into_iter().chain(loops) {
                code.uninstall(self.registry.interpreter_entry());
            }
        }
        self.evict(false);
    }

    /// Has frames leave invalid code, and frees what nothing can run. Only marking finds the code of frozen frames, so
    /// where there may be such frames, nothing is freed unless that has just ended.
    pub(super) fn evict(&mut self, has_marked: bool) {
        let Some(backend) = &self.backend else { return };
        self.evictions += 1;
        backend.evict(&self.world.heap.control, has_marked || !self.has_frozen_code);
        self.world.heap.set_machine_code_bytes(backend.memory_bytes());
    }

    /// To be called before machine code goes on, after anything that may have overwritten or added a field.
    #[inline]
    pub(super) fn invalidate_if_due(&mut self) {
        if self.world.heap.control.is_requested(Request::Invalidate) {
            self.invalidate_for_heap();
        }
    }

    #[cold]
    fn invalidate_for_heap(&mut self) {
        self.world.heap.control.take(Request::Invalidate);
        // Code from before then keeps no dead variable alive, and has removed garbage with no token.
        if self.world.heap.has_just_become_observed() {
            self.retire_all_code();
        }
        if self.world.heap.sites.has_just_given_up() {
            let code = self.registry.capacities.renew();
            self.invalidate(code, "the tables of some place stay emptier than the first ones did");
        }
        let broken = std::mem::take(&mut self.world.heap.shapes.broken_assumptions);
        let broken =
            broken.iter().filter_map(|owner| self.registry.shape_assumptions.swap_remove(owner));
        let code = broken.flat_map(|assumption| assumption.renew()).collect();
        self.invalidate(code, "a field that it took as constant was assigned, or an object of a shape that had never grown got a new key");
    }
}
