//! Records the steps that read the host's data in place, for a language's inline caches.

use super::class::{Access, Form, Hop, Place};
use super::lists::{Extent, List, Storage};
use super::members::{Fields, Member, Way};
use super::open::{BOUND_METHOD, Opened};
use crate::heap::{
    Arithmetic, Comparison, HostRead, Kinds, MAX_HOST_TEXT_BYTES, Scalar, View, ViewPart, Word,
};
use crate::nodes::{Miss, Term};

/// Where the steps so far lead, and what is there now.
#[derive(Clone, Copy)]
struct Position {
    base: Term,
    offset: usize,
    now: Place,
}

/// A view that the steps have shown to be good.
#[derive(Clone, Copy)]
struct Whole {
    term: Term,
    opened: Opened,
}

impl Miss<'_, '_> {
    /// Guards the type of a [`HostType`](super::HostType)'s value, and reads its field or binds its
    /// method. `None` if it has no member with this name.
    pub fn host_member(&mut self, value: Term, name: Term) -> Option<Term> {
        let cx = self.context();
        let record = self
            .expect_view(value)
            .filter(|it| matches!(it.opened.class.form, Form::Record { .. }))?;
        let index = cx.member_index(record.opened, self.value(name)?).ok()??;
        self.pin(name)?;
        let step = self.immediate(Word::from_length(index));
        Some(match &cx.table(record.opened.class)[index] {
            Member::Field(fields) => self.field_of(record, fields, step).unwrap_or_else(|| {
                self.reading([value], move |cx, [value]| {
                    cx.member(cx.open(value)?.expect("guarded"), index)
                })
            }),
            Member::Computed(native) => self.native(native, &[value]),
            Member::Method(..) => {
                let (bound, no_stamp) = (self.address(BOUND_METHOD.address()), self.int(-1));
                let class = self.immediate(record.opened.view.get(ViewPart::Class));
                let address = self.view_part(value, ViewPart::Address);
                self.new_view([bound, class, address, no_stamp, value, step])
            }
        })
    }

    /// Guards the type of a view of a list, and reads the element at an index within it. `None` for any
    /// other value or index, and for lists and elements that take Rust code to read.
    pub fn host_element(&mut self, list: Term, index: Term) -> Option<Term> {
        let whole = self.expect_view(list)?;
        let Form::List(described @ List { storage: Storage::Contiguous { stride, .. }, .. }) =
            whole.opened.class.form
        else {
            return None;
        };
        let seen =
            self.context().index_of(self.value(index)?).filter(|&it| it < whole.opened.length)?;
        let (first, length) = (self.first_index(), self.view_part(list, ViewPart::Length));
        let index = self.expect(index, Kinds::INT);
        self.expect_order(Comparison::GreaterOrEqual, index, first);
        let step = self.address_arithmetic(Arithmetic::Subtract, index, first);
        self.expect_order(Comparison::Less, step, length);
        let (start, stride) = (self.view_part(list, ViewPart::Address), self.address(stride));
        let distance = self.address_arithmetic(Arithmetic::Multiply, step, stride);
        let base = self.address_arithmetic(Arithmetic::Add, start, distance);
        // SAFETY: the view is open, and the index within its length.
        let now = unsafe { described.place(whole.opened.address, seen) };
        self.show(Position { base, offset: 0, now }, whole, step)
    }

    /// Guards that the index is beyond the end of a view of a list.
    pub fn lacks_host_element(&mut self, list: Term, index: Term) -> Option<()> {
        let (length, first) = (self.host_length(list)?, self.first_index());
        let (index, end) = (
            self.expect(index, Kinds::INT),
            self.address_arithmetic(Arithmetic::Add, length, first),
        );
        self.expect_order(Comparison::GreaterOrEqual, index, end);
        Some(())
    }

    /// Guards the type of a view of a list, and gives its length.
    pub fn host_length(&mut self, list: Term) -> Option<Term> {
        self.expect_view(list).filter(|it| matches!(it.opened.class.form, Form::List(_)))?;
        Some(self.view_part(list, ViewPart::Length))
    }

    /// Guards which method a value of [`Miss::host_member`] has bound, and calls it directly. It
    /// must be the last step. `None` if the value is no bound method.
    pub fn call_host_method(&mut self, bound: Term, arguments: &[Term]) -> Option<Term> {
        let (receiver, index, method) = self.context().bound_method(self.value(bound)?)?;
        self.expect_part(bound, ViewPart::Class, Word::from_address(BOUND_METHOD.address()));
        self.expect_part(bound, ViewPart::Address, receiver.get(ViewPart::Class));
        self.expect_part(bound, ViewPart::Step, index);
        let receiver = self.view_part(bound, ViewPart::Parent);
        Some(self.native(method, &[&[receiver], arguments].concat()))
    }

    /// Guards a view's class, and that it has the present stamp. An older one is left to the general case.
    fn expect_view(&mut self, term: Term) -> Option<Whole> {
        let (cx, value) = (self.context(), self.value(term)?);
        value.0.as_view().filter(|view| view.get(ViewPart::Stamp) == cx.heap().stamp())?;
        let opened = cx.open(value).ok()??;
        self.expect_part(term, ViewPart::Class, opened.view.get(ViewPart::Class));
        let (own, present) = (self.view_part(term, ViewPart::Stamp), self.stamp());
        self.expect_same(own, present, true);
        Some(Whole { term, opened })
    }

