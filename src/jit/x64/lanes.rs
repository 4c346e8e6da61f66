//! Encodes the instructions on all the lanes of a float register, with AVX2.

#![deny(clippy::wildcard_enum_match_arm)]

use dynasmrt::DynasmApi;

use super::convention::{FLOAT_SCRATCH, can_rotate_floats};
use super::operands::{Assembler, LaneCount, avx_instruction, lanes_instruction, xmm};
use crate::jit::ir::FloatOperator;
use crate::jit::machine::Operand::{Mem, Reg};
use crate::jit::machine::{LaneOperator, Lanes};

pub(super) fn encode(asm: &mut Assembler, instruction: Lanes) {
    match instruction {
        Lanes::Spread(float) => emit!(asm; vbroadcastsd Ry(xmm(float)), Rx(xmm(float))),
        // `vmovupd`
        Lanes::Load { to, from } => avx_instruction(asm, 0x10, xmm(to), 0, Mem(from)),
        Lanes::Store { to, from } => avx_instruction(asm, 0x11, xmm(from), 0, Mem(to)),
        Lanes::Compute { operator, to, a, b } => {
            avx_instruction(asm, opcode(operator), xmm(to), xmm(a), Reg(xmm(b)))
        }
        Lanes::Rotate { to, from, count } if can_rotate_floats() => {
            // `vprolq`
            lanes_instruction(asm, LaneCount::Four, 0x72, 1, xmm(to), Reg(xmm(from)));
            asm.push(count);
        }
        Lanes::Rotate { to, from, count } => {
            let [to, from, scratch] = [to, from, FLOAT_SCRATCH].map(xmm);
            // `vpsllq`, and `vpsrlq`, of which `dynasm!` gives only the form for two lanes.
            for (direction, to, count) in [(6, scratch, count), (2, to, 64 - count)] {
                avx_instruction(asm, 0x73, direction, to, Reg(from));
                asm.push(count);
            }
            emit!(asm; vpor Ry(to), Ry(to), Ry(scratch))
        }
        Lanes::Release => emit!(asm; vzeroupper),
    }
}

fn opcode(operator: LaneOperator) -> u8 {
    match operator {
        LaneOperator::Float(FloatOperator::Add) => 0x58,
        LaneOperator::Float(FloatOperator::Multiply) => 0x59,
        LaneOperator::Float(FloatOperator::Subtract) => 0x5c,
        LaneOperator::Float(FloatOperator::Least) => 0x5d,
        LaneOperator::Float(FloatOperator::Divide) => 0x5e,
        LaneOperator::Float(FloatOperator::Greatest) => 0x5f,
        LaneOperator::AddBits => 0xd4,
        LaneOperator::And => 0xdb,
        LaneOperator::SubtractBits => 0xfb,
    }
}
