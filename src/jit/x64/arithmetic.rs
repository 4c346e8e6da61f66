//! Arithmetic on tagged integers, which are twice their value, and on floats.

use dynasmrt::{DynasmApi, DynasmLabelApi};

use super::operands::{bytes, immediate, with_operand, xmm};
use super::{Emitter, Label, register};
use crate::heap::Arithmetic;
use crate::jit::allocate::Place;
use crate::jit::fold::power_of_two;
use crate::jit::registers::{FLOAT_SCRATCH, RAX, RDX, Register, SCRATCH};

fn constant_int(place: Place) -> Option<i64> {
    if let Place::Constant(word) = place { word.as_int() } else { None }
}

impl Emitter<'_> {
    /// With an `overflow` label, jumps there with the inputs as they were.
    pub(super) fn int_arithmetic(
        &mut self,
        operation: Arithmetic,
        inputs: &[Place],
        output: Register,
        overflow: Option<Label>,
    ) {
        let (a, b) = (inputs[0], inputs[1]);
        match operation {
            Arithmetic::Add if b == Place::Register(output) && a != b => {
                self.add(false, b, a, output, overflow)
            }
            Arithmetic::Add | Arithmetic::Subtract => {
                self.add(operation == Arithmetic::Subtract, a, b, output, overflow)
            }
            Arithmetic::Multiply => {
                let overwrites_input =
                    overflow.is_some() && inputs.contains(&Place::Register(output));
                let product = if overwrites_input { SCRATCH } else { output };
                self.multiply(a, b, product);
                overflow.inspect(|&overflow| emit!(self.asm; jo =>overflow));
                self.mov(Place::Register(output), Place::Register(product));
            }
            Arithmetic::Divide => self.divide(register(a), b, output),
            Arithmetic::Remainder => self.remainder(register(a), b, output),
        }
    }

    fn add(
        &mut self,
        subtracts: bool,
        a: Place,
        b: Place,
        output: Register,
        overflow: Option<Label>,
    ) {
        let apply = move |this: &mut Self, subtracts: bool, to: Register| {
            if subtracts {
                with_operand!(this, sub, to, b)
            } else {
                with_operand!(this, add, to, b)
            }
        };
        let offset =
            immediate(b).and_then(|it| if subtracts { it.checked_neg() } else { Some(it) });
        if let (Place::Register(a), Some(offset), None) = (a, offset, overflow) {
            return emit!(self.asm; lea Rq(output), [Rq(a) + offset]);
        }
        let sum = if b == Place::Register(output) { SCRATCH } else { output };
        self.mov(Place::Register(sum), a);
        apply(self, subtracts, sum);
        if let Some(mut overflow) = overflow {
            if a == Place::Register(sum) {
                let exit = overflow;
                overflow = self.defer(move |this| {
                    apply(this, !subtracts, sum);
                    emit!(this.asm; jmp =>exit);
                });
            }
            emit!(self.asm; jo =>overflow);
        }
        self.mov(Place::Register(output), Place::Register(sum));
    }

    /// Leaves the overflow flag set if the product is not small.
    pub(super) fn multiply(&mut self, a: Place, b: Place, product: Register) {
        match (constant_int(b), b) {
            (Some(factor), _) => match i32::try_from(factor) {
                Ok(2) => {
                    self.mov(Place::Register(product), a);
                    emit!(self.asm; add Rq(product), Rq(product));
                }
                Ok(factor) => {
                    let a = self.in_register(a, SCRATCH);
                    emit!(self.asm; imul Rq(product), Rq(a), factor);
                }
                Err(_) => {
                    self.load_bits(SCRATCH, factor as u64);
                    self.multiply_scratch(a, product);
                }
            },
            (None, _) => {
                // One of the two is a constant only in dead code, and then it is the one loaded.
                let (loaded, other) = if matches!(b, Place::Constant(_)) { (b, a) } else { (a, b) };
                self.mov(Place::Register(SCRATCH), loaded);
                emit!(self.asm; sar r11, 1);
                self.multiply_scratch(other, product);
            }
        }
    }

    fn multiply_scratch(&mut self, factor: Place, product: Register) {
        match factor {
            Place::Register(factor) => emit!(self.asm; imul r11, Rq(factor)),
            Place::Slot(slot) => emit!(self.asm; imul r11, [rsp + bytes(slot)]),
            _ => {
                // Two constants whose product overflows: the red zone holds one.
                emit!(self.asm; mov [rsp - 8], r11);
                self.mov(Place::Register(SCRATCH), factor);
                emit!(self.asm; imul r11, [rsp - 8]);
            }
        }
        self.mov(Place::Register(product), Place::Register(SCRATCH));
    }

    pub(super) fn shift_right(&mut self, value: Place, shift: u8, output: Register) {
        self.mov(Place::Register(output), value);
        emit!(self.asm; sar Rq(output), shift as i8; and Rq(output), BYTE -2);
    }

    /// Puts in the scratch register a value whose shift rounds toward zero.
    fn bias_toward_zero(&mut self, dividend: Register, shift: u8) {
        emit!(self.asm
            ; lea r11, [Rq(dividend) + (2 << shift) - 1]
            ; test Rq(dividend), Rq(dividend)
            ; cmovns r11, Rq(dividend)
        );
    }

    /// Puts in `rdx` the untagged quotient by a constant of at least two, by multiplying with its
    /// reciprocal as Granlund and Montgomery describe. The dividend's 63 bits let that fit a word.
    fn divide_by_constant(&mut self, dividend: Register, divisor: u64) {
        let bits = (divisor - 1).ilog2() + 1;
        self.load_bits(RAX, ((1_u128 << (62 + bits)) / u128::from(divisor) + 1) as u64);
        emit!(self.asm
            ; imul Rq(dividend)
            ; mov rax, Rq(dividend)
            ; sar rdx, (bits - 1) as i8
            ; sar rax, 63
            ; sub rdx, rax
        );
    }

    /// Leaves the untagged quotient in `rax`, and the tagged remainder in `rdx`.
    fn divide_by_register(&mut self, dividend: Register, divisor: Register) {
        emit!(self.asm; mov rax, Rq(dividend); cqo; idiv Rq(divisor));
    }

    fn divide(&mut self, dividend: Register, divisor: Place, output: Register) {
        match (constant_int(divisor), constant_int(divisor).and_then(power_of_two)) {
            (_, Some(shift)) => {
                self.bias_toward_zero(dividend, shift);
                self.shift_right(Place::Register(SCRATCH), shift, output);
            }
            (Some(divisor), _) => {
                self.divide_by_constant(dividend, divisor.unsigned_abs());
                if divisor < 0 {
                    emit!(self.asm; neg rdx);
                }
                emit!(self.asm; lea Rq(output), [rdx + rdx]);
            }
            (None, _) => {
                self.divide_by_register(dividend, register(divisor));
                emit!(self.asm; lea Rq(output), [rax + rax]);
            }
        }
    }

    fn remainder(&mut self, dividend: Register, divisor: Place, output: Register) {
        match (constant_int(divisor), constant_int(divisor).and_then(power_of_two)) {
            (_, Some(shift)) => {
                self.bias_toward_zero(dividend, shift);
                emit!(self.asm; and r11, -(2 << shift));
            }
            (Some(divisor), _) => {
                self.divide_by_constant(dividend, divisor.unsigned_abs());
                self.load_bits(SCRATCH, divisor.unsigned_abs() << 1);
                emit!(self.asm; imul r11, rdx);
            }
            (None, _) => {
                self.divide_by_register(dividend, register(divisor));
                return self.mov(Place::Register(output), Place::Register(RDX));
            }
        }
        self.mov(Place::Register(output), Place::Register(dividend));
        emit!(self.asm; sub Rq(output), r11);
    }

    pub(super) fn float_arithmetic(
        &mut self,
        operation: Arithmetic,
        inputs: &[Place],
        output: Register,
    ) {
        // The allocator gives the result the second input's register only if that is the first too.
        let (b, to) = (xmm(self.in_register(inputs[1], FLOAT_SCRATCH)), xmm(output));
        self.mov(Place::Register(output), inputs[0]);
        match operation {
            Arithmetic::Add => emit!(self.asm; addsd Rx(to), Rx(b)),
            Arithmetic::Subtract => emit!(self.asm; subsd Rx(to), Rx(b)),
            Arithmetic::Multiply => emit!(self.asm; mulsd Rx(to), Rx(b)),
            Arithmetic::Divide => emit!(self.asm; divsd Rx(to), Rx(b)),
            Arithmetic::Remainder => unreachable!("a Rust function computes it"),
        }
    }

    pub(super) fn int_to_float(&mut self, int: Place, output: Register) {
        self.mov(Place::Register(SCRATCH), int);
        emit!(self.asm; sar r11, 1; xorps Rx(xmm(output)), Rx(xmm(output)); cvtsi2sd Rx(xmm(output)), r11);
    }
}
