//! The commands `tuber-lua` and `tuber`, and the parts of the library that reach the system.

use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};

use tempfile::TempDir;

struct Folder(TempDir);

/// The status, the output and the error output.
type Ended = (i32, String, String);

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = TempDir::new().unwrap();
        files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
        Self(folder)
    }

    fn run(
        &self,
        command: &str,
        arguments: &[&str],
        variables: &[(&str, &str)],
        input: &str,
    ) -> Ended {
        let mut command = Command::new(command);
        command.args(arguments).current_dir(&self.0).env_clear().envs(variables.iter().copied());
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        let (output, text) =
            (child.wait_with_output().unwrap(), |bytes| String::from_utf8(bytes).unwrap());
        (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
    }

    fn lua(&self, arguments: &[&str]) -> Ended {
        self.run(LUA, arguments, &[], "")
    }
}

const LUA: &str = env!("CARGO_BIN_EXE_tuber-lua");

fn printed(output: &str) -> Ended {
    (0, output.to_owned(), String::new())
}

#[test]
fn options_act_in_order_and_the_rest_are_the_scripts() {
    let folder = Folder::with(&[
        ("a.lua", "print(x, m, g, arg[0], arg[-1], #arg, ...)"),
        ("m.lua", "return 'module' .. x"),
        ("-", "print 'dash'"),
    ]);
    let ended = folder.lua(&[
        "-ex=1",
        "--tier",
        "eager",
        "-l",
        "m",
        "-lg=m",
        "-e",
        "x=2",
        "--timeout=9",
        "--",
        "a.lua",
        "-v",
        "--tier",
    ]);
    assert_eq!(ended, printed("2\tmodule1\tmodule1\ta.lua\t--\t2\t-v\t--tier\n"));
    assert_eq!(folder.lua(&["--", "-"]), printed("dash\n"));
    assert!(folder.lua(&["-v"]).1.starts_with("Lua 5.4"));
    assert_eq!(
        folder.lua(&["-e", "warn 'off'", "-W", "-e", "warn('o', 'n')"]).2,
        "Lua warning: on\n"
    );
    for (option, message) in [
        ("-x", "unrecognized option '-x'"),
        ("-e", "'-e' needs argument"),
        ("absent.lua", "cannot open absent.lua"),
    ] {
        let (status, _, error) = folder.lua(&[option]);
        assert!(status == 1 && error.starts_with(&format!("tuber-lua: {message}")), "{error}");
    }
}

#[test]
fn standard_input_is_a_script_or_the_input_of_one() {
    let folder = Folder::with(&[]);
    assert_eq!(folder.run(LUA, &[], &[], "print(1)"), printed("1\n"));
    assert_eq!(folder.run(LUA, &["-", "a"], &[], "print(...)"), printed("a\n"));
    assert_eq!(
        folder.run(LUA, &["-e", "print(io.read('n', 'l', 'a'))"], &[], "12 b\nc"),
        printed("12\t b\tc\n")
    );
}

#[test]
fn the_prompt_shows_values_and_goes_on_after_an_error() {
    let (status, output, error) = Folder::with(&[]).run(
        LUA,
        &["-i"],
        &[],
        "x = 6\nfunction f()\nreturn x, nil\nend\nerror('no')\nf()\n=x * 7\n",
    );
    assert_eq!((status, output.split_once('\n').unwrap().1), (0, "6\tnil\n42\n"));
    assert!(error.starts_with("stdin:1: no\nstack traceback:"), "{error}");
}

