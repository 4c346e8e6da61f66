//! The programs in `programs/`, which check themselves.

use tuber::lua::{self, Grants};
use tuber::{Engine, Options, Tier};

fn all_pass(options: &Options, grants: Grants) {
    for path in crate::files_in("tests/lua/programs") {
        let mut engine = Engine::new(&options.clone().max_call_depth(200));
        engine.set_timeout(std::time::Duration::from_secs(100));
        lua::open(&mut engine, grants).unwrap();
        let outcome = engine.as_one_call(|caller| {
            let chunk =
                lua::load(caller, &format!("@{}", path.display()), &std::fs::read(&path).unwrap())?;
            lua::call_traced(caller, &chunk, &[])
        });
        outcome.unwrap_or_else(|error| panic!("{}: {error}\nwith {options:?}", path.display()));
    }
}

#[test]
fn in_every_tier() {
    for &tier in Tier::ALL {
        all_pass(&Options::default().tier(tier), Grants::default().debug());
    }
}

#[test]
fn when_guards_fail() {
    all_pass(&Options::default().tier(Tier::Eager).guard_stress(7), Grants::default().debug());
}

#[test]
fn when_collections_are_frequent() {
    all_pass(&Options::default().tier(Tier::Eager).gc_stress(13), Grants::default().debug());
}

#[test]
fn when_translated_for_hooks() {
    all_pass(&Options::default().tier(Tier::Eager), Grants::default().hooks());
}

#[test]
fn yields_and_errors_cross_the_stack_segments_of_a_deep_recursion() {
    let text = "
        local function down(n, bottom)
          if n == 0 then return bottom() end
          local one = {1}
          return down(n - 1, bottom) + one[1]
        end
        for _ = 1, 2 do
          local task = coroutine.wrap(function()
            return down(40000, function() return coroutine.yield(1) + coroutine.yield(2) end)
          end)
          print(task(), down(30000, function() collectgarbage() return task(10) end), task(20))
          print(pcall(down, 40000, function() error('deep', 0) end))
        end";
    let test = move || {
        for &tier in Tier::ALL {
            let printed = crate::run(&mut Engine::new(&Options::default().tier(tier)), text);
            assert_eq!(printed.unwrap(), "1\t30002\t40030\nfalse\tdeep\n".repeat(2));
        }
    };
    std::thread::Builder::new().stack_size(1 << 20).spawn(test).unwrap().join().unwrap();
}

#[test]
fn code_lasts_where_one_read_flattens_a_string_for_the_next() {
    for string in ["long .. i", "nearly_due(long:sub(i % 9 + 2))"] {
        let text = format!(
            "local long, sum = ('a'):rep(2000), 0
             -- The fourth read of such a slice copies it.
             local function nearly_due(s) s:byte(1) s:byte(2) s:byte(3) return s end
             -- With a constant end, its loop would be unrolled.
             local function read(s)
               for at = 100, 104 + sum // (1 << 40), 2 do sum = sum + s:byte(at) + s:byte(at + 1) end
             end
             for i = 1, 20000 do read({string}) end
             print(sum)"
        );
        let mut engine = Engine::default();
        engine.targets().set_option("BackgroundCompilation", "false").unwrap();
        assert_eq!(crate::run(&mut engine, &text).unwrap(), "11640000\n");
        // The bet that the string is flat before the loop is lost once in `read`, and once where that is inlined.
        assert_eq!(engine.stats().invalidations(), 2);
    }
}

#[test]
fn code_from_before_the_first_finalizer_or_weak_table_can_wait_for_it() {
    for observer in ["{}, {__gc = function() state[1] = nil end}", "state, {__mode = 'v'}"] {
        let text = format!(
            "local state = {{{{}}}}
             local function wait(limit)
               local turns = 0
               while state[1] and turns ~= limit do local _ = {{}} turns = turns + 1 end
             end
             for _ = 1, 3000 do wait(100) end
             setmetatable({observer})
             wait(-1)
             print(state[1])"
        );
        let mut engine = Engine::default();
        engine.set_timeout(std::time::Duration::from_secs(60));
        engine.targets().set_option("BackgroundCompilation", "false").unwrap();
        assert_eq!(crate::run(&mut engine, &text).unwrap(), "nil\n");
    }
}

#[test]
fn a_table_is_weak_however_its_metatable_gets_its_mode() {
    let stores = [
        "metatable.__mode = 'k'",
        "set({}, {}, 1) set(metatable, '__mode', 'k')",
        "for i = 1, 9 do set({}, 'key' .. i, 1) end set(metatable, ('__MODE'):lower(), 'k')",
        "rawset(metatable, ('__MODE'):lower(), 'k')",
    ];
    for store in stores {
        let text = format!(
            "local function set(t, key, value) t[key] = value end
             local metatable = {{}}
             local weak = setmetatable({{}}, metatable)
             {store};
             (function() weak[{{}}] = 1 end)()
             collectgarbage()
             print(next(weak))"
        );
        assert_eq!(crate::run(&mut Engine::default(), &text).unwrap(), "nil\n", "{store}");
    }
}

