//! Listens to an engine while a program runs.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tuber::targets::ListenerId;
use tuber::{Engine, Error, ErrorKind, Stats};

use super::Inspection;
use super::log::Log;

const SAMPLE_INTERVAL: Duration = Duration::from_millis(1);

/// Keeps what an engine tells of its decisions, and samples where its guest spends its time, for an
/// [`Inspection`].
///
/// It can start and finish between any two calls of a live engine. Until it finishes the guest runs
/// somewhat slower, also if the recorder is dropped; after that it is as fast as before.
///
/// It keeps the first 100,000 events, and up to 32 MiB of the latest code of each target and loop.
///
/// ```
/// use tuber::tools::Recorder;
/// use tuber::{Engine, Source, sl};
///
/// let program = sl::parse(&Source::new("sum.sl", "function main() { return 1 + 2; }"))?;
/// let mut engine = Engine::default();
/// let recorder = Recorder::start(&mut engine);
/// sl::run(&mut engine, &program)?;
/// let page = recorder.finish(&mut engine)?.to_html("sum.sl");
/// assert!(page.starts_with("<!DOCTYPE html>"));
/// # Ok::<(), tuber::Error>(())
/// ```
pub struct Recorder {
    start: Instant,
    stats_at_start: Stats,
    is_sampling: bool,
    /// The listeners hold it weakly, so that it goes with a recorder that is dropped unfinished.
    log: Arc<Mutex<Log>>,
    listeners: [ListenerId; 2],
}

impl Recorder {
    /// Starts to listen, and has the engine take a sample every millisecond until
    /// [`finish`](Self::finish). Functions that are hot already are compiled again, so the page has
    /// their code too.
    #[must_use]
    pub fn start(engine: &mut Engine) -> Self {
        let recorder = Self { is_sampling: true, ..Self::start_without_samples(engine) };
        engine.targets().sample_every(SAMPLE_INTERVAL);
        recorder
    }

    /// Only starts to listen. The machine code that is made from now on is then exactly that of a run
    /// which nobody watches.
    #[must_use]
    pub fn start_without_samples(engine: &mut Engine) -> Self {
        let (start, log) = (Instant::now(), Arc::default());
        let (events, codes) = (Arc::downgrade(&log), Arc::downgrade(&log));
        let mut targets = engine.targets();
        let of_events = targets.listen(move |event| {
            events.upgrade().inspect(|log| lock(log).add_event(start.elapsed(), event));
        });
        let of_code = targets.listen_to_code(move |listing| {
            codes.upgrade().inspect(|log| lock(log).add_code(listing));
        });
        let (stats_at_start, listeners) = (engine.stats(), [of_events, of_code]);
        Self { start, stats_at_start, is_sampling: false, log, listeners }
    }

    /// Stops listening, and looks at the engine's targets.
    ///
    /// # Errors
    /// If the recorder was started on another engine.
    pub fn finish(self, engine: &mut Engine) -> Result<Inspection, Error> {
        let mut targets = engine.targets();
        if !self.listeners.map(|it| targets.stop_listening(it)).contains(&true) {
            return Err(Error::new(ErrorKind::Usage, "The recorder belongs to another engine"));
        }
        let log = std::mem::take(&mut *lock(&self.log));
        let inspection = Inspection::of(engine, self.start.elapsed(), self.stats_at_start, log);
        // Only now, since this drops the code that the targets have.
        if self.is_sampling {
            engine.targets().sample_every(None);
        }
        inspection
    }
}

impl fmt::Debug for Recorder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recorder").finish_non_exhaustive()
    }
}

fn lock(log: &Mutex<Log>) -> MutexGuard<'_, Log> {
    log.lock().unwrap_or_else(PoisonError::into_inner)
}
