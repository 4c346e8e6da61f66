//! What SL keeps for each engine.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;

use tuber::nodes::{Context, Kind, Value};
use tuber::{Error, Handle, HostType, Members};

#[derive(Default)]
pub(super) struct State {
    pub(super) exports: RefCell<HashMap<String, Handle>>,
    /// A guest's array, so that it counts toward the heap limit.
    shutdown_hooks: RefCell<Option<Handle>>,
    /// For each function that a guest defined from text, the [`CodeWeight`] of that text.
    pub(super) code_weights: RefCell<HashMap<String, Handle>>,
    types: [OnceCell<Handle>; 6],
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

/// What `typeOf` returns, as foreign data. An engine has one value for each.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Type {
    Number,
    Boolean,
    String,
    Function,
    Object,
    Null,
}

impl Type {
    /// A type itself has none.
    pub(super) fn of(value: Value<'_>) -> Option<Self> {
        Some(match value.kind() {
            Kind::Int | Kind::BigInt | Kind::Float => Self::Number,
            Kind::Bool => Self::Boolean,
            Kind::String => Self::String,
            Kind::Function | Kind::UndefinedFunction => Self::Function,
            Kind::Null => Self::Null,
            _ if value.as_foreign::<Self>().is_some() => return None,
            _ => Self::Object,
        })
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Number => "Number",
            Self::Boolean => "Boolean",
            Self::String => "String",
            Self::Function => "Function",
            Self::Object => "Object",
            Self::Null => "NULL",
        }
    }

    pub(super) fn value<'a>(self, cx: &Context<'a>) -> Result<Value<'a>, Error> {
        cx.value(cx.state::<State>().types[self as usize].get_or_init(|| cx.keep(cx.foreign(self))))
    }
}
