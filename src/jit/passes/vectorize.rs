//! Finds the loops that only compute one float element from others, as in `c[i] = c[i] + x * b[i]`.
//!
//! A node before such a loop takes as many of its turns as it can, several at a time. The loop starts where that has
//! stopped, so it still deals with the last turns, and with any element that is not a plain float.

use super::counted::{Counted, counted, values_in};
use super::offsets::offset_from;
use crate::arena::{BitSet, Id, Set};
use crate::heap::{Arithmetic, Kinds, Word};
use crate::jit::cpu;
use crate::jit::ir::{Check, Field, Flow, Formula, Graph, Loop, Op, Term, V};
use crate::nodes::Test;

/// A loop that usually takes fewer turns would not repay the checks before it.
const MIN_TURNS: f32 = 12.0;
/// How many general registers the vectors and offsets may take. The counter and its ends take three more.
const MAX_REGISTERS: usize = 9;

pub(super) fn run(graph: &mut Graph) -> bool {
    if !cpu::has_lanes() || !super::has(graph, |op| op == Op::Box) {
        return false;
    }
    for it in &Flow::of(graph).loops {
        if let Some((counted, kernel)) = recognize(graph, it) {
            put_before(graph, it, counted, &kernel);
        }
    }
    true
}

/// What a turn does.
#[derive(Default)]
struct Kernel {
    formula: Formula,
    /// The one that it stores, and then those that it loads.
    elements: Vec<Element>,
    /// Unboxed floats.
    invariants: Vec<V>,
    /// The loop's nodes that it stands for.
    covered: Vec<V>,
}

impl Kernel {
    fn registers(&self, graph: &Graph) -> usize {
        let offset = |it: &Element| {
            if let Offset::Invariant(offset) = it.offset { Some(offset) } else { None }
        };
        let values = self.elements.iter().flat_map(|it| [it.vector].into_iter().chain(offset(it)));
        // A constant is loaded for each use.
        let (constants, others): (Vec<_>, Vec<_>) = values.partition(|&it| graph.is_constant(it));
        constants.len() + Set::<V>::from_iter(others).len()
    }
}

#[derive(Clone, Copy)]
struct Element {
    vector: V,
    index: V,
    offset: Offset,
}

/// How far an index is above the counter.
#[derive(Clone, Copy)]
enum Offset {
    Constant(i32),
    Invariant(V),
}

fn recognize(graph: &Graph, it: &Loop) -> Option<(Counted, Kernel)> {
    let header = &graph.blocks[it.header];
    // The header's own frequency misses the turns that the loop's code has taken.
    let turns = graph.blocks[header.predecessors[1]].frequency;
    let is_long =
        header.successors.iter().any(|&end| graph.blocks[end].frequency * MIN_TURNS <= turns);
    let phis = graph.order[it.span.clone()].iter().flat_map(|&block| &graph.blocks[block].phis);
    (is_long && phis.count() == 1).then_some(())?;
    let inside = values_in(graph, it);
    let counted = counted(graph, it, &inside)?;
    let next = graph.resolve(graph[counted.counter].inputs[1]);
    (counted.step == 1).then_some(())?;
    let (_, store) = it.nodes(graph).find(|&(_, node)| graph[node].op == Op::StoreElement)?;
    let kernel = Kernel { covered: vec![next], ..Kernel::default() };
    let mut matcher = Matcher { graph, inside: &inside, counter: counted.counter, kernel };
    let stored = Some(matcher.input(store, 2)).filter(|&it| graph[it].op == Op::Box)?;
    matcher.element(store)?;
    matcher.kernel.covered.push(stored);
    matcher.expression(matcher.input(stored, 0), Formula::MAX_TERMS)?;
    let is_whole = it.nodes(graph).all(|(block, node)| match graph[node].op {
        Op::Poll | Op::Jump => true,
        Op::Branch(_) => block == it.header,
        _ => {
            block != it.header
                && (matcher.kernel.covered.contains(&node) || matcher.is_implied(node))
        }
    });
    (is_whole && matcher.kernel.registers(graph) <= MAX_REGISTERS)
        .then_some((counted, matcher.kernel))
}

struct Matcher<'m> {
    graph: &'m Graph,
    inside: &'m BitSet,
    counter: V,
    kernel: Kernel,
}

