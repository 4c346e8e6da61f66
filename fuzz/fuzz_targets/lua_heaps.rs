#![no_main]

mod mutator;
mod shares;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| shares::count(&tuber_fuzz::lua_heaps(bytes)));
