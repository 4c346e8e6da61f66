//! Kinds of value, and sets of them for guards and the compiler's types.

use std::fmt;
use std::ops::{BitAnd, BitOr, Sub};

use super::cell_kind::Description;
use crate::heap::{CellRef, ShapeId, Word};

/// What sort of thing a value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// The absence of a value.
    Null,
    /// `true` or `false`.
    Bool,
    /// An integer that the runtime keeps without allocating: at least every `i32`.
    Int,
    /// Any other integer.
    BigInt,
    /// A 64-bit float.
    Float,
    /// An immutable string of bytes. It is text if they are UTF-8.
    String,
    /// A function or closure that can be called.
    Function,
    /// A function that is named somewhere but not defined yet. Defining it makes it a
    /// [`Kind::Function`], for everyone who holds it.
    UndefinedFunction,
    /// An object with properties.
    Object,
    /// Rust data.
    Foreign,
    /// An immutable list that stands for several values, or none: the results of a function, or the
    /// extra arguments of a variadic one.
    Tuple,
    /// A call that can be suspended and resumed.
    Coroutine,
}

/// A set of [`Kind`]s; combine sets with `|`, `&` and `-`.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Kinds(u16);

/// By their bits. Big integers have two: see [`Kinds::WIDE_INT`].
const KINDS: [Kind; 13] = [
    Kind::Null,
    Kind::Bool,
    Kind::Int,
    Kind::BigInt,
    Kind::Float,
    Kind::String,
    Kind::Function,
    Kind::UndefinedFunction,
    Kind::Object,
    Kind::Foreign,
    Kind::Tuple,
    Kind::Coroutine,
    Kind::BigInt,
];

impl Kinds {
    /// Just [`Kind::Null`].
    pub const NULL: Self = Self::of(Kind::Null);
    /// Just [`Kind::Bool`].
    pub const BOOL: Self = Self::of(Kind::Bool);
    /// Just [`Kind::Int`].
    pub const INT: Self = Self::of(Kind::Int);
    /// Just [`Kind::BigInt`].
    pub const BIG_INT: Self = Self::of(Kind::BigInt);
    /// Just [`Kind::Float`].
    pub const FLOAT: Self = Self::of(Kind::Float);
    /// Just [`Kind::String`].
    pub const STRING: Self = Self::of(Kind::String);
    /// Just [`Kind::Function`].
    pub const FUNCTION: Self = Self::of(Kind::Function);
    /// Just [`Kind::UndefinedFunction`].
    pub const UNDEFINED_FUNCTION: Self = Self::of(Kind::UndefinedFunction);
    /// Just [`Kind::Object`].
    pub const OBJECT: Self = Self::of(Kind::Object);
    /// Just [`Kind::Foreign`].
    pub const FOREIGN: Self = Self::of(Kind::Foreign);
    /// Just [`Kind::Tuple`].
    pub const TUPLE: Self = Self::of(Kind::Tuple);
    /// Just [`Kind::Coroutine`].
    pub const COROUTINE: Self = Self::of(Kind::Coroutine);
    /// The integers that fit an `i64`: every [`Kind::Int`], and the smallest big integers.
    pub const INT64: Self = Self::INT.union(Self::WIDE_INT);
    /// Integers of any size.
    pub const INTEGER: Self = Self::INT.union(Self::BIG_INT);
    /// Objects, functions and coroutines: the values that as keys always go by their identity.
    pub const REFERENCE: Self = Self::OBJECT.union(Self::FUNCTION).union(Self::COROUTINE);
    /// Every kind.
    pub const ANY: Self = Self((1 << KINDS.len()) - 1);

