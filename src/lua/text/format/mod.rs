//! `string.format`: the pieces of a format, and what each writes.

mod spec;

mod write;

mod quote;

#[cfg(test)]
mod tests;

pub(crate) use quote::{QUOTED_BYTES_PER_BYTE, quote_number, quote_string};
pub(crate) use spec::{Piece, Takes, pieces};
pub(crate) use write::MAX_NUMBER_BYTES;
