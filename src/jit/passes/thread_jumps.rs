//! Jump threading: a path that knows how the branch after a merge will go gets a copy of the merge, and goes straight on.
//!
//! That is so where an inlined function returns a flag or null, where a method is called after it was looked up by
//! shape, and where one operation after another asks whether a number is an integer.

use smallvec::SmallVec;

use super::reaching::{Reaching, substitute};
use crate::arena::{Map, Set};
use crate::jit::ir::{BlockId, Check, Condition, ExitKind, Flow, Graph, Inputs, Op, V, lasting};
use crate::nodes::Test;

/// The most nodes that a merge may have, its branch included.
const MAX_COPIED_NODES: usize = 12;
/// A switch on what a larger one has picked would be copied for each pair of their cases.
const MAX_PREDECESSORS: usize = 12;
/// How many nodes before an edge are searched for what it knows.
const MAX_SEARCHED_NODES: usize = 48;

/// No path goes around the `kept` blocks. Returns whether it has changed anything, and leaves decided branches and
/// trivial phis to a reduction.
pub(super) fn run(graph: &mut Graph, kept: &Set<BlockId>) -> bool {
    if !graph.order.iter().any(|&block| can_copy(graph, block)) {
        return false;
    }
    let reaching = Reaching::new(&Flow::of(graph));
    let (count, most_nodes) = (graph.blocks.len(), 2 * graph.nodes.len());
    let mut pass = Threading { graph, reaching, edges: Map::default() };
    for block in std::mem::take(&mut pass.graph.order) {
        let edges = pass.edges.swap_remove(&block).unwrap_or_default();
        pass.graph.order.extend(edges.into_iter().chain([block]));
        pass.reaching.rename_nodes(pass.graph, block);
        if can_copy(pass.graph, block)
            && !pass.reaching.is_header(block)
            && !kept.contains(&block)
            && pass.graph.nodes.len() < most_nodes
        {
            pass.thread_through(block);
        }
    }
    graph.blocks.len() > count
}

fn can_copy(graph: &Graph, block: BlockId) -> bool {
    let is_light = |op: Op| {
        !matches!(op, Op::Allocate(_) | Op::Helper(_))
            && matches!(op.exit(), None | Some(ExitKind::Guard(_) | ExitKind::Poll))
    };
    let block = &graph.blocks[block];
    (2..=MAX_PREDECESSORS).contains(&block.predecessors.len())
        && block.successors.len() == 2
        && block.nodes.len() <= MAX_COPIED_NODES
        && block.nodes.iter().all(|&node| is_light(graph[node].op))
}

struct Threading<'t> {
    graph: &'t mut Graph,
    reaching: Reaching,
    /// The new blocks that only jump to this one. They go before it in the order.
    edges: Map<BlockId, SmallVec<[BlockId; 2]>>,
}

impl Threading<'_> {
    fn thread_through(&mut self, merge: BlockId) {
        let targets = self.graph.blocks[merge].successors.clone();
        let mut predecessors = self.graph.blocks[merge].predecessors.clone();
        // The merge itself is left to the commonest path.
        let frequency = |block: &BlockId| self.graph.blocks[*block].frequency;
        predecessors.sort_by(|a, b| frequency(a).total_cmp(&frequency(b)));
        for from in predecessors {
            if self.graph.blocks[merge].predecessors.len() == 1 {
                return;
            }
            let mut path = Path { graph: self.graph, from, merge };
            if let Some(holds) = path.decide(merge) {
                self.copy_into(from, merge);
                let jump = self.graph.add(Op::Jump, &[]);
                *self.graph.blocks[from].nodes.last_mut().expect("the branch") = jump;
                self.divert(from, merge, usize::from(!holds), targets[usize::from(!holds)]);
            } else if path.has_test() || targets.iter().any(|&it| path.decide(it).is_some()) {
                let share = self.graph.blocks[from].frequency
                    / self.graph.blocks[merge].frequency.max(f32::MIN_POSITIVE);
                self.copy_into(from, merge);
                for (side, &target) in targets.iter().enumerate() {
                    let own = self.graph.blocks[merge].successors[side];
                    let edge =
                        self.edge_to(target, self.graph.blocks[own].frequency * share.min(1.0));
                    self.graph.add_edge(from, edge);
                    self.divert(edge, merge, side, target);
                }
            }
        }
    }

    /// Has `from` end as the merge does, and leaves it without successors.
    fn copy_into(&mut self, from: BlockId, merge: BlockId) {
        let graph = &mut *self.graph;
        let edge = graph.predecessor_index(merge, from);
        let mut copies: SmallVec<[(V, V); 16]> = (graph.blocks[merge].phis.iter())
            .map(|&phi| (phi, graph.resolve(graph[phi].inputs[edge])))
            .collect();
        graph.remove_predecessor(merge, from);
        graph.blocks[from].successors.clear();
        graph.blocks[from].nodes.pop();
        for node in graph.blocks[merge].nodes.clone() {
            let copy = graph.duplicate(node);
            let own =
                |_: &mut _, value| copies.iter().find(|it| it.0 == value).map_or(value, |it| it.1);
            substitute(graph, copy, &mut Map::default(), own);
            graph.blocks[from].nodes.push(copy);
            copies.extend(graph[node].op.has_value().then_some((node, copy)));
        }
        for (value, copy) in copies {
            self.reaching.define(value, merge, value);
            self.reaching.define(value, from, copy);
        }
        self.lighten(merge, from);
    }

    /// Leads `from` to what was this side of the merge's branch.
    fn divert(&mut self, from: BlockId, merge: BlockId, side: usize, target: BlockId) {
        // An edge from a branch to a merge needs a block of its own.
        if self.graph.blocks[merge].successors[side] == target {
            let own = self.edge_to(target, self.graph.blocks[target].frequency);
            self.graph.remove_predecessor(target, merge);
            self.graph.blocks[merge].successors[side] = own;
            self.graph.blocks[own].predecessors.push(merge);
            self.graph.add_edge(own, target);
        }
        self.graph.add_edge(from, target);
        self.lighten(self.graph.blocks[merge].successors[side], from);
    }

    fn edge_to(&mut self, target: BlockId, frequency: f32) -> BlockId {
        let (edge, jump) = (self.graph.add_block(frequency), self.graph.add(Op::Jump, &[]));
        self.graph.blocks[edge].nodes.push(jump);
        self.edges.entry(target).or_default().push(edge);
        edge
    }

    /// The profiles of two branches need not agree, so a little is always left.
    fn lighten(&mut self, block: BlockId, by: BlockId) {
        let (all, gone) = (self.graph.blocks[block].frequency, self.graph.blocks[by].frequency);
        self.graph.blocks[block].frequency = (all - gone).max(all / 1000.0);
    }
}

