//! The generational collector.
//!
//! A young collection copies what is alive in the nursery to old space. Its roots are the
//! caller's, the new handles and shapes, and the old cells that the write barrier remembered. A
//! full collection marks both generations, collects the young one, and sweeps. Neither recurses.
//!
//! Marking comes first so that dead old cells keep no young ones alive. In a linked queue they
//! would keep all of them, so where much is copied and little lives on, every collection is full.
//!
//! A large heap is marked and swept in steps instead; see `incremental`. Its marking ends in the same
//! [`Heap::mark`], which then finds little left to do.
//!
//! Code is collected too, but the heap does not know what it is: marking hands each function's
//! code to a [`CodeTracer`], which traces what that code holds.

#![deny(clippy::wildcard_enum_match_arm)]

use super::cycle::Phase;
use super::policy::YoungWork;
use super::weak::WeakState;
use crate::heap::object::dictionary::DictionaryRef;
use crate::heap::value::function::BodyRef;
use std::cell::Cell;
use std::mem::MaybeUninit;
use std::ops::Range;

use crate::heap::value::cell_kind::{AlsoTraces, CellKind};
use crate::heap::{CellRef, CodeRef, CompiledFrames, Heap, Request, ShapeId, Word, flag, layout};

const FEW_WORDS: usize = 8;
const RUN_WORDS: usize = 32;
/// A large vector is scanned in slices that each find this many cells, to keep the work list short.
const SLICE_CELLS: usize = 1024;

