//! Reads the host's data, for a language's operations and builtins.
//!
//! A language adds cached specializations from [`Miss`](crate::nodes::Miss) to its reads and its call, and
//! after each a general one from [`Context`]. A method is read like a field, which binds it to its
//! value, and is then called.

use std::any::TypeId;
use std::ops::ControlFlow;

use smallvec::SmallVec;

use super::class::{Access, Form, Place, at, short_name};
use super::maps::are_same_key;
use super::members::{HostType, Member};
use super::open::{BOUND_METHOD, Opened, Origin, class_of_view};
use crate::diagnostics::Error;
use crate::engine::Lender;
use crate::engine::convert::mismatch;
use crate::heap::{Kind, View, ViewPart, Word};
use crate::nodes::{Context, Native, Value};

/// No member has a longer name, so a longer key is not looked at.
const MAX_NAME_BYTES: usize = 1 << 10;

impl<'a> Context<'a> {
    /// The host's data behind a value.
    ///
    /// # Errors
    /// If the value is no `T`, or was lent to a call that has returned.
    #[inline]
    pub fn borrow<T: HostType>(&self, value: Value<'a>) -> Result<&T, Error> {
        // SAFETY: it is an open view of a `T`, and a write would need the context mutably.
        Ok(unsafe { at(self.open_record::<T>(value)?.address) })
    }

