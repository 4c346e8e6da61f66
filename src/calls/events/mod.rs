//! What the runtime tells listeners about targets and their machine code.

mod event;
mod listeners;
mod listing;
mod obstacle;
mod sample;
mod sketch;

pub use event::{DeoptimizationCause, Event, EventKind};
pub(crate) use listeners::Events;
pub use listeners::ListenerId;
pub use listing::{Listing, Stretch};
pub use obstacle::Obstacle;
pub use sample::{Activity, GuestFrame};
pub(crate) use sample::{Position, Work};
pub use sketch::Sketch;
