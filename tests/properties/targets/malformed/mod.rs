//! Arbitrary calls of the builders, which follow the rules only most of the time.

mod extended_steps;
mod steps;

use std::cell::Cell;

use tuber::nodes::{Label, NodeId, Operation, Root, RootBuilder, Specialization, Value, Variable};
use tuber::{Engine, Error, ErrorKind, Handle, Options, Program, Source, Span, Tier};

use super::choices::Choices;
use super::trees::text;

const NAMES: [&str; 4] = ["a", "b", "c", "d"];
/// How many calls and loop turns one engine may make.
const FUEL: u32 = 400;

/// Each builder gives an error of definition or something sound, which then runs without a panic.
/// Returns how many functions were built.
pub fn malformed_trees(bytes: &[u8]) -> usize {
    let mut choices = Choices(bytes);
    // With several specializations that need not agree, a result depends on a node's history.
    let is_determined = !choices.one_in(3);
    let has_tables = choices.one_in(2);
    let operations =
        (0..6).filter_map(|_| accepted(steps::operation(&mut choices, is_determined))).collect();
    let mut workshop = Workshop { choices, operations, roots: Vec::new(), stranger: None };
    let mut program = Program::builder();
    for name in NAMES {
        let Some((root, captures)) = workshop.root(name) else { continue };
        assert!(!root.to_string().is_empty());
        if captures == 0 || workshop.choices.one_in(20) {
            program = program.function(root.clone());
        }
        workshop.roots.push((root, captures));
    }
    let Some(program) = accepted(program.build()) else { return 0 };
    let expected = run(&program, &Options::default().tier(Tier::Interpreter), has_tables);
    let actual = run(&program, &Options::default().tier(Tier::Eager).gc_stress(3), has_tables);
    if let (Some(expected), Some(actual), true) = (expected, actual, is_determined) {
        assert_eq!(
            expected,
            actual,
            "{}",
            program.functions().map(Root::to_string).collect::<String>()
        );
    }
    program.functions().count()
}

fn accepted<T>(built: Result<T, Error>) -> Option<T> {
    built.inspect_err(|error| assert_eq!(error.kind(), ErrorKind::Definition, "{error:?}")).ok()
}

/// What each call gives, unless one reaches a limit, which tiers may do at different points.
fn run(program: &Program, options: &Options, has_tables: bool) -> Option<Vec<String>> {
    let mut engine = Engine::new(&options.clone().max_heap_bytes(1 << 20).max_integer_bits(4096));
    engine.load(program).expect("it has no entry");
    let functions: Vec<_> = NAMES.iter().filter_map(|name| engine.global(name)).collect();
    let mut values = engine.scope(|cx| {
        if has_tables {
            cx.use_table_conventions();
        }
        let (string, wide) = (cx.string("a").expect("it is short"), cx.int(i64::MIN));
        let table = cx.new_record(&[(string, wide), (cx.int(1), string)]).expect("it is small");
        let tuple = cx.tuple(&[table, cx.int(3)]).expect("it is small");
        [cx.int(3), cx.int(1), table, string, cx.float(0.5), cx.int(i64::MAX >> 1), wide, tuple]
            .map(|it| cx.keep(it))
            .to_vec()
    });
    for function in &functions {
        let coroutine = engine.scope(|cx| cx.coroutine(cx.value(function)?).map(|it| cx.keep(it)));
        values.extend([function.clone(), coroutine.expect("it is a function")]);
    }
    values.push(Handle::NULL);
    let mut results = Vec::new();
    for call in 0..40_usize {
        let arguments = [0, 1, 2].map(|index| values[(call / 2 + index) % values.len()].clone());
        for function in &functions {
            results.push(match engine.call(function, &arguments) {
                Ok(value) => {
                    engine.scope(|cx| text(cx, cx.value(&value).expect("it is this engine's")))
                }
                Err(error) if matches!(error.kind(), ErrorKind::Limit(_)) => return None,
                Err(error) if error.kind() == ErrorKind::Panic => panic!("{error:?}"),
                Err(error) => error.report(),
            });
        }
    }
    Some(results)
}