    pub(crate) const NONE: Self = Self(0);
    /// The big integers that fit an `i64`.
    pub(crate) const WIDE_INT: Self = Self(1 << (KINDS.len() - 1));
    pub(crate) const HUGE_INT: Self = Self(1 << Kind::BigInt as u16);
    /// The kinds whose values are equal only to themselves, and so can be held weakly.
    pub(crate) const WITH_IDENTITY: Self = Self::REFERENCE.union(Self::FOREIGN);
    pub(crate) const HOLE: Self = Self(1 << KINDS.len());
    /// Cells that guests never see: vectors, dictionaries and captured variables.
    pub(crate) const INTERNAL: Self = Self(2 << KINDS.len());
    /// Every word, whether or not a guest can see it.
    pub(crate) const ALL: Self = Self::ANY.union(Self::HOLE).union(Self::INTERNAL);

    /// The kinds whose words can be pointers.
    pub(crate) const POINTERS: Self =
        Self(Self::ALL.0 & !(Self::NULL.0 | Self::BOOL.0 | Self::INT.0 | Self::HOLE.0));

    const fn of(kind: Kind) -> Self {
        match kind {
            Kind::BigInt => Self::HUGE_INT.union(Self::WIDE_INT),
            _ => Self(1 << kind as u16),
        }
    }

    /// `self | other`, for constants.
    pub const fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// Whether `kind` is in the set.
    pub const fn contains(self, kind: Kind) -> bool {
        self.intersects(Self::of(kind))
    }

    /// `self - other`, for constants.
    #[must_use]
    pub const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// Its kind, if it has just one.
    pub(crate) fn only(self) -> Option<Kind> {
        KINDS.into_iter().find(|&kind| self.contains(kind) && self.is_within(Self::of(kind)))
    }

    pub(crate) const fn bits(self) -> u16 {
        self.0
    }

    pub(crate) const fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub(crate) const fn is_within(self, other: Self) -> bool {
        self.0 & !other.0 == 0
    }

    /// The kind of the cells whose header has `shape`.
    #[inline]
    pub(crate) fn of_shape(shape: ShapeId) -> Self {
        Description::of(shape.bits()).kinds
    }
}

impl From<Kind> for Kinds {
    fn from(kind: Kind) -> Self {
        Self::of(kind)
    }
}

impl BitOr for Kinds {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.union(other)
    }
}

impl BitAnd for Kinds {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Sub for Kinds {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.without(other)
    }
}

impl fmt::Debug for Kinds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut names = Vec::new();
        if Self::ANY.is_within(*self) {
            names.push("Any".to_owned());
        } else {
            let members = KINDS[..KINDS.len() - 1].iter().filter(|&&kind| self.contains(kind));
            names.extend(members.map(|&kind| match kind {
                Kind::BigInt if !self.intersects(Self::HUGE_INT) => "WideInt".to_owned(),
                _ => format!("{kind:?}"),
            }));
        }
        for (kinds, name) in [(Self::HOLE, "Hole"), (Self::INTERNAL, "Internal")] {
            names.extend(self.intersects(kinds).then(|| name.to_owned()));
        }
        f.write_str(&names.join("|"))
    }
}

impl Word {
    /// The set that holds just this word's kind.
    #[inline]
    pub(crate) fn kinds(self) -> Kinds {
        if self.is_int() {
            return Kinds::INT;
        }
        match (self.as_cell(), self) {
            (Some(cell), _) => Kinds::of_shape(cell.shape()),
            (_, Self::NULL) => Kinds::NULL,
            (_, Self::TRUE | Self::FALSE) => Kinds::BOOL,
            _ if self.as_immediate_float().is_some() => Kinds::FLOAT,
            _ => Kinds::HOLE,
        }
    }

    /// The kind of a word that guests can see.
    #[inline]
    pub(crate) fn kind(self) -> Kind {
        // The commonest come first, so that a comparison with one of them takes no table.
        match self.as_cell().map(CellRef::shape) {
            Some(shape) if shape.is_object() => Kind::Object,
            Some(ShapeId::STRING) => Kind::String,
            Some(ShapeId::FUNCTION) => Kind::Function,
            _ => KINDS[self.kinds().0.trailing_zeros() as usize],
        }
    }
}
