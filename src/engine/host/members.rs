//! The fields and methods of the host's types.

use std::fmt;
use std::sync::Arc;

use super::HostFunction;
use super::choices::Choices;
use super::function::sealed::{Definition, Direct, Step};
use crate::arena::Map;
use crate::diagnostics::Error;
use crate::engine::convert::passing::ByReference;
use crate::engine::{Lender, ToGuest};
use crate::heap::{Borrowed, ClassOf, Control, Heap, View, Word};
use crate::nodes::{Context, Native, Value};

/// A Rust type whose fields and methods a guest can use, with no copy.
///
/// Passed by value, it belongs to the engine, which drops it once the guest has no more use for
/// it. Passed by reference, it is lent until that call returns; a guest that keeps it, or a part
/// of it, gets an error when it uses it later. Guests cannot assign to its fields.
///
/// ```
/// use tuber::{Engine, HostType, Members, Source, sl};
///
/// struct Order { price: i64, country: String }
///
/// impl HostType for Order {
///     fn describe(members: &mut Members<'_, Self>) {
///         members.field("country", |order| &order.country);
///         members.method("cost", |order: &Self, count: i64| order.price * count);
///     }
/// }
///
/// let rule = r#"function rule(o) { return o.country == "NL" && o.cost(3) > 100; }"#;
/// let mut engine = Engine::default();
/// engine.load(&sl::parse(&Source::new("rule.sl", rule))?)?;
/// let rule = engine.function::<(&Order,), bool>("rule")?;
/// let order = Order { price: 40, country: "NL".into() };
/// assert!(rule.call(&mut engine, (&order,))?);
/// # Ok::<(), tuber::Error>(())
/// ```
///
/// It must be `Sync`: a field may lead to data that the host shares, and an engine that holds it
/// may move to another thread.
///
/// ```compile_fail,E0277
/// struct Counter(std::cell::Cell<i64>);
///
/// impl tuber::HostType for Counter {
///     fn describe(_: &mut tuber::Members<'_, Self>) {}
/// }
/// ```
pub trait HostType: Sized + Send + Sync + 'static {
    /// Lists the members. Each engine asks once, when a guest first uses one.
    fn describe(members: &mut Members<'_, Self>);

    /// The memory that the value owns besides its own size. While an engine owns the value, this
    /// counts toward its heap limit and hastens its collections.
    fn heap_bytes(&self) -> usize {
        0
    }
}

/// Collects the members of a [`HostType`]. Of two with one name, the later wins.
pub struct Members<'m, T> {
    table: Table,
    engine: &'m Arc<Control>,
    class: ClassOf<T>,
}

pub(super) type Table = Map<Box<str>, Member>;

/// Each function whose first operand is the value declines if that has another type.
pub(super) struct Member {
    /// Gives a field's value, or a method bound to the value.
    pub(super) get: Native,
    /// Makes a function of the value and an object whose elements are the texts of the choices. If
    /// the field is a text, that gives the one which stands for it; if not, it is `get`.
    pub(super) compare: Option<Box<dyn Fn(Choices) -> Native + Send + Sync>>,
    pub(super) method: Option<Method>,
}

pub(super) struct Method {
    /// Gives the value that this method is bound to.
    pub(super) unbind: Native,
    /// Takes that value and the arguments.
    pub(super) call: Native,
}

