//! Makes scripts that warm up and then change.
//!
//! Programs are typed, so that they run on instead of failing at once. Every function takes the
//! time, which its callers count up. Branches and operands that depend on it bring new types,
//! shapes, callees, overflows and errors to code that is compiled by then.

mod callees;
mod collections;
mod coroutines;
mod exits;
mod expressions;
mod library;
mod lists;
mod motifs;
mod scalars;
mod statements;
mod tables;

use tuber::nodes::{Arithmetic, Comparison};

use super::choices::Choices;
use super::meddling::Meddling;
use super::setting::Setting;
use super::syntax::{Form, Function, Node, Op, Script, Step, Traits};

/// The time runs from zero to about this.
const END_OF_TIME: usize = 40;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    /// What SL can say.
    Sl,
    /// Also floats, globals, closures, classes, throw and catch, and statements as operands.
    Nodes,
    /// Also some of [`Features`].
    Extended,
}

/// What a script of [`Dialect::Extended`] has. Each has only some, so that those meet often.
#[derive(Clone, Copy, Default)]
struct Features {
    lists: bool,
    exits: bool,
    scalars: bool,
    tables: bool,
    table_conventions: bool,
    coroutines: bool,
    interceptor: bool,
}

impl Features {
    fn choose(choices: &mut Choices<'_>) -> Self {
        let [lists, exits, coroutines] = [0; 3].map(|_| choices.one_in(2));
        let [scalars, tables, interceptor] = [0; 3].map(|_| choices.one_in(3));
        let table_conventions = tables && !choices.one_in(4);
        Self { lists, exits, scalars, tables, table_conventions, coroutines, interceptor }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Type {
    Int,
    /// A float, or now and then an integer.
    Float,
    Bool,
    Any,
    /// Has the fields of [`library::FIELDS`], and in [`Dialect::Nodes`] a class with a method `m`.
    Object,
    /// Has integers at the keys from -3 to 3.
    List,
    /// A function of [`COMMON_PARAMETERS`] that gives an integer, and calls no such value itself.
    Callback,
    /// An integer that only its loop assigns.
    Counter,
    /// Read only by the construct that made it.
    Scratch,
}

/// The time, how deep to recurse, and two values. Every function's parameters start with these.
const COMMON_PARAMETERS: [Type; 4] = [Type::Counter, Type::Counter, Type::Int, Type::Object];

#[derive(Clone)]
struct Signature {
    name: String,
    parameters: Vec<Type>,
    result: Type,
    is_callback: bool,
    /// About how many nodes one call evaluates.
    cost: usize,
    is_called: bool,
}

/// The function that is being generated.
#[derive(Default)]
struct Scope {
    variables: Vec<(String, Type)>,
    captures: usize,
    /// The variable that has the time.
    time: usize,
    /// `None` in a driver.
    signature: Option<Signature>,
    /// How many of the functions it may call. They are the earlier ones, so calls end.
    callees: usize,
    may_break: bool,
    /// The labels of the nodes around the present place.
    labels: Vec<usize>,
    may_recurse: bool,
    /// How often the present place runs in one call.
    turns: usize,
    cost: usize,
}

struct Generator<'b> {
    choices: Choices<'b>,
    has_nodes: bool,
    features: Features,
    is_observable: bool,
    /// Whether integers mostly stay small. Otherwise few operations keep their fast case for long.
    is_tame: bool,
    revisions: usize,
    /// The most that a function should cost.
    budget: usize,
    signatures: Vec<Signature>,
    /// The functions that motifs have made, and the revisions of those, which follow the others.
    helpers: Vec<Function>,
    helper_revisions: Vec<Function>,
    closure_depth: usize,
    scope: Scope,
}

pub(crate) fn script(bytes: &[u8], dialect: Dialect) -> Script {
    let mut choices = Choices(bytes);
    // Turns for each unit of time.
    let pace = choices.pick(&[1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 5]);
    let setting = Setting::choose(&mut choices, pace);
    let features = if dialect == Dialect::Extended {
        Features::choose(&mut choices)
    } else {
        Features::default()
    };
    let mut generator = Generator {
        has_nodes: dialect != Dialect::Sl,
        features,
        is_observable: choices.one_in(5),
        is_tame: !choices.one_in(4),
        revisions: choices.pick(&[0, 0, 1, 3]),
        budget: 1000 / pace,
        choices,
        signatures: Vec::new(),
        helpers: Vec::new(),
        helper_revisions: Vec::new(),
        closure_depth: 0,
        scope: Scope::default(),
    };
    // Small programs find more in a given time, and mutate better.
    let (drivers, count) = generator.choices.pick(&[
        (1, 1),
        (1, 1),
        (1, 1),
        (1, 1),
        (1, 2),
        (1, 2),
        (1, 2),
        (1, 2),
        (1, 3),
        (2, 3),
    ]);
    let (mut steps, span) = generator.steps(drivers);
    steps.extend(setting.max_depth.into_iter().flat_map(|limit| generator.dives(limit as i32)));
    let mut functions = library::functions(generator.has_nodes, features);
    for index in 0..count {
        let mut signature = generator.signature(index);
        functions.push(generator.function(&signature, index, Vec::new()));
        signature.cost = generator.scope.cost;
        generator.signatures.push(signature);
    }
    functions.extend((0..drivers).map(|index| generator.driver(index, span, pace)));
    let revisions = (0..generator.revisions).map(|_| {
        let index = generator.choices.below(count);
        generator.function(&generator.signatures[index].clone(), index, Vec::new())
    });
    let mut revisions: Vec<_> = revisions.collect();
    let Generator { helpers, helper_revisions, is_observable, .. } = generator;
    functions.extend(helpers);
    revisions.extend(helper_revisions);
    let (has_table_conventions, intercepts_errors) =
        (features.table_conventions, features.interceptor);
    Script {
        functions,
        revisions,
        steps,
        is_observable,
        has_table_conventions,
        intercepts_errors,
        setting,
    }
}

fn int(value: impl TryInto<i128>) -> Node {
    Form::Int(value.try_into().ok().expect("constants are small")).leaf()
}

fn get(variable: usize) -> Node {
    Form::Get(variable).leaf()
}

fn set(variable: usize, value: Node) -> Node {
    Form::Set(variable).of([value])
}

fn function(name: &str) -> Node {
    Form::Function(name.to_owned()).leaf()
}

fn arithmetic(operation: Arithmetic, a: Node, b: Node) -> Node {
    Op::Arithmetic(operation).of([a, b])
}

fn compare(comparison: Comparison, a: Node, b: Node) -> Node {
    Op::Compare(comparison).of([a, b])
}

fn print(value: Node) -> Node {
    Op::Print.of([value])
}

fn when(condition: Node, then: Node) -> Node {
    Form::If.of([condition, then, Form::Block.leaf()])
}

impl Generator<'_> {
    /// The host's steps, and how much time each call covers.
    fn steps(&mut self, drivers: usize) -> (Vec<Step>, usize) {
        let calls = self.choices.pick(&[2, 1, 4, 8]);
        let (span, mut steps) = (END_OF_TIME / calls, Vec::new());
        // The last call starts over, in code that has seen everything.
        for call in 0..=calls {
            let driver = format!("drive{}", self.choices.below(drivers));
            steps.push(Step::Call(driver, (call % calls * span) as i32));
            match self.choices.below(5) {
                1 => steps.push(Step::Collect),
                3 => steps.push(Step::Meddle(
                    self.choices.pick(&["f", "drive", "f0", "f1", "init"]),
                    self.meddling(),
                )),
                2 if self.revisions > 0 => {
                    steps.push(Step::Revise(self.choices.below(self.revisions)))
                }
                _ => {}
            }
        }
        (steps, span)
    }

