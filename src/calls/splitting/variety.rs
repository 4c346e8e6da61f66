//! Whether a function has had more than one context.
//!
//! A function's key is known only once it is flagged, and its first callers may be gone by then. So
//! this follows every parameter from the first call on.

use super::context::{Facet, Key};
use super::flow::Parameters;

#[derive(Default)]
pub(super) struct Variety {
    /// The first facet that each parameter had.
    first: Vec<Option<Facet>>,
    /// The parameters that have had two kinds.
    by_kind: Parameters,
    /// Those that have had two kinds, shapes or functions.
    by_type: Parameters,
}

impl Variety {
    /// Notes that the parameter, which must be one that a key can hold, has had this facet.
    pub(super) fn see(&mut self, parameter: usize, facet: Facet) {
        if self.first.len() <= parameter {
            self.first.resize(parameter + 1, None);
        }
        let first = *self.first[parameter].get_or_insert(facet);
        if first != facet {
            self.see_second(parameter, first.kind != facet.kind);
        }
    }

    /// Notes that the parameter has had two shapes or functions, or even two kinds.
    pub(super) fn see_second(&mut self, parameter: usize, is_other_kind: bool) {
        self.by_type = self.by_type | Parameters::only(parameter);
        if is_other_kind {
            self.by_kind = self.by_kind | Parameters::only(parameter);
        }
    }

    pub(super) fn has_second_context(&self, key: Key) -> bool {
        key.parameters.iter().any(|parameter| {
            let varied = if key.is_typed(parameter) { self.by_type } else { self.by_kind };
            varied.contains(parameter)
        })
    }
}
