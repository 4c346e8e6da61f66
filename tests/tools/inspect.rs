//! `tuber inspect`, and the data in its page.

use std::fs;

use serde_json::Value;

use crate::PROGRAM;
use crate::command::{Ended, Folder};

const MARKUP: &str = "</script><!--<img src=x onerror=alert(1)>";

/// Runs the program, and leaves `report.html` in the folder.
pub(crate) fn inspect(program: &str, flags: &[&str]) -> (Folder, Ended) {
    let folder = Folder::with_program(program);
    let ended = folder.run(&[&["inspect", "program.sl"], flags].concat());
    (folder, ended)
}

pub(crate) fn data_of(page: &str) -> Value {
    let (_, rest) = page.split_once(r#"type="application/json">"#).unwrap();
    serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
}

pub(crate) fn page_in(folder: &Folder) -> String {
    fs::read_to_string(folder.path("report.html")).unwrap()
}

pub(crate) fn all<'d>(list: &'d Value, key: &str, value: &str) -> Vec<&'d Value> {
    list.as_array().unwrap().iter().filter(|item| item[key] == value).collect()
}

pub(crate) fn program_with_markup() -> String {
    format!("// é {MARKUP}\nfunction main() {{ o = new(); o[\"{MARKUP}\"] = 1 + 2; }}")
}

#[test]
fn the_page_has_each_clone_with_its_operations_and_their_places() {
    let (folder, ended) = inspect(PROGRAM, &[]);
    assert_eq!((ended.status, &*ended.stdout), (Some(0), "done\n"));
    assert_eq!(ended.stderr, "Wrote report.html\n");
    let data = data_of(&page_in(&folder));
    assert_eq!(data["sources"][0]["text"], PROGRAM);
    let clone = all(&data["targets"], "name", "twice")[1];
    let [parameter, sketch] = [0, 1].map(|index| &clone["purpose"][0][index]);
    let sketch = &data["sketches"][sketch.as_u64().unwrap() as usize];
    assert_eq!([parameter, &sketch["text"]], ["x", "integer"]);
    assert_eq!(data["targets"][clone["cloneOf"].as_u64().unwrap() as usize]["name"], "twice");
    let sum = &clone["operations"][0];
    let [start, end] = [1, 2].map(|index| sum["place"][index].as_u64().unwrap() as usize);
    assert_eq!((&PROGRAM[start..end], sum["cost"].as_str()), ("x + x", Some("monomorphic")));
    assert_eq!(all(&data["events"], "kind", "split")[0]["place"][3], 5);
}

#[cfg(compiler)]
#[test]
fn a_deoptimization_has_its_reason_and_line() {
    let program = "function add(a, b) {\n  return a + b;\n}\n\
                   function main() { add(1, 2); add(1, 2); add(1, 2); add(1, 2); add(main, \"\"); }";
    let data = data_of(&page_in(&inspect(program, &["--tier=eager", "--splitting=off"]).0));
    let event = all(&data["events"], "kind", "deoptimize")[0];
    assert!(event["place"][3].as_u64().is_some_and(|line| line <= 2), "{event}");
    assert_ne!(event["detail"], "");
    let add = all(&data["targets"], "name", "add")[0];
    assert!(add["asm"].as_str().unwrap().contains("ret"));
}

#[cfg(compiler)]
#[test]
fn lost_code_names_the_function_that_was_redefined() {
    let program = "function rate() { return 1; } function price() { return rate(); }\n\
                   function main() { price(); price(); price(); price(); price();\n\
                   defineFunction(\"function rate() { return 2; }\"); }";
    let data = data_of(&page_in(&inspect(program, &["--tier=eager"]).0));
    let event = all(&data["events"], "kind", "invalidate")[0];
    assert_eq!(
        [&event["name"], &event["detail"]],
        ["price", "the function, since `rate` was redefined"]
    );
}

