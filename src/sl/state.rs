//! What SL keeps for each engine.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;

use tuber::nodes::{Context, Value};
use tuber::{Error, Handle};

#[derive(Default)]
pub(super) struct State {
    pub(super) exports: RefCell<HashMap<String, Handle>>,
    /// A guest's array, so that it counts toward the heap limit.
    shutdown_hooks: RefCell<Option<Handle>>,
    pub(super) types: [OnceCell<Handle>; 6],
}

impl State {
    pub(super) fn add_shutdown_hook<'a>(
        cx: &mut Context<'a>,
        hook: Value<'a>,
    ) -> Result<(), Error> {
        let mut hooks = cx.state::<Self>().shutdown_hooks.borrow_mut();
        let hooks = cx.value(hooks.get_or_insert_with(|| cx.keep(cx.new_array(&[]))))?;
        let end = cx.int(cx.array_length(hooks).unwrap_or(0) as i64);
        cx.set(hooks, end, hook)
    }

    /// The array of the hooks that were registered since this was last asked.
    pub(super) fn take_shutdown_hooks(cx: &mut Context<'_>) -> Option<Handle> {
        cx.state::<Self>().shutdown_hooks.take()
    }
}