impl Matcher<'_> {
    fn input(&self, node: V, index: usize) -> V {
        self.graph.resolve(self.graph[node].inputs[index])
    }

    fn is_invariant(&self, value: V) -> bool {
        !self.inside.contains(value.index())
    }

    /// Adds what computes an unboxed float, with at most so many operators above each other.
    fn expression(&mut self, node: V, levels: usize) -> Option<()> {
        let term = match self.graph[node].op {
            _ if self.is_invariant(node) => {
                self.kernel.invariants.push(node);
                Term::Invariant
            }
            Op::Float(operator) => {
                // An operand that waits for a longer one would hold a register meanwhile.
                let is_reversed = !matches!(self.graph[self.input(node, 0)].op, Op::Float(_));
                for index in [is_reversed, !is_reversed] {
                    self.expression(self.input(node, index.into()), levels.checked_sub(1)?)?;
                }
                Term::Operator(operator, is_reversed)
            }
            Op::Unbox | Op::NumberToFloat => {
                let load = self.input(node, 0);
                self.element(Some(load).filter(|&it| self.graph[it].op == Op::LoadElement)?)?;
                Term::Element
            }
            _ => return None,
        };
        self.kernel.covered.push(node);
        self.kernel.formula = self.kernel.formula.with(term)?;
        Some(())
    }

    /// Adds the element that a node loads or stores.
    fn element(&mut self, access: V) -> Option<()> {
        let [vector, index] = [0, 1].map(|input| self.input(access, input));
        let offset = self.offset(index).filter(|_| self.is_invariant(vector))?;
        self.kernel.elements.push(Element { vector, index, offset });
        self.kernel.covered.extend([access, index]);
        Some(())
    }

    fn offset(&self, index: V) -> Option<Offset> {
        if let Some(constant) = offset_from(self.graph, self.counter, index) {
            return Some(Offset::Constant(constant));
        }
        matches!(
            self.graph[index].op,
            Op::Int(Arithmetic::Add) | Op::CheckedInt(Arithmetic::Add, _)
        )
        .then_some(())?;
        let [a, b] = [0, 1].map(|input| self.input(index, input));
        let other = if a == self.counter { b } else { Some(a).filter(|_| b == self.counter)? };
        self.is_invariant(other).then_some(Offset::Invariant(other))
    }

    /// Whether the node is a guard that passes in every turn that the kernel takes.
    fn is_implied(&self, node: V) -> bool {
        let Op::Guard(condition, _) = self.graph[node].op else { return false };
        let first = self.input(node, 0);
        match condition.check {
            Check::Test(Test::Kinds(kinds)) => {
                self.graph[first].op == Op::LoadElement
                    && self.kernel.covered.contains(&first)
                    && kinds.intersects(Kinds::FLOAT) == condition.outcome
            }
            Check::InBounds if condition.outcome => {
                let capacity = self.input(node, 1);
                self.graph[capacity].op == Op::Load(Field::Capacity)
                    && self
                        .kernel
                        .elements
                        .iter()
                        .any(|it| (it.vector, it.index) == (self.input(capacity, 0), first))
            }
            _ => false,
        }
    }
}

fn put_before(
    graph: &mut Graph,
    it: &Loop,
    Counted { counter, first, limit, gap, .. }: Counted,
    kernel: &Kernel,
) {
    graph.origin = graph[kernel.covered[1]].origin;
    let add = |graph: &mut Graph, op: Op, inputs: &[V]| {
        let node = graph.add(op, inputs);
        graph.append(it.preheader, node);
        node
    };
    let int = |graph: &mut Graph, int: i32| graph.constant(Word::small(int));
    // Below the least integer this wraps around, to a last value that is refused as too large.
    let less = [limit, int(graph, gap)];
    let last = if gap == 0 { limit } else { add(graph, Op::Int(Arithmetic::Subtract), &less) };
    let mut inputs = vec![first, last];
    for &Element { vector, offset, .. } in &kernel.elements {
        let offset = match offset {
            Offset::Constant(offset) => int(graph, offset),
            Offset::Invariant(offset) => offset,
        };
        inputs.extend([vector, offset]);
    }
    inputs.extend(&kernel.invariants);
    graph[counter].inputs[0] = add(graph, Op::Elementwise(kernel.formula), &inputs);
}
