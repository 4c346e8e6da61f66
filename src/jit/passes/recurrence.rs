//! Carries in a phi the float that one turn of a loop stores and the next loads, as in `a[i] = f(a[i - 1])`.
//!
//! The store stays. But the next turn no longer waits for it, nor for the float to be tagged and untagged.

use smallvec::SmallVec;

use super::counted::{Counted, counted, values_in};
use crate::arena::{BitSet, Id};
use crate::heap::Arithmetic::{Add, Multiply, Subtract};
use crate::heap::{Kinds, Word};
use crate::jit::ir::{
    AliasClass, Check, Condition, Field, Flow, Graph, Loop, LostBets, Op, Reason, V,
};
use crate::nodes::Test;

/// How many operations deep an index is followed.
const MAX_DEPTH: usize = 4;

/// Needs the invariants hoisted and numbered, so that equal ones are one node. Returns whether anything is carried.
pub(super) fn run(graph: &mut Graph, lost: &LostBets) -> bool {
    if !super::has(graph, |op| op == Op::StoreElement) || !super::has(graph, |op| op == Op::Box) {
        return false;
    }
    let flow = Flow::of(graph);
    let is_carried =
        flow.loops.iter().filter(|it| carry(graph, &flow, lost, it).is_some()).count() > 0;
    if is_carried {
        // Its first value is to be guarded.
        super::hoist::hoist_from_all(graph, &flow, lost);
    }
    is_carried
}

/// A constant, times the counter or not, times an invariant or not.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Term {
    factors: (Option<V>, Option<V>),
    constant: i32,
}

/// An index such as `i + n * (j - 1)`, multiplied out. Equal sums have equal terms.
#[derive(PartialEq)]
struct Sum(SmallVec<[Term; 4]>);

impl Sum {
    fn new(terms: impl IntoIterator<Item = Option<Term>>) -> Option<Self> {
        let mut sum = SmallVec::<[Term; 4]>::new();
        for term in terms {
            let term = term?;
            match sum.iter_mut().find(|it| it.factors == term.factors) {
                Some(like) => like.constant = like.constant.checked_add(term.constant)?,
                None => sum.push(term),
            }
        }
        sum.retain(|term| term.constant != 0);
        sum.sort();
        Some(Self(sum))
    }

    fn of(graph: &Graph, inside: &BitSet, counter: V, value: V, depth: usize) -> Option<Self> {
        let value = graph.resolve(value);
        let only = |factors, constant| Self::new([Some(Term { factors, constant })]);
        let operation = match (graph[value].op, graph.as_int(value)) {
            (_, Some(int)) => return only((None, None), int.try_into().ok()?),
            _ if value == counter => return only((Some(counter), None), 1),
            _ if !inside.contains(value.index()) => return only((None, Some(value)), 1),
            (Op::Int(operation) | Op::CheckedInt(operation, _), _) if depth > 0 => operation,
            _ => return None,
        };
        let [a, b] =
            [0, 1].map(|it| Self::of(graph, inside, counter, graph[value].inputs[it], depth - 1));
        let (a, b) = (a?.0, b?.0);
        let sign = match operation {
            Add => 1,
            Subtract => -1,
            Multiply => return Self::new(a.iter().flat_map(|a| b.iter().map(|&b| a.times(b)))),
            _ => return None,
        };
        Self::new(a.into_iter().map(Some).chain(b.iter().map(|it| it.scaled(sign))))
    }

    /// What it is once the counter has gone on by `step`.
    fn after(&self, step: i32) -> Option<Self> {
        let counted = self.0.iter().filter(|it| it.factors.0.is_some());
        let gains = counted.map(|&it| Term { factors: (None, it.factors.1), ..it }.scaled(step));
        Self::new(self.0.iter().copied().map(Some).chain(gains))
    }
}

impl Term {
    fn scaled(self, by: i32) -> Option<Self> {
        Some(Self { constant: self.constant.checked_mul(by)?, ..self })
    }

