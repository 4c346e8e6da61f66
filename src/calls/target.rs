//! Call targets.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use super::strategy_state::StrategyStates;
use super::value_profile::ValueProfile;
use super::{
    Assumption, Body, CallCounts, CallKind, CodeCharge, Compiled, Obstacle, PlannedCall, SiteRef,
    Speculation, TargetId,
};
use crate::arena::{LazyBox, Pinned, Set};
use crate::bytecode::Routine;
use crate::heap::{Code, CodeRef};
use crate::nodes::{Callee, NodeCost, NodeState};

/// One root, made runnable in one engine.
///
/// Many targets are never called, and an idle engine consists largely of them. So the parts that
/// only calls, splitting or compiling use are boxed, and made at their first use.
#[repr(C)]
pub(crate) struct Target {
    pub(crate) callee: Callee,
    /// Made at the first call.
    pub(crate) body: Cell<Option<Pinned<Body>>>,
    /// How often the interpreter has been entered with it.
    pub(crate) calls: Cell<u64>,
    /// How many of those calls went on to its machine code, and so added nothing to its profile.
    pub(crate) calls_to_code: Cell<u64>,
    /// Its calls, and the turns of its loops in the interpreter.
    pub(crate) heat: Cell<u64>,
    /// From this heat on, a call takes the slow path, which makes the body, compiles, and enters
    /// machine code.
    pub(crate) next_check: Cell<u64>,
    /// The calls and the heat that it must reach before it is compiled again.
    pub(crate) reprofile_until: Cell<(u64, u64)>,
    /// The uninitialized tree and bytecode, which clones are copied from.
    pub(crate) routine: Arc<Routine>,
    /// Present if a guest loaded it, so that all it learns counts toward the heap limit too.
    pub(super) charge: Option<Rc<CodeCharge>>,
    code: RefCell<Option<Rc<Compiled>>>,
    /// How many closures of it the interpreter has made, up to the most that this holds.
    pub(crate) closures_made: Cell<u8>,
    /// Whether one of its closures has been given another variable to share. A clone goes by its original.
    pub(crate) rebinds_captures: Cell<bool>,
    pub(crate) is_compiled: Cell<bool>,
    pub(crate) cannot_be_compiled: Cell<bool>,
    /// What last kept it, or one of its loops, from being compiled.
    pub(crate) obstacle: Cell<Option<Obstacle>>,
    /// Whether a collection has dropped its latest compilation, so that the guest waits for the next.
    pub(crate) has_lost_compilation: Cell<bool>,
    /// Whether it was hot when it last asked, and its code was still to come.
    pub(crate) awaits_code: Cell<bool>,
    /// How often its code, or that of its loops, was thrown away.
    pub(crate) invalidations: Cell<u32>,
    /// About how many errors its handlers have taken in calls that the interpreter has run from their start.
    pub(crate) catches: Cell<i32>,
    /// The assumption that a function which has this target is not redefined.
    pub(crate) binding: LazyBox<Assumption>,
    pub(crate) failed_speculations: LazyBox<RefCell<Vec<Speculation>>>,
    pub(crate) values: LazyBox<ValueProfile>,
    /// The sites that its latest compilation met.
    pub(crate) plan: LazyBox<RefCell<Vec<PlannedCall>>>,
    pub(crate) counts: Option<Rc<CallCounts>>,
    pub(crate) id: TargetId,
    /// Present in a clone.
    pub(crate) lineage: Option<Box<Lineage>>,
    pub(super) clones_made: Cell<u32>,
    pub(crate) allows_cloning: Cell<bool>,
    has_had_several_sites: Cell<bool>,
    pub(super) is_marked: Cell<bool>,
    /// The sites that call it. They are not kept alive by this.
    sites: LazyBox<RefCell<Set<SiteRef>>>,
    pub(super) strategy_states: StrategyStates,
}

impl Code for CodeRef {
    type Record = Target;
    type Body = Body;
}

