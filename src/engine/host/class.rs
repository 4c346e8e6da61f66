//! Describes a Rust type to code that does not know it.

use std::any::TypeId;
use std::marker::PhantomData;
use std::sync::Arc;

use super::lend::Lend;
use super::lists::List;
use super::maps::Map;
use super::members::Table;
use crate::diagnostics::Error;
use crate::engine::{Lender, Reader, ToGuest};
use crate::heap::{Control, Leaf, Scalar};
use crate::nodes::Value;

/// Of some data of the host's, with exposed provenance.
pub(in crate::engine) type Address = usize;
/// Classes name each other this way, since a type may contain itself.
pub(in crate::engine) type ClassFn = fn() -> &'static Class;
/// Begins a write, and gives the address of what is to change.
pub(super) type Locate<'l> = &'l mut dyn FnMut() -> Result<Address, Error>;
/// Converts a guest's value, and only then locates the place for it. Returns by how many bytes that grew.
pub(super) type Store =
    for<'a> unsafe fn(Value<'a>, &Reader<'a>, Locate<'_>) -> Result<isize, Error>;
type Convert = for<'h, 'a> unsafe fn(Address, &Lender<'h, 'a>) -> Result<Value<'a>, Error>;

/// One type may have one in each crate, so an address tells that two types are the same, but not that they differ.
pub struct Class {
    pub(in crate::engine) name: fn() -> &'static str,
    pub(in crate::engine) form: Form,
    /// The type's `to_guest`, for the forms that have no views.
    pub(super) convert: Convert,
}

#[derive(Clone, Copy)]
pub(in crate::engine) enum Form {
    /// Only the type itself knows what it converts to.
    Opaque,
    Scalar(Scalar),
    Text {
        span: fn() -> Option<Span>,
        read: unsafe fn(Address) -> *const str,
    },
    /// It stands for what it leads to, or for null.
    Pointer(ClassFn, Reach),
    /// The same, where the class depends on the value. With `None` it is converted.
    #[cfg_attr(not(feature = "serde"), allow(dead_code, reason = "only JSON has this form"))]
    Dynamic(unsafe fn(Address, Access) -> Option<Place>),
    List(List),
    Map(Map),
    Record {
        id: TypeId,
        describe: fn(&Arc<Control>) -> Table,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub(in crate::engine) enum Access {
    Shared,
    Exclusive,
}

/// The way from a value to one part of it.
#[derive(Clone, Copy)]
pub(in crate::engine) struct Reach {
    pub(super) shared: Hop,
    /// `None` if the part cannot be written.
    pub(super) exclusive: Option<Hop>,
}

#[derive(Clone, Copy)]
pub(super) enum Hop {
    Offset(usize),
    /// The value is a thin pointer.
    Load,
    Call(Leaf),
}

/// The offsets within a string or a list of the address and the length of its contents.
#[derive(Clone, Copy)]
pub(in crate::engine) struct Span {
    pub(super) address: usize,
    pub(super) length: usize,
}

#[derive(Clone, Copy)]
pub(in crate::engine) struct Place {
    pub(in crate::engine) class: &'static Class,
    pub(in crate::engine) address: Address,
}

/// How a `T` can be read in place. Only the crate and its derive make these.
pub struct Layout<T: ?Sized>(pub(in crate::engine) Form, PhantomData<fn(&T) -> &T>);

/// For a type whose references are thin.
///
/// Each place that this was inlined in could get a copy of the class, and the guest's code would then be
/// polymorphic in one type.
#[inline(never)]
pub(in crate::engine) fn class_of<T: ToGuest + ?Sized>() -> &'static Class {
    unsafe fn convert<'a, T: ToGuest + ?Sized>(
        address: Address,
        lender: &Lender<'_, 'a>,
    ) -> Result<Value<'a>, Error> {
        // SAFETY: the caller vouches that a `T` stays there under the lender's lease, so for longer than
        // this call. The lifetime of that lease tells nothing more.
        unsafe { at::<T>(address).to_guest(&lender.with_any_lifetime()) }
    }
    const { &Class { name: std::any::type_name::<T>, form: T::LAYOUT.0, convert: convert::<T> } }
}

impl Class {
    /// For a form that is never converted.
    pub(super) const fn of_form<T: ?Sized>(form: Form) -> Self {
        Self { name: std::any::type_name::<T>, form, convert: |_, _| Ok(Value::NULL) }
    }

    #[inline]
    pub(super) fn address(&'static self) -> Address {
        std::ptr::from_ref(self).expose_provenance()
    }
}

impl Form {
    pub(super) const fn has_views(&self) -> bool {
        matches!(self, Self::List(_) | Self::Map(_) | Self::Record { .. })
    }
}

