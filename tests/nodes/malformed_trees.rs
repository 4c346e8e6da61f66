//! Every mistake in a tree is an error from `finish`, or from building its program.

use tuber::nodes::{NodeId, Operation, OperationBuilder, Root, RootBuilder, Specialization, Steps};
use tuber::{Engine, Error, ErrorKind, Program, Source, Span};

fn builder() -> RootBuilder {
    RootBuilder::new("f", &Source::new("test", "first\nsecond"))
}

fn finish(build: impl FnOnce(&mut RootBuilder) -> NodeId) -> Result<Root, Error> {
    let mut tree = builder();
    let body = build(&mut tree);
    tree.finish(body)
}

#[track_caller]
fn refused(mistake: &str, build: impl FnOnce(&mut RootBuilder) -> NodeId) {
    let error = finish(build).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Definition);
    assert_eq!(error.message(), format!("Cannot build `f`: {mistake}"));
}

fn operation(arity: usize, adapt: fn(OperationBuilder) -> OperationBuilder) -> Operation {
    adapt(Operation::builder("op", arity))
        .with(Specialization::new("any", Steps::null))
        .build()
        .unwrap()
}

fn capturing_root() -> Root {
    let root = finish(|tree| {
        let variable = tree.capture("x");
        tree.get(variable)
    });
    root.unwrap()
}

#[test]
fn a_node_of_another_builder() {
    let foreign = builder().null();
    refused("a node comes from another builder", |_| foreign);
    refused("a node comes from another builder", |tree| {
        // This builder has a node with the same index.
        let own = tree.null();
        tree.block(&[own, foreign])
    });
}

#[test]
fn a_label_of_another_builder() {
    let foreign = builder().label();
    refused("a label comes from another builder", |tree| {
        let (own, exit) = (tree.label(), tree.exit(foreign));
        tree.labelled(own, exit)
    });
}

#[test]
fn an_exit_outside_its_label() {
    refused("an exit is outside the node that has its label", |tree| {
        let (label, body) = (tree.label(), tree.null());
        let nodes = [tree.labelled(label, body), tree.exit(label)];
        tree.block(&nodes)
    });
}

#[test]
fn a_parameter_after_the_rest() {
    refused("parameter `late` comes after the rest", |tree| {
        tree.rest_parameter("rest");
        tree.parameter("late");
        tree.null()
    });
}

#[test]
fn a_node_with_two_parents() {
    refused("node n0 is used twice", |tree| {
        let node = tree.null();
        tree.block(&[node, node])
    });
    refused("node n0 is used twice", |tree| {
        let node = tree.null();
        tree.throw(node);
        node
    });
}

#[test]
fn a_variable_of_another_builder() {
    let mut other = builder();
    for foreign in [other.parameter("x"), other.local("y"), other.capture("z")] {
        for use_number in 0..5 {
            refused("a variable comes from another builder", |tree| {
                let (_, _, _) = (tree.parameter("x"), tree.local("y"), tree.capture("z"));
                let (first, second) = (tree.null(), tree.null());
                match use_number {
                    0 => tree.get(foreign),
                    1 => tree.set(foreign, first),
                    2 => tree.declare(foreign, first),
                    3 => tree.try_catch(first, foreign, second),
                    _ => tree.closure(&capturing_root(), &[foreign]),
                }
            });
        }
    }
}

#[test]
fn a_capture_that_is_declared() {
    refused("only a local can be declared", |tree| {
        let (capture, value) = (tree.capture("x"), tree.null());
        tree.declare(capture, value)
    });
    refused("only a local can be declared", |tree| {
        let (capture, body, handler) = (tree.capture("x"), tree.null(), tree.null());
        tree.try_catch(body, capture, handler)
    });
}

#[test]
fn a_parameter_after_a_local() {
    refused("parameter `y` comes after a local", |tree| {
        let (_, parameter) = (tree.local("x"), tree.parameter("y"));
        tree.get(parameter)
    });
}