impl AsRef<Callee> for Target {
    #[inline]
    fn as_ref(&self) -> &Callee {
        &self.callee
    }
}

/// Where a clone comes from.
pub(crate) struct Lineage {
    /// The clone keeps it alive.
    source: Pinned<Target>,
    /// How many clones the source had before.
    pub(crate) index: u64,
    /// The owner of the site that it was made for.
    pub(super) cloned_for: Cell<Option<TargetId>>,
    /// What freeing it gives back to the budget.
    pub(super) refund: Cell<usize>,
    /// Whether the splitting summary has counted it as wasted.
    pub(super) is_wasted: Cell<bool>,
}

impl Lineage {
    pub(super) fn next_of(source: Pinned<Target>) -> Self {
        Self {
            source,
            index: source.clones_made.replace(source.clones_made.get().wrapping_add(1)).into(),
            cloned_for: Cell::new(None),
            refund: Cell::new(0),
            is_wasted: Cell::new(false),
        }
    }
}

impl Target {
    pub(super) fn new(id: TargetId, routine: Arc<Routine>, entry: usize) -> Self {
        let root = routine.root.clone();
        Self {
            allows_cloning: Cell::new(root.0.allows_cloning),
            callee: Callee::new(root, entry),
            body: Cell::new(None),
            calls: Cell::new(0),
            calls_to_code: Cell::new(0),
            heat: Cell::new(0),
            next_check: Cell::new(0),
            reprofile_until: Cell::new((0, 0)),
            routine,
            charge: None,
            code: RefCell::default(),
            closures_made: Cell::new(0),
            rebinds_captures: Cell::new(false),
            is_compiled: Cell::new(false),
            cannot_be_compiled: Cell::new(false),
            obstacle: Cell::new(None),
            has_lost_compilation: Cell::new(false),
            awaits_code: Cell::new(false),
            invalidations: Cell::new(0),
            catches: Cell::new(0),
            binding: LazyBox::default(),
            failed_speculations: LazyBox::default(),
            values: LazyBox::default(),
            plan: LazyBox::default(),
            counts: None,
            id,
            lineage: None,
            clones_made: Cell::new(0),
            sites: LazyBox::default(),
            has_had_several_sites: Cell::new(false),
            strategy_states: StrategyStates::default(),
            is_marked: Cell::new(false),
        }
    }

    #[inline]
    pub(crate) fn of(code: CodeRef) -> Pinned<Self> {
        code.record()
    }

    pub(crate) fn compiled(&self) -> Option<Rc<Compiled>> {
        self.code.borrow().clone()
    }

    pub(crate) fn install(&self, code: Rc<Compiled>) {
        self.callee.entry.set(code.address);
        self.is_compiled.set(true);
        self.next_check.set(0);
        self.code.replace(Some(code));
    }

    pub(super) fn remove_code(&self, interpreter_entry: usize) {
        self.callee.entry.set(interpreter_entry);
        self.is_compiled.set(false);
        self.code.take();
    }

    pub(crate) fn interpreted_calls(&self) -> u64 {
        self.calls.get().saturating_sub(self.calls_to_code.get())
    }

    /// Counts a call that enters it through the interpreter.
    #[inline]
    pub(crate) fn count_entry(&self) {
        self.calls.update(|calls| calls + 1);
        self.heat.update(|heat| heat + 1);
    }

    /// Counts the turns of a loop that the interpreter did not run.
    pub(crate) fn add_turns(&self, turns: u32) {
        // Far from the end of the range, since calls add to it unchecked.
        self.heat.update(|heat| (heat + u64::from(turns)).min(u64::MAX / 2));
    }
}

/// What splitting and inlining ask of a target.
impl Target {
    /// The target that it is a clone of.
    pub(crate) fn source(&self) -> Option<Pinned<Self>> {
        self.lineage.as_ref().map(|lineage| lineage.source)
    }

    /// Whether it or a clone of it may have run.
    pub(crate) fn may_have_run(&self) -> bool {
        self.body.get().is_some() || self.clones_made.get() > 0
    }

