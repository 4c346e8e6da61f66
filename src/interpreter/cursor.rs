//! What the dispatch loop reads and writes of the top frame.
//!
//! The loop keeps the top frame's instruction and registers in raw pointers. They are sound because:
//!
//! - lowering keeps every register below the frame size and every jump within the code, and ends
//!   the code with a return (`bytecode::verify`);
//! - the stack has registers for every frame, and the loop reloads both pointers after anything
//!   that can push a frame, collect, or run guest code;
//! - an instruction's `wide` field holds what `quicken` or `general` put there for its opcode, and
//!   the body keeps that alive for as long as the instruction is not rewritten.

use std::cell::Cell;
use std::rc::Rc;

use crate::bytecode::{Opcode, Packed};
use crate::calls::Case;
use crate::heap::{Arithmetic, ObjectRef, Pinned, ShapeId, Word};

/// The top frame, in machine registers.
#[derive(Clone, Copy)]
pub(super) struct Cursor {
    pub(super) instruction: *const Cell<Packed>,
    pub(super) registers: *mut Word,
}

impl Cursor {
    #[inline(always)]
    pub(super) fn packed<'a>(self) -> &'a Packed {
        // SAFETY: see the module's comment. No reference is used after its instruction is rewritten.
        unsafe { &*self.instruction.cast() }
    }

    /// Adds one to the low or the high half of `wide`.
    #[inline(always)]
    pub(super) fn count(self, is_high: bool) {
        // SAFETY: see the module's comment.
        let halves =
            unsafe { &mut *(&raw mut (*(*self.instruction).as_ptr()).wide).cast::<[u32; 2]>() };
        let half = &mut halves[usize::from(is_high == cfg!(target_endian = "little"))];
        *half = half.wrapping_add(1);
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

    /// `b` and `c`, still tagged, if they are integers.
    #[inline(always)]
    pub(super) fn ints(self) -> Option<(i64, i64)> {
        self.int_and(self.c())
    }

    #[inline(always)]
    fn int_and(self, second: Word) -> Option<(i64, i64)> {
        let (a, b) = (self.b().bits() as i64, second.bits() as i64);
        ((a | b) & 1 == 0).then_some((a, b))
    }

    /// The same for `b` and `wide`, which need not be a word.
    #[inline(always)]
    pub(super) fn int_and_wide(self) -> Option<(i64, i64)> {
        self.b().is_int().then(|| (self.b().bits() as i64, self.packed().wide as i64))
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

    /// Whether `b` and `c` are the same, or with `small` not, if `c` has one of the kinds in `wide`.
    #[inline(always)]
    pub(super) fn same(self) -> Option<bool> {
        let applies = self.c().kinds().bits() & self.packed().wide as u16 != 0;
        applies.then(|| (self.b() == self.c()) != (self.packed().small != 0))
    }

    /// Ropes are left to the general path, since flattening one allocates.
    #[inline]
    pub(super) fn equal_strings(self, second: Word) -> Option<Word> {
        let (a, b) = (self.b().as_string()?.flat_text()?, second.as_string()?.flat_text()?);
        Some(Word::bool((a == b) != (self.packed().small != 0)))
    }

    /// The object `b` and the integer `c`, if that key is not a dense one or `small` allows those.
    #[inline(always)]
    pub(super) fn sparse_key(self) -> Option<(ObjectRef, i64)> {
        let (object, key) = (self.b().as_object()?, self.c().as_int()?);
        (!object.vector().covers(key) || self.packed().small != 0).then_some((object, key))
    }

    /// The case in `wide`, if `b` is the function that it pins and has the code that it expects.
    #[inline(always)]
    pub(super) fn pinning_case(self) -> Option<Pinned<Case>> {
        let case = self.record::<Case>();
        (self.b() == case.cached.first()?.get()
            && Some(self.b().as_function()?.code()) == case.code)
            .then_some(case)
    }

    /// Whether the order of two integers is one that the instruction asks for.
    #[inline(always)]
    pub(super) fn compare_ints(self, second: Word) -> Option<bool> {
        let (a, b) = self.int_and(second)?;
        Some(self.packed().small >> (u8::from(a >= b) + u8::from(a > b)) & 1 != 0)
    }

    #[inline(always)]
    pub(super) fn compare_floats(self, second: Word) -> Option<bool> {
        let (a, b) = (self.b().as_immediate_float()?, second.as_immediate_float()?);
        let order = a.partial_cmp(&b).map_or(3, |order| order as i8 + 1);
        Some(self.packed().small >> order & 1 != 0)
    }

    #[inline(always)]
    pub(super) fn on_ints(self, operation: Arithmetic, second: Word) -> Option<Word> {
        let first = self.b();
        ((first.bits() | second.bits()) & 1 == 0).then(|| operation.on_ints(first, second))?
    }

    #[inline(always)]
    pub(super) fn on_floats(self, operation: Arithmetic, second: Word) -> Option<Word> {
        let (a, b) = (self.b().as_immediate_float()?, second.as_immediate_float()?);
        Word::immediate_float(operation.on_floats(a, b))
    }

    #[inline(always)]
    pub(super) fn element(self, key: Word) -> Option<Word> {
        self.b().as_object()?.vector().element(key.as_int()? as usize).present()
    }
}