#[derive(Default)]
struct Spent(Cell<u32>);

/// Ends the guest once its fuel is spent.
fn burn(tree: &mut RootBuilder) -> NodeId {
    let only = Specialization::new("burn", |steps| {
        steps.writing([], |cx, []| {
            let spent = &cx.state::<Spent>().0;
            spent.set(spent.get() + 1);
            if spent.get() > FUEL {
                Err(Error::new(ErrorKind::Exit(0), "no fuel"))
            } else {
                Ok(Value::NULL)
            }
        })
    });
    tree.operation(
        &Operation::builder("burn", 0).with(only).build().expect("it is well formed"),
        &[],
    )
}

struct Workshop<'b> {
    choices: Choices<'b>,
    operations: Vec<steps::Shape>,
    /// Each with its number of captures.
    roots: Vec<(Root, usize)>,
    /// A node, a variable and a label of the previous builder.
    stranger: Option<(NodeId, Variable, Label)>,
}

struct Draft {
    tree: RootBuilder,
    variables: Vec<Variable>,
    labels: [Label; 2],
    orphans: Vec<NodeId>,
    last: NodeId,
}

impl Workshop<'_> {
    fn errs(&mut self) -> bool {
        self.choices.one_in(250)
    }

    fn root(&mut self, name: &str) -> Option<(Root, usize)> {
        let mut tree = RootBuilder::new(name, &Source::new("arbitrary", "größe\n𝄞\n"));
        let captures = self.choices.pick(&[0, 0, 0, 2]);
        let mut variables: Vec<_> = (0..captures).map(|_| tree.capture("captured")).collect();
        variables
            .extend((0..self.choices.pick(&[3, 1, 0, 9])).map(|_| tree.parameter("parameter")));
        variables.extend(self.choices.one_in(4).then(|| tree.rest_parameter("rest")));
        variables.push(tree.local("local"));
        match self.choices.below(12) {
            1 => _ = tree.keep_caller(),
            2 => _ = tree.forbid_yields(),
            3 => _ = tree.keep_function_observable(),
            _ => {}
        }
        let (last, labels) = (tree.null(), [tree.label(), tree.label()]);
        let mut draft = Draft { tree, variables, labels, orphans: Vec::new(), last };
        for _ in 0..self.choices.below(32) {
            draft.last = self.node(&mut draft);
            draft.orphans.push(draft.last);
        }
        self.stranger = Some((draft.last, draft.variables[0], draft.labels[0]));
        draft.orphans.insert(0, burn(&mut draft.tree));
        let (body, result) = (draft.tree.block(&draft.orphans), draft.tree.local("result"));
        let body = draft.tree.set(result, body);
        // So an exit to the first label is always inside it, and one to the second only by chance.
        let body = [draft.tree.labelled(draft.labels[0], body), draft.tree.get(result)];
        let body = draft.tree.block(&body);
        accepted(draft.tree.finish(body)).map(|root| (root, captures))
    }

    fn variable(&mut self, draft: &Draft) -> Variable {
        self.stranger
            .filter(|_| self.errs())
            .map_or_else(|| self.choices.pick(&draft.variables), |it| it.1)
    }

    fn label(&mut self, draft: &Draft) -> Label {
        let own = draft.labels[usize::from(self.choices.one_in(6))];
        self.stranger.filter(|_| self.errs()).map_or(own, |it| it.2)
    }

    fn child(&mut self, draft: &mut Draft) -> NodeId {
        if self.errs() {
            return self.stranger.filter(|_| self.choices.one_in(2)).map_or(draft.last, |it| it.0);
        }
        draft.orphans.pop().unwrap_or_else(|| draft.tree.get(self.choices.pick(&draft.variables)))
    }

    fn children(&mut self, draft: &mut Draft, count: usize) -> Vec<NodeId> {
        let count = if self.errs() { self.choices.below(6) } else { count };
        (0..count).map(|_| self.child(draft)).collect()
    }

    fn node(&mut self, draft: &mut Draft) -> NodeId {
        let (name, variable, count) =
            (self.choices.pick(&NAMES), self.variable(draft), self.choices.below(4));
        draft.tree.at(Span::new(self.choices.below(16), count * 5));
        match self.choices.below(32) {
            0 => draft.tree.int(count as i64 - 1),
            1 => draft.tree.integer(if self.errs() { "1e" } else { "-4611686018427387904" }),
            2 => draft.tree.float(self.choices.pick(&[0.5, -0.0, f64::NAN, 1e300])),
            3 => draft.tree.string(name),
            4 => draft.tree.bool(count > 1),
            5 => draft.tree.function(name),
            6 => draft.tree.global(name),
            7 | 8 => draft.tree.get(variable),
            9 => {
                let new = match self.choices.below(16) {
                    14 => draft.tree.parameter(name),
                    15 => draft.tree.rest_parameter(name),
                    _ => draft.tree.local(name),
                };
                draft.variables.push(new);
                draft.tree.null()
            }
            10 if self.choices.one_in(4) => {
                if count > 1 {
                    draft.tree.break_loop()
                } else {
                    draft.tree.continue_loop()
                }
            }
            10 => {
                let label = self.label(draft);
                draft.tree.exit(label)
            }
            11 | 12 if !self.roots.is_empty() => {
                let (root, captures) = self.choices.pick(&self.roots);
                let captured: Vec<_> = (0..captures + usize::from(self.errs()))
                    .map(|_| self.variable(draft))
                    .collect();
                draft.tree.closure(&root, &captured)
            }
            13..=21 if !self.operations.is_empty() => {
                let shape = self.choices.pick(&self.operations);
                let operands =
                    self.children(draft, shape.arity + if shape.is_variadic { count } else { 0 });
                if shape.is_named != self.errs() {
                    draft.tree.named_operation(&shape.operation, name, &operands)
                } else {
                    draft.tree.operation(&shape.operation, &operands)
                }
            }
            22 => {
                let children = self.children(draft, count);
                self.choices.pick(&[RootBuilder::block, RootBuilder::and, RootBuilder::or])(
                    &mut draft.tree,
                    &children,
                )
            }
            _ => self.structure(draft, name, variable),
        }
    }

    fn structure(&mut self, draft: &mut Draft, name: &str, variable: Variable) -> NodeId {
        let first = self.child(draft);
        match self.choices.below(20) {
            0..=2 => draft.tree.set(variable, first),
            3 => draft.tree.declare(variable, first),
            4 => draft.tree.set_global(name, first),
            5 => draft.tree.define_global(name, first),
            6 => draft.tree.return_value(first),
            7 => draft.tree.throw(first),
            8 | 9 => {
                let handler = self.child(draft);
                draft.tree.try_catch(first, variable, handler)
            }
            14 | 15 => {
                let cleanup = self.child(draft);
                draft.tree.try_cleanup(first, variable, cleanup)
            }
            16 | 17 => draft.tree.tail_call(first),
            18 => {
                let label = self.label(draft);
                draft.tree.labelled(label, first)
            }
            19 => {
                draft.tree.keep_alive(variable, Span::new(0, self.choices.below(16)));
                first
            }
            choice => {
                let [second, third] = [0; 2].map(|_| self.child(draft));
                if choice < 13 {
                    return draft.tree.if_else(first, second, third);
                }
                let condition = [burn(&mut draft.tree), second];
                let condition = draft.tree.block(&condition);
                draft.tree.stepped_loop(condition, first, third)
            }
        }
    }
}
