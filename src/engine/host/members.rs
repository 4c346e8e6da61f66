//! The fields and methods of the host's types.

use std::any::TypeId;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use smallvec::SmallVec;

use super::class::{
    Access, Address, ClassFn, Form, Hop, Layout, Place, Reach, Store, address_of, address_of_mut,
    assign, at, at_mut, class_of,
};
use super::function::sealed::{Definition, Direct, Step};
use super::function::{HostFunction, Signature};
use super::lend::Lend;
use super::not_a;
use super::open::Obstacle;
use super::parameter::Receiver;
use crate::arena::Map;
use crate::diagnostics::Error;
use crate::engine::convert::passing::ByValue;
use crate::engine::{Lender, Reader, ToGuest};
use crate::heap::{Control, Handle, Kinds, Word};
use crate::nodes::{Context, Native, Value};

/// A Rust type whose fields and methods a guest can use, with no copy.
///
/// | Passed as | The guest can |
/// |---|---|
/// | `&T` | Read it until that call returns. Using it or a part of it later is the guest's error. |
/// | `&mut T` | Also change it |
/// | `T` | Read and change it, and keep it. The engine drops it once the guest has no more use for it. |
/// | `Arc<T>` | Read it, and keep it |
///
/// [Derive](macro@crate::HostType) this trait where you can, since machine code then loads the fields
/// itself. By hand, each field takes a call:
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

    /// Shows each [`Handle`] and [`Function`](crate::Function) that the value holds, once. While only an
    /// engine owns the value, those then keep alive no more than the value's own holders do. So a value
    /// and a callback that holds it are collected together.
    ///
    /// A handle that is shown but held elsewhere may become null.
    fn handles(&self, _visitor: &mut HandleVisitor<'_>) {}

    /// Makes a value of a guest's object, field by field.
    #[doc(hidden)]
    fn from_fields<'a>(value: Value<'a>, _: &Reader<'a>) -> Result<Self, Error> {
        Err(not_a::<Self>(value))
    }
}

/// What [`HostType::handles`] shows its handles to.
pub struct HandleVisitor<'v>(pub(in crate::engine) &'v mut dyn FnMut(&Handle));

impl HandleVisitor<'_> {
    /// Takes a handle, a function, or a collection or a [`HostType`] that has some.
    pub fn visit<T: ToGuest + ?Sized>(&mut self, holder: &T) {
        T::handles_of(holder, self);
    }
}

/// What the derive implements for a type with lifetimes, in place of [`HostType`].
///
/// # Safety
/// Both types must be this one with other lifetimes, and it must be covariant in each of those.
#[allow(missing_docs, reason = "only the derive names it")]
pub unsafe trait Borrowing: Sized + Sync {
    type Static: 'static;
    type At<'x>: 'x;

    fn describe(members: &mut Members<'_, Self>);
}

/// Collects the members of a [`HostType`]. Of two with one name, the later wins.
pub struct Members<'m, T> {
    table: Table,
    engine: &'m Arc<Control>,
    described: PhantomData<fn(T) -> T>,
}

pub(in crate::engine) type Table = Map<Box<str>, Member>;

/// The functions take the value's view first.
pub(in crate::engine) enum Member {
    Field(Fields),
    Computed(Native),
    Method(Native, Signature),
}

/// The fields of one name, of which a value has at most one. Only an enum has several.
pub(in crate::engine) struct Fields(pub(in crate::engine) SmallVec<[Field; 1]>);

pub(in crate::engine) struct Field {
    pub(in crate::engine) class: ClassFn,
    pub(super) way: Way,
    pub(super) assign: Option<Store>,
}

type Projection = Box<dyn Fn(Address) -> Address + Send + Sync>;

pub(super) enum Way {
    Fixed(Reach),
    /// The host's own closures. The step is the first, on integers.
    Closure {
        shared: Projection,
        exclusive: Option<Projection>,
        step: Native,
    },
}

impl Way {
    /// # Safety
    /// There must be a value of the field's record at the address, which allows the access.
    #[inline]
    pub(super) unsafe fn take(&self, record: Address, access: Access) -> Result<Address, Obstacle> {
        match (self, access) {
            (Self::Fixed(reach), _) => {
                // SAFETY: passed on to the caller.
                unsafe { reach.hop(access).ok_or(Obstacle::ReadOnly)?.take(record) }
                    .ok_or(Obstacle::Absent)
            }
            (Self::Closure { shared, .. }, Access::Shared) => Ok(shared(record)),
            (Self::Closure { exclusive, .. }, Access::Exclusive) => {
                Ok(exclusive.as_ref().ok_or(Obstacle::ReadOnly)?(record))
            }
        }
    }
}

