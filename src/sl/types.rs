//! SL's types, as `typeOf` gives them.

use tuber::Error;
use tuber::nodes::{Context, Kind, Value};

use super::state::State;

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
