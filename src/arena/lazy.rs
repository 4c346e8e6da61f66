//! A part of a record that most records never use.

use std::cell::OnceCell;
use std::ops::Deref;

/// Takes one word until its first use, half of what a `LazyCell` of a box does.
#[derive(Default)]
pub(crate) struct LazyBox<T>(OnceCell<Box<T>>);

impl<T: Default> Deref for LazyBox<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.0.get_or_init(Box::default)
    }
}
