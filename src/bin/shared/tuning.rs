//! The flags that choose how the runtime optimizes.

use tuber::targets::{Preset, Splitting};
use tuber::{Options, Tier};

use super::failure::Failure;

#[derive(clap::Args)]
pub(crate) struct Tuning {
    /// `tiered` compiles what is hot, `interpreter` nothing, and `eager` everything after its
    /// second call or loop turn
    #[arg(long, default_value_t)]
    tier: Tier,

    /// Which call sites get clones of their callee: `off`, `heuristic`, `stamps`, `polymorphism`
    /// or `shared`
    #[arg(long, value_name = "STRATEGY", default_value_t)]
    splitting: Splitting,

    /// `reference` selects Truffle's thresholds and inlining rules
    #[arg(long, default_value_t)]
    preset: Preset,

    /// Set one option, such as CompilationThreshold=100. A wrong name lists the right ones
    #[arg(long = "option", value_name = "NAME=VALUE", value_parser = name_and_value)]
    options: Vec<(String, String)>,

    /// Collect garbage after every N allocations
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    gc_stress: Option<u32>,

    /// Collect incrementally all the time, scanning N words after each allocation
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    marking_stress: Option<u32>,

    /// Collect garbage at every Nth safepoint
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    safepoint_stress: Option<u32>,

    /// Make every Nth guard that machine code runs fail
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    guard_stress: Option<u32>,
}

fn name_and_value(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

impl Tuning {
    pub(crate) fn options(&self) -> Result<Options, Failure> {
        let options =
            Options::default().tier(self.tier).splitting(self.splitting).preset(self.preset);
        let options = options
            .gc_stress(self.gc_stress.unwrap_or(0))
            .marking_stress(self.marking_stress.unwrap_or(0))
            .safepoint_stress(self.safepoint_stress.unwrap_or(0))
            .guard_stress(self.guard_stress.unwrap_or(0));
        let options =
            self.options.iter().try_fold(options, |it, (name, value)| it.option(name, value));
        options.map_err(|error| Failure::Usage(format!("Invalid --option: {}", error.message())))
    }
}
