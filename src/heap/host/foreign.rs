//! Cells that own Rust data, or point at the host's.

use std::any::{Any, TypeId};
use std::hint::cold_path;
use std::marker::PhantomData;
use std::ptr::NonNull;
use std::rc::Rc;

use super::loan::{Lease, Loan};
use crate::heap::{CellRef, Heap, ShapeId, Word, layout};

pub(in crate::heap) enum Foreign {
    /// A language's data, which only that language can look into.
    Opaque(Box<dyn Any + Send>),
    View(View),
}

/// A value of a host's type, or one of its methods bound to it.
pub(crate) struct View {
    class: &'static Class,
    /// A value of the class's type, for as long as the loan lasts.
    data: NonNull<()>,
    loan: Loan,
    /// What the data is part of, if the heap owns that. Its views share it.
    owner: Option<Rc<Owner>>,
    member: u32,
}

impl View {
    pub(crate) const UNBOUND: u32 = u32::MAX;

    #[inline]
    pub(crate) fn class(&self) -> &'static Class {
        self.class
    }

    #[inline]
    pub(crate) fn is<T: Any>(&self, class: ClassOf<T>) -> bool {
        // Comparing addresses saves two loads, which are most of the time of reading a field.
        std::ptr::eq(self.class, class.0) || {
            cold_path();
            self.class.id == TypeId::of::<T>()
        }
    }

    /// Which of the class's members is bound, or [`View::UNBOUND`].
    #[inline]
    pub(crate) fn member(&self) -> u32 {
        self.member
    }
}

/// A host's type. One type may have several of these, so only the id tells types apart.
pub(crate) struct Class {
    pub(crate) id: TypeId,
    pub(crate) name: fn() -> &'static str,
    /// Makes the table of its members for one heap's engine. This module cannot name that type.
    pub(crate) describe: fn(&'static Self, &Heap) -> Box<dyn Any + Send>,
}

/// A class that is known to be a `T`'s.
pub(crate) struct ClassOf<T>(&'static Class, PhantomData<fn(T) -> T>);

impl<T: Any> ClassOf<T> {
    #[inline]
    pub(crate) fn new(class: &'static Class) -> Self {
        assert!(class.id == TypeId::of::<T>());
        Self(class, PhantomData)
    }
}

impl<T> Clone for ClassOf<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for ClassOf<T> {}

pub(in crate::heap) struct Owner<T: ?Sized = dyn Any + Send> {
    bytes: usize,
    data: T,
}

/// The data of a view that was opened. Good until the next safepoint, before which no loan ends
/// that had begun.
pub(crate) struct Borrowed<'v, T> {
    data: &'v T,
    view: &'v View,
}

impl<'v, T> Borrowed<'v, T> {
    #[inline]
    pub(crate) fn get(&self) -> &'v T {
        self.data
    }

    /// Lets `work` lend parts of the data, for as long as the whole is lent.
    #[inline]
    pub(crate) fn lend_on<R>(&self, work: impl for<'h> FnOnce(&'h T, Lease<'h>) -> R) -> R {
        // SAFETY: `work` takes any lifetime, so all that it has for that long is static or
        // borrowed from the data, which nobody borrows mutably while the view lasts.
        work(self.data, unsafe { Lease::new(self.view.loan, self.view.owner.as_ref()) })
    }
}

impl Heap {
    pub(crate) fn foreign(&mut self, data: Box<dyn Any + Send>) -> Word {
        self.allocate_owner(ShapeId::FOREIGN, Foreign::Opaque(data)).word()
    }

    /// A view of `data`, which is `Sync` since the heap may move to another thread with it.
    #[inline]
    pub(crate) fn lend<'h, T: Any + Sync>(
        &mut self,
        lease: Lease<'h>,
        data: &'h T,
        ClassOf(class, _): ClassOf<T>,
    ) -> Word {
        let (data, loan, owner) = (NonNull::from(data).cast(), lease.loan, lease.owner.cloned());
        self.view(View { class, data, loan, owner, member: View::UNBOUND })
    }

    /// Takes over `owner`, which holds `bytes` of memory, as the view of what `find` borrows from it.
    pub(crate) fn take_over<O: Any + Send, T: Any + Sync>(
        &mut self,
        owner: O,
        bytes: usize,
        find: fn(&O) -> &T,
        ClassOf(class, _): ClassOf<T>,
    ) -> Word {
        // From here on the owner stays in its place, and is never borrowed mutably.
        let owner = Rc::new(Owner { bytes, data: owner });
        let (data, loan) = (NonNull::from(find(&owner.data)).cast(), Loan::ENDLESS);
        self.view(View { class, data, loan, owner: Some(owner), member: View::UNBOUND })
    }

    /// A view of the same data, with another member bound.
    #[inline]
    pub(crate) fn rebind(&mut self, view: &View, member: u32) -> Word {
        self.view(View { member, owner: view.owner.clone(), ..*view })
    }

    /// Whether the view's data is still there.
    #[inline]
    pub(crate) fn lasts(&self, view: &View) -> bool {
        self.loans.lasts(view.loan)
    }

    /// `None` if the data is no `T`, or its loan has ended.
    #[inline]
    pub(crate) fn open_view<'v, T: Any>(
        &self,
        view: &'v View,
        class: ClassOf<T>,
    ) -> Option<Borrowed<'v, T>> {
        let is_open = view.is(class) && self.lasts(view);
        // SAFETY: a view's data has its class's type, and stays while its loan and its owner do.
        is_open.then(|| Borrowed { data: unsafe { view.data.cast().as_ref() }, view })
    }

    #[inline]
    fn view(&mut self, view: View) -> Word {
        if view.owner.is_some() {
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
        let cell = self.as_cell()?;
        // As a branch, so that the loads after it need not wait for the test.
        if cell.shape() != ShapeId::FOREIGN {
            cold_path();
            return None;
        }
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
    pub(in crate::heap) fn foreign_bytes(self) -> usize {
        match self.foreign() {
            Some(Foreign::Opaque(data)) => size_of_val(&**data),
            Some(Foreign::View(View { owner: Some(owner), .. })) => {
                owner.bytes / Rc::strong_count(owner)
            }
            _ => 0,
        }
    }
}
