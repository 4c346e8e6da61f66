//! Incremental collection, as a host sees it.

use std::time::Duration;

use tuber::{Engine, Options, Pause, Tier};

use crate::{engine, engine_with, tiers};

/// Enough for a heap that is collected in steps.
const ROWS: i64 = 60_000;
const TABLE: &str = r#"
    function table() { return new(); }
    function row(id) { r = new(); r.id = id; r.name = "the customer with number " + id; return r; }
    function fill(t, from, count, rows) {
        i = from;
        while (i < from + count) { t["k" + (i - i / rows * rows)] = row(i); i = i + 1; }
    }
    function sum(t, rows) {
        i = 0; total = 0;
        while (i < rows) { total = total + t["k" + i].id; i = i + 1; }
        return total;
    }"#;

struct Table(tuber::Handle);

impl Table {
    fn new(engine: &mut Engine) -> Self {
        let table = engine.global("table").unwrap();
        let table = Self(engine.call(&table, &[]).unwrap());
        table.fill(engine, 0, ROWS);
        table
    }

    fn fill(&self, engine: &mut Engine, from: i64, count: i64) {
        let fill = engine.global("fill").unwrap();
        let [from, count, rows] = [from, count, ROWS].map(|it| (it as i32).into());
        engine.call(&fill, &[self.0.clone(), from, count, rows]).unwrap();
    }

    /// Checks that it has the rows before number `end`.
    fn check(&self, engine: &mut Engine, end: i64) {
        let sum = engine.global("sum").unwrap();
        let total = engine.call(&sum, &[self.0.clone(), (ROWS as i32).into()]).unwrap();
        assert_eq!(total.as_int(), Some((end - ROWS..end).sum()));
    }
}

#[test]
fn a_large_heap_is_collected_only_in_steps_and_stays_bounded() {
    for mut engine in tiers(&Options::default(), TABLE) {
        let table = Table::new(&mut engine);
        engine.collect_garbage();
        let before = engine.stats();
        table.fill(&mut engine, ROWS, 20 * ROWS);
        let after = engine.stats();
        table.check(&mut engine, 21 * ROWS);
        let cycles = after.incremental_collections() - before.incremental_collections();
        assert!(cycles > 1 && cycles == after.full_collections() - before.full_collections());
        assert!(after.heap_bytes() < before.heap_bytes() * 3 + (32 << 20), "{after:?}");
        assert!(Pause::ALL.iter().all(|&kind| after.longest_pause(kind) > Duration::ZERO));
    }
}

/// Otherwise the collector's time would grow as the square of the program's size.
#[test]
fn a_program_with_much_code_gets_fewer_full_collections() {
    let [few, many] = [0, 4000].map(|count| {
        let functions: String = (0..count).map(|n| format!("function f{n}() {{}}")).collect();
        let main = "function churn() { fill(table(), 0, 1000000, 100); }";
        let source = format!("{TABLE} {functions} {main}");
        let mut engine = engine_with(&Options::default().tier(Tier::Interpreter), &source);
        let churn = engine.global("churn").unwrap();
        engine.call(&churn, &[]).unwrap();
        engine.stats().full_collections()
    });
    assert!(many > 0 && many * 3 < few, "{many} against {few}");
}

#[test]
fn every_run_collects_at_the_same_points() {
    let [first, second] = [(); 2].map(|()| {
        let mut engine = engine_with(&Options::default().tier(Tier::Interpreter), TABLE);
        Table::new(&mut engine).fill(&mut engine, ROWS, 10 * ROWS);
        let stats = engine.stats();
        (stats.incremental_collections(), stats.collections(), stats.heap_bytes())
    });
    assert!(first == second && first.0 > 0, "{first:?} {second:?}");
}

#[test]
fn a_host_with_time_between_events_ends_every_collection_itself() {
    let mut engine = engine(TABLE);
    assert!(!engine.collect_step());
    let table = Table::new(&mut engine);
    engine.collect_garbage();
    let (before, mut steps) = (engine.stats().full_collections(), 0);
    for event in 0..2000 {
        let collections = engine.stats().full_collections();
        table.fill(&mut engine, ROWS + event * 300, 300);
        assert_eq!(engine.stats().full_collections(), collections);
        while engine.collect_step() {
            steps += 1;
        }
    }
    table.check(&mut engine, ROWS + 2000 * 300);
    let cycles = engine.stats().full_collections() - before;
    assert!(cycles > 1 && steps > 20 * cycles, "{steps} steps in {cycles} cycles");
}

