//! A target's own copy of its tree and bytecode, with all that running them has taught.

use std::cell::{Cell, Ref, RefCell};
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use super::strategy_state::StrategyStates;
use super::{Assumption, Case, Compiled, Global, Owner, SiteRef, Target};
use crate::arena::{Pinned, Table};
use crate::bytecode::{Bytecode, Packed, Pc};
use crate::heap::{Heap, Reservation, Tracer, Word};
use crate::nodes::{ConstantId, GlobalId, NodeCost, NodeIndex, NodeState};

/// The constants, globals and closures that a root names, resolved in one engine. A target's clones
/// share them.
pub(crate) struct Links {
    pub(crate) constants: Table<ConstantId, Cell<Word>>,
    pub(crate) globals: Table<GlobalId, Pinned<Global>>,
    /// The targets of the closures that the root makes.
    pub(crate) nested: Vec<Pinned<Target>>,
    pub(super) strategy_states: StrategyStates,
}

/// An activation holds its body, so a target can be given a new one while the old one runs.
pub(crate) struct Body {
    pub(crate) code: Box<[Cell<Packed>]>,
    pub(crate) frame_size: usize,
    /// How many locals there are, parameters included.
    pub(crate) locals: usize,
    /// What a call gives if all it does is return a constant that never moves; otherwise the hole.
    pub(crate) constant_result: Cell<Word>,
    pub(crate) target: Pinned<Target>,
    pub(crate) bytecode: Arc<Bytecode>,
    pub(crate) links: Rc<Links>,
    /// What each node of the arena has learned. The rest of a node never changes, so bodies share it.
    states: RefCell<Table<NodeIndex, NodeState>>,
    /// The cases of each node that has some, in the order of their specializations. A quickened
    /// instruction may point into its list, so that must not move when the pool grows.
    pool: RefCell<Vec<Box<[Rc<Case>]>>>,
    /// Counts the changes to the pool.
    pub(crate) version: Cell<u32>,
    /// The assumption that no node is replaced, and that no site changes its target or is due to.
    pub(crate) rewriting: Assumption,
    /// The sites that Rust code has made part of the root.
    adopted: RefCell<Vec<SiteRef>>,
    loop_code: RefCell<Vec<Rc<Compiled>>>,
    /// Present if a guest loaded the code. It counts toward the heap limit what the
    /// [`CodeCharge`](super::CodeCharge) does not cover: copies and inline caches.
    reservation: Option<RefCell<Reservation>>,
    pub(super) is_marked: Cell<bool>,
    /// Whether it is in the registry's remembered set, which the next young collection traces.
    pub(super) is_remembered: Cell<bool>,
}

impl Body {
    /// Copies the uninitialized bytecode, flat.
    pub(super) fn new(
        heap: &Heap,
        target: Pinned<Target>,
        bytecode: &Arc<Bytecode>,
        links: Rc<Links>,
    ) -> Self {
        Self {
            code: bytecode.packed.iter().copied().map(Cell::new).collect(),
            frame_size: bytecode.frame_size,
            locals: bytecode.root.0.locals.len(),
            constant_result: Cell::new(Word::HOLE),
            target,
            bytecode: Arc::clone(bytecode),
            links,
            states: RefCell::new(vec![NodeState::default(); bytecode.root.0.nodes.len()].into()),
            pool: RefCell::default(),
            version: Cell::new(0),
            rewriting: Assumption::default(),
            adopted: RefCell::default(),
            loop_code: RefCell::default(),
            reservation: target.charge.as_ref().map(|_| heap.reservation().into()),
            is_marked: Cell::new(false),
            is_remembered: Cell::new(false),
        }
    }

    /// Whether what it learns counts toward the heap limit.
    pub(crate) fn is_charged(&self) -> bool {
        self.reservation.is_some()
    }

    /// Accounts for memory that is freed with this body.
    pub(super) fn charge(&self, heap: &mut Heap, bytes: usize) {
        let Some(reservation) = &self.reservation else { return heap.add_pressure(bytes) };
        let total = reservation.borrow().bytes() + bytes;
        reservation.borrow_mut().resize(total);
        heap.note_growth();
    }

    /// The state of the node of the instruction at `pc`.
    #[inline]
    pub(crate) fn state(&self, pc: Pc) -> NodeState {
        self.states.borrow()[self.bytecode.origins[pc]]
    }

