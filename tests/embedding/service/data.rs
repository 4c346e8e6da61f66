//! Conversions, and when the host's values are dropped.

use std::collections::{HashSet, VecDeque};
use std::fmt::Debug;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tuber::{ErrorKind, FromGuest, Function, HostType, Members, Options, ToGuest};

use super::{assert_fails, engine, engine_with};

#[track_caller]
fn survives<T: ToGuest + FromGuest + Clone + PartialEq + Debug>(value: T) {
    let mut engines =
        [engine("function same(x) return x end"), crate::engine("function same(x) { return x; }")];
    for engine in &mut engines {
        assert_eq!(
            engine.function::<(T,), T>("same").unwrap().call(engine, (value.clone(),)).unwrap(),
            value
        );
        assert_eq!(
            engine.function::<(&T,), T>("same").unwrap().call(engine, (&value,)).unwrap(),
            value
        );
    }
}

#[test]
fn standard_types_survive_a_round_trip() {
    survives(vec![(1, "a".to_owned(), Some(true))]);
    survives(Box::new('é'));
    survives(HashSet::from([1_u8, 5]));
    survives(HashSet::from(["a".to_owned()]));
    survives(VecDeque::from([Some(1), None, Some(3), None]));
    survives(Duration::from_millis(1500));
}

#[test]
fn several_results_go_both_ways() {
    let mut engine = engine("function f(a) local q, r = divide(a, 5); return r, q, nil end");
    engine.define("divide", |a: i64, b: i64| (a / b, a % b));
    let results =
        engine.function::<_, (i64, i64, Option<bool>)>("f").unwrap().call(&mut engine, (17,));
    assert_eq!(results.unwrap(), (2, 3, None));
}

#[cfg(feature = "serde")]
#[test]
fn nulls_and_empty_collections_survive_lua() {
    use serde_json::json;

    for value in [
        json!(null),
        json!([]),
        json!({}),
        json!([null, 1, null]),
        json!({"a": null, "b": [[], {}, {"1": 2}]}),
    ] {
        survives(tuber::Serde(value.clone()));
        survives(value);
    }
}

#[derive(Debug, PartialEq, FromGuest)]
struct Verdict {
    score: f64,
    steps: Vec<Step>,
}

#[derive(Debug, PartialEq, FromGuest)]
#[host(rename_all = "lowercase", tag = "op")]
enum Step {
    Allow,
    Hold { days: u8 },
}

#[test]
fn a_result_converts_to_a_struct_or_names_the_field() {
    let verdict = |fields: &str| {
        let mut engine = engine(&format!("function f() return {{{fields}}} end"));
        engine.function::<(), Verdict>("f").unwrap().call(&mut engine, ())
    };
    let steps = vec![Step::Allow, Step::Hold { days: 2 }];
    assert_eq!(
        verdict("score = 3, steps = {'allow', {op = 'hold', days = 2}}").unwrap(),
        Verdict { score: 3.0, steps }
    );
    let message = "Expected a number, found null, in property `score`, in the result";
    assert_fails(verdict("steps = {}"), ErrorKind::Conversion, message);
    let message = "Expected one of `allow`, `hold`, found `deny`, in element 1, in property `steps`, in the result";
    assert_fails(verdict("score = 1, steps = {'deny'}"), ErrorKind::Conversion, message);
}

#[derive(HostType)]
#[host(methods = Button::methods)]
struct Button {
    #[host(skip)]
    pressed: Mutex<Option<Function<(), i64>>>,
    #[host(skip)]
    _alive: Arc<()>,
}

impl Button {
    fn methods(members: &mut Members<'_, Self>) {
        members.method("on", |it: &Self, callback: Function<(), i64>| {
            *it.pressed.lock().unwrap() = Some(callback)
        });
    }
}

#[test]
fn a_cycle_through_a_callback_is_collected() {
    let alive = Arc::new(());
    let mut engine = engine(
        "function make() local b = button(); b:on(function() return b and 7 end); return b end
         function press() return press_it(kept) end",
    );
    let token = Arc::clone(&alive);
    engine
        .define("button", move || Button { pressed: Mutex::new(None), _alive: Arc::clone(&token) });
    engine.define("press_it", |button: &Button| button.pressed.lock().unwrap().clone());
    engine.load(&super::parse("kept = make(); for i = 1, 100 do make() end")).unwrap();
    engine.collect_garbage();
    assert_eq!(Arc::strong_count(&alive), 3);
    let callback =
        engine.function::<(), Function<(), i64>>("press").unwrap().call(&mut engine, ()).unwrap();
    engine.load(&super::parse("kept = nil")).unwrap();
    engine.collect_garbage();
    assert_eq!((callback.call(&mut engine, ()).unwrap(), Arc::strong_count(&alive)), (7, 3));
    drop(callback);
    engine.collect_garbage();
    assert_eq!(Arc::strong_count(&alive), 2);
}

#[test]
fn an_arc_that_the_guest_does_not_keep_is_released_by_the_end_of_the_call() {
    let mut engine = engine_with(
        &Options::default().max_heap_bytes(16 << 20),
        "function f(o, keep) kept = keep and o; return o.id end",
    );
    let function = engine.function::<_, i64>("f").unwrap();
    for id in 0..super::HOT {
        let event = Arc::new(super::order(id));
        assert_eq!(function.call(&mut engine, (Arc::clone(&event), id == 5)).unwrap(), id);
        assert_eq!(Arc::strong_count(&event), 1 + usize::from(id == 5));
    }
}

#[cfg(feature = "serde")]
#[test]
fn a_key_that_json_cannot_have_is_an_error() {
    for key in ["true", "1.5", "{}", "type"] {
        let mut engine = super::engine(&format!("function f() return {{[{key}] = 1}} end"));
        let error = engine
            .function::<(), serde_json::Value>("f")
            .unwrap()
            .call(&mut engine, ())
            .unwrap_err();
        assert!(
            error.message().starts_with("Expected a string or an integer as a key"),
            "{error:?}"
        );
    }
}
