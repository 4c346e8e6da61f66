//! Merges a concatenation into the only other one that takes its result, and joins constant parts. It drops one
//! that nothing takes, such as the message of an assertion that holds.
//!
//! Such a string is then made only by deoptimization. That cannot fail, so guards take the
//! concatenation's place and keep its parts far below any limit.

use crate::arena::{BitSet, Id, Table};
use crate::calls::Speculation;

use crate::heap::Kinds;
use crate::jit::ir::{
    BlockId, Check, Condition, Flow, Graph, Inputs, LostBets, Nodes, Op, Reason, V,
};
use crate::nodes::Native;

/// For each number of parts.
const CONCATENATIONS: [fn() -> Native; 8] = [
    Native::concatenation::<1>,
    Native::concatenation::<2>,
    Native::concatenation::<3>,
    Native::concatenation::<4>,
    Native::concatenation::<5>,
    Native::concatenation::<6>,
    Native::concatenation::<7>,
    Native::concatenation::<8>,
];
const MAX_PARTS: usize = CONCATENATIONS.len();
/// Longer constants are not copied.
const MAX_CONSTANT_BYTES: usize = 128;

/// A concatenation that can be merged into its user.
#[derive(Clone)]
struct Candidate {
    block: BlockId,
    /// Its [`Op::BeforeConcatenation`].
    before: V,
    /// The parts that have not been guarded for another concatenation.
    unguarded: Inputs,
}

/// Removes every [`Op::BeforeConcatenation`]. No limit refuses a string of up to `longest_string`
/// bytes. Returns whether there may be more to fold.
pub(super) fn run(graph: &mut Graph, lost: &LostBets, longest_string: usize) -> bool {
    if !super::has(graph, |op| op == Op::BeforeConcatenation) {
        return false;
    }
    let flow = Flow::of(graph);
    let (uses, may_merge) =
        (super::count_uses(graph), lost.allows(Speculation::SmallConcatOperands));
    let mut pass = Merging {
        candidates: vec![None; graph.nodes.len()].into(),
        merged: BitSet::new(graph.nodes.len()),
        flow: &flow,
        graph,
        longest_string,
    };
    for block in pass.graph.order.clone() {
        let mut before = None;
        for node in pass.graph.blocks[block].nodes.clone() {
            if pass.graph[node].op == Op::BeforeConcatenation {
                before = Some(node);
            } else if pass.graph.is_concatenation(node) {
                let before = before.take().filter(|_| may_merge && uses[node] <= 1);
                if (1..=MAX_PARTS).contains(&pass.graph[node].inputs.len()) {
                    let unguarded = pass.gather_parts(node, block);
                    if before.is_some() && uses[node] == 0 && pass.graph.resolve(node) == node {
                        pass.merged.insert(node.index());
                    }
                    pass.candidates[node] =
                        before.map(|before| Candidate { block, before, unguarded });
                }
            }
        }
    }
    pass.graph.order.clone().into_iter().for_each(|block| pass.rewrite(block));
    pass.describe_states();
    true
}

struct Merging<'m> {
    graph: &'m mut Graph,
    longest_string: usize,
    flow: &'m Flow,
    candidates: Table<V, Option<Candidate>>,
    merged: BitSet,
}

impl Merging<'_> {
    /// Gives the node the parts of the concatenations that it takes, or replaces it by a constant.
    /// Returns its other inputs.
    fn gather_parts(&mut self, node: V, block: BlockId) -> Inputs {
        self.graph.resolve_inputs(node);
        let inputs = self.graph[node].inputs.clone();
        let (mut parts, mut others) = (Inputs::new(), Inputs::new());
        for (index, &input) in inputs.iter().enumerate() {
            let most_parts = MAX_PARTS - (inputs.len() - index - 1);
            if let Some(longer) =
                self.with_parts_of(input, block, &parts).filter(|it| it.len() <= most_parts)
            {
                parts = longer;
                self.merged.insert(input.index());
            } else {
                self.add_part(&mut parts, input);
                others.push(input);
            }
        }
        match parts[..] {
            [only] if self.graph.is_constant(only) && self.graph[only].kinds == Kinds::STRING => {
                self.graph.replace(node, only)
            }
            _ => {
                self.graph[node].op = self.graph.add_native(CONCATENATIONS[parts.len() - 1]());
                self.graph[node].inputs = parts;
            }
        }
        others
    }

    /// `parts` and then those of `input`, if `block` is to do its work. That must not be more often.
    fn with_parts_of(&mut self, input: V, block: BlockId, parts: &Inputs) -> Option<Inputs> {
        let candidate = self.candidates.get(input.index())?.as_ref()?;
        (self.flow.innermost[candidate.block] == self.flow.innermost[block]).then(|| {
            let mut parts = parts.clone();
            for part in self.graph[input].inputs.clone() {
                self.add_part(&mut parts, part);
            }
            parts
        })
    }

    fn add_part(&mut self, parts: &mut Inputs, part: V) {
        let joined = parts.last().and_then(|&last| self.join_constants([last, part]));
        parts.truncate(parts.len() - usize::from(joined.is_some()));
        parts.push(joined.unwrap_or(part));
    }

    fn join_constants(&mut self, parts: [V; 2]) -> Option<V> {
        let text = |part: V| match self.graph.as_int(part) {
            Some(int) => Some(int.to_string()),
            None => self.graph.as_cell(part)?.text().map(str::to_owned),
        };
        let joined = text(parts[0])? + &text(parts[1])?;
        (joined.len() <= MAX_CONSTANT_BYTES).then(|| self.graph.new_string(joined))
    }

    /// Puts guards in place of the merged concatenations, and drops the constant ones.
    fn rewrite(&mut self, block: BlockId) {
        let mut nodes = Nodes::new();
        for node in std::mem::take(&mut self.graph.blocks[block].nodes) {
            if let Some(candidate) =
                self.candidates[node].take().filter(|_| self.merged.contains(node.index()))
            {
                nodes.extend(
                    candidate
                        .unguarded
                        .iter()
                        .filter_map(|&part| self.guard(part, candidate.before)),
                );
                (self.graph[node].op, self.graph[node].state) = (Op::VirtualText, None);
            } else if self.graph[node].op != Op::BeforeConcatenation
                && self.graph.resolve(node) == node
            {
                nodes.push(node);
            }
        }
        self.graph.blocks[block].nodes = nodes;
    }

    fn guard(&mut self, part: V, before: V) -> Option<V> {
        let is_small =
            Condition::new(Check::TextWithin((self.longest_string / MAX_PARTS) as u32), true);
        (self.graph.decide(is_small, &[part], [self.graph[part].kinds; 2]) != Some(true)).then(
            || {
                let guard = self.graph.add(
                    Op::Guard(is_small, Reason::Lost(Speculation::SmallConcatOperands)),
                    &[part],
                );
                self.graph[guard].state = self.graph[before].state;
                guard
            },
        )
    }

    /// Lists the texts that each state reaches among its objects.
    fn describe_states(&mut self) {
        for id in self.graph.states.ids() {
            let state = &self.graph.states[id];
            let fields = state.objects.iter().flat_map(|&object| &self.graph[object].inputs);
            let values = state.values.iter().chain(fields).map(|&value| self.graph.resolve(value));
            let mut texts: Vec<_> =
                values.filter(|&it| self.graph[it].op == Op::VirtualText).collect();
            texts.sort_unstable_by_key(|text| text.index());
            texts.dedup();
            self.graph.states[id].objects.extend(texts);
        }
    }
}