/// # Safety
/// There must be a `T` at the address, which stays unchanged for `'h`.
#[inline]
pub(super) unsafe fn at<'h, T: ?Sized>(address: Address) -> &'h T {
    assert!(size_of::<&T>() == size_of::<usize>(), "the reference is thin");
    // SAFETY: such a reference is just the pointer, and the caller vouches for that.
    unsafe { std::mem::transmute_copy(&std::ptr::with_exposed_provenance::<u8>(address)) }
}

/// # Safety
/// There must be a `T` at the address, which nothing else uses for `'h`.
#[inline]
pub(super) unsafe fn at_mut<'h, T>(address: Address) -> &'h mut T {
    // SAFETY: passed on to the caller.
    unsafe { &mut *std::ptr::with_exposed_provenance_mut(address) }
}

#[inline]
pub(super) fn address_of<T: ?Sized>(data: &T) -> Address {
    std::ptr::from_ref(data).cast::<u8>().expose_provenance()
}

#[inline]
pub(super) fn address_of_mut<T>(data: &mut T) -> Address {
    std::ptr::from_mut(data).expose_provenance()
}

/// A [`Store`] that replaces a `T`.
pub(super) unsafe fn assign<'a, T: Lend<M>, M>(
    value: Value<'a>,
    reader: &Reader<'a>,
    locate: Locate<'_>,
) -> Result<isize, Error> {
    let new = T::from_assigned(value, reader)?;
    // SAFETY: the caller's `locate` gives a `T` that nothing else uses.
    let place = unsafe { at_mut::<T>(locate()?) };
    let growth = T::bytes_of(&new).cast_signed() - T::bytes_of(place).cast_signed();
    *place = new;
    Ok(growth)
}

impl Hop {
    /// Calls a closure that captures nothing.
    pub(super) const fn call<T, V, F: Fn(&T) -> Option<&V> + Copy>(_: F) -> Self {
        unsafe extern "C" fn leaf<T, V, F: Fn(&T) -> Option<&V>>(address: Address) -> Address {
            // SAFETY: the closure has no bytes and is `Copy`, and there has been one. The caller vouches
            // for the address.
            unsafe { std::mem::zeroed::<F>()(at(address)) }.map_or(0, address_of)
        }
        assert!(size_of::<F>() == 0);
        Self::Call(leaf::<T, V, F>)
    }

    pub(super) const fn call_mut<T, V, F: Fn(&mut T) -> Option<&mut V> + Copy>(_: F) -> Self {
        unsafe extern "C" fn leaf<T, V, F: Fn(&mut T) -> Option<&mut V>>(
            address: Address,
        ) -> Address {
            // SAFETY: as above.
            unsafe { std::mem::zeroed::<F>()(at_mut(address)) }.map_or(0, address_of_mut)
        }
        assert!(size_of::<F>() == 0);
        Self::Call(leaf::<T, V, F>)
    }

    /// `None` if the value has no such part now.
    ///
    /// # Safety
    /// There must be a value of the hop's type at the address.
    #[inline]
    pub(super) unsafe fn take(self, address: Address) -> Option<Address> {
        // SAFETY: passed on to the caller.
        unsafe {
            match self {
                Self::Offset(offset) => Some(address + offset),
                Self::Load => Some(at::<*const u8>(address).expose_provenance()),
                Self::Call(leaf) => Some(leaf(address)).filter(|&part| part != 0),
            }
        }
    }
}

impl Reach {
    pub(super) const fn both(hop: Hop) -> Self {
        Self { shared: hop, exclusive: Some(hop) }
    }

    pub(super) const fn read_only(hop: Hop) -> Self {
        Self { shared: hop, exclusive: None }
    }

    pub(super) fn hop(self, access: Access) -> Option<Hop> {
        if access == Access::Shared { Some(self.shared) } else { self.exclusive }
    }
}

impl Span {
    /// Rust does not say in which order a string or a list has its words, so this looks at an empty one
    /// whose contents would be at `address`. `None` if that does not tell.
    ///
    /// # Safety
    /// A `C` must consist of pointers and `usize`s, among them the address and the length of its contents.
    pub(super) unsafe fn probe<C>(empty: &C, address: Address) -> Option<Self> {
        let count = size_of::<C>() / size_of::<usize>();
        // SAFETY: passed on to the caller.
        let words =
            unsafe { std::slice::from_raw_parts(std::ptr::from_ref(empty).cast::<usize>(), count) };
        let only = |wanted: usize| {
            let first = words.iter().position(|&word| word == wanted)?;
            (!words[first + 1..].contains(&wanted)).then_some(first * size_of::<usize>())
        };
        Some(Self { address: only(address)?, length: only(0)? })
    }
}

impl<T: ToGuest + ?Sized> Layout<T> {
    /// For a type that is converted at each read.
    pub const OPAQUE: Self = Self(Form::Opaque, PhantomData);
}

impl<T: ?Sized> Layout<T> {
    /// The form must be that of a `T`.
    pub(super) const fn new(form: Form) -> Self {
        Self(form, PhantomData)
    }
}

