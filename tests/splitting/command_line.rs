//! The flags that choose and trace splitting.

use std::io::Write;
use std::process::{Command, Stdio};

/// The exit status, standard output and standard error of `tuber run`.
pub(crate) fn tuber(flags: &str, program: &str) -> (i32, String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tuber"));
    command.args(["run", "-"]).args(flags.split_whitespace());
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    // The command does not read its program if a flag is wrong.
    _ = child.stdin.take().unwrap().write_all(program.as_bytes());
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

const PROGRAM: &str = r#"function add(x) { return x + x; }
function round() { add(1); add("a"); }
function main() { round(); round(); round(); round(); println("done"); }"#;

#[test]
fn each_strategy_traces_its_own_splits() {
    let expected =
        [("off", 0), ("heuristic", 2), ("stamps", 2), ("polymorphism", 2), ("shared", 2)];
    for (strategy, splits) in expected {
        let (status, output, trace) =
            tuber(&format!("--splitting {strategy} --trace splitting"), PROGRAM);
        assert_eq!((status, &*output), (0, "done\n"));
        assert_eq!(trace.matches("[tuber] split add into").count(), splits, "{strategy}: {trace}");
        assert_eq!(trace.contains("[tuber] flag add on x"), strategy == "shared");
        assert!(!trace.contains("specialize"));
    }
    assert_eq!(tuber("", PROGRAM).2, "");
}

#[test]
fn the_summary_and_the_profile_come_at_the_end() {
    let options = "--option TraceSplittingSummary=true --option TruffleCallTargetProfiling=true";
    let (_, _, tables) = tuber(options, PROGRAM);
    assert_eq!(tuber("--trace summary,profile", PROGRAM).2, tables);
    let rows: Vec<_> =
        tables.lines().map(|row| row.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    for row in ["splits 2", "add 2", "+ 1", "add 8 8 0 8 0 0 0", "main 1 1 0 0 0 1 0"] {
        assert!(rows.iter().any(|it| it == row), "no `{row}` in\n{tables}");
    }
}

#[test]
fn stats_count_clones() {
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("clones.json");
    let mut command = Command::new(env!("CARGO_BIN_EXE_tuber"));
    let program = path.with_extension("sl");
    std::fs::write(&program, PROGRAM).unwrap();
    assert!(
        command
            .arg("run")
            .arg(program)
            .arg("--stats")
            .arg(&path)
            .output()
            .unwrap()
            .status
            .success()
    );
    let stats = std::fs::read_to_string(path).unwrap();
    for field in [r#""clones_created": 2,"#, r#""clones_live": 2,"#, r#""copied_nodes": 16,"#] {
        assert!(stats.contains(field), "{stats}");
    }
}

#[test]
fn a_wrong_flag_lists_what_is_right() {
    let cases = [
        ("--splitting all", "off, heuristic, stamps, polymorphism, shared"),
        ("--preset fast", "default, reference"),
        ("--option Speed=11", "CompilationThreshold, CompileOnly"),
        ("--option Splitting=1", "true or false"),
        ("--option Splitting", "NAME=VALUE"),
        ("--trace all", "splitting, inlining, compilation, deopt"),
    ];
    for (flags, hint) in cases {
        let (status, output, error) = tuber(flags, PROGRAM);
        assert!(status == 2 && output.is_empty() && error.contains(hint), "{flags}: {error}");
    }
}

#[test]
fn the_runtime_builtins_exist_only_behind_their_flag() {
    let program = "function main() { println(assertTrue(1 == 1)); }";
    assert_eq!(tuber("--runtime-builtins", program), (0, "true\n".into(), String::new()));
    assert!(tuber("", program).2.contains("Undefined function: assertTrue"));
}
