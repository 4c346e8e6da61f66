//! Deoptimizations and refusals, in the program's terms.

use crate::command::Folder;

/// The reasons that `--trace` gives, without their places. `f` is compiled before its last call.
fn reasons(file: &str, program: &str) -> Vec<String> {
    let folder = Folder::with_program("");
    std::fs::write(folder.path(file), program).unwrap();
    let flags = ["--splitting=off", "--option=BackgroundCompilation=false", "--trace=deopt"];
    let ended = folder.run(&[&["run", file, "--option=CompileOnly=f"], &flags[..]].concat());
    let reason = |line: &str| {
        Some(
            line.strip_prefix("[tuber] deoptimize ")?
                .split_once(": ")?
                .1
                .rsplit_once(" at ")?
                .0
                .to_owned(),
        )
    };
    ended.stderr.lines().filter_map(reason).collect()
}

#[test]
fn a_deoptimization_in_sl_names_the_value_and_what_it_was_and_became() {
    let cases = [
        ("return x + x;", "1", "\"a\"", "`x` was an integer, and is now a string"),
        ("return x.a + 1;", "one(1)", "one(\"a\")", "`x.a` was an integer, and is now a string"),
        (
            "return x.a;",
            "one(1)",
            "two()",
            "`x` was an object `{a}`, and is now an object `{b, a}`",
        ),
        ("return x(1);", "one", "two", "`x` was the function `one`, and is now the function `two`"),
        ("if (x > 5) { return 1; }", "1", "9", "`x > 5` had always been false, and is now true"),
        ("return 12 / x;", "1", "0", "`12 / x` has met a new case: `x` is 0"),
        (
            "return x * x;",
            "2",
            "4000000000",
            "`x * x` no longer gives a small integer: `x` is 4000000000",
        ),
    ];
    for (body, before, after, reason) in cases {
        let program = format!(
            "function one(a) {{ o = new(); o.a = a; return o; }}
             function two() {{ o = new(); o.b = 1; o.a = 2; return o; }}
             function f(x) {{ {body} }}
             function main() {{ i = 0; while (i < 9000) {{ f({before}); i = i + 1; }} f({after}); }}"
        );
        assert_eq!(reasons("program.sl", &program), [reason]);
    }
}

#[cfg(feature = "lua")]
#[test]
fn a_deoptimization_in_lua_speaks_of_tables_and_nil() {
    let cases = [
        (
            "return x.a",
            "{a = 1}",
            "{b = 1, a = 2}",
            "`x` was a table `{a}`, and is now a table `{b, a}`",
        ),
        ("return x == 1", "1", "nil", "`x` was an integer, and is now nil"),
        ("return x[1] + 1", "{1}", "{0.5}", "what `x[1]` reads was an integer, and is now a float"),
        (
            "return x.a + 1",
            "{a = 1}",
            "{a = '2'}",
            "what `x.a` reads was an integer, and is now a string",
        ),
    ];
    for (body, before, after, reason) in cases {
        let program =
            format!("function f(x) {body} end for _ = 1, 9000 do f({before}) end f({after})");
        assert_eq!(reasons("program.lua", &program), [reason]);
    }
}

#[test]
fn a_refusal_to_compile_has_its_reason() {
    let nested = format!("{}x = x + 1;{}", "while (x < 1) {".repeat(30), "}".repeat(30));
    let cases =
        [("x + x;".repeat(20_000), "it is too long"), (nested, "its loops nest too deeply")];
    for (body, reason) in cases {
        let program =
            format!("function f(x) {{ {body} }} function main() {{ f(0); f(0); f(0); f(0); }}");
        let ended = Folder::with_program(program).run(&[
            "run",
            "program.sl",
            "--tier=eager",
            "--trace=compilation",
        ]);
        assert!(ended.stderr.contains(&format!("cannot compile f: {reason}")), "{ended:#?}");
    }
}
