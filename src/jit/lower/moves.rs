//! Moves between places, and places as operands.

use super::{Lowering, control};
use crate::jit::cpu::{FLOAT_SCRATCH, SCRATCH, STACK, is_float};
use crate::jit::ir::Literal;
use crate::jit::linkage::control_offset;
use crate::jit::machine::Operand::{Imm, Mem, Reg};
use crate::jit::machine::{Address, Instruction, Operand, Register, Width};
use crate::jit::place::Place;

pub(super) fn bytes(words: impl Into<usize>) -> i32 {
    words.into() as i32 * 8
}

fn slot(slot: u16) -> Address {
    Address::at(STACK, bytes(slot))
}

impl Lowering<'_, '_> {
    /// The register that the value is in, after loading it into `spare` if it is in none.
    pub(super) fn in_register(&mut self, place: Place, spare: Register) -> Register {
        if let Place::Register(register) = place {
            return register;
        }
        self.copy(spare, place);
        spare
    }

    /// A wide constant goes in the scratch register.
    pub(super) fn operand(&mut self, place: Place) -> Operand {
        match (place, place.immediate()) {
            (_, Some(bits)) => Imm(bits),
            (Place::Slot(index), _) => Mem(slot(index)),
            _ => Reg(self.in_register(place, SCRATCH)),
        }
    }

    /// Only a wide constant overwrites the scratch register.
    pub(super) fn store(&mut self, to: Address, from: Place) {
        let from = match from {
            Place::Slot(_) => Reg(self.in_register(from, FLOAT_SCRATCH)),
            _ => self.operand(from),
        };
        self.emit(Instruction::Store { width: Width::Bits64, to, from });
    }

    pub(super) fn copy(&mut self, to: Register, from: Place) {
        match from {
            Place::Register(from) if from == to => {}
            Place::Register(from) => self.emit(Instruction::Move { to, from }),
            Place::Slot(index) => self.load(to, slot(index)),
            Place::Unboxed(bits) => self.constant(to, bits),
            _ if is_float(to) => {
                self.copy(SCRATCH, from);
                self.emit(Instruction::Move { to, from: SCRATCH });
            }
            Place::Argument(index) => {
                self.load(to, control(control_offset!(arguments)));
                self.load(to, Address::at(to, bytes(index)));
            }
            Place::Constant(Literal::Immediate(word)) => self.constant(to, word.bits()),
            Place::Constant(Literal::Cell(cell)) => self.emit(Instruction::Cell { to, cell }),
        }
    }

    /// A move among registers and slots spares the scratch register.
    pub(super) fn mov(&mut self, to: Place, from: Place) {
        match to {
            Place::Register(to) => self.copy(to, from),
            Place::Slot(index) => self.store(slot(index), from),
            Place::Argument(index) => {
                self.copy(FLOAT_SCRATCH, from);
                self.load(SCRATCH, control(control_offset!(arguments)));
                self.store(Address::at(SCRATCH, bytes(index)), Place::Register(FLOAT_SCRATCH));
            }
            Place::Constant(_) | Place::Unboxed(_) => unreachable!("a constant is no destination"),
        }
    }
}
