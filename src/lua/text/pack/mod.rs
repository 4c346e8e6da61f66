//! `string.pack`, `string.unpack` and `string.packsize`, with the sizes of 64-bit Linux.

mod layout;

mod read;

mod write;

#[cfg(test)]
mod tests;

pub(crate) use layout::{Faults, size};
pub(crate) use read::{Sink, plain_integers, unpack};
pub(crate) use write::{Arguments, pack};
