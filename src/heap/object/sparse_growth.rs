//! Grows a huge table of sparse elements where it is, a stretch of slots at a time (linear hashing).
//!
//! When such a table is half full, a first pass drops its cleared keys. If many remain, a second pass doubles it.
//! Each step of that adds a stretch at the end, and splits the keys of one old stretch between the two. Keys
//! that are added meanwhile pay for the steps, and fill the table only a little beyond half.

use super::sparse::SparseRef;
use crate::heap::{Heap, VectorRef, Word, layout};

/// In elements, of which a slot has two.
const STRETCH: usize = 1 << 14;
/// How many keys may be added between two steps.
pub(super) const KEYS_PER_STEP: usize = STRETCH / 128;
/// A table has no sequence, so the hint in its header holds the number of its next step instead, from one. This
/// bit is added while it doubles.
const DOUBLES: usize = 1 << 22;
/// The same bit, in the 32 bits of a header that start with its flags.
#[cfg(compiler)]
pub(crate) const SPARSE_DOUBLING_MASK: i32 = (DOUBLES as i32) << 8;

impl SparseRef {
    pub(super) fn is_in_pass(self) -> bool {
        self.0.end_hint() != 0
    }
}

impl Heap {
    /// How many bytes the next step adds. `None` if the table must be rebuilt instead.
    pub(super) fn bytes_of_step(&self, table: SparseRef) -> Option<usize> {
        let (capacity, doubles) = (table.0.capacity(), table.0.end_hint() & DOUBLES != 0);
        let can_double = self.grows_in_place(table.0, (capacity + 1).next_power_of_two());
        can_double.then_some(if doubles { STRETCH * size_of::<Word>() } else { 0 })
    }

    /// Returns false if the table must be rebuilt instead.
    pub(super) fn step_sparse(&mut self, table: SparseRef) -> bool {
        if self.bytes_of_step(table).is_none() {
            return false;
        }
        let (step, capacity) = (table.0.end_hint().max(1), table.0.capacity());
        let (doubles, start) = (step & DOUBLES != 0, (step % DOUBLES - 1) * STRETCH);
        let mut entries = Vec::new();
        let is_cleared = |&[key, value]: &[Word; 2]| key != Word::HOLE && value == Word::HOLE;
        if doubles || table.0.elements()[start..][..STRETCH].as_chunks().0.iter().any(is_cleared) {
            self.take_entries(table.0, start, STRETCH, &mut entries);
        }
        if doubles {
            // These may have wrapped around the end, which is about to move.
            self.take_entries(table.0, 0, 0, &mut entries);
        }
        let has_failed = doubles && !self.extend_vector(table.0, capacity + STRETCH);
        let cleared = entries.extract_if(.., |entry| is_cleared(entry)).count();
        entries.into_iter().for_each(|[key, value]| self.place_entry(table, key, value));
        let length = table.len() - cleared;
        table.set_counts(length, table.additions());
        let next = match doubles {
            true if table.0.capacity().is_power_of_two() => 0,
            false if start + STRETCH == capacity && length * 3 > table.slots() => DOUBLES + 1,
            false if start + STRETCH == capacity => 0,
            _ => step + 1,
        };
        table.0.set_end_hint(next);
        !has_failed && (next != 0 || !table.is_too_empty())
    }

    /// Empties the slots from `start` on: those of `least` elements, and then up to a vacant one. So no key that
    /// stays has been pushed past them.
    fn take_entries(
        &mut self,
        table: VectorRef,
        start: usize,
        least: usize,
        taken: &mut Vec<[Word; 2]>,
    ) {
        let indices = (start..table.capacity()).chain(0..).step_by(2);
        for (count, index) in (0..).step_by(2).zip(indices) {
            if table.element(index) != Word::HOLE {
                taken.push([index, index + 1].map(|it| table.element(it)));
                self.store_dense(table, index, Word::HOLE);
                self.store_dense(table, index + 1, Word::HOLE);
            } else if count >= least {
                return;
            }
        }
    }
}

const _: () = assert!(layout::ROOM_BYTE == layout::FLAGS_BYTE + 1);

#[cfg(test)]
mod tests {
    use super::*;
    use crate::heap::{AllocationSite, Payment, ShapeId};

    const STRIDE: i64 = 1_000_003;

    /// Adds 400,000 keys and lets each go after `lifetime` more. Returns the number of slots.
    fn churn(lifetime: i64) -> usize {
        let mut heap = Heap::new(usize::MAX, None);
        let object = heap.object(ShapeId::PLAIN, AllocationSite::default());
        let (mut huge_table, mut steps) = (None, 0);
        for n in 1..=400_000 {
            heap.set_element(object, n * STRIDE, Word::small(n as i32), Payment::Made).unwrap();
            let gone = (n - lifetime) * STRIDE;
            match n % 5 {
                0 => heap.remove_element(object, gone),
                _ => heap.clear_element(object, gone),
            };
            let table = object.vector().sparse();
            assert!(table.len() * 16 <= table.slots() * 9);
            if heap.bytes_of_step(table).is_some() {
                assert!(*huge_table.get_or_insert(table) == table, "it has been copied");
            }
            if table.is_in_pass() && n % 500 == 0 || n == 400_000 {
                steps += 1;
                for earlier in 1..=n {
                    let kept = (earlier > n - lifetime).then(|| Word::small(earlier as i32));
                    assert_eq!(heap.element(object, earlier * STRIDE).present(), kept);
                }
            }
        }
        assert!(steps > 2, "no pass was looked at");
        object.vector().sparse().slots()
    }

    #[test]
    fn a_huge_table_keeps_its_keys_while_it_doubles_in_place() {
        assert_eq!(churn(1_000_000), 1 << 20);
    }

    #[test]
    fn cleared_keys_do_not_make_it_grow() {
        assert_eq!(churn(35_000), 1 << 17);
    }
}
