//! The page, as `chromium` or the browser that `TUBER_BROWSER` names shows it.
//! `cargo test --test tools -- --ignored` runs these.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::PROGRAM;
use crate::command::{Ended, Folder};
use crate::inspect::{inspect, page_in, program_with_markup};

/// What the scripts below can use.
const KIT: &str = "
const all = (selector) => [...document.querySelectorAll(selector)].filter((it) => !it.closest('[hidden]'));
const texts = (selector) => all(selector).map((it) => it.textContent);
const named = (selector, text) => all(selector).find((it) => it.textContent.includes(text));
const open = (view) => named('#tabs button', view).click();
const press = (key) => document.activeElement.dispatchEvent(new KeyboardEvent('keydown', { key, bubbles: true }));
const type = (input, value) => (input.focus(), input.value = value, input.dispatchEvent(new Event('input')));
const selectedLine = () => Number(all('#source > .selected')[0].dataset.line);
";

/// Opens the page at `fragment`, runs `script` as a function's body, and gives its result.
fn ask_at(folder: &Folder, fragment: &str, script: &str) -> Value {
    let probe = format!(
        "<script>const faults = []; onerror = (message) => faults.push(message);</script>\
         <script type=\"module\">{KIT} let answer; \
         try {{ answer = (() => {{ {script} }})(); }} catch (error) {{ faults.push(error.stack); }} \
         document.documentElement.dataset.answer = encodeURIComponent(JSON.stringify({{ answer, faults }}));\
         </script>"
    );
    fs::write(folder.path("probed.html"), page_in(folder) + &probe).unwrap();
    let mut browser = Command::new(std::env::var_os("TUBER_BROWSER").unwrap_or("chromium".into()));
    browser.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-sync",
    ]);
    browser.args(["--disable-background-networking", "--disable-component-update"]);
    browser.args(["--window-size=1320,860", "--dump-dom"]);
    #[cfg(unix)]
    browser.args(nix::unistd::geteuid().is_root().then_some("--no-sandbox"));
    let profile = folder.path("browser");
    _ = fs::remove_dir_all(&profile);
    browser.arg(format!("--user-data-dir={}", profile.display()));
    browser.arg(format!("file://{}{fragment}", folder.path("probed.html").display()));
    let ended = Ended::from(browser.output().unwrap());
    let (_, rest) =
        ended.stdout.split_once("data-answer=\"").unwrap_or_else(|| panic!("{}", ended.stderr));
    let mut parts = rest.split_once('"').unwrap().0.split('%');
    let mut bytes = parts.next().unwrap().as_bytes().to_vec();
    for part in parts {
        bytes.push(u8::from_str_radix(&part[..2], 16).unwrap());
        bytes.extend(part[2..].bytes());
    }
    let mut reply: Value = serde_json::from_slice(&bytes).unwrap();
    assert_eq!(reply["faults"], json!([]));
    reply["answer"].take()
}

fn ask(folder: &Folder, script: &str) -> Value {
    ask_at(folder, "", script)
}

#[track_caller]
fn assert_has(text: &Value, parts: &[&str]) {
    assert!(
        parts.iter().all(|part| text.as_str().unwrap().contains(part)),
        "{text} lacks one of {parts:?}"
    );
}

/// The lines about a failure, the line that the page starts at, and the one that its last link leads to.
const OUTCOME: &str = "
const [lines, first] = [texts('#outcome > div'), selectedLine()];
all('#outcome .link').at(-1).click();
return { lines, first, last: selectedLine(), findings: texts('#findings')[0] };";

#[test]
#[ignore = "needs a browser"]
fn a_failed_run_shows_its_message_its_stack_and_its_line() {
    let program = "function share(n) {\n  return 1200 / n;\n}\nfunction main() {\n  share(0);\n}";
    let seen = ask(&inspect(program, &[]).0, OUTCOME);
    assert_has(&seen["lines"][0], &["Failed", "by zero", "line 2"]);
    assert_eq!([&seen["lines"][1], &seen["lines"][2]], ["in shareline 2", "in mainline 5"]);
    assert_eq!([&seen["first"], &seen["last"]], [2, 5]);
    assert_has(&seen["findings"], &["ended early"]);
}

