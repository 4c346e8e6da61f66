//! The free memory between the cells of old space.

use std::ops::Range;

use crate::heap::{CellRef, ShapeId};

/// The header of its gap, and the address of the next run.
pub(super) const RUN_HEAD_BYTES: usize = 16;

/// A stack of gaps, linked through the gaps themselves so that it takes no memory.
#[derive(Default)]
pub(super) struct FreeRuns {
    /// Zero if there is none.
    first: usize,
}

impl FreeRuns {
    /// # Safety
    /// The run must be a gap of at least [`RUN_HEAD_BYTES`], which stay untouched while it is listed.
    pub(super) unsafe fn push(&mut self, run: Range<usize>) {
        // SAFETY: passed on to the caller.
        unsafe { link_of(run.start).write(self.first) };
        self.first = run.start;
    }

    pub(super) fn pop(&mut self) -> Option<Range<usize>> {
        let (run, next) = listed_at(self.first)?;
        self.first = next;
        Some(run)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = Range<usize>> {
        std::iter::successors(listed_at(self.first), |&(_, next)| listed_at(next)).map(|it| it.0)
    }
}

fn link_of(start: usize) -> *mut usize {
    std::ptr::with_exposed_provenance_mut(start + 8)
}

/// The run at an address that a list holds, and the address of the next.
fn listed_at(start: usize) -> Option<(Range<usize>, usize)> {
    // SAFETY: a list holds only what `push` was given, whose head is untouched.
    let (gap, next) =
        (start != 0).then(|| unsafe { (CellRef::at(start), link_of(start).read()) })?;
    Some((start..start + gap.extent().0 * 8, next))
}

/// Lets a walk of the chunk step over a free run.
pub(super) fn write_gap(run: &Range<usize>) {
    if !run.is_empty() {
        let header = u64::from(ShapeId::GAP.bits()) | (run.len() as u64 / 8) << 32;
        // SAFETY: the run is free memory of a chunk, at least a word long.
        unsafe { CellRef::at(run.start).set_header(header) }
    }
}
