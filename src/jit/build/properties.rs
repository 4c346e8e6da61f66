//! Translates a load or store by a key that is no integer, and a load of a class: a look at the heap's caches, and
//! a call if they do not tell.

use super::operation::Attempt;
use super::{Activation, Builder};
use crate::heap::{IDENTITY_KEY_WORD, KeyPlaces, Wrapping, class_key_words};
use crate::jit::ir::{Condition, Helper, NOT_CACHED, Op, V};
use crate::nodes::Test;

/// How often the caches are taken to tell.
const CACHED_SHARE: f32 = 0.97;

/// Where to look, the key's two words, and their summary.
type Search = (KeyPlaces, [V; 3]);

/// The `inputs` of each are the object, the key if there is one, and the value if there is one.
impl Builder<'_> {
    pub(super) fn property(&mut self, attempt: &mut Attempt<'_>, inputs: &[V]) -> V {
        let (search, helper) =
            (self.by_text(attempt, inputs[1]), Helper::Property(attempt.retry()));
        self.load_by(attempt.activation, search, helper, inputs)
    }

    pub(super) fn set_property(&mut self, attempt: &mut Attempt<'_>, inputs: &[V]) -> V {
        self.has_called_rust |= self.heap.conventions.null_is_absent;
        let (search, helper) =
            (self.by_text(attempt, inputs[1]), Helper::SetProperty(attempt.retry()));
        self.store_by(attempt.activation, search, helper, inputs)
    }

    pub(super) fn entry(&mut self, attempt: &mut Attempt<'_>, inputs: &[V]) -> V {
        let search = self.by_identity(inputs[1]);
        self.load_by(attempt.activation, Some(search), Helper::Entry, inputs)
    }

    pub(super) fn set_entry(&mut self, attempt: &mut Attempt<'_>, inputs: &[V]) -> V {
        let (search, helper) = (self.by_identity(inputs[1]), Helper::SetEntry(attempt.retry()));
        self.store_by(attempt.activation, Some(search), helper, inputs)
    }

    pub(super) fn assigned_class(&mut self, attempt: &mut Attempt<'_>, inputs: &[V]) -> V {
        let words = class_key_words().map(|word| self.graph.int64_constant(word.cast_signed()));
        let search = self.search(KeyPlaces { fields: true, ..KeyPlaces::default() }, words);
        self.load_by(attempt.activation, Some(search), Helper::AssignedClass, inputs)
    }

    fn by_text(&mut self, attempt: &Attempt<'_>, key: V) -> Option<Search> {
        let places = Some(attempt.case.keys.get()).filter(|&it| it != KeyPlaces::default())?;
        if places.long {
            return Some((places, self.words_of_any_text(key)));
        }
        let words = [0, 1].map(|index| self.emit(Op::KeyWord(index), &[key]));
        Some(self.search(places, words))
    }

    /// A long key is found only if it is the very string that the dictionary has. Its summary leaves that address out.
    fn words_of_any_text(&mut self, key: V) -> [V; 3] {
        let [text, second, address] =
            [Op::KeyWord(0), Op::AnyKeyWord, Op::Address].map(|op| self.emit(op, &[key]));
        let [top_bit, one] = [63, 1].map(|int| self.graph.int64_constant(int));
        let mut compute = |operation, a, b| self.emit(Op::Wrapping(operation), &[a, b]);
        let is_long = compute(Wrapping::ShiftRight, second, top_bit);
        let if_short = compute(Wrapping::Subtract, is_long, one);
        let (text, address) =
            (compute(Wrapping::And, text, if_short), compute(Wrapping::Multiply, address, is_long));
        [compute(Wrapping::Or, text, address), second, self.emit(Op::KeySummary, &[text, second])]
    }

    fn search(&mut self, places: KeyPlaces, words @ [first, second]: [V; 2]) -> Search {
        (places, [first, second, self.emit(Op::KeySummary, &words)])
    }

    fn by_identity(&mut self, key: V) -> Search {
        let words = [
            self.emit(Op::Address, &[key]),
            self.graph.int64_constant(IDENTITY_KEY_WORD.cast_signed()),
        ];
        self.search(KeyPlaces { dictionary: true, ..KeyPlaces::default() }, words)
    }

    fn load_by(
        &mut self,
        activation: &mut Activation,
        search: Option<Search>,
        helper: Helper,
        inputs: &[V],
    ) -> V {
        let mut results = Vec::new();
        if let Some((places, [first, second, summary])) = search {
            let found = self.emit(Op::LookUp(places), &[inputs[0], first, second, summary]);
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
        if let Some((places, [first, second, summary])) = search {
            let has_stored =
                self.emit(Op::Overwrite(places), &[inputs[0], inputs[2], first, second, summary]);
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
