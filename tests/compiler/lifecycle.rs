//! Compiling, entering, leaving and throwing away machine code.

use tuber::nodes::{Operation, Root, Specialization};
use tuber::{ErrorKind, Limit, Options, Program, Tier};

use crate::Guest;

const FIB: &str = "function fib(n) { if (n < 2) { return n; } return fib(n - 1) + fib(n - 2); }";

#[test]
fn a_hot_target_is_compiled_and_a_cold_one_is_not() {
    let mut guest = Guest::new(FIB);
    assert_eq!(guest.call("fib", &[5]), "5");
    assert_eq!(guest.0.stats().compilations(), 0);
    assert_eq!(guest.call("fib", &[25]), "75025");
    assert_eq!((guest.0.stats().compilations(), guest.0.stats().deoptimizations()), (1, 0));
}

#[test]
fn the_interpreter_tier_compiles_nothing() {
    let mut guest = Guest::with(&Options::default().tier(Tier::Interpreter), FIB);
    assert_eq!(guest.call("fib", &[25]), "75025");
    assert_eq!(guest.0.stats().compilations(), 0);
}

#[test]
fn the_eager_tier_compiles_after_the_second_call() {
    let mut guest = Guest::eager("function next(n) { return n + 1; }");
    let compilations = [1, 2, 3].map(|n| {
        assert_eq!(guest.call("next", &[n]), (n + 1).to_string());
        guest.0.stats().compilations()
    });
    assert_eq!(compilations, [0, 0, 1]);
}

#[test]
fn a_guard_fails_two_inlined_calls_deep_and_every_activation_goes_on() {
    let mut guest = Guest::new(
        "function square(x) { return x * x; }
         function middle(x, kept) { return square(x) + kept; }
         function outer(x) { before = x + 1; return middle(x, 5) - before; }",
    );
    (0..5000).for_each(|x| assert_eq!(guest.call("outer", &[x]), (x * x + 4 - x).to_string()));
    assert!(guest.0.stats().inlined_calls() >= 2);
    assert_eq!(guest.0.stats().deoptimizations(), 0);
    assert_eq!(guest.call("outer", &[1 << 40]), ((1_i128 << 80) + 4 - (1 << 40)).to_string());
    assert_eq!(
        (guest.0.stats().deoptimizations(), guest.0.stats().deepest_deoptimization()),
        (1, 3)
    );
}

#[test]
fn a_loop_is_entered_mid_run() {
    let mut guest = Guest::new(
        "function sum(n) { i = 0; total = 7; while (i < n) { total = total + i; i = i + 1; } return total; }",
    );
    assert_eq!(guest.call("sum", &[1_000_000]), "499999500007");
    let stats = guest.0.stats();
    assert_eq!((stats.compilations(), stats.osr_entries(), stats.deoptimizations()), (1, 1, 0));
}

#[test]
fn a_loop_is_compiled_in_a_function_that_is_too_large_to_be() {
    let filler = "n = n + 1; n = n - 1; ".repeat(10_000);
    let mut guest = Guest::new(&format!(
        "function sum(n) {{ {filler} i = 0; t = 0; while (i < n) {{ t = t + i; i = i + 1; }} return t; }}"
    ));
    (0..5).for_each(|_| assert_eq!(guest.call("sum", &[100_000]), "4999950000"));
    assert_eq!((guest.0.stats().compilations(), guest.0.stats().osr_entries()), (1, 5));
}

#[test]
fn a_redefinition_stops_the_loop_that_has_inlined_the_function() {
    let mut guest = Guest::new(
        r#"function value() { return 1; }
           function tick(code) { if (code != "") { defineFunction(code); } }
           function run(n, at) {
             tick("function unrelated() {}");
             i = 0; total = 0;
             while (i < n) {
               code = "";
               if (i / 100 * 100 == i) { code = "function unrelated() {}"; }
               codes = new(); codes[0] = code; codes[1] = "function value() { return 1000; }";
               tick(codes[i / at - (i - 1) / at]);
               total = total + value();
               i = i + 1;
             }
             return total;
           }"#,
    );
    assert_eq!(guest.call("run", &[20_010, 20_000]), (20_000 + 10 * 1000).to_string());
    // No guard failed: the frame was stopped when the call that redefined `value` returned.
    let stats = guest.0.stats();
    assert_eq!((stats.osr_entries(), stats.invalidations(), stats.deoptimizations()), (1, 1, 1));
}

