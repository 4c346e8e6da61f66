//! The space whose cells never move.
//!
//! Small cells are bump-allocated in the free runs of chunks. Every word of a chunk belongs to a
//! cell or a gap, the run in use excepted, so sweeping can walk it. Large cells have a block each.
//!
//! Sweeping is lazy. Cells are allocated only in memory that has been swept or is new, so they start
//! unmarked in every phase.

use std::ops::Range;

use super::block::{Block, discard_pages, populate};
use super::free_runs::{FreeRuns, RUN_HEAD_BYTES, write_gap};
use super::reserve::Reserve;
use crate::arena::Map;
use crate::heap::{CellRef, ShapeId, Word, flag, layout};

const LARGE_WORDS: usize = 512;
/// Cells above this size take only long runs, so that they do not skip many short ones.
const SMALL_WORDS: usize = 32;
const MIN_RUN_BYTES: usize = 32;
const MIN_DISCARDED_BYTES: usize = 16 << 10;
/// A new chunk is about this part of the heap.
const CHUNKS_PER_HEAP: usize = 24;
const MIN_CHUNK_BYTES: usize = 1 << 10;
const MAX_CHUNK_BYTES: usize = 256 << 10;

#[derive(Default)]
pub(in crate::heap) struct OldSpace {
    chunks: Vec<Block>,
    large: Vec<(Block, CellRef)>,
    /// The memory of the large cells that can grow in place, with the most words that each can have. Their
    /// blocks are empty.
    reserves: Map<Word, (Reserve, usize)>,
    /// The runs in use for small and for medium cells.
    current: [Range<usize>; 2],
    short_runs: FreeRuns,
    long_runs: FreeRuns,
    /// Bytes alive at the last sweep or allocated since, with the Rust data that they own.
    pub(in crate::heap) bytes: usize,
    /// The size of all the runs that are not in use, and of the gaps that are too short to be runs.
    spare_bytes: usize,
    unswept_chunks: Vec<Block>,
    unswept_large: Vec<(Block, CellRef)>,
    /// The part of `bytes` that sweeping has yet to count again.
    unswept_bytes: usize,
    /// What the latest sweep has found alive.
    pub(in crate::heap) surviving_bytes: usize,
    /// What sweeps have freed since the latest [`Self::release`].
    freed_bytes: usize,
}

impl OldSpace {
    #[inline]
    pub(in crate::heap) fn allocate(&mut self, header: u64, words: usize) -> CellRef {
        self.bytes += words * 8;
        if words > LARGE_WORDS {
            return self.allocate_large(header, words);
        }
        let class = usize::from(words > SMALL_WORDS);
        while self.current[class].len() < words * 8 {
            self.take_run(class, words);
        }
        let address = self.current[class].start;
        self.current[class].start += words * 8;
        // SAFETY: the run had space for the cell.
        unsafe { new_cell(address, header, 0) }
    }

    #[cold]
    fn take_run(&mut self, class: usize, words: usize) {
        let short = if class == 0 { self.short_runs.pop() } else { None };
        let run = short.or_else(|| self.long_runs.pop()).unwrap_or_else(|| {
            let chunk = Block::new(self.chunk_bytes_for(words));
            if chunk.size() == MAX_CHUNK_BYTES {
                populate(chunk.start..chunk.end);
            }
            let run = chunk.start..chunk.end;
            self.spare_bytes += run.len();
            self.chunks.push(chunk);
            run
        });
        self.spare_bytes -= run.len();
        let rest = std::mem::replace(&mut self.current[class], run);
        self.spare_bytes += rest.len();
        write_gap(&rest);
    }

    /// In a small heap a medium cell gets a chunk that just holds it, which is freed when the cell dies.
    fn chunk_bytes_for(&self, words: usize) -> usize {
        let share = (self.bytes / CHUNKS_PER_HEAP).next_power_of_two();
        if words > SMALL_WORDS && share <= LARGE_WORDS * 8 {
            return words * 8;
        }
        share.clamp(MIN_CHUNK_BYTES, MAX_CHUNK_BYTES)
    }

