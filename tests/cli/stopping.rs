//! What is left when `--timeout` or Ctrl-C ends a run: all its output, and only whole files.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::Child;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::command::{Ended, Folder};

const INSPECT: [&str; 3] = ["inspect", "program.sl", "--stats=stats.json"];

const READS: &str = "function hook() { println(2); }
    function main() { registerShutdownHook(hook); println(1); readln(); println(3); }";

/// Prints, and then traces until it waits for a reader of standard error. Nothing ends that wait.
const TRACES: &str = r#"function main() {
    println("printed");
    while (1 < 2) { defineFunction("function f(n) { return n + 1; }"); f(1); }
}"#;

/// Leaves standard input open, and reads nothing until the process has ended.
fn wait_without_reading(mut child: Child) -> Ended {
    let _input = child.stdin.take();
    child.wait().unwrap();
    child.wait_with_output().unwrap().into()
}

fn press_ctrl_c(child: &Child) {
    kill(Pid::from_raw(child.id().cast_signed()), Signal::SIGINT).unwrap();
}

fn files_in(folder: &Folder) -> Vec<String> {
    let entries = fs::read_dir(folder.path("")).unwrap();
    let mut names: Vec<_> =
        entries.map(|entry| entry.unwrap().file_name().display().to_string()).collect();
    names.sort();
    names
}

#[track_caller]
fn assert_files_are_whole(folder: &Folder) {
    assert_eq!(files_in(folder), ["program.sl", "report.html", "stats.json"]);
    let text = |name| fs::read_to_string(folder.path(name)).unwrap();
    assert!(text("stats.json").ends_with("}\n"));
    assert_eq!(text("report.html").matches("</script>").count(), 2);
}

#[test]
fn a_wait_for_input_fails_at_the_deadline() {
    let folder = Folder::with_program(READS);
    let ended = wait_without_reading(folder.tuber(&INSPECT).arg("--timeout=1").spawn().unwrap());
    ended.assert_failed(1, "Time limit reached while the program waited for input");
    assert!(ended.stderr.contains("program.sl:2:"), "{ended:?}");
    assert_eq!(ended.stdout, "1\n");
    assert_files_are_whole(&folder);
}

#[test]
fn a_line_that_never_ends_fails_at_the_deadline() {
    let folder = Folder::with_program(READS);
    let mut child = folder.tuber(&INSPECT).arg("--timeout=1").spawn().unwrap();
    while child.stdin.as_mut().unwrap().write_all(b"x").is_ok() {
        std::thread::sleep(Duration::from_millis(1));
    }
    wait_without_reading(child).assert_failed(1, "while the program waited for input");
    assert_files_are_whole(&folder);
}

#[test]
#[cfg(target_os = "linux")]
fn ctrl_c_ends_a_wait_for_input() {
    let folder = Folder::with_program(READS);
    let mut child = folder.tuber(&INSPECT).spawn().unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut [0; "1\n".len()]).unwrap();
    // The line comes a moment before the wait.
    let status = format!("/proc/{}/status", child.id());
    while !fs::read_to_string(&status).unwrap().contains("(sleeping)") {
        std::thread::sleep(Duration::from_millis(10));
    }
    press_ctrl_c(&child);
    let ended = wait_without_reading(child);
    ended.assert_failed(1, "Interrupted while the program waited for input");
    assert_eq!(ended.stdout, "");
    assert_files_are_whole(&folder);
}

