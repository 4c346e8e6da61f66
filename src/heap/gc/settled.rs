//! Which places of a large weak object the final pause can pass over.
//!
//! A place is *settled* once a step has found its key and its value marked. They stay so for the rest of
//! the cycle, so only a store can unsettle it, and the write barrier reports those.

use std::ops::Range;

use smallvec::SmallVec;

use crate::arena::Map;
use crate::heap::{CellRef, Word};

const BITS: usize = u64::BITS as usize;

/// A bit for each element of a vector or place of a dictionary. Those beyond the last bit are unsettled.
#[derive(Default)]
pub(super) struct SettledPlaces(Map<Word, Vec<u64>>);

impl SettledPlaces {
    /// The part must be old, and have its stores reported by place.
    pub(super) fn settle(&mut self, part: CellRef, places: &[usize]) {
        let Some(last) = places.iter().max() else { return };
        let bits = self.0.entry(part.word()).or_default();
        bits.resize(bits.len().max(last / BITS + 1), 0);
        for place in places {
            bits[place / BITS] |= 1 << (place % BITS);
        }
    }

    #[inline]
    pub(super) fn unsettle(&mut self, part: CellRef, places: impl Iterator<Item = usize>) {
        let Some(bits) = self.0.get_mut(&part.word()) else { return };
        for place in places {
            if let Some(word) = bits.get_mut(place / BITS) {
                *word &= !(1 << (place % BITS));
            }
        }
    }

    /// The runs of unsettled places within `places`.
    pub(super) fn gaps(&self, part: CellRef, places: Range<usize>) -> SmallVec<[Range<usize>; 1]> {
        let bits = self.0.get(&part.word()).map_or(&[][..], Vec::as_slice);
        let (mut gaps, mut next) = (SmallVec::<[Range<usize>; 1]>::new(), places.start);
        while next < places.end {
            let (is_settled, length) = match bits.get(next / BITS).map(|word| word >> (next % BITS))
            {
                Some(rest) if rest & 1 == 1 => (true, rest.trailing_ones() as usize),
                Some(rest) => (false, (rest.trailing_zeros() as usize).min(BITS - next % BITS)),
                None => (false, places.end - next),
            };
            let run = next..places.end.min(next + length);
            next = run.end;
            match gaps.last_mut() {
                _ if is_settled => {}
                Some(last) if last.end == run.start => last.end = run.end,
                _ => gaps.push(run),
            }
        }
        gaps
    }
}
