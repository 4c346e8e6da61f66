//! Sets `cfg(compiler)` where the `jit` feature can take effect.

use std::env;

/// What the compiler needs of a target, as `cfg` names and values. `Cargo.toml` has the same for
/// the assembler.
///
/// Machine code follows the System V convention with 64-bit pointers, and is installed with
/// `mremap`, which only Linux has.
pub(crate) const REQUIREMENTS: [(&str, &str); 3] =
    [("target_arch", "x86_64"), ("target_os", "linux"), ("target_pointer_width", "64")];

/// `variable` gives the environment that Cargo sets for a build script.
pub(crate) fn has_compiler(variable: impl Fn(&str) -> Option<String>) -> bool {
    let is_met = |(name, value): (&str, &str)| {
        variable(&format!("CARGO_CFG_{}", name.to_uppercase())).as_deref() == Some(value)
    };
    variable("CARGO_FEATURE_JIT").is_some() && REQUIREMENTS.into_iter().all(is_met)
}

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(compiler)");
    if has_compiler(|name| env::var(name).ok()) {
        println!("cargo::rustc-cfg=compiler");
    }
}
