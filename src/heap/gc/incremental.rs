//! Marks and sweeps old space in steps.
//!
//! Marking is by *incremental update*, and keeps this invariant: **if a marked cell has been scanned
//! and points at one that is not marked, then it is in the remembered set**. So while marking, the write
//! barrier lists every store of a pointer, young or not, and every change of shape. A young collection
//! then makes the marked ones among the remembered cells grey again: whole, or by card or by entry.
//!
//! Steps pass over young cells. A promoted cell starts unmarked, and is found through the roots or through
//! the remembered cell that holds it.
//!
//! Roots, code and weak objects have no barrier. Steps trace them only to find most of what they
//! reach; the final pause, which is [`Heap::mark`], traces them all again. `verify` checks the outcome.

use std::ops::Range;

use super::cycle::{Phase, SWEEPING_SPEED};
use super::weak::WeakState;
use crate::heap::{CellRef, CodeTracer, Heap, Request, Tracer, flag, layout};

/// A larger vector or dictionary is scanned in slices of this many places. Debug builds take few, so that
/// tests stop within them.
const SLICE_PLACES: usize = if cfg!(debug_assertions) { 16 } else { 512 };
/// What it costs to take up a cell or an entry, and a body, in words scanned.
pub(super) const CELL_WORK: usize = 3;
const BODY_WORK: usize = 64;
/// After this many scans of the roots, the final pause marks whatever is left.
const MAX_ROOT_SCANS: u32 = 8;

impl Tracer<'_> {
    /// Marks until about `budget` words have been scanned. Returns whether nothing is grey any more.
    fn mark_some(&mut self, code: &mut dyn CodeTracer, budget: usize) -> bool {
        let mut work = 0;
        while work < budget {
            let roots_before = self.visited_roots;
            work += if let Some(cell) = self.grey.cells.pop() {
                self.scan_start(cell)
            } else if let Some((cell, places)) = self.grey.slices.pop() {
                self.scan_slice(cell, places)
            } else if let Some(next) = self.grey.code.pop() {
                code.trace_code(next, self);
                1
            } else if let Some(next) = self.grey.bodies.pop() {
                // Each coroutine names the bodies of its frames again.
                if code.trace_body(next, self) { BODY_WORK } else { 0 }
            } else if let Some(work) = self.trace_weak_slice(SLICE_PLACES) {
                work
            } else {
                return true;
            };
            // Those of a suspended coroutine.
            work += self.visited_roots - roots_before;
        }
        false
    }

    /// Scans a cell, or the first slice of a large one. Returns the work.
    #[inline(always)]
    fn scan_start(&mut self, cell: CellRef) -> usize {
        let values = cell.extent().1;
        if let Some(dictionary) = cell.word().as_dictionary() {
            return self.scan_slice(cell, 0..dictionary.places());
        } else if values.len() > SLICE_PLACES && cell.has_only_values() {
            return self.scan_slice(cell, values);
        }
        self.mark_children(cell);
        CELL_WORK + values.len()
    }

    /// Scans the first of these words, or places of a dictionary, and leaves the rest grey.
    #[inline(never)]
    fn scan_slice(&mut self, cell: CellRef, places: Range<usize>) -> usize {
        let slice = places.start..places.end.min(places.start + SLICE_PLACES);
        if slice.end < places.end {
            self.grey.slices.push((cell, slice.end..places.end));
        }
        let (count, waiting) = (slice.len(), self.grey.cells.len());
        if let Some(dictionary) = cell.word().as_dictionary() {
            self.mark_entries(dictionary, slice);
            return CELL_WORK * (1 + count);
        }
        self.scan_values(cell, slice);
        // Numbers and holes are passed over in runs.
        CELL_WORK + if self.grey.cells.len() == waiting { count / 2 } else { count }
    }

    fn rescan_later(&mut self, cell: CellRef, places: Range<usize>) {
        self.heap.cycle.rescan_work += CELL_WORK * (1 + places.len());
        self.heap.cycle.grey.slices.push((cell, places));
    }

    /// For a young collection during marking: undoes what steps have learned of these words of a vector.
    #[inline(never)]
    pub(super) fn note_changed_card(&mut self, vector: CellRef, words: Range<usize>) {
        if vector.has(flag::MARKED) {
            self.rescan_later(vector, words);
        } else {
            let places = words.filter_map(|word| word.checked_sub(layout::VECTOR_ELEMENTS));
            self.heap.cycle.weak.settled.unsettle(vector, places);
        }
    }

    /// The same for a remembered cell that has no cards.
    #[inline(never)]
    pub(super) fn note_changed_cell(&mut self, cell: CellRef) {
        match (cell.word().as_dictionary(), cell.has(flag::MARKED)) {
            (Some(dictionary), true) => {
                // Even an empty slice traces the shape of the instances.
                self.rescan_later(cell, 0..0);
                for &place in dictionary.stored_places().iter() {
                    self.rescan_later(cell, place..place + 1);
                }
            }
            (Some(dictionary), false) => {
                let places = dictionary.stored_places();
                self.heap.cycle.weak.settled.unsettle(cell, places.iter().copied());
            }
            (None, true) => {
                self.heap.cycle.rescan_work += CELL_WORK + cell.own_bytes() / 8;
                self.heap.cycle.grey.cells.push(cell);
            }
            (None, false) => {}
        }
    }
}

