//! Makes views, and finds the data of one that may have gone bad.

use std::any::TypeId;
use std::cell::RefCell;
use std::hash::BuildHasher;

use smallvec::SmallVec;

use super::class::{Access, Address, Class, Form, Place, at, short_name};
use super::members::{Member, Table};
use crate::arena::Map;
use crate::diagnostics::Error;
use crate::engine::Lender;
use crate::heap::{Handle, Lease, Loan, MAX_HOST_TEXT_BYTES, Owner, View, ViewPart, Word};
use crate::nodes::{Context, Value};

/// The class of a method that is bound to a value. Its view has that value as its parent, and the
/// member's index as its step.
pub(super) static BOUND_METHOD: Class = Class::of_form::<fn()>(Form::Opaque);

/// A view with what it stands for now. Good until the stamp changes.
#[derive(Clone, Copy)]
pub(super) struct Opened {
    pub(super) view: View,
    pub(super) class: &'static Class,
    /// As in a view.
    pub(super) address: Address,
    pub(super) length: usize,
}

/// What keeps the data of a new view good.
#[derive(Clone, Copy)]
pub(super) enum Origin<'h> {
    Shared(Lease<'h>),
    /// The parent is a view, or for a root the owner's cell.
    Path {
        parent: Word,
        step: Word,
    },
}

/// The way from a root to a view that has a path.
pub(super) struct Route<'a> {
    /// The owner's cell.
    pub(super) root: Word,
    pub(super) owner: &'a Owner,
    /// Outermost first.
    views: SmallVec<[View; 4]>,
    /// Of its steps.
    pub(super) hash: u64,
}

/// The members of each type that this engine's guests have used.
#[derive(Default)]
struct Tables(RefCell<Map<TypeId, Box<Table>>>);

/// The latest copy of a long text, with the original's address and length, the stamp, and its owner's number.
#[derive(Default)]
struct LongText(RefCell<Option<([usize; 4], Handle)>>);

#[inline]
pub(in crate::engine) fn class_of_view(view: View) -> &'static Class {
    // SAFETY: every view has the address of a class there.
    unsafe { at(view.get(ViewPart::Class).address() & !View::HAS_PATH) }
}

pub(in crate::engine) fn name_of_view(view: View) -> String {
    match class_of_view(view) {
        class if std::ptr::eq(class, &BOUND_METHOD) => "method".into(),
        class => short_name((class.name)()),
    }
}

#[cold]
fn expired(view: View) -> Error {
    let name = name_of_view(view);
    Error::guest(format!("A borrowed `{name}` is used after the call that it was lent to"))
}

#[cold]
fn outdated(view: View) -> Error {
    let name = name_of_view(view);
    Error::guest(format!("A `{name}` is used after a change to the value that it was a part of"))
}

#[cold]
fn in_use(view: View) -> Error {
    let name = name_of_view(view);
    Error::guest(format!(
        "A `{name}` is used while a host function is changing the value that it is in"
    ))
}

#[cold]
pub(super) fn read_only(view: View) -> Error {
    Error::guest(format!(
        "Cannot change a `{}` that the host has made read-only",
        name_of_view(view)
    ))
}

/// Adds a step to the hash of a path. A collision can only make a good view look replaced.
pub(super) fn extended(hash: u64, step: Word) -> u64 {
    let hasher = foldhash::quality::FixedState::with_seed(hash);
    match step.as_string().and_then(|key| key.flattened().unwrap_or(key).contiguous_bytes()) {
        Some(key) => hasher.hash_one(key),
        // A map takes an integer and its digits for one key.
        None => match step.as_int64() {
            Some(int) => hasher.hash_one(itoa::Buffer::new().format(int).as_bytes()),
            None => hasher.hash_one(step.bits()),
        },
    }
}

/// Why a place cannot be reached.
pub(super) enum Obstacle {
    Absent,
    ReadOnly,
}

