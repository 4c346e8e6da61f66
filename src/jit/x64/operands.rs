//! Moves, and instructions whose second operand may be anywhere.

use std::mem::offset_of;

use dynasmrt::DynasmApi;

use super::Emitter;
use crate::heap::Control;
use crate::jit::allocate::Place;
use crate::jit::registers::{FIRST_FLOAT, FLOAT_SCRATCH, Register, SCRATCH};

const ARGUMENTS: i32 = offset_of!(Control, arguments) as i32;

/// The hardware number of an SSE register.
pub(super) fn xmm(register: Register) -> u8 {
    register - FIRST_FLOAT
}

pub(super) fn bytes(words: impl Into<usize>) -> i32 {
    words.into() as i32 * 8
}

/// The bits of a constant that fits an instruction.
pub(super) fn immediate(place: Place) -> Option<i32> {
    if let Place::Constant(word) = place { (word.bits() as i64).try_into().ok() } else { None }
}

/// An integer instruction on a register and any place. May overwrite the scratch register.
macro_rules! with_operand {
    // dynasm never picks the form of `cmp` with a one-byte immediate, so that form is encoded here.
    (@extension add) => { 0 };
    (@extension sub) => { 5 };
    (@extension cmp) => { 7 };
    ($emitter:expr, $mnemonic:ident, $first:expr, $second:expr) => {{
        let (first, second): (u8, Place) = ($first, $second);
        match (second, $crate::jit::x64::operands::immediate(second)) {
            (_, Some(small @ -128..=127)) => {
                let extension = with_operand!(@extension $mnemonic);
                $emitter.asm.extend([0x48 | first >> 3, 0x83, 0xc0 | extension << 3 | first & 7, small as u8]);
            }
            (_, Some(wide)) => emit!($emitter.asm; $mnemonic Rq(first), wide),
            (Place::Slot(slot), _) => emit!($emitter.asm; $mnemonic Rq(first), [rsp + i32::from(slot) * 8]),
            _ => {
                let second = $emitter.in_register(second, $crate::jit::registers::SCRATCH);
                emit!($emitter.asm; $mnemonic Rq(first), Rq(second));
            }
        }
    }};
}
pub(super) use with_operand;

impl Emitter<'_> {
    /// The register that the value is in, after loading it into `spare` if it is in none.
    pub(super) fn in_register(&mut self, place: Place, spare: Register) -> Register {
        if let Place::Register(register) = place {
            return register;
        }
        self.mov(Place::Register(spare), place);
        spare
    }

    /// Leaves the flags as they are.
    pub(super) fn load_bits(&mut self, to: Register, bits: u64) {
        match (u32::try_from(bits), i32::try_from(bits as i64)) {
            (Ok(bits), _) => emit!(self.asm; mov Rd(to), bits as i32),
            (_, Ok(bits)) => emit!(self.asm; mov Rq(to), bits),
            _ => emit!(self.asm; mov Rq(to), QWORD bits as i64),
        }
    }

    /// Stores at `base + offset`. Only a wide constant overwrites the scratch register.
    pub(super) fn store(&mut self, base: Register, offset: i32, from: Place) {
        match (from, immediate(from)) {
            (_, Some(bits)) => emit!(self.asm; mov QWORD [Rq(base) + offset], bits),
            (Place::Register(FIRST_FLOAT..) | Place::Slot(_), _) => {
                let from = self.in_register(from, FLOAT_SCRATCH);
                emit!(self.asm; movsd [Rq(base) + offset], Rx(xmm(from)));
            }
            _ => {
                let from = self.in_register(from, SCRATCH);
                emit!(self.asm; mov [Rq(base) + offset], Rq(from));
            }
        }
    }

    /// Leaves the flags as they are. A move between registers and slots also leaves the scratch
    /// register.
    pub(super) fn mov(&mut self, to: Place, from: Place) {
        use Place::{Argument, Constant, Float, Register, Slot};
        match (to, from) {
            _ if to == from => {}
            (Slot(slot), _) => self.store(crate::jit::registers::RSP, bytes(slot), from),
            (Argument(index), _) => {
                self.mov(Register(FLOAT_SCRATCH), from);
                emit!(self.asm; mov r11, [r15 + ARGUMENTS]);
                self.store(SCRATCH, bytes(index), Register(FLOAT_SCRATCH));
            }
            (Register(to @ FIRST_FLOAT..), Register(from @ FIRST_FLOAT..)) => {
                emit!(self.asm; movaps Rx(xmm(to)), Rx(xmm(from)));
            }
            (Register(to @ FIRST_FLOAT..), Slot(slot)) => {
                emit!(self.asm; movsd Rx(xmm(to)), [rsp + bytes(slot)])
            }
            (Register(to @ FIRST_FLOAT..), Float(0)) => {
                emit!(self.asm; xorps Rx(xmm(to)), Rx(xmm(to)))
            }
            (Register(to @ FIRST_FLOAT..), _) => {
                let from = self.in_register(from, SCRATCH);
                emit!(self.asm; movq Rx(xmm(to)), Rq(from));
            }
            (Register(to), Register(from @ FIRST_FLOAT..)) => {
                emit!(self.asm; movq Rq(to), Rx(xmm(from)))
            }
            (Register(to), Register(from)) => emit!(self.asm; mov Rq(to), Rq(from)),
            (Register(to), Slot(slot)) => emit!(self.asm; mov Rq(to), [rsp + bytes(slot)]),
            (Register(to), Argument(index)) => {
                emit!(self.asm; mov Rq(to), [r15 + ARGUMENTS]; mov Rq(to), [Rq(to) + bytes(index)]);
            }
            (Register(to), Constant(word)) => self.load_bits(to, word.bits()),
            (Register(to), Float(bits)) => self.load_bits(to, bits),
            (Constant(_) | Float(_), _) => unreachable!("a constant is no destination"),
        }
    }
}
