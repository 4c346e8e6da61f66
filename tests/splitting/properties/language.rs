//! A small language whose operations go polymorphic, and random functions in it.
//!
//! Every function takes two values and some fuel, and calls only while it has fuel.

use std::cell::RefCell;
use std::sync::LazyLock;

use proptest::prelude::*;
use tuber::nodes::{
    Arithmetic, Comparison, Context, Kinds, NodeId, Operation, OperationBuilder, Root, RootBuilder,
    Specialization, Value, Variable,
};
use tuber::{Engine, Error, Source};

pub(super) const FUNCTIONS: usize = 4;

#[derive(Clone, Debug)]
pub(super) enum Tree {
    Int(i32),
    Text,
    Function(usize),
    Parameter(usize),
    /// An object of one of a few shapes, with the value in its field.
    Boxed(usize, Box<Tree>),
    Unboxed(Box<Tree>),
    /// Adds the value to the log of effects.
    Emit(Box<Tree>),
    Assign(usize, Box<Tree>),
    /// Runs twice, in a loop.
    Twice(Box<Tree>),
    Add(Box<[Tree; 2]>),
    Sequence(Box<[Tree; 2]>),
    Try(Box<[Tree; 2]>),
    /// The callee and two arguments.
    Call(Box<[Tree; 3]>),
}

pub(super) fn constant() -> impl Strategy<Value = Tree> + Clone {
    let plain = prop_oneof![
        (0..3).prop_map(Tree::Int),
        Just(Tree::Text),
        (0..FUNCTIONS).prop_map(Tree::Function)
    ];
    prop_oneof![3 => plain.clone(), 1 => (0..3_usize, plain).prop_map(|(shape, it)| Tree::Boxed(shape, it.into()))]
}

pub(super) fn tree() -> impl Strategy<Value = Tree> {
    let parameter = (0..2_usize).prop_map(Tree::Parameter);
    let leaf = prop_oneof![3 => parameter.clone(), 2 => constant()];
    let part = leaf.prop_recursive(3, 12, 3, move |inner| {
        let callee = prop_oneof![3 => (0..FUNCTIONS).prop_map(Tree::Function), 1 => parameter.clone()];
        let pair = [inner.clone(), inner.clone()].prop_map(Box::new);
        prop_oneof![
            6 => (callee, inner.clone(), inner.clone()).prop_map(|it| Tree::Call(Box::new(it.into()))),
            4 => pair.clone().prop_map(Tree::Add),
            2 => inner.clone().prop_map(|it| Tree::Unboxed(it.into())),
            2 => inner.clone().prop_map(|it| Tree::Emit(it.into())),
            1 => (0..2_usize, inner.clone()).prop_map(|(slot, it)| Tree::Assign(slot, it.into())),
            1 => inner.prop_map(|it| Tree::Twice(it.into())),
            1 => pair.prop_map(Tree::Try),
        ]
    });
    [part.clone(), part].prop_map(|parts| Tree::Sequence(parts.into()))
}

#[derive(Default)]
struct Effects(RefCell<Vec<String>>);

pub(super) fn take_effects(engine: &mut Engine) -> Vec<String> {
    engine.scope(|cx| cx.state::<Effects>().0.take())
}

pub(super) fn describe<'a>(cx: &Context<'a>, value: Value<'a>) -> String {
    let fields =
        cx.entries(value).into_iter().map(|(key, it)| format!(" {key:?}: {}", describe(cx, it)));
    value.function_name().unwrap_or_else(|| format!("{value:?}{}", fields.collect::<String>()))
}

struct Operations {
    add: Operation,
    is_positive: Operation,
    new: Operation,
    with: Operation,
    field: Operation,
    emit: Operation,
    call: Operation,
}

/// Gives the first operand, if the operands have these kinds.
fn first<const N: usize>(name: &str, kinds: [Kinds; N]) -> Specialization {
    Specialization::new(name, move |steps| steps.expect_operands(kinds)[0])
}