#[cfg(compiler)]
#[test]
fn loops_over_floats_give_the_same_when_they_are_vectorized() {
    let (mut engine, (sender, vectorized)) = (Engine::default(), std::sync::mpsc::channel());
    engine.targets().set_option("BackgroundCompilation", "false").unwrap();
    engine.targets().listen_to_code(move |code| {
        if code.loop_location().is_none() && code.graph().contains("Elementwise") {
            sender.send(()).unwrap();
        }
    });
    crate::run(&mut engine, include_str!("kernels.lua")).unwrap();
    // Eight statements fit, and each is compiled for 20 comparisons. `scale` is one more.
    let expected = if is_x86_feature_detected!("avx2") { 8 * 20 + 1 } else { 0 };
    assert_eq!(vectorized.try_iter().count(), expected);
}

#[cfg(compiler)]
#[test]
fn an_error_that_is_often_caught_leaves_the_callers_of_its_catcher_in_machine_code() {
    let text = "
        local function risky(n) if n % 2 == 0 then error(n) end end
        local caught = 0
        for i = 1, 20000 do if not pcall(risky, i) then caught = caught + 1 end end
        print(caught)";
    let mut engine = Engine::default();
    engine.targets().set_option("BackgroundCompilation", "false").unwrap();
    assert_eq!(crate::run(&mut engine, text).unwrap(), "10000\n");
    assert_eq!(engine.stats().osr_entries(), 1);
}

#[cfg(compiler)]
#[test]
fn a_catcher_is_inlined_however_long_it_has_run_if_its_errors_are_rare() {
    let text = "
        local function risky(n) if n % 100 == 0 then error(n) end end
        for i = 1, 100000 do pcall(risky, i) end
        for i = 1, 10000 do pcall(risky, 1) end";
    let (mut engine, (sender, refusals)) = (Engine::default(), std::sync::mpsc::channel());
    engine.targets().set_option("BackgroundCompilation", "false").unwrap();
    engine.targets().set_option("Splitting", "false").unwrap();
    engine.targets().listen(move |event| {
        if event.to_string().contains("inline pcall") {
            sender.send(event.to_string().contains("do not")).unwrap();
        }
    });
    crate::run(&mut engine, text).unwrap();
    assert_eq!(refusals.try_iter().collect::<Vec<_>>(), [false; 2]);
}

#[test]
fn a_case_learns_of_an_index_even_where_its_shape_differs() {
    let text = "
        local function length(list)
          local n = 0
          for _ in ipairs(list) do n = n + 1 end
          return n
        end
        local roomy, full = {tag = 1}, {1}
        roomy[1] = 1
        for _ = 1, 50 do length(roomy) end
        for i = 1, 40000 do length(i % 9 == 0 and full or roomy) end";
    let mut engine = Engine::new(&Options::default().tier(Tier::Eager));
    crate::run(&mut engine, text).unwrap();
    assert!(engine.stats().deoptimizations() < 10, "{:?}", engine.stats());
}

#[test]
fn a_traversal_skips_the_weak_entry_that_a_collection_takes_from_under_it() {
    let text = "
        for _, mode in ipairs {'k', 'v'} do
          local weak = setmetatable({}, {__mode = mode})
          for _ = 1, 40 do
            for i = 1, 80 do weak[mode == 'k' and {} or 'key' .. i] = {} end
            for key in pairs(weak) do assert(key) end
            for i = 1, 80 do weak[mode == 'k' and {} or 'key' .. i] = {} end
            for key, value in pairs(weak) do assert(key and value) end
          end
        end";
    for &tier in Tier::ALL {
        for period in [101, 389, 1009] {
            let options = Options::default().tier(tier).safepoint_stress(period);
            assert_eq!(crate::run(&mut Engine::new(&options), text).unwrap(), "");
        }
    }
}

#[test]
fn the_commonest_operations_have_opcodes_of_their_own() {
    let text = "
        function update(record, ints, floats, i)
          ints[i], floats[i], record.count = ints[i] + 1, floats[i] * 0.5, record.count + #ints
        end
        local record, ints, floats = {count = 0}, {1, 2}, {1.5, 2.5}
        for _ = 1, 100 do update(record, ints, floats, 2) end";
    let mut engine = Engine::new(&Options::default().tier(Tier::Interpreter));
    crate::run(&mut engine, text).unwrap();
    let function = engine.global("update").unwrap();
    let target = engine.targets().of_function(&function).unwrap();
    let dump = engine.targets().target(&target).unwrap().dump();
    assert!(
        dump.contains("runs as LoadIntElement") && dump.contains("runs as LoadElement"),
        "{dump}"
    );
    assert!(!dump.contains("runs as Evaluate"), "{dump}");
}

