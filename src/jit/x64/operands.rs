//! Encodes an instruction's operands in their shortest form. With registers and offsets that are
//! known only at run time, `dynasm!` would always take the longest.

use dynasmrt::x64::X64Relocation;
use dynasmrt::{DynasmApi, VecAssembler};

use super::convention::FIRST_FLOAT;
use crate::jit::machine::{Address, Operand, Register, Width};

pub(super) type Assembler = VecAssembler<X64Relocation>;

/// The hardware number of an SSE register.
pub(super) fn xmm(register: Register) -> u8 {
    register - FIRST_FLOAT
}

/// Writes the REX prefix if one is needed, the opcode, and the ModRM byte with all that belongs to
/// it. `reg` is a register's number, or the opcode's extension. `rm` is no immediate.
pub(super) fn instruction(asm: &mut Assembler, width: Width, opcode: &[u8], reg: u8, rm: Operand) {
    let rex = u8::from(width == Width::Bits64) << 3 | high_bits(reg, rm);
    // Without a prefix, the byte registers 4 to 7 are `ah` to `bh`.
    if rex != 0 || width == Width::Bits8 && (reg >= 4 || matches!(rm, Operand::Reg(4..))) {
        asm.push(0x40 | rex);
    }
    asm.extend(opcode);
    low_bits(asm, reg, rm, 1);
}

/// The same for an AVX instruction `66 0f opcode` on four lanes, which may have a third register.
pub(super) fn avx_instruction(asm: &mut Assembler, opcode: u8, reg: u8, third: u8, rm: Operand) {
    // The prefix has the registers' bits inverted.
    asm.extend([0xc4, high_bits(reg, rm) << 5 ^ 0xe1, third << 3 ^ 0x7d, opcode]);
    low_bits(asm, reg, rm, 1);
}

/// The fourth bits of the numbers of `reg`, the index and the base, which go in a prefix.
fn high_bits(reg: u8, rm: Operand) -> u8 {
    let (base, index) = match rm {
        Operand::Reg(register) => (register, 0),
        Operand::Mem(address) => (address.base, address.index.map_or(0, |(index, _)| index)),
        Operand::Imm(_) => unreachable!("an immediate follows the operands"),
    };
    reg >> 3 << 2 | index >> 3 << 1 | base >> 3
}

/// The ModRM byte, and what follows it. An offset of one byte counts in steps of `unit`.
fn low_bits(asm: &mut Assembler, reg: u8, rm: Operand, unit: i32) {
    match rm {
        Operand::Reg(register) => asm.push(0xc0 | (reg & 7) << 3 | register & 7),
        Operand::Mem(address) => memory(asm, (reg & 7) << 3, address, unit),
        Operand::Imm(_) => unreachable!("an immediate follows the operands"),
    }
}

/// As the prefix has it.
pub(super) enum LaneCount {
    Two = 0,
    Four = 1 << 5,
}

/// As [`instruction`], for an AVX-512 instruction `66 0f opcode` on lanes of 64 bits, which has a third register. All
/// are hardware numbers. Memory gives one word to all lanes.
pub(super) fn lanes_instruction(
    asm: &mut Assembler,
    lanes: LaneCount,
    opcode: u8,
    reg: u8,
    third: u8,
    rm: Operand,
) {
    let (b, x, broadcasts) = match rm {
        Operand::Reg(register) => (register >> 3 & 1, register >> 4, 0),
        Operand::Mem(it) => (it.base >> 3, it.index.map_or(0, |(index, _)| index >> 3), 1),
        Operand::Imm(_) => unreachable!("an immediate follows the operands"),
    };
    // The prefix has the registers' high bits inverted.
    let high = (reg >> 3 & 1) << 7 | x << 6 | b << 5 | reg >> 4 << 4;
    let third = third ^ 31;
    let prefix = [
        0x62,
        high ^ 0xf1,
        0x85 | (third & 15) << 3,
        lanes as u8 | broadcasts << 4 | third >> 4 << 3,
    ];
    asm.extend(prefix);
    asm.push(opcode);
    low_bits(asm, reg, rm, 8);
}

fn memory(asm: &mut Assembler, reg_field: u8, Address { base, index, offset }: Address, unit: i32) {
    /// As a base this number, that of `rsp`, announces an index byte. As an index it means none.
    const ESCAPE: u8 = 4;
    /// As a base this number, that of `rbp`, always takes an offset.
    const NEEDS_OFFSET: u8 = 5;
    let (mode, offset, offset_bytes) = match (offset / unit, offset % unit) {
        (0, 0) if base & 7 != NEEDS_OFFSET => (0, 0, 0),
        (steps @ -128..=127, 0) => (0x40, steps, 1),
        _ => (0x80, offset, 4),
    };
    if index.is_some() || base & 7 == ESCAPE {
        let (index, shift) = index.unwrap_or((ESCAPE, 0));
        asm.extend([mode | reg_field | ESCAPE, shift << 6 | (index & 7) << 3 | base & 7]);
    } else {
        asm.push(mode | reg_field | base & 7);
    }
    asm.extend(&offset.to_le_bytes()[..offset_bytes]);
}

/// As [`instruction`], with an immediate. `opcodes` are those for one of one byte, and of four.
pub(super) fn with_immediate(
    asm: &mut Assembler,
    width: Width,
    opcodes: [u8; 2],
    reg: u8,
    rm: Operand,
    immediate: i32,
) {
    let is_short = width == Width::Bits8 || i8::try_from(immediate).is_ok();
    instruction(asm, width, &[opcodes[usize::from(!is_short)]], reg, rm);
    asm.extend(&immediate.to_le_bytes()[..if is_short { 1 } else { 4 }]);
}
