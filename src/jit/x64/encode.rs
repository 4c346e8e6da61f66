//! Encodes machine-level instructions as x86-64.

#![deny(clippy::wildcard_enum_match_arm)]

use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi};
use indexmap::IndexMap;

use super::convention::{CONTROL, RAX, RCX, SCRATCH, STACK, is_float};
use super::operands::{Assembler, LaneCount, instruction, lanes_instruction, with_immediate, xmm};
use crate::arena::Table;
use crate::heap::Comparison;
use crate::jit::ir::FloatOperator;
use crate::jit::linkage::Stub;
use crate::jit::machine::Operand::{Imm, Mem, Reg};
use crate::jit::machine::Width::{Bits8, Bits16, Bits32, Bits64};
use crate::jit::machine::{
    Address, Computation, FloatOperand, Instruction, Label, MachineCode, Operand, Operator,
    Predicate, Question, Register, Shift, Width,
};

const LOOP_ALIGNMENT: usize = 32;
/// No-ops of one to eight bytes.
const NOPS: [&[u8]; 8] = [
    &[0x90],
    &[0x66, 0x90],
    &[0x0f, 0x1f, 0],
    &[0x0f, 0x1f, 0x40, 0],
    &[0x0f, 0x1f, 0x44, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
    &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
    &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
];
/// The number of `cmp` among the eight arithmetic instructions that share their encodings.
const COMPARE: u8 = 7;

/// The processor's condition code, whose lowest bit negates it.
#[derive(Clone, Copy)]
struct Flags(u8);

impl Flags {
    const OVERFLOW: Self = Self(0);
    const BELOW: Self = Self(2);
    const EQUAL: Self = Self(4);
    const ABOVE: Self = Self(7);
    const PARITY: Self = Self(10);
    const LESS: Self = Self(12);
    const GREATER: Self = Self(15);

    fn when(self, holds: bool) -> Self {
        Self(self.0 ^ u8::from(!holds))
    }

    fn of(comparison: Comparison, is_signed: bool) -> Self {
        let [less, greater] =
            if is_signed { [Self::LESS, Self::GREATER] } else { [Self::BELOW, Self::ABOVE] };
        match comparison {
            Comparison::Equal => Self::EQUAL,
            Comparison::NotEqual => Self::EQUAL.when(false),
            Comparison::Less => less,
            Comparison::GreaterOrEqual => less.when(false),
            Comparison::Greater => greater,
            Comparison::LessOrEqual => greater.when(false),
        }
    }
}

fn has_bmi2() -> bool {
    std::arch::is_x86_feature_detected!("bmi2")
}

pub(in crate::jit) fn encode<'i>(
    instructions: impl Iterator<Item = &'i Instruction>,
    labels: usize,
) -> MachineCode {
    let mut asm = Assembler::new_with_capacity(0, labels * 32, 0, 0, labels, 0, labels * 2);
    let mut encoder = Encoder {
        labels: (0..labels).map(|_| asm.new_dynamic_label()).collect(),
        floats: IndexMap::new(),
        code: MachineCode {
            bytes: Vec::new(),
            returns: Vec::new(),
            exit_offsets: Vec::new(),
            relocations: Vec::new(),
            origins: Vec::new(),
        },
        asm,
    };
    for &instruction in instructions {
        encoder.encode(instruction);
    }
    // Each is the operand of a move that never runs, so that a disassembler stays in step.
    for (&bits, &label) in &encoder.floats {
        const MOVE_TO_RAX: [u8; 2] = [0x48, 0xb8];
        let padding =
            (encoder.asm.offset().0 + MOVE_TO_RAX.len()).wrapping_neg() % size_of::<u64>();
        encoder.asm.extend(NOPS[..padding].last().copied().unwrap_or_default());
        encoder.asm.extend(MOVE_TO_RAX);
        emit!(encoder.asm; =>label);
        encoder.asm.push_u64(bits);
    }
    MachineCode { bytes: encoder.asm.finalize().expect("every label is defined"), ..encoder.code }
}

