//! Loop-invariant code motion: moves what does not change in a loop to before it.
//!
//! Guards move too, and take the state of the loop's entry. That is a bet, since the loop might
//! never have reached them; a lost one is logged and not made again. A node is safe only under the
//! conditions on its inputs, so it stays if one of those has stayed.
//!
//! A guard on a variable of the loop is also copied to the variable's first value, which often
//! proves its kind for every turn.

use super::key_changes::KeyChanges;
use super::memory::writes_in;
use super::promote_scalars;
use super::speculate_no_alias::NoAlias;
use crate::arena::{BitSet, Id};
use crate::calls::Speculation;
use crate::jit::ir::{
    AliasClass, Check, Condition, Flow, Graph, Helper, Loop, LostBets, Op, Reason, StateId, V,
};
use crate::nodes::Test;
use crate::world::Retry;

/// Nothing is moved from a block that runs in fewer of the turns than this.
pub(super) const MIN_SHARE: f32 = 0.05;

/// Returns whether there is a loop.
pub(super) fn run(graph: &mut Graph, lost: &LostBets) -> bool {
    let flow = Flow::of(graph);
    let has_bet = hoist_from_all(graph, &flow, lost);
    for &block in &graph.order {
        graph.blocks[block].nodes.retain(|&mut node| graph.nodes[node].op != Op::BeforeStore);
    }
    // What is carried has a first value to guard.
    if promote_scalars::run(graph, &flow) | has_bet {
        hoist_from_all(graph, &flow, lost);
    }
    !flow.loops.is_empty()
}

/// Returns whether it has added guards before stores.
pub(super) fn hoist_from_all(graph: &mut Graph, flow: &Flow, lost: &LostBets) -> bool {
    let mut has_bet = false;
    for it in flow.loops.iter().rev() {
        let jump = graph.terminator(it.preheader);
        let Some(entry) = graph[jump].state else { continue };
        let mut no_alias = NoAlias::in_loop(graph, it, entry);
        // Taking a length is a write, so more can follow one that has moved.
        let mut has_moved_write = true;
        while has_moved_write {
            let empty = BitSet::new(graph.nodes.len());
            let hoisting = Hoisting {
                writes: writes_in(graph, it),
                key_changes: KeyChanges::in_loop(graph, flow, it),
                no_alias: &mut no_alias,
                varying: empty.clone(),
                kind_tested: empty.clone(),
                range_tested: empty,
                entry,
                lost,
                graph,
            };
            has_moved_write = hoisting.hoist_from(it);
        }
        has_bet |= no_alias.guard_stores(graph);
    }
    has_bet
}

struct Hoisting<'h> {
    graph: &'h mut Graph,
    lost: &'h LostBets,
    entry: StateId,
    writes: Vec<Op>,
    key_changes: KeyChanges,
    no_alias: &'h mut NoAlias,
    /// The values that the loop still defines.
    varying: BitSet,
    /// The values whose kind or shape is established inside the loop.
    kind_tested: BitSet,
    /// The integers that are tested inside the loop for being a safe index or divisor.
    range_tested: BitSet,
}

