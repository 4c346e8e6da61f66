//! The primitives that recipes are made of, and the one table that describes them.

// A forgotten step must not compile: neither one without a row, nor one that nothing can record.
#![deny(clippy::wildcard_enum_match_arm, dead_code)]

use smallvec::SmallVec;

use super::{Native, Reentry, Retains, Test};
use crate::heap::{
    Arithmetic, CodeRef, HostRead, Kinds, Math, PackedInt, ShapeId, Slot, View, ViewPart, Word,
    Wrapping,
};

/// A value in a recipe: the operands come first, then the name if there is one, then the steps.
pub(crate) type Temp = u32;

#[derive(Clone, Debug, PartialEq, Hash)]
pub(crate) enum Step {
    Immediate(Word),
    /// A value that the miss saw, kept by the node's cache.
    Cached(usize),
    /// Declines unless the test comes out as given.
    Guard(Test, [Temp; 2], bool),
    /// Whether the test comes out as given.
    Test(Test, [Temp; 2], bool),
    /// Declines if the result is not a small integer.
    Int(Arithmetic, [Temp; 2]),
    /// On integers of 64 bits. Declines if the operation does not take the second.
    Wrapping(Wrapping, [Temp; 2]),
    /// A bitwise one on small integers.
    Bits(Wrapping, [Temp; 2]),
    Float(Arithmetic, [Temp; 2]),
    /// A function of one float has it as both inputs.
    Math(Math, [Temp; 2]),
    /// Declines unless the float is a small integer.
    FloatToInt(Temp),
    /// Its bits.
    FloatConstant(u64),
    IntToFloat(Temp),
    /// The same, but it declines where [`Word::as_exact_float`] does.
    ExactFloat(Temp),
    Int64ToFloat(Temp),
    NewObject(ShapeId),
    /// A plain object with these elements.
    NewSequence(SmallVec<[Temp; 4]>),
    /// Tells that the object's fields are where this shape has them, whatever its shape is now.
    LastingFields(Temp, ShapeId),
    Field(Temp, Slot),
    /// Object, value.
    SetField([Temp; 2], Slot),
    /// Object, value; from the first shape to the second.
    AddField([Temp; 2], u8, [ShapeId; 2]),
    /// Object, integer. Gives the hole if there is no such element.
    Element([Temp; 2]),
    /// Object, integer, value.
    SetElement([Temp; 3]),
    /// Object, integer. Declines unless that key belongs among the dense elements.
    ExpectDense([Temp; 2]),
    /// Object, and an integer that is known to be such a key.
    ClearElement([Temp; 2]),
    Border(Temp),
    /// Object, cursor. Gives the next cursor, null at the end, or the hole if the search is long.
    Advance([Temp; 2]),
    /// Object, cursor. Each gives null for a place that is vacant.
    KeyAt([Temp; 2]),
    ValueAt([Temp; 2]),
    /// Object, string. Gives the hole if there is no such property.
    Property([Temp; 2]),
    /// Null for the hole, and else its input.
    OrNull(Temp),
    /// Object, string, value.
    SetProperty([Temp; 3]),
    /// These two are the same for a key that goes by its identity.
    Entry([Temp; 2]),
    SetEntry([Temp; 3]),
    StringsEqual([Temp; 2]),
    StringLength(Temp),
    /// String, integer. Declines for an index beyond it, or a rope that has not been flattened.
    Byte([Temp; 2]),
    /// The same.
    PackedInt([Temp; 2], PackedInt),
    /// Declines as those do for the first byte.
    Prefix(Temp),
    /// String, start, length. Declines as those do, and unless the part is short but not empty.
    ShortPart([Temp; 3]),
    Tuple(SmallVec<[Temp; 4]>),
    /// How many values a list has.
    Count(Temp),
    /// One value of a list, or null.
    Pick(Temp, u16),
    /// List, index.
    PickAt([Temp; 2]),
    ClassOf(Temp),
    AssignedClass(Temp),
    /// The code of a coroutine's status.
    Status(Temp),
    ViewPart(Temp, ViewPart),
    /// Its parts.
    NewView([Temp; View::PARTS]),
    /// The heap's stamp.
    Stamp,
    /// On addresses in the host's memory and offsets into it, which cannot overflow.
    Address(Arithmetic, [Temp; 2]),
    /// The address must be one that guards have shown to be good.
    Host(HostRead, Temp),
    /// A string with the short text at such an address. Address, length, and what keeps the text alive.
    HostText([Temp; 3]),
    /// Whether the compiler knows the value. True in the interpreter.
    IsConstant(Temp),
    Native(Native, SmallVec<[Temp; 4]>),
    Reenter(Reentry, SmallVec<[Temp; 4]>),
    /// The function, then the arguments. With code, which a guard has checked, it is direct.
    Call(Option<CodeRef>, SmallVec<[Temp; 4]>),
    /// The function, and the list of its arguments.
    Apply([Temp; 2]),
}

