//! Allocation in the nursery, and the write barrier.

use std::sync::atomic::Ordering::Relaxed;

use super::block::Block;
use crate::heap::{CellRef, Heap, Request, ShapeId, Word, flag, layout};

pub(in crate::heap) type Nursery = Block;

const FIRST_NURSERY_BYTES: usize = 1 << 10;
const MAX_EXTENSIBLE_WORDS: usize = 1 << 29;

impl Heap {
    /// A cell of `words` words with this header. The caller fills in the rest before the next
    /// safepoint, and needs no barrier to do so.
    #[inline]
    pub(in crate::heap) fn allocate(&mut self, header: u64, words: usize) -> CellRef {
        let top = self.control.nursery_top.load(Relaxed);
        if top + words * 8 > self.control.nursery_end.load(Relaxed) {
            return self.allocate_slowly(header, words);
        }
        // SAFETY: just checked, and the caller fills the cell.
        unsafe { self.bump(header, words) }
    }

    /// Where the next cell will start, if the nursery has this many words left.
    #[inline]
    pub(in crate::heap) fn free_words(&self, words: usize) -> Option<*mut u64> {
        let top = self.control.nursery_top.load(Relaxed);
        let fits = top + words * 8 <= self.control.nursery_end.load(Relaxed);
        fits.then(|| std::ptr::with_exposed_provenance_mut(top))
    }

    /// # Safety
    /// The nursery must have space for the cell, which must be filled before the next safepoint.
    #[inline]
    pub(in crate::heap) unsafe fn bump(&mut self, header: u64, words: usize) -> CellRef {
        let top = self.control.nursery_top.load(Relaxed);
        self.control.nursery_top.store(top + words * 8, Relaxed);
        // SAFETY: passed on to the caller.
        unsafe {
            let cell = CellRef::at(top);
            cell.set_header(header);
            cell
        }
    }

    /// Gives the newest cell of the nursery `more` words, if there is space. Returns whether it did.
    ///
    /// # Safety
    /// The cell must have `words` words. Before the next safepoint the new ones must be filled, and
    /// the cell must tell its new size.
    #[inline]
    pub(in crate::heap) unsafe fn extend_newest(
        &mut self,
        cell: CellRef,
        words: usize,
        more: usize,
    ) -> bool {
        let end = cell.address() + words * 8;
        let extends = self.is_young(cell.word())
            && self.free_words(more).is_some_and(|free| free.addr() == end);
        if extends {
            self.control.nursery_top.store(end + more * 8, Relaxed);
        }
        extends
    }

    /// For the cells that machine code lays out itself.
    ///
    /// # Safety
    /// `words` must be the size that the header implies, and the caller must fill the cell as the
    /// header says before the next safepoint.
    pub(crate) unsafe fn blank_cell(&mut self, header: u64, words: usize) -> CellRef {
        self.allocate(header, words)
    }

    #[cold]
    fn allocate_slowly(&mut self, header: u64, words: usize) -> CellRef {
        if self.nursery.size() == 0 {
            self.reset_nursery(FIRST_NURSERY_BYTES);
        }
        if self.policy.stress_is_due() {
            self.control.request(Request::Collect);
        }
        if self.used_bytes() + words * 8 > self.budget.allowed() {
            self.control.request(Request::Collect);
        }
        self.request_step_if_due(words * 8);
        if self.control.nursery_top.load(Relaxed) + words * 8 <= self.nursery.end {
            // SAFETY: as in `allocate`.
            return unsafe { self.bump(header, words) };
        }
        if !self.control.is_requested(Request::Collect) {
            self.control.request(Request::Collect);
        }
        self.policy.note_overflow(words * 8);
        let cell = self.allocate_old(header, words);
        self.remember_new(cell, words);
        cell
    }

    /// As [`Self::allocate`], for a vector that [`Self::extend_old`] can grow. `None` if there can be none.
    #[cold]
    pub(in crate::heap) fn allocate_extensible(
        &mut self,
        header: u64,
        words: usize,
    ) -> Option<CellRef> {
        let most_words = (self.max_bytes() / 8).min(MAX_EXTENSIBLE_WORDS);
        let cell = self.old.allocate_extensible(header, words, most_words)?;
        self.count_allocation(words * 8);
        self.note_growth();
        self.remember_new(cell, words);
        Some(cell)
    }

    /// As [`Self::extend_newest`], for such a vector.
    ///
    /// # Safety
    /// The same, and the new words must be filled with no pointers.
    #[cold]
    pub(in crate::heap) unsafe fn extend_old(
        &mut self,
        cell: CellRef,
        words: usize,
        more: usize,
    ) -> bool {
        let extends = self.old.extend(cell, words, more);
        if extends {
            self.count_allocation(more * 8);
            self.note_growth();
        }
        extends
    }

    /// Lets a new cell in old space be filled with no barrier.
    fn remember_new(&mut self, cell: CellRef, words: usize) {
        if cell.has(flag::CARDED) {
            for index in (0..words).step_by(1 << layout::CARD_SHIFT) {
                cell.mark_card(index);
            }
        }
        self.add_to_remembered(cell);
        let last = self.remembered.len() - 1;
        self.remembered.swap(self.policy.overflowed_cells.min(last), last);
        self.policy.overflowed_cells += 1;
    }

    /// A cell that never moves. The caller must not fill it with young pointers.
    pub(in crate::heap) fn allocate_old(&mut self, header: u64, words: usize) -> CellRef {
        let cell = self.old.allocate(header, words);
        self.count_allocation(words * 8);
        self.note_growth();
        cell
    }

