//! A place for splitting strategies to keep their private state, so that the records which hold it
//! need not know the strategies.
//!
//! Each type of state is made at its first use and freed with its record. One record can hold
//! several types, since a host may change the strategy while the engine runs.

use std::any::Any;
use std::cell::OnceCell;

use crate::heap::Tracer;

/// Something that a strategy keeps about one target, site or tree.
pub(super) trait StrategyState: Any {
    /// Shows the collector the values that this keeps alive.
    fn trace(&self, _: &mut Tracer<'_>) {}

    /// The target has lost its last site. Returns whether the strategy is done with it, in which
    /// case the target's own sites are discarded too.
    fn release(&self) -> bool {
        false
    }

    /// The target is a clone that is about to be freed, so nothing may point to it any more.
    fn forget(&self) {}

    /// A summary of the arguments that the target has had, for its name.
    fn argument_summary(&self) -> Option<String> {
        None
    }
}

/// At most one state of each type, in a list that only grows.
#[derive(Default)]
pub(super) struct StrategyStates(OnceCell<Box<Entry<dyn StrategyState>>>);

struct Entry<State: ?Sized> {
    rest: StrategyStates,
    state: State,
}

impl StrategyStates {
    pub(super) fn get<State: StrategyState>(&self) -> Option<&State> {
        self.iter().find_map(|state| (state as &dyn Any).downcast_ref())
    }

    pub(super) fn get_or_insert_with<State: StrategyState>(
        &self,
        make: impl Fn() -> State,
    ) -> &State {
        let mut list = self;
        loop {
            let entry =
                list.0.get_or_init(|| Box::new(Entry { rest: Self::default(), state: make() }));
            if let Some(state) = (&entry.state as &dyn Any).downcast_ref() {
                return state;
            }
            list = &entry.rest;
        }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &dyn StrategyState> {
        std::iter::successors(self.0.get(), |entry| entry.rest.0.get()).map(|entry| &entry.state)
    }

    pub(super) fn trace(&self, tracer: &mut Tracer<'_>) {
        for state in self.iter() {
            state.trace(tracer);
        }
    }
}
