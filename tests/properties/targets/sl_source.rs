//! Any bytes as SL source.

use std::io::Cursor;
use std::time::{Duration, Instant};

use tuber::{Engine, Error, ErrorKind, Options, Source, Tier, sl};

use super::output::Output;

const SHORT_SOURCE_BYTES: usize = 1000;

/// Any bytes parse or fail cleanly. What parses runs under limits, the same in both tiers unless
/// it reaches one, and leaves its engine usable. Returns whether it parsed.
pub fn sl_source(bytes: &[u8]) -> bool {
    let program = match Source::decode("input.sl", bytes).and_then(|source| sl::parse(&source)) {
        Ok(program) => program,
        Err(error) => {
            assert!(matches!(error.kind(), ErrorKind::Syntax | ErrorKind::Definition), "{error:?}");
            assert!(error.location().is_some() && error.report().starts_with(error.message()));
            return false;
        }
    };
    let run = |tier| {
        let limits =
            Options::default().max_heap_bytes(1 << 20).max_call_depth(200).max_integer_bits(4096);
        let mut engine = Engine::new(&limits.tier(tier).meter_polls(bytes.len().is_multiple_of(2)));
        let output = Output::of(&mut engine);
        engine.grant_input(Cursor::new("a line\n"));
        engine.set_deadline(Instant::now() + Duration::from_millis(20));
        let error = sl::run(&mut engine, &program).err();
        engine.set_deadline(None);
        // One pass through a function is as long as the source makes it, and `eval` can make that longer.
        if bytes.len() <= SHORT_SOURCE_BYTES && !mentions(bytes, &[b"eval", b"defineFunction"]) {
            super::polls::check(&engine.stats()).unwrap();
        }
        assert_usable(&mut engine);
        match error.as_ref().map(Error::kind) {
            Some(ErrorKind::Limit(_)) => None,
            Some(ErrorKind::Panic | ErrorKind::Usage) => panic!("{error:?}"),
            _ => Some((output.take(), error.map(|it| it.report()))),
        }
    };
    // A hook can reach a limit behind another error, and compiled code may hide dead locals.
    let may_differ = mentions(bytes, &[b"ShutdownHook", b"stacktrace"]);

    if let (Some(interpreted), Some(compiled), false) =
        (run(Tier::Interpreter), run(Tier::Eager), may_differ)
    {
        assert_eq!(interpreted, compiled);
    }
    true
}

pub(super) fn mentions(source: &[u8], words: &[&[u8]]) -> bool {
    words.iter().any(|word| source.windows(word.len()).any(|it| it == *word))
}

fn assert_usable(engine: &mut Engine) {
    let program =
        sl::parse(&Source::new("after.sl", "function after(n) { return n + 1; }")).unwrap();
    engine.load(&program).unwrap();
    let after = engine.global("after").unwrap();
    assert_eq!(engine.call(&after, &[41.into()]).unwrap().as_int(), Some(42));
}
