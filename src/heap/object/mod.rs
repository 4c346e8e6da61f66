//! Objects, whose keys are any values.
//!
//! This has their cells and fields; `properties` and `elements` find their keys, and give the hole
//! for an absent one.

pub(super) mod border;
pub(super) mod census;
pub(super) mod cursor;
pub(super) mod dictionary;
pub(super) mod elements;
pub(super) mod entries;
mod exposed;
pub(super) mod field_cache;
mod key_index;
pub(super) mod key_lists;
mod key_table;
pub(super) mod name_filters;
pub(super) mod properties;
pub(super) mod shape;
pub(super) mod shape_set;
pub(super) mod sites;
pub(super) mod sparse;
pub(super) mod sparse_growth;
pub(super) mod vector;

use self::dictionary::DictionaryRef;
use self::sites::{AllocationSite, ObjectSize};
use super::{CellRef, Heap, ShapeId, Slot, VectorRef, Word, layout};

/// The most properties that an object holds inline.
const MAX_ROOM: u8 = 16;
const DEFAULT_ROOM: u8 = 4;

#[derive(Clone, Copy)]
pub(crate) struct ObjectRef(pub(super) CellRef);

impl Word {
    #[inline]
    pub(crate) fn as_object(self) -> Option<ObjectRef> {
        self.as_cell().filter(|cell| cell.shape().is_object()).map(ObjectRef)
    }

    /// This word as an object, if it has `shape`, which is an object's.
    #[inline]
    pub(crate) fn as_object_of(self, shape: ShapeId) -> Option<ObjectRef> {
        debug_assert!(shape.is_object());
        self.as_cell_of(shape).map(ObjectRef)
    }
}

impl ObjectRef {
    #[inline]
    pub(crate) fn word(self) -> Word {
        self.0.word()
    }

    #[inline]
    pub(crate) fn shape(self) -> ShapeId {
        self.0.shape()
    }

    /// Its inline capacity: how many properties fit in the cell itself.
    #[inline]
    pub(crate) fn room(self) -> u8 {
        self.0.room()
    }

    #[inline]
    pub(crate) fn vector(self) -> VectorRef {
        // SAFETY: every object points to a vector.
        VectorRef(unsafe { self.0.get(layout::OBJECT_VECTOR).as_cell().unwrap_unchecked() })
    }

    #[inline]
    pub(super) fn dictionary(self) -> Option<DictionaryRef> {
        self.vector().dictionary().as_dictionary()
    }

    #[inline]
    fn inline_index(self, slot: u8) -> usize {
        assert!(slot < self.room());
        layout::OBJECT_SLOTS + usize::from(slot)
    }

    #[inline]
    pub(super) fn overflow(self) -> VectorRef {
        self.vector().overflow().as_vector().unwrap_or(VectorRef::empty())
    }

    #[inline]
    pub(crate) fn field(self, slot: Slot) -> Word {
        match slot {
            // SAFETY: `inline_index` checks the slot.
            Slot::Inline(slot) => unsafe { self.0.get(self.inline_index(slot)) },
            Slot::Overflow(slot) => self.overflow().element(slot.into()),
        }
    }
}

impl Heap {
    /// An object with an empty `shape`, and the space that its site has learnt to give.
    #[inline]
    pub(crate) fn object(&mut self, shape: ShapeId, site: AllocationSite) -> ObjectRef {
        let ObjectSize { room, capacity } = self.sites.next_size(site);
        let object = self.object_with_room(shape, room, site);
        if capacity > 0 {
            self.give_vector(object, capacity.into());
        }
        object
    }

    /// An object for about this many properties, and a class.
    pub(crate) fn record(&mut self, properties: usize) -> ObjectRef {
        let room = properties.saturating_add(1).clamp(DEFAULT_ROOM.into(), MAX_ROOM.into());
        self.object_with_room(ShapeId::PLAIN, room as u8, AllocationSite::default())
    }

    #[inline]
    fn object_with_room(&mut self, shape: ShapeId, room: u8, site: AllocationSite) -> ObjectRef {
        let words = layout::OBJECT_SLOTS + usize::from(room);
        let cell = self.allocate(CellRef::header(shape, room, site.0), words);
        // SAFETY: the cell is new and has these words.
        unsafe {
            cell.initialize(layout::OBJECT_VECTOR, VectorRef::empty().word());
            for index in layout::OBJECT_SLOTS..words {
                cell.initialize(index, Word::small(0));
            }
        }
        ObjectRef(cell)
    }

