//! What the boundary allocates, and that failures leave nothing behind.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::time::Duration;

use tuber::{Engine, Options, Tier};

use crate::{Event, HOT, engine_with, event, tiers};

thread_local! {
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
    static LIVE_BYTES: Cell<isize> = const { Cell::new(0) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: every request goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        LIVE_BYTES.set(LIVE_BYTES.get() + layout.size() as isize);
        // SAFETY: the contract is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, place: *mut u8, layout: Layout) {
        LIVE_BYTES.set(LIVE_BYTES.get() - layout.size() as isize);
        // SAFETY: the contract is the same.
        unsafe { System.dealloc(place, layout) }
    }
}

#[test]
fn calls_in_both_directions_allocate_nothing_of_rusts() {
    let code =
        r#"function f(e) { c = e.country; if (c == "NL") { return add(e.amount, 1); } return 0; }"#;
    for mut engine in tiers(&Options::default(), code) {
        engine.define("add", |a: i64, b: i64| a + b);
        let (f, event) = (engine.function::<(&Event,), i64>("f").unwrap(), event(4, "NL"));
        (0..HOT).for_each(|_| assert_eq!(f.call(&mut engine, (&event,)).unwrap(), 5));
        let mut collecting_calls = 0;
        for _ in 0..HOT {
            let (collections, before) = (engine.stats().collections(), ALLOCATIONS.get());
            assert_eq!(f.call(&mut engine, (&event,)).unwrap(), 5);
            let after = ALLOCATIONS.get();
            // The collector has a work list.
            if engine.stats().collections() == collections {
                assert_eq!(after, before);
            } else {
                collecting_calls += 1;
            }
        }
        assert!(collecting_calls <= 2);
    }
}

/// Under stress each allocation of the guest's causes a collection, so those count them.
fn guest_allocations(tier: Tier, turn: &str, country: &str) -> u64 {
    let code = format!("function f(e, n) {{ while (n > 0) {{ {turn} n = n - 1; }} }}");
    let mut engine = engine_with(&Options::default().tier(tier).gc_stress(1), &code);
    let (f, event) = (engine.function::<(&Event, i64), ()>("f").unwrap(), event(1, country));
    // Compiling collects too.
    let count = |engine: &Engine| engine.stats().collections() - engine.stats().compilations();
    let mut collections = |turns| {
        let before = count(&engine);
        f.call(&mut engine, (&event, turns)).unwrap();
        count(&engine) - before
    };
    collections(HOT);
    collections(HOT);
    collections(HOT).saturating_sub(collections(1))
}

#[test]
fn comparing_a_string_field_with_a_constant_allocates_nothing() {
    let long = "a text that is too long for any cache";
    for &tier in Tier::ALL {
        assert_eq!(guest_allocations(tier, r#"e.country == "NL";"#, long), 0);
        assert_eq!(guest_allocations(tier, &format!(r#""{long}" != e.country;"#), long), 0);
        let through_local = r#"c = e.country; c == "NL" || "DE" != c;"#;
        assert_eq!(guest_allocations(tier, through_local, long), 0);
        let with_another_use = r#"c = e.country; c == "NL"; d = c;"#;
        assert_eq!(guest_allocations(tier, with_another_use, "DE"), 0);
        assert!(guest_allocations(tier, with_another_use, long) > 1000);
    }
}

const FAILURES: &str = "
    function spin(e) { o = new(); o.e = e; while (0 < 1) {} }
    function grow(e) { o = e; while (0 < 1) { p = new(); p.next = o; o = p; } }
    function deep(e) { return deep(e) + 1; }
    function square(e) { n = 3; while (0 < 1) { n = n * n; } }
    function fails(e) { error(e); }
    function panics(e) { boom(e.country); }";

fn fail_in_every_way(engine: &mut Engine) {
    for name in ["spin", "grow", "deep", "square", "fails", "panics"] {
        engine.set_timeout((name == "spin").then_some(Duration::from_micros(300)));
        let function = engine.function::<(Event,), ()>(name).unwrap();
        function.call(engine, (event(1, &"x".repeat(5000)),)).unwrap_err();
    }
    engine.collect_garbage();
}

#[test]
fn failures_leak_nothing() {
    let options =
        Options::default().max_heap_bytes(1 << 18).max_call_depth(500).max_integer_bits(4000);
    for mut engine in tiers(&options, FAILURES) {
        // Unlike `panic!`, this prints nothing for the test harness to keep.
        engine.define("boom", |_: String| -> () { std::panic::resume_unwind(Box::new("boom")) });
        (0..10).for_each(|_| fail_in_every_way(&mut engine));
        let (heap, rust) = (engine.stats().heap_bytes(), LIVE_BYTES.get());
        (0..60).for_each(|_| fail_in_every_way(&mut engine));
        assert!(engine.stats().heap_bytes() < heap + 5000, "{heap} to {:?}", engine.stats());
        // One event from each round would be 300,000 bytes; late compilations take a little.
        assert!(LIVE_BYTES.get() < rust + 100_000, "{rust} to {}", LIVE_BYTES.get());
    }
}

/// Each call holds a handle while it collects, and promotes nothing, so no full collection comes.
#[test]
fn dropped_handles_are_forgotten_without_a_full_collection() {
    let code = format!(r#"function f() {{ defineFunction("{}"); }}"#, "?".repeat(1000));
    let mut engine = engine_with(&Options::default().tier(Tier::Interpreter), &code);
    let f = engine.function::<(), ()>("f").unwrap();
    let mut live_bytes_after = |calls| {
        (0..calls).for_each(|_| _ = f.call(&mut engine, ()).unwrap_err());
        LIVE_BYTES.get()
    };
    let (first, last) = (live_bytes_after(1000), live_bytes_after(20_000));
    assert!(engine.stats().collections() > 1000 && engine.stats().full_collections() == 0);
    assert!(last < first + 20_000, "{first} to {last}");
}
