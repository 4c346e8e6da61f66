//! `tuber dump`.

use expect_test::expect;

use crate::PROGRAM;
use crate::command::{Ended, Folder};

fn dump(program: &str, stage: &str, more: &[&str]) -> Ended {
    Folder::with_program(program).run(&[&["dump", "--stage", stage, "program.sl"], more].concat())
}

fn headings(ended: &Ended) -> Vec<&str> {
    ended.stdout.lines().filter_map(|line| line.strip_prefix("== ")).collect()
}

#[test]
fn a_tree_shows_what_a_function_and_each_clone_has_specialized_to() {
    let ended = dump(PROGRAM, "tree", &["twice"]);
    assert_eq!((ended.status, &*ended.stderr), (Some(0), "done\n"));
    expect![[r#"
        == twice
        block
          block
            return
              +  [polymorphic: ints, string and text]
                get x
                get x
          null

        == twice <split-0>
        block
          block
            return
              +  [monomorphic: ints]
                get x
                get x
          null

        == twice <split-1>
        block
          block
            return
              +  [monomorphic: string and text]
                get x
                get x
          null
    "#]]
    .assert_eq(&ended.stdout);
}

#[test]
fn a_clone_can_be_named_as_the_page_names_it() {
    assert_eq!(headings(&dump(PROGRAM, "tree", &["twice <split-1>"])), ["twice <split-1>"]);
}

#[test]
fn bytecode_is_there_for_functions_that_never_ran() {
    let ended = dump(PROGRAM, "bytecode", &["--splitting=off"]);
    assert_eq!(headings(&ended), ["twice", "unused", "main"]);
    assert!(dump(PROGRAM, "bytecode", &["unused"]).stdout.contains(" = - "));
}

#[cfg(compiler)]
#[test]
fn the_graph_and_the_code_are_those_of_the_latest_compilation() {
    let program = "function times(a, b) { return a * b; }
                   function main() { i = 0; while (i < 9) { times(i, i); i = i + 1; } }";
    let flags = ["times", "--tier=eager", "--option=CompileOnly=times"];
    let (graph, code) = (dump(program, "ir", &flags), dump(program, "asm", &flags));
    assert_eq!([headings(&graph), headings(&code)], [["times"]; 2]);
    assert!(graph.stdout.contains("CheckedMultiply"), "{graph:#?}");
    assert!(code.stdout.contains("imul") && code.stdout.contains("ret\n"), "{code:#?}");
    assert!(!code.stdout.contains("(bad)"), "{code:#?}");

    let changed = program.replace("} }", "} times(10000000000000000000000, 2); times(1, 1); }");
    let changed = changed.replace("times(1, 1);", &"times(1, 1); ".repeat(30));
    let later = dump(&changed, "ir", &[&flags[..], &["--splitting=off"]].concat());
    assert_eq!(headings(&later), ["times"]);
    assert_ne!(later.stdout, graph.stdout);
}

#[cfg(compiler)]
#[test]
fn a_loop_s_code_is_named_by_its_place() {
    let ended = dump(PROGRAM, "asm", &["main"]);
    assert_eq!(headings(&ended), ["main, loop at program.sl line 5 col 10"]);
}

#[test]
fn asking_for_what_is_not_there_says_why() {
    dump(PROGRAM, "tree", &["twise"])
        .assert_failed(2, "no function `twise`; did you mean `twice`?");
    dump(PROGRAM, "asm", &["unused"]).assert_failed(2, "`unused` was not compiled");
    dump(PROGRAM, "ir", &["--tier=interpreter"]).assert_failed(2, "Nothing was compiled");
    dump(PROGRAM, "tokens", &[]).assert_failed(2, "tokens");
    dump("function", "tree", &[]).assert_failed(1, "expected the function's name");
}

#[test]
fn a_program_that_fails_is_printed_too() {
    let ended = dump("function main() { return 1 - main; }", "tree", &[]);
    ended.assert_failed(1, "Type error");
    assert_eq!(headings(&ended), ["main"]);
}

#[test]
fn a_slow_reader_does_not_count_towards_the_time_limit() {
    let folder =
        Folder::with_program(format!("function main() {{ {} }}", "x = 1 + 2;".repeat(4000)));
    let child =
        folder.tuber(&["dump", "--stage=tree", "program.sl", "--timeout=1"]).spawn().unwrap();
    std::thread::sleep(std::time::Duration::from_millis(3500));
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stdout.len() > 1 << 17, "{:?}", output.status);
}