#[test]
fn the_environment_sets_the_start_and_the_path_unless_it_is_ignored() {
    let folder = Folder::with(&[("init.lua", "x = 'file'")]);
    let show = |options: &[&str], variables| {
        folder
            .run(
                LUA,
                &[options, &["-e", "print(x, package.path:sub(1, 8), package.path:sub(-2))"]]
                    .concat(),
                variables,
                "",
            )
            .1
    };
    assert_eq!(show(&[], &[("LUA_INIT", "x = 1"), ("LUA_PATH", "a/?")]), "1\ta/?\t/?\n");
    let both = [
        ("LUA_INIT", "x = 1"),
        ("LUA_INIT_5_4", "@init.lua"),
        ("LUA_PATH", "a/?"),
        ("LUA_PATH_5_4", "b/?;;c"),
    ];
    assert_eq!(show(&[], &both), "file\tb/?;/usr\t;c\n");
    assert_eq!(show(&["-E"], &both), "nil\t/usr/loc\tua\n");
}

#[test]
fn the_status_tells_how_a_program_ended() {
    let folder = Folder::with(&[("a.lua", "local function f() error('bad') end\nf()")]);
    let traceback = "tuber-lua: a.lua:1: bad\nstack traceback:\n\t[C]: in function 'error'\n\ta.lua:1: in local 'f'\n\ta.lua:2: in main chunk\n\t[C]: in ?\n";
    assert_eq!(folder.lua(&["a.lua"]), (1, String::new(), traceback.to_owned()));
    assert_eq!(folder.lua(&["-e", "io.write 'x' os.exit(7)"]), (7, "x".to_owned(), String::new()));
    assert_eq!(
        folder
            .lua(&["-e", "error(setmetatable({}, {__tostring = function() return 'own' end}))"])
            .2,
        "tuber-lua: own\n"
    );
}

#[test]
fn what_is_written_to_an_open_file_is_never_lost() {
    for end in ["", "os.exit(1)", "error()", "while true do end"] {
        let folder = Folder::with(&[]);
        folder.lua(&[
            "--timeout",
            "1",
            "-e",
            &format!("f = io.open('out', 'w') f:write('kept') {end}"),
        ]);
        assert_eq!(fs::read_to_string(folder.0.path().join("out")).unwrap(), "kept", "{end}");
    }
}

