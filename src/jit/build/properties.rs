//! Translates a load or store by a text key: a look at the heap's caches, and a call if they do not tell.

use super::Builder;
use super::operation::Attempt;
use crate::heap::KeyPlaces;
use crate::jit::ir::{Condition, Helper, NOT_CACHED, Op, V};
use crate::nodes::Test;

/// How often the caches are taken to tell.
const CACHED_SHARE: f32 = 0.97;

impl Builder<'_> {
    /// `inputs` are the object and the key.
    pub(super) fn property(&mut self, attempt: &mut Attempt<'_>, inputs: &[V]) -> V {
        let (places, mut results) = (attempt.case.keys.get(), Vec::new());
        if places != KeyPlaces::default() {
            let [first, second, summary] = self.key_words(inputs[1]);
            let found = self.emit(Op::LookUp(places), &[inputs[0], first, second, summary]);
            let marker = self.graph.constant(NOT_CACHED);
            let missed =
                self.split(Condition::test(Test::Same, false), &[found, marker], CACHED_SHARE);
            results.extend(std::mem::replace(&mut self.current, missed).zip(Some(found)));
        }
        let found = self.emit_helper(attempt.activation, Helper::Property(attempt.retry()), inputs);
        results.extend(self.current.zip(Some(found)));
        self.join_results(&results)
    }

    /// `inputs` are the object, the key and the value.
    pub(super) fn set_property(&mut self, attempt: &mut Attempt<'_>, inputs: &[V]) -> V {
        let (places, mut results) = (attempt.case.keys.get(), Vec::new());
        if places != KeyPlaces::default() {
            let [first, second, summary] = self.key_words(inputs[1]);
            let has_stored =
                self.emit(Op::Overwrite(places), &[inputs[0], inputs[2], first, second, summary]);
            let missed =
                self.split(Condition::test(Test::Truthy, true), &[has_stored], CACHED_SHARE);
            results.extend(std::mem::replace(&mut self.current, missed).zip(Some(inputs[1])));
        }
        self.has_called_rust |= self.heap.conventions.null_is_absent;
        self.emit_helper(attempt.activation, Helper::SetProperty(attempt.retry()), inputs);
        results.extend(self.current.zip(Some(inputs[1])));
        self.join_results(&results)
    }

    fn key_words(&mut self, key: V) -> [V; 3] {
        let [first, second] = [0, 1].map(|index| self.emit(Op::KeyWord(index), &[key]));
        [first, second, self.emit(Op::KeySummary, &[first, second])]
    }
}