/// The way into a merge from one of its predecessors.
struct Path<'p> {
    graph: &'p mut Graph,
    from: BlockId,
    merge: BlockId,
}

impl Path<'_> {
    /// The condition of the branch that ends a block, with the inputs that it has on this path.
    fn branch_of(&self, block: BlockId) -> Option<(Condition, Inputs)> {
        let (graph, phis) = (&*self.graph, &self.graph.blocks[self.merge].phis);
        let branch = &graph[graph.terminator(block)];
        let edge = graph.predecessor_index(self.merge, self.from);
        let own =
            |it: V| if phis.contains(&it) { graph.resolve(graph[it].inputs[edge]) } else { it };
        let inputs = branch.inputs.iter().map(|&input| own(graph.resolve(input)));
        Some((branch.op.condition()?, inputs.collect()))
    }

    /// Whether the merge asks for the truth of a test, which a branch could make itself.
    fn has_test(&self) -> bool {
        self.branch_of(self.merge).is_some_and(|(condition, inputs)| {
            condition.check == Check::Test(Test::Truthy)
                && matches!(self.graph[inputs[0]].op, Op::Test(_))
        })
    }

    /// Whether the branch that ends the merge, or a block after it, is taken.
    fn decide(&mut self, block: BlockId) -> Option<bool> {
        let (mut condition, mut inputs) = self.branch_of(block)?;
        self.graph.simplify_condition(&mut condition, &mut inputs);
        let graph = &*self.graph;
        let asked = [inputs[0], inputs[inputs.len() - 1]];
        let mut kinds = asked.map(|input| graph[input].kinds);
        let mut is_unchanged =
            graph.blocks[self.merge].nodes.iter().all(|&node| !graph[node].op.writes_memory());
        for (node, known) in self.earlier_nodes().take(MAX_SEARCHED_NODES) {
            is_unchanged &= !graph[node].op.writes_memory();
            let Some(known) = known.filter(|it| is_unchanged || it.alias_class().is_none()) else {
                continue;
            };
            let own = &graph[node].inputs;
            let tested = [own[0], own[own.len() - 1]].map(|it| graph.resolve(it));
            if tested == asked && known.check == condition.check {
                return Some(known.outcome == condition.outcome);
            }
            if let (Check::Test(Test::Shape(shape)), true) = (known.check, known.outcome)
                && let Some(holds) = condition.holds_for_shape(shape).filter(|_| tested == asked)
            {
                return Some(holds);
            }
            for (kinds, _) in kinds.iter_mut().zip(asked).filter(|it| it.1 == tested[0]) {
                *kinds = *kinds & lasting(known.implied_kinds());
            }
        }
        self.graph.decide(condition, &inputs, kinds)
    }

    /// From the last on, as far as the merge before. A guard or a branch comes with what it has shown.
    fn earlier_nodes(&self) -> impl Iterator<Item = (V, Option<Condition>)> {
        let graph = &*self.graph;
        let steps = std::iter::successors(Some((self.from, self.merge)), |&(block, _)| {
            let &[only] = &graph.blocks[block].predecessors[..] else { return None };
            Some((only, block))
        });
        steps.flat_map(move |(block, next)| {
            let earlier = graph.blocks[block].nodes.iter().rev().skip(1);
            let guards = earlier.map(|&node| match graph[node].op {
                Op::Guard(condition, _) => (node, Some(condition)),
                _ => (node, None),
            });
            let edge = graph.edge_condition(block, next);
            edge.map(|(condition, branch)| (branch, Some(condition))).into_iter().chain(guards)
        })
    }
}
