//! Listens to an engine while a program runs.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tuber::targets::{Event, EventKind, InliningDecision, Listing, TargetId};
use tuber::{Engine, Error, Location};

use super::Inspection;

/// A program that defines functions without end must not fill the memory with their history.
const MAX_EVENTS: usize = 100_000;
const MAX_CODE_BYTES: usize = 32 << 20;

/// Keeps what an engine tells of its decisions, for an [`Inspection`].
///
/// It keeps the first 100,000 events, and up to 32 MiB of the latest code of each target and loop.
pub struct Recorder {
    start: Instant,
    /// The listeners hold it weakly, since an engine never drops them.
    log: Arc<Mutex<Log>>,
}

#[derive(Default)]
pub(super) struct Log {
    pub(super) events: Vec<(Duration, Event)>,
    pub(super) codes: BTreeMap<TargetId, Vec<Code>>,
    /// The events and codes that there was no room for.
    pub(super) dropped: u64,
    code_bytes: usize,
    /// Those of the compilation whose listing comes next.
    calls: Vec<MetCall>,
}

/// The latest compilation of a target, or of one of its loops.
pub(super) struct Code {
    pub(super) loop_location: Option<Location>,
    pub(super) graph: String,
    pub(super) bytes: Vec<u8>,
    pub(super) calls: Vec<MetCall>,
}

/// A call in some code, and what the compiler did with it.
pub(super) struct MetCall {
    pub(super) caller: TargetId,
    pub(super) callee: Option<TargetId>,
    pub(super) location: Option<Location>,
    pub(super) decision: InliningDecision,
}

impl Recorder {
    /// Starts to listen. Call it before the engine runs anything.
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
        Self { start, log }
    }

    /// Stops listening, and looks at the targets of `engine`, which must be the one that it was
    /// started on.
    ///
    /// # Errors
    /// If the engine refuses to open one of its targets or sites.
    pub fn finish(self, engine: &mut Engine) -> Result<Inspection, Error> {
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

impl Log {
    fn add_event(&mut self, time: Duration, event: &Event) {
        match event.kind {
            // The nodes themselves show these at the end.
            EventKind::Specialize { .. } => {}
            EventKind::Inlining { caller, callee, decision, .. } => {
                let location = event.location.clone();
                self.calls.push(MetCall { caller, callee, location, decision });
            }
            _ if self.events.len() == MAX_EVENTS => self.dropped += 1,
            _ => self.events.push((time, event.clone())),
        }
    }

    fn add_code(&mut self, listing: &Listing<'_>) {
        let loop_location = listing.loop_location().cloned();
        let calls = std::mem::take(&mut self.calls);
        if let Some(codes) = self.codes.get_mut(&listing.target()) {
            let older = codes.extract_if(.., |code| code.loop_location == loop_location);
            self.code_bytes -= older.map(|code| code.size()).sum::<usize>();
        }
        if self.code_bytes >= MAX_CODE_BYTES {
            self.dropped += 1;
            return;
        }
        let (graph, bytes) = (listing.graph(), listing.bytes().to_vec());
        let code = Code { loop_location, graph, bytes, calls };
        self.code_bytes += code.size();
        self.codes.entry(listing.target()).or_default().push(code);
    }
}

impl Code {
    fn size(&self) -> usize {
        self.graph.len() + self.bytes.len() + size_of_val(&*self.calls)
    }
}
