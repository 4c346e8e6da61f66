//! Call targets, splitting and inlining, through the public API.

mod cloning;
#[cfg(feature = "cli")]
mod command_line;
#[cfg(compiler)]
mod compilation;
mod events;
mod heuristic;
#[cfg(compiler)]
mod inlining;
mod kit;
mod options;
mod polymorphism;
mod profiles;
mod properties;
mod replacement;
mod runtime_builtins;
mod scenarios;
mod shared;
mod sites;
mod stamps;
