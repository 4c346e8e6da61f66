//! Operators, scopes, calls, properties and redefinition.

use crate::run::{assert_prints, assert_values, run, run_with};

#[test]
fn main_s_result_is_printed_unless_it_is_null() {
    assert_prints("function main() { return 1 < 2; }", &["true"]);
    assert_prints("function main() { return new(); }", &["Object"]);
    assert_prints("function main() { return; }", &[]);
    assert_prints("function main(argument) { return argument; }", &[]);
}

#[test]
fn the_later_function_or_parameter_wins() {
    assert_prints(
        "function f() { return 0; } function f(a, a) { return a; } function main() { return f(1, 2); }",
        &["2"],
    );
}

#[test]
fn operators_bind_and_associate() {
    assert_values(&[
        ("1 + 2 * 3 - 4", "3"),
        ("10 - 3 - 2", "5"),
        ("100 / 5 / 2", "10"),
        ("(1 + 2) * 3", "9"),
        ("1 + 1 == 2 && 2 < 1", "false"),
        ("1 < 2 || 1 < 2 && 2 < 1", "true"),
        ("2 * y = 3 + 4", "14"),
        ("(a = b = 5) + a + b", "15"),
        ("(o.x = 2) * (o[0] = 3)", "6"),
    ]);
}

#[test]
fn integers_are_unbounded_and_division_truncates() {
    assert_values(&[
        ("2147483647 + 1", "2147483648"),
        ("4611686018427387903 + 1", "4611686018427387904"),
        ("0 - 4611686018427387904 - 1", "-4611686018427387905"),
        ("(0 - 4611686018427387904) / (0 - 1)", "4611686018427387904"),
        ("(0 - 9223372036854775808) / (0 - 1)", "9223372036854775808"),
        ("4294967296 * 4294967296", "18446744073709551616"),
        ("18446744073709551616 - 18446744073709551615 == 1", "true"),
        ("18446744073709551616 == 4294967296 * 4294967296", "true"),
        ("0 - 18446744073709551616 < 1", "true"),
        ("(0 - 7) / 2", "-3"),
        ("7 / (0 - 2)", "-3"),
        ("(0 - 18446744073709551617) / 18446744073709551616", "-1"),
    ]);
}

