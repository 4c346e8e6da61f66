//! The threads that compile, which all engines share.
//!
//! They start at the first need and never end, as the timer's does. Each takes the hottest job that waits.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Condvar, Mutex, PoisonError, Weak};
use std::thread;
use std::time::{Duration, Instant};

use super::timer::{lock, may_start_threads};
use crate::heap::{Control, Request};

const MAX_THREADS: usize = 4;
/// A job holds a whole graph, so few may wait. Whatever stays hot asks again.
const MAX_WAITING_PER_THREAD: usize = 16;
const STACK_BYTES: usize = 8 << 20;
/// How long to wait before asking again for a thread that the system refused.
const RETRY_AFTER: Duration = Duration::from_secs(1);
/// About what a new thread takes to go idle.
const START_UP: Duration = Duration::from_micros(100);

static POOL: Mutex<Pool> =
    Mutex::new(Pool { waiting: Vec::new(), threads: 0, idle: 0, refused_at: None });
static HAS_WORK: Condvar = Condvar::new();

struct Pool {
    /// A job that its engine has dropped is never run.
    waiting: Vec<Weak<Job>>,
    threads: usize,
    idle: usize,
    refused_at: Option<Instant>,
}

/// `None` if the work has failed.
pub(crate) type Product = Option<Box<dyn Any + Send>>;
pub(crate) type Work = Box<dyn FnOnce() -> Product + Send>;

pub(crate) struct Job {
    state: Mutex<State>,
    has_ended: Condvar,
    is_done: AtomicBool,
    /// How much its code has run in the interpreter while it waits.
    pub(crate) heat: AtomicU64,
    engine: Arc<Control>,
}

enum State {
    Waiting(Work),
    Running,
    Done(thread::Result<Product>, Duration),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Capacity {
    Free,
    Full,
    /// There is no thread, and none can be made.
    Absent,
}

/// Whether a job could be handed over now. It starts a thread if all are busy.
pub(crate) fn capacity() -> Capacity {
    if !may_start_threads() {
        return Capacity::Absent;
    }
    let mut pool = lock(&POOL);
    pool.waiting.retain(|job| job.strong_count() > 0);
    if (pool.threads == 0 || pool.idle == 0 && !pool.waiting.is_empty()) && pool.add_thread() {
        // Linux often queues a new thread behind its parent for milliseconds, but runs an idle one as soon as it is
        // woken. A signal from the thread would wake this one before that is idle.
        drop(pool);
        thread::sleep(START_UP);
        pool = lock(&POOL);
    }
    match pool.threads {
        0 => Capacity::Absent,
        threads if pool.waiting.len() >= threads * MAX_WAITING_PER_THREAD => Capacity::Full,
        _ => Capacity::Free,
    }
}

impl Pool {
    /// Returns whether it has. Guests keep at least half of the processors.
    fn add_thread(&mut self) -> bool {
        static MOST: std::sync::LazyLock<usize> = std::sync::LazyLock::new(|| {
            thread::available_parallelism().map_or(1, |it| (it.get() / 2).clamp(1, MAX_THREADS))
        });
        if self.threads > 0 && self.threads >= *MOST
            || self.refused_at.is_some_and(|at| at.elapsed() < RETRY_AFTER)
        {
            return false;
        }
        let builder = thread::Builder::new().name("tuber-compiler".into()).stack_size(STACK_BYTES);
        let has_started = builder.spawn(serve).is_ok();
        self.threads += usize::from(has_started);
        self.refused_at = (!has_started).then(Instant::now);
        has_started
    }

    fn take_hottest(&mut self) -> Option<Arc<Job>> {
        self.waiting.retain(|job| job.strong_count() > 0);
        let heat = |job: &Weak<Job>| job.upgrade().map(|job| job.heat.load(Relaxed));
        // Of equals, the oldest.
        let hottest =
            (0..self.waiting.len()).rev().max_by_key(|&index| heat(&self.waiting[index]))?;
        self.waiting.remove(hottest).upgrade()
    }
}

fn serve() {
    loop {
        let mut pool = lock(&POOL);
        pool.idle += 1;
        pool = HAS_WORK
            .wait_while(pool, |pool| pool.waiting.is_empty())
            .unwrap_or_else(PoisonError::into_inner);
        pool.idle -= 1;
        let job = pool.take_hottest();
        drop(pool);

        job.iter().for_each(|job| job.run());
    }
}

impl Job {
    pub(crate) fn new(work: Work, engine: &Arc<Control>) -> Arc<Self> {
        Arc::new(Self {
            state: Mutex::new(State::Waiting(work)),
            has_ended: Condvar::new(),
            is_done: AtomicBool::new(false),
            heat: AtomicU64::new(0),
            engine: Arc::clone(engine),
        })
    }

    /// To be called after [`capacity`] has found a thread.
    pub(crate) fn hand_over(self: &Arc<Self>) {
        lock(&POOL).waiting.push(Arc::downgrade(self));
        HAS_WORK.notify_one();
    }

    /// Does the work on this thread, unless another has begun it.
    pub(crate) fn run(&self) {
        let mut state = lock(&self.state);
        let work = match std::mem::replace(&mut *state, State::Running) {
            State::Waiting(work) => work,
            other => return *state = other,
        };
        drop(state);
        let start = Instant::now();
        let product = catch_unwind(AssertUnwindSafe(work));
        let mut state = lock(&self.state);
        *state = State::Done(product, start.elapsed());
        self.is_done.store(true, Release);
        drop(state);
        self.has_ended.notify_all();
        self.engine.request(Request::Install);
    }

    pub(crate) fn is_done(&self) -> bool {
        self.is_done.load(Acquire)
    }

    /// Runs it here, or waits for the thread that has it.
    pub(crate) fn finish(&self) {
        self.run();
        drop(self.has_ended.wait_while(lock(&self.state), |state| matches!(state, State::Running)));
    }

    /// For one that is done: what it has made, and how long that took.
    pub(crate) fn take_product(&self) -> (Product, Duration) {
        let state =
            std::mem::replace(&mut *lock(&self.state), State::Done(Ok(None), Duration::ZERO));
        match state {
            State::Done(Err(panic), _) if cfg!(debug_assertions) => resume_unwind(panic),
            // A fault in the compiler leaves the function to the interpreter.
            State::Done(product, time) => (product.unwrap_or(None), time),
            _ => unreachable!("the job is done"),
        }
    }
}
