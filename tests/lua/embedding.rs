//! What passes between a host and Lua, and what a guest can reach.

use tuber::lua::{self, Grants};
use tuber::{Engine, ErrorKind, Function, HostType, Members};

use crate::run;

fn with(grants: Grants) -> Engine {
    let mut engine = Engine::default();
    lua::open(&mut engine, grants).unwrap();
    engine
}

/// Hooks reach only a chunk that is loaded, not one that is parsed.
fn printed_with_hooks(text: &str) -> String {
    let mut engine = with(Grants::default().hooks());
    let output = crate::Output::of(&mut engine);
    engine
        .as_one_call(|caller| {
            lua::load(caller, "=t", text.as_bytes()).and_then(|chunk| caller.call(&chunk, &[]))
        })
        .unwrap();
    output.take()
}

#[test]
fn a_guest_reaches_nothing_until_it_is_granted() {
    let text = r#"
        print(io.open("Cargo.toml"))
        print(loadfile("Cargo.toml"))
        print(os.remove("absent"))
        print(os.rename("absent", "other"))
        print(io.tmpfile())
        print((pcall(os.tmpname)), (pcall(io.lines, "Cargo.toml")), (pcall(require, "lfs")), (pcall(require, "debug")))
        print(package.searchpath("Cargo", "?.toml"))
        print(os.execute(), os.execute("true"))
        print(io.popen("true"))
        print(os.getenv("PATH"), debug, io.read())
        print(select(2, pcall(os.time)), (pcall(os.clock)), (pcall(os.date)), os.date("%H %Z", 0))"#;
    let expected = "\
        nil\tCargo.toml: the host has not granted files\t1\n\
        nil\tcannot open Cargo.toml: the host has not granted files\n\
        nil\tabsent: the host has not granted files\t1\n\
        nil\tthe host has not granted files\t1\n\
        nil\tthe host has not granted files\t1\n\
        false\tfalse\tfalse\tfalse\n\
        nil\tno file 'Cargo.toml'\n\
        false\tnil\tthe host has not granted processes\t1\n\
        nil\ttrue: the host has not granted processes\t1\n\
        nil\tnil\tnil\n\
        the host has not granted a clock\tfalse\tfalse\t00 UTC\n";
    assert_eq!(run(&mut Engine::default(), text).unwrap(), expected);
}

#[test]
fn each_grant_gives_only_its_own() {
    let text = r#"print(io.open("Cargo.toml") ~= nil, os.execute(), os.getenv("PATH") ~= nil, debug ~= nil)"#;
    let none = Grants::default();
    for (index, grants) in
        [none.files(), none.processes(), none.environment(), none.debug()].into_iter().enumerate()
    {
        let expected = [0, 1, 2, 3].map(|granted| (granted == index).to_string()).join("\t");
        assert_eq!(run(&mut with(grants), text).unwrap().trim_end(), expected);
    }
}

#[test]
fn grants_cannot_come_after_a_program() {
    let mut engine = Engine::default();
    run(&mut engine, "").unwrap();
    assert_eq!(lua::open(&mut engine, Grants::all()).unwrap_err().kind(), ErrorKind::Usage);
}

