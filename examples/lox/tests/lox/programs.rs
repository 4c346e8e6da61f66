//! The programs in `programs/`, whose `// expect:` comments say what they print.

use std::path::Path;

use crate::run::check;

#[test]
fn each_program_prints_what_it_expects() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/lox/programs");
    for entry in folder.read_dir().unwrap() {
        let text = std::fs::read_to_string(entry.unwrap().path()).unwrap();
        let lines: Vec<_> = text.lines().filter_map(|it| it.split("// expect: ").nth(1)).collect();
        assert!(!lines.is_empty(), "{text}");
        check(&text, &lines.join("\n"));
    }
}