#[test]
fn a_wait_for_a_reader_fails_at_the_deadline_and_loses_nothing() {
    let folder = Folder::with_program(
        "function show(i) { println(i); }
         function main() { i = 0; while (1 < 2) { show(i); i = i + 1; } }",
    );
    let mut command = folder.tuber(&INSPECT);
    command.args(["--timeout=2", "--tier=interpreter", "--splitting=off"]);
    let ended = wait_without_reading(command.spawn().unwrap());
    ended.assert_failed(1, "Time limit reached while the program waited for its output to be read");
    assert_files_are_whole(&folder);

    let page = fs::read_to_string(folder.path("report.html")).unwrap();
    let data = page.split_once(r#"type="application/json">"#).unwrap().1;
    let data: serde_json::Value =
        serde_json::from_str(data.split_once("</script>").unwrap().0).unwrap();
    let show = data["targets"].as_array().unwrap().iter().find(|target| target["name"] == "show");
    // The last call is the one that failed.
    let lines = show.unwrap()["calls"].as_u64().unwrap() - 1;
    let expected: String = (0..lines).map(|line| format!("{line}\n")).collect();
    let rest = ended.stdout.strip_prefix(&expected).unwrap();
    assert!(lines.to_string().starts_with(rest), "{rest}");
}

#[test]
fn a_program_with_a_deadline_gets_all_its_input_and_output() {
    let folder = Folder::with_program(
        r#"function main() { while (1 < 2) { s = readln(); if (s == "") { return; } println(s); } }"#,
    );
    let text = format!("short\n{}\nlast\n", "é".repeat(6000));
    let ended = folder.run_on_input(&["run", "program.sl", "--timeout=3600"], &text);
    assert_eq!(ended, Ended::quietly(0, &text));
}

#[test]
fn the_watchdog_delivers_output_and_leaves_no_empty_file() {
    let folder = Folder::with_program(TRACES);
    fs::write(folder.path("report.html"), "old").unwrap();
    let mut command = folder.tuber(&INSPECT);
    let ended = wait_without_reading(
        command.args(["--trace=specialization", "--timeout=3"]).spawn().unwrap(),
    );
    assert_eq!((ended.status, &*ended.stdout), (Some(1), "printed\n"));
    assert_eq!(files_in(&folder), ["program.sl", "report.html"]);
    assert_eq!(fs::read_to_string(folder.path("report.html")).unwrap(), "old");
}

#[test]
#[cfg(target_os = "linux")]
fn a_second_ctrl_c_delivers_output_and_leaves_no_empty_file() {
    let folder = Folder::with_program(TRACES);
    let mut child = folder.tuber(&INSPECT).arg("--trace=specialization").spawn().unwrap();
    let mut trace = BufReader::new(child.stderr.take().unwrap()).lines();
    trace.nth(50).unwrap().unwrap();
    let call = format!("/proc/{}/syscall", child.id());
    while !fs::read_to_string(&call).unwrap().starts_with(&format!("{} 0x2 ", libc::SYS_write)) {
        std::thread::sleep(Duration::from_millis(10));
    }
    while child.try_wait().unwrap().is_none() {
        press_ctrl_c(&child);
        std::thread::sleep(Duration::from_millis(200));
    }
    assert_eq!(wait_without_reading(child), Ended::quietly(130, "printed\n"));
    assert_eq!(files_in(&folder), ["program.sl"]);
}

#[test]
fn a_failure_before_the_run_leaves_no_file() {
    let (folder, stats) = (Folder::with_program("function main("), "--stats=stats.json");
    for command in [&["run"][..], &["dump", "--stage=tree"]] {
        folder.run(&[command, &["program.sl", stats]].concat()).assert_failed(1, "expected");
        assert_eq!(files_in(&folder), ["program.sl"]);
    }
    // The page shows the syntax error.
    folder.run(&["inspect", "program.sl", stats]).assert_failed(1, "expected");
    assert_eq!(files_in(&folder), ["program.sl", "report.html"]);
    let folder = Folder::with_program("function main() {}");
    for (page, why) in [("absent/page", "Cannot write"), ("./stats.json", "the file of --stats")] {
        folder.run(&["inspect", "program.sl", stats, "-o", page]).assert_failed(2, why);
        assert_eq!(files_in(&folder), ["program.sl"]);
    }
}

#[test]
fn a_write_that_fails_halfway_leaves_the_old_file() {
    let folder = Folder::with_program("function main() {}");
    fs::write(folder.path("report.html"), "old").unwrap();
    let script = r#"trap "" XFSZ; ulimit -f 2; exec "$0" inspect program.sl"#;
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", script, env!("CARGO_BIN_EXE_tuber")]).current_dir(folder.path(""));
    Ended::from(shell.output().unwrap()).assert_failed(2, "Cannot write report.html");
    assert_eq!(files_in(&folder), ["program.sl", "report.html"]);
    assert_eq!(fs::read_to_string(folder.path("report.html")).unwrap(), "old");
}

#[test]
fn a_file_keeps_its_permissions_and_a_link_is_followed() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = Folder::with_program("function main() {}");
    fs::write(folder.path("report.html"), "old").unwrap();
    fs::set_permissions(folder.path("report.html"), PermissionsExt::from_mode(0o600)).unwrap();
    symlink("stats.json", folder.path("link")).unwrap();
    for _ in 0..2 {
        assert_eq!(folder.run(&["inspect", "program.sl", "--stats=link"]).status, Some(0));
    }
    assert!(folder.path("link").is_symlink());
    fs::remove_file(folder.path("link")).unwrap();
    assert_files_are_whole(&folder);
    assert_eq!(folder.path("report.html").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}
