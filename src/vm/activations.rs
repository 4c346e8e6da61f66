//! The guest stack as one list, whichever tier each activation runs in.

use super::Machine;
use super::stack::Frame;
use crate::arena::Pinned;
use crate::bytecode::{Pc, Register};
use crate::calls::Body;
use crate::heap::{CoroutineRef, Word};
use std::ops::ControlFlow;
use std::sync::atomic::Ordering::Relaxed;

/// Good until guest code runs again.
#[derive(Clone, Copy)]
pub(crate) struct Activation {
    pub(crate) body: Pinned<Body>,
    pub(crate) pc: Pc,
    pub(crate) storage: Storage,
    pub(crate) is_tail_called: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Storage {
    Interpreted {
        base: usize,
    },
    /// In the compiled frame at `address`; `depth` counts from its innermost activation.
    Compiled {
        address: usize,
        depth: usize,
    },
    /// Among the registers of a coroutine's frozen frames.
    Frozen {
        coroutine: CoroutineRef,
        base: usize,
    },
}

/// A height of both stacks. The default is their bottom.
#[derive(Clone, Copy, Default)]
pub(crate) struct StackMark {
    pub(super) frames: usize,
    pub(super) exit_sp: usize,
}

impl Activation {
    pub(super) fn of(frame: &Frame, storage: Storage) -> Self {
        Self { body: frame.body, pc: frame.pc(), storage, is_tail_called: frame.is_tail_called }
    }
}

pub(super) fn without_builtins<B>(
    mut visit: impl FnMut(&mut Machine, Activation) -> ControlFlow<B>,
) -> impl FnMut(&mut Machine, Activation) -> ControlFlow<B> {
    move |machine, activation| {
        if activation.body.bytecode.root.0.is_builtin {
            return ControlFlow::Continue(());
        }
        visit(machine, activation)
    }
}

impl Machine {
    #[inline]
    pub(super) fn stack_mark(&self) -> StackMark {
        StackMark {
            frames: self.stack.frames.len(),
            exit_sp: self.world.heap.control.exit_sp.load(Relaxed),
        }
    }

    /// Shows `visit` the activations, innermost first and without builtins, until it breaks. It must
    /// neither collect nor run guest code.
    pub(crate) fn walk_stack<B>(
        &mut self,
        visit: impl FnMut(&mut Self, Activation) -> ControlFlow<B>,
    ) -> Option<B> {
        self.walk_with_builtins(without_builtins(visit))
    }

    /// The same, with none left out.
    pub(super) fn walk_with_builtins<B>(
        &mut self,
        mut visit: impl FnMut(&mut Self, Activation) -> ControlFlow<B>,
    ) -> Option<B> {
        let mut strands = (0..=self.running_strand()).rev();
        strands.try_for_each(|strand| self.walk_strand(strand, &mut visit)).break_value()
    }

    /// The same for one strand.
    pub(super) fn walk_strand<B>(
        &mut self,
        strand: usize,
        mut visit: impl FnMut(&mut Self, Activation) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        self.walk_between(self.extent_of(strand), &mut visit)?;
        // The frames that a closing coroutine has left are never returned to.
        match self.holder(strand).filter(|_| !self.coroutines.is_closing(strand)) {
            Some(holder) => self.walk_frozen(holder, visit),
            None => ControlFlow::Continue(()),
        }
    }

