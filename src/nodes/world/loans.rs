//! Which of the host's borrowed values a guest may still use.
//!
//! Each call that lends values has a number that is never used again, and each view of a borrowed
//! value records it. So a loan ends in constant time, wherever the guest has put its views.

/// The numbers of the calls that are lending now. Zero stands for none.
#[derive(Default)]
pub(crate) struct Loans {
    last: u64,
    innermost: u64,
    /// Ascending.
    outer: Vec<u64>,
}

impl Loans {
    #[inline]
    pub(crate) fn begin(&mut self) -> u64 {
        if self.innermost != 0 {
            self.outer.push(self.innermost);
        }
        self.last += 1;
        self.innermost = self.last;
        self.innermost
    }

    /// Ends the loan that began last.
    #[inline]
    pub(crate) fn end(&mut self) {
        self.innermost = self.outer.pop().unwrap_or(0);
    }

    #[inline]
    pub(crate) fn lasts(&self, loan: u64) -> bool {
        loan == self.innermost || self.is_outer(loan)
    }

    #[cold]
    fn is_outer(&self, loan: u64) -> bool {
        self.outer.binary_search(&loan).is_ok()
    }
}
