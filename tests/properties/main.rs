//! A quick, seeded share of what the fuzz targets do, and a replay of their corpora, which hold
//! every input that once failed.
//!
//! For a longer run with other inputs, set `PROPTEST_CASES` and `PROPTEST_RNG_SEED`.

#[allow(unreachable_pub, reason = "it is also the library of the fuzz crate")]
mod targets;

use std::cell::RefCell;
use std::ops::RangeInclusive;
use std::path::Path;
use std::{env, fs};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestError, TestRunner};
use targets::Tally;
use tuber::Stats;

/// Checks the target's corpus and then generated inputs, and gives what each of those returned.
fn check<R>(
    target: &str,
    cases: u32,
    inputs: impl Strategy<Value = Vec<u8>>,
    check: fn(&[u8]) -> R,
) -> Vec<R> {
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("fuzz/seeds").join(target);
    for path in fs::read_dir(corpus).unwrap().map(|entry| entry.unwrap().path()) {
        println!("Replaying {}", path.display());
        check(&fs::read(path).unwrap());
    }
    let mut config =
        Config { failure_persistence: None, max_shrink_time: 20_000, ..Config::default() };
    if env::var_os("PROPTEST_CASES").is_none() {
        config.cases = cases;
    }
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    let results = RefCell::new(Vec::new());
    let outcome = TestRunner::new(config).run(&inputs, |bytes| {
        let result = check(&bytes);
        results.borrow_mut().push(result);
        Ok(())
    });
    if let Err(TestError::Fail(reason, bytes)) = &outcome {
        let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(target);
        fs::write(&path, bytes).unwrap();
        panic!("{reason}\nOnce this passes, keep {} in fuzz/seeds/{target}/", path.display());
    }
    outcome.unwrap();
    results.into_inner()
}

fn bytes(most: usize) -> impl Strategy<Value = Vec<u8>> {
    vec(any::<u8>(), 0..most)
}

fn starting_with(first: RangeInclusive<u8>) -> impl Strategy<Value = Vec<u8>> {
    (first, bytes(768)).prop_map(|(first, rest)| [vec![first], rest].concat())
}

/// Keeps a generator from going stale.
fn assert_compiler_is_exercised(results: &[Stats]) {
    let mut tally = Tally::default();
    results.iter().for_each(|stats| tally.add(stats));
    println!("{tally}");
    for (what, share) in tally.shares() {
        let least = match what {
            "reach machine code" => 90,
            "deoptimize" => 80,
            _ => 35,
        };
        let needs_compiler = !matches!(what, "are split" | "collect while they run");
        assert!(share >= least || needs_compiler && cfg!(not(compiler)), "too few {what}");
    }
}

#[test]
fn node_trees_agree_with_the_oracle() {
    let inputs = starting_with(0..=targets::EXTENDED - 1);
    assert_compiler_is_exercised(&check("node_trees", 250, inputs, targets::node_trees));
}

#[test]
fn extended_node_trees_agree_with_the_oracle() {
    let inputs = starting_with(targets::EXTENDED..=u8::MAX);
    assert_compiler_is_exercised(&check("node_trees", 250, inputs, targets::node_trees));
}

#[test]
fn generated_sl_agrees_with_the_oracle() {
    let results = check("sl_differential", 250, bytes(768), targets::sl_differential);
    assert_compiler_is_exercised(&results);
}

#[test]
fn little_is_done_between_two_looks_at_the_limits() {
    let results = check("sl_limits", 150, vec(any::<u8>(), 16), targets::sl_limits);
    let compiled = results.iter().filter(|stats| stats.compilations() > 0).count();
    assert!(2 * compiled > results.len() || cfg!(not(compiler)), "too few reach machine code");
}

#[test]
fn arbitrary_builder_calls_give_an_error_or_a_sound_tree() {
    let built = check("malformed_trees", 400, bytes(1024), targets::malformed_trees);
    let building = built.iter().filter(|&&count| count > 0).count();
    assert!(2 * building > built.len(), "most inputs build nothing");
    assert!(built.iter().any(|&count| count < 2), "hardly anything is refused");
}

/// One of the seeds with a few pieces cut out, repeated or overwritten.
fn damaged(seeds: &[&'static [u8]]) -> impl Strategy<Value = Vec<u8>> + use<> {
    let damages = vec((any::<Index>(), 1..12_usize, 0..3, any::<u8>()), 1..3);
    (select(seeds.to_vec()), damages).prop_map(|(seed, damages)| {
        let mut source = seed.to_vec();
        for (place, length, how, byte) in damages {
            let start = place.index(source.len() - length);
            let piece = source[start..][..length].repeat(2);
            source.splice(start..start + length, [vec![], piece, vec![byte]][how as usize].clone());
        }
        source
    })
}

#[test]
fn any_source_parses_or_fails_cleanly() {
    let seeds: [&[u8]; 3] = [
        include_bytes!("../../fuzz/seeds/sl_source/loops.sl"),
        include_bytes!("../../fuzz/seeds/sl_source/objects.sl"),
        include_bytes!("../../fuzz/seeds/sl_source/redefinition.sl"),
    ];
    let parsed = check(
        "sl_source",
        1500,
        prop_oneof![1 => bytes(64), 9 => damaged(&seeds)],
        targets::sl_source,
    );
    assert!(parsed.contains(&true) && parsed.contains(&false));
}

#[cfg(feature = "lua")]
#[test]
fn any_bytes_are_lua_or_fail_cleanly() {
    let seeds: [&[u8]; 4] = [
        include_bytes!("../../fuzz/seeds/lua_source/mixed.lua"),
        include_bytes!("../../fuzz/seeds/lua_source/format"),
        include_bytes!("../../fuzz/seeds/lua_source/pack"),
        include_bytes!("../../fuzz/seeds/lua_source/pattern"),
    ];
    let parsed = check(
        "lua_source",
        600,
        prop_oneof![1 => bytes(64), 9 => damaged(&seeds)],
        targets::lua_source,
    );
    assert!(parsed.contains(&true) && parsed.contains(&false));
}

#[cfg(feature = "lua")]
#[test]
fn generated_lua_gives_the_same_in_both_tiers() {
    assert_compiler_is_exercised(&check(
        "lua_differential",
        40,
        bytes(768),
        targets::lua_differential,
    ));
}

#[cfg(feature = "lua")]
#[test]
fn values_that_move_during_marking_stay_alive() {
    let results = check("lua_heaps", 60, vec(any::<u8>(), 96), targets::lua_heaps);
    let cycling = results.iter().filter(|stats| stats.incremental_collections() > 3).count();
    assert!(4 * cycling > 3 * results.len(), "too few end several cycles");
}
