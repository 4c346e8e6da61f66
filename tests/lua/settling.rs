//! Programs whose machine code must come to rest, and in a good form.

use std::sync::mpsc::{Receiver, channel};

use tuber::Engine;
use tuber::targets::EventKind;

/// An engine that compiles while the guest waits, and the graphs of its code.
fn listened_to() -> (Engine, Receiver<String>) {
    let (mut engine, (sender, graphs)) = (Engine::default(), channel());
    engine.targets().set_option("BackgroundCompilation", "false").unwrap();
    engine.targets().listen_to_code(move |code| sender.send(code.graph().to_owned()).unwrap());
    (engine, graphs)
}

/// The blocks of the last loop in the last graph.
fn last_loop(graphs: &Receiver<String>) -> String {
    let graph = graphs.try_iter().last().unwrap();
    let blocks: Vec<_> = graph.split("\nb").collect();
    let back_edge = |(latch, block): (usize, &&str)| {
        let target = block.rsplit_once("Jump b")?.1.trim_end().parse().ok()?;
        (target <= latch).then_some(target..=latch)
    };
    blocks[blocks.iter().enumerate().rev().find_map(back_edge).unwrap()].concat()
}

const COUNTER: &str = "
    local function count(turns)
      local Counter = {}
      Counter.__index = Counter
      function Counter:add(n) self.sum = self.sum + n end
      local counter = setmetatable({sum = 0}, Counter)
      for _ = 1, turns do counter:add(1) end
      return counter.sum
    end";

/// Runs the text, and compiles only that function.
fn graphs_of(function: &str, text: &str) -> Receiver<String> {
    let (mut engine, graphs) = listened_to();
    engine.targets().set_option("CompileOnly", function).unwrap();
    crate::run(&mut engine, text).unwrap();
    graphs
}

#[test]
fn a_class_that_is_made_anew_costs_few_compilations_even_if_the_old_ones_die() {
    for between in ["", "collectgarbage()"] {
        let invalidations = [12, 40].map(|runs| {
            let (mut engine, graphs) = listened_to();
            let text = format!(
                "{COUNTER} for _ = 1, {runs} do {between} assert(count(20000) == 20000) end"
            );
            crate::run(&mut engine, &text).unwrap();
            let turn = last_loop(&graphs);
            assert!(!turn.contains("__index") && !turn.contains("Call"), "{turn}");
            engine.stats().invalidations()
        });
        assert_eq!(invalidations[0], invalidations[1], "{between}");
    }
}

#[test]
fn an_index_function_that_is_made_anew_costs_few_compilations() {
    let invalidations = [12, 40].map(|runs| {
        let (mut engine, _graphs) = listened_to();
        let text = format!(
            "local function sum(t, key) local s = 0 for _ = 1, 20000 do s = s + t[key] end return s end
             for i = 1, {runs} do
               assert(sum(setmetatable({{}}, {{__index = function() return i end}}), true) == 20000 * i)
               collectgarbage()
             end"
        );
        crate::run(&mut engine, &text).unwrap();
        engine.stats().invalidations()
    });
    assert_eq!(invalidations[0], invalidations[1]);
}

#[test]
fn a_guard_is_hoisted_again_if_it_failed_for_a_case_that_was_new() {
    let text = "
        local function count(t) local n = 0 for _ = 1, 20000 do n = t[1] and n + 1 end return n end
        for _ = 1, 5 do count {1} end
        for _ = 1, 5 do count {true} end";
    let (mut engine, graphs) = listened_to();
    engine.targets().set_option("Splitting", "false").unwrap();
    crate::run(&mut engine, text).unwrap();
    assert!(engine.stats().invalidations() > 0);
    let turn = last_loop(&graphs);
    assert!(!turn.contains("InBounds") && !turn.contains("Load"), "{turn}");
}

#[test]
fn the_end_of_a_loop_that_only_machine_code_has_reached_is_no_surprise_later() {
    for turns in [
        "for _ = 1, 20000 do s = s + 1 end",
        "repeat s = s + 1 until s == 20000",
        "while true do s = s + 1 if s == 20000 then break end end",
    ] {
        let (mut engine, _graphs) = listened_to();
        let text =
            format!("local function f() local s = 0 {turns} return s end for _ = 1, 9 do f() end");
        crate::run(&mut engine, &text).unwrap();
        assert_eq!(
            (engine.stats().compilations(), engine.stats().deoptimizations()),
            (2, 0),
            "{turns}"
        );
    }
}

