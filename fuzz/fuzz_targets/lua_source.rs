#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    tuber_fuzz::lua_source(bytes);
});
