//! The programs in `programs/`. `NAME.output` is what `NAME.sl` prints, followed by the message of
//! its error. Those outputs are from SimpleLanguage on GraalVM 25.0.2, but for the ones in
//! `programs/mechanisms/`, which were not run there.

use std::fs;
use std::path::Path;

use tuber::Source;

use crate::run::run_stressed;

fn check_programs(folder: &str, is_generated: bool) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/sl").join(folder);
    let mut count = 0;
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_name().unwrap().to_str().unwrap();
        if name.ends_with(".sl") && name.starts_with("generated") == is_generated {
            let source = Source::decode(name, &fs::read(&path).unwrap()).unwrap();
            let expected = fs::read_to_string(path.with_extension("output")).unwrap();
            // Debug builds verify the whole heap as they collect, which is slow for a large one.
            let interval = if name == "long_chains.sl" { 200_000 } else { 23 };
            assert_eq!(
                run_stressed(&source, &[0, interval], &|_| {}).transcript(),
                expected,
                "{name}"
            );
            count += 1;
        }
    }
    assert!(count > 0, "the programs are missing");
}

#[test]
fn programs_for_the_places_where_compilers_go_wrong() {
    check_programs("programs", false);
}

#[test]
fn programs_for_this_runtimes_own_mechanisms() {
    check_programs("programs/mechanisms", false);
}

#[test]
fn generated_programs_that_warm_up_and_then_change() {
    check_programs("programs", true);
}
