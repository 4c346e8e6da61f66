//! The host's maps and sets, with their types erased. A set is a map whose values are all true.

use std::borrow::Borrow;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::hash::{BuildHasher, Hash};
use std::ops::ControlFlow;

use indexmap::IndexMap;

use super::class::{
    Access, Address, ClassFn, Form, Layout, Locate, address_of, address_of_mut, at, at_mut,
    class_of,
};
use crate::diagnostics::{Error, ErrorKind};
use crate::engine::{Lender, Reader, ToGuest};
use crate::nodes::{Context, Value};

/// About what it takes to convert a key and compare it.
const KEY_NANOSECONDS: usize = 30;

pub(super) type VisitKey<'v, 'a> = &'v mut dyn FnMut(Value<'a>) -> Result<ControlFlow<()>, Error>;
type Find =
    for<'a> unsafe fn(Address, Value<'a>, &Reader<'a>, Access) -> Result<Option<Address>, Error>;
type Insert = for<'a> unsafe fn([Value<'a>; 2], &Reader<'a>, Locate<'_>) -> Result<isize, Error>;

/// The functions take the map's address, or locate the map.
#[derive(Clone, Copy)]
pub(in crate::engine) struct Map {
    pub(in crate::engine) value: ClassFn,
    pub(super) length: unsafe fn(Address) -> usize,
    pub(super) find: Find,
    pub(super) keys:
        for<'h, 'a> unsafe fn(Address, &Lender<'h, 'a>, VisitKey<'_, 'a>) -> Result<(), Error>,
    /// These return by how many bytes the map has grown.
    pub(super) insert: Insert,
    pub(super) remove: super::class::Store,
}

/// What a view needs of a map.
#[allow(missing_docs, clippy::len_without_is_empty, reason = "only the crate implements it")]
pub trait Entries {
    type Key: ToGuest + Sync;
    type Item: ToGuest + Sync;

    fn len(&self) -> usize;
    fn get(&self, key: &Self::Key) -> Option<&Self::Item>;
    fn get_text(&self, key: &str) -> Option<&Self::Item>
    where
        Self::Key: Borrow<str>;
    fn get_mut(&mut self, key: &Self::Key) -> Option<&mut Self::Item>;
    fn entries(&self) -> impl Iterator<Item = (&Self::Key, &Self::Item)>;
    /// These return the value that the key had.
    fn insert(&mut self, key: Self::Key, item: Self::Item) -> Option<Self::Item>;
    fn remove(&mut self, key: &Self::Key) -> Option<Self::Item>;
}

macro_rules! map {
    ($type:ty, [$($generics:tt)*], $key:ty, $item:ty, $remove:ident) => {
        impl<$($generics)*> Entries for $type {
            type Key = $key;
            type Item = $item;

            fn len(&self) -> usize {
                self.len()
            }
            fn get(&self, key: &$key) -> Option<&$item> {
                self.get(key)
            }
            #[inline]
            fn get_text(&self, key: &str) -> Option<&$item> where $key: Borrow<str> {
                self.get(key)
            }
            fn get_mut(&mut self, key: &$key) -> Option<&mut $item> {
                self.get_mut(key)
            }
            fn entries(&self) -> impl Iterator<Item = (&$key, &$item)> {
                self.iter()
            }
            fn insert(&mut self, key: $key, item: $item) -> Option<$item> {
                self.insert(key, item)
            }
            fn remove(&mut self, key: &$key) -> Option<$item> {
                self.$remove(key)
            }
        }
    };
}

map!(HashMap<K, V, S>, [K: ToGuest + Sync + Eq + Hash, V: ToGuest + Sync, S: BuildHasher + Sync], K, V, remove);
map!(IndexMap<K, V, S>, [K: ToGuest + Sync + Eq + Hash, V: ToGuest + Sync, S: BuildHasher + Sync], K, V, shift_remove);
map!(BTreeMap<K, V>, [K: ToGuest + Sync + Ord, V: ToGuest + Sync], K, V, remove);
#[cfg(feature = "serde")]
map!(serde_json::Map<String, serde_json::Value>, [], String, serde_json::Value, remove);

macro_rules! set {
    ($type:ty, [$($generics:tt)*]) => {
        impl<$($generics)*> Entries for $type {
            type Key = K;
            type Item = bool;

            fn len(&self) -> usize {
                self.len()
            }
            fn get(&self, key: &K) -> Option<&bool> {
                self.contains(key).then_some(&true)
            }
            #[inline]
            fn get_text(&self, key: &str) -> Option<&bool> where K: Borrow<str> {
                self.contains(key).then_some(&true)
            }
            fn get_mut(&mut self, _: &K) -> Option<&mut bool> {
                None
            }
            fn entries(&self) -> impl Iterator<Item = (&K, &bool)> {
                self.iter().map(|key| (key, &true))
            }
            fn insert(&mut self, key: K, is_member: bool) -> Option<bool> {
                if is_member { (!self.insert(key)).then_some(true) } else { Entries::remove(self, &key).or(Some(false)) }
            }
            fn remove(&mut self, key: &K) -> Option<bool> {
                self.remove(key).then_some(true)
            }
        }
    };
}

