//! Values, shapes, objects, strings, big integers and the collector.
//!
//! Everything here rests on one invariant: **a [`Word`] in use is valid**, that is, it is an
//! immediate or points at a live cell of this engine's heap. Cells move or die only inside
//! [`Heap::collect_young`] and [`Heap::end_marking`], which run at safepoints, where every word
//! in use is in a place that the caller traces. Allocating never collects: when the nursery is
//! full it takes old space and asks for a safepoint through the [`Control`] block.
//!
//! The same goes for a [`Pinned`](crate::arena::Pinned) pointer to a record, which only a full collection frees.
//!
//! Words never reach users. They get values that borrow a context, or rooted [`Handle`]s.

mod budget;
mod control;
mod conventions;
mod gc;
mod host;
mod object;
mod string;
mod value;

use std::hash::BuildHasher;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

pub(crate) use budget::Shortage;
pub(crate) use budget::admission::{Growth, Payment};
pub use budget::reservation::Reservation;
pub(crate) use control::{Control, Request};
pub(crate) use gc::collect::{CodeTracer, Tracer};
pub(crate) use gc::cycle::{Phase, STEP_WORK, work_for};
pub use gc::huge_pages::HugePageAllocator;
pub(crate) use gc::pauses::LongestPauses;
pub use gc::pauses::Pause;
pub use gc::weak::Weakness;
pub(crate) use host::confined::{Confined, ConfinedRecord};
pub use host::handle::Handle;
pub(crate) use host::loan::{Lease, Loan, lending};
pub use host::memo::MemoKey;
pub(crate) use host::owner::{Owned, Owner};
pub(crate) use host::read::{HostRead, Leaf, MAX_HOST_TEXT_BYTES, Scalar, host_text};
pub(crate) use host::view::{View, ViewPart};
pub(crate) use object::ObjectRef;
pub(crate) use object::cursor::{Advance, DICTIONARY};
pub(crate) use object::elements::Stored;
pub(crate) use object::entries::Entries;
pub(crate) use object::properties::KeyPlaces;
pub(crate) use object::shape::{KeyOrigin, ShapeId, Slot};
pub(crate) use object::shape_set::ShapeSet;
pub(crate) use object::sites::AllocationSite;
pub(crate) use object::sparse::SPARSE_HASH_SHIFT;
#[cfg(compiler)]
pub(crate) use object::sparse_growth::SPARSE_DOUBLING_MASK;
pub(crate) use object::vector::{VectorRef, dense_index};
#[cfg(compiler)]
pub(crate) use object::{
    cursor::{FIELDS, INDEX_BITS, SPARSE},
    dictionary::entry_layout,
    field_cache::{CachedField, class_key_words},
    key_lists::{KEY_LISTS, KeyList},
    name_filters::NAME_FILTER_SHIFT,
};
pub(crate) use string::join::JoinError;
#[cfg(compiler)]
pub(crate) use string::key::{
    HASH_MARK, HASH_MULTIPLIER, HASH_SEEDS, IDENTITY_KEY_WORD, KEY_KINDS_WITH_WORD, LONG_KEY_WORD,
    MAX_SHORT_KEY_BYTES, hash_of, padded_words, short_key_words,
};
pub(crate) use string::slice::MAX_SHORT_PART_BYTES;
pub(crate) use string::{MAX_STRING_BYTES, StringRef};
pub(crate) use value::cell::{CellRef, flag, layout};
pub use value::coroutine::CoroutineStatus;
pub(crate) use value::coroutine::{
    CompiledFrames, CoroutineRef, StackMaps, Suspendable, SuspendedFrames,
};
pub(crate) use value::function::{Code, CodeRef};
pub(crate) use value::integer_cost::IntegerCost;
pub use value::kind::{Kind, Kinds};
pub use value::math::Math;
pub(crate) use value::number::ArithmeticClass;
pub use value::number::{Arithmetic, Comparison};
pub use value::packed_int::PackedInt;
pub(crate) use value::word::Word;
pub use value::wrapping::Wrapping;

