//! What a service needs: its data in place, fuel, waiting, new versions, checks and errors.

mod background;
mod check;
mod data;
mod errors;
mod fuel;
mod library;
mod replace;
mod views;
mod waiting;
mod writes;

use std::collections::{BTreeMap, HashMap, HashSet};

use tuber::{Engine, HostType, Members, Options, Program, Source, Tier, lua};

use crate::{HOT, assert_fails};

fn parse(code: &str) -> Program {
    lua::parse(&Source::new("test.lua", code)).unwrap()
}

fn settings() -> Vec<Options> {
    let eager = Options::default().tier(Tier::Eager);
    let tiers = Tier::ALL.iter().map(|&tier| {
        Options::default().tier(tier).compilation_stress(if tier == Tier::Tiered { 5 } else { 0 })
    });
    tiers
        .chain([
            eager.clone().gc_stress(7),
            eager.clone().guard_stress(13),
            eager.safepoint_stress(5),
        ])
        .collect()
}

fn engine_with(options: &Options, code: &str) -> Engine {
    let mut engine = Engine::new(options);
    engine.load(&parse(code)).unwrap();
    engine
}

fn engine(code: &str) -> Engine {
    engine_with(&Options::default(), code)
}

/// An engine in each tier and under each stress, with how many calls make it compile what it will.
fn engines(code: &str) -> impl Iterator<Item = (Engine, i64)> {
    let turns = [HOT, 3, 30, 30, 30, 30];
    settings().into_iter().zip(turns).map(|(options, turns)| (engine_with(&options, code), turns))
}

fn text_of(engine: &mut Engine, code: &str) -> String {
    let result = engine.load(&parse(code)).unwrap();
    engine.scope(|cx| cx.convert(cx.value(&result)?)).unwrap()
}

#[derive(Clone, Debug, PartialEq, HostType)]
#[host(methods = Order::methods)]
struct Order {
    id: i64,
    total: f64,
    note: Option<String>,
    state: State,
    method: Method,
    buyer: Box<Buyer>,
    items: Vec<Item>,
    headers: HashMap<String, String>,
    tags: HashSet<String>,
    stock: BTreeMap<u32, Vec<i8>>,
    payload: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, HostType)]
#[host(rename_all = "snake_case")]
enum State {
    New,
    OnHold,
}

#[derive(Clone, Debug, PartialEq, HostType)]
enum Method {
    Card { bin: u32, three_ds: bool },
    Bank(String),
    Wallet,
}

#[derive(Clone, Debug, PartialEq, HostType)]
struct Buyer {
    name: String,
    country: String,
}

#[derive(Clone, Debug, PartialEq, HostType)]
struct Item {
    sku: String,
    count: u16,
}

impl Order {
    fn methods(members: &mut Members<'_, Self>) {
        members
            .method("first", Self::first)
            .method("add", Self::add)
            .method("bounds", |it: &Self, by: Option<i64>| {
                (it.id - by.unwrap_or(1), it.id + by.unwrap_or(1))
            });
    }

    fn first(&self) -> Option<&Item> {
        self.items.first()
    }

    fn add(&mut self, sku: &str) -> usize {
        self.items.push(Item { sku: sku.into(), count: 1 });
        self.items.len()
    }
}

fn order(id: i64) -> Order {
    let turn = id.unsigned_abs() as usize;
    Order {
        id,
        total: id as f64 / 4.0,
        note: (turn % 2 == 1).then(|| format!("note {id}")),
        state: [State::New, State::OnHold][turn % 2],
        method: [
            Method::Card { bin: id as u32, three_ds: true },
            Method::Bank("NL00".into()),
            Method::Wallet,
        ][turn % 3]
            .clone(),
        buyer: Box::new(Buyer {
            name: format!("buyer {id}"),
            country: ["NL", "DE", "Nederland"][turn % 3].into(),
        }),
        items: (0..turn % 4)
            .map(|index| Item { sku: format!("sku {index}"), count: index as u16 + 1 })
            .collect(),
        headers: [("cookie".into(), "secret".into()), ("host".into(), format!("shop{id}"))].into(),
        tags: ["gift".into()].into(),
        stock: [(3, vec![-1, 2]), (7, vec![])].into(),
        payload: vec![1, 2, 255],
    }
}