#[test]
fn recompilation_settles() {
    let mut guest = Guest::new(
        r#"function combine(a, b) { return a + b; }
           function operand(i) {
             if (i < 10000) { return i; }
             phase = i - i / 3 * 3;
             if (phase == 0) { return "s"; }
             if (phase == 1) { return 4611686018427387903; }
             return i;
           }
           function run(from, to) {
             while (from < to) { last = combine(operand(from), from); from = from + 1; }
             return to;
           }"#,
    );
    let mut run = |round: i64| {
        guest.call("run", &[round * 20_000, (round + 1) * 20_000]);
        (guest.0.stats().compilations(), guest.0.stats().deoptimizations())
    };
    let settled = (0..6).map(&mut run).last().unwrap();
    assert!(settled.1 > 0);
    assert_eq!((6..12).map(run).last().unwrap(), settled);
}

#[test]
fn a_large_function_takes_in_many_rare_paths_at_each_compilation() {
    let paths: String =
        (1..=100).map(|n| format!("if (rare == {n}) {{ total = total * {n} + 1; }}")).collect();
    let mut guest = Guest::new(&format!(
        "function pick(rare) {{ total = 1; {paths} return total; }}
         function run(rare) {{ i = 0; while (i < 3000) {{ pick(0); i = i + 1; }} return pick(rare); }}"
    ));
    for rare in 1..=100 {
        assert_eq!(guest.call("run", &[rare]), (rare + 1).to_string());
    }
    let stats = guest.0.stats();
    assert!(stats.deoptimizations() > 90 && stats.invalidations() < 10, "{stats:?}");
}

#[test]
fn a_guard_that_was_hoisted_in_vain_stays_in_its_loop_next_time() {
    let mut guest = Guest::new(
        "function sum(o, n) { total = 0; while (n > 0) { total = total + o.x; n = n - 1; } return total; }
         function run(n) { o = new(); o.x = 2; if (n == 0) { o = 0; } return sum(o, n); }",
    );
    let mut run = |n: i64| {
        assert_eq!(guest.call("run", &[n]), (2 * n).to_string());
        guest.0.stats().deoptimizations()
    };
    (0..3000).for_each(|_| _ = run(3));
    let settled = (0..20_000).map(|i| run(i % 2 * 3)).last();
    assert_eq!((0..20_000).map(|i| run(i % 2 * 3)).last(), settled);
}

#[test]
fn an_error_in_machine_code_has_the_whole_stack_and_keeps_the_code() {
    let mut guest = Guest::new(
        "function divide(n) { return 100 / n; }
         function down(n, depth) { if (depth == 0) { return divide(n); } return down(n, depth - 1); }",
    );
    let mut fail = || {
        (0..3000).for_each(|_| assert_eq!(guest.call("down", &[5, 9]), "20"));
        let error = guest.try_call("down", &[0, 9]).unwrap_err();
        assert_eq!(error.message(), "Division by zero at test.sl line 1 col 29");
        let stack: Vec<_> = error.stack().iter().map(|it| (it.function(), it.count())).collect();
        assert_eq!(stack, [("divide", 1), ("down", 1), ("down", 9)]);
        guest.0.stats().invalidations()
    };
    let first = fail();
    assert!(first > 0);
    assert_eq!([fail(), fail()], [first; 2]);
}

#[test]
fn recursion_goes_on_when_the_native_stack_ends() {
    let test = || {
        let mut guest = Guest::eager(
            "function depth(n) { if (n == 0) { return 0; } return 1 + depth(n - 1); }",
        );
        assert_eq!(guest.call("depth", &[10]), "10");
        assert_eq!(guest.call("depth", &[100_000]), "100000");
        assert!(guest.0.stats().compilations() > 0);
        assert_eq!(
            guest.try_call("depth", &[-1]).unwrap_err().kind(),
            ErrorKind::Limit(Limit::CallDepth)
        );
        assert_eq!(guest.call("depth", &[1000]), "1000");
    };
    std::thread::Builder::new().stack_size(256 << 10).spawn(test).unwrap().join().unwrap();
}

