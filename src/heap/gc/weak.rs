//! Objects that hold their keys or values weakly. Only a full collection clears those.
//!
//! Only values with an identity are ever cleared. Under a weak key a value is an *ephemeron*: it is
//! alive only if its key is. Such values wait in a table until their key is marked, so that chains of
//! them take linear time.
//!
//! A step of marking lists a weak object and traces its strong entries, but leaves its vectors and its
//! dictionary unmarked, so that a store in them keeps nothing alive. The final pause traces each again,
//! but for the places that have `settled`.

use std::ops::Range;

use smallvec::SmallVec;

use super::incremental::CELL_WORK;
use super::settled::SettledPlaces;
use crate::arena::Map;
use crate::heap::object::dictionary::DictionaryRef;
use crate::heap::string::key::Key;
use crate::heap::{CellRef, Heap, Kinds, ObjectRef, Slot, Tracer, VectorRef, Word, flag, layout};

/// How often steps go over the weak objects. Each round settles what has changed during the one before.
const ROUNDS: u32 = 3;

/// What an object holds weakly.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Weakness {
    /// An entry goes when nothing else reaches its key. Its own value does not count.
    pub keys: bool,
    /// An entry goes when nothing else reaches its value.
    pub values: bool,
}

/// An object's weakness follows from the string that its class has under `key`.
#[derive(Clone, Copy)]
pub(in crate::heap) struct WeaknessRule {
    /// A symbol.
    pub(super) key: Word,
    read: fn(&[u8]) -> Weakness,
}

/// A rule whose key no object has had yet, so that it need cost nothing.
#[derive(Clone, Copy)]
pub(in crate::heap) struct DormantRule {
    key: &'static str,
    key_bits: u128,
    read: fn(&[u8]) -> Weakness,
}

/// What one full collection has found.
#[derive(Default)]
pub(super) struct WeakState {
    objects: Vec<(ObjectRef, Weakness)>,
    /// How many of those have had their entries traced.
    traced: usize,
    /// The values that wait, by their keys.
    pub(super) ephemerons: Map<Word, SmallVec<[Word; 1]>>,
    /// The places whose entries were cleared, and whose keys nothing may keep alive.
    cleared_keys: Vec<(DictionaryRef, Range<usize>)>,
    /// The weak objects that steps have found.
    found: Map<Word, Weakness>,
    /// Where steps have got to: which of those, which of its parts, and the place in that.
    progress: (usize, usize, usize),
    finished_rounds: u32,
    pub(super) settled: SettledPlaces,
    pub(super) has_cleared: bool,
}

/// Whether marking has not reached it so far.
pub(super) fn is_dead(word: Word) -> bool {
    word.as_cell().is_some_and(|cell| !cell.has(flag::MARKED))
}

fn can_be_weak(word: Word) -> bool {
    word.kinds().intersects(Kinds::WITH_IDENTITY)
}

impl Heap {
    pub(crate) fn set_weakness_rule(&mut self, key: &'static str, read: fn(&[u8]) -> Weakness) {
        self.dormant_rule =
            Some(DormantRule { key, key_bits: self.bits_to_hash(key.as_bytes()), read });
    }

    /// To be called before an object gets a key that may be new to it.
    #[inline]
    pub(in crate::heap) fn note_key(&mut self, key: &Key) {
        if let Some(rule) = self.dormant_rule.take_if(|rule| rule.key_bits == key.bits_to_hash()) {
            self.wake(rule);
        }
    }

    #[cold]
    fn wake(&mut self, DormantRule { key, read, .. }: DormantRule) {
        self.weakness_rule = Some(WeaknessRule { key: self.intern(key), read });
        self.note_observer();
    }

    #[cfg(compiler)]
    pub(crate) fn has_weak_objects(&self) -> bool {
        self.weakness_rule.is_some()
    }

    fn weakness_of(&mut self, object: ObjectRef) -> Option<Weakness> {
        let (rule, class) = (self.weakness_rule?, self.class_of(object).as_object()?);
        let mode = self.property(class, rule.key.as_string()?).as_string()?.flattened()?;
        Some((rule.read)(mode.flat_bytes()?)).filter(|it| it.keys || it.values)
    }

    /// Whether a collection may clear this field, as far as its class shows now.
    #[cfg(compiler)]
    pub(crate) fn may_clear(&self, object: ObjectRef, slot: Slot) -> bool {
        let (Some(rule), Some(class)) = (self.weakness_rule, self.class_of(object).as_object())
        else {
            return false;
        };
        let may_have_mode = self.shapes.is_sealed(class.shape())
            || self.shapes.find(class.shape(), rule.key).is_some();
        may_have_mode
            && self.shapes.class_slot(object.shape()) != Some(slot)
            && can_be_weak(object.field(slot))
    }

