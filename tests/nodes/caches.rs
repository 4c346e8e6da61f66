//! Which specialization a node runs, and what the steps of a `Miss` guard.

use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};

use tuber::nodes::{
    Context, Kinds, Miss, Operation, RootBuilder, Specialization, Steps, Term, Value,
};
use tuber::{Engine, Handle, Program, Source};

use crate::run::{engines, show};

/// A function with one node of the operation, which it applies to its arguments.
pub(crate) fn function_of(engine: &mut Engine, operation: &Operation, arity: usize) -> Handle {
    let mut tree = RootBuilder::new("apply", &Source::new("test", ""));
    let parameters: Vec<_> = (0..arity).map(|_| tree.parameter("x")).collect();
    let operands: Vec<_> = parameters.into_iter().map(|it| tree.get(it)).collect();
    let body = tree.operation(operation, &operands);
    engine.load(&Program::builder().function(tree.finish(body).unwrap()).build().unwrap()).unwrap();
    engine.global("apply").unwrap()
}

/// Gives one node each input in turn, so often that it is compiled in between.
#[track_caller]
fn check(
    specializations: impl IntoIterator<Item = Specialization>,
    inputs: impl for<'a> Fn(&mut Context<'a>) -> Vec<Value<'a>>,
    expected: &[&str],
) {
    let operation =
        specializations.into_iter().fold(Operation::builder("op", 1), |it, next| it.with(next));
    let operation = operation.build().unwrap();
    for (options, mut engine) in engines() {
        let function = function_of(&mut engine, &operation, 1);
        let inputs: Vec<_> =
            engine.scope(|cx| inputs(cx).into_iter().map(|it| cx.keep(it)).collect());
        assert_eq!(inputs.len(), expected.len());
        for (input, expected) in inputs.chunks(1).zip(expected) {
            for _ in 0..1100 {
                let outcome = engine.call(&function, input);
                assert_eq!(show(&mut engine, outcome), *expected, "{options:?}");
            }
        }
    }
}

/// Accepts these kinds, and gives `label` to show that it ran.
fn labelled(name: &str, kinds: Kinds, label: i32) -> Specialization {
    Specialization::new(name, move |steps| {
        steps.expect_operands([kinds]);
        steps.int(label)
    })
}

fn otherwise() -> Specialization {
    Specialization::new("otherwise", Steps::null)
}

fn ints_and_a_float<'a>(cx: &mut Context<'a>) -> Vec<Value<'a>> {
    vec![1.into(), cx.float(1.5), 1.into()]
}

fn object<'a>(cx: &mut Context<'a>, class: Option<Value<'a>>, keys: &[&str]) -> Value<'a> {
    let object = class.map_or(cx.new_object(), |class| cx.new_instance(class).unwrap());
    for (index, key) in (0..).zip(keys) {
        cx.set(object, cx.symbol(key).unwrap(), index.into()).unwrap();
    }
    object
}

fn operand_and_key(miss: &mut Miss<'_, '_>) -> (Term, Term) {
    (miss.operand(0), miss.constant(miss.context().string("key").unwrap()))
}

#[test]
fn active_specializations_run_in_the_order_of_their_definition() {
    let both = [labelled("ints", Kinds::INT, 1), labelled("any", Kinds::ANY, 2)];
    check(both, ints_and_a_float, &["1", "2", "1"]);
}

#[test]
fn a_replaced_specialization_never_runs_again() {
    let both = [labelled("ints", Kinds::INT, 1), labelled("any", Kinds::ANY, 2).replaces("ints")];
    check(both, ints_and_a_float, &["1", "2", "2"]);
}

#[test]
fn a_node_that_has_failed_still_works() {
    let error = "Guest: `op` is not defined for [Float]";
    check([labelled("ints", Kinds::INT, 1)], ints_and_a_float, &["1", error, "1"]);
}

