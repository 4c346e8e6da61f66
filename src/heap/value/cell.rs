//! The layout of heap cells.
//!
//! A cell is a header word and at least one more. The header has a shape in its low half, and
//! above that a byte of flags, an object's `room` for inline properties, and 16 `extra` bits. The
//! shape tells the [`CellKind`], which says what follows the header.

#![deny(clippy::wildcard_enum_match_arm)]

use std::ops::Range;
use std::ptr::NonNull;

use super::cell_kind::{CellKind, Description, Tail};
use crate::heap::{ShapeId, Word};

/// Word indices within cells, and byte offsets within the header.
pub(crate) mod layout {
    pub(crate) const FLAGS_BYTE: usize = 4;
    pub(crate) const ROOM_BYTE: usize = 5;
    pub(crate) const EXTRA_BYTE: usize = 6;
    /// The one word of a variable, a boxed number or an undefined function, or where Rust data starts.
    pub(crate) const PAYLOAD: usize = 1;
    pub(crate) const OBJECT_VECTOR: usize = 1;
    pub(crate) const OBJECT_SLOTS: usize = 2;
    pub(crate) const VECTOR_CAPACITY: usize = 1;
    pub(crate) const VECTOR_OVERFLOW: usize = 2;
    pub(crate) const VECTOR_DICTIONARY: usize = 3;
    pub(crate) const VECTOR_SPARSE: usize = 4;
    pub(crate) const VECTOR_ELEMENTS: usize = 5;
    /// The vector that is a table of sparse elements has counts in place of its links.
    pub(crate) const SPARSE_LENGTH: usize = VECTOR_OVERFLOW;
    pub(crate) const SPARSE_ADDITIONS: usize = VECTOR_DICTIONARY;
    pub(crate) const SPARSE_ALLOWANCE: usize = VECTOR_SPARSE;
    pub(crate) const TUPLE_LENGTH: usize = VECTOR_CAPACITY;
    pub(crate) const TUPLE_VALUES: usize = 2;

    pub(crate) const FUNCTION_CODE: usize = 1;
    pub(crate) const FUNCTION_CAPTURES: usize = 2;
    pub(crate) const STRING_LENGTH: usize = 1;
    pub(crate) const STRING_BYTES: usize = 2;
    pub(crate) const ROPE_LEFT: usize = 2;
    pub(crate) const ROPE_RIGHT: usize = 3;
    /// A card covers `1 << CARD_SHIFT` words. Card `n` is the byte `n + 1` below the header.
    pub(crate) const CARD_SHIFT: usize = 6;
}

pub(crate) mod flag {
    /// An old cell: a store of a pointer to it must go through the write barrier.
    pub(crate) const NEEDS_BARRIER: u8 = 1;
    /// In the remembered set, which the next young collection scans.
    pub(crate) const REMEMBERED: u8 = 2;
    /// A large vector. It needs the barrier even while it is remembered, to mark each store's card.
    pub(crate) const CARDED: u8 = 4;
    /// Reached by the full collection that is under way, and not swept yet.
    pub(crate) const MARKED: u8 = 8;
    /// An interned string.
    pub(crate) const SYMBOL: u8 = 16;
    /// Found alive in a full heap; see `budget::admission`.
    pub(crate) const COUNTED: u8 = 32;
    /// A string that is not known to be UTF-8.
    pub(crate) const RAW: u8 = 64;
    /// Listed for finalization; see `gc::finalize`.
    pub(crate) const FINALIZABLE: u8 = 128;
}

/// A pointer to a live cell.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct CellRef(NonNull<u64>);

impl Word {
    #[inline]
    pub(crate) fn as_cell(self) -> Option<CellRef> {
        // SAFETY: a valid word with the pointer tag is one more than a live cell's address.
        self.is_pointer().then(|| unsafe { CellRef::at(self.bits() as usize - 1) })
    }

    #[inline]
    pub(crate) fn as_cell_of(self, shape: ShapeId) -> Option<CellRef> {
        self.as_cell().filter(|cell| cell.shape() == shape)
    }
}

impl CellRef {
    /// The header of a new cell.
    #[inline]
    pub(crate) const fn header(shape: ShapeId, room: u8, extra: u16) -> u64 {
        shape.bits() as u64
            | (room as u64) << (8 * layout::ROOM_BYTE)
            | (extra as u64) << (8 * layout::EXTRA_BYTE)
    }

    /// The bits that these flags have in a header.
    pub(crate) const fn header_flags(flags: u8) -> u64 {
        (flags as u64) << (8 * layout::FLAGS_BYTE)
    }

    pub(crate) const fn header_shape(header: u64) -> ShapeId {
        ShapeId::from_bits(header as u32)
    }

    pub(crate) const fn header_room(header: u64) -> u8 {
        (header >> (8 * layout::ROOM_BYTE)) as u8
    }

    pub(crate) const fn header_with_shape(header: u64, shape: ShapeId) -> u64 {
        header >> 32 << 32 | shape.bits() as u64
    }

    /// # Safety
    /// `address` must be that of a cell, or of memory that is about to become one.
    #[inline]
    pub(in crate::heap) unsafe fn at(address: usize) -> Self {
        // SAFETY: no cell is at address zero.
        Self(unsafe { NonNull::new_unchecked(std::ptr::with_exposed_provenance_mut(address)) })
    }

