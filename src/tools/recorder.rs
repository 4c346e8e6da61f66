//! Listens to an engine while a program runs.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tuber::{Engine, Error};

use super::Inspection;
use super::log::Log;

const SAMPLE_INTERVAL: Duration = Duration::from_millis(1);

/// Keeps what an engine tells of its decisions, and samples where its guest spends its time, for an
/// [`Inspection`].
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
    /// The listeners hold it weakly, since an engine never drops them.
    log: Arc<Mutex<Log>>,
}

impl Recorder {
    /// Starts to listen, and has the engine take a sample every millisecond until
    /// [`finish`](Self::finish). Call it before the engine runs anything.
    #[must_use]
    pub fn start(engine: &mut Engine) -> Self {
        let (start, log) = (Instant::now(), Arc::default());
        let (events, codes) = (Arc::downgrade(&log), Arc::downgrade(&log));
        let mut targets = engine.targets();
        targets.listen(move |event| {
            events.upgrade().inspect(|log| lock(log).add_event(start.elapsed(), event));
        });
        targets.listen_to_code(move |listing| {
            codes.upgrade().inspect(|log| lock(log).add_code(listing));
        });
        targets.sample_every(SAMPLE_INTERVAL);
        Self { start, log }
    }

    /// Stops listening, and looks at the targets of `engine`, which must be the one that it was
    /// started on.
    ///
    /// # Errors
    /// If the engine refuses to open one of its targets or sites.
    pub fn finish(self, engine: &mut Engine) -> Result<Inspection, Error> {
        engine.targets().sample_every(None);
        let log = std::mem::take(&mut *lock(&self.log));
        Inspection::of(engine, self.start.elapsed(), log)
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
