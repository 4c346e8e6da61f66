//! Splitting: which call sites get clones of their target.
//!
//! A [`Strategy`](strategy::Strategy) decides, and a [`Splitter`] carries that out. What a strategy
//! learns it keeps in the sites and the targets, in types that are private to it: see
//! [`StrategyState`](super::strategy_state::StrategyState). Only `dispatch` names the strategies.

mod context;
mod dispatch;
mod flow;
mod heuristic;
mod ledger;
mod policy;
mod polymorphism;
mod refusal;
mod report;
mod shared;
mod splitter;
mod stamp;
mod stamps;
mod strategy;
mod trial;
mod variety;

pub(crate) use ledger::Ledger;
pub use policy::Splitting;
pub(crate) use policy::SplittingPolicy;
pub use refusal::Refusal;
pub(crate) use report::{Polymorphism, Report};
pub(crate) use splitter::Splitter;
