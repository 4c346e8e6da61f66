//! What is known of the new cells at one point.

use crate::jit::ir::{HOST_TEXT, Inputs, V};

#[derive(Clone, PartialEq)]
pub(super) enum Cell {
    /// The header, and the other words.
    Virtual(u64, Inputs),
    Allocated(V),
}

/// The cells that one path has made, by their original allocation.
pub(super) type Cells = Vec<(V, Cell)>;

pub(super) fn find(cells: &Cells, value: V) -> Option<&Cell> {
    cells.iter().find(|(allocation, _)| *allocation == value).map(|(_, cell)| cell)
}

pub(super) fn find_mut(cells: &mut Cells, value: V) -> Option<&mut Cell> {
    cells.iter_mut().find(|(allocation, _)| *allocation == value).map(|(_, cell)| cell)
}

pub(super) fn is_virtual(cells: &Cells, value: V) -> bool {
    matches!(find(cells, value), Some(Cell::Virtual(..)))
}

/// The address and the length of a text that has not been copied.
pub(super) fn host_text(cells: &Cells, value: V) -> Option<[V; 2]> {
    let Cell::Virtual(HOST_TEXT, words) = find(cells, value)? else { return None };
    Some([words[0], words[1]])
}
