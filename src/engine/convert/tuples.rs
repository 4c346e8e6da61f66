//! Tuples: arrays of a fixed length, or where a language has lists of values, a function's several results.

use super::collections::{array, wrong_length};
use super::{FromGuest, Lender, Reader, ToGuest};
use crate::diagnostics::{Error, ErrorKind};
use crate::engine::HandleVisitor;
use crate::engine::arities::for_each_arity;
use crate::engine::host::Layout;
use crate::heap::Kind;
use crate::nodes::{Context, Value};

fn has_lists(cx: &Context<'_>) -> bool {
    cx.heap().conventions.null_is_absent
}

/// Where null is absent, the last elements may be missing.
fn elements<'a, const N: usize>(
    value: Value<'a>,
    reader: &Reader<'a>,
) -> Result<[Value<'a>; N], Error> {
    let mut elements = reader.elements(value, 0)?;
    if has_lists(reader) && elements.len() < N {
        elements.resize(N, Value::NULL);
    }
    elements.try_into().map_err(|elements: Vec<_>| wrong_length(N, elements.len()))
}

macro_rules! tuple {
    (0:) => {};
    ($count:literal: $($index:tt $A:ident $_M:ident)*) => {
        impl<$($A: ToGuest + Sync),*> ToGuest for ($($A,)*) {
            const LAYOUT: Layout<Self> = Layout::<Self>::LIST;

            fn to_guest<'h, 'a>(&'h self, lender: &Lender<'h, 'a>) -> Result<Value<'a>, Error> {
                let copy = || array(lender, [$(self.$index.to_guest(lender)),*].into_iter());
                lender.lend(self).map_or_else(copy, Ok)
            }

            fn into_guest<'a>(self, cx: &Context<'a>) -> Result<Value<'a>, Error> {
                array(cx, [$(self.$index.into_guest(cx)),*].into_iter())
            }

            fn results_of<'a>(this: Self, cx: &Context<'a>) -> Result<Value<'a>, Error> {
                if has_lists(cx) { cx.tuple(&[$(this.$index.into_guest(cx)?),*]) } else { this.into_guest(cx) }
            }

            fn from_assigned<'a>(value: Value<'a>, reader: &Reader<'a>) -> Result<Self, Error> {
                let elements = elements::<$count>(value, reader)?;
                reader.nested(|| Ok(($(reader.in_element($index, $A::from_assigned(elements[$index], reader))?,)*)))
            }

            fn bytes_of(this: &Self) -> usize {
                0 $(+ $A::bytes_of(&this.$index))*
            }

            fn handles_of(this: &Self, visitor: &mut HandleVisitor<'_>) {
                $($A::handles_of(&this.$index, visitor);)*
            }
        }

        impl<$($A: FromGuest),*> FromGuest for ($($A,)*) {
            fn from_guest<'a>(value: Value<'a>, reader: &Reader<'a>) -> Result<Self, Error> {
                let elements = elements::<$count>(value, reader)?;
                reader.nested(|| Ok(($(reader.in_element($index, $A::from_guest(elements[$index], reader))?,)*)))
            }

            fn from_results<'a>(list: Value<'a>, reader: &Reader<'a>) -> Result<Self, Error> {
                if !has_lists(reader) {
                    return Self::from_guest(Value::new(list.0.pick(0)), reader);
                }
                let each = || Ok(($(
                    $A::from_guest(Value::new(list.0.pick($index)), reader)
                        .map_err(|error| error.within(format_args!("value {}", $index + 1)))?,
                )*));
                // One table may stand for them all.
                each().or_else(|error: Error| match (error.kind(), list.kind()) {
                    (ErrorKind::Conversion, Kind::Object | Kind::Foreign) => Self::from_guest(list, reader),
                    _ => Err(error),
                })
            }
        }
    };
}

for_each_arity!(tuple);
