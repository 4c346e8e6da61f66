//! The virtual machine: the guest's stack, calls, safepoints, unwinding and tiering.
//!
//! The interpreter is inside it. The compiler is reached through the [`Backend`] trait, and its code
//! also through the [`EntryTrampoline`].

mod activations;
mod backend;
mod call;
#[expect(unsafe_code, reason = "vouches to the collector that the frames are all traced")]
mod collection;
mod compilation;
mod coroutine;
mod finalize;
mod frozen;
mod interpreter;
mod invalidate;
mod limits;
mod memory;
mod replace;
mod safepoint;
mod sample;
mod sites;
mod stack;
mod strand;
mod switch;
mod task;
mod tiering;
#[expect(unsafe_code, reason = "enters machine code, from any thread")]
mod trampoline;
mod unwind;

use crate::arena::Map;
use crate::bytecode::Routine;
use crate::heap::Handle;
use crate::nodes::Caller;
use crate::nodes::Reentrant;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use activations::{Activation, Storage};
pub(crate) use backend::{
    Backend, Freezer, LiveRun, Prepared, RebuiltFrame, RunEnd, RunSize, Setback, THAWED_WORDS,
};
pub(crate) use trampoline::{EntryTrampoline, TAIL_CALLED};

pub use coroutine::Unyieldable;
pub(crate) use stack::Stack;
pub(crate) use task::{Awaited, Paused, Turn};
pub(crate) use unwind::Interceptor;

use crate::calls::{Events, Policy, Registry};
use crate::heap::{Heap, Request, Word};
use crate::world::World;

/// All of one engine's state.
pub(crate) struct Machine {
    /// Machine code passes this to Rust functions by its offset.
    pub(crate) world: World,
    pub(crate) stack: Stack,
    pub(crate) registry: Registry,
    pub(crate) policy: Policy,
    pub(crate) backend: Option<Rc<dyn Backend>>,
    /// Set by the backend before it compiles anything.
    pub(crate) trampoline: Option<EntryTrampoline>,
    pub(crate) counters: Counters,
    pub(crate) events: Events,
    /// Present while the guest is sampled.
    pub(crate) sampler: Option<Box<sample::Sampler>>,
    /// Whether the calls that the host makes through its present `Targets` have one timeout together.
    pub(crate) shares_timeout: bool,
    pub(crate) interceptor: Option<Interceptor>,
    pub(crate) finalizer: Option<Reentrant>,
    /// What the host has defined, which outlasts each program.
    pub(crate) host_globals: Map<Arc<str>, HostGlobal>,
    /// The language's function that is told of a global before the host looks for it.
    pub(crate) global_preparer: Option<fn(&mut Caller<'_>, &str)>,
    /// Whether no further finalizer may begin.
    pub(crate) is_finalizing: bool,

    coroutines: coroutine::Coroutines,
    /// Whether compiled frames have ever been frozen.
    has_frozen_code: bool,
    /// How often [`Machine::evict`] has run, which it does whenever code becomes invalid.
    evictions: u64,
    task: Option<Box<task::Task>>,
    /// Those that have been prepared, and are not installed yet.
    compilations: Vec<compilation::Compilation>,
    /// How many Rust functions that may call back are running.
    callbacks: usize,
    /// Where each run of compiled frames has called out of machine code, oldest first.
    exits: Vec<activations::StackMark>,
    native_stack: limits::NativeStack,

    /// The values of the recipe that is being evaluated. They are not roots.
    temps: Vec<Word>,
}

#[derive(Clone)]
pub(crate) enum HostGlobal {
    Function(Arc<Routine>),
    Value(Handle),
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Counters {
    pub(crate) compilations: u64,
    pub(crate) inlined_calls: u64,
    pub(crate) osr_entries: u64,
    pub(crate) deoptimizations: u64,
    /// The most activations that one deoptimization rebuilt.
    pub(crate) deepest_deoptimization: u64,
    pub(crate) invalidations: u64,
    /// Counted only under safepoint stress.
    safepoints: u64,
    /// How often the interpreter has found that code is still to come.
    waits_for_code: u64,
    pub(crate) compile_time: Duration,
    pub(crate) longest_compile_time: Duration,
}

impl AsMut<Heap> for Machine {
    #[inline]
    fn as_mut(&mut self) -> &mut Heap {
        &mut self.world.heap
    }
}

impl Machine {
    pub(crate) fn new(
        mut world: World,
        policy: Policy,
        backend: Option<Rc<dyn Backend>>,
        max_call_depth: usize,
    ) -> Self {
        let mut registry = Registry::default();
        registry.follow(&policy);
        registry.burns_fuel = world.fuel.is_some();
        if policy.safepoint_stress.is_some() || world.heap.has_meter() {
            world.heap.control.request(Request::Stress);
        }
        world.heap.stack_maps = backend.clone().map(|backend| backend as _);
        Self {
            stack: Stack::new(max_call_depth, world.heap.reservation()),
            world,
            registry,
            policy: Policy { compiles: policy.compiles && backend.is_some(), ..policy },
            backend,
            trampoline: None,
            counters: Counters::default(),
            events: Events::default(),
            sampler: None,
            shares_timeout: false,
            interceptor: None,
            finalizer: None,
            host_globals: Map::default(),
            global_preparer: None,
            is_finalizing: false,

            coroutines: coroutine::Coroutines::default(),
            has_frozen_code: false,
            evictions: 0,
            task: None,
            compilations: Vec::new(),
            callbacks: 0,
            exits: Vec::new(),
            native_stack: limits::NativeStack::default(),
            temps: Vec::new(),
        }
    }
}
