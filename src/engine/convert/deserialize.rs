//! From guests' values to serde's data model.

use serde::de::value::MapAccessDeserializer;
use serde::de::{self, DeserializeOwned, DeserializeSeed, IntoDeserializer, Visitor};

use super::collections::wrong_length;
use super::failure::Failure;
use super::guesses::{Doubt, Guesses};
use super::host_map::HostMap;
use super::{FromGuest, Reader, Serde, mismatch};
use crate::diagnostics::{Error, shortened};
use crate::heap::Kind;
use crate::nodes::Value;

/// The size of a part is not known here. This is that of a `serde_json::Value`.
const PART_BYTES: usize = 32;
const MAX_VARIANT_BYTES: usize = 1000;

impl<T: DeserializeOwned> FromGuest for Serde<T> {
    fn from_guest<'a>(value: Value<'a>, reader: &Reader<'a>) -> Result<Self, Error> {
        Guesses::search(reader, |guesses| {
            let whole = Deserializer { value, reader, guesses, property: "", role: Role::Value };
            T::deserialize(whole).map(Self).map_err(|failure| failure.0)
        })
    }
}

#[derive(Clone, Copy)]
struct Deserializer<'r, 'a> {
    value: Value<'a>,
    reader: &'r Reader<'a>,
    guesses: &'r Guesses<'a>,
    /// The name of the innermost property that the value is in; empty if there is none.
    property: &'a str,
    role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Value,
    /// A text, unless an integer is asked for.
    Key,
    /// A key of a map that the host passed with integers as its keys.
    IntegerKey,
}

impl<'r, 'a> Deserializer<'r, 'a> {
    fn part(self, value: Value<'a>, role: Role) -> Self {
        Self { value, role, ..self }
    }

    fn entries(self) -> Result<Entries<'r, 'a>, Failure> {
        let role = match HostMap::of(self.reader, self.value) {
            Some(HostMap::IntegerKeys) => Role::IntegerKey,
            _ => Role::Key,
        };
        let rest = self.reader.properties(self.value, 2 * PART_BYTES)?.into_iter();
        Ok(Entries { whole: self, role, rest, current: (Value::NULL, Value::NULL) })
    }

    fn number<T: FromGuest>(self) -> Result<T, Failure> {
        let is_spelled = self.role != Role::Value && self.value.kind() == Kind::String;
        let respelled = if is_spelled { self.reader.respell(self.value)? } else { None };
        Ok(T::from_guest(respelled.unwrap_or(self.value), self.reader)?)
    }

    /// Whether it is a list of the host's, or a copy of one.
    fn is_array(self) -> bool {
        self.reader.is_host_list(self.value) || self.reader.is_marked_array(self.value)
    }

    /// Whether an object is a sequence to a type that does not say what it wants.
    fn is_sequence(self) -> Result<bool, Error> {
        if self.is_array() || HostMap::of(self.reader, self.value).is_some() {
            return Ok(self.is_array());
        }
        let (first, mut count, mut is_list) = (i64::from(self.reader.first_index()), 0, true);
        self.reader.for_each_entry(self.value, |key, _| {
            is_list &= key.as_int() == Some(first + count);
            count += 1;
            Ok(())
        })?;
        if count == 0 {
            return Ok(self.guesses.is_reversed(Doubt::EmptyObject, self.property));
        }
        Ok(is_list && !self.guesses.is_reversed(Doubt::List, self.property))
    }

    /// Gives a key to a type that does not say whether it wants a text or an integer.
    fn visit_key<'de, V: Visitor<'de>>(
        self,
        prefers_integer: bool,
        visitor: V,
    ) -> Result<V::Value, Failure> {
        let is_integer =
            || prefers_integer != self.guesses.is_reversed(Doubt::IntegerKey, self.property);
        // Keys beyond the runtime's small integers are kept as their digits.
        let integer = match self.reader.text(self.value) {
            Some(text) => text.parse::<i128>().ok().filter(|it| it.to_string() == text),
            None => self.value.as_int().map(i128::from),
        };
        if let Some(integer) = integer
            && is_integer()
        {
            // A struct would take a small `u64` for the position of a field, so `i64` comes first.
            if let Ok(signed) = i64::try_from(integer) {
                return visitor.visit_i64(signed);
            }
            if let Ok(unsigned) = u64::try_from(integer) {
                return visitor.visit_u64(unsigned);
            }
        }
        de::Deserializer::deserialize_str(self, visitor)
    }

    /// The digits of a key that is kept as an integer.
    fn key_digits(self) -> Option<String> {
        if self.role == Role::Value { None } else { self.value.integer_text() }
    }
}

/// These two add to an error which part it is about.
struct Elements<'r, 'a> {
    whole: Deserializer<'r, 'a>,
    rest: std::iter::Enumerate<std::vec::IntoIter<Value<'a>>>,
}

