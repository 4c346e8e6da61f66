//! The API that a host uses, in every tier.

mod allocations;
mod builtins;
mod collection;
mod conversions;
mod full_heap;
mod functions;
mod host_functions;
mod host_types;
mod limits;
#[cfg(feature = "serde")]
mod serde_types;
#[cfg(all(feature = "lua", feature = "derive"))]
mod service;
mod stacks;
mod threads;
mod time;

use tuber::{Engine, Error, ErrorKind, HostType, Members, Options, Program, Source, Tier, sl};

/// Enough calls for every tier to have compiled what it will.
const HOT: i64 = 4500;

fn parse(code: &str) -> Program {
    sl::parse(&Source::new("test.sl", code)).unwrap()
}

fn engine_with(options: &Options, code: &str) -> Engine {
    // So that `HOT` calls are sure to reach machine code.
    let mut engine =
        Engine::new(&options.clone().option("BackgroundCompilation", "false").unwrap());
    engine.load(&parse(code)).unwrap();
    engine
}

fn engine(code: &str) -> Engine {
    engine_with(&Options::default(), code)
}

/// An engine in each tier.
fn tiers(options: &Options, code: &str) -> Vec<Engine> {
    Tier::ALL.iter().map(|&tier| engine_with(&options.clone().tier(tier), code)).collect()
}

/// An engine in each tier, and one that keeps collecting.
fn engines(code: &str) -> Vec<Engine> {
    let mut engines = tiers(&Options::default(), code);
    engines.push(engine_with(&Options::default().tier(Tier::Eager).gc_stress(3), code));
    engines
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(outcome: Result<T, Error>, kind: ErrorKind, message: &str) {
    let error = outcome.unwrap_err();
    assert_eq!((error.kind(), error.message()), (kind, message));
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Event {
    amount: i64,
    country: String,
    note: Option<String>,
    buyer: Person,
    witnesses: Vec<Person>,
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Person {
    name: String,
}

fn event(amount: i64, country: &str) -> Event {
    let buyer = Person { name: format!("buyer {amount}") };
    Event { amount, country: country.into(), buyer, ..Event::default() }
}

impl HostType for Event {
    fn describe(members: &mut Members<'_, Self>) {
        members
            .field("amount", |it| &it.amount)
            .field("country", |it| &it.country)
            .field("note", |it| &it.note)
            .field("buyer", |it| &it.buyer)
            .field("witnesses", |it| &it.witnesses)
            .computed("half", |it| it.amount as f64 / 2.0)
            .method("times", |it: &Self, factor: i64| {
                it.amount.checked_mul(factor).ok_or("too large")
            })
            .method("isFrom", |it: &Self, country: &str| it.country == country);
    }
}

impl HostType for Person {
    fn describe(members: &mut Members<'_, Self>) {
        members.field("name", |it| &it.name);
    }
}
