//! Demanded bits: drops the masks and sign extensions whose upper bits nothing needs.
//!
//! Code for 32-bit words has one after each operation, though the next one often reads only the low bits. A value
//! that is changed here keeps just the bits that are demanded of it, so its range is no longer what it was.

use crate::arena::Table;
use crate::heap::{Arithmetic, Kinds, Wrapping};
use crate::jit::ir::{Flow, Graph, Inputs, Nodes, Op, Representation, V};

/// A demand is a count of low bits. This is that of a use which needs the very value.
const ALL: u32 = 64;
/// Tagging keeps no more than these.
const MAX_NARROW: u32 = 62;
/// How many nodes are looked through for an input.
const MAX_STEPS: usize = 6;

/// Returns whether it changed something.
pub(super) fn run(graph: &mut Graph) -> bool {
    let narrows =
        |node: V| graph.mask_of(node).is_some() || matches!(graph[node].op, Op::SignExtend(_));
    if !graph.scheduled().any(narrows) {
        return false;
    }
    let demands = demands(graph);
    let mut pass = Narrowing { graph, demands, nodes: Nodes::new(), has_changed: false };
    for block in pass.graph.order.clone() {
        for node in std::mem::take(&mut pass.graph.blocks[block].nodes) {
            pass.visit(node);
        }
        pass.graph.blocks[block].nodes = std::mem::take(&mut pass.nodes);
    }
    pass.has_changed
}

/// What a node does to two integers, tagged or not, if its result's low bits depend on no higher ones.
fn operation_of(op: Op) -> Option<Wrapping> {
    match op {
        Op::Int(Arithmetic::Add) => Some(Wrapping::Add),
        Op::Int(Arithmetic::Subtract) => Some(Wrapping::Subtract),
        Op::Int(Arithmetic::Multiply) => Some(Wrapping::Multiply),
        Op::Bits(operation) => Some(operation),
        Op::Wrapping(operation) if !operation.divides() && operation != Wrapping::ShiftRight => {
            Some(operation)
        }
        _ => None,
    }
}

/// How many bits of an input it takes to compute `demand` bits of a node.
fn demand_on(graph: &Graph, node: V, index: usize, demand: u32) -> u32 {
    let this = &graph[node];
    let count = || graph.as_integer(this.inputs[1]).map(|count| count as u32 % ALL);
    let needed = match (this.op, index) {
        (_, 0) if let Some(mask) = graph.mask_of(node) => demand.min(ALL - mask.leading_zeros()),
        (Op::Wrapping(Wrapping::ShiftLeft), 0) if demand < ALL => {
            demand.saturating_sub(count().unwrap_or(0))
        }
        (Op::Wrapping(Wrapping::ShiftLeft), _) => ALL,
        (Op::Wrapping(Wrapping::ShiftRight), 0) => demand + count().unwrap_or(ALL),
        (Op::RotateLowHalf, 0) => u32::BITS,
        (Op::SignExtend(bits), _) => demand.min(bits.into()),
        (Op::AndNot | Op::Int64Phi, _) => demand,
        (Op::BoxInt64 | Op::Phi, _) if this.kinds == Kinds::INT => demand,
        // Nothing reads this box.
        (Op::BoxInt64, _) if demand == 0 => 0,
        (Op::UnboxInt64, _) if graph[this.inputs[0]].kinds == Kinds::INT => demand,
        (op, _) if operation_of(op).is_some() => demand,
        _ => ALL,
    };
    if needed <= MAX_NARROW { needed } else { ALL }
}

/// Also resolves all inputs.
fn demands(graph: &mut Graph) -> Table<V, u32> {
    let (flow, nodes) = (Flow::of(graph), graph.scheduled().collect::<Vec<_>>());
    nodes.iter().for_each(|&node| graph.resolve_inputs(node));
    let mut demands = Table::from(vec![0; graph.nodes.len()]);
    for &phi in flow.loops.iter().flat_map(|it| &graph.blocks[it.header].phis) {
        demands[phi] = ALL;
        demands[graph[phi].inputs[1]] = ALL;
    }
    for &node in nodes.iter().rev() {
        graph.for_each_state_value(node, |value| demands[value] = ALL);
        for (index, &input) in graph[node].inputs.iter().enumerate() {
            demands[input] = demands[input].max(demand_on(graph, node, index, demands[node]));
        }
    }
    demands
}

struct Narrowing<'n> {
    graph: &'n mut Graph,
    demands: Table<V, u32>,
    /// Of the block so far.
    nodes: Nodes,
    has_changed: bool,
}

