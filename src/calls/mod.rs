//! Call targets and what they learn: their arenas, inline caches and call sites, the assumptions
//! that compiled code makes about them, the globals that name them, the policies for splitting,
//! compiling and inlining, and the events that tell of all this.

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
mod target;
mod value_profile;

pub(crate) use assumption::Assumption;
pub(crate) use body::{Body, Links};
pub(crate) use call_counts::{CallCounts, CallKind};
pub(crate) use case::{Case, ElementProfile};
pub(crate) use code_charge::{CodeCharge, CodeEstimate};
pub(crate) use compiled::{Compiled, Retained};
pub(crate) use events::Events;
pub use events::{Event, EventKind, ListenerId, Listing};
pub(crate) use globals::{Global, Library};
pub(crate) use holds::Hold;
pub(crate) use inlining::InliningPlan;
pub use inlining::{InliningDecision, PlannedCall};
pub(crate) use policy::Policy;
pub(crate) use profile::Profile;
pub(crate) use registry::Registry;
pub(crate) use site::{Owner, Site, SiteRef};
pub(crate) use speculation::Speculation;
pub(crate) use splitting::{Polymorphism, Report, Splitter};
pub use splitting::{Refusal, Splitting};
pub(crate) use target::Target;
pub use target::TargetId;
pub use value_profile::Profiled;
