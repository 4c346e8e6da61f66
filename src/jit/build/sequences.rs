//! Translates the steps that make objects and tuples, and those on bytes and dense elements.

use super::operation::Attempt;
use super::referents::Dependency;
use super::{Builder, MAX_ARGUMENTS, TooLarge};
use crate::heap::{
    Arithmetic, CellRef, Comparison, Kinds, MAX_SHORT_PART_BYTES, PackedInt, ShapeId, VectorRef,
    Word, Wrapping, layout,
};
use crate::jit::ir::{Check, Condition, Field, Inputs, Op, V};
use crate::nodes::Test;

impl Builder<'_> {
    /// An object with these elements as its sequence, and the space that its site has learnt to give.
    pub(super) fn new_object(
        &mut self,
        attempt: &Attempt<'_>,
        shape: ShapeId,
        elements: &[V],
    ) -> Result<V, TooLarge> {
        let site = attempt.case.allocation_site;
        let size = self.heap.sites.needed(site);
        if size.capacity > 0 {
            self.assume(Dependency::Capacities);
        }
        let mut words = vec![self.new_vector(elements, size.capacity.into())?];
        words.resize(1 + usize::from(size.room), self.graph.constant(Word::small(0)));
        Ok(self.emit(Op::Allocate(CellRef::header(shape, size.room, site.0)), &words))
    }

    fn new_vector(&mut self, elements: &[V], least_capacity: usize) -> Result<V, TooLarge> {
        let (first, empty) = (self.heap.conventions.first_index, VectorRef::empty());
        let end = if elements.is_empty() { 0 } else { first + elements.len() };
        let capacity = end.max(least_capacity);
        if capacity == 0 {
            return Ok(self.constant(empty.word()));
        }
        if layout::VECTOR_ELEMENTS + capacity > MAX_ARGUMENTS {
            return Err(TooLarge);
        }
        let [null, hole] = [Word::NULL, Word::HOLE].map(|word| self.graph.constant(word));
        let length = self.graph.constant(Word::from_length(capacity));
        let mut words = vec![length, null, null, self.constant(empty.sparse_table())];
        let links = words.len();
        words.resize(links + first, hole);
        for &element in elements {
            let is_absent = [element, null, hole, element];
            words.push(match self.heap.conventions.null_is_absent {
                true => self.emit(Op::Select(Check::Test(Test::Same)), &is_absent),
                false => element,
            });
        }
        words.resize(links + capacity, hole);
        Ok(self.emit(Op::Allocate(VectorRef::header_with_end(end)), &words))
    }

    pub(super) fn tuple(&mut self, values: &[V]) -> V {
        if values.is_empty() {
            return self.constant(Word::empty_tuple());
        }
        let length = self.graph.constant(Word::from_length(values.len()));
        let words: Inputs = std::iter::once(length).chain(values.iter().copied()).collect();
        self.emit(Op::Allocate(CellRef::header(ShapeId::TUPLE, 0, 0)), &words)
    }

    /// `inputs` are the object and the key.
    pub(super) fn expect_dense(&mut self, attempt: &mut Attempt<'_>, inputs: &[V]) -> V {
        let vector = self.emit(Op::Load(Field::Vector), &inputs[..1]);
        let bounds = [inputs[1], self.emit(Op::Load(Field::Capacity), &[vector])];
        self.require(attempt, Condition::new(Check::InBounds, true), &bounds);
        vector
    }

    /// `inputs` are the string and the index.
    pub(super) fn byte(&mut self, attempt: &mut Attempt<'_>, inputs: &[V]) -> V {
        let flat = self.flat_string_with_byte(attempt, inputs[0], inputs[1]);
        self.emit(Op::StringByte, &[flat, inputs[1]])
    }

    /// The same.
    pub(super) fn packed_int(
        &mut self,
        attempt: &mut Attempt<'_>,
        inputs: &[V],
        packed: PackedInt,
    ) -> V {
        self.flat_string_with_byte(attempt, inputs[0], inputs[1]);
        let distance = self.graph.constant(Word::from_length(packed.end() - 1));
        let last = self.emit(Op::Int(Arithmetic::Add), &[inputs[1], distance]);
        let flat = self.flat_string_with_byte(attempt, inputs[0], last);
        let int = self.emit(Op::StringInt(PackedInt { offset: 0, ..packed }), &[flat, last]);
        let boxed = self.emit(Op::BoxInt64, &[int]);
        if packed.size < 8 {
            self.graph[boxed].kinds = self.graph[boxed].kinds & Kinds::INT;
        }
        boxed
    }

    /// A flat string that is not empty has a whole word, which is padded with zeros. An empty one can be read that far
    /// too, so the load may move ahead of its guard.
    pub(super) fn prefix(&mut self, attempt: &mut Attempt<'_>, string: V) -> V {
        const WORD: PackedInt =
            PackedInt { offset: 0, size: 8, is_signed: true, is_big_endian: true };
        let [first, last] = [0, 7].map(|index| self.graph.constant(Word::small(index)));
        let flat = self.flat_string_with_byte(attempt, string, first);
        let (word, byte) =
            (self.emit(Op::StringInt(WORD), &[flat, last]), self.graph.int64_constant(8));
        let prefix = self.emit(Op::Wrapping(Wrapping::ShiftRight), &[word, byte]);
        let boxed = self.emit(Op::BoxInt64, &[prefix]);
        self.graph[boxed].kinds = Kinds::INT;
        boxed
    }

    /// `inputs` are the string, the start and the length.
    pub(super) fn short_part(&mut self, attempt: &mut Attempt<'_>, inputs: &[V]) -> V {
        let [one, most] =
            [1, MAX_SHORT_PART_BYTES].map(|it| self.graph.constant(Word::from_length(it)));
        for pair in [[one, inputs[2]], [inputs[2], most]] {
            self.require(
                attempt,
                Condition::test(Test::Ints(Comparison::LessOrEqual), true),
                &pair,
            );
        }
        let flat = self.flat_string_with_byte(attempt, inputs[0], inputs[1]);
        let (length, end) = (
            self.emit(Op::StringLength, &inputs[..1]),
            self.emit(Op::Int(Arithmetic::Add), &inputs[1..]),
        );
        self.require(
            attempt,
            Condition::test(Test::Ints(Comparison::LessOrEqual), true),
            &[end, length],
        );
        self.emit(Op::ShortPart, &[flat, inputs[1], inputs[2]])
    }

    fn flat_string(&mut self, attempt: &mut Attempt<'_>, string: V) -> V {
        if let Err(reason) = attempt.on_decline() {
            let state = self.state_before(attempt.activation);
            return self.emit_leaving(Op::CheckedFlatString(reason), &[string], state);
        }
        let flat = self.emit(Op::FlatString, &[string]);
        self.require(attempt, Condition::test(Test::Kinds(Kinds::HOLE), false), &[flat]);
        flat
    }

    fn flat_string_with_byte(&mut self, attempt: &mut Attempt<'_>, string: V, index: V) -> V {
        let earlier = attempt.flat_string.filter(|&(read, _)| read == string);
        let flat = earlier.map_or_else(|| self.flat_string(attempt, string), |(_, flat)| flat);
        attempt.flat_string = Some((string, flat));
        let bounds = [index, self.emit(Op::StringLength, &[string])];
        self.require(attempt, Condition::new(Check::InBounds, true), &bounds);
        flat
    }
}
