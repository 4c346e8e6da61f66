//! Builds the graph from bytecode and what its nodes have learned.
//!
//! The builder runs through each activation's instructions in order, with an SSA value in each
//! register. A branch that was never taken becomes a guard, an operation its active cases, and a
//! planned call the callee's own instructions.

mod alternatives;
mod bets;
mod calls;
mod constants;
mod control;
mod elements;
mod idioms;
mod instruction;
mod modulo;
mod numbers;
mod operation;
mod origins;
mod peeling;
mod properties;
mod referents;
mod sequences;
mod unrolling;

use std::rc::Rc;
use std::sync::Arc;

use smallvec::SmallVec;

use peeling::PlannedLoop;
pub(super) use referents::{Dependency, Referents};

use super::ir::{
    BlockId, Condition, FrameShape, Graph, Inputs, Op, Origin, Reason, State, StateId, V,
};
use crate::arena::{BitSet, Pinned};
use crate::bytecode::{Liveness, Pc, Register};
use crate::calls::{Body, InliningPlan, Position, Profile, Registry};
use crate::heap::{Heap, Kinds, Word};

/// The most arguments of a compiled call, the most live registers at a compiled loop's entry, and
/// the most words of a cell that machine code allocates.
pub(super) const MAX_ARGUMENTS: usize = 255;
/// A graph whose frame states hold more values than this would take too long to compile.
const MAX_STATE_VALUES: usize = 1_000_000;

/// The value in each register of a frame.
type Registers = SmallVec<[V; 22]>;

/// The body is too large, in one of the ways above.
pub(super) struct TooLarge;

pub(super) struct Built {
    pub(super) graph: Graph,
    pub(super) referents: Referents,
    pub(super) inlined_calls: u64,
    /// What the nodes' origins stand for.
    pub(super) positions: Vec<Position>,
    /// The loops that were not peeled, and in which a variable gets a new object for the next turn.
    pub(super) renewing_loops: Vec<PlannedLoop>,
}

/// `function` is one that runs the body. The nursery must be empty.
pub(super) fn build(
    heap: &Heap,
    registry: &Registry,
    plan: &InliningPlan,
    loop_header: Option<Pc>,
    function: Option<Word>,
    is_watched: bool,
    loops_to_peel: &[PlannedLoop],
) -> Result<Built, TooLarge> {
    let mut graph = Graph::for_instructions(plan.size);
    graph.is_watched = is_watched;
    let entry = graph.add_block(1.0);
    let mut builder = Builder {
        graph,
        referents: Referents::for_instructions(plan.size),
        positions: Vec::new(),
        heap,
        registry,
        plan,
        current: Some(entry),
        state_values: 0,
        inlined_calls: 0,
        depth: 1,
        repeatable_tests: Vec::new(),
        effects: 0,
        has_called_rust: false,
        run_start: 0,
        work_in_callees: 0,
        has_unpolled_write: false,
        loops_to_peel,
        renewing_loops: Vec::new(),
        unrolled_size: 0,
    };
    let mut activation = builder.activation(0, None, 1.0);
    let body = activation.body;
    let registers = match loop_header {
        Some(header) => entry_registers(heap, &body, header),
        None => (0..=body.target.callee.parameters as u16).map(Register).collect(),
    };
    if registers.len() > MAX_ARGUMENTS {
        return Err(TooLarge);
    }
    for (index, register) in (0..).zip(registers) {
        let parameter = builder.emit(Op::Parameter(index), &[]);
        activation.registers[register.index()] = parameter;
        if loop_header.is_none() {
            builder.graph[parameter].kinds = Kinds::ANY;
        }
    }
    let span = body.bytecode.span(loop_header);
    (activation.pc, activation.end) = (span.start, span.end);
    builder.enter_line(&mut activation);
    let state = builder.state_before(&mut activation);
    let depth_check = builder.emit_leaving(Op::CheckDepth(1), &[], state);
    builder.emit_leaving(Op::Poll, &[], state);
    function.into_iter().for_each(|function| builder.bet_on_function(&mut activation, function));
    if loop_header.is_none() {
        builder.bet_on_arguments(&mut activation);
    }
    builder.run(&mut activation)?;
    // The caller has checked that the depth limit allows one more activation.
    match u8::try_from(builder.depth).map_err(|_| TooLarge)? {
        1 => builder.graph.blocks[entry].nodes.retain(|&mut node| node != depth_check),
        depth => builder.graph[depth_check].op = Op::CheckDepth(depth),
    }
    builder.assume(Dependency::FreeStores);
    builder.assume(Dependency::FixedCaptures);
    builder.graph.origin = None;
    let Builder { graph, referents, inlined_calls, positions, renewing_loops, .. } = builder;
    Ok(Built { graph, referents, inlined_calls, positions, renewing_loops })
}