struct Encoder {
    asm: Assembler,
    labels: Table<Label, DynamicLabel>,
    /// The bits of the float constants, which follow the code.
    floats: IndexMap<u64, DynamicLabel>,
    code: MachineCode,
}

impl Encoder {
    fn encode(&mut self, next: Instruction) {
        let (offset, asm) = (self.asm.offset().0 as u32, &mut self.asm);
        match next {
            Instruction::Label(label) => emit!(asm; =>self.labels[label]),
            Instruction::AlignLoop => {
                while let padding @ 1.. = asm.offset().0.wrapping_neg() % LOOP_ALIGNMENT {
                    asm.extend(NOPS[padding.min(NOPS.len()) - 1]);
                }
            }
            Instruction::Enter(bytes) => self.arithmetic(5, Bits64, Reg(STACK), Imm(bytes)),
            Instruction::Leave(bytes) => self.arithmetic(0, Bits64, Reg(STACK), Imm(bytes)),
            Instruction::Return => emit!(asm; ret),
            Instruction::Move { to, from } => self.mov(to, from),
            Instruction::Constant { to, bits } => self.constant(to, bits),
            Instruction::Cell { to, cell } => {
                emit!(asm; mov Rq(to), QWORD 0);
                self.code.relocations.push((asm.offset().0 as u32 - 8, cell));
            }
            Instruction::Load { width, to, from } => self.load(width, to, from),
            Instruction::Store { width, to, from } => self.store(width, to, from),
            Instruction::Compute(computation) => self.compute(computation),
            Instruction::Shift { kind: Shift::RotateLeft, to, from, count }
                if to != from && has_bmi2() =>
            {
                emit!(asm; rorx Rq(to), Rq(from), (count.wrapping_neg() % 64) as i8)
            }
            Instruction::Shift { kind: Shift::RotateLowHalf, to, from, count } if has_bmi2() => {
                emit!(asm; rorx Rd(to), Rd(from), (count.wrapping_neg() % 32) as i8)
            }
            Instruction::Shift { kind, to, from, count } => {
                self.mov(to, from);
                let count = count as i8;
                match kind {
                    Shift::Left => emit!(self.asm; shl Rq(to), count),
                    Shift::Right => emit!(self.asm; shr Rq(to), count),
                    Shift::RightSigned => emit!(self.asm; sar Rq(to), count),
                    Shift::RotateLeft => emit!(self.asm; rol Rq(to), count),
                    Shift::RotateLowHalf => emit!(self.asm; rol Rd(to), count),
                }
            }
            Instruction::ShiftBy { kind: Shift::Left, to, from, count } if has_bmi2() => {
                emit!(asm; shlx Rq(to), Rq(from), Rq(count))
            }
            Instruction::ShiftBy { kind: Shift::Right, to, from, count } if has_bmi2() => {
                emit!(asm; shrx Rq(to), Rq(from), Rq(count))
            }
            Instruction::ShiftBy { kind, to, from, count } => {
                self.mov(SCRATCH, from);
                self.shift_scratch_by(kind, count);
                self.mov(to, SCRATCH);
            }
            Instruction::AndNot { to, a, b } => emit!(asm; andn Rq(to), Rq(a), Rq(b)),
            Instruction::LowHalf { to, from } => emit!(asm; mov Rd(to), Rd(from)),
            Instruction::SignedLowHalf { to, from } => emit!(asm; movsxd Rq(to), Rd(from)),
            Instruction::SwapBytes(register) => emit!(asm; bswap Rq(register)),
            Instruction::Divide { dividend, divisor } => {
                emit!(asm; mov rax, Rq(dividend); cqo; idiv Rq(divisor))
            }
            Instruction::DivideShort { dividend, divisor, otherwise } => emit!(asm
                ; mov rax, Rq(dividend); mov rdx, rax; or rdx, Rq(divisor); shr rdx, 32
                ; jnz =>self.labels[otherwise]; div Rd(divisor)
            ),
            Instruction::MultiplyHigh { a, b } => {
                self.constant(RAX, b);
                emit!(self.asm; imul Rq(a));
            }
            Instruction::MultiplyWide => emit!(asm; mul rdx),
            Instruction::Float { operator, to, a, b } => self.float_arithmetic(operator, to, a, b),
            Instruction::SubtractProduct { from, a, b } => {
                emit!(asm; vfnmadd231sd Rx(xmm(from)), Rx(xmm(a)), Rx(xmm(b)))
            }
            Instruction::MaskFloat { flips: true, to, mask } => {
                emit!(asm; xorps Rx(xmm(to)), Rx(xmm(mask)))
            }
            Instruction::MaskFloat { flips: false, to, mask } => {
                emit!(asm; andps Rx(xmm(to)), Rx(xmm(mask)))
            }
            Instruction::RotateBits { to, from, count } => {
                let from = if let Reg(register) = from { Reg(xmm(register)) } else { from };
                // `vprolq`
                lanes_instruction(asm, LaneCount::Two, 0x72, 1, xmm(to), from);
                asm.push(count);
            }
            Instruction::AddBits { subtracts, to, a, b } => {
                // `vpsubq` or `vpaddq`
                lanes_instruction(
                    asm,
                    LaneCount::Two,
                    if subtracts { 0xfb } else { 0xd4 },
                    xmm(to),
                    xmm(a),
                    Mem(b),
                )
            }
            // The conversion keeps the register's upper half, so it would wait for the old value.
            Instruction::IntToFloat { to, from } => {
                emit!(asm; xorps Rx(xmm(to)), Rx(xmm(to)); cvtsi2sd Rx(xmm(to)), Rq(from))
            }
            Instruction::WidenFloat(float) => emit!(asm; cvtss2sd Rx(xmm(float)), Rx(xmm(float))),
            Instruction::FloatToInt { to, from } => emit!(asm; cvttsd2si Rq(to), Rx(xmm(from))),
            // These keep the upper half too, so they work in place.
            Instruction::SquareRoot { to, from } => {
                self.mov(to, from);
                emit!(self.asm; sqrtsd Rx(xmm(to)), Rx(xmm(to)));
            }
            Instruction::Round { is_up, to, from } => {
                self.mov(to, from);
                emit!(self.asm; roundsd Rx(xmm(to)), Rx(xmm(to)), if is_up { 10 } else { 9 });
            }
            Instruction::Lanes(instruction) => super::lanes::encode(asm, instruction),
            Instruction::JumpTo(address) => instruction(asm, Bits32, &[0xff], 4, Mem(address)),
            Instruction::Jump(label) => emit!(asm; jmp =>self.labels[label]),
            Instruction::Branch(predicate, label) => self.branch(predicate, self.labels[label]),
            Instruction::Set(predicate, to) => self.set(predicate, to),
            Instruction::Select { when, to, from } => {
                let (flags, _) = self.ask(when);
                instruction(&mut self.asm, Bits64, &[0x0f, 0x40 | flags.0], to, from);
            }
            Instruction::CallLabel(label) => emit!(asm; call =>self.labels[label]),
            Instruction::Call(callee) => instruction(asm, Bits32, &[0xff], 2, callee),
            Instruction::CallUnpaired(address) => {
                let after = asm.new_dynamic_label();
                emit!(asm; lea r11, [=>after]; push r11);
                instruction(asm, Bits32, &[0xff], 4, Mem(address));
                emit!(asm; =>after);
            }
            Instruction::ColdCall { function, arguments } => {
                for argument in arguments {
                    match argument {
                        Imm(value) => emit!(asm; push value),
                        Reg(_) | Mem(_) => instruction(asm, Bits32, &[0xff], 6, argument),
                    }
                }
                self.constant(SCRATCH, function as u64);
                self.encode(Instruction::Call(Mem(Address::at(
                    CONTROL,
                    Stub::Preserving.offset(),
                ))));
            }
            Instruction::ReturnAddress(exit) => self.code.returns.push((offset, exit as u32)),
            Instruction::Origin(origin, is_marked) => {
                self.code.origins.push((offset, origin, is_marked))
            }
            Instruction::ExitStart(exit) => {
                self.code.returns.push((offset, exit as u32));
                self.code.exit_offsets.push(offset);
            }
            Instruction::Trap => emit!(asm; int3),
        }
    }