#[test]
fn a_loop_allocates_no_table_that_only_its_next_turn_uses() {
    let turns = [
        "p = {x = p.x + 1, y = p.y}",
        "p = point(p.x + 1, p.y) if i % 2 == 0 then p.y = i end",
        "if i % 3 == 0 then p = point(p.x, i) else p = point(i, p.y) end",
        "a = {a[2], a[1] + 1}",
        "local b = {0, 0} b[1], b[2] = a[2], a[1] a = b",
    ];
    for turn in turns {
        let text = format!(
            "local function point(x, y) return {{x = x, y = y}} end
             local function f(p, a) for i = 1, 5000 do {turn} end return p.x + a[1] end
             for _ = 1, 9 do f(point(0, 0), {{0, 0}}) end"
        );
        let (mut engine, graphs) = listened_to();
        crate::run(&mut engine, &text).unwrap();
        let blocks = last_loop(&graphs);
        assert!(!blocks.contains("Allocate"), "{turn}\n{blocks}");
    }
}

#[test]
fn a_large_table_of_literals_is_unpacked_from_bytes_only_in_a_long_function() {
    let records = "{x = 1, y = 2}, ".repeat(40);
    let allocations = [0, 20_000].map(|blanks| {
        let (mut engine, graphs) = listened_to();
        let text = format!(
            "local function make() {} return {{{records}}} end
             for _ = 1, 9000 do kept = make() end",
            " ".repeat(blanks)
        );
        crate::run(&mut engine, &text).unwrap();
        graphs.try_iter().map(|graph| graph.matches("Allocate").count()).max().unwrap()
    });
    assert!(allocations[0] > 40 && allocations[1] < 5, "{allocations:?}");
}

#[test]
fn integers_and_floats_that_come_by_chance_keep_their_values_and_need_no_branch() {
    let start = "
        local floats, mixed, seed = {}, {}, 1
        for i = 1, 4000 do
          seed = seed * 16807 % 2147483647
          floats[i] = seed % 2001 - 1000.5
          mixed[i] = seed % 3 == 0 and seed % 2001 - 1000 or floats[i]
        end";
    let halves = "
        local function halve(from, to) for i = 1, #from do to[i] = from[i] * 0.5 end return to end
        for _ = 1, 9 do halve(mixed, {}) end
        print(table.unpack(halve({-7, 0, -0.0, 2.5, 1e300, -1 << 61, '8'}, {})))";
    let printed = crate::run(&mut listened_to().0, &format!("{start} {halves}"));
    assert_eq!(printed.unwrap(), "-3.5\t0.0\t-0.0\t1.25\t5e+299\t-1.1529215046068e+18\t4.0\n");

    let hinges = "
        local function sum(t) local s = 0.0 for i = 1, #t do s = s + math.max(0, t[i]) end return s end
        for _ = 1, 9 do sum(floats) end";
    let (mut engine, graphs) = listened_to();
    crate::run(&mut engine, &format!("{start} {hinges}")).unwrap();
    let turn = last_loop(&graphs);
    assert!(turn.contains("FloatGreatest") && !turn.contains("Select"), "{turn}");
}

#[test]
fn a_hash_of_words_keeps_one_mask_and_no_check() {
    let text = "
        local function signed(x) x = x & 0xffffffff return x >= 0x80000000 and x - 0x100000000 or x end
        local function rotate(x, n) x = x & 0xffffffff return signed(x << n | x >> 32 - n) end
        local function hash(h, turns)
          for i = 1, turns do h = signed(rotate(signed(h << 20) ~ i, 13) ~ h << 31) & 0xffffffff end
          return h
        end
        hash(7, 20000)";
    let (mut engine, graphs) = listened_to();
    crate::run(&mut engine, text).unwrap();
    let turn = last_loop(&graphs);
    let counts = ["RotateLowHalf", "And", "Select", "Guard"].map(|it| turn.matches(it).count());
    assert_eq!(counts, [1, 1, 0, 0], "{turn}");
}

#[test]
fn a_function_is_inlined_if_only_its_rare_calls_run_long() {
    let text = "
        local squares = {}
        local function fill(n) local sum = 0 for _ = 1, 1000 do sum = sum + n end squares[n] = sum return sum end
        local function look_up(n) return (squares[n] or fill(n)) + 1 end
        local sum = 0
        for i = 1, 20000 do sum = sum + look_up(i % 200 + 1) end";
    let (mut engine, graphs) = listened_to();
    crate::run(&mut engine, text).unwrap();
    let turn = last_loop(&graphs);
    assert!(turn.contains("LoadElement"), "{turn}");
}

