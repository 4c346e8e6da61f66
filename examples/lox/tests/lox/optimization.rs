//! What the framework does for Lox, as the engine's counts show it.
#![cfg(all(target_arch = "x86_64", unix))]

use tuber::{Options, Stats};

use crate::run::run;

/// Runs `turn` in a hot loop, where it adds 1 to `sum`.
fn stats_of(declarations: &str, turn: &str, turns: u32) -> Stats {
    let program = format!(
        "{declarations}
         fun main() {{
           var sum = 0;
           for (var i = 0; i < {turns}; i = i + 1) {{ {turn} }}
           return sum;
         }}
         print main();"
    );
    let (transcript, stats) =
        run(&program, &Options::default().option("BackgroundCompilation", "false").unwrap());
    assert_eq!(transcript, turns.to_string());
    stats
}

/// Once the loop is compiled, more turns cause no more collections.
#[track_caller]
fn allocates_nothing(declarations: &str, turn: &str) {
    let [short, long] = [50_000, 1_000_000].map(|turns| stats_of(declarations, turn, turns));
    assert!(
        long.inlined_calls() > 0 && long.collections() == short.collections(),
        "{short:?} {long:?}"
    );
}

const CLASSES: &str = "
    class Base { init(n) { this.n = n; } next() { return this.n + 1; } }
    class Derived < Base { init(n) { super.init(n); } next() { return super.next(); } }";

#[test]
fn constructors_and_methods_are_inlined() {
    allocates_nothing(CLASSES, "sum = Derived(sum).next();");
}

#[test]
fn bound_methods_are_inlined() {
    allocates_nothing(CLASSES, "var next = Derived(sum).next; sum = next();");
}

#[test]
fn closures_are_inlined() {
    let adder = "fun adder(n) { fun add(x) { return x + n; } return add; }";
    allocates_nothing(adder, "sum = adder(sum)(1);");
}

#[test]
fn floats_that_need_a_box_in_memory_stay_in_registers() {
    let scale = format!("fun scale(x) {{ return x * 1{}; }}", "0".repeat(60));
    allocates_nothing(&scale, "if (scale(i + 1) > i) sum = sum + 1;");
}

#[test]
fn a_helper_is_split_for_the_closures_that_it_is_given() {
    let declarations = "
        fun apply(f, x) { return f(x); }
        fun adder(n) { fun add(x) { return x + n; } return add; }
        fun taker(n) { fun take(x) { return x - n; } return take; }";
    let clones = |turn| stats_of(declarations, turn, 50_000).clones_live();
    assert_eq!(clones("sum = apply(adder(2), apply(adder(-1), sum));"), 0);
    assert_eq!(clones("sum = apply(adder(2), apply(taker(1), sum));"), 2);
}