/// The registers that a loop's code takes as its parameters.
pub(super) fn entry_registers(heap: &Heap, body: &Body, header: Pc) -> Vec<Register> {
    body.bytecode
        .liveness(heap.is_observed())
        .before(header)
        .iter()
        .map(|index| Register(index as u16))
        .collect()
}

struct Builder<'b> {
    graph: Graph,
    referents: Referents,
    positions: Vec<Position>,
    heap: &'b Heap,
    registry: &'b Registry,
    plan: &'b InliningPlan,
    /// The block that is being filled; none where control cannot reach.
    current: Option<BlockId>,
    state_values: usize,
    inlined_calls: u64,
    /// The most activations that the code can have at once, with that of a function it calls.
    depth: usize,
    /// The latest tests, each with the state before its instruction, while nothing has had an
    /// effect since. A guard on one leaves there, so the boolean need not be made for its state.
    repeatable_tests: Vec<(V, StateId)>,
    /// How many nodes so far do something that must not be done twice.
    effects: usize,
    /// Whether the present instruction calls a Rust function.
    has_called_rust: bool,
    /// How much work had been translated at the last poll that was added for its amount.
    run_start: usize,
    /// The most nodes that the calls so far can run after their last polls.
    work_in_callees: usize,
    /// Whether a case that is being translated has written, which may break an assumption that only the
    /// next poll looks at.
    has_unpolled_write: bool,
    loops_to_peel: &'b [PlannedLoop],
    renewing_loops: Vec<PlannedLoop>,
    /// How many instructions the unrolled turns have had.
    unrolled_size: u64,
}

/// The compiled function, or a call that is inlined in it.
struct Activation {
    /// Its index in the plan.
    planned: usize,
    /// One, and one more for each inlined call around it.
    depth: usize,
    body: Pinned<Body>,
    profile: Rc<Profile>,
    liveness: Arc<Liveness>,
    /// Whether it is inlined in place of the activation that called it.
    is_tail_called: bool,
    /// Whether it is inlined in a call that takes only the first of its results.
    gives_first: bool,
    /// How often it runs for each entry into the code.
    frequency: f32,
    /// The state of its callers, stopped at their calls.
    callers: Option<StateId>,
    /// The frame of that state, for all of its own states to share.
    caller_frame: Option<Arc<FrameShape>>,
    /// In a graph that is watched, the positions of its caller and of its own present line.
    site: Option<Origin>,
    line: Option<Origin>,
    pc: Pc,
    /// From this instruction on, the interpreter takes over.
    end: Pc,
    registers: Registers,
    /// The state before the instruction at `pc`, once it is needed.
    state: Option<StateId>,
    /// Blocks that go on at a later instruction.
    edges: Vec<control::Edge>,
    open_loops: Vec<control::OpenLoop>,
    /// The header of the last loop whose first turn was built apart.
    peeled: Option<Pc>,
    /// Blocks that return to an inlined call, with their results.
    returns: Vec<(BlockId, V)>,
}

