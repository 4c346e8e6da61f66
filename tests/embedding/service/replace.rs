//! New versions of a program, and the modules that it can require.

use tuber::{Engine, ErrorKind, Handle, Program, lua};

use super::{assert_fails, engine, engines, parse, text_of};

#[test]
fn a_replacement_leaves_only_the_new_version_and_the_kept_state() {
    let first = "counts, other = {n = 0}, 1; function helper() return 'old' end; string.trim = helper; math.floor = nil
        function f() counts.n = counts.n + 1; return helper() end";
    let second = "counts = {n = 0}; function f() counts.n = counts.n + 1
        return table.concat({counts.n, tostring(helper), tostring(other), tostring(('').trim), math.floor(host()), limit}, ' ') end";
    for (mut engine, turns) in engines(first) {
        engine.define("host", || 1.5);
        engine.set_global("limit", 9).unwrap();
        let function = engine.function::<(), String>("f").unwrap();
        (0..turns).for_each(|_| assert_eq!(function.call(&mut engine, ()).unwrap(), "old"));
        engine.replace(&parse(second), &["counts", "absent"]).unwrap();
        assert_eq!(
            function.call(&mut engine, ()).unwrap(),
            format!("{} nil nil nil 1 9", turns + 1)
        );
        engine.replace(&parse(""), &[]).unwrap();
        assert_fails(function.call(&mut engine, ()), ErrorKind::Usage, "There is no function `f`");
    }
}

#[test]
fn a_version_that_fails_leaves_the_old_one() {
    let mut engine = engine("function f() return ('old'):upper() end");
    let function = engine.function::<(), String>("f").unwrap();
    let outcome = engine
        .replace(&parse("function f() end; added = 1; string.upper = nil; error('no', 0)"), &[]);
    assert_fails(outcome, ErrorKind::Guest, "no");
    assert_eq!(function.call(&mut engine, ()).unwrap(), "OLD");
    assert!(engine.global("added").is_none());
}

