//! The limits of `docs/limits.md` on a program's text: what is below them works, and what is above
//! is refused, both in a process with little memory.

use std::fs::File;
use std::process::Command;

use crate::command::{Ended, Folder};

/// Runs the folder's program, on Linux with 1 GiB of address space.
fn run_capped(folder: &Folder, tier: &str) -> Ended {
    run_within(folder, tier, 1 << 20)
}

fn run_within(folder: &Folder, tier: &str, kilobytes: usize) -> Ended {
    if !cfg!(target_os = "linux") {
        return folder.run(&["run", tier, "program.sl"]);
    }
    let mut shell = Command::new("sh");
    shell.args([
        "-c",
        &format!(r#"ulimit -v {kilobytes} && exec "$@""#),
        "sh",
        env!("CARGO_BIN_EXE_tuber"),
        "run",
        tier,
    ]);
    shell.arg(folder.path("program.sl")).output().unwrap().into()
}

/// Checks the result of `f`, after enough calls for the eager tier to compile it.
#[track_caller]
fn assert_gives(functions: &str, result: usize) {
    let folder = Folder::with_program(format!(
        "{functions} function main() {{ f(1); f(1); f(1); f(1); return f(1); }}"
    ));
    for tier in ["--tier=interpreter", "--tier=eager"] {
        assert_eq!(run_capped(&folder, tier), Ended::quietly(0, &format!("{result}\n")), "{tier}");
    }
}

#[track_caller]
fn assert_refused(program: &str, why: &str) {
    run_capped(&Folder::with_program(program), "--tier=tiered").assert_failed(1, why);
}

fn numbered(count: usize, separator: &str, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(separator)
}

#[test]
fn a_source_may_have_64_mib() {
    let program = "function main() { return 1; }";
    let folder = Folder::with_program(program.to_owned() + &" ".repeat((64 << 20) - program.len()));
    assert_eq!(run_capped(&folder, "--tier=tiered"), Ended::quietly(0, "1\n"));
    for size in [(64 << 20) + 1, 4 << 30] {
        File::options().write(true).open(folder.path("program.sl")).unwrap().set_len(size).unwrap();
        run_capped(&folder, "--tier=tiered")
            .assert_failed(2, "program.sl is larger than the limit of 64 MiB");
    }
}

#[test]
fn nesting_may_have_a_thousand_levels() {
    let forms = [
        ("return ", "(", "n", ")", ";"),
        ("return ", "n * (", "n", ")", ";"),
        ("return ", "wrapPrimitive(", "n", ")", ";"),
        ("o = new(); o[1] = 1; return ", "o[", "n", "]", ";"),
        ("return ", "n = ", "n", "", ";"),
        ("", "if (n < 2) {", "return n;", "}", ""),
        ("", "while (n < 2) {", "return n;", "}", ""),
    ];
    for (before, open, inner, close, after) in forms {
        let nest = |levels| {
            format!(
                "function f(n) {{ {before}{}{inner}{}{after} }}",
                open.repeat(levels),
                close.repeat(levels)
            )
        };
        assert_gives(&nest(1000), 1);
        assert_refused(&nest(1001), "nested more than 1000 levels deep");
        assert_refused(&nest(200_000), "nested more than 1000 levels deep");
    }
}

#[test]
fn a_chain_of_a_hundred_thousand_terms_is_not_nesting() {
    let chain = |link: &str| link.repeat(99_999);
    assert_gives(&format!("function f(n) {{ return n{}; }}", chain(" + n")), 100_000);
    assert_gives(
        &format!("function f(n) {{ if (n < 2{}) {{ return n; }} }}", chain(" && n < 2")),
        1,
    );
    assert_gives(
        &format!("function f(n) {{ o = new(); o.o = o; o.n = n; return o{}.n; }}", chain(".o")),
        1,
    );
}

fn locals(count: usize) -> String {
    let assignments = numbered(count, " ", |index| format!("v{index} = n;"));
    format!(
        "function f(n) {{ {assignments} return {}; }}",
        numbered(count, " + ", |index| format!("v{index}"))
    )
}

#[test]
fn a_function_may_have_ten_thousand_locals() {
    // The smaller ones are within the size that is compiled.
    for count in [300, 1500, 10_000] {
        assert_gives(&locals(count), count);
    }
    assert_refused(&locals(60_001), "Cannot build `f`: it has more than 60000 locals");
}

#[test]
fn a_call_may_have_a_thousand_arguments() {
    let parameters = |separator| numbered(1000, separator, |index| format!("p{index}"));
    let call = |count| {
        format!(
            "function f(n) {{ return sum({}); }}",
            numbered(count, ", ", |index| index.to_string())
        )
    };
    let sum = format!("function sum({}) {{ return {}; }}", parameters(", "), parameters(" + "));
    assert_gives(&(call(1000) + &sum), 499_500);
    assert_refused(
        &call(60_001),
        "Cannot build `f`: it has more than 60000 locals and temporaries",
    );
}

#[test]
fn a_program_may_have_fifty_thousand_functions() {
    let functions =
        numbered(50_000, "\n", |index| format!("function g{index}(n) {{ return n + {index}; }}"));
    assert_gives(&format!("{functions} function f(n) {{ return g0(n) + g49999(n); }}"), 50_001);
}

#[test]
fn a_source_whose_code_would_not_fit_in_memory_is_refused() {
    let calls = |count| format!("function main() {{ main{}; }}", "()".repeat(count));
    assert_refused(&calls(1 << 23), "program.sl has more than the limit of 16777216 tokens");
    if cfg!(target_os = "linux") {
        assert_refused(&calls(2 << 20), "it may need 2048 MiB, which the system refuses");
    }
}

#[test]
fn a_literal_that_fills_the_source_is_refused() {
    let program = format!("function main() {{ return {}; }}", "7".repeat(60 << 20));
    assert_refused(&program, "an integer has more than 5000000 digits");
}

#[cfg(target_os = "linux")]
#[test]
fn memory_that_the_system_refuses_is_an_error_that_loses_no_output() {
    let growths = [
        "o[i] = i;",
        "o[i * 1009] = i;",
        "p = new(); p.next = o; p.text = substring(s, 1); o = p;",
        r#"s = s + s; o[i] = indexOf(s, "a");"#,
        "wide();",
    ];
    let wide =
        format!("function wide({}) {{ wide(); }}", numbered(500, ", ", |it| format!("p{it}")));
    for growth in growths {
        let text = "a".repeat(1000);
        let folder = Folder::with_program(format!(
            r#"{wide} function main() {{ println("before"); o = new(); s = "{text}"; i = 0;
               while (0 < 1) {{ {growth} i = i + 1; }} }}"#
        ));
        let ended = run_within(&folder, "--tier=tiered", 200 << 10);
        let why =
            if growth == "wide();" { "Stack overflow" } else { "The system refuses more memory" };
        ended.assert_failed(1, why);
        assert_eq!(ended.stdout, "before\n");
    }
}