    #[inline]
    pub(in crate::heap) fn address(self) -> usize {
        self.0.as_ptr().expose_provenance()
    }

    #[inline]
    pub(crate) fn word(self) -> Word {
        // SAFETY: this is how a pointer to a live cell is tagged.
        unsafe { Word::from_bits(self.address() as u64 + 1) }
    }

    #[inline]
    pub(in crate::heap) fn header_bits(self) -> u64 {
        // SAFETY: every cell starts with a header.
        unsafe { self.0.read() }
    }

    /// # Safety
    /// The header must describe the cell's contents by the next time that it is read.
    #[inline]
    pub(in crate::heap) unsafe fn set_header(self, header: u64) {
        // SAFETY: every cell starts with a header; the caller keeps it truthful.
        unsafe { self.0.write(header) }
    }

    #[inline]
    pub(crate) fn shape(self) -> ShapeId {
        Self::header_shape(self.header_bits())
    }

    /// # Safety
    /// The cell's contents must suit `shape`, and its size must stay the same.
    #[inline]
    pub(in crate::heap) unsafe fn set_shape(self, shape: ShapeId) {
        // SAFETY: passed on to the caller.
        unsafe { self.set_header(Self::header_with_shape(self.header_bits(), shape)) }
    }

    #[inline]
    pub(in crate::heap) fn has(self, flag: u8) -> bool {
        (self.header_bits() >> (8 * layout::FLAGS_BYTE)) as u8 & flag != 0
    }

    #[inline]
    pub(in crate::heap) fn change_flags(self, set: u8, clear: u8) {
        let (set, clear) = (Self::header_flags(set), Self::header_flags(clear));
        // SAFETY: flags say nothing of the contents.
        unsafe { self.set_header(self.header_bits() & !clear | set) }
    }

    #[inline]
    pub(in crate::heap) fn room(self) -> u8 {
        Self::header_room(self.header_bits())
    }

    #[inline]
    pub(in crate::heap) fn extra(self) -> u16 {
        (self.header_bits() >> (8 * layout::EXTRA_BYTE)) as u16
    }

    /// Where word `index` of the cell is, as a `T`.
    #[inline]
    pub(in crate::heap) fn place<T>(self, index: usize) -> *mut T {
        self.0.as_ptr().wrapping_add(index).cast()
    }

    /// # Safety
    /// Word `index` must be in the cell and hold a value.
    #[inline]
    pub(in crate::heap) unsafe fn get(self, index: usize) -> Word {
        // SAFETY: passed on to the caller.
        unsafe { self.place::<Word>(index).read() }
    }

    /// Writes without a barrier.
    ///
    /// # Safety
    /// Word `index` must be in the cell, and the cell new or `value` no pointer. Only the collector may
    /// write any other.
    #[inline]
    pub(crate) unsafe fn initialize(self, index: usize, value: Word) {
        // SAFETY: passed on to the caller.
        unsafe { self.place::<Word>(index).write(value) }
    }

    #[inline]
    pub(in crate::heap) fn description(self) -> &'static Description {
        Description::of(self.shape().bits())
    }

    /// The cell's size in words, and which of them hold values.
    #[inline]
    pub(in crate::heap) fn extent(self) -> (usize, Range<usize>) {
        // Most cells are objects. With their description as a constant, nothing is looked up.
        if self.shape().is_object() {
            self.extent_by(&const { CellKind::Object.describe() })
        } else {
            self.extent_by(self.description())
        }
    }

    #[inline(always)]
    fn extent_by(self, description: &Description) -> (usize, Range<usize>) {
        // SAFETY: only vectors, tuples and strings are asked, and all have their size in this word.
        let raw_word = |index| unsafe { self.place::<u64>(index).read() };
        let tail_words = match description.tail {
            Tail::None => 0,
            Tail::InlineProperties => usize::from(self.room()),
            Tail::Captures => usize::from(self.extra()),
            Tail::Elements => (raw_word(layout::VECTOR_CAPACITY) >> 1) as usize,
            Tail::Bytes => (raw_word(layout::STRING_LENGTH) as u32).div_ceil(8) as usize,
            Tail::FreeWords => (self.header_bits() >> 32) as usize,
        };
        let size = description.fixed_words + tail_words;
        (size, description.first_value.unwrap_or(size)..size)
    }

    /// The size in words of a cell that holds a `T`.
    pub(in crate::heap) const fn owner_size<T>() -> usize {
        const { assert!(align_of::<T>() <= 8 && size_of::<T>() > 0) };
        1 + size_of::<T>().div_ceil(8)
    }

    /// Bytes of Rust data that the cell keeps alive.
    #[inline]
    pub(in crate::heap) fn owned_bytes(self) -> usize {
        self.description().rust_data.map_or(0, |data| (data.owned_bytes)(self))
    }

    /// Its size with the Rust data that it owns, but not the cells that it points to.
    pub(in crate::heap) fn own_bytes(self) -> usize {
        self.extent().0 * 8 + self.owned_bytes()
    }

    /// Drops the Rust data that the cell owns, if any.
    ///
    /// # Safety
    /// The cell must be dead, and be finalized only once.
    #[inline]
    pub(in crate::heap) unsafe fn finalize(self) {
        if let Some(data) = self.description().rust_data {
            // SAFETY: this is the destructor of the cell's own kind; the caller promises the rest.
            unsafe { (data.destructor)(self) }
        }
    }
}
