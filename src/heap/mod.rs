//! Values, shapes, objects, strings, big integers and the collector.
//!
//! Everything here rests on one invariant: **a [`Word`] in use is valid**, that is, it is an
//! immediate or points at a live cell of this engine's heap. Cells move or die only inside
//! [`Heap::collect_young`] and [`Heap::sweep`], which run at safepoints, where every word
//! in use is in a place that the caller traces. Allocating never collects: when the nursery is
//! full it takes old space and asks for a safepoint through the [`Control`] block.
//!
//! The same goes for a [`Pinned`] pointer to a record, which only a full collection frees.
//!
//! Words never reach users. They get values that borrow a context, or rooted [`Handle`]s.

mod admission;
mod allocate;
mod block;
mod budget;
mod cell;
mod census;
mod collect;
mod confined;
mod control;
mod dictionary;
mod digits;
mod elements;
mod entries;
mod foreign;
mod function;
mod handle;
mod huge_pages;
mod integer_cost;
mod join;
mod kind;
mod loan;
mod meter;
mod number;
mod object;
mod old_space;
mod policy;

mod properties;
mod reservation;
mod shape;
mod shape_set;
mod sparse;
mod string;
mod symbols;
mod system;
mod text_key;
mod vector;
mod verify;
mod word;

use std::hash::BuildHasher;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

pub(crate) use admission::{Growth, Payment};
pub(crate) use budget::Shortage;
pub(crate) use cell::{CellRef, flag, layout};
pub(crate) use collect::{CodeTracer, Tracer};
pub(crate) use confined::{Confined, ConfinedRecord};
pub(crate) use control::{Control, Request};
pub(crate) use elements::Stored;
pub(crate) use entries::Entries;
pub(crate) use foreign::{Borrowed, Class, ClassOf, View};
pub(crate) use function::{Code, CodeRef};
pub use handle::Handle;
pub use huge_pages::HugePageAllocator;
pub(crate) use integer_cost::IntegerCost;
pub(crate) use join::JoinError;
pub use kind::{Kind, Kinds};
pub(crate) use loan::{Lease, lending};
pub(crate) use number::ArithmeticClass;
pub use number::{Arithmetic, Comparison};
pub(crate) use object::{AllocationSite, ObjectRef};

pub use reservation::Reservation;
pub(crate) use shape::{ShapeId, Slot};
pub(crate) use shape_set::ShapeSet;
pub(crate) use sparse::SPARSE_HASH_SHIFT;
pub(crate) use string::{MAX_STRING_BYTES, StringRef};
pub(crate) use vector::{VectorRef, dense_index};
pub(crate) use word::Word;

pub(crate) struct Heap {
    pub(crate) control: Arc<Control>,
    nursery: allocate::Nursery,
    old: old_space::OldSpace,
    /// Old cells that may point into the nursery.
    remembered: Vec<CellRef>,
    /// Nursery cells that own Rust data.
    young_owners: Vec<CellRef>,
    pub(crate) shapes: shape::Shapes,
    symbols: symbols::Symbols,
    hasher: foldhash::fast::RandomState,
    sites: object::SiteSizes,
    handles: handle::Handles,
    loans: loan::Loans,
    policy: policy::Policy,
    budget: budget::Budget,
    /// About how much the latest store that was judged would add.
    wanted_bytes: usize,
    /// The latest rope that was read but could not keep its text, with that text.
    unkept_text: Option<(StringRef, StringRef)>,
    meter: Option<Box<meter::Meter>>,
    /// Whether a full collection is under way.
    is_marked: bool,
    pub(crate) collections: u64,
    pub(crate) full_collections: u64,
}

impl Heap {
    /// With `stress`, a collection is asked for after every so many allocations.
    pub(crate) fn new(max_bytes: usize, stress: Option<u32>) -> Self {
        let (control, hasher) = (Arc::<Control>::default(), foldhash::fast::RandomState::default());
        control.sparse_seed.store(hasher.hash_one(0) | 1, Relaxed);
        Self {
            control,
            nursery: allocate::Nursery::default(),
            old: old_space::OldSpace::default(),
            remembered: Vec::new(),
            young_owners: Vec::new(),
            shapes: shape::Shapes::new(),
            symbols: symbols::Symbols::default(),
            hasher,
            sites: object::SiteSizes::default(),
            handles: handle::Handles::default(),
            loans: loan::Loans::default(),
            policy: policy::Policy::new(max_bytes, stress),
            budget: budget::Budget::new(max_bytes),
            wanted_bytes: 0,
            unkept_text: None,
            meter: None,
            is_marked: false,
            collections: 0,
            full_collections: 0,
        }
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        for cell in self.young_owners.drain(..) {
            // SAFETY: the heap is going away, and each owner is listed once.
            unsafe { cell.finalize() };
        }
        // Nothing is marked between collections, so this finalizes and frees every old cell.
        self.old.sweep();
    }
}
