//! Conversions through serde.

use std::collections::BTreeMap;
use std::fmt::Debug;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tuber::{ErrorKind, Serde};

use crate::{assert_fails, engine, engines};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Order {
    id: u64,
    price: f64,
    note: Option<String>,
    steps: Vec<Step>,
    by_number: BTreeMap<i64, (char, i128)>,
    by_text: BTreeMap<String, ()>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Step {
    Start,
    Wait(u8),
    Move(i32, i32),
    Stop { is_final: bool },
}

#[test]
fn a_value_comes_back_with_the_guests_changes() {
    let order = Order {
        id: u64::MAX,
        price: 1.25,
        note: None,
        steps: vec![Step::Start, Step::Wait(3), Step::Move(-1, 2), Step::Stop { is_final: true }],
        by_number: BTreeMap::from([(-5, ('é', i128::MIN)), (i64::MAX, ('x', 0))]),
        by_text: BTreeMap::from([("12".into(), ()), ("a".into(), ())]),
    };
    let code = "function f(o) { o.price = o.price * 2; o.note = o.steps[0] + o.steps[1].Wait; o.extra = f; return o; }";
    for mut engine in engines(code) {
        let f = engine.function::<(Serde<&Order>,), Serde<Order>>("f").unwrap();
        let expected = Order { price: 2.5, note: Some("Start3".into()), ..order.clone() };
        (0..5).for_each(|_| assert_eq!(f.call(&mut engine, (Serde(&order),)).unwrap().0, expected));
    }
}

#[test]
fn what_does_not_fit_is_an_error() {
    #[derive(Debug, Deserialize)]
    struct Chain {
        #[serde(rename = "next")]
        _next: Option<Box<Chain>>,
    }

    let mut engine = engine(
        r#"function cycle() { o = new(); o.next = o; return o; } function name() { return "Jump"; }
           function wait() { o = new(); o.Wait = 300; return o; }"#,
    );
    let cycle = engine.function::<(), Serde<Chain>>("cycle").unwrap().call(&mut engine, ());
    let message = "The value is cyclic, or nested more than 128 deep, in the result";
    assert_fails(cycle, ErrorKind::Conversion, message);
    let missing = engine.function::<(), Serde<Order>>("cycle").unwrap().call(&mut engine, ());
    assert_fails(missing, ErrorKind::Conversion, "missing field `id`, in the result");
    for (name, message) in [
        ("name", "unknown variant `Jump`, expected one of `Start`, `Wait`, `Move`, `Stop`"),
        ("wait", "Expected an integer that fits `u8`, found 300, in property `Wait`"),
    ] {
        let step = engine.function::<(), Serde<Step>>(name).unwrap().call(&mut engine, ());
        assert_fails(step, ErrorKind::Conversion, &format!("{message}, in the result"));
    }
}

/// Checks, in every tier, what the object `o` converts to after these statements.
#[track_caller]
fn assert_builds<T: DeserializeOwned + PartialEq + Debug>(statements: &str, expected: T) {
    let code = format!(
        "function list(a, b) {{ l = new(); l[0] = a; l[1] = b; return l; }}
         function f() {{ o = new(); {statements} return o; }}"
    );
    for mut engine in engines(&code) {
        let f = engine.function::<(), Serde<T>>("f").unwrap();
        assert_eq!(f.call(&mut engine, ()).unwrap().0, expected);
    }
}

#[track_caller]
fn assert_comes_back<T: Serialize + DeserializeOwned + PartialEq + Debug>(value: T) {
    for mut engine in engines("function same(x) { return x; }") {
        let same = engine.function::<(Serde<&T>,), Serde<T>>("same").unwrap();
        assert_eq!(same.call(&mut engine, (Serde(&value),)).unwrap().0, value);
    }
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Untagged {
    Names(BTreeMap<String, i64>),
    Numbers(BTreeMap<u64, i64>),
    List(Vec<i64>),
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind")]
enum Tagged<T> {
    Only(T),
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Flattened<T> {
    kind: String,
    #[serde(flatten)]
    rest: T,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Mixed {
    list: Vec<i64>,
    names: BTreeMap<String, i64>,
    numbers: BTreeMap<u64, i64>,
}

#[test]
fn a_guests_list_is_a_sequence() {
    assert_builds("o = list(7, 8);", Untagged::List(vec![7, 8]));
    assert_builds(r#"o.a = list("a", list(1, new()));"#, json!({"a": ["a", [1, {}]]}));
    assert_builds("o[0] = 1; o[2] = 2;", json!({"0": 1, "2": 2}));
    assert_builds("o[0] = 1; o.x = 2;", json!({"0": 1, "x": 2}));
}

#[test]
fn a_type_that_asks_for_a_map_or_a_struct_gets_one() {
    #[derive(Debug, PartialEq, Deserialize)]
    struct Swapped {
        #[serde(rename = "1")]
        second: i64,
        #[serde(rename = "0")]
        first: i64,
    }

    assert_builds("o = list(7, 8);", Swapped { first: 7, second: 8 });
    assert_builds("o = list(7, 8);", BTreeMap::from([('0', 7), ('1', 8)]));
    assert_builds("o = list(7, 8);", BTreeMap::from([(0_u8, 7), (1, 8)]));
}

#[test]
fn inside_tag_and_flatten_each_property_gets_the_reading_that_fits() {
    let names = BTreeMap::from([("0".into(), 7), ("1".into(), 8)]);
    let full = Mixed { list: vec![7, 8], names, numbers: BTreeMap::from([(0, 7), (1, 8)]) };
    for (part, mixed) in [("list(7, 8)", full), ("new()", Mixed::default())] {
        let code =
            format!(r#"o.kind = "Only"; o.list = {part}; o.names = {part}; o.numbers = {part};"#);
        assert_builds(&code, Tagged::Only(mixed.clone()));
        assert_builds(&code, Flattened { kind: "Only".into(), rest: mixed });
    }
    let rest = BTreeMap::from([(5, 1), (u64::MAX, 2)]);
    let code = r#"o.kind = "a"; o[5] = 1; o[18446744073709551615] = 2;"#;
    assert_builds(code, Flattened { kind: "a".into(), rest });
}

#[test]
fn a_hosts_map_comes_back_as_the_map_that_it_was() {
    let names = BTreeMap::from([("0".to_owned(), 7), ("1".to_owned(), 8)]);
    let numbers = BTreeMap::from([(0, 7), (1, 8), (u64::MAX, 9)]);
    assert_comes_back(json!({"map": {"0": "a", "1": "b"}, "list": ["a"], "none": [[], {}]}));
    assert_comes_back(Untagged::Names(names.clone()));
    assert_comes_back(Untagged::Numbers(numbers.clone()));
    assert_comes_back(Tagged::Only(Mixed { list: Vec::new(), names: names.clone(), numbers }));
    for mut engine in engines("function same(x) { return x; }") {
        let same =
            engine.function::<(BTreeMap<u8, u8>,), Serde<serde_json::Value>>("same").unwrap();
        assert_eq!(same.call(&mut engine, (BTreeMap::from([(0, 7)]),)).unwrap().0, json!({"0": 7}));
    }
}

#[test]
fn a_value_that_fits_in_no_reading_is_an_error() {
    let properties: String =
        (0..40).map(|it| format!("o.p{it} = new(); o.p{it}[0] = new();")).collect();
    let mut engine = engine(&format!(
        r#"function f() {{ o = new(); o.kind = "Only"; {properties} return o; }}"#
    ));
    let outcome = engine.function::<(), Serde<Tagged<Mixed>>>("f").unwrap().call(&mut engine, ());
    assert_fails(outcome, ErrorKind::Conversion, "missing field `list`, in the result");
}

#[test]
fn names_that_spell_integers_come_back() {
    #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
    enum Status {
        #[serde(rename = "404")]
        Missing,
        #[serde(rename = "-1")]
        Unknown,
        #[serde(rename = "0")]
        Code(u8),
    }
    #[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
    struct Wrapped<T>(T);

    assert_comes_back(BTreeMap::from([
        (Status::Missing, Status::Code(1)),
        (Status::Unknown, Status::Missing),
    ]));
    assert_comes_back(BTreeMap::from([(Wrapped(Status::Missing), '4')]));
    assert_comes_back(BTreeMap::from([(Wrapped("12".to_owned()), Wrapped("12".to_owned()))]));
    assert_comes_back(BTreeMap::from([(Some(Wrapped('7')), 1)]));
    assert_comes_back(Tagged::Only(BTreeMap::from([(Status::Missing, Status::Code(1))])));
    assert_builds("o[0] = 3;", Status::Code(3));
}
