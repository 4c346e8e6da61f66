//! What the runtime tells listeners about targets and their machine code.

mod event;
mod listeners;
mod listing;

pub use event::{Event, EventKind};
pub(crate) use listeners::Events;
pub use listeners::ListenerId;
pub use listing::Listing;
