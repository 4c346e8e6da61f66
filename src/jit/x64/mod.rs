//! Emits x86-64 for an allocated graph.
//!
//! The code does not depend on its address: it reaches the stubs through the control block. Hot
//! blocks come first, then cold ones, then slow paths and exits.

#![expect(clippy::useless_conversion, reason = "`dynasm!` converts every register number")]

/// `dynasm!` for this architecture.
macro_rules! emit {
    ($assembler:expr; $($code:tt)*) => {
        dynasmrt::dynasm!($assembler; .arch x64; $($code)*)
    };
}

mod arithmetic;
mod boxing;
mod calls;
mod conditions;
mod kinds;
mod layout;
mod memory;
mod operands;
mod sparse;
pub(super) mod stubs;

use dynasmrt::x64::X64Relocation;
use dynasmrt::{DynamicLabel as Label, DynasmApi, DynasmLabelApi, VecAssembler};

use super::allocate::{Action, Allocation, Place};
use super::ir::{BlockId, Flow, Graph, Op, V};
use super::registers::Register;
use crate::arena::{Pinned, Table};
use crate::calls::Target;
use crate::heap::Control;
use stubs::Stub;

pub(super) use calls::Helpers;

type Assembler = VecAssembler<X64Relocation>;
/// Code that is emitted after the blocks.
type Deferred<'e> = Box<dyn FnOnce(&mut Emitter<'e>) + 'e>;

pub(super) struct MachineCode {
    pub(super) bytes: Vec<u8>,
    /// The bytes between the stack pointer and the return address.
    pub(super) frame_bytes: usize,
    /// Every return address that can be on the stack, in order, with the index of its exit.
    pub(super) returns: Vec<(u32, u32)>,
    /// For each exit, the code that takes it. A call's return address is patched to this.
    pub(super) exit_offsets: Vec<u32>,
}

/// What the code does besides its work, for the runtime's own tests.
#[derive(Clone, Copy)]
pub(super) struct Testing {
    pub(super) stresses_guards: bool,
    pub(super) counts_work: bool,
}

/// Calls to `own_target` jump straight to this code.
pub(super) fn emit(
    graph: &Graph,
    flow: &Flow,
    allocation: &Allocation,
    helpers: &Helpers,
    own_target: Option<Pinned<Target>>,
    testing: Testing,
) -> MachineCode {
    let mut asm = Assembler::new_with_capacity(
        0,
        graph.nodes.len() * 16,
        0,
        0,
        graph.nodes.len(),
        0,
        graph.nodes.len(),
    );
    let mut emitter = Emitter {
        start: asm.new_dynamic_label(),
        block_labels: graph.blocks.ids().map(|_| asm.new_dynamic_label()).collect(),
        exit_labels: allocation.exits.iter().map(|_| asm.new_dynamic_label()).collect(),
        // Calls need the stack pointer to be a multiple of 16.
        frame_bytes: ((allocation.slots + 1) | 1) as i32 * 8,
        deferred: Vec::new(),
        returns: Vec::new(),
        asm,
        graph,
        allocation,
        helpers,
        own_target,
        testing,
    };
    emit!(emitter.asm; =>emitter.start; sub rsp, emitter.frame_bytes; mov [rsp + emitter.room_offset()], rbp);
    emitter.blocks(flow);
    for deferred in std::mem::take(&mut emitter.deferred) {
        deferred(&mut emitter);
    }
    let exit_offsets = (0..allocation.exits.len()).map(|exit| emitter.exit(exit)).collect();
    let Emitter { asm, frame_bytes, returns, .. } = emitter;
    let bytes = asm.finalize().expect("every label is defined");
    MachineCode { bytes, frame_bytes: frame_bytes as usize, returns, exit_offsets }
}

struct Emitter<'e> {
    asm: Assembler,
    graph: &'e Graph,
    allocation: &'e Allocation,
    helpers: &'e Helpers,
    own_target: Option<Pinned<Target>>,
    testing: Testing,
    frame_bytes: i32,
    start: Label,
    block_labels: Table<BlockId, Label>,
    exit_labels: Vec<Label>,
    deferred: Vec<Deferred<'e>>,
    returns: Vec<(u32, u32)>,
}

impl<'e> Emitter<'e> {
    fn label(&mut self) -> Label {
        self.asm.new_dynamic_label()
    }

    /// Where the frame keeps the room that it was given under the depth limit.
    fn room_offset(&self) -> i32 {
        self.frame_bytes - 8
    }

