//! What the boundary allocates, and that failures leave nothing behind.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::time::Duration;

use tuber::{Engine, ErrorKind, Limit, Options, Tier};

use crate::{Event, HOT, engine_with, event, tiers};

thread_local! {
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
    static LIVE_BYTES: Cell<isize> = const { Cell::new(0) };
static PEAK_BYTES: Cell<isize> = const { Cell::new(0) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: every request goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        LIVE_BYTES.set(LIVE_BYTES.get() + layout.size() as isize);
        PEAK_BYTES.set(PEAK_BYTES.get().max(LIVE_BYTES.get()));
        // SAFETY: the contract is the same.
        unsafe { System.alloc(layout) }
    }

    /// A large block grows by moving its pages, so the old and the new one are not counted together.
    unsafe fn realloc(&self, place: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        LIVE_BYTES.set(LIVE_BYTES.get() + bytes as isize - layout.size() as isize);
        PEAK_BYTES.set(PEAK_BYTES.get().max(LIVE_BYTES.get()));
        // SAFETY: the contract is the same.
        unsafe { System.realloc(place, layout, bytes) }
    }

    unsafe fn dealloc(&self, place: *mut u8, layout: Layout) {
        LIVE_BYTES.set(LIVE_BYTES.get() - layout.size() as isize);
        // SAFETY: the contract is the same.
        unsafe { System.dealloc(place, layout) }
    }
}

/// By how much `work` changes what this thread has allocated.
#[cfg(all(feature = "lua", feature = "derive"))]
pub(crate) fn net_bytes(work: impl FnOnce()) -> isize {
    let before = LIVE_BYTES.get();
    work();
    LIVE_BYTES.get() - before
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
        // A call allocates only the event's view, and short calls have a nursery of at least 4 KiB, less two calls' worth.
        assert!(collecting_calls <= 1 + HOT * 56 / ((4 << 10) - 2 * 56));
    }
}

/// Under stress each allocation of the guest's causes a collection, so those count them.
#[cfg(compiler)]
fn guest_allocations(tier: Tier, turn: &str, country: &str) -> u64 {
    let code = format!("function f(e, n) {{ while (n > 0) {{ {turn} n = n - 1; }} }}");
    let mut engine = engine_with(&Options::default().tier(tier).gc_stress(1), &code);
    engine.define("keep", |_: tuber::Handle| ());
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
#[cfg(compiler)]
fn machine_code_compares_a_string_field_with_a_constant_in_place() {
    let long = "a text that is too long for any cache";
    for tier in [Tier::Tiered, Tier::Eager] {
        assert_eq!(guest_allocations(tier, r#"e.country == "NL";"#, long), 0);
        assert_eq!(guest_allocations(tier, &format!(r#""{long}" != e.country;"#), long), 0);
        let through_local = r#"c = e.country; c == "NL" || "DE" != c;"#;
        assert_eq!(guest_allocations(tier, through_local, long), 0);
        let with_another_use = r#"c = e.country; c == "NL"; keep(c);"#;
        assert_eq!(guest_allocations(tier, with_another_use, "DE"), 0);
        assert!(guest_allocations(tier, with_another_use, &long.repeat(3)) > 1000);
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
    let options = Options::default().tier(Tier::Interpreter).safepoint_stress(1);
    let mut engine = engine_with(&options, r#"function f() { return "old"; }"#);

    let f = engine.function::<(), tuber::Handle>("f").unwrap();
    // Each result lives through the next call, and so through any collection in it.
    let mut latest = None;
    let mut live_bytes_after = |calls| {
        (0..calls).for_each(|_| latest = Some(f.call(&mut engine, ()).unwrap()));
        LIVE_BYTES.get()
    };

    let (first, last) = (live_bytes_after(1000), live_bytes_after(20_000));
    assert!(engine.stats().collections() > 1000 && engine.stats().full_collections() == 0);
    assert!(last < first + 20_000, "{first} to {last}");
}

const RUNAWAYS: &str = r#"
    function repeat(s, n) { while (length(s) < n) { s = s + s; } return s; }
    function fill(n) { o = new(); i = 0; while (i < n) { o[i] = i; i = i + 1; } return o; }
    function array() { fill(1000000000); }
    function sparse() { o = new(); i = 0; while (0 < 1) { o[i * 1009] = i; i = i + 1; } }
    function texts() { o = new(); i = 0; while (0 < 1) { o["k" + i] = i; i = i + 1; } }
    function objects() { o = new(); i = 0; while (0 < 1) { o[i] = new(); i = i + 1; } }
    function dictionaries() { o = 0; while (0 < 1) { p = new(); p["k" + 1] = o; o = p; } }
    function integers() { o = new(); i = 0; x = 18446744073709551629; while (0 < 1) { o[i] = x * x * i; i = i + 1; } }
    function listed() { keys(fill(200000)); }
    function ropes() { s = repeat("a", 2000000); o = new(); i = 0; while (0 < 1) { o[i] = s + i; indexOf(o[i], "b"); i = i + 1; } }
    function wide(a, b, c, d, e, f, g, h, i, j, k, l) { return wide() + a; }
    function traced(n, s) { if (n == 0) { stacktrace(); } traced(n - 1, s); }
    function trace() { traced(1000, repeat("a", 100000)); }
    function parsed() { eval("sl", "function g() { g" + repeat("()", 200000) + "; }"); }
    function defined() { s = repeat("()", 1000); i = 0; while (0 < 1) { eval("sl", "function g() { return g; } function f" + i + "() { g" + s + "; } function main() { f" + i + "(); }"); i = i + 1; } }
    function names() { s = repeat("n", 1000); i = 0; while (0 < 1) { eval("sl", "function main() { " + s + i + "; }"); i = i + 1; } }
    function sources() { s = repeat(" ", 100000); i = 0; while (0 < 1) { defineFunction("function f" + i + "() {}" + s); i = i + 1; } }
    function digits() { x = 3; while (0 < 1) { x = x * x; "" + x; } }
    function line() { readln(); }"#;

#[test]
fn no_runaway_takes_more_than_the_ceiling() {
    const LIMIT: usize = 4 << 20;
    let names = "array sparse texts objects dictionaries integers listed ropes wide trace parsed \
        defined names sources digits line";
    for name in names.split(' ') {
        for mut engine in tiers(&Options::default().max_heap_bytes(LIMIT), RUNAWAYS) {
            engine.grant_input(std::io::BufReader::new(std::io::repeat(0xff)));
            let before = LIVE_BYTES.get();
            PEAK_BYTES.set(before);
            let error = engine.function::<(), ()>(name).unwrap().call(&mut engine, ()).unwrap_err();
            let limit = if name == "wide" { Limit::CallDepth } else { Limit::Heap };
            assert_eq!(error.kind(), ErrorKind::Limit(limit), "{name}: {error:?}");
            let peak = (PEAK_BYTES.get() - before) as usize;
            assert!(peak <= 2 * LIMIT + (5 << 20), "{name}: {peak} bytes");
            // What the limit counts is no less than what it stands for.
            drop(error);
            engine.collect_garbage();
            let kept = (LIVE_BYTES.get() - before) as usize;
            assert!(kept <= engine.stats().heap_bytes() + (3 << 19), "{name}: {kept} bytes");
        }
    }
}
