//! The flags that choose how the runtime optimizes, and what it tells of that.

use tuber::{Options, Tier};

use crate::failure::Failure;

#[derive(clap::Args)]
pub(crate) struct Tuning {
    /// `tiered` compiles what is hot, `interpreter` nothing, and `eager` everything after its
    /// second call or loop turn
    #[arg(long, default_value_t)]
    tier: Tier,

    /// Collect garbage after every N allocations
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    gc_stress: Option<u32>,
}

impl Tuning {
    pub(crate) fn options(&self) -> Result<Options, Failure> {
        Ok(Options::default().tier(self.tier).gc_stress(self.gc_stress.unwrap_or(0)))
    }
}