impl Fields {
    /// # Safety
    /// As for [`Way::take`].
    #[inline]
    pub(super) unsafe fn find(
        &self,
        record: Address,
        access: Access,
    ) -> Result<(&Field, Place), Obstacle> {
        let mut obstacle = Obstacle::Absent;
        for field in &self.0 {
            // SAFETY: passed on to the caller.
            match unsafe { field.way.take(record, access) } {
                Ok(address) => return Ok((field, Place { class: (field.class)(), address })),
                Err(Obstacle::ReadOnly) => obstacle = Obstacle::ReadOnly,
                Err(Obstacle::Absent) => {}
            }
        }
        Err(obstacle)
    }
}

fn table_of<T>(engine: &Arc<Control>, describe: fn(&mut Members<'_, T>)) -> Table {
    let mut members = Members { table: Table::default(), engine, described: PhantomData };
    describe(&mut members);
    members.table.shrink_to_fit();
    members.table
}

impl<T: HostType> Layout<T> {
    pub(in crate::engine) const RECORD: Self = Self::new(Form::Record {
        id: TypeId::of::<T>(),
        describe: |engine| table_of(engine, T::describe),
    });
}

impl<T: Borrowing> Layout<T> {
    /// For a type with lifetimes.
    pub const BORROWING: Self = Self::new(Form::Record {
        id: TypeId::of::<T::Static>(),
        describe: |engine| table_of(engine, T::describe),
    });
}

impl<T: HostType> Members<'_, T> {
    /// A field that is read in place. If it holds a [`HostType`] or a collection, the guest gets a view of
    /// that.
    pub fn field<V, F>(&mut self, name: &str, field: F) -> &mut Self
    where
        V: ToGuest + ?Sized + 'static,
        F: Fn(&T) -> &V + Send + Sync + 'static,
    {
        if size_of::<&V>() == size_of::<usize>() {
            return self.projection(name, field, None, None);
        }
        // A `str` or a slice has no one address.
        self.add_computed(name, move |cx, whole, value| {
            let lease = cx.lease_of(whole.origin_of(Word::NULL))?;
            field(value).to_guest(&Lender::new(cx, Some(lease)))
        })
    }

    /// A field that a guest can also assign, and write into, where it has the value as `&mut` or owns it.
    /// Both closures must give the same field.
    pub fn field_mut<V, F, G>(&mut self, name: &str, field: F, field_mut: G) -> &mut Self
    where
        V: ToGuest + Send + Sync + 'static,
        F: Fn(&T) -> &V + Send + Sync + 'static,
        G: Fn(&mut T) -> &mut V + Send + Sync + 'static,
    {
        // SAFETY: a way is taken only from a value of its record, which allows the access.
        let exclusive = move |record| address_of_mut(field_mut(unsafe { at_mut(record) }));
        self.projection(name, field, Some(Box::new(exclusive)), Some(assign::<V, ByValue>))
    }

    /// A field whose value is computed each time that it is read.
    pub fn computed<V, F>(&mut self, name: &str, compute: F) -> &mut Self
    where
        V: ToGuest,
        F: Fn(&T) -> V + Send + Sync + 'static,
    {
        self.add_computed(name, move |cx, _, value| compute(value).into_guest(cx))
    }

    fn add_computed<F>(&mut self, name: &str, compute: F) -> &mut Self
    where
        F: for<'a> Fn(&Context<'a>, super::open::Opened, &T) -> Result<Value<'a>, Error>,
        F: Send + Sync + 'static,
    {
        let native = Native::new(false, move |cx, [view]| {
            let whole = cx.open_record::<T>(view)?;
            // SAFETY: it is an open view of a `T`, and this step does not write.
            compute(cx, whole, unsafe { at(whole.address) })
        });
        self.add(name, Member::Computed(native))
    }

    fn projection<V: ToGuest + ?Sized + 'static>(
        &mut self,
        name: &str,
        field: impl Fn(&T) -> &V + Send + Sync + 'static,
        exclusive: Option<Projection>,
        assign: Option<Store>,
    ) -> &mut Self {
        // SAFETY: a way is taken only from a value of its record, and so is its step.
        let shared = Arc::new(move |record| address_of(field(unsafe { at(record) })));
        let of_step = Arc::clone(&shared);
        let mut step = Native::new(false, move |_, [record]| {
            Ok(Value::new(Word::from_address(of_step(record.0.address()))))
        });
        step.result = Kinds::INT;
        let way = Way::Closure { shared: Box::new(move |record| shared(record)), exclusive, step };
        self.add(name, Member::Field(Fields([Field { class: class_of::<V>, way, assign }].into())))
    }
}

