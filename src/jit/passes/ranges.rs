//! Finds the range of each integer, from constants, arithmetic, comparisons and the direction in
//! which loops count. It drops the overflow checks and guards that cannot fail, and turns
//! divisions into shifts where no rounding is needed.

use super::facts::Facts;
use crate::arena::Table;
use crate::heap::Wrapping;
use crate::heap::{Arithmetic, Comparison, Kinds, Word};

use crate::jit::ir::power_of_two;
use crate::jit::ir::{BlockId, Check, Condition, Field, Flow, Graph, Op, V};
use crate::nodes::Test;

/// How far back through phis and additions a loop's variable is followed.
const MAX_STEPS: usize = 4;

/// Both ends are included. Of a value that may be no integer, it says what holds if it is one.
#[derive(Clone, Copy)]
struct Range(i128, i128);

const ANY: Range = Range(Word::MIN_INT as i128, Word::MAX_INT as i128);
/// No vector is longer than the address space allows.
const CAPACITY: Range = Range(0, 1 << 48);

impl Range {
    fn meet(self, other: Self) -> Self {
        Self(self.0.max(other.0), self.1.min(other.1))
    }

    fn join(self, other: Self) -> Self {
        Self(self.0.min(other.0), self.1.max(other.1))
    }

    fn magnitude(self) -> i128 {
        self.0.abs().max(self.1.abs())
    }

    fn has(self, int: i128) -> bool {
        (self.0..=self.1).contains(&int)
    }
}

#[derive(Clone, Copy)]
enum Fact {
    Within(Range),
    MultipleOfPower(u8),
}

pub(super) fn run(graph: &mut Graph) -> bool {
    let flow = Flow::of(graph);
    let count = graph.nodes.len();
    let block = graph.order[0];
    let mut pass = Ranges {
        flow: &flow,
        block,
        ranges: vec![ANY; count].into(),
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
    true
}

struct Ranges<'r> {
    graph: &'r mut Graph,
    flow: &'r Flow,
    block: BlockId,
    ranges: Table<V, Range>,
    facts: Facts<Fact>,
}

impl Ranges<'_> {
    fn range_in(&self, value: V, block: BlockId) -> Range {
        if let Some(int) = self.graph.as_int(value) {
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
        if let [only] = predecessors[..]
            && let branch = self.graph.terminator(only)
            && let Op::Branch(condition) = self.graph[branch].op
        {
            self.assume(
                condition.when(self.graph.blocks[only].successors[0] == self.block),
                branch,
            );
        }
        for phi in
            phis.into_iter().filter(|&phi| self.graph[phi].kinds == Kinds::INT).collect::<Vec<_>>()
        {
            self.graph.resolve_inputs(phi);
            let inputs = &self.graph[phi].inputs;
            let ranges =
                inputs.iter().zip(&predecessors).map(|(&input, &from)| self.range_in(input, from));
            self.ranges[phi] = if self.flow.loop_at(self.block).is_some() {
                let first = self.range_in(inputs[0], predecessors[0]);
                let (rises, falls) = self.direction(phi, inputs[1], MAX_STEPS);
                Range(if rises { first.0 } else { ANY.0 }, if falls { first.1 } else { ANY.1 })
            } else {
                ranges.reduce(Range::join).unwrap_or(ANY)
            };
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
            Op::Bits(operation) => {
                let [a, b] = [0, 1].map(|index| self.range(self.graph[node].inputs[index]));
                self.ranges[node] = bitwise(operation, a, b);
            }
            Op::Load(Field::Capacity) | Op::StringLength | Op::Count | Op::Border(_) => {
                self.ranges[node] = CAPACITY
            }
            Op::Int(operation) | Op::CheckedInt(operation, _) => self.arithmetic(node, operation),
            _ => {}
        }
        true
    }

    fn arithmetic(&mut self, node: V, operation: Arithmetic) {
        let [a, b] = [0, 1].map(|index| self.graph[node].inputs[index]);
        let mut range = result(operation, self.range(a), self.range(b));
        if operation == Arithmetic::Multiply && a == b {
            range.0 = range.0.max(0);
        }
        if ANY.has(range.0) && ANY.has(range.1) {
            self.graph.make_unchecked(node, operation);
        }
        self.ranges[node] = range.meet(ANY);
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
            (Check::Test(Test::Ints(comparison)), outcome) => match comparison.when(outcome) {
                Comparison::Less => a.1 < b.0,
                Comparison::LessOrEqual => a.1 <= b.0,
                Comparison::Greater => a.0 > b.1,
                Comparison::GreaterOrEqual => a.0 >= b.1,
                Comparison::NotEqual => a.1 < b.0 || a.0 > b.1,
                Comparison::Equal => false,
            },
            _ => false,
        }
    }

    fn assume(&mut self, condition: Condition, node: V) {
        let inputs = &self.graph[node].inputs;
        let (a, b) = (inputs[0], inputs[inputs.len() - 1]);
        match (condition.check, condition.outcome) {
            (Check::InBounds, true) => self.facts.add(a, self.block, Fact::Within(CAPACITY)),
            (Check::MultipleOfPower(shift), true) => {
                self.facts.add(a, self.block, Fact::MultipleOfPower(shift))
            }
            (Check::Test(Test::Ints(comparison)), outcome) => {
                let comparison = comparison.when(outcome);
                for (value, comparison, other) in
                    [(a, comparison, self.range(b)), (b, comparison.mirrored(), self.range(a))]
                {
                    let range = match comparison {
                        Comparison::Less => Range(ANY.0, other.1 - 1),
                        Comparison::LessOrEqual => Range(ANY.0, other.1),
                        Comparison::Greater => Range(other.0 + 1, ANY.1),
                        Comparison::GreaterOrEqual => Range(other.0, ANY.1),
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

fn bitwise(operation: Wrapping, a: Range, b: Range) -> Range {
    let bounds = [a, b].into_iter().filter(|range| range.0 >= 0).map(|range| range.1.max(0));
    match (operation, bounds.clone().min(), bounds.max()) {
        (Wrapping::And, Some(least), _) => Range(0, least),
        (_, _, Some(most)) if a.0 >= 0 && b.0 >= 0 => {
            Range(0, (most.cast_unsigned() + 1).next_power_of_two().cast_signed() - 1)
        }
        _ => ANY,
    }
}

/// The exact result's range, which may go beyond small integers.
#[deny(clippy::wildcard_enum_match_arm)]
fn result(operation: Arithmetic, a: Range, b: Range) -> Range {
    let signed = |magnitude: i128, can_be_negative: bool| {
        Range(if can_be_negative { -magnitude } else { 0 }, magnitude)
    };
    match operation {
        Arithmetic::Add => Range(a.0 + b.0, a.1 + b.1),
        Arithmetic::Subtract => Range(a.0 - b.1, a.1 - b.0),
        Arithmetic::Multiply => {
            let corners = [a.0 * b.0, a.0 * b.1, a.1 * b.0, a.1 * b.1].map(|it| Range(it, it));
            corners.into_iter().fold(corners[0], Range::join)
        }
        Arithmetic::Divide => signed(a.magnitude() / b.0.max(1), a.0 < 0 || b.0 < 0),
        Arithmetic::FloorDivide if a.0 >= 0 && b.0 >= 0 => Range(0, a.1 / b.0.max(1)),
        Arithmetic::FloorDivide => signed(a.magnitude(), true),
        Arithmetic::FloorModulo => Range((b.0 + 1).min(0), (b.1 - 1).max(0)),
        Arithmetic::Remainder => signed(a.magnitude().min(b.magnitude() - 1).max(0), a.0 < 0),
    }
}
