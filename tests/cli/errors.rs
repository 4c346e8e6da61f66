//! What a person sees when the guest fails.

use expect_test::expect;

use crate::command::{Ended, Folder, TIERS, run};

#[test]
fn a_syntax_error_marks_its_place() {
    let ended = run("function main() {\n\tprintln(7 % 2);\n}\n", &[]);
    assert_eq!((ended.status, &*ended.stdout), (Some(1), ""));
    expect![[r#"
        Error(s) parsing script:
        -- line 2 col 12: there is no `%`; for `a % b` write `a - a / b * b`

         --> program.sl:2:12
          |
        2 |     println(7 % 2);
          |               ^
    "#]]
    .assert_eq(&ended.stderr);
}

#[test]
fn a_message_names_the_file_without_its_folders() {
    let folder = Folder::with_program("function main() { 1 / 0; }");
    let ended = folder.run(&["run", folder.path("program.sl").to_str().unwrap()]);
    assert_eq!(ended.status, Some(1));
    assert_eq!(ended.message(), "Division by zero at program.sl line 1 col 19");
}

#[test]
fn a_long_stack_is_folded_alike_in_every_tier() {
    let program = "function even(n) { return odd(n - 1); }\n\
                   function odd(n) { return 1 / n + even(n - 1); }\n\
                   function down(n) { if (n > 0) { return down(n - 1); } return even(5001); }\n\
                   function main() { down(3000); }";
    let expected = expect![[r#"
        Division by zero at program.sl line 2 col 26

         --> program.sl:2:26
          |
        2 | function odd(n) { return 1 / n + even(n - 1); }
          |                          ^^^^^
          in odd, program.sl line 2 col 26
          in even, program.sl line 1 col 27
          in odd, program.sl line 2 col 34
          in even, program.sl line 1 col 27
          in odd, program.sl line 2 col 34
          in even, program.sl line 1 col 27
          in odd, program.sl line 2 col 34
          in even, program.sl line 1 col 27
          in odd, program.sl line 2 col 34
          in even, program.sl line 1 col 27
          in odd, program.sl line 2 col 34
          in even, program.sl line 1 col 27
          ... 4987 more calls
          in even, program.sl line 1 col 27
          in odd, program.sl line 2 col 34
          in even, program.sl line 1 col 27
          in down, program.sl line 3 col 62
          in down, program.sl line 3 col 40 (3000 times)
          in main, program.sl line 4 col 19
    "#]];
    for tier in TIERS {
        expected.assert_eq(&run(program, &[tier]).stderr);
    }
}

#[test]
fn endless_recursion_has_a_short_report() {
    for tier in TIERS {
        let ended = run(
            "function main() { println(1); f(); } function f() { g(); } function g() { f(); }",
            &[tier],
        );
        assert_eq!((ended.status, &*ended.stdout), (Some(1), "1\n"));
        assert_eq!(ended.message(), "Resource exhausted: Stack overflow");
        assert!(ended.stderr.lines().count() < 30, "{}", ended.stderr);
    }
}

#[test]
fn a_hundred_thousand_nested_calls_work() {
    let program = "function depth(n) { if (n == 0) { return 0; } return depth(n - 1) + 1; }
                   function main() { return depth(100000); }";
    for tier in TIERS {
        assert_eq!(run(program, &[tier]), Ended::quietly(0, "100000\n"));
    }
}

#[test]
fn a_very_long_line_is_cut_to_the_place() {
    let ended = run(format!("function main() {{ {} absent(); }}", "x = 1; ".repeat(20_000)), &[]);
    ended.assert_failed(1, "Undefined function: absent");
    assert!(ended.stderr.contains("absent();") && ended.stderr.len() < 1000, "{ended:?}");
}

#[test]
fn a_program_is_stopped_at_the_limit_that_a_flag_sets() {
    let cases = [
        ("--timeout=0.3", "", "Resource exhausted: Time limit reached"),
        (
            "--max-heap=2",
            "o = new(); o.next = all; all = o;",
            "Resource exhausted: Heap limit of 2 MB reached",
        ),
    ];
    for (flag, turn, message) in cases {
        for tier in TIERS {
            let program =
                format!("function main() {{ all = println(1); while (1 < 2) {{ {turn} }} }}");
            let ended = run(program, &[tier, flag]);
            ended.assert_failed(1, message);
            assert!(
                ended.stdout == "1\n" && ended.stderr.contains("in main, program.sl line 1"),
                "{ended:?}"
            );
        }
    }
}
