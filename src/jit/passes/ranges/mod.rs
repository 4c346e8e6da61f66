//! Finds the range of each integer, from constants, arithmetic, comparisons, the direction in
//! which loops count and the masks that end their turns. It drops the overflow checks, guards and masks that do nothing, decides
//! branches, finds the results of 64 bits that need no box, and turns divisions into shifts where
//! no rounding is needed. It also finds rotations of 32 bits.

mod range;
mod rotation;

use range::{ANY, ANY_64, CAPACITY, Range, result, wrapped};

use super::facts::Facts;
use super::offsets::base_and_offset;
use crate::arena::{BitSet, Id, Table};
use crate::heap::{Arithmetic, Comparison, Kinds, Wrapping};
use crate::jit::ir::{
    BlockId, Check, Condition, Field, Flow, Graph, Op, Representation, V, power_of_two,
};
use crate::nodes::Test;

/// How far back through phis and additions a loop's variable is followed.
const MAX_STEPS: usize = 4;

#[derive(Clone, Copy)]
enum Fact {
    Within(Range),
    MultipleOfPower(u8),
}

/// Returns whether it has left something for a reduction to remove.
pub(super) fn run(graph: &mut Graph) -> bool {
    let flow = Flow::of(graph);
    let count = graph.nodes.len();
    let block = graph.order[0];
    let widest = |value: V| match graph[value].op.representation() {
        Some(Representation::Int64) => ANY_64,
        _ => ANY,
    };
    let mut pass = Ranges {
        flow: &flow,
        block,
        ranges: graph.nodes.ids().map(widest).collect(),
        dead: BitSet::new(graph.blocks.len()),
        has_simplified: false,
        facts: Facts::new(count),
        graph,
    };
    for position in 0..pass.graph.order.len() {
        pass.block = pass.graph.order[position];
        pass.enter_block();
        let mut nodes = std::mem::take(&mut pass.graph.blocks[pass.block].nodes);
        nodes.retain(|&mut node| pass.visit(node));
        pass.graph.blocks[pass.block].nodes = nodes;
    }
    pass.has_simplified
}

struct Ranges<'r> {
    graph: &'r mut Graph,
    flow: &'r Flow,
    block: BlockId,
    ranges: Table<V, Range>,
    facts: Facts<Fact>,
    /// The blocks that a decided branch leaves out.
    dead: BitSet,
    has_simplified: bool,
}

