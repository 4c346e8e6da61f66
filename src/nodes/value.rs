//! A guest value, as a Rust function sees it.

use super::Root;
use crate::heap::CoroutineStatus;
use std::fmt;
use std::marker::PhantomData;

use crate::heap::{Kind, Word};

/// Ties values to the one context that they came from: `'a` can neither grow nor shrink.
type Brand<'a> = PhantomData<*mut &'a ()>;

/// A guest value that is good for as long as its [`Context`](super::Context).
///
/// To keep one longer, turn it into a handle with [`Context::keep`](super::Context::keep).
///
/// ```compile_fail
/// let mut engine = tuber::Engine::default();
/// let escaped = engine.scope(|cx| cx.new_object());
/// ```
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Value<'a>(pub(crate) Word, Brand<'a>);

impl<'a> Value<'a> {
    /// The null value.
    pub const NULL: Self = Self::new(Word::NULL);

    /// The word must be one that guests may see, of the heap that `'a` stands for.
    #[inline]
    pub(crate) const fn new(word: Word) -> Self {
        Self(word, PhantomData)
    }

    /// What sort of value this is.
    #[inline]
    pub fn kind(self) -> Kind {
        self.0.kind()
    }

    /// Whether both are the same object, function or foreign data, or equal null, boolean or
    /// [`Kind::Int`] values. Other values may be equal and yet not the same.
    #[inline]
    pub fn is(self, other: Self) -> bool {
        self.0 == other.0
    }

    /// Whether it is a view of the host's data; see [`HostType`](crate::HostType).
    #[inline]
    pub fn is_view(self) -> bool {
        self.0.as_view().is_some()
    }

    /// As [`Value::is`], but also true for two views of the same part of the host's data.
    #[inline]
    pub fn is_alias_of(self, other: Self) -> bool {
        self.is(other)
            || self.0.as_view().zip(other.0.as_view()).is_some_and(|(a, b)| a.is_alias_of(b))
    }

    /// The value, if it is a boolean.
    #[inline]
    pub fn as_bool(self) -> Option<bool> {
        self.0.as_bool()
    }

    /// The value, if it is an integer that fits.
    #[inline]
    pub fn as_int(self) -> Option<i64> {
        self.0.as_int64()
    }

    /// The value, if it is a float.
    #[inline]
    pub fn as_float(self) -> Option<f64> {
        self.0.as_float()
    }

    /// The float nearest to a number of any kind.
    #[inline]
    pub fn to_float(self) -> Option<f64> {
        let small = || self.0.as_int64().map(|int| int as f64);
        self.as_float().or_else(small).or_else(|| Some(self.0.as_huge_int()?.to_f64().value()))
    }

    /// The decimal digits of an integer of any size, for a host. They can take seconds to make, so
    /// a function that guests call uses [`Context::try_integer_text`](super::Context::try_integer_text).
    pub fn integer_text(self) -> Option<String> {
        self.0.as_integer().map(|integer| integer.to_string())
    }

    /// The data, if this is foreign data of type `T`.
    #[inline]
    pub fn as_foreign<T: 'static>(self) -> Option<&'a T> {
        self.0.as_foreign()?.downcast_ref()
    }

    /// The name of a function, defined or not.
    pub fn function_name(self) -> Option<String> {
        let defined = self.0.as_function().map(|it| it.code().callee().root.name().to_owned());
        defined.or_else(|| Some(self.0.undefined_function_name()?.flat_text()?.to_owned()))
    }

    /// The root that a function runs.
    pub fn root(self) -> Option<Root> {
        Some(self.0.as_function()?.code().callee().root.clone())
    }

    /// Whether a condition takes its first branch: everything but `false` and null does.
    #[inline]
    pub fn is_truthy(self) -> bool {
        self.0.is_truthy()
    }

    /// How many bytes a string has.
    #[inline]
    pub fn byte_count(self) -> Option<usize> {
        Some(self.0.as_string()?.len())
    }

    /// The values of a tuple.
    #[inline]
    pub fn as_tuple(self) -> Option<&'a [Self]> {
        let words = self.0.as_tuple()?;
        // SAFETY: a value is laid out as its word, and nothing is collected during `'a`.
        #[expect(unsafe_code, reason = "views words as values")]
        Some(unsafe { std::slice::from_raw_parts(words.as_ptr().cast(), words.len()) })
    }

    /// The values of a *list*: those of a tuple, or else this value alone.
    #[inline]
    pub fn as_list(&self) -> &[Self] {
        self.as_tuple().unwrap_or(std::slice::from_ref(self))
    }

    #[inline]
    pub(crate) fn words(values: &[Self]) -> &[Word] {
        // SAFETY: a value is laid out as its word.
        #[expect(unsafe_code, reason = "views values as words")]
        unsafe {
            std::slice::from_raw_parts(values.as_ptr().cast(), values.len())
        }
    }

    /// Where a coroutine is in its life.
    #[inline]
    pub fn coroutine_status(self) -> Option<CoroutineStatus> {
        Some(self.0.as_coroutine()?.status())
    }

    /// The value of a variable that a function has captured.
    pub fn captured(self, index: usize) -> Option<Self> {
        Some(Self::new(self.0.as_function()?.captures().get(index)?.variable_value()))
    }

    /// How many parameters a function has.
    pub fn parameter_count(self) -> Option<usize> {
        Some(self.0.as_function()?.code().callee().parameters as usize)
    }
}

impl From<bool> for Value<'_> {
    #[inline]
    fn from(value: bool) -> Self {
        Self::new(Word::bool(value))
    }
}

impl From<i32> for Value<'_> {
    #[inline]
    fn from(value: i32) -> Self {
        Self::new(Word::small(value))
    }
}

impl fmt::Debug for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
