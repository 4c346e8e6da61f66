//! Functions, and the variables that closures capture.

use crate::arena::Pinned;
use crate::heap::{CellRef, Heap, ShapeId, StringRef, Word, layout};

/// The address of a function's call target, which is opaque to the heap.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct CodeRef(usize);

/// Lets `calls` name the type behind a [`CodeRef`] without `heap` importing it.
pub(crate) trait Code {
    type Record;
    /// What an activation runs, which suspended frames must keep alive.
    type Body;
}

type Record = <CodeRef as Code>::Record;
pub(in crate::heap) type BodyRef = Pinned<<CodeRef as Code>::Body>;

/// What a captured variable has in its header, where an object has its room.
#[derive(Clone, Copy)]
enum Finality {
    None,
    /// Its language has promised that a value other than null stays.
    Promised,
    Assumed,
}

impl CellRef {
    #[inline]
    pub(crate) fn variable_header(is_final: bool) -> u64 {
        Self::header(
            ShapeId::VARIABLE,
            if is_final { Finality::Promised } else { Finality::None } as u8,
            0,
        )
    }

    fn set_finality(self, finality: Finality) {
        let shift = 8 * layout::ROOM_BYTE;
        // SAFETY: this byte says nothing of a variable's size or contents.
        unsafe {
            self.set_header(self.header_bits() & !(0xff << shift) | (finality as u64) << shift)
        }
    }
}

impl CodeRef {
    #[inline]
    pub(crate) fn to(record: Pinned<Record>) -> Self {
        Self(record.address())
    }

    #[inline]
    pub(crate) fn record(self) -> Pinned<Record> {
        // SAFETY: the address is that of such a record, and whatever holds a `CodeRef` traces it.
        unsafe { Pinned::from_address(self.0) }
    }

    pub(crate) fn address(self) -> usize {
        self.0
    }
}

impl std::fmt::Debug for CodeRef {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("_")
    }
}

/// A function that has code.
#[derive(Clone, Copy)]
pub(crate) struct FunctionRef(CellRef);

impl Word {
    #[inline]
    pub(crate) fn as_function(self) -> Option<FunctionRef> {
        self.as_cell_of(ShapeId::FUNCTION).map(FunctionRef)
    }

    pub(crate) fn undefined_function_name(self) -> Option<StringRef> {
        // SAFETY: such a cell holds its name.
        unsafe { self.as_cell_of(ShapeId::UNDEFINED_FUNCTION)?.get(layout::PAYLOAD) }.as_string()
    }

    pub(crate) fn is_variable(self) -> bool {
        self.as_cell_of(ShapeId::VARIABLE).is_some()
    }

    /// The value of a captured variable.
    #[inline]
    pub(crate) fn variable_value(self) -> Word {
        // SAFETY: such a cell holds one value.
        unsafe { self.expect_variable().get(layout::PAYLOAD) }
    }

    /// The value of a final variable that has got it, which machine code may hold from now on.
    pub(crate) fn assume_final_value(self) -> Option<Word> {
        let cell = self
            .as_cell_of(ShapeId::VARIABLE)
            .filter(|cell| cell.room() != Finality::None as u8)?;
        let value =
            Some(self.variable_value()).filter(|&it| it != Self::NULL && it != Self::HOLE)?;
        cell.set_finality(Finality::Assumed);
        Some(value)
    }

    /// Lets a variable be set from now on. Returns whether machine code may hold its value.
    pub(crate) fn end_finality(self) -> bool {
        let was = self.expect_variable().room();
        self.expect_variable().set_finality(Finality::None);
        was == Finality::Assumed as u8
    }

    #[inline]
    fn expect_variable(self) -> CellRef {
        self.as_cell_of(ShapeId::VARIABLE).expect("lowering keeps captured variables in cells")
    }

    fn redefine(self, code: CodeRef) {
        let is_function = |cell: &CellRef| {
            matches!(cell.shape(), ShapeId::FUNCTION | ShapeId::UNDEFINED_FUNCTION)
        };
        let cell = self.as_cell().filter(is_function).filter(|cell| cell.extra() == 0);
        let cell = cell.expect("a named function captures nothing");
        // SAFETY: both kinds have two words when nothing is captured.
        unsafe {
            cell.set_shape(ShapeId::FUNCTION);
            cell.place::<usize>(layout::FUNCTION_CODE).write(code.0);
        }
    }
}

impl FunctionRef {
    #[inline]
    pub(crate) fn code(self) -> CodeRef {
        // SAFETY: every function has this word.
        CodeRef(unsafe { self.0.place::<usize>(layout::FUNCTION_CODE).read() })
    }

    /// The slice is good until the next safepoint, or until a capture is set.
    #[inline]
    pub(crate) fn captures<'a>(self) -> &'a [Word] {
        let (first, count) = (self.0.place(layout::FUNCTION_CAPTURES), self.0.extra().into());
        // SAFETY: the header counts the captures, which only `Heap::set_capture` changes.
        unsafe { std::slice::from_raw_parts(first, count) }
    }
}

impl Heap {
    pub(crate) fn closure(&mut self, code: CodeRef, captures: &[Word]) -> Word {
        let count = u16::try_from(captures.len()).expect("the builder limits captures");
        let header = CellRef::header(ShapeId::FUNCTION, 0, count);
        let cell = self.allocate(header, layout::FUNCTION_CAPTURES + captures.len());
        // SAFETY: the cell is new and was sized for these.
        unsafe {
            cell.place::<usize>(layout::FUNCTION_CODE).write(code.0);
            let first = cell.place::<Word>(layout::FUNCTION_CAPTURES);
            first.copy_from_nonoverlapping(captures.as_ptr(), captures.len());
        }
        cell.word()
    }

    /// Makes a function share another variable. The caller must invalidate the machine code that takes
    /// its captures for constants.
    pub(crate) fn set_capture(&mut self, function: FunctionRef, index: usize, variable: Word) {
        assert!(index < function.captures().len() && variable.is_variable());
        // SAFETY: just checked.
        unsafe { self.store(function.0, layout::FUNCTION_CAPTURES + index, variable) }
    }

    /// Gives new code to a function that captures nothing, defined or not.
    pub(crate) fn redefine(&mut self, function: Word, code: CodeRef) {
        function.redefine(code);
        if let Some(cell) = function.as_cell().filter(|_| self.is_marking()) {
            self.remember(cell);
        }
    }

    /// A function in old space that has no code yet.
    pub(crate) fn undefined_function(&mut self, name: &str) -> Word {
        let name = self.intern(name);
        let cell = self.allocate_old(CellRef::header(ShapeId::UNDEFINED_FUNCTION, 0, 0), 2);
        // SAFETY: the cell has this word, and a symbol is old.
        unsafe { cell.initialize(layout::PAYLOAD, name) };
        cell.word()
    }

    pub(crate) fn variable(&mut self, value: Word, is_final: bool) -> Word {
        let cell = self.allocate(CellRef::variable_header(is_final), 2);
        // SAFETY: the cell is new and has this word.
        unsafe { cell.initialize(layout::PAYLOAD, value) };
        cell.word()
    }

    #[inline]
    pub(crate) fn set_variable(&mut self, variable: Word, value: Word) {
        // SAFETY: such a cell holds one value.
        unsafe { self.store(variable.expect_variable(), layout::PAYLOAD, value) }
    }
}