    /// The shape of the empty objects whose class is `class`.
    pub(crate) fn instance_shape(&mut self, class: ObjectRef) -> ShapeId {
        let dictionary = self.own_dictionary(class);
        dictionary.instance_shape.get().unwrap_or_else(|| {
            let shape = self.shapes.add_root(class.word());
            dictionary.instance_shape.set(Some(shape));
            self.remember_if_marked(dictionary.0);
            shape
        })
    }

    #[inline]
    fn overwrite_field(&mut self, object: ObjectRef, slot: Slot, value: Word) {
        if object.field(slot) != value {
            self.shapes.note_overwrite(object.shape(), slot);
            self.set_field(object, slot, value);
        }
    }

    #[inline]
    pub(crate) fn set_field(&mut self, object: ObjectRef, slot: Slot, value: Word) {
        match slot {
            // SAFETY: `inline_index` checks the slot.
            Slot::Inline(slot) => unsafe { self.store(object.0, object.inline_index(slot), value) },
            Slot::Overflow(slot) => {
                assert!(self.store_dense(object.overflow(), slot.into(), value))
            }
        }
    }

    /// Moves an object to the `shape` that [`shape::Shapes::extended`] gave with `slot`.
    #[inline]
    pub(crate) fn add_field(&mut self, object: ObjectRef, shape: ShapeId, slot: Slot, value: Word) {
        let count = match slot {
            Slot::Inline(slot) => slot + 1,
            Slot::Overflow(slot) => {
                self.reserve_overflow(object, slot.into());
                self.shapes.property_count(shape).min(MAX_ROOM.into()) as u8
            }
        };
        self.sites.note_properties(object, count);
        self.set_field(object, slot, value);
        // SAFETY: the object now has the one property that the new shape adds.
        unsafe { self.change_shape(object, shape) };
    }

    /// # Safety
    /// The object must have the fields that `shape` names.
    #[inline]
    unsafe fn change_shape(&mut self, object: ObjectRef, shape: ShapeId) {
        // SAFETY: passed on to the caller.
        unsafe { object.0.set_shape(shape) };
        self.remember_if_marked(object.0);
    }

    fn reserve_overflow(&mut self, object: ObjectRef, slot: usize) {
        if slot >= object.overflow().capacity() {
            let overflow = self.grown_vector(object.overflow(), (slot * 2).max(4));
            let vector = self.own_vector(object);
            self.set_link(vector, layout::VECTOR_OVERFLOW, overflow.word());
        }
    }

    pub(super) fn resize_vector(&mut self, object: ObjectRef, capacity: usize) -> VectorRef {
        if self.extend_vector(object.vector(), capacity) {
            return object.vector();
        }
        let vector = self.grown_vector(object.vector(), capacity);
        self.set_vector(object, vector);
        vector
    }

    /// For an object that has none of its own.
    #[inline(never)]
    fn give_vector(&mut self, object: ObjectRef, capacity: usize) -> VectorRef {
        let vector = self.grown_vector(VectorRef::empty(), capacity);
        self.set_vector(object, vector);
        vector
    }

    #[inline]
    pub(super) fn set_vector(&mut self, object: ObjectRef, vector: VectorRef) {
        // SAFETY: every object has this word.
        unsafe { self.store(object.0, layout::OBJECT_VECTOR, vector.word()) };
    }

    pub(super) fn own_vector(&mut self, object: ObjectRef) -> VectorRef {
        let vector = object.vector();
        if vector == VectorRef::empty() { self.resize_vector(object, 0) } else { vector }
    }

    #[inline]
    pub(super) fn own_dictionary(&mut self, object: ObjectRef) -> DictionaryRef {
        object.dictionary().unwrap_or_else(|| {
            let (vector, dictionary) = (self.own_vector(object), self.new_dictionary());
            self.set_link(vector, layout::VECTOR_DICTIONARY, dictionary.word());
            dictionary
        })
    }

    pub(crate) fn entry_count(&self, object: ObjectRef) -> usize {
        self.count_work(object.words_to_count());
        let elements = object.element_count();
        let others = object.dictionary().map_or(0, |dictionary| dictionary.count());
        let class = self.shapes.class_slot(object.shape());
        let fields =
            usize::from(self.shapes.property_count(object.shape())) - usize::from(class.is_some());
        elements + fields + others
    }
}
