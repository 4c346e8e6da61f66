//! Folds loads from constant cells, under the assumption that what they load stays as it is.

use super::Builder;
use crate::arena::Id;
use crate::heap::{ShapeId, Slot, Word};
use crate::jit::ir::{Literal, Op, V};

impl Builder<'_> {
    fn constant_cell(&self, value: V) -> Option<Word> {
        let Op::Constant(Literal::Cell(cell)) = self.graph[value].op else { return None };
        self.referents.cells.get_index(cell.index()).copied()
    }

    /// The value of a field that has never been overwritten. Only under the table conventions does a
    /// field stay in its slot.
    pub(super) fn constant_field(&mut self, object: V, slot: Slot) -> Option<V> {
        let may_fold = self.heap.conventions.null_is_absent && !self.has_unpolled_write;
        let object = self.constant_cell(object).filter(|_| may_fold)?.as_object()?;
        (!self.heap.may_clear(object, slot)).then_some(())?;
        let owner = self.heap.shapes.constant_field(object.shape(), slot)?;
        self.referents.constant_fields.insert(owner);
        Some(self.constant(object.field(slot)))
    }

    /// Whether a guard of this shape can be left out, since the value is a constant that is assumed to keep it. For any
    /// other value, this lists a stable shape in the graph, so that passes can keep the guard's result across calls.
    pub(super) fn keeps_shape(&mut self, value: V, shape: ShapeId) -> bool {
        if !self.heap.conventions.null_is_absent || !self.heap.shapes.is_stable(shape) {
            return false;
        }
        let object = self.constant_cell(value).and_then(Word::as_object);
        let keeps = !self.has_unpolled_write && object.is_some_and(|it| it.shape() == shape);
        *self.graph.stable_shapes.entry(shape).or_default() |= keeps;
        keeps
    }

    /// Whether the value is a constant that has more fields by now than this shape. Under the table conventions it never
    /// has that again, so a case that once added a field to it is dead.
    pub(super) fn has_outgrown(&self, value: V, shape: ShapeId) -> bool {
        let (object, shapes) =
            (self.constant_cell(value).and_then(Word::as_object), &self.heap.shapes);
        self.heap.conventions.null_is_absent
            && object
                .is_some_and(|it| shapes.property_count(it.shape()) > shapes.property_count(shape))
    }

    /// The value of a captured variable that is [final](crate::nodes::RootBuilder::assume_final).
    pub(super) fn constant_variable(&mut self, variable: V) -> Option<V> {
        let value = self.constant_cell(variable)?.assume_final_value()?;
        Some(self.constant(value))
    }
}
