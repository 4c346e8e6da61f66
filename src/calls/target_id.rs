//! The number by which events and hosts know a call target.

/// Tells the call targets of one engine apart. No number is used twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TargetId(pub(super) u64);