    /// Machine code may have taken these fields for constant before the object became weak.
    fn note_weak_fields(&mut self, object: ObjectRef) {
        let (shape, mut position) = (object.shape(), 0);
        while let Some(slot) = self.shapes.slot_at(shape, position) {
            if self.shapes.class_slot(shape) != Some(slot) && can_be_weak(object.field(slot)) {
                self.shapes.note_overwrite(shape, slot);
            }
            position += 1;
        }
    }

    /// The vectors that hold an object's values: those of its elements and of its overflow fields.
    fn vectors_of(object: ObjectRef) -> [VectorRef; 3] {
        [object.vector(), object.vector().sparse().0, object.overflow()]
    }
}

impl Tracer<'_> {
    /// Whether a guest can see what this collection leaves alive.
    pub(crate) fn is_observed(&self) -> bool {
        self.is_full() && self.heap.is_observed()
    }

    /// Whether a word is alive, or is no reason to drop what holds it weakly.
    pub(crate) fn is_alive(&self, word: Word) -> bool {
        !can_be_weak(word) || !is_dead(word)
    }

    /// If the object is weak, marks its parts without what they hold, and returns true.
    #[cold]
    pub(super) fn defer_if_weak(&mut self, object: ObjectRef) -> bool {
        let Some(weakness) = self.heap.weakness_of(object) else { return false };
        self.shape(object.shape());
        self.visit(self.heap.class_of(object));
        if self.is_step {
            self.weak.found.insert(object.word(), weakness);
            return true;
        }
        if weakness.values {
            self.heap.note_weak_fields(object);
        }
        let vectors = Heap::vectors_of(object).map(|vector| vector.0);
        for part in vectors.into_iter().chain(object.dictionary().map(|it| it.0)) {
            if !part.has(flag::MARKED) {
                part.change_flags(flag::MARKED, 0);
            }
        }
        self.weak.objects.push((object, weakness));
        true
    }

    /// Traces the strong entries of the next weak object. Returns false if there is none.
    pub(super) fn trace_next_weak(&mut self) -> bool {
        let Some(&(object, weakness)) = self.weak.objects.get(self.weak.traced) else {
            return false;
        };
        self.weak.traced += 1;
        self.trace_inline_entries(object, weakness);
        for vector in Heap::vectors_of(object) {
            for gap in self.weak.settled.gaps(vector.0, 0..vector.capacity()) {
                for &value in &vector.elements()[gap] {
                    self.trace_entry(None, value, weakness);
                }
            }
        }
        if let Some(dictionary) = object.dictionary() {
            for gap in self.weak.settled.gaps(dictionary.0, 0..dictionary.places()) {
                dictionary.for_each_in(gap.clone(), |_, key, value| {
                    self.trace_entry(key, value, weakness)
                });
                self.weak.cleared_keys.push((dictionary, gap));
            }
            dictionary.instance_shape.get().into_iter().for_each(|shape| self.shape(shape));
        }
        true
    }

    fn trace_inline_entries(&mut self, object: ObjectRef, weakness: Weakness) {
        for slot in 0..object.room() {
            self.trace_entry(None, object.field(Slot::Inline(slot)), weakness);
        }
    }

    /// For a step: does the same for at most `count` places, so that the final pause finds most of what they
    /// reach marked. Returns the work, or `None` if nothing is left.
    pub(super) fn trace_weak_slice(&mut self, count: usize) -> Option<usize> {
        let weak = &mut self.weak;
        if weak.progress.0 == weak.found.len()
            && !weak.found.is_empty()
            && weak.finished_rounds + 1 < ROUNDS
        {
            (weak.progress, weak.finished_rounds) = ((0, 0, 0), weak.finished_rounds + 1);
        }
        let (index, part, start) = weak.progress;
        let (word, &weakness) = weak.found.get_index(index)?;
        let object = word.as_object()?;
        let vectors = Heap::vectors_of(object);
        let (cell, length) = if let Some(vector) = vectors.get(part) {
            (vector.0, vector.capacity())
        } else if let Some(dictionary) = object.dictionary().filter(|_| part == vectors.len()) {
            (dictionary.0, dictionary.places())
        } else {
            self.trace_inline_entries(object, weakness);
            self.weak.progress = (index + 1, 0, 0);
            return Some(CELL_WORK + usize::from(object.room()));
        };
        let end = length.min(start + count);
        self.weak.progress = if end < length { (index, part, end) } else { (index, part + 1, 0) };
        Some(CELL_WORK * (1 + self.settle_places(cell, start..end, weakness, length > count)))
    }

    /// Traces the unsettled ones among these places of a vector or a dictionary. Returns how many.
    fn settle_places(
        &mut self,
        part: CellRef,
        places: Range<usize>,
        weakness: Weakness,
        is_large: bool,
    ) -> usize {
        let (dictionary, vector) = (part.word().as_dictionary(), part.word().as_vector());
        let reports_places = if dictionary.is_some() {
            !self.heap.is_young(part.word())
        } else {
            part.has(flag::CARDED)
        };
        let (mut settled, mut traced) = (Vec::new(), 0);
        for gap in self.weak.settled.gaps(part, places) {
            traced += gap.len();
            let mut trace = |place: usize, key: Option<Word>, value: Word| {
                self.trace_entry(key, value, weakness);
                if is_large && reports_places && !is_dead(value) && !key.is_some_and(is_dead) {
                    settled.push(place);
                }
            };
            if let Some(dictionary) = dictionary {
                dictionary.for_each_in(gap, trace);
            } else if let Some(vector) = vector {
                for place in gap {
                    trace(place, None, vector.element(place));
                }
            }
        }
        self.weak.settled.settle(part, &settled);
        traced
    }

    /// For the final pause: makes grey again the objects that steps have found weak.
    pub(super) fn retrace_weak_objects(&mut self) {
        self.grey.cells.extend(self.weak.found.drain(..).filter_map(|(word, _)| word.as_cell()));
    }

    fn trace_entry(&mut self, key: Option<Word>, value: Word, weakness: Weakness) {
        if value == Word::HOLE {
            return;
        }
        let weak_key = key.filter(|&key| weakness.keys && can_be_weak(key));
        if let (Some(key), None) = (key, weak_key) {
            self.visit(key);
        }
        if !value.is_pointer() || weakness.values && can_be_weak(value) {
            return;
        }
        match weak_key.filter(|&key| is_dead(key)) {
            Some(_) if self.is_step => {}
            Some(key) => self.weak.ephemerons.entry(key).or_default().push(value),
            None => _ = self.visit(value),
        }
    }

    /// Clears the entries whose weak values are dead, and with `keys` those whose weak keys are.
    pub(super) fn clear_weak_entries(&mut self, keys: bool) {
        for index in 0..self.weak.objects.len() {
            let (object, weakness) = self.weak.objects[index];
            let is_cleared = |value: Word| weakness.values && can_be_weak(value) && is_dead(value);
            let [elements, sparse, overflow] = Heap::vectors_of(object);
            let places = [
                (object.0, layout::OBJECT_SLOTS, Word::NULL),
                (overflow.0, layout::VECTOR_ELEMENTS, Word::NULL),
                (elements.0, layout::VECTOR_ELEMENTS, Word::HOLE),
                (sparse.0, layout::VECTOR_ELEMENTS, Word::HOLE),
            ];
            for (cell, first, absent) in places.into_iter().filter(|_| weakness.values) {
                let gaps = self.weak.settled.gaps(cell, 0..cell.extent().0 - first);
                for index in gaps.into_iter().flatten().map(|place| first + place) {
                    // SAFETY: these words of the cell hold values. A shared vector has no pointer
                    // there, and what is stored needs no barrier.
                    unsafe {
                        if is_cleared(cell.get(index)) {
                            cell.initialize(index, absent);
                            self.weak.has_cleared = true;
                        }
                    }
                }
            }
            if let Some(dictionary) = object.dictionary() {
                for gap in self.weak.settled.gaps(dictionary.0, 0..dictionary.places()) {
                    self.weak.has_cleared |= dictionary.clear_where(gap, |key, value| {
                        is_cleared(value) || keys && key.is_some_and(is_dead)
                    });
                }
            }
        }
    }

    /// For the key of a vacant entry, which must get a tombstone if it dies.
    #[cold]
    pub(super) fn note_cleared_key(&mut self, dictionary: DictionaryRef, place: usize, key: Word) {
        if self.is_step && !can_be_weak(key) {
            // No guest can tell that it lives on, and this spares the final pause.
            self.visit(key);
        } else if is_dead(key) {
            match self.weak.cleared_keys.last_mut() {
                Some((last, places)) if last.0 == dictionary.0 && places.end == place => {
                    places.end += 1;
                }
                _ => self.weak.cleared_keys.push((dictionary, place..place + 1)),
            }
        }
    }

    pub(super) fn has_dead_keys(&self) -> bool {
        !self.weak.cleared_keys.is_empty()
    }

    pub(super) fn bury_dead_keys(&mut self) {
        for (dictionary, places) in self.weak.cleared_keys.drain(..) {
            dictionary.bury_keys(places, is_dead);
        }
    }
}