impl Place {
    /// Follows pointers to what the place stands for.
    ///
    /// # Safety
    /// There must be a value of the class at the address, which allows the access.
    #[inline]
    pub(super) unsafe fn settle(mut self, access: Access) -> Result<Self, Obstacle> {
        loop {
            self = match self.class.form {
                Form::Pointer(target, reach) => {
                    let hop = reach.hop(access).ok_or(Obstacle::ReadOnly)?;
                    Self {
                        class: target(),
                        // SAFETY: passed on to the caller.
                        address: unsafe { hop.take(self.address) }.ok_or(Obstacle::Absent)?,
                    }
                }
                Form::Dynamic(contents) => {
                    // SAFETY: as above.
                    return Ok(unsafe { contents(self.address, access) }.unwrap_or(self));
                }
                _ => return Ok(self),
            };
        }
    }
}

impl Form {
    /// The address and the length that a value's view has.
    ///
    /// # Safety
    /// There must be a value of this form at the address.
    #[inline]
    unsafe fn contents(&self, address: Address) -> (Address, usize) {
        match self {
            // SAFETY: passed on to the caller.
            Self::List(list) => unsafe { (list.contents)(address) },
            _ => (address, 0),
        }
    }
}

impl Opened {
    #[inline]
    pub(super) fn of(view: View) -> Self {
        let [address, length] =
            [ViewPart::Address, ViewPart::Length].map(|part| view.get(part).address());
        Self { view, class: class_of_view(view), address, length }
    }

    /// The origin of one of its parts.
    #[inline]
    pub(super) fn origin_of<'h>(self, step: Word) -> Origin<'h> {
        if self.view.has_path() {
            Origin::Path { parent: self.view.word(), step }
        } else {
            Origin::Shared(shared_lease(self.view))
        }
    }
}

/// The lease of a view that has no path, for parts of its data.
#[inline]
fn shared_lease<'h>(view: View) -> Lease<'h> {
    // SAFETY: a part stays for as long as the whole, and only this module's unsafe code lends under it.
    unsafe { Lease::new(Loan::of(view.get(ViewPart::Step)), view.get(ViewPart::Parent)) }
}

impl<'a> Context<'a> {
    /// `None` for any value but a view of data.
    #[inline]
    pub(super) fn open(&self, value: Value<'a>) -> Result<Option<Opened>, Error> {
        let Some(view) = value.0.as_view() else { return Ok(None) };
        if view.get(ViewPart::Stamp) == self.heap().stamp() {
            return Ok(Some(Opened::of(view)));
        }
        self.reopen(view)
    }

    #[inline(never)]
    fn reopen(&self, view: View) -> Result<Option<Opened>, Error> {
        let mut opened = Opened::of(view);
        if std::ptr::eq(opened.class, &BOUND_METHOD) {
            return Ok(None);
        }
        if view.has_path() {
            // SAFETY: the route has checked that the root's data is there and is not being written.
            let contents = unsafe {
                let place = self.follow(&self.route_to(view)?, Access::Shared)?;
                place.class.form.contents(place.address)
            };
            if contents != (opened.address, opened.length) {
                (opened.address, opened.length) = contents;
                return Ok(Some(opened));
            }
        } else {
            let lease = shared_lease(view);
            if !self.heap().lasts(lease.loan) {
                return Err(expired(view));
            }
            match lease.owner.as_owner() {
                Some(owner) if owner.is_writing.get() => return Err(in_use(view)),
                Some(owner) if owner.last_write.get() > stamp_of(view) => {
                    return Err(outdated(view));
                }
                _ => {}
            }
        }
        self.heap().restamp(view);
        Ok(Some(opened))
    }

