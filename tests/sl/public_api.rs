//! Compiles SL's source here, outside the crate, where only the public API is in reach.

#[path = "../../src/sl/mod.rs"]
#[allow(dead_code, unreachable_pub, unused_imports, reason = "SL's own API is private here")]
mod outside;

use tuber::{Engine, Source};

use crate::output::Output;

#[test]
fn sl_needs_only_the_public_api() {
    let text = r#"function main() { o = new(); o.n = 6; return eval("sl", "function main() { return 7; }") * o.n; }"#;
    let mut engine = Engine::default();
    let output = Output::of(&mut engine);
    outside::run(&mut engine, &outside::parse(&Source::new("outside.sl", text)).unwrap()).unwrap();
    assert_eq!(output.take(), "42\n");
}
