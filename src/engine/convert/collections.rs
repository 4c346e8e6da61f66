//! Lists, maps and sets. One that the host keeps is lent as a view, and one that it gives up is copied.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::hash::{BuildHasher, Hash};

use indexmap::IndexMap;

use super::host_map::HostMap;
use super::nulls::mark_nulls;
use super::{FromGuest, Lender, Reader, ToGuest, mismatch};
use crate::diagnostics::Error;
use crate::engine::HandleVisitor;
use crate::engine::host::Layout;
use crate::heap::{Kind, Word};
use crate::nodes::{Context, Value};

impl<T: ToGuest + Sync> ToGuest for [T] {
    fn to_guest<'h, 'a>(&'h self, lender: &Lender<'h, 'a>) -> Result<Value<'a>, Error> {
        let copy = || array(lender, self.iter().map(|element| element.to_guest(lender)));
        lender.lend_slice(self).map_or_else(copy, Ok)
    }

    fn handles_of(this: &Self, visitor: &mut HandleVisitor<'_>) {
        this.iter().for_each(|element| T::handles_of(element, visitor));
    }
}

macro_rules! lists {
    ($($type:ty, [$($generics:tt)*], $is_on_heap:literal, $finish:expr;)*) => {$(
        impl<T: ToGuest + Sync, $($generics)*> ToGuest for $type {
            const LAYOUT: Layout<Self> = Layout::<Self>::LIST;

            fn to_guest<'h, 'a>(&'h self, lender: &Lender<'h, 'a>) -> Result<Value<'a>, Error> {
                let copy = || array(lender, self.iter().map(|element| element.to_guest(lender)));
                lender.lend(self).map_or_else(copy, Ok)
            }

            fn into_guest<'a>(self, cx: &Context<'a>) -> Result<Value<'a>, Error> {
                array(cx, self.into_iter().map(|element| element.into_guest(cx)))
            }

            fn from_assigned<'a>(value: Value<'a>, reader: &Reader<'a>) -> Result<Self, Error> {
                reader.list(value, T::from_assigned).and_then($finish)
            }

            #[inline]
            fn bytes_of(this: &Self) -> usize {
                let own = if $is_on_heap { this.len() * size_of::<T>() } else { 0 };
                own + this.iter().map(T::bytes_of).sum::<usize>()
            }

            #[inline]
            fn handles_of(this: &Self, visitor: &mut HandleVisitor<'_>) {
                this.iter().for_each(|element| T::handles_of(element, visitor));
            }
        }

        impl<T: FromGuest, $($generics)*> FromGuest for $type {
            fn from_guest<'a>(value: Value<'a>, reader: &Reader<'a>) -> Result<Self, Error> {
                reader.list(value, T::from_guest).and_then($finish)
            }
        }
    )*};
}

lists! {
    Vec<T>, [], true, Ok;
    VecDeque<T>, [], true, |elements| Ok(elements.into());
    Box<[T]>, [], true, |elements| Ok(elements.into());
    [T; N], [const N: usize], false, |elements| {
        elements.try_into().map_err(|elements: Vec<T>| wrong_length(N, elements.len()))
    };
}

#[cold]
pub(super) fn wrong_length(expected: usize, found: usize) -> Error {
    Error::conversion(format!("Expected an array of {expected}, found one of {found}"))
}

macro_rules! maps {
    ($($type:ty, [$($key:tt)*] $(, $hasher:ident)?;)*) => {$(
        impl<K: ToGuest + Sync + $($key)*, V: ToGuest + Sync, $($hasher: BuildHasher + Default + Sync)?> ToGuest for $type {
            const LAYOUT: Layout<Self> = Layout::MAP;

            fn to_guest<'h, 'a>(&'h self, cx: &Lender<'h, 'a>) -> Result<Value<'a>, Error> {
                let copy = || record(cx, self.iter().map(|(key, it)| Ok((key.to_guest(cx)?, it.to_guest(cx)?))));
                cx.lend(self).map_or_else(copy, Ok)
            }

            fn into_guest<'a>(self, cx: &Context<'a>) -> Result<Value<'a>, Error> {
                record(cx, self.into_iter().map(|(key, it)| Ok((key.into_guest(cx)?, it.into_guest(cx)?))))
            }

            fn from_assigned<'a>(value: Value<'a>, reader: &Reader<'a>) -> Result<Self, Error> {
                reader.map(value, K::from_assigned, V::from_assigned)
            }

            fn bytes_of(this: &Self) -> usize {
                this.iter().map(|(key, it)| 2 * size_of::<(K, V)>() + K::bytes_of(key) + V::bytes_of(it)).sum()
            }

            fn handles_of(this: &Self, visitor: &mut HandleVisitor<'_>) {
                this.values().for_each(|value| V::handles_of(value, visitor));
            }
        }

        impl<K: FromGuest + $($key)*, V: FromGuest, $($hasher: BuildHasher + Default)?> FromGuest for $type {
            fn from_guest<'a>(value: Value<'a>, reader: &Reader<'a>) -> Result<Self, Error> {
                reader.map(value, K::from_guest, V::from_guest)
            }
        }
    )*};
}

