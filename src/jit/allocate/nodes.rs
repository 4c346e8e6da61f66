//! Places each node's inputs and result.

use smallvec::SmallVec;

use super::lifetimes::for_each_use;
use super::{Action, Allocator, Place, moves};
use crate::arena::Id;
use crate::jit::constraints::{
    Need, argument_place, call_result, is_call, need, overwritten, reusable_inputs,
};

use crate::jit::ir::{Op, V};
use crate::jit::machine::{Register, Registers};

type Values = SmallVec<[V; 12]>;

impl<'a> Allocator<'_, 'a> {
    pub(super) fn allocate_nodes(&mut self) {
        let (graph, nodes) = (self.graph, &self.graph.blocks[self.block].nodes);
        // For each node, whether its own value is used, and the values whose last use it is.
        let mut live = self.lifetimes.live_out(graph, self.block);
        let mut endings: Vec<_> = (nodes.iter().rev())
            .map(|&node| {
                let (is_used, mut dying) = (live.contains(node.index()), Values::new());
                live.remove(node.index());
                for_each_use(graph, node, |value| {
                    dying.extend(live.insert(value.index()).then_some(value))
                });
                (is_used, dying)
            })
            .collect();
        for &node in nodes {
            let (is_used, dying) = endings.pop().unwrap_or_default();
            (self.position, self.locked) = (self.position + 1, 0);
            match graph[node].op {
                Op::Jump => {}
                Op::Parameter(index) => self.parameter(node, index.into()),
                op if is_call(op) || op == Op::Return => self.call(node, &dying),
                _ => self.inline_node(node, &dying),
            }
            if !is_used {
                self.kill(&[node]);
            }
        }
    }

    fn kill(&mut self, values: &[V]) {
        for &value in values {
            self.live.remove(value.index());
            self.now.release(self.now.register_of(value).map_or(0, |register| 1 << register));
        }
    }

    fn define(&mut self, node: V, register: Register) {
        self.now.hold(register, node);
        self.now.stored.remove(node.index());
        self.bring_to_life(node);
    }

    /// Parameters come first, and those in registers before the others.
    fn parameter(&mut self, node: V, index: usize) {
        let from = argument_place(index);
        let register =
            if let Place::Register(register) = from { register } else { self.take_register(node) };
        if from != Place::Register(register) {
            self.add_move(Place::Register(register), from);
        }
        self.define(node, register);
    }

    /// Moves the values that are still needed out of these registers.
    fn vacate(&mut self, registers: Registers, is_needed: impl Fn(V) -> bool) {
        for (register, value) in self.now.held(registers).filter(|&(_, value)| is_needed(value)) {
            match self.choose(
                value,
                self.class_of(value) & !(self.now.occupied | registers | self.locked),
            ) {
                Some(other) => {
                    self.add_move(Place::Register(other), Place::Register(register));
                    self.now.release(1 << register);
                    self.now.hold(other, value);
                }
                None => self.store(register, value),
            }
        }
    }

    fn call(&mut self, node: V, dying: &[V]) {
        let (graph, this) = (self.graph, &self.graph[node]);
        let mut in_state = Values::new();
        graph.for_each_state_value(node, |value| {
            in_state.extend(dying.contains(&value).then_some(value))
        });
        let only_inputs: Values =
            dying.iter().copied().filter(|value| !in_state.contains(value)).collect();
        let lost = overwritten(graph, this);
        self.vacate(lost, |value| !only_inputs.contains(&value));
        let copies = this.inputs.iter().enumerate().filter_map(|(index, &input)| {
            match need(graph, this, index) {
                Need::Copy(to) => Some((to, self.place(input))),
                _ => None,
            }
        });
        moves::sequence(copies.collect(), &mut self.actions[self.block]);
        self.now.release(lost);
        self.kill(&only_inputs);
        let exit = self.record_exit(node);
        self.kill(&in_state);
        let output = call_result(this.op);
        if let Some(register) = output {
            self.define(node, register);
        }
        self.actions[self.block].push(Action::Node { node, inputs: &[], output, exit });
    }

    fn inline_node(&mut self, node: V, dying: &[V]) {
        let this = &self.graph[node];
        let lost = overwritten(self.graph, this);
        self.vacate(lost, |_| true);
        self.now.release(lost);
        self.locked = lost;
        let is_allocation = matches!(this.op, Op::Allocate(_));
        if !is_allocation {
            self.load_inputs(node, dying);
        }
        // The result's register is chosen first, since that may evict a value of the state.
        let output = this.op.has_value().then(|| self.output_register(node, dying, lost));
        let inputs = self.input_places(node);
        let exit = self.record_exit(node);
        self.kill(dying);
        if let Some(register) = output {
            self.define(node, register);
        }
        self.actions[self.block].push(Action::Node { node, inputs, output, exit });
    }

    /// Loads and locks the inputs that need a register, or are worth a free one.
    fn load_inputs(&mut self, node: V, dying: &[V]) {
        let this = &self.graph[node];
        for &input in &this.inputs {
            self.locked |= self.now.register_of(input).map_or(0, |register| 1 << register);
        }
        for (index, &input) in this.inputs.iter().enumerate() {
            let from @ Place::Slot(_) = self.place(input) else { continue };
            let has_free = self.class_of(input) & !(self.now.occupied | self.locked) != 0;
            if need(self.graph, this, index) != Need::Anywhere
                || has_free && !dying.contains(&input)
            {
                let register = self.take_register(input);
                self.add_move(Place::Register(register), from);
                self.now.hold(register, input);
                self.locked |= 1 << register;
            }
        }
    }

    /// Where the inputs are, with a constant that needs one in a register for this node alone.
    fn input_places(&mut self, node: V) -> &'a [Place] {
        let (this, scratch) = (&self.graph[node], self.scratch);
        let places =
            this.inputs.iter().enumerate().map(|(index, &input)| match self.place(input) {
                from @ (Place::Constant(_) | Place::Unboxed(_))
                    if need(self.graph, this, index) == Need::Register =>
                {
                    let register = self.take_register(input);
                    self.add_move(Place::Register(register), from);
                    self.locked |= 1 << register;
                    Place::Register(register)
                }
                place => place,
            });
        scratch.alloc_slice_fill_iter(places)
    }

    /// The result may take a dying input's register.
    fn output_register(&mut self, node: V, dying: &[V], lost: Registers) -> Register {
        let this = &self.graph[node];
        let reusable = &this.inputs[..reusable_inputs(self.graph, this)];
        let class = self.class_of(node);
        let freed = reusable
            .iter()
            .filter(|input| dying.contains(input))
            .filter_map(|&it| self.now.register_of(it));
        let freed = freed.fold(0, |freed, register| freed | 1 << register) & class;
        let free = class & (!(self.now.occupied | self.locked) | lost) | freed;
        let hinted = self.lifetimes.hint(node).filter(|hint| free & 1 << hint != 0);
        let register =
            hinted.or_else(|| self.choose(node, freed)).or_else(|| self.choose(node, free));
        let register = register.unwrap_or_else(|| self.take_register(node));
        self.locked |= 1 << register;
        register
    }
}
