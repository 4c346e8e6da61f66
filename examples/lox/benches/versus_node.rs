//! Times the programs in `programs/` against their JavaScript twins, side by side.
//!
//! `cargo bench -p lox [NAME...]` needs `node` on the path. It times whole processes, takes turns
//! between the two, and fails unless both print the same.

use std::error::Error;
use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

const RUNS: usize = 5;

fn main() -> Result<(), Box<dyn Error>> {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|it| !it.starts_with('-')).collect();
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/programs");
    let mut names = Vec::new();
    for entry in folder.read_dir()? {
        let file = entry?.file_name();
        names.extend(file.to_string_lossy().strip_suffix(".lox").map(str::to_owned));
    }
    names.sort();
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(name)) {
        return Err(format!("there is no `{unknown}`, only {}", names.join(", ")).into());
    }
    names.retain(|name| wanted.is_empty() || wanted.contains(name));

    println!("Median of {RUNS} runs, against Node {}", run("node", "--version")?.1.trim());
    println!("{:<16}{:>9}{:>9}{:>8}", "program", "lox", "node", "ratio");
    let mut product = 1.0;
    for name in &names {
        let [lox, node] = compare(&folder.join(name))?;
        println!("{name:<16}{lox:>7.3} s{node:>7.3} s{:>8.2}", lox / node);
        product *= lox / node;
    }
    println!("{:<34}{:>8.2}", "geometric mean", product.powf(1.0 / names.len() as f64));
    Ok(())
}

/// The median seconds of the Lox program and of its twin.
fn compare(stem: &Path) -> Result<[f64; 2], Box<dyn Error>> {
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..RUNS {
        let (lox, printed) = run(env!("CARGO_BIN_EXE_lox"), stem.with_extension("lox"))?;
        let (node, expected) = run("node", stem.with_extension("js"))?;
        if printed != expected {
            return Err(format!("{stem:?} printed {printed:?}, but its twin {expected:?}").into());
        }
        times[0].push(lox);
        times[1].push(node);
    }
    Ok(times.map(|mut times| *times.select_nth_unstable_by(RUNS / 2, f64::total_cmp).1))
}

/// The seconds that a command took, and what it printed.
fn run(command: &str, argument: impl AsRef<OsStr>) -> Result<(f64, String), Box<dyn Error>> {
    let start = Instant::now();
    let output = Command::new(command).arg(argument).output();
    let output = output.map_err(|error| format!("cannot run {command}: {error}"))?;
    let seconds = start.elapsed().as_secs_f64();
    if !output.status.success() {
        return Err(format!("{command}: {}", String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok((seconds, String::from_utf8(output.stdout)?))
}