#[test]
#[ignore = "needs a browser"]
fn a_limit_or_a_syntax_error_is_shown_with_its_line() {
    let cases = [
        ("while (1 < 2) {}", "--timeout=0.2", ["Ran out of time", "Time limit"]),
        (
            "o = 0; while (1 < 2) { p = new(); p.o = o; o = p; }",
            "--max-heap=8",
            ["Ran out of memory", "Heap limit"],
        ),
        ("1 +;", "--tier=tiered", ["Did not parse", "expected"]),
    ];
    for (body, flag, words) in cases {
        let seen = ask(&inspect(&format!("function main() {{\n{body}\n}}"), &[flag]).0, OUTCOME);
        assert_has(&seen["lines"].to_string().into(), &words);
        assert_eq!([&seen["first"], &seen["last"]], [2, 2]);
    }
}

#[cfg(feature = "lua")]
#[test]
#[ignore = "needs a browser"]
fn a_lua_error_leads_through_its_modules() {
    let folder = Folder::with_program("");
    fs::write(
        folder.path("rates.lua"),
        "local M = {}\nfunction M.of(t)\n  return t.rate + 1\nend\nreturn M",
    )
    .unwrap();
    fs::write(folder.path("main.lua"), "local rates = require 'rates'\nrates.of {}\nprint 'no'")
        .unwrap();
    folder.run(&["inspect", "main.lua"]).assert_failed(1, "attempt to perform arithmetic");
    let seen = ask(&folder, OUTCOME);
    assert_has(&seen["lines"][0], &["Failed", "attempt to perform arithmetic", "rates.lua:3"]);
    assert_has(&seen["lines"].to_string().into(), &["in function 'rates.of'", "in main chunk"]);
    assert_eq!([&seen["first"], &seen["last"]], [3, 2]);
}

#[test]
#[ignore = "needs a browser"]
fn guest_text_is_shown_as_text_and_the_right_characters_have_colour() {
    let script = "
        const images = texts('#tabs button').map((view) => (open(view), all('img').length));
        return [texts('#source > div')[0], texts('#source .monomorphic'), Math.max(...images)];";
    let seen = ask(&inspect(&program_with_markup(), &[]).0, script);
    assert_has(&seen[0], &["// é </script><!--<img src=x"]);
    assert!(seen[1].as_array().unwrap().contains(&"1 + 2".into()) && seen[2] == 0, "{seen}");
}

#[test]
#[ignore = "needs a browser"]
fn a_slow_builtin_is_named_and_a_line_has_one_share_everywhere() {
    let program = format!(
        "function search(text) {{\n  return indexOf(text, \"needle\");\n}}\n\
         function main() {{ while (search(\"{}\") < 0) {{}} }}",
        "abcdefneedl".repeat(50_000)
    );
    let script = "
        const [flames, margin] = [texts('.flames button'), all('#source > div')[1].dataset.share];
        named('.flames button', 'indexOf').click();
        const zoomed = named('.flames button', 'indexOf').style.width;
        return { card: texts('.card')[0], row: texts('#time button')[0], share: texts('#time b')[0], margin, flames, zoomed };";
    let seen = ask(&inspect(&program, &["--timeout=1"]).0, script);
    assert_has(&seen["card"], &["The builtin indexOf takes", "line 2"]);
    assert_has(&seen["row"], &["search line 2", "indexOf"]);
    assert_eq!(seen["share"], seen["margin"]);
    for (row, name) in ["all", "main", "search", "indexOf"].into_iter().enumerate() {
        assert_has(&seen["flames"][row], &[name]);
    }
    assert_eq!(seen["zoomed"], "100%");
}

#[test]
#[ignore = "needs a browser"]
fn each_cause_has_one_card_that_names_the_functions_or_shows_the_layouts() {
    let program = "
        function area(self) { return self.side; }
        function none(self) { return 0; }
        function both(self) { return self.a.run(self.a) + self.b.run(self.b); }
        function pair(a, b) { o = new(); o.a = a; o.b = b; o.run = both; return o; }
        function main() {
          square = new(); square.side = 2; square.run = area;
          dot = new(); dot.run = none;
          tree = pair(pair(square, dot), pair(dot, square));
          while (tree.run(tree) > 0) {}
        }";
    let script = "
        const cards = all('.card').filter((card) => card.querySelector('.items'));
        return cards.map((card) => [card.firstChild.textContent, ...[...card.querySelectorAll('.items > *')].map((it) => it.textContent).sort()]).sort();";
    let expected = json!([
        ["2 calls go to 3 functions", "area", "both", "none"],
        ["These objects have 3 layouts", "{a, b, run}", "{run}", "{side, run}"],
    ]);
    assert_eq!(ask(&inspect(program, &["--timeout=0.5", "--splitting=off"]).0, script), expected);
}