#[test]
fn plus_concatenates_the_text_of_anything_with_a_string() {
    assert_values(&[
        (r#"1 + 2 + "3" + 4 + 5"#, "3345"),
        (r#"18446744073709551616 + """#, "18446744073709551616"),
        (r#"null() + " " + (1 < 2) + " " + main"#, "NULL true main"),
        (r#"o + " " + typeOf(1)"#, "[foreign object] [foreign object]"),
    ]);
}

#[test]
fn equality_takes_anything_and_is_false_across_types() {
    assert_values(&[
        (r#"1 == "1""#, "false"),
        (r#""1" != 1"#, "true"),
        (r#""a" + "b" == "ab""#, "true"),
        (r#"null() == "NULL""#, "false"),
        ("null() == null()", "true"),
        ("(1 < 2) == (2 < 3)", "true"),
        ("(1 < 2) == 1", "false"),
        ("o == o", "true"),
        ("o == new()", "false"),
        ("main == main", "true"),
        ("main == value", "false"),
        ("18446744073709551616 == o", "false"),
    ]);
}

#[test]
fn logic_stops_at_the_deciding_operand() {
    assert_values(&[("2 < 1 && absent()", "false"), ("1 < 2 || 5", "true")]);
}

#[test]
fn evaluation_is_left_to_right() {
    assert_values(&[("(a = 1) + a + (a = 10) + a", "22")]);
    assert_prints(
        "function get(o) { println(1); return o; }
         function main() { get(new())[println(2)] = println(3) + println(4); }",
        &["1", "2", "3", "4"],
    );
}

#[test]
fn a_missing_argument_is_null_and_extra_ones_are_evaluated() {
    assert_prints(
        "function second(a, b) { return b; }
         function main() { println(second(1)); println(second(1, 2, println(3))); println(); println(4, 5); }",
        &["NULL", "3", "2", "NULL", "4"],
    );
}

#[test]
fn loops_break_and_continue() {
    assert_prints(
        "function main() {
           i = 0;
           while (i < 4) {
             i = i + 1; debugger;
             if (i == 2) { continue; }
             j = 0;
             while (1 < 2) { j = j + 1; if (j == i) { break; } }
             if (j == 4) { return 0; } else { println(j); }
           }
         }",
        &["1", "3", "0"],
    );
}

#[test]
fn a_block_declares_what_no_enclosing_block_assigns() {
    assert_prints(
        "function main() {
           if (1 < 2) { inner = 1; later = 2; }
           println(typeOf(inner)); println(later);
           later = 3;
         }",
        &["Function", "2"],
    );
}

#[test]
fn a_local_keeps_its_value_from_one_turn_to_the_next() {
    assert_prints(
        "function main() {
           i = 0;
           while (i < 5) { if (i > 0) { println(kept); } kept = i * 10; i = i + 1; }
         }",
        &["0", "10", "20", "30"],
    );
}

#[test]
fn a_key_is_its_text() {
    assert_values(&[
        (r#"(o[1] = 5) + o["1"]"#, "10"),
        (r#"(o["-1"] = 5) + o[0 - 1]"#, "10"),
        (r#"(o["01"] = 5) + o[1]"#, "Undefined property: 1"),
        (r#"(o["-0"] = 5) + o[0]"#, "Undefined property: 0"),
        (r#"(o[4611686018427387904] = 5) + o["4611686018427387904"]"#, "10"),
        (r#"(o[""] = 5) + o[""]"#, "10"),
        (r#"(o["a" + "b"] = 5) + o.ab"#, "10"),
        ("(o[null()] = 5) + o.NULL", "10"),
        ("(o[main] = 5) + o.main", "10"),
        ("(o[1 < 2] = 5) + o.true", "10"),
        (r#"(o[new()] = 5) + o["[foreign object]"]"#, "10"),
    ]);
}

#[test]
fn a_function_is_a_value_before_it_is_defined() {
    let outcome = run(r#"function main() {
        held = later;
        defineFunction("function later() { return 1; }");
        println(held());
        held = never;
        held();
    }"#);
    assert_eq!(outcome.transcript(), "1\nUndefined function: never\n");
}

#[test]
fn redefining_changes_a_function_for_all_but_running_activations() {
    assert_prints(
        r#"function f(n) {
             if (n == 5) { defineFunction("function f() { return 2; }"); }
             return 1;
           }
           function main() {
             o = new(); o.f = f; i = 0; all = "";
             while (i < 8) { all = all + o.f(i); i = i + 1; }
             return all;
           }"#,
        &["11111122"],
    );
}

#[test]
fn a_builtin_can_be_redefined_and_stays_so() {
    assert_prints("function new() { return 1; } function main() { return new(); }", &["1"]);
    assert_prints(
        r#"function main() {
             i = 0; all = "";
             while (i < 8) {
               if (i == 5) { defineFunction("function wrapPrimitive(n) { return 0; }"); }
               if (i == 6) { defineFunction("function other() {}"); }
               all = all + wrapPrimitive(i); i = i + 1;
             }
             return all;
           }"#,
        &["01234000"],
    );
}

#[test]
fn a_host_s_float_mixes_with_integers() {
    let text = r#"function show(x) { return x + 1 + " " + 3 / x + " " + x / 0 + " " + (x * 2 == 1) + " " + (x < 18446744073709551616); }
        function main() { i = 0; while (i < 6) { println(show(import("half"))); i = i + 1; } }"#;
    let outcome = run_with(text, |engine| {
        let half = engine.scope(|cx| cx.keep(cx.float(0.5)));
        tuber::sl::export(engine, "half", half);
    });
    assert_eq!(outcome.transcript(), "1.5 6.0 inf true true\n".repeat(6));
}
