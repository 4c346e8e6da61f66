//! Cells that own Rust data, or point at the host's.

use std::any::{Any, TypeId};
use std::ptr::NonNull;
use std::rc::Rc;

use super::{CellRef, Heap, ShapeId, Word, layout};

pub(super) enum Foreign {
    /// A language's data, which only that language can look into.
    Opaque(Box<dyn Any + Send>),
    View(View),
}

/// A value of a host's type, or one of its methods bound to it.
#[derive(Clone)]
pub(crate) struct View {
    pub(crate) class: &'static Class,
    /// A value of the class's type, for as long as the tenure lasts.
    pub(crate) data: NonNull<()>,
    pub(crate) tenure: Tenure,
    /// Which of the class's members is bound, or [`View::UNBOUND`].
    pub(crate) member: u32,
}

impl View {
    pub(crate) const UNBOUND: u32 = u32::MAX;
}

/// A host's type. One type may have several of these, so only the id tells types apart.
pub(crate) struct Class {
    pub(crate) id: TypeId,
    pub(crate) name: fn() -> &'static str,
    /// Makes the table of its members for one heap's engine. This module cannot name that type.
    pub(crate) describe: fn(&Heap) -> Box<dyn Any + Send>,
}

/// What keeps the data of a view alive.
#[derive(Clone)]
pub(crate) enum Tenure {
    /// The host, until the call with this number returns.
    Loan(u64),
    /// The views of it and of its parts, together.
    Owned(Rc<Owner<dyn Any + Send>>),
}

pub(crate) struct Owner<T: ?Sized> {
    bytes: usize,
    data: T,
}

impl Tenure {
    /// Takes over `data`, which holds `bytes` of memory, and tells where it stays from now on.
    pub(crate) fn own<T: Any + Send>(data: T, bytes: usize) -> (Self, NonNull<T>) {
        let owner = Rc::new(Owner { bytes, data });
        let place = NonNull::from(&owner.data);
        (Self::Owned(owner), place)
    }
}

impl Heap {
    pub(crate) fn foreign(&mut self, data: Box<dyn Any + Send>) -> Word {
        self.allocate_owner(ShapeId::FOREIGN, Foreign::Opaque(data)).word()
    }

    #[inline]
    pub(crate) fn view(&mut self, view: View) -> Word {
        if matches!(view.tenure, Tenure::Owned(_)) {
            return self.allocate_owner(ShapeId::FOREIGN, Foreign::View(view)).word();
        }
        // A loan has nothing to drop, so the collector need not hear of it.
        let header = CellRef::header(ShapeId::FOREIGN, 0, 0);
        let cell = self.allocate(header, CellRef::owner_size::<Foreign>());
        // SAFETY: the cell is new and was sized for this.
        unsafe { cell.place::<Foreign>(layout::PAYLOAD).write(Foreign::View(view)) };
        cell.word()
    }
}

/// The references are good until the next safepoint.
impl Word {
    #[inline]
    fn foreign<'a>(self) -> Option<&'a Foreign> {
        let cell = self.as_cell_of(ShapeId::FOREIGN)?;
        // SAFETY: the shape says what the cell holds, and nobody borrows it mutably.
        Some(unsafe { &*cell.place::<Foreign>(layout::PAYLOAD) })
    }

    #[inline]
    pub(crate) fn as_foreign<'a>(self) -> Option<&'a (dyn Any + Send)> {
        if let Foreign::Opaque(data) = self.foreign()? { Some(&**data) } else { None }
    }

    #[inline]
    pub(crate) fn as_view<'a>(self) -> Option<&'a View> {
        if let Foreign::View(view) = self.foreign()? { Some(view) } else { None }
    }

    /// The memory that a foreign cell keeps alive. Views that share an owner share its size.
    pub(super) fn foreign_bytes(self) -> usize {
        match self.foreign() {
            Some(Foreign::Opaque(data)) => size_of_val(&**data),
            Some(Foreign::View(View { tenure: Tenure::Owned(owner), .. })) => {
                owner.bytes / Rc::strong_count(owner)
            }
            _ => 0,
        }
    }
}
