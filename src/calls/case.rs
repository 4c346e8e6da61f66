//! An active specialization of one node: an entry of its inline cache.

use std::cell::Cell;
use std::sync::Arc;

use super::{Site, Target};
use crate::arena::Pinned;
use crate::heap::{AllocationSite, CodeRef, Heap, KeyPlaces, ShapeId, Slot, Tracer, Word};
use crate::nodes::{Fused, Recipe, Step, Temp, Test};

pub(crate) struct Case {
    specialization: u8,
    pub(crate) recipe: Arc<Recipe>,
    pub(crate) cached: Box<[Cell<Word>]>,
    /// Present if the recipe ends in a direct call.
    pub(crate) site: Option<Box<Site>>,
    /// The shape that the recipe first guards, if it guards one.
    pub(crate) shape: ShapeId,
    /// What it asks of its first operand, so that most cases can be passed over without a look at their recipes.
    pub(crate) receiver: Receiver,
    /// The same for a function's code.
    pub(crate) code: Option<CodeRef>,
    pub(crate) allocation_site: AllocationSite,
    /// How often it accepted, not counting runs of a quickened instruction.
    pub(crate) hits: Cell<u64>,
    /// Of a calculation: how often it accepted right after another case had, and whether it was the last.
    pub(crate) streaks: Cell<u32>,
    pub(crate) was_last: Cell<bool>,
    pub(crate) elements: Cell<ElementProfile>,
    pub(crate) keys: Cell<KeyPlaces>,
    /// Whether it has compared a string that is too long to compare without a look at the limits.
    pub(crate) has_met_long_text: Cell<bool>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Receiver {
    Any,
    /// An object of the case's shape.
    Shaped,
    /// The same, and all that the case does is to give this inline field unless it is null.
    WithField(u8),
}

impl Receiver {
    fn of(recipe: &Recipe) -> Self {
        if let [Fused::PresentField { to, of: 0, slot: Slot::Inline(slot), .. }] =
            *recipe.decoded.fused
            && recipe.chain.is_some()
            && recipe.result == Temp::from(to)
            && !recipe.decoded.is_pinned
        {
            return Self::WithField(slot);
        }
        let mut steps = recipe.steps.iter().take_while(|step| step.can_be_skipped());
        match steps.find(|step| matches!(step, Step::Guard(Test::Shape(_), ..))) {
            Some(Step::Guard(_, [0, _], true)) if recipe.inputs > 0 => Self::Shaped,
            _ => Self::Any,
        }
    }
}

/// Where the integer keys that a case has looked up were.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct ElementProfile {
    /// Within the dense elements. A quickened instruction need not note this until `sparse` is set.
    pub(crate) dense: bool,
    /// Present in the sparse table.
    pub(crate) sparse: bool,
    /// Neither.
    pub(crate) absent: bool,
    /// Absent, and then stored in a sparse table that had an allowance for it.
    pub(crate) added_sparse: bool,
}

impl Case {
    pub(crate) fn new(
        heap: &mut Heap,
        specialization: usize,
        recipe: Arc<Recipe>,
        cached: &[Word],
    ) -> Self {
        let allocates = recipe
            .steps
            .iter()
            .any(|step| matches!(step, Step::NewObject(_) | Step::NewSequence(_)));
        let guarded_shape = |step: &Step| match *step {
            Step::Guard(Test::Shape(shape), ..) => Some(shape),
            _ => None,
        };
        let guarded_code = |step: &Step| match *step {
            Step::Guard(Test::Code(code), ..) => Some(code),
            _ => None,
        };
        Self {
            specialization: specialization as u8,
            cached: cached.iter().copied().map(Cell::new).collect(),
            site: recipe.direct_callee().map(|code| Box::new(Site::new(Target::of(code)))),
            shape: recipe.steps.iter().find_map(guarded_shape).unwrap_or(ShapeId::PLAIN),
            code: recipe.steps.iter().find_map(guarded_code),
            receiver: Receiver::of(&recipe),
            allocation_site: if allocates { heap.sites.add() } else { Default::default() },
            hits: Cell::new(0),
            streaks: Cell::new(0),
            was_last: Cell::new(false),
            elements: Cell::default(),
            keys: Cell::default(),
            has_met_long_text: Cell::new(false),
            recipe,
        }
    }

