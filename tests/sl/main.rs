//! SimpleLanguage, as `docs/simplelanguage.md` describes it. Each program runs in every tier, with
//! and without a collection at every allocation.

mod builtins;
mod errors;
mod manual;
mod meaning;
#[path = "../properties/targets/output.rs"]
mod output;
mod programs;
mod public_api;
mod run;
mod syntax;
mod undefined;
