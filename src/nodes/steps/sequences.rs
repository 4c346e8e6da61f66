//! The primitives of bytes, lists and dense elements.

use super::{Steps, Term};
use crate::heap::Kinds;
use crate::nodes::Step;

impl Steps {
    /// How many bytes a string has.
    pub fn byte_count(&mut self, string: Term) -> Term {
        let [string] = self.inputs("byte_count", [(string, Kinds::STRING)]);
        self.push(Step::StringLength(string))
    }

    /// A string's byte at a [`Kinds::INT`] index, from zero. Declines if it has none there, and may
    /// decline for a string that was joined or sliced from others, until it is
    /// [flattened](crate::nodes::Context::flatten).
    pub fn byte(&mut self, string: Term, index: Term) -> Term {
        let inputs = self.inputs("byte", [(string, Kinds::STRING), (index, Kinds::INT)]);
        self.push(Step::Byte(inputs))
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

    /// As [`Steps::element`], but declines also for an element that is not *dense*: one whose key is
    /// negative, or far beyond most others.
    pub fn dense_element(&mut self, object: Term, index: Term) -> Term {
        let inputs = self.inputs("dense_element", [(object, Kinds::OBJECT), (index, Kinds::INT)]);
        self.push(Step::ExpectDense(inputs));
        self.look_up(Step::Element(inputs), true)
    }
}
