//! The `lox` binary's streams and exit statuses.

use std::path::Path;
use std::process::Command;

/// The exit status, standard output and standard error.
fn lox(arguments: &[&str]) -> (i32, String, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_lox")).args(arguments).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

fn file(name: &str, bytes: &[u8]) -> String {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    std::fs::write(&path, bytes).unwrap();
    path.display().to_string()
}

#[test]
fn a_program_runs_in_the_tier_that_is_asked_for() {
    let path = file("count.lox", b"var n = 0; while (n < 5000) n = n + 1; print n;");
    assert_eq!(lox(&[&path]), (0, "5000\n".into(), String::new()));
    let (_, printed, stats) = lox(&["--tier", "interpreter", "--stats", &path]);
    assert!(printed == "5000\n" && stats.contains(" compilations: 0,"), "{stats}");
}

#[test]
fn a_compile_error_has_status_65_and_nothing_runs() {
    let error = "[line 1] Error at end: Expect expression.\n";
    assert_eq!(lox(&[&file("syntax.lox", b"print 1; print")]), (65, String::new(), error.into()));
    let (status, _, error) = lox(&[&file("latin1.lox", b"\nprint \"caf\xe9\";")]);
    assert!(status == 65 && error.starts_with("[line 2] Error: "), "{error}");
}

#[test]
fn a_runtime_error_has_status_70() {
    let error = "Undefined variable 'x'.\n[line 2] in script\n";
    assert_eq!(lox(&[&file("runtime.lox", b"print 1;\nx;")]), (70, "1\n".into(), error.into()));
}

#[test]
fn wrong_arguments_have_status_64_and_an_unreadable_file_74() {
    assert_eq!(lox(&[]).0, 64);
    let (status, _, error) = lox(&["--tier", "fast", "a.lox"]);
    assert!(status == 64 && error.contains("there is no tier `fast`"), "{error}");
    let (status, _, error) = lox(&["missing.lox"]);
    assert!(status == 74 && error.starts_with("Could not read missing.lox: "), "{error}");
}