impl Heap {
    /// Turns the barrier on. The first step finds nothing grey, and so scans the roots.
    pub(crate) fn begin_cycle(&mut self) {
        debug_assert_eq!(self.phase(), Phase::Idle);
        self.plan_cycle();
        self.enter_phase(Phase::Marking);
        self.loosen_held_handles();
        self.control.request(Request::Step);
    }

    fn with_step_tracer<R>(&mut self, work: impl FnOnce(&mut Tracer<'_>) -> R) -> R {
        assert!(self.is_marking());
        let mut tracer = self.marking_tracer(true);
        let result = work(&mut tracer);
        let Tracer { grey, weak, .. } = tracer;
        (self.cycle.grey, self.cycle.weak) = (grey, weak);
        result
    }

    /// Marks for about so much work. Returns whether nothing is grey any more.
    pub(crate) fn mark_step(&mut self, code: &mut dyn CodeTracer, work: usize) -> bool {
        let budget = work.saturating_add(std::mem::take(&mut self.cycle.rescan_work));
        self.with_step_tracer(|tracer| tracer.mark_some(code, budget))
    }

    /// The same, from the roots too. Returns whether it is time for the final pause.
    pub(crate) fn mark_roots_step(&mut self, code: &mut dyn CodeTracer, work: usize) -> bool {
        self.cycle.root_scans += 1;
        self.with_step_tracer(|tracer| tracer.trace_roots(code));
        self.mark_step(code, work) || self.cycle.root_scans > MAX_ROOT_SCANS
    }

    /// Sweeps for about so much work. Returns whether that has ended the cycle.
    pub(crate) fn sweep_step(&mut self, work: usize) -> bool {
        self.note_look(0, 0);
        let is_done =
            self.old.sweep_some(work.saturating_mul(8 * SWEEPING_SPEED), self.bytes_to_keep_free());
        if is_done {
            self.enter_phase(Phase::Idle);
            self.plan_next_full_collection();
        }
        self.rebase_meter();
        is_done
    }

    /// Ends any cycle at once, and leaves no cell or shape marked. Marks that it has set so far may be on
    /// what has died since.
    pub(crate) fn abandon_cycle(&mut self) {
        match self.phase() {
            Phase::Idle => return,
            Phase::Marking => {
                self.old.unmark();
                self.shapes.unmark();
                (self.cycle.grey, self.cycle.weak) = (Default::default(), WeakState::default());
                (self.cycle.root_scans, self.cycle.rescan_work) = (0, 0);
            }
            Phase::Sweeping => _ = self.old.sweep_some(usize::MAX, 0),
        }
        self.enter_phase(Phase::Idle);
    }
}
