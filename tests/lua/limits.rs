//! No program can catch or outlast the limits on time and memory.

use std::time::Duration;

use tuber::{Engine, ErrorKind, Limit, Options, Tier};

use crate::run;

#[test]
fn runaway_programs_are_stopped_and_leave_their_engine_usable() {
    for path in crate::files_in("tests/lua/runaway") {
        for &tier in Tier::ALL {
            let mut engine = Engine::new(&Options::default().tier(tier).max_heap_bytes(8 << 20));
            engine.set_timeout(Duration::from_millis(50));
            let error = run(&mut engine, &std::fs::read_to_string(&path).unwrap()).unwrap_err();
            assert!(
                matches!(error.kind(), ErrorKind::Limit(Limit::Time | Limit::Heap)),
                "{}: {error:?}",
                path.display()
            );
            // The guest's finalizers may still run, and be stopped again.
            if !path.to_string_lossy().contains("finalizer") {
                engine.set_timeout(None);
                assert_eq!(run(&mut engine, "print(6 * 7)").unwrap(), "42\n", "{}", path.display());
            }
        }
    }
}

#[test]
fn a_stack_overflow_is_the_guests_to_catch_and_otherwise_a_limit() {
    let mut engine = Engine::new(&Options::default().max_call_depth(100));
    assert_eq!(
        run(&mut engine, "function f() f() end print(pcall(f))").unwrap(),
        "false\ttest.lua:1: stack overflow\n"
    );
    assert_eq!(run(&mut engine, "f()").unwrap_err().kind(), ErrorKind::Limit(Limit::CallDepth));
}

#[test]
fn a_suspended_coroutine_takes_less_than_a_kilobyte() {
    let text = "local all = {}
        for i = 1, 20000 do all[i] = coroutine.wrap(function(n) while true do n = coroutine.yield(n) end end) all[i](i) end
        print(#all)";
    assert_eq!(
        run(&mut Engine::new(&Options::default().max_heap_bytes(20_000_000)), text).unwrap(),
        "20000\n"
    );
}

#[test]
fn a_full_heap_still_gets_the_parts_of_the_library_that_it_lacks() {
    let mut engine = Engine::new(&Options::default().max_heap_bytes(1 << 20));
    let fill = "function fill() all = {next = all} end";
    run(&mut engine, fill).unwrap();
    let fill = engine.function::<(), ()>("fill").unwrap();
    while fill.call(&mut engine, ()).is_ok() {}
    assert_eq!(run(&mut engine, "print(('a'):upper(), math.abs(-1))").unwrap(), "A\t1\n");
}

#[test]
fn a_joined_string_is_not_copied_for_a_loop_that_does_not_read_it() {
    let text =
        "local function sum(s, n) local h = 0 for _ = 1, n do h = h + s:byte(1) end return h end
        local flat, kept = ('a'):rep(100), {}
        for _ = 1, 3000 do sum(flat, 20) end
        for i = 1, 8 do
          kept[i] = ('x'):rep(1024)
          for _ = 1, 12 do kept[i] = kept[i] .. kept[i] end
          sum(kept[i], 0)
        end
        print(#kept)";
    for &tier in Tier::ALL {
        let mut engine = Engine::new(&Options::default().tier(tier).max_heap_bytes(16 << 20));
        engine.targets().set_option("BackgroundCompilation", "false").unwrap();
        assert_eq!(run(&mut engine, text).unwrap(), "8\n");
    }
}

#[test]
fn caches_hold_no_memory_that_the_guest_needs() {
    // The call has a case for each chunk, and each chunk one for its environment.
    let text = "
        local function once() return load('return #big', '=size', 't', {big = ('x'):rep(2000000)})() end
        for _ = 1, 8 do
          for _ = 1, 300 do load('return #big', '=size', 't') end
          for _ = 1, 6 do assert(once() == 2000000) end
          assert(#('y'):rep(2800000) == 2800000)
        end";
    for &tier in Tier::ALL {
        let options = Options::default().tier(tier).max_heap_bytes(8 << 20);
        assert_eq!(run(&mut Engine::new(&options), text).unwrap(), "");
    }
}

#[test]
fn loading_a_text_burns_the_same_fuel_each_time() {
    let mut engine = Engine::new(&Options::default().fuel(1_000_000));
    run(&mut engine, "function once() return load('return 1 + ...')(1) end").unwrap();
    let once = engine.function::<(), i64>("once").unwrap();
    let burned: Vec<_> = (0..300)
        .map(|_| {
            assert_eq!(once.call(&mut engine, ()).unwrap(), 2);
            engine.fuel_used()
        })
        .collect();
    assert_eq!(burned, [burned[0]; 300]);
}

#[test]
fn unpacking_from_a_huge_key_burns_its_fuel_once() {
    let mut engine = Engine::new(&Options::default().fuel(1_000_000));
    let text = "local proxy = setmetatable({}, {__index = {}})
        function plain(first) table.unpack({}, first, first + 3999) end
        function general(first) table.unpack(proxy, first, first + 3999) end";
    run(&mut engine, text).unwrap();
    let [plain, general] = ["plain", "general"].map(|name| {
        engine.function::<(i64,), ()>(name).unwrap().call(&mut engine, (1 << 40,)).unwrap();
        engine.fuel_used().unwrap()
    });
    assert!(plain.abs_diff(general) < 10, "{plain} and {general}");
}

#[test]
fn a_chunk_of_data_takes_about_as_much_memory_as_the_table_that_it_makes() {
    let text = "
        local text = 'return {' .. ('{id = 1, name = \"a\", tags = {1.5, true}},'):rep(2000) .. '}'
        local function bytes() collectgarbage() return collectgarbage 'count' * 1024 end
        local before = bytes()
        local chunk = load(text)
        local data = chunk()
        print(#data, (bytes() - before) / #data < 400)";
    assert_eq!(run(&mut Engine::default(), text).unwrap(), "2000\ttrue\n");
}
