//! The space whose cells never move.
//!
//! Small cells are bump-allocated in the free runs of chunks. Every word of a chunk belongs to a
//! cell or a gap, the run in use excepted, so sweeping can walk it. Large cells have a block each.

use std::ops::Range;

use super::block::Block;
use crate::heap::{CellRef, ShapeId, flag, layout};

const LARGE_WORDS: usize = 512;
/// Cells above this size take only long runs, so that they do not skip many short ones.
const SMALL_WORDS: usize = 32;
const MIN_RUN_BYTES: usize = 32;
const CHUNK_BYTES: Range<usize> = LARGE_WORDS * 8..256 << 10;

#[derive(Default)]
pub(in crate::heap) struct OldSpace {
    chunks: Vec<Block>,
    large: Vec<(Block, CellRef)>,
    /// The runs in use for small and for medium cells.
    current: [Range<usize>; 2],
    short_runs: Vec<Range<usize>>,
    long_runs: Vec<Range<usize>>,
    /// Bytes alive at the last sweep or allocated since, with the Rust data that they own.
    pub(in crate::heap) bytes: usize,
    /// The size of all the runs that are not in use, and of the gaps that are too short to be runs.
    spare_bytes: usize,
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
            self.take_run(class);
        }
        let address = self.current[class].start;
        self.current[class].start += words * 8;
        // SAFETY: the run had space for the cell.
        unsafe { new_cell(address, header, 0) }
    }

    #[cold]
    fn take_run(&mut self, class: usize) {
        let short = if class == 0 { self.short_runs.pop() } else { None };
        let run = short.or_else(|| self.long_runs.pop()).unwrap_or_else(|| {
            let bytes = (self.bytes / 2).next_power_of_two();
            let chunk = Block::new(bytes.clamp(CHUNK_BYTES.start, CHUNK_BYTES.end));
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

    #[cold]
    fn allocate_large(&mut self, header: u64, words: usize) -> CellRef {
        let is_vector = CellRef::header_shape(header) == ShapeId::VECTOR;
        // The elements start at a multiple of 16, so no sparse key is a cache line from its value.
        let cards =
            if is_vector { (words >> layout::CARD_SHIFT).next_multiple_of(16) + 8 } else { 0 };
        let block = Block::new(cards + words * 8);
        // SAFETY: the block holds the cards and then the cell.
        let cell = unsafe {
            std::ptr::with_exposed_provenance_mut::<u8>(block.start).write_bytes(0, cards);
            new_cell(block.start + cards, header, if is_vector { flag::CARDED } else { 0 })
        };
        self.large.push((block, cell));
        cell
    }

    /// Finalizes and frees the cells that are not marked, and unmarks the rest.
    pub(in crate::heap) fn sweep(&mut self) {
        std::mem::take(&mut self.current).iter().for_each(write_gap);
        self.short_runs.clear();
        self.long_runs.clear();
        let mut bytes = 0;
        let mut survives = |cell: CellRef, words: usize| {
            let is_marked = cell.shape() != ShapeId::GAP && cell.has(flag::MARKED);
            if is_marked {
                cell.change_flags(0, flag::MARKED);
                bytes += words * 8 + cell.owned_bytes();
            } else {
                // SAFETY: marking did not reach the cell, and it becomes part of a gap.
                unsafe { cell.finalize() };
            }
            is_marked
        };
        self.large.retain(|&(_, cell)| survives(cell, cell.extent().0));
        self.spare_bytes = 0;
        let mut add_run = |run: Range<usize>| {
            self.spare_bytes += run.len();
            write_gap(&run);
            if run.len() >= LARGE_WORDS * 8 {
                self.long_runs.push(run);
            } else if run.len() >= MIN_RUN_BYTES {
                self.short_runs.push(run);
            }
        };
        self.chunks.retain(|chunk| {
            let mut free_from = chunk.start;
            for (cell, words) in cells_in(chunk) {
                if survives(cell, words) {
                    add_run(free_from..cell.address());
                    free_from = cell.address() + words * 8;
                }
            }
            let is_used = free_from != chunk.start;
            if is_used {
                add_run(free_from..chunk.end);
            }
            is_used
        });
        self.bytes = bytes;
    }

    /// The memory of chunks that holds no cell.
    pub(in crate::heap) fn free_bytes(&self) -> usize {
        self.spare_bytes + self.current[0].len() + self.current[1].len()
    }

    /// Every cell, dead or alive.
    pub(in crate::heap) fn cells(&self) -> impl Iterator<Item = CellRef> {
        self.current.iter().for_each(write_gap);
        let small = self.chunks.iter().flat_map(cells_in).map(|(cell, _)| cell);
        let large = self.large.iter().map(|&(_, cell)| cell);
        small.filter(|cell| cell.shape() != ShapeId::GAP).chain(large)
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

fn write_gap(run: &Range<usize>) {
    if !run.is_empty() {
        let header = u64::from(ShapeId::GAP.bits()) | (run.len() as u64 / 8) << 32;
        // SAFETY: the run is free memory of a chunk, at least a word long.
        unsafe { CellRef::at(run.start).set_header(header) }
    }
}
