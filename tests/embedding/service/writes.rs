//! A write changes the host's data, or is an error.

use std::collections::BTreeMap;
use std::sync::Mutex;

use tuber::{ErrorKind, HostType, Limit, Members, Options};

use super::{Buyer, Item, Method, Order, State, assert_fails, engine, engine_with, engines, order};

/// A statement, and the same in Rust.
type Write = (&'static str, fn(&mut Order));

const WRITES: [Write; 18] = [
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
    ("o.items[1], o.items[2] = o.items[2], o.items[1]", |it| it.items.swap(0, 1)),
    ("local l = o.items; l[1], l[2], l[3] = l[2], l[3], l[1]", |it| it.items.rotate_left(1)),
    ("table.sort(o.items, function(a, b) return a.count % 3 < b.count % 3 end)", |it| {
        it.items.rotate_right(1)
    }),
    ("table.insert(o.items, 1, o.items[3])", |it| it.items.insert(0, it.items[2].clone())),
    ("o.note = table.remove(o.items, 1).sku", |it| it.note = Some(it.items.remove(0).sku)),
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

#[test]
fn sorting_moves_the_hosts_elements_with_their_hidden_fields() {
    #[derive(Debug, PartialEq, HostType)]
    struct Ranked {
        rank: u32,
        #[host(skip)]
        secret: u32,
    }

    let mut engine =
        engine("function f(list) table.sort(list, function(a, b) return a.rank < b.rank end) end");
    let ranked = |rank| Ranked { rank, secret: rank + 1000 };
    let mut list: Vec<_> = (0..101).map(|index| ranked(index * 37 % 101)).collect();
    engine.function::<_, ()>("f").unwrap().call(&mut engine, (&mut list,)).unwrap();
    assert_eq!(list, (0..101).map(ranked).collect::<Vec<_>>());
}

#[test]
fn a_result_that_borrows_from_a_mutable_receiver_is_a_copy() {
    #[derive(HostType)]
    #[host(methods = Cart::methods)]
    struct Cart {
        #[host(skip)]
        items: Mutex<Vec<String>>,
    }

    impl Cart {
        fn methods(members: &mut Members<'_, Self>) {
            members
                .method("items", Self::items)
                .method("clear", |it: &Self| *it.items.lock().unwrap() = Vec::new());
        }

        fn items(&mut self) -> &Vec<String> {
            self.items.get_mut().unwrap()
        }
    }

    let mut engine =
        engine("function f(cart) local items = cart:items(); cart:clear(); return items[1] end");
    let mut cart = Cart { items: vec!["pen".into()].into() };
    assert_eq!(
        engine.function::<_, String>("f").unwrap().call(&mut engine, (&mut cart,)).unwrap(),
        "pen"
    );
}

#[test]
fn many_writes_nest_no_deeper_than_one() {
    #[derive(HostType)]
    struct Node {
        children: Vec<Node>,
    }

    let mut engine = engine(
        "function f(at) while true do at.children[1] = {children = {}}; at = at.children[1] end end",
    );
    let mut root = Node { children: Vec::new() };
    let error = engine.function::<_, ()>("f").unwrap().call(&mut engine, (&mut root,)).unwrap_err();
    assert!(error.message().contains("nested more than 128 deep"), "{error:?}");
    assert_eq!(std::iter::successors(Some(&root), |node| node.children.first()).count(), 64);
}

#[test]
fn a_key_is_the_same_in_either_spelling() {
    let mut engine =
        engine("function f(o) local old = o.stock[3]; o.stock['3'] = {5}; return old[1] end");
    let error =
        engine.function::<_, i64>("f").unwrap().call(&mut engine, (&mut order(0),)).unwrap_err();
    assert!(error.message().contains("is used after a change"), "{error:?}");
}

#[test]
fn a_part_under_a_key_that_is_a_record_has_no_path() {
    #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, HostType)]
    struct Point {
        x: i64,
    }

    let code = "function f(next) local at = {x = 1}; for _ = 1, 50000 do at = next[at] end; \
                return at.x, pcall(function() at.x = 2 end) end";
    let mut engine = engine_with(&Options::default().max_heap_bytes(1 << 20), code);
    let mut next = BTreeMap::from([(Point { x: 1 }, Point { x: 1 })]);
    let outcome = engine.function::<_, (i64, bool)>("f").unwrap().call(&mut engine, (&mut next,));
    assert_eq!(outcome.unwrap(), (1, false));
}

#[cfg(feature = "serde")]
#[test]
fn the_copy_of_a_borrowed_serde_value_is_read_only() {
    use tuber::Serde;

    #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
    struct Notes {
        lines: Vec<Option<String>>,
        by_year: BTreeMap<u16, f64>,
    }

    #[derive(HostType)]
    struct File {
        notes: Serde<Notes>,
    }

    let notes = Notes { lines: vec![Some("a".into()), None], by_year: [(2026, 0.5)].into() };
    let mut file = File { notes: Serde(notes.clone()) };
    let mut reader = engine(
        "function f(it) local n = it.notes return n.lines[1] .. #n.lines, n.by_year[2026], n end",
    );
    let read = reader.function::<(&File,), (String, f64, Serde<Notes>)>("f").unwrap();
    assert_eq!(read.call(&mut reader, (&file,)).unwrap(), ("a2".into(), 0.5, Serde(notes)));
    for write in ["it.notes.lines = nil", "it.notes.lines[1] = 'b'", "it.notes.by_year[1] = 1"] {
        let mut writer = engine(&format!("function f(it) {write} end"));
        let write = writer.function::<(&mut File,), ()>("f").unwrap();
        let error = write.call(&mut writer, (&mut file,)).unwrap_err();
        assert!(error.to_string().contains("Cannot assign to"), "{error}");
    }
}
