//! Shows the collector what targets, bodies and globals hold, and forgets the dead.

use crate::calls::{Case, Compiled};
use std::cell::Cell;
use std::rc::Rc;

use super::Registry;
use crate::arena::{Marked, Pinned};
use crate::calls::{Body, Target};
use crate::heap::{CodeRef, CodeTracer, Tracer, Word};

impl Registry {
    /// To be called when a body has taken a value that may be young.
    pub(crate) fn remember_body(&mut self, body: Pinned<Body>) {
        if !body.is_remembered.replace(true) {
            self.remembered_bodies.push(body);
        }
    }

    /// The same for a place in a strategy's state.
    pub(in crate::calls) fn remember_place(&mut self, place: &Rc<Cell<Word>>) {
        self.remembered_places.push(Rc::clone(place));
    }

    pub(crate) fn trace_young(&mut self, tracer: &mut Tracer<'_>) {
        for place in self.remembered_places.drain(..) {
            tracer.cell(&place);
        }
        for body in self.remembered_bodies.drain(..) {
            body.is_remembered.set(false);
            body.trace_links(tracer);
            body.for_each_case(|case| case.trace(tracer));
        }
        self.globals.trace_young(tracer);
    }

    /// To be called before the roots are traced.
    pub(crate) fn drop_released_roots(&mut self) {
        self.held_targets.prune(drop);
        self.prune_holds();
    }

    /// Marks the targets and bodies that a full collection reaches. `roots` traces the words and the
    /// bodies that are in use outside the heap and this registry. If `has_weak_caches`, no case or
    /// machine code keeps an object or a function alive.
    pub(crate) fn marker<'m, 'r>(
        &'m self,
        roots: &'m mut TraceRoots<'r>,
        has_weak_caches: bool,
    ) -> Marker<'m, 'r> {
        Marker { registry: self, roots, has_weak_caches, doubtful: DoubtfulCaches::default() }
    }

    /// For a cycle that is abandoned.
    pub(crate) fn unmark(&self) {
        for target in self.targets.records() {
            target.is_marked.set(false);
        }
        for body in self.bodies.records() {
            body.is_marked.set(false);
        }
    }

    /// Clears the references that keep nothing alive: known sites, and tables of clones.
    pub(crate) fn forget_unmarked(&mut self) {
        for body in self.bodies.records().iter().filter(|body| !body.is_marked.get()) {
            for site in body.sites() {
                site.discard();
            }
            // Machine code that a dead coroutine was in may outlast this collection. Were it invalidated
            // meanwhile, its freed body would be read.
            for code in body.all_loop_code() {
                code.is_valid.set(false);
            }
        }
        let dead_targets = self.targets.records().iter().filter(|target| !target.is_marked.get());
        for code in dead_targets.filter_map(|target| target.compiled()) {
            code.is_valid.set(false);
        }
        self.clones.retain(|_, clone| {
            if !clone.is_marked.get() {
                for state in clone.strategy_states.iter() {
                    state.forget();
                }
                self.ledger.used -=
                    clone.lineage.as_ref().map_or(0, |lineage| lineage.refund.get());
            }
            clone.is_marked.get()
        });
    }
}

impl Marked for Target {
    fn mark(&self) -> &Cell<bool> {
        &self.is_marked
    }
}

impl Marked for Body {
    fn mark(&self) -> &Cell<bool> {
        &self.is_marked
    }
}

type TraceRoots<'r> = dyn FnMut(&mut Tracer<'_>) + 'r;

pub(crate) struct Marker<'m, 'r> {
    registry: &'m Registry,
    roots: &'m mut TraceRoots<'r>,
    has_weak_caches: bool,
    pub(crate) doubtful: DoubtfulCaches,
}

/// The caches that hold a value which marking has not reached. Those that are left at its end were
/// not traced, and must be dropped.
#[derive(Default)]
pub(crate) struct DoubtfulCaches {
    pub(crate) cases: Vec<(Pinned<Body>, Rc<Case>)>,
    pub(crate) code: Vec<Rc<Compiled>>,
}

impl Marker<'_, '_> {
    fn trace_compiled(&mut self, code: Rc<Compiled>, tracer: &mut Tracer<'_>) {
        if self.has_weak_caches && !code.is_alive(tracer) {
            self.doubtful.code.push(code);
        } else {
            code.trace(tracer);
        }
    }
}

impl CodeTracer for Marker<'_, '_> {
    fn trace_roots(&mut self, tracer: &mut Tracer<'_>) {
        for target in self.registry.held_targets.records() {
            tracer.code(target.code());
        }
        for site in self.registry.held_sites.records() {
            site.trace(tracer);
        }
        self.registry.globals.trace_all(tracer);
        (self.roots)(tracer);
    }

    fn trace_code(&mut self, code: CodeRef, tracer: &mut Tracer<'_>) {
        let target = Target::of(code);
        if !target.is_marked.replace(true) {
            if let Some(body) = target.body.get() {
                tracer.body(body);
            }
            if let Some(source) = target.source() {
                tracer.code(source.code());
            }
            target.strategy_states.trace(tracer);
            if let Some(code) = target.compiled() {
                self.trace_compiled(code, tracer);
            }
        }
    }

    fn trace_body(&mut self, body: Pinned<Body>, tracer: &mut Tracer<'_>) -> bool {
        if body.is_marked.replace(true) {
            return false;
        }
        body.trace_links(tracer);
        body.for_each_case(|case| {
            if self.has_weak_caches && !case.is_alive(tracer) {
                self.doubtful.cases.push((body, Rc::clone(case)));
            } else {
                case.trace(tracer);
            }
        });
        for code in body.all_loop_code() {
            self.trace_compiled(code, tracer);
        }
        true
    }

    fn retrace_marked(&mut self, tracer: &mut Tracer<'_>) {
        for target in self.registry.targets.records().iter().filter(|it| it.is_marked.take()) {
            tracer.code(target.code());
        }
        for &body in self.registry.bodies.records().iter().filter(|it| it.is_marked.take()) {
            tracer.body(body);
        }
    }

    fn marked_count(&self) -> usize {
        let Registry { targets, bodies, .. } = self.registry;
        targets.records().iter().filter(|target| target.is_marked.get()).count()
            + bodies.records().iter().filter(|body| body.is_marked.get()).count()
    }

    fn trace_live_caches(&mut self, tracer: &mut Tracer<'_>) -> bool {
        let DoubtfulCaches { cases, code } = &mut self.doubtful;
        let cases: Vec<_> = cases.extract_if(.., |(_, case)| case.is_alive(tracer)).collect();
        let code: Vec<_> = code.extract_if(.., |code| code.is_alive(tracer)).collect();
        cases.iter().for_each(|(_, case)| case.trace(tracer));
        code.iter().for_each(|code| code.trace(tracer));
        !cases.is_empty() || !code.is_empty()
    }
}
