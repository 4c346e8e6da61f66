//! Threads that each make an engine and keep it, as a service's workers do.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::Scope;
use std::time::Instant;

use crate::trials::{Cases, ROUND, repeat, score_all};
use crate::workload::Event;

/// The start, the end and the number of events.
type Span = (Instant, Instant, usize);

pub struct Worker {
    /// Each round has a count of the threads that are not warm yet.
    rounds: Sender<Arc<AtomicUsize>>,
    spans: Receiver<Span>,
}

impl Worker {
    pub fn spawn<'s, R: FnMut(&Event) -> i64>(
        scope: &'s Scope<'s, '_>,
        cases: &'s Cases,
        make_rule: impl FnOnce() -> R + Send + 's,
    ) -> Self {
        let ((rounds, asked), (answer, spans)) = (channel::<Arc<AtomicUsize>>(), channel());
        scope.spawn(move || {
            let mut rule = make_rule();
            let mut batch = || score_all(cases, &mut rule);
            for cold in asked {
                // The core's branch predictor must learn the work again. The threads then wait by
                // working, since waking one would take part of the round.
                repeat(ROUND, &mut batch);
                cold.fetch_sub(1, Relaxed);
                while cold.load(Relaxed) > 0 {
                    batch();
                }
                let (start, end, batches) = repeat(ROUND, &mut batch);
                answer.send((start, end, batches * cases.len())).unwrap();
            }
        });
        Self { rounds, spans }
    }
}

/// Events for each microsecond. The time runs from the first thread's start to the last one's end,
/// so threads that take turns gain nothing.
pub fn throughput(workers: &[Worker]) -> f64 {
    let cold = Arc::new(AtomicUsize::new(workers.len()));
    workers.iter().for_each(|worker| worker.rounds.send(Arc::clone(&cold)).unwrap());
    let whole = |a: Span, b: Span| (a.0.min(b.0), a.1.max(b.1), a.2 + b.2);
    let spans = workers.iter().map(|worker| worker.spans.recv().unwrap());
    let (start, end, events) = spans.reduce(whole).unwrap();
    events as f64 / (end - start).as_secs_f64() / 1e6
}
