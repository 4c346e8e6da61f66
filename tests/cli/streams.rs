//! Standard input and output.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};

use crate::command::{Ended, Folder, TIERS};

#[test]
fn a_dash_reads_the_program_from_standard_input() {
    let folder = Folder::with_program("");
    let ended =
        folder.run_on_input(&["run", "-"], r#"function main() { return "<" + readln() + ">"; }"#);
    assert_eq!(ended, Ended::quietly(0, "<>\n"));
    let failed = folder.run_on_input(&["run", "-"], "function main() { 1 / 0; }");
    failed.assert_failed(1, "at stdin line 1 col 19");
}

#[test]
fn a_prompt_shows_before_the_program_waits_for_input() {
    let folder = Folder::with_program(
        r#"function main() { println("Name?"); return "Hello, " + readln(); }"#,
    );
    let mut child = folder.tuber(&["run", "program.sl"]).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert_eq!(lines.next().unwrap(), "Name?");
    child.stdin.take().unwrap().write_all("Zoë\r\n".as_bytes()).unwrap();
    assert_eq!(lines.collect::<Vec<_>>(), ["Hello, Zoë"]);
    assert!(child.wait().unwrap().success());
}

#[test]
fn lines_reach_a_pipe_while_the_program_runs_on() {
    for (count, limit) in [(1, &[][..]), (1000, &[]), (1000, &["--timeout=3600"])] {
        let folder = Folder::with_program(format!(
            "function main() {{ i = 0; while (i < {count}) {{ println(i); i = i + 1; }} while (1 < 2) {{}} }}"
        ));
        let mut child = folder.tuber(&[&["run", "program.sl"], limit].concat()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines().take(count);
        let lines: Vec<_> = lines.map(|line| line.unwrap().parse::<usize>().unwrap()).collect();
        child.kill().and_then(|()| child.wait()).unwrap();
        assert_eq!(lines, Vec::from_iter(0..count));
    }
}

#[test]
#[cfg(unix)]
fn input_that_is_not_open_for_reading_is_empty() {
    let folder = Folder::with_program(r#"function main() { return "<" + readln() + ">"; }"#);
    let input = File::create(folder.path("input")).unwrap();
    let output = folder.tuber(&["run", "program.sl"]).stdin(input).output().unwrap();
    assert_eq!(Ended::from(output), Ended::quietly(0, "<>\n"));
}

#[test]
fn all_output_comes_before_the_error() {
    let folder = Folder::with_program(
        "function main() { i = 0; while (i < 5000) { println(i); i = i + 1; } absent(); }",
    );
    let expected: String = (0..5000).map(|line| format!("{line}\n")).collect();
    for tier in TIERS {
        let log = File::create(folder.path("log")).unwrap();
        let mut command = folder.tuber(&["run", "program.sl", tier]);
        let status = command.stdout(log.try_clone().unwrap()).stderr(log).status().unwrap();
        assert_eq!(status.code(), Some(1));
        let log = fs::read_to_string(folder.path("log")).unwrap();
        assert!(log.starts_with(&format!("{expected}Undefined function: absent\n\n")));
    }
}

#[test]
fn a_closed_pipe_ends_the_program_quietly() {
    let folder = Folder::with_program("function main() { while (1 < 2) { println(1); } }");
    for tier in TIERS {
        let mut child = folder.tuber(&["run", "program.sl", tier]).spawn().unwrap();
        assert_eq!(
            BufReader::new(child.stdout.take().unwrap()).lines().take(50_000).count(),
            50_000
        );
        assert_eq!(Ended::from(child.wait_with_output().unwrap()), Ended::quietly(0, ""));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn output_that_cannot_be_written_is_an_error() {
    for ending in ["", "exit(0);"] {
        let folder = Folder::with_program(format!("function main() {{ println(1); {ending} }}"));
        let full = File::options().write(true).open("/dev/full").unwrap();
        let ended =
            Ended::from(folder.tuber(&["run", "program.sl"]).stdout(full).output().unwrap());
        ended.assert_failed(1, "No space left");
    }
}
