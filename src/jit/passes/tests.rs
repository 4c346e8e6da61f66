//! Snapshots of optimized graphs. The verifier runs after each pass.

use expect_test::{Expect, expect};

use crate::jit::runtime::prepare;
use crate::jit::tests::with_warm_function;

/// Checks the graph of `f` after the warm-up, without its frame states.
fn check(source: &str, warm_up: &str, expected: Expect) {
    let printed = with_warm_function(source, warm_up, |machine, body| {
        let (job, _) = prepare(machine, body, None).unwrap();
        job.optimized().graph.to_string()
    });
    let lines = printed.lines().filter_map(|line| line.split("  @").next());
    expected.assert_eq(&lines.flat_map(|line| [line, "\n"]).collect::<String>());
}

const POINT: &str = "function point(x) { p = new(); p.x = x; return p; }";

#[test]
fn a_repeated_sum_and_its_guards_are_computed_once() {
    check(
        "function f(a, b) { return (a + b) * (a + b); }",
        "f(1, 2);",
        expect![[r#"
        b0:
          v0 = Parameter(1)
          v1 = Parameter(2)
          Guard Kinds(Int) v0
          Guard Kinds(Int) v1
          v2 = CheckedAdd v0, v1
          v3 = CheckedMultiply v2, v2
          Return v3
    "#]],
    );
}

#[test]
fn constants_fold_through_an_inlined_call_and_decide_its_branch() {
    let source =
        "function g(n) { if (n > 1) { return n * 2; } return 0; } function f() { return g(21); }";
    check(
        source,
        "g(0); f();",
        expect![[r#"
            b0:
              CheckDepth(2)
              Return 42
        "#]],
    );
}

#[test]
fn a_remainder_is_recognized() {
    check(
        "function f(a) { return a - a / 10 * 10; }",
        "f(1);",
        expect![[r#"
        b0:
          v0 = Parameter(1)
          Guard Kinds(Int) v0
          v1 = Remainder v0, 10
          Return v1
    "#]],
    );
}

#[test]
fn a_load_takes_the_stored_value_past_a_store_to_another_key() {
    let source = format!("{POINT} function f(a, b) {{ a.x = 1; b.y = 2; return a.x; }}");
    check(
        &source,
        "p = point(0); p.y = 0; f(p, p);",
        expect![[r#"
            b0:
              v0 = Parameter(1)
              v1 = Parameter(2)
              Guard Shape(s18) v0
              Store "x" v0, 1
              Guard Shape(s18) v1
              Store "y" v1, 2
              Return 1
        "#]],
    );
}

#[test]
fn a_load_stays_after_a_store_that_may_alias() {
    let source = format!("{POINT} function f(a, b) {{ a.x = 1; b.x = 2; return a.x; }}");
    check(
        &source,
        "f(point(0), point(0));",
        expect![[r#"
            b0:
              v0 = Parameter(1)
              v1 = Parameter(2)
              Guard Shape(s17) v0
              Store "x" v0, 1
              Guard Shape(s17) v1
              Store "x" v1, 2
              v2 = Load "x" v0
              Return v2
        "#]],
    );
}

#[test]
fn an_object_is_allocated_only_on_the_path_where_it_escapes() {
    let source =
        format!("{POINT} function f(n) {{ p = point(n); if (n < 0) {{ return p; }} return p.x; }}");
    check(
        &source,
        "f(1); f(0 - 1);",
        expect![[r#"
            b0:
              v0 = Parameter(1)
              CheckDepth(2)
              Guard Kinds(Int) v0
              Branch not Ints(Less) v0, 0 b2 b1
            b1:
              v1 = Allocate s17 <Internal>, v0
              Return v1
            b2:
              Return v0
        "#]],
    );
}

#[test]
fn invariant_loads_leave_a_loop_and_its_counter_needs_no_check() {
    let source = format!(
        "{POINT} function f(p) {{ t = 0; i = 0; while (i < p.x) {{ t = t + p[i]; i = i + 1; }} return t; }}"
    );
    check(
        &source,
        "p = point(2); p[0] = 1; p[1] = 2; f(p);",
        expect![[r#"
            b0:
              v0 = Parameter(1)
              Guard Shape(s17) v0
              v1 = Load "x" v0
              Guard Kinds(Int) v1
              v2 = Load Vector v0
              v3 = Load Capacity v2
              Guard Ints(LessOrEqual) v1, v3
              Jump b1
            b1: from b0 b2
              v4 = Phi 0, v7
              v5 = Phi 0, v8
              Poll
              Branch not Ints(Less) v5, v1 b3 b2
            b2:
              v6 = LoadElement v2, v5
              Guard Kinds(Int) v6
              v7 = CheckedAdd v4, v6
              v8 = Add v5, 1
              Jump b1
            b3:
              Return v4
        "#]],
    );
}

#[test]
fn a_load_stays_in_a_loop_that_stores_to_it() {
    let source = format!("{POINT} function f(p, q) {{ while (p.x < 3) {{ q.x = q.x + 1; }} }}");
    check(
        &source,
        "p = point(0); f(p, p);",
        expect![[r#"
            b0:
              v0 = Parameter(1)
              v1 = Parameter(2)
              Guard Shape(s17) v0
              Guard Shape(s17) v1
              v2 = Load "x" v1
              Guard Kinds(Int) v2
              Jump b1
            b1: from b0 b2
              v3 = Phi v2, v5
              Poll
              v4 = Load "x" v0
              Guard Kinds(Int) v4
              Branch not Ints(Less) v4, 3 b3 b2
            b2:
              v5 = CheckedAdd v3, 1
              Store "x" v1, v5
              Jump b1
            b3:
              Return null
        "#]],
    );
}

#[test]
fn a_float_stays_unboxed_around_a_loop() {
    let source = "function f(x, limit) { while (x < limit) { x = x + x; } return x; }";
    check(
        source,
        r#"half = import("half"); f(half, half + half + half);"#,
        expect![[r#"
            b0:
              v0 = Parameter(1)
              v1 = Parameter(2)
              Guard Kinds(Float) v0
              v2 = Unbox v0
              Guard Kinds(Float) v1
              v3 = Unbox v1
              Jump b1
            b1: from b0 b2
              v4 = FloatPhi v2, v5
              Poll
              Branch not Floats(Less) v4, v3 b3 b2
            b2:
              v5 = FloatAdd v4, v4
              Jump b1
            b3:
              v6 = Box v4
              Return v6
        "#]],
    );
}

#[test]
fn a_division_is_a_shift_only_where_the_sign_is_known() {
    let source = "function f(n) { if (n >= 0) { return n / 4; } return n / 4; }";
    check(
        source,
        "f(1); f(0 - 1);",
        expect![[r#"
        b0:
          v0 = Parameter(1)
          Guard Kinds(Int) v0
          Branch not Ints(GreaterOrEqual) v0, 0 b2 b1
        b1:
          v1 = ShiftRight(2) v0
          Return v1
        b2:
          v2 = Divide v0, 4
          Return v2
    "#]],
    );
}

#[test]
fn one_guard_serves_the_shapes_that_have_a_field_in_one_place() {
    let source = format!("{POINT} function f(p) {{ return p.x; }}");
    check(
        &source,
        "p = point(0); f(p); p.y = 1; f(p); p.z = 2; f(p);",
        expect![[r#"
            b0:
              v0 = Parameter(1)
              Guard Shapes({s17, s18}) v0
              v1 = Load "x" v0
              Return v1
        "#]],
    );
}

#[test]
fn a_row_is_looked_up_once_if_the_loop_stores_in_another_object() {
    let source = "function f(rows, n) { i = 0; while (i < n) { rows[1][i] = i; i = i + 1; } }";
    check(
        source,
        "t = new(); t[1] = new(); t[1][3] = 0; f(t, 4);",
        expect![[r#"
            b0:
              v0 = Parameter(1)
              v1 = Parameter(2)
              Guard Kinds(Int) v1
              Guard Kinds(Object) v0
              v2 = Load Vector v0
              v3 = Load Capacity v2
              Guard InBounds 1, v3
              v4 = LoadElement v2, 1
              Guard not Kinds(Hole) v4
              Guard Kinds(Object) v4
              v5 = Load Vector v4
              v6 = Load Capacity v5
              Guard not Same v4, v0
              Guard Ints(LessOrEqual) v1, v6
              Jump b1
            b1: from b0 b2
              v7 = Phi 0, v8
              Poll
              Branch not Ints(Less) v7, v1 b3 b2
            b2:
              StoreElement v5, v7, v7
              v8 = Add v7, 1
              Jump b1
            b3:
              Return null
        "#]],
    );
}

#[test]
fn a_sparse_key_is_probed_once_for_its_load_and_its_store() {
    let source = "function f(table, key) { table[key] = table[key] + 1; }";
    check(
        source,
        "t = new(); t[7000] = 0; f(t, 7000);",
        expect![[r#"
            b0:
              v0 = Parameter(1)
              v1 = Parameter(2)
              Guard Kinds(Int) v1
              Guard Kinds(Object) v0
              v2 = Load Vector v0
              Guard not InVector v1, v2
              v3 = Load Sparse v2
              v4 = Probe v3, v1
              v5 = LoadElement v3, v4
              Guard Kinds(Int) v5
              v6 = CheckedAdd v5, 1
              StoreElement v3, v4, v6
              Return null
        "#]],
    );
}

#[test]
fn a_new_sparse_key_is_added_inline_and_found_by_a_new_probe() {
    let source = "function f(table, key) { table[key] = 1; return table[key]; }";
    check(
        source,
        "t = new(); f(t, 7000); f(t, 8000); f(t, 9000);",
        expect![[r#"
            b0:
              v0 = Parameter(1)
              v1 = Parameter(2)
              Guard Kinds(Int) v1
              Guard Kinds(Object) v0
              v2 = Load Vector v0
              Branch InVector v1, v2 b3 b1
            b1:
              v3 = Load Sparse v2
              v4 = Probe v3, v1
              v5 = LoadElement v3, v4
              Branch not Kinds(Hole) v5 b4 b2
            b2:
              v6 = Load Allowance v3
              Branch Ints(Greater) v6, 0 b5 b6
            b3:
              StoreElement v2, v1, 1
              Jump b7
            b4:
              StoreElement v3, v4, 1
              Jump b7
            b5:
              v7 = Subtract v6, 1
              Store Allowance v3, v7
              v8 = Subtract v4, 1
              StoreElement v3, v8, v1
              StoreElement v3, v4, 1
              Jump b7
            b6:
              Helper(SetElement(AfterCollection)) v0, v1, 1
              Jump b7
            b7:
              v9 = Load Vector v0
              Guard not InVector v1, v9
              v10 = Load Sparse v9
              v11 = Probe v10, v1
              v12 = LoadElement v10, v11
              Guard not Kinds(Hole) v12
              Poll
              Return v12
        "#]],
    );
}

#[test]
fn a_balanced_pick_is_a_conditional_move_and_a_lopsided_one_only_if_it_is_a_minimum() {
    let lopsided = "f(1, 2); i = 0; while (i < 20) { f(2, 1); i = i + 1; }";
    check(
        "function f(a, b) { if (a < b) { b = a; } return b; }",
        lopsided,
        expect![[r#"
            b0:
              v0 = Parameter(1)
              v1 = Parameter(2)
              Guard Kinds(Int) v0
              Guard Kinds(Int) v1
              v2 = Select Ints(Less) v0, v1, v0, v1
              Jump b1
            b1:
              Return v2
        "#]],
    );
    let source = "function f(a, b) { if (a < b) { b = 7; } return b; }";
    check(
        source,
        "f(1, 2); f(2, 1);",
        expect![[r#"
            b0:
              v0 = Parameter(1)
              v1 = Parameter(2)
              Guard Kinds(Int) v0
              Guard Kinds(Int) v1
              v2 = Select Ints(Less) v0, v1, 7, v1
              Jump b1
            b1:
              Return v2
        "#]],
    );
    check(
        source,
        lopsided,
        expect![[r#"
        b0:
          v0 = Parameter(1)
          v1 = Parameter(2)
          Guard Kinds(Int) v0
          Guard Kinds(Int) v1
          Branch not Ints(Less) v0, v1 b1 b2
        b1:
          Jump b3
        b2:
          Jump b3
        b3: from b1 b2
          v2 = Phi v1, 7
          Return v2
    "#]],
    );
}

const TAG: &str =
    r#"function tag(name, text) { return "<" + name + ">" + text + "</" + name + ">"; }"#;

#[test]
fn nested_concatenations_become_one_with_their_constants_joined() {
    check(
        &format!(r#"{TAG} function f(a, n) {{ return tag("p", tag("b", a) + tag("i", n + 1)); }}"#),
        r#"f("a", 1);"#,
        expect![[r#"
            b0:
              v0 = Parameter(1)
              v1 = Parameter(2)
              CheckDepth(2)
              Guard Kinds(Int) v1
              Guard Kinds(Int|BigInt|String) v0
              Guard TextWithin(134217728) v0
              v2 = CheckedAdd v1, 1
              v3 = Concatenate "<p><b>", v0, "</b><i>", v2, "</i></p>"
              Poll
              Return v3
        "#]],
    );
}

#[test]
fn a_concatenation_that_only_a_state_needs_is_dropped() {
    check(
        r#"function f(a, n) { message = a + "!"; if (n < 0) { return message; } return n; }"#,
        r#"f("a", 1);"#,
        expect![[r#"
            b0:
              v0 = Parameter(1)
              v1 = Parameter(2)
              Guard Kinds(Int) v1
              Guard Kinds(String) v0
              Guard TextWithin(134217728) v0
              Guard not Ints(Less) v1, 0
              Return v1
        "#]],
    );
}

#[test]
fn a_concatenation_stays_if_it_has_two_users_or_one_in_a_loop() {
    check(
        r#"function f(a, o) { b = a + "b"; c = a + "c"; while (o.s == a) { o.s = c + a; } return b + b; }"#,
        r#"o = new(); o.s = "a"; f("a", o);"#,
        expect![[r#"
            b0:
              v0 = Parameter(1)
              v1 = Parameter(2)
              Guard Kinds(String) v0
              v2 = Concatenate v0, "b"
              Poll
              v3 = Concatenate v0, "c"
              Poll
              Guard Shape(s17) v1
              Guard TextWithin(1024) v0
              v4 = Load "s" v1
              Guard Kinds(String) v4
              Jump b1
            b1: from b0 b2
              v5 = Phi v4, v6
              Poll
              Branch not StringsEqual v5, v0 b3 b2
            b2:
              v6 = Concatenate v3, v0
              Poll
              Store "s" v1, v6
              Jump b1
            b3:
              v7 = Concatenate v2, v2
              Poll
              Return v7
        "#]],
    );
}

#[test]
fn a_length_is_taken_before_a_loop_that_only_overwrites() {
    check(
        "function f(m) { i = 0; while (i < length(m)) { m[i] = m[i] + 1; i = i + 1; } }",
        "m = new(); m[0] = 1; m[1] = 2; f(m); f(m);",
        expect![[r#"
            b0:
              v0 = Parameter(1)
              CheckDepth(2)
              Guard Kinds(Object) v0
              v1 = Native v0
              v2 = Load Vector v0
              v3 = Load Capacity v2
              Guard Ints(LessOrEqual) v1, v3
              Jump b1
            b1: from b0 b2
              v4 = Phi 0, v7
              Poll
              Branch not Ints(Less) v4, v1 b3 b2
            b2:
              v5 = LoadElement v2, v4
              Guard Kinds(Int) v5
              v6 = CheckedAdd v5, 1
              StoreElement v2, v4, v6
              v7 = Add v4, 1
              Jump b1
            b3:
              Return null
        "#]],
    );
}

#[test]
fn only_an_invariant_divisor_gets_a_reciprocal() {
    check(
        "function f(n, d) { s = 0; while (n > 0) { s = n / d - s / n; n = n - 1; } return s; }",
        "f(1000, 7); f(1000, 9);",
        expect![[r#"
            b0:
              v0 = Parameter(1)
              v1 = Parameter(2)
              Guard Kinds(Int) v0
              Guard Kinds(Int) v1
              Guard not Same v1, 0
              Guard Ints(Less) v0, 268435456
              Guard Ints(Greater) v0, -268435456
              v2 = Select Same v1, 0, 1, v1
              v3 = Divide 4611686018427387903, v2
              Jump b1
            b1: from b0 b2
              v4 = Phi v0, v9
              v5 = Phi 0, v8
              Poll
              Branch not Ints(Greater) v4, 0 b3 b2
            b2:
              v6 = Divide v4, v1, v3
              v7 = Divide v5, v4
              v8 = CheckedSubtract v6, v7
              v9 = Subtract v4, 1
              Jump b1
            b3:
              Return v5
        "#]],
    );
}

#[test]
fn a_path_that_returns_a_flag_skips_the_test_of_it() {
    let source = "function isSmall(n) { if (n < 10) { return 1 == 1; } return 1 == 0; }
                  function f(n) { if (isSmall(n)) { return n * 3; } return n - 7; }";
    check(
        source,
        "f(1); f(20);",
        expect![[r#"
        b0:
          v0 = Parameter(1)
          CheckDepth(2)
          Guard Kinds(Int) v0
          Branch not Ints(Less) v0, 10 b2 b1
        b1:
          v1 = CheckedMultiply v0, 3
          Return v1
        b2:
          v2 = Subtract v0, 7
          Return v2
    "#]],
    );
}
