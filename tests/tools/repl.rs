//! `tuber repl`, through a pipe and at a terminal.

use expect_test::expect;

use crate::command::{Ended, Folder, TIERS};

fn piped(input: &str) -> Ended {
    Folder::with_program("").run_on_input(&["repl"], input)
}

#[test]
fn variables_and_functions_last_and_only_a_bare_expression_is_shown() {
    let input = "x = 6;\n\nfunction f(n) {\n  /* over\n lines */\n  return n * 7;\n}\nf(x)\nf(x);\n\
                 \"a\" +\n x\nprintln(1)\nfunction f(n) { return 0; } f(x)\n\
                 i = 0; while (i < 30000) { i = i + 1; sum = i + x; }\nsum\n";
    for tier in TIERS {
        let ended = Folder::with_program("").run_on_input(&["repl", tier], input);
        assert_eq!(ended, Ended::quietly(0, "42\n\"a6\"\n1\n0\n30006\n"));
    }
}

#[test]
fn an_error_ends_only_its_input() {
    let ended = piped("x = 1; x = x - \"a\";\n1 +* 2\ny\nx\nfunction open() {\n");
    assert_eq!((ended.status, &*ended.stdout), (Some(0), "1\n"));
    expect![[r#"
        Type error at input 1 line 1 col 12: operation "-" not defined for Number 1, String "a"

         --> input 1:1:12
          |
        1 | x = 1; x = x - "a";
          |            ^^^^^^^
          in prompt, input 1 line 1 col 12
        Error(s) parsing script:
        -- line 1 col 4: expected a number, a string, a name or `(`, found `*`

         --> input 2:1:4
          |
        1 | 1 +* 2
          |    ^
        Variable y has no value at input 3 line 1 col 1

         --> input 3:1:1
          |
        1 | y
          | ^
          in prompt, input 3 line 1 col 1
        Error(s) parsing script:
        -- line 2 col 1: expected a statement or `}`, found the end of the source

         --> input 5:2:1
          |
        2 |
          | ^
    "#]]
    .assert_eq(&ended.stderr);
}

#[test]
fn lines_may_end_in_any_way() {
    for end in ["\n", "\r\n", "\r"] {
        let input =
            ["x = 1;", "", "if (x == 1) { // {", "x = \"{\"; /* { */", "}", "x", "2"].join(end);
        assert_eq!(piped(&input), Ended::quietly(0, "\"{\"\n2\n"));
    }
}

#[test]
fn the_rest_of_a_function_with_a_mistake_does_not_run() {
    let ended = piped("function f() {\n  a = 1 % 2;\n  exit(7);\n}\n1 + 1\n");
    assert_eq!(ended.stdout, "2\n");
    ended.assert_failed(0, "line 2 col 9: there is no `%`");
}

#[test]
fn a_stack_overflow_ends_only_its_input() {
    let ended = piped("function deep() { return deep() + 1; }\ndeep()\n1 + 1\n");
    assert_eq!(ended.stdout, "2\n");
    ended.assert_failed(0, "Resource exhausted");
}

#[test]
fn readln_takes_one_line_and_exit_ends_the_prompt() {
    assert_eq!(piped("s = readln();\n1 + 1\ns\nexit(3)\n4\n"), Ended::quietly(3, "\"1 + 1\"\n"));
}

#[cfg(unix)]
#[test]
fn a_ctrl_c_that_came_too_late_spares_the_next_input() {
    use std::io::{Read, Write};

    let folder = Folder::with_program("");
    let mut child = folder.tuber(&["repl"]).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    input.write_all(b"6 * 7\n").unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut [0; "42\n".len()]).unwrap();
    // SAFETY: sending a signal touches no memory.
    assert_eq!(unsafe { nix::libc::kill(child.id() as i32, nix::libc::SIGINT) }, 0);
    // Lets the handler's thread run.
    std::thread::sleep(std::time::Duration::from_millis(500));
    input.write_all(b"i = 0; while (i < 9) { i = i + 1; } i * 111\n").unwrap();
    drop(input);
    assert_eq!(Ended::from(child.wait_with_output().unwrap()), Ended::quietly(0, "999\n"));
}

#[cfg(unix)]
mod at_a_terminal {
    use crate::command::Folder;
    use crate::terminal::Terminal;

    /// After the code that clears the line, since an error's `-->` ends in the same sign.
    const PROMPT: &str = "\x1b[K> ";
    const UP: &str = "\x1b[A";
    const LEFT: &str = "\x1b[D";
    const CTRL_C: &str = "\x03";
    const CTRL_D: &str = "\x04";

    fn start(folder: &Folder) -> Terminal {
        let mut command = folder.tuber(&["repl"]);
        command.env("HOME", folder.path(""));
        let mut terminal = Terminal::run(command);
        terminal.expect("Ctrl-D leaves").expect(PROMPT);
        terminal
    }

    #[test]
    fn lines_can_be_edited_and_recalled_in_a_later_run() {
        let folder = Folder::with_program("");
        let mut first = start(&folder);
        first.send("20 *\r").expect(". ").send(&format!("3{LEFT}1\r")).expect("260").expect(PROMPT);
        first.send(&format!("{UP}0\r")).expect("2600").expect(PROMPT).send(CTRL_D);
        assert_eq!(first.status(), Some(0));
        start(&folder).send(&format!("{UP} + 1\r")).expect("2601");
    }

    #[test]
    fn output_with_no_line_end_is_pushed_out_of_the_prompt_s_way() {
        let wrapping = format!("42{:80}\r", "");
        start(&Folder::with_program("")).send("print(6 * 7)\r").expect(&wrapping).expect(PROMPT);
    }

    #[test]
    fn ctrl_c_ends_an_evaluation_or_an_unfinished_input_but_not_the_prompt() {
        let folder = Folder::with_program("");
        let mut terminal = start(&folder);
        terminal.send("x = 6 * 7; println(x); while (1 < 2) {}\r").expect("42\r\n");
        terminal.send(CTRL_C).expect("Interrupted").expect(PROMPT);
        terminal.send("function f() {\r").expect(". ").send(CTRL_C).expect(PROMPT);
        terminal.send("x + 100\r").expect("142").expect(PROMPT);
    }

    #[test]
    fn lines_that_arrive_together_are_all_evaluated() {
        start(&Folder::with_program(""))
            .send("6 * 7\r7 * 8\r8 * 9\r")
            .expect("42")
            .expect("56")
            .expect("72");
    }
}
