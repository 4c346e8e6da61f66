//! What `build.rs` and `Cargo.toml` decide for a host's build.

#[path = "../../build.rs"]
#[expect(dead_code, reason = "only Cargo runs its `main`")]
mod script;

const MANIFEST: &str = include_str!("../../Cargo.toml");

fn has_compiler(arch: &str, os: &str, pointer_width: &str, has_feature: bool) -> bool {
    script::has_compiler(|name| match name {
        "CARGO_CFG_TARGET_ARCH" => Some(arch.into()),
        "CARGO_CFG_TARGET_OS" => Some(os.into()),
        "CARGO_CFG_TARGET_POINTER_WIDTH" => Some(pointer_width.into()),
        "CARGO_CFG_UNIX" => (os != "windows").then(String::new),
        "CARGO_FEATURE_JIT" => has_feature.then(|| "1".into()),
        _ => None,
    })
}

#[test]
fn the_compiler_is_for_x86_64_linux_with_64_bit_pointers() {
    assert!(has_compiler("x86_64", "linux", "64", true));
    assert!(!has_compiler("x86_64", "linux", "64", false));
    assert!(!has_compiler("x86_64", "linux", "32", true));
    assert!(!has_compiler("aarch64", "linux", "64", true));
    for os in ["cygwin", "openbsd", "macos", "ios", "freebsd", "netbsd", "android", "windows"] {
        assert!(!has_compiler("x86_64", os, "64", true), "{os}");
    }
}

#[test]
fn the_assembler_is_a_dependency_on_the_same_targets() {
    let conditions = script::REQUIREMENTS.map(|(name, value)| format!("{name} = \"{value}\""));
    let table = format!("[target.'cfg(all({}))'.dependencies]\ndynasmrt ", conditions.join(", "));
    assert!(MANIFEST.contains(&table), "{table}");
}

/// A host's build does not use our lock file.
#[test]
fn no_dashu_that_loses_carries_is_admitted() {
    let rest = MANIFEST.split_once("dashu-int = { version = \"").unwrap().1;
    let parts = rest.split_once('"').unwrap().0.split('.');
    let oldest: Vec<u32> = parts.map(|part| part.parse().unwrap()).collect();
    assert!(oldest >= vec![0, 6, 3], "{oldest:?}");
}
