//! `tuber inspect`. The tests that need a browser use `chromium`, or what `TUBER_BROWSER` names;
//! `cargo test --test tools -- --ignored` runs them.

use std::fs;
use std::process::Command;

use serde_json::Value;

use crate::PROGRAM;
use crate::command::{Ended, Folder};

const MARKUP: &str = "</script><!--<img src=x onerror=alert(1)>";

/// Runs the program, and leaves `report.html` in the folder.
fn inspect(program: &str, flags: &[&str]) -> (Folder, Ended) {
    let folder = Folder::with_program(program);
    let ended = folder.run(&[&["inspect", "program.sl"], flags].concat());
    (folder, ended)
}

pub(crate) fn data_of(page: &str) -> Value {
    let (_, rest) = page.split_once(r#"type="application/json">"#).unwrap();
    serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
}

fn page_in(folder: &Folder) -> String {
    fs::read_to_string(folder.path("report.html")).unwrap()
}

fn all<'d>(list: &'d Value, key: &str, value: &str) -> Vec<&'d Value> {
    list.as_array().unwrap().iter().filter(|item| item[key] == value).collect()
}

fn program_with_markup() -> String {
    format!("// é {MARKUP}\nfunction main() {{ o = new(); o[\"{MARKUP}\"] = 1 + 2; }}")
}

#[test]
fn the_page_has_each_clone_with_its_operations_and_their_places() {
    let (folder, ended) = inspect(PROGRAM, &[]);
    assert_eq!((ended.status, &*ended.stdout), (Some(0), "done\n"));
    assert_eq!(ended.stderr, "Wrote report.html\n");
    let data = data_of(&page_in(&folder));
    assert_eq!(data["sources"][0]["text"], PROGRAM);
    let clone = all(&data["targets"], "name", "twice <split-0>")[0];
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
    assert_eq!(data_of(&page_in(&folder))["targets"][0]["name"], "main");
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
    let (folder, ended) = inspect("function main(", &[]);
    ended.assert_failed(1, "expected");
    assert!(!folder.path("report.html").exists());
}

/// The page's elements, once its script has run.
fn rendered(folder: &Folder) -> String {
    let mut browser = Command::new(std::env::var_os("TUBER_BROWSER").unwrap_or("chromium".into()));
    browser.args(["--headless", "--disable-gpu", "--no-first-run", "--disable-sync", "--dump-dom"]);
    browser.args(["--disable-background-networking", "--disable-component-update"]);
    #[cfg(unix)]
    browser.args(nix::unistd::geteuid().is_root().then_some("--no-sandbox"));
    browser.arg(format!("--user-data-dir={}", folder.path("browser").display()));
    let ended = Ended::from(browser.arg(folder.path("report.html")).output().unwrap());
    ended.stdout.split_once("</main>").unwrap_or_else(|| panic!("{ended:#?}")).0.to_owned()
}

#[test]
#[ignore = "needs a browser"]
fn a_browser_shows_guest_text_as_text_and_colours_the_right_characters() {
    let page = rendered(&inspect(&program_with_markup(), &[]).0);
    assert!(page.contains("// é &lt;/script&gt;&lt;!--&lt;img src=x") && !page.contains("<img"));
    assert!(page.contains(r#"<span class="monomorphic">1 + 2</span>"#), "{page}");
}

#[cfg(compiler)]
#[test]
#[ignore = "needs a browser"]
fn a_browser_shows_where_the_time_went_and_why_a_call_was_inlined() {
    let program = "function next(i) { return i + 1; }\n\
                   function main() { i = 0; while (i < 1 || i > 0) { i = next(i); } }";
    let page = rendered(&inspect(program, &["--timeout=0.3"]).0);
    assert!(
        page.contains(r#"%</b><span class="">main</span><span class="faint">line 2"#),
        "{page}"
    );
    assert!(page.contains("Inlined: the callee is tiny."), "{page}");
}

#[test]
#[ignore = "needs a browser"]
fn a_browser_lists_a_thousand_targets_and_draws_the_nearest() {
    let functions = (0..1000).map(|n| format!("function f{n}() {{ return {n}; }}\n"));
    let calls: String = (0..1000).map(|n| format!("f{n}();\n")).collect();
    let program = format!("{}function main() {{ {calls} }}", functions.collect::<String>());
    let page = rendered(&inspect(&program, &[]).0);
    assert!(
        page.contains(">f999</span><span class=\"faint\">")
            && page.contains("nearest 40 of 1,001 functions")
    );
}