    /// A cell that owns `data`, and is charged for the memory that this keeps alive.
    pub(in crate::heap) fn allocate_owner<T>(&mut self, shape: ShapeId, data: T) -> CellRef {
        let cell = self.allocate(CellRef::header(shape, 0, 0), CellRef::owner_size::<T>());
        // SAFETY: the cell was sized for a `T`, and `CellRef::finalize` knows the shape's type.
        unsafe { cell.place::<T>(1).write(data) };
        if self.is_young(cell.word()) {
            self.young_owners.push(cell);
        }
        self.charge(cell, cell.owned_bytes());
        cell
    }

    /// Counts `bytes` of Rust's memory that `owner` now keeps alive.
    pub(in crate::heap) fn charge(&mut self, owner: CellRef, bytes: usize) {
        if self.is_young(owner.word()) {
            self.policy.young_owned_bytes += bytes;
        } else {
            self.old.bytes += bytes;
        }
        if self.policy.young_owned_bytes > self.nursery.size() {
            self.control.request(Request::Collect);
        }
        self.count_owned(bytes);
        self.note_growth();
    }

    /// Brings the next full collection nearer, for memory that only one frees but that does not
    /// count toward the limit, such as the code of the host's own programs.
    pub(crate) fn add_pressure(&mut self, bytes: usize) {
        self.policy.pressure_bytes += bytes;
        self.count_owned(bytes);
        self.note_growth();
    }

    /// Empties the nursery and gives it this size.
    pub(in crate::heap) fn reset_nursery(&mut self, bytes: usize) {
        self.carry_pace_over();
        if bytes != self.nursery.size() {
            std::mem::take(&mut self.nursery).release();
            self.nursery = Block::new(bytes);
        }
        self.control.nursery_top.store(self.nursery.start, Relaxed);
        self.policy.last_call_at = usize::MAX;
        self.aim_barrier();
        self.limit_nursery();
    }

    /// Tells machine code which stores to list, as [`Self::is_watched`] does.
    pub(super) fn aim_barrier(&mut self) {
        let (start, size) = if self.is_marking() {
            (0, usize::MAX)
        } else {
            (self.nursery.start, self.nursery.size())
        };
        self.control.watched_start.store(start, Relaxed);
        self.control.watched_size.store(size, Relaxed);
    }

    /// Whether the collector must hear that an old cell has taken this value.
    #[inline]
    pub(in crate::heap) fn is_watched(&self, word: Word) -> bool {
        word.is_pointer() && (self.is_young(word) || self.is_marking())
    }

    #[inline]
    pub(crate) fn is_young(&self, word: Word) -> bool {
        (word.bits() as usize).wrapping_sub(self.nursery.start) < self.nursery.size()
            && word.is_pointer()
    }

    /// Stores with the write barrier.
    ///
    /// # Safety
    /// Word `index` must be one of the cell's values.
    #[inline]
    pub(in crate::heap) unsafe fn store(&mut self, cell: CellRef, index: usize, value: Word) {
        // SAFETY: passed on to the caller; the barrier follows.
        unsafe { cell.place::<Word>(index).write(value) };
        if cell.has(flag::NEEDS_BARRIER) && self.is_watched(value) {
            self.remember_store(cell, index);
        }
    }

    #[inline(never)]
    fn remember_store(&mut self, cell: CellRef, index: usize) {
        if !cell.has(flag::CARDED) || cell.mark_card(index) {
            self.remember(cell);
        }
    }

    /// The barrier for a change that only marking cares about, such as of a shape.
    #[inline]
    pub(in crate::heap) fn remember_if_marked(&mut self, cell: CellRef) {
        if cell.has(flag::MARKED) {
            std::hint::cold_path();
            self.remember(cell);
        }
    }

    /// Adds an old cell to the remembered set. The next young collection scans it, or just its
    /// marked cards. While marking, this must be called for each card that becomes marked.
    pub(crate) fn remember(&mut self, cell: CellRef) {
        if self.is_marking() {
            if cell.has(flag::CARDED) {
                self.count_dirty(1 << layout::CARD_SHIFT);
            } else if !cell.has(flag::REMEMBERED) {
                self.count_dirty(cell.extent().0);
            }
        }
        self.add_to_remembered(cell);
    }

    /// This reads only the header, so the cell may still be blank.
    #[inline]
    fn add_to_remembered(&mut self, cell: CellRef) {
        if !cell.has(flag::REMEMBERED) {
            let cleared = if cell.has(flag::CARDED) { 0 } else { flag::NEEDS_BARRIER };
            cell.change_flags(flag::REMEMBERED, cleared);
            self.remembered.push(cell);
        }
    }
}

impl CellRef {
    /// The card of a carded cell that covers word `index`.
    pub(in crate::heap) fn card(self, index: usize) -> *mut u8 {
        self.place::<u8>(0).wrapping_sub(1 + (index >> layout::CARD_SHIFT))
    }

    /// For a new cell whose first words are copies of `source`'s, and the rest no pointers: unmarks
    /// the cards that cannot cover a young word.
    #[cold]
    pub(in crate::heap) fn inherit_cards(self, source: Self, copied_words: usize) {
        assert!(self.has(flag::CARDED) && copied_words <= source.extent().0);
        for index in (0..self.extent().0).step_by(1 << layout::CARD_SHIFT) {
            // SAFETY: a carded cell has a card for each of its words.
            unsafe {
                let is_marked = index < copied_words
                    && (!source.has(flag::CARDED) || source.card(index).read() != 0);
                self.card(index).write(is_marked.into());
            }
        }
    }

    /// Returns whether it was unmarked. If not, the cell is remembered already.
    fn mark_card(self, index: usize) -> bool {
        debug_assert!(self.has(flag::CARDED));
        // SAFETY: `OldSpace::allocate_large` put a card for every word below the header.
        unsafe { self.card(index).replace(1) == 0 }
    }
}
