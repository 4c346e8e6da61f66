//! Keeps floats and 64-bit integers unboxed across merges and loops, and boxes them only where a word is needed.
//!
//! A value that is often a float and sometimes not is kept as both a tag and a float: see [`Op::Number`]. So is one
//! whose kind no branch could predict.

use crate::arena::{Map, Table};
use crate::heap::Kinds;
use crate::jit::ir::{BlockId, ExitKind, Graph, Inputs, NUMBER, Nodes, Op, UNBOXED, V};

/// An unboxing moves up by no more nodes than this, since its result takes a register meanwhile.
const MAX_GUARD_DISTANCE: usize = 24;
/// A phi of floats and other values is split if its floats come unboxed in this share of its runs.
const MIN_UNBOXED_SHARE: f32 = 0.25;

/// Replaces each phi of such numbers by a box of a phi of unboxed ones, for the next reduction to cancel
/// against the unboxing at its uses. Returns whether there was one.
pub(super) fn unbox_phis(graph: &mut Graph) -> bool {
    let (mut has_changed, mut tags) = (false, Vec::new());
    for position in 0..graph.order.len() {
        let block = graph.order[position];
        for index in 0..graph.blocks[block].phis.len() {
            let phi = graph.blocks[block].phis[index];
            let is_boxed = |&input: &V| graph[graph.resolve(input)].op == Op::BoxInt64;
            let [unboxed_phi, unbox, rebox] = match graph[phi].kinds {
                Kinds::FLOAT => [Op::FloatPhi, Op::Unbox, Op::Box],
                Kinds::INT64 if graph[phi].inputs.iter().any(is_boxed) => {
                    [Op::Int64Phi, Op::UnboxInt64, Op::BoxInt64]
                }
                kinds
                    if kinds.intersects(Kinds::FLOAT)
                        && (graph.is_erratic(phi) || is_often_unboxed(graph, block, phi)) =>
                {
                    [Op::FloatPhi, Op::NumberToFloat, Op::Number]
                }
                _ => continue,
            };
            let unboxed = graph.add(unboxed_phi, &[]);
            for (input, from) in
                graph[phi].inputs.clone().into_iter().zip(graph.blocks[block].predecessors.clone())
            {
                let number = graph.add(unbox, &[input]);
                graph.append(from, number);
                graph[unboxed].inputs.push(number);
            }
            let tag = (rebox == Op::Number).then(|| graph.duplicate(phi));
            let boxed = graph.add(rebox, &tag.into_iter().chain([unboxed]).collect::<Inputs>());
            graph.blocks[block].phis.extend(tag);
            graph[boxed].kinds = tag.map_or(graph[boxed].kinds, |tag| graph[tag].kinds);
            tags.extend(tag);
            graph.blocks[block].phis[index] = unboxed;
            graph.blocks[block].nodes.insert(0, boxed);
            graph.replace(phi, boxed);
            has_changed = true;
        }
    }
    tags.into_iter().for_each(|tag| merge_tags(graph, tag));
    has_changed
}

fn is_often_unboxed(graph: &Graph, block: BlockId, phi: V) -> bool {
    fn is_unboxed(graph: &Graph, value: V, steps: usize) -> bool {
        let node = &graph[graph.resolve(value)];
        matches!(node.op, Op::Box | Op::Number)
            || node.op == Op::Phi
                && steps > 0
                && node.inputs.len() <= 4
                && node.inputs.iter().any(|&it| is_unboxed(graph, it, steps - 1))
    }
    let edges = graph[phi].inputs.iter().zip(&graph.blocks[block].predecessors);
    let (mut unboxed, mut all) = (0.0, 0.0);
    for (&input, &from) in edges {
        all += graph.blocks[from].frequency;
        unboxed += if is_unboxed(graph, input, 3) { graph.blocks[from].frequency } else { 0.0 };
    }
    unboxed > all * MIN_UNBOXED_SHARE
}

/// Makes a phi of numbers one of their tags.
fn merge_tags(graph: &mut Graph, phi: V) {
    graph.has_numbers = true;
    graph.resolve_inputs(phi);
    let unboxed = graph.constant(UNBOXED);
    for index in 0..graph[phi].inputs.len() {
        let input = graph[phi].inputs[index];
        graph[phi].inputs[index] =
            if graph[input].op == Op::Box { unboxed } else { graph.tag_of(input) };
    }
}