impl Narrowing<'_> {
    fn visit(&mut self, node: V) {
        self.graph.resolve_inputs(node);
        let (op, demand) = (self.graph[node].op, self.demands[node]);
        if let Some(same) = self.passed_on(node, demand) {
            return self.replace(node, self.simplest(same, demand));
        }
        let narrowed = |(index, &input): (usize, &V)| {
            self.simplest(input, demand_on(self.graph, node, index, demand))
        };
        let inputs: Inputs = self.graph[node].inputs.iter().enumerate().map(narrowed).collect();
        if inputs == self.graph[node].inputs {
            return self.nodes.push(node);
        }
        // As in building, what has come unboxed stays so.
        let has_unboxed = inputs.iter().any(|&it| self.is_unboxed(it));
        let op = operation_of(op).filter(|_| has_unboxed).map_or(op, Op::Wrapping);
        let wanted = op.input_representation(0);
        let inputs: Inputs =
            inputs.into_iter().map(|it| self.converted(it, wanted, Op::Truncate)).collect();
        let narrow = self.add(op, &inputs);
        self.replace(node, narrow);
    }

    /// The input of a mask, a sign extension or a conversion, if that has the same low bits.
    fn passed_on(&self, node: V, bits: u32) -> Option<V> {
        let (graph, this) = (&*self.graph, &self.graph[node]);
        let input = graph.resolve(*this.inputs.first()?);
        let keeps = match this.op {
            Op::BoxInt64 | Op::Truncate => this.kinds == Kinds::INT,
            Op::UnboxInt64 => graph[input].kinds == Kinds::INT,
            Op::SignExtend(kept) => u32::from(kept) >= bits,
            _ => graph.mask_of(node)?.trailing_ones() >= bits,
        };
        (keeps && bits < ALL).then_some(input)
    }

    fn is_unboxed(&self, value: V) -> bool {
        self.graph[value].op.representation() == Some(Representation::Int64)
    }

    fn add(&mut self, op: Op, inputs: &[V]) -> V {
        let node = self.graph.add(op, inputs);
        self.graph[node].kinds = self.graph[node].kinds & Kinds::INT;
        self.nodes.push(node);
        node
    }

    fn replace(&mut self, node: V, by: V) {
        let wanted = self.graph[node].op.representation().expect("it gives an integer");
        let tagging = if self.demands[node] == ALL { Op::BoxInt64 } else { Op::Truncate };
        let by = self.converted(by, wanted, tagging);
        self.graph.replace(node, by);
        self.has_changed = true;
    }

    fn converted(&mut self, value: V, wanted: Representation, tagging: Op) -> V {
        match (self.is_unboxed(value), wanted) {
            (true, Representation::Tagged) => self.add(tagging, &[value]),
            (false, Representation::Int64) => match self.graph.as_int(value) {
                Some(int) => self.graph.int64_constant(int),
                None => self.add(Op::UnboxInt64, &[value]),
            },
            _ => value,
        }
    }

    /// An integer with the same low bits that does without tagging, or without a sign extension and the mask before
    /// that. It may have the other representation.
    fn simplest(&self, value: V, bits: u32) -> V {
        let inner = self.passed_on(value, bits).filter(|_| self.graph.mask_of(value).is_none());
        let merged = inner.unwrap_or(value);
        if bits < ALL
            && matches!(self.graph[merged].op, Op::Phi | Op::Int64Phi)
            && let source = self.source(merged, bits, MAX_STEPS)
            && source != merged
        {
            return source;
        }
        inner.filter(|&it| self.is_unboxed(it)).unwrap_or(value)
    }

    /// The earliest value that has the same low bits. What all the inputs of a phi come from is there before it.
    fn source(&self, value: V, bits: u32, steps: usize) -> V {
        let (graph, value) = (&*self.graph, self.graph.resolve(value));
        let from = |input: V| self.source(input, bits, steps - 1);
        let is_multiple = |input: V| {
            graph.as_integer(graph.resolve(input)).is_some_and(|it| it.trailing_zeros() >= bits)
        };
        match (graph[value].op, &graph[value].inputs[..]) {
            _ if steps == 0 => value,
            _ if let Some(same) = self.passed_on(value, bits) => from(same),
            (Op::Phi | Op::Int64Phi, &[a, b]) => {
                Some(from(a)).filter(|&it| it == from(b)).unwrap_or(value)
            }
            (op, &[a, b]) if is_multiple(b) => match operation_of(op) {
                Some(Wrapping::Add | Wrapping::Subtract | Wrapping::Or) => from(a),
                _ => value,
            },
            _ => value,
        }
    }
}
