//! The host's lists, with their types erased.

use std::collections::VecDeque;

use super::class::{
    Address, ClassFn, Form, Layout, Locate, Place, Span, Store, address_of, address_of_mut, assign,
    at, at_mut, class_of,
};
use super::lend::Lend;
use crate::diagnostics::Error;
use crate::engine::arities::for_each_arity;
use crate::engine::convert::passing::ByValue;
use crate::engine::{Reader, ToGuest};
use crate::nodes::Value;

/// The functions take the list's address, unless they say otherwise.
#[derive(Clone, Copy)]
pub(in crate::engine) struct List {
    /// `None` if the elements differ in type.
    pub(in crate::engine) element: Option<ClassFn>,
    /// Gives the address and the length that a view has.
    pub(super) contents: unsafe fn(Address) -> (Address, usize),
    pub(super) storage: Storage,
    pub(super) editing: Option<Editing>,
}

#[derive(Clone, Copy)]
pub(super) enum Storage {
    /// The elements are this far apart, and a view has the first one's address.
    Contiguous { stride: usize, extent: Extent },
    /// A view has the list's address, and this finds the element with a good index.
    Scattered(unsafe fn(Address, usize) -> Place),
}

/// How machine code finds the elements of a list.
#[derive(Clone, Copy)]
pub(super) enum Extent {
    Inline(usize),
    Elsewhere(fn() -> Option<Span>),
}

#[derive(Clone, Copy)]
pub(super) struct Editing {
    /// For a good index.
    pub(super) element: unsafe fn(Address, usize) -> Address,
    /// For two good indices.
    pub(super) swap: unsafe fn(Address, [usize; 2]),
    /// It locates an element.
    pub(super) assign: Store,
    /// `None` if the length is fixed.
    pub(super) resizing: Option<Resizing>,
}

#[derive(Clone, Copy)]
pub(super) struct Resizing {
    pub(super) push: Store,
    /// For a good index. Returns how many bytes that frees.
    pub(super) remove: unsafe fn(Address, usize) -> usize,
}

impl List {
    /// # Safety
    /// `contents` must be what [`List::contents`] has given, and the index below that length.
    #[inline]
    pub(super) unsafe fn place(&self, contents: Address, index: usize) -> Place {
        match (self.storage, self.element) {
            (Storage::Contiguous { stride, .. }, Some(element)) => {
                Place { class: element(), address: contents + index * stride }
            }
            // SAFETY: passed on to the caller.
            (Storage::Scattered(find), _) => unsafe { find(contents, index) },
            (Storage::Contiguous { .. }, None) => unreachable!("such elements have one type"),
        }
    }

    /// Whether a guest can have no view of an element.
    pub(super) fn has_plain_elements(&self) -> bool {
        self.element.is_some_and(|it| matches!(it().form, Form::Scalar(_) | Form::Text { .. }))
    }

    /// A read-only list of what a `C` holds side by side.
    pub(super) const fn contiguous<C: AsRef<[T]>, T: Lend<M>, M>(extent: Extent) -> Self {
        Self {
            element: Some(T::class),
            contents: |address| {
                // SAFETY: the caller vouches for the address.
                let elements: &[T] = unsafe { at::<C>(address) }.as_ref();
                (address_of(elements), elements.len())
            },
            storage: Storage::Contiguous { stride: size_of::<T>(), extent },
            editing: None,
        }
    }

    const fn editable<C: AsRef<[T]> + AsMut<[T]>, T: ToGuest + Sync>(
        extent: Extent,
        resizing: Option<Resizing>,
    ) -> Self {
        // SAFETY: the caller vouches for the address.
        let element =
            |address, index| address_of_mut(&mut unsafe { at_mut::<C>(address) }.as_mut()[index]);
        // SAFETY: as above.
        let swap =
            |address, [a, b]: [usize; 2]| unsafe { at_mut::<C>(address) }.as_mut().swap(a, b);
        let editing = Some(Editing { element, swap, assign: assign::<T, ByValue>, resizing });
        Self { editing, ..Self::contiguous::<C, T, ByValue>(extent) }
    }
}

pub(super) fn span_of_vector<T>() -> Option<Span> {
    let empty = Vec::<T>::with_capacity(1);
    // SAFETY: a vector is documented to be a pointer, a capacity and a length.
    unsafe { Span::probe(&empty, empty.as_ptr().addr()) }
}

