//! Measures the cost of embedding tuber, beside mlua with LuaJIT and Rhai.
//!
//! Run `cargo run --release` in this folder. With `-- --check`, a missed goal gives status 1.
//! The engines take turns, and each figure is the best of its rounds.

mod contenders;
mod memory;
mod threads;
mod trials;
mod workload;

use std::process::ExitCode;

use contenders::{Contender, LuaJit, Rhai, Tuber};
use threads::Worker;

const ROUNDS: usize = 80;
const THREAD_ROUNDS: usize = 400;

/// What is measured, and how many times less than LuaJIT tuber must need.
const GOALS: [(&str, f64); 5] = [
    ("rule on an event, ns", 10.0),
    ("host calls add(a, b), ns", 4.0),
    ("guest calls a closure, ns", 8.0),
    ("new engine and first call, µs", 5.0),
    ("idle engine, KB", 2.0),
];
const TWO_THREADS_GOAL: f64 = 1.8;

fn main() -> ExitCode {
    let is_checking = match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [] => false,
        [only] if only == "--check" => true,
        _ => {
            eprintln!("usage: cargo run --release [-- --check]");
            return ExitCode::from(2);
        }
    };
    let cases = trials::cases();
    let met = [compare_costs(&cases), compare_threads(&cases)];
    ExitCode::from(u8::from(is_checking && met.contains(&false)))
}

/// The figures in the order of [`GOALS`].
fn round<C: Contender>(engine: &mut C, cases: &trials::Cases) -> [f64; GOALS.len()] {
    [
        trials::rule(engine, cases),
        trials::host_to_guest(engine),
        trials::guest_to_host(engine),
        trials::startup::<C>(),
        trials::idle_memory::<C>(),
    ]
}

fn compare_costs(cases: &trials::Cases) -> bool {
    let (mut tuber, mut luajit, mut rhai) = (Tuber::new(), LuaJit::new(), Rhai::new());
    let rounds = [(); ROUNDS]
        .map(|()| [round(&mut tuber, cases), round(&mut luajit, cases), round(&mut rhai, cases)]);
    let least = |figures: [f64; ROUNDS]| figures.into_iter().fold(f64::INFINITY, f64::min);
    let rust = least([(); ROUNDS].map(|()| trials::rule_in_rust(cases)));
    println!(
        "tuber runs with its limits on, the others with none. The rule in Rust: {rust:.1} ns.\n"
    );
    println!(
        "{:32}{:>9}{:>9}{:>9}{:>16}{:>6}",
        "", "tuber", "LuaJIT", "Rhai", "LuaJIT / tuber", "goal"
    );
    let mut all_met = true;
    for (row, (name, goal)) in GOALS.into_iter().enumerate() {
        let [tuber, luajit, rhai] = [0, 1, 2].map(|who| least(rounds.map(|it| it[who][row])));
        print!("{name:32}{tuber:9.1}{luajit:9.1}{rhai:9.1}");
        all_met &= judge(luajit / tuber, goal);
    }
    all_met
}

/// Plain Rust shows how far the machine itself lets two threads scale.
fn compare_threads(cases: &trials::Cases) -> bool {
    let engine = || {
        let mut engine = Tuber::new();
        move |event: &workload::Event| engine.rule(event)
    };
    let rounds = std::thread::scope(|scope| {
        let mut pairs = [
            [(); 2].map(|()| Worker::spawn(scope, cases, || workload::rule)),
            [(); 2].map(|()| Worker::spawn(scope, cases, engine)),
        ];
        [(); THREAD_ROUNDS].map(|()| {
            pairs.iter_mut().for_each(|pair| pair.reverse());
            pairs.each_ref().map(|pair| [1, 2].map(|count| threads::throughput(&pair[..count])))
        })
    });
    println!(
        "\n{:32}{:>9}{:>9}{:>9}{:>16}{:>6}",
        "million events a second", "1 thread", "2", "median", "best 2 / best 1", "goal"
    );
    let show = |who: usize, name: &str| {
        let [one, two] = [0, 1].map(|n| rounds.iter().map(|it| it[who][n]).fold(0.0, f64::max));
        let mut ratios = rounds.map(|it| it[who][1] / it[who][0]);
        ratios.sort_by(f64::total_cmp);
        print!("{name:32}{one:9.1}{two:9.1}{:9.2}", ratios[THREAD_ROUNDS / 2]);
        two / one
    };
    println!("{:16.2}", show(0, "plain Rust"));
    judge(show(1, "tuber, an engine each"), TWO_THREADS_GOAL)
}

/// Ends a row.
fn judge(ratio: f64, goal: f64) -> bool {
    let is_met = ratio >= goal;
    println!("{ratio:16.2}{goal:6}{}", if is_met { "" } else { "  MISSED" });
    is_met
}
