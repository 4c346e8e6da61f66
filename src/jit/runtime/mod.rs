//! Owns an engine's machine code, enters it, and implements the interpreter's [`Backend`].

mod code_memory;
mod deoptimize;
mod entry_points;
mod frames;

use std::any::Any;
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;

use super::build::{MAX_ARGUMENTS, entry_registers};
use super::exit::{Exit, ExitKind};
use super::ir::Dependency;
use super::registers::ARGUMENTS;
use super::x64::stubs;
use crate::arena::Pinned;
use crate::bytecode::{Pc, Register};
use crate::calls::{Body, Compiled, InliningPlan, Listing, Target};
use crate::heap::{Control, Heap, Tracer, Word};
use crate::nodes::Reentrant;
use crate::vm::{Backend, Gate, Machine, NativeFrame};
use code_memory::CodeMemory;
use frames::Walked;

#[derive(Default)]
pub(super) struct Runtime {
    /// Made at the first compilation; `None` if executable memory is refused.
    home: OnceCell<Option<Home>>,
    /// By address.
    codes: RefCell<BTreeMap<usize, Rc<Code>>>,
    /// Registers that were set in compiled activations, which get them when they continue.
    overrides: RefCell<Vec<Override>>,
    /// The sum over `codes`.
    memory_bytes: Cell<usize>,
}

struct Home {
    memory: RefCell<CodeMemory>,
    gate: Gate,
    entry_return: usize,
    arguments: Box<[Cell<Word>]>,
}

/// A piece of machine code, with what is needed to walk and leave its frames.
struct Code {
    compiled: Rc<Compiled>,
    size: usize,
    /// The instructions, and these tables.
    memory_bytes: usize,
    frame_bytes: usize,
    returns: Vec<(u32, u32)>,
    exits: Vec<Exit>,
    exit_offsets: Vec<u32>,
    /// For a loop's code, the registers that it takes.
    entry_registers: Vec<Register>,
    /// The code has their addresses.
    _reentrants: Vec<Reentrant>,
}

struct Override {
    /// The frame, by the place of its return address.
    address: usize,
    depth: usize,
    register: Register,
    value: Word,
}

impl Runtime {
    fn of(machine: &Machine) -> Rc<Self> {
        let backend = machine.backend.clone().map(|backend| backend as Rc<dyn Any>);
        backend.and_then(|backend| backend.downcast().ok()).expect("machine code has a runtime")
    }

    #[inline]
    fn home(&self) -> Option<&Home> {
        self.home.get()?.as_ref()
    }

    fn make_home(machine: &mut Machine) -> Option<Home> {
        let stubs = stubs::assemble(&entry_points::helpers());
        let mut memory = CodeMemory::default();
        let base = memory.install(&stubs.bytes)?;
        let arguments: Box<[_]> = vec![Cell::new(Word::NULL); MAX_ARGUMENTS + 1].into();
        let control = &machine.world.heap.control;
        control.arguments.store(arguments.as_ptr().expose_provenance(), Relaxed);
        control.float_bias.store(Word::FLOAT_BIAS, Relaxed);
        control
            .stubs
            .iter()
            .zip(stubs.table)
            .for_each(|(stub, offset)| stub.store(base + offset, Relaxed));
        machine.registry.set_interpreter_entry(base + stubs.interpret);
        // SAFETY: the entry stub is there, has this signature, and stays as long as `memory`.
        let gate = unsafe { std::mem::transmute::<usize, Gate>(base + stubs.enter) };
        const { assert!(Gate::WORDS == ARGUMENTS.len()) };
        machine.gate = Some(gate);
        Self::rearm_guard_stress(machine);
        Some(Home {
            memory: RefCell::new(memory),
            gate,
            entry_return: base + stubs.entry_return,
            arguments,
        })
    }
}