macro_rules! scalars {
    ($($type:ty: $scalar:expr),*) => {$(
        impl Layout<$type> {
            pub(in crate::engine) const PLAIN: Self = Self::new(Form::Scalar($scalar));
        }
    )*};
}

scalars!(
    bool: Scalar::Bool, f32: Scalar::Float32, f64: Scalar::Float64,
    i8: Scalar::Signed(1), i16: Scalar::Signed(2), i32: Scalar::Signed(4), i64: Scalar::Signed(8),
    u8: Scalar::Unsigned(1), u16: Scalar::Unsigned(2), u32: Scalar::Unsigned(4), u64: Scalar::Unsigned(8),
    isize: Scalar::Signed(size_of::<isize>() as u8), usize: Scalar::Unsigned(size_of::<usize>() as u8)
);

macro_rules! texts {
    ($($type:ty: $empty:expr),*) => {$(
        impl Layout<$type> {
            pub(in crate::engine) const PLAIN: Self = Self::new(Form::Text {
                span: || {
                    let empty: $type = $empty;
                    // SAFETY: each of these types is a pointer and a length, and perhaps a capacity.
                    unsafe { Span::probe(&empty, empty.as_ptr().addr()) }
                },
                // SAFETY: the caller vouches for the address.
                read: |address| unsafe { &raw const **at::<$type>(address) },
            });
        }
    )*};
}

texts!(String: String::with_capacity(1), Box<str>: "".into(), &str: "");

impl<T: ToGuest> Layout<Option<T>> {
    pub(in crate::engine) const OPTION: Self = Self::new(Form::Pointer(
        class_of::<T>,
        Reach {
            shared: Hop::call(Option::<T>::as_ref),
            exclusive: Some(Hop::call_mut(Option::<T>::as_mut)),
        },
    ));
}

impl<T: ToGuest + Sync> Layout<Arc<T>> {
    pub(in crate::engine) const SHARED: Self = {
        fn contents<T>(shared: &Arc<T>) -> Option<&T> {
            Some(shared)
        }
        Self::new(Form::Pointer(class_of::<T>, Reach::read_only(Hop::call(contents::<T>))))
    };
}

impl<T: ToGuest> Layout<Box<T>> {
    /// For the box of a sized type.
    pub const BOXED: Self = Self::new(Form::Pointer(class_of::<T>, Reach::both(Hop::Load)));
}

#[cfg(feature = "serde")]
impl Layout<serde_json::Value> {
    pub(in crate::engine) const JSON: Self = {
        use serde_json::Value::{Array, Object};
        unsafe fn contents(address: Address, access: Access) -> Option<Place> {
            let (list, map) =
                (class_of::<Vec<serde_json::Value>>(), class_of::<serde_json::Map<_, _>>());
            // SAFETY: the caller vouches for the address, and for the access.
            let (class, address) = unsafe {
                match (access, at::<serde_json::Value>(address)) {
                    (Access::Shared, Array(elements)) => (list, address_of(elements)),
                    (Access::Shared, Object(entries)) => (map, address_of(entries)),
                    (Access::Shared, _) => return None,
                    (Access::Exclusive, _) => match at_mut::<serde_json::Value>(address) {
                        Array(elements) => (list, address_of_mut(elements)),
                        Object(entries) => (map, address_of_mut(entries)),
                        _ => return None,
                    },
                }
            };
            Some(Place { class, address })
        }
        Self::new(Form::Dynamic(contents))
    };
}

impl<T> Layout<T> {
    /// For a type that stands for its one field, at this offset.
    ///
    /// # Safety
    /// The offset must be that of the field which the closure gives.
    pub const unsafe fn of_field<V: ToGuest + Sync>(offset: usize, _: fn(&T) -> &V) -> Self {
        Self::new(Form::Pointer(class_of::<V>, Reach::both(Hop::Offset(offset))))
    }

    /// For a type that stands for a name.
    ///
    /// # Safety
    /// The closure must not panic, and its result depend only on the value.
    pub const unsafe fn of_name<F: Fn(&T) -> Option<&&'static str> + Copy>(name: F) -> Self {
        Self::new(Form::Pointer(class_of::<&str>, Reach::read_only(Hop::call(name))))
    }
}

impl std::fmt::Debug for Class {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str((self.name)())
    }
}

impl<T: ?Sized> std::fmt::Debug for Layout<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Layout").finish_non_exhaustive()
    }
}

/// A type's name for the author of a rule: without modules or lifetimes.
pub(in crate::engine) fn short_name(type_name: &str) -> String {
    let is_in_path = |it: char| it.is_alphanumeric() || matches!(it, '_' | ':' | '{' | '}');
    let parts = type_name.split_inclusive(|it| !is_in_path(it));
    let name: String = parts.filter_map(|part| part.rsplit("::").next()).collect();
    name.replace("'_, ", "").replace("<'_>", "")
}