    fn mov(&mut self, to: Register, from: Register) {
        match (is_float(to), is_float(from)) {
            _ if to == from => {}
            (false, false) => emit!(self.asm; mov Rq(to), Rq(from)),
            (false, true) => emit!(self.asm; movq Rq(to), Rx(xmm(from))),
            (true, false) => emit!(self.asm; movq Rx(xmm(to)), Rq(from)),
            (true, true) => emit!(self.asm; movaps Rx(xmm(to)), Rx(xmm(from))),
        }
    }

    fn float_arithmetic(
        &mut self,
        operator: FloatOperator,
        to: Register,
        a: Register,
        b: FloatOperand,
    ) {
        let needs_no_move = to != a && std::arch::is_x86_feature_detected!("avx");
        if !needs_no_move {
            self.mov(to, a);
        }
        let [to, a] = [to, a].map(xmm);
        macro_rules! either {
            ($two:ident, $three:ident, $($b:tt)*) => {
                match needs_no_move {
                    false => emit!(self.asm; $two Rx(to), $($b)*),
                    true => emit!(self.asm; $three Rx(to), Rx(a), $($b)*),
                }
            };
        }
        macro_rules! with {
            ($($b:tt)*) => {
                match operator {
                    FloatOperator::Add => either!(addsd, vaddsd, $($b)*),
                    FloatOperator::Subtract => either!(subsd, vsubsd, $($b)*),
                    FloatOperator::Multiply => either!(mulsd, vmulsd, $($b)*),
                    FloatOperator::Divide => either!(divsd, vdivsd, $($b)*),
                    FloatOperator::Least => either!(minsd, vminsd, $($b)*),
                    FloatOperator::Greatest => either!(maxsd, vmaxsd, $($b)*),
                }
            };
        }
        match b {
            FloatOperand::Reg(b) => with!(Rx(xmm(b))),
            FloatOperand::Constant(bits) => {
                let label = self.float_label(bits);
                with!(QWORD [=>label])
            }
        }
    }

