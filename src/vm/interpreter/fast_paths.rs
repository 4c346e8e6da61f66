//! What the quickened opcodes check and compute. `None` sends one to the general path.

use std::rc::Rc;

use super::cursor::Cursor;
use crate::arena::Pinned;
use crate::bytecode::Opcode;
use crate::calls::{Case, Target};
use crate::heap::{Arithmetic, ObjectRef, Word};
use crate::nodes::Step;
use crate::world::SHORT_TEXT_BYTES;

impl Cursor {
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

    #[inline(always)]
    pub(super) fn is_less(self) -> Option<bool> {
        self.ints().map(|(a, b)| a < b)
    }

    #[inline(always)]
    pub(super) fn is_at_most(self) -> Option<bool> {
        self.ints().map(|(a, b)| a <= b)
    }

    #[inline(always)]
    pub(super) fn is_above_wide(self) -> Option<bool> {
        self.int_and_wide().map(|(a, b)| a > b)
    }

    /// Whether the branch that follows jumps, if this is one of the tests that end a rising loop.
    #[inline(always)]
    pub(super) fn loop_test(self) -> Option<bool> {
        match self.packed().opcode {
            Opcode::BranchAtMost => self.is_at_most(),
            Opcode::BranchLess => self.is_less(),
            Opcode::BranchGreaterWord => self.is_above_wide(),
            _ => None,
        }
    }

    /// The target to call through the case in `wide`, if `b` is the function that it pins.
    #[inline(always)]
    pub(super) fn pinned_target(self) -> Option<Pinned<Target>> {
        let case = self.record::<Case>();
        (self.b() == case.cached.first()?.get()).then(|| site_target(&case, self.b()))?
    }

    /// Whether `b` and `c` are the same, or with `small` not, if `c` has one of the kinds in `wide`
    /// and `b` is no undefined function.
    #[inline(always)]
    pub(super) fn same(self) -> Option<bool> {
        let applies = self.c().kinds().bits() & self.packed().wide as u16 != 0
            && self.b().undefined_function_name().is_none();
        applies.then(|| (self.b() == self.c()) != (self.packed().small != 0))
    }

    /// Ropes and long strings are left to the general path, which charges for them.
    #[inline]
    pub(super) fn equal_strings(self, second: Word) -> Option<Word> {
        let (a, b) = (self.b().as_string()?, second.as_string()?);
        if b.len() > SHORT_TEXT_BYTES {
            return None;
        }
        let are_equal = a.equals(b)?;
        Some(Word::bool(are_equal != (self.packed().small != 0)))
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
        self.b().as_object()?.vector().element_at(key)?.present()
    }
}

/// The target to call through the case's site, if `function` has the code that the site expects.
#[inline(always)]
pub(super) fn site_target(case: &Case, function: Word) -> Option<Pinned<Target>> {
    let site = case.site.as_ref()?;
    (function.as_function()?.code() == site.original.code()).then(|| {
        site.calls.update(|calls| calls + 1);
        site.current.get()
    })
}

#[inline]
pub(super) fn field_by_shape(cases: &[Rc<Case>], object: Word) -> Option<Word> {
    let object = object.as_object()?;
    let case = cases.iter().find(|case| case.shape == object.shape())?;
    let &Step::Field(_, slot) = case.recipe.steps.last()? else { return None };
    case.hits.update(|hits| hits + 1);
    Some(object.field(slot))
}

#[inline]
pub(super) fn target_by_function(cases: &[Rc<Case>], function: Word) -> Option<Pinned<Target>> {
    let case = cases.iter().find(|case| case.cached[0].get() == function)?;
    case.site.as_ref().filter(|site| !site.is_watched.get())?;
    site_target(case, function).inspect(|_| case.hits.update(|hits| hits + 1))
}