#[test]
fn a_full_collection_amid_a_cycle_frees_what_that_has_marked() {
    for steps in [1, 5, 25, 125] {
        let mut engine = engine(TABLE);
        let table = Table::new(&mut engine);
        engine.collect_garbage();
        for _ in 0..steps {
            engine.as_one_call(|caller| caller.advance_collection(32 << 10)).unwrap();
        }
        drop(table);
        engine.collect_garbage();
        assert!(engine.stats().heap_bytes() < 64 << 10, "{:?}", engine.stats());
    }
}

#[test]
fn a_function_that_is_redefined_during_marking_keeps_its_new_code() {
    let code = "function make() { return new(); } function call(f) { return f(); }";
    let mut engine = engine_with(&Options::default().marking_stress(8), code);
    let [make, call] = ["make", "call"].map(|name| engine.global(name).unwrap());
    for version in 0..300 {
        engine.load(&crate::parse(&format!("function f() {{ return {version}; }}"))).unwrap();
        for _ in 0..version % 23 {
            engine.call(&make, &[]).unwrap();
        }
        let f = engine.global("f").unwrap();
        assert_eq!(engine.call(&call, &[f]).unwrap().as_int(), Some(version));
    }
    assert!(engine.stats().incremental_collections() > 20, "{:?}", engine.stats());
}

#[test]
fn a_marked_class_keeps_the_shape_of_its_first_instance() {
    let mut engine = Engine::new(&Options::default().marking_stress(50));
    let new_class = |cx: &mut tuber::nodes::Context<'_>| {
        let class = cx.new_object();
        // Such a key gives it the dictionary that will name the shape.
        cx.set(class, cx.new_object(), class).unwrap();
        cx.keep(class)
    };
    let classes: Vec<_> = (0..200).map(|_| engine.scope(new_class)).collect();
    for class in classes.iter().cycle().take(2000) {
        engine.scope(|cx| {
            let class = cx.value(class).unwrap();
            let found = cx.class_of(cx.new_instance(class).unwrap());
            assert_eq!(cx.identity(found), cx.identity(class));
        });
    }
    assert!(engine.stats().incremental_collections() > 5, "{:?}", engine.stats());
}

#[test]
fn a_huge_array_keeps_its_elements_while_it_grows_and_is_collected() {
    let code = "function run(count) {
        a = new(); i = 0;
        while (i < count) { o = new(); o.id = i; a[i] = o; a[i / 2] = a[i / 2]; i = i + 1; }
        a[count + 200000] = 1;
        total = 0;
        while (i > 0) { i = i - 1; total = total + a[i].id; }
        return total + a[count + 200000];
    }";
    for mut engine in tiers(&Options::default(), code) {
        let run = engine.function::<(i64,), i64>("run").unwrap();
        assert_eq!(run.call(&mut engine, (900_000,)).unwrap(), 1 + (0..900_000).sum::<i64>());
        assert!(engine.stats().incremental_collections() > 0);
        engine.collect_garbage();
        assert!(engine.stats().heap_bytes() < 64 << 10, "{:?}", engine.stats());
    }
}

/// The test runner may run other tests in this process, so the engine gets one of its own.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn an_idle_engine_gives_its_memory_back() {
    const NAME: &str = "collection::an_idle_engine_gives_its_memory_back";
    if std::env::var_os("TUBER_TEST_IS_ALONE").is_none() {
        let mut alone = std::process::Command::new(std::env::current_exe().unwrap());
        let output =
            alone.args(["--exact", NAME]).env("TUBER_TEST_IS_ALONE", "1").output().unwrap();
        let report = String::from_utf8_lossy(&output.stdout);
        return assert!(report.contains("1 passed"), "{report}");
    }
    let resident_kilobytes = || {
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
        line.split_whitespace().next().unwrap().parse::<i64>().unwrap()
    };
    let mut engine = engine(TABLE);
    let idle = resident_kilobytes();
    let table = Table::new(&mut engine);
    table.fill(&mut engine, ROWS, 10 * ROWS);
    let busy = resident_kilobytes() - idle;
    drop(table);
    engine.collect_garbage();
    let kept = resident_kilobytes() - idle;
    assert!(busy > 15_000 && kept < 2_000, "{kept} kB are left of {busy}");
}
