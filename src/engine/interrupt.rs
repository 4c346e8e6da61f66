//! Stopping a guest from another thread.

use std::fmt;
use std::sync::Arc;

use crate::heap::{Control, Request};

/// Stops an engine's guest, in the interpreter and in machine code alike.
#[derive(Clone)]
pub struct InterruptHandle(pub(super) Arc<Control>);

impl InterruptHandle {
    /// Makes the guest fail with [`Limit::Interrupt`](crate::Limit::Interrupt) at its next call or
    /// loop turn.
    pub fn interrupt(&self) {
        self.0.request(Request::Interrupt);
    }
}

impl fmt::Debug for InterruptHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("InterruptHandle").finish_non_exhaustive()
    }
}