    /// Fails unless the root is there, and no part on the way has been replaced since its view was made.
    pub(super) fn route_to(&self, view: View) -> Result<Route<'a>, Error> {
        let mut views = SmallVec::<[_; 4]>::from_elem(view, 1);
        let root = loop {
            let parent = views[views.len() - 1].get(ViewPart::Parent);
            let Some(parent) = parent.as_view() else { break parent };
            self.world().poll()?;
            views.push(parent);
        };
        views.reverse();
        let owner = root.as_owner().expect("a path starts at an owner");
        if !self.heap().lasts(owner.loan) {
            return Err(expired(view));
        } else if owner.is_writing.get() {
            return Err(in_use(view));
        }
        let (mut hash, replaced) = (0, owner.replaced.borrow());
        for &part in &views[1..] {
            hash = extended(hash, part.get(ViewPart::Step));
            if replaced.get(&hash).is_some_and(|&stamp| stamp > stamp_of(part)) {
                return Err(outdated(view));
            }
        }
        Ok(Route { root, owner, views, hash })
    }

    /// Where the route leads now.
    ///
    /// # Safety
    /// Nothing may be writing to the root's data, nor for an exclusive access be reading it.
    pub(super) unsafe fn follow(&self, route: &Route<'a>, access: Access) -> Result<Place, Error> {
        let ([class, address], last) = (route.owner.origin, route.views[route.views.len() - 1]);
        // SAFETY: the owner has the address of a class there.
        let mut place = Place { class: unsafe { at(class) }, address };
        for (depth, &view) in route.views.iter().enumerate() {
            // SAFETY: each place is a part of the one before, and the caller vouches for the first.
            let found = unsafe {
                let part = match depth {
                    0 => Ok(place),
                    _ => self.part(place, view.get(ViewPart::Step), access)?,
                };
                part.and_then(|part| part.settle(access))
            };
            place = match found {
                Ok(found) if std::ptr::eq(found.class, class_of_view(view)) => found,
                Ok(_) | Err(Obstacle::Absent) => return Err(outdated(last)),
                Err(Obstacle::ReadOnly) => return Err(read_only(last)),
            };
        }
        Ok(place)
    }

    /// The part of a list, a map or a record that a view's step names.
    ///
    /// # Safety
    /// As for [`Place::settle`].
    pub(super) unsafe fn part(
        &self,
        whole: Place,
        step: Word,
        access: Access,
    ) -> Result<Result<Place, Obstacle>, Error> {
        // SAFETY: passed on to the caller.
        unsafe {
            Ok(match (&whole.class.form, access) {
                (Form::Map(map), _) => {
                    let found = self.with_reader(|reader| {
                        (map.find)(whole.address, Value::new(step), reader, access)
                    })?;
                    found
                        .map(|address| Place { class: (map.value)(), address })
                        .ok_or(Obstacle::Absent)
                }
                (Form::List(list), _) => {
                    let ((contents, length), index) =
                        (whole.class.form.contents(whole.address), step.address());
                    match (access, list.editing, list.element) {
                        _ if index >= length => Err(Obstacle::Absent),
                        (Access::Shared, ..) => Ok(list.place(contents, index)),
                        (_, Some(editing), Some(element)) => Ok(Place {
                            class: element(),
                            address: (editing.element)(whole.address, index),
                        }),
                        _ => Err(Obstacle::ReadOnly),
                    }
                }
                _ => match &self.table(whole.class)[step.address()] {
                    Member::Field(fields) => {
                        fields.find(whole.address, access).map(|(_, place)| place)
                    }
                    _ => Err(Obstacle::Absent),
                },
            })
        }
    }

    /// The lease under which Rust code may lend what it borrows from an open view.
    pub(super) fn lease_of<'h>(&self, origin: Origin<'h>) -> Result<Lease<'h>, Error> {
        let mut holder = match origin {
            Origin::Shared(lease) => return Ok(lease),
            Origin::Path { parent, .. } => parent,
        };
        while let Some(view) = holder.as_view() {
            self.world().poll()?;
            holder = view.get(ViewPart::Parent);
        }
        let loan = holder.as_owner().expect("a path starts at an owner").loan;
        // SAFETY: the data changes only by a write to that owner.
        Ok(unsafe { Lease::new(loan, holder) })
    }

    /// # Safety
    /// The place must have a list, a map or a record, which its origin keeps good.
    #[inline]
    pub(super) unsafe fn view_of(&self, place: Place, origin: Origin<'_>) -> Value<'a> {
        // SAFETY: passed on to the caller.
        unsafe { self.view_of_form(place, &place.class.form, origin) }
    }

    /// For a caller that knows the form when it is compiled.
    ///
    /// # Safety
    /// The same, and the form must be that of the place's class.
    #[inline]
    pub(super) unsafe fn view_of_form(
        &self,
        place: Place,
        form: &Form,
        origin: Origin<'_>,
    ) -> Value<'a> {
        let (class, parent, step) = match origin {
            Origin::Shared(lease) => (place.class.address(), lease.owner, lease.loan.word()),
            Origin::Path { parent, step } => (place.class.address() | View::HAS_PATH, parent, step),
        };
        // SAFETY: passed on to the caller.
        let (address, length) = unsafe { form.contents(place.address) };
        let [class, address, length] =
            [class, address, length.min(Word::MAX_INT as usize)].map(Word::from_address);
        let mut heap = self.heap();
        let stamp = heap.stamp();
        Value::new(heap.view([class, address, length, stamp, parent, step]))
    }

    /// What a guest gets when it reads a place: a view, or a converted value.
    ///
    /// # Safety
    /// There must be a value of the class at the address, which its origin keeps good.
    #[inline]
    pub(super) unsafe fn show(&self, place: Place, origin: Origin<'_>) -> Result<Value<'a>, Error> {
        // SAFETY: passed on to the caller.
        unsafe {
            let Ok(place) = place.settle(Access::Shared) else { return Ok(Value::NULL) };
            match place.class.form {
                Form::List(_) | Form::Map(_) | Form::Record { .. } => {
                    Ok(self.view_of(place, origin))
                }
                Form::Text { read, .. } => self.copy_of_text(&*read(place.address), origin),
                Form::Opaque => (place.class.convert)(
                    place.address,
                    &Lender::new(self, Some(self.lease_of(origin)?)),
                ),
                _ => (place.class.convert)(place.address, &Lender::new(self, None)),
            }
        }
    }

    /// For a text that stays until the stamp changes or its owner dies. A loop that reads a long one copies it once.
    #[inline]
    fn copy_of_text(&self, text: &str, origin: Origin<'_>) -> Result<Value<'a>, Error> {
        if text.len() <= MAX_HOST_TEXT_BYTES {
            return Ok(Value::new(self.world().host_string(text)));
        }
        let owner = self.lease_of(origin)?.owner.as_owner().map_or(0, |owner| owner.number);
        let source = [text.as_ptr().addr(), text.len(), self.heap().stamp().address(), owner];
        let latest = &self.state::<LongText>().0;
        let (_, copy) = match latest.take().filter(|(known, _)| *known == source) {
            Some(known) => known,
            None => (source, self.keep(self.string(text)?)),
        };
        let value = self.value(&copy);
        latest.replace(Some((source, copy)));
        value
    }

    /// The members of a record's class.
    pub(in crate::engine) fn table(&self, class: &Class) -> &'a Table {
        let Form::Record { id, describe } = class.form else {
            unreachable!("only a record has members")
        };
        let tables = &self.state::<Tables>().0;
        let known = tables.borrow().get(&id).map(|table| &raw const **table);
        let table = known.unwrap_or_else(|| {
            let control = std::sync::Arc::clone(&self.heap().control);
            let table = Box::new(describe(&control));
            &raw const **tables.borrow_mut().entry(id).or_insert(table)
        });
        // SAFETY: a table stays in its box, unchanged, for as long as the engine.
        unsafe { &*table }
    }
}

fn stamp_of(view: View) -> i64 {
    view.get(ViewPart::Stamp).bits().cast_signed()
}
