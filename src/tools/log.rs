//! What a recorder keeps of a run, in bounded memory.

use std::collections::BTreeMap;
use std::time::Duration;

use tuber::Location;
use tuber::targets::{Event, EventKind, InliningDecision, Listing, TargetId};

/// A program that defines functions without end must not fill the memory with their history.
const MAX_EVENTS: usize = 100_000;
const MAX_PLACES: usize = 100_000;
const MAX_CODE_BYTES: usize = 32 << 20;

#[derive(Default)]
pub(super) struct Log {
    pub(super) events: Vec<(Duration, Event)>,
    pub(super) codes: BTreeMap<TargetId, Vec<Code>>,
    /// By target, by the place's offset, and by whether it was in machine code.
    pub(super) times: BTreeMap<(TargetId, usize, bool), Spent>,
    /// The events, codes and samples that there was no room for.
    pub(super) dropped: u64,
    code_bytes: usize,
    /// Those of the compilation whose listing comes next.
    calls: Vec<MetCall>,
}

/// The samples at one place.
pub(super) struct Spent {
    pub(super) target: TargetId,
    pub(super) name: String,
    pub(super) location: Option<Location>,
    pub(super) is_compiled: bool,
    pub(super) time: Duration,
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

impl Log {
    pub(super) fn add_event(&mut self, time: Duration, event: &Event) {
        match *event.kind() {
            // The nodes themselves show these at the end.
            EventKind::Specialize { .. } => {}
            EventKind::Inlining { caller, callee, decision, .. } => {
                let location = event.location().cloned();
                self.calls.push(MetCall { caller, callee, location, decision });
            }
            EventKind::Sample { time, is_compiled, .. } => {
                self.add_sample(event, time, is_compiled)
            }
            _ if self.events.len() == MAX_EVENTS => self.dropped += 1,
            _ => self.events.push((time, event.clone())),
        }
    }

    fn add_sample(&mut self, event: &Event, time: Duration, is_compiled: bool) {
        let (target, location) = (event.target(), event.location().cloned());
        let key = (target, location.as_ref().map_or(0, |it| it.span().start()), is_compiled);
        if let Some(spent) = self.times.get_mut(&key) {
            spent.time += time;
        } else if self.times.len() < MAX_PLACES {
            let name = event.name().to_owned();
            self.times.insert(key, Spent { target, name, location, is_compiled, time });
        } else {
            self.dropped += 1;
        }
    }

    pub(super) fn add_code(&mut self, listing: &Listing<'_>) {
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