    fn times(self, other: Self) -> Option<Self> {
        let either = |a: Option<V>, b| a.and(b).is_none().then(|| a.or(b));
        let factors =
            (either(self.factors.0, other.factors.0)?, either(self.factors.1, other.factors.1)?);
        Self { factors, ..self }.scaled(other.constant)
    }
}

fn carry(graph: &mut Graph, flow: &Flow, lost: &LostBets, it: &Loop) -> Option<()> {
    let input = |node: V, index: usize| graph.resolve(graph[node].inputs[index]);
    let writes = it.nodes(graph).filter(|&(_, node)| graph[node].op.changes(AliasClass::Element));
    let [(block, store)] = writes.take(2).collect::<SmallVec<[_; 2]>>()[..] else { return None };
    let stores_once_a_turn = flow.loop_of(block).is_some_and(|own| own.header == it.header)
        && flow.dominates(block, graph.blocks[it.header].predecessors[1]);
    (graph[store].op == Op::StoreElement && stores_once_a_turn).then_some(())?;
    let (stored, is_box) =
        (input(store, 2), |&value: &V| graph[graph.resolve(value)].op == Op::Box);
    (is_box(&stored) || graph[stored].op == Op::Phi && graph[stored].inputs.iter().any(is_box))
        .then_some(())?;
    let (inside, vector) = (values_in(graph, it), input(store, 0));
    let Counted { counter, first, step, .. } =
        counted(graph, it, &inside).filter(|_| !inside.contains(vector.index()))?;
    let index_of = |access: V| Sum::of(graph, &inside, counter, input(access, 1), MAX_DEPTH);
    let written = index_of(store)?;
    // A later load might meet its own turn's store.
    let (home, load, index) = (it.nodes(graph).take_while(|&(_, node)| node != store))
        .filter(|&(_, node)| graph[node].op == Op::LoadElement && input(node, 0) == vector)
        .filter_map(|(home, load)| Some((home, load, index_of(load)?)))
        .find(|(.., index)| index.after(step).as_ref() == Some(&written))?;

    let before = load_before(graph, lost, it, [vector, first], &index)?;
    let phi = graph.add_phi(it.header, &[before, stored]);
    graph[phi].kinds = graph[load].kinds;
    graph.blocks[home].nodes.retain(|&mut node| node != load);
    graph.replace(load, phi);
    Some(())
}

/// The first turn's element. That there is one is a bet, as hoisting is.
fn load_before(
    graph: &mut Graph,
    lost: &LostBets,
    it: &Loop,
    [vector, first]: [V; 2],
    index: &Sum,
) -> Option<V> {
    let entry = graph[graph.terminator(it.preheader)].state?;
    let bet = graph.states[entry].hoisting();
    let reason = lost.allows(bet).then_some(Reason::Lost(bet))?;
    let add = |graph: &mut Graph, op: Op, inputs: &[V]| {
        let node = graph.add(op, inputs);
        graph[node].state = op.exit().map(|_| entry);
        graph.append(it.preheader, node);
        node
    };
    let mut sum = graph.constant(Word::small(0));
    for &Term { factors: (counter, invariant), constant } in &index.0 {
        let mut product = graph.constant(Word::small(constant));
        for factor in counter.map(|_| first).into_iter().chain(invariant) {
            add(
                graph,
                Op::Guard(Condition::test(Test::Kinds(Kinds::INT), true), reason),
                &[factor],
            );
            product = add(graph, Op::CheckedInt(Multiply, reason), &[factor, product]);
        }
        sum = add(graph, Op::CheckedInt(Add, reason), &[product, sum]);
    }
    let capacity = add(graph, Op::Load(Field::Capacity), &[vector]);
    add(graph, Op::Guard(Condition::new(Check::InBounds, true), reason), &[sum, capacity]);
    Some(add(graph, Op::LoadElement, &[vector, sum]))
}
