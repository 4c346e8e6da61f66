//! Makes engines with a program in them.

use tuber::{Engine, Options, Source, Tier, sl};

pub(crate) fn engine(tier: Tier, code: &str) -> Engine {
    let mut engine = Engine::new(&Options::default().tier(tier));
    engine.load(&sl::parse(&Source::new("test.sl", code)).unwrap()).unwrap();
    engine
}