pub(super) fn span_of_slice<T>() -> Option<Span> {
    let empty: &[T] = &[];
    // SAFETY: a slice's reference is a pointer and a length.
    unsafe { Span::probe(&empty, empty.as_ptr().addr()) }
}

fn span_of_box<T>() -> Option<Span> {
    let empty: Box<[T]> = Box::default();
    // SAFETY: a slice's box is a pointer and a length.
    unsafe { Span::probe(&empty, empty.as_ptr().addr()) }
}

/// A list keeps up to as many spare places as it has elements.
fn bytes_of_element<T: ToGuest>(element: &T) -> usize {
    2 * size_of::<T>() + T::bytes_of(element)
}

unsafe fn push<'a, C: Extend<T>, T: ToGuest>(
    value: Value<'a>,
    reader: &Reader<'a>,
    locate: Locate<'_>,
) -> Result<isize, Error> {
    let element = T::from_assigned(value, reader)?;
    let bytes = bytes_of_element(&element);
    // SAFETY: the caller's `locate` gives a `C` that nothing else uses.
    unsafe { at_mut::<C>(locate()?) }.extend([element]);
    Ok(bytes.cast_signed())
}

impl<T: ToGuest + Sync> Layout<Vec<T>> {
    pub(in crate::engine) const LIST: Self = {
        // SAFETY: the caller vouches for the address.
        let remove =
            |address, index| bytes_of_element(&unsafe { at_mut::<Vec<T>>(address) }.remove(index));
        let resizing = Some(Resizing { push: push::<Vec<T>, T>, remove });
        Self::new(Form::List(List::editable::<Vec<T>, T>(
            Extent::Elsewhere(span_of_vector::<T>),
            resizing,
        )))
    };
}

impl<T: ToGuest + Sync> Layout<Box<[T]>> {
    pub(in crate::engine) const LIST: Self = Self::new(Form::List(List::editable::<Box<[T]>, T>(
        Extent::Elsewhere(span_of_box::<T>),
        None,
    )));
}

impl<T: ToGuest + Sync, const N: usize> Layout<[T; N]> {
    pub(in crate::engine) const LIST: Self =
        Self::new(Form::List(List::editable::<[T; N], T>(Extent::Inline(N), None)));
}

impl<T: ToGuest + Sync> Layout<VecDeque<T>> {
    pub(in crate::engine) const LIST: Self = Self::new(Form::List(List {
        element: Some(class_of::<T>),
        // SAFETY: the caller of each of these closures vouches for the address.
        contents: |address| (address, unsafe { at::<VecDeque<T>>(address) }.len()),
        storage: Storage::Scattered(|address, index| Place {
            class: class_of::<T>(),
            // SAFETY: as above.
            address: address_of(&unsafe { at::<VecDeque<T>>(address) }[index]),
        }),
        editing: Some(Editing {
            element: |address, index| {
                // SAFETY: as above.
                address_of_mut(&mut unsafe { at_mut::<VecDeque<T>>(address) }[index])
            },
            // SAFETY: as above.
            swap: |address, [a, b]| unsafe { at_mut::<VecDeque<T>>(address) }.swap(a, b),
            assign: assign::<T, ByValue>,
            resizing: Some(Resizing {
                push: push::<VecDeque<T>, T>,
                remove: |address, index| {
                    // SAFETY: as above.
                    let removed = unsafe { at_mut::<VecDeque<T>>(address) }.remove(index);
                    removed.as_ref().map_or(0, bytes_of_element)
                },
            }),
        }),
    }));
}

macro_rules! tuple {
    (0:) => {};
    ($count:literal: $($index:tt $A:ident $_M:ident)*) => {
        impl<$($A: ToGuest + Sync),*> Layout<($($A,)*)> {
            pub(in crate::engine) const LIST: Self = Self::new(Form::List(List {
                element: None,
                contents: |address| (address, $count),
                storage: Storage::Scattered(|address, index| {
                    // SAFETY: the caller vouches for the address.
                    let tuple = unsafe { at::<($($A,)*)>(address) };
                    [$(Place { class: class_of::<$A>(), address: address_of(&tuple.$index) }),*][index]
                }),
                editing: None,
            }));
        }
    };
}

for_each_arity!(tuple);
