//! How classes, instances and methods are laid out.
//!
//! A class is an object with no class of its own. Its properties are its methods, the inherited
//! ones included, and they never change once its declaration has run. An instance's shape names
//! its class, so one guard on that shape proves which method a name stands for.
//!
//! A method is a function that takes `this` first. To use one as a value, its *binder* wraps it
//! and the instance in a closure, so a bound method is called and inlined like any function.

use tuber::nodes::{Context, Kind, Kinds, Operation, Root, RootBuilder, Steps, Term, Value};
use tuber::{Error, Source};

/// The element of a class that holds its name.
const NAME: i32 = 0;
/// The element that holds an object with a binder for each method.
const BINDERS: i32 = 1;
/// The element that holds the `init` method, or null.
const INITIALIZER: i32 = 2;

pub(crate) const INITIALIZER_NAME: &str = "init";

#[derive(Clone, Copy)]
pub(crate) struct Class<'a>(pub(crate) Value<'a>);

impl<'a> Class<'a> {
    pub(crate) fn new(cx: &mut Context<'a>, name: Value<'a>) -> Result<Self, Error> {
        let (class, binders) = (cx.new_object(), cx.new_object());
        for (key, value) in [(NAME, name), (BINDERS, binders), (INITIALIZER, Value::NULL)] {
            cx.set(class, key.into(), value)?;
        }
        Ok(Self(class))
    }

    /// The value, if it is a class.
    pub(crate) fn cast(cx: &Context<'a>, value: Value<'a>) -> Option<Self> {
        (value.kind() == Kind::Object && Self::of(cx, value).is_none()).then_some(Self(value))
    }

    /// The value's class, if it is an instance.
    pub(crate) fn of(cx: &Context<'a>, value: Value<'a>) -> Option<Self> {
        Some(Self(cx.class_of(value))).filter(|class| class.0.kind() == Kind::Object)
    }

    pub(crate) fn name(self, cx: &Context<'a>) -> &'a str {
        cx.text(self.element(cx, NAME)).unwrap_or_default()
    }

    pub(crate) fn initializer(self, cx: &Context<'a>) -> Option<Value<'a>> {
        Some(self.element(cx, INITIALIZER)).filter(|it| it.kind() == Kind::Function)
    }

    pub(crate) fn method(self, cx: &Context<'a>, name: Value<'a>) -> Option<Value<'a>> {
        cx.get(self.0, name)
    }

    pub(crate) fn binder(self, cx: &Context<'a>, name: Value<'a>) -> Option<Value<'a>> {
        cx.get(self.element(cx, BINDERS), name)
    }

    pub(crate) fn define(
        self,
        cx: &mut Context<'a>,
        name: Value<'a>,
        method: Value<'a>,
        binder: Value<'a>,
    ) -> Result<(), Error> {
        if cx.text(name) == Some(INITIALIZER_NAME) {
            cx.set(self.0, INITIALIZER.into(), method)?;
        }
        cx.set(self.0, name, method)?;
        cx.set(self.element(cx, BINDERS), name, binder)
    }

    pub(crate) fn inherit(self, cx: &mut Context<'a>, superclass: Self) -> Result<(), Error> {
        for (name, binder) in cx.entries(superclass.element(cx, BINDERS)) {
            self.define(cx, name, superclass.method(cx, name).unwrap_or(Value::NULL), binder)?;
        }
        Ok(())
    }

    fn element(self, cx: &Context<'a>, key: i32) -> Value<'a> {
        cx.get(self.0, key.into()).unwrap_or(Value::NULL)
    }
}

/// Declines unless the value is an instance, and gives its class.
pub(crate) fn expect_instance(steps: &mut Steps, value: Term) -> Term {
    steps.expect(value, Kinds::OBJECT);
    let class = steps.class_of(value);
    steps.expect(class, Kinds::OBJECT)
}

/// Declines unless the value is a class, and gives its initializer or null. No instance has
/// elements, so that is proof enough.
pub(crate) fn expect_class(steps: &mut Steps, value: Term) -> Term {
    let (class, key) = (steps.expect(value, Kinds::OBJECT), steps.int(INITIALIZER));
    steps.element(class, key)
}

/// Declines unless the class has a method of this name, and gives its binder.
pub(crate) fn expect_binder(steps: &mut Steps, class: Term, name: Term) -> Term {
    let key = steps.int(BINDERS);
    let binders = steps.element(class, key);
    steps.expect(binders, Kinds::OBJECT);
    let binder = steps.property(binders, name);
    steps.expect(binder, Kinds::FUNCTION)
}

/// The binder of a method with this name and arity, which is in effect:
///
/// ```text
/// fun bind(method, this) { fun name(a, b) { return method(this, a, b); } return name; }
/// ```
pub(crate) fn binder(
    source: &Source,
    name: &str,
    arity: usize,
    call: &Operation,
) -> Result<Root, Error> {
    let mut bound = RootBuilder::new(name, source);
    let mut variables = vec![bound.capture("method"), bound.capture("this")];
    variables.extend((0..arity).map(|_| bound.parameter("argument")));
    let operands: Vec<_> = variables.into_iter().map(|variable| bound.get(variable)).collect();
    let body = bound.allow_cloning().operation(call, &operands);

    let mut binder = RootBuilder::new("bind", source);
    let captured = [binder.parameter("method"), binder.parameter("this")];
    let closure = binder.closure(&bound.finish(body)?, &captured);
    binder.finish(closure)
}