    /// Where the constant lies, after the code.
    fn float_label(&mut self, bits: u64) -> DynamicLabel {
        *self.floats.entry(bits).or_insert_with(|| self.asm.new_dynamic_label())
    }

    /// The count must be in `cl`, so the two registers trade places meanwhile.
    fn shift_scratch_by(&mut self, kind: Shift, count: Register) {
        let swap = |asm: &mut Assembler| {
            if count != RCX {
                emit!(asm; xchg rcx, Rq(count))
            }
        };

        swap(&mut self.asm);
        match kind {
            Shift::Left => emit!(self.asm; shl Rq(SCRATCH), cl),
            Shift::Right => emit!(self.asm; shr Rq(SCRATCH), cl),
            Shift::RightSigned => emit!(self.asm; sar Rq(SCRATCH), cl),
            Shift::RotateLeft => emit!(self.asm; rol Rq(SCRATCH), cl),
            Shift::RotateLowHalf => emit!(self.asm; rol Rd(SCRATCH), cl),
        }
        swap(&mut self.asm);
    }

    fn constant(&mut self, to: Register, bits: u64) {
        match (u32::try_from(bits), i32::try_from(bits as i64)) {
            (Ok(0), _) if is_float(to) => emit!(self.asm; xorps Rx(xmm(to)), Rx(xmm(to))),
            _ if is_float(to) => {
                let label = self.float_label(bits);
                emit!(self.asm; movsd Rx(xmm(to)), [=>label])
            }
            (Ok(bits), _) => emit!(self.asm; mov Rd(to), bits as i32),
            (_, Ok(bits)) => emit!(self.asm; mov Rq(to), bits),
            _ => emit!(self.asm; mov Rq(to), QWORD bits as i64),
        }
    }

    /// `movsd`, to a register or from one.
    fn move_float(&mut self, opcode: u8, register: Register, address: Address) {
        self.asm.push(0xf2);
        instruction(&mut self.asm, Bits32, &[0x0f, opcode], xmm(register), Mem(address));
    }