impl Backend for Runtime {
    fn compile(
        &self,
        machine: &mut Machine,
        body: Pinned<Body>,
        loop_header: Option<Pc>,
    ) -> Option<Rc<Compiled>> {
        let Some(home) = self.home.get_or_init(|| Self::make_home(machine)) else {
            machine.policy.compiles = false;
            return None;
        };
        let plan = InliningPlan::new(&machine.policy, body, loop_header);
        let output = super::compile(
            &mut machine.world.heap,
            &machine.policy,
            &plan,
            loop_header,
            &entry_points::helpers(),
        )?;
        let code = output.code;
        let address = home.memory.borrow_mut().install(&code.bytes)?;
        let is_valid = Cell::new(true);
        let compiled =
            Rc::new(Compiled { body, loop_header, address, is_valid, retained: output.retained });
        for dependency in output.dependencies {
            match dependency {
                Dependency::Binding(target) => target.binding.add_dependent(&compiled),
                Dependency::Constancy(global) => global.constancy.add_dependent(&compiled),
                Dependency::FreeStores => machine.registry.free_stores.add_dependent(&compiled),
                Dependency::Rewriting(body) => body.rewriting.add_dependent(&compiled),
            }
        }
        plan.record(loop_header, &mut machine.events);
        machine.events.show_code(|| Listing {
            target: body.target.id,
            name: body.target.name(),
            loop_location: loop_header.map(|header| body.bytecode.location(header)),
            address,
            bytes: &code.bytes,
            graph: &output.graph,
        });
        machine.counters.inlined_calls += output.inlined_calls;
        let code = Code {
            compiled: Rc::clone(&compiled),
            size: code.bytes.len(),
            memory_bytes: code.bytes.len() + output.exits.iter().map(Exit::bytes).sum::<usize>(),
            frame_bytes: code.frame_bytes,
            returns: code.returns,
            exits: output.exits,
            exit_offsets: code.exit_offsets,
            entry_registers: loop_header
                .map(|header| entry_registers(&body, header))
                .unwrap_or_default(),
            _reentrants: output.reentrants,
        };
        machine.world.heap.add_pressure(code.size);
        self.memory_bytes.update(|bytes| bytes + code.memory_bytes);
        self.codes.borrow_mut().insert(address, Rc::new(code));
        Some(compiled)
    }

    fn enter(&self, machine: &mut Machine, target: Pinned<Target>, base: usize) -> Word {
        let home = self.home().expect("the target was compiled");
        let count = 1 + target.callee.parameters as usize;
        let arguments = &machine.stack.registers[base..][..count.max(ARGUMENTS.len())];
        if count > ARGUMENTS.len() {
            home.arguments.iter().zip(arguments).for_each(|(place, &argument)| place.set(argument));
        }
        let arguments = arguments.as_ptr();
        // SAFETY: a target's entry is always valid, and the slice above is long enough.
        unsafe { home.gate.enter(machine, target.address(), target.callee.entry.get(), arguments) }
    }

    fn enter_loop(&self, machine: &mut Machine, code: Rc<Compiled>, base: usize) -> Word {
        let (home, address) = (self.home().expect("the loop was compiled"), code.address);
        assert!(code.is_valid.get());
        drop(code);
        for (place, register) in
            home.arguments.iter().zip(&self.codes.borrow()[&address].entry_registers)
        {
            place.set(machine.stack.registers[base + register.index()]);
        }
        // SAFETY: the code is valid, takes no target, and has all its arguments in the buffer.
        unsafe { home.gate.enter(machine, 0, address, home.arguments.as_ptr().cast()) }
    }

    fn evict(&self, control: &Control) {
        let Some(home) = self.home() else { return };
        let mut running = crate::arena::Map::default();
        for frame in self.frames(control).filter_map(Walked::frame) {
            if !frame.code.compiled.is_valid.get() && frame.exit().kind == ExitKind::Call {
                frame.leave_on_return();
            }
            running.insert(frame.code.compiled.address, ());
        }
        // A target or a body holds code that can still be entered.
        self.codes.borrow_mut().retain(|&address, code| {
            let is_held = code.compiled.is_valid.get() && Rc::strong_count(&code.compiled) > 1;
            let stays = is_held || running.contains_key(&address);
            if !stays {
                home.memory.borrow_mut().free(address, code.size);
                self.memory_bytes.update(|bytes| bytes - code.memory_bytes);
            }
            stays
        });
    }

    fn trace(
        &self,
        control: &Control,
        tracer: &mut Tracer<'_>,
        mut bodies: Option<&mut Vec<Pinned<Body>>>,
    ) {
        let mut traced = crate::arena::Map::default();
        for frame in self.frames(control).filter_map(Walked::frame) {
            frame.trace(tracer);
            if let Some(bodies) = &mut bodies
                && traced.insert(frame.code.compiled.address, ()).is_none()
            {
                frame.code.compiled.trace(tracer, bodies);
            }
        }
        self.overrides.borrow_mut().iter_mut().for_each(|it| tracer.word(&mut it.value));
    }

    fn walk(
        &self,
        control: &Control,
        visit: &mut dyn FnMut(NativeFrame) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        for walked in self.frames(control) {
            match walked {
                Walked::Entry { interpreted, .. } => visit(NativeFrame::Entry { interpreted })?,
                Walked::Frame(frame) => {
                    for (depth, it) in frame.exit().frame.chain().enumerate() {
                        visit(NativeFrame::Activation {
                            body: it.body,
                            pc: it.pc,
                            address: frame.address,
                            depth,
                        })?;
                    }
                }
            }
        }
        ControlFlow::Continue(())
    }

    fn read_registers(
        &self,
        heap: &mut Heap,
        address: usize,
        depth: usize,
    ) -> Vec<(Register, Word)> {
        let frame = self.frame_at(address);
        self.registers_of(&frame, depth, &frame.values(heap))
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
        self.home().map_or(0, |home| home.memory.borrow().mapped_bytes())
    }
}