    /// Whether it is sure to decline, given its first operand.
    #[inline(always)]
    pub(crate) fn rules_out(&self, first: impl FnOnce() -> Word) -> bool {
        self.receiver != Receiver::Any && first().as_object_of(self.shape).is_none()
    }

    /// Its index among the operation's specializations.
    pub(crate) fn specialization(&self) -> usize {
        self.specialization.into()
    }

    /// About its memory, with its places in the lists of cases and of sites. Its recipe is taken to
    /// be its own.
    pub(super) fn bytes(&self) -> usize {
        const LISTS_BYTES: usize = 184;
        self.own_bytes() + self.recipe.bytes() + LISTS_BYTES
    }

    pub(super) fn own_bytes(&self) -> usize {
        size_of::<Self>() + size_of_val(&*self.cached) + self.site.as_deref().map_or(0, size_of_val)
    }

    /// A case that is never evaluated, and only holds a site.
    pub(super) fn calling(target: Pinned<Target>) -> Self {
        Self {
            specialization: 0,
            recipe: Arc::new(Recipe::new(1, Vec::new(), 0)),
            cached: Box::default(),
            site: Some(Box::new(Site::new(target))),
            shape: ShapeId::PLAIN,
            code: None,
            receiver: Receiver::Any,
            allocation_site: AllocationSite::default(),
            hits: Cell::new(0),
            streaks: Cell::new(0),
            was_last: Cell::new(false),
            elements: Cell::default(),
            keys: Cell::default(),
            has_met_long_text: Cell::new(false),
        }
    }

    /// The one value that it accepts as this operand, if it has pinned that.
    pub(crate) fn pinned(&self, operand: Temp) -> Option<Word> {
        self.recipe.steps.iter().find_map(|step| match *step {
            Step::Guard(Test::Same, [own, other], true) if own == operand => {
                match *self.recipe.step(other)? {
                    Step::Cached(index) => Some(self.cached[index].get()),
                    Step::Immediate(word) => Some(word),
                    _ => None,
                }
            }
            _ => None,
        })
    }

    /// Whether it accepts only one cell, somewhere among the values that it looks at.
    pub(crate) fn pins_cell(&self) -> bool {
        self.recipe.steps.iter().any(|step| {
            let &Step::Guard(Test::Same, [_, other], true) = step else { return false };
            matches!(self.recipe.step(other), Some(Step::Cached(_)))
        })
    }

    /// Whether the case expects a cached value to have code or a shape that it no longer has, so that
    /// it will not accept again.
    pub(crate) fn is_stale(&self) -> bool {
        self.recipe.steps.iter().any(|step| {
        let &Step::Guard(test @ (Test::Code(_) | Test::Shape(_)), [input, _], _) = step else { return false };
        matches!(self.recipe.step(input), Some(&Step::Cached(index)) if !test.holds(self.cached[index].get(), Word::NULL))
    })
    }

    /// Whether marking has reached all that the case would keep alive, and a guest could miss.
    pub(super) fn is_alive(&self, tracer: &Tracer<'_>) -> bool {
        self.cached.iter().all(|value| tracer.is_alive(value.get()))
            && self.recipe.steps.iter().all(|step| step.retains().is_alive(tracer))
    }

    pub(super) fn trace(&self, tracer: &mut Tracer<'_>) {
        self.cached.iter().for_each(|value| tracer.cell(value));
        self.site.iter().for_each(|site| site.trace(tracer));
        for step in &self.recipe.steps {
            step.retains().trace(tracer);
        }
    }
}