/// The part of a full collection that knows about code.
pub(crate) trait CodeTracer {
    fn trace_roots(&mut self, tracer: &mut Tracer<'_>);
    fn trace_code(&mut self, code: CodeRef, tracer: &mut Tracer<'_>);

    /// Returns whether it was not marked yet.
    fn trace_body(&mut self, body: BodyRef, tracer: &mut Tracer<'_>) -> bool;

    /// Traces the caches that hold their values weakly, where those have turned out to be alive.
    /// Returns whether there was one.
    fn trace_live_caches(&mut self, tracer: &mut Tracer<'_>) -> bool;

    /// Has all the code that steps have marked traced again, since it changes with no barrier.
    fn retrace_marked(&mut self, tracer: &mut Tracer<'_>);

    fn marked_count(&self) -> usize;
}

/// What is *grey*: reached, but not scanned yet.
#[derive(Default)]
pub(super) struct Worklist {
    pub(super) cells: Vec<CellRef>,
    /// Words of large cells, and places of dictionaries.
    pub(super) slices: Vec<(CellRef, Range<usize>)>,
    pub(super) code: Vec<CodeRef>,
    pub(super) bodies: Vec<BodyRef>,
}

/// Visits each place that holds a value: keeps the value alive, and updates the place if it moves.
pub(crate) struct Tracer<'h> {
    pub(super) heap: &'h mut Heap,
    is_full: bool,
    /// Whether this is a full collection in a heap that may have weak objects.
    pub(super) has_weakness: bool,
    /// Whether this is a step of marking, after which the guest goes on.
    pub(super) is_step: bool,
    pub(super) weak: WeakState,
    pub(super) grey: Worklist,
    pub(super) visited_roots: usize,
    /// The addresses of the machine code whose frames it has met.
    met_code: crate::arena::Set<usize>,
}

impl Tracer<'_> {
    /// Counts the search for a frame's roots, so that a deep stack gets a nursery to match.
    #[inline]
    pub(crate) fn note_frame(&mut self) {
        self.visited_roots += 8;
    }

    /// For a frame of the machine code at this address: whether what that code holds is still to be traced.
    #[inline]
    pub(crate) fn meets_code(&mut self, address: usize) -> bool {
        self.is_full && self.met_code.insert(address)
    }

    #[inline]
    pub(crate) fn word(&mut self, word: &mut Word) {
        self.visited_roots += 1;
        *word = self.visit(*word);
    }

    #[inline]
    pub(crate) fn cell(&mut self, cell: &Cell<Word>) {
        cell.set(self.visit(cell.get()));
    }

    #[inline]
    pub(crate) fn shape(&mut self, shape: ShapeId) {
        if self.is_full && shape.is_object() && !self.heap.shapes.is_marked(shape) {
            self.mark_shape(shape);
        }
    }

    #[cold]
    fn mark_shape(&mut self, mut shape: ShapeId) {
        while let Some((parent, holds)) = self.heap.shapes.mark(shape) {
            self.visit(holds);
            shape = parent;
        }
    }

    pub(crate) fn code(&mut self, code: CodeRef) {
        if self.is_full && self.grey.code.last() != Some(&code) {
            self.grey.code.push(code);
        }
    }

    pub(crate) fn body(&mut self, body: BodyRef) {
        if self.is_full && self.grey.bodies.last() != Some(&body) {
            self.grey.bodies.push(body);
        }
    }

    pub(crate) fn is_full(&self) -> bool {
        self.is_full
    }

    /// Whether the class that is fixed in this shape, if it has one, has been marked.
    pub(crate) fn is_shape_alive(&self, shape: ShapeId) -> bool {
        !shape.is_object() || self.is_alive(self.heap.shapes.fixed_class(shape))
    }

    /// Marks until nothing more can be reached.
    pub(super) fn finish_marking(&mut self, code: &mut dyn CodeTracer) {
        loop {
            self.drain();
            if let Some(next) = self.grey.code.pop() {
                code.trace_code(next, self);
            } else if let Some(next) = self.grey.bodies.pop() {
                code.trace_body(next, self);
            } else if !self.trace_next_weak() && !code.trace_live_caches(self) {
                return;
            }
        }
    }

    /// Keeps `word` alive, and returns where it now is.
    #[inline(always)]
    pub(crate) fn visit(&mut self, word: Word) -> Word {
        if self.is_full {
            self.mark_word(word);
            return word;
        }
        match word.as_cell() {
            Some(cell) if self.heap.is_young(word) => self.promote_out_of_line(cell),
            _ => word,
        }
    }

    #[inline(always)]
    fn mark_word(&mut self, word: Word) {
        if let Some(cell) = word.as_cell()
            && !cell.has(flag::MARKED)
            && !(self.is_step && self.heap.is_young(word))
        {
            cell.change_flags(flag::MARKED, 0);
            self.grey.cells.push(cell);
        }
    }

    #[inline(never)]
    fn promote_out_of_line(&mut self, cell: CellRef) -> Word {
        self.promote(cell)
    }

    #[inline(always)]
    fn promote(&mut self, cell: CellRef) -> Word {
        if cell.shape() == ShapeId::FORWARDED {
            // SAFETY: forwarding left the copy's word there.
            return unsafe { cell.get(1) };
        }
        let words = cell.extent().0;
        let copy = self.heap.old.allocate(cell.header_bits(), words);
        // SAFETY: both cells have `words` words, at least two. The original is read again only
        // for its forwarding word.
        unsafe {
            if words <= FEW_WORDS {
                // Volatile only so that this short loop does not become a call.
                for index in 1..words {
                    let word = cell.place::<MaybeUninit<u64>>(index).read();
                    copy.place::<MaybeUninit<u64>>(index).write_volatile(word);
                }
            } else {
                cell.place::<u64>(1).copy_to_nonoverlapping(copy.place(1), words - 1);
            }
            cell.set_header(CellRef::header(ShapeId::FORWARDED, 0, 0));
            cell.initialize(1, copy.word());
        }
        self.grey.cells.push(copy);
        copy.word()
    }

    /// Marks what the engine and its host hold.
    pub(super) fn trace_roots(&mut self, code: &mut dyn CodeTracer) {
        self.shape(ShapeId::PLAIN);
        self.visit(self.heap.weakness_rule.map_or(Word::NULL, |rule| rule.key));
        let mut handles = std::mem::take(&mut self.heap.handles);
        let mut finalization = std::mem::take(&mut self.heap.finalization);
        handles.trace(true, self);
        finalization.trace_due(self);
        (self.heap.handles, self.heap.finalization) = (handles, finalization);
        self.trace_active_coroutines();
        code.trace_roots(self);
    }

    pub(crate) fn compiled_frames(&mut self, frames: &mut CompiledFrames) {
        if let Some(maps) = self.heap.stack_maps.as_ref().filter(|_| !frames.is_empty()).cloned() {
            maps.trace_copy(frames, self);
        }
    }

    fn trace_active_coroutines(&mut self) {
        for index in 0..self.heap.active_coroutines.len() {
            self.heap.active_coroutines[index] = self.visit(self.heap.active_coroutines[index]);
        }
    }

    fn drain(&mut self) {
        loop {
            self.drain_cells();
            let Some((cell, rest)) = self.grey.slices.pop() else { return };
            match cell.word().as_dictionary() {
                Some(dictionary) => self.mark_entries(dictionary, rest),
                None => self.scan_runs(cell, rest),
            }
        }
    }

    fn drain_cells(&mut self) {
        if self.is_full {
            while let Some(cell) = self.grey.cells.pop() {
                self.mark_children(cell);
            }
        } else {
            self.copy_descendants();
        }
    }

    /// The inner loop of a young collection.
    fn copy_descendants(&mut self) {
        let (start, size) = (self.heap.nursery.start, self.heap.nursery.size());
        while let Some(cell) = self.grey.cells.pop() {
            let (waiting, values) = (self.grey.cells.len(), cell.extent().1);
            if !cell.shape().is_object() && (values.len() >= RUN_WORDS || !cell.has_only_values()) {
                self.scan(cell);
            } else {
                for index in values {
                    // SAFETY: the index is within `extent`.
                    let word = unsafe { cell.get(index) };
                    if (word.bits() as usize).wrapping_sub(start) < size
                        && let Some(young) = word.as_cell()
                    {
                        // SAFETY: the same, and the copy is old.
                        unsafe { cell.initialize(index, self.promote(young)) };
                    }
                }
                if let Some(object) = cell.word().as_object() {
                    self.heap.note_survivor(object);
                }
            }
            // The first child goes next, so that a tree is copied in the order that walks read it.
            self.grey.cells[waiting..].reverse();
        }
    }

    /// The body of marking's inner loop.
    #[inline(always)]
    pub(super) fn mark_children(&mut self, cell: CellRef) {
        if self.has_weakness && self.scan_weakly(cell) {
            return;
        }
        let values = cell.extent().1;
        if cell.shape().is_object() {
            self.shape(cell.shape());
        } else if values.len() >= RUN_WORDS || !cell.has_only_values() {
            return self.scan(cell);
        }
        // The first child goes next, which reads memory in the order that it was copied.
        for index in values.rev() {
            // SAFETY: the index is within `extent`.
            self.mark_word(unsafe { cell.get(index) });
        }
    }

    /// Traces the ephemerons that wait for this cell. Returns whether it is a weak object, which is
    /// not to be scanned.
    #[inline(never)]
    fn scan_weakly(&mut self, cell: CellRef) -> bool {
        if !self.weak.ephemerons.is_empty() {
            for value in self.weak.ephemerons.swap_remove(&cell.word()).unwrap_or_default() {
                self.visit(value);
            }
        }
        cell.word().as_object().is_some_and(|object| self.defer_if_weak(object))
    }

    pub(super) fn mark_entries(&mut self, dictionary: DictionaryRef, places: Range<usize>) {
        dictionary.for_each_in(places, |place, key, value| {
            if value != Word::HOLE {
                self.visit(key.unwrap_or(Word::NULL));
                self.visit(value);
            } else if let Some(key) = key {
                self.note_cleared_key(dictionary, place, key);
            }
        });
        if let Some(shape) = dictionary.instance_shape.get() {
            self.shape(shape);
        }
    }

    #[inline]
    pub(super) fn scan(&mut self, cell: CellRef) {
        self.scan_values(cell, cell.extent().1);
        if cell.shape().is_object() {
            // As in `CellRef::extent`, the constant spares objects the look-up.
            self.scan_others(cell, const { CellKind::Object.describe().also_traces });
        } else {
            self.scan_others(cell, cell.description().also_traces);
        }
    }

    #[inline(always)]
    fn scan_others(&mut self, cell: CellRef, others: AlsoTraces) {
        match others {
            AlsoTraces::Nothing => {}
            AlsoTraces::Shape => self.shape(cell.shape()),
            AlsoTraces::Code => {
                if let Some(function) = cell.word().as_function() {
                    self.code(function.code());
                }
            }
            AlsoTraces::DictionaryEntries => match cell.word().as_dictionary() {
                Some(dictionary) if self.is_full => {
                    self.mark_entries(dictionary, 0..dictionary.places())
                }
                Some(dictionary) => dictionary.trace_young(self),
                None => {}
            },
            AlsoTraces::HeldHandles => {
                if let Some(owner) = cell.word().as_owner() {
                    owner.trace_held(self);
                }
            }
            AlsoTraces::SuspendedFrames => {
                if let Some(coroutine) = cell.word().as_coroutine() {
                    coroutine.trace(self);
                }
            }
        }
    }

    #[inline]
    pub(super) fn scan_values(&mut self, cell: CellRef, indices: Range<usize>) {
        if indices.len() < RUN_WORDS {
            self.visit_values(cell, indices);
        } else {
            self.scan_runs(cell, indices);
        }
    }

    /// Most large vectors hold only numbers and holes, which this passes over a run at a time.
    #[inline(never)]
    fn scan_runs(&mut self, cell: CellRef, mut indices: Range<usize>) {
        let most_waiting = self.grey.cells.len() + SLICE_CELLS;
        while indices.len() >= RUN_WORDS {
            if self.grey.cells.len() > most_waiting {
                return self.grey.slices.push((cell, indices));
            }
            let run = indices.start..indices.start + RUN_WORDS;
            indices.start = run.end;
            // SAFETY: the indices are within `extent`, and the reference ends before any store.
            if Word::any_is_pointer(unsafe { &*cell.place::<[Word; RUN_WORDS]>(run.start) }) {
                self.visit_values(cell, run);
            }
        }
        self.visit_values(cell, indices);
    }

    #[inline(always)]
    fn visit_values(&mut self, cell: CellRef, indices: Range<usize>) {
        for index in indices {
            // SAFETY: the indices are within `extent`, and `visit` returns no young word.
            unsafe {
                let word = cell.get(index);
                let moved = self.visit(word);
                if moved != word {
                    cell.initialize(index, moved);
                }
            }
        }
    }

    /// Returns how many words it has looked at.
    fn scan_remembered(&mut self, cell: CellRef) -> usize {
        cell.change_flags(flag::NEEDS_BARRIER, flag::REMEMBERED);
        let (values, is_marking) = (cell.extent().1, self.heap.is_marking());
        if !cell.has(flag::CARDED) {
            if is_marking {
                self.note_changed_cell(cell);
            }
            let roots_before = self.visited_roots;
            self.scan(cell);
            if is_marking && cell.has(flag::MARKED) {
                // The step that scans a coroutine again is charged for its frames too.
                self.heap.cycle.rescan_work += self.visited_roots - roots_before;
            }
            return values.len();
        }
        const CARD_WORDS: usize = 1 << layout::CARD_SHIFT;
        let (cards, mut scanned) = (values.end.div_ceil(CARD_WORDS), 0);
        for group in (0..cards).step_by(8) {
            // SAFETY: a carded cell has a card for each of its words, and a multiple of eight of them.
            let marks =
                unsafe { cell.card((group + 7) * CARD_WORDS).cast::<[u8; 8]>().replace([0; 8]) };
            if marks == [0; 8] {
                continue;
            }
            // Cards lie in descending order.
            for (card, _) in (group..).zip(marks.iter().rev()).filter(|(_, mark)| **mark != 0) {
                let first = card * CARD_WORDS;
                let covered = first.max(values.start)..values.end.min(first + CARD_WORDS);
                if is_marking {
                    self.note_changed_card(cell, covered.clone());
                }
                self.scan_values(cell, covered);
                scanned += CARD_WORDS;
            }
        }
        scanned
    }
}

impl CellRef {
    /// Whether it keeps nothing alive but the values in its words.
    #[inline]
    pub(super) fn has_only_values(self) -> bool {
        matches!(self.description().also_traces, AlsoTraces::Nothing)
    }
}

impl Heap {
    pub(super) fn tracer(&mut self, is_full: bool) -> Tracer<'_> {
        Tracer {
            has_weakness: is_full && self.weakness_rule.is_some(),
            is_step: false,
            weak: WeakState::default(),
            heap: self,
            is_full,
            grey: Worklist::default(),
            visited_roots: 0,
            met_code: Default::default(),
        }
    }

    /// A tracer that takes over what the cycle, if there is one, has left to do.
    pub(super) fn marking_tracer(&mut self, is_step: bool) -> Tracer<'_> {
        let (grey, weak) =
            (std::mem::take(&mut self.cycle.grey), std::mem::take(&mut self.cycle.weak));
        Tracer { is_step, grey, weak, ..self.tracer(true) }
    }

    /// Empties the nursery.
    ///
    /// # Safety
    /// `roots` must show the tracer every place outside the heap whose word may be young and is
    /// used again.
    pub(crate) unsafe fn collect_young(&mut self, roots: impl FnOnce(&mut Tracer<'_>)) {
        self.note_look(0, 0);
        self.unkept_text = None;
        let (old_bytes, used_bytes) = (self.old.bytes, self.used_bytes());
        let (remembered, mut handles) =
            (std::mem::take(&mut self.remembered), std::mem::take(&mut self.handles));
        let mut finalization = std::mem::take(&mut self.finalization);
        let overflowed_cells = std::mem::take(&mut self.policy.overflowed_cells);
        let mut tracer = self.tracer(false);
        roots(&mut tracer);
        handles.trace(false, &mut tracer);
        tracer.trace_active_coroutines();
        finalization.trace_young(&mut tracer);
        while let Some((shape, class)) = tracer.heap.shapes.pop_young_class() {
            let class = tracer.visit(class);
            tracer.heap.shapes.move_class(shape, class);
            if tracer.heap.is_marking() && tracer.heap.shapes.is_marked(shape) {
                tracer.heap.shade(class);
            }
        }
        let (overflowed, stored_in) = remembered.split_at(overflowed_cells.min(remembered.len()));
        for &cell in overflowed {
            tracer.scan_remembered(cell);
        }
        tracer.drain();
        let bytes_with_roots = tracer.heap.old.bytes;
        let scanned: usize = stored_in.iter().map(|&cell| tracer.scan_remembered(cell)).sum();
        let stored_cells = tracer.grey.cells.len();
        tracer.drain();
        let stored_work = tracer.heap.old.bytes - bytes_with_roots + scanned * 2;
        let root_bytes = tracer.visited_roots * 8;
        (self.handles, self.finalization) = (handles, finalization);
        self.identities.follow_promotions();
        if !self.is_marked {
            self.policy.promoted_bytes = self.old.bytes - old_bytes;
        }
        let work = YoungWork {
            promoted: self.old.bytes - old_bytes,
            roots: root_bytes,
            stored: stored_work,
            stored_cells,
        };
        self.finalize_young_owners();
        self.restart_nursery(work);
        self.note_freed(used_bytes);
        self.collections += 1;
        self.rebase_meter();
        self.control.take(Request::Collect);
    }

    fn finalize_young_owners(&mut self) {
        for cell in self.young_owners.drain(..) {
            // SAFETY: a forwarded cell names its copy, which took over the data. Any other is dead.
            unsafe {
                if cell.shape() == ShapeId::FORWARDED {
                    self.old.bytes += cell.get(1).as_cell().map_or(0, CellRef::owned_bytes);
                } else {
                    cell.finalize();
                }
            }
        }
    }

    /// Makes a cell grey, unless it is marked. It must be old.
    fn shade(&mut self, word: Word) {
        if let Some(cell) = word.as_cell().filter(|cell| !cell.has(flag::MARKED)) {
            cell.change_flags(flag::MARKED, 0);
            self.cycle.grey.cells.push(cell);
        }
    }

    /// Marks all that is alive, in one pause. This begins a full collection, or is a cycle's final pause.
    ///
    /// # Safety
    /// `code` must trace every word and shape that is used again, and [`Self::end_marking`] must follow.
    /// In a cycle, [`Self::collect_young`] must come right before this, and otherwise between the two.
    /// Nothing else may happen in between.
    pub(crate) unsafe fn mark(&mut self, code: &mut dyn CodeTracer) {
        assert!(self.phase() != Phase::Sweeping);
        let is_cycle = self.is_marking();
        let scanned_owners = self.loosen_held_handles();
        let mut tracer = self.marking_tracer(false);
        if is_cycle {
            code.retrace_marked(&mut tracer);
            tracer.retrace_weak_objects();
            scanned_owners.iter().for_each(|owner| owner.trace_held(&mut tracer));
        }
        tracer.trace_roots(code);
        tracer.finish_marking(code);
        // A finalizer finds its object gone from weak values, but still among weak keys.
        tracer.clear_weak_entries(false);
        let mut finalization = std::mem::take(&mut tracer.heap.finalization);
        let has_finalizers = finalization.resurrect(&mut tracer);
        tracer.finish_marking(code);
        tracer.clear_weak_entries(true);
        tracer.bury_dead_keys();
        if has_finalizers || tracer.weak.has_cleared {
            self.control.request(Request::Finalize);
        }
        (self.finalization, self.is_marked) = (finalization, true);
        self.release_held_handles();
        self.remembered.retain(|cell| cell.has(flag::MARKED));
        if cfg!(debug_assertions) && is_cycle {
            self.verify_marking(code);
        }
    }

    /// Frees the shapes and symbols that are not marked, and the cells too: at once, or in a cycle by the
    /// steps that follow. Nothing can reach those any more.
    ///
    /// # Safety
    /// See [`Self::mark`].
    pub(crate) unsafe fn end_marking(&mut self) {
        self.is_marked = false;
        self.symbols.sweep();
        self.identities.sweep();
        self.shapes.sweep();
        self.forget_key_lists();
        self.field_cache.clear();
        self.old.begin_sweep();
        self.full_collections += 1;
        if self.is_marking() {
            self.incremental_collections += 1;
            (self.cycle.root_scans, self.cycle.rescan_work) = (0, 0);
            self.enter_phase(Phase::Sweeping);
            return self.rebase_meter();
        }
        self.old.sweep_some(usize::MAX, 0);
        if cfg!(debug_assertions) {
            self.verify();
        }
        self.control.take(Request::Collect);
    }

    /// Ends a full collection, once the dead code has been freed too. `has_temporaries` tells that a
    /// call is under way.
    pub(crate) fn finish_collection(&mut self, has_temporaries: bool) {
        self.review_budget(has_temporaries);
        self.plan_next_full_collection();
        self.rebase_meter();
    }
}