#[test]
fn a_cache_records_each_case_once_and_stops_at_its_limit() {
    let misses = Arc::new(AtomicI32::new(0));
    let counter = Arc::clone(&misses);
    let pinned = Specialization::cached("pinned", 2, move |miss| {
        counter.fetch_add(1, Ordering::Relaxed);
        let value = miss.operand(0);
        miss.pin(value)
    });
    let ints = |_: &mut Context<'_>| [5, 6, 7, 5];
    check([pinned, otherwise()], |cx| ints(cx).map(Value::from).into(), &["5", "6", "null", "5"]);
    assert_eq!(misses.load(Ordering::Relaxed) as usize, 2 * engines().count());
}

#[test]
fn a_cache_keeps_its_constants_alive() {
    let fresh = Specialization::cached("fresh", 1, |miss| {
        let kept = miss.constant(miss.context().string("kept").ok()?);
        Some(miss.concatenate(kept, kept))
    });
    check([fresh], |_| vec![Value::NULL], &["'keptkept"]);
}

#[test]
fn a_field_is_loaded_from_where_each_shape_has_it() {
    let field = Specialization::cached("field", 8, |miss| {
        let (object, key) = operand_and_key(miss);
        miss.field(object, key)
    });
    let keys: [&[&str]; 4] = [&["key"], &["a", "key"], &["a", "b", "c", "d", "e", "key"], &["a"]];
    let expected = ["0", "1", "5", "Guest: `op` is not defined for [Object]"];
    check([field], |cx| keys.map(|keys| object(cx, None, keys)).into(), &expected);
}

#[test]
fn only_a_shape_that_knows_all_its_keys_proves_that_one_is_absent() {
    let lacks = Specialization::cached("lacks", 8, |miss| {
        let (object, key) = operand_and_key(miss);
        miss.lacks(object, key).map(|()| miss.bool(true))
    });
    let many: Vec<_> = (0..100).map(|index| format!("k{index}")).collect();
    let mut many: Vec<_> = many.iter().map(String::as_str).collect();
    many.push("key");
    let keys = [&["a"], &many[..], &["key"]];
    let expected = ["true", "null", "null"];
    check([lacks, otherwise()], |cx| keys.map(|keys| object(cx, None, keys)).into(), &expected);
}

#[test]
fn objects_with_the_same_keys_are_told_apart_by_their_class() {
    let by_class = Specialization::cached("by class", 8, |miss| {
        let (cx, instance) = (miss.context(), miss.operand(0));
        let label = cx.get(miss.class(instance)?, cx.string("key").ok()?);
        Some(miss.constant(label.unwrap_or(Value::NULL)))
    });
    fn instances<'a>(cx: &mut Context<'a>) -> Vec<Value<'a>> {
        let classes =
            [Some(object(cx, None, &["key"])), Some(object(cx, None, &["a", "key"])), None];
        classes.map(|class| object(cx, class, &["x"])).into()
    }
    check([by_class], instances, &["0", "1", "null"]);
}

#[test]
fn a_new_instance_has_its_class_and_the_fields_that_were_set() {
    let round_trip = Specialization::cached("round trip", 8, |miss| {
        let (class, key) = operand_and_key(miss);
        let class = miss.pin(class)?;
        let instance = miss.new_instance(miss.value(class)?)?;
        miss.set_field(instance, key, key)?;
        Some(miss.reading([instance, class, key], |cx, [instance, class, key]| {
            Ok(cx
                .get(instance, key)
                .filter(|_| cx.class_of(instance).is(class))
                .unwrap_or(Value::NULL))
        }))
    });
    let expected = ["'key", "'key", "Guest: `op` is not defined for [Int]"];
    check([round_trip], |cx| vec![cx.new_object(), cx.new_object(), 1.into()], &expected);
}