    fn meddling(&mut self) -> Meddling {
        use Meddling::{Deoptimize, Inline, Replace, Report, Split};
        let node = self.choices.below(256);
        self.choices.pick(&[Split, Split, Replace(node), Replace(node), Inline, Report, Deoptimize])
    }

    fn value_type(&mut self) -> Type {
        use Type::{Any, Bool, Callback, Float, Int, List, Object};
        let all = [
            Int, Int, Int, Int, Object, Object, Any, Any, List, Bool, Callback, Float, Float, Float,
        ];
        self.choices.pick(&all[..all.len() - if self.has_nodes { 0 } else { 3 }])
    }

    fn signature(&mut self, index: usize) -> Signature {
        let is_callback =
            index == 0 || self.signatures[index - 1].is_callback && self.choices.one_in(2);
        let mut parameters = COMMON_PARAMETERS.to_vec();
        for _ in 0..self.choices.pick(&[0, 0, 0, 1, 2, 3, 5, 12]) {
            // A caller that does not know the callback leaves these out.
            parameters.push(if is_callback { Type::Any } else { self.value_type() });
        }
        let result = if is_callback { Type::Int } else { self.value_type() };
        Signature {
            name: format!("f{index}"),
            parameters,
            result,
            is_callback,
            cost: 0,
            is_called: false,
        }
    }

    fn variable(&mut self, kind: Type) -> usize {
        let variables = &mut self.scope.variables;
        let is_hello = kind == Type::Any && variables.iter().all(|(name, _)| name != "hello");
        let name = format!("{kind:?}{}_{}", variables.len(), self.closure_depth).to_lowercase();
        variables.push((if is_hello { "hello".to_owned() } else { name }, kind));
        variables.len() - 1
    }

