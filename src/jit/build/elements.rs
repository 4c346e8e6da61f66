//! Translates a load or store by an integer key, with code for the places where keys have been.

use super::{Activation, Builder};
use crate::calls::ElementProfile;
use crate::heap::{Arithmetic, Comparison, Kinds, Word};
use crate::jit::ir::{BlockId, Check, Condition, Field, Helper, Op, Reason, V};
use crate::nodes::Test;
use crate::world::Retry;

/// How often a key is taken to be there already, at an access that has met one which was not.
const PRESENT_SHARE: f32 = 0.99;

impl Builder<'_> {
    /// `inputs` are the object, the key, and for a store the value. The hole stands for an absent key, whether it is
    /// loaded or stored.
    pub(super) fn element(
        &mut self,
        activation: &mut Activation,
        mut seen: ElementProfile,
        can_leave: bool,
        inputs: &[V],
    ) -> V {
        seen.dense |= !seen.sparse || !can_leave;
        seen.absent |= !can_leave;
        let (key, is_store) = (inputs[1], inputs.len() == 3);
        let clears = is_store && self.graph.as_immediate(inputs[2]) == Some(Word::HOLE);
        seen.sparse |= clears && seen.absent;
        if is_store {
            self.before_store(activation, can_leave, inputs[0]);
        }
        let vector = self.emit(Op::Load(Field::Vector), &inputs[..1]);
        let bounds = [key, self.emit(Op::Load(Field::Capacity), &[vector])];
        let in_bounds = Condition::new(Check::InBounds, true);
        let (mut results, uses_table) = (Vec::new(), seen.sparse || seen.added_sparse);
        let beyond = if seen.dense && (seen.sparse || seen.absent) {
            self.split(in_bounds, &bounds, if uses_table { 0.5 } else { PRESENT_SHARE })
        } else {
            self.guard(activation, in_bounds.when(seen.dense), &bounds, Reason::Unforeseen);
            self.current.take_if(|_| !seen.dense)
        };
        results.extend(self.access([vector, key], inputs));
        self.current = beyond;
        if beyond.is_some() && (uses_table || !is_store) {
            let table = self.emit(Op::Load(Field::Sparse), &[vector]);
            let place = [table, self.emit(Op::Probe, &[table, key])];
            let absent = is_store.then(|| self.unless_present(activation, place, seen.absent));
            results.extend(self.access(place, inputs));
            self.current = absent.flatten();
            if seen.added_sparse && self.current.is_some() {
                let refused = self.add_key(place, key);
                results.extend(self.access(place, inputs));
                self.current = refused;
            }
        }
        if let Some(block) = self.current {
            let retry = if can_leave { Retry::AfterCollection } else { Retry::Never };
            if !clears {
                self.emit_helper(activation, Helper::SetElement(retry), inputs);
            }
            results.push((block, key));
        }
        self.join_results(&results)
    }

    fn before_store(&mut self, activation: &mut Activation, can_leave: bool, object: V) {
        if can_leave {
            let state = self.state_before(activation);
            self.emit_leaving(Op::BeforeStore, &[object], state);
        } else {
            self.emit(Op::BeforeStore, &[object]);
        }
    }

    /// Goes on where the element is present. Returns the block where it is not, if that is
    /// expected.
    fn unless_present(
        &mut self,
        activation: &mut Activation,
        place: [V; 2],
        expects_absence: bool,
    ) -> Option<BlockId> {
        let is_present = Condition::test(Test::Kinds(Kinds::HOLE), false);
        let element = [self.emit(Op::LoadElement, &place)];
        if expects_absence {
            return self.split(is_present, &element, 0.5);
        }
        self.guard(activation, is_present, &element, Reason::Unforeseen);
        None
    }

    /// Goes on where the sparse table has taken the key, whose value belongs at this vacant place.
    /// Returns the block where it has no allowance.
    fn add_key(&mut self, [table, index]: [V; 2], key: V) -> Option<BlockId> {
        let [zero, one] = [0, 1].map(|it| self.graph.constant(Word::small(it)));
        let allowance = self.emit(Op::Load(Field::Allowance), &[table]);
        let is_left = Condition::test(Test::Ints(Comparison::Less), true);
        let refused = self.split(is_left, &[zero, allowance], PRESENT_SHARE);
        let rest = self.emit(Op::Int(Arithmetic::Subtract), &[allowance, one]);
        self.emit(Op::Store(Field::Allowance), &[table, rest]);
        let key_index = self.emit(Op::Int(Arithmetic::Subtract), &[index, one]);
        self.emit(Op::StoreElement, &[table, key_index, key]);
        refused
    }

    /// Loads from this index of a vector, or stores there. Gives the block, if control reaches it,
    /// and the loaded value or else the key.
    fn access(&mut self, place: [V; 2], inputs: &[V]) -> Option<(BlockId, V)> {
        let block = self.current?;
        let Some(&stored) = inputs.get(2) else {
            return Some((block, self.emit(Op::LoadElement, &place)));
        };
        self.emit(Op::StoreElement, &[place[0], place[1], stored]);
        Some((block, inputs[1]))
    }
}
