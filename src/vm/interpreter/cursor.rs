//! What the dispatch loop reads and writes of the top frame.
//!
//! The loop keeps the top frame's instruction and registers in raw pointers. They are sound because:
//!
//! - lowering keeps every register below the frame size and every jump within the code, and ends
//!   the code with a return. `Bytecode::verify_bounds` checks that, and `quicken` checks the registers
//!   of each instruction that it writes;
//! - the stack has registers for every frame, and the loop reloads both pointers after anything
//!   that can push a frame, collect, or run guest code;
//! - an instruction's `wide` field holds what `quicken` or `general` put there for its opcode, and
//!   the body keeps that alive for as long as the instruction is not rewritten.

use std::cell::Cell;
use std::rc::Rc;

use crate::arena::Pinned;
use crate::bytecode::{Opcode, Packed, Pc};
use crate::calls::{Body, Case};
use crate::heap::{Arithmetic, ShapeId, Word};

/// The top frame, in machine registers.
#[derive(Clone, Copy)]
pub(super) struct Cursor {
    pub(super) instruction: *const Cell<Packed>,
    pub(super) registers: *mut Word,
}

impl Cursor {
    /// Fixes where in a cache line the code that follows lies. Where the jump to each opcode straddles two,
    /// programs take up to a fifth longer. The padding keeps that jump within one in a release build, so look at
    /// its address in `perf annotate` after a change to `dispatch`.
    #[inline(always)]
    pub(super) fn align_dispatch(self) {
        #[cfg(all(target_arch = "x86_64", not(miri)))]
        // SAFETY: this is only padding. The operands keep their own computation before it.
        unsafe {
            std::arch::asm!(
                ".p2align 6 /* {} {} */",
                ".nops 32",
                in(reg) self.instruction,
                in(reg) self.registers,
                options(nostack, preserves_flags),
            );
        }
    }

    #[inline(always)]
    pub(super) fn packed<'a>(self) -> &'a Packed {
        // SAFETY: see the module's comment. No reference is used after its instruction is rewritten.
        unsafe { &*self.instruction.cast() }
    }

    #[inline(always)]
    pub(super) fn pc_in(self, body: &Body) -> Pc {
        (self.instruction.addr() - body.code.as_ptr().addr()) / size_of::<Packed>()
    }

    /// Whether the running instruction, which is an operation, is a tail call.
    #[inline(always)]
    pub(super) fn is_before_tail_return(mut self) -> bool {
        self.advance(1);
        self.packed().opcode == Opcode::TailReturn
    }

    /// For a `Return`.
    #[inline(always)]
    pub(super) fn note_tuple(self) {
        // SAFETY: see the module's comment.
        unsafe { &*self.instruction }.update(Packed::after_returning_tuple);
    }

    /// Adds one to the low or the high half of `wide`.
    #[inline(always)]
    fn count(self, is_high: bool) {
        // SAFETY: see the module's comment.
        let halves =
            unsafe { &mut *(&raw mut (*(*self.instruction).as_ptr()).wide).cast::<[u32; 2]>() };
        let half = &mut halves[usize::from(is_high == cfg!(target_endian = "little"))];
        *half = half.wrapping_add(1);
    }

    /// Counts a back edge's turn. It writes all of `wide`, since reading more than was just written
    /// would stall.
    #[inline(always)]
    pub(super) fn count_turn(self) {
        // SAFETY: see the module's comment.
        let wide = unsafe { &mut (*(*self.instruction).as_ptr()).wide };
        *wide = wide.wrapping_add(1);
    }

    #[inline(always)]
    pub(super) fn get(self, register: u16) -> Word {
        // SAFETY: see the module's comment.
        unsafe { self.registers.add(register.into()).read() }
    }

    #[inline(always)]
    pub(super) fn set(self, register: u16, value: Word) {
        // SAFETY: see the module's comment.
        unsafe { self.registers.add(register.into()).write(value) }
    }

    #[inline(always)]
    pub(super) fn b(self) -> Word {
        self.get(self.packed().b)
    }

    #[inline(always)]
    pub(super) fn c(self) -> Word {
        self.get(self.packed().c)
    }

    #[inline(always)]
    pub(super) fn word(self) -> Word {
        // SAFETY: see the module's comment.
        unsafe { Word::from_bits(self.packed().wide) }
    }

    #[inline(always)]
    pub(super) fn record<T>(self) -> Pinned<T> {
        // SAFETY: see the module's comment.
        unsafe { Pinned::from_address(self.packed().wide as usize) }
    }

    #[inline(always)]
    pub(super) fn cases<'a>(self) -> &'a [Rc<Case>] {
        let first = std::ptr::with_exposed_provenance(self.packed().wide as usize);
        // SAFETY: see the module's comment.
        unsafe { std::slice::from_raw_parts(first, self.packed().small.into()) }
    }

    #[inline(always)]
    pub(super) fn shape(self) -> ShapeId {
        ShapeId::from_bits(self.packed().wide as u32)
    }

    #[inline(always)]
    pub(super) fn advance(&mut self, offset: isize) {
        self.instruction = self.instruction.wrapping_offset(offset);
    }

    /// Stores the instruction's result and moves on.
    #[inline(always)]
    pub(super) fn finish(&mut self, result: Word) {
        self.set(self.packed().a, result);
        self.advance(1);
        // LLVM does not merge assembly. Without it the opcodes share these lines, and take up to three jumps to the next.
        #[cfg(all(target_arch = "x86_64", not(miri)))]
        // SAFETY: it is empty.
        unsafe {
            std::arch::asm!("/* {} */", in(reg) self.instruction.addr(), options(nomem, nostack, preserves_flags));
        }
    }

    #[inline(always)]
    pub(super) fn branch(&mut self, jumps: bool) {
        if jumps {
            self.count(true);
            self.advance(self.packed().offset());
        } else {
            self.count(false);
            self.advance(1);
        }
    }

    /// Runs the moves that follow, such as those of a call's arguments, with no dispatch.
    #[inline(always)]
    pub(super) fn finish_moves(&mut self) {
        while self.packed().opcode == Opcode::Move {
            self.finish(self.b());
        }
    }

    /// Takes the running instruction, which is a `Branch`.
    #[inline(always)]
    pub(super) fn take_branch(&mut self) {
        self.branch(self.get(self.packed().a).is_truthy() == (self.packed().small != 0));
    }

    /// Takes a branch that follows, with no dispatch.
    #[inline(always)]
    pub(super) fn finish_branch(&mut self) {
        if self.packed().opcode == Opcode::Branch {
            self.take_branch();
        }
    }

    /// Runs a division and the two instructions after it, unless one has changed or would fail.
    #[inline(always)]
    pub(super) fn finish_remainder(&mut self, divisor: Word, multiply: Opcode) -> bool {
        let [second, third] = [1, 2].map(|offset| {
            Self { instruction: self.instruction.wrapping_add(offset), ..*self }.packed()
        });
        let is_intact = second.opcode == multiply && third.opcode == Opcode::SubtractInts;
        // A positive divisor needs none of the checks for overflow.
        let applies = is_intact && divisor.bits() as i64 > 0;
        let results = applies.then(|| {
            self.on_ints(Arithmetic::Divide, divisor)
                .zip(self.on_ints(Arithmetic::Remainder, divisor))
        });
        let Some((quotient, rest)) = results.flatten() else { return false };
        let product = Word::from_doubled(self.b().bits() as i64 - rest.bits() as i64);
        self.set(self.packed().a, quotient);
        self.set(second.a, product);
        self.advance(2);
        self.finish(rest);
        true
    }
}
