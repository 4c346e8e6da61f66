//! Reads the host's memory. Its addresses and its numbers are unboxed.

use super::Lowering;
use crate::heap::{Comparison, HostRead, Scalar, Word};
use crate::jit::cpu::{RESULT, RUST_ARGUMENTS, SCRATCH};
use crate::jit::ir::CellId;
use crate::jit::machine::Operand::{Imm, Mem, Reg};
use crate::jit::machine::Width::{Bits8, Bits16, Bits32, Bits64};
use crate::jit::machine::{Address, Instruction, Operator, Predicate, Register, Shift};
use crate::jit::place::Place;

impl Lowering<'_, '_> {
    pub(super) fn read_host(&mut self, read: HostRead, inputs: &[Place], output: Register) {
        match read {
            HostRead::Load(scalar, offset) => {
                self.load_scalar(scalar, Address::at(inputs[0].register(), offset), output);
            }
            HostRead::Call(leaf) => {
                self.constant(SCRATCH, leaf as u64);
                self.emit(Instruction::Call(Reg(SCRATCH)));
            }
        }
    }

    fn load_scalar(&mut self, scalar: Scalar, from: Address, output: Register) {
        let load = |this: &mut Self, bytes: u8| {
            let width = [Bits8, Bits16, Bits32, Bits64][bytes.ilog2() as usize];
            this.emit(Instruction::Load { width, to: output, from });
        };
        match scalar {
            Scalar::Float64 | Scalar::Signed(8) | Scalar::Size => load(self, 8),
            Scalar::Unsigned(bytes) => load(self, bytes),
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
                self.shift(Shift::Left, output, output, 64 - 8 * bytes);
                self.shift(Shift::RightSigned, output, output, 64 - 8 * bytes);
            }
        }
    }

    /// Whether a text of the host's has the length of a short constant, and if so, each of its pieces.
    pub(super) fn host_text_is(
        &mut self,
        constant: CellId,
        address: Register,
        length: Place,
    ) -> (Predicate, Vec<Predicate>) {
        let text = self.graph.cells[constant].text().expect("only a known text is compared so");
        let (text, size) = (text.as_bytes(), 1 << text.len().clamp(1, 4).ilog2());
        let piece = |start: usize| {
            // The last piece overlaps the one before it.
            let start = start.min(text.len() - size);
            let (width, bits) = match text[start..start + size] {
                [a, b, c, d] => (Bits32, i32::from_ne_bytes([a, b, c, d])),
                [a, b] => (Bits16, u16::from_ne_bytes([a, b]).into()),
                ref byte => (Bits8, byte[0].cast_signed().into()),
            };
            let bytes = Mem(Address::at(address, start as i32));
            Predicate::unsigned(Comparison::Equal, width, bytes, Imm(bits))
        };
        let pieces = (0..text.len()).step_by(size).map(piece).collect();
        let length = Reg(self.in_register(length, SCRATCH));
        (Predicate::equal(length, Imm(text.len() as i32)), pieces)
    }

    /// Has its inputs and its result where a Rust function would.
    pub(super) fn host_texts_equal(&mut self) {
        let [first, left, second, other] = RUST_ARGUMENTS;
        let done = self.label();
        self.constant(RESULT, Word::FALSE.bits());
        self.branch(!Predicate::equal(Reg(left), Reg(other)), done);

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
