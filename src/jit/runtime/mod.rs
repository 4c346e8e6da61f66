//! Owns an engine's machine code, enters it, and implements the interpreter's [`Backend`].

mod code_memory;
mod deoptimize;
mod entry_points;
mod explain;
mod frames;
mod frozen;
mod install;
mod shared_stubs;

use crate::vm::Prepared;
use crate::world::workers::Work;
use std::any::Any;
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;

pub(super) use install::prepare;

use super::build::MAX_ARGUMENTS;
use super::cpu::ARGUMENTS;
use super::ir::{ExitKind, FrameShape};
use super::packed_exits::PackedExits;
use crate::arena::Pinned;
use crate::bytecode::{Pc, Register};
use crate::calls::{Body, Compiled, Target};
use crate::heap::{CellRef, Control, Heap, ShapeId, Tracer, Word};
use crate::nodes::{Native, Reentry};
use crate::vm::{Activation, Backend, EntryTrampoline, Machine, RunEnd};
use code_memory::CodeMemory;
use frames::Walked;
use shared_stubs::SharedStubs;

#[derive(Default)]
pub(super) struct Runtime {
    /// Made at the first compilation; `None` if executable memory is refused.
    space: OnceCell<Option<CodeSpace>>,
    /// By address.
    codes: RefCell<BTreeMap<usize, Rc<Code>>>,
    /// Return addresses that walks have met lately.
    recent_returns: RefCell<Vec<Option<Rc<frames::Return>>>>,
    /// Registers that were set in compiled activations, which get them when they continue.
    overrides: RefCell<Vec<Override>>,
    /// The sum over `codes`.
    memory_bytes: Cell<usize>,
}

/// Executable memory, and the ways into it.
struct CodeSpace {
    memory: RefCell<CodeMemory>,
    trampoline: EntryTrampoline,
    entry_return: usize,
    thaw: usize,
    arguments: Box<[Cell<Word>]>,
}

/// A piece of machine code, with what is needed to walk and leave its frames.
struct Code {
    compiled: Rc<Compiled>,
    size: usize,
    /// The instructions, and these tables.
    memory_bytes: usize,
    frame_bytes: usize,
    returns: Box<[(u32, u32)]>,
    exits: PackedExits,
    exit_offsets: Box<[u32]>,
    /// For a loop's code, the registers that it takes.
    entry_registers: Vec<Register>,
    /// How many activations it makes sure of where it is entered, for the calls that it makes.
    checked_depth: u8,
    /// Whether marking has met a frozen frame of it, since code was last freed.
    is_frozen: Cell<bool>,
    /// How often it has met what its profile did not foresee.
    failures: Cell<u32>,
    /// For a loop's code, whether it has run to the loop's end.
    has_ended: Cell<bool>,
    /// The Rust functions that it calls.
    _functions: (Vec<Native>, Vec<Reentry>),
}

impl Code {
    fn body_of(&self, activation: &FrameShape) -> Pinned<Body> {
        self.compiled.retained.bodies[activation.activation]
    }
}

#[derive(Clone, Copy)]
struct Override {
    /// The frame, by the place of its return address.
    address: usize,
    depth: usize,
    register: Register,
    value: Word,
}

impl Runtime {
    #[inline]
    fn of(machine: &Machine) -> &Self {
        let backend = machine.backend.as_deref().expect("machine code has a runtime");
        debug_assert!((backend as &dyn Any).is::<Self>());
        // SAFETY: no other type implements `Backend`.
        unsafe { &*std::ptr::from_ref(backend).cast() }
    }

    /// The same, for work that changes the machine.
    #[inline]
    fn shared(machine: &Machine) -> Rc<Self> {
        let backend = machine.backend.clone().map(|backend| backend as Rc<dyn Any>);
        backend.and_then(|backend| backend.downcast().ok()).expect("machine code has a runtime")
    }

    #[inline]
    fn space(&self) -> Option<&CodeSpace> {
        self.space.get()?.as_ref()
    }

    /// Whether the newest run has no frame.
    fn has_only_entry(&self, control: &Control) -> bool {
        self.space().is_some_and(|space| space.is_entry(control.exit_sp.load(Relaxed)))
    }

    /// Where the system refuses executable memory, this turns the compiler off.
    fn open_code_space(&self, machine: &mut Machine) -> Option<&CodeSpace> {
        let space = self.space.get_or_init(|| Self::make_code_space(machine));
        machine.policy.compiles &= space.is_some();
        space.as_ref()
    }

    fn make_code_space(machine: &mut Machine) -> Option<CodeSpace> {
        let SharedStubs { base, stubs, .. } = SharedStubs::get()?;
        let arguments: Box<[_]> = vec![Cell::new(Word::NULL); MAX_ARGUMENTS + 1].into();
        let control = &machine.world.heap.control;
        control.arguments.store(arguments.as_ptr().expose_provenance(), Relaxed);
        control.float_excess.store(Word::FLOAT_EXCESS, Relaxed);
        static ANY_WIDE_INT: [u64; 2] = [CellRef::header(ShapeId::WIDE_INT, 0, 0), 0];
        control.any_wide_int.store(ANY_WIDE_INT.as_ptr().expose_provenance(), Relaxed);
        control
            .stubs
            .iter()
            .zip(stubs.table)
            .for_each(|(stub, offset)| stub.store(base + offset, Relaxed));
        machine.registry.set_interpreter_entry(base + stubs.interpret);
        // SAFETY: the entry stub is there, has this signature, and is never freed.
        let trampoline =
            unsafe { std::mem::transmute::<usize, EntryTrampoline>(base + stubs.enter) };
        const { assert!(EntryTrampoline::WORDS == ARGUMENTS.len()) };
        machine.trampoline = Some(trampoline);
        Self::rearm_guard_stress(machine);
        Some(CodeSpace {
            memory: RefCell::default(),
            trampoline,
            entry_return: base + stubs.entry_return,
            thaw: base + stubs.thaw,
            arguments,
        })
    }
}

