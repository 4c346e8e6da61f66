//! Sources that are long or deeply nested either run or are refused, on a thread's small stack.

use tuber::{Options, Tier};

use crate::run::run;

fn transcript(text: &str) -> String {
    run(text, &Options::default()).0
}

fn nest(open: &str, inside: &str, close: &str, depth: usize) -> String {
    format!("{}{inside}{}", open.repeat(depth), close.repeat(depth))
}

/// Programs that print 1 from this depth.
fn nested_programs(depth: usize) -> [String; 9] {
    [
        format!("print {};", nest("(", "1", ")", depth)),
        format!("print {};", nest("--", "1", "", depth / 2)),
        format!("print {};", nest("0 + (", "1", ")", depth)),
        format!("var a; print {};", nest("a = ", "1", "", depth)),
        format!("fun f(x) {{ return x; }} print {};", nest("f(", "1", ")", depth)),
        nest("{", "print 1;", "}", depth),
        nest("if (false) print 0; else ", "print 1;", "", depth),
        format!("{{ var x = 1; {} }}", nest("fun f() {", "print x;", "} f();", depth)),
        nest("class A { init() {", "print 1;", "} } A();", depth),
    ]
}

#[test]
fn deep_nesting_runs() {
    for program in nested_programs(5000) {
        assert_eq!(transcript(&program), "1", "{program:.50}");
    }
}

#[test]
fn deeper_nesting_is_one_error() {
    for program in nested_programs(50_002) {
        let error = transcript(&program);
        assert!(error.ends_with("Too much nesting.") && error.lines().count() == 1, "{error:.200}");
    }
}

#[test]
fn a_function_too_large_for_a_frame_is_an_error() {
    let error = transcript(&format!("fun f() {{ {} }}", "{ var a; }".repeat(70_000)));
    assert_eq!(error, "[line 1] Error: Cannot build `f`: it has more than 60000 locals");
}

#[test]
fn long_chains_do_not_nest() {
    assert_eq!(transcript(&format!("print 0{};", " + 1".repeat(100_000))), "100000");
    assert_eq!(transcript(&format!("print {}1;", "nil or ".repeat(100_000))), "1");
    let calls = ".self()".repeat(70_000);
    let program = format!("class A {{ self() {{ return this; }} }} print A(){calls};");
    assert_eq!(transcript(&program), "A instance");
}

#[test]
fn there_may_be_many_locals_captures_constants_fields_and_methods() {
    let each = |pattern: &str| -> String {
        (1..=1000).map(|index| pattern.replace('#', &index.to_string())).collect()
    };
    let programs = [
        format!("{{ {} fun f() {{ return 0{}; }} print f(); }}", each("var v# = #;"), each("+v#")),
        format!("class A {{}} var a = A(); {} print 0{};", each("a.f# = #;"), each("+a.f#")),
        format!(
            "class A {{ {} }} class B < A {{}} var b = B(); print 0{};",
            each("m#() { return #; }"),
            each("+b.m#()")
        ),
    ];
    for program in programs {
        assert_eq!(transcript(&program), "500500");
    }
}

#[test]
fn deep_recursion_works_in_every_tier() {
    let program = "fun sum(n) { if (n == 0) return 0; return n + sum(n - 1); } print sum(200000);";
    for &tier in Tier::ALL {
        assert_eq!(run(program, &Options::default().tier(tier)).0, "20000100000");
    }
}