#[test]
fn deep_calls_run_as_machine_code_as_far_as_the_heap_limit_allows() {
    let source = "function depth(n) { if (n == 0) { return 0; } return 1 + depth(n - 1); }";
    let interpreted_calls = move |max_heap_bytes| {
        let options = Options::default().max_heap_bytes(max_heap_bytes).tier(Tier::Eager);
        let options = options.option("InliningMaxRecursion", "0").unwrap();
        let mut guest =
            Guest::with(&options.option("CallTargetProfiling", "true").unwrap(), source);
        (0..3).for_each(|_| assert_eq!(guest.call("depth", &[10]), "10"));
        assert_eq!(guest.call("depth", &[200_000]), "200000");
        guest.0.targets().call_profile().rows().iter().map(|it| it.interpreted()).sum::<u64>()
    };
    let test = move || {
        assert!(interpreted_calls(1 << 30) < 2000);
        assert!(interpreted_calls(24 << 20) > 2000);
    };
    std::thread::Builder::new().stack_size(1 << 20).spawn(test).unwrap().join().unwrap();
}

#[test]
fn the_depth_limit_is_exact_whatever_is_compiled_and_inlined() {
    // `odd` stays interpreted in one setting, so that the tiers alternate on the stack.
    let source = "function one() { return 1; }
        function direct(n) { if (n == 2) { return one() + 1; } return 1 + direct(n - 1); }
        function even(n) { if (n == 1) { return 1; } return 1 + odd(n - 1); }
        function odd(n) { if (n == 1) { return 1; } return 1 + even(n - 1); }
        function looping(n) { i = 0; while (i < 3) { i = i + 1; if (n > 1 && i == 3) {
            return 1 + looping(n - 1); } } return 1; }";
    let eager = Options::default().tier(Tier::Eager);
    let mixed = eager.clone().option("CompileOnly", "~odd").unwrap();
    for options in [Options::default(), eager.clone(), mixed, eager.guard_stress(7)] {
        for limit in [20, 21, 22, 23, 500] {
            let mut guest = Guest::with(&options.clone().max_call_depth(limit as usize), source);
            for name in ["direct", "even", "looping"] {
                (0..300).for_each(|_| assert_eq!(guest.call(name, &[15]), "15"));
                for _ in 0..2 {
                    assert_eq!(guest.call(name, &[limit]), limit.to_string());
                    let error = guest.try_call(name, &[limit + 1]).unwrap_err();
                    assert_eq!(error.kind(), ErrorKind::Limit(Limit::CallDepth));
                }
            }
            assert!(guest.0.stats().compilations() > 0);
        }
    }
}

#[test]
fn stress_fails_guards_and_collects_at_safepoints_without_changing_results() {
    let eager = Options::default().tier(Tier::Eager);
    let stats = |options: &Options| {
        let mut guest = Guest::with(options, FIB);
        assert_eq!(guest.call("fib", &[15]), "610");
        guest.0.stats()
    };
    let calm = stats(&eager);
    assert!(stats(&eager.clone().guard_stress(50)).deoptimizations() > calm.deoptimizations() + 3);
    assert!(stats(&eager.safepoint_stress(10)).collections() > calm.collections() + 20);
}

#[test]
fn the_memory_of_dead_code_is_used_again() {
    let mut guest = Guest::eager(FIB);
    let mut reload = |count| {
        for _ in 0..count {
            guest.load(FIB);
            assert_eq!(guest.call("fib", &[8]), "21");
            guest.0.collect_garbage();
        }
        guest.0.stats().code_bytes()
    };
    assert_eq!(reload(5), reload(200));
}

#[test]
fn a_closure_that_panics_when_it_is_dropped_leaves_the_engine_sound() {
    struct Bomb;
    impl Drop for Bomb {
        fn drop(&mut self) {
            panic!("dropped");
        }
    }
    let mut guest = Guest::eager("function f(n) { while (n > 0) { g(); n = n - 1; } return n; }");
    let only = Specialization::new("only", |steps| {
        let bomb = Bomb;
        steps.reading([], move |_, []| Ok((size_of_val(&bomb) == 0).into()))
    });
    let root = Root::builtin(&Operation::builder("g", 0).with(only).build().unwrap()).unwrap();
    guest.0.load(&Program::builder().function(root).build().unwrap()).unwrap();
    for _ in 0..3 {
        assert_eq!(guest.call("f", &[100]), "0");
        guest.load("function g() {}");
        guest.0.collect_garbage();
    }
}
