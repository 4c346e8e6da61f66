//! Shows the collector what targets, bodies and globals hold, and forgets the dead.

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
            body.trace_values(tracer);
        }
        self.globals.trace_young(tracer);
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
            for site in body.sites() {
                site.discard();
            }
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
        for target in self.registry.held_targets.records() {
            tracer.code(target.code());
        }
        for site in self.registry.held_sites.records() {
            site.trace(tracer);
        }
        self.registry.globals.trace_all(tracer);
        (self.roots)(tracer, &mut self.bodies);
        self.trace_bodies(tracer);
    }

    fn trace_code(&mut self, code: CodeRef, tracer: &mut Tracer<'_>) {
        let target = Target::of(code);
        if !target.is_marked.replace(true) {
            self.bodies.extend(target.body.get());
            if let Some(source) = target.source() {
                tracer.code(source.code());
            }
            target.strategy_states.trace(tracer);
            if let Some(code) = target.compiled() {
                code.trace(tracer, &mut self.bodies);
            }
            self.trace_bodies(tracer);
        }
    }
}