#[test]
fn a_site_that_keeps_spoiling_its_clone_soon_stops_throwing_away_code() {
    let callers: String =
        (1..=12).map(|n| format!("steps[{n}] = function(t) return count(t) + {n} end ")).collect();
    let text = format!(
        "local function count(t) t.n = (t.n or 0) + 1 return t.n end
         local steps = {{}} {callers}
         for _ = 1, 12 do
           local scratch = {{}}
           for _ = 1, 10000 do for _, step in ipairs(steps) do step(scratch) end end
         end"
    );
    let (mut engine, _graphs) = listened_to();
    crate::run(&mut engine, &text).unwrap();
    assert!(engine.stats().invalidations() <= 4 * 12, "{:?}", engine.stats());
}

#[test]
fn a_site_that_spoils_its_own_clone_twice_keeps_it() {
    let text = "
        local function size(box) return box.size end
        local boxes = {{size = 1}, {a = 0, size = 1}, {b = 0, size = 1}}
        for i = 1, 9000 do size(boxes[i // 100 % 3 + 1]) end";
    let (mut engine, _graphs) = listened_to();
    crate::run(&mut engine, text).unwrap();
    assert!((1..=2).contains(&engine.stats().clones_created()), "{:?}", engine.stats());
}

#[test]
fn a_getter_that_is_inlined_adds_no_check() {
    let text = "
        local Row = {}
        Row.__index = Row
        function Row:get(i) return self[i] end
        local function sum(row) local s = 0 for i = 1, 20000 do s = s + row:get(i % 3 + 1) end return s end
        sum(setmetatable({1, 2, 3}, Row))";
    let (mut engine, graphs) = listened_to();
    crate::run(&mut engine, text).unwrap();
    let turn = last_loop(&graphs);
    assert_eq!(
        ["Pick", "Guard Kinds", "not Kinds"].map(|it| turn.matches(it).count()),
        [0, 1, 0],
        "{turn}"
    );
}

#[test]
fn a_return_that_gives_several_values_only_late_is_learnt_once() {
    let text = "
        local function all(...) return ... end
        local function source(i) if i < 10000 then return i end return i, 0 end
        local function first(i) local v <close> = nil return all(source(i)) end
        local sum = 0
        for i = 1, 100000 do sum = sum + first(i) end
        print(sum)";
    let (mut engine, _graphs) = listened_to();
    assert_eq!(crate::run(&mut engine, text).unwrap(), "5000050000\n");
    assert!(engine.stats().deoptimizations() <= 6, "{:?}", engine.stats());
}

#[test]
fn a_loop_over_blocks_checks_its_bounds_once_and_exactly() {
    let text = |length: usize| {
        format!(
            "local function sum(t, n) local s = 0 for i = 1, n, 3 do s = s + t[i] + (t[i + 2] or 0.5) end return s end
             local t = {{string.byte(('1'):rep(300), 1, -1)}}
             for _ = 1, 200 do sum(t, 300) end
             print(sum(t, {length} - 1), pcall(sum, t, {length} + 1))"
        )
    };
    let (mut engine, graphs) = listened_to();
    crate::run(&mut engine, &text(299)).unwrap();
    assert_eq!(engine.stats().deoptimizations(), 0);
    let turn = last_loop(&graphs);
    assert!(!turn.contains("InBounds"), "{turn}");
    let printed = crate::run(&mut engine, &text(300)).unwrap();
    assert!(printed.starts_with("9800\tfalse\t"), "{printed}");
}

#[test]
fn a_small_operand_of_a_wide_operation_is_not_tested_for_a_box() {
    let text = "
        local function hash(t) local h = 1 << 62 for i = 1, 20000 do h = h * 31 ~ t[i % 2 + 1] end return h end
        hash {1, 2}";
    let (mut engine, graphs) = listened_to();
    crate::run(&mut engine, text).unwrap();
    let turn = last_loop(&graphs);
    assert_eq!(
        ["Guard Kinds", "Guard Kinds(Int) "].map(|it| turn.matches(it).count()),
        [1, 1],
        "{turn}"
    );
}

#[test]
fn a_short_array_that_is_filled_by_stores_needs_no_allocation() {
    let text = "
        local function triple(x, y) local t = {} t[1] = x t[2] = y t[3] = x + y return t end
        local function sum(n) local s = 0 for i = 1, n do s = s + triple(i, 1)[3] end return s end
        print(sum(20000))";
    let (mut engine, graphs) = listened_to();
    assert_eq!(crate::run(&mut engine, text).unwrap(), "200030000\n");
    let turn = last_loop(&graphs);
    assert!(!turn.contains("Allocate") && !turn.contains("SetElement"), "{turn}");
}

#[test]
fn a_site_whose_tables_often_stay_empty_gives_them_no_elements() {
    let bytes = |is_filled: &str| {
        let text = format!(
            "kept = {{}}
             for i = 1, 20000 do
               local t = {{}}
               if {is_filled} then for key = 1, 20 do t[key] = key end end
               kept[i] = t
             end"
        );
        let (mut engine, _graphs) = listened_to();
        crate::run(&mut engine, &text).unwrap();
        engine.collect_garbage();
        engine.stats().heap_bytes()
    };
    assert!(bytes("i <= 32 and i % 4 > 0") < bytes("false") + 16_000);
    // These mislead the site, and so it wastes space until the collector has seen that.
    assert!(bytes("i <= 32") < bytes("false") + 600_000);
}

#[test]
fn a_sign_extension_is_one_node_and_none_where_only_low_bits_are_read() {
    for signed in
        ["(x & 0xffffffff ~ 0x80000000) - 0x80000000", "(x + 0x80000000 & 0xffffffff) - 0x80000000"]
    {
        let text = format!(
            "local function signed(x) return {signed} end
             local function mix(h) for i = 1, 20000 do h = signed(signed(h << 5) ~ signed(h << 7) ~ i) end return h end
             mix(1)"
        );
        let (mut engine, graphs) = listened_to();
        crate::run(&mut engine, &text).unwrap();
        let turn = last_loop(&graphs);
        assert_eq!(["SignExtend", "Subtract"].map(|it| turn.matches(it).count()), [1, 0], "{turn}");
    }
}

#[test]
fn a_loop_checks_its_integers_once_and_not_each_sum_and_product() {
    let text = "
        local function sum(row, n) local s = 0.5 for i = 1, n do s = s + ((row + i) * (row - i) + 1) end return s end
        for row = 1, 300 do sum(row, 100) end";
    let graphs = graphs_of("sum", text);
    let turn = last_loop(&graphs);
    assert!(turn.contains("= Multiply") && !turn.contains("Checked"), "{turn}");
}

#[test]
fn short_loops_with_constant_ends_are_unrolled_and_their_array_removed() {
    let text = "
        local function blur(image, at)
          local row, sum = {0, 0, 0}, 0
          for x = 1, 3 do for y = -1, 1 do row[x] = row[x] + image[at + y * 10 + x] end end
          for x = 3, 1, -1 do sum = sum + row[x] end
          return sum
        end
        local image = {}
        for i = 1, 100 do image[i] = i end
        for i = 1, 3000 do assert(blur(image, i % 50 + 20) == 9 * (i % 50 + 22)) end";
    let graphs = graphs_of("blur", text);
    let graph = graphs.try_iter().find(|it| it.contains("Return")).unwrap();
    assert_eq!(
        ["Phi", "Allocate", "LoadElement"].map(|it| graph.matches(it).count()),
        [0, 0, 9],
        "{graph}"
    );
}

#[test]
fn a_call_that_a_missing_argument_rules_out_is_not_planned() {
    for is_given in ["c", "c ~= nil"] {
        let text = format!(
            "local function rare(a) return a + 1 end
             local function add(a, b, c) if {is_given} then return rare(a) + c end return a + b end
             local function hot(n) return add(n, 1) + add(n, 2) end
             for i = 1, 20000 do hot(i) add(i, i, i) end"
        );
        let (mut engine, (sender, inlined)) = (listened_to().0, channel());
        engine.targets().set_option("CompileOnly", "hot").unwrap();
        engine.targets().listen(move |event| {
            if let EventKind::Inlining { callee_name: Some(name), decision, .. } = event.kind() {
                sender.send((name.to_string(), decision.is_inlined())).unwrap();
            }
        });
        crate::run(&mut engine, &text).unwrap();
        let decisions: Vec<_> = inlined.try_iter().collect();
        let expected = ["add", "add", "rare", "rare"].map(|name| (name.to_owned(), name == "add"));
        assert_eq!(decisions, expected);
    }
}

#[test]
fn a_modulo_that_ends_each_turn_spares_the_checks_of_the_next() {
    let text = "
        local function hash(n) local h = 1 for _ = 1, n do h = (h * 31 + 7) % 1000003 end return h end
        for _ = 1, 3000 do hash(5) end";
    let graphs = graphs_of("hash", text);
    let turn = last_loop(&graphs);
    assert!(turn.contains("= Multiply") && !turn.contains("CheckedMultiply"), "{turn}");
}

#[test]
fn a_metamethod_whose_name_was_put_together_is_not_looked_up() {
    let text = "
        local meta = {}
        for _, name in ipairs {'add', 'sub'} do meta['__' .. name] = function(a, b) return a.n + b end end
        local function sum(box) local s = 0 for i = 1, 20000 do s = box + s end return s end
        print(sum(setmetatable({n = 2}, meta)))";
    let (mut engine, graphs) = listened_to();
    assert_eq!(crate::run(&mut engine, text).unwrap(), "40000\n");
    let graph = graphs.try_iter().last().unwrap();
    assert!(!graph.contains("LookUp"), "{graph}");
}