#[cfg(compiler)]
#[test]
fn a_template_that_is_loaded_for_each_use_is_compiled_once_and_disturbs_no_other_code() {
    let compilations = |uses: u32| {
        let text = format!(
            "local function add(a, b) return a + b end
             for i = 1, {uses} do
               local f, environment = load 'local s = 0 for i = 1, 3000 do s = add(s, x) end return s', {{add = add, x = i}}
               debug.upvaluejoin(f, 1, function() return environment end, 1)
               assert(f() == 3000 * i)
             end"
        );
        let mut engine = Engine::default();
        engine.targets().set_option("BackgroundCompilation", "false").unwrap();
        lua::open(&mut engine, Grants::default().debug()).unwrap();
        crate::run(&mut engine, &text).unwrap();
        engine.stats().compilations()
    };
    assert_eq!(compilations(500), compilations(300));
}

#[test]
fn functions_of_one_text_that_are_all_kept_have_their_own_code() {
    let text = "
        all = {}
        for i = 1, 20 do all[i] = load 'local n = ... return function() return n end'(i) end
        last, other = all[20], all[19]";
    let mut engine = Engine::default();
    crate::run(&mut engine, text).unwrap();
    let [last, other] = ["last", "other"].map(|name| {
        let function = engine.global(name).unwrap();
        engine.targets().of_function(&function).unwrap().id()
    });
    assert_ne!(last, other);
}

#[test]
fn joining_upvalues_reads_nothing_of_code_that_has_outlived_its_functions() {
    // An abandoned cycle has seen the frozen frames, so their code stays for one more collection than its clones.
    let text = "
        local text = [[
          local function get(t) return t.x end
          local a, b = {x = 1}, {y = 1, x = 2}
          local function work()
            while true do coroutine.yield(get(a) + get(b)) end
          end
          return work() + 1]]
        ballast = {} -- So that a cycle takes many steps.
        for i = 1, 100000 do ballast[i] = {i} end
        local function start(round)
          held = coroutine.create(load(text, '=' .. round))
          for _ = 1, 100 do coroutine.resume(held) end
        end
        for round = 1, 30 do
          local f = load('return x', '=' .. round)
          f()
          start(round)
          collectgarbage()
          for _ = 1, round do collectgarbage('step', 64) end
          held = nil
          collectgarbage()
          debug.upvaluejoin(f, 1, load('return _ENV', '=env', 't', {x = round}), 1)
          assert(f() == round)
        end";
    let mut engine = Engine::new(&Options::default().tier(Tier::Eager));
    lua::open(&mut engine, Grants::default().debug()).unwrap();
    assert_eq!(crate::run(&mut engine, text).unwrap(), "");
}

#[cfg(compiler)]
#[test]
fn a_loop_carries_a_global_that_it_was_the_first_to_assign() {
    let text = "for i = 1, 5000 do last, sum = i, (sum or 0) + i end print(last, sum)";
    let (mut engine, (sender, graphs)) = (Engine::default(), std::sync::mpsc::channel());
    engine.targets().set_option("BackgroundCompilation", "false").unwrap();
    engine.targets().listen_to_code(move |code| sender.send(code.graph().to_string()).unwrap());
    let padding: String = (1..=20).map(|index| format!("global{index} = 0 ")).collect();
    assert_eq!(crate::run(&mut engine, &(padding + text)).unwrap(), "5000\t12502500\n");
    let graph = graphs.try_iter().last().unwrap();
    let (_, turn) = graph.split_once("Phi").unwrap();
    assert!(turn.contains("Store \"sum\"") && !turn.contains("Load \"sum\""), "{graph}");
}

#[test]
fn a_long_function_makes_inline_caches_only_in_its_loops_until_its_second_call() {
    let lines: String = (1..=200).map(|n| format!("t.key{n} = {{[t.first] = {n}}}\n")).collect();
    let text = format!(
        "function fill(t, key)
           for i = 1, 2 do t.first = i end
           {lines} t[key] = t.absent
         end"
    );
    let (mut engine, (sender, events)) = (Engine::default(), std::sync::mpsc::channel());
    crate::run(&mut engine, &text).unwrap();
    engine.targets().listen(move |event| sender.send(event.to_string()).unwrap());
    let mut stores_cached = || {
        let printed =
            crate::run(&mut engine, "local t = {} fill(t, 'first') print(t.key9[2], t.first)");
        assert_eq!(printed.unwrap(), "9\tnil\n");
        events.try_iter().filter(|event| event.contains("`.=` to by shape at test.lua")).count()
    };
    // The loop's store adds its field, and then overwrites it.
    assert_eq!(stores_cached(), 2);
    assert_eq!(stores_cached(), 200);

    let watched = "fill(setmetatable({first = 0}, {__newindex = function(_, key) last = key end}), 7) print(last)";
    assert_eq!(crate::run(&mut engine, &format!("{text} {watched}")).unwrap(), "7\n");
    let error = crate::run(&mut engine, &format!("{text} fill({{}})")).unwrap_err();
    assert_eq!(error.message(), "test.lua:203: table index is nil");
}
