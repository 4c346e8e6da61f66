//! The reasons that `--trace inlining` and the page give.

use std::fs;

use crate::command::Folder;
use crate::inspect::data_of;

/// `root` is compiled, and no other function is.
fn program(functions: &str, root: &str) -> String {
    format!(
        "{functions}\nfunction root(n) {{ {root} }}\n\
         function main() {{ n = 0; while (n < 5000) {{ root(n); n = n + 1; }} }}"
    )
}

/// The distinct lines of the trace, without their places.
fn decisions(functions: &str, root: &str, flags: &[&str]) -> Vec<String> {
    let command = ["run", "program.sl", "--trace=inlining", "--option=CompileOnly=root"];
    let ended = Folder::with_program(program(functions, root)).run(
        &[&command[..], &["--splitting=off", "--option=BackgroundCompilation=false"], flags]
            .concat(),
    );
    assert_eq!(ended.status, Some(0), "{ended:#?}");
    let decision = |line: &str| line["[tuber] ".len()..line.rfind(" at ").unwrap()].to_owned();
    let mut lines: Vec<_> = ended.stderr.lines().map(decision).collect();
    lines.sort();
    lines.dedup();
    lines
}

fn adder(name: &str, additions: usize) -> String {
    format!("function {name}(x) {{ {} return x; }}\n", "x = x + 1; ".repeat(additions))
}

#[test]
fn each_call_is_traced_with_the_rule_that_decided_it() {
    let long = "function long(x) { while (x < 200) { x = x + 1; x = x * 1; x = x - 0; } return x + x * x; }";
    let sizes = [("tiny", 1), ("hot", 20), ("rare", 20), ("bulky", 100), ("huge", 20_000)];
    let functions = sizes.map(|(name, size)| adder(name, size)).concat() + long;
    let root = "tiny(n); hot(n); long(0); bulky(n); if (n == 7) { rare(n); huge(n); }";
    assert_eq!(
        decisions(&functions, root, &["--option=InliningBudget=100"]),
        [
            "do not inline bulky in root, depth 1: the callee does not fit in what is left of the budget",
            "do not inline huge in root, depth 1: the callee is too large to compile",
            "do not inline long in root, depth 1: the callee runs so long that the call costs next to nothing",
            "do not inline rare in root, depth 1: the call is cold for the callee's size",
            "inline hot in root, depth 1: the call is hot for the callee's size",
            "inline tiny in root, depth 1: the callee is tiny",
        ]
    );
}

#[test]
fn both_sets_of_rules_say_where_they_stop() {
    let recursive = "function down(x) { if (x > 0) { down(x - 1); } }";
    let link = |n| format!("function f{n}() {{ f{}(); }}\n", n + 1);
    let chain = (0..20).map(link).collect::<String>() + "function f20() {}";
    let choice: String = (0..20).map(|n| format!("if (k == {n}) {{ f = f{n}; }} ")).collect();
    let indirect = format!("k = n - n / 20 * 20; f = f0; {choice} f();");
    for preset in ["--preset=default", "--preset=reference"] {
        for (functions, root, flag, reason) in [
            (recursive, "down(5);", "", ": the recursion is inlined as far as it may be"),
            (&chain, "f0();", "", ": the call is inside too many inlined ones"),
            (&chain, &indirect, "", "an indirect call in root, depth 1: the call has many targets"),
            (&chain, "f0();", "--option=FunctionInlining=false", "depth 1: inlining is off"),
        ] {
            let flags: Vec<_> = [preset, flag].into_iter().filter(|it| !it.is_empty()).collect();
            let mut lines = decisions(functions, root, &flags);
            lines.retain(|line| line.starts_with("do not inline"));
            assert!(matches!(&*lines, [line] if line.ends_with(reason)), "{preset}: {lines:#?}");
        }
    }
}

#[test]
fn the_reference_rules_tell_a_full_caller_from_a_popular_callee() {
    let functions = adder("popular", 20) + &adder("bulky", 100);
    let flags = ["--preset=reference", "--option=InliningMaxCallerSize=150"];
    assert_eq!(
        decisions(&functions, &("bulky(n); ".to_owned() + &"popular(n); ".repeat(5)), &flags),
        [
            "do not inline bulky in root, depth 1: the callee does not fit in what is left of the budget",
            "do not inline popular in root, depth 1: the callee has too many sites for its size",
        ]
    );
}

#[test]
fn the_page_ties_each_decision_to_its_site() {
    let functions = adder("tiny", 1) + "function outer(x) { return tiny(x); }";
    let folder = Folder::with_program(program(&functions, "outer(n);"));
    folder.run(&[
        "inspect",
        "program.sl",
        "--option=CompileOnly=root",
        "--option=BackgroundCompilation=false",
    ]);
    let data = data_of(&fs::read_to_string(folder.path("report.html")).unwrap());
    let [outer, root] = [&data["targets"][1], &data["targets"][2]];
    let (inner, site) = (&root["inlinings"][1], &outer["sites"][0]);
    assert_eq!([&inner["caller"], &inner["callee"]], [1, 0]);
    assert_eq!([&inner["callee"], &inner["place"]], [&site["callee"], &site["place"]]);
    assert_eq!(inner["reason"], "the callee is tiny");
}

#[test]
fn a_small_callee_goes_beyond_the_budget_only_where_it_is_hot() {
    let functions = adder("hot", 20) + &adder("warm", 20);
    let root = "hot(n); ".repeat(30) + "if (n - n / 8 * 8 == 0) { warm(n); }";
    assert_eq!(
        decisions(&functions, &root, &[]),
        [
            "do not inline warm in root, depth 1: the callee does not fit in what is left of the budget",
            "inline hot in root, depth 1: the call is hot for the callee's size",
        ]
    );
}
