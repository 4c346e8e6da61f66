//! Inlining: which direct calls a compilation builds in place, and why.

mod arity;
mod decision;
mod plan;
mod planned_call;
mod record;
mod reference;
mod survey;

pub use decision::InliningDecision;
pub(crate) use plan::InliningPlan;
pub use planned_call::PlannedCall;
