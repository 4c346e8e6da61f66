//! From guests' values to serde's data model.

use serde::de::value::{MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, IntoDeserializer, Visitor};

use super::failure::Failure;
use super::{FromGuest, Reader, Serde, mismatch};
use crate::diagnostics::Error;
use crate::heap::Kind;
use crate::nodes::Value;

impl<T: DeserializeOwned> FromGuest for Serde<T> {
    fn from_guest<'a>(value: Value<'a>, reader: &Reader<'a>) -> Result<Self, Error> {
        let deserializer = Deserializer { value, reader, is_key: false };
        T::deserialize(deserializer).map(Self).map_err(|failure| failure.0)
    }
}

#[derive(Clone, Copy)]
struct Deserializer<'r, 'a> {
    value: Value<'a>,
    reader: &'r Reader<'a>,
    /// A key is a text, unless an integer is asked for.
    is_key: bool,
}

impl<'r, 'a> Deserializer<'r, 'a> {
    fn part(self, value: Value<'a>, is_key: bool) -> Self {
        Self { value, is_key, ..self }
    }

    fn entries(self) -> Result<Vec<(Self, Self)>, Failure> {
        let entry = |(key, value)| (self.part(key, true), self.part(value, false));
        Ok(self.reader.properties(self.value)?.into_iter().map(entry).collect())
    }

    fn number<T: FromGuest>(self) -> Result<T, Failure> {
        let is_spelled = self.is_key && self.value.kind() == Kind::String;
        let respelled = if is_spelled { self.reader.respell(self.value)? } else { None };
        Ok(T::from_guest(respelled.unwrap_or(self.value), self.reader)?)
    }
}

impl IntoDeserializer<'_, Failure> for Deserializer<'_, '_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

macro_rules! deserialize_numbers {
    ($($method:ident => $visit:ident),*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Failure> {
            visitor.$visit(self.number()?)
        }
    )*};
}

impl<'de> de::Deserializer<'de> for Deserializer<'_, '_> {
    type Error = Failure;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Failure> {
        let Self { value, reader, .. } = self;
        match value.kind() {
            Kind::Null => visitor.visit_unit(),
            Kind::Bool => visitor.visit_bool(bool::from_guest(value, reader)?),
            Kind::Int if self.is_key => visitor.visit_string(format!("{value:?}")),
            Kind::Int | Kind::BigInt if value.as_int().is_some() => self.deserialize_i64(visitor),
            Kind::BigInt if self.number::<u64>().is_ok() => self.deserialize_u64(visitor),
            Kind::BigInt if self.number::<u128>().is_ok() => self.deserialize_u128(visitor),
            Kind::BigInt => self.deserialize_i128(visitor),
            Kind::Float => self.deserialize_f64(visitor),
            Kind::String => visitor.visit_str(reader.copied_text(value)?),
            Kind::Object if reader.array_length(value).is_some() => self.deserialize_seq(visitor),
            Kind::Object => self.deserialize_map(visitor),
            _ => Err(mismatch("plain data", value).into()),
        }
    }

    deserialize_numbers!(
        deserialize_i8 => visit_i8, deserialize_i16 => visit_i16, deserialize_i32 => visit_i32,
        deserialize_u8 => visit_u8, deserialize_u16 => visit_u16, deserialize_u32 => visit_u32,
        deserialize_i64 => visit_i64, deserialize_i128 => visit_i128,
        deserialize_u64 => visit_u64, deserialize_u128 => visit_u128,
        deserialize_f32 => visit_f32, deserialize_f64 => visit_f64
    );

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Failure> {
        if self.value.is(Value::NULL) { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Failure> {
        self.reader.nested(|| visitor.visit_newtype_struct(self.part(self.value, self.is_key)))
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Failure> {
        let elements = self.reader.elements(self.value)?.into_iter().map(|it| self.part(it, false));
        self.reader.nested(|| SeqDeserializer::new(elements).deserialize_any(visitor))
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Failure> {
        self.deserialize_seq(visitor)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &str,
        _: usize,
        visitor: V,
    ) -> Result<V::Value, Failure> {
        self.deserialize_seq(visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Failure> {
        self.reader
            .nested(|| MapDeserializer::new(self.entries()?.into_iter()).deserialize_any(visitor))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Failure> {
        if let Some(variant) = self.reader.text(self.value) {
            return visitor.visit_enum(variant.into_deserializer());
        }
        let entries = if self.value.kind() == Kind::Object { self.entries()? } else { Vec::new() };
        if entries.len() != 1 {
            return Err(mismatch("a variant's name, or an object with one key", self.value).into());
        }
        let variant = MapAccessDeserializer::new(MapDeserializer::new(entries.into_iter()));
        self.reader.nested(|| visitor.visit_enum(variant))
    }

    /// What is skipped need not be plain data, nor finite.
    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Failure> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        bool char str string bytes byte_buf unit unit_struct struct identifier
    }
}
