//! Samples of where a guest is running.

use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use tuber::targets::{Event, EventKind};
use tuber::{Engine, ErrorKind, Limit, Options, Source, Tier, sl};

const ENDLESS: &str = "function spin() {\n  while (1 < 2) {}\n}\nfunction main() { spin(); }";

fn sampled(tier: Tier, program: &str) -> (Engine, Receiver<Event>) {
    let mut engine = Engine::new(&Options::default().tier(tier));
    engine.load(&sl::parse(&Source::new("test.sl", program)).unwrap()).unwrap();
    let (sender, samples) = mpsc::channel();
    let (guest, mut count) = (engine.interrupt_handle(), 0);
    engine.targets().listen(move |event| {
        if let EventKind::Sample { .. } = event.kind() {
            sender.send(event.clone()).unwrap();
            count += 1;
            if count % 20 == 0 {
                guest.interrupt();
            }
        }
    });
    engine.targets().sample_every(Duration::ZERO);
    engine.set_timeout(Duration::from_secs(60));
    (engine, samples)
}

fn run_main(engine: &mut Engine) -> ErrorKind {
    engine.function::<(), ()>("main").unwrap().call(engine, ()).unwrap_err().kind()
}

#[test]
fn samples_name_the_running_loop_in_every_tier() {
    for tier in [Tier::Interpreter, Tier::Eager] {
        let (mut engine, samples) = sampled(tier, ENDLESS);
        assert_eq!(run_main(&mut engine), ErrorKind::Limit(Limit::Interrupt));
        let last = samples.try_iter().last().unwrap();
        assert_eq!((last.name(), last.location().unwrap().line()), ("spin", 2));
        let EventKind::Sample { is_compiled, .. } = *last.kind() else { panic!("{last}") };
        assert_eq!(is_compiled, cfg!(compiler) && tier == Tier::Eager);
    }
}

#[test]
fn the_host_s_time_before_a_call_is_not_the_guest_s() {
    let (mut engine, samples) = sampled(Tier::Tiered, ENDLESS);
    std::thread::sleep(Duration::from_millis(50));
    let start = Instant::now();
    run_main(&mut engine);
    let time = |event: Event| match *event.kind() {
        EventKind::Sample { time, .. } => time,
        _ => panic!("{event}"),
    };
    let sampled: Duration = samples.try_iter().map(time).sum();
    // The first sample stands for a whole interval, however soon it comes.
    let most = start.elapsed() + Duration::from_micros(100);
    assert!(!sampled.is_zero() && sampled <= most, "{sampled:?}");
}

#[test]
fn sampling_stops_and_leaves_the_timeout_at_work() {
    let (mut engine, samples) = sampled(Tier::Tiered, ENDLESS);
    run_main(&mut engine);
    assert!(samples.try_iter().count() >= 20);
    engine.targets().sample_every(None);
    engine.set_timeout(Duration::from_millis(20));
    assert_eq!(run_main(&mut engine), ErrorKind::Limit(Limit::Time));
    assert_eq!(samples.try_iter().count(), 0);
}
