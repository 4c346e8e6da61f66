//! The flags that bound what a program may use.

use tuber::{Engine, Options};

#[derive(clap::Args)]
pub(crate) struct Limits {
    /// Stop the program if its live data needs more than this many megabytes
    #[arg(long, value_name = "MB", value_parser = clap::value_parser!(u32).range(1..))]
    max_heap: Option<u32>,
}

impl Limits {
    pub(crate) fn apply(&self, options: Options) -> Options {
        match self.max_heap {
            Some(megabytes) => options.max_heap_bytes((megabytes as usize).saturating_mul(1 << 20)),
            None => options,
        }
    }

    pub(crate) fn start(&self, _engine: &mut Engine) {}
}
