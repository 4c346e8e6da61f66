//! Reads the host's memory. Its addresses are tagged, as integers.

use super::Lowering;
use crate::heap::{Comparison, HostRead, Scalar, Word};
use crate::jit::cpu::{RESULT, RUST_ARGUMENTS, SCRATCH};
use crate::jit::machine::Operand::{Imm, Mem, Reg};
use crate::jit::machine::Width::{Bits8, Bits16, Bits32, Bits64};
use crate::jit::machine::{Address, Instruction, Label, Operator, Predicate, Register, Shift};
use crate::jit::place::Place;

impl Lowering<'_, '_> {
    pub(super) fn read_host(&mut self, read: HostRead, inputs: &[Place], output: Register) {
        match read {
            HostRead::Load(scalar, offset) => {
                self.shift(Shift::Right, SCRATCH, inputs[0].register(), 1);
                self.load_scalar(scalar, Address::at(SCRATCH, offset), output);
            }
            HostRead::Call(leaf) => {
                self.shift(Shift::Right, RUST_ARGUMENTS[0], RUST_ARGUMENTS[0], 1);
                self.constant(SCRATCH, leaf as u64);
                self.emit(Instruction::Call(Reg(SCRATCH)));
                self.compute(Operator::Add, RESULT, RESULT, Reg(RESULT));
            }
        }
    }

    fn load_scalar(&mut self, scalar: Scalar, from: Address, output: Register) {
        let load = |this: &mut Self, bytes: u8| {
            let width = [Bits8, Bits16, Bits32, Bits64][bytes.ilog2() as usize];
            this.emit(Instruction::Load { width, to: output, from });
        };
        match scalar {
            Scalar::Float64 | Scalar::Signed(8) | Scalar::Unsigned(8) => load(self, 8),
            Scalar::Float32 => {
                self.load_32(SCRATCH, from);
                self.copy(output, Place::Register(SCRATCH));
                self.emit(Instruction::WidenFloat(output));
            }
            Scalar::Bool => {
                load(self, 1);
                self.tag_bool(output, output);
            }
            Scalar::Signed(bytes) => {
                load(self, bytes);
                // One place less on the way back leaves the tag.
                self.shift(Shift::Left, output, output, 64 - 8 * bytes);
                self.shift(Shift::RightSigned, output, output, 63 - 8 * bytes);
            }
            Scalar::Unsigned(_) | Scalar::Size => {
                load(self, if let Scalar::Unsigned(bytes) = scalar { bytes } else { 8 });
                self.compute(Operator::Add, output, output, Reg(output));
            }
        }
    }

    /// Compares a text of the host's with a short constant, as a check does.
    pub(super) fn host_text_is(
        &mut self,
        text: &[u8],
        address: Register,
        length: Place,
        fails: Label,
    ) -> Predicate {
        let wanted = Word::from_length(text.len()).bits() as i32;
        let mut last = Predicate::equal(Reg(self.in_register(length, SCRATCH)), Imm(wanted));
        let piece = if text.len() < 4 { 1 } else { 4 };
        for start in (0..text.len()).step_by(piece) {
            self.branch(!last, fails);
            if start == 0 {
                self.shift(Shift::Right, SCRATCH, address, 1);
            }
            // The last piece overlaps the one before it.
            let start = start.min(text.len() - piece);
            let (width, bits) = match text[start..].first_chunk() {
                Some(&bytes) => (Bits32, i32::from_ne_bytes(bytes)),
                None => (Bits8, text[start].cast_signed().into()),
            };
            let bytes = Mem(Address::at(SCRATCH, start as i32));
            last = Predicate::unsigned(Comparison::Equal, width, bytes, Imm(bits));
        }
        last
    }

    /// Has its inputs and its result where a Rust function would.
    pub(super) fn host_texts_equal(&mut self) {
        let [first, left, second, other] = RUST_ARGUMENTS;
        let done = self.label();
        self.constant(RESULT, Word::FALSE.bits());
        self.branch(!Predicate::equal(Reg(left), Reg(other)), done);
        for register in [first, left, second] {
            self.shift(Shift::Right, register, register, 1);
        }
        // From the end, by words and then by bytes.
        for (width, bytes) in [(Bits64, 8), (Bits8, 1)] {
            let (again, past) = (self.label(), self.label());
            self.bind(again);
            self.branch(Predicate::signed(Comparison::Less, Reg(left), Imm(bytes)), past);
            self.compute(Operator::Subtract, left, left, Imm(bytes));
            for (to, text) in [(SCRATCH, first), (other, second)] {
                let from = Address::at(text, 0).indexed(left, 0);
                self.emit(Instruction::Load { width, to, from });
            }
            self.branch(Predicate::equal(Reg(SCRATCH), Reg(other)), again);
            self.jump(done);
            self.bind(past);
        }
        self.constant(RESULT, Word::TRUE.bits());
        self.bind(done);
    }
}
