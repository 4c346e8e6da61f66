//! Owns an engine's targets, bodies and globals, links roots to them, and frees dead ones.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use super::{Body, Compiled, Global, Links, Target};
use crate::arena::{Map, Pinned, Pool};
use crate::bytecode::{Bytecode, Routine};
use crate::heap::{CodeRef, CodeTracer, Heap, Tracer, Word};
use crate::nodes::{Constant, Node};

#[derive(Default)]
pub(crate) struct Registry {
    targets: Pool<Target>,
    bodies: Pool<Body>,
    globals: Pool<Global>,
    global_names: Map<Arc<str>, Pinned<Global>>,
    /// The bodies and globals that may hold young values.
    watched_bodies: Vec<Pinned<Body>>,
    watched_globals: Vec<Pinned<Global>>,
    /// What compiled code calls to have a target interpreted; zero until there is such code.
    interpreter_entry: usize,
}

impl Registry {
    pub(crate) fn new_target(&mut self, heap: &mut Heap, routine: Arc<Routine>) -> Pinned<Target> {
        heap.add_pressure(size_of::<Target>() + routine.root.0.nodes.len() * size_of::<Node>());
        self.targets.insert(Target::new(routine, self.interpreter_entry))
    }

    pub(crate) fn interpreter_entry(&self) -> usize {
        self.interpreter_entry
    }

    /// To be called before anything is compiled.
    pub(crate) fn set_interpreter_entry(&mut self, entry: usize) {
        self.interpreter_entry = entry;
        self.targets.records().iter().for_each(|target| target.callee.entry.set(entry));
    }

    /// The target's body, which its first call makes.
    pub(crate) fn body(&mut self, heap: &mut Heap, target: Pinned<Target>) -> Pinned<Body> {
        target.body.get().unwrap_or_else(|| {
            let bytecode = target.routine.bytecode();
            let links = Rc::new(self.link(heap, bytecode));
            let body = self.bodies.insert(Body::new(target, bytecode, links));
            target.body.set(Some(body));
            self.watch_body(body);
            body
        })
    }

    fn link(&mut self, heap: &mut Heap, bytecode: &Bytecode) -> Links {
        let tree = &bytecode.root.0;
        let mut value = |constant: &Constant| match constant {
            Constant::Null => Word::NULL,
            Constant::Bool(value) => Word::bool(*value),
            Constant::Integer(value) => heap.integer(value.clone()),
            Constant::Float(bits) => heap.float(f64::from_bits(*bits)),
            Constant::String(text) => heap.intern(text),
            Constant::Function(name) => self.function(heap, name),
        };
        Links {
            constants: tree.constants.iter().map(|constant| Cell::new(value(constant))).collect(),
            globals: tree.globals.iter().map(|name| self.global(name)).collect(),
            nested: bytecode
                .nested
                .iter()
                .map(|it| self.new_target(heap, Arc::clone(it)))
                .collect(),
        }
    }

    pub(crate) fn global(&mut self, name: &Arc<str>) -> Pinned<Global> {
        let entry = self.global_names.entry(Arc::clone(name));
        *entry.or_insert_with(|| self.globals.insert(Global::new()))
    }

    pub(crate) fn find_global(&self, name: &str) -> Option<Pinned<Global>> {
        self.global_names.get(name).copied()
    }

    /// The function of this name, which is made undefined if there is none.
    pub(crate) fn function(&mut self, heap: &mut Heap, name: &Arc<str>) -> Word {
        let global = self.global(name);
        let function =
            global.function.get().present().unwrap_or_else(|| heap.undefined_function(name));
        global.function.set(function);
        function
    }

    /// Sets a global, and returns the code that took its old value as a constant.
    #[must_use = "the code must be invalidated"]
    pub(crate) fn assign(&mut self, global: Pinned<Global>, value: Word) -> Vec<Rc<Compiled>> {
        let old = global.value.replace(value);
        if !global.is_watched.replace(true) {
            self.watched_globals.push(global);
        }
        if old == value { Vec::new() } else { global.constancy.renew() }
    }

    /// To be called when a body has taken a value that may be young.
    pub(crate) fn watch_body(&mut self, body: Pinned<Body>) {
        if !body.is_watched.replace(true) {
            self.watched_bodies.push(body);
        }
    }

    pub(crate) fn trace_young(&mut self, tracer: &mut Tracer<'_>) {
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

    /// Collects old space, and frees the targets and bodies that nothing reaches.
    ///
    /// # Safety
    /// A young collection must have just finished. `roots` must trace every word, and list every
    /// body, that is in use outside the heap and this registry.
    pub(crate) unsafe fn collect_old(&mut self, heap: &mut Heap, roots: &mut TraceRoots<'_>) {
        let mut marker = Marker { globals: self.globals.records(), roots, bodies: Vec::new() };
        // SAFETY: the marker traces the caller's roots and all that marked code holds, and what it
        // left unmarked nothing reaches.
        unsafe {
            heap.collect_old(&mut marker);
            self.bodies.sweep(|body| body.is_marked.replace(false));
            self.targets.sweep(|target| target.is_marked.replace(false));
        }
    }
}

type TraceRoots<'r> = dyn FnMut(&mut Tracer<'_>, &mut Vec<Pinned<Body>>) + 'r;

struct Marker<'m, 'r> {
    globals: &'m [Pinned<Global>],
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
        for global in self.globals {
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
            target.compiled().inspect(|code| code.trace(tracer, &mut self.bodies));
            self.trace_bodies(tracer);
        }
    }
}
