//! Calls of guest code and of Rust, and polls. A call's inputs are in place already.

use super::{Lowering, control, memory};
use crate::heap::{Comparison, Word, layout};
use crate::jit::cpu::{
    ARGUMENT_COUNT, ARGUMENTS, CONTROL, DEPTH_LEFT, RESULT, RUST_ARGUMENTS, SCRATCH, STACK,
};
use crate::jit::ir::{Destination, FloatFunction};
use crate::jit::linkage::{ENTRY, LEAST_ARGUMENTS, LISTED, Stub, WORLD, control_offset};
use crate::jit::machine::Operand::{Imm, Mem, Reg};
use crate::jit::machine::Width::{Bits32, Bits64};
use crate::jit::machine::{Address, Instruction, Operator, Predicate};
use crate::jit::place::Place;
use crate::nodes::Reentry;
use crate::vm::TAIL_CALLED;

impl Lowering<'_, '_> {
    /// `exit` describes the frame for as long as the stub runs.
    pub(super) fn call_stub(&mut self, stub: Stub, exit: usize) {
        self.emit(Instruction::Call(Mem(control(stub.offset()))));
        self.emit(Instruction::ReturnAddress(exit));
    }

    /// One comparison covers the stack's end, collections and interruptions.
    pub(super) fn poll(&mut self, exit: usize) {
        let (slow, back) = self.slow_path(|this, _| this.call_stub(Stub::Poll, exit));
        self.branch(self.has_request(), slow);
        self.bind(back);
    }

    /// Whether a poll would stop.
    pub(super) fn has_request(&self) -> Predicate {
        let limit = Mem(control(control_offset!(limit)));
        Predicate::unsigned(Comparison::Less, Bits64, Reg(STACK), limit)
    }

    pub(super) fn burn(&mut self, amount: u32, exit: usize) {
        let fuel = control(control_offset!(fuel));
        self.load(SCRATCH, fuel);
        self.compute(Operator::Subtract, SCRATCH, SCRATCH, Imm(amount as i32));
        self.branch(
            Predicate::signed(Comparison::Less, Reg(SCRATCH), Imm(0)),
            self.exit_label(exit),
        );
        self.store(fuel, Place::Register(SCRATCH));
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
        self.pass_depth_left(exit, false);
        self.constant(RUST_ARGUMENTS[1], function.expose_provenance() as u64);
        self.copy(RUST_ARGUMENTS[2], Place::Register(STACK));
        self.constant(RUST_ARGUMENTS[3], operands as u64);
        let switch = match self.graph.reentrants[index as usize] {
            Reentry::Resume => Stub::Resume,
            Reentry::Yield => Stub::Yield,
            Reentry::Function(_) | Reentry::Close => return self.call_stub(Stub::Reenter, exit),
        };
        self.emit(Instruction::CallUnpaired(control(switch.offset())));
        self.emit(Instruction::ReturnAddress(exit));
    }

    pub(super) fn call_float_function(&mut self, function: FloatFunction) {
        let address = match function {
            FloatFunction::Math(math) => (self.settings.helpers.math)(math),
            FloatFunction::Arithmetic(operation) => {
                self.constant(RUST_ARGUMENTS[0], operation as u64);
                self.settings.helpers.float_arithmetic
            }
        };
        self.constant(SCRATCH, address as u64);
        self.emit(Instruction::Call(Reg(SCRATCH)));
    }

    /// The callee gets the depth that this frame was entered with.
    pub(super) fn tail_call(&mut self, destination: Destination, arguments: usize) {
        self.load(DEPTH_LEFT, self.depth_left());
        self.mark_tail_called();
        self.emit(Instruction::Leave(self.frame_bytes));
        self.call(destination, arguments, None);
    }

    /// Without an exit to return to, it jumps.
    pub(super) fn call(&mut self, destination: Destination, arguments: usize, exit: Option<usize>) {
        let go = move |this: &mut Self, address: Address| match exit {
            Some(exit) => {
                this.emit(Instruction::Call(Mem(address)));
                this.emit(Instruction::ReturnAddress(exit));
            }
            None => this.emit(Instruction::JumpTo(address)),
        };
        let adapt = move |this: &mut Self, count: u64| {
            this.constant(ARGUMENT_COUNT, count);
            go(this, control(Stub::CallWithCount.offset()));
        };
        let (entry, code) =
            (Address::at(SCRATCH, ENTRY), memory::word(ARGUMENTS[0], layout::FUNCTION_CODE));
        match destination {
            Destination::Target(target) if Some(target) == self.settings.own_target => match exit {
                Some(exit) => {
                    self.emit(Instruction::CallLabel(self.start_label()));
                    self.emit(Instruction::ReturnAddress(exit));
                }
                None => self.jump(self.start_label()),
            },
            Destination::Target(target) => {
                self.constant(SCRATCH, target.address() as u64);
                go(self, entry);
            }
            Destination::Function => {
                let (unfit, back) = self.slow_path(|this, _| adapt(this, arguments as u64));
                self.load(SCRATCH, code);
                let least = Mem(Address::at(SCRATCH, LEAST_ARGUMENTS));
                self.branch(
                    Predicate::unsigned(Comparison::Greater, Bits32, least, Imm(arguments as i32)),
                    unfit,
                );
                go(self, entry);
                self.bind(back);
            }
            Destination::Application => {
                self.load(SCRATCH, code);
                adapt(self, LISTED.into());
            }
        }
    }

    /// Each activation of this frame, inlined or not, counts toward the depth limit.
    pub(super) fn pass_depth_left(&mut self, exit: usize, is_tail: bool) {
        let frame = &self.allocation.exits[exit].frame;
        let activations = frame.depth as i32;
        if frame.chain().any(|it| self.graph.yield_barriers.contains(&it.activation)) {
            // Any word but zero will do.
            self.store(control(control_offset!(may_forbid_yields)), Place::Register(CONTROL));
        }
        self.load_32(DEPTH_LEFT, self.depth_left());
        self.compute(Operator::Subtract, DEPTH_LEFT, DEPTH_LEFT, Imm(activations));
        if is_tail {
            self.mark_tail_called();
        }
    }

    fn mark_tail_called(&mut self) {
        self.constant(SCRATCH, TAIL_CALLED as u64);
        self.compute(Operator::Or, DEPTH_LEFT, DEPTH_LEFT, Reg(SCRATCH));
    }
}
