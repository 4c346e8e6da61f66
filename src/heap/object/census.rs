//! Makes counting an object's elements take constant time, once that is asked often.
//!
//! Machine code fills the holes of a dense vector without telling anyone, so a vector with holes
//! must be scanned. An object that keeps being counted is therefore given a vector without any, and
//! its other elements go to the sparse table, which knows its length. It stays so until it has
//! grown by enough to pay for doing this again.

use crate::heap::{Growth, Heap, ObjectRef, Payment, VectorRef, Word, layout};

/// A shorter vector is just scanned.
const MIN_CAPACITY: usize = 512;
/// This many scans take about as long as moving every element to the sparse table.
const SCANS_BEFORE_PACKING: u8 = 64;
/// A packed vector grows again after one addition for this many of its elements.
const ELEMENTS_PER_ADDITION: usize = 8;
/// The most that a key takes in a sparse table and in the smaller ones that it grew from.
const SPARSE_BYTES_PER_KEY: usize = 128;

/// What is known about the holes in the vector of an object that gets counted.
#[derive(Clone, Copy)]
pub(in crate::heap) enum Census {
    /// The vector may have holes, and has been scanned this often.
    Scanned(u8),
    /// It has none, and must not grow before the sparse table has had this many additions.
    Packed { grows_at: usize },
    /// It was packed, and has lost an element. It is likely to lose more.
    HoleAfterPacking,
}

impl Default for Census {
    fn default() -> Self {
        Self::Scanned(0)
    }
}

impl ObjectRef {
    pub(in crate::heap) fn element_count(self) -> usize {
        let vector = self.vector();
        let dense = if self.is_packed() { vector.capacity() } else { vector.present_count() };
        dense + vector.sparse().len()
    }

    /// How many elements a count has to look at.
    pub(crate) fn words_to_count(self) -> usize {
        if self.is_packed() { 0 } else { self.vector().capacity() }
    }

    /// Whether a new element beyond the vector must go to the sparse table.
    pub(in crate::heap) fn must_stay_packed(self) -> bool {
        let additions = self.vector().sparse().additions();
        matches!(self.census(), Census::Packed { grows_at } if additions < grows_at)
    }

    pub(in crate::heap) fn note_growth(self) {
        self.unpack(Census::Scanned(SCANS_BEFORE_PACKING));
    }

    pub(in crate::heap) fn note_hole(self) {
        self.unpack(Census::HoleAfterPacking);
    }

    fn census(self) -> Census {
        self.dictionary().map_or_else(Census::default, |dictionary| dictionary.census.get())
    }

    fn is_packed(self) -> bool {
        matches!(self.census(), Census::Packed { .. })
    }

    fn unpack(self, census: Census) {
        if let Some(dictionary) = self.dictionary()
            && self.is_packed()
        {
            dictionary.census.set(census);
        }
    }
}

impl Heap {
    /// To be called before an object is counted. It may replace the object's vector, if `payment`
    /// covers that. Counting is right without it, only slower.
    pub(crate) fn prepare_count(
        &mut self,
        object: ObjectRef,
        payment: Payment,
    ) -> Result<(), Growth> {
        if object.vector().capacity() < MIN_CAPACITY {
            return Ok(());
        }

        let census = match object.census() {
            Census::Packed { .. } => return Ok(()),
            Census::Scanned(scans) if scans < SCANS_BEFORE_PACKING => Census::Scanned(scans + 1),
            Census::Scanned(_) => {
                let elements = object.vector().elements().iter();
                self.pack(
                    object,
                    elements.take_while(|&&element| element != Word::HOLE).count(),
                    payment,
                )?
            }
            Census::HoleAfterPacking => self.pack(object, 0, payment)?,
        };
        self.own_dictionary(object).census.set(census);
        Ok(())
    }

    /// Keeps only the first `kept` elements dense, which are all present.
    fn pack(&mut self, object: ObjectRef, kept: usize, payment: Payment) -> Result<Census, Growth> {
        let sparse_keys = object.element_count() - kept;
        payment.covers(kept * size_of::<Word>() + sparse_keys * SPARSE_BYTES_PER_KEY, 0)?;
        let (old, new) = (object.vector(), self.grown_vector(VectorRef::empty(), kept));
        self.set_link(new, layout::VECTOR_OVERFLOW, old.overflow());
        self.set_link(new, layout::VECTOR_DICTIONARY, old.dictionary());
        self.set_link(new, layout::VECTOR_SPARSE, old.sparse().0.word());
        for (index, &element) in old.elements().iter().enumerate() {
            if element != Word::HOLE && !self.store_dense(new, index, element) {
                self.add_sparse(new, Word::from_doubled(index as i64 * 2), element);
            }
        }
        self.set_vector(object, new);
        let sparse = new.sparse();
        Ok(Census::Packed {
            grows_at: sparse.additions() + sparse.len() + kept / ELEMENTS_PER_ADDITION,
        })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::heap::{AllocationSite, Entries, ShapeId};

    /// Makes the changes to an object that is counted after each. Gives the slots that counting
    /// had to scan for each change.
    fn scanned_per_change(changes: impl Iterator<Item = (i32, bool)>) -> usize {
        let (mut heap, mut model) = (Heap::new(usize::MAX, None), BTreeMap::new());
        let object = heap.object(ShapeId::PLAIN, AllocationSite::default());
        let (mut scanned, mut count) = (0, 0);
        for (key, is_set) in changes {
            if is_set {
                heap.set_element(object, key.into(), Word::small(key), Payment::Made).unwrap();
                model.insert(key, Word::small(key));
            } else {
                assert_eq!(heap.remove_element(object, key.into()).present(), model.remove(&key));
            }
            let before = object.vector();
            heap.prepare_count(object, Payment::Made).unwrap();
            if !object.is_packed() || object.vector() != before {
                scanned += before.capacity();
            }
            count += 1;
            assert_eq!(heap.entry_count(object), model.len());
        }
        let expected: Vec<_> = model.into_iter().map(|(key, it)| (Word::small(key), it)).collect();
        let mut entries = Entries::of(object, &heap);
        let places = std::iter::from_fn(|| entries.next_place(&mut heap));
        assert_eq!(places.flatten().collect::<Vec<_>>(), expected);
        scanned / count
    }

    #[test]
    fn counting_after_each_change_takes_constant_time() {
        const N: i32 = 20_000;
        let filled = || (0..N).map(|key| (key, true));
        let queue = (0..N).flat_map(|key| [(key, false), (N + key, true)]);
        let stack = (0..N).flat_map(|_| [(N - 1, false), (N - 1, true)]);
        for scanned in [
            scanned_per_change(filled()),
            scanned_per_change(filled().skip(1)),
            scanned_per_change(filled().map(|(key, _)| (key * 7919 % N, true))),
            scanned_per_change(filled().chain((0..N).rev().map(|key| (key, false)))),
            scanned_per_change(filled().chain(queue)),
            scanned_per_change(filled().chain(stack)),
        ] {
            assert!(scanned < 200, "{scanned} slots for each change");
        }
    }
}
