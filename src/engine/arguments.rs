//! The tuples that a typed call takes.

use self::sealed::{Argument, Tuple, Words};
use super::arities::{MAX_ARGUMENTS, for_each_arity};
use super::convert::passing::{ByReference, ByValue};
use super::{Lender, ToGuest};
use crate::diagnostics::Error;
use crate::heap::Word;
use crate::nodes::Value;

/// A tuple of up to twelve arguments. Each is a [`ToGuest`], a reference to one or to a slice of
/// them, or an `Option` of a reference. The compiler infers `M`, which says which.
///
/// No other type can implement it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tuple of values that a guest can be given",
    note = "one argument is written `(x,)`, and your own types need `HostType` or `ToGuest`"
)]
pub trait Arguments<M>: sealed::Tuple<M> {}

impl<M, T: sealed::Tuple<M>> Arguments<M> for T {}

pub(super) mod sealed {
    use super::{Error, Lender, MAX_ARGUMENTS, Value, Word};

    /// The function and its arguments on their way to the callee, with no safepoint between.
    #[derive(Debug)]
    pub struct Words(pub(in crate::engine) [Word; 1 + MAX_ARGUMENTS]);

    pub trait Argument<M> {
        const LENDS: bool = true;

        fn pass<'h, 'a>(self, lender: &Lender<'h, 'a>) -> Result<Value<'a>, Error>
        where
            Self: 'h;
    }

    pub trait Tuple<M> {
        const LENDS: bool;
        const COUNT: usize;

        fn pass<'h>(self, lender: &Lender<'h, '_>, words: &mut Words) -> Result<(), Error>
        where
            Self: 'h;
    }
}

impl<T: ToGuest> Argument<ByValue> for T {
    const LENDS: bool = false;

    #[inline]
    fn pass<'h, 'a>(self, lender: &Lender<'h, 'a>) -> Result<Value<'a>, Error>
    where
        Self: 'h,
    {
        self.into_guest(lender)
    }
}

macro_rules! lend_argument {
    ($($type:ty => |$argument:ident, $lender:ident| $body:expr;)*) => {$(
        impl<T: ToGuest> Argument<ByReference> for $type {
            #[inline]
            fn pass<'h, 'a>(self, $lender: &Lender<'h, 'a>) -> Result<Value<'a>, Error>
            where
                Self: 'h,
            {
                let $argument = self;
                $body
            }
        }
    )*};
}

lend_argument! {
    &T => |value, lender| T::to_guest(value, lender);
    &[T] => |slice, lender| slice.to_guest(lender);
    Option<&T> => |value, lender| value.map_or(Ok(Value::NULL), |it| T::to_guest(it, lender));
}

macro_rules! tuple {
    ($count:literal: $($index:tt $A:ident $M:ident)*) => {
        impl<$($A: Argument<$M>, $M),*> Tuple<($($M,)*)> for ($($A,)*) {
            const LENDS: bool = false $(|| $A::LENDS)*;
            const COUNT: usize = $count;

            #[inline]
            fn pass<'h>(self, _lender: &Lender<'h, '_>, _words: &mut Words) -> Result<(), Error>
            where
                Self: 'h,
            {
                $(_words.0[1 + $index] = self.$index.pass(_lender)?.0;)*
                Ok(())
            }
        }
    };
}

for_each_arity!(tuple);
