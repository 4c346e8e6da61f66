//! The ways to run `verdict.lua`. Each keeps the rule's state, and a failure panics.

mod luajit;
mod tuber;

use std::sync::Arc;

pub use self::luajit::{BySerde, ByUserData};
pub use self::tuber::{Borrowing, limited_engine};
use crate::payment::{Payment, Rule, Verdict};

pub trait Judge {
    fn new() -> Self;

    fn verdict(&mut self, payment: &Arc<Payment>) -> Verdict;
}

impl Judge for Rule {
    fn new() -> Self {
        Self::default()
    }

    #[inline]
    fn verdict(&mut self, payment: &Arc<Payment>) -> Verdict {
        self.verdict(payment)
    }
}
