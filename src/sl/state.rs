//! What SL keeps for each engine.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;

use tuber::nodes::{Context, Value};
use tuber::{Error, Handle, HostType, Members};

#[derive(Default)]
pub(super) struct State {
    pub(super) exports: RefCell<HashMap<String, Handle>>,
    /// A guest's array, so that it counts toward the heap limit.
    shutdown_hooks: RefCell<Option<Handle>>,
    /// For each function that a guest defined from text, the [`CodeWeight`] of that text.
    pub(super) code_weights: RefCell<HashMap<String, Handle>>,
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

    pub(super) fn take_shutdown_hooks(cx: &mut Context<'_>) -> Vec<Handle> {
        let hooks = cx.state::<Self>().shutdown_hooks.take().and_then(|it| cx.value(&it).ok());
        cx.entries(hooks.unwrap_or(Value::NULL)).into_iter().map(|(_, it)| cx.keep(it)).collect()
    }
}

/// Stands in the heap for the code of a source of this length, which the heap does not count
/// itself. Without it, `eval` and `defineFunction` would be a way around the heap limit.
pub(super) struct CodeWeight(pub(super) usize);

impl HostType for CodeWeight {
    fn describe(_: &mut Members<'_, Self>) {}

    fn heap_bytes(&self) -> usize {
        /// About what the trees and bytecode of ordinary text take.
        const BYTES_PER_SOURCE_BYTE: usize = 64;
        self.0.saturating_mul(BYTES_PER_SOURCE_BYTE)
    }
}