set!(HashSet<K, S>, [K: ToGuest + Sync + Eq + Hash, S: BuildHasher + Sync]);
set!(BTreeSet<K>, [K: ToGuest + Sync + Ord]);

/// A guest's key as the map's, in either of its spellings. `None` if the map can have no such key.
fn key_of<'a, K: ToGuest>(key: Value<'a>, reader: &Reader<'a>) -> Result<Option<K>, Error> {
    match reader.key(key, K::from_assigned) {
        Err(error) if error.kind() == ErrorKind::Conversion => Ok(None),
        key => key.map(Some),
    }
}

/// Looks a key up without making a Rust string of it.
#[inline]
pub(in crate::engine) fn find_text<'m, 'a, M: Entries<Key: Borrow<str>>>(
    map: &'m M,
    key: Value<'a>,
    reader: &Reader<'a>,
) -> Result<Option<&'m M::Item>, Error> {
    let key = if key.byte_count().is_some() { Some(key) } else { reader.respell(key)? };
    let Some(key) = key.and_then(|key| key.0.as_string()) else { return Ok(None) };
    reader.charge_work(key.len())?;
    let text = match key.contiguous_text() {
        None => reader.world().flatten(key)?.flat_text(),
        text => text,
    };
    Ok(text.and_then(|text| map.get_text(text)))
}

/// Looks up any other type of key. One that only converts to a guest's value has to be searched for.
pub(in crate::engine) fn find_by_key<'m, 'a, M: Entries>(
    map: &'m M,
    key: Value<'a>,
    reader: &Reader<'a>,
) -> Result<Option<&'m M::Item>, Error> {
    if let Some(key) = key_of(key, reader)? {
        return Ok(map.get(&key));
    }
    if matches!(M::Key::LAYOUT.0, Form::Opaque) {
        let respelled = reader.respell(key)?.unwrap_or(key);
        for (own, item) in map.entries() {
            reader.charge_work(KEY_NANOSECONDS)?;
            let own = own.to_guest(&Lender::new(reader, None))?;
            if are_same_key(reader, own, key)? || are_same_key(reader, own, respelled)? {
                return Ok(Some(item));
            }
        }
    }
    Ok(None)
}

pub(super) fn are_same_key<'a>(
    cx: &Context<'a>,
    a: Value<'a>,
    b: Value<'a>,
) -> Result<bool, Error> {
    Ok(match a.0.as_string().zip(b.0.as_string()) {
        Some((a, b)) => cx.world().strings_equal(a, b)?,
        None => a.is_alias_of(b) || cx.compare_integers(a, b).is_some_and(|order| order.is_eq()),
    })
}

/// A map leaves up to half of its places empty.
fn bytes_of_key<M: Entries>(key: &M::Key) -> isize {
    (2 * size_of::<(M::Key, M::Item)>() + M::Key::bytes_of(key)).cast_signed()
}

fn bytes_of_item<M: Entries>(item: &M::Item) -> isize {
    M::Item::bytes_of(item).cast_signed()
}

impl<M: Entries> Layout<M> {
    pub(in crate::engine) const MAP: Self = Self::new(Form::Map(Map {
        value: class_of::<M::Item>,
        // SAFETY: the caller of each of these closures vouches for the address, or for `locate`.
        length: |address| unsafe { at::<M>(address) }.len(),
        find: |address, key, reader, access| match access {
            Access::Shared => {
                // SAFETY: as above.
                Ok(M::Key::look_up(unsafe { at::<M>(address) }, key, reader)?.map(address_of))
            }
            Access::Exclusive => {
                let key = reader.key(key, M::Key::from_assigned)?;
                // SAFETY: as above.
                Ok(unsafe { at_mut::<M>(address) }.get_mut(&key).map(address_of_mut))
            }
        },
        keys: |address, lender, visit| {
            // SAFETY: as above, and the map stays under the lender's lease.
            let (map, lender) = unsafe { (at::<M>(address), lender.with_any_lifetime()) };
            for (key, _) in map.entries() {
                lender.charge_work(KEY_NANOSECONDS)?;
                if visit(key.to_guest(&lender)?)?.is_break() {
                    break;
                }
            }
            Ok(())
        },
        insert: |[key, value], reader, locate| {
            let key = reader.key(key, M::Key::from_assigned)?;
            let item = M::Item::from_assigned(value, reader)?;
            let (key_bytes, item_bytes) = (bytes_of_key::<M>(&key), bytes_of_item::<M>(&item));
            // SAFETY: as above.
            let old = unsafe { at_mut::<M>(locate()?) }.insert(key, item);
            Ok(item_bytes + old.map_or(key_bytes, |old| -bytes_of_item::<M>(&old)))
        },
        remove: |key, reader, locate| {
            let key = reader.key(key, M::Key::from_assigned)?;
            // SAFETY: as above.
            let old = unsafe { at_mut::<M>(locate()?) }.remove(&key);
            Ok(old.map_or(0, |old| -bytes_of_key::<M>(&key) - bytes_of_item::<M>(&old)))
        },
    }));
}
