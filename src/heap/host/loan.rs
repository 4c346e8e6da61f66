//! Which of the host's borrowed values a guest may still use.
//!
//! Each call that lends values has a number that is never used again, and each view of a borrowed
//! value records it. So a loan ends in constant time, wherever the guest has put its views.

use std::marker::PhantomData;
use std::rc::Rc;

use super::foreign::Owner;
use crate::heap::Heap;

/// Proof that whatever is borrowed for `'h` stays, unchanged, for as long as the heap lets a view
/// that was made under this lease be opened.
#[derive(Clone, Copy)]
pub(crate) struct Lease<'h> {
    pub(in crate::heap) loan: Loan,
    pub(in crate::heap) owner: Option<&'h Rc<Owner>>,
    /// `'h` must not shrink.
    host: PhantomData<*mut &'h ()>,
}

impl<'h> Lease<'h> {
    /// # Safety
    /// What is borrowed for `'h` and lent under it must stay while both `loan` and `owner` do.
    #[inline]
    pub(in crate::heap) unsafe fn new(loan: Loan, owner: Option<&'h Rc<Owner>>) -> Self {
        Self { loan, owner, host: PhantomData }
    }
}

/// Runs `work` with a lease that ends when this returns or unwinds.
#[inline(always)]
pub(crate) fn lending<'h, E: AsMut<Heap>, R>(
    engine: &mut E,
    work: impl FnOnce(&mut E, Lease<'h>) -> R,
) -> R {
    struct Ending<'e, E: AsMut<Heap>>(&'e mut E);

    impl<E: AsMut<Heap>> Drop for Ending<'_, E> {
        #[inline]
        fn drop(&mut self) {
            self.0.as_mut().loans.end();
        }
    }

    let loan = engine.as_mut().loans.begin();
    let ending = Ending(engine);
    // SAFETY: `'h` outlives this call, as any parameter does, and the loan does not.
    work(ending.0, unsafe { Lease::new(loan, None) })
}

/// The number of a call that lends values.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::heap) struct Loan(u64);

impl Loan {
    /// For data that the heap owns.
    pub(in crate::heap) const ENDLESS: Self = Self(u64::MAX);
    const NONE: Self = Self(0);
}

/// The calls that are lending now.
#[derive(Default)]
pub(in crate::heap) struct Loans {
    last: Loan,
    innermost: Loan,
    /// Ascending.
    outer: Vec<Loan>,
}

impl Loans {
    #[inline]
    fn begin(&mut self) -> Loan {
        if self.innermost != Loan::NONE {
            self.outer.push(self.innermost);
        }
        self.last.0 += 1;
        self.innermost = self.last;
        self.innermost
    }

    /// Ends the loan that began last.
    #[inline]
    fn end(&mut self) {
        self.innermost = self.outer.pop().unwrap_or(Loan::NONE);
    }

    #[inline]
    pub(in crate::heap) fn lasts(&self, loan: Loan) -> bool {
        loan == self.innermost || {
            std::hint::cold_path();
            loan == Loan::ENDLESS || self.outer.binary_search(&loan).is_ok()
        }
    }
}
