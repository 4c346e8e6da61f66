//! `--perf-map`.

use std::fs::{self, File};

use tuber::{Engine, Options, Program, Tier, tools};

use crate::PROGRAM;
use crate::command::{Ended, Folder};
use crate::other_language::{ODD_NAME, constant_function};

/// The address, size and name on each line.
fn entries(map: &str) -> Vec<(usize, usize, &str)> {
    let number = |digits| usize::from_str_radix(digits, 16).unwrap();
    let lines = map.lines().map(|line| line.splitn(3, ' ').collect::<Vec<_>>());
    lines.map(|fields| (number(fields[0]), number(fields[1]), fields[2])).collect()
}

#[test]
fn the_map_of_the_process_names_its_code() {
    let folder = Folder::with_program(PROGRAM);
    let child = folder
        .tuber(&["run", "program.sl", "--perf-map", "--option=BackgroundCompilation=false"])
        .spawn()
        .unwrap();
    let path = format!("/tmp/perf-{}.map", child.id());
    assert_eq!(Ended::from(child.wait_with_output().unwrap()), Ended::quietly(0, "done\n"));
    let map = fs::read_to_string(&path).unwrap();
    fs::remove_file(path).unwrap();
    let is_the_loop = |&(address, size, name): &(usize, usize, &str)| {
        address > 0 && size > 0 && name.starts_with("guest:main, loop at program.sl line 5")
    };
    assert!(entries(&map).iter().any(is_the_loop), "{map}");
}

#[test]
fn a_name_cannot_add_a_line() {
    let (folder, options) = (Folder::with_program(""), Options::default().tier(Tier::Eager));
    let mut engine = Engine::new(&options);
    tools::write_perf_map(&mut engine, File::create(folder.path("map")).unwrap());
    let program = Program::builder().function(constant_function(ODD_NAME)).build().unwrap();
    engine.load(&program).unwrap();
    let function = engine.global(ODD_NAME).unwrap();
    (0..5).for_each(|_| _ = engine.call(&function, &[]).unwrap());
    let map = fs::read_to_string(folder.path("map")).unwrap();
    let names: Vec<_> = entries(&map).into_iter().map(|(_, _, name)| name).collect();
    assert_eq!(names, [r"guest:<b>\n1000 10 forged\u{1b}[2J"]);
}