    /// The same for the part of a strand that is on the stacks, from one height down to another.
    pub(super) fn walk_between<B>(
        &mut self,
        [mut top, bottom]: [StackMark; 2],
        mut visit: impl FnMut(&mut Self, Activation) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        let (backend, mut outcome) = (self.backend.clone(), None);
        let mut show = |machine: &mut Self, activation: Activation| {
            outcome = visit(machine, activation).break_value();
            if outcome.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let mut newer_exits = self.exits.partition_point(|exit| exit.frames <= top.frames);
        let mut walk = || loop {
            let backend = backend.as_ref().filter(|_| top.exit_sp != bottom.exit_sp);
            // A run that has not called out of machine code has no newer frames of the interpreter's.
            let exit =
                self.exits[..newer_exits].iter().rposition(|exit| exit.exit_sp == top.exit_sp);
            newer_exits = exit.unwrap_or(newer_exits);
            let floor = backend
                .map_or(bottom.frames, |_| exit.map_or(top.frames, |exit| self.exits[exit].frames));
            for index in (floor..top.frames).rev() {
                let frame = self.stack.frames[index];
                show(self, Activation::of(&frame, Storage::Interpreted { base: frame.base() }))?;
            }
            let Some(backend) = backend else { return ControlFlow::Continue(()) };
            let end = backend.walk_run(top.exit_sp, &mut |activation| show(self, activation))?;
            top = StackMark { frames: floor.min(top.frames), exit_sp: end.next };
        };
        _ = walk();
        outcome.map_or(ControlFlow::Continue(()), ControlFlow::Break)
    }

    /// The activation that has `depth` newer ones.
    pub(crate) fn activation_at(&mut self, mut depth: usize) -> Option<Activation> {
        self.walk_stack(|_, activation| match depth.checked_sub(1) {
            Some(rest) => {
                depth = rest;
                ControlFlow::Continue(())
            }
            None => ControlFlow::Break(activation),
        })
    }

    /// What the function's register holds, and each local's: its value or cell, or the hole.
    fn registers_of(&mut self, activation: Activation) -> Vec<Word> {
        let count = 1 + activation.body.locals;
        self.world.heap.count_work(count);
        match activation.storage {
            Storage::Interpreted { base } => self.stack.registers[base..][..count].to_vec(),
            Storage::Frozen { coroutine, base } => self.with_frozen(coroutine, |_, frozen| {
                frozen.older().registers[base..][..count].to_vec()
            }),
            Storage::Compiled { address, depth } => {
                let mut registers = vec![Word::HOLE; count];
                let heap = &mut self.world.heap;
                for (register, value) in
                    self.backend.iter().flat_map(|it| it.read_registers(heap, address, depth))
                {
                    if let Some(place) = registers.get_mut(register.index()) {
                        *place = value;
                    }
                }
                registers
            }
        }
    }

    /// The function that is running, unless the compiler dropped it.
    pub(crate) fn read_function(&mut self, activation: Activation) -> Option<Word> {
        Some(self.registers_of(activation)[Register::FUNCTION.index()])
            .filter(|it| it.as_function().is_some())
    }

    /// Each local's value, or the hole if it is unassigned or the compiler dropped it.
    pub(crate) fn read_locals(&mut self, activation: Activation) -> Vec<Word> {
        let value = |word: Word| if word.is_variable() { word.variable_value() } else { word };
        self.registers_of(activation).into_iter().skip(1).map(value).collect()
    }

    /// Returns false for a captured local of a root that is not observable, whose cell the
    /// compiler may have done away with.
    pub(crate) fn write_local(&mut self, activation: Activation, slot: u16, value: Word) -> bool {
        let (tree, register) = (&activation.body.bytecode.root.0, Register::local(slot));
        if tree.locals[usize::from(slot)].is_captured {
            let cell = self.registers_of(activation)[register.index()];
            let can_write = tree.is_observable && cell.is_variable();
            if can_write {
                self.world.heap.set_variable(cell, value);
            }
            return can_write;
        }
        match (activation.storage, &self.backend) {
            (Storage::Interpreted { base }, _) => {
                self.stack.registers[base + register.index()] = value
            }
            (Storage::Frozen { coroutine, base }, _) => self.with_frozen(coroutine, |_, frozen| {
                frozen.older().registers[base + register.index()] = value
            }),
            (Storage::Compiled { address, depth }, Some(backend)) => {
                let code = backend.write_register(address, depth, register, value);
                self.invalidate(vec![code], "one of its locals was set from outside");
            }
            (Storage::Compiled { .. }, None) => return false,
        }
        true
    }
}
