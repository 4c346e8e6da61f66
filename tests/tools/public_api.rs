//! Compiles the tools' source here, outside the crate, where only the public API is in reach.

use tuber::{Engine, Source, sl};

#[test]
fn the_tools_need_only_the_public_api() {
    let program = sl::parse(&Source::new("outside.sl", "function main() { mian(); }")).unwrap();
    let errors = crate::tools::check(&mut Engine::default(), &program);
    assert_eq!(errors[0].message(), "Undefined function: mian; did you mean `main`?");
}