/// All that the recipe's verifier and the collector know of a step.
struct Description {
    /// The kinds that its value can have.
    result: Kinds,
    effect: Effect,
    retains: Retains,
}

#[derive(Clone, Copy, PartialEq)]
enum Effect {
    /// Nobody could tell if it ran twice.
    None,
    /// The same, and it may make its case decline.
    Declines,
    /// It changes no object, but a Rust closure may keep state of its own.
    RunsRust,
    Writes,
    RunsGuestCode,
}

macro_rules! inputs_of {
    ($step:expr, $one:ident $(, $mutable:tt)?) => {
        match $step {
            Step::Immediate(_)
            | Step::Cached(_)
            | Step::FloatConstant(_)
            | Step::NewObject(_)
            | Step::Stamp => &$($mutable)? [],
            Step::IntToFloat(input)
            | Step::ExactFloat(input)
            | Step::Int64ToFloat(input)
            | Step::FloatToInt(input)
            | Step::LastingFields(input, _)
            | Step::Border(input)
            | Step::Status(input)
            | Step::OrNull(input)
            | Step::StringLength(input)
            | Step::Prefix(input)
            | Step::Count(input)
            | Step::Pick(input, _)
            | Step::Field(input, _) | Step::ViewPart(input, _)
            | Step::Host(_, input)
            | Step::ClassOf(input) | Step::AssignedClass(input) | Step::IsConstant(input) => {
                std::slice::$one(input)
            }
            Step::Guard(_, inputs, _)
            | Step::Test(_, inputs, _)
            | Step::Int(_, inputs)
            | Step::Address(_, inputs)
            | Step::Wrapping(_, inputs)
            | Step::Bits(_, inputs)
            | Step::Math(_, inputs)
            | Step::ExpectDense(inputs)
            | Step::ClearElement(inputs)
            | Step::PickAt(inputs)
            | Step::KeyAt(inputs)
            | Step::Advance(inputs)
            | Step::ValueAt(inputs)
            | Step::Byte(inputs) | Step::PackedInt(inputs, _)
            | Step::Apply(inputs)
            | Step::Float(_, inputs)
            | Step::SetField(inputs, _)
            | Step::AddField(inputs, ..)
            | Step::Element(inputs)
            | Step::Property(inputs) | Step::Entry(inputs)
            | Step::StringsEqual(inputs) => inputs,
            Step::SetElement(inputs) | Step::SetProperty(inputs) | Step::SetEntry(inputs) | Step::HostText(inputs) | Step::ShortPart(inputs) => inputs,
            Step::NewView(inputs) => inputs,
            Step::NewSequence(inputs) | Step::Tuple(inputs) => inputs,
            Step::Native(_, inputs) | Step::Reenter(_, inputs) | Step::Call(_, inputs) => inputs,
        }
    };
}