    #[cold]
    fn allocate_large(&mut self, header: u64, words: usize) -> CellRef {
        let is_vector = CellRef::header_shape(header) == ShapeId::VECTOR;
        let cards = if is_vector { card_bytes(words) } else { 0 };
        let block = Block::new(cards + words * 8);
        // SAFETY: the block holds the cards and then the cell.
        let cell = unsafe {
            std::ptr::with_exposed_provenance_mut::<u8>(block.start).write_bytes(0, cards);
            new_cell(block.start + cards, header, if is_vector { flag::CARDED } else { 0 })
        };
        self.large.push((block, cell));
        cell
    }

    /// A vector that can grow in place up to `most_words`, if there is address space for that.
    pub(in crate::heap) fn allocate_extensible(
        &mut self,
        header: u64,
        words: usize,
        most_words: usize,
    ) -> Option<CellRef> {
        let mut reserve = Reserve::new(card_bytes(most_words), most_words * 8)?;
        if words > most_words || !reserve.commit(words * 8) {
            return None;
        }
        // SAFETY: the cell's memory and its cards have been committed.
        let cell = unsafe { new_cell(reserve.cell_address, header, flag::CARDED) };
        self.bytes += words * 8;
        self.large.push((Block::default(), cell));
        self.reserves.insert(cell.word(), (reserve, most_words));
        Some(cell)
    }

    pub(in crate::heap) fn can_extend(&self, cell: CellRef, words: usize) -> bool {
        self.reserves.get(&cell.word()).is_some_and(|&(_, most)| words <= most)
    }

    /// Gives a cell of `words` words `more`, if it can. The caller must fill them, and update its size.
    pub(in crate::heap) fn extend(&mut self, cell: CellRef, words: usize, more: usize) -> bool {
        let extends = self.can_extend(cell, words + more)
            && self.reserves[&cell.word()].0.commit((words + more) * 8);
        if extends {
            self.bytes += more * 8;
        }
        extends
    }

    /// To be called when marking has ended. All that is not marked now will be freed.
    pub(in crate::heap) fn begin_sweep(&mut self) {
        for run in std::mem::take(&mut self.current) {
            self.spare_bytes += run.len();
            write_gap(&run);
        }
        (self.short_runs, self.long_runs) = Default::default();
        self.unswept_chunks.append(&mut self.chunks);
        self.unswept_large.append(&mut self.large);
        (self.unswept_bytes, self.surviving_bytes) = (self.bytes, 0);
    }

    /// Sweeps about `budget` bytes, and keeps empty chunks while less than `reserve` is free. Returns whether
    /// nothing is left.
    pub(in crate::heap) fn sweep_some(&mut self, mut budget: usize, reserve: usize) -> bool {
        let mut swept = Swept::default();
        while budget > 0 {
            let cost = if let Some((block, cell)) = self.unswept_large.pop() {
                let words = cell.extent().0;
                if swept.sweep(cell, words) {
                    self.large.push((block, cell));
                    LARGE_WORDS
                } else {
                    self.reserves.swap_remove(&cell.word());
                    // Only freeing takes time that grows with the size.
                    words * 2
                }
            } else if let Some(chunk) = self.unswept_chunks.pop() {
                let size = chunk.size();
                self.sweep_chunk(chunk, reserve, &mut swept);
                size
            } else {
                break;
            };
            budget = budget.saturating_sub(cost);
        }
        let is_done = self.unswept_large.is_empty() && self.unswept_chunks.is_empty();
        if is_done {
            (self.unswept_large, self.unswept_chunks) = Default::default();
        }
        // Rust data may have shrunk since it was counted, so the last step settles the difference.
        let counted = if is_done { usize::MAX } else { swept.alive + swept.dead };
        let counted = counted.min(self.unswept_bytes);
        self.unswept_bytes -= counted;
        self.bytes = self.bytes - counted + swept.alive;
        self.surviving_bytes += swept.alive;
        self.freed_bytes = self.freed_bytes.saturating_add(swept.dead);
        is_done
    }

    fn sweep_chunk(&mut self, chunk: Block, reserve: usize, swept: &mut Swept) {
        let mut free_from = chunk.start;
        for (cell, words) in cells_in(&chunk) {
            if cell.shape() == ShapeId::GAP {
                self.spare_bytes -= words * 8;
            } else if swept.sweep(cell, words) {
                if free_from != cell.address() {
                    self.add_run(free_from..cell.address());
                }
                free_from = cell.address() + words * 8;
            }
        }
        if free_from != chunk.start || self.spare_bytes < reserve {
            self.add_run(free_from..chunk.end);
            self.chunks.push(chunk);
        }
    }

