//! Prints, now and then, how far the inputs so far have got.

use std::cell::RefCell;

use tuber::Stats;
use tuber_fuzz::Tally;

thread_local! {
    static RUN: RefCell<(Tally, u64)> = RefCell::default();
}

pub(crate) fn count(stats: &Stats) {
    RUN.with_borrow_mut(|(tally, inputs)| {
        tally.add(stats);
        *inputs += 1;
        if inputs.is_multiple_of(if *inputs < 100 { 10 } else { 100 }) {
            eprintln!("{tally}");
        }
    });
}
