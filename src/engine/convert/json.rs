//! `serde_json::Value`: views of its arrays and objects where the host keeps it, and otherwise a copy.

use serde_json::{Map, Value as Json};

use super::serialize::serialize;
use super::to_guest::assignable;
use super::{FromGuest, Lender, Reader, Serde, ToGuest};
use crate::diagnostics::Error;
use crate::engine::host::Layout;
use crate::nodes::Value;

impl ToGuest for Json {
    const LAYOUT: Layout<Self> = Layout::JSON;

    #[inline]
    fn to_guest<'h, 'a>(&'h self, lender: &Lender<'h, 'a>) -> Result<Value<'a>, Error> {
        match self {
            Self::Null => Ok(Value::NULL),
            Self::Bool(value) => Ok((*value).into()),
            Self::Number(number) => match (number.as_i64(), number.as_u64()) {
                (Some(int), _) => Ok(lender.int(int)),
                (_, Some(int)) => int.into_guest(lender),
                _ => Ok(lender.float(number.as_f64().unwrap_or(f64::NAN))),
            },
            Self::String(text) => text.to_guest(lender),
            Self::Array(elements) => {
                lender.lend(elements).map_or_else(|| serialize(lender, self), Ok)
            }
            Self::Object(entries) => entries.to_guest(lender),
        }
    }

    assignable!();

    fn bytes_of(this: &Self) -> usize {
        crate::arena::with_stack(|| match this {
            Self::String(text) => text.len(),
            Self::Array(elements) => Vec::bytes_of(elements),
            Self::Object(entries) => Map::bytes_of(entries),
            _ => 0,
        })
    }
}

impl ToGuest for Map<String, Json> {
    const LAYOUT: Layout<Self> = Layout::MAP;

    #[inline]
    fn to_guest<'h, 'a>(&'h self, lender: &Lender<'h, 'a>) -> Result<Value<'a>, Error> {
        lender.lend(self).map_or_else(|| serialize(lender, self), Ok)
    }

    assignable!();

    fn bytes_of(this: &Self) -> usize {
        this.iter()
            .map(|(key, it)| 2 * size_of::<(String, Json)>() + key.len() + Json::bytes_of(it))
            .sum()
    }
}

impl FromGuest for Json {
    const TAKES_NULL: bool = true;

    fn from_guest<'a>(value: Value<'a>, reader: &Reader<'a>) -> Result<Self, Error> {
        Serde::from_guest(value, reader).map(|Serde(json)| json)
    }
}

impl FromGuest for Map<String, Json> {
    fn from_guest<'a>(value: Value<'a>, reader: &Reader<'a>) -> Result<Self, Error> {
        Serde::from_guest(value, reader).map(|Serde(entries)| entries)
    }
}
