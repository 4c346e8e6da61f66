//! The functions that every script has: those that make its objects, and `setup`.

use super::super::syntax::{Form, Function, Name, Node, Op, Traits};
use super::{Features, Type, coroutines, exits, function, get, int, set, tables};

pub(super) const FIELDS: [(Name, Type); 5] = [
    ("a", Type::Int),
    ("b", Type::Int),
    ("p", Type::Any),
    ("next", Type::Object),
    ("x", Type::Float),
];
pub(super) const GLOBALS: [(Name, Type); 5] = [
    ("integer", Type::Int),
    ("float", Type::Float),
    ("any", Type::Any),
    ("callback", Type::Callback),
    ("object", Type::Object),
];
/// Globals that only one motif assigns.
pub(super) const CONSTANTS: [Name; 2] = ["constant0", "constant1"];
pub(super) const CLASSES: [Name; 3] = ["Class0", "Class1", "Class2"];

pub(super) fn fields(has_nodes: bool) -> &'static [(Name, Type)] {
    &FIELDS[..FIELDS.len() - usize::from(!has_nodes)]
}

/// Makes an object of [`fields`] from their values. Each `shape` adds them in another order.
pub(super) fn construct(shape: usize, class: Option<Node>, values: Vec<Node>) -> Node {
    let initializer = function(&format!("init{}", shape % 3));
    match class {
        Some(class) => Op::Construct.of([vec![initializer, class], values].concat()),
        None => Op::Call.of([vec![initializer, Op::New.of([])], values].concat()),
    }
}

pub(super) fn define(
    name: &str,
    variables: &[&str],
    parameters: usize,
    body: Vec<Node>,
) -> Function {
    let variables = variables.iter().map(|&it| it.to_owned()).collect();
    Function {
        name: name.to_owned(),
        variables,
        captures: 0,
        parameters,
        traits: Traits::default(),
        body: Form::Block.of(body),
    }
}

pub(super) fn functions(has_nodes: bool, features: Features) -> Vec<Function> {
    let fields = fields(has_nodes);
    let initializer = |shape: usize| {
        let parameters: Vec<_> =
            std::iter::once("this").chain(fields.iter().map(|it| it.0)).collect();
        let store = |(index, &(name, _))| Op::SetField(name).of([get(0), get(index + 1)]);
        let mut body: Vec<_> = (0_usize..).zip(fields).map(store).collect();
        body.rotate_left(shape);
        body.push(Form::Return.of([get(0)]));
        define(&format!("init{shape}"), &parameters, parameters.len(), body)
    };
    let mut all = vec![
        initializer(0),
        initializer(1),
        initializer(2),
        list(),
        choose(),
        setup(has_nodes, features),
    ];
    all.extend(features.interceptor.then(exits::filter));
    all
}

fn list() -> Function {
    let mut body = vec![set(2, Op::New.of([]))];
    let store = |key: i32| Op::SetKey.of([get(2), int(key), get(key.rem_euclid(2) as usize)]);
    body.extend([0, 1, 2, 3, -1, -2, -3].map(store));
    body.push(Form::Return.of([get(2)]));
    define("list", &["even", "odd", "all"], 2, body)
}

fn choose() -> Function {
    let [first, second] = [1, 2].map(|variable| Form::Return.of([get(variable)]));
    define(
        "choose",
        &["condition", "first", "second"],
        3,
        vec![Form::If.of([get(0), first, second])],
    )
}

fn setup(has_nodes: bool, features: Features) -> Function {
    let mut body = Vec::new();
    for class in CLASSES.into_iter().filter(|_| has_nodes) {
        body.push(
            Op::SetField("m").of([Form::DefineGlobal(class).of([Op::New.of([])]), function("f0")]),
        );
    }
    let mut values = vec![int(1), int(2), int(3), int(0), Form::Float(0.5).leaf()];
    values.truncate(fields(has_nodes).len());
    body.push(set(0, construct(0, has_nodes.then(|| Form::Global(CLASSES[0]).leaf()), values)));
    body.push(Op::SetField("next").of([get(0), get(0)]));
    let values = [int(5), Form::Float(1.5).leaf(), int(6), function("f0"), get(0)];
    for ((name, _), value) in GLOBALS.into_iter().zip(values).filter(|_| has_nodes) {
        body.push(Form::DefineGlobal(name).of([value]));
    }
    let constants = CONSTANTS.into_iter().filter(|_| has_nodes);
    body.extend(constants.map(|name| Form::DefineGlobal(name).of([int(7)])));
    body.extend(features.tables.then(tables::globals));
    body.extend(features.coroutines.then(coroutines::globals));
    body.push(Form::Return.of([get(0)]));
    define("setup", &["o"], 0, body)
}