pub(crate) struct Heap {
    pub(crate) control: Arc<Control>,
    nursery: gc::allocate::Nursery,
    old: gc::old_space::OldSpace,
    /// The remembered set: old cells that may point into the nursery, or have changed since they were marked.
    remembered: Vec<CellRef>,
    /// Nursery cells that own Rust data.
    young_owners: Vec<CellRef>,
    pub(crate) shapes: object::shape::Shapes,
    symbols: string::symbols::Symbols,
    hasher: foldhash::fast::RandomState,
    pub(crate) sites: object::sites::Sites,
    field_cache: object::field_cache::FieldCache,
    key_lists: Vec<object::key_lists::KeyList>,

    handles: host::handle::Handles,
    loans: host::loan::Loans,
    pub(crate) memo: host::memo::Memo,
    owners: host::owner::Owners,
    pub(crate) conventions: conventions::Conventions,
    /// The coroutines that are active, innermost last.
    pub(crate) active_coroutines: Vec<Word>,
    /// Present if there is a compiler.
    pub(crate) stack_maps: Option<std::rc::Rc<dyn StackMaps>>,
    identities: gc::identity::Identities,
    finalization: gc::finalize::Finalization,
    weakness_rule: Option<gc::weak::WeaknessRule>,
    dormant_rule: Option<gc::weak::DormantRule>,
    policy: gc::policy::Policy,
    cycle: gc::cycle::Cycle,
    budget: budget::Budget,
    /// About how many bytes the latest store that `admission` checked would add.
    wanted_bytes: usize,
    /// The latest rope that was flattened but could not store the flat text, with that text.
    unkept_text: Option<(StringRef, StringRef)>,
    meter: Option<Box<budget::meter::Meter>>,
    /// Whether a full collection is under way.
    is_marked: bool,
    /// Whether the language is running a little code of its own, which the heap limit does not refuse.
    pub(crate) is_aside: bool,
    pub(crate) collections: u64,
    pub(crate) full_collections: u64,
    pub(crate) incremental_collections: u64,
    pub(crate) pauses: LongestPauses,
}

impl Heap {
    /// With `stress`, a collection is asked for after every so many allocations.
    pub(crate) fn new(max_bytes: usize, stress: Option<u32>) -> Self {
        let (control, hasher) = (Arc::<Control>::default(), foldhash::fast::RandomState::default());
        control.sparse_seed.store(hasher.hash_one(0) | 1, Relaxed);
        Self {
            field_cache: object::field_cache::FieldCache::new(&control),
            key_lists: Vec::new(),
            shapes: object::shape::Shapes::new(Arc::clone(&control)),
            control,
            nursery: gc::allocate::Nursery::default(),
            old: gc::old_space::OldSpace::default(),
            remembered: Vec::new(),
            young_owners: Vec::new(),
            symbols: string::symbols::Symbols::default(),
            hasher,
            sites: Default::default(),
            handles: host::handle::Handles::default(),
            loans: host::loan::Loans::default(),
            memo: host::memo::Memo::default(),
            owners: host::owner::Owners::default(),
            conventions: conventions::Conventions::default(),
            active_coroutines: Vec::new(),
            stack_maps: None,
            identities: gc::identity::Identities::default(),
            finalization: gc::finalize::Finalization::default(),
            weakness_rule: None,
            dormant_rule: None,
            policy: gc::policy::Policy::new(max_bytes, stress),
            cycle: gc::cycle::Cycle::default(),
            budget: budget::Budget::new(max_bytes),
            wanted_bytes: 0,
            unkept_text: None,
            meter: None,
            is_marked: false,
            is_aside: false,

            collections: 0,
            full_collections: 0,
            incremental_collections: 0,
            pauses: LongestPauses::default(),
        }
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        for cell in self.young_owners.drain(..) {
            // SAFETY: the heap is going away, and each owner is listed once.
            unsafe { cell.finalize() };
        }
        for cell in self.old.cells() {
            // SAFETY: the same, and a cell that was swept is part of a gap.
            unsafe { cell.finalize() };
        }
    }
}