impl<T: HostType> Members<'_, T> {
    pub(super) fn of(class: ClassOf<T>, heap: &Heap) -> Table {
        let mut members = Members { table: Table::default(), engine: &heap.control, class };
        T::describe(&mut members);
        members.table
    }

    /// A field that is read in place. If it holds a [`HostType`], the guest borrows that too.
    pub fn field<V, F>(&mut self, name: &str, field: F) -> &mut Self
    where
        V: ToGuest + ?Sized + 'static,
        F: Fn(&T) -> &V + Send + Sync + 'static,
    {
        let (field, class) = (Arc::new(field), self.class);
        let compared = Arc::clone(&field);
        let get =
            member(class, View::UNBOUND, move |cx, whole, _, [_]| lend_part(cx, &whole, &*field));
        let compare = move |choices: Choices| {
            let field = Arc::clone(&compared);
            member(class, View::UNBOUND, move |cx, whole, _, [_, texts]| {
                let Some(text) = field(whole.get()).as_text() else {
                    return lend_part(cx, &whole, &*field);
                };
                let texts = texts.0.as_object().expect("the step passes the texts");
                Ok(Value::new(
                    texts.vector().element(cx.first_index() as usize + choices.find(text)),
                ))
            })
        };
        self.add(name, Member { get, compare: Some(Box::new(compare)), method: None })
    }

    /// A field whose value is computed each time that it is read.
    pub fn computed<V, F>(&mut self, name: &str, compute: F) -> &mut Self
    where
        V: ToGuest,
        F: Fn(&T) -> V + Send + Sync + 'static,
    {
        let get = member(self.class, View::UNBOUND, move |cx, whole, _, [_]| {
            compute(whole.get()).into_guest(cx)
        });
        self.add(name, Member { get, compare: None, method: None })
    }

    /// A method: a [`HostFunction`] whose first parameter is `&T`. To change the value, it needs
    /// an atomic or a `Mutex` in it:
    ///
    /// ```compile_fail,E0631
    /// struct Counter(i64);
    ///
    /// impl tuber::HostType for Counter {
    ///     fn describe(members: &mut tuber::Members<'_, Self>) {
    ///         members.method("bump", |counter: &mut Self| counter.0 += 1);
    ///     }
    /// }
    /// ```
    pub fn method<S>(
        &mut self,
        name: &str,
        method: impl HostFunction<(Direct, ((&'static T, ByReference), S))>,
    ) -> &mut Self {
        let Step::Direct(call) = method.into_code(Definition { name, engine: self.engine }).0
        else {
            unreachable!("the signature is that of a direct function");
        };
        let index = self.table.get_index_of(name).unwrap_or(self.table.len()) as u32;
        let rebind = |from, to| {
            member(self.class, from, move |cx, _: Borrowed<'_, T>, view, [_]| {
                Ok(Value::new(cx.heap().rebind(view, to)))
            })
        };
        let method = Some(Method { unbind: rebind(index, View::UNBOUND), call });
        self.add(name, Member { get: rebind(View::UNBOUND, index), compare: None, method })
    }

    fn add(&mut self, name: &str, member: Member) -> &mut Self {
        self.table.insert(name.into(), member);
        self
    }
}

impl<T> fmt::Debug for Members<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.table.keys()).finish()
    }
}

#[inline]
fn lend_part<'a, T, V: ToGuest + ?Sized + 'static>(
    cx: &Context<'a>,
    whole: &Borrowed<'_, T>,
    part: impl Fn(&T) -> &V,
) -> Result<Value<'a>, Error> {
    whole.lend_on(|whole, lease| part(whole).to_guest(&Lender::new(cx, Some(lease))))
}

/// A function of a `T` with the member `bound` bound to it, which declines anything else. So one
/// call from machine code both guards an inline cache's case and runs it.
fn member<T: HostType, const N: usize, F>(class: ClassOf<T>, bound: u32, function: F) -> Native
where
    F: for<'a> Fn(
        &Context<'a>,
        Borrowed<'a, T>,
        &'a View,
        [Value<'a>; N],
    ) -> Result<Value<'a>, Error>,
    F: Send + Sync + 'static,
{
    let native = Native::new(false, move |cx, operands: [Value<'_>; N]| {
        match operands[0].0.as_view().filter(|view| view.is(class) && view.member() == bound) {
            Some(view) => function(cx, cx.open(view, class)?, view, operands),
            None => Ok(Value::new(Word::HOLE)),
        }
    });
    native.declining()
}
