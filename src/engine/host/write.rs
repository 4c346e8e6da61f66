//! Writes to the host's data.

use super::class::{Access, Address, Form, Locate, Place};
use super::lists::List;
use super::members::Member;
use super::open::{Obstacle, Opened, Route, extended, read_only};
use crate::diagnostics::Error;
use crate::engine::Reader;
use crate::heap::{Owner, View, ViewPart, Word};
use crate::nodes::{Context, Value};

/// How much of a key a message shows.
const MAX_KEY_BYTES: usize = 200;

/// A write that is under way.
#[allow(missing_debug_implementations, reason = "no user can get hold of one")]
pub struct Writing<'a> {
    _lock: Lock<'a>,
    /// The owner's cell.
    pub(super) root: Word,
    pub(super) place: Place,
}

/// Keeps every view of a root from being opened while Rust code has a `&mut` into it.
struct Lock<'a>(&'a Owner);

impl Drop for Lock<'_> {
    fn drop(&mut self) {
        self.0.is_writing.set(false);
    }
}

/// What a write has done.
struct Change {
    growth: isize,
    /// The steps of the parts whose views are no longer good.
    replaced: Replaced,
}

enum Replaced {
    Nothing,
    Part(Word),
    Elements(std::ops::Range<usize>),
    Pair([usize; 2]),
}

impl Replaced {
    /// # Safety
    /// There must be a value of the class at the address.
    unsafe fn if_viewed(place: Place, step: Word) -> Self {
        // SAFETY: passed on to the caller.
        let has_views =
            unsafe { place.settle(Access::Shared) }.is_ok_and(|it| it.class.form.has_views());
        if has_views { Self::Part(step) } else { Self::Nothing }
    }
}

impl<'a> Context<'a> {
    /// Writes through a [view](Value::is_view): to a field, an element, the place after a list's end, or a
    /// key of a map or a set. Under [`Context::use_table_conventions`], null removes a key or a list's
    /// last element.
    ///
    /// # Errors
    /// If the value is no view through which that part can be written, or `new` does not convert.
    pub fn set_host_entry(
        &mut self,
        value: Value<'a>,
        key: Value<'a>,
        new: Value<'a>,
    ) -> Result<(), Error> {
        let removes = new.is(Value::NULL) && self.heap().conventions.null_is_absent;
        self.write_entry(value, key, "assign to", |cx, whole, locate| {
            // SAFETY: the view is open, and `locate` gives the same data for an exclusive access.
            unsafe {
                match &whole.class.form {
                    Form::Map(_) if removes => cx.remove_key(whole, key, locate),
                    Form::Map(map) => {
                        let replaced = cx.replaced_part(whole, key.0)?;
                        let growth = (map.insert)([key, new], &cx.reader_into(whole), locate)?;
                        Ok(Some(Change { growth, replaced }))
                    }
                    Form::List(list) => match cx.index_of(key) {
                        Some(index) if removes && index + 1 >= whole.length => {
                            cx.remove_element(whole, list, index, locate)
                        }
                        Some(index) if index <= whole.length => {
                            cx.set_element(whole, list, index, new, locate)
                        }
                        _ => Err(cx.out_of_range(key, whole.length)),
                    },
                    _ => cx.set_field(whole, key, new, locate),
                }
            }
        })
    }

