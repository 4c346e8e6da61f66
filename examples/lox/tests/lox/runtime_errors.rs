//! Errors while a program runs.

use tuber::{Options, Tier};

use crate::run::{check, run};

/// Each expression works for the first `x`, until it has been compiled, and fails for the second.
#[test]
fn a_hot_operation_still_fails_with_its_message() {
    let cases = [
        ("-x", "1", "\"1\"", "Operand must be a number."),
        ("x * 2", "1", "nil", "Operands must be numbers."),
        ("1 <= x", "1", "true", "Operands must be numbers."),
        ("x + \"\"", "\"a\"", "1", "Operands must be two numbers or two strings."),
        ("x or missing", "1", "nil", "Undefined variable 'missing'."),
        ("x or (missing = 1)", "1", "nil", "Undefined variable 'missing'."),
        ("x()", "clock", "Empty()", "Can only call functions and classes."),
        ("x(1)", "test", "clock", "Expected 0 arguments but got 1."),
        ("x()", "Empty", "Box", "Expected 1 arguments but got 0."),
        ("x(1)", "Box", "Empty", "Expected 0 arguments but got 1."),
        ("x()", "Box(1).get", "Box(1).init", "Expected 1 arguments but got 0."),
        ("x.get()", "Box(1)", "Odd(1)", "Expected 2 arguments but got 0."),
        ("x.get()", "Box(1)", "Empty()", "Undefined property 'get'."),
        ("x.get()", "Box(1)", "Box", "Only instances have properties."),
        ("x.value()", "Box(clock)", "Box(1)", "Can only call functions and classes."),
        ("x.value", "Box(1)", "Empty()", "Undefined property 'value'."),
        ("x.get", "Box(1)", "Box", "Only instances have properties."),
        ("x.get", "Box(1)", "Box(1).get", "Only instances have properties."),
        ("x.value = 1", "Box(1)", "Box", "Only instances have fields."),
    ];
    for (expression, good, bad, message) in cases {
        let program = format!(
            "fun hot(x) {{ return {expression}; }}
             fun test(x) {{}} class Empty {{}}
             class Box {{ init(value) {{ this.value = value; }} get() {{ return this.value; }} }}
             class Odd < Box {{ get(a, b) {{}} }}
             for (var i = 0; i < 1100; i = i + 1) hot({good});
             hot({bad});"
        );
        check(&program, &format!("{message}\n[line 1] in hot()\n[line 6] in script"));
    }
}

#[test]
fn a_site_that_has_seen_many_classes_checks_as_much() {
    let cases = [
        ("make(Base)", "Expected 1 arguments but got 0."),
        ("make(Empty())", "Can only call functions and classes."),
        ("makeWith(Empty)", "Expected 0 arguments but got 1."),
        ("call(Empty)", "Only instances have properties."),
        ("call(Empty())", "Undefined property 'method'."),
        ("read(Base)", "Only instances have properties."),
        ("write(Base)", "Only instances have fields."),
    ];
    for (failure, message) in cases {
        let program = format!(
            "fun make(it) {{ return it(); }} fun makeWith(it) {{ return it(1); }}
             fun call(it) {{ it.method(); }} fun read(it) {{ it.method; }} fun write(it) {{ it.x = 1; }}
             class Empty {{}} class Base {{ init(x) {{}} method() {{}} }}
             for (var i = 0; i < 40; i = i + 1) {{
               class Plain {{}} class Derived < Base {{}}
               make(Plain); var it = makeWith(Derived); call(it); read(it); write(it); read(it);
             }}
             {failure};"
        );
        for &tier in Tier::ALL {
            let (transcript, _) = run(&program, &Options::default().tier(tier));
            assert_eq!(transcript.lines().next(), Some(message), "{failure} in {tier}");
        }
    }
}

#[test]
fn the_trace_has_every_call_and_the_output_before_it_is_kept() {
    check(
        "class Base { check(n) { return -n; } }
         class Derived < Base { check(n) { return super.check(n); } }
         fun apply(method, n) { return method(n); }
         for (var i = 0; i < 2000; i = i + 1) apply(Derived().check, i);
         print \"before\";
         apply(Derived().check, nil);",
        "before\nOperand must be a number.\n\
         [line 1] in check()\n[line 2] in check()\n[line 3] in apply()\n[line 6] in script",
    );
}

#[test]
fn a_missing_method_is_blamed_on_its_name_and_a_wrong_call_on_its_parenthesis() {
    let class = "class A { f() {} }\nA()\n";
    check(&format!("{class}.g(\n1\n);"), "Undefined property 'g'.\n[line 3] in script");
    check(&format!("{class}.f(\n1\n);"), "Expected 0 arguments but got 1.\n[line 5] in script");
}

#[test]
fn only_a_class_is_inherited_from() {
    check(
        "class A {}\nvar a = A();\nclass B < a {}",
        "Superclass must be a class.\n[line 3] in script",
    );
}

#[test]
fn endless_recursion_overflows_the_stack() {
    let programs = [
        "fun f() { f(); }\nf();",
        "class A { init() { A(); } }\nA();",
        "class A { f() { var bound = this.f; bound(); } }\nA().f();",
    ];
    for (program, &tier) in
        programs.iter().flat_map(|it| Tier::ALL.iter().map(move |tier| (it, tier)))
    {
        let (transcript, _) = run(program, &Options::default().tier(tier));
        assert!(transcript.starts_with("Stack overflow.\n[line 1] in "), "{transcript}");
        assert!(transcript.ends_with(" more") && transcript.lines().count() == 34, "{transcript}");
    }
}
