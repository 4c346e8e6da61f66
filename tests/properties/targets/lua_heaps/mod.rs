//! Lua that keeps moving values between holders of every kind, while the collector marks in steps.
//!
//! Each value has one holder, so one that moves to a marked holder with no barrier is lost. The input
//! picks the size of a step, and so where marking stops. In a debug build the collector's own verifier
//! finds such a loss when marking ends; in any build the output differs from that of a calm engine.

use std::fmt::Write;

use tuber::{Engine, Options, Source, Stats, Tier, lua};

use super::choices::Choices;
use super::output::Output;

const PRELUDE: &str = include_str!("prelude.lua");

/// How to read a place, and how to store `@` in it. `#` stands for its number.
const PLACES: [(&str, &str); 15] = [
    ("records[#].value", "records[#].value = @"),
    ("records[#].value", "records[#] = { value = @ }"),
    ("wide[#].last", "wide[#].last = @"),
    ("short[#]", "short[#] = @"),
    ("carded[70 * #]", "carded[70 * #] = @"),
    ("weak_carded[70 * #]", "weak_carded[70 * #] = @"),
    ("sparse[-1000 * #]", "sparse[-1000 * #] = @"),
    ("named[names[#]]", "named[names[#]] = @"),
    ("keyed[keys[#]]", "keyed[keys[#]] = @"),
    ("ephemerons[keys[#]]", "ephemerons[keys[#]] = @"),
    ("getmetatable(classed[#])[1]", "setmetatable(classed[#], { @ })"),
    ("next(sets[#])", "replace_key(sets[#], @)"),
    ("getters[#]()", "setters[#](@)"),
    ("keepers[#]()", "keepers[#](@)"),
    ("queue[tickets[#]]", "enqueue(#, @)"),
];

/// What else a turn may do with the value `v` of its first place.
const EXTRAS: [&str; 10] = [
    "",
    "add(v)",
    "v = fresh()",
    "if turn % 3 == 0 then bury(v) v = fresh() end",
    "if cache[i] then weigh(cache[i]) end cache[i] = v",
    "cache[v] = v assert(cache[v] == v)",
    "modes.__mode = ({ 'k', 'v', 'kv' })[turn // 9 % 5] fickle[i] = v for _, it in pairs(fickle) do weigh(it) end",
    "if turn % 5 == 0 then stamp(turn // 5 % COUNT + 1, turn // 5) end",
    "short[#short + 1] = v",
    "if turn % 97 == 0 then collectgarbage() end",
];

fn program(choices: &mut Choices<'_>) -> String {
    let mut text = format!("local COUNT <const> = {}\n{PRELUDE}", choices.pick(&[3, 8, 21]));
    writeln!(text, "for turn = 1, {} do", choices.pick(&[100, 250, 500])).unwrap();
    for _ in 0..=choices.below(6) {
        let [(read_i, write_i), (read_j, write_j)] = ["i", "j"].map(|number| {
            let (read, write) = choices.pick(&PLACES);
            (read.replace('#', number), write.replace('#', number))
        });
        let (stride, offset, extra) = (choices.below(7), choices.below(21), choices.pick(&EXTRAS));
        let (write_i, write_j) = (write_i.replace('@', "w"), write_j.replace('@', "v"));
        writeln!(
            text,
            "  do\n    local i, j = turn % COUNT + 1, (turn * {stride} + {offset}) % COUNT + 1"
        )
        .unwrap();
        writeln!(text, "    local v, w = {read_i}, {read_j}\n    {extra}").unwrap();
        writeln!(text, "    {write_i}\n    {write_j}\n  end").unwrap();
    }
    text += "  fresh()\nend\nfor i = 1, COUNT do\n";
    for (read, _) in PLACES {
        writeln!(text, "  add({})", read.replace('#', "i")).unwrap();
    }
    text + "end\nfinish()\n"
}

/// Returns what the engine under stress did.
pub fn lua_heaps(bytes: &[u8]) -> Stats {
    let mut choices = Choices(bytes);
    let stressed = Options::default()
        .marking_stress(choices.pick(&[30, 70, 150]) + choices.below(64) as u32)
        .gc_stress(choices.pick(&[0, 1, 7, 40]))
        .tier(choices.pick(&[Tier::Eager, Tier::Eager, Tier::Interpreter]));
    let text = program(&mut choices);
    let program = lua::parse(&Source::new("heap.lua", &*text))
        .unwrap_or_else(|error| panic!("{text}\n{error:?}"));
    let run = |options: &Options| {
        let mut engine = Engine::new(options);
        let output = Output::of(&mut engine);
        engine.load(&program).unwrap_or_else(|error| panic!("{text}\n{error:?}\nwith {options:?}"));
        (output.take(), engine.stats())
    };
    let ((expected, _), (actual, stats)) =
        (run(&Options::default().tier(Tier::Interpreter)), run(&stressed));
    assert!(
        !expected.is_empty() && expected == actual,
        "{text}\n{expected}{actual}with {stressed:?}"
    );
    stats
}
