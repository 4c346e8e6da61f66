//! Any bytes as Lua source, as a pattern, as a format or as a dump.

use std::io::Cursor;
use std::time::{Duration, Instant};

use tuber::lua::{self, Grants};
use tuber::{Engine, ErrorKind, Options, Source, Tier};

use super::output::Output;
use super::sl_source::mentions;

/// Gives the input's lines to the functions that read a small language of their own.
const TEXT_USER: &str = r#"
    local a, b, c = input:match("^([^\n]*)\n?([^\n]*)\n?(.*)$")
    local number, dump = tonumber(c) or #c, string.dump(load("return 1"))
    print(pcall(string.find, b, a, number))
    print(pcall(string.gsub, b, a, c))
    print(pcall(string.gsub, b, a, function(...) return select('#', ...) end))
    print(pcall(function() for first in b:gmatch(a) do print(first) end end))
    print(pcall(string.format, a, number, b, number, c))
    print(pcall(string.pack, a, number, b, number, c))
    print(pcall(string.unpack, a, b .. c))
    print(pcall(string.packsize, a))
    print(pcall(os.date, a, number))
    print(pcall(utf8.codepoint, a, 1, number, #b % 2 == 0))
    print(pcall(utf8.offset, a, number))
    print(load(dump:sub(1, #a) .. b .. dump:sub(#a + #b + 1)))"#;

/// Any bytes parse or fail cleanly. What parses runs under limits, the same in both tiers unless it
/// reaches one, and leaves its engine usable. Other bytes are the data of [`TEXT_USER`]. Returns whether
/// they parsed.
pub fn lua_source(bytes: &[u8]) -> bool {
    let parsed = lua::parse_file("input.lua", bytes).inspect_err(|error| {
        assert!(matches!(error.kind(), ErrorKind::Syntax | ErrorKind::Definition), "{error:?}");
        assert!(error.report().starts_with(error.message()));
    });
    let run = |tier| {
        let mut engine =
            Engine::new(&Options::default().max_heap_bytes(4 << 20).max_call_depth(200).tier(tier));
        let output = Output::of(&mut engine);
        engine.grant_input(Cursor::new("a line\n12\n"));
        let grants = if mentions(bytes, &[b"hook", b"etlocal"]) {
            Grants::default().hooks()
        } else {
            Grants::default().debug()
        };
        lua::open(&mut engine, grants).unwrap();
        let globals = engine.global("_G").unwrap();
        engine
            .scope(|cx| cx.set(cx.value(&globals)?, cx.symbol("input")?, cx.byte_string(bytes)?))
            .unwrap();
        engine.set_deadline(Instant::now() + Duration::from_millis(50));
        let outcome = engine.as_one_call(|caller| {
            let chunk = lua::load(
                caller,
                "=input",
                if parsed.is_ok() { bytes } else { TEXT_USER.as_bytes() },
            )?;
            caller.call(&chunk, &[]).and_then(|_| lua::close(caller))
        });
        // These can leave behind code that runs in any later call.
        if !mentions(bytes, &[b"__gc", b"hook"]) {
            engine.set_deadline(None);
            let after = lua::parse(&Source::new("after.lua", "local n = 41 return n + 1")).unwrap();
            assert_eq!(engine.load(&after).unwrap().as_int(), Some(42));
        }
        match outcome.as_ref().map_err(tuber::Error::kind) {
            Err(ErrorKind::Limit(_)) => None,
            Err(ErrorKind::Panic | ErrorKind::Usage) => panic!("{outcome:?}"),
            _ => Some((output.take_bytes(), outcome.map_err(|error| error.report()))),
        }
    };
    let interpreted = run(Tier::Interpreter);
    let may_differ = mentions(bytes, &[b"random", b"collectgarbage", b"__gc", b"__mode", b"debug"]);
    if parsed.is_ok()
        && let (Some(interpreted), Some(compiled), false) =
            (interpreted, run(Tier::Eager), may_differ)
    {
        // The sign of a NaN depends on the order of an operation's operands, which the compiler may swap.
        let unsigned = |(output, outcome): (Vec<u8>, _)| {
            (String::from_utf8_lossy(&output).replace("-nan", "nan"), outcome)
        };
        assert_eq!(unsigned(interpreted), unsigned(compiled));
    }
    parsed.is_ok()
}
