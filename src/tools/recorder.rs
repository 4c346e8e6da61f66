//! Listens to an engine while a program runs.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tuber::targets::ListenerId;
use tuber::{Engine, Error, ErrorKind};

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
    /// The listeners hold it weakly, so that it goes with a recorder that is dropped unfinished.
    log: Arc<Mutex<Log>>,
    listeners: [ListenerId; 2],
}

impl Recorder {
    /// Starts to listen, and has the engine take a sample every millisecond until
    /// [`finish`](Self::finish). Call it before the engine runs anything.
    #[must_use]
    pub fn start(engine: &mut Engine) -> Self {
        let (start, log) = (Instant::now(), Arc::default());
        let (events, codes) = (Arc::downgrade(&log), Arc::downgrade(&log));
        let mut targets = engine.targets();
        let of_events = targets.listen(move |event| {
            events.upgrade().inspect(|log| lock(log).add_event(start.elapsed(), event));
        });
        let of_code = targets.listen_to_code(move |listing| {
            codes.upgrade().inspect(|log| lock(log).add_code(listing));
        });
        targets.sample_every(SAMPLE_INTERVAL);
        Self { start, log, listeners: [of_events, of_code] }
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
        targets.sample_every(None);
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
