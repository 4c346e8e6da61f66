//! Measures the cost of embedding tuber, beside Rust, mlua with LuaJIT, and Rhai.
//!
//! Run `cargo run --release` in this folder, with the names of some parts or none for all. With `--check`, a
//! missed goal gives status 1. The engines take turns, and each figure is the best of its rounds.

mod contenders;
mod events;
mod judges;
mod memory;
mod payment;
mod table;
mod tenants;
mod threads;
mod trials;
mod waiting;
mod workload;

use std::process::ExitCode;

use contenders::{Contender, Lua, LuaJit, Rhai, Sl, Tuber};
use table::{Goal, Table, best};
use threads::Worker;

const ROUNDS: usize = 80;
const THREAD_ROUNDS: usize = 400;

type Part = (&'static str, fn(&mut Table));

/// `waiting` is first, so that the threads which it lists are all its own.
const PARTS: [Part; 6] = [
    ("waiting", |_| waiting::waiting()),
    ("verdict", events::verdict),
    ("views", events::views),
    ("costs", compare_costs),
    ("threads", compare_threads),
    ("tenants", tenants::tenants),
];

/// What is measured, and how many times less than LuaJIT tuber must need.
const COSTS: [(&str, f64); 5] = [
    ("20-line rule on an event, ns", 25.0),
    ("host calls add(a, b), ns", 4.0),
    ("guest calls a closure, ns", 8.0),
    ("new engine and first call, µs", 5.0),
    ("idle engine, KB", 2.0),
];

fn main() -> ExitCode {
    let mut words: Vec<_> = std::env::args().skip(1).collect();
    if let [serve, engine, count] = &words[..]
        && let ("--serve", Ok(count)) = (&**serve, count.parse())
    {
        tenants::serve_as_child(engine, count);
        return ExitCode::SUCCESS;
    }
    let is_checking = words.extract_if(.., |word| word == "--check").count() > 0;
    if words.iter().any(|word| PARTS.iter().all(|(name, _)| name != word)) {
        eprintln!(
            "usage: cargo run --release -- [--check] [{}]...",
            PARTS.map(|(name, _)| name).join("|")
        );
        return ExitCode::from(2);
    }
    println!("tuber runs with its limits on, the others with none.");
    let mut table = Table::default();
    for (_, part) in
        PARTS.iter().filter(|(name, _)| words.is_empty() || words.iter().any(|word| word == name))
    {
        println!();
        part(&mut table);
    }
    ExitCode::from(u8::from(is_checking && table.has_missed))
}

/// The figures in the order of [`COSTS`].
fn round<C: Contender>(engine: &mut C, cases: &trials::Cases) -> [f64; COSTS.len()] {
    [
        trials::rule(engine, cases),
        trials::host_to_guest(engine),
        trials::guest_to_host(engine),
        trials::startup::<C>(),
        trials::idle_memory::<C>(),
    ]
}

fn compare_costs(table: &mut Table) {
    let cases = &trials::cases();
    let (mut lua, mut sl, mut luajit, mut rhai) =
        (Tuber::<Lua>::new(), Tuber::<Sl>::new(), LuaJit::new(), Rhai::new());
    let least: [_; 4 * COSTS.len()] = best(ROUNDS, || {
        let all = [
            round(&mut lua, cases),
            round(&mut sl, cases),
            round(&mut luajit, cases),
            round(&mut rhai, cases),
        ];
        all.as_flattened().try_into().unwrap()
    });
    for (row, (name, goal)) in COSTS.into_iter().enumerate() {
        let [lua, sl, luajit, rhai] = [0, 1, 2, 3].map(|who| least[who * COSTS.len() + row]);
        table.row(&format!("Lua: {name}"), lua, ("LuaJIT", luajit), Goal::AtLeast(goal));
        table.row(&format!("SL: {name}"), sl, ("LuaJIT", luajit), Goal::AtLeast(goal));
        table.row("", sl, ("Rhai", rhai), Goal::None);
    }
    println!("The rule in Rust: {:.1} ns.", best(ROUNDS, || [trials::rule_in_rust(cases)])[0]);
}

/// Plain Rust shows how far the machine itself lets two threads scale.
fn compare_threads(table: &mut Table) {
    let cases = &trials::cases();
    let engine = || {
        let mut engine = Tuber::<Lua>::new();
        move |event: &workload::Event| engine.rule(event)
    };
    let least = std::thread::scope(|scope| {
        let mut pairs = [
            [(); 2].map(|()| Worker::spawn(scope, cases, || workload::rule)),
            [(); 2].map(|()| Worker::spawn(scope, cases, engine)),
        ];
        best(THREAD_ROUNDS, || {
            pairs.iter_mut().for_each(|pair| pair.reverse());
            [(0, 1), (0, 2), (1, 1), (1, 2)]
                .map(|(who, count)| 1e3 / threads::throughput(&pairs[who][..count]))
        })
    });
    table.row("Rust on two threads, ns an event", least[1], ("one thread", least[0]), Goal::None);
    table.row(
        "Lua on two threads, ns an event",
        least[3],
        ("one thread", least[2]),
        Goal::AtLeast(1.8),
    );
}
