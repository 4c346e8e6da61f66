//! Mutates the inputs of a generator. libFuzzer's small edits mostly give the same program again,
//! so most inputs are new from some decision on, or altogether.

use fastrand::Rng;
use libfuzzer_sys::{fuzz_mutator, fuzzer_mutate};

fuzz_mutator!(|bytes: &mut [u8], length: usize, max_length: usize, seed: u32| {
    let mut random = Rng::with_seed(seed.into());
    let kept = match random.u8(..4) {
        0 => return fuzzer_mutate(bytes, length, max_length),
        1 => random.usize(..=length.min(max_length)),
        _ => 0,
    };
    let length = random.usize(kept..=max_length).max(1);
    random.fill(&mut bytes[kept..length]);
    length
});
