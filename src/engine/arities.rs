//! The numbers of arguments that typed calls support, in both directions.

pub(super) const MAX_ARGUMENTS: usize = 12;

/// Invokes `$implement!` with each count, and an index and two type names for each argument.
macro_rules! for_each_arity {
    ($implement:ident) => {
        for_each_arity!($implement []
            0 A0 M0 1 A1 M1 2 A2 M2 3 A3 M3 4 A4 M4 5 A5 M5
            6 A6 M6 7 A7 M7 8 A8 M8 9 A9 M9 10 A10 M10 11 A11 M11 12);
    };
    ($implement:ident [$($done:tt)*] $count:tt) => {
        $implement!($count: $($done)*);
    };
    ($implement:ident [$($done:tt)*] $count:tt $A:ident $M:ident $($rest:tt)*) => {
        $implement!($count: $($done)*);
        for_each_arity!($implement [$($done)* $count $A $M] $($rest)*);
    };
}

pub(super) use for_each_arity;
