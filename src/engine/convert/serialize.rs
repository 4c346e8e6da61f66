//! From serde's data model to guests' values.

use std::hash::Hash;

use indexmap::IndexMap;
use serde::ser::{self, Serialize};

use super::collections::{array, record};
use super::failure::Failure;
use super::{FromGuest, Lender, Serde, ToGuest};
use crate::diagnostics::Error;
use crate::engine::host::give_read_only;
use crate::heap::{Handle, Word};
use crate::nodes::{Context, Value};

impl<T: Serialize> ToGuest for Serde<T> {
    fn to_guest<'h, 'a>(&'h self, lender: &Lender<'h, 'a>) -> Result<Value<'a>, Error> {
        let serializer = Serializer { cx: lender, is_borrowed: lender.lease().is_some() };
        serializer.value(&self.0).map_err(|failure| failure.0)
    }
}

pub(super) fn serialize<'a>(cx: &Context<'a>, value: &impl Serialize) -> Result<Value<'a>, Error> {
    Serializer { cx, is_borrowed: false }.value(value).map_err(|failure| failure.0)
}

/// What `None` serializes to at first. A struct's field can do without that, but not without any other null.
const NONE: Word = Word::HOLE;

type Outcome<'a> = Result<Value<'a>, Failure>;

#[derive(Clone, Copy)]
struct Serializer<'c, 'a> {
    cx: &'c Context<'a>,
    /// Whether the host keeps the value. A write to its copy would be lost, so that is read-only.
    is_borrowed: bool,
}

