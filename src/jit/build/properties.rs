//! Translates a load or store by a text key, and a load of a class: a look at the heap's caches, and a call if they do not tell.

use super::Builder;
use super::operation::Attempt;
use crate::heap::{KeyPlaces, class_key_words};
use crate::jit::ir::{BlockId, Condition, Helper, NOT_CACHED, Op, V};
use crate::nodes::Test;

/// How often the caches are taken to tell.
const CACHED_SHARE: f32 = 0.97;

impl Builder<'_> {
    /// `inputs` are the object and the key.
    pub(super) fn property(&mut self, attempt: &mut Attempt<'_>, inputs: &[V]) -> V {
        let (places, mut results) = (attempt.case.keys.get(), Vec::new());
        if places != KeyPlaces::default() {
            let words = self.key_words(inputs[1]);
            results.extend(self.look_up(places, inputs[0], words));
        }
        let found = self.emit_helper(attempt.activation, Helper::Property(attempt.retry()), inputs);
        results.extend(self.current.zip(Some(found)));
        self.join_results(&results)
    }

    /// `inputs` are the object, the key and the value.
    pub(super) fn set_property(&mut self, attempt: &mut Attempt<'_>, inputs: &[V]) -> V {
        let (places, mut results) = (attempt.case.keys.get(), Vec::new());
        if places != KeyPlaces::default() {
            let [first, second] = self.key_words(inputs[1]);
            let summary = self.emit(Op::KeySummary, &[first, second]);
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

    pub(super) fn class_of(&mut self, attempt: &Attempt<'_>, object: V) -> V {
        let mut results = Vec::new();
        if attempt.case.has_met_assigned_class.get() {
            let words = class_key_words().map(|word| self.graph.int64_constant(word.cast_signed()));
            results.extend(self.look_up(
                KeyPlaces { fields: true, dictionary: false },
                object,
                words,
            ));
        }
        let class = self.emit(Op::Helper(Helper::ClassOf), &[object]);
        results.extend(self.current.zip(Some(class)));
        let kinds = self.graph[class].kinds;
        let class = self.join_results(&results);
        self.graph[class].kinds = self.graph[class].kinds & kinds;
        class
    }

    /// Gives the block where the caches have told, and the value. It goes on where they have not.
    fn look_up(
        &mut self,
        places: KeyPlaces,
        object: V,
        [first, second]: [V; 2],
    ) -> Option<(BlockId, V)> {
        let summary = self.emit(Op::KeySummary, &[first, second]);
        let found = self.emit(Op::LookUp(places), &[object, first, second, summary]);
        let marker = self.graph.constant(NOT_CACHED);
        let missed = self.split(Condition::test(Test::Same, false), &[found, marker], CACHED_SHARE);
        std::mem::replace(&mut self.current, missed).zip(Some(found))
    }

    fn key_words(&mut self, key: V) -> [V; 2] {
        [0, 1].map(|index| self.emit(Op::KeyWord(index), &[key]))
    }
}