#[test]
fn a_constant_step_is_not_taken_for_a_second_operand() {
    let successor = Specialization::new("successor", |steps| {
        let one = steps.int(1);
        let [int] = steps.expect_operands([Kinds::INT]);
        steps.int_arithmetic(tuber::nodes::Arithmetic::Add, int, one)
    });
    check([successor], |cx| vec![cx.int(41)], &["42"]);
}

#[test]
fn a_new_instance_lacks_a_key_only_until_it_is_written() {
    let lacking = Specialization::cached("lacking", 1, |miss| {
        let key = miss.constant(miss.context().symbol("x").ok()?);
        let object = miss.new_instance(miss.context().new_object())?;
        let before = miss.lacks(object, key).is_some();
        miss.set_field(object, key, key)?;
        let after = miss.lacks(object, key).is_some();
        Some(miss.int(i32::from(before) * 10 + i32::from(after)))
    });
    check([lacking], |_| vec![Value::NULL], &["10"]);
}

#[test]
fn concatenations_of_any_number_of_parts_can_nest() {
    let nested = Specialization::new("nested", |steps| {
        let [digit] = steps.expect_operands([Kinds::INT]);
        let (nothing, many) = (steps.concatenate_all([]), steps.concatenate_all([digit; 9]));
        let nothing = steps.concatenate_all([nothing]);
        steps.concatenate_all([nothing, many, digit])
    });
    check([nested], |cx| vec![cx.int(7)], &["'7777777777"]);
}

#[test]
fn uncached_steps_serve_only_the_first_call_of_a_long_function_outside_its_loops() {
    let operation = Operation::builder("op", 1)
        .uncached(|steps| {
            steps.expect_operands([Kinds::INT]);
            steps.int(1)
        })
        .with(labelled("any", Kinds::ANY, 2));
    let operation = operation.build().unwrap();
    let results = |statements, is_in_loop, is_accepted| {
        let mut tree = RootBuilder::new("apply", &Source::new("test", ""));
        let last = tree.local("last");
        let mut statement = |_| {
            let operand = if is_accepted { tree.int(0) } else { tree.null() };
            let result = tree.operation(&operation, &[operand]);
            tree.set(last, result)
        };
        let mut nodes: Vec<_> = (0..statements).map(&mut statement).collect();
        if is_in_loop {
            nodes.push(tree.break_loop());
            let (always, turn) = (tree.bool(true), tree.block(&nodes));
            nodes = vec![tree.while_loop(always, turn)];
        }
        nodes.push(tree.get(last));
        let (body, mut engine) = (tree.block(&nodes), Engine::default());
        let program = Program::builder().function(tree.finish(body).unwrap()).build().unwrap();
        engine.load(&program).unwrap();
        let function = engine.function::<(), i64>("apply").unwrap();
        [(); 2].map(|()| function.call(&mut engine, ()).unwrap())
    };
    assert_eq!(results(100, false, true), [1, 2]);
    assert_eq!(results(10, false, true), [2, 2]);
    assert_eq!(results(100, true, true), [2, 2]);
    assert_eq!(results(100, false, false), [2, 2]);
}

#[test]
fn a_cache_whose_values_keep_dying_serves_on_if_nothing_else_does() {
    for (has_other, expected) in [(false, ["1"; 5]), (true, ["1", "1", "2", "2", "2"])] {
        let pinned = Specialization::cached("pinned", 4, |miss| {
            let object = miss.operand(0);
            miss.pin(object).map(|_| miss.int(1))
        });
        let other = labelled("other", if has_other { Kinds::OBJECT } else { Kinds::INT }, 2);
        let operation = Operation::builder("op", 1).with(pinned).with(other).build().unwrap();
        let mut engine = Engine::default();
        let function = function_of(&mut engine, &operation, 1);
        let shown = [(); 5].map(|()| {
            engine.collect_garbage();
            let object = engine.scope(|cx| cx.keep(cx.new_object()));
            let outcome = engine.call(&function, &[object]);
            show(&mut engine, outcome)
        });
        assert_eq!(shown, expected);
    }
}