#[test]
fn simple_language_loses_its_deleted_helpers() {
    let first = "function helper() { return 1; } function length(x) { return 5; } function host() { return 0; }
        function f() { return helper(); } function held() { return helper; }";
    for mut engine in crate::engines("function f() {}") {
        engine.define("host", || 7);
        engine.load(&crate::parse(first)).unwrap();
        let (function, helper) = (
            engine.function::<(), i64>("f").unwrap(),
            engine.function::<(), i64>("helper").unwrap(),
        );
        let held: Handle = engine.function("held").unwrap().call(&mut engine, ()).unwrap();
        (0..crate::HOT).for_each(|_| assert_eq!(function.call(&mut engine, ()).unwrap(), 1));
        engine.replace(&crate::parse("function f() { return helper(); }"), &[]).unwrap();
        assert!(
            function
                .call(&mut engine, ())
                .unwrap_err()
                .message()
                .starts_with("Undefined function: helper")
        );
        assert_fails(
            helper.call(&mut engine, ()),
            ErrorKind::Usage,
            "There is no function `helper`",
        );
        assert_fails(
            engine.call(&held, &[]),
            ErrorKind::Guest,
            "The function is not in the present version of the program",
        );
        engine.replace(&crate::parse(r#"function f() { return length("ab") + host(); } function helper() { return 3; }"#), &[]).unwrap();
        assert_eq!([&function, &helper].map(|it| it.call(&mut engine, ()).unwrap()), [9, 3]);
    }
}

#[test]
fn versions_with_new_names_take_no_more_memory() {
    let versions: [fn(usize) -> Program; 2] = [
        |version| {
            parse(
                &(0..50)
                    .map(|n| format!("function f{version}_{n}() return {n} end f{version}_{n}() "))
                    .collect::<String>(),
            )
        },
        |version| {
            crate::parse(
                &(0..50)
                    .map(|n| format!("function f{version}_{n}() {{ return {n}; }}"))
                    .collect::<String>(),
            )
        },
    ];
    for version in versions {
        let mut engine = Engine::default();
        let mut held_after = |range: std::ops::Range<usize>| {
            crate::allocations::net_bytes(|| {
                range.for_each(|number| _ = engine.replace(&version(number), &[]).unwrap());
                engine.collect_garbage();
            })
        };
        held_after(0..400);
        let growth = held_after(400..800);
        assert!(growth < 400 * 500, "{growth} bytes");
    }
}

#[test]
fn the_host_decides_what_require_finds() {
    let mut engine = Engine::default();
    lua::set_resolver(&mut engine, |name| match name {
        "a.b" => Ok(Some(parse("loads = (loads or 0) + 1; return {name = ...}"))),
        "down" => Err(tuber::Error::host("the store is down")),
        "other" => Ok(Some(crate::parse("function f() {}"))),
        _ => Ok(None),
    });
    assert_eq!(
        text_of(&mut engine, "return require('a.b').name .. require('a.b').name .. loads"),
        "a.ba.b1"
    );
    assert_fails(
        engine.load(&parse("require('c')")),
        ErrorKind::Guest,
        "test.lua:1: module 'c' not found",
    );
    assert_fails(engine.load(&parse("require('down')")), ErrorKind::Host, "the store is down");
    assert_fails(
        engine.load(&parse("require('other')")),
        ErrorKind::Usage,
        "A module must be a program from `lua::parse`",
    );
    engine.replace(&parse("require('a.b')"), &["loads"]).unwrap();
    assert_eq!(text_of(&mut engine, "return tostring(package.loaded['a.b'].name)"), "a.b");
}

const SHARED: &str = "
    local Point = {}; Point.__index = Point
    function Point:text() return ('p%s'):format(tostring(self.x)):upper() end
    local calls = 0
    return setmetatable({limits = {1, 2, deep = {x = 1}}, Point = Point,
        point = function(x) calls = calls + 1; return setmetatable({x = math.floor(x) + host()}, Point) end,
        calls = function() return calls end}, {__call = function(self) return self.limits[2] end})";

fn sharing() -> Engine {
    let mut engine = Engine::default();
    engine.define("host", || 1);
    lua::share(&mut engine, "m", &parse(SHARED)).unwrap();
    lua::share(&mut engine, "n", &parse("return require('m').limits")).unwrap();
    engine
}

#[test]
fn a_shared_module_reads_as_a_table_in_every_version() {
    let code = "local m, keys = require('m'), 0; for _ in pairs(m.limits) do keys = keys + 1 end
        return m.point(2.5):text() .. #m.limits .. keys .. m() .. table.concat(require('n')) .. m.calls()";
    let mut engine = sharing();
    assert_eq!(text_of(&mut engine, code), "P3232121");
    engine.replace(&parse(""), &[]).unwrap();
    assert_eq!(text_of(&mut engine, code), "P3232122");
}

#[test]
fn no_guest_alters_a_shared_module() {
    for attempt in [
        "m.point = nil",
        "m.new = 1",
        "m.limits.deep.x = 2",
        "rawset(m, 'point', 1)",
        "table.insert(m.limits, 3)",
        "for _, it in pairs(m.limits) do if type(it) == 'table' then it.x = 2 end end",
        "getmetatable(m.point(1)).text = nil",
        "getmetatable('').__index = nil",
    ] {
        let outcome = sharing().load(&parse(&format!("local m = require('m'); {attempt}")));
        assert!(
            outcome.unwrap_err().message().ends_with("attempt to change a shared module"),
            "{attempt}"
        );
    }
    let meddling = "string.upper, string.format, math.floor, tostring, host, package.loaded.m = nil
        function string.twice(s) return s .. s end
        return require('m').point(1):text():twice()";
    let mut engine = sharing();
    assert_eq!(text_of(&mut engine, meddling), "P2P2");
    engine.replace(&parse(""), &[]).unwrap();
    assert_eq!(text_of(&mut engine, meddling), "P2P2");
}

#[test]
fn a_finalizer_that_is_due_waits_for_the_new_library() {
    let mut engine =
        super::engine("seen = {}; setmetatable({}, {__gc = function() seen[1] = 'ran' end})");
    engine.collect_garbage();
    engine.replace(&super::parse("function f() return seen[1] end"), &["seen"]).unwrap();
    assert_eq!(engine.function::<(), String>("f").unwrap().call(&mut engine, ()).unwrap(), "ran");
}