impl<T> Members<'_, T> {
    /// A method: a [`HostFunction`] whose first parameter is `&T` or `&mut T`. Calling the second sort is
    /// an error unless the guest has the value as `&mut`, or owns it.
    ///
    /// ```
    /// # use tuber::{Engine, HostType, Members, Source, sl};
    /// struct Counter(i64);
    ///
    /// impl HostType for Counter {
    ///     fn describe(members: &mut Members<'_, Self>) {
    ///         members.method("bump", |counter: &mut Self| counter.0 += 1);
    ///     }
    /// }
    ///
    /// let (mut engine, mut counter) = (Engine::default(), Counter(0));
    /// engine.load(&sl::parse(&Source::new("a.sl", "function f(c) { c.bump(); }"))?)?;
    /// engine.function::<_, ()>("f")?.call(&mut engine, (&mut counter,))?;
    /// assert_eq!(counter.0, 1);
    /// assert!(engine.function::<_, ()>("f")?.call(&mut engine, (&counter,)).is_err());
    /// # Ok::<(), tuber::Error>(())
    /// ```
    pub fn method<O, R: Receiver<T>, S>(
        &mut self,
        name: &str,
        method: impl HostFunction<(Direct<O>, (R, S))>,
    ) -> &mut Self {
        let code = method.into_code(Definition { name, engine: self.engine });
        let Step::Direct(call) = code.step else {
            unreachable!("the signature is that of a direct function")
        };
        self.add(name, Member::Method(call, code.signature))
    }

    fn add(&mut self, name: &str, member: Member) -> &mut Self {
        self.table.insert(name.into(), member);
        self
    }

    fn add_fixed<V: Lend<M>, M>(&mut self, name: &str, reach: Reach) {
        let assign = reach.exclusive.map(|_| assign::<V, M> as Store);
        let field = Field { class: V::class, way: Way::Fixed(reach), assign };
        match self.table.get_mut(name) {
            Some(Member::Field(fields)) => fields.0.push(field),
            _ => _ = self.add(name, Member::Field(Fields([field].into()))),
        }
    }

    /// A field of a struct.
    ///
    /// # Safety
    /// The offset must be that of the field which the function gives.
    #[doc(hidden)]
    pub unsafe fn field_at<V: Lend<M>, M>(
        &mut self,
        name: &str,
        offset: usize,
        is_writable: bool,
        _: fn(&T) -> &V,
    ) {
        let hop = Hop::Offset(offset);
        self.add_fixed::<V, M>(
            name,
            if is_writable { Reach::both(hop) } else { Reach::read_only(hop) },
        );
    }

    /// A field of some of an enum's variants.
    ///
    /// # Safety
    /// The closures must not panic, and give the same field of their argument or a constant.
    #[doc(hidden)]
    pub unsafe fn field_of_variant<V: Lend<M>, M>(
        &mut self,
        name: &str,
        is_writable: bool,
        field: impl Fn(&T) -> Option<&V> + Copy,
        field_mut: impl Fn(&mut T) -> Option<&mut V> + Copy,
    ) {
        let exclusive = is_writable.then(|| Hop::call_mut(field_mut));
        self.add_fixed::<V, M>(name, Reach { shared: Hop::call(field), exclusive });
    }

    /// Adds methods to a type with lifetimes.
    #[doc(hidden)]
    pub fn methods_at_any_lifetime(&mut self, add: fn(&mut Members<'_, T::Static>))
    where
        T: Borrowing,
    {
        // Only `method` can add to those members, and it takes a function of every lifetime.
        self.table.extend(table_of(self.engine, add));
    }
}

impl<T> fmt::Debug for Members<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.table.keys()).finish()
    }
}

impl fmt::Debug for HandleVisitor<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HandleVisitor").finish_non_exhaustive()
    }
}
