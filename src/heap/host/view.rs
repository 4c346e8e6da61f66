//! The cell of a *view*, through which a guest reads the host's data in place.
//!
//! All its words are values, so machine code makes views as it makes objects, and escape analysis
//! removes them. What they mean is up to `engine::host`, which alone makes views.

use crate::heap::{CellRef, Heap, ShapeId, Word};

/// The words of a view, by their indices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ViewPart {
    /// The address of what describes the data's type, perhaps plus [`View::HAS_PATH`].
    Class = 1,
    /// Of the data, or of a list's first element.
    Address,
    /// Of a list.
    Length,
    /// The [stamp](Heap::stamp) under which the address was last known to be good.
    Stamp,
    /// The view that it is a part of, if it has a path. Otherwise the data's owner, or null.
    Parent,
    /// Which part of its parent it is, if it has a path. Otherwise its loan.
    Step,
}

/// Good until the next safepoint.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct View(CellRef);

impl Word {
    #[inline]
    pub(crate) fn as_view(self) -> Option<View> {
        self.as_cell_of(ShapeId::VIEW).map(View)
    }

    /// An address of the host's, as an integer.
    #[inline]
    pub(crate) const fn from_address(address: usize) -> Self {
        Self::from_length(address)
    }

    #[inline]
    pub(crate) const fn address(self) -> usize {
        (self.bits() >> 1) as usize
    }
}

impl View {
    pub(crate) const PARTS: usize = ViewPart::Step as usize;
    pub(crate) const HEADER: u64 = CellRef::header(ShapeId::VIEW, 0, 0);
    /// Marks a view of data that may be written. A write can move that data, so the view knows the
    /// way to it from its root.
    pub(crate) const HAS_PATH: usize = 1;

    #[inline]
    pub(crate) fn word(self) -> Word {
        self.0.word()
    }

    #[inline]
    pub(crate) fn get(self, part: ViewPart) -> Word {
        // SAFETY: a view has a value for each part.
        unsafe { self.0.get(part as usize) }
    }

    #[inline]
    pub(crate) fn has_path(self) -> bool {
        self.get(ViewPart::Class).address() & Self::HAS_PATH != 0
    }

    /// Whether both are of the same part of one value of the host's.
    pub(crate) fn is_alias_of(mut self, mut other: Self) -> bool {
        use ViewPart::{Address, Class, Length, Parent, Step};
        if !self.has_path() {
            return [Class, Address, Length, Step].iter().all(|&it| self.get(it) == other.get(it));
        }
        loop {
            let [step, other_step] = [self, other].map(|view| view.get(Step));
            let texts = step.as_string().zip(other_step.as_string());
            let is_same_step = step == other_step
                || texts.is_some_and(|(a, b)| a.contiguous_bytes() == b.contiguous_bytes());
            if self.get(Class) != other.get(Class) || !is_same_step {
                return false;
            }
            match self.get(Parent).as_view().zip(other.get(Parent).as_view()) {
                Some(parents) if parents.0 != parents.1 => (self, other) = parents,
                _ => return self.get(Parent) == other.get(Parent),
            }
        }
    }

    /// The same for aliases, and it never changes.
    pub(in crate::heap) fn summary(self) -> u64 {
        let step = self.get(ViewPart::Step);
        match step.as_string().and_then(|key| key.contiguous_bytes()) {
            Some(key) => key.iter().fold(0, |sum: u64, &it| sum.wrapping_mul(31) ^ u64::from(it)),
            None if !self.has_path() => self.get(ViewPart::Address).bits() ^ step.bits() << 20,
            None => step.as_int().unwrap_or(0).cast_unsigned(),
        }
    }
}

impl Heap {
    /// `parts` are in the order of [`ViewPart`].
    #[inline]
    pub(crate) fn view(&mut self, parts: [Word; View::PARTS]) -> Word {
        let cell = self.allocate(View::HEADER, 1 + View::PARTS);
        for (index, part) in (1..).zip(parts) {
            // SAFETY: the cell is new and was sized for these.
            unsafe { cell.initialize(index, part) };
        }
        cell.word()
    }

    /// Notes that the view's address is good under the present stamp. Machine code may go on using the
    /// stamp that it loaded before, which only sends it the slow way.
    pub(crate) fn restamp(&self, view: View) {
        // SAFETY: a view has this word, and a stamp is no pointer.
        unsafe { view.0.initialize(ViewPart::Stamp as usize, self.stamp()) }
    }
}
