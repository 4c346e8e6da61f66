//! `tuber check`.

use std::fs;

use expect_test::expect;

use crate::PROGRAM;
use crate::command::{Ended, Folder};

#[test]
fn a_sound_program_passes_and_is_not_run() {
    assert_eq!(Folder::with_program(PROGRAM).run(&["check", "program.sl"]), Ended::quietly(0, ""));
}

#[test]
fn every_undefined_call_is_shown_with_a_near_name_if_there_is_one() {
    let program = "function total(f) { return f(); }\n\
                   function main() {\n  printLn(totl(main));\n  frobnicate();\n}";
    let ended = Folder::with_program(program).run(&["check", "program.sl"]);
    assert_eq!((ended.status, &*ended.stdout), (Some(1), ""));
    expect![[r#"
        Undefined function: printLn; did you mean `println`?

         --> program.sl:3:3
          |
        3 |   printLn(totl(main));
          |   ^^^^^^^

        Undefined function: totl; did you mean `total`?

         --> program.sl:3:11
          |
        3 |   printLn(totl(main));
          |           ^^^^

        Undefined function: frobnicate

         --> program.sl:4:3
          |
        4 |   frobnicate();
          |   ^^^^^^^^^^

    "#]]
    .assert_eq(&ended.stderr);
}

#[test]
fn a_bad_file_does_not_hide_those_after_it() {
    let folder = Folder::with_program("function main() { return 1 }");
    fs::create_dir(folder.path("more")).unwrap();
    fs::write(folder.path("more/typo.sl"), "function main() { mian(); }").unwrap();
    let ended = folder.run(&["check", "program.sl", "more/typo.sl"]);
    ended.assert_failed(1, "line 1 col 28: expected `;`");
    assert!(ended.stderr.contains("did you mean `main`?\n\n --> more/typo.sl:1:19"), "{ended:#?}");

    let ended = folder.run(&["check", "absent.sl", "more/typo.sl"]);
    ended.assert_failed(2, "Cannot read absent.sl");
    assert!(ended.stderr.contains("mian"));
}

#[test]
fn the_runtime_s_builtins_count_only_with_their_flag() {
    let (folder, program) = (Folder::with_program(""), "function main() { isOptimized(main); }");
    folder.run_on_input(&["check", "-"], program).assert_failed(1, "isOptimized");
    let ended = folder.run_on_input(&["check", "--runtime-builtins", "-"], program);
    assert_eq!(ended, Ended::quietly(0, ""));
}

#[test]
fn an_undefined_operand_is_shown_among_the_calls() {
    let program = "function main(country) {\n  contry == mian();\n  println(later);\n}";
    let ended = Folder::with_program(program).run(&["check", "program.sl"]);
    assert_eq!((ended.status, &*ended.stdout), (Some(1), ""));
    expect![[r#"
        Undefined name: contry at program.sl line 2 col 3; did you mean `country`?

         --> program.sl:2:3
          |
        2 |   contry == mian();
          |   ^^^^^^

        Undefined function: mian; did you mean `main`?

         --> program.sl:2:13
          |
        2 |   contry == mian();
          |             ^^^^

    "#]]
    .assert_eq(&ended.stderr);
}
