//! Machine code, as the rest of the runtime sees it.

use std::cell::Cell;
use std::sync::Arc;

use super::{Body, Target};
use crate::arena::Pinned;
use crate::bytecode::Pc;
use crate::heap::{ShapeId, Tracer, Word};
use crate::nodes::Recipe;

pub(crate) struct Compiled {
    pub(crate) body: Pinned<Body>,
    /// The header of the loop at which the code is entered, if not at the start.
    pub(crate) loop_header: Option<Pc>,
    pub(crate) address: usize,
    pub(crate) is_valid: Cell<bool>,
    pub(crate) retained: Retained,
}

/// Everything whose address or id is in the code or its frame states.
#[derive(Default)]
pub(crate) struct Retained {
    /// All in old space.
    pub(crate) words: Vec<Word>,
    pub(crate) shapes: Vec<ShapeId>,
    pub(crate) targets: Vec<Pinned<Target>>,
    pub(crate) bodies: Vec<Pinned<Body>>,
    /// They own the Rust closures that the code calls.
    #[expect(dead_code, reason = "only kept alive")]
    pub(crate) recipes: Vec<Arc<Recipe>>,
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

    /// For a full collection.
    pub(crate) fn trace(&self, tracer: &mut Tracer<'_>, bodies: &mut Vec<Pinned<Body>>) {
        let retained = &self.retained;
        retained.words.iter().for_each(|&word| _ = tracer.visit(word));
        retained.shapes.iter().for_each(|&shape| tracer.shape(shape));
        retained.targets.iter().for_each(|target| tracer.code(target.code()));
        bodies.extend(retained.bodies.iter().chain([&self.body]));
    }
}
