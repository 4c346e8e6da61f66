//! Delivers events and listings to those who asked for them.

use super::{Event, EventKind, Listing, Target};
use crate::diagnostics::Location;
use crate::nodes::catch_panic;

pub(crate) type Listener = Box<dyn FnMut(&Event) + Send>;
pub(crate) type CodeListener = Box<dyn FnMut(&Listing<'_>) + Send>;

#[derive(Default)]
pub(crate) struct Events {
    pub(crate) listeners: Vec<Listener>,
    pub(crate) code_listeners: Vec<CodeListener>,
}

impl Events {
    /// `describe` runs only if somebody listens.
    #[inline]
    pub(crate) fn emit(
        &mut self,
        target: &Target,
        describe: impl FnOnce() -> (EventKind, Option<Location>),
    ) {
        if !self.listeners.is_empty() {
            let (kind, location) = describe();
            let event = Event { kind, target: target.id, name: target.name(), location };
            deliver(&mut self.listeners, &event);
        }
    }

    /// `list` runs only if somebody listens.
    pub(crate) fn show_code<'c>(&mut self, list: impl FnOnce() -> Listing<'c>) {
        if !self.code_listeners.is_empty() {
            deliver(&mut self.code_listeners, &list());
        }
    }
}

/// Drops a listener that panics, since machine code may be on the stack.
#[cold]
fn deliver<News>(listeners: &mut Vec<impl FnMut(&News)>, news: &News) {
    listeners.retain_mut(|listener| {
        let tell = || {
            listener(news);
            Ok(())
        };
        catch_panic(tell).is_ok()
    });
}
