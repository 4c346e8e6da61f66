//! The guest stack as one list, whichever tier each activation runs in.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::{Machine, NativeFrame};
use crate::arena::Pinned;
use crate::bytecode::{Pc, Register};
use crate::calls::Body;
use crate::heap::Word;

/// Good until guest code runs again.
#[derive(Clone, Copy)]
pub(crate) struct Activation {
    pub(crate) body: Pinned<Body>,
    pub(crate) pc: Pc,
    pub(crate) storage: Storage,
}

#[derive(Clone, Copy)]
pub(crate) enum Storage {
    Interpreted { base: usize },
    Compiled { address: usize, depth: usize },
}

impl Machine {
    /// Shows `visit` the activations, innermost first and without builtins, until it breaks. It must
    /// neither collect nor run guest code.
    pub(crate) fn walk_stack<B>(
        &mut self,
        mut visit: impl FnMut(&mut Self, Activation) -> ControlFlow<B>,
    ) -> Option<B> {
        let (mut outcome, mut unvisited) = (None, self.stack.frames.len());
        let mut show = |machine: &mut Self, activation: Activation| {
            if !activation.body.bytecode.root.0.is_builtin {
                outcome = visit(machine, activation).break_value();
            }
            if outcome.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        // The interpreter's frames above an entry's count are newer than the compiled frames that lead
        // to that entry, so the counts are needed first.
        let mut floors = self.entry_floors().into_iter();
        let mut is_new_run = true;
        let (backend, control) = (self.backend.clone(), Arc::clone(&self.world.heap.control));
        let mut on_native_frame = |frame: NativeFrame| {
            if std::mem::take(&mut is_new_run) {
                let floor = floors.next().unwrap_or(0).min(unvisited);
                for index in (floor..std::mem::replace(&mut unvisited, floor)).rev() {
                    let activation = self.interpreted_activation(index);
                    show(self, activation)?;
                }
            }
            match frame {
                NativeFrame::Activation { body, pc, address, depth } => show(
                    self,
                    Activation { body, pc, storage: Storage::Compiled { address, depth } },
                ),
                NativeFrame::Entry { .. } => {
                    is_new_run = true;
                    ControlFlow::Continue(())
                }
            }
        };
        let walked = backend.map_or(ControlFlow::Continue(()), |backend| {
            backend.walk(&control, &mut on_native_frame)
        });
        if walked.is_continue() {
            _ = (0..unvisited).rev().try_for_each(|index| {
                let activation = self.interpreted_activation(index);
                show(self, activation)
            });
        }
        outcome
    }

    /// For each entry into machine code, newest first, how many frames the interpreter had then.
    fn entry_floors(&self) -> Vec<usize> {
        let mut floors = Vec::new();
        if let Some(backend) = &self.backend {
            _ = backend.walk(&self.world.heap.control, &mut |frame| {
                if let NativeFrame::Entry { interpreted } = frame {
                    floors.push(interpreted);
                }
                ControlFlow::Continue(())
            });
        }
        floors
    }

    fn interpreted_activation(&self, index: usize) -> Activation {
        let frame = self.stack.frames[index];
        Activation {
            body: frame.body,
            pc: frame.pc(),
            storage: Storage::Interpreted { base: frame.base },
        }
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

    /// What each local's register holds: its value or cell, or the hole.
    fn local_registers(&mut self, activation: Activation) -> Vec<Word> {
        let count = activation.body.locals;
        self.world.heap.count_work(1 + count);
        match activation.storage {
            Storage::Interpreted { base } => self.stack.registers[base + 1..][..count].to_vec(),
            Storage::Compiled { address, depth } => {
                let mut locals = vec![Word::HOLE; count];
                let heap = &mut self.world.heap;
                for (register, value) in
                    self.backend.iter().flat_map(|it| it.read_registers(heap, address, depth))
                {
                    if let Some(local) = locals.get_mut(register.index().wrapping_sub(1)) {
                        *local = value;
                    }
                }
                locals
            }
        }
    }

    /// Each local's value, or the hole if it is unassigned or the compiler dropped it.
    pub(crate) fn read_locals(&mut self, activation: Activation) -> Vec<Word> {
        let value = |word: Word| if word.is_variable() { word.variable_value() } else { word };
        self.local_registers(activation).into_iter().map(value).collect()
    }

    /// Returns false for a captured local of a root that is not observable, whose cell the
    /// compiler may have done away with.
    pub(crate) fn write_local(&mut self, activation: Activation, slot: u16, value: Word) -> bool {
        let (tree, register) = (&activation.body.bytecode.root.0, Register::local(slot));
        if tree.locals[usize::from(slot)].is_captured {
            let cell = self.local_registers(activation)[usize::from(slot)];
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
            (Storage::Compiled { address, depth }, Some(backend)) => {
                let code = backend.write_register(address, depth, register, value);
                self.invalidate(vec![code], "one of its locals was set from outside");
            }
            (Storage::Compiled { .. }, None) => return false,
        }
        true
    }
}