impl Hoisting<'_> {
    /// Returns whether it has moved a write.
    fn hoist_from(mut self, it: &Loop) -> bool {
        let mut has_moved_write = false;
        let min_frequency = self.graph.blocks[it.header].frequency * MIN_SHARE;
        for position in it.span.clone() {
            let block = self.graph.order[position];
            let is_frequent = self.graph.blocks[block].frequency >= min_frequency;
            self.graph.blocks[block]
                .phis
                .iter()
                .for_each(|phi| _ = self.varying.insert(phi.index()));
            let mut nodes = std::mem::take(&mut self.graph.blocks[block].nodes);
            nodes.retain(|&mut node| {
                self.graph.resolve_inputs(node);
                if is_frequent && self.is_invariant(node) && self.take_entry_state(node) {
                    self.graph.append(it.preheader, node);
                    has_moved_write |= self.graph[node].op.writes_memory();
                    return false;
                }
                self.guard_first_value(node, it);
                self.note_staying(node);
                true
            });
            self.graph.blocks[block].nodes = nodes;
        }
        has_moved_write
    }

    fn is_invariant(&mut self, node: V) -> bool {
        let op = self.graph[node].op;
        let can_move = match op {
            // These are cheapest where they are used.
            Op::Test(_) | Op::Box | Op::BoxInt64 | Op::Branch(_) => false,
            Op::Native { measures, .. } => measures,
            // Which guards make an address good cannot be told from its inputs.
            Op::Host(_) => false,
            _ => op.is_pure() || op.reads().is_some() || matches!(op, Op::Guard(..)),
        };
        let needs_range =
            matches!(op, Op::LoadElement | Op::StringByte | Op::StringInt(_) | Op::Int(_))
                || op.condition().is_some_and(
                    |it| matches!(it.check, Check::Overflows(operation) if operation.divides()),
                );
        let is_pinned = |input: &V| {
            self.varying.contains(input.index())
                || self.kind_tested.contains(input.index())
                || needs_range && self.range_tested.contains(input.index())
        };
        if !can_move || self.graph[node].inputs.iter().any(is_pinned) {
            return false;
        }
        if let Op::Native { writes: true, .. } = op {
            let object = self.graph[node].inputs[0];
            return self.key_changes == KeyChanges::None
                || self.key_changes == KeyChanges::Elements
                    && self.no_alias.bet_on_object(self.graph, self.lost, object);
        }
        let Some(alias_class) = op.reads() else { return true };
        let mut clobbers = self.writes.iter().filter(|write| write.changes(alias_class)).peekable();
        if let (Some(first), AliasClass::Shape(shape)) = (clobbers.peek(), alias_class)
            // A call is listed last, so nothing else changes the shape.
            && first.runs_guest_code()
            && self.graph.outlasts_calls(alias_class)
        {
            self.graph.rely_on_stability(shape);
            return true;
        }
        clobbers.peek().is_none()
            || clobbers
                .all(|write| matches!(write, Op::StoreElement | Op::Helper(Helper::SetElement(_))))
                && self.no_alias.bet_on(self.graph, self.lost, node)
    }

    /// Makes a node that can leave do so at the loop's entry, unless that bet was lost before.
    fn take_entry_state(&mut self, node: V) -> bool {
        let this = &mut self.graph.nodes[node];
        if let Op::Native { retry, .. } = &mut this.op {
            // If there is no room for it, the interpreter runs the loop, which may not need it.
            (*retry, this.state) = (Retry::AfterCollection, Some(self.entry));
            return true;
        }
        let (
            Op::Guard(_, reason) | Op::CheckedInt(_, reason) | Op::CheckedFlatString(reason),
            Some(state),
        ) = (&mut this.op, this.state)
        else {
            return true;
        };
        let bet = match *reason {
            Reason::Unforeseen => self.graph.states[state].hoisting(),
            Reason::Lost(bet) => bet,
            Reason::Raises(_) | Reason::LoopEnd | Reason::Depth => return false,
        };
        let may_bet = self.lost.allows(bet);
        if may_bet {
            (*reason, this.state) = (Reason::Lost(bet), Some(self.entry));
        }
        may_bet
    }

    fn guard_first_value(&mut self, node: V, it: &Loop) {
        let Op::Guard(
            condition @ Condition { check: Check::Test(test @ Test::Kinds(_)), outcome },
            reason,
        ) = self.graph[node].op
        else {
            return;
        };
        let phi = self.graph[node].inputs[0];
        if !self.graph.blocks[it.header].phis.contains(&phi) || matches!(reason, Reason::Raises(_))
        {
            return;
        }
        let frame = &self.graph.states[self.entry].frame;
        let bet = Speculation::LoopKinds(frame.body_address, frame.pc);
        let first = self.graph.resolve(self.graph[phi].inputs[0]);
        let (kinds, wanted) = (self.graph[first].kinds, test.implied_kinds(outcome));
        // A guard under another test of the variable may hold only because of that test.
        let is_promising = kinds.intersects(wanted)
            && !kinds.is_within(wanted)
            && !self.kind_tested.contains(phi.index());
        if is_promising && self.lost.allows(bet) {
            let guard = self.graph.add(Op::Guard(condition, Reason::Lost(bet)), &[first]);
            self.graph[guard].state = Some(self.entry);
            self.graph.append(it.preheader, guard);
        }
    }

    fn note_staying(&mut self, node: V) {
        self.varying.insert(node.index());
        let this = &self.graph[node];
        let tested = match (this.op, this.op.condition().map(|condition| condition.check)) {
            (Op::Test(_), _)
            | (
                _,
                Some(
                    Check::Test(Test::Ints(_) | Test::Floats(_))
                    | Check::MultipleOfPower(_)
                    | Check::UnsignedBelow(_)
                    | Check::StringsEqual
                    | Check::TextWithin(_),
                ),
            ) => {
                return;
            }
            (_, Some(Check::InBounds | Check::Overflows(_))) => &mut self.range_tested,
            (Op::Transition(..), _) | (_, Some(_)) => &mut self.kind_tested,
            _ => return,
        };
        // A constant number that is only compared with needs no pin. But one can be the subject too, if it has
        // replaced a phi since the last reduction, and then the test still keeps dead code from running.
        let subjects = match this.op.condition().map(|it| it.check) {
            Some(Check::InBounds) => 2,
            Some(Check::Overflows(_)) => 0,
            _ => 1,
        };
        for (position, &input) in this.inputs.iter().enumerate() {
            if position < subjects || self.graph.as_integer(input).is_none() {
                tested.insert(input.index());
            }
        }
    }
}
