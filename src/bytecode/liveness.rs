//! Which registers hold a value that may still be read.

use super::{Bytecode, Pc, Register};
use crate::arena::BitSet;

pub(crate) struct Liveness {
    before: Vec<BitSet>,
}

impl Liveness {
    pub(super) fn of(bytecode: &Bytecode) -> Self {
        let nothing = BitSet::new(bytecode.frame_size);
        let mut liveness = Self { before: vec![nothing; bytecode.instructions.len()] };
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for (pc, instruction) in bytecode.instructions.iter().enumerate().rev() {
                let mut live = liveness.during(bytecode, pc);
                instruction.for_each_read(|register| _ = live.insert(register.index()));
                if live != liveness.before[pc] {
                    has_changed = true;
                    liveness.before[pc] = live;
                }
            }
        }
        liveness
    }

    /// What is needed to run from `pc`.
    pub(crate) fn before(&self, pc: Pc) -> &BitSet {
        &self.before[pc]
    }

    /// What is needed once the instruction at `pc` has read its operands: to go on after it, to
    /// handle its error, or to show its frame.
    pub(crate) fn during(&self, bytecode: &Bytecode, pc: Pc) -> BitSet {
        let (instruction, tree) = (&bytecode.instructions[pc], &bytecode.root.0);
        let mut live = BitSet::new(bytecode.frame_size);
        instruction.successors(pc).for_each(|next| live.union_with(&self.before[next]));
        if let Some(written) = instruction.written() {
            live.remove(written.index());
        }
        if let Some(handler) = bytecode.handler_at(pc) {
            let mut in_handler = self.before[handler.start].clone();
            in_handler.remove(handler.caught.index());
            live.union_with(&in_handler);
        }
        if tree.is_observable {
            (0..tree.locals.len() as u16)
                .for_each(|it| _ = live.insert(Register::local(it).index()));
        }
        live
    }
}
