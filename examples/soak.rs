//! Shows that memory stays flat under long loads. It reads `/proc`, so it needs Linux.
//!
//! ```text
//! cargo run --release --example soak [PERCENT [LOAD...]]
//! ```
//!
//! Each load runs in a process of its own, at `PERCENT` of its full length. The status is 1 if
//! resident memory or code memory ends more than 10% above its peak in the first tenth of a run.

use std::process::{Command, ExitCode};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use tuber::{
    Engine, Error, ErrorKind, Handle, InterruptHandle, Limit, Options, Program, Source, sl,
};

/// Does so many rounds of a load.
type Rounds = Box<dyn FnMut(u32)>;

struct Load {
    name: &'static str,
    rounds: u32,
    start: fn() -> Rounds,
}

const STOPS: u32 = 10_000;
const ENDLESS: &str = "while (1 < 2) { o = new(); }";

const LOADS: [Load; 13] = [
    Load { name: "cyclic-garbage", rounds: 100_000_000, start: cyclic_garbage },
    Load { name: "reloads", rounds: 100_000, start: reloads },
    Load { name: "engines", rounds: 100_000, start: engines },
    Load { name: "distinct-keys", rounds: 10_000_000, start: distinct_keys },
    Load { name: "call-depth", rounds: STOPS, start: call_depth },
    Load { name: "heap", rounds: STOPS, start: heap },
    Load { name: "integer-size", rounds: STOPS, start: integer_size },
    Load { name: "string-length", rounds: STOPS, start: string_length },
    Load { name: "timeout", rounds: STOPS, start: timeout },
    Load { name: "deadline", rounds: STOPS, start: deadline },
    Load { name: "interrupt", rounds: STOPS, start: interrupt },
    Load { name: "source-size", rounds: STOPS, start: source_size },
    Load { name: "nesting", rounds: STOPS, start: nesting },
];

fn parse(text: &str) -> Program {
    sl::parse(&Source::new("soak.sl", text)).expect("the loads are well formed")
}

fn engine_with(options: &Options, program: &Program) -> Engine {
    let mut engine = Engine::new(options);
    engine.load(program).expect("loading runs nothing");
    engine
}

fn call_f(engine: &mut Engine, argument: u32) -> Result<Option<i64>, Error> {
    let function = engine.global("f").expect("each load defines it");
    Ok(engine.call(&function, &[Handle::from(argument as i32)])?.as_int())
}

/// Runs a program whose `f(n)` does `n` rounds itself and returns `n`.
fn counting(text: &str) -> Rounds {
    let mut engine = engine_with(&Options::default(), &parse(text));
    Box::new(move |rounds| assert_eq!(call_f(&mut engine, rounds).unwrap(), Some(rounds.into())))
}

/// Each cycle is stored for a while, so that the compiler cannot remove it and some grow old.
fn cyclic_garbage() -> Rounds {
    counting(
        "function cycle() { a = new(); b = new(); a.other = b; b.other = a; return a; }
         function f(n) {
           recent = new(); i = 0;
           while (i < n) { recent[i - i / 1024 * 1024] = cycle(); i = i + 1; }
           return i;
         }",
    )
}

fn distinct_keys() -> Rounds {
    let program = parse(
        r#"function f(first) {
             i = 0;
             while (i < 100) { o = new(); key = "key" + (first + i); o[key] = i + 1; i = o[key]; }
             return i;
           }"#,
    );
    let (mut engine, mut used) = (engine_with(&Options::default(), &program), 0);
    Box::new(move |rounds| {
        for first in (used..used + rounds).step_by(100) {
            assert_eq!(call_f(&mut engine, first).unwrap(), Some(100));
        }
        used += rounds;
    })
}

/// Its two callers use `join` on different types, so that it is split.
const HOT: &str = r#"function join(a, b) { return a + b; }
    function count(n) { return join(n, 1); }
    function label(n) { return join("n", n); }
    function f(n) { i = 0; while (i < 2500) { label(i); i = count(i); } return n; }"#;

fn reloads() -> Rounds {
    let (mut engine, mut version) = (Engine::default(), 0);
    Box::new(move |rounds| {
        for _ in 0..rounds {
            version += 1;
            let before = engine.stats();
            engine.load(&parse(&HOT.replace("return n;", &format!("return {version};")))).unwrap();
            assert_eq!(call_f(&mut engine, 0).unwrap(), Some(version));
            engine.wait_for_compilations();
            let after = engine.stats();
            assert!(
                after.clones_created() > before.clones_created(),
                "version {version} was not split"
            );
            assert!(
                cfg!(not(compiler)) || after.compilations() > before.compilations(),
                "version {version} was not compiled"
            );
        }
    })
}

fn engines() -> Rounds {
    let program = parse(HOT);
    Box::new(move |rounds| {
        for round in 0..rounds {
            let mut engine = engine_with(&Options::default(), &program);
            assert_eq!(call_f(&mut engine, round).unwrap(), Some(round.into()));
        }
    })
}

fn guest(options: Options, body: &str) -> Engine {
    engine_with(&options, &parse(&format!("function f(n) {{ {body} }}")))
}

/// Each round does `prepare`, and then makes a call that must fail with `kind`.
fn failures(
    mut engine: Engine,
    kind: ErrorKind,
    mut prepare: impl FnMut(&mut Engine) + 'static,
) -> Rounds {
    Box::new(move |rounds| {
        for _ in 0..rounds {
            prepare(&mut engine);
            assert_eq!(call_f(&mut engine, 1).unwrap_err().kind(), kind);
        }
    })
}

