//! `src/` against the table of folders in `docs/architecture.md`.

use std::fs;
use std::path::{Path, PathBuf};

/// These name the crate `tuber`, as its users do. Their own tests compile them outside it.
const OUTSIDERS: [&str; 3] = ["tools", "sl", "lua"];

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// From the top of the table down.
fn folders() -> Vec<String> {
    let page = fs::read_to_string(in_repository("docs/architecture.md")).unwrap();
    let rows = page.lines().skip_while(|line| !line.starts_with("| `src/`")).skip(2);
    rows.map_while(|row| Some(row.strip_prefix("| `")?.split(['`', '/']).next()?.into())).collect()
}

fn entries_of(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path())
}

/// Each file of Rust but those of unit tests, with the depth of its module below the crate.
fn modules_in(folder: &Path, depth: usize) -> Vec<(PathBuf, usize)> {
    let modules = |path: PathBuf| match path.file_name().unwrap().to_str().unwrap() {
        _ if path.is_dir() => modules_in(&path, depth + 1),
        "mod.rs" => vec![(path, depth)],
        name if name.ends_with(".rs") && name != "tests.rs" => vec![(path, depth + 1)],
        _ => Vec::new(),
    };
    entries_of(folder).flat_map(modules).collect()
}

/// The word after each `root` in the code. It is empty where a brace or a star follows.
fn names_after<'c>(root: &str, code: &'c str) -> Vec<&'c str> {
    let is_in_word = |it: char| it.is_alphanumeric() || it == '_';
    let lines = code.lines().take_while(|line| !line.starts_with("mod tests {"));
    let lines = lines.filter(|line| !line.trim_start().starts_with("//"));
    // A macro that users expand must name the public API.
    let rests =
        lines.flat_map(|line| line.split("$crate::")).flat_map(|line| line.split(root).skip(1));
    rests.map(|rest| rest.split(|it| !is_in_word(it)).next().unwrap()).collect()
}

#[test]
fn the_table_has_every_folder() {
    let found = entries_of(&in_repository("src")).filter(|path| !path.ends_with("lib.rs"));
    let mut found: Vec<_> =
        found.map(|path| path.file_name().unwrap().display().to_string()).collect();
    let mut listed = folders();
    found.sort();
    listed.sort();
    assert_eq!(found, listed);
}

#[test]
fn a_folder_imports_only_from_those_above_it() {
    let (folders, mut faults) = (folders(), Vec::new());
    // The command is a crate of its own, which the compiler keeps to the public API.
    for (rank, folder) in folders.iter().enumerate().filter(|(_, folder)| *folder != "bin") {
        let is_in = |folders: &[String], name: &str| folders.iter().any(|it| it == name);
        let is_outsider = OUTSIDERS.contains(&&**folder);
        let reachable = &folders[if is_outsider { rank } else { 0 }..=rank];
        for (path, depth) in modules_in(&in_repository("src").join(folder), 1) {
            let code = fs::read_to_string(&path).unwrap();
            for root in ["crate::", &"super::".repeat(depth), "tuber::"] {
                let is_allowed = |name: &&str| match root {
                    "tuber::" => is_outsider && !is_in(&folders[rank + 1..], name),
                    _ => is_in(reachable, name),
                };
                let wrong = names_after(root, &code).into_iter().filter(|it| !is_allowed(it));
                faults.extend(wrong.map(|name| format!("{}: {root}{name}", path.display())));
            }
        }
    }
    assert_eq!(faults, [""; 0]);
}
