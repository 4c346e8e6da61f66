//! Checks and converts the arguments of a builtin.

use tuber::{Caller, Context, Error, Handle, Kind, Value};

use super::Outcome;
use super::fault::bad_argument;
use super::meta::type_name;
use super::value::{as_number, is_nil, to_bytes, to_number, to_string};
use crate::lua::text::number::Number;

/// By value it would be copied through memory at each call, with loads that wait for the stores before them.
pub(crate) type Args<'r, 'a> = &'r Arguments<'r, 'a>;

/// Positions count from 1, as in messages.
pub(crate) struct Arguments<'r, 'a> {
    pub(crate) cx: &'r Context<'a>,
    pub(crate) values: &'r [Value<'a>],
}

impl<'r, 'a> Arguments<'r, 'a> {
    #[inline]
    pub(crate) fn new(cx: &'r Context<'a>, values: &'r [Value<'a>]) -> Self {
        Self { cx, values }
    }

    /// Nil if it is missing.
    #[inline]
    pub(crate) fn get(&self, position: usize) -> Value<'a> {
        self.values.get(position - 1).copied().unwrap_or(Value::NULL)
    }

    /// The arguments from this one on.
    #[inline]
    pub(crate) fn from(&self, position: usize) -> &'r [Value<'a>] {
        self.values.get(position - 1..).unwrap_or_default()
    }

    #[cold]
    pub(crate) fn mismatch(&self, position: usize, expected: &str) -> Error {
        let found =
            self.values.get(position - 1).map_or("no value".into(), |&it| type_name(self.cx, it));
        bad_argument(position, format!("{expected} expected, got {found}"))
    }

    #[inline]
    pub(crate) fn any(&self, position: usize) -> Outcome<'a> {
        self.values
            .get(position - 1)
            .copied()
            .ok_or_else(|| bad_argument(position, "value expected"))
    }

    #[inline]
    fn of_kind(&self, position: usize, kind: Kind, name: &str) -> Outcome<'a> {
        let value = self.get(position);
        if value.kind() == kind { Ok(value) } else { Err(self.mismatch(position, name)) }
    }

    #[inline]
    pub(crate) fn table(&self, position: usize) -> Outcome<'a> {
        self.of_kind(position, Kind::Object, "table")
    }

    pub(crate) fn function(&self, position: usize) -> Outcome<'a> {
        self.of_kind(position, Kind::Function, "function")
    }

    pub(crate) fn thread(&self, position: usize) -> Outcome<'a> {
        self.of_kind(position, Kind::Coroutine, "thread")
    }

    #[inline]
    pub(crate) fn number(&self, position: usize) -> Result<Number, Error> {
        as_number(self.get(position)).map_or_else(|| self.converted_number(position), Ok)
    }

    #[inline(never)]
    fn converted_number(&self, position: usize) -> Result<Number, Error> {
        to_number(self.cx, self.get(position))?.ok_or_else(|| self.mismatch(position, "number"))
    }

    #[inline]
    pub(crate) fn float(&self, position: usize) -> Result<f64, Error> {
        match self.get(position).as_float() {
            Some(float) => Ok(float),
            None => self.converted_float(position),
        }
    }

    #[inline(never)]
    fn converted_float(&self, position: usize) -> Result<f64, Error> {
        match self.get(position).as_int() {
            Some(int) => Ok(int as f64),
            None => self.converted_number(position).map(Number::to_float),
        }
    }

    #[inline]
    pub(crate) fn integer(&self, position: usize) -> Result<i64, Error> {
        self.get(position).as_int().map_or_else(|| self.converted_integer(position), Ok)
    }

    #[inline(never)]
    fn converted_integer(&self, position: usize) -> Result<i64, Error> {
        let inexact = || bad_argument(position, "number has no integer representation");
        self.number(position)?.to_int().ok_or_else(inexact)
    }

    #[inline]
    pub(crate) fn string(&self, position: usize) -> Outcome<'a> {
        to_string(self.cx, self.get(position))?.ok_or_else(|| self.mismatch(position, "string"))
    }

    #[inline(always)]
    pub(crate) fn bytes(&self, position: usize) -> Result<&'a [u8], Error> {
        self.cx.bytes(self.get(position))?.map_or_else(|| self.converted_bytes(position), Ok)
    }

    #[inline(never)]
    fn converted_bytes(&self, position: usize) -> Result<&'a [u8], Error> {
        to_bytes(self.cx, self.get(position))?.ok_or_else(|| self.mismatch(position, "string"))
    }

    /// What `check` makes of an argument, unless that is nil or missing.
    #[inline]
    pub(crate) fn optional<T>(
        &self,
        position: usize,
        check: impl FnOnce(&Self, usize) -> Result<T, Error>,
    ) -> Result<Option<T>, Error> {
        if is_nil(self.get(position)) { Ok(None) } else { check(self, position).map(Some) }
    }

    #[inline]
    pub(crate) fn integer_or(&self, position: usize, default: i64) -> Result<i64, Error> {
        Ok(self.optional(position, Self::integer)?.unwrap_or(default))
    }

    #[inline]
    pub(crate) fn bytes_or(&self, position: usize, default: &'a [u8]) -> Result<&'a [u8], Error> {
        Ok(self.optional(position, Self::bytes)?.unwrap_or(default))
    }

    /// The one of `choices` that the argument is.
    pub(crate) fn choice(
        &self,
        position: usize,
        default: Option<&'static str>,
        choices: &[&'static str],
    ) -> Result<&'static str, Error> {
        let given = match default {
            Some(default) => self.bytes_or(position, default.as_bytes())?,
            None => self.bytes(position)?,
        };
        let invalid = || bad_argument(position, format!("invalid option '{}'", shown(given)));
        choices.iter().copied().find(|choice| choice.as_bytes() == given).ok_or_else(invalid)
    }
}

/// Fails with a bad argument unless the condition holds.
#[inline]
pub(crate) fn require(holds: bool, position: usize, reason: &str) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(bad_argument(position, reason)) }
}

/// A guest's bytes, for a message.
pub(crate) fn shown(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    String::from_utf8_lossy(&bytes[..bytes.len().min(1000)])
}

/// Reads the list of arguments of a builtin that may run guest code.
pub(crate) fn with_args<R>(
    caller: &mut Caller<'_>,
    list: &Handle,
    read: impl FnOnce(Args<'_, '_>) -> Result<R, Error>,
) -> Result<R, Error> {
    caller.scope(|cx| read(&Arguments::new(cx, cx.value(list)?.as_list())))
}

/// Makes the result of such a builtin.
pub(crate) fn make(
    caller: &mut Caller<'_>,
    value: impl for<'a> FnOnce(&mut Context<'a>) -> Outcome<'a>,
) -> Result<Handle, Error> {
    caller.scope(|cx| value(cx).map(|value| cx.keep(value)))
}

/// The list of no values.
pub(crate) fn nothing<'a>(cx: &Context<'a>) -> Outcome<'a> {
    cx.tuple(&[])
}
