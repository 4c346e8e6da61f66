//! The first and the last phase of a compilation, which run on the engine's thread.
//!
//! No collection may come between them: nothing traces what a [`Pending`] compilation holds.

use std::cell::Cell;
use std::rc::Rc;

use super::{Code, Runtime, entry_points};
use crate::arena::{Id, Pinned};
use crate::bytecode::Pc;
use crate::calls::{Body, Compiled, InliningPlan, Listing, Retained};
use crate::heap::{Heap, Word};
use crate::jit::build::{Built, Dependency, Referents, build, entry_registers};
use crate::jit::exit::Exit;
use crate::jit::ir::{Graph, LostBets, Op};
use crate::jit::job::{Artifact, Job};
use crate::jit::lower::Settings;
use crate::nodes::{Retains, longest_string};
use crate::vm::Machine;

/// What the engine keeps while a job is compiled.
pub(in crate::jit) struct Pending {
    plan: InliningPlan,
    loop_header: Option<Pc>,
    referents: Referents,
    inlined_calls: u64,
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
    let Built { graph, referents, inlined_calls } =
        build(heap, &machine.registry, &plan, loop_header, function).ok()?;
    let job = Job {
        graph,
        lost_bets: LostBets(body.target.failed_speculations.borrow().clone()),
        longest_string: longest_string(heap),
        is_heap_observed: heap.is_observed(),
        settings: Settings {
            helpers: entry_points::helpers(),
            own_target: loop_header.is_none().then(|| body.target.code()),
            stresses_guards: machine.policy.guard_stress.is_some(),
            counts_work: heap.has_meter(),
        },
    };
    Some((job, Pending { plan, loop_header, referents, inlined_calls }))
}

impl Pending {
    /// What the optimized graph relies on. `None` if any of it has changed since it was prepared.
    fn dependencies(&self, machine: &Machine, graph: &Graph) -> Option<Vec<Dependency>> {
        let is_relied_on = |dependency: Dependency| match dependency {
            Dependency::Binding(target) => graph.bindings.contains_key(&target.code()),
            Dependency::FreeStores => graph.scheduled().any(|node| graph[node].op.stores_inline()),
            Dependency::Constancy(_) | Dependency::Rewriting(_) | Dependency::FixedCaptures => true,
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
    fn retained(&self, heap: &mut Heap, graph: &Graph) -> Retained {
        let mut cells: Vec<Word> = self.referents.cells.keys().copied().collect();
        for made in graph.cells.iter().skip(cells.len()) {
            cells.push(heap.old_string(made.text().expect("a pass makes only strings")).word());
        }
        let named = graph.nodes.iter().map(|node| node.op.retains());
        Retained {
            cells,
            shapes_and_targets: named.filter(|&named| named != Retains::Nothing).collect(),
            bodies: self.plan.activations.iter().map(|planned| planned.body).collect(),
        }
    }
}

impl Runtime {
    /// `None` if an assumption has changed meanwhile, or the system refuses memory for the code.
    pub(in crate::jit) fn install(
        &self,
        machine: &mut Machine,
        pending: Pending,
        artifact: Artifact,
    ) -> Option<Rc<Compiled>> {
        let Artifact { mut code, frame_bytes, exits, graph } = artifact;
        let dependencies = pending.dependencies(machine, &graph)?;
        let (fields, shapes) = (&pending.referents.constant_fields, &mut machine.world.heap.shapes);
        fields.keys().all(|&owner| shapes.assume_constant(owner)).then_some(())?;
        let space = self.open_code_space(machine)?;
        let retained = pending.retained(&mut machine.world.heap, &graph);
        for &(offset, cell) in &code.relocations {
            let word = retained.cells[cell.index()].bits().to_ne_bytes();
            code.bytes[offset as usize..][..word.len()].copy_from_slice(&word);
        }
        let address = space.memory.borrow_mut().install(&code.bytes)?;

        let Pending { plan, loop_header, inlined_calls, referents } = pending;
        let (body, is_valid) = (plan.activations[0].body, Cell::new(true));
        let compiled = Rc::new(Compiled { body, loop_header, address, is_valid, retained });
        for dependency in dependencies {
            dependency.assumption(&machine.registry).add_dependent(&compiled);
        }
        for owner in referents.constant_fields.into_keys() {
            machine.registry.constant_fields.entry(owner).or_default().add_dependent(&compiled);
        }
        plan.record(loop_header, &mut machine.events);
        machine.events.show_code(|| Listing {
            target: body.target.id,
            name: body.target.name(),
            loop_location: loop_header.map(|header| body.bytecode.location(header)),
            address,
            bytes: &code.bytes,
            graph: &graph,
        });
        machine.counters.inlined_calls += inlined_calls;
        let checked_depth = graph.nodes.iter().find_map(|node| match node.op {
            Op::CheckDepth(depth) => Some(depth),
            _ => None,
        });
        let code = Code {
            compiled: Rc::clone(&compiled),
            size: code.bytes.len(),
            memory_bytes: code.bytes.len() + exits.iter().map(Exit::bytes).sum::<usize>(),
            frame_bytes,
            returns: code.returns,
            exits,
            exit_offsets: code.exit_offsets,
            entry_registers: loop_header
                .map(|header| entry_registers(&machine.world.heap, &body, header))
                .unwrap_or_default(),
            checked_depth: checked_depth.unwrap_or(1),

            _functions: (graph.natives, graph.reentrants),
        };
        machine.world.heap.add_pressure(code.size);
        self.memory_bytes.update(|bytes| bytes + code.memory_bytes);
        self.codes.borrow_mut().insert(address, Rc::new(code));
        Some(compiled)
    }
}
