//! Direct call sites.
//!
//! From [`SiteRef::register`] until [`SiteRef::discard`] a site is among the known sites of its
//! current target, and of no other. That list keeps nothing alive: the registry discards the sites
//! of a body before it frees the body.

use std::cell::Cell;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::rc::Rc;

use super::strategy_state::StrategyStates;
use super::{Body, Case, Target};
use crate::arena::Pinned;
use crate::bytecode::Pc;
use crate::diagnostics::Location;
use crate::heap::Tracer;

/// A direct call site: a place that always calls one target, or a clone of it.
pub(crate) struct Site {
    /// The target that the called function has.
    pub(crate) original: Pinned<Target>,
    /// The target that runs: the original, or a clone of it.
    pub(crate) current: Cell<Pinned<Target>>,
    /// How often the interpreter has called from here.
    pub(crate) calls: Cell<u64>,
    pub(crate) owner: Cell<Option<Owner>>,
    /// Whether the strategy and the profiles see its calls. Only a site that nobody watches is
    /// quickened, so splitting adds nothing to the interpreter's fast path.
    pub(crate) is_watched: Cell<bool>,
    is_registered: Cell<bool>,
    /// Whether the host has had a handle to it, so that no other site may take its place.
    pub(crate) is_exposed: Cell<bool>,
    pub(crate) is_inlining_forced: Cell<bool>,
    /// What the latest compilation that met the site did with it.
    pub(crate) is_inlined: Cell<bool>,
    /// Whether a compilation has already been put off once, to let the strategy decide about it.
    pub(crate) was_awaited: Cell<bool>,
    pub(super) decision: Cell<Decision>,
    pub(super) strategy_states: StrategyStates,
}

/// Where a site is.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Owner {
    pub(crate) body: Pinned<Body>,
    /// The instruction whose case holds the site; none if the root adopted it.
    pub(crate) pc: Option<Pc>,
}

/// How far the strategy has got with a site.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Decision {
    /// The strategy may still move it.
    Open,
    /// It has left the clone of its first context for that of another.
    Revised,
    /// It keeps its target.
    Final,
    /// It gets a clone of its own at its next call.
    Forced,
    /// It has a clone of its own for good.
    Private,
}

impl Site {
    pub(crate) fn new(target: Pinned<Target>) -> Self {
        Self {
            original: target,
            current: Cell::new(target),
            calls: Cell::new(0),
            owner: Cell::new(None),
            is_watched: Cell::new(true),
            is_registered: Cell::new(false),
            is_exposed: Cell::new(false),
            is_inlining_forced: Cell::new(false),
            is_inlined: Cell::new(false),
            was_awaited: Cell::new(false),
            decision: Cell::new(Decision::Open),
            strategy_states: StrategyStates::default(),
        }
    }

    pub(crate) fn is_cloned(&self) -> bool {
        self.current.get() != self.original
    }

    /// False once it is discarded. It can still be called then, but is never split.
    pub(crate) fn is_registered(&self) -> bool {
        self.is_registered.get()
    }

    /// Has the strategy see the next call that the interpreter makes here.
    pub(super) fn watch(&self) {
        self.is_watched.set(true);
        if let Some(Owner { body, pc: Some(pc) }) = self.owner.get() {
            body.unquicken(pc);
        }
    }

    pub(crate) fn owning_target(&self) -> Option<Pinned<Target>> {
        self.owner.get().map(|owner| owner.body.target)
    }

    pub(crate) fn location(&self) -> Option<Location> {
        let Owner { body, pc } = self.owner.get()?;
        Some(body.bytecode.location(pc?))
    }

    pub(super) fn trace(&self, tracer: &mut Tracer<'_>) {
        tracer.code(self.original.code());
        tracer.code(self.current.get().code());
        self.strategy_states.trace(tracer);
    }
}

/// A site, by way of the case that holds it. Compares by identity.
#[derive(Clone)]
pub(crate) struct SiteRef(Rc<Case>);

impl SiteRef {
    pub(crate) fn of(case: &Rc<Case>) -> Option<Self> {
        case.site.is_some().then(|| Self(Rc::clone(case)))
    }

    /// A site that is in no node, for Rust code to call through.
    pub(crate) fn detached(target: Pinned<Target>) -> Self {
        Self(Rc::new(Case::calling(target)))
    }

    pub(crate) fn case(&self) -> &Rc<Case> {
        &self.0
    }

    pub(super) fn register(&self, owner: Option<Owner>) {
        self.owner.set(owner);
        self.is_registered.set(true);
        self.current.get().add_site(self);
    }

    pub(super) fn move_to(&self, target: Pinned<Target>) {
        let left = self.current.replace(target);
        target.add_site(self);
        discard_all(left.remove_site(self));
    }

    /// Takes the site out of its target's count and out of its owner.
    pub(crate) fn discard(&self) {
        discard_all(vec![self.clone()]);
    }
}

fn discard_all(mut sites: Vec<SiteRef>) {
    while let Some(site) = sites.pop() {
        if !site.is_registered.replace(false) {
            continue;
        }
        site.is_watched.set(false);
        if let Some(owner) = site.owner.take() {
            owner.body.remove_site(owner.pc, &site);
        }
        sites.extend(site.current.get().remove_site(&site));
    }
}

impl Deref for SiteRef {
    type Target = Site;

    fn deref(&self) -> &Site {
        self.0.site.as_ref().expect("made only of a case that has a site")
    }
}

impl PartialEq for SiteRef {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for SiteRef {}

impl Hash for SiteRef {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Rc::as_ptr(&self.0).hash(state);
    }
}
