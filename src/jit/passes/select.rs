//! If-conversion: turns a branch that goes both ways often, and only computes a value, into conditional moves.
//!
//! Such a branch, as in a minimum, a count or a step down a search tree, is mispredicted often. The profile
//! cannot tell a pattern from chance, but a branch that follows one loses little by this.
//! A minimum or maximum is converted however it has gone, since the first turns say little of later ones.
//!
//! A flag is not picked, since the branch that tests it would be mispredicted instead, and later.
//!
//! Where loads miss the cache, a branch that leads to the next index is better kept: the processor guesses it and
//! starts that load at once, while a conditional move waits for the one before.

use smallvec::SmallVec;

use super::phis;
use crate::arena::{BitSet, Id};
use crate::heap::Arithmetic::{Add, Multiply, Subtract};
use crate::heap::{Comparison, Kinds, Word};
use crate::jit::ir::{BlockId, Check, Field, FloatOperator, Graph, Inputs, Op, V};
use crate::nodes::Test;

/// The rarer side must run in this share of the cases.
const MIN_SHARE: f32 = 0.15;
/// A heap of more than this does not stay in the processor's caches.
const CACHED_BYTES: usize = 16 << 20;
const MAX_SELECTS: usize = 2;
/// How many nodes and blocks each side may have.
const MAX_WORK: usize = 4;
const MAX_BLOCKS: usize = 3;

/// The blocks from one side of a branch to where the sides meet. Only the last may have another way in, as
/// the body of `if a or b` has.
type Path = SmallVec<[BlockId; MAX_BLOCKS]>;

/// Needs resolved inputs. Returns whether it changed something.
pub(super) fn run(graph: &mut Graph, heap_bytes: usize) -> bool {
    let mut awaited = flags(graph);
    if heap_bytes > CACHED_BYTES {
        add_parts_of_indices(graph, &mut awaited);
    }
    let mut removed = Vec::new();
    // From the end, so that a chain of `else if`s becomes one block.
    for position in (0..graph.order.len()).rev() {
        let block = graph.order[position];
        if let Some((check, paths)) = convertible(graph, block, &awaited) {
            convert(graph, block, check, &paths, &mut removed);
        }
    }
    graph.order.retain(|block| !removed.contains(block));
    if !removed.is_empty() {
        phis::remove_trivial(graph);
    }
    !removed.is_empty()
}

/// The phis whose truth some branch asks, as in `while not_done`, and those that lead to them.
fn flags(graph: &Graph) -> BitSet {
    let branches = graph.order.iter().map(|&block| &graph[graph.terminator(block)]);
    let tested = branches
        .filter(|it| it.op.condition().is_some_and(|it| it.check == Check::Test(Test::Truthy)));
    let mut flags = BitSet::new(graph.nodes.len());
    add_sources(graph, tested.map(|it| it.inputs[0]).collect(), |op| op == Op::Phi, &mut flags);
    flags
}

/// The integers from which the index of some load is computed.
fn add_parts_of_indices(graph: &Graph, set: &mut BitSet) {
    let loads = graph.scheduled().filter(|&node| graph[node].op == Op::LoadElement);
    let is_computed =
        |op| matches!(op, Op::Phi | Op::Int(_) | Op::CheckedInt(..) | Op::ShiftRight(_));
    add_sources(graph, loads.map(|load| graph[load].inputs[1]).collect(), is_computed, set);
}

/// Adds these values, and the inputs of each whose node is to be `followed`.
fn add_sources(graph: &Graph, mut pending: Vec<V>, followed: fn(Op) -> bool, set: &mut BitSet) {
    while let Some(value) = pending.pop() {
        if set.insert(value.index()) && followed(graph[value].op) {
            pending.extend(&graph[value].inputs);
        }
    }
}

