//! What a node does when none of its cases accepts its operands.

use crate::arena::Set;
use crate::bytecode::Instruction;
use std::rc::Rc;
use std::sync::Arc;

use super::evaluate::{Outcome, evaluate};
use super::quicken::quicken_unless_watched;
use crate::arena::Pinned;
use crate::bytecode::Pc;
use crate::calls::{Body, Case, EventKind, Owner, Polymorphism, Report, SiteRef, Sketch};
use crate::diagnostics::Error;
use crate::heap::Word;
use crate::nodes::{Failure, Maker, Miss, Value, catch_panic};
use crate::vm::Machine;

/// A function with fewer instructions is likely to be called again, so its first call should add to its profile.
const LONG_FUNCTION: usize = 64;

type Specialized = Result<(Rc<Case>, Outcome), Error>;

impl Machine {
    /// Activates the first specialization that accepts the inputs in `self.temps`, and evaluates
    /// it. Without one, makes the operation's error. The caller must make the report.
    #[cold]
    pub(super) fn specialize(
        &mut self,
        body: Pinned<Body>,
        pc: Pc,
        inputs: usize,
    ) -> (Specialized, Option<Report>) {
        let inputs = self.temps[..inputs].to_vec();
        drop_cases(body, pc, Case::is_stale);
        let before = Polymorphism::of(&body, pc);
        let specialized = self.activate(body, pc, &inputs);
        let report = before.report(body, pc, &inputs);
        // Only now, since a strategy that meets a site may drop this node's cases.
        if let Some(site) = specialized.as_ref().ok().and_then(|(case, _)| SiteRef::of(case)) {
            self.split(|splitter| splitter.add_site(&site, Some(Owner { body, pc: Some(pc) })));
        }
        (specialized, report)
    }

    /// Leaves the node as it is, if that is likely to run just once and has steps for this.
    pub(super) fn run_uncached(
        &mut self,
        body: Pinned<Body>,
        pc: Pc,
        inputs: usize,
    ) -> Option<(Case, Outcome)> {
        let recipe = body.bytecode.operation(pc).0.uncached.as_ref().filter(|recipe| {
            recipe.inputs as usize == inputs
                && body.code.len() >= LONG_FUNCTION
                && body.target.calls.get() <= 1
                && !body.bytecode.is_in_loop(pc)
        })?;
        let case = Case::new(&mut self.world.heap, 0, Arc::clone(recipe), &[]);
        let outcome = evaluate(&mut self.world, &case, &mut self.temps);
        (!matches!(outcome, Outcome::Declined)).then_some((case, outcome))
    }

    fn activate(&mut self, body: Pinned<Body>, pc: Pc, inputs: &[Word]) -> Specialized {
        let operation = &body.bytecode.operation(pc).0;
        for index in candidates(&body, pc) {
            let specialization = &operation.specializations[index];
            let Some(case) = self.new_case(body, pc, index, inputs)? else { continue };
            let outcome = evaluate(&mut self.world, &case, &mut self.temps);
            if matches!(outcome, Outcome::Declined) {
                if specialization.outlasts_declining && is_worth_keeping(&body, pc, &case) {
                    self.add_case(body, pc, &Rc::new(case), 0);
                }
                continue;
            }
            let case = Rc::new(case);
            case.hits.set(1);
            self.add_case(body, pc, &case, specialization.replaces);
            self.note_specialization(&body, pc, inputs, Some(&case));
            return Ok((case, outcome));
        }
        if !body.state(pc).has_fallen_back() {
            body.respecialize(pc, |state, _| state.fall_back());
            self.note_specialization(&body, pc, inputs, None);
        }
        Err(self.fall_back(body, pc, inputs))
    }

    /// `replaces` has a bit for each specialization that the node drops for good.
    fn add_case(&mut self, body: Pinned<Body>, pc: Pc, case: &Rc<Case>, replaces: u16) {
        drop_cases(body, pc, |case| replaces & 1 << case.specialization() != 0);
        body.respecialize(pc, |state, cases| {
            state.replaced |= replaces;
            let position = cases.partition_point(|it| it.specialization() <= case.specialization());
            cases.insert(position, Rc::clone(case));
        });
        if case.cached.iter().any(|value| self.world.heap.is_young(value.get())) {
            self.registry.remember_body(body);
        }
        self.world.heap.note_growth();
    }

    fn note_specialization(&mut self, body: &Body, pc: Pc, inputs: &[Word], case: Option<&Case>) {
        quicken_unless_watched(body, pc);
        self.policy.note_replacement(&body.target);
        self.events.emit(&body.target, || {
            let operation = body.bytecode.operation(pc);
            let name =
                |case: &Case| operation.0.specializations[case.specialization()].name.to_string();
            let kind = EventKind::Specialize {
                operation: operation.name().to_owned(),
                specialization: case.map(name),
                subject: inputs.first().map(|&first| Sketch::of(&self.world.heap, first)),
                callee: case.and_then(|case| Some(case.site.as_ref()?.original.id)),
            };
            (kind, Some(body.bytecode.location(pc)))
        });
    }

