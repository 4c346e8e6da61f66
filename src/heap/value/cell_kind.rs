//! The kinds of cell, and the one table that describes them to the collector.
//!
//! Nothing here has a default, so a new kind does not compile until it is fully described.

#![deny(clippy::wildcard_enum_match_arm)]

use super::coroutine::Coroutine;
use dashu_int::IBig;

use super::cell::{CellRef, layout};
use super::kind::Kinds;
use super::number;
use crate::arena::discard;
use crate::heap::host::foreign::Foreign;
use crate::heap::host::view::View;
use crate::heap::object::dictionary::Dictionary;

/// What a cell is. Its number is the `ShapeId` in the header, which machine code compares.
#[derive(Clone, Copy)]
pub(in crate::heap) enum CellKind {
    /// Length and hash, then the bytes.
    String,
    /// Length, left, right. Once it is flattened, left is the text and right is the hole.
    Rope,
    /// Code, then the captured variables.
    Function,
    /// The name of a function that has no code yet.
    UndefinedFunction,
    /// An integer that does not fit an `i64`.
    BigInt,
    /// One that does, but does not fit in a word.
    WideInt,
    /// A float that does not fit in a word.
    Float,
    /// Rust data.
    Foreign,
    /// The parts of a view of the host's data.
    View,
    /// Length, then the values.
    Tuple,
    Coroutine,
    /// A variable that a closure has captured.
    Variable,
    /// Capacity, overflow properties, dictionary, sparse elements, then the dense elements.
    Vector,
    Dictionary,
    /// Free memory in old space. It may be a header alone.
    Gap,
    /// A nursery cell that has been copied, with the copy's address.
    Forwarded,
    /// Its vector, then the inline properties. This stays last: every higher number is also the
    /// shape of an object.
    Object,
}

/// All that the collector needs to know about one kind of cell.
#[derive(Clone, Copy)]
pub(in crate::heap) struct Description {
    /// What guards take such a cell for.
    pub(in crate::heap) kinds: Kinds,
    /// The words that every such cell has, the header included.
    pub(super) fixed_words: usize,
    pub(super) tail: Tail,
    /// The words from this one to the end hold values. `None` if no word does.
    pub(super) first_value: Option<usize>,
    pub(in crate::heap) also_traces: AlsoTraces,
    pub(super) rust_data: Option<RustData>,
}

/// The part of a cell whose size varies, and so where to read that size.
#[derive(Clone, Copy)]
pub(super) enum Tail {
    None,
    /// Counted by the header's `room`.
    InlineProperties,
    /// Counted by the header's `extra`.
    Captures,
    /// Counted by a vector's capacity, or a tuple's length.
    Elements,
    /// Counted by the string's length, in bytes.
    Bytes,
    /// Counted by the upper half of the header.
    FreeWords,
}

/// What a cell keeps alive besides the values in its words.
#[derive(Clone, Copy)]
pub(in crate::heap) enum AlsoTraces {
    Nothing,
    Shape,
    Code,
    DictionaryEntries,
    SuspendedFrames,
    HeldHandles,
}

/// For a cell whose payload is a Rust value.
#[derive(Clone, Copy)]
pub(super) struct RustData {
    /// The memory outside the cell that the value keeps alive.
    pub(super) owned_bytes: fn(CellRef) -> usize,
    /// The cell must be of the described kind, be dead, and not have been finalized.
    pub(super) destructor: unsafe fn(CellRef),
}

/// Indexed by a kind's number.
const DESCRIPTIONS: [Description; CellKind::ALL.len()] = {
    let mut table = [CellKind::Object.describe(); CellKind::ALL.len()];
    let mut number = 0;
    while number < table.len() {
        assert!(CellKind::ALL[number] as usize == number);
        table[number] = CellKind::ALL[number].describe();
        number += 1;
    }
    table
};

impl Description {
    /// For the cells whose header has the shape with this number.
    #[inline]
    pub(in crate::heap) fn of(shape_number: u32) -> &'static Self {
        &DESCRIPTIONS[shape_number.min(CellKind::Object as u32) as usize]
    }
}

impl CellKind {
    const ALL: [Self; Self::Object as usize + 1] = [
        Self::String,
        Self::Rope,
        Self::Function,
        Self::UndefinedFunction,
        Self::BigInt,
        Self::WideInt,
        Self::Float,
        Self::Foreign,
        Self::View,
        Self::Tuple,
        Self::Coroutine,
        Self::Variable,
        Self::Vector,
        Self::Dictionary,
        Self::Gap,
        Self::Forwarded,
        Self::Object,
    ];