/// What the block's branch asks, and the paths for yes and for no, if it is worth converting. It picks nothing `awaited`.
fn convertible(graph: &Graph, block: BlockId, awaited: &BitSet) -> Option<(Check, [Path; 2])> {
    let Op::Branch(condition) = graph[graph.terminator(block)].op else { return None };
    let may_load = match condition.check {
        Check::Test(Test::Floats(Comparison::Equal | Comparison::NotEqual)) => return None,
        // An order of numbers proves no shape, so a load is as safe before the branch as after it.
        Check::Test(Test::Ints(_) | Test::Int64s(_) | Test::Floats(_)) => true,
        Check::Test(Test::Same | Test::Truthy) | Check::HostTextIs(_) => false,
        Check::MultipleOfPower(_) => false,
        _ => return None,
    };
    let sides = [!condition.outcome, condition.outcome]
        .map(|side| graph.blocks[block].successors[usize::from(side)]);
    let mut paths = sides.map(|side| longest_path(graph, side, may_load));
    let next = |&block: &BlockId| graph.blocks[block].successors[0];
    let merge = paths[0].iter().map(next).find(|&it| paths[1].iter().any(|to| next(to) == it))?;
    for path in &mut paths {
        path.truncate(path.iter().position(|it| next(it) == merge)? + 1);
    }
    let [first, second] =
        paths.each_ref().map(|path| graph.predecessor_index(merge, path[path.len() - 1]));
    let phis = graph.blocks[merge].phis.iter().copied();
    let picking = phis.filter(|&phi| graph[phi].inputs[first] != graph[phi].inputs[second]);
    let asked = &graph[graph.terminator(block)].inputs;
    let values = |phi: V| [first, second].map(|index| graph.resolve(graph[phi].inputs[index]));
    let is_extreme = |phi: V| extreme(graph, condition.check, asked, values(phi)).is_some();
    let can_pick = |phi: V| match graph[phi].op {
        Op::Phi => !awaited.contains(phi.index()),
        op => op == Op::FloatPhi && is_extreme(phi),
    };
    let least = graph.blocks[block].frequency * MIN_SHARE;
    let is_worthwhile = sides.iter().all(|&side| graph.blocks[side].frequency >= least)
        || picking.clone().all(is_extreme)
            && paths.iter().flatten().all(|&it| work_of(graph, it).is_empty());
    (is_worthwhile && picking.clone().count() <= MAX_SELECTS && picking.clone().all(can_pick))
        .then_some((condition.check, paths))
}

/// Which of two values is picked, if the check compares those very ones or their floats. The first of `values` is for yes.
fn extreme(graph: &Graph, check: Check, asked: &[V], values: [V; 2]) -> Option<FloatOperator> {
    let (Check::Test(Test::Ints(comparison) | Test::Floats(comparison)), &[a, b]) = (check, asked)
    else {
        return None;
    };
    let is_of = |compared: V, value: V| {
        let compared = graph.resolve(compared);
        compared == value
            || graph[compared].op == Op::Unbox && graph.resolve(graph[compared].inputs[0]) == value
    };
    let picks = |[first, second]: [V; 2]| is_of(first, values[0]) && is_of(second, values[1]);
    // With equal floats or a NaN, the processor picks the second.
    match comparison {
        Comparison::Less if picks([a, b]) => Some(FloatOperator::Least),
        Comparison::Less if picks([b, a]) => Some(FloatOperator::Greatest),
        Comparison::Greater if picks([a, b]) => Some(FloatOperator::Greatest),
        Comparison::Greater if picks([b, a]) => Some(FloatOperator::Least),
        _ => None,
    }
}

/// As far as a side only does what is cheap, and harmless if the branch goes the other way.
fn longest_path(graph: &Graph, first: BlockId, may_load: bool) -> Path {
    let is_cheap = |&node: &V| match graph[node].op {
        // A loop's next turn may wait for a product, and for the moves before and after it.
        Op::CheckedInt(Multiply, _) => {
            graph.blocks[first].frequency <= graph.blocks[graph.order[0]].frequency
        }
        Op::Int(operation) | Op::CheckedInt(operation, _) => {
            matches!(operation, Add | Subtract | Multiply)
        }
        Op::Select(_) | Op::Bits(_) | Op::ShiftRight(_) => true,
        Op::BoxInt64 | Op::Truncate => graph[node].kinds == Kinds::INT,
        Op::Load(Field::Inline(..)) => may_load,
        _ => false,
    };
    let (mut path, mut next, mut allowed) = (Path::new(), first, MAX_WORK);
    while path.len() < MAX_BLOCKS {
        let (block, work) = (&graph.blocks[next], work_of(graph, next));
        let is_shared = block.predecessors.len() > 1;
        let qualifies = graph[graph.terminator(next)].op == Op::Jump
            && block.phis.is_empty()
            && work.len() <= if is_shared { allowed.min(1) } else { allowed }
            && work.iter().all(is_cheap);
        if !qualifies {
            break;
        }
        path.push(next);
        if is_shared {
            break;
        }
        (next, allowed) = (block.successors[0], allowed - work.len());
    }
    path
}

fn work_of(graph: &Graph, block: BlockId) -> &[V] {
    graph.blocks[block].nodes.split_last().map_or(&[], |(_, work)| work)
}

