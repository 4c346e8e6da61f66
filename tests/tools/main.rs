//! `tuber inspect`, `dump`, `check`, `repl` and `--perf-map`, as a user drives them.

#![cfg(feature = "cli")]

mod browser;
mod check;
#[path = "../cli/command.rs"]
#[allow(dead_code, reason = "the command line's own tests use the rest")]
mod command;
mod dump;
#[cfg(compiler)]
mod explanations;
#[cfg(compiler)]
mod inlining;
mod inspect;
mod other_language;
#[cfg(compiler)]
mod perf_map;
mod public_api;
mod repl;
mod sampling;
mod shares;
#[cfg(unix)]
mod terminal;
#[path = "../../src/tools/mod.rs"]
#[allow(dead_code, unreachable_pub, unused_imports, reason = "the tools' own API is private here")]
mod tools;

/// `twice` is split for its two sites, `main`'s loop is compiled, and `unused` never runs.
const PROGRAM: &str = r#"function twice(x) { return x + x; }
function unused() { return 1 - 1; }
function main() {
  i = 0;
  while (i < 50000) { twice(i); twice("a"); i = i + 1; }
  println("done");
}
"#;
