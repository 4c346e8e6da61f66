//! Delivers events and listings to those who asked for them.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::arena::discard;
use crate::calls::{Event, EventKind, Listing, Target};
use crate::diagnostics::Location;
use crate::nodes::catch_panic;

/// Names a listener, for [`Targets::stop_listening`](crate::targets::Targets::stop_listening).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ListenerId(u64);

#[derive(Default)]
pub(crate) struct Events {
    pub(crate) listeners: Listeners<Box<Listener>>,
    pub(crate) code_listeners: Listeners<Box<CodeListener>>,
}

type Listener = dyn FnMut(&Event) + Send;
type CodeListener = dyn FnMut(&Listing<'_>) + Send;

impl Events {
    /// `describe` runs only if somebody listens.
    #[inline]
    pub(crate) fn emit(
        &mut self,
        target: &Target,
        describe: impl FnOnce() -> (EventKind, Option<Location>),
    ) {
        if self.has_listeners() {
            let (kind, location) = describe();
            self.tell(&Event::new(target, kind, location));
        }
    }

    pub(crate) fn tell(&mut self, event: &Event) {
        self.listeners.deliver(event);
    }

    #[inline]
    pub(crate) fn has_listeners(&self) -> bool {
        !self.listeners.0.is_empty()
    }

    pub(crate) fn has_code_listeners(&self) -> bool {
        !self.code_listeners.0.is_empty()
    }

    pub(crate) fn show_code(&mut self, listing: &Listing<'_>) {
        self.code_listeners.deliver(listing);
    }
}

pub(crate) struct Listeners<L>(Vec<(ListenerId, L)>);

impl<L> Default for Listeners<L> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<L> Listeners<L> {
    pub(crate) fn add(&mut self, listener: L) -> ListenerId {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let id = ListenerId(NEXT.fetch_add(1, Ordering::Relaxed));
        self.0.push((id, listener));
        id
    }

    /// Returns whether it was there.
    pub(crate) fn remove(&mut self, id: ListenerId) -> bool {
        let Some(index) = self.0.iter().position(|(own, _)| *own == id) else { return false };
        discard(self.0.remove(index));
        true
    }

    /// Drops a listener that panics, since machine code may be on the stack.
    #[cold]
    fn deliver<News>(&mut self, news: &News)
    where
        L: FnMut(&News),
    {
        let panics = |(_, listener): &mut (ListenerId, L)| {
            let tell = || {
                listener(news);
                Ok(())
            };
            catch_panic(tell).is_err()
        };
        self.0.extract_if(.., panics).for_each(discard);
    }
}