/// The block does the work of both paths, and jumps to where they meet.
fn convert(
    graph: &mut Graph,
    block: BlockId,
    check: Check,
    paths: &[Path; 2],
    removed: &mut Vec<BlockId>,
) {
    let branch = graph.terminator(block);
    let merge = graph.blocks[paths[0][paths[0].len() - 1]].successors[0];
    let asked = std::mem::take(&mut graph[branch].inputs);
    let mut conversion =
        Conversion { graph, block, check, asked, zeros: Vec::new(), unchanged: Vec::new() };
    let [holds, fails] = [0, 1].map(|side| conversion.absorb(&paths[side], side == 0, merge));
    let phis = conversion.graph.blocks[merge].phis.clone();
    for (&phi, values) in phis.iter().zip(holds.into_iter().zip(fails)) {
        let value = conversion.pick(values.into(), phi);
        conversion.graph[phi].inputs.push(value);
    }
    graph[branch].op = Op::Jump;
    graph.blocks[block].successors.clear();
    graph.add_edge(block, merge);
    for path in paths {
        graph.remove_predecessor(path[0], block);
        for &dead in path {
            if !graph.blocks[dead].predecessors.is_empty() {
                graph.blocks[dead].frequency -= graph.blocks[path[0]].frequency;
                break;
            }
            graph.remove_predecessor(graph.blocks[dead].successors[0], dead);
            removed.push(dead);
        }
    }
    // Without its phis, it can be on the path of an outer branch.
    if graph.blocks[merge].predecessors.len() == 1 {
        for phi in std::mem::take(&mut graph.blocks[merge].phis) {
            graph.replace(phi, graph[phi].inputs[0]);
        }
    }
}

struct Conversion<'c> {
    graph: &'c mut Graph,
    block: BlockId,
    check: Check,
    asked: Inputs,
    /// The values that are zero unless their side is taken.
    zeros: Vec<V>,
    /// The sums that are their other input unless their side is taken, with that input.
    unchanged: Vec<[V; 2]>,
}

impl Conversion<'_> {
    /// Puts the work of a path in the block. Returns what the path gives each phi of `merge`.
    fn absorb(&mut self, path: &Path, holds: bool, merge: BlockId) -> Inputs {
        let mut copied = None;
        self.zeros.clear();
        for &from in path {
            for mut node in Inputs::from_slice(work_of(self.graph, from)) {
                self.graph.resolve_inputs(node);
                if self.graph.blocks[from].predecessors.len() > 1 {
                    node = copied.insert((node, self.graph.duplicate(node))).1;
                }
                if let Op::CheckedInt(..) = self.graph[node].op {
                    self.predicate(node, holds);
                }
                self.graph.append(self.block, node);
            }
        }
        let graph = &*self.graph;
        let index = graph.predecessor_index(merge, path[path.len() - 1]);
        let values =
            graph.blocks[merge].phis.iter().map(|&it| graph.resolve(graph[it].inputs[index]));
        values.map(|value| copied.filter(|it| it.0 == value).map_or(value, |it| it.1)).collect()
    }

    /// Makes an operand zero unless the side is taken. Then it cannot overflow where its state does not hold.
    fn predicate(&mut self, node: V, holds: bool) {
        let Op::CheckedInt(operation, _) = self.graph[node].op else { return };
        let inputs = &mut self.graph.nodes[node].inputs;
        if operation != Subtract && self.zeros.contains(&inputs[0]) {
            inputs.swap(0, 1);
        }
        let [a, b] = [inputs[0], inputs[1]];
        if !self.zeros.contains(&b) {
            // A constant factor stays an immediate.
            let index = usize::from(operation != Multiply || !self.graph.is_constant(b));
            let mut values = [[a, b][index], self.graph.constant(Word::small(0))];
            values.rotate_left(usize::from(!holds));
            self.graph[node].inputs[index] = self.select(values, Kinds::INT);
        }
        match operation {
            Multiply => self.zeros.push(node),
            _ => self.unchanged.push([node, a]),
        }
        self.graph.predicated.push(node);
    }

    /// The first value if the check holds, and otherwise the second.
    fn pick(&mut self, values @ [holds, fails]: [V; 2], phi: V) -> V {
        let kinds = self.graph[phi].kinds;
        let is_sum = |pair| kinds == Kinds::INT && self.unchanged.contains(&pair);
        if holds == fails || is_sum([holds, fails]) {
            holds
        } else if is_sum([fails, holds]) {
            fails
        } else if self.graph[phi].op == Op::FloatPhi {
            let operator = extreme(self.graph, self.check, &self.asked, values);
            let picked =
                self.graph.add(Op::Float(operator.expect("no other float is picked")), &values);
            self.graph.append(self.block, picked);
            picked
        } else {
            self.select(values, kinds)
        }
    }

    fn select(&mut self, values: [V; 2], kinds: Kinds) -> V {
        let known = self.graph[self.graph.terminator(self.block)].known;
        let select = self.graph.add(Op::Select(self.check), &[&self.asked[..], &values].concat());
        (self.graph[select].kinds, self.graph[select].known) = (kinds, known);
        self.graph.append(self.block, select);
        select
    }
}
