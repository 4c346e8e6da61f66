//! The flags that bound what a program may use.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use tuber::{Engine, Options};

use super::exit;
use super::stop::Stop;

/// How long after its time a program that cannot be stopped takes the process with it.
const GRACE: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub(crate) struct Limits {
    /// Stop the program after this many seconds, such as 10 or 0.5
    #[arg(long, value_name = "SECONDS", value_parser = seconds, allow_negative_numbers = true)]
    timeout: Option<Duration>,

    /// Stop the program if its live data needs more than this many megabytes
    #[arg(long, value_name = "MB", value_parser = clap::value_parser!(u32).range(1..))]
    max_heap: Option<u32>,

    /// Stop the program after about this many operations, which are the same on every run
    #[arg(long, value_name = "N")]
    fuel: Option<u64>,
}

impl Limits {
    pub(crate) fn apply(&self, options: Options) -> Options {
        let options = self.fuel.into_iter().fold(options, Options::fuel);
        match self.max_heap {
            Some(megabytes) => options.max_heap_bytes((megabytes as usize).saturating_mul(1 << 20)),
            None => options,
        }
    }

    pub(crate) fn has_timeout(&self) -> bool {
        self.timeout.is_some()
    }

    /// Starts the time. One deadline covers parsing, `main` and the shutdown hooks together.
    #[must_use = "the watchdog ends when this is dropped"]
    pub(crate) fn start(&self, engine: &mut Engine, stop: &Stop) -> Option<Sender<()>> {
        let timeout = self.timeout?;
        let deadline = Instant::now().checked_add(timeout)?;
        engine.set_deadline(deadline);
        stop.set_deadline(deadline);
        let (watchdog, run_ends) = mpsc::channel();
        // Nothing else can stop the parser, or a trace that waits for its reader.
        _ = std::thread::Builder::new().spawn(move || {
            if run_ends.recv_timeout(timeout.saturating_add(GRACE))
                == Err(RecvTimeoutError::Timeout)
            {
                let message =
                    "Resource exhausted: Time limit reached in work that cannot be stopped\n";
                exit::now(1, Some(message));
            }
        });
        Some(watchdog)
    }
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|it| !it.is_zero()).ok_or("expected a number of seconds above zero")
}
