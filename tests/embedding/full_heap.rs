//! The heap limit, for data that the host keeps from one call to the next.

use tuber::{Engine, Error, ErrorKind, Handle, Limit, Options};

use crate::tiers;

const LIMIT: usize = 2 << 20;
const CODE: &str = r#"
    function state() { s = new(); s.head = 0; s.calls = 0; return s; }
    function remember(s, k, v) { s[k] = v; }
    function recall(s, k) { s.calls = s.calls + 1; return s[k]; }
    function forget(s, k) { remove(s, k); }
    function clear(s) { all = keys(s); i = 0; while (i < length(all)) { remove(s, all[i]); i = i + 1; } }
    function push(s, k, v) { n = new(); n.value = k; n.next = s.head; s.head = n; }
    function pop(s) { s.head = s.head.next; }
    function count(s, k, v) { s[k] = 1; }
    function tally(s, k, v) { s["key number " + k] = 1; }
    function scatter(s, k, v) { s[k * 1009] = 1; }
    function append(s, k, v) { s.head = s.head + v; }
    function join(s, k, v) { s[k] = v + k; }
    function define(s, k, v) { defineFunction("function f" + k + "() {}"); }"#;

fn engines() -> impl Iterator<Item = (Engine, Handle)> {
    tiers(&Options::default().max_heap_bytes(LIMIT), CODE).into_iter().map(|mut engine| {
        let state = engine.function::<(), Handle>("state").unwrap().call(&mut engine, ()).unwrap();
        (engine, state)
    })
}

fn add(engine: &mut Engine, name: &str, state: &Handle, key: i64, value: &str) -> bool {
    let function = engine.function::<(&Handle, i64, &str), ()>(name).unwrap();
    let error = function.call(engine, (state, key, value)).err();
    assert!(error.iter().all(|it| it.kind() == ErrorKind::Limit(Limit::Heap)), "{error:?}");
    error.is_none()
}

fn recall(engine: &mut Engine, state: &Handle, key: i64) -> Result<String, Error> {
    engine.function::<(&Handle, i64), String>("recall")?.call(engine, (state, key))
}

fn forget(engine: &mut Engine, state: &Handle, key: i64) {
    engine.function::<(&Handle, i64), ()>("forget").unwrap().call(engine, (state, key)).unwrap();
}

fn live_bytes(engine: &mut Engine) -> usize {
    engine.collect_garbage();
    engine.stats().heap_bytes()
}

#[test]
fn calls_that_would_add_fail_and_those_that_read_or_remove_succeed() {
    let value = "v".repeat(10_000);
    for (mut engine, state) in engines() {
        let added: Vec<_> =
            (0..1000).map(|k| add(&mut engine, "remember", &state, k, &value)).collect();
        let kept = added.iter().take_while(|&&it| it).count();
        assert!(kept > LIMIT / value.len() * 97 / 100 && !added[kept..].contains(&true), "{kept}");
        assert!(live_bytes(&mut engine) <= LIMIT);
        assert_eq!(recall(&mut engine, &state, kept as i64).unwrap_err().kind(), ErrorKind::Guest);

        let collections = engine.stats().full_collections();
        for turn in 0..5000 {
            assert_eq!(recall(&mut engine, &state, turn % 100).unwrap(), value);
            assert!(!add(&mut engine, "remember", &state, -1, &value));
        }
        (0..3).for_each(|key| forget(&mut engine, &state, key));
        // The arguments of the refused calls are garbage, and some of that reaches old space.
        assert!(engine.stats().full_collections() < collections + 500, "{:?}", engine.stats());

        let added = (0..5).filter(|&key| add(&mut engine, "remember", &state, key, &value));
        assert!((3..=4).contains(&added.count()));
        assert!(live_bytes(&mut engine) <= LIMIT);
        engine.function::<(&Handle,), ()>("clear").unwrap().call(&mut engine, (&state,)).unwrap();
        assert!((0..100).all(|key| add(&mut engine, "remember", &state, key, &value)));
    }
}

#[test]
fn reading_and_removing_in_a_full_heap_need_no_collection() {
    for (mut engine, state) in engines() {
        let kept = (0..).take_while(|&k| add(&mut engine, "remember", &state, k, &"v".repeat(200)));
        let (kept, collections) = (kept.count() as i64, engine.stats().full_collections());
        (0..kept).for_each(|key| assert_eq!(recall(&mut engine, &state, key).unwrap().len(), 200));
        (0..kept).for_each(|key| forget(&mut engine, &state, key));
        assert_eq!(engine.stats().full_collections(), collections);
    }
}

#[test]
fn no_way_of_adding_a_little_in_each_call_passes_the_limit() {
    for name in ["remember", "push", "count", "tally", "scatter", "append", "join", "define"] {
        for (mut engine, state) in engines() {
            let (value, mut failures, mut key) = ("v".repeat(100), 0, 0);
            while failures < 20 {
                failures += usize::from(!add(&mut engine, name, &state, key, &value));
                key += 1;
            }
            let live = live_bytes(&mut engine);
            assert!((LIMIT / 2..=LIMIT).contains(&live), "{name}: {live}");
            (key..key + 200).for_each(|key| _ = add(&mut engine, name, &state, key, &value));
            assert!(live_bytes(&mut engine) <= LIMIT, "{name}");
        }
    }
}

#[test]
fn a_full_heap_can_be_relinked() {
    for (mut engine, state) in engines() {
        let pushed = (0..).take_while(|&key| add(&mut engine, "push", &state, key, "")).count();
        let pop = engine.function::<(&Handle,), ()>("pop").unwrap();
        (0..pushed / 20).for_each(|_| pop.call(&mut engine, (&state,)).unwrap());
        assert!((0..100).all(|key| add(&mut engine, "push", &state, key, "")));
    }
}

#[test]
fn dropping_a_handle_makes_room() {
    let value = "v".repeat(10_000);
    for (mut engine, state) in engines() {
        let other = engine.function::<(), Handle>("state").unwrap().call(&mut engine, ()).unwrap();
        (0..300).for_each(|key| _ = add(&mut engine, "remember", &other, key, &value));
        assert!(!add(&mut engine, "remember", &state, 0, &value));
        drop(other);
        assert!(add(&mut engine, "remember", &state, 0, &value));
    }
}

#[test]
fn results_that_the_host_keeps_stop_near_the_limit() {
    for (mut engine, _) in engines() {
        let make = engine.function::<(), Handle>("state").unwrap();
        let mut kept: Vec<_> = std::iter::from_fn(|| make.call(&mut engine, ()).ok()).collect();
        kept.extend((0..20).filter_map(|_| make.call(&mut engine, ()).ok()));
        let live = live_bytes(&mut engine);
        // The last result was made after the last safepoint.
        assert!(live <= LIMIT + LIMIT / 16 + 1024, "{live}");
        kept.clear();
        make.call(&mut engine, ()).unwrap();
    }
}