    pub(crate) fn name(&self) -> String {
        let compiled = if self.is_compiled.get() { " <opt>" } else { "" };
        let split = match &self.lineage {
            Some(lineage) => format!(" <split-{}-{}>", lineage.index, self.argument_summary()),
            None => String::new(),
        };
        format!("{}{compiled}{split}", self.callee.root.name())
    }

    /// What a strategy has noted of its arguments; `U`, for unseen, if none has.
    pub(crate) fn argument_summary(&self) -> String {
        let summary = self.strategy_states.iter().find_map(|state| state.argument_summary());
        summary.unwrap_or_else(|| "U".to_owned())
    }

    /// How many nodes it was made with, the root included.
    pub(crate) fn size(&self) -> usize {
        self.callee.root.whole().0.size as usize + 1
    }

    /// How many nodes below the root have a cost of `least` or more now. Stops counting at `limit`.
    pub(super) fn count_nodes(&self, least: NodeCost, limit: usize) -> usize {
        let body = self.body.get();
        let tree = &body.as_ref().map_or(&self.callee.root, |body| &body.bytecode.root).0;
        let cost = |node| {
            body.map_or_else(|| tree.cost(node, NodeState::default(), 0), |body| body.cost(node))
        };
        tree.preorder().filter(|&node| cost(node) >= least).take(limit).count()
    }

    /// How many nodes cost something now, the root included.
    pub(crate) fn non_trivial_size(&self) -> usize {
        1 + self.count_nodes(NodeCost::Monomorphic, usize::MAX)
    }

    /// Whether [`Self::non_trivial_size`] exceeds `max`. It looks at no more of a large tree than
    /// it must, since this is asked for each site.
    pub(super) fn is_larger_than(&self, max: usize) -> bool {
        self.count_nodes(NodeCost::Monomorphic, max) == max
    }

    /// The sites that it calls from.
    pub(crate) fn own_sites(&self) -> Vec<SiteRef> {
        self.body.get().map(|body| body.sites()).unwrap_or_default()
    }

    /// The sites that call it.
    pub(super) fn known_sites(&self) -> Vec<SiteRef> {
        self.sites.borrow().iter().cloned().collect()
    }

    pub(crate) fn known_site_count(&self) -> usize {
        self.sites.borrow().len()
    }

    /// The site that calls it, unless there have ever been two at once.
    pub(super) fn sole_site(&self) -> Option<SiteRef> {
        self.sites.borrow().iter().next().filter(|_| !self.has_had_several_sites.get()).cloned()
    }

    pub(super) fn add_site(&self, site: &SiteRef) {
        self.sites.borrow_mut().insert(site.clone());
        self.has_had_several_sites.update(|had| had || self.known_site_count() > 1);
    }

    /// Returns the sites that must be discarded in turn: the target's own, if that was its last
    /// caller and a strategy has no more use for it.
    #[must_use]
    pub(super) fn remove_site(&self, site: &SiteRef) -> Vec<SiteRef> {
        self.sites.borrow_mut().swap_remove(site);
        let is_released = self.known_site_count() == 0
            && self.strategy_states.iter().any(|state| state.release());
        if is_released { self.own_sites() } else { Vec::new() }
    }

    #[inline]
    pub(crate) fn count_call(&self, kind: CallKind) {
        self.count(|counts| &counts.calls[kind as usize]);
    }

    /// Adds one to a column of the call profile, if there is one.
    #[inline]
    pub(crate) fn count(&self, column: impl FnOnce(&CallCounts) -> &Cell<u64>) {
        if let Some(counts) = &self.counts {
            column(counts).update(|count| count + 1);
        }
    }
}

impl Pinned<Target> {
    #[inline]
    pub(crate) fn code(self) -> CodeRef {
        CodeRef::to(self)
    }

    /// Itself, unless it is a clone.
    pub(crate) fn original(self) -> Self {
        self.source().map_or(self, Self::original)
    }
}
