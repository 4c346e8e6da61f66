//! Which registers hold a value that may still be read.

use super::Instruction;
use super::{Bytecode, Pc, Register};
use crate::arena::BitSet;

pub(crate) struct Liveness {
    before: Vec<BitSet>,
    /// The locals that are kept alive at each operation, if scopes count.
    in_scope: Vec<BitSet>,
}

impl Liveness {
    pub(super) fn of(bytecode: &Bytecode, keeps_scopes: bool) -> Self {
        let nothing = BitSet::new(bytecode.frame_size);
        let mut liveness = Self {
            before: vec![nothing; bytecode.instructions.len()],
            in_scope: if keeps_scopes { scopes_of(bytecode) } else { Vec::new() },
        };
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
        // Closing a coroutine passes over the handlers that catch.
        let first_cleanup = bytecode.handlers_at(pc).find(|handler| handler.saved.is_some());
        for handler in bytecode.handlers_at(pc).take(1).chain(first_cleanup) {
            let mut in_handler = self.before[handler.start].clone();
            handler
                .saved
                .iter()
                .chain([&handler.caught])
                .for_each(|it| in_handler.remove(it.index()));
            live.union_with(&in_handler);
        }
        if let Some(in_scope) = self.in_scope.get(pc) {
            live.union_with(in_scope);
        }
        if tree.keeps_function {
            live.insert(Register::FUNCTION.index());
        }
        if tree.is_observable && tree.scopes.is_empty() {
            (0..tree.locals.len() as u16)
                .for_each(|it| _ = live.insert(Register::local(it).index()));
        }
        live
    }
}

fn scopes_of(bytecode: &Bytecode) -> Vec<BitSet> {
    let tree = &bytecode.root.0;
    let is_operation = |pc: &Pc| matches!(bytecode.instructions[*pc], Instruction::Operate { .. });
    let start = |pc: Pc| tree.nodes[bytecode.origins[pc]].span.start();
    let mut operations: Vec<_> = (0..bytecode.instructions.len()).filter(is_operation).collect();
    operations.sort_by_key(|&pc| start(pc));
    let mut in_scope = vec![BitSet::new(bytecode.frame_size); bytecode.instructions.len()];
    for &(slot, scope) in &tree.scopes {
        let [first, end] = [scope.start(), scope.end()]
            .map(|offset| operations.partition_point(|&pc| start(pc) < offset));
        for &pc in &operations[first..end] {
            in_scope[pc].insert(Register::local(slot).index());
        }
    }
    in_scope
}
