//! Which of the host's data a guest may still use.
//!
//! Each call that lends values has a number, its *loan*, that is never used again. A view records its
//! loan, so a loan ends in constant time, wherever the guest has put its views.
//!
//! The *stamp* changes whenever a view may have gone bad: when a loan ends, and at each write to the
//! host's data. So a view with the present stamp is good, and that is all that machine code checks.

use std::marker::PhantomData;
use std::sync::atomic::Ordering::Relaxed;

use crate::heap::{Heap, Word};

/// Proof that whatever is borrowed for `'h` stays, unchanged, for as long as a view that was made under
/// this lease can be opened. Good until the next safepoint.
#[derive(Clone, Copy)]
pub(crate) struct Lease<'h> {
    pub(crate) loan: Loan,
    /// The cell of the data's owner, or null.
    pub(crate) owner: Word,
    /// `'h` must not shrink.
    host: PhantomData<*mut &'h ()>,
}

impl Lease<'_> {
    /// # Safety
    /// What is borrowed for its lifetime must stay unchanged while the loan lasts, the owner lives and
    /// nothing is written to that.
    #[inline]
    pub(crate) unsafe fn new(loan: Loan, owner: Word) -> Self {
        Self { loan, owner, host: PhantomData }
    }
}

/// Runs `work` during a loan, which ends when this returns or unwinds. It may be one that has ended before,
/// if all that was lent under it is still there.
#[inline(always)]
pub(crate) fn lending<E: AsMut<Heap>, R>(
    engine: &mut E,
    loan: Loan,
    work: impl FnOnce(&mut E) -> R,
) -> R {
    struct Ending<'e, E: AsMut<Heap>>(&'e mut E, Loan);

    impl<E: AsMut<Heap>> Drop for Ending<'_, E> {
        #[inline]
        fn drop(&mut self) {
            let heap = self.0.as_mut();
            heap.loans.innermost = self.1;
            if self.1 != Loan::NONE {
                heap.loans.outer.pop();
            }
            heap.change_stamp();
        }
    }

    let loans = &mut engine.as_mut().loans;
    let outer = std::mem::replace(&mut loans.innermost, loan);
    if outer != Loan::NONE {
        loans.outer.push(outer);
    }
    let ending = Ending(engine, outer);
    work(ending.0)
}

/// The number of a call that lends values.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Loan(i64);

impl Loan {
    /// For data that the heap owns.
    pub(crate) const ENDLESS: Self = Self(-1);
    const NONE: Self = Self(0);

    #[inline]
    pub(crate) fn word(self) -> Word {
        Word::from_doubled(self.0 * 2)
    }

    #[inline]
    pub(crate) fn of(word: Word) -> Self {
        Self(word.bits() as i64 >> 1)
    }
}

/// The calls that are lending now.
#[derive(Default)]
pub(in crate::heap) struct Loans {
    last: Loan,
    innermost: Loan,
    /// Ascending.
    outer: Vec<Loan>,
}

impl Heap {
    #[inline]
    pub(crate) fn new_loan(&mut self) -> Loan {
        self.loans.last.0 += 1;
        self.loans.last
    }

    #[inline]
    pub(crate) fn lasts(&self, loan: Loan) -> bool {
        let Loans { innermost, outer, .. } = &self.loans;
        loan == *innermost || loan == Loan::ENDLESS || outer.binary_search(&loan).is_ok()
    }

    /// An integer that only grows.
    #[inline]
    pub(crate) fn stamp(&self) -> Word {
        Word::from_doubled(self.control.stamp.load(Relaxed))
    }

    #[inline]
    pub(crate) fn change_stamp(&mut self) {
        self.control.stamp.store(self.control.stamp.load(Relaxed) + 2, Relaxed);
    }
}
