//! The host's functions and data, as guests use them.
//!
//! A guest reaches the host's data through *views*. A view names a [`Class`](class::Class), which says how
//! that type is laid out, and the data's address. All the unsafe code here rests on one invariant:
//!
//! **A view that has the heap's present stamp is of live data of its class, to which nobody holds a `&mut`.**
//!
//! - Views are made only from a reference under a [`Lease`](crate::heap::Lease), or from a part of an open view.
//! - The stamp changes when a loan ends, and before each write. A view with an older stamp is opened only
//!   if its loan lasts and its data cannot have moved, or else by following its path from the root again.
//! - A write needs a `&mut Context`, so no reference from [`Context::borrow`](crate::Context::borrow) is
//!   in use, and machine code knows that the stamp may change.
//! - A class erases lifetimes. Its functions are generic over those, so they cannot keep what they borrow.

#![expect(unsafe_code, reason = "erases the types of the host's data")]

mod access;
mod asynchronous;
mod cases;
mod class;
mod function;
mod give;
mod lend;
mod lists;
mod maps;
mod members;
mod open;
mod parameter;
mod write;

pub(super) use access::{is_record, not_a};
pub use asynchronous::AsyncHostFunction;
pub use class::{Class, Layout};
pub(super) use class::{Form, class_of, short_name};
pub use function::HostFunction;
pub(super) use function::Signature;
#[cfg(feature = "serde")]
pub(super) use give::give_read_only;
pub(super) use give::{give, give_shared};
pub use lend::Lend;
pub(super) use lend::{Pass, lend_mutably, lending_call, with_lease};
pub use maps::Entries;
pub(super) use maps::{find_by_key, find_text};
pub(super) use members::Member;
pub use members::{Borrowing, HandleVisitor, HostType, Members};
pub(super) use open::{class_of_view, name_of_view};
