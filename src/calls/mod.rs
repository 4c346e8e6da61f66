//! Call targets and what they learn as they run.
//!
//! The files at the top are the records. A [`Target`] has a [`Body`], whose nodes have [`Case`]s; a
//! case may have a [`Site`], which calls a target again. Those, with [`Global`], [`Compiled`] and
//! [`Assumption`], point to each other. The rest is built on them, in this order:
//!
//! | Module | Its job |
//! |---|---|
//! | `globals` | Finds globals by name; libraries |
//! | `events` | Tells listeners what happens |
//! | `policy` | When to compile |
//! | `registry` | Owns the records, links them, and shows them to the collector |
//! | `inlining` | Plans which calls a compilation inlines |
//! | `splitting` | Gives call sites clones of their targets |
//!
//! Earlier modules take from the last two only plain data, such as [`Refusal`] and the settings,
//! from files that import nothing back.

mod assumption;
mod body;
mod call_counts;
mod case;
mod code_charge;
mod compiled;
mod events;
mod globals;
mod holds;
mod inlining;
mod policy;
mod profile;
mod registry;
mod site;
mod speculation;
mod splitting;
mod strategy_state;
mod target;
mod target_id;
mod value_profile;

pub(crate) use assumption::Assumption;
pub(crate) use body::{Body, Links};
pub(crate) use call_counts::{CallCounts, CallKind};
pub(crate) use case::{Case, ElementProfile, Receiver};
pub(crate) use code_charge::{CodeCharge, CodeEstimate};
pub(crate) use compiled::{Compiled, Retained};
pub use events::{
    Activity, DeoptimizationCause, Event, EventKind, GuestFrame, ListenerId, Listing, Obstacle,
    Sketch, Stretch,
};
pub(crate) use events::{Events, Position, Work};
pub(crate) use globals::{Global, Library};
pub(crate) use holds::Hold;
pub(crate) use inlining::InliningPlan;
pub use inlining::{InliningDecision, PlannedCall};
pub(crate) use policy::Policy;
pub(crate) use profile::Profile;
pub(crate) use registry::{DoubtfulCaches, Registry};
pub(crate) use site::{Owner, Site, SiteRef};
pub(crate) use speculation::Speculation;
pub(crate) use splitting::{Polymorphism, Report, Splitter};
pub use splitting::{Refusal, Splitting};
pub(crate) use target::Target;
pub use target_id::TargetId;
pub use value_profile::Profiled;