impl Backend for Runtime {
    fn prepare(
        &self,
        machine: &Machine,
        body: Pinned<Body>,
        loop_header: Option<Pc>,
    ) -> Option<(Work, Box<dyn Prepared>)> {
        let (job, pending) = prepare(machine, body, loop_header)?;
        Some((Box::new(|| Some(Box::new(job.compile()))), Box::new(pending)))
    }

    fn enter(
        &self,
        machine: &mut Machine,
        target: Pinned<Target>,
        base: usize,
        is_tail_called: bool,
    ) -> Word {
        let space = self.space().expect("the target was compiled");
        let count = 1 + target.callee.parameters as usize;
        let arguments = &machine.stack.registers[base..][..count.max(ARGUMENTS.len())];
        if count > ARGUMENTS.len() {
            space
                .arguments
                .iter()
                .zip(arguments)
                .for_each(|(place, &argument)| place.set(argument));
        }
        let arguments = arguments.as_ptr();
        // SAFETY: a target's entry is always valid, and the slice above is long enough.
        unsafe {
            space.trampoline.enter(
                machine,
                target.address(),
                target.callee.entry.get(),
                arguments,
                is_tail_called,
            )
        }
    }

    fn enter_loop(
        &self,
        machine: &mut Machine,
        code: Rc<Compiled>,
        base: usize,
        is_tail_called: bool,
    ) -> Word {
        let (space, address) = (self.space().expect("the loop was compiled"), code.address);
        assert!(code.is_valid.get());
        drop(code);
        for (place, register) in
            space.arguments.iter().zip(&self.codes.borrow()[&address].entry_registers)
        {
            place.set(machine.stack.registers[base + register.index()]);
        }
        // SAFETY: the code is valid, takes no target, and has all its arguments in the buffer.
        unsafe {
            space.trampoline.enter(
                machine,
                0,
                address,
                space.arguments.as_ptr().cast(),
                is_tail_called,
            )
        }
    }

    fn evict(&self, control: &Control, may_free: bool) {
        let Some(space) = self.space() else { return };
        let mut running = crate::arena::Set::default();
        for frame in self.frames(control).filter_map(Walked::frame) {
            if !frame.code.compiled.is_valid.get() && frame.exit().kind == ExitKind::Call {
                frame.leave_on_return();
            }
            running.insert(frame.code.compiled.address);
        }
        self.recent_returns.borrow_mut().clear();
        if !may_free {
            return;
        }
        // A target or a body holds code that can still be entered.
        self.codes.borrow_mut().retain(|&address, code| {
            let is_held = code.compiled.is_valid.get() && Rc::strong_count(&code.compiled) > 1;
            let is_in_use =
                code.is_frozen.take() || Rc::strong_count(code) > 1 || running.contains(&address);
            let stays = is_held || is_in_use;
            if !stays {
                space.memory.borrow_mut().free(address, code.size);
                self.memory_bytes.update(|bytes| bytes - code.memory_bytes);
            }
            stays
        });
    }

    fn trace(&self, control: &Control, tracer: &mut Tracer<'_>) {
        for frame in self.frames(control).filter_map(Walked::frame) {
            frame.trace(tracer);
            if tracer.meets_code(frame.code.compiled.address) {
                frame.code.compiled.trace(tracer);
            }
        }
        self.overrides.borrow_mut().iter_mut().for_each(|it| tracer.word(&mut it.value));
    }

    fn walk_run(
        &self,
        start: usize,
        visit: &mut dyn FnMut(Activation) -> ControlFlow<()>,
    ) -> ControlFlow<(), RunEnd> {
        for walked in self.frames_from(start) {
            match walked {
                Walked::Frame(frame) => frame.activations().try_for_each(&mut *visit)?,
                Walked::Entry { end, .. } => return ControlFlow::Continue(end),
            }
        }
        unreachable!("compiled frames end at an entry")
    }

    fn read_registers(
        &self,
        heap: &mut Heap,
        address: usize,
        depth: usize,
    ) -> Vec<(Register, Word)> {
        let frame = self.frame_at(address);
        frame.registers_of(depth, &frame.values(heap), &self.overrides.borrow()).collect()
    }

    fn write_register(
        &self,
        address: usize,
        depth: usize,
        register: Register,
        value: Word,
    ) -> Rc<Compiled> {
        self.overrides.borrow_mut().push(Override { address, depth, register, value });
        Rc::clone(&self.frame_at(address).code.compiled)
    }

    fn memory_bytes(&self) -> usize {
        self.memory_bytes.get()
    }

    fn code_bytes(&self) -> usize {
        self.space().map_or(0, |space| space.memory.borrow().mapped_bytes())
    }
}
