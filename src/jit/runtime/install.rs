//! The first and the last phase of a compilation, which run on the engine's thread.
//!
//! The guest may run between them, and break what the graph has assumed. So each assumption is checked again.

use std::any::Any;
use std::cell::Cell;
use std::rc::Rc;

use super::{Code, Runtime, entry_points};
use crate::arena::{Id, Pinned};
use crate::bytecode::Pc;
use crate::calls::{Body, Compiled, InliningPlan, Listing, Obstacle, Position, Retained, Stretch};
use crate::heap::{Heap, Tracer};
use crate::jit::build::{Built, Dependency, Referents, build, entry_registers};
use crate::jit::ir::{LostBets, Origin};
use crate::jit::job::{Artifact, Job, Needs, named_by};
use crate::jit::lower::Settings;
use crate::nodes::{Retains, longest_string};
use crate::vm::{Machine, Prepared, Setback};
use crate::world::Mark;

/// What the engine keeps while a job is compiled.
pub(in crate::jit) struct Pending {
    plan: InliningPlan,
    loop_header: Option<Pc>,
    referents: Referents,
    inlined_calls: u64,
    /// What the graph names besides cells. Passes only pick among these.
    shapes_and_targets: Vec<Retains>,
    is_heap_observed: bool,
    positions: Vec<Position>,
    first_mark: Option<u32>,
}

/// The nursery must be empty. `None` if the body is too large.
pub(in crate::jit) fn prepare(
    machine: &Machine,
    body: Pinned<Body>,
    loop_header: Option<Pc>,
) -> Option<(Job, Pending)> {
    let (heap, plan) = (&machine.world.heap, InliningPlan::new(&machine.policy, body, loop_header));
    let running = machine.stack.frames.last().filter(|frame| frame.body == body);
    let function = running.map(|frame| machine.stack.registers[frame.base()]);
    let (events, sampler) = (&machine.events, machine.sampler.as_ref());
    let is_watched = events.has_listeners() || events.has_code_listeners() || sampler.is_some();
    let peeling = |loops: &[_]| {
        build(heap, &machine.registry, &plan, loop_header, function, is_watched, loops).ok()
    };
    let mut built = peeling(&[])?;
    if !built.renewing_loops.is_empty() {
        built = peeling(&built.renewing_loops).unwrap_or(built);
    }
    let Built { mut graph, referents, inlined_calls, positions, .. } = built;
    let first_mark = sampler.and_then(|sampler| sampler.number(positions.len()));
    graph.first_mark = first_mark;
    let targets = graph.targets.keys().map(|&target| Retains::Code(target));
    let shapes = referents
        .constant_fields
        .iter()
        .chain(graph.stable_shapes.keys())
        .map(|&shape| Retains::Shape(shape));
    let (shapes_and_targets, is_heap_observed) =
        (named_by(&graph).chain(targets).chain(shapes).collect(), heap.is_observed());
    let job = Job {
        graph,
        is_listed: machine.events.has_code_listeners(),
        lost_bets: LostBets(body.target.failed_speculations.borrow().clone()),
        longest_string: longest_string(heap),
        heap_bytes: heap.tenured_bytes(),
        is_heap_observed,
        settings: Settings {
            helpers: entry_points::helpers(),
            own_target: loop_header.is_none().then(|| body.target.code()),
            stresses_guards: machine.policy.guard_stress.is_some(),
            burns_fuel: machine.registry.burns_fuel,
            counts_work: heap.has_meter(),
        },
    };
    Some((
        job,
        Pending {
            plan,
            loop_header,
            referents,
            inlined_calls,
            shapes_and_targets,
            is_heap_observed,
            positions,
            first_mark,
        },
    ))
}

impl Pending {
    /// What the optimized graph relies on. `None` if any of it has changed since it was prepared.
    fn dependencies(&self, machine: &Machine, needs: &Needs) -> Option<Vec<Dependency>> {
        let is_relied_on = |dependency: Dependency| match dependency {
            Dependency::Binding(target) => needs.bindings.contains(&target.code()),
            Dependency::FreeStores => needs.stores_inline,
            Dependency::Constancy(_)
            | Dependency::Rewriting(_)
            | Dependency::FixedCaptures
            | Dependency::Capacities => true,
        };
        let versions =
            self.referents.versions.iter().filter(|(dependency, _)| is_relied_on(**dependency));
        let if_unchanged = |(&dependency, &version): (&Dependency, &u64)| {
            (dependency.assumption(&machine.registry).renewals.get() == version)
                .then_some(dependency)
        };
        versions.map(if_unchanged).collect()
    }

