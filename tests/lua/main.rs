//! Lua, as `docs/lua.md` describes it.

#![cfg(feature = "lua")]

#[cfg(feature = "cli")]
mod command;
mod dumps;
mod embedding;
mod files;
mod limits;
/// Lua's source, compiled here outside the crate, where only the public API is in reach.
#[path = "../../src/lua/mod.rs"]
#[allow(dead_code, unreachable_pub, reason = "Lua's own API is private here")]
mod lua;
#[path = "../properties/targets/output.rs"]
mod output;
mod programs;
#[cfg(compiler)]
mod settling;

use std::fs;
use std::path::{Path, PathBuf};

use tuber::{Engine, Error, Source};

use output::Output;

/// What a chunk prints.
fn run(engine: &mut Engine, text: &str) -> Result<String, Error> {
    let output = Output::of(engine);
    engine.load(&tuber::lua::parse(&Source::new("test.lua", text))?).map(|_| output.take())
}

fn files_in(folder: &str) -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    let files: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!files.is_empty());
    files
}

#[test]
fn lua_needs_only_the_public_api() {
    let program = lua::parse(&Source::new("outside.lua", "return #('x'):rep(42)")).unwrap();
    assert_eq!(Engine::default().load(&program).unwrap().as_int(), Some(42));
}

#[test]
fn a_huge_table_of_sparse_keys_is_whole_while_it_grows_and_is_marked() {
    let text = "
        local rows, wrong = {}, 0
        for n = 1, 150000 do
          rows[n * 1000003] = {n}
          local earlier = n // 3 * 2 + 1
          if n % 4 == 0 then rows[n // 4 * 2000006] = nil end
          if rows[earlier * 1000003][1] ~= earlier or rows[-n] then wrong = wrong + 1 end
        end
        local count = 0
        for key, row in pairs(rows) do count = count + (key == row[1] * 1000003 and 1 or 0) end
        print(wrong, count)";
    for &tier in tuber::Tier::ALL {
        let mut engine = Engine::new(&tuber::Options::default().tier(tier));
        assert_eq!(run(&mut engine, text).unwrap(), "0\t112500\n");
        assert!(engine.stats().incremental_collections() > 0);
    }
}
