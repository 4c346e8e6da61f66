//! What allocation sites learn: how many properties their objects get, and how many elements.
//!
//! Later objects may be unlike the first. So the collector shows a site those that survive, and one whose vectors stay
//! mostly empty gives no more.

use super::elements::MIN_CAPACITY;
use super::{DEFAULT_ROOM, MAX_ROOM, ObjectRef};
use crate::heap::{Heap, Request, Word};

/// A site's first objects, this many, are its *samples*. They get `MAX_ROOM` and no vector, and it sees how they grow.
const SAMPLES: u8 = 32;
/// Fewer say too little of the elements.
const MIN_SAMPLES: u8 = 8;
/// The capacities that a site can give.
const CAPACITIES: [usize; 4] = [MIN_CAPACITY, 8, 16, 32];
/// So many vectors that are well filled make up for one that is not.
const FILLED_PER_WASTED: u16 = 3;
/// Giving up throws away machine code, so a site may first waste this many elements.
const MAX_WASTED: u16 = 16 << 10;

/// Names the place that made an object, so that the next ones get the space that it needed. Ids
/// wrap around; sites that share one only size their objects less well.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct AllocationSite(pub(crate) u16);

/// The space that a new object gets.
#[derive(Clone, Copy, Default)]
pub(crate) struct ObjectSize {
    /// For inline properties.
    pub(crate) room: u8,
    /// For elements. With none, it shares the empty vector.
    pub(crate) capacity: u8,
}

#[derive(Default)]
pub(crate) struct Sites {
    sites: Vec<Site>,
    last: u16,
    has_just_given_up: bool,
}

#[derive(Clone, Copy, Default)]
struct Site {
    samples: u8,
    /// How many samples have grown to each of the `CAPACITIES`.
    grown: [u8; CAPACITIES.len()],
    needed: ObjectSize,
    /// The capacity of its survivors that have little in it, times `FILLED_PER_WASTED`, less that of the others.
    waste: u16,
}

impl Sites {
    pub(crate) fn add(&mut self) -> AllocationSite {
        self.last = self.last.wrapping_add(1).max(1);
        let index = usize::from(self.last);
        if self.sites.len() <= index {
            self.sites.resize(index + 1, Site::default());
        }
        self.sites[index] = Site::default();
        AllocationSite(self.last)
    }

    /// The room that any of the site's objects has needed so far, and the capacity that nearly all have.
    #[cfg(compiler)]
    pub(crate) fn needed(&self, site: AllocationSite) -> ObjectSize {
        self.sites.get(usize::from(site.0)).map(|site| site.needed).unwrap_or_default()
    }

    /// The default site, for objects that Rust makes, gives a little room.
    #[inline]
    pub(super) fn next_size(&mut self, site: AllocationSite) -> ObjectSize {
        match self.get(site.0) {
            Some(site) if site.samples == SAMPLES => site.needed,
            Some(site) => {
                site.count_sample();
                ObjectSize { room: MAX_ROOM, capacity: 0 }
            }
            None => ObjectSize { room: DEFAULT_ROOM, capacity: 0 },
        }
    }

    #[inline]
    pub(super) fn note_properties(&mut self, object: ObjectRef, count: u8) {
        if let Some(site) = self.get(object.0.extra()) {
            site.needed.room = site.needed.room.max(count);
        }
    }

    /// To be called before a store makes the object's vector grow.
    #[inline]
    pub(super) fn note_elements(&mut self, object: ObjectRef, capacity: usize) {
        let earlier = object.vector().capacity();
        // Its room tells a sample from the others, unless all have that much.
        if object.room() == MAX_ROOM
            && let Some(site) = self.get(object.0.extra())
            && site.needed.room < MAX_ROOM
        {
            site.count_growth(earlier, capacity);
        }
    }

    /// Whether machine code may give capacities that a site no longer does. It is true at one call only.
    pub(crate) fn has_just_given_up(&mut self) -> bool {
        std::mem::take(&mut self.has_just_given_up)
    }

    #[inline]
    fn get(&mut self, id: u16) -> Option<&mut Site> {
        self.sites.get_mut(usize::from(id)).filter(|_| id != 0)
    }
}

impl Heap {
    /// For an object that has been promoted with its vector.
    #[inline]
    pub(in crate::heap) fn note_survivor(&mut self, object: ObjectRef) {
        let site = self.sites.get(object.0.extra()).filter(|it| it.needed.capacity > 0);
        let Some(site) = site else { return };
        let capacity = u16::from(site.needed.capacity);
        if object.vector().element(usize::from(capacity / 2 - 1)) != Word::HOLE {
            site.waste = site.waste.saturating_sub(capacity);
        } else if site.waste < MAX_WASTED * FILLED_PER_WASTED {
            site.waste += capacity * FILLED_PER_WASTED;
        } else {
            (site.grown, site.needed.capacity) = Default::default();
            self.sites.has_just_given_up = true;
            self.control.request(Request::Invalidate);
        }
    }
}

impl Site {
    #[cold]
    fn count_sample(&mut self) {
        self.samples += 1;
        self.choose_capacity();
    }

    #[cold]
    fn count_growth(&mut self, from: usize, to: usize) {
        for (grown, capacity) in self.grown.iter_mut().zip(CAPACITIES) {
            *grown = grown.saturating_add((from < capacity && capacity <= to).into());
        }
        self.choose_capacity();
    }

    fn choose_capacity(&mut self) {
        let nearly_all = (self.samples - self.samples / 8).max(MIN_SAMPLES);
        let reached = self.grown.iter().rposition(|&grown| grown >= nearly_all);
        self.needed.capacity = reached.map_or(0, |index| CAPACITIES[index] as u8);
    }
}
