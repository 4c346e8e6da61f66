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
    let (base, index) = match rm {
        Operand::Reg(register) => (register, 0),
        Operand::Mem(address) => (address.base, address.index.map_or(0, |(index, _)| index)),
        Operand::Imm(_) => unreachable!("an immediate follows the operands"),
    };
    let rex = u8::from(width == Width::Bits64) << 3 | reg >> 3 << 2 | index >> 3 << 1 | base >> 3;
    // Without a prefix, the byte registers 4 to 7 are `ah` to `bh`.
    if rex != 0 || width == Width::Bits8 && (reg >= 4 || matches!(rm, Operand::Reg(4..))) {
        asm.push(0x40 | rex);
    }
    asm.extend(opcode);
    match rm {
        Operand::Mem(address) => memory(asm, (reg & 7) << 3, address),
        _ => asm.push(0xc0 | (reg & 7) << 3 | base & 7),
    }
}

fn memory(asm: &mut Assembler, reg_field: u8, Address { base, index, offset }: Address) {
    /// As a base this number, that of `rsp`, announces an index byte. As an index it means none.
    const ESCAPE: u8 = 4;
    /// As a base this number, that of `rbp`, always takes an offset.
    const NEEDS_OFFSET: u8 = 5;
    let (mode, offset_bytes) = match offset {
        0 if base & 7 != NEEDS_OFFSET => (0, 0),
        -128..=127 => (0x40, 1),
        _ => (0x80, 4),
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
