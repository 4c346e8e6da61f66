//! The guest stack as one list, whichever tier each activation runs in.

use super::{Machine, NativeFrame};
use crate::bytecode::{Pc, Register};
use crate::calls::Body;
use crate::heap::{Pinned, Word};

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
    /// Innermost first, without builtins.
    pub(crate) fn activations(&self) -> Vec<Activation> {
        let (mut activations, mut frames) = (Vec::new(), &self.stack.frames[..]);
        let mut take_frames_above = |count: usize, activations: &mut Vec<Activation>| {
            let newer;
            (frames, newer) = frames.split_at(count.min(frames.len()));
            activations.extend(newer.iter().rev().map(|frame| Activation {
                body: frame.body,
                pc: frame.pc(),
                storage: Storage::Interpreted { base: frame.base },
            }));
        };
        // The interpreter's frames above an entry's count are newer than the compiled frames that
        // the walk met before that entry.
        let mut compiled = Vec::new();
        if let Some(backend) = &self.backend {
            backend.walk(&self.world.heap.control, &mut |frame| match frame {
                NativeFrame::Activation { body, pc, address, depth } => {
                    compiled.push(Activation {
                        body,
                        pc,
                        storage: Storage::Compiled { address, depth },
                    });
                }
                NativeFrame::Entry { interpreted } => {
                    take_frames_above(interpreted, &mut activations);
                    activations.append(&mut compiled);
                }
            });
        }
        take_frames_above(0, &mut activations);
        activations.retain(|activation| !activation.body.bytecode.root.0.is_builtin);
        activations
    }

    /// What each local's register holds: its value or cell, or the hole.
    fn local_registers(&mut self, activation: Activation) -> Vec<Word> {
        let count = activation.body.locals;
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