    fn function(
        &mut self,
        signature: &Signature,
        callees: usize,
        captured: Vec<(String, Type)>,
    ) -> Function {
        let captures = captured.len();
        self.scope = Scope {
            variables: captured,
            captures,
            time: captures,
            signature: Some(signature.clone()),
            callees,
            may_recurse: self.closure_depth == 0 && self.choices.one_in(4),
            turns: 1,
            ..Scope::default()
        };
        signature.parameters.iter().for_each(|&kind| _ = self.variable(kind));
        // Small functions are inlined, and large ones run out of registers.
        let (locals, size) = self.choices.pick(&[
            (0, 0),
            (0, 1),
            (0, 1),
            (1, 1),
            (1, 2),
            (2, 1),
            (2, 2),
            (3, 2),
            (6, 2),
            (22, 1),
        ]);
        let mut body = self.locals(locals);
        body.extend((0..size).map(|_| self.statement(2)));
        body.extend(self.conclusion(signature.result));
        let traits = Traits {
            is_variadic: false,
            keeps_caller: self.features.exits && self.choices.one_in(8),
            forbids_yields: self.features.coroutines && self.choices.one_in(16),
        };
        Function { traits, ..self.finish(&signature.name, signature.parameters.len(), body) }
    }

    /// A function of the time and an object, with the loop that counts the time up.
    fn driver(&mut self, index: usize, span: usize, pace: usize) -> Function {
        self.scope = Scope { callees: self.signatures.len(), turns: 1, ..Scope::default() };
        let [start, object, time] =
            [Type::Counter, Type::Object, Type::Counter].map(|it| self.variable(it));
        let locals = self.choices.pick(&[1, 1, 1, 2, 2, 2, 4, 14]);
        let mut body = self.locals(locals);
        self.scope.time = time;
        body.push(self.counted_loop(int(span * pace), |this, turn| {
            let elapsed = arithmetic(Arithmetic::Divide, get(turn), int(pace));
            let mut body = vec![set(time, arithmetic(Arithmetic::Add, get(start), elapsed))];
            for index in (0..this.signatures.len()).rev() {
                let callee = this.signatures[index].clone();
                if !callee.is_called || index + 1 == this.signatures.len() {
                    let call = print(this.call_of(&callee, 1));
                    let is_guarded = this.has_nodes && !this.choices.one_in(4);
                    body.push(if is_guarded { this.guarded(call, int(0)) } else { call });
                }
            }
            body.extend(this.feature_motif(2).map(|motif| this.guarded(motif, int(0))));
            body.extend((0..this.choices.pick(&[0, 0, 1, 1, 2])).map(|_| this.statement(2)));
            if !this.choices.one_in(3) {
                let fields = library::fields(this.has_nodes).iter();
                body.extend(
                    fields.map(|&(name, _)| Op::Print.of([Op::Field(name).of([get(object)])])),
                );
            }
            Form::Block.of(body)
        }));
        body.extend(self.conclusion(Type::Int));
        let driver = self.finish(&format!("drive{index}"), 2, body);
        if self.features.coroutines && self.choices.one_in(2) {
            self.as_coroutine(driver)
        } else {
            driver
        }
    }

    fn locals(&mut self, count: usize) -> Vec<Node> {
        let is_floating = self.has_nodes && count > 10 && self.choices.one_in(2);
        let initialize = |_| {
            let kind = if is_floating { Type::Float } else { self.value_type() };
            let value = self.expression(kind, 1);
            set(self.variable(kind), value)
        };
        (0..count).map(initialize).collect()
    }

    /// Makes most variables count in the result, which keeps them alive until then.
    fn conclusion(&mut self, result: Type) -> Vec<Node> {
        let (mut statements, mut sum, mut floats) =
            (Vec::new(), self.expression(Type::Int, 1), None);
        for variable in 0..self.scope.variables.len() {
            let term = match self.scope.variables[variable].1 {
                _ if self.choices.one_in(4) => continue,
                Type::Int => get(variable),
                Type::Object => Op::Field(self.choices.pick(&["a", "b"])).of([get(variable)]),
                Type::List => Op::Key.of([get(variable), int(self.choices.below(4))]),
                Type::Float => {
                    let earlier = floats.take().unwrap_or(int(0));
                    floats = Some(arithmetic(Arithmetic::Subtract, get(variable), earlier));
                    continue;
                }
                Type::Any | Type::Bool if self.choices.one_in(3) => {
                    statements.push(Op::Print.of([get(variable)]));
                    continue;
                }
                _ => continue,
            };
            sum = arithmetic(Arithmetic::Subtract, term, sum);
        }
        statements.extend(floats.map(|it| Op::Print.of([it])));
        let mut value = self.tamed(sum);
        if result != Type::Int {
            statements.push(Op::SetField("b").of([self.expression(Type::Object, 0), value]));
            value = self.expression(result, 2);
        }
        statements.push(self.leave(result, value));
        statements
    }

    fn finish(&mut self, name: &str, parameters: usize, mut body: Vec<Node>) -> Function {
        let Scope { variables, captures, .. } = &self.scope;
        // A block of SL would keep these to itself, and a closure could see them unassigned.
        for (variable, (_, kind)) in variables.iter().enumerate().skip(captures + parameters) {
            if *kind == Type::Counter || *kind == Type::Scratch && !self.has_nodes {
                body.insert(0, set(variable, int(0)));
            }
        }
        let variables = variables.iter().map(|(name, _)| name.clone()).collect();
        Function {
            name: name.to_owned(),
            variables,
            captures: *captures,
            parameters,
            traits: Traits::default(),
            body: Form::Block.of(body),
        }
    }
}