    /// Removes a key of a map or a set, or an element of a list, through a [view](Value::is_view). A
    /// field becomes null. Gives a copy of what was there.
    ///
    /// # Errors
    /// As for [`Context::set_host_entry`].
    pub fn remove_host_entry(
        &mut self,
        value: Value<'a>,
        key: Value<'a>,
    ) -> Result<Option<Value<'a>>, Error> {
        let mut old = None;
        self.write_entry(value, key, "remove", |cx, whole, locate| {
            old = cx.host_entry(value, key)?.map(|old| cx.detach(old)).transpose()?;
            // SAFETY: as above.
            unsafe {
                match (&whole.class.form, cx.index_of(key)) {
                    _ if old.is_none() => {
                        Ok(Some(Change { growth: 0, replaced: Replaced::Nothing }))
                    }
                    (Form::Map(_), _) => cx.remove_key(whole, key, locate),
                    (Form::List(list), Some(index)) => {
                        cx.remove_element(whole, list, index, locate)
                    }
                    _ => cx.set_field(whole, key, Value::NULL, locate),
                }
            }
        })?;
        Ok(old)
    }

    /// Exchanges two elements of a list through its [view](Value::is_view), with no conversion.
    ///
    /// # Errors
    /// If the value is no view of a list that can be written, or the list lacks one of the keys.
    pub fn swap_host_elements(
        &mut self,
        value: Value<'a>,
        keys: [Value<'a>; 2],
    ) -> Result<(), Error> {
        self.write_entry(value, keys[0], "move", |cx, whole, locate| {
            let Form::List(list @ List { editing: Some(editing), .. }) = &whole.class.form else {
                return Ok(None);
            };
            let [first, second] = keys.map(|key| {
                cx.index_of(key)
                    .filter(|&index| index < whole.length)
                    .ok_or_else(|| cx.out_of_range(key, whole.length))
            });
            let indices = [first?, second?];
            // SAFETY: `locate` gives the list for an exclusive access, and the indices are within it.
            unsafe { (editing.swap)(locate()?, indices) };
            let replaced =
                if list.has_plain_elements() { Replaced::Nothing } else { Replaced::Pair(indices) };
            Ok(Some(Change { growth: 0, replaced }))
        })
    }

    /// A copy of a [view](Value::is_view) with all that is in it, which no write changes. Any other value is
    /// given as it is.
    ///
    /// # Errors
    /// If the view has gone bad, or a limit is reached.
    pub fn detach(&self, value: Value<'a>) -> Result<Value<'a>, Error> {
        self.with_reader(|reader| reader.copy_of(value))
    }

    /// `write` gives `None` if that part cannot be written.
    fn write_entry(
        &mut self,
        value: Value<'a>,
        key: Value<'a>,
        action: &str,
        write: impl FnOnce(&Self, Opened, Locate<'_>) -> Result<Option<Change>, Error>,
    ) -> Result<(), Error> {
        let cx = &*self;
        let refusal = || {
            let part = if key.byte_count().is_some() { "property" } else { "element" };
            Error::guest(format!("Cannot {action} {part} {} of a host's value", cx.shown_key(key)))
        };
        let whole = cx.open(value)?.filter(|whole| whole.view.has_path()).ok_or_else(refusal)?;
        cx.flatten(key)?;
        let (route, mut writing) = (cx.route_to(whole.view)?, None);
        // SAFETY: this holds the context exclusively, and the conversions are over when a write locates.
        let mut locate = || Ok(writing.insert(unsafe { cx.begin_writing(&route) }?).place.address);
        let within =
            |error: Error| error.within(format_args!("the value for `{}`", cx.shown_key(key)));
        let Change { growth, replaced } =
            write(cx, whole, &mut locate).map_err(within)?.ok_or_else(refusal)?;
        let (parts, elements) = match replaced {
            Replaced::Nothing => ([None; 2], 0..0),
            Replaced::Part(step) => ([Some(step), None], 0..0),
            Replaced::Pair(indices) => (indices.map(|index| Some(Word::from_length(index))), 0..0),
            Replaced::Elements(indices) => ([None; 2], indices),
        };
        cx.heap().resize_owner(route.root, growth, false);
        for step in parts.into_iter().flatten().chain(elements.map(Word::from_length)) {
            let stamp = route.owner.last_write.get();
            let is_new = route
                .owner
                .replaced
                .borrow_mut()
                .insert(extended(route.hash, step), stamp)
                .is_none();
            cx.heap().resize_owner(route.root, 0, is_new);
        }
        Ok(())
    }

    /// # Safety
    /// No reference into the root's data may be in use, and machine code must expect a write.
    unsafe fn begin_writing(&self, route: &Route<'a>) -> Result<Writing<'a>, Error> {
        let mut heap = self.heap();
        heap.change_stamp();
        route.owner.last_write.set(heap.stamp().bits().cast_signed());
        drop(heap);
        route.owner.is_writing.set(true);
        let lock = Lock(route.owner);
        // SAFETY: no view can be opened now, and the caller vouches for the rest.
        let place = unsafe { self.follow(route, Access::Exclusive) }?;
        Ok(Writing { _lock: lock, root: route.root, place })
    }

    /// Begins a write to all of a view's data.
    ///
    /// # Safety
    /// As for [`Self::begin_writing`].
    pub(super) unsafe fn lock(&self, view: View) -> Result<Writing<'a>, Error> {
        if !view.has_path() {
            return Err(read_only(view));
        }
        // SAFETY: passed on to the caller.
        unsafe { self.begin_writing(&self.route_to(view)?) }
    }

    /// For a new part of `whole`, whose route has been charged for.
    fn reader_into(&self, whole: Opened) -> Reader<'a> {
        let parent = |view: &View| view.get(ViewPart::Parent).as_view();
        Reader::at_depth(self, std::iter::successors(Some(whole.view), parent).count())
    }

    fn shown_key(&self, key: Value<'a>) -> String {
        self.excerpt(key, MAX_KEY_BYTES).unwrap_or_else(|| format!("{key:?}"))
    }

    #[cold]
    fn out_of_range(&self, key: Value<'a>, length: usize) -> Error {
        Error::guest(format!(
            "Cannot assign to element {} of a host's list of {length}",
            self.shown_key(key)
        ))
    }
}

/// The view must be open, and `locate` give its data for an exclusive access.
impl<'a> Context<'a> {
    /// For a map or a record.
    unsafe fn replaced_part(&self, whole: Opened, step: Word) -> Result<Replaced, Error> {
        // SAFETY: passed on to the caller.
        unsafe {
            let part = self.part(
                Place { class: whole.class, address: whole.address },
                step,
                Access::Shared,
            )?;
            Ok(part.map_or(Replaced::Nothing, |part| Replaced::if_viewed(part, step)))
        }
    }

    unsafe fn set_field(
        &self,
        record: Opened,
        key: Value<'a>,
        new: Value<'a>,
        locate: Locate<'_>,
    ) -> Result<Option<Change>, Error> {
        let Some(index) = self.member_index(record, key)? else { return Ok(None) };
        let Member::Field(fields) = &self.table(record.class)[index] else { return Ok(None) };
        // SAFETY: passed on to the caller.
        unsafe {
            let Ok((field, old)) = fields.find(record.address, Access::Shared) else {
                return Ok(None);
            };
            let Some(assign) = field.assign else { return Ok(None) };
            let replaced = Replaced::if_viewed(old, Word::from_length(index));
            let refuse = |_: Obstacle| read_only(record.view);
            let mut locate_field = || field.way.take(locate()?, Access::Exclusive).map_err(refuse);
            let growth = assign(new, &self.reader_into(record), &mut locate_field)?;
            Ok(Some(Change { growth, replaced }))
        }
    }

    unsafe fn remove_key(
        &self,
        whole: Opened,
        key: Value<'a>,
        locate: Locate<'_>,
    ) -> Result<Option<Change>, Error> {
        let Form::Map(map) = &whole.class.form else { return Ok(None) };
        // SAFETY: passed on to the caller.
        unsafe {
            let replaced = self.replaced_part(whole, key.0)?;
            let growth = self.with_reader(|reader| (map.remove)(key, reader, locate))?;
            Ok(Some(Change { growth, replaced }))
        }
    }

    /// The index is at most the length.
    unsafe fn set_element(
        &self,
        whole: Opened,
        list: &List,
        index: usize,
        new: Value<'a>,
        locate: Locate<'_>,
    ) -> Result<Option<Change>, Error> {
        let Some(editing) = list.editing else { return Ok(None) };
        // SAFETY: passed on to the caller.
        unsafe {
            if index == whole.length {
                let Some(resizing) = editing.resizing else { return Ok(None) };
                let growth = (resizing.push)(new, &self.reader_into(whole), locate)?;
                return Ok(Some(Change { growth, replaced: Replaced::Nothing }));
            }
            let replaced =
                Replaced::if_viewed(list.place(whole.address, index), Word::from_length(index));
            let mut locate_element =
                || -> Result<Address, Error> { Ok((editing.element)(locate()?, index)) };
            let growth = (editing.assign)(new, &self.reader_into(whole), &mut locate_element)?;
            Ok(Some(Change { growth, replaced }))
        }
    }

    /// An index beyond the end changes nothing.
    unsafe fn remove_element(
        &self,
        whole: Opened,
        list: &List,
        index: usize,
        locate: Locate<'_>,
    ) -> Result<Option<Change>, Error> {
        let Some(resizing) = list.editing.and_then(|editing| editing.resizing) else {
            return Ok(None);
        };
        if index >= whole.length {
            return Ok(Some(Change { growth: 0, replaced: Replaced::Nothing }));
        }
        let is_plain = list.has_plain_elements();
        let moved = whole.length - index;
        self.world().charge(
            moved.saturating_mul(if is_plain { 1 } else { 50 }),
            if is_plain { 0 } else { moved * 40 },
        )?;
        // SAFETY: passed on to the caller.
        let freed = unsafe { (resizing.remove)(locate()?, index) };
        let replaced =
            if is_plain { Replaced::Nothing } else { Replaced::Elements(index..whole.length) };
        Ok(Some(Change { growth: -freed.cast_signed(), replaced }))
    }
}
