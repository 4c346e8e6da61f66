//! The tuples that a typed call takes.

use self::sealed::{Argument, Tuple, Words};
use super::arities::{MAX_ARGUMENTS, for_each_arity};
use super::convert::passing::ByMutation;
use super::host::{Class, Pass, class_of, lend_mutably};
use super::{Lender, ToGuest};
use crate::diagnostics::Error;
use crate::heap::Word;
use crate::nodes::Value;

/// A tuple of up to twelve arguments. Each is a [`ToGuest`], a `&` or `&mut` to one, a slice of
/// them, or an `Option` of a `&`. The compiler infers `M`, which says which.
///
/// No other type can implement it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tuple of values that a guest can be given",
    note = "one argument is written `(x,)`, and your own types need `HostType` or `ToGuest`"
)]
pub trait Arguments<M>: sealed::Tuple<M> {}

impl<M, T: sealed::Tuple<M>> Arguments<M> for T {}

pub(super) mod sealed {
    use super::{Class, Error, Lender, MAX_ARGUMENTS, Value, Word};

    /// The function and its arguments on their way to the callee, with no safepoint between.
    #[derive(Debug)]
    pub struct Words(pub(in crate::engine) [Word; 1 + MAX_ARGUMENTS]);

    pub trait Argument<M> {
        const LENDS: bool = true;

        fn pass<'h, 'a>(self, lender: &Lender<'h, 'a>) -> Result<Value<'a>, Error>
        where
            Self: 'h;

        /// The class of what the guest gets a view of, if it does.
        fn viewed() -> Option<&'static Class>;
    }

    pub trait Tuple<M> {
        const LENDS: bool;
        const COUNT: usize;

        fn viewed() -> Vec<Option<&'static Class>>;

        fn pass<'h>(self, lender: &Lender<'h, '_>, words: &mut Words) -> Result<(), Error>
        where
            Self: 'h;
    }
}

impl<T: Pass<M>, M> Argument<(M,)> for T {
    const LENDS: bool = T::LENDS;

    #[inline]
    fn pass<'h, 'a>(self, lender: &Lender<'h, 'a>) -> Result<Value<'a>, Error>
    where
        Self: 'h,
    {
        Pass::pass(self, lender)
    }

    fn viewed() -> Option<&'static Class> {
        <T as Pass<M>>::viewed()
    }
}

impl<T: ToGuest + Send + Sync> Argument<ByMutation> for &mut T {
    fn pass<'h, 'a>(self, lender: &Lender<'h, 'a>) -> Result<Value<'a>, Error>
    where
        Self: 'h,
    {
        lend_mutably(self, lender)
    }

    fn viewed() -> Option<&'static Class> {
        Some(class_of::<T>())
    }
}

macro_rules! tuple {
    ($count:literal: $($index:tt $A:ident $M:ident)*) => {
        impl<$($A: Argument<$M>, $M),*> Tuple<($($M,)*)> for ($($A,)*) {
            const LENDS: bool = false $(|| $A::LENDS)*;
            const COUNT: usize = $count;

            fn viewed() -> Vec<Option<&'static Class>> {
                vec![$($A::viewed()),*]
            }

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
