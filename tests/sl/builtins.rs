//! Each builtin, with good and bad arguments.

use tuber::{ErrorKind, Handle, sl};

use crate::run::{assert_prints, assert_values, error_of, run, run_on_input, run_with};

#[test]
fn println_shows_a_value_and_returns_it() {
    assert_prints(
        "function main() { println(println(new())); println(main); println(typeOf(1)); }",
        &["Object", "Object", "main", "Number"],
    );
}

#[test]
fn readln_gives_lines_without_their_ends_and_then_empty_strings() {
    let text =
        r#"function main() { i = 0; while (i < 6) { println("<" + readln() + ">"); i = i + 1; } }"#;
    let outcome = run_on_input(text, b"one\ntwo\r\n\ncaf\xc3\xa9 \xff");
    assert_eq!(outcome.transcript(), "<one>\n<two>\n<>\n<café \u{fffd}>\n<>\n<>\n");
    assert_eq!(run(text).transcript(), "<>\n".repeat(6));
}

#[test]
fn nano_time_advances() {
    assert_prints(
        "function main() { start = nanoTime(); while (nanoTime() == start) {} return start < nanoTime(); }",
        &["true"],
    );
}

#[test]
fn define_function_returns_its_code_and_calls_nothing() {
    assert_values(&[
        (r#"defineFunction("function main() { println(1); }")"#, "function main() { println(1); }"),
        ("defineFunction(1)", r#"Type error: operation "defineFunction" not defined for Number 1"#),
    ]);
}

#[test]
fn eval_calls_only_the_code_s_own_main() {
    assert_values(&[
        (r#"eval("sl", "function main() { return 7; }")"#, "7"),
        (r#"eval("sl", "function f() { return 7; }") + "" + f()"#, "NULL7"),
        (r#"eval("js", "1")"#, "No language for id js found. Supported languages are: [sl]"),
        (r#"eval("sl")"#, r#"Type error: operation "eval" not defined for String "sl", NULL"#),
    ]);
}

#[test]
fn a_syntax_error_in_evaluated_code_is_placed_in_that_code() {
    let error = error_of(r#"function main() { defineFunction("function f() { 1 }"); }"#);
    assert_eq!(
        error.message(),
        "Error(s) parsing script:\n-- line 1 col 18: expected `;`, found `}`"
    );
    assert_eq!(error.stack()[0].function(), "main");
}

#[test]
fn stacktrace_shows_assigned_locals_in_order_of_declaration() {
    assert_prints(
        r#"function inner(a, b) { dead = new(); trace = stacktrace(); return trace; }
           function main() {
             i = 0; last = "none";
             while (i < 9) { if (i == 0) { once = inner; } last = "x"; last = inner(i); i = i + 1; }
             return last;
           }"#,
        &[
            "Frame: root inner, a=8, b=NULL, dead=[foreign object]",
            "Frame: root main, i=8, last=x, once=inner",
        ],
    );
}

#[test]
fn hello_equals_world_sets_the_caller_s_local() {
    assert_values(&[
        ("(hello = 1) + helloEqualsWorld() + hello", "1worldworld"),
        ("helloEqualsWorld()", "world"),
    ]);
}

#[test]
fn types_are_values_that_compare_equal() {
    assert_values(&[
        ("typeOf(1)", "Number"),
        ("typeOf(18446744073709551616)", "Number"),
        ("typeOf(1 < 2)", "Boolean"),
        (r#"typeOf("")"#, "String"),
        ("typeOf(main)", "Function"),
        ("typeOf(absent)", "Function"),
        ("typeOf(o)", "Object"),
        ("typeOf(null())", "NULL"),
        ("isNull(typeOf(null()))", "false"),
        ("typeOf(1) == typeOf(2)", "true"),
        ("typeOf(1) == typeOf(o)", "false"),
        ("isInstance(typeOf(1), 18446744073709551616)", "true"),
        (r#"isInstance(typeOf(1), "1")"#, "false"),
        (
            "isInstance(1, 2)",
            r#"Type error: operation "isInstance" not defined for Number 1, Number 2"#,
        ),
    ]);
}

#[test]
fn predicates() {
    assert_values(&[
        ("isNull(null())", "true"),
        ("isNull()", "true"),
        ("isNull(0)", "false"),
        ("isExecutable(println)", "true"),
        ("isExecutable(absent)", "true"),
        ("isExecutable(o)", "false"),
        ("hasSize(o)", "false"),
        (r#"hasSize("text")"#, "false"),
        ("getSize(o)", "Element is not a valid array."),
        ("wrapPrimitive(o) == o", "true"),
    ]);
}

#[test]
fn import_gives_what_the_host_exported() {
    let text = r#"function main() {
        list = import("list");
        println(hasSize(list) + " " + getSize(list) + " " + list[1] + " " + import("n") + " " + import("other"));
        import(1);
    }"#;
    let outcome = run_with(text, |engine| {
        let list = engine.scope(|cx| cx.keep(cx.new_array(&[cx.int(5), cx.int(6)])));
        sl::export(engine, "list", list);
        sl::export(engine, "n", Handle::from(7));
    });
    let refusal = r#"Type error: operation "import" not defined for Number 1"#;
    assert_eq!(outcome.transcript(), format!("true 2 6 7 NULL\n{refusal}\n"));
}

fn with_hooks(ending: &str) -> String {
    format!(
        "function first() {{ println(1); }} function second() {{ println(2); }}
         function main() {{ registerShutdownHook(first); registerShutdownHook(second); {ending}; }}"
    )
}

#[test]
fn shutdown_hooks_run_in_order_however_the_program_ends() {
    assert_prints(&with_hooks("return 0"), &["0", "1", "2"]);
    assert_eq!(run(&with_hooks("absent()")).transcript(), "1\n2\nUndefined function: absent\n");
    let exited = run(&with_hooks("exit(3); println(4)"));
    assert_eq!((&*exited.output, exited.error.unwrap().kind()), ("1\n2\n", ErrorKind::Exit(3)));
}

#[test]
fn a_failing_hook_does_not_stop_the_others() {
    let outcome = run("function bad() { absent(); } function good() { println(1); }
         function main() { registerShutdownHook(bad); registerShutdownHook(good); }");
    assert_eq!(outcome.transcript(), "1\nUndefined function: absent\n");
}

#[test]
fn exit_and_hooks_refuse_other_values() {
    assert_values(&[
        (r#"exit("1")"#, r#"Type error: operation "exit" not defined for String "1""#),
        (
            "registerShutdownHook(1)",
            r#"Type error: operation "registerShutdownHook" not defined for Number 1"#,
        ),
    ]);
}

#[test]
fn exit_passes_through_eval() {
    let error = error_of(r#"function main() { eval("sl", "function main() { exit(4); }"); }"#);
    assert_eq!(error.kind(), ErrorKind::Exit(4));
}

#[test]
fn the_builtins_that_need_a_jvm_are_undefined() {
    assert_values(&[
        ("java()", "Undefined function: java"),
        ("addToHostClassPath()", "Undefined function: addToHostClassPath"),
        ("inNativeImage()", "Undefined function: inNativeImage"),
    ]);
}

#[test]
fn a_hook_can_register_another() {
    assert_prints(
        "function first() { registerShutdownHook(second); } function second() { println(2); }
         function main() { registerShutdownHook(first); }",
        &["2"],
    );
}

#[test]
fn print_leaves_the_line_open_and_error_fails() {
    assert_prints("function main() { print(print(new())); println(1); }", &["ObjectObject1"]);
    assert_eq!(run("function main() { error(6 * 7); println(1); }").transcript(), "42\n");
    assert_eq!(error_of("function main() { error(42); }").thrown().unwrap().as_int(), Some(42));
}

#[test]
fn properties_can_be_tested_listed_and_removed() {
    assert_values(&[
        (r#"(o[1] = "") + has(o, "1") + has(o, 2) + has(null(), 1)"#, "truefalsefalse"),
        (r#"(o.a = "x") + remove(o, "a") + remove(o, "a") + has(o, "a")"#, "xxNULLfalse"),
        (
            r#"(o.b = o[7] = o.a = o[2] = "") + keys(o)[0] + keys(o)[1] + keys(o)[2] + keys(o)[3]"#,
            "27ab",
        ),
        (r#"(o.a = o[5] = "") + length(o) + length(keys(o)) + getSize(keys(o))"#, "222"),
        ("keys(1)", r#"Type error: operation "keys" not defined for Number 1"#),
    ]);
}

#[test]
fn a_long_substring_acts_as_any_other_string() {
    for unit in ["ab", "öß"] {
        let [whole, rest] = [2000, 1999].map(|count| format!("\"{}\"", unit.repeat(count)));
        let part = format!("substring({whole}, 2)");
        assert_values(&[
            (&format!("{part} == {rest}"), "true"),
            (&format!("length({part}) + length(substring({part}, 1, 3001) + {part})"), "10996"),
            (&format!("substring(substring({part}, 1), 2995, 2997)"), unit),
            (&format!(r#"(o[{part}] = "found") + o[{rest}]"#), "foundfound"),
        ]);
    }
}

#[test]
fn strings_are_indexed_in_characters() {
    assert_values(&[
        (r#"length("𝄞ö")"#, "2"),
        (r#"substring("größe", 2, 4) + substring("größe", 4) + substring("ö", 1)"#, "öße"),
        (r#"substring("ö", 0, 2)"#, "substring: no range from 0 to 2 in 1 characters"),
        (r#"indexOf("größe", "e") + " " + indexOf("größe", "x")"#, "4 -1"),
        (r#"parseInt("-18446744073709551616") + 1"#, "-18446744073709551615"),
        (r#"parseInt("1x") + " " + parseInt("")"#, "NULL NULL"),
    ]);
}
