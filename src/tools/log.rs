//! What a recorder keeps of a run, in bounded memory.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use tuber::targets::{Event, EventKind, InliningDecision, Listing, Sketch, Stretch, TargetId};
use tuber::{Location, Span};

use super::profile::{Profile, Spent};

/// A program that defines functions without end must not fill the memory with their history.
const MAX_EVENTS: usize = 100_000;
/// Each error that is caught may be a deoptimization, so those at one place are only counted from here on.
const MAX_REPEATS: u64 = 50;
const MAX_NODES: usize = 200_000;
const MAX_SEEN_PER_NODE: usize = 16;
const MAX_CODE_BYTES: usize = 32 << 20;

#[derive(Default)]
pub(super) struct Log {
    pub(super) events: Vec<Logged>,
    pub(super) codes: BTreeMap<TargetId, Vec<Code>>,
    pub(super) histories: HashMap<(TargetId, Span), History>,
    pub(super) profile: Profile,
    /// The events, codes and samples that there was no room for.
    pub(super) dropped: u64,
    code_bytes: usize,
    /// How many each place has had, and the index of the last that is kept.
    deoptimizations: HashMap<(TargetId, Option<Span>), (u64, usize)>,
    /// Those of the compilation whose listing comes next.
    calls: Vec<MetCall>,
}

pub(super) struct Logged {
    pub(super) time: Duration,
    pub(super) event: Event,
    /// One, and one for each later event that it stands for.
    pub(super) count: u64,
}

/// What the operations at one place have met. A node forgets that when it turns generic, or is split.
#[derive(Default)]
pub(super) struct History {
    /// The functions and layouts of their first operands, with the operation that met each.
    pub(super) subjects: Vec<(String, Sketch)>,
    pub(super) callees: Vec<TargetId>,
}

/// The latest compilation of a target, or of one of its loops.
pub(super) struct Code {
    pub(super) loop_location: Option<Location>,
    pub(super) graph: String,
    pub(super) bytes: Vec<u8>,
    pub(super) stretches: Vec<Stretch>,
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
            EventKind::Specialize { ref operation, ref subject, callee, .. } => {
                let subject = subject.as_ref().filter(|subject| subject.is_specific());
                self.add_case(event, subject.map(|it| (operation.clone(), it.clone())), callee)
            }
            EventKind::Inlining { caller, callee, decision, .. } => {
                let location = event.location().cloned();
                self.calls.push(MetCall { caller, callee, location, decision });
            }
            EventKind::Sample { time, ticks, activity, ref stack, is_cut, .. } => {
                let spent = Spent { activity, time, ticks: ticks.into() };
                self.dropped += u64::from(!self.profile.add(stack, is_cut, spent));
            }
            _ if self.events.len() == MAX_EVENTS => self.dropped += 1,
            EventKind::Deoptimize { .. } => {
                let place = (event.target(), event.location().map(Location::span));
                let (count, last) = self.deoptimizations.entry(place).or_default();
                *count += 1;
                if *count > MAX_REPEATS {
                    self.events[*last].count += 1;
                } else {
                    *last = self.events.len();
                    self.events.push(Logged { time, event: event.clone(), count: 1 });
                }
            }
            _ => self.events.push(Logged { time, event: event.clone(), count: 1 }),
        }
    }

    fn add_case(
        &mut self,
        event: &Event,
        subject: Option<(String, Sketch)>,
        callee: Option<TargetId>,
    ) {
        fn note<T: PartialEq>(seen: &mut Vec<T>, item: Option<T>) {
            let is_new = |item: &T| seen.len() < MAX_SEEN_PER_NODE && !seen.contains(item);
            seen.extend(item.filter(is_new));
        }
        let Some(location) = event.location().filter(|_| subject.is_some() || callee.is_some())
        else {
            return;
        };
        let key = (event.target(), location.span());
        if self.histories.len() == MAX_NODES && !self.histories.contains_key(&key) {
            self.dropped += 1;
            return;
        }
        let history = self.histories.entry(key).or_default();
        note(&mut history.subjects, subject);
        note(&mut history.callees, callee);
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
        let code =
            Code { loop_location, graph, bytes, stretches: listing.stretches().to_vec(), calls };
        self.code_bytes += code.size();
        self.codes.entry(listing.target()).or_default().push(code);
    }
}

impl Code {
    fn size(&self) -> usize {
        self.graph.len()
            + self.bytes.len()
            + size_of_val(&*self.stretches)
            + size_of_val(&*self.calls)
    }
}
