//! Listeners.

use expect_test::expect;
use tuber::targets::Splitting;

use crate::kit::*;

const PROGRAM: &str = r#"function add(x) { return x + x; }
function main() {
  add(1);
  add("a");
  add(2);
}"#;

#[test]
fn a_listener_hears_each_decision_with_its_place() {
    let mut engine = engine(Splitting::Shared, &[]);
    load(&mut engine, PROGRAM);
    let log = Log::of(&mut engine.targets());
    (0..2).for_each(|_| _ = run(&mut engine, "main", &[]));
    let events = log.take();
    let lines: String = events.iter().map(|event| event.to_string() + "\n").collect();
    expect![[r#"
        specialize main: `call` to direct at test.sl line 3 col 3
        specialize add: `+` to ints at test.sl line 1 col 26
        specialize main: `call` to direct at test.sl line 4 col 3
        specialize add: `+` to string and text at test.sl line 1 col 26
        report add: `+` is polymorphic at test.sl line 1 col 26
        flag add on x
        specialize main: `call` to direct at test.sl line 5 col 3
        split add into add <split-0-U> at test.sl line 5 col 3
        specialize add <split-0-U>: `+` to ints at test.sl line 1 col 26
        specialize main: `call` to direct at test.sl line 3 col 3
        share add <split-0-U> at test.sl line 3 col 3
        specialize main: `call` to direct at test.sl line 4 col 3
        split add into add <split-1-U> at test.sl line 4 col 3
        specialize add <split-1-U>: `+` to string and text at test.sl line 1 col 26
    "#]]
    .assert_eq(&lines);
    assert_eq!(events[0].target(), named(&mut engine, "main").id());
}

#[test]
fn a_listener_that_panics_is_dropped_and_the_guest_goes_on() {
    let mut engine = engine(Splitting::Shared, &[]);
    load(&mut engine, PROGRAM);
    let (sender, heard) = std::sync::mpsc::channel();
    engine.targets().listen(move |_| {
        sender.send(()).unwrap();
        panic!("a listener's bug");
    });
    let log = Log::of(&mut engine.targets());
    run(&mut engine, "main", &[]);
    assert_eq!(heard.iter().count(), 1);
    assert!(log.take().len() > 1);
}

#[test]
fn a_listener_that_panics_again_as_it_is_dropped_does_no_harm() {
    struct Grenade;
    impl Drop for Grenade {
        fn drop(&mut self) {
            panic!("a destructor's bug");
        }
    }
    let (mut engine, grenade) = (engine(Splitting::Shared, &[]), Grenade);
    load(&mut engine, PROGRAM);
    let listener = engine.targets().listen(move |_| panic!("{:p}", &grenade));
    run(&mut engine, "main", &[]);
    assert!(!engine.targets().stop_listening(listener));
}

#[test]
fn a_listener_is_dropped_when_its_own_engine_is_told_to() {
    let [mut engine, mut other] = [0; 2].map(|_| engine(Splitting::Shared, &[]));
    load(&mut engine, PROGRAM);
    let (sender, heard) = std::sync::mpsc::channel();
    let listener = engine.targets().listen(move |_| sender.send(()).unwrap());
    let second = other.targets().listen(|_| {});
    assert!(!other.targets().stop_listening(listener));
    assert!(engine.targets().stop_listening(listener) && other.targets().stop_listening(second));
    run(&mut engine, "main", &[]);
    assert_eq!(heard.try_recv(), Err(std::sync::mpsc::TryRecvError::Disconnected));
}