struct Entries<'r, 'a> {
    whole: Deserializer<'r, 'a>,
    /// That of the keys.
    role: Role,
    rest: std::vec::IntoIter<(Value<'a>, Value<'a>)>,
    current: (Value<'a>, Value<'a>),
}

impl<'de> de::SeqAccess<'de> for Elements<'_, '_> {
    type Error = Failure;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Failure> {
        let Some((index, element)) = self.rest.next() else { return Ok(None) };
        let converted =
            seed.deserialize(self.whole.part(element, Role::Value)).map_err(|failure| failure.0);
        Ok(Some(self.whole.reader.in_element(index, converted)?))
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.rest.len())
    }
}

impl<'de> de::MapAccess<'de> for Entries<'_, '_> {
    type Error = Failure;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Failure> {
        let Some(entry) = self.rest.next() else { return Ok(None) };
        self.current = entry;
        seed.deserialize(self.whole.part(entry.0, self.role)).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Failure> {
        let (whole, (key, value)) = (self.whole, self.current);
        let property = whole.reader.text(key).unwrap_or(whole.property);
        let converted =
            seed.deserialize(Deserializer { property, ..whole.part(value, Role::Value) });
        converted.map_err(|failure| Failure(failure.0.within(whole.reader.part_name(key))))
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.rest.len())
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
            _ if self.role != Role::Value => self.visit_key(self.role == Role::IntegerKey, visitor),
            Kind::Null => visitor.visit_unit(),
            Kind::Bool => visitor.visit_bool(bool::from_guest(value, reader)?),
            Kind::Int | Kind::BigInt if value.as_int().is_some() => self.deserialize_i64(visitor),
            Kind::BigInt if self.number::<u64>().is_ok() => self.deserialize_u64(visitor),
            Kind::BigInt if self.number::<u128>().is_ok() => self.deserialize_u128(visitor),
            Kind::BigInt => self.deserialize_i128(visitor),
            Kind::Float => self.deserialize_f64(visitor),
            Kind::String => visitor.visit_str(reader.copied_text(value)?),
            Kind::Object if self.is_sequence()? => self.deserialize_seq(visitor),
            Kind::Foreign if self.is_array() => self.deserialize_seq(visitor),
            Kind::Object | Kind::Foreign if value.is_view() || value.kind() == Kind::Object => {
                self.deserialize_map(visitor)
            }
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

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Failure> {
        match self.key_digits() {
            Some(digits) => visitor.visit_string(digits),
            None if self.value.kind() == Kind::String => {
                visitor.visit_str(self.reader.copied_text(self.value)?)
            }
            None if self.role == Role::Value => self.deserialize_any(visitor),
            None => Err(mismatch("a string or an integer as a key", self.value).into()),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Failure> {
        self.deserialize_str(visitor)
    }

    fn deserialize_char<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Failure> {
        self.deserialize_str(visitor)
    }

    /// A struct with a flattened map reads that map's keys this way too, and they may be integers.
    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Failure> {
        match self.role {
            Role::Value => self.deserialize_any(visitor),
            _ => self.visit_key(false, visitor),
        }
    }

    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Failure> {
        match self.value.kind() {
            Kind::Object | Kind::Foreign => self.deserialize_seq(visitor),
            _ => self.deserialize_str(visitor),
        }
    }

    fn deserialize_byte_buf<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Failure> {
        self.deserialize_bytes(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Failure> {
        if self.value.is(Value::NULL) { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Failure> {
        self.reader.nested(|| visitor.visit_newtype_struct(self))
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Failure> {
        let elements = self.reader.elements(self.value, PART_BYTES)?;
        let length = elements.len();
        let mut elements = Elements { whole: self, rest: elements.into_iter().enumerate() };
        let converted = self.reader.nested(|| visitor.visit_seq(&mut elements))?;
        match elements.rest.len() {
            0 => Ok(converted),
            left => Err(wrong_length(length - left, length).into()),
        }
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
        self.reader.nested(|| visitor.visit_map(self.entries()?))
    }

    /// Only an array fills the fields by position: a field may be called `0`.
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Failure> {
        if self.value.kind() == Kind::Object && !self.is_array() {
            return self.deserialize_map(visitor);
        }
        self.deserialize_any(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Failure> {
        if let Some(variant) = self.key_digits() {
            return visitor.visit_enum(variant.into_deserializer());
        }
        if let Some(variant) = self.reader.try_text(self.value)? {
            // serde copies an unknown variant into its message, and no type has so long a name.
            return visitor.visit_enum(shortened(variant, MAX_VARIANT_BYTES).into_deserializer());
        }
        let entries = (self.value.kind() == Kind::Object).then(|| self.entries()).transpose()?;
        let Some(entries) = entries.filter(|entries| entries.rest.len() == 1) else {
            return Err(mismatch("a variant's name, or an object with one key", self.value).into());
        };
        let variant = MapAccessDeserializer::new(entries);

        self.reader.nested(|| visitor.visit_enum(variant))
    }

    /// What is skipped need not be plain data, nor finite.
    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Failure> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        bool unit unit_struct
    }
}
