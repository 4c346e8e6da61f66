//! What the code that a guest loads costs toward the heap limit.
//!
//! The host's own programs cost nothing: the host chose their size, and engines share them.

use std::rc::Rc;

use crate::arena::Map;
use crate::heap::{Heap, Reservation};
use crate::nodes::{Constant, Root, Tree};

/// A tree's own records, with those of its bytecode, its target and its body.
const TREE_BYTES: usize = 1400;
/// A node in the tree and in a body, with its instructions in all their forms.
const NODE_BYTES: usize = 224;
/// An entry in one of a tree's tables, without its text.
const ENTRY_BYTES: usize = 80;
/// Lowering and linking, which a function's first call does in one go.
const NODE_NANOSECONDS: usize = 200;

/// The trees and bytecode of one function and its closures. Each of their targets holds this.
pub(crate) struct CodeCharge {
    _code: Reservation,
    /// Any one function keeps the whole text of its program alive.
    _sources: Rc<Reservation>,
}

/// The size that some functions will have once they have all been called.
pub(crate) struct CodeEstimate {
    function_bytes: Vec<usize>,
    source_bytes: usize,
    nodes: usize,
}

impl CodeEstimate {
    pub(crate) fn of(roots: &[&Root]) -> Self {
        let (mut sources, mut function_bytes, mut nodes) = (Map::default(), Vec::new(), 0);
        for root in roots {
            let mut bytes = 0;
            for tree in root.trees() {
                let text = tree.source.text();
                sources.insert(text.as_ptr(), text.len());
                bytes += tree_bytes(tree);
                nodes += tree.nodes.len();
            }
            function_bytes.push(bytes);
        }
        Self { function_bytes, source_bytes: sources.values().sum(), nodes }
    }

    pub(crate) fn bytes(&self) -> usize {
        self.source_bytes + self.function_bytes.iter().sum::<usize>()
    }

    pub(crate) fn nanoseconds(&self) -> usize {
        self.nodes.saturating_mul(NODE_NANOSECONDS)
    }

    /// A charge for each root.
    pub(crate) fn charge(self, heap: &mut Heap) -> Vec<Rc<CodeCharge>> {
        let sources = Rc::new(heap.reservation().of_size(self.source_bytes));
        let charge = |bytes| {
            let code = heap.reservation().of_size(bytes);
            Rc::new(CodeCharge { _code: code, _sources: Rc::clone(&sources) })
        };
        let charges = self.function_bytes.into_iter().map(charge).collect();
        heap.note_growth();
        charges
    }
}

fn tree_bytes(tree: &Tree) -> usize {
    let constants = tree.constants.iter().map(|constant| match constant {
        Constant::String(text) | Constant::Function(text) => text.len(),
        Constant::Integer(integer) => size_of_val(integer.as_sign_words().1),
        Constant::Bytes(bytes) => bytes.len(),
        Constant::Null | Constant::EmptyTuple | Constant::Bool(_) | Constant::Float(_) => 0,
    });
    let locals = tree.locals.iter().map(|local| &local.name);
    let names = locals.chain(&tree.captures).chain(tree.globals.iter()).chain([&tree.name]);
    let entries = constants.chain(names.map(|name| name.len()));
    TREE_BYTES
        + tree.nodes.len() * NODE_BYTES
        + entries.map(|text| ENTRY_BYTES + text).sum::<usize>()
}