#[cfg(unix)]
#[test]
fn files_folders_and_processes() {
    let text = r#"
        local lfs = require "lfs"
        assert(lfs.mkdir "d" and lfs.chdir "d" and lfs.currentdir():sub(-2) == "/d")
        local f <close> = assert(io.open("f", "w+"))
        f:write("one\n", 2, "\nthree"):seek("set")
        assert(f:read() == "one" and f:write("4"):seek("cur", -1) == 4 and f:read("n") == 4 and f:flush())
        assert(lfs.touch("f", 5, 6) and lfs.attributes("f", "modification") == 6 and lfs.attributes("f").size == 11)
        assert(lfs.link("f", "l", true) and lfs.symlinkattributes("l").target == "f" and lfs.attributes("l", "mode") == "file")
        local names = {}
        for name in lfs.dir "." do names[#names + 1] = name end
        table.sort(names)
        print(table.concat(names, " "), io.open "absent")
        io.write "before "
        print(os.execute "echo child; exit 3")
        print(io.popen "echo piped":read "l")"#;
    let expected =
        ". .. f l\tnil\tabsent: No such file or directory\t2\nbefore child\nnil\texit\t3\npiped\n";
    assert_eq!(Folder::with(&[]).lua(&["-e", text]), printed(expected));
}

#[cfg(unix)]
#[test]
fn a_burst_of_lines_comes_before_what_goes_to_the_same_place_later() {
    for open in ["io.popen('cat', 'w')", "io.open('/dev/stdout', 'a')"] {
        for (kind, ending) in [("", "other:close()"), ("<close>", ""), ("", "os.exit()")] {
            let text = format!(
                "local other {kind} = {open} other:write 'last\\n' for i = 1, 100 do print 'line' end {ending}"
            );
            let expected = "line\n".repeat(100) + "last\n";
            assert_eq!(Folder::with(&[]).lua(&["-e", &text]), printed(&expected), "{text}");
        }
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_program_reads_all_that_it_has_printed_to_a_file() {
    let text = "for i = 1, 100 do print 'line' end local log = io.open 'log'
                for i = 1, 100 do print 'line' end io.open('size', 'w'):write(#log:read 'a'):close()";
    let folder = Folder::with(&[]);
    let log = fs::File::create(folder.0.path().join("log")).unwrap();
    let ended = Command::new(LUA).args(["-e", text]).current_dir(&folder.0).stdout(log).status();
    assert!(ended.unwrap().success());
    assert_eq!(fs::read_to_string(folder.0.path().join("size")).unwrap(), "1000");
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_is_closed_though_the_output_cannot_be_written() {
    let text = "local f = io.open('data', 'w') io.write 'x' assert(f:write 'a' and f:flush() and f:close())
                io.open('later', 'w'):close()";
    let (folder, full) = (Folder::with(&[]), fs::File::create("/dev/full").unwrap());
    let ended = Command::new(LUA).args(["-e", text]).current_dir(&folder.0).stdout(full).output();
    assert_eq!(ended.unwrap().status.code(), Some(1));
    assert!(folder.0.path().join("later").exists());
}

#[test]
fn a_whole_float_is_written_as_an_integer_is() {
    let text =
        "io.write(4 / 2, ' ', -0.0, ' ', 0.5, ' ', 1e100, ' ', 1e14 - 0.25, ' 1.0 ', 2.0 .. '')";
    assert_eq!(Folder::with(&[]).lua(&["-e", text]), printed("2 -0 0.5 1e+100 1e+14 1.0 2.0"));
}

#[test]
fn short_writes_keep_their_order_among_seeks_reads_and_changes_of_buffering() {
    let text = r#"
        local file, parts = io.open("f", "w+"), {}
        local function put(text) return file:write(text, #parts, ";") end
        for turn = 1, 6000 do
          local text = ("x"):rep(turn % 1000 == 0 and 9000 or turn % 3)
          assert(put(text) == file)
          parts[#parts + 1] = text .. #parts .. ";"
        end
        file:seek "set"
        print(file:read "a" == table.concat(parts))
        file:seek "set"
        file:read(1)
        put "-"
        file:setvbuf "no"
        put "+"
        print(io.open "f":read(13))
        file = io.open "f"
        print((put ""))"#;
    for tier in ["--tier=interpreter", "--tier=eager"] {
        let ended = Folder::with(&[]).lua(&[tier, "-e", text]);
        assert_eq!(ended, printed("true\nx-6000;+6000;\nnil\n"));
    }
}

#[test]
fn a_site_that_writes_follows_its_file() {
    let text = r#"
        local function put(file, text) return io.write(text), file:write(text, 1.5) end
        local other = io.open("other", "w")
        for turn = 1, 4 do
          io.output(turn == 3 and other or io.stdout)
          local default, given = put(turn == 2 and other or io.stdout, turn)
          assert(default == io.output() and io.type(given) == "file")
        end
        other:close()
        print("", io.open "other":read "a", select(2, pcall(put, other, "")), select(2, pcall(put, io.stdout, {})))"#;
    let errors = [
        "(command line):2: attempt to use a closed file",
        "(command line):2: bad argument #1 to 'write' (string expected, got table)",
    ];
    let expected = format!("111.5231.5441.5\t21.53\t{}\n", errors.join("\t"));
    for tier in ["--tier=interpreter", "--tier=eager"] {
        assert_eq!(Folder::with(&[]).lua(&[tier, "-e", text]), printed(&expected));
    }
}

#[cfg(unix)]
#[test]
fn local_time_follows_the_zone() {
    let text = "local t = os.time {year = 2024, month = 7, day = 1, hour = 2} print(t, os.date('%H %Z', t), os.date('*t', t).isdst)";
    assert_eq!(
        Folder::with(&[]).run(LUA, &["-e", text], &[("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")], ""),
        printed("1719792000\t02 CEST\ttrue\n")
    );
}

#[test]
fn a_c_module_is_refused_plainly() {
    let (_, _, error) = Folder::with(&[("fast.so", "")]).lua(&["-l", "fast"]);
    assert!(
        error.contains(
            "error loading module 'fast' from file './fast.so':\n\ttuber cannot load C modules"
        ),
        "{error}"
    );
}

#[test]
fn tuber_takes_a_lua_file_in_any_letter_case() {
    let folder = Folder::with(&[
        ("a.LUA", "local function twice(n) return 2 * n end print(twice(21))"),
        ("b.Lua", "x = = 1"),
    ]);
    let tuber = |arguments: &[&str]| folder.run(env!("CARGO_BIN_EXE_tuber"), arguments, &[], "");
    assert_eq!(
        (tuber(&["run", "a.LUA"]), tuber(&["check", "a.LUA"])),
        (printed("42\n"), printed(""))
    );
    assert!(tuber(&["dump", "--stage", "tree", "a.LUA", "twice"]).1.contains("mul"));
    assert_eq!(tuber(&["inspect", "a.LUA"]).0, 0);
    assert!(fs::read_to_string(folder.0.path().join("report.html")).unwrap().contains("twice"));
    let (status, _, error) = tuber(&["check", "b.Lua"]);
    assert!(status == 1 && error.starts_with("b.Lua:1: unexpected symbol near '='"), "{error}");
}

#[test]
fn fuel_stops_a_script_and_is_reported() {
    let folder = Folder::with(&[("a.lua", "for i = 1, arg[1] + 0 do end")]);
    let used = |turns| {
        assert_eq!(folder.lua(&["--fuel", "1000", "--stats", "s.json", "a.lua", turns]).0, 0);
        let stats = fs::read(folder.0.path().join("s.json")).unwrap();
        serde_json::from_slice::<serde_json::Value>(&stats).unwrap()["fuel_used"].as_u64().unwrap()
    };
    assert!(used("100") >= used("0") + 100);
    let (status, _, errors) = folder.lua(&["--fuel", "1000", "a.lua", "1000"]);
    assert!(status != 0 && errors.contains("Fuel limit of 1000 reached"), "{errors}");
}

#[test]
fn check_finds_undefined_globals_and_members_of_the_library() {
    let folder = Folder::with(&[("a.lua", "local n = string.uper(event)\nreturn tostrng(n)")]);
    let (status, _, errors) =
        folder.run(env!("CARGO_BIN_EXE_tuber"), &["check", "--globals", "event", "a.lua"], &[], "");
    assert_eq!((status, errors.matches("-->").count()), (1, 2), "{errors}");
    assert!(
        errors.contains("did you mean `upper`?") && errors.contains("did you mean `tostring`?"),
        "{errors}"
    );
}

#[test]
fn a_script_that_a_flag_takes_for_its_file_is_not_overwritten() {
    for name in ["rule.lua", "RULE.LUA"] {
        let folder = Folder::with(&[(name, "print(1)")]);
        for arguments in [&["--stats", name][..], &["--stats", name, "100"]] {
            let (status, _, error) = folder.lua(arguments);
            assert_eq!(status, 2);
            assert!(error.contains(&format!("Cannot write {name}: it is a program")), "{error}");
            assert_eq!(folder.lua(&[name]), printed("1\n"));
        }
    }
}

#[test]
fn a_write_that_fails_still_checks_all_its_arguments() {
    let text = "local file = io.open 'data' print((file:write 'a'), pcall(function() file:write('a', nil) end))";
    let error = "(command line):1: bad argument #2 to 'write' (string expected, got nil)";
    let outcome = Folder::with(&[("data", "")]).lua(&["-e", text]);
    assert_eq!(outcome, printed(&format!("nil\tfalse\t{error}\n")));
}

#[test]
fn a_guard_that_fails_repeats_no_write() {
    let text = "local file = io.open('data', 'w')
        for _ = 1, 200 do file:write 'a' io.write 'b' end
        file:close() print(#io.open 'data':read 'a')";
    let outcome = Folder::with(&[]).lua(&["--tier=eager", "--guard-stress=7", "-e", text]);
    assert_eq!(outcome, printed(&format!("{}200\n", "b".repeat(200))));
}
