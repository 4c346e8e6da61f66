//! Conversions through serde.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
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
        ("wait", "Expected an integer that fits `u8`, found 300"),
    ] {
        let step = engine.function::<(), Serde<Step>>(name).unwrap().call(&mut engine, ());
        assert_fails(step, ErrorKind::Conversion, &format!("{message}, in the result"));
    }
}