impl<'c, 'a> Serializer<'c, 'a> {
    fn value(self, value: &(impl Serialize + ?Sized)) -> Outcome<'a> {
        Ok(self.value_if_some(value)?.unwrap_or(Value::NULL))
    }

    fn value_if_some(
        self,
        value: &(impl Serialize + ?Sized),
    ) -> Result<Option<Value<'a>>, Failure> {
        Ok(Some(crate::arena::with_stack(|| value.serialize(self))?)
            .filter(|value| value.0 != NONE))
    }

    /// A name from the host's source. As a symbol it gives objects a shape for inline caches.
    fn name(self, name: &'static str) -> Value<'a> {
        self.cx.name(name)
    }

    fn tagged(self, variant: Option<&'static str>, value: Value<'a>) -> Outcome<'a> {
        let Some(variant) = variant else { return Ok(value) };
        self.map(&[[self.name(variant), value]])
    }

    fn list(self, elements: &[Value<'a>]) -> Outcome<'a> {
        let (cx, elements) = (self.cx, elements.iter().copied());
        if !self.is_borrowed {
            return Ok(array(cx, elements.map(Ok))?);
        }
        Ok(give_read_only(cx, Vec::from_iter(elements.map(|it| cx.keep(it))))?)
    }

    fn map(self, entries: &[[Value<'a>; 2]]) -> Outcome<'a> {
        if !self.is_borrowed {
            return Ok(record(self.cx, entries.iter().map(|&entry| Ok(entry.into())))?);
        }
        if entries.iter().all(|[key, _]| key.as_int().is_some()) {
            self.read_only_map::<i64>(entries)
        } else if entries.iter().all(|[key, _]| key.as_bool().is_some()) {
            self.read_only_map::<bool>(entries)
        } else {
            self.read_only_map::<String>(entries)
        }
    }

    fn read_only_map<K>(self, entries: &[[Value<'a>; 2]]) -> Outcome<'a>
    where
        K: FromGuest + ToGuest + Eq + Hash + Send + Sync + 'static,
    {
        let map: Result<IndexMap<K, Handle>, Error> = self.cx.with_reader(|reader| {
            let entry =
                |&[key, value]: &[_; 2]| Ok((reader.key(key, K::from_guest)?, reader.keep(value)));
            entries.iter().map(entry).collect()
        });
        Ok(give_read_only(self.cx, map?)?)
    }

    fn compound(self, variant: Option<&'static str>) -> Result<Compound<'c, 'a>, Failure> {
        Ok(Compound { serializer: self, variant, parts: Vec::new() })
    }
}

macro_rules! serialize_primitives {
    ($($method:ident: $type:ty),*) => {$(
        fn $method(self, value: $type) -> Outcome<'a> {
            Ok(value.into_guest(self.cx)?)
        }
    )*};
}

impl<'c, 'a> ser::Serializer for Serializer<'c, 'a> {
    type Ok = Value<'a>;
    type Error = Failure;
    type SerializeSeq = Compound<'c, 'a>;
    type SerializeTuple = Compound<'c, 'a>;
    type SerializeTupleStruct = Compound<'c, 'a>;
    type SerializeTupleVariant = Compound<'c, 'a>;
    type SerializeMap = Compound<'c, 'a>;
    type SerializeStruct = Compound<'c, 'a>;
    type SerializeStructVariant = Compound<'c, 'a>;

    serialize_primitives!(
        serialize_bool: bool, serialize_str: &str, serialize_f32: f32, serialize_f64: f64,
        serialize_i8: i8, serialize_i16: i16, serialize_i32: i32, serialize_i64: i64,
        serialize_u8: u8, serialize_u16: u16, serialize_u32: u32, serialize_u64: u64,
        serialize_i128: i128, serialize_u128: u128
    );

    fn serialize_char(self, value: char) -> Outcome<'a> {
        self.serialize_str(value.encode_utf8(&mut [0; 4]))
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Outcome<'a> {
        if !self.is_borrowed {
            return Ok(array(self.cx, bytes.iter().map(|&byte| byte.into_guest(self.cx)))?);
        }
        self.cx.world().charge(0, bytes.len())?;
        Ok(give_read_only(self.cx, bytes.to_vec())?)
    }

    fn serialize_none(self) -> Outcome<'a> {
        Ok(Value::new(NONE))
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Outcome<'a> {
        self.value(value)
    }

    fn serialize_unit(self) -> Outcome<'a> {
        Ok(Value::NULL)
    }

    fn serialize_unit_struct(self, _: &str) -> Outcome<'a> {
        Ok(Value::NULL)
    }

    fn serialize_unit_variant(self, _: &str, _: u32, variant: &'static str) -> Outcome<'a> {
        Ok(self.name(variant))
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Outcome<'a> {
        self.value(value)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        _: u32,
        variant: &'static str,
        value: &T,
    ) -> Outcome<'a> {
        self.tagged(Some(variant), self.value(value)?)
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Compound<'c, 'a>, Failure> {
        self.compound(None)
    }

    fn serialize_tuple(self, _: usize) -> Result<Compound<'c, 'a>, Failure> {
        self.compound(None)
    }

    fn serialize_tuple_struct(self, _: &str, _: usize) -> Result<Compound<'c, 'a>, Failure> {
        self.compound(None)
    }

    fn serialize_tuple_variant(
        self,
        _: &str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Result<Compound<'c, 'a>, Failure> {
        self.compound(Some(variant))
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Compound<'c, 'a>, Failure> {
        self.compound(None)
    }

    fn serialize_struct(self, _: &str, _: usize) -> Result<Compound<'c, 'a>, Failure> {
        self.compound(None)
    }

    fn serialize_struct_variant(
        self,
        _: &str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Result<Compound<'c, 'a>, Failure> {
        self.compound(Some(variant))
    }
}

/// An array or an object in the making.
struct Compound<'c, 'a> {
    serializer: Serializer<'c, 'a>,
    variant: Option<&'static str>,
    /// The elements, or keys and values in turn.
    parts: Vec<Value<'a>>,
}

impl<'a> Compound<'_, 'a> {
    fn push(&mut self, part: &(impl Serialize + ?Sized)) -> Result<(), Failure> {
        if self.parts.len() == self.parts.capacity() {
            self.serializer.cx.world().charge(0, 2 * size_of_val(&self.parts[..]))?;
        }
        self.parts.push(self.serializer.value(part)?);
        Ok(())
    }

    fn into_object(self) -> Outcome<'a> {
        self.serializer.tagged(self.variant, self.serializer.map(self.parts.as_chunks().0)?)
    }
}

macro_rules! serialize_arrays {
    ($($trait:ident::$method:ident),*) => {$(
        impl<'a> ser::$trait for Compound<'_, 'a> {
            type Ok = Value<'a>;
            type Error = Failure;

            fn $method<T: Serialize + ?Sized>(&mut self, element: &T) -> Result<(), Failure> {
                self.push(element)
            }

            fn end(self) -> Outcome<'a> {
                self.serializer.tagged(self.variant, self.serializer.list(&self.parts)?)
            }
        }
    )*};
}

serialize_arrays!(
    SerializeSeq::serialize_element,
    SerializeTuple::serialize_element,
    SerializeTupleStruct::serialize_field,
    SerializeTupleVariant::serialize_field
);

macro_rules! serialize_structs {
    ($($trait:ident),*) => {$(
        impl<'a> ser::$trait for Compound<'_, 'a> {
            type Ok = Value<'a>;
            type Error = Failure;

            fn serialize_field<T: Serialize + ?Sized>(
                &mut self,
                name: &'static str,
                value: &T,
            ) -> Result<(), Failure> {
                let value = self.serializer.value_if_some(value)?;
                if value.is_some() || !self.serializer.cx.heap().conventions.null_is_absent {
                    self.parts.extend([self.serializer.name(name), value.unwrap_or(Value::NULL)]);
                }
                Ok(())
            }

            fn end(self) -> Outcome<'a> {
                self.into_object()
            }
        }
    )*};
}

serialize_structs!(SerializeStruct, SerializeStructVariant);

impl<'a> ser::SerializeMap for Compound<'_, 'a> {
    type Ok = Value<'a>;
    type Error = Failure;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), Failure> {
        self.push(key)
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Failure> {
        self.push(value)
    }

    fn end(self) -> Outcome<'a> {
        self.into_object()
    }
}