    fn load(&mut self, width: Width, to: Register, from: Address) {
        match width {
            Bits64 if is_float(to) => self.move_float(0x10, to, from),
            Bits8 => instruction(&mut self.asm, Bits32, &[0x0f, 0xb6], to, Mem(from)),
            Bits16 => instruction(&mut self.asm, Bits32, &[0x0f, 0xb7], to, Mem(from)),
            Bits32 | Bits64 => instruction(&mut self.asm, width, &[0x8b], to, Mem(from)),
        }
    }

    fn store(&mut self, width: Width, to: Address, from: Operand) {
        let is_wide = u8::from(width != Bits8);
        match from {
            Reg(from) if is_float(from) => self.move_float(0x11, from, to),
            Reg(from) => instruction(&mut self.asm, width, &[0x88 | is_wide], from, Mem(to)),
            Imm(value) => {
                instruction(&mut self.asm, width, &[0xc6 | is_wide], 0, Mem(to));
                self.asm.extend(&value.to_le_bytes()[..if width == Bits8 { 1 } else { 4 }]);
            }
            Mem(_) => unreachable!("a store takes a register or an immediate"),
        }
    }

    /// One of the eight arithmetic instructions that share their encodings, by its number.
    fn arithmetic(&mut self, number: u8, width: Width, a: Operand, b: Operand) {
        let (asm, opcode) = (&mut self.asm, number << 3 | u8::from(width != Bits8));
        match (a, b) {
            (_, Imm(value)) => {
                let opcodes = if width == Bits8 { [0x80; 2] } else { [0x83, 0x81] };
                with_immediate(asm, width, opcodes, number, a, value);
            }
            (_, Reg(b)) => instruction(asm, width, &[opcode], b, a),
            (Reg(a), Mem(_)) => instruction(asm, width, &[opcode | 2], a, b),
            (Imm(_) | Mem(_), Mem(_)) => unreachable!("at most one operand is in memory"),
        }
    }

    /// A sum in another register needs no move if its flags do not matter.
    fn compute(&mut self, computation: Computation) {
        let Computation { operator, to, a, b } = computation;
        let sum = match (operator, b) {
            (Operator::Add, Imm(offset)) => Some(Address::at(a, offset)),
            (Operator::Add, Reg(b)) => Some(Address::at(a, 0).indexed(b, 0)),
            (Operator::Subtract, Imm(offset)) => {
                offset.checked_neg().map(|offset| Address::at(a, offset))
            }
            _ => None,
        };
        match sum.filter(|_| to != a) {
            Some(sum) => instruction(&mut self.asm, Bits64, &[0x8d], to, Mem(sum)),
            None => self.compute_with_flags(computation),
        }
    }

    fn compute_with_flags(&mut self, Computation { operator, to, a, b }: Computation) {
        debug_assert!(to == a || b != Reg(to));
        if let (Operator::Multiply, Imm(factor)) = (operator, b) {
            return with_immediate(&mut self.asm, Bits64, [0x6b, 0x69], to, Reg(a), factor);
        }
        self.mov(to, a);
        let number = match operator {
            Operator::Multiply => return instruction(&mut self.asm, Bits64, &[0x0f, 0xaf], to, b),
            Operator::Add => 0,
            Operator::Or => 1,
            Operator::And => 4,
            Operator::Subtract => 5,
            Operator::Xor => 6,
        };
        self.arithmetic(number, Bits64, Reg(to), b);
    }