impl Builder<'_> {
    fn activation(
        &mut self,
        planned: usize,
        callers: Option<StateId>,
        frequency: f32,
    ) -> Activation {
        let body = self.plan.activations[planned].body;
        self.assume(Dependency::Rewriting(body));
        if body.bytecode.root.0.forbids_yields {
            self.graph.yield_barriers.push(planned);
        }
        Activation {
            planned,
            depth: 1 + callers.map_or(0, |callers| self.graph.states[callers].frame.depth),
            body,
            profile: Rc::clone(&self.plan.activations[planned].profile),
            liveness: Arc::clone(body.bytecode.liveness(self.heap.is_observed())),
            is_tail_called: false,
            gives_first: false,
            frequency,
            callers,
            caller_frame: callers.map(|it| Arc::new(self.graph.states[it].frame.clone())),
            site: None,
            line: None,
            pc: 0,
            end: body.code.len(),
            registers: Registers::from_elem(self.graph.constant(Word::HOLE), body.frame_size),
            state: None,
            edges: Vec::new(),
            open_loops: Vec::new(),
            peeled: None,
            returns: Vec::new(),
        }
    }

    /// Adds a node to the current block, if there is one.
    fn emit(&mut self, op: Op, inputs: &[V]) -> V {
        let node = self.graph.add(op, inputs);
        if let Some(simpler) = self.graph.fold(node) {
            return simpler;
        }
        // A poll begins each turn of a loop, and so follows the effects of the turn before.
        if op.writes_memory() || matches!(op, Op::Native { .. } | Op::Poll | Op::Burn(..)) {
            self.effects += 1;
            self.repeatable_tests.clear();
        }
        if let Some(block) = self.current {
            self.graph.blocks[block].nodes.push(node);
            if op.is_terminator() {
                self.graph.order.push(block);
                self.current = None;
            }
        }
        node
    }

    fn emit_leaving(&mut self, op: Op, inputs: &[V], state: StateId) -> V {
        let count = self.graph.nodes.len();
        let node = self.emit(op, inputs);
        if crate::arena::Id::index(node) == count && self.graph[node].op == op {
            self.graph[node].state = Some(state);
            self.state_values += self.graph.states[state].values.len();
        }
        node
    }

    /// The condition at its simplest, or whether it holds.
    fn simplified(
        &mut self,
        mut condition: Condition,
        inputs: &[V],
    ) -> Result<(Condition, Inputs), bool> {
        let mut inputs = Inputs::from_slice(inputs);
        self.graph.simplify_condition(&mut condition, &mut inputs);
        let kinds = [inputs[0], inputs[inputs.len() - 1]].map(|input| self.graph[input].kinds);
        self.graph.decide(condition, &inputs, kinds).map_or(Ok((condition, inputs)), Err)
    }

    /// Later passes and guard stress rely on a guard's state being right whatever makes it fail.
    fn guard(
        &mut self,
        activation: &mut Activation,
        condition: Condition,
        inputs: &[V],
        reason: Reason,
    ) {
        match self.simplified(condition, inputs) {
            Ok((condition, inputs)) => {
                let state = self.state_before(activation);
                self.emit_leaving(Op::Guard(condition, reason), &inputs, state);
            }
            Err(true) => {}
            Err(false) => self.exit(activation, reason),
        }
    }

    fn exit(&mut self, activation: &mut Activation, reason: Reason) {
        let state = self.state_before(activation);
        self.emit_leaving(Op::Exit(reason), &[], state);
    }

    /// Goes on where the condition holds, and returns the block in which it does not. Either may
    /// be unreachable.
    fn split(&mut self, condition: Condition, inputs: &[V], probability: f32) -> Option<BlockId> {
        let block = self.current?;
        let (condition, inputs) = match self.simplified(condition, inputs) {
            Ok(simplified) => simplified,
            Err(true) => return None,
            Err(false) => return self.current.take(),
        };
        self.emit(Op::Branch(condition), &inputs);
        let [holds, fails] = [probability, 1.0 - probability].map(|share| {
            let successor = self.graph.add_block(self.graph.blocks[block].frequency * share);
            self.graph.add_edge(block, successor);
            successor
        });
        self.current = Some(holds);
        Some(fails)
    }

    fn jump(&mut self, from: BlockId, to: BlockId) -> V {
        self.current = Some(from);
        self.graph.add_edge(from, to);
        self.emit(Op::Jump, &[])
    }

    /// Goes on where these blocks meet.
    fn join(&mut self, blocks: &[BlockId]) {
        self.current = blocks.first().copied();
        if blocks.len() > 1 {
            let frequency = blocks.iter().map(|&block| self.graph.blocks[block].frequency).sum();
            let joined = self.graph.add_block(frequency);
            for &block in blocks {
                self.jump(block, joined);
            }
            self.current = Some(joined);
        }
    }

    /// The same, for blocks that each have a result.
    fn join_results(&mut self, results: &[(BlockId, V)]) -> V {
        if let [(block, value)] = *results {
            self.current = Some(block);
            return value;
        }
        let (blocks, values): (SmallVec<[_; 4]>, Inputs) = results.iter().copied().unzip();
        self.join(&blocks);
        match self.current {
            Some(block) => self.graph.merge_values(block, &values),
            None => self.graph.constant(Word::NULL),
        }
    }

    /// For running the present instruction again.
    fn state_before(&mut self, activation: &mut Activation) -> StateId {
        let state = activation
            .state
            .unwrap_or_else(|| self.state(activation, activation.liveness.before(activation.pc)));
        *activation.state.insert(state)
    }

    /// For going on after the present instruction, or failing in it.
    fn state_during(&mut self, activation: &Activation) -> StateId {
        let bytecode = &activation.body.bytecode;
        self.state(activation, &activation.liveness.during(bytecode, activation.pc))
    }

    fn state(&mut self, activation: &Activation, live: &BitSet) -> StateId {
        let callers = activation.callers.map(|callers| &self.graph.states[callers]);
        let outer = callers.map_or(&[][..], |callers| &callers.values);
        let mut registers = SmallVec::new();
        let mut values = SmallVec::with_capacity(outer.len() + live.len());
        values.extend_from_slice(outer);
        live.iter().for_each(|index| {
            registers.push(Register(index as u16));
            values.push(activation.registers[index]);
        });
        let frame = FrameShape {
            caller: activation.caller_frame.clone(),
            activation: activation.planned,
            body_address: activation.body.address(),
            is_observable: activation.body.bytecode.root.0.is_observable,
            keeps_function: activation.body.bytecode.root.0.keeps_function,
            is_tail_called: activation.is_tail_called,
            depth: activation.depth,
            pc: activation.pc,
            registers,
            first_value: outer.len(),
        };
        let summary_of_cases = activation.body.summary_of_cases(activation.pc);
        self.graph.states.push(State { frame, values, objects: Vec::new(), summary_of_cases })
    }
}
