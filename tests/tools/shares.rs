//! Samples fall where the time is known to go.

use std::hint::black_box;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tuber::nodes::Role;
use tuber::targets::{Activity, EventKind, GuestFrame};
use tuber::tools::Recorder;
use tuber::{Caller, Engine, ErrorKind, Function, Limit, Options, Source, Tier, sl};

use crate::inspect::data_of;

/// Each counts once, however many ticks it has, so a guest that the system puts aside skews nothing.
const SAMPLES: usize = 400;
/// Enough for a callee to take far longer than its call.
const DIVISIONS: usize = 48;

struct Sample {
    activity: Activity,
    stack: Vec<GuestFrame>,
}

impl Sample {
    fn names(&self) -> Vec<&str> {
        self.stack.iter().map(GuestFrame::name).collect()
    }

    /// The program's innermost line.
    fn line(&self) -> usize {
        let own = self.stack.iter().rfind(|frame| frame.role() == Role::Program);
        own.map_or(0, |frame| frame.location().line())
    }
}

#[derive(Clone, Copy)]
enum Endless<'t> {
    Sl(&'t str),
    #[cfg(feature = "lua")]
    Lua(&'t str),
}

fn engine(tier: Tier) -> Engine {
    let mut engine = Engine::new(&Options::default().tier(tier));
    engine.targets().set_option("BackgroundCompilation", "false").unwrap();
    engine.set_timeout(Duration::from_secs(120));
    engine
}

/// Runs `main` until enough samples have come since the last event that `restarts` the count.
fn samples_in(
    mut engine: Engine,
    program: Endless<'_>,
    restarts: fn(&EventKind) -> bool,
) -> Vec<Sample> {
    let parsed = match program {
        Endless::Sl(text) => sl::parse(&Source::new("test.sl", text)),
        #[cfg(feature = "lua")]
        Endless::Lua(text) => {
            tuber::lua::open(&mut engine, tuber::lua::Grants::all()).unwrap();
            tuber::lua::parse(&Source::new("test.lua", text))
        }
    };
    engine.load(&parsed.unwrap()).unwrap();
    let main = engine.function::<(), ()>("main").unwrap();
    let (samples, guest) = (Arc::new(Mutex::new(Vec::new())), engine.interrupt_handle());
    let shared = Arc::clone(&samples);
    engine.targets().listen(move |event| {
        let mut samples = shared.lock().unwrap();
        match event.kind() {
            _ if samples.len() == SAMPLES => guest.interrupt(),
            EventKind::Sample { activity, stack, .. } => {
                samples.push(Sample { activity: *activity, stack: stack.clone() })
            }
            kind if restarts(kind) => samples.clear(),
            _ => {}
        }
    });
    engine.targets().sample_every(Duration::ZERO);
    assert_eq!(main.call(&mut engine, ()).unwrap_err().kind(), ErrorKind::Limit(Limit::Interrupt));
    std::mem::take(&mut samples.lock().unwrap())
}

fn is_warming_up(event: &EventKind) -> bool {
    matches!(event, EventKind::Compile { .. } | EventKind::Specialize { .. })
}

#[track_caller]
fn assert_most(samples: &[Sample], fits: impl Fn(&Sample) -> bool) {
    let others: Vec<_> = samples.iter().filter(|sample| !fits(sample)).collect();
    let some: Vec<_> =
        others.iter().take(20).map(|it| (it.activity, it.names(), it.line())).collect();
    assert!(others.len() * 5 <= SAMPLES, "{} of {SAMPLES} are like {some:?}", others.len());
}

/// In each tier. `fits` is also given the activity of the program's own code there.
#[track_caller]
fn assert_most_in(program: Endless<'_>, fits: impl Fn(&Sample, Activity) -> bool) {
    for tier in [Tier::Interpreter, Tier::Tiered] {
        let is_compiled = cfg!(compiler) && tier == Tier::Tiered;
        let own = if is_compiled { Activity::Compiled } else { Activity::Interpreted };
        assert_most(&samples_in(engine(tier), program, is_warming_up), |sample| fits(sample, own));
    }
}

#[track_caller]
fn assert_loop_is_hot(program: Endless<'_>) {
    assert_most_in(program, |sample, own| {
        sample.activity == own
            && sample.names() == ["main", "sum"]
            && (3..=6).contains(&sample.line())
    });
}

#[track_caller]
fn assert_builtin_is_hot(program: Endless<'_>, builtin: &str) {
    assert_most_in(program, |sample, _| {
        (sample.activity, sample.line()) == (Activity::Builtin, 2)
            && sample.names() == ["main", "search", builtin]
    });
}

#[track_caller]
fn assert_callee_is_hot(program: Endless<'_>) {
    assert_most_in(program, |sample, own| {
        sample.activity == own && sample.names() == ["main", "mix"]
    });
}

#[test]
fn a_hot_loop_in_sl() {
    assert_loop_is_hot(Endless::Sl(
        "function sum(items, n) {
           i = 0; s = 0;
           while (i < n) {
             s = s + items[i];
             i = i + 1;
           }
           return s;
         }
         function main() {
           items = new(); i = 0;
           while (i < 2000) { items[i] = i; i = i + 1; }
           while (sum(items, 2000) > 0) {}
         }",
    ));
}

