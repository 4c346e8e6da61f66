//! Call targets and what they learn: their arenas, inline caches and call sites, the assumptions
//! that compiled code makes about them, and the policies for compiling and inlining.

mod assumption;
mod body;
mod case;
mod compiled;
mod global;
mod inlining;
mod policy;
mod profile;
mod registry;
mod site;
mod target;

pub(crate) use assumption::Assumption;
pub(crate) use body::{Body, Links};
pub(crate) use case::Case;
pub(crate) use compiled::{Compiled, Retained};
pub(crate) use global::Global;
pub(crate) use inlining::InliningPlan;
pub(crate) use policy::Policy;
pub(crate) use profile::Profile;
pub(crate) use registry::Registry;
pub(crate) use site::Site;
pub(crate) use target::{Speculation, Target};
