//! Contexts: what a site passes in the parameters that matter.

use smallvec::SmallVec;

use super::flow::Parameters;
use crate::calls::{Sketch, Target};
use crate::heap::{Heap, Kind, Word};

/// What guards can tell values apart by: a kind, and an object's shape or a function's code.
///
/// It keeps neither alive. A shape's number may be reused, which at worst makes two contexts share
/// a clone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Facet {
    pub(super) kind: Kind,
    type_id: Option<u64>,
}

impl Facet {
    pub(super) fn of(value: Word) -> Self {
        let shape = value.as_object().map(|object| object.shape().bits().into());
        let code = || value.as_function().map(|function| Target::of(function.code()).id.0);
        Self { kind: value.kind(), type_id: shape.or_else(code) }
    }

    pub(super) fn of_kind(kind: Kind) -> Self {
        Self { kind, type_id: None }
    }

    pub(super) fn has_type_id(self) -> bool {
        self.type_id.is_some()
    }
}

/// The parameters that tell a function's clones apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Key {
    pub(super) parameters: Parameters,
    /// Those of them whose shape or code counts too.
    typed: Parameters,
}

/// A facet for each parameter of a [`Key`].
pub(super) type Context = SmallVec<[Facet; 2]>;

impl Key {
    #[must_use]
    pub(super) fn with(self, parameters: Parameters, is_typed: bool) -> Self {
        let typed = if is_typed { self.typed | parameters } else { self.typed };
        Self { parameters: self.parameters | parameters, typed }
    }

    #[must_use]
    pub(super) fn union(self, other: Self) -> Self {
        self.with(other.parameters, false).with(other.typed, true)
    }

    pub(super) fn is_typed(self, parameter: usize) -> bool {
        self.typed.contains(parameter)
    }

    pub(super) fn context(self, arguments: &[Word]) -> Context {
        let argument = |index: usize| arguments.get(index).copied().unwrap_or(Word::NULL);
        self.parameters
            .iter()
            .map(|index| self.relevant_part(index, Facet::of(argument(index))))
            .collect()
    }

    /// The same in words, by parameter.
    pub(super) fn sketches(self, heap: &Heap, arguments: &[Word]) -> Vec<(usize, Sketch)> {
        let sketch = |index: usize| match arguments.get(index).copied().unwrap_or(Word::NULL) {
            value if self.is_typed(index) => (index, Sketch::of(heap, value)),
            value => (index, Sketch::of_kind(heap, value.kind())),
        };
        self.parameters.iter().map(sketch).collect()
    }

    /// Whether a value with this facet in `parameter` belongs to another context.
    pub(super) fn contradicts(self, context: &Context, parameter: usize, facet: Facet) -> bool {
        let mut expected = self.parameters.iter().zip(context);
        expected.any(|(index, &expected)| {
            index == parameter && expected != self.relevant_part(index, facet)
        })
    }

    /// The facet without its shape or code, unless those count for this parameter.
    fn relevant_part(self, parameter: usize, facet: Facet) -> Facet {
        if self.is_typed(parameter) { facet } else { Facet::of_kind(facet.kind) }
    }
}