#[test]
fn a_hot_builtin_in_sl() {
    let program = format!(
        "function search(text) {{
           return indexOf(text, \"needle\");
         }}
         function main() {{ while (search(\"{}\") < 0) {{}} }}",
        "abcdefneedl".repeat(2000)
    );
    assert_builtin_is_hot(Endless::Sl(&program), "indexOf");
}

fn mixing_in_sl() -> String {
    let steps = "x = 1000000000000 / (x + 7);\n".repeat(DIVISIONS);
    format!(
        "function mix(x) {{ {steps} return x; }} function main() {{ x = 1; while (x > 0) {{ x = mix(x); }} }}"
    )
}

#[test]
fn a_hot_callee_in_sl() {
    assert_callee_is_hot(Endless::Sl(&mixing_in_sl()));
}

#[cfg(compiler)]
#[test]
fn a_callee_without_a_loop_has_its_time_whether_or_not_it_is_inlined() {
    for inlines in [true, false] {
        let mut engine = engine(Tier::Tiered);
        engine.targets().set_option("FunctionInlining", &inlines.to_string()).unwrap();
        let has_inlined = Arc::new(Mutex::new(false));
        let shared = Arc::clone(&has_inlined);
        engine.targets().listen(move |event| {
            if let EventKind::Inlining { decision, .. } = event.kind() {
                *shared.lock().unwrap() |= decision.is_inlined();
            }
        });
        let samples = samples_in(engine, Endless::Sl(&mixing_in_sl()), is_warming_up);
        assert_most(&samples, |it| {
            it.activity == Activity::Compiled && it.names() == ["main", "mix"]
        });
        assert_eq!(*has_inlined.lock().unwrap(), inlines);
    }
}

#[test]
fn the_time_before_a_call_is_not_the_callee_s() {
    let steps = "x = 1000000000000 / (x + 7);\n".repeat(DIVISIONS);
    let program = format!(
        "function idle() {{}} function main() {{ x = 1; while (x > 0) {{ {steps} idle(); }} }}"
    );
    let samples = samples_in(engine(Tier::Interpreter), Endless::Sl(&program), is_warming_up);
    assert_most(&samples, |sample| sample.names() == ["main"]);
}

#[test]
fn callees_that_return_before_their_sample_is_taken_keep_their_caller() {
    let program = "function a(x) { return 1000 / x + 1; } function b(x) { return 3000 / x + 1; }
                   function main() { x = 1; while (x > 0) { x = b(a(x)); x = 7000 / x + 1; } }";
    let mut engine = engine(Tier::Tiered);
    engine.targets().set_option("FunctionInlining", "false").unwrap();
    for sample in samples_in(engine, Endless::Sl(program), is_warming_up) {
        assert!(
            matches!(sample.names()[..], ["main"] | ["main", "a" | "b"]),
            "{:?}",
            sample.names()
        );
    }
}

#[cfg(feature = "lua")]
#[test]
fn a_hot_loop_in_lua() {
    assert_loop_is_hot(Endless::Lua(
        "local function sum(items)
           local s = 0
           for i = 1, #items do
             s = s + items[i]
           end
           return s
         end
         function main()
           local items = {}
           for i = 1, 2000 do items[i] = i end
           while sum(items) > 0 do end
         end",
    ));
}

#[cfg(feature = "lua")]
#[test]
fn a_hot_builtin_in_lua() {
    // The first is a Rust function, and the second is written in Lua.
    for (call, builtin) in
        [("text:find('n[e]+dle')", "string.find"), ("table.sort(items)", "table.sort")]
    {
        let program = format!(
            "local function search(text, items)
               local found = {call}
               return found
             end
             function main()
               local text, items = ('abcdefneedl'):rep(200), {{}}
               for i = 1, 200 do items[i] = i end
               while not search(text, items) do end
             end"
        );
        assert_builtin_is_hot(Endless::Lua(&program), builtin);
    }
}

#[cfg(feature = "lua")]
#[test]
fn a_hot_callee_in_lua() {
    let steps = "x = 1000000000000 // (x + 7)\n".repeat(DIVISIONS);
    assert_callee_is_hot(Endless::Lua(&format!(
        "local function mix(x) {steps} return x end function main() local x = 1 while x > 0 do x = mix(x) end end"
    )));
}

#[cfg(feature = "lua")]
#[test]
fn the_collector_s_time_is_its_own() {
    let program = "local kept = {} for i = 1, 3000 do kept[i] = {i} end
                   function main() while #kept > 0 do collectgarbage() end end";
    let samples = samples_in(engine(Tier::Tiered), Endless::Lua(program), |_| false);
    assert_most(&samples, |sample| sample.activity == Activity::Collector);
}

#[cfg(compiler)]
#[test]
fn the_wait_for_the_compiler_is_its_own() {
    let program = format!(
        "function main() {{ while (1 < 2) {{ defineFunction(\"function f(x) {{ {} }}\"); f(1); f(1); f(1); f(1); }} }}",
        "x = x * 3 / 2;".repeat(4)
    );
    let samples = samples_in(engine(Tier::Eager), Endless::Sl(&program), |_| false);
    let [compiler, parser] = [Activity::Compiler, Activity::Builtin]
        .map(|activity| samples.iter().filter(|sample| sample.activity == activity).count());
    assert!(compiler > SAMPLES / 5 && parser > 0, "{compiler}, {parser}");
}

fn work() -> i64 {
    (0..20_000).fold(0, |sum, next| black_box(sum ^ next))
}

#[test]
fn a_host_s_function_has_its_time_also_after_it_has_called_back() {
    for (call, name) in [("plain()", "plain"), ("calling(idle)", "calling")] {
        for tier in [Tier::Interpreter, Tier::Tiered] {
            let mut engine = engine(tier);
            engine.define("plain", work);
            engine.define("calling", |caller: &mut Caller<'_>, back: Function<(), ()>| {
                back.call(caller, ()).map(|()| work())
            });
            let program =
                format!("function idle() {{}} function main() {{ while (1 < 2) {{ {call}; }} }}");
            let samples = samples_in(engine, Endless::Sl(&program), is_warming_up);
            assert_most(&samples, |it| {
                it.activity == Activity::Host && it.names() == ["main", name]
            });
        }
    }
}

#[cfg(all(feature = "derive", feature = "lua"))]
#[test]
fn a_host_s_method_has_its_time() {
    #[derive(tuber::HostType)]
    #[host(methods = Mill::methods)]
    struct Mill {
        turns: i64,
    }

    impl Mill {
        fn methods(members: &mut tuber::Members<'_, Self>) {
            members.method("grind", |mill: &Self| work() + mill.turns);
        }
    }

    for tier in [Tier::Interpreter, Tier::Tiered] {
        let mut engine = engine(tier);
        engine.define("new_mill", || Mill { turns: 1 });
        let program = "function main() local mill = new_mill()\n while mill:grind() > 0 do end end";
        let samples = samples_in(engine, Endless::Lua(program), is_warming_up);
        assert_most(&samples, |sample| (sample.activity, sample.line()) == (Activity::Host, 2));
    }
}

#[test]
fn a_live_engine_is_recorded_for_a_while_and_goes_on_as_before() {
    let mut engine = engine(Tier::Tiered);
    engine.load(&sl::parse(&Source::new("live.sl", mixing_in_sl())).unwrap()).unwrap();
    let mix = engine.function::<(i64,), i64>("mix").unwrap();
    let expected = mix.call(&mut engine, (1,)).unwrap();
    // Each call is far shorter than the time between two samples.
    let serve = |engine: &mut Engine| {
        (0..30_000).for_each(|_| assert_eq!(mix.call(engine, (1,)).unwrap(), expected))
    };
    serve(&mut engine);

    let (recorder, (sender, samples)) = (Recorder::start(&mut engine), std::sync::mpsc::channel());
    engine.targets().listen(move |event| {
        if let EventKind::Sample { .. } = event.kind() {
            sender.send(()).unwrap();
        }
    });
    let (mut count, mut rounds) = (0, 0..100_000);
    while count < 30 && rounds.next().is_some() {
        serve(&mut engine);
        count += samples.try_iter().count();
    }
    let data = data_of(&recorder.finish(&mut engine).unwrap().to_html("live"));
    let stacks = data["stacks"].as_array().unwrap();
    assert!(count >= 30 && !stacks.is_empty() && stacks.iter().all(|stack| stack["name"] == "mix"));
    assert!(data["outcome"].is_null());
    assert_eq!(data["compilations"], u64::from(cfg!(compiler)));
    assert_eq!(
        data["targets"][0]["asm"].as_str().unwrap().contains("; mix, line 2: x = "),
        cfg!(compiler)
    );

    serve(&mut engine);
    assert_eq!(samples.try_iter().count(), 0);
    let stats = engine.stats();
    let compilations = if cfg!(compiler) { 3 } else { 0 };
    assert_eq!((stats.compilations(), stats.invalidations()), (compilations, 0));
}