    fn expect_part(&mut self, view: Term, part: ViewPart, wanted: Word) {
        let (own, wanted) = (self.view_part(view, part), self.immediate(wanted));
        self.expect_same(own, wanted, true);
    }

    fn expect_order(&mut self, comparison: Comparison, a: Term, b: Term) {
        let holds = self.compare_ints(comparison, a, b);
        self.expect_true(holds);
    }

    fn first_index(&mut self) -> Term {
        let first = self.context().first_index();
        self.int(first)
    }

    fn address(&mut self, address: usize) -> Term {
        self.immediate(Word::from_address(address))
    }

    fn address_at(&mut self, position: Position) -> Term {
        let offset = self.address(position.offset);
        self.address_arithmetic(Arithmetic::Add, position.base, offset)
    }

    /// `offset` is within the value at the position, and that has such a scalar there.
    fn load_host(&mut self, position: Position, offset: usize, scalar: Scalar) -> Option<Term> {
        let offset = i32::try_from(position.offset + offset).ok()?;
        // SAFETY: a position is within a view that guards have shown to be good.
        Some(unsafe { self.read_host(HostRead::Load(scalar, offset), position.base) })
    }

    /// Takes a hop, and guards whether it finds a part. Gives the part's base, offset and present address.
    fn hop(&mut self, from: Position, hop: Hop) -> Option<Option<(Term, usize, usize)>> {
        // SAFETY: a position has a live value, and the hop is one of its class.
        let now = unsafe { hop.take(from.now.address) };
        let (base, offset) = match hop {
            Hop::Offset(offset) => (from.base, from.offset + offset),
            Hop::Load => (self.load_host(from, 0, Scalar::Size)?, 0),
            Hop::Call(leaf) => {
                let (address, none) = (self.address_at(from), self.int(0));
                // SAFETY: as above.
                let part = unsafe { self.read_host(HostRead::call(leaf), address) };
                self.expect_same(part, none, now.is_none());
                (part, 0)
            }
        };
        Some(now.map(|now| (base, offset, now)))
    }

    fn field_of(&mut self, record: Whole, fields: &Fields, step: Term) -> Option<Term> {
        let now = Place { class: record.opened.class, address: record.opened.address };
        let start =
            Position { base: self.view_part(record.term, ViewPart::Address), offset: 0, now };
        for field in &fields.0 {
            let found = match &field.way {
                Way::Fixed(reach) => self.hop(start, reach.shared)?,
                Way::Closure { step, .. } => {
                    // SAFETY: the view is open.
                    let now = unsafe { field.way.take(now.address, Access::Shared) }.ok()?;
                    Some((self.native(step, &[start.base]), 0, now))
                }
            };
            if let Some((base, offset, address)) = found {
                let now = Place { class: (field.class)(), address };
                return self.show(Position { base, offset, now }, record, step);
            }
        }
        Some(self.null())
    }

    /// The steps of [`Context::show`](crate::Context), for a part of `whole`.
    fn show(&mut self, mut position: Position, whole: Whole, step: Term) -> Option<Term> {
        while let Form::Pointer(target, reach) = position.now.class.form {
            let Some((base, offset, address)) = self.hop(position, reach.shared)? else {
                return Some(self.null());
            };
            position = Position { base, offset, now: Place { class: target(), address } };
        }
        let (path, parent, step) = match whole.opened.view.has_path() {
            true => (View::HAS_PATH, whole.term, step),
            false => (
                0,
                self.view_part(whole.term, ViewPart::Parent),
                self.view_part(whole.term, ViewPart::Step),
            ),
        };
        let (address, length) = match position.now.class.form {
            Form::Scalar(scalar) => {
                let value = self.load_host(position, 0, scalar)?;
                if scalar == Scalar::Unsigned(8) {
                    let zero = self.int(0);
                    let fits = self.compare_int64s(Comparison::GreaterOrEqual, value, zero);
                    self.expect_true(fits);
                }
                return Some(value);
            }
            Form::Text { span, read } => {
                let span = span().filter(|_| {
                    // SAFETY: a position has a live value.
                    unsafe { &*read(position.now.address) }.len() <= MAX_HOST_TEXT_BYTES
                })?;
                let (length, most) = (
                    self.load_host(position, span.length, Scalar::Size)?,
                    self.address(MAX_HOST_TEXT_BYTES),
                );
                self.expect_order(Comparison::LessOrEqual, length, most);
                let address = self.load_host(position, span.address, Scalar::Size)?;
                // SAFETY: the text is short, and the parent keeps its owner alive.
                return Some(unsafe { self.host_text(address, length, parent) });
            }
            Form::List(List { storage: Storage::Contiguous { stride: 1.., extent }, .. }) => {
                match extent {
                    Extent::Inline(length) => (self.address_at(position), self.address(length)),
                    Extent::Elsewhere(span) => {
                        let span = span()?;
                        (
                            self.load_host(position, span.address, Scalar::Size)?,
                            self.load_host(position, span.length, Scalar::Size)?,
                        )
                    }
                }
            }
            Form::Map(_) | Form::Record { .. } => (self.address_at(position), self.int(0)),
            Form::List(_) | Form::Opaque | Form::Dynamic(_) | Form::Pointer(..) => return None,
        };
        let (class, stamp) = (self.address(position.now.class.address() | path), self.stamp());
        Some(self.new_view([class, address, length, stamp, parent, step]))
    }
}
