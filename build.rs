//! Sets `cfg(compiler)` where the `jit` feature can take effect.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(compiler)");
    let is_set = |name| env::var_os(name).is_some();
    let is_x86_64 = env::var("CARGO_CFG_TARGET_ARCH").is_ok_and(|arch| arch == "x86_64");
    if is_set("CARGO_FEATURE_JIT") && is_set("CARGO_CFG_UNIX") && is_x86_64 {
        println!("cargo::rustc-cfg=compiler");
    }
}
