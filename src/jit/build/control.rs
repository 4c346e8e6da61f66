//! Follows an activation's branches and loops.

use smallvec::SmallVec;

use super::{Activation, Builder, MAX_STATE_VALUES, Registers, TooLarge};
use crate::arena::BitSet;
use crate::bytecode::{Instruction, Loop, Pc, Register};
use crate::heap::{Kinds, Word};
use crate::jit::ir::{BlockId, Condition, Inputs, Op, Reason, V};
use crate::nodes::Test;

/// Passes visit a block once for each loop around it.
const MAX_LOOP_DEPTH: usize = 24;

/// A block without a terminator yet, that goes on at `target`.
pub(super) struct Edge {
    target: Pc,
    block: BlockId,
    registers: Registers,
}

pub(super) struct OpenLoop {
    span: Loop,
    header: BlockId,
    /// The register of each of the header's phis.
    registers: Vec<usize>,
}

impl Builder<'_> {
    pub(super) fn run(&mut self, activation: &mut Activation) -> Result<(), TooLarge> {
        let bytecode = std::sync::Arc::clone(&activation.body.bytecode);
        loop {
            if self.current.is_none() {
                let Some(next) = activation.edges.iter().map(|edge| edge.target).min() else {
                    return Ok(());
                };
                activation.pc = next;
            }
            if self.state_values > MAX_STATE_VALUES || activation.open_loops.len() > MAX_LOOP_DEPTH
            {
                return Err(TooLarge);
            }
            let pc = activation.pc;
            activation.state = None;
            self.enter_line(activation);
            activation.open_loops.retain(|open| open.span.repeat >= pc);
            self.merge_edges(activation);
            if pc >= activation.end {
                self.exit(activation, Reason::LoopEnd);
                continue;
            }
            if let Ok(index) = bytecode.loops.binary_search_by_key(&pc, |it| it.header) {
                let it = bytecode.loops[index];
                if self.unrolls_turn(activation, it) {
                    activation.peeled = None;
                } else if activation.peeled != Some(pc) && self.is_worth_peeling(activation, it) {
                    activation.peeled = Some(pc);
                } else {
                    self.open_loop(activation, it);
                }
            }
            match bytecode.instructions[pc] {
                Instruction::Jump { target } => self.go_to(activation, target),
                Instruction::Branch { condition, when, target, .. } => {
                    self.branch(activation, condition, when, target)
                }
                Instruction::Repeat { header } => {
                    if !self.close_loop(activation) {
                        activation.pc = header;
                        continue;
                    }
                }
                ref instruction => self.instruction(activation, instruction)?,
            }
            activation.pc += 1;
            self.poll_if_due(activation);
            self.bet_on_result(activation, &bytecode.instructions[pc]);
        }
    }

    fn go_to(&mut self, activation: &mut Activation, target: Pc) {
        let edge =
            |block| Edge { target, block, registers: Registers::from_slice(&activation.registers) };
        activation.edges.extend(self.current.take().map(edge));
    }

    fn merge_edges(&mut self, activation: &mut Activation) {
        let pc = activation.pc;
        if activation.edges.iter().all(|edge| edge.target != pc) {
            return;
        }
        self.go_to(activation, pc);
        let edges: SmallVec<[_; 4]> =
            activation.edges.extract_if(.., |edge| edge.target == pc).collect();
        self.join(&edges.iter().map(|edge| edge.block).collect::<SmallVec<[_; 4]>>());
        let Some(block) = self.current else { return };
        for register in std::sync::Arc::clone(&activation.liveness).before(pc).iter() {
            let values: Inputs = edges.iter().map(|edge| edge.registers[register]).collect();
            activation.registers[register] = self.graph.merge_values(block, &values);
        }
    }

    fn open_loop(&mut self, activation: &mut Activation, span: Loop) {
        let Loop { header: pc, repeat } = span;
        let (Some(preheader), body) = (self.current, activation.body) else { return };
        let mut written = BitSet::new(body.frame_size);
        let writes = body.bytecode.instructions[pc..repeat].iter().filter_map(Instruction::written);
        writes.for_each(|register| _ = written.insert(register.index()));
        let frequency = activation.frequency * activation.profile.frequency(pc);
        let header = self.graph.add_block(frequency.max(self.graph.blocks[preheader].frequency));
        let leaves = |from: &Pc| {
            let instruction = &body.bytecode.instructions[*from];
            instruction.successors(*from).max().is_none_or(|next| next > repeat)
        };
        if (pc..repeat).filter(leaves).nth(1).is_some() {
            self.graph.breakable_loops.push(header);
        }
        let (entry, jump) = (self.state_before(activation), self.jump(preheader, header));
        self.graph[jump].state = Some(entry);
        let live = activation.liveness.before(pc).iter();
        let registers: Vec<_> = live.filter(|&register| written.contains(register)).collect();
        for &register in &registers {
            activation.registers[register] =
                self.graph.add_phi(header, &[activation.registers[register]]);
        }
        activation.open_loops.push(OpenLoop { span, header, registers });
        (self.current, activation.state) = (Some(header), None);
        let state = self.state_before(activation);
        self.emit_leaving(Op::Poll, &[], state);
    }

    /// Returns false at the end of a turn that was built apart, when no loop is open yet.
    fn close_loop(&mut self, activation: &mut Activation) -> bool {
        let pc = activation.pc;
        let (Some(open), Some(latch)) =
            (activation.open_loops.pop_if(|it| it.span.repeat == pc), self.current)
        else {
            return false;
        };
        for (index, register) in open.registers.into_iter().enumerate() {
            let phi = self.graph.blocks[open.header].phis[index];
            self.graph[phi].inputs.push(activation.registers[register]);
        }
        self.jump(latch, open.header);
        self.note_if_renewing(activation, open.span, open.header);
        true
    }

    fn branch(&mut self, activation: &mut Activation, register: Register, when: bool, target: Pc) {
        let (pc, condition) = (activation.pc, activation.registers[register.index()]);
        let Some(arms) = self.undo_merge_of(activation, register) else {
            return self.branch_on(activation, register, when, target);
        };
        for (block, value) in arms {
            (self.current, activation.state) = (Some(block), None);
            activation.registers[register.index()] = value;
            self.branch_on(activation, register, when, target);
            self.go_to(activation, pc + 1);
        }
        activation.registers[register.index()] = condition;
    }

    /// If all that has happened since some blocks met is that the condition was merged, as after
    /// `a && b`, reopens them, so that each can branch on its own value.
    fn undo_merge_of(
        &mut self,
        activation: &Activation,
        register: Register,
    ) -> Option<Vec<(BlockId, V)>> {
        let (block, phi) =
            (&self.graph.blocks[self.current?], activation.registers[register.index()]);
        let live = activation.liveness.before(activation.pc);
        let is_shared = live
            .iter()
            .any(|other| other != register.index() && activation.registers[other] == phi)
            || activation
                .callers
                .is_some_and(|callers| self.graph.states[callers].values.contains(&phi));
        if !block.nodes.is_empty() || block.phis[..] != [phi] || is_shared {
            return None;
        }
        let arms: Vec<_> =
            block.predecessors.iter().copied().zip(self.graph[phi].inputs.clone()).collect();
        for &(arm, _) in &arms {
            self.graph.blocks[arm].nodes.pop();
            self.graph.blocks[arm].successors.clear();
            self.graph.order.retain(|&block| block != arm);
        }
        Some(arms)
    }

    fn branch_on(
        &mut self,
        activation: &mut Activation,
        register: Register,
        when: bool,
        target: Pc,
    ) {
        let value = activation.registers[register.index()];
        let jumps = Condition::test(Test::Truthy, when);
        // On each side a boolean is a constant, so it need not be computed for later.
        let assume = |this: &mut Self, activation: &mut Activation, truth: bool| {
            if this.graph[value].kinds == Kinds::BOOL {
                activation.registers[register.index()] = this.graph.constant(Word::bool(truth));
                activation.state = None;
            }
        };
        let [fell, jumped] = activation.body.code[activation.pc].get().branch_counts();
        // A loop is compiled before its end has been seen, but that end is no surprise.
        let jumped = jumped.max((target >= activation.end).into());
        let fell = fell.max(ends_loop(activation, activation.pc + 1).into());
        let does_jump = match (self.simplified(jumps, &[value]), fell, jumped) {
            (Err(is_known), ..) => is_known,
            (_, 0, 0) => return self.exit(activation, Reason::Unforeseen),
            (_, 0, _) | (_, _, 0) => {
                let test = self.repeatable_tests.iter().rfind(|(test, _)| *test == value);
                activation.state = test.map(|&(_, state)| state);
                self.guard(activation, jumps.when(jumped > 0), &[value], Reason::Unforeseen);
                activation.state = None;
                jumped > 0
            }
            _ => {
                let falls =
                    self.split(jumps, &[value], jumped as f32 / (fell as f32 + jumped as f32));
                assume(self, activation, when);
                self.go_to(activation, target);
                self.current = falls;
                false
            }
        };
        assume(self, activation, when == does_jump);
        if does_jump {
            self.go_to(activation, target);
        }
    }
}

/// Whether the instruction at `pc` jumps out of what is being compiled.
fn ends_loop(activation: &Activation, pc: Pc) -> bool {
    matches!(activation.body.bytecode.instructions[pc], Instruction::Jump { target } if target >= activation.end)
}