    /// Sets the flags, and returns those under which the predicate holds. Floats that are unordered
    /// look equal, so for their equality it also returns the answer in case of the parity flag.
    fn ask(&mut self, Predicate { question, answer }: Predicate) -> (Flags, Option<bool>) {
        let flags = match question {
            Question::Ints { comparison, is_signed, width, a, b } => {
                match (a, b) {
                    // An immediate of 16 bits would stall the decoder.
                    (Mem(from), _) if width == Bits16 => {
                        self.load(width, SCRATCH, from);
                        self.arithmetic(COMPARE, Bits32, Reg(SCRATCH), b);
                    }
                    (Reg(register), Imm(0)) if width != Bits8 => {
                        instruction(&mut self.asm, width, &[0x85], register, a)
                    }
                    _ => self.arithmetic(COMPARE, width, a, b),
                }
                Flags::of(comparison, is_signed)
            }
            Question::MaskIsClear(operand, mask) => {
                let (width, opcode, bytes) = match mask {
                    0..=255 => (Bits8, 0xf6, 1),
                    256.. => (Bits32, 0xf7, 4),
                    ..0 => (Bits64, 0xf7, 4),
                };
                instruction(&mut self.asm, width, &[opcode], 0, operand);
                self.asm.extend(&mask.to_le_bytes()[..bytes]);
                Flags::EQUAL
            }
            Question::BitIsSet(bits, number) => {
                // The constant needs a register, whose value waits in the red zone.
                let spare = if number == RAX { SCRATCH } else { RAX };
                emit!(self.asm; mov [rsp - 8], Rq(spare));
                self.constant(spare, bits);
                emit!(self.asm; bt Rq(spare), Rq(number); mov Rq(spare), [rsp - 8]);
                Flags::BELOW
            }
            Question::Floats(comparison, a, b) => {
                // Unordered sets every flag, so only "above" tells it apart without a second jump.
                let is_less = matches!(comparison, Comparison::Less | Comparison::LessOrEqual);
                let (comparison, a, b) =
                    if is_less { (comparison.mirrored(), b, a) } else { (comparison, a, b) };
                emit!(self.asm; ucomisd Rx(xmm(a)), Rx(xmm(b)));
                let is_equality = matches!(comparison, Comparison::Equal | Comparison::NotEqual);
                let if_unordered =
                    is_equality.then_some((comparison == Comparison::NotEqual) == answer);
                return (Flags::of(comparison, false).when(answer), if_unordered);
            }
            Question::LanesHave(words, bits) => {
                emit!(self.asm; vptest Ry(xmm(words)), Ry(xmm(bits)));
                Flags::BELOW
            }
            Question::Overflows(computation) => {
                self.compute_with_flags(computation);
                Flags::OVERFLOW
            }
        };
        (flags.when(answer), None)
    }

    fn branch(&mut self, predicate: Predicate, label: DynamicLabel) {
        match self.ask(predicate) {
            (flags, None) => self.jump_on(flags, label),
            (flags, Some(jumps_if_unordered)) => {
                let past = self.asm.new_dynamic_label();
                self.jump_on(Flags::PARITY, if jumps_if_unordered { label } else { past });
                self.jump_on(flags, label);
                emit!(self.asm; =>past);
            }
        }
    }

    fn set(&mut self, predicate: Predicate, to: Register) {
        let (flags, if_unordered) = self.ask(predicate);
        instruction(&mut self.asm, Bits8, &[0x0f, 0x90 | flags.0], 0, Reg(to));
        emit!(self.asm; movzx Rd(to), Rb(to));
        if let Some(answer) = if_unordered {
            let past = self.asm.new_dynamic_label();
            emit!(self.asm; jnp BYTE =>past; mov Rd(to), i32::from(answer); =>past);
        }
    }

    fn jump_on(&mut self, flags: Flags, label: DynamicLabel) {
        match flags.0 {
            0 => emit!(self.asm; jo =>label),
            1 => emit!(self.asm; jno =>label),
            2 => emit!(self.asm; jb =>label),
            3 => emit!(self.asm; jae =>label),
            4 => emit!(self.asm; je =>label),
            5 => emit!(self.asm; jne =>label),
            6 => emit!(self.asm; jbe =>label),
            7 => emit!(self.asm; ja =>label),
            10 => emit!(self.asm; jp =>label),
            12 => emit!(self.asm; jl =>label),
            13 => emit!(self.asm; jge =>label),
            14 => emit!(self.asm; jle =>label),
            15 => emit!(self.asm; jg =>label),
            code => unreachable!("no question has the condition code {code}"),
        }
    }
}