#[test]
fn hooks_and_locals_name_the_flag_that_they_need() {
    let text = r#"
        local lines, secret = {}, 7
        debug.sethook(function(_, line) lines[#lines + 1] = line end, "l")
        for _ = 1, 2 do
          secret = secret * 2
        end
        debug.sethook()
        print(table.concat(lines, " "), debug.getlocal(1, 2))"#;
    assert_eq!(printed_with_hooks(text), "4 5 4 5 4 7\tsecret\t28\n");
    for text in [text, "debug.getlocal(1, 1)"] {
        assert!(
            run(&mut with(Grants::default().debug()), text)
                .unwrap_err()
                .message()
                .contains("--debug")
        );
    }
}

#[test]
fn a_local_that_is_set_in_one_coroutine_changes_in_no_other() {
    // So many callees keep the call that yields from being inlined.
    let text = r#"
        local function poke(on) if on then debug.setlocal(3, 1, "poked") end end
        local callees = {}
        for i = 1, 12 do
          callees[i] = load("local poke = ... return function(on) poke(on) coroutine.yield() end")(poke)
        end
        local pokes, leaves = false, 0
        local function same(x, i)
          callees[i % 12 + 1](pokes)
          if leaves == 1 then leaves = 1.5 end
          return x
        end
        local function new(name)
          return coroutine.wrap(function()
            for i = 1, math.huge do
              if same(i, i) ~= i then print(name, i) end
            end
          end)
        end
        local poked, other = new("poked"), new("other")
        local function drive(coroutine) return (coroutine()) end
        for i = 1, 30001 do
          pokes = i % 10000 == 0
          drive(poked)
          pokes, leaves = false, i % 10000 == 0 and 1 or 0
          drive(other)
          leaves = 0
        end"#;
    assert_eq!(printed_with_hooks(text), "poked\t10000\npoked\t20000\npoked\t30000\n");
}

#[test]
fn the_hosts_functions_are_globals_and_its_sequences_start_at_one() {
    let mut engine = Engine::default();
    engine.define("before", |numbers: Vec<i64>| numbers.into_iter().rev().collect::<Vec<_>>());
    run(&mut engine, "function ends(t) t = before(t) return t[1] * after() + t[#t], 'ignored' end")
        .unwrap();
    engine.define("after", || 10);
    let ends: Function<(Vec<i64>,), i64> = engine.function("ends").unwrap();
    assert_eq!(ends.call(&mut engine, (vec![2, 3, 4],)).unwrap(), 42);
    run(&mut engine, "function ends() return math.maxinteger end").unwrap();
    assert_eq!(ends.call(&mut engine, (Vec::new(),)).unwrap(), i64::MAX);
}

struct Order {
    amount: i64,
}

impl HostType for Order {
    fn describe(members: &mut Members<Self>) {
        members
            .field("amount", |order| &order.amount)
            .method("share", |order: &Self, parts: i64| order.amount / parts);
    }
}

#[test]
fn a_hosts_value_has_fields_and_methods_and_cannot_be_changed() {
    let mut engine = Engine::default();
    let text = "function rule(order)
        assert(type(order) == 'userdata' and order.absent == nil and not pcall(function() order.amount = 1 end))
        return order.amount + order:share(2) + order.share(4) + select(2, pcall(order.share, 8))
    end";
    run(&mut engine, text).unwrap();
    let rule: Function<(&Order,), i64> = engine.function("rule").unwrap();
    for amount in (1..3000).map(|n| 8 * n) {
        assert_eq!(rule.call(&mut engine, (&Order { amount },)).unwrap(), amount * 15 / 8);
    }
}

#[test]
fn a_guest_can_catch_the_hosts_error_and_otherwise_the_host_gets_it_back() {
    let mut engine = Engine::default();
    engine.define("port", |text: &str| text.parse::<u16>());
    assert_eq!(
        run(&mut engine, "print(pcall(function() port('x') end))").unwrap(),
        "false\ttest.lua:1: invalid digit found in string\n"
    );
    assert!(
        run(&mut engine, "port('x')")
            .unwrap_err()
            .host_error::<std::num::ParseIntError>()
            .is_some()
    );
}

#[test]
fn an_error_has_its_value_and_its_place() {
    let mut engine = Engine::default();
    let error = run(&mut engine, "\nerror({code = 42})").unwrap_err();
    assert_eq!(
        (error.message(), error.location().unwrap().line()),
        ("(error object is a table value)", 2)
    );
    let code = engine
        .scope(|cx| cx.get(cx.value(error.thrown()?).ok()?, cx.symbol("code").ok()?)?.as_int());
    assert_eq!(code, Some(42));
    assert_eq!(run(&mut engine, "pcall(os.exit, 3)").unwrap_err().kind(), ErrorKind::Exit(3));
}

#[test]
fn an_engine_with_suspended_coroutines_moves_to_another_thread() {
    let mut engine = Engine::default();
    let text = "count = coroutine.wrap(function() for i = 1, 1e9 do coroutine.yield(i) end end) for _ = 1, 9999 do count() end";
    run(&mut engine, text).unwrap();
    assert_eq!(
        std::thread::spawn(move || run(&mut engine, "print(count())").unwrap()).join().unwrap(),
        "10000\n"
    );
}

#[test]
fn closing_runs_the_finalizers_that_are_left() {
    let mut engine = Engine::default();
    run(&mut engine, "kept = setmetatable({}, {__gc = function() print('bye') end})").unwrap();
    let output = crate::Output::of(&mut engine);
    engine.as_one_call(lua::close).unwrap();
    assert_eq!(output.take(), "bye\n");
}

#[test]
fn a_function_calls_whatever_has_its_name_now() {
    let text = "
        function first(n)
          if n % 7 == 0 then first, second = second, first end
          if n % 11 == 0 then _G['other' .. n] = { n } end
          return 1
        end
        function second(n)
          if n % 7 == 0 then first, second = second, first end
          return 2
        end
        function remove() first = nil end";
    let program = lua::parse(&tuber::Source::new("t.lua", text)).unwrap();
    let [mut engine, mut other] = [(); 2].map(|()| Engine::default());
    engine.load(&program).unwrap();
    other.load(&program).unwrap();
    let [first, second] =
        ["first", "second"].map(|name| engine.function::<(i64,), i64>(name).unwrap());
    for n in 1..5000 {
        let expected = 1 + (n - 1) / 7 % 2;
        assert_eq!(first.call(&mut engine, (n,)).unwrap(), expected);
        if n % 100 == 0 {
            assert_eq!(second.call(&mut engine, (1,)).unwrap(), 2 - n / 7 % 2);
            assert!(first.call(&mut other, (1,)).is_err());
        } else if n % 333 == 0 {
            engine.collect_garbage();
        }
    }
    engine.function::<(), ()>("remove").unwrap().call(&mut engine, ()).unwrap();
    assert_eq!(
        first.call(&mut engine, (1,)).unwrap_err().message(),
        "There is no function `first`"
    );
}

#[test]
fn a_function_calls_what_the_host_has_defined_last() {
    let mut engine = with(Grants::default());
    engine.define("rate", || 0);
    let rate = engine.function::<(), i64>("rate").unwrap();
    for version in 1..20_i64 {
        assert_eq!(rate.call(&mut engine, ()).unwrap(), version - 1);
        engine.define("rate", move || version);
    }
}
