//! A target's own copy of its tree and bytecode, with all that running them has taught.

use std::cell::{Cell, Ref, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use super::{Case, Compiled, Global, Target};
use crate::arena::{Pinned, Table};
use crate::bytecode::{Bytecode, Packed, Pc};
use crate::heap::{Tracer, Word};
use crate::nodes::{ConstantId, GlobalId, Node, NodeIndex, NodeState};

/// What a root's tables stand for in one engine. A target's clones share it.
pub(crate) struct Links {
    pub(crate) constants: Table<ConstantId, Cell<Word>>,
    pub(crate) globals: Table<GlobalId, Pinned<Global>>,
    /// The targets of the closures that the root makes.
    pub(crate) nested: Vec<Pinned<Target>>,
}

/// An activation holds its body, so a target can be given a new one while the old one runs.
pub(crate) struct Body {
    pub(crate) code: Box<[Cell<Packed>]>,
    pub(crate) frame_size: usize,
    /// How many locals there are, parameters included.
    pub(crate) locals: usize,
    pub(crate) target: Pinned<Target>,
    pub(crate) bytecode: Arc<Bytecode>,
    pub(crate) links: Rc<Links>,
    nodes: RefCell<Table<NodeIndex, Node>>,
    /// The cases of each node that has some, in the order of their specializations.
    pool: RefCell<Vec<Vec<Rc<Case>>>>,
    /// Counts the changes to the pool.
    pub(crate) version: Cell<u32>,
    loop_code: RefCell<Vec<Rc<Compiled>>>,
    pub(super) is_marked: Cell<bool>,
    /// Whether the next young collection traces it.
    pub(super) is_watched: Cell<bool>,
}

impl Body {
    /// Copies the uninitialized arena and bytecode, flat.
    pub(super) fn new(target: Pinned<Target>, bytecode: &Arc<Bytecode>, links: Rc<Links>) -> Self {
        Self {
            code: bytecode.packed.iter().copied().map(Cell::new).collect(),
            frame_size: bytecode.frame_size,
            locals: bytecode.root.0.locals.len(),
            target,
            bytecode: Arc::clone(bytecode),
            links,
            nodes: RefCell::new(bytecode.root.0.nodes.clone()),
            pool: RefCell::default(),
            version: Cell::new(0),
            loop_code: RefCell::default(),
            is_marked: Cell::new(false),
            is_watched: Cell::new(false),
        }
    }

    /// The state of the node of the instruction at `pc`.
    #[inline]
    pub(crate) fn state(&self, pc: Pc) -> NodeState {
        self.nodes.borrow()[self.bytecode.origins[pc]].state
    }

    /// The cases of the `Operate` instruction at `pc`.
    #[inline]
    pub(crate) fn cases(&self, pc: Pc) -> Ref<'_, [Rc<Case>]> {
        let index = (self.state(pc).cache as usize).wrapping_sub(1);
        Ref::map(self.pool.borrow(), |pool| pool.get(index).map_or(&[][..], Vec::as_slice))
    }

    /// Changes the cases of the `Operate` instruction at `pc`, which becomes `General` again: a
    /// quickened form may point to a case that is dropped.
    pub(crate) fn respecialize(
        &self,
        pc: Pc,
        change: impl FnOnce(&mut NodeState, &mut Vec<Rc<Case>>),
    ) {
        let (mut nodes, mut pool) = (self.nodes.borrow_mut(), self.pool.borrow_mut());
        let state = &mut nodes[self.bytecode.origins[pc]].state;
        if state.cache == 0 {
            pool.push(Vec::with_capacity(1));
            state.cache = pool.len() as u32;
        }
        let cases = &mut pool[state.cache as usize - 1];
        self.code[pc].set(Packed::general(&self.bytecode.instructions[pc]));
        change(state, cases);
        state.active = cases.iter().fold(0, |active, case| active | 1 << case.specialization);
        self.version.update(|version| version.wrapping_add(1));
    }

    /// The machine code that takes over at this loop header.
    pub(crate) fn loop_code(&self, header: Pc) -> Option<Rc<Compiled>> {
        self.loop_code.borrow().iter().find(|code| code.loop_header == Some(header)).cloned()
    }

    pub(crate) fn add_loop_code(&self, code: Rc<Compiled>) {
        self.loop_code.borrow_mut().push(code);
    }

    pub(super) fn remove_loop_code(&self, header: Pc) {
        self.loop_code.borrow_mut().retain(|code| code.loop_header != Some(header));
    }

    pub(super) fn trace_values(&self, tracer: &mut Tracer<'_>) {
        self.links.constants.iter().for_each(|constant| tracer.cell(constant));
        self.pool.borrow().iter().flatten().for_each(|case| case.trace(tracer));
    }

    pub(super) fn trace_fully(&self, tracer: &mut Tracer<'_>, bodies: &mut Vec<Pinned<Body>>) {
        self.trace_values(tracer);
        tracer.code(self.target.code());
        self.links.nested.iter().for_each(|target| tracer.code(target.code()));
        self.loop_code.borrow().iter().for_each(|code| code.trace(tracer, bodies));
    }
}