#[cfg(compiler)]
#[test]
#[ignore = "needs a browser"]
fn a_refusal_to_compile_has_a_card_with_its_reason() {
    let program = format!(
        "function f(x) {{ {} }} function main() {{ while (1 < 2) {{ f(0); }} }}",
        format_args!("{}x = x + 1;{}", "while (x < 50) {".repeat(30), "}".repeat(30))
    );
    let seen = ask(
        &inspect(&program, &["--timeout=0.5", "--tier=eager"]).0,
        "return texts('#findings')[0];",
    );
    assert_has(&seen, &["f could not be compiled", "its loops nest too deeply"]);
}

#[cfg(compiler)]
#[test]
#[ignore = "needs a browser"]
fn a_function_keeps_the_callers_that_inlined_it_and_a_deoptimization_can_be_found() {
    let program = "function twice(x) { return x + x; }\n\
                   function main() { i = 0; while (i < 9000) { twice(i); i = i + 1; }\n twice(\"a\"); }";
    let script = "
        named('#functions button', 'twice').click();
        open('Summary');
        const [summary, unused] = [texts('#view')[0], texts('#source .uninitialized')];
        named('#totals button', 'deoptimization').click();
        const events = texts('#view tr');
        named('#functions button', 'main').click();
        open('Assembly');
        return { summary, unused, events, comments: texts('#view .comment').join('') };";
    let flags = ["--option=BackgroundCompilation=false", "--option=CompilationThreshold=1000"];
    let seen = ask(&inspect(program, &flags).0, script);
    assert_has(
        &seen["summary"],
        &["inlined ·", "Called from", "mainline 2", "Inlined: the callee is tiny."],
    );
    assert_eq!(seen["events"].as_array().unwrap().len(), 1, "{seen}");
    assert_eq!(seen["unused"], json!([]));
    assert_has(&seen["events"][0], &["deoptimized", "x was an integer, and is now a string"]);
    assert_has(&seen["comments"], &["; main, line 2: function main()"]);
}

#[test]
#[ignore = "needs a browser"]
fn the_keyboard_picks_a_clone_by_its_purpose_and_a_reload_keeps_it() {
    let (folder, _) = inspect(PROGRAM, &[]);
    let script = "
        type(all('#filter')[0], 'x = str');
        press('Enter');
        const tab = named('#tabs button', 'Summary');
        tab.focus();
        tab.click();
        const keepsFocus = document.activeElement === tab;
        press('ArrowRight');
        return [keepsFocus, document.activeElement.textContent, location.hash];";
    let seen = ask(&folder, script);
    assert_eq!((&seen[0], &seen[1]), (&json!(true), &json!("Tree")));
    let script =
        "return [texts('#tabs b')[0], texts('#tabs [aria-selected=true]')[0], selectedLine()];";
    assert_eq!(
        ask_at(&folder, seen[2].as_str().unwrap(), script),
        json!(["twice · x = string", "Tree", 1])
    );
    // An address from another program's page is no harm.
    assert_eq!(
        ask_at(&folder, "#view=__proto__&function=77+f&line=9+9", script),
        ask(&folder, script)
    );
}

#[test]
#[ignore = "needs a browser"]
fn a_thousand_functions_are_listed_and_long_names_are_told_apart() {
    let name = |n| {
        format!("a_long_start_that_all_these_share_{n}_and_an_end_that_they_share_too_and_is_long")
    };
    let functions = (0..1000).map(|n| format!("function {}() {{ return {n}; }}\n", name(n)));
    let calls: String = (0..1000).map(|n| format!("{}();\n", name(n))).collect();
    let program = format!("{}function main() {{ {calls} }}", functions.collect::<String>());
    let script = "
        type(all('#filter')[0], 'main');
        press('Enter');
        type(all('#filter')[0], '');
        open('Call graph');
        return [all('#functions button').length, new Set(texts('.row svg text')).size, texts('.graph > text')];";
    assert_eq!(ask(&inspect(&program, &[]).0, script), json!([1001, 11, ["and 990 others"]]));
}
