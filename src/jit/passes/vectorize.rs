//! Finds the loops that only compute one float element from others, as in `c[i] = c[i] + x * b[i]`.
//!
//! A call before such a loop takes as many of its turns as it can, several at a time. The loop starts where that has
//! stopped, so it still deals with the last turns, and with any element that is not a plain float.

use super::counted::{Counted, counted, values_in};
use super::offsets::offset_from;
use crate::arena::{BitSet, Id};
use crate::heap::{Arithmetic, CellRef, Formula, Heap, Kinds, ShapeId, Word};
use crate::jit::ir::{Check, Field, Flow, Graph, Helper, Loop, Op, V};
use crate::nodes::Test;

/// A loop that usually takes fewer turns would not repay the call.
const MIN_TURNS: f32 = 32.0;

pub(super) fn run(graph: &mut Graph) -> bool {
    if !Heap::has_vector_instructions() || !super::has(graph, |op| op == Op::Box) {
        return false;
    }
    for it in &Flow::of(graph).loops {
        if let Some((counted, kernel)) = recognize(graph, it) {
            call_before(graph, it, counted, &kernel);
        }
    }
    true
}

/// What a turn does.
#[derive(Default)]
struct Kernel {
    formula: Formula,
    /// Where it stores, and then the formula's operands.
    operands: Vec<Operand>,
    /// The loop's nodes that the call stands for.
    covered: Vec<V>,
}

#[derive(Clone, Copy)]
enum Operand {
    /// Unboxed, and the same in each turn.
    Float(V),
    Element {
        vector: V,
        index: V,
        offset: Offset,
    },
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
    (is_long && it.span.len() == 2 && header.phis.len() == 1).then_some(())?;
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
    matcher.chain(matcher.input(stored, 0), Formula::MAX_LINKS)?;
    let is_whole = it.nodes(graph).all(|(block, node)| match graph[node].op {
        Op::Poll | Op::Jump => true,
        Op::Branch(_) => block == it.header,
        _ => {
            block != it.header
                && (matcher.kernel.covered.contains(&node) || matcher.is_implied(node))
        }
    });
    is_whole.then_some((counted, matcher.kernel))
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

    fn is_operation(&self, node: V) -> bool {
        matches!(self.graph[node].op, Op::Float(_)) && !self.is_invariant(node)
    }

    /// Adds what computes an unboxed float, if that is a chain of at most so many `links`.
    fn chain(&mut self, node: V, links: u32) -> Option<()> {
        let (Op::Float(operator), true) = (self.graph[node].op, self.is_operation(node)) else {
            return self.operand(node);
        };
        let is_on_left = self.is_operation(self.input(node, 1));
        self.chain(self.input(node, is_on_left.into()), links.checked_sub(1)?)?;
        self.operand(self.input(node, (!is_on_left).into()))?;
        self.kernel.covered.push(node);
        self.kernel.formula = self.kernel.formula.with((operator.meaning()?, is_on_left))?;
        Some(())
    }

    fn operand(&mut self, node: V) -> Option<()> {
        if self.is_invariant(node) {
            self.kernel.operands.push(Operand::Float(node));
            return Some(());
        }
        matches!(self.graph[node].op, Op::Unbox | Op::NumberToFloat).then_some(())?;
        self.kernel.covered.push(node);
        self.element(Some(self.input(node, 0)).filter(|&it| self.graph[it].op == Op::LoadElement)?)
    }

    /// Adds the element that a node loads or stores.
    fn element(&mut self, access: V) -> Option<()> {
        let [vector, index] = [0, 1].map(|input| self.input(access, input));
        let offset = self.offset(index).filter(|_| self.is_invariant(vector))?;
        self.kernel.operands.push(Operand::Element { vector, index, offset });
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

    /// Whether the node is a guard that passes in every turn that the call takes.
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
                    && self.kernel.operands.iter().any(|operand| {
                        matches!(*operand, Operand::Element { vector, index, .. } if (vector, index) == (self.input(capacity, 0), first))
                    })
            }
            _ => false,
        }
    }
}

fn call_before(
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
    let length = int(graph, 4 + 2 * kernel.operands.len() as i32);
    let mut words =
        vec![length, first, limit, int(graph, gap), graph.constant(kernel.formula.word())];
    for &operand in &kernel.operands {
        words.extend(match operand {
            Operand::Float(float) => [add(graph, Op::Box, &[float]), int(graph, 0)],
            Operand::Element { vector, offset: Offset::Constant(offset), .. } => {
                [vector, int(graph, offset)]
            }
            Operand::Element { vector, offset: Offset::Invariant(offset), .. } => [vector, offset],
        });
    }
    let arguments = add(graph, Op::Allocate(CellRef::header(ShapeId::TUPLE, 0, 0)), &words);
    graph[counter].inputs[0] = add(graph, Op::Helper(Helper::Elementwise), &[arguments]);
}