    /// A case of this specialization, if the node may have one more.
    fn new_case(
        &mut self,
        body: Pinned<Body>,
        pc: Pc,
        index: usize,
        inputs: &[Word],
    ) -> Result<Option<Case>, Error> {
        let operation = &body.bytecode.operation(pc).0;
        let specialization = &operation.specializations[index];
        let count = body.cases(pc).iter().filter(|case| case.specialization() == index).count();
        if count >= specialization.limit() {
            return Ok(None);
        }
        let malformed = |mistake: String| operation.malformed(&specialization.name, &mistake);
        let built = catch_panic(|| match &specialization.maker {
            Maker::Fixed(recipe)
                if recipe.rules_out(inputs) && !specialization.outlasts_declining =>
            {
                Ok(None)
            }
            Maker::Fixed(recipe) => Ok(Some((Arc::clone(recipe), Vec::new()))),
            Maker::Described(describe) => {
                let operands = inputs.len() - usize::from(operation.is_named);
                let recipe = operation.describe(describe, operands).map_err(malformed)?;
                Ok(Some((recipe, Vec::new())))
            }
            Maker::Cached { build, .. } => self.world.scope(|cx| {
                let mut miss = Miss::new(cx, inputs, operation.is_named, operation.has_one_result);
                let Some(result) = build(&mut miss) else { return Ok(None) };
                miss.finish(result, body.bytecode.operation(pc)).map(Some).map_err(malformed)
            }),
        })?;
        Ok(built.map(|(recipe, cached)| Case::new(&mut self.world.heap, index, recipe, &cached)))
    }

    fn fall_back(&mut self, body: Pinned<Body>, pc: Pc, inputs: &[Word]) -> Error {
        let (operation, location) = (body.bytecode.operation(pc), body.bytecode.location(pc));
        self.world.scope(|cx| {
            let mut operands: Vec<_> = inputs.iter().copied().map(Value::new).collect();
            let name = operands.pop_if(|_| operation.0.is_named).and_then(|name| cx.text(name));
            let Some(fallback) = &operation.0.fallback else {
                let kinds: Vec<_> = operands.iter().map(|operand| operand.kind()).collect();
                return Error::guest(format!(
                    "`{}` is not defined for {kinds:?}",
                    operation.name()
                ));
            };
            let failure = Failure { operands: &operands, name, location };
            catch_panic(|| Ok(fallback(cx, &failure))).unwrap_or_else(|panic| panic)
        })
    }
}

/// The specializations that a node may add a case of, in order. One whose pinned values keep dying comes last.
fn candidates(body: &Body, pc: Pc) -> impl Iterator<Item = usize> + use<> {
    let (state, all) = (body.state(pc), &body.bytecode.operation(pc).0.specializations);
    let among = |mask: u16| (0..all.len()).filter(move |index| mask & 1 << index != 0);
    let superseded = among(state.active).fold(0, |mask, index| mask | all[index].replaces);
    let given_up = if state.has_lost_value() { state.replaced & !superseded } else { 0 };
    among(!state.replaced).chain(among(given_up))
}

/// Of a case that has declined. One that calls would need a site, and any further one would be a waste.
fn is_worth_keeping(body: &Body, pc: Pc, case: &Case) -> bool {
    case.site.is_none()
        && body.cases(pc).iter().all(|it| it.specialization() != case.specialization())
}

/// Drops some of a node's cases, and discards their sites.
fn drop_cases(body: Pinned<Body>, pc: Pc, is_dropped: impl Fn(&Case) -> bool) {
    if !body.cases(pc).iter().any(|case| is_dropped(case)) {
        return;
    }
    let mut dropped = Vec::new();
    body.respecialize(pc, |_, cases| dropped.extend(cases.extract_if(.., |case| is_dropped(case))));
    let is_own = |site: &SiteRef| site.owner.get().is_some_and(|owner| owner.body == body);
    dropped.iter().filter_map(SiteRef::of).filter(is_own).for_each(|site| site.discard());
}

/// Why the collector drops cases.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::vm) enum Eviction {
    /// They hold something that is about to be freed.
    Death,
    Room,
}

/// The cases are listed with their bodies.
pub(in crate::vm) fn evict_cases(cases: Vec<(Pinned<Body>, Rc<Case>)>, cause: Eviction) {
    let dead: Set<_> = cases.iter().map(|(_, case)| Rc::as_ptr(case)).collect();
    let bodies: Set<_> = cases.iter().map(|&(body, _)| body).collect();
    let is_dead = |case: &Case| dead.contains(&std::ptr::from_ref(case));
    for body in bodies {
        for (pc, instruction) in body.bytecode.instructions.iter().enumerate() {
            if matches!(instruction, Instruction::Operate { .. })
                && body.cases(pc).iter().any(|case| is_dead(case))
            {
                if cause == Eviction::Death {
                    note_deaths(body, pc, is_dead);
                }
                drop_cases(body, pc, is_dead);
                quicken_unless_watched(&body, pc);
            }
        }
    }
}

fn note_deaths(body: Pinned<Body>, pc: Pc, is_dead: impl Fn(&Case) -> bool) {
    let counts = |case: &&Rc<Case>| is_dead(case) && case.pins_cell();
    let mask =
        body.cases(pc).iter().filter(counts).fold(0, |mask, it| mask | 1 << it.specialization());
    if mask != 0 {
        body.respecialize(pc, |state, _| state.note_death(mask));
    }
}
