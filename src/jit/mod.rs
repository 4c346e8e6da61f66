//! The optimizing compiler, for x86-64.
//!
//! `build` turns bytecode and its profile into an SSA graph (`ir`), `passes` optimize it,
//! `allocate` gives its values registers, and `x64` emits it. `runtime` installs the code, enters
//! it, walks its frames and deoptimizes them.

mod allocate;
mod build;
mod exit;
mod fold;
mod ir;
mod passes;
mod registers;
#[expect(unsafe_code, reason = "maps machine code, and serves its calls and walks its frames")]
mod runtime;
mod x64;

use std::rc::Rc;

use crate::bytecode::Pc;
use crate::calls::{InliningPlan, Policy, Retained};
use crate::heap::{CellRef, Heap};
use crate::nodes::{Reentrant, Test};
use crate::vm::Backend;
use ir::{Check, Dependency, Flow, Graph, Op};

/// The interpreter leaves more native stack than this before it enters machine code.
const MAX_FRAME_SLOTS: usize = 2000;

pub(crate) fn backend() -> Option<Rc<dyn Backend>> {
    Some(Rc::new(runtime::Runtime::default()))
}

struct Output {
    code: x64::MachineCode,
    exits: Vec<exit::Exit>,
    retained: Retained,
    dependencies: Vec<Dependency>,
    reentrants: Vec<Reentrant>,
    inlined_calls: u64,
    /// Only to be printed.
    graph: Graph,
}

/// `None` if the function is too large.
fn compile(
    heap: &mut Heap,
    policy: &Policy,
    plan: &InliningPlan,
    loop_header: Option<Pc>,
    helpers: &x64::Helpers,
) -> Option<Output> {
    let target = plan.activations[0].body.target;
    let (mut graph, inlined_calls) = build::build(heap, plan, loop_header).ok()?;
    passes::optimize(&mut graph, &target, heap);
    let stores_inline =
        |node| matches!(graph[node].op, Op::Store(_) | Op::StoreElement | Op::StoreGlobal(_));
    if graph.scheduled().any(stores_inline) {
        graph.dependencies.insert(Dependency::FreeStores, ());
    }
    let flow = Flow::of(&mut graph);
    let allocation = allocate::allocate(&graph, &flow);
    if allocation.slots > MAX_FRAME_SLOTS {
        return None;
    }
    let own_target = loop_header.is_none().then_some(target);
    let testing = x64::Testing {
        stresses_guards: policy.guard_stress.is_some(),
        counts_work: heap.has_meter(),
    };
    let code = x64::emit(&graph, &flow, &allocation, helpers, own_target, testing);
    Some(Output {
        code,
        exits: allocation.exits,
        retained: retained_by(&mut graph, plan),
        dependencies: std::mem::take(&mut graph.dependencies).into_keys().collect(),
        reentrants: std::mem::take(&mut graph.reentrants),
        inlined_calls,
        graph,
    })
}

/// A case can be dropped while code that was built from it still runs, so the code holds its own
/// references. Closures' targets and globals belong to the bodies.
fn retained_by(graph: &mut Graph, plan: &InliningPlan) -> Retained {
    let mut retained = Retained {
        words: graph.constant_words().filter(|word| word.is_pointer()).collect(),
        bodies: plan.activations.iter().map(|planned| planned.body).collect(),
        recipes: std::mem::take(&mut graph.recipes),
        ..Retained::default()
    };
    for node in graph.nodes.iter() {
        match (node.op, node.op.condition().map(|condition| condition.check)) {
            (Op::Allocate(header) | Op::Virtual(header), _) => {
                retained.shapes.push(CellRef::header_shape(header))
            }
            (Op::Transition(_, shape), _) | (_, Some(Check::Test(Test::Shape(shape)))) => {
                retained.shapes.push(shape)
            }
            (_, Some(Check::Shapes(shapes))) => retained.shapes.extend(shapes.members()),
            (Op::Call(target), _) => retained.targets.push(target),
            (_, Some(Check::Test(Test::Code(code)))) => {
                retained.targets.push(crate::calls::Target::of(code))
            }
            _ => {}
        }
    }
    retained
}
