//! Takes a compilation through its phases: prepares it, has a thread do the work, and installs the code at a
//! safepoint.

use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::tiering::NEVER;
use super::{Machine, Prepared, Setback};
use crate::arena::{Pinned, with_stack};
use crate::bytecode::Pc;
use crate::calls::{Body, Compiled, Event, EventKind, Obstacle, Target};
use crate::heap::{Request, Tracer};
use crate::world::workers::{self, Capacity, Job, Product};
use crate::world::{Mark, may_start_threads};

/// A body, from its start or from a loop's header.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Unit {
    pub(super) body: Pinned<Body>,
    pub(super) loop_header: Option<Pc>,
}

pub(super) struct Compilation {
    unit: Unit,
    job: Arc<Job>,
    prepared: Box<dyn Prepared>,
    preparing_time: Duration,
    /// Under stress, the count of waits for code at which this thread does the work.
    due: Option<u64>,
}

impl Compilation {
    pub(super) fn trace(&self, tracer: &mut Tracer<'_>) {
        self.prepared.trace(tracer);
    }
}

impl Machine {
    /// Compiles, or has that begun. Returns whether the code may still come. A safepoint.
    pub(super) fn compile(&mut self, unit: Unit) -> bool {
        self.is_waiting_for(unit) || self.marked(Mark::COMPILER, |it| it.begin_compilation(unit))
    }

    fn begin_compilation(&mut self, unit: Unit) -> bool {
        let (Unit { body, loop_header }, stress) = (unit, self.policy.compilation_stress);
        let capacity =
            match self.policy.compiles_in_background && !body.target.has_lost_compilation.take() {
                true if stress.is_some() => Capacity::Free,
                true => workers::capacity(),
                false => Capacity::Absent,
            };
        if capacity == Capacity::Full {
            return true;
        }
        let is_too_large = body.bytecode.span(loop_header).len() > self.policy.max_compiled_size;
        let Some(backend) =
            self.backend.clone().filter(|_| !is_too_large && body.bytecode.is_liveness_small())
        else {
            self.conclude_compilation(
                unit,
                Err(Setback::Impossible(Obstacle::TooLong)),
                Duration::ZERO,
            );
            return false;
        };
        // Machine code embeds only values that never move.
        self.collect_young();
        // The nursery may never fill between compilations, and only a request brings a full collection.
        if self.world.heap.wants_full_collection() {
            self.world.heap.control.request(Request::Collect);
        }
        let start = Instant::now();
        match with_stack(|| backend.prepare(self, body, loop_header)) {
            Some((work, prepared)) if capacity == Capacity::Free => {
                let job = Job::new(work, &self.world.heap.control);
                let due = stress.map(|waits| self.counters.waits_for_code + u64::from(waits.get()));
                if due.is_none() {
                    job.hand_over();
                }
                let preparing_time = self.note_compiling(start);
                self.compilations.push(Compilation { unit, job, prepared, preparing_time, due });
                return true;
            }
            Some((work, prepared)) => {
                let code = self.install(prepared, with_stack(work));
                let time = self.note_compiling(start);
                self.conclude_compilation(unit, code, time);
            }
            None => {
                let time = self.note_compiling(start);
                self.conclude_compilation(
                    unit,
                    Err(Setback::Impossible(Obstacle::TooComplex)),
                    time,
                );
            }
        }
        false
    }

    /// Whether it is being compiled. Each time that the interpreter asks, its job gets hotter.
    fn is_waiting_for(&mut self, unit: Unit) -> bool {
        self.forget_jobs_of_parent();
        let Some(own) = self.compilations.iter().find(|it| it.unit == unit) else { return false };
        own.job.heat.fetch_add(1, Relaxed);
        self.counters.waits_for_code += 1;
        let due = self
            .compilations
            .iter()
            .filter(|it| it.due.is_some_and(|due| due <= self.counters.waits_for_code));
        due.for_each(|it| with_stack(|| it.job.run()));
        true
    }

    /// The child of a `fork` has no thread that would end them.
    fn forget_jobs_of_parent(&mut self) {
        if !self.compilations.is_empty() && !may_start_threads() {
            self.compilations.retain(|it| it.due.is_some());
        }
    }

