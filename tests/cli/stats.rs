//! `--stats`.

use std::collections::HashMap;
use std::fs;

use crate::command::Folder;

/// Gets hot, and then fails a guard and the run.
const PROGRAM: &str = "function main() { i = 0; o = new(); while (i < 5000) { o.next = new(); o = o.next; i = i + 1; if (i == 5000) { o.absent; } } }";

fn stats(flags: &[&str]) -> HashMap<String, u64> {
    let folder = Folder::with_program(PROGRAM);
    let ended = folder.run(&[&["run", "program.sl", "--stats", "stats.json"], flags].concat());
    ended.assert_failed(1, "Undefined property");
    let json = fs::read_to_string(folder.path("stats.json")).unwrap();
    let members = json.trim().strip_prefix('{').unwrap().strip_suffix('}').unwrap().split(',');
    let count = |member: &str| {
        let (name, count) = member.trim().strip_prefix('"')?.split_once("\": ")?;
        Some((name.to_owned(), count.parse().ok()?))
    };
    members.filter_map(count).collect()
}

const OF_THE_COMPILER: [&str; 5] =
    ["compilations", "osr_entries", "deoptimizations", "compile_micros", "longest_compile_micros"];

#[test]
fn the_interpreter_compiles_nothing() {
    let stats = stats(&["--tier=interpreter"]);
    assert_eq!(OF_THE_COMPILER.map(|name| stats[name]), [0; 5]);
}

#[test]
#[cfg(compiler)]
fn the_default_tier_compiles_a_hot_loop() {
    let stats = stats(&["--option=BackgroundCompilation=false"]);
    assert!(OF_THE_COMPILER.iter().all(|&name| stats[name] > 0), "{stats:?}");
    assert!(stats["longest_compile_micros"] <= stats["compile_micros"]);
}

#[test]
fn stress_collects_as_often_as_asked() {
    assert!(stats(&[])["collections"] < 20);
    let collections = stats(&["--gc-stress=50"])["collections"];
    assert!((90..250).contains(&collections), "{collections} collections of 5,000 objects");
}

#[test]
fn a_wrong_path_is_refused_before_the_run() {
    let program = "function main() { println(1); }";
    let folder = Folder::with_program(program);
    for path in ["absent/stats.json", "./program.sl"] {
        let ended = folder.run(&["run", "program.sl", "--stats", path]);
        ended.assert_failed(2, &format!("Cannot write {path}: "));
        assert_eq!(ended.stdout, "");
    }
    assert_eq!(fs::read_to_string(folder.path("program.sl")).unwrap(), program);
}

#[test]
fn a_file_is_replaced_whole_and_only_by_a_run() {
    let (folder, old) = (Folder::with_program("function main() {}"), "x".repeat(5000));
    fs::write(folder.path("out"), &old).unwrap();
    let refused = folder.run(&["run", "program.sl", "--stats=out", "--option=Foo=1"]);
    refused.assert_failed(2, "no option `Foo`");
    let refused = folder.run(&["inspect", "program.sl", "--stats=out", "-o=./out"]);
    refused.assert_failed(2, "it is the file of --stats");
    assert_eq!(fs::read_to_string(folder.path("out")).unwrap(), old);
    folder.run(&["run", "program.sl", "--stats=out"]);
    assert!(fs::read_to_string(folder.path("out")).unwrap().ends_with("}\n"));
}

#[test]
#[cfg(target_os = "linux")]
fn the_program_is_not_overwritten_through_a_link_or_standard_input() {
    let folder = Folder::with_program("function main() {}");
    fs::hard_link(folder.path("program.sl"), folder.path("link")).unwrap();
    folder.run(&["run", "program.sl", "--stats=link"]).assert_failed(2, "the program itself");
    let mut piped = folder.tuber(&["run", "-", "--stats=program.sl"]);
    let output = piped.stdin(fs::File::open(folder.path("link")).unwrap()).output().unwrap();
    crate::command::Ended::from(output).assert_failed(2, "the program itself");
}
