//! The errors of a running program.

use tuber::{ErrorKind, Limit, Options, Source, Tier};

use crate::run::{assert_values, error_of, run, run_once, run_stressed};

#[test]
fn a_type_error_names_the_place_the_operation_and_the_operands() {
    let cases = [
        (r#"3 - "4""#, "-", r#"Number 3, String "4""#),
        ("main * o", "*", "Function main, Object Object"),
        ("null() / 1", "/", "NULL, Number 1"),
        ("(1 < 2) + 1", "+", "Boolean true, Number 1"),
        (r#""a" < "b""#, "<", r#"String "a", String "b""#),
        ("1 <= o", "<=", "Number 1, Object Object"),
        ("1 > o", "<=", "Number 1, Object Object"),
        ("1 >= o", "<", "Number 1, Object Object"),
        ("1 && 1 < 2", "toBoolean", "Number 1"),
        ("2 < 1 || null()", "toBoolean", "NULL"),
    ];
    for (expression, operation, operands) in cases {
        let what = format!("operation \"{operation}\" not defined for {operands}");
        assert_values(&[(expression, &format!("Type error at test.sl line 2 col 1: {what}"))]);
    }
}

#[test]
fn a_condition_must_be_a_boolean() {
    for (keyword, column) in [("if", 5), ("while", 8)] {
        assert_eq!(
            error_of(&format!("function main() {{\n{keyword} (0) {{}} }}")).message(),
            format!(
                "Type error at test.sl line 2 col {column}: operation \"toBoolean\" not defined for Number 0"
            )
        );
    }
}

#[test]
fn calling_what_is_no_function() {
    assert_values(&[
        ("absent()", "Undefined function: absent"),
        ("(f = 42) + f()", "Undefined function: 42"),
        (r#"(f = "main") + f()"#, "Undefined function: main"),
        ("null()()", "Undefined function: NULL"),
    ]);
}

#[test]
fn a_missing_property() {
    assert_values(&[
        ("o.x", "Undefined property: x"),
        ("o[7]", "Undefined property: 7"),
        (r#"o["a b"]"#, "Undefined property: a b"),
        ("o[null()]", "Undefined property: NULL"),
    ]);
}

#[test]
fn only_objects_have_properties() {
    assert_values(&[
        ("(n = 1) + n.x", "Undefined property: x"),
        (r#"(s = "text") + s[0]"#, "Undefined property: 0"),
        ("null().x", "Undefined property: x"),
        ("main.x", "Undefined property: x"),
        ("null().x = 1", "Undefined property: x"),
        ("(n = 1) + n[2] = 3", "Undefined property: 2"),
    ]);
}

#[test]
fn division_by_zero() {
    assert_values(&[
        ("1 / 0", "Division by zero at test.sl line 2 col 1"),
        ("1 + 18446744073709551616 / 0", "Division by zero at test.sl line 2 col 5"),
    ]);
}

#[test]
fn reading_a_local_before_it_is_assigned() {
    assert_values(&[(
        "x = 1 + x",
        "Variable x is read before it is assigned at test.sl line 2 col 9",
    )]);
    let outcome = run("function f(n) { n < 9 && (x = n) == n;\nreturn x; }
         function main() { i = 5; while (i < 20) { println(f(i)); i = i + 1; } }");
    let message = "Variable x is read before it is assigned at test.sl line 2 col 8";
    assert_eq!(outcome.transcript(), format!("5\n6\n7\n8\n{message}\n"));
}

#[test]
fn a_program_needs_a_main() {
    assert_eq!(
        error_of("function f() {}").message(),
        "No function main() defined in SL source file."
    );
}

#[test]
fn columns_count_characters() {
    let error = error_of("function main() { s = \"𝄞é\"; after = s; return after / 0 + 1; }");
    assert_eq!(
        error.message(),
        r#"Type error at test.sl line 1 col 47: operation "/" not defined for String "𝄞é", Number 0"#
    );
}

#[test]
fn a_report_has_the_message_the_marked_line_and_the_stack() {
    let error = error_of(
        "function share(n) {\n  return 12 / n;\n}\n\
         function main() {\n  i = 6;\n  while (share(i) > 0) { i = i - 1; }\n}",
    );
    expect_test::expect![[r#"
        Division by zero at test.sl line 2 col 10

         --> test.sl:2:10
          |
        2 |   return 12 / n;
          |          ^^^^^^
          in share, test.sl line 2 col 10
          in main, test.sl line 6 col 10
    "#]]
    .assert_eq(&error.report());
}

#[test]
fn endless_recursion_is_an_error() {
    let bodies = [
        "return f(n + 1) + 1;",
        "o = new(); o.f = f; return o.f(o);",
        r#"return eval("sl", "function main() { return f(0); }");"#,
    ];
    for body in bodies {
        let source = Source::new(
            "test.sl",
            format!("function f(n) {{ {body} }} function main() {{ f(0); }}"),
        );
        for &tier in Tier::ALL {
            let options = Options::default().tier(tier).max_call_depth(5000);
            let error = run_once(&source, &options, &|_| {}).error.unwrap();
            assert_eq!(error.kind(), ErrorKind::Limit(Limit::CallDepth));
            assert_eq!(error.message(), "Resource exhausted: Stack overflow");
        }
    }
}

#[test]
fn a_hundred_thousand_nested_calls_work() {
    let text = "function depth(n) { if (n == 0) { return 0; } o = new(); o.n = 1; return depth(n - 1) + o.n; }
                function main() { return depth(100000); }";
    let outcome = run_stressed(&Source::new("test.sl", text), &[0, 20_000], &|_| {});
    assert_eq!(outcome.transcript(), "100000\n");
}