    /// A case can be dropped while code that was built from it still runs, so the code holds its own
    /// references. Closures' targets and globals belong to the bodies.
    fn retained(
        &self,
        heap: &mut Heap,
        texts: &[Box<str>],
        shapes_and_targets: Vec<Retains>,
    ) -> Retained {
        let made = texts.iter().map(|text| heap.old_string(text).word());
        Retained {
            cells: self.referents.cells.iter().copied().chain(made).collect(),
            shapes_and_targets,
            bodies: self.plan.activations.iter().map(|planned| planned.body).collect(),
        }
    }
}

impl Prepared for Pending {
    fn trace(&self, tracer: &mut Tracer<'_>) {
        self.referents.cells.iter().for_each(|&cell| _ = tracer.visit(cell));
        self.shapes_and_targets.iter().for_each(|named| named.trace(tracer));
        self.plan.activations.iter().for_each(|planned| tracer.body(planned.body));
    }

    fn install(
        self: Box<Self>,
        machine: &mut Machine,
        product: Box<dyn Any + Send>,
    ) -> Result<Rc<Compiled>, Setback> {
        let product: Result<_, _> = *product.downcast().expect("a job makes an artifact");
        Runtime::shared(machine).install(machine, *self, product.map_err(Setback::Impossible)?)
    }
}

impl Runtime {
    fn install(
        &self,
        machine: &mut Machine,
        pending: Pending,
        artifact: Artifact,
    ) -> Result<Rc<Compiled>, Setback> {
        let Artifact { mut code, frame_bytes, exits, needs, graph } = artifact;
        let dependencies = pending.dependencies(machine, &needs).ok_or(Setback::Outdated)?;
        let (fields, heap) = (&pending.referents.constant_fields, &mut machine.world.heap);
        if heap.is_observed() != pending.is_heap_observed
            || !fields.iter().all(|&owner| heap.shapes.assume_constant(owner))
            || !needs.stable_shapes.iter().all(|&shape| heap.shapes.assume_stable(shape))
        {
            return Err(Setback::Outdated);
        }
        let refused = Setback::Impossible(Obstacle::NoCodeMemory);
        let space = self.open_code_space(machine).ok_or(refused)?;
        let retained =
            pending.retained(&mut machine.world.heap, &needs.texts, needs.shapes_and_targets);
        for &(offset, cell) in &code.relocations {
            let word = retained.cells[cell.index()].bits().to_ne_bytes();
            code.bytes[offset as usize..][..word.len()].copy_from_slice(&word);
        }
        let address = space.memory.borrow_mut().install(&code.bytes).ok_or(refused)?;

        let Pending { plan, loop_header, inlined_calls, referents, positions, first_mark, .. } =
            pending;
        let (body, is_valid) = (plan.activations[0].body, Cell::new(true));
        let compiled = Rc::new(Compiled { body, loop_header, address, is_valid, retained });
        for dependency in dependencies {
            dependency.assumption(&machine.registry).add_dependent(&compiled);
        }
        for shape in referents.constant_fields.into_iter().chain(needs.stable_shapes) {
            machine.registry.shape_assumptions.entry(shape).or_default().add_dependent(&compiled);
        }
        plan.record(loop_header, &mut machine.events);
        if let Some(graph) = &graph {
            let stretch = |&(offset, origin, is_marked): &(u32, Option<Origin>, bool)| Stretch {
                offset: offset as usize,
                frame: origin.map(|it| positions[it.index() as usize].frame.clone()),
                is_marked,
            };
            let listing = Listing {
                target: body.target.id,
                name: body.target.name(),
                loop_location: loop_header.map(|header| body.bytecode.location(header)),
                address,
                bytes: &code.bytes,
                graph,
                stretches: code.origins.iter().map(stretch).collect(),
            };
            machine.marked(Mark::OBSERVER, |machine| machine.events.show_code(&listing));
        }
        if let (Some(sampler), Some(first)) = (&mut machine.sampler, first_mark) {
            sampler.add_code(first, &compiled, positions);
        }
        machine.counters.inlined_calls += inlined_calls;
        let code = Code {
            compiled: Rc::clone(&compiled),
            size: code.bytes.len(),
            memory_bytes: code.bytes.len() + size_of_val(&*code.returns) + exits.bytes(),
            frame_bytes,
            returns: code.returns[..].into(),
            exits,
            exit_offsets: code.exit_offsets[..].into(),
            entry_registers: loop_header
                .map(|header| entry_registers(&machine.world.heap, &body, header))
                .unwrap_or_default(),
            checked_depth: needs.checked_depth,
            is_frozen: Cell::new(false),
            failures: Cell::default(),
            has_ended: Cell::default(),
            _functions: needs.functions,
        };
        machine.world.heap.add_pressure(code.size);
        self.memory_bytes.update(|bytes| bytes + code.memory_bytes);
        self.codes.borrow_mut().insert(address, Rc::new(code));
        Ok(compiled)
    }
}
