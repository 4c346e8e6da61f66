//! The optimizing compiler.

use std::rc::Rc;

use crate::interpreter::Backend;

pub(crate) fn backend() -> Option<Rc<dyn Backend>> {
    None
}