impl Ranges<'_> {
    fn range_in(&self, value: V, block: BlockId) -> Range {
        if let Some(int) = self.graph.as_integer(value) {
            return Range(int.into(), int.into());
        }
        self.facts.at(value, block, self.flow).fold(self.ranges[value], |range, fact| match fact {
            Fact::Within(other) => range.meet(other),
            Fact::MultipleOfPower(_) => range,
        })
    }

    fn range(&self, value: V) -> Range {
        self.range_in(value, self.block)
    }

    fn enter_block(&mut self) {
        let block = &self.graph.blocks[self.block];
        let (phis, predecessors) = (block.phis.clone(), block.predecessors.clone());
        let is_dead = |block: &BlockId| self.dead.contains(block.index());
        if !predecessors.is_empty() && predecessors.iter().all(is_dead) {
            self.dead.insert(self.block.index());
        }
        if let [only] = predecessors[..]
            && let Some((condition, branch)) = self.graph.edge_condition(only, self.block)
        {
            self.assume(condition, branch);
        }
        for phi in phis {
            if self.graph[phi].op != Op::Int64Phi && self.graph[phi].kinds != Kinds::INT {
                continue;
            }
            self.graph.resolve_inputs(phi);
            let widest = self.ranges[phi];
            let inputs = &self.graph[phi].inputs;
            let edges = inputs.iter().zip(&predecessors);
            let ranges = edges
                .filter(|(_, from)| !self.dead.contains(from.index()))
                .map(|(&input, &from)| self.range_in(input, from));
            self.ranges[phi] = if self.flow.loop_at(self.block).is_some() {
                let first = self.range_in(inputs[0], predecessors[0]);
                let (rises, falls) = self.direction(phi, inputs[1], MAX_STEPS);
                let all = first.join(self.range_ahead(inputs[1], MAX_STEPS)).meet(widest);
                Range(if rises { first.0 } else { all.0 }, if falls { first.1 } else { all.1 })
            } else {
                ranges.reduce(Range::join).unwrap_or(widest)
            };
        }
    }

    /// For a value that may be yet to visit: what its last operations tell, as the modulo that ends a turn does.
    fn range_ahead(&self, value: V, steps: usize) -> Range {
        let value = self.graph.resolve(value);
        let node = &self.graph[value];
        let from = |index: usize| self.range_ahead(node.inputs[index], steps - 1);
        if let Some(int) = self.graph.as_integer(value) {
            return Range(int.into(), int.into());
        }
        match node.op {
            _ if steps == 0 => ANY_64,
            Op::SignExtend(bits) => Range::signed(bits),
            Op::BoxInt64 | Op::UnboxInt64 => from(0),
            Op::Bits(operation) | Op::Wrapping(operation) => wrapped(operation, from(0), from(1)),
            Op::Int(operation @ Arithmetic::FloorModulo) => result(operation, ANY, from(1)),
            Op::Phi | Op::Int64Phi if node.inputs.len() == 2 => from(0).join(from(1)),
            _ => ANY_64,
        }
    }

    /// For a value of the loop that the phi heads: whether it is never below the phi, and whether
    /// it is never above.
    fn direction(&self, phi: V, value: V, steps: usize) -> (bool, bool) {
        let value = self.graph.resolve(value);
        let node = &self.graph[value];
        let from = |input: V| self.direction(phi, input, steps - 1);
        let both = |a: (bool, bool), b: (bool, bool)| (a.0 && b.0, a.1 && b.1);
        match node.op {
            _ if value == phi => (true, true),
            _ if steps == 0 || node.inputs.len() > MAX_STEPS => (false, false),
            Op::Phi => node.inputs.iter().copied().map(from).fold((true, true), both),
            Op::Int(operation @ (Arithmetic::Add | Arithmetic::Subtract))
            | Op::CheckedInt(operation @ (Arithmetic::Add | Arithmetic::Subtract), _) => {
                let step =
                    result(operation, Range(0, 0), self.range(self.graph.resolve(node.inputs[1])));
                both(from(node.inputs[0]), (step.0 >= 0, step.1 <= 0))
            }
            _ => (false, false),
        }
    }

    /// Returns whether the node stays.
    fn visit(&mut self, node: V) -> bool {
        self.graph.resolve_inputs(node);
        match self.graph[node].op {
            Op::Guard(condition, _) if self.always_holds(condition, node) => return false,
            Op::Guard(condition, _) => self.assume(condition, node),
            Op::StringByte => self.ranges[node] = Range(0, u8::MAX.into()),
            Op::StringInt(packed) => self.ranges[node] = Range::of_packed(packed),
            Op::Branch(condition) | Op::Test(condition) => self.decide(node, condition),
            Op::Bits(operation) | Op::Wrapping(operation) => return self.wrapping(node, operation),
            Op::SignExtend(bits) => return self.sign_extension(node, bits),
            Op::UnboxInt64 => {
                let (word, known) = (self.graph[node].inputs[0], self.graph[node].known);
                if (self.graph[word].kinds & known) == Kinds::INT {
                    self.ranges[node] = self.range(word);
                }
            }
            Op::BoxInt64 => {
                let range = self.range(self.graph[node].inputs[0]);
                self.ranges[node] = range.meet(ANY);
                if range.is_within(ANY) && self.graph[node].kinds != Kinds::INT {
                    (self.graph[node].kinds, self.has_simplified) = (Kinds::INT, true);
                }
            }
            Op::Load(Field::Capacity) | Op::StringLength | Op::Count | Op::Border(_) => {
                self.ranges[node] = CAPACITY
            }
            Op::Int(operation) | Op::CheckedInt(operation, _) => self.arithmetic(node, operation),
            _ => {}
        }
        true
    }

    fn decide(&mut self, node: V, condition: Condition) {
        let always = |&holds: &bool| self.always_holds(condition.when(holds), node);
        let Some(holds) = [true, false].into_iter().find(always) else { return };
        if let Op::Branch(_) = self.graph[node].op {
            self.dead.insert(self.graph.blocks[self.block].successors[usize::from(holds)].index());
        }
        self.graph.settle_condition(node, holds);
        self.has_simplified = true;
    }

    /// Returns whether the node stays.
    fn wrapping(&mut self, node: V, operation: Wrapping) -> bool {
        let [value, other] = [0, 1].map(|index| self.graph[node].inputs[index]);
        let (a, b) = (self.range(value), self.range(other));
        self.ranges[node] = self.ranges[node].meet(wrapped(operation, a, b));
        let is_mask = b.0 == b.1 && b.0 >= 0 && b.in_whole_bits().1 == b.1;
        let does_nothing = operation == Wrapping::And && is_mask && a.is_within(Range(0, b.1));
        if !does_nothing {
            self.recognize_rotation(node);
        }
        self.stays_unless(does_nothing, node)
    }

    /// Returns whether the node stays.
    fn sign_extension(&mut self, node: V, bits: u8) -> bool {
        let value = self.graph[node].inputs[0];
        let does_nothing = self.range(value).is_within(Range::signed(bits));
        self.ranges[node] = if does_nothing { self.range(value) } else { Range::signed(bits) };
        self.stays_unless(does_nothing && self.extensions_in(value, MAX_STEPS) < 2, node)
    }

    /// How many sign extensions a value combines bit by bit. One more after them lets `narrow` drop them all.
    fn extensions_in(&self, value: V, steps: usize) -> usize {
        let node = &self.graph[value];
        match node.op {
            Op::SignExtend(_) => 1,
            Op::Wrapping(operation) if operation.is_bitwise() && steps > 0 => {
                node.inputs.iter().map(|&input| self.extensions_in(input, steps - 1)).sum()
            }
            _ => 0,
        }
    }

    /// Drops a node that gives its first input. Returns whether it stays.
    fn stays_unless(&mut self, does_nothing: bool, node: V) -> bool {
        if does_nothing {
            self.graph.replace(node, self.graph[node].inputs[0]);
            self.has_simplified = true;
        }
        !does_nothing
    }

    fn arithmetic(&mut self, node: V, operation: Arithmetic) {
        let [a, b] = [0, 1].map(|index| self.graph[node].inputs[index]);
        let mut range = result(operation, self.range(a), self.range(b));
        if operation == Arithmetic::Multiply && a == b {
            range.0 = range.0.max(0);
        }
        if range.is_within(ANY) {
            self.graph.make_unchecked(node, operation);
        }
        self.ranges[node] = range.clamp(ANY);
        if let (Arithmetic::Divide, Some(shift)) =
            (operation, self.graph.as_int(b).and_then(power_of_two))
        {
            let is_exact = |fact| matches!(fact, Fact::MultipleOfPower(known) if known >= shift);
            if self.range(a).0 >= 0 || self.facts.at(a, self.block, self.flow).any(is_exact) {
                self.graph[node].op = Op::ShiftRight(shift);
                self.graph[node].inputs.truncate(1);
            }
        }
    }

    fn always_holds(&self, condition: Condition, node: V) -> bool {
        let [first, second] = self.graph[node].inputs[..] else { return false };
        let (a, b) = (self.range(first), self.range(second));
        match (condition.check, condition.outcome) {
            (Check::Overflows(Arithmetic::Divide | Arithmetic::FloorDivide), false) => {
                !b.has(-1) || !a.has(ANY.0)
            }
            (Check::Test(Test::Same), false) => self.graph.as_int(second).is_some() && !a.has(b.0),
            (Check::Test(Test::Ints(comparison) | Test::Int64s(comparison)), outcome) => {
                a.always(comparison.when(outcome), b)
            }
            _ => false,
        }
    }

    fn assume(&mut self, condition: Condition, node: V) {
        let inputs = &self.graph[node].inputs;
        let (a, b) = (inputs[0], inputs[inputs.len() - 1]);
        match (condition.check, condition.outcome) {
            (Check::InBounds, true) => {
                self.facts.add(a, self.block, Fact::Within(CAPACITY));
                let (base, offset) = base_and_offset(self.graph, a);
                if base != a {
                    let offset = Range(offset.into(), offset.into());
                    let range = result(Arithmetic::Subtract, CAPACITY, offset);
                    self.facts.add(base, self.block, Fact::Within(range));
                }
            }
            (Check::MultipleOfPower(shift), true) => {
                self.facts.add(a, self.block, Fact::MultipleOfPower(shift))
            }
            (Check::Test(Test::Ints(comparison) | Test::Int64s(comparison)), outcome) => {
                let comparison = comparison.when(outcome);
                for (value, comparison, other) in
                    [(a, comparison, self.range(b)), (b, comparison.mirrored(), self.range(a))]
                {
                    let range = match comparison {
                        Comparison::Less => Range(ANY_64.0, other.1 - 1),
                        Comparison::LessOrEqual => Range(ANY_64.0, other.1),
                        Comparison::Greater => Range(other.0 + 1, ANY_64.1),
                        Comparison::GreaterOrEqual => Range(other.0, ANY_64.1),
                        Comparison::Equal => other,
                        Comparison::NotEqual => continue,
                    };
                    self.facts.add(value, self.block, Fact::Within(range));
                }
            }
            _ => {}
        }
    }
}