    /// A label for code that is out of the way.
    fn defer(&mut self, code: impl FnOnce(&mut Self) + 'e) -> Label {
        let label = self.label();
        self.deferred.push(Box::new(move |this| {
            emit!(this.asm; =>label);
            code(this);
        }));
        label
    }

    /// The same for a slow path, which returns to the second label. The caller places that.
    fn slow_path(&mut self, code: impl FnOnce(&mut Self, Label) + 'e) -> (Label, Label) {
        let back = self.label();
        let slow = self.defer(move |this| {
            code(this, back);
            emit!(this.asm; jmp =>back);
        });
        (slow, back)
    }

    /// Records that the present address stands for this exit when it is on the stack.
    fn note_return(&mut self, exit: usize) {
        self.returns.push((self.asm.offset().0 as u32, exit as u32));
    }

    fn exit(&mut self, exit: usize) -> u32 {
        let offset = self.asm.offset().0 as u32;
        emit!(self.asm; =>self.exit_labels[exit]);
        self.note_return(exit);
        self.call_stub(Stub::Deoptimize);
        self.note_return(exit);
        // Keeps this return address apart from the next exit's start.
        emit!(self.asm; int3);
        offset
    }

    fn action(&mut self, action: &Action, successors: &[BlockId], next: Option<BlockId>) {
        let (id, inputs, output, exit) = match *action {
            Action::Move { to, from } => return self.mov(to, from),
            Action::Node { node, ref inputs, output, exit } => (node, &inputs[..], output, exit),
        };
        let node = &self.graph[id];
        if self.testing.stresses_guards && matches!(node.op, Op::Guard(..) | Op::CheckedInt(..)) {
            const GUARDS_LEFT: i32 = std::mem::offset_of!(Control, guards_left) as i32;
            emit!(self.asm; dec DWORD [r15 + GUARDS_LEFT]; jz =>self.exit_labels[exit]);
        }
        match node.op {
            Op::Guard(condition, _) => {
                self.jump_if(condition.when(false), node.known, inputs, self.exit_labels[exit])
            }
            Op::Test(condition) => self.test(condition, node.known, inputs, output),
            Op::Select(comparison) => self.select(comparison, inputs, output),
            Op::Branch(condition) => {
                // Where neither side is next, the likelier one is reached with one jump.
                let falls_to = |side: usize| Some(self.destination(successors[side])) == next;
                let frequency = |side: usize| self.graph.blocks[successors[side]].frequency;
                let falls_to_first = falls_to(0) || !falls_to(1) && frequency(0) < frequency(1);
                let (jumps, rest) = (
                    successors[usize::from(falls_to_first)],
                    successors[usize::from(!falls_to_first)],
                );
                let label = self.block_labels[self.destination(jumps)];
                self.jump_if(condition.when(!falls_to_first), node.known, inputs, label);
                self.jump(rest, next);
            }
            Op::Exit(_) => emit!(self.asm; jmp =>self.exit_labels[exit]),
            Op::Return => emit!(self.asm; add rsp, self.frame_bytes; ret),
            Op::Int(operation) => self.int_arithmetic(operation, inputs, output, None),
            Op::CheckedInt(operation, _) => {
                self.int_arithmetic(operation, inputs, output, Some(self.exit_labels[exit]))
            }
            Op::ShiftRight(shift) => self.shift_right(inputs[0], shift, output),
            Op::Float(operation) => self.float_arithmetic(operation, inputs, output),
            Op::IntToFloat => self.int_to_float(inputs[0], output),
            Op::Box => self.box_float(register(inputs[0]), output, None),
            Op::Unbox => self.unbox_float(register(inputs[0]), output, None),
            Op::CheckDepth(depth) => emit!(self.asm
                ; cmp QWORD [rsp + self.room_offset()], depth.into()
                ; jb =>self.exit_labels[exit]
            ),
            Op::Probe => self.probe(register(inputs[0]), register(inputs[1]), output),
            Op::Poll => self.poll(exit),
            Op::Call(_) | Op::CallIndirect | Op::Reenter(_) | Op::Native { .. } | Op::Helper(_) => {
                self.call(node, exit)
            }
            _ => self.access(id, inputs, output),
        }
    }

    fn kinds_stored_by(&self, store: V) -> crate::heap::Kinds {
        let node = &self.graph[store];
        node.inputs.last().map_or(node.known, |&value| node.known & self.graph[value].kinds)
    }
}

/// An input that the allocator was asked to put in a register.
fn register(place: Place) -> Register {
    match place {
        Place::Register(register) => register,
        _ => unreachable!("{place:?} should be a register"),
    }
}