    fn add_run(&mut self, run: Range<usize>) {
        self.spare_bytes += run.len();
        write_gap(&run);
        if run.len() >= MIN_RUN_BYTES {
            let is_long = run.len() >= LARGE_WORDS * 8;
            let runs = if is_long { &mut self.long_runs } else { &mut self.short_runs };
            // SAFETY: it is a long enough gap. Its chunk stays until the next sweep, which forgets all runs.
            unsafe { runs.push(run) };
        }
    }

    pub(in crate::heap) fn unmark(&mut self) {
        for cell in self.cells() {
            cell.change_flags(0, flag::MARKED);
        }
    }

    /// Gives back the pages of long free runs. Returns how much sweeps have freed since the last call.
    pub(in crate::heap) fn release(&mut self) -> usize {
        for run in self.long_runs.iter().filter(|run| run.len() >= MIN_DISCARDED_BYTES) {
            // SAFETY: a free run is part of a chunk, and only its head is read.
            unsafe { discard_pages(run.start + RUN_HEAD_BYTES..run.end) };
        }
        std::mem::take(&mut self.freed_bytes)
    }

    /// The memory of chunks that holds no cell.
    pub(in crate::heap) fn free_bytes(&self) -> usize {
        self.spare_bytes + self.current[0].len() + self.current[1].len()
    }

    /// Every cell, dead or alive.
    pub(in crate::heap) fn cells(&self) -> impl Iterator<Item = CellRef> {
        self.current.iter().for_each(write_gap);
        let chunks = self.chunks.iter().chain(&self.unswept_chunks);
        let small = chunks.flat_map(cells_in).map(|(cell, _)| cell);
        let large = self.large.iter().chain(&self.unswept_large).map(|&(_, cell)| cell);
        small.filter(|cell| cell.shape() != ShapeId::GAP).chain(large)
    }
}

/// The elements then start at a multiple of 16, so no sparse key is a cache line from its value.
fn card_bytes(words: usize) -> usize {
    (words >> layout::CARD_SHIFT).next_multiple_of(16) + 8
}

/// What has been swept, in bytes, with the Rust data that the cells own.
#[derive(Default)]
struct Swept {
    alive: usize,
    dead: usize,
}

impl Swept {
    /// Unmarks a cell, or finalizes it if it is not marked. Returns whether it lives on.
    #[inline(always)]
    fn sweep(&mut self, cell: CellRef, words: usize) -> bool {
        // Most cells are objects, which own nothing.
        let (is_marked, may_own) = (cell.has(flag::MARKED), !cell.shape().is_object());
        let bytes = words * 8 + if may_own { cell.owned_bytes() } else { 0 };
        if is_marked {
            cell.change_flags(0, flag::MARKED);
            self.alive += bytes;
        } else {
            if may_own {
                // SAFETY: marking did not reach the cell, and its memory is about to be freed.
                unsafe { cell.finalize() };
            }
            self.dead += bytes;
        }
        is_marked
    }
}

/// # Safety
/// There must be space for the cell at `address`.
#[inline]
unsafe fn new_cell(address: usize, header: u64, flags: u8) -> CellRef {
    // SAFETY: passed on to the caller, whose own caller fills the cell.
    let cell = unsafe { CellRef::at(address) };
    // SAFETY: as above.
    unsafe { cell.set_header(header) };
    cell.change_flags(flag::NEEDS_BARRIER | flags, 0);
    cell
}

/// The cells and gaps of a chunk with no run in use, with their sizes in words.
fn cells_in(chunk: &Block) -> impl Iterator<Item = (CellRef, usize)> + use<> {
    let (mut address, end) = (chunk.start, chunk.end);
    std::iter::from_fn(move || {
        // SAFETY: a cell or gap starts where the last one ended.
        let cell = (address < end).then(|| unsafe { CellRef::at(address) })?;
        let words = cell.extent().0;
        address += words * 8;
        Some((cell, words))
    })
}