#[test]
fn a_jump_outside_a_loops_body() {
    const MISTAKE: &str = "`break` or `continue` is outside a loop's body";
    for jump in [RootBuilder::break_loop, RootBuilder::continue_loop] {
        let in_loop = |tree: &mut RootBuilder, position: usize| {
            let mut parts = [tree.null(), tree.null(), tree.null()];
            parts[position] = jump(tree);
            tree.stepped_loop(parts[0], parts[1], parts[2])
        };
        refused(MISTAKE, jump);
        refused(MISTAKE, |tree| in_loop(tree, 0));
        refused(MISTAKE, |tree| in_loop(tree, 2));
        finish(|tree| in_loop(tree, 1)).unwrap();
    }
}

#[test]
fn an_operation_with_the_wrong_operands_or_name() {
    let apply = |operation: Operation, count: usize| {
        move |tree: &mut RootBuilder| {
            let operands: Vec<_> = (0..count).map(|_| tree.null()).collect();
            tree.operation(&operation, &operands)
        }
    };
    refused("`op` takes 2 operands, not 1", apply(operation(2, |it| it), 1));
    refused("`op` takes 2 operands, not 3", apply(operation(2, |it| it), 3));
    refused("`op` takes at least 2 operands, not 1", apply(operation(2, |it| it.variadic()), 1));
    refused("`op` takes a name", apply(operation(0, |it| it.named()), 0));
    refused("`op` takes no name", |tree| tree.named_operation(&operation(0, |it| it), "x", &[]));
}

#[test]
fn a_closure_with_the_wrong_captures() {
    refused("`f` captures 1 variables, not 0", |tree| tree.closure(&capturing_root(), &[]));
    refused("`f` captures 1 variables, not 2", |tree| {
        let local = tree.local("x");
        tree.closure(&capturing_root(), &[local, local])
    });
}

#[test]
fn captures_outside_a_closure() {
    let (function, entry) = (Program::builder(), Program::builder());
    for program in [function.function(capturing_root()), entry.entry(capturing_root())] {
        let error = program.build().unwrap_err();
        assert_eq!(error.message(), "`f` captures variables but is no closure");
    }
}

#[test]
fn a_builtin_that_is_variadic_or_named() {
    let message = |adapt| Root::builtin(&operation(0, adapt)).unwrap_err().to_string();
    assert_eq!(message(|it| it.variadic()), "builtin `op` needs a fixed arity");
    assert_eq!(message(|it| it.named()), "Cannot build `op`: `op` takes a name");
}

#[test]
fn digits_that_are_no_integer() {
    refused("`12x` is not a decimal integer", |tree| tree.integer("12x"));
    refused("`` is not a decimal integer", |tree| tree.integer(""));
}

#[test]
fn a_frame_that_is_too_large() {
    refused("it has more than 60000 locals", |tree| {
        let last = (0..70_000).map(|_| tree.local("x")).last().unwrap();
        tree.get(last)
    });
    refused("it has more than 60000 captured variables", |tree| {
        let last = (0..70_000).map(|_| tree.capture("x")).last().unwrap();
        tree.get(last)
    });
    refused("it has more than 60000 locals and temporaries", |tree| {
        let operands: Vec<_> = (0..70_000).map(|_| tree.null()).collect();
        tree.operation(&operation(0, |it| it.variadic()), &operands)
    });
}

#[test]
fn a_deep_tree_either_runs_or_is_refused() {
    let nested = |depth| {
        move |tree: &mut RootBuilder| (0..depth).fold(tree.int(7), |node, _| tree.block(&[node]))
    };
    let program = Program::builder().entry(finish(nested(50_000)).unwrap()).build().unwrap();
    assert_eq!(Engine::default().load(&program).unwrap().as_int(), Some(7));
    refused("it has more than 60000 locals and temporaries", nested(500_000));
}

#[test]
fn the_first_mistake_is_reported_where_it_was_made() {
    let error = finish(|tree| {
        tree.at(Span::new(6, 12)).integer("second");
        tree.at(Span::new(0, 5)).integer("first")
    });
    let error = error.unwrap_err();
    assert_eq!(error.message(), "Cannot build `f`: `second` is not a decimal integer");
    assert_eq!(error.location().unwrap().line(), 2);
}
