//! Translates a load or store by a key that is no integer, and a load of a class: a look at the heap's caches, and
//! a call if they do not tell.

use super::operation::Attempt;
use super::{Activation, Builder};
use crate::heap::{IDENTITY_KEY_WORD, KeyPlaces, LONG_KEY_WORD, Wrapping, class_key_words};
use crate::jit::ir::{Condition, Helper, NOT_CACHED, Op, V};
use crate::nodes::Test;

/// How often the caches are taken to tell.
const CACHED_SHARE: f32 = 0.97;

/// Where to look, the key's two words, and their hash.
type Search = (KeyPlaces, [V; 3]);

/// The `inputs` of each are the object, the key if there is one, and the value if there is one.
impl Builder<'_> {
    pub(super) fn property(&mut self, attempt: &mut Attempt<'_>, inputs: &[V]) -> V {
        let search = self.by_text(attempt.case.keys.get(), inputs[1]);
        self.load_by(attempt.activation, search, Helper::Property(attempt.retry()), inputs)
    }

    pub(super) fn set_property(&mut self, attempt: &mut Attempt<'_>, inputs: &[V]) -> V {
        self.has_called_rust |= self.heap.conventions.null_is_absent;
        let places = KeyPlaces { filtered: false, ..attempt.case.keys.get() };
        let search = self.by_text(places, inputs[1]);
        self.store_by(attempt.activation, search, Helper::SetProperty(attempt.retry()), inputs)
    }

    pub(super) fn entry(&mut self, attempt: &mut Attempt<'_>, inputs: &[V]) -> V {
        let search = self.by_identity(attempt, inputs[1]);
        self.load_by(attempt.activation, Some(search), Helper::Entry, inputs)
    }

    pub(super) fn set_entry(&mut self, attempt: &mut Attempt<'_>, inputs: &[V]) -> V {
        let (search, helper) =
            (self.by_identity(attempt, inputs[1]), Helper::SetEntry(attempt.retry()));
        self.store_by(attempt.activation, Some(search), helper, inputs)
    }

    pub(super) fn assigned_class(&mut self, attempt: &mut Attempt<'_>, inputs: &[V]) -> V {
        let words = class_key_words().map(|word| self.graph.int64_constant(word.cast_signed()));
        let search = self.search(KeyPlaces { fields: true, ..KeyPlaces::default() }, words);
        self.load_by(attempt.activation, Some(search), Helper::AssignedClass, inputs)
    }

    fn by_text(&mut self, places: KeyPlaces, key: V) -> Option<Search> {
        (places.fields || places.dictionary || places.filtered).then_some(())?;
        let words @ [first, second] = [0, 1].map(|index| self.emit(Op::KeyWord(index), &[key]));
        let hash = self.emit(Op::TextHash(places.long), &[key, first, second]);
        let [first, second] =
            if places.long { self.words_of_any_text(key, words, hash) } else { words };
        Some((places, [first, second, hash]))
    }

    /// The `short` words, or for a long key those with its address and its hash.
    fn words_of_any_text(&mut self, key: V, short: [V; 2], hash: V) -> [V; 2] {
        let [top_bit, zero, kind] =
            [63, 0, LONG_KEY_WORD.cast_signed()].map(|int| self.graph.int64_constant(int));
        let address = self.emit(Op::Address, &[key]);
        let mut compute = |operation, a, b| self.emit(Op::Wrapping(operation), &[a, b]);
        let is_long = compute(Wrapping::ShiftRight, short[1], top_bit);
        let mask = compute(Wrapping::Subtract, zero, is_long);
        let long = [address, compute(Wrapping::Or, hash, kind)];
        [0, 1].map(|index| {
            let difference = compute(Wrapping::Xor, short[index], long[index]);
            let change = compute(Wrapping::And, difference, mask);
            compute(Wrapping::Xor, short[index], change)
        })
    }

    fn search(&mut self, places: KeyPlaces, words @ [first, second]: [V; 2]) -> Search {
        (places, [first, second, self.emit(Op::KeyHash, &words)])
    }

    fn by_identity(&mut self, attempt: &Attempt<'_>, key: V) -> Search {
        let words = [
            self.emit(Op::Address, &[key]),
            self.graph.int64_constant(IDENTITY_KEY_WORD.cast_signed()),
        ];
        let seen = attempt.case.keys.get();
        self.search(KeyPlaces { dictionary: true, long: false, filtered: false, ..seen }, words)
    }

    fn load_by(
        &mut self,
        activation: &mut Activation,
        search: Option<Search>,
        helper: Helper,
        inputs: &[V],
    ) -> V {
        let mut results = Vec::new();
        if let Some((places, [first, second, hash])) = search {
            let found = self.emit(Op::LookUp(places), &[inputs[0], first, second, hash]);
            let marker = self.graph.constant(NOT_CACHED);
            let missed =
                self.split(Condition::test(Test::Same, false), &[found, marker], CACHED_SHARE);
            results.extend(std::mem::replace(&mut self.current, missed).zip(Some(found)));
        }
        let called = self.emit_helper(activation, helper, inputs);
        results.extend(self.current.zip(Some(called)));
        // The caches give only what the helper would.
        let found = self.join_results(&results);
        if self.graph[found].op == Op::Phi {
            self.graph[found].kinds = self.graph[called].kinds;
        }
        found
    }

    fn store_by(
        &mut self,
        activation: &mut Activation,
        search: Option<Search>,
        helper: Helper,
        inputs: &[V],
    ) -> V {
        let mut blocks = Vec::new();
        if let Some((places, [first, second, hash])) = search {
            let has_stored =
                self.emit(Op::Overwrite(places), &[inputs[0], inputs[2], first, second, hash]);
            let missed =
                self.split(Condition::test(Test::Truthy, true), &[has_stored], CACHED_SHARE);
            blocks.extend(std::mem::replace(&mut self.current, missed));
        }
        self.emit_helper(activation, helper, inputs);
        blocks.extend(self.current);
        self.join(&blocks);
        inputs[2]
    }
}