#[cfg(all(compiler, feature = "lua"))]
#[test]
fn deoptimizations_that_repeat_are_counted_and_not_listed() {
    let folder = Folder::with_program("");
    let program = "local function f(x) return x + 1 end for i = 1, 3000 do f(i) pcall(f, {}) end";
    fs::write(folder.path("program.lua"), program).unwrap();
    folder.run(&["inspect", "program.lua", "--tier=eager", "--stats=stats.json"]);
    let stats: Value =
        serde_json::from_slice(&fs::read(folder.path("stats.json")).unwrap()).unwrap();
    let data = data_of(&page_in(&folder));
    let listed = all(&data["events"], "kind", "deoptimize");
    let counted: u64 = listed.iter().map(|event| event["count"].as_u64().unwrap()).sum();
    assert!(counted > 2000 && listed.len() < 500, "{counted} in {}", listed.len());
    assert_eq!(stats["deoptimizations"], counted);
}

#[test]
fn guest_text_cannot_become_markup() {
    let page = page_in(&inspect(&program_with_markup(), &[]).0);
    assert_eq!((page.matches("</script").count(), page.matches("<img").count()), (2, 0));
    assert_eq!(data_of(&page)["sources"][0]["text"], program_with_markup());
}

#[test]
fn a_program_that_fails_or_runs_out_of_time_still_gets_its_page() {
    for (body, message) in [("1 - main;", "Type error"), ("while (1 < 2) {}", "Time limit")] {
        let (folder, ended) = inspect(&format!("function main() {{ {body} }}"), &["--timeout=0.2"]);
        ended.assert_failed(1, message);
        assert_eq!(data_of(&page_in(&folder))["targets"][0]["calls"], 1);
    }
}

#[cfg(unix)]
#[test]
fn ctrl_c_stops_the_program_and_writes_the_page() {
    let folder = Folder::with_program("function main() { println(6 * 7); while (1 < 2) {} }");
    let mut terminal = crate::terminal::Terminal::run(folder.tuber(&["inspect", "program.sl"]));
    terminal.expect("42").send("\x03").expect("Wrote report.html").expect("Interrupted");
    assert_eq!(terminal.status(), Some(1));
    let data = data_of(&page_in(&folder));
    assert_eq!(
        [&data["targets"][0]["name"], &data["outcome"]["headline"]],
        ["main", "Was interrupted"]
    );
}

#[test]
fn nothing_is_run_or_overwritten_when_the_command_is_wrong() {
    let (folder, ended) = inspect(PROGRAM, &["-o", "program.sl"]);
    ended.assert_failed(2, "it is the program itself");
    assert_eq!(fs::read_to_string(folder.path("program.sl")).unwrap(), PROGRAM);
    inspect(PROGRAM, &["-o", "-"]).1.assert_failed(2, "name a file");
    let (_, ended) = inspect(PROGRAM, &["-o", "absent/report.html"]);
    ended.assert_failed(2, "Cannot write absent/report.html");
    assert_eq!(ended.stdout, "");
}

#[test]
fn a_syntax_error_replaces_the_page_of_an_earlier_run() {
    let (folder, _) = inspect(PROGRAM, &[]);
    assert_eq!(data_of(&page_in(&folder))["outcome"]["isSuccess"], true);
    fs::write(folder.path("program.sl"), "\nfunction main(").unwrap();
    folder.run(&["inspect", "program.sl"]).assert_failed(1, "expected");
    let data = data_of(&page_in(&folder));
    assert_eq!(data["outcome"]["headline"], "Did not parse");
    assert_eq!(data["outcome"]["place"][3], 2);
    assert_eq!(data["sources"][0]["text"], "\nfunction main(");
}

#[test]
fn the_status_that_a_program_chose_is_its_outcome() {
    for (status, headline) in [(0, "Ran to its end"), (3, "Exited with status 3")] {
        let (folder, ended) = inspect(&format!("function main() {{ exit({status}); }}"), &[]);
        assert_eq!(ended.status, Some(status));
        assert_eq!(data_of(&page_in(&folder))["outcome"]["headline"], headline);
    }
}
