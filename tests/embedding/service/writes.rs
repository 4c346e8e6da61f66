//! A write changes the host's data, or is an error.

use tuber::{ErrorKind, Limit, Options};

use super::{Buyer, Item, Method, Order, State, assert_fails, engine, engine_with, engines, order};

const WRITES: [(&str, fn(&mut Order)); 13] = [
    ("o.id = o.id + 1; o.total = o.id", |it| (it.id, it.total) = (it.id + 1, it.id as f64 + 1.0)),
    ("o.note = nil", |it| it.note = None),
    ("o.state = 'new'", |it| it.state = State::New),
    ("o.method = {kind = 'Card', bin = 4, three_ds = false}", |it| {
        it.method = Method::Card { bin: 4, three_ds: false }
    }),
    ("local old = o.buyer.name; o.buyer.name = 'x'; o.buyer.country = old", |it| {
        it.buyer.country = std::mem::replace(&mut it.buyer.name, "x".into());
    }),
    ("o.buyer = {name = 'a', country = o.buyer.name}", |it| {
        *it.buyer = Buyer { name: "a".into(), country: it.buyer.name.clone() }
    }),
    ("o.headers.cookie = nil; o.headers['x-y'] = 'z'", |it| {
        it.headers.remove("cookie");
        it.headers.insert("x-y".into(), "z".into());
    }),
    ("o.tags.gift = nil; o.tags.new = true", |it| it.tags = ["new".into()].into()),
    ("o.items[1].count = 9", |it| it.items[0].count = 9),
    ("table.insert(o.items, {sku = 'n', count = 2})", |it| {
        it.items.push(Item { sku: "n".into(), count: 2 })
    }),
    ("table.remove(o.payload, 1)", |it| _ = it.payload.remove(0)),
    ("table.sort(o.payload, function(a, b) return a > b end)", |it| it.payload.reverse()),
    ("local first = o.items[1]; for i = 1, 40 do o:add('more') end first.count = #o.items", |it| {
        (0..40).for_each(|_| _ = it.add("more"));
        it.items[0].count = 43;
    }),
];

#[test]
fn a_write_through_a_mutable_borrow_changes_the_event() {
    for (statement, write) in WRITES {
        for (mut engine, turns) in engines(&format!("function f(o) {statement} end")) {
            for id in (0..turns.min(300)).map(|turn| 4 * turn + 3) {
                let (mut actual, mut expected) = (order(id), order(id));
                engine.function::<_, ()>("f").unwrap().call(&mut engine, (&mut actual,)).unwrap();
                write(&mut expected);
                assert_eq!(actual, expected, "{statement}");
            }
        }
    }
}

#[test]
fn a_write_through_a_shared_borrow_is_an_error() {
    for (statement, _) in WRITES {
        let (mut engine, event) = (engine(&format!("function f(o) {statement} end")), order(3));
        let error =
            engine.function::<_, ()>("f").unwrap().call(&mut engine, (&event,)).unwrap_err();
        assert!(
            error.kind() == ErrorKind::Guest && error.message().contains("Cannot "),
            "{statement}: {error:?}"
        );
    }
}

#[test]
fn simple_language_removes_a_header_or_fails() {
    let mut engine = crate::engine(r#"function f(o) { return remove(o.headers, "cookie"); }"#);
    let mut event = order(1);
    let refused = engine.function::<_, String>("f").unwrap().call(&mut engine, (&event,));
    assert_fails(refused, ErrorKind::Guest, "Cannot remove property cookie of a host's value");
    assert_eq!(
        engine.function::<_, String>("f").unwrap().call(&mut engine, (&mut event,)).unwrap(),
        "secret"
    );
    assert!(!event.headers.contains_key("cookie"));
}

#[test]
fn a_wrong_value_changes_nothing_and_names_its_path() {
    let (mut engine, mut event) = (
        engine("function f(o) o.items = {{sku = 'a', count = 1}, {sku = 'b', count = -1}} end"),
        order(3),
    );
    let message = "Expected an integer that fits `u16`, found -1, in property `count`, in element 2, in the value for `items`";
    assert_fails(
        engine.function::<_, ()>("f").unwrap().call(&mut engine, (&mut event,)),
        ErrorKind::Conversion,
        message,
    );
    assert_eq!(event, order(3));
}

#[test]
fn a_part_that_was_replaced_is_not_read_in_its_successor() {
    for code in [
        "local old = o.buyer; o.buyer = {name = 'a', country = 'b'}; return old.name",
        "local old = o.items[3]; o.items[3] = nil; return old.sku",
        "local old = o:first(); o:add('x'); return old.sku",
    ] {
        for (mut engine, turns) in engines(&format!("function f(o) {code} end")) {
            for _ in 0..turns.min(100) {
                let error = engine
                    .function::<_, String>("f")
                    .unwrap()
                    .call(&mut engine, (&mut order(3),))
                    .unwrap_err();
                assert!(error.message().contains("is used after a change"), "{code}: {error:?}");
            }
        }
    }
}

#[test]
fn a_function_never_gets_one_value_both_ways() {
    let mut engine = engine("function f(o) return merge(o, o.items[1]) end");
    engine.define("merge", |whole: &mut Order, part: &Item| whole.add(&part.sku));
    let error =
        engine.function::<_, i64>("f").unwrap().call(&mut engine, (&mut order(1),)).unwrap_err();
    assert!(error.message().contains("while a host function is changing"), "{error:?}");
}

#[test]
fn what_a_guest_adds_counts_toward_its_heap_limit() {
    let code =
        "function f(o) local s = ('x'):rep(1000); for i = 1, 1e6 do o.headers[s .. i] = s end end";
    let (mut engine, mut event) =
        (engine_with(&Options::default().max_heap_bytes(4 << 20), code), order(0));
    let error =
        engine.function::<_, ()>("f").unwrap().call(&mut engine, (&mut event,)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit(Limit::Heap));
    assert!(event.headers.len() < 10_000);
}
