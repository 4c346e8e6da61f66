//! What a language's operations need to reach the members of the host's types.
//!
//! A language adds a cached specialization from [`Miss`] to its property read and to its call, and
//! after each a general one from [`Context`]. A method is read like a field, which binds it to its
//! value, and is then called.

use std::any::TypeId;
use std::cell::RefCell;
use std::sync::Arc;

use smallvec::SmallVec;

use super::choices::Choices;
use super::class::expired;
use super::members::{Member, Table};
use crate::arena::Map;
use crate::diagnostics::Error;
use crate::heap::{View, Word};
use crate::nodes::{Context, Miss, Native, Term, Value};

/// The members of each type that this engine's guests have used.
#[derive(Default)]
struct Tables(RefCell<Map<TypeId, Arc<Table>>>);

impl<'a> Context<'a> {
    /// The field or bound method of a [`HostType`](super::HostType)'s value. `None` for any other
    /// value or name.
    ///
    /// # Errors
    /// If the value was lent to a call that has returned, or the field does not convert.
    pub fn host_member(&self, value: Value<'a>, name: &str) -> Result<Option<Value<'a>>, Error> {
        let Some(view) = self.lasting(value)? else { return Ok(None) };
        self.table(view).get(name).map(|member| self.run(&member.get, &[value])).transpose()
    }

    /// The names of the members of a [`HostType`](super::HostType)'s value, in order of definition.
    /// `None` for any other value.
    ///
    /// # Errors
    /// If the value was lent to a call that has returned.
    pub fn host_member_names(&self, value: Value<'a>) -> Result<Option<Vec<String>>, Error> {
        let names = |view| self.table(view).keys().map(|name| name.to_string()).collect();
        Ok(self.lasting(value)?.map(names))
    }

    /// Calls a bound method. `None` if the value is not one.
    ///
    /// # Errors
    /// If the method fails, or its value was lent to a call that has returned.
    pub fn call_host_method(
        &self,
        bound: Value<'a>,
        arguments: &[Value<'a>],
    ) -> Result<Option<Value<'a>>, Error> {
        let Some((unbind, call)) = self.method(bound) else { return Ok(None) };
        let receiver = self.run(&unbind, &[bound])?;
        self.run(&call, &[&[receiver], arguments].concat()).map(Some)
    }

    fn lasting(&self, value: Value<'a>) -> Result<Option<&'a View>, Error> {
        match unbound(value) {
            Some(view) if !self.heap().lasts(view) => Err(expired(view.class())),
            view => Ok(view),
        }
    }

    fn table(&self, view: &View) -> Arc<Table> {
        let tables = &self.state::<Tables>().0;
        let mut tables = tables.borrow_mut();
        Arc::clone(tables.entry(view.class().id).or_insert_with(|| {
            *(view.class().describe)(view.class(), &self.heap())
                .downcast()
                .expect("a class describes a table")
        }))
    }

    fn method(&self, bound: Value<'a>) -> Option<(Native, Native)> {
        let view = bound.0.as_view()?;
        let table = self.table(view);
        let method = table.get_index(view.member() as usize)?.1.method.as_ref()?;
        Some((method.unbind.clone(), method.call.clone()))
    }

    /// Runs a member's function on a value that it is known to accept.
    fn run(&self, native: &Native, operands: &[Value<'a>]) -> Result<Value<'a>, Error> {
        let operand = |index| operands.get(index).map_or(Word::NULL, |it: &Value<'a>| it.0);
        let operands: SmallVec<[_; 4]> = (0..native.arity).map(operand).collect();
        let mut world = self.world();
        match native.call(&mut world, &operands) {
            Word::FAILED => Err(world.take_error()),
            result => Ok(Value::new(result.present().expect("the table is the value's own"))),
        }
    }
}

impl Miss<'_, '_> {
    /// Guards the type of a [`HostType`](super::HostType)'s value, and reads its field or binds its
    /// method, in one direct call. `None` if it has no member with this name.
    pub fn host_member(&mut self, value: Term, name: Term) -> Option<Term> {
        let get = self.find_member(value, name, |member| Some(member.get.clone()))?;
        Some(self.native(&get, &[value]))
    }

    /// As [`Miss::host_member`], for a result that is only ever compared for equality with these
    /// texts. A field that is a text is then not copied: the result is some string that equals each
    /// of them just when the field does.
    pub fn host_member_to_compare(
        &mut self,
        value: Term,
        name: Term,
        texts: &[&str],
    ) -> Option<Term> {
        let compare = |member: &Member| Some(member.compare.as_ref()?(Choices::new(texts)));
        let Some(compare) = self.find_member(value, name, compare) else {
            return self.host_member(value, name);
        };
        let (cx, choices) = (self.context(), Choices::new(texts));
        let symbols = choices.texts().map(|text| cx.symbol(text).ok());
        let symbols = self.constant(cx.new_array(&symbols.collect::<Option<Vec<_>>>()?));
        Some(self.native(&compare, &[value, symbols]))
    }

    /// Guards which method a value of [`Miss::host_member`] has bound, and calls it directly. It
    /// must be the last step. `None` if the value is no bound method.
    pub fn call_host_method(&mut self, bound: Term, arguments: &[Term]) -> Option<Term> {
        let (unbind, call) = self.context().method(self.value(bound)?)?;
        let receiver = self.native(&unbind, &[bound]);
        Some(self.native(&call, &[&[receiver], arguments].concat()))
    }

    fn find_member(
        &mut self,
        value: Term,
        name: Term,
        choose: impl FnOnce(&Member) -> Option<Native>,
    ) -> Option<Native> {
        let (cx, view) = (self.context(), unbound(self.value(value)?)?);
        let native = choose(cx.table(view).get(cx.text(self.value(name)?)?)?)?;
        self.pin(name).map(|_| native)
    }
}

fn unbound<'a>(value: Value<'a>) -> Option<&'a View> {
    value.0.as_view().filter(|view| view.member() == View::UNBOUND)
}