static OPERATIONS: LazyLock<Operations> = LazyLock::new(|| {
    let build = |operation: OperationBuilder| operation.report_polymorphism().build().unwrap();
    let only = |name, arity, describe: fn(&mut tuber::nodes::Steps) -> _| {
        Operation::builder(name, arity).with(Specialization::new(name, describe))
    };
    // Adding a function to a function fails.
    let add = only("add", 2, |steps| {
        let [a, b] = steps.expect_operands([Kinds::INT; 2]);
        steps.int_arithmetic(Arithmetic::Add, a, b)
    });
    let add = add
        .with(first("int", [Kinds::INT, Kinds::ANY - Kinds::INT]))
        .with(first("function", [Kinds::FUNCTION, Kinds::ANY - Kinds::FUNCTION]))
        .with(first("other", [Kinds::ANY - Kinds::INT - Kinds::FUNCTION]));
    let by_shape = Specialization::cached("by shape", 2, |miss| {
        let (object, name) = (miss.operand(0), miss.name());
        miss.field(object, name)
    });
    let by_name = Specialization::new("by name", |steps| {
        let ([object], name) = (steps.expect_operands([Kinds::OBJECT]), steps.name());
        steps.property(object, name)
    });
    let field = Operation::builder("field", 1)
        .named()
        .with(by_shape)
        .with(by_name.replaces("by shape").megamorphic());
    let with = Specialization::cached("by shape", 8, |miss| {
        let (object, value, name) = (miss.operand(0), miss.operand(1), miss.name());
        miss.set_field(object, name, value).map(|()| object)
    });
    let direct = Specialization::cached("direct", 2, |miss| {
        let operands = miss.operands();
        let function = miss.pin(operands[0])?;
        miss.call(function, &operands[1..])
    });
    let indirect = Specialization::new("indirect", |steps| {
        let ([function], operands) = (steps.expect_operands([Kinds::FUNCTION]), steps.operands());
        steps.call_indirect(function, &operands[1..])
    });
    let call = Operation::builder("call", 4)
        .variadic()
        .with(direct)
        .with(indirect.replaces("direct").megamorphic());
    Operations {
        add: build(add),
        is_positive: build(only("is positive", 1, |steps| {
            let ([value], zero) = (steps.expect_operands([Kinds::INT]), steps.int(0));
            steps.compare_ints(Comparison::Greater, value, zero)
        })),
        new: build(only("new", 0, |steps| steps.new_object())),
        with: build(Operation::builder("with", 2).named().with(with)),
        field: build(field.with(first("no object", [Kinds::ANY - Kinds::OBJECT]))),
        emit: build(only("emit", 1, |steps| {
            let operands = steps.expect_operands([Kinds::ANY]);
            steps.writing(operands, |cx, [value]| -> Result<_, Error> {
                cx.state::<Effects>().0.borrow_mut().push(describe(cx, value));
                Ok(value)
            })
        })),
        call: build(call.with(first("no function", [Kinds::ANY - Kinds::FUNCTION]))),
    }
});

pub(super) fn name(function: usize) -> String {
    format!("f{function}")
}

pub(super) fn root(name: &str, body: &Tree, allows_cloning: bool) -> Root {
    let mut builder = RootBuilder::new(name, &Source::new("random", ""));
    if allows_cloning {
        builder.allow_cloning();
    }
    let parameters = ["a", "b", "fuel"].map(|name| builder.parameter(name));
    let mut translator = Translator { builder, parameters };
    let body = translator.node(body);
    translator.builder.finish(body).unwrap()
}

struct Translator {
    builder: RootBuilder,
    parameters: [Variable; 3],
}

impl Translator {
    fn node(&mut self, tree: &Tree) -> NodeId {
        let children: Vec<_> = match tree {
            Tree::Boxed(_, it)
            | Tree::Unboxed(it)
            | Tree::Emit(it)
            | Tree::Assign(_, it)
            | Tree::Twice(it) => vec![self.node(it)],
            Tree::Add(all) | Tree::Sequence(all) | Tree::Try(all) => {
                all.iter().map(|it| self.node(it)).collect()
            }
            Tree::Call(all) => all.iter().map(|it| self.node(it)).collect(),
            _ => Vec::new(),
        };
        let (builder, operations) = (&mut self.builder, &*OPERATIONS);
        match *tree {
            Tree::Int(value) => builder.int(value.into()),
            Tree::Text => builder.string("text"),
            Tree::Function(function) => builder.function(&name(function)),
            Tree::Parameter(slot) => builder.get(self.parameters[slot]),
            Tree::Boxed(shape, _) => {
                let operands = [builder.operation(&operations.new, &[]), builder.null()];
                let object =
                    builder.named_operation(&operations.with, &format!("k{shape}"), &operands);
                builder.named_operation(&operations.with, "value", &[object, children[0]])
            }
            Tree::Unboxed(_) => builder.named_operation(&operations.field, "value", &children),
            Tree::Emit(_) => builder.operation(&operations.emit, &children),
            Tree::Assign(slot, _) => builder.set(self.parameters[slot], children[0]),
            Tree::Twice(_) => {
                let (turns, two) = (builder.local("turns"), builder.int(2));
                let start = builder.set(turns, two);
                let (has_turns, one_less) = count_down(builder, turns);
                let step = builder.set(turns, one_less);
                let repeat = builder.stepped_loop(has_turns, children[0], step);
                builder.block(&[start, repeat])
            }
            Tree::Add(_) => builder.operation(&operations.add, &children),
            Tree::Sequence(_) => builder.block(&children),
            Tree::Try(_) => {
                let caught = builder.local("caught");
                builder.try_catch(children[0], caught, children[1])
            }
            Tree::Call(_) => {
                let (has_fuel, less_fuel) = count_down(builder, self.parameters[2]);
                let call =
                    builder.operation(&operations.call, &[&children[..], &[less_fuel]].concat());
                let otherwise = builder.get(self.parameters[0]);
                builder.if_else(has_fuel, call, otherwise)
            }
        }
    }
}

/// Whether the counter is positive, and one less than it.
fn count_down(builder: &mut RootBuilder, counter: Variable) -> (NodeId, NodeId) {
    let (tested, operands) = (builder.get(counter), [builder.get(counter), builder.int(-1)]);
    (
        builder.operation(&OPERATIONS.is_positive, &[tested]),
        builder.operation(&OPERATIONS.add, &operands),
    )
}
