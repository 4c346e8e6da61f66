//! Decides which loops get their first turn built apart, since a variable starts as something else than it stays:
//!
//! - One that may start as an integer is a float for good after a turn, and can stay unboxed.
//! - One that gets a new object in each turn, as in `p = p + v`, may start with an object that others know. After a
//!   turn it has one of its own, which escape analysis can remove. Only the graph shows this, so that is built twice.

use std::rc::Rc;

use super::{Activation, Builder};
use crate::bytecode::{Instruction, Loop, Operand, Pc};
use crate::calls::Case;
use crate::heap::Kinds;
use crate::jit::ir::{BlockId, Graph, Op, V};
use crate::nodes::Step;

const MAX_PEELED_INSTRUCTIONS: usize = 160;
/// With what it inlines, before any pass has run.
const MAX_PEELED_NODES: usize = 2000;
/// How many phis a new object may come through.
const MAX_MERGES: usize = 2;

/// An activation's index in the plan, and the header of one of its loops.
pub(super) type PlannedLoop = (usize, Pc);

fn can_peel(instructions: &[Instruction]) -> bool {
    instructions.len() <= MAX_PEELED_INSTRUCTIONS
        && !instructions.iter().any(|it| matches!(it, Instruction::Repeat { .. }))
}

impl Builder<'_> {
    pub(super) fn is_worth_peeling(
        &self,
        activation: &Activation,
        Loop { header, repeat }: Loop,
    ) -> bool {
        let (body, live) = (activation.body, activation.liveness.before(header));
        let instructions = &body.bytecode.instructions[header..repeat];
        let becomes_float = |(pc, instruction): (Pc, &Instruction)| {
            let Instruction::Operate { to, operands, .. } = instruction else { return false };
            let gives_float = |case: &Rc<Case>| {
                matches!(case.recipe.step(case.recipe.result), Some(Step::Float(..)))
            };
            let first = self.graph[activation.registers[to.index()]].kinds;
            let has_met_int = body.cases(pc).len() > 1
                && operands.iter().any(|it| matches!(it, Operand::Register(from) if from == to));
            live.contains(to.index())
                && (first == Kinds::INT || first.intersects(Kinds::INT) && has_met_int)
                && !body.cases(pc).is_empty()
                && body.cases(pc).iter().all(gives_float)
        };
        self.loops_to_peel.contains(&(activation.planned, header))
            || can_peel(instructions) && (header..).zip(instructions).any(becomes_float)
    }

    /// For a loop that has just been closed.
    pub(super) fn note_if_renewing(&mut self, activation: &Activation, it: Loop, header: BlockId) {
        let graph = &self.graph;
        let nodes = || {
            let later = graph.order.iter().rev().take_while(|&&block| block != header);
            later.chain([&header]).flat_map(|&block| &graph.blocks[block].nodes)
        };
        let is_local = |value: V| !nodes().any(|&node| lets_escape(graph, node, value));
        let is_renewed = |&phi: &V| {
            let next = graph[phi].inputs[1];
            next > phi && is_new_object(graph, next, MAX_MERGES) && is_local(phi) && is_local(next)
        };
        if activation.peeled != Some(it.header)
            && graph.blocks[header].phis.iter().any(is_renewed)
            && can_peel(&activation.body.bytecode.instructions[it.header..it.repeat])
            && nodes().count() <= MAX_PEELED_NODES
        {
            self.renewing_loops.push((activation.planned, it.header));
        }
    }
}

fn is_new_object(graph: &Graph, value: V, merges: usize) -> bool {
    match graph[value].op {
        Op::Allocate(_) => graph[value].kinds == Kinds::OBJECT,
        Op::Phi if merges > 0 => {
            graph[value].inputs.iter().all(|&input| is_new_object(graph, input, merges - 1))
        }
        _ => false,
    }
}

/// Whether the node stores the value, or passes it to a function.
fn lets_escape(graph: &Graph, node: V, value: V) -> bool {
    let inputs = &graph[node].inputs;
    match graph[node].op {
        Op::Store(_) | Op::StoreElement | Op::StoreGlobal(_) => inputs.last() == Some(&value),
        Op::Call(..) | Op::Reenter(_) | Op::Native { .. } => inputs.contains(&value),
        _ => false,
    }
}
