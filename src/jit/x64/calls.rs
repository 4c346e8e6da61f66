//! Calls to guest code and to Rust, and polls.

use std::mem::offset_of;

use dynasmrt::{DynasmApi, DynasmLabelApi};

use super::Emitter;
use super::conditions::{FUNCTION_CODE, PARAMETERS};
use super::stubs::{MACHINE, Stub};
use crate::heap::{Control, Word};
use crate::jit::ir::{Helper, Node, Op};
use crate::jit::registers::{RAX, RSI, SCRATCH};
use crate::nodes::Callee;
use crate::vm::Machine;

const LIMIT: i8 = offset_of!(Control, limit) as i8;
const ENTRY: i8 = offset_of!(Callee, entry) as i8;
const WORLD: i32 = offset_of!(Machine, world) as i32;

/// The addresses of the Rust functions that machine code calls. `runtime::entry_points` has their
/// signatures.
pub(in crate::jit) struct Helpers {
    pub(in crate::jit) allocate: usize,
    pub(in crate::jit) remember: usize,
    pub(in crate::jit) strings_equal: usize,
    pub(in crate::jit) primitive: fn(Helper) -> usize,
    pub(in crate::jit) call: usize,
    pub(in crate::jit) reenter: usize,
    pub(in crate::jit) poll: usize,
    pub(in crate::jit) deoptimize: usize,
    pub(in crate::jit) resume: usize,
    pub(in crate::jit) find_handler: usize,
}

impl Emitter<'_> {
    pub(super) fn call_stub(&mut self, stub: Stub) {
        emit!(self.asm; call QWORD [BYTE r15 + stub.offset()]);
    }

    /// Calls `function` with the two words just pushed, and pops them. Only the scratch register,
    /// which gets the result, changes.
    pub(super) fn call_preserving(&mut self, function: usize) {
        self.load_bits(SCRATCH, function as u64);
        self.call_stub(Stub::Preserving);
    }

    /// One comparison covers the stack's end, collections and interruptions.
    pub(super) fn poll(&mut self, exit: usize) {
        let (slow, back) = self.slow_path(move |this, _| {
            this.call_stub(Stub::Poll);
            this.note_return(exit);
        });
        emit!(self.asm; cmp rsp, [BYTE r15 + LIMIT]; jb =>slow; =>back);
    }

    /// The inputs are in place.
    pub(super) fn call(&mut self, node: &Node, exit: usize) {
        let count = node.inputs.len() as i32;
        if node.op.runs_guest_code() {
            let activations = self.allocation.exits[exit].frame.chain().count() as i32;
            emit!(self.asm; mov rbp, [rsp + self.room_offset()]; sub rbp, activations);
        }
        match node.op {
            Op::Helper(helper) => {
                self.call_rust((self.helpers.primitive)(helper));
                return self.leave_if_failed(node, exit);
            }
            Op::Native { index, .. } => {
                let native = &self.graph.natives[index as usize];
                self.load_bits(RSI, native.closure_address().expose_provenance() as u64);
                emit!(self.asm; mov rdx, rsp);
                self.call_rust(native.trampoline);
                return self.leave_if_failed(node, exit);
            }

            Op::Reenter(index) => {
                let function = &raw const self.graph.reentrants[index as usize];
                self.load_bits(RSI, function.expose_provenance() as u64);
                emit!(self.asm; mov rdx, rsp; mov ecx, count);
                self.call_stub(Stub::Reenter);
            }
            Op::Call(target) if Some(target) == self.own_target => {
                emit!(self.asm; call =>self.start)
            }
            Op::Call(target) => {
                self.load_bits(SCRATCH, target.address() as u64);
                emit!(self.asm; call QWORD [BYTE r11 + ENTRY]);
            }
            _ => {
                // With too few arguments, the stub has the interpreter's call path add the rest.
                let (too_few, back) = self.slow_path(move |this, _| {
                    emit!(this.asm; mov eax, count - 1);
                    this.call_stub(Stub::CallWithCount);
                    this.note_return(exit);
                });
                emit!(self.asm
                    ; mov r11, [r10 + FUNCTION_CODE]
                    ; cmp DWORD [r11 + PARAMETERS], count - 1
                    ; ja =>too_few
                    ; call QWORD [BYTE r11 + ENTRY]
                    ; =>back
                );
            }
        }
        self.note_return(exit);
    }

    /// Calls a function whose first argument is the world.
    fn call_rust(&mut self, function: usize) {
        self.load_bits(RAX, function as u64);
        emit!(self.asm; mov rdi, [r15 + MACHINE]; add rdi, WORLD; call rax);
    }

    fn leave_if_failed(&mut self, node: &Node, exit: usize) {
        if node.op.can_fail() {
            emit!(self.asm; cmp rax, Word::FAILED.bits() as i32; je =>self.exit_labels[exit]);
        }
    }
}
