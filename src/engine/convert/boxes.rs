//! A `Box` converts as what is in it.
//!
//! A host may implement `HostType` for the box of its own type, so Rust allows no one implementation for
//! all boxes. Each type gets its own: the standard ones here, and the host's from the derives.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::time::Duration;

use crate::engine::arities::for_each_arity;

#[doc(hidden)]
#[macro_export]
macro_rules! __convert_box {
    (to [$($generics:tt)*] $type:ty [$($bounds:tt)*]) => {
        impl<$($generics)*> $crate::ToGuest for ::std::boxed::Box<$type>
        where
            $type: $crate::ToGuest,
            $($bounds)*
        {
            const LAYOUT: $crate::derive::Layout<Self> = $crate::derive::Layout::<Self>::BOXED;

            fn to_guest<'host, 'guest>(
                &'host self,
                lender: &$crate::Lender<'host, 'guest>,
            ) -> ::std::result::Result<$crate::Value<'guest>, $crate::Error> {
                <$type as $crate::ToGuest>::to_guest(self, lender)
            }

            fn into_guest<'guest>(
                self,
                context: &$crate::Context<'guest>,
            ) -> ::std::result::Result<$crate::Value<'guest>, $crate::Error> {
                <$type as $crate::ToGuest>::into_guest(*self, context)
            }

            fn from_assigned<'guest>(
                value: $crate::Value<'guest>,
                reader: &$crate::Reader<'guest>,
            ) -> ::std::result::Result<Self, $crate::Error> {
                reader.charge(::std::mem::size_of::<$type>())?;
                <$type as $crate::ToGuest>::from_assigned(value, reader).map(Self::new)
            }

            // A chain of boxes may be longer than the stack allows.
            fn bytes_of(this: &Self) -> usize {
                let inner = || <$type as $crate::ToGuest>::bytes_of(this);
                ::std::mem::size_of::<$type>() + $crate::nodes::with_stack(inner)
            }

            fn handles_of(this: &Self, visitor: &mut $crate::HandleVisitor<'_>) {
                $crate::nodes::with_stack(|| <$type as $crate::ToGuest>::handles_of(this, visitor));
            }
        }
    };
    (from [$($generics:tt)*] $type:ty [$($bounds:tt)*]) => {
        // The lifetime lets the bound be false for a type that has no parameters.
        impl<$($generics)*> $crate::FromGuest for ::std::boxed::Box<$type>
        where
            for<'any> $type: $crate::FromGuest,
            $($bounds)*
        {
            fn from_guest<'guest>(
                value: $crate::Value<'guest>,
                reader: &$crate::Reader<'guest>,
            ) -> ::std::result::Result<Self, $crate::Error> {
                reader.charge(::std::mem::size_of::<$type>())?;
                <$type as $crate::FromGuest>::from_guest(value, reader).map(Self::new)
            }
        }
    };
}

macro_rules! boxes {
    ($($generics:tt: $($type:ty),*;)*) => {$($(
        __convert_box!(to $generics $type []);
        __convert_box!(from $generics $type []);
    )*)*};
}

boxes! {
    []: bool, char, f32, f64, i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize, String, Duration;
    [T]: Vec<T>, VecDeque<T>, Option<T>, BTreeSet<T>;
    [T, const N: usize]: [T; N];
    [A, B]: BTreeMap<A, B>, HashSet<A, B>;
    [K, V, S]: HashMap<K, V, S>;
}

#[cfg(feature = "serde")]
boxes!([]: serde_json::Value;);

macro_rules! tuple {
    (0:) => {};
    ($count:literal: $($index:tt $A:ident $_M:ident)*) => {
        boxes!([$($A),*]: ($($A,)*););
    };
}

for_each_arity!(tuple);
