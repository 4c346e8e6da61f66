//! What parses, and what is said of the rest.

use tuber::ErrorKind;

use crate::run::{assert_prints, assert_values, error_of, run};

#[test]
fn names_strings_and_comments() {
    assert_values(&[
        ("($a_1 = 2) * (_ = 3) * (iffy = 7)", "42"),
        (r#""a\n\" + "// /*""#, r"a\n\// /*"),
        ("1 /* 2 \n * 3 */ + // 4\n 5", "6"),
    ]);
    assert_prints("function main() { return 1; } // the end", &["1"]);
}

#[test]
fn a_byte_order_mark_and_an_interpreter_line_are_ignored() {
    assert_prints("\u{feff}#!/usr/bin/env tuber\nfunction main() { return 1; }", &["1"]);
    assert_eq!(error_of("#!tuber\nfunction main() { f(); }").location().unwrap().line(), 2);
}

#[test]
fn nothing_runs_if_any_function_is_malformed() {
    let outcome = run("function main() { println(1); } function unused() { 1 }");
    assert_eq!((&*outcome.output, outcome.error.unwrap().kind()), ("", ErrorKind::Syntax));
}

#[track_caller]
fn assert_refused(text: &str, line: usize, column: usize, what: &str) {
    let expected = format!("Error(s) parsing script:\n-- line {line} col {column}: {what}");
    assert_eq!(error_of(text).message(), expected);
}

#[test]
fn a_malformed_statement_says_what_was_expected_or_what_to_write() {
    let cases = [
        ("x = -1;", 5, "there is no unary minus; for `-1` write `0 - 1`"),
        ("a % b;", 3, "there is no `%`; for `a % b` write `a - a / b * b`"),
        (
            "!a;",
            1,
            "there is no `!`; use the opposite comparison, or for `!a` write `a == (1 == 0)`",
        ),
        (
            "if (a) {} else if (b) {}",
            16,
            "there is no `else if`; write `else { if (...) { ... } }`",
        ),
        ("1 < 2 < 3;", 7, "comparisons do not chain; join them with `&&`"),
        ("i++;", 3, "there is no `++` or `+=`; write `i = i + 1`"),
        ("for (i = 0; i < 3; i = i + 1) {}", 1, "there is no `for`; write `while (...) { ... }`"),
        ("var x = 1;", 1, "a variable needs no declaration; write `x = ...`"),
        ("a & b;", 3, "there is no `&`; write `&&`"),
        ("007;", 2, "a number cannot have a leading zero"),
        ("if (a) return;", 8, "expected `{`, found `return`"),
        ("a b;", 3, "expected `;`, found `b`"),
        ("f(1 2);", 5, "expected `,` or `)`, found a number"),
        ("f(1,);", 5, "expected a number, a string, a name or `(`, found `)`"),
        ("(f)();", 4, "expected `;`, found `(`"),
        ("o.if;", 3, "expected a property's name, found `if`"),
        ("f() = 1;", 7, "invalid assignment target"),
        ("break;", 1, "break used outside of loop"),
        ("continue;", 1, "continue used outside of loop"),
        ("function g() {}", 1, "expected a statement or `}`, found `function`"),
        ("\"open;", 1, "this string needs a closing `\"` on the same line"),
        ("/* open", 1, "this comment is never closed with `*/`"),
        ("'a';", 1, "a string goes in double quotes, `\"`"),
        ("f(“a”);", 3, "a curly quote, “ (U+201C); write a straight `\"`"),
        ("a\u{a0}= 1;", 2, "a non-breaking space (U+00A0); write an ordinary space"),
        ("größe = 1;", 3, "`ö` cannot be in a name, which has ASCII letters, digits, `_` and `$`"),
    ];
    for (statement, column, what) in cases {
        assert_refused(&format!("function main() {{\n{statement}\n}}"), 2, column, what);
    }
}

#[test]
fn a_file_is_one_or_more_functions() {
    assert_refused("", 1, 1, "expected `function`, found the end of the source");
    assert_refused("println(1);", 1, 1, "expected `function`, found `println`");
    assert_refused(
        "function main() {",
        1,
        18,
        "expected a statement or `}`, found the end of the source",
    );
    assert_refused("function main() {}}", 1, 19, "expected `function`, found `}`");
}