    /// The cases of the `Operate` instruction at `pc`.
    #[inline]
    pub(crate) fn cases(&self, pc: Pc) -> Ref<'_, [Rc<Case>]> {
        self.cases_of(self.state(pc))
    }

    #[inline]
    pub(crate) fn cases_of(&self, state: NodeState) -> Ref<'_, [Rc<Case>]> {
        let index = state.cache().wrapping_sub(1);
        Ref::map(self.pool.borrow(), |pool| pool.get(index).map_or(&[][..], Box::as_ref))
    }

    /// A number that changes when the instruction gets a further case, or a more general one.
    #[cfg(compiler)]
    pub(crate) fn summary_of_cases(&self, pc: Pc) -> u32 {
        let state = self.state(pc);
        (self.cases_of(state).len() as u32) << u16::BITS | u32::from(state.replaced)
    }

    /// Changes the cases of the `Operate` instruction at `pc`, which becomes `General` again: a
    /// quickened form may point to a case that is dropped.
    pub(crate) fn respecialize(
        &self,
        pc: Pc,
        change: impl FnOnce(&mut NodeState, &mut Vec<Rc<Case>>),
    ) {
        let (mut states, mut pool) = (self.states.borrow_mut(), self.pool.borrow_mut());
        let state = &mut states[self.bytecode.origins[pc]];
        if state.cache() == 0 {
            pool.push(Box::default());
            *state = state.with_cache(pool.len());
        }
        let listed = &mut pool[state.cache() - 1];
        self.unquicken(pc);
        let bytes = |cases: &[Rc<Case>]| cases.iter().map(|case| case.bytes()).sum::<usize>();
        let (before, mut cases) = (bytes(listed), std::mem::take(listed).into_vec());
        cases.reserve_exact(1);
        change(state, &mut cases);
        *listed = cases.into();
        if let Some(mut reservation) = self.reservation.as_ref().map(RefCell::borrow_mut) {
            let others = reservation.bytes() - before;
            reservation.resize(others + bytes(listed));
        }
        state.active = listed.iter().fold(0, |active, case| active | 1 << case.specialization());
        self.version.update(|version| version.wrapping_add(1));
    }

    /// Sends the `Operate` instruction at `pc` down the general path.
    pub(super) fn unquicken(&self, pc: Pc) {
        self.code[pc].set(Packed::general(&self.bytecode.instructions[pc]));
    }

    pub(crate) fn node_state(&self, node: NodeIndex) -> NodeState {
        self.states.borrow()[node]
    }

    pub(crate) fn cost(&self, node: NodeIndex) -> NodeCost {
        let state = self.node_state(node);
        self.bytecode.root.0.cost(node, state, self.cases_of(state).len())
    }

    /// How many nodes have a place in the pool of cases.
    pub(crate) fn pool_size(&self) -> usize {
        self.pool.borrow().len()
    }

    /// The size of what making a body copies.
    pub(crate) fn copied_bytes(&self) -> usize {
        size_of_val(&*self.code) + size_of_val(&**self.states.borrow())
    }

    /// About all that it holds. Each recipe counts in part if others have it too.
    pub(super) fn bytes(&self) -> usize {
        let pool = self.pool.borrow();
        let of_case = |case: &Rc<Case>| {
            size_of::<[usize; 3]>()
                + case.own_bytes()
                + case.recipe.bytes() / Arc::strong_count(&case.recipe)
        };
        let links = size_of::<Links>()
            + size_of_val(&*self.links.constants)
            + size_of_val(&*self.links.nested);
        let cases: usize = pool.iter().flatten().map(of_case).sum();
        size_of::<Self>()
            + self.copied_bytes()
            + links
            + pool.capacity() * size_of::<Vec<()>>()
            + cases
    }

    /// The sites in its nodes, but for those that have moved on to a newer body.
    pub(crate) fn node_sites(&self) -> Vec<SiteRef> {
        let is_own =
            |site: &SiteRef| site.owner.get().is_some_and(|owner| std::ptr::eq(&*owner.body, self));
        self.pool.borrow().iter().flatten().filter_map(SiteRef::of).filter(is_own).collect()
    }

    /// The sites in the nodes of these instructions.
    pub(super) fn sites_in(&self, span: Range<Pc>) -> Vec<SiteRef> {
        let mut sites = self.node_sites();
        sites.retain(|site| {
            site.owner.get().and_then(|owner| owner.pc).is_some_and(|pc| span.contains(&pc))
        });
        sites
    }

    /// The sites in its nodes, and the adopted ones.
    pub(crate) fn sites(&self) -> Vec<SiteRef> {
        let mut sites = self.node_sites();
        sites.extend_from_slice(&self.adopted.borrow());
        sites
    }

    pub(super) fn remove_site(&self, pc: Option<Pc>, site: &SiteRef) {
        let Some(pc) = pc else { return self.adopted.borrow_mut().retain(|other| other != site) };
        let is_site = |case: &Rc<Case>| Rc::ptr_eq(case, site.case());
        if self.cases(pc).iter().any(is_site) {
            self.respecialize(pc, |_, cases| cases.retain(|case| !is_site(case)));
        }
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

    /// Shows `visit` the cases of all its nodes.
    pub(crate) fn for_each_case(&self, visit: impl FnMut(&Rc<Case>)) {
        self.pool.borrow().iter().flatten().for_each(visit);
    }

    pub(crate) fn all_loop_code(&self) -> Vec<Rc<Compiled>> {
        self.loop_code.borrow().clone()
    }

    /// Traces all but its cases and its machine code.
    pub(super) fn trace_links(&self, tracer: &mut Tracer<'_>) {
        for constant in self.links.constants.iter() {
            tracer.cell(constant);
        }
        for site in self.adopted.borrow().iter() {
            site.trace(tracer);
        }
        tracer.code(self.target.code());
        for target in self.links.nested.iter() {
            tracer.code(target.code());
        }
    }
}

impl Pinned<Body> {
    /// Makes a site that is in no node part of this body, which keeps it from now on.
    pub(crate) fn adopt(self, site: &SiteRef) {
        if let Some(old) = site.owner.replace(Some(Owner { body: self, pc: None })) {
            old.body.remove_site(old.pc, site);
        }
        self.adopted.borrow_mut().push(site.clone());
    }
}
