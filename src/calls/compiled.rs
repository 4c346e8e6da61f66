//! Machine code, as the rest of the runtime sees it.

use std::cell::Cell;

use super::Body;
use crate::arena::Pinned;
use crate::bytecode::Pc;
use crate::heap::{Tracer, Word};
use crate::nodes::Retains;

pub(crate) struct Compiled {
    pub(crate) body: Pinned<Body>,
    /// The header of the loop at which the code is entered, if not at the start.
    pub(crate) loop_header: Option<Pc>,
    pub(crate) address: usize,
    pub(crate) is_valid: Cell<bool>,
    pub(crate) retained: Retained,
}

/// Everything whose address or id is in the code or its frame states. Once the code is invalid, these may be freed while
/// no frame runs it.
pub(crate) struct Retained {
    /// All in old space, by the ids that the compiler gave them.
    pub(crate) cells: Vec<Word>,
    pub(crate) shapes_and_targets: Vec<Retains>,
    /// That of each activation, by its index in the inlining plan.
    pub(crate) bodies: Vec<Pinned<Body>>,
}

impl Compiled {
    /// Stops new activations of this code, and says whether it was valid until now.
    pub(crate) fn uninstall(&self, interpreter_entry: usize) -> bool {
        if !self.is_valid.replace(false) {
            return false;
        }
        match self.loop_header {
            Some(header) => self.body.remove_loop_code(header),
            None => self.body.target.remove_code(interpreter_entry),
        }
        true
    }

    /// Whether marking has reached all that the code would keep alive, and a guest could miss.
    pub(super) fn is_alive(&self, tracer: &Tracer<'_>) -> bool {
        self.retained.cells.iter().all(|&cell| tracer.is_alive(cell))
            && self.retained.shapes_and_targets.iter().all(|named| named.is_alive(tracer))
    }

    /// For a full collection.
    pub(crate) fn trace(&self, tracer: &mut Tracer<'_>) {
        let retained = &self.retained;
        for &cell in &retained.cells {
            tracer.visit(cell);
        }
        for named in &retained.shapes_and_targets {
            named.trace(tracer);
        }

        for &body in retained.bodies.iter().chain([&self.body]) {
            tracer.body(body);
        }
    }
}