    /// Opens a view of a `T`, or of the same type with other lifetimes.
    #[inline]
    pub(super) fn open_record<T: 'static>(&self, value: Value<'a>) -> Result<Opened, Error> {
        let opened = self.open(value).transpose().filter(|_| is_record::<T>(value));
        opened.unwrap_or_else(|| Err(not_a::<T>(value)))
    }

    /// What a [view](Value::is_view) has under a key: a field or a bound method, an element of a list, a
    /// map's value, or true for a member of a set. `None` for any other value or key.
    ///
    /// # Errors
    /// If the view has gone bad, or the part does not convert.
    #[inline]
    pub fn host_entry(&self, value: Value<'a>, key: Value<'a>) -> Result<Option<Value<'a>>, Error> {
        let Some(whole) = self.open(value)? else { return Ok(None) };
        let (place, step) = match &whole.class.form {
            Form::List(list) => {
                let Some(index) = self.index_of(key).filter(|&index| index < whole.length) else {
                    return Ok(None);
                };
                // SAFETY: the view is open, and the index within its length.
                (unsafe { list.place(whole.address, index) }, Word::from_length(index))
            }
            Form::Map(map) => {
                // SAFETY: the view is open.
                let found = self.with_reader(|reader| unsafe {
                    (map.find)(whole.address, key, reader, Access::Shared)
                })?;
                let Some(address) = found else { return Ok(None) };
                let place = Place { class: (map.value)(), address };
                if matches!(key.kind(), Kind::Object | Kind::Tuple | Kind::Foreign) {
                    // Such a key can change or go bad, so it is no step of a path.
                    let origin = Origin::Shared(self.lease_of(whole.origin_of(Word::NULL))?);
                    // SAFETY: the place is a part of the open view.
                    return unsafe { self.show(place, origin) }.map(Some);
                }
                (place, key.0)
            }
            _ => {
                return self
                    .member_index(whole, key)?
                    .map(|index| self.member(whole, index))
                    .transpose();
            }
        };
        // SAFETY: the place is a part of the open view.
        unsafe { self.show(place, whole.origin_of(step)) }.map(Some)
    }

    /// The field or bound method of a [`HostType`]'s value. `None` for any other value or name.
    ///
    /// # Errors
    /// As for [`Context::host_entry`].
    pub fn host_member(&self, value: Value<'a>, name: &str) -> Result<Option<Value<'a>>, Error> {
        let Some(record) = self.open_any_record(value)? else { return Ok(None) };
        self.table(record.class)
            .get_index_of(name)
            .map(|index| self.member(record, index))
            .transpose()
    }

    /// The names of the members of a [`HostType`]'s value, in order of definition. `None` for any other
    /// value.
    ///
    /// # Errors
    /// If the view has gone bad.
    pub fn host_member_names(&self, value: Value<'a>) -> Result<Option<Vec<String>>, Error> {
        let names =
            |record: Opened| self.table(record.class).keys().map(|name| name.to_string()).collect();
        Ok(self.open_any_record(value)?.map(names))
    }

    /// How many entries the view of a list, a map or a set has. `None` for any other value.
    ///
    /// # Errors
    /// If the view has gone bad.
    #[inline]
    pub fn host_length(&self, value: Value<'a>) -> Result<Option<usize>, Error> {
        Ok(self.open(value)?.and_then(|whole| match &whole.class.form {
            Form::List(_) => Some(whole.length),
            // SAFETY: the view is open.
            Form::Map(map) => Some(unsafe { (map.length)(whole.address) }),
            _ => None,
        }))
    }

    /// Whether it is the view of a list, whose keys count from the [first index](Context::first_index).
    pub fn is_host_list(&self, value: Value<'a>) -> bool {
        value.0.as_view().is_some_and(|view| matches!(class_of_view(view).form, Form::List(_)))
    }

    /// Shows `visit` the keys of a view in the host's order, until it breaks. Those of a [`HostType`] are
    /// the names of its fields. Any other value has none.
    ///
    /// # Errors
    /// The first error of `visit`, or if the view has gone bad or a limit is reached.
    pub fn for_each_host_key(
        &self,
        value: Value<'a>,
        mut visit: impl FnMut(Value<'a>) -> Result<ControlFlow<()>, Error>,
    ) -> Result<(), Error> {
        let Some(whole) = self.open(value)? else { return Ok(()) };
        let mut keys: Box<dyn Iterator<Item = Result<Value<'a>, Error>>> = match &whole.class.form {
            Form::Map(map) => {
                let lender = Lender::new(self, Some(self.lease_of(whole.origin_of(Word::NULL))?));
                // SAFETY: the view is open, and `visit` cannot write while the context is borrowed.
                return unsafe { (map.keys)(whole.address, &lender, &mut visit) };
            }
            Form::List(_) => Box::new(
                (i64::from(self.first_index())..).take(whole.length).map(|key| Ok(self.int(key))),
            ),
            _ => {
                let fields = self
                    .table(whole.class)
                    .iter()
                    .filter(|(_, it)| !matches!(it, Member::Method(..)));
                Box::new(fields.map(|(name, _)| self.symbol(name)))
            }
        };
        while let Some(key) = keys.next().transpose()? {
            self.world().poll()?;
            if visit(key)?.is_break() {
                break;
            }
        }
        Ok(())
    }

    /// The key of a view that follows this one, or for null the first. For a map that takes a search.
    ///
    /// # Errors
    /// If the view has gone bad, or a limit is reached.
    pub fn host_key_after(
        &self,
        value: Value<'a>,
        key: Value<'a>,
    ) -> Result<Option<Value<'a>>, Error> {
        if let (true, Some(index)) = (self.is_host_list(value), self.index_of(key)) {
            let has_more = self.host_length(value)? > Some(index + 1);
            return Ok(has_more.then(|| self.int(i64::from(self.first_index()) + index as i64 + 1)));
        }
        let (mut is_next, mut found) = (key.is(Value::NULL), None);
        self.for_each_host_key(value, |own| {
            found = is_next.then_some(own);
            is_next = are_same_key(self, own, key)?;
            Ok(if found.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        })?;
        Ok(found)
    }

    /// Calls a bound method. `None` if the value is not one.
    ///
    /// # Errors
    /// If the method fails, or its view has gone bad.
    pub fn call_host_method(
        &mut self,
        bound: Value<'a>,
        arguments: &[Value<'a>],
    ) -> Result<Option<Value<'a>>, Error> {
        let Some((receiver, _, method)) = self.bound_method(bound) else { return Ok(None) };
        self.run(method, &[&[Value::new(receiver.word())], arguments].concat()).map(Some)
    }

    /// A bound method's value, its index among the members, and its function.
    pub(super) fn bound_method(&self, bound: Value<'a>) -> Option<(View, Word, &'a Native)> {
        let bound =
            bound.0.as_view().filter(|&view| std::ptr::eq(class_of_view(view), &BOUND_METHOD))?;
        let (receiver, index) = (bound.get(ViewPart::Parent).as_view()?, bound.get(ViewPart::Step));
        let Member::Method(method, _) = &self.table(class_of_view(receiver))[index.address()]
        else {
            return None;
        };
        Some((receiver, index, method))
    }

    pub(super) fn open_any_record(&self, value: Value<'a>) -> Result<Option<Opened>, Error> {
        Ok(self.open(value)?.filter(|opened| matches!(opened.class.form, Form::Record { .. })))
    }

    /// A key as an index from zero.
    #[inline]
    pub(super) fn index_of(&self, key: Value<'a>) -> Option<usize> {
        usize::try_from(key.0.as_int()? - i64::from(self.first_index())).ok()
    }

    pub(super) fn member_index(
        &self,
        record: Opened,
        key: Value<'a>,
    ) -> Result<Option<usize>, Error> {
        if key.byte_count().is_none_or(|count| count > MAX_NAME_BYTES) {
            return Ok(None);
        }
        let name = self.bytes(key)?.and_then(|name| str::from_utf8(name).ok());
        Ok(name.and_then(|name| self.table(record.class).get_index_of(name)))
    }

    pub(super) fn member(&self, record: Opened, index: usize) -> Result<Value<'a>, Error> {
        let step = Word::from_length(index);
        match &self.table(record.class)[index] {
            // SAFETY: the view is open, and a field is a part of it.
            Member::Field(fields) => unsafe {
                let found = fields.find(record.address, Access::Shared);
                found.map_or(Ok(Value::NULL), |(_, place)| self.show(place, record.origin_of(step)))
            },
            Member::Computed(native) => self.run(native, &[Value::new(record.view.word())]),
            Member::Method(..) => {
                let [class, address] =
                    [ViewPart::Class, ViewPart::Address].map(|part| record.view.get(part));
                let (bound, no_stamp) =
                    (Word::from_address(BOUND_METHOD.address()), Word::small(-1));
                Ok(Value::new(self.heap().view([
                    bound,
                    class,
                    address,
                    no_stamp,
                    record.view.word(),
                    step,
                ])))
            }
        }
    }

    fn run(&self, native: &Native, operands: &[Value<'a>]) -> Result<Value<'a>, Error> {
        let operand = |index| operands.get(index).map_or(Word::NULL, |it: &Value<'a>| it.0);
        let operands: SmallVec<[_; 4]> = (0..native.arity).map(operand).collect();
        let mut world = self.world();
        match native.call(&mut world, &operands) {
            Word::FAILED => Err(world.take_error()),
            result => Ok(Value::new(result)),
        }
    }
}

#[inline]
pub(in crate::engine) fn is_record<T: 'static>(value: Value<'_>) -> bool {
    let form = value.0.as_view().map(|view| &class_of_view(view).form);
    matches!(form, Some(&Form::Record { id, .. }) if id == TypeId::of::<T>())
}

#[cold]
pub(in crate::engine) fn not_a<T>(found: Value<'_>) -> Error {
    mismatch(&format!("a `{}`", short_name(std::any::type_name::<T>())), found)
}