impl Step {
    #[inline(always)]
    fn describe(&self) -> Description {
        use Effect::{Declines, None, RunsGuestCode, RunsRust, Writes};
        use Retains::{Code, Nothing, Shape};
        let (result, effect, retains) = match *self {
            Self::Immediate(word) => (word.kinds(), None, Nothing),
            Self::Cached(_) => (Kinds::ANY, None, Nothing),
            Self::Guard(test, ..) => (Kinds::ANY, Declines, test.retains()),
            Self::Test(test, ..) => (Kinds::BOOL, None, test.retains()),
            Self::Int(..) | Self::FloatToInt(_) | Self::Byte(_) => (Kinds::INT, Declines, Nothing),
            Self::PackedInt(_, PackedInt { size: ..8, .. }) | Self::Prefix(_) => {
                (Kinds::INT, Declines, Nothing)
            }
            Self::ExactFloat(_) => (Kinds::FLOAT, Declines, Nothing),
            Self::ShortPart(_) => (Kinds::STRING, Declines, Nothing),
            Self::Wrapping(..) | Self::PackedInt(..) => (Kinds::INT64, Declines, Nothing),
            Self::Bits(..)
            | Self::Border(_)
            | Self::Status(_)
            | Self::StringLength(_)
            | Self::Count(_) => (Kinds::INT, None, Nothing),
            Self::NewSequence(_) => (Kinds::OBJECT, None, Nothing),
            Self::LastingFields(_, shape) => (Kinds::ANY, None, Shape(shape)),
            Self::ExpectDense(_) => (Kinds::ANY, Declines, Nothing),
            Self::Advance(_) => (Kinds::INT | Kinds::NULL | Kinds::HOLE, None, Nothing),
            Self::Tuple(_) => (Kinds::TUPLE, None, Nothing),
            Self::Pick(..) | Self::PickAt(_) | Self::KeyAt(_) | Self::ValueAt(_) => {
                (Kinds::ANY, None, Nothing)
            }
            Self::Float(..)
            | Self::Math(..)
            | Self::FloatConstant(_)
            | Self::IntToFloat(_)
            | Self::Int64ToFloat(_) => (Kinds::FLOAT, None, Nothing),
            Self::NewObject(shape) => (Kinds::OBJECT, None, Shape(shape)),
            Self::Field(..) | Self::OrNull(_) => (Kinds::ANY, None, Nothing),
            Self::AddField(_, _, [_, shape]) => (Kinds::ANY, Writes, Shape(shape)),
            Self::SetField(..)
            | Self::SetElement(_)
            | Self::ClearElement(_)
            | Self::SetProperty(_)
            | Self::SetEntry(_) => (Kinds::ANY, Writes, Nothing),
            Self::Element(_) | Self::Property(_) | Self::Entry(_) => {
                (Kinds::ANY | Kinds::HOLE, None, Nothing)
            }
            Self::StringsEqual(_) | Self::IsConstant(_) => (Kinds::BOOL, None, Nothing),
            Self::ClassOf(_) | Self::AssignedClass(_) => {
                (Kinds::OBJECT | Kinds::NULL, None, Nothing)
            }
            Self::ViewPart(_, ViewPart::Parent | ViewPart::Step) => (Kinds::ANY, None, Nothing),
            Self::ViewPart(..) | Self::Stamp | Self::Address(..) => (Kinds::INT, None, Nothing),
            Self::NewView(_) => (Kinds::FOREIGN, None, Nothing),
            Self::Host(read, _) => (read.result_kinds(), None, Nothing),
            Self::HostText(_) => (Kinds::STRING, None, Nothing),
            Self::Native(ref native, _) if native.writes => (native.result, Writes, Nothing),
            Self::Native(ref native, _) if native.concatenates => (native.result, None, Nothing),
            Self::Native(ref native, _) => (native.result, RunsRust, Nothing),
            Self::Reenter(..) | Self::Apply(_) => (Kinds::ANY, RunsGuestCode, Nothing),
            Self::Call(code, _) => (Kinds::ANY, RunsGuestCode, code.map_or(Nothing, Code)),
        };
        Description { result, effect, retains }
    }

    pub(crate) fn inputs(&self) -> &[Temp] {
        inputs_of!(self, from_ref)
    }

    pub(super) fn inputs_mut(&mut self) -> &mut [Temp] {
        inputs_of!(self, from_mut, mut)
    }

    pub(super) fn result_kinds(&self) -> Kinds {
        self.describe().result
    }

    pub(super) fn can_decline(&self) -> bool {
        self.describe().effect == Effect::Declines
    }

    /// Whether nobody could tell if it ran twice.
    pub(crate) fn is_repeatable(&self) -> bool {
        matches!(self.describe().effect, Effect::None | Effect::Declines)
    }

    /// Whether the interpreter may leave it out if a later guard fails. Machine code takes it all the same, so one that
    /// adds to a profile must run: otherwise that code could leave there for ever.
    pub(crate) fn can_be_skipped(&self) -> bool {
        self.is_repeatable()
            && !matches!(self, Self::Element(_) | Self::Property(_) | Self::StringsEqual(_))
    }

    pub(crate) fn writes(&self) -> bool {
        self.describe().effect == Effect::Writes
    }

    pub(super) fn runs_guest_code(&self) -> bool {
        self.describe().effect == Effect::RunsGuestCode
    }

    pub(crate) fn retains(&self) -> Retains {
        self.describe().retains
    }
}