/// Gives states the unboxed numbers, and boxes again in each block that uses a box and runs no more
/// often than the one that made it. Dead code removal takes the boxes that are left unused.
pub(super) fn sink_boxes(graph: &mut Graph) -> bool {
    if !super::has(graph, is_box) {
        return false;
    }
    let unboxed = |graph: &Graph, value: V| {
        let value = graph.resolve(value);
        if matches!(graph[value].op, Op::Box | Op::BoxInt64) {
            graph.resolve(graph[value].inputs[0])
        } else {
            value
        }
    };
    for id in graph.states.ids() {
        graph.states[id].values =
            graph.states[id].values.iter().map(|&it| unboxed(graph, it)).collect();
        for object in graph.states[id].objects.clone() {
            graph[object].inputs =
                graph[object].inputs.iter().map(|&it| unboxed(graph, it)).collect();
        }
    }
    if graph.has_numbers {
        make_numbers_virtual(graph);
    }
    let mut home: Table<V, Option<BlockId>> = vec![None; graph.nodes.len()].into();
    let mut proven_small = Vec::new();
    for position in 0..graph.order.len() {
        let block = graph.order[position];
        let frequency = graph.blocks[block].frequency;
        let (mut nodes, mut copies) = (Nodes::new(), Map::default());
        for node in std::mem::take(&mut graph.blocks[block].nodes) {
            home[node] = Some(block);
            for (user, index) in uses_at(graph, block, node) {
                let boxed = graph.resolve(graph[user].inputs[index]);
                if is_box(graph[boxed].op)
                    && home[boxed].is_some_and(|it| frequency <= graph.blocks[it].frequency)
                {
                    graph[user].inputs[index] = *copies.entry(boxed).or_insert_with(|| {
                        graph.resolve_inputs(boxed);
                        let copy = graph.add(graph[boxed].op, &graph[boxed].inputs.clone());
                        graph[copy].kinds = graph[boxed].kinds;
                        nodes.push(copy);
                        copy
                    });
                }
            }
            nodes.push(node);
            if graph[node].op.is_guard_of(Kinds::INT)
                && let Some((&boxed, _)) = copies.iter().find(|it| *it.1 == graph[node].inputs[0])
                && home[boxed] == Some(block)
            {
                proven_small.push(boxed);
            }
        }
        graph.blocks[block].nodes = nodes;
        // Any other block that can use these boxes comes after their guards.
        proven_small
            .drain(..)
            .for_each(|boxed| graph[boxed].kinds = graph[boxed].kinds & Kinds::INT);
    }
    true
}

/// In states, and in the virtual cells of those. Needs their values resolved.
fn make_numbers_virtual(graph: &mut Graph) {
    let mut virtuals = Map::default();
    for id in graph.states.ids() {
        let (mut values, mut objects) =
            (graph.states[id].values.clone(), graph.states[id].objects.clone());
        let cells: Vec<_> =
            objects.iter().copied().filter(|&it| graph[it].op != Op::VirtualText).collect();
        let mut convert = |graph: &mut Graph, value: &mut V| {
            if graph[*value].op == Op::Number {
                graph.resolve_inputs(*value);
                let inputs = graph[*value].inputs.clone();
                *value = *virtuals
                    .entry(*value)
                    .or_insert_with(|| graph.add(Op::Virtual(NUMBER), &inputs));
            }
            if graph[*value].op == Op::Virtual(NUMBER) && !objects.contains(value) {
                objects.push(*value);
            }
        };
        values.iter_mut().for_each(|value| convert(graph, value));
        for cell in cells {
            let mut words = graph[cell].inputs.clone();
            words.iter_mut().for_each(|word| convert(graph, word));
            graph[cell].inputs = words;
        }
        (graph.states[id].values, graph.states[id].objects) = (values, objects);
    }
}

/// Moves each unboxing up to its guard, so that one test of the tag serves both. Needs resolved inputs.
pub(super) fn join_guards(graph: &mut Graph) -> bool {
    for position in 0..graph.order.len() {
        let block = graph.order[position];
        let mut nodes = std::mem::take(&mut graph.blocks[block].nodes);
        for index in 0..nodes.len() {
            let node = &graph[nodes[index]];
            let Some(kinds) = node.op.unboxed_kinds() else { continue };
            // A call would spill the number.
            let earlier =
                nodes[..index].iter().rev().take(MAX_GUARD_DISTANCE).map(|&it| &graph[it]);
            let distance = earlier
                .take_while(|it| it.op.exit().is_none_or(|exit| matches!(exit, ExitKind::Guard(_))))
                .position(|it| it.op.is_guard_for(node.op) && it.inputs == node.inputs);
            if let Some(distance) = distance {
                graph[nodes[index]].known = kinds;
                nodes[index - distance..=index].rotate_right(1);
            }
        }
        graph.blocks[block].nodes = nodes;
    }
    true
}

fn is_box(op: Op) -> bool {
    matches!(op, Op::Box | Op::BoxInt64 | Op::Number)
}

/// The inputs that are read at a node: its own, or at a jump those of the successor's phis.
fn uses_at(graph: &Graph, block: BlockId, node: V) -> smallvec::SmallVec<[(V, usize); 4]> {
    if graph[node].op != Op::Jump {
        return (0..graph[node].inputs.len()).map(|index| (node, index)).collect();
    }
    let successor = graph.blocks[block].successors[0];
    let index = graph.predecessor_index(successor, block);
    graph.blocks[successor].phis.iter().map(|&phi| (phi, index)).collect()
}