    /// Counts the time since `start` as a pause.
    fn note_compiling(&mut self, start: Instant) -> Duration {
        let time = start.elapsed();
        self.counters.compile_time += time;
        self.counters.longest_compile_time = self.counters.longest_compile_time.max(time);
        time
    }

    fn install(
        &mut self,
        prepared: Box<dyn Prepared>,
        product: Product,
    ) -> Result<Rc<Compiled>, Setback> {
        prepared.install(self, product.ok_or(Setback::Impossible(Obstacle::TooComplex))?)
    }

    /// At a safepoint.
    #[inline]
    pub(super) fn install_if_due(&mut self) {
        let control = &self.world.heap.control;
        if control.is_requested(Request::Install) && control.take(Request::Install) {
            self.marked(Mark::COMPILER, Self::install_one);
        }
    }

    /// The others wait for the next safepoint, so that the limits are looked at in between.
    #[cold]
    fn install_one(&mut self) {
        self.forget_jobs_of_parent();
        let Some(index) = self.compilations.iter().position(|it| it.job.is_done()) else { return };
        let (start, Compilation { unit, job, prepared, preparing_time, .. }) =
            (Instant::now(), self.compilations.remove(index));
        let (product, working_time) = job.take_product();
        let code = self.install(prepared, product);
        self.counters.compile_time += working_time;
        let time = preparing_time + working_time + self.note_compiling(start);
        self.conclude_compilation(unit, code, time);
        if self.compilations.iter().any(|it| it.job.is_done()) {
            self.world.heap.control.request(Request::Install);
        }
    }

    fn conclude_compilation(
        &mut self,
        unit: Unit,
        code: Result<Rc<Compiled>, Setback>,
        time: Duration,
    ) {
        let Unit { body, loop_header } = unit;
        let obstacle = if let Err(Setback::Impossible(it)) = code { Some(it) } else { None };
        body.target.obstacle.update(|earlier| obstacle.or(earlier));
        let kind = match (code, loop_header) {
            (Err(Setback::Outdated), _) => {
                self.policy.note_invalidation(&body.target);
                return self.delay_loop_compilation(&body);
            }
            (Err(Setback::Impossible(_)), None) => {
                body.target.cannot_be_compiled.set(true);
                EventKind::CompileFailure
            }
            (Err(Setback::Impossible(_)), Some(header)) => {
                for it in body.bytecode.loops.iter().filter(|it| it.header == header) {
                    body.code[it.repeat]
                        .update(|edge| edge.with_repeat_counts(edge.repeat_counts().0, NEVER));
                }
                EventKind::CompileFailure
            }
            (Ok(code), _) => {
                if loop_header.is_some() {
                    body.add_loop_code(code)
                } else {
                    body.target.install(code)
                }
                self.counters.compilations += 1;
                EventKind::Compile { is_loop: loop_header.is_some(), time }
            }
        };
        self.world
            .heap
            .set_machine_code_bytes(self.backend.as_ref().map_or(0, |it| it.memory_bytes()));
        if self.events.has_listeners() {
            let location = loop_header.map(|header| body.bytecode.location(header));
            self.events.tell(&Event { obstacle, ..Event::new(&body.target, kind, location) });
        }
    }

    pub(crate) fn is_compiling(&self, target: Pinned<Target>) -> bool {
        self.compilations.iter().any(|it| it.unit.body.target == target)
    }

    /// Ends every compilation that has begun, and does here those that no thread has taken. A safepoint.
    pub(crate) fn finish_compilations(&mut self) {
        self.forget_jobs_of_parent();
        while let Some(first) = self.compilations.first() {
            with_stack(|| first.job.finish());
            self.install_one();
        }
        self.compilations.shrink_to_fit();
    }

    /// Before a collection whose outcome the guest can see. A compilation holds values that may have died.
    pub(super) fn drop_compilations(&mut self) {
        for Compilation { unit, .. } in self.compilations.drain(..) {
            // Otherwise frequent collections could keep it from ever being compiled.
            unit.body.target.has_lost_compilation.set(true);
        }
    }
}