    pub(in crate::heap) const fn describe(self) -> Description {
        match self {
            Self::String => Description {
                kinds: Kinds::STRING,
                fixed_words: layout::STRING_BYTES,
                tail: Tail::Bytes,
                first_value: None,
                also_traces: AlsoTraces::Nothing,
                rust_data: None,
            },
            Self::Rope => Description {
                kinds: Kinds::STRING,
                fixed_words: layout::ROPE_RIGHT + 1,
                tail: Tail::None,
                first_value: Some(layout::ROPE_LEFT),
                also_traces: AlsoTraces::Nothing,
                rust_data: None,
            },
            Self::Function => Description {
                kinds: Kinds::FUNCTION,
                fixed_words: layout::FUNCTION_CAPTURES,
                tail: Tail::Captures,
                first_value: Some(layout::FUNCTION_CAPTURES),
                also_traces: AlsoTraces::Code,
                rust_data: None,
            },
            Self::UndefinedFunction => Description {
                kinds: Kinds::UNDEFINED_FUNCTION,
                fixed_words: layout::PAYLOAD + 1,
                tail: Tail::None,
                first_value: Some(layout::PAYLOAD),
                also_traces: AlsoTraces::Nothing,
                rust_data: None,
            },
            Self::BigInt => Description {
                kinds: Kinds::HUGE_INT,
                fixed_words: CellRef::owner_size::<IBig>(),
                tail: Tail::None,
                first_value: None,
                also_traces: AlsoTraces::Nothing,
                rust_data: Some(RustData {
                    owned_bytes: |cell| cell.word().as_huge_int().map_or(0, number::owned_bytes),
                    destructor: drop_payload::<IBig>,
                }),
            },
            Self::WideInt => Description {
                kinds: Kinds::WIDE_INT,
                fixed_words: layout::PAYLOAD + 1,
                tail: Tail::None,
                first_value: None,
                also_traces: AlsoTraces::Nothing,
                rust_data: None,
            },
            Self::Float => Description {
                kinds: Kinds::FLOAT,
                fixed_words: layout::PAYLOAD + 1,
                tail: Tail::None,
                first_value: None,
                also_traces: AlsoTraces::Nothing,
                rust_data: None,
            },
            Self::Foreign => Description {
                kinds: Kinds::FOREIGN,
                fixed_words: CellRef::owner_size::<Foreign>(),
                tail: Tail::None,
                first_value: None,
                also_traces: AlsoTraces::HeldHandles,
                rust_data: Some(RustData {
                    owned_bytes: |cell| cell.word().foreign_bytes(),
                    destructor: drop_foreign,
                }),
            },
            Self::View => Description {
                kinds: Kinds::FOREIGN,
                fixed_words: 1 + View::PARTS,
                tail: Tail::None,
                first_value: Some(1),
                also_traces: AlsoTraces::Nothing,
                rust_data: None,
            },
            Self::Tuple => Description {
                kinds: Kinds::TUPLE,
                fixed_words: layout::TUPLE_VALUES,
                tail: Tail::Elements,
                first_value: Some(layout::TUPLE_VALUES),
                also_traces: AlsoTraces::Nothing,
                rust_data: None,
            },
            Self::Coroutine => Description {
                kinds: Kinds::COROUTINE,
                fixed_words: CellRef::owner_size::<Coroutine>(),
                tail: Tail::None,
                first_value: None,
                also_traces: AlsoTraces::SuspendedFrames,
                rust_data: Some(RustData {
                    owned_bytes: |cell| cell.word().as_coroutine().map_or(0, |it| it.owned_bytes()),
                    destructor: drop_payload::<Coroutine>,
                }),
            },
            Self::Variable => Description {
                kinds: Kinds::INTERNAL,
                fixed_words: layout::PAYLOAD + 1,
                tail: Tail::None,
                first_value: Some(layout::PAYLOAD),
                also_traces: AlsoTraces::Nothing,
                rust_data: None,
            },
            Self::Vector => Description {
                kinds: Kinds::INTERNAL,
                fixed_words: layout::VECTOR_ELEMENTS,
                tail: Tail::Elements,
                first_value: Some(layout::VECTOR_OVERFLOW),
                also_traces: AlsoTraces::Nothing,
                rust_data: None,
            },
            Self::Dictionary => Description {
                kinds: Kinds::INTERNAL,
                fixed_words: CellRef::owner_size::<Dictionary>(),
                tail: Tail::None,
                first_value: None,
                also_traces: AlsoTraces::DictionaryEntries,
                rust_data: Some(RustData {
                    owned_bytes: |cell| {
                        cell.word().as_dictionary().map_or(0, |dictionary| dictionary.owned_bytes())
                    },
                    destructor: drop_payload::<Dictionary>,
                }),
            },
            Self::Gap => Description {
                kinds: Kinds::INTERNAL,
                fixed_words: 0,
                tail: Tail::FreeWords,
                first_value: None,
                also_traces: AlsoTraces::Nothing,
                rust_data: None,
            },
            Self::Forwarded => Description {
                kinds: Kinds::INTERNAL,
                fixed_words: layout::PAYLOAD + 1,
                tail: Tail::None,
                first_value: None,
                also_traces: AlsoTraces::Nothing,
                rust_data: None,
            },
            Self::Object => Description {
                kinds: Kinds::OBJECT,
                fixed_words: layout::OBJECT_SLOTS,
                tail: Tail::InlineProperties,
                first_value: Some(layout::OBJECT_VECTOR),
                also_traces: AlsoTraces::Shape,
                rust_data: None,
            },
        }
    }
}

/// # Safety
/// The cell's payload must be a `T`, which is never used again.
unsafe fn drop_payload<T>(cell: CellRef) {
    // SAFETY: passed on to the caller.
    unsafe { cell.place::<T>(layout::PAYLOAD).drop_in_place() }
}

/// The host's destructor may panic, which must not stop a collection halfway.
///
/// # Safety
/// The cell's payload must be a `Foreign`, which is never used again.
unsafe fn drop_foreign(cell: CellRef) {
    // SAFETY: passed on to the caller.
    discard(unsafe { cell.place::<Foreign>(layout::PAYLOAD).read() });
}
