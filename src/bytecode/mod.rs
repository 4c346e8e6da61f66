//! Register bytecode: lowering a tree to it, and its verifier, printer and analyses.
//!
//! It has two forms. [`Instruction`]s never change, and are what the compiler and the slow paths
//! read. Each call target runs its own copy of the [`Packed`] form, in which the interpreter
//! counts branches and rewrites operations to faster opcodes.

mod instruction;
mod liveness;
mod lower;
mod opcode;
mod operators;
mod packed;
mod print;
mod verify;

use crate::arena::BitSet;
use std::sync::{Arc, OnceLock};

pub(crate) use instruction::{Instruction, Operand, Pc, Register};
pub(crate) use liveness::Liveness;
pub(crate) use opcode::{Forms, Opcode};
pub(crate) use operators::{any_operator, with_operators};
pub(crate) use packed::Packed;

use crate::diagnostics::Location;
use crate::nodes::{NodeIndex, Operation, Root};

/// A root with its bytecode, which is lowered at first use and then shared by all engines.
pub(crate) struct Routine {
    pub(crate) root: Root,
    /// Without and with the instructions that burn fuel.
    bytecode: [OnceLock<Arc<Bytecode>>; 2],
}

impl Routine {
    pub(crate) fn new(root: Root) -> Arc<Self> {
        Arc::new(Self { root, bytecode: Default::default() })
    }

    pub(crate) fn bytecode(&self, burns_fuel: bool) -> &Arc<Bytecode> {
        self.bytecode[usize::from(burns_fuel)].get_or_init(|| {
            let bytecode = lower::lower(self.root.whole(), burns_fuel);
            bytecode.verify_bounds();
            if cfg!(debug_assertions) {
                bytecode.verify_loops();
            }
            Arc::new(bytecode)
        })
    }
}

pub(crate) struct Bytecode {
    pub(crate) root: Root,
    pub(crate) instructions: Vec<Instruction>,
    /// The node that each instruction came from.
    pub(crate) origins: Vec<NodeIndex>,
    pub(crate) packed: Vec<Packed>,
    pub(crate) frame_size: usize,
    /// Ordered by header. Loops nest, and no two share a header.
    pub(crate) loops: Vec<Loop>,
    /// Inner ones first.
    pub(crate) handlers: Vec<Handler>,
    pub(crate) nested: Vec<Arc<Routine>>,
    takes_first: BitSet,
    in_loops: OnceLock<BitSet>,
    /// Without and with the scopes of locals.
    liveness: [OnceLock<Arc<Liveness>>; 2],
}

/// Control enters a loop only at its header, and goes back there only from its one `Repeat`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Loop {
    pub(crate) header: Pc,
    pub(crate) repeat: Pc,
}

#[derive(Clone, Debug)]
pub(crate) struct Handler {
    pub(crate) covers: std::ops::Range<Pc>,
    pub(crate) start: Pc,
    /// Receives what was thrown.
    pub(crate) caught: Register,
    /// For a cleanup, receives the error to raise again.
    pub(crate) saved: Option<Register>,
}

impl Bytecode {
    /// The operation of the `Operate` instruction at `pc`.
    pub(crate) fn operation(&self, pc: Pc) -> &Operation {
        self.root
            .0
            .operation(self.origins[pc])
            .expect("only an operation's node is lowered to `Operate`")
    }

    /// The operands of the `Operate` instruction at `pc`.
    #[inline]
    pub(crate) fn operands(&self, pc: Pc) -> &[Operand] {
        match &self.instructions[pc] {
            Instruction::Operate { operands, .. } => operands,
            other => unreachable!("{other:?} is no operation"),
        }
    }

    /// The instructions that a compilation covers: one loop's, or all.
    pub(crate) fn span(&self, loop_header: Option<Pc>) -> std::ops::Range<Pc> {
        let found =
            loop_header.and_then(|pc| self.loops.binary_search_by_key(&pc, |it| it.header).ok());
        found.map_or(0..self.instructions.len(), |index| {
            self.loops[index].header..self.loops[index].repeat + 1
        })
    }

    pub(crate) fn is_in_loop(&self, pc: Pc) -> bool {
        let find = || {
            let (mut found, mut end) = (BitSet::new(self.instructions.len()), 0);
            for &Loop { header, repeat } in &self.loops {
                (header.max(end)..=repeat).for_each(|pc| _ = found.insert(pc));
                end = end.max(repeat);
            }
            found
        };
        self.in_loops.get_or_init(find).contains(pc)
    }

    pub(crate) fn location(&self, pc: Pc) -> Location {
        self.root.0.location(self.origins[pc])
    }

    /// Innermost first.
    pub(crate) fn handlers_at(&self, pc: Pc) -> impl Iterator<Item = &Handler> {
        self.handlers.iter().filter(move |handler| handler.covers.contains(&pc))
    }

    /// Whether a handler that is no cleanup covers this instruction.
    pub(crate) fn catches_at(&self, pc: Pc) -> bool {
        self.handlers_at(pc).any(|handler| handler.saved.is_none())
    }

    /// Whether a call by the `Operate` instruction at `pc` may replace its activation.
    pub(crate) fn is_tail_call(&self, pc: Pc) -> bool {
        matches!(self.instructions[pc + 1], Instruction::Return { is_tail: true, .. })
    }

    /// Whether the `Operate` instruction at `pc` takes only the first of a call's results.
    #[inline]
    pub(crate) fn takes_first(&self, pc: Pc) -> bool {
        self.takes_first.contains(pc)
    }

    /// Takes space for every register at every instruction, so ask only if [`Self::is_liveness_small`].
    /// With `keeps_scopes`, a local is also live wherever its root keeps it alive.
    pub(crate) fn liveness(&self, keeps_scopes: bool) -> &Arc<Liveness> {
        let keeps_scopes =
            (keeps_scopes || self.root.0.is_observable) && !self.root.0.scopes.is_empty();
        self.liveness[usize::from(keeps_scopes)]
            .get_or_init(|| Arc::new(Liveness::of(self, keeps_scopes)))
    }

    pub(crate) fn is_liveness_small(&self) -> bool {
        self.instructions.len() * self.frame_size <= 1 << 24
    }
}
