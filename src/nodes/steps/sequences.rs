//! The primitives of bytes, lists and dense elements.

use super::{Steps, Term};
use crate::heap::{Kinds, MAX_SHORT_PART_BYTES, PackedInt};
use crate::nodes::{Native, Step, Temp};

impl Steps {
    /// The most bytes that [`Steps::short_part`] takes.
    pub const MAX_SHORT_PART: usize = MAX_SHORT_PART_BYTES;

    /// How many bytes a string has.
    pub fn byte_count(&mut self, string: Term) -> Term {
        let [string] = self.inputs("byte_count", [(string, Kinds::STRING)]);
        self.push(Step::StringLength(string))
    }

    /// As [`Context::character_count`](crate::nodes::Context::character_count). Machine code asks once, before a
    /// loop.
    pub fn character_count(&mut self, string: Term) -> Term {
        let inputs = self.inputs("character_count", [(string, Kinds::STRING)]);
        let native = Native::new(false, |cx, [string]| {
            Ok(cx.int(cx.character_count(string)?.expect("guarded") as i64))
        });
        self.measure(native, inputs)
    }

    /// The length of an [array](crate::nodes::Context::array_length), or how many
    /// [entries](crate::nodes::Context::entry_count) any other object has. Machine code asks once, before a
    /// loop that adds and removes none.
    pub fn length(&mut self, object: Term) -> Term {
        let inputs = self.inputs("length", [(object, Kinds::OBJECT)]);
        let native = Native::new(true, |cx, [object]| {
            let length = match cx.array_length(object) {
                Some(length) => length,
                None => cx.entry_count(object)?.expect("guarded"),
            };
            Ok(cx.int(length as i64))
        });
        self.measure(native, inputs)
    }

    fn measure(&mut self, mut native: Native, inputs: [Temp; 1]) -> Term {
        native.measures = true;
        self.own_native(native, Kinds::INT, inputs)
    }

    /// A string's byte at a [`Kinds::INT`] index, from zero. Declines if it has none there. A string that was joined
    /// is copied into one piece first, and it declines if the limits refuse that. It may decline for a slice, until that
    /// has been [read often](crate::nodes::Context::note_read).
    pub fn byte(&mut self, string: Term, index: Term) -> Term {
        let inputs = self.inputs("byte", [(string, Kinds::STRING), (index, Kinds::INT)]);
        self.push(Step::Byte(inputs))
    }

    /// An integer in the record that starts at such an index. Declines as [`Steps::byte`] does, for any of its bytes.
    pub fn packed_int(&mut self, string: Term, index: Term, packed: PackedInt) -> Term {
        let inputs = self.inputs("packed_int", [(string, Kinds::STRING), (index, Kinds::INT)]);
        if !matches!(packed.size, 1 | 2 | 4 | 8) {
            self.note("a packed integer has 1, 2, 4 or 8 bytes");
        }
        self.push(Step::PackedInt(inputs, packed))
    }

    /// A string's first seven bytes as a big-endian [`Kinds::INT`], with zeros for those that it lacks. Strings whose
    /// prefixes differ are in the order of those. Declines as [`Steps::byte`] does for the first byte.
    pub fn prefix(&mut self, string: Term) -> Term {
        let [string] = self.inputs("prefix", [(string, Kinds::STRING)]);
        self.push(Step::Prefix(string))
    }

    /// A string with `length` bytes of another, from the index `start` on. Declines as [`Steps::byte`] does, for any
    /// of them, and unless they are from one to [`Steps::MAX_SHORT_PART`].
    pub fn short_part(&mut self, string: Term, start: Term, length: Term) -> Term {
        let needs = [(string, Kinds::STRING), (start, Kinds::INT), (length, Kinds::INT)];
        let inputs = self.inputs("short_part", needs);
        self.push(Step::ShortPart(inputs))
    }

    /// A tuple of these values. Machine code makes none that only passes between inlined calls.
    pub fn tuple(&mut self, values: &[Term]) -> Term {
        let inputs = self.temps(values);
        self.push(Step::Tuple(inputs))
    }

    /// How many values a list has. A *list* is a tuple, or any other value standing for itself alone.
    pub fn count(&mut self, list: Term) -> Term {
        let list = self.temp(list);
        self.push(Step::Count(list))
    }

    /// The value of a list at this index, or null if it has too few.
    pub fn pick(&mut self, list: Term, index: u16) -> Term {
        let list = self.temp(list);
        self.push(Step::Pick(list, index))
    }

    /// The same for an index that is a small integer. A negative one gives null.
    pub fn pick_at(&mut self, list: Term, index: Term) -> Term {
        let inputs = self.inputs("pick_at", [(list, Kinds::ANY), (index, Kinds::INT)]);
        self.push(Step::PickAt(inputs))
    }

    /// An object with these elements; see [`Context::new_sequence`](crate::Context::new_sequence).
    pub fn new_sequence(&mut self, elements: &[Term]) -> Term {
        let inputs = self.temps(elements);
        self.push(Step::NewSequence(inputs))
    }

    /// The length of an object's sequence; see [`Context::border`](crate::Context::border).
    pub fn border(&mut self, object: Term) -> Term {
        let [object] = self.inputs("border", [(object, Kinds::OBJECT)]);
        self.push(Step::Border(object))
    }

    /// As [`Context::advance`](crate::Context::advance), with null for none. Declines if it would have to pass over
    /// thousands of vacant places.
    pub fn advance(&mut self, object: Term, cursor: Term) -> Term {
        let inputs = self.inputs("advance", [(object, Kinds::OBJECT), (cursor, Kinds::INT)]);
        self.look_up(Step::Advance(inputs), true)
    }

    /// As [`Context::key_at`](crate::Context::key_at), with null for none.
    pub fn key_at(&mut self, object: Term, cursor: Term) -> Term {
        let inputs = self.inputs("key_at", [(object, Kinds::OBJECT), (cursor, Kinds::INT)]);
        self.push(Step::KeyAt(inputs))
    }

    /// As [`Context::value_at`](crate::Context::value_at), with null for none.
    pub fn value_at(&mut self, object: Term, cursor: Term) -> Term {
        let inputs = self.inputs("value_at", [(object, Kinds::OBJECT), (cursor, Kinds::INT)]);
        self.push(Step::ValueAt(inputs))
    }

    /// As [`Steps::element`], but declines also for an element that is not *dense*: one whose key is
    /// negative, or far beyond most others.
    pub fn dense_element(&mut self, object: Term, index: Term) -> Term {
        let inputs = self.inputs("dense_element", [(object, Kinds::OBJECT), (index, Kinds::INT)]);
        self.push(Step::ExpectDense(inputs));
        self.look_up(Step::Element(inputs), true)
    }
}
