//! Calls of guest code and of Rust, and polls. A call's inputs are in place already.

use super::{Lowering, control, memory};
use crate::heap::{CodeRef, Comparison, Word, layout};
use crate::jit::cpu::{
    ARGUMENT_COUNT, ARGUMENTS, DEPTH_LEFT, RESULT, RUST_ARGUMENTS, SCRATCH, STACK,
};
use crate::jit::linkage::{ENTRY, PARAMETERS, Stub, WORLD, control_offset};
use crate::jit::machine::Operand::{Imm, Mem, Reg};
use crate::jit::machine::Width::{Bits32, Bits64};
use crate::jit::machine::{Address, Instruction, Operator, Predicate};
use crate::jit::place::Place;

impl Lowering<'_, '_> {
    /// `exit` describes the frame for as long as the stub runs.
    pub(super) fn call_stub(&mut self, stub: Stub, exit: usize) {
        self.emit(Instruction::Call(Mem(control(stub.offset()))));
        self.emit(Instruction::ReturnAddress(exit));
    }

    /// One comparison covers the stack's end, collections and interruptions.
    pub(super) fn poll(&mut self, exit: usize) {
        let (slow, back) = self.slow_path(|this, _| this.call_stub(Stub::Poll, exit));
        let limit = Mem(control(control_offset!(limit)));
        self.branch(Predicate::unsigned(Comparison::Less, Bits64, Reg(STACK), limit), slow);
        self.bind(back);
    }

    /// Calls a function whose first argument is the world. One that can fail has an exit.
    pub(super) fn call_rust(&mut self, function: usize, exit: Option<usize>) {
        let world = RUST_ARGUMENTS[0];
        self.load(world, control(control_offset!(machine)));
        if WORLD != 0 {
            self.compute(Operator::Add, world, world, Imm(WORLD));
        }
        self.constant(SCRATCH, function as u64);
        self.emit(Instruction::Call(Reg(SCRATCH)));
        if let Some(exit) = exit {
            let has_failed = Predicate::equal(Reg(RESULT), Imm(Word::FAILED.bits() as i32));
            self.branch(has_failed, self.exit_label(exit));
        }
    }

    pub(super) fn call_native(&mut self, index: u32, exit: usize) {
        let native = &self.graph.natives[index as usize];
        self.constant(RUST_ARGUMENTS[1], native.closure_address().expose_provenance() as u64);
        self.copy(RUST_ARGUMENTS[2], Place::Register(STACK));
        self.call_rust(native.trampoline, Some(exit));
    }

    pub(super) fn reenter(&mut self, index: u32, operands: usize, exit: usize) {
        let function = &raw const self.graph.reentrants[index as usize];
        self.pass_depth_left(exit);
        self.constant(RUST_ARGUMENTS[1], function.expose_provenance() as u64);
        self.copy(RUST_ARGUMENTS[2], Place::Register(STACK));
        self.constant(RUST_ARGUMENTS[3], operands as u64);
        self.call_stub(Stub::Reenter, exit);
    }

    pub(super) fn call_target(&mut self, target: CodeRef, exit: usize) {
        self.pass_depth_left(exit);
        if Some(target) == self.settings.own_target {
            self.emit(Instruction::CallLabel(self.start_label()));
        } else {
            self.constant(SCRATCH, target.address() as u64);
            self.emit(Instruction::Call(Mem(Address::at(SCRATCH, ENTRY))));
        }
        self.emit(Instruction::ReturnAddress(exit));
    }

    pub(super) fn call_function(&mut self, arguments: usize, exit: usize) {
        // With too few arguments, the stub has the interpreter's call path add the rest.
        let (too_few, back) = self.slow_path(|this, _| {
            this.constant(ARGUMENT_COUNT, arguments as u64);
            this.call_stub(Stub::CallWithCount, exit);
        });
        self.pass_depth_left(exit);
        self.load(SCRATCH, memory::word(ARGUMENTS[0], layout::FUNCTION_CODE));
        let parameters = Mem(Address::at(SCRATCH, PARAMETERS));
        self.branch(
            Predicate::unsigned(Comparison::Greater, Bits32, parameters, Imm(arguments as i32)),
            too_few,
        );
        self.emit(Instruction::Call(Mem(Address::at(SCRATCH, ENTRY))));
        self.emit(Instruction::ReturnAddress(exit));
        self.bind(back);
    }

    /// Each activation of this frame, inlined or not, counts toward the depth limit.
    fn pass_depth_left(&mut self, exit: usize) {
        let activations = self.allocation.exits[exit].frame.chain().count() as i32;
        self.load(DEPTH_LEFT, self.depth_left());
        self.compute(Operator::Subtract, DEPTH_LEFT, DEPTH_LEFT, Imm(activations));
    }
}