fn stops(limit: Limit, options: Options, body: &str) -> Rounds {
    failures(guest(options, body), ErrorKind::Limit(limit), |_| {})
}

fn call_depth() -> Rounds {
    stops(Limit::CallDepth, Options::default().max_call_depth(2000), "return f(n) + 1;")
}

fn heap() -> Rounds {
    let options = Options::default().max_heap_bytes(256 << 10);
    stops(Limit::Heap, options, "while (1 < 2) { o = new(); o.next = n; n = o; }")
}

fn integer_size() -> Rounds {
    let options = Options::default().max_integer_bits(1 << 14);
    stops(Limit::IntegerSize, options, "while (1 < 2) { n = n * n + 2; }")
}

fn string_length() -> Rounds {
    stops(Limit::StringLength, Options::default(), r#"while (1 < 2) { n = "" + n + n; }"#)
}

const MOMENT: Duration = Duration::from_micros(200);

fn timeout() -> Rounds {
    let mut engine = guest(Options::default(), ENDLESS);
    engine.set_timeout(MOMENT);
    failures(engine, ErrorKind::Limit(Limit::Time), |_| {})
}

fn deadline() -> Rounds {
    failures(guest(Options::default(), ENDLESS), ErrorKind::Limit(Limit::Time), |engine| {
        engine.set_deadline(Instant::now() + MOMENT)
    })
}

fn interrupt() -> Rounds {
    let (sender, handles) = mpsc::channel::<InterruptHandle>();
    thread::spawn(move || {
        for handle in handles {
            thread::sleep(MOMENT);
            handle.interrupt();
        }
    });
    failures(guest(Options::default(), ENDLESS), ErrorKind::Limit(Limit::Interrupt), move |it| {
        sender.send(it.interrupt_handle()).expect("the thread waits for more")
    })
}

/// No page of the bytes is touched, so they do not hide a leak by being resident.
fn source_size() -> Rounds {
    let bytes = vec![0; Source::MAX_BYTES + 1];
    Box::new(move |rounds| {
        for _ in 0..rounds {
            let error = Source::decode("soak.sl", &bytes).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Limit(Limit::SourceSize));
        }
    })
}

/// The loop makes `f` hot within the first tenth. Alone, 1,000 calls would not.
fn nesting() -> Rounds {
    let nested = format!("function g() {{ {}", "(".repeat(1001));
    let body = format!(r#"while (n < 10) {{ n = n + 1; }} defineFunction("{nested}");"#);
    failures(guest(Options::default(), &body), ErrorKind::Syntax, |_| {})
}

/// Resident kilobytes: of the whole process, and of the executable mappings that no file backs.
fn measure() -> [u64; 2] {
    let (mut all, mut code, mut is_code) = (0, 0, false);
    for line in fs::read_to_string("/proc/self/smaps").expect("this is Linux").lines() {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["Rss:", size, _] => {
                let size: u64 = size.parse().expect("a number");
                all += size;
                code += if is_code { size } else { 0 };
            }
            [range, permissions, _, _, _, ref name @ ..] if range.contains('-') => {
                is_code = permissions.contains('x') && name.is_empty();
            }
            _ => {}
        }
    }
    [all, code]
}

/// Compares peaks, since memory rises and falls with each collection.
fn is_flat(load: &Load, percent: u32) -> bool {
    const SAMPLES: u32 = 10;
    let (mut run, start) = ((load.start)(), Instant::now());
    let rounds = (load.rounds / 100 * percent / (10 * SAMPLES)).max(1);
    let mut peak_of_a_tenth = || {
        (0..SAMPLES).fold([0; 2], |[all, code], _| {
            run(rounds);
            let now = measure();
            [now[0].max(all), now[1].max(code)]
        })
    };
    let [first, .., last] = [(); 10].map(|()| peak_of_a_tenth());
    let is_flat = first.iter().zip(last).all(|(first, last)| last * 10 <= first * 11);
    println!(
        "{:<15} {:>9} rounds {:>6.1} s   resident {:>6} -> {:>6} kB   code {:>4} -> {:>4} kB   {}",
        load.name,
        rounds * 10 * SAMPLES,
        start.elapsed().as_secs_f64(),
        first[0],
        last[0],
        first[1],
        last[1],
        if is_flat { "flat" } else { "GROWS" },
    );
    is_flat
}

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let percent = arguments
        .first()
        .map_or(Some(100), |it| it.parse().ok().filter(|it| (1..=1000).contains(it)));
    let find = |name: &String| LOADS.iter().find(|load| load.name == name);
    let loads: Option<Vec<_>> = if arguments.len() > 1 {
        arguments[1..].iter().map(find).collect()
    } else {
        Some(LOADS.iter().collect())
    };
    let (Some(percent), Some(loads)) = (percent, loads) else {
        eprintln!(
            "usage: soak [PERCENT [LOAD...]], with 1 to 1000 percent and the loads {}",
            LOADS.map(|load| load.name).join(", ")
        );
        return ExitCode::from(2);
    };
    let grows_alone = |load: &&&Load| {
        let mut child = Command::new(env::current_exe().expect("this program has a path"));
        !child.args([&percent.to_string(), load.name]).status().is_ok_and(|it| it.success())
    };
    let are_flat = match loads[..] {
        [load] => is_flat(load, percent),
        _ => loads.iter().filter(grows_alone).count() == 0,
    };
    ExitCode::from(u8::from(!are_flat))
}
