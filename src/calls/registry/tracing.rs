//! Shows the collector what targets, bodies and globals hold, and forgets the dead.

use std::cell::{Cell, LazyCell};

use super::Registry;
use crate::arena::{Marked, Pinned};
use crate::calls::splitting::{Instance, Sharing, Stamping};
use crate::calls::{Body, SiteRef, Target};
use crate::heap::{CodeRef, CodeTracer, Tracer};

impl Registry {
    /// To be called when a body has taken a value that may be young.
    pub(crate) fn watch_body(&mut self, body: Pinned<Body>) {
        if !body.is_watched.replace(true) {
            self.watched_bodies.push(body);
        }
    }

    pub(in crate::calls) fn watch_instances<'i>(
        &mut self,
        instances: impl Iterator<Item = &'i Instance>,
    ) {
        self.watched_instances.extend(instances.cloned());
    }

    pub(crate) fn trace_young(&mut self, tracer: &mut Tracer<'_>) {
        self.watched_instances.drain(..).for_each(|instance| instance.trace(tracer));
        for body in self.watched_bodies.drain(..) {
            body.is_watched.set(false);
            body.trace_values(tracer);
        }
        // Both tiers store to a global that varies without a barrier, so it stays watched.
        self.watched_globals.retain(|global| {
            tracer.cell(&global.value);
            global.is_watched.set(global.varies.get());
            global.varies.get()
        });
    }

    /// Marks the targets and bodies that a full collection reaches. `roots` traces the words, and
    /// lists the bodies, that are in use outside the heap and this registry.
    pub(crate) fn marker<'m, 'r>(&'m mut self, roots: &'m mut TraceRoots<'r>) -> Marker<'m, 'r> {
        self.held_targets.prune(drop);
        self.prune_holds();
        Marker { registry: self, roots, bodies: Vec::new() }
    }

    /// Clears the references that keep nothing alive: known sites, and tables of clones.
    pub(crate) fn forget_unmarked(&mut self) {
        for body in self.bodies.records().iter().filter(|body| !body.is_marked.get()) {
            body.sites().iter().for_each(SiteRef::discard);
        }
        self.clones.retain(|_, clone| {
            if !clone.is_marked.get() {
                Sharing::unlist(clone);
                Stamping::unlist(*clone);
                self.ledger.used -= clone.lineage.as_ref().map_or(0, |it| it.refund.get());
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

type TraceRoots<'r> = dyn FnMut(&mut Tracer<'_>, &mut Vec<Pinned<Body>>) + 'r;

pub(crate) struct Marker<'m, 'r> {
    registry: &'m Registry,
    roots: &'m mut TraceRoots<'r>,
    /// Reached, and perhaps not traced yet.
    bodies: Vec<Pinned<Body>>,
}

impl Marker<'_, '_> {
    fn trace_bodies(&mut self, tracer: &mut Tracer<'_>) {
        while let Some(body) = self.bodies.pop() {
            if !body.is_marked.replace(true) {
                body.trace_fully(tracer, &mut self.bodies);
            }
        }
    }
}

impl CodeTracer for Marker<'_, '_> {
    fn trace_roots(&mut self, tracer: &mut Tracer<'_>) {
        self.registry.held_targets.records().for_each(|target| tracer.code(target.code()));
        self.registry.held_sites.records().for_each(|site| site.trace(tracer));
        for global in self.registry.globals.records() {
            tracer.cell(&global.value);
            tracer.cell(&global.function);
        }
        (self.roots)(tracer, &mut self.bodies);
        self.trace_bodies(tracer);
    }

    fn trace_code(&mut self, code: CodeRef, tracer: &mut Tracer<'_>) {
        let target = Target::of(code);
        if !target.is_marked.replace(true) {
            self.bodies.extend(target.body.get());
            target.source().inspect(|source| tracer.code(source.code()));
            LazyCell::get(&target.stamping).inspect(|stamping| stamping.trace(tracer));
            target.compiled().inspect(|code| code.trace(tracer, &mut self.bodies));
            self.trace_bodies(tracer);
        }
    }
}
