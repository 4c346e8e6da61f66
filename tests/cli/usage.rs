//! Arguments and exit statuses.

use crate::command::{Ended, Folder, TIERS, run};

const HELLO: &str = r#"function main() { println("hello"); }"#;

#[test]
fn the_example_prints_its_answer_in_every_tier() {
    for tier in TIERS {
        let ended = run(include_str!("../../examples/sl/fib.sl"), &[tier]);
        assert_eq!(ended, Ended::quietly(0, "9227465\n"));
    }
}

#[test]
fn help_and_version_succeed() {
    let folder = Folder::with_program(HELLO);
    assert_eq!(
        folder.run(&["--version"]),
        Ended::quietly(0, concat!("tuber ", env!("CARGO_PKG_VERSION"), "\n"))
    );
    let help = folder.run(&["run", "--help"]);
    assert_eq!(help.status, Some(0));
    for flag in ["--tier", "--gc-stress", "--stats"] {
        assert!(help.stdout.contains(flag), "{flag}");
    }
}

#[test]
fn wrong_usage_has_status_2_and_names_the_mistake() {
    let folder = Folder::with_program(HELLO);
    let cases: [(&[&str], &str); 7] = [
        (&["run"], "<FILE>"),
        (&["walk", "program.sl"], "walk"),
        (&["run", "program.sl", "other.sl"], "other.sl"),
        (&["run", "program.sl", "--fast"], "--fast"),
        (&["run", "program.sl", "--tier=hot"], "eager"),
        (&["run", "program.sl", "--gc-stress=0"], "--gc-stress"),
        (&["run", "program.sl", "--gc-stress=often"], "--gc-stress"),
    ];
    for (arguments, mistake) in cases {
        let ended = folder.run(arguments);
        ended.assert_failed(2, mistake);
        assert_eq!(ended.stdout, "");
    }
    assert_eq!(folder.run(&[]).status, Some(2));
}

#[test]
fn an_unreadable_file_has_status_2() {
    let folder = Folder::with_program(HELLO);
    folder.run(&["run", "absent.sl"]).assert_failed(2, "Cannot read absent.sl: ");
    folder.run(&["run", "."]).assert_failed(2, "Cannot read .: ");
}

#[test]
fn exit_sets_the_status_and_keeps_the_output() {
    for status in [0, 1, 42] {
        let ended =
            run(format!("function main() {{ println(1); exit({status}); println(2); }}"), &[]);
        assert_eq!(ended, Ended::quietly(status, "1\n"));
    }
}

#[test]
fn no_failure_s_status_becomes_a_success() {
    assert_eq!(run("function main() { exit(256); }", &[]), Ended::quietly(255, ""));
}

#[test]
fn a_limit_must_be_a_positive_number() {
    for flag in ["--timeout=0", "--timeout=-1", "--timeout=soon", "--timeout=NaN", "--max-heap=0"] {
        run(HELLO, &[flag]).assert_failed(2, flag.split('=').next().unwrap());
    }
}
