//! The memory that holds machine code, as the system sees it.

use std::fs;
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;

use crate::command::{Ended, Folder};

/// Compiles, throws code away and compiles again, and waits for a line after each round.
const PROGRAM: &str = r#"function main() {
  while (1 < 2) {
    defineFunction("function next(n) { return n + 1; }");
    i = 0;
    while (i < 5000) { i = next(i); }
    if (readln(println(i)) == "") { return; }
  }
}"#;

/// The permissions of each mapping of a process, and whether it has a name, as a file's has.
fn mappings(process: u32) -> Vec<(String, bool)> {
    let describe = |line: &str| {
        let fields: Vec<_> = line.split_whitespace().collect();
        (fields[1].to_owned(), fields.len() > 5)
    };
    fs::read_to_string(format!("/proc/{process}/maps")).unwrap().lines().map(describe).collect()
}

#[test]
fn no_mapping_is_both_writable_and_executable() {
    let folder = Folder::with_program(PROGRAM);
    let mut child = folder
        .tuber(&["run", "program.sl", "--option=BackgroundCompilation=false"])
        .spawn()
        .unwrap();
    let (mut input, output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    let mut lines = BufReader::new(output).lines();
    for _ in 0..100 {
        assert_eq!(lines.next().unwrap().unwrap(), "5000");
        // This look races with the next round, to catch a mapping that is open only for a moment.
        input.write_all(b"again\n").unwrap();
        let mappings = mappings(child.id());
        assert!(
            mappings.iter().all(|(permissions, _)| !permissions.contains("wx")),
            "{mappings:?}"
        );
    }
    lines.next();
    let has_code = |(permissions, is_file): &(String, bool)| permissions.contains('x') && !is_file;
    assert!(mappings(child.id()).iter().any(has_code), "nothing was compiled");
    drop(input);
    assert!(child.wait().unwrap().success());
}

/// Makes `mprotect` with `PROT_EXEC` fail for this process from now on, as hardened systems do.
fn refuse_executable_memory() -> io::Result<()> {
    use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W, seccomp_data};
    let instruction = |code: u32, k, skip_if_false| libc::sock_filter {
        code: code as u16,
        jt: 0,
        jf: skip_if_false,
        k,
    };
    let load = |offset: usize| instruction(BPF_LD | BPF_W | BPF_ABS, offset as u32, 0);
    let mut filter = [
        load(std::mem::offset_of!(seccomp_data, nr)),
        instruction(BPF_JMP | BPF_JEQ, libc::SYS_mprotect as u32, 3),
        load(std::mem::offset_of!(seccomp_data, args) + 2 * size_of::<u64>()),
        instruction(BPF_JMP | BPF_JSET, libc::PROT_EXEC as u32, 1),
        instruction(BPF_RET, libc::SECCOMP_RET_ERRNO | libc::EACCES as u32, 0),
        instruction(BPF_RET, libc::SECCOMP_RET_ALLOW, 0),
    ];
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
    // SAFETY: the kernel only reads `program` and `filter`, which outlive the calls.
    let is_set = unsafe {
        libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1_usize, 0_usize, 0_usize, 0_usize) == 0
            && libc::prctl(
                libc::PR_SET_SECCOMP,
                libc::SECCOMP_MODE_FILTER as usize,
                &raw const program,
            ) == 0
    };
    if is_set { Ok(()) } else { Err(io::Error::last_os_error()) }
}

#[test]
fn the_interpreter_runs_everything_where_executable_memory_is_refused() {
    let folder = Folder::with_program(PROGRAM);
    let mut command = folder.tuber(&["run", "program.sl", "--tier=eager", "--stats=stats.json"]);
    // SAFETY: the function makes system calls and nothing else, so it can run after a fork.
    unsafe { command.pre_exec(refuse_executable_memory) };
    assert_eq!(Ended::from(command.output().unwrap()), Ended::quietly(0, "5000\n"));
    let stats = fs::read_to_string(folder.path("stats.json")).unwrap();
    assert!(stats.contains("\"compilations\": 0,"), "{stats}");
}

/// The filter holds for the test's own thread alone.
#[test]
fn code_keeps_running_once_executable_memory_is_refused() {
    use tuber::{Engine, Options, Source, Tier, sl};

    let code = "function first(n) { return n + 1; } function second(n) { return n + 2; }";
    let mut engine = Engine::new(&Options::default().tier(Tier::Eager));
    engine.load(&sl::parse(&Source::new("test.sl", code)).unwrap()).unwrap();
    let mut heat = |name: &str, added: i64| {
        let function = engine.function::<(i64,), i64>(name).unwrap();
        (0..10).for_each(|n| assert_eq!(function.call(&mut engine, (n,)).unwrap(), n + added));
        engine.stats().compilations()
    };
    assert_eq!(heat("first", 1), 1);
    refuse_executable_memory().unwrap();
    assert_eq!((heat("second", 2), heat("first", 1)), (1, 1));
}