maps! {
    HashMap<K, V, S>, [Eq + Hash], S;
    IndexMap<K, V, S>, [Eq + Hash], S;
    BTreeMap<K, V>, [Ord];
}

macro_rules! sets {
    ($($type:ty, [$($key:tt)*] $(, $hasher:ident)?;)*) => {$(
        impl<K: ToGuest + Sync + $($key)*, $($hasher: BuildHasher + Default + Sync)?> ToGuest for $type {
            const LAYOUT: Layout<Self> = Layout::MAP;

            fn to_guest<'h, 'a>(&'h self, cx: &Lender<'h, 'a>) -> Result<Value<'a>, Error> {
                let copy = || record(cx, self.iter().map(|key| Ok((key.to_guest(cx)?, true.into()))));
                cx.lend(self).map_or_else(copy, Ok)
            }

            fn into_guest<'a>(self, cx: &Context<'a>) -> Result<Value<'a>, Error> {
                record(cx, self.into_iter().map(|key| Ok((key.into_guest(cx)?, true.into()))))
            }

            fn from_assigned<'a>(value: Value<'a>, reader: &Reader<'a>) -> Result<Self, Error> {
                reader.set(value, K::from_assigned)
            }

            fn bytes_of(this: &Self) -> usize {
                this.iter().map(|key| 2 * size_of::<K>() + K::bytes_of(key)).sum()
            }
        }

        impl<K: FromGuest + $($key)*, $($hasher: BuildHasher + Default)?> FromGuest for $type {
            fn from_guest<'a>(value: Value<'a>, reader: &Reader<'a>) -> Result<Self, Error> {
                reader.set(value, K::from_guest)
            }
        }
    )*};
}

sets! {
    HashSet<K, S>, [Eq + Hash], S;
    BTreeSet<K>, [Ord];
}

pub(super) fn array<'a>(
    cx: &Context<'a>,
    elements: impl ExactSizeIterator<Item = Result<Value<'a>, Error>>,
) -> Result<Value<'a>, Error> {
    cx.world().charge(0, elements.len().saturating_mul(size_of::<Word>()))?;
    let elements = elements.collect::<Result<Vec<_>, _>>()?;
    let nulls = (i64::from(cx.first_index())..).zip(&elements).filter(|(_, it)| it.is(Value::NULL));
    mark_nulls(cx, cx.try_new_array(&elements)?, nulls.map(|(index, _)| cx.int(index)))
}

pub(super) fn record<'a>(
    cx: &Context<'a>,
    entries: impl Iterator<Item = Result<(Value<'a>, Value<'a>), Error>>,
) -> Result<Value<'a>, Error> {
    let mut entries = entries.collect::<Result<Vec<_>, _>>()?;
    let had_text_key = entries.iter().any(|(name, _)| name.kind() == Kind::String);
    for (name, _) in &mut entries {
        *name = key(cx, *name)?;
    }
    let may_look_like_list = |(name, value): &(Value<'a>, Value<'a>)| {
        name.kind() == Kind::Int || value.is(Value::NULL) && cx.heap().conventions.null_is_absent
    };
    let object = if !had_text_key && !entries.is_empty() {
        HostMap::IntegerKeys.object(cx, &entries)
    } else if entries.is_empty() || entries.iter().any(may_look_like_list) {
        HostMap::TextKeys.object(cx, &entries)
    } else {
        cx.new_record(&entries)
    };
    mark_nulls(
        cx,
        object?,
        entries.iter().filter(|(_, it)| it.is(Value::NULL)).map(|&(name, _)| name),
    )
}

fn key<'a>(cx: &Context<'a>, key: Value<'a>) -> Result<Value<'a>, Error> {
    // In a table, a number and its digits are different keys.
    let is_table = cx.heap().conventions.null_is_absent;
    match key.kind() {
        Kind::Int => Ok(key),
        Kind::String | Kind::BigInt
            if is_table && (key.byte_count().is_some() || key.as_int().is_some()) =>
        {
            Ok(key)
        }
        Kind::String => Ok(cx.try_text(key)?.and_then(|text| cx.index_key(text)).unwrap_or(key)),
        Kind::BigInt => cx.string(&cx.try_integer_text(key)?.unwrap_or_default()),
        _ => Err(mismatch("a string or an integer as a key", key)),
    }
}
