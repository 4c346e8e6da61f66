//! Rules on realistic events.

use std::hint::black_box;
use std::sync::Arc;

use tuber::{Engine, Function, Source, lua};

use crate::judges::{Borrowing, BySerde, ByUserData, Judge, limited_engine};
use crate::payment::{self, Item, Payment, Rule, Verdict};
use crate::table::{Goal, Table, best};
use crate::trials::{ROUND, time};

const ROUNDS: usize = 20;

/// Each customer pays in two minutes or more, so each pass over these gives the same verdicts.
pub fn cases() -> Vec<(Arc<Payment>, Verdict)> {
    let mut rule = Rule::default();
    payment::payments().into_iter().map(|it| (Arc::clone(&it), rule.verdict(&it))).collect()
}

fn verdicts(judge: &mut impl Judge, cases: &[(Arc<Payment>, Verdict)]) -> f64 {
    time(ROUND, cases.len(), || {
        cases.iter().for_each(|(payment, expected)| {
            assert_eq!(judge.verdict(black_box(payment)), *expected)
        });
    })
}

/// Microseconds, with dropping the engine.
fn startup<J: Judge>((payment, expected): &(Arc<Payment>, Verdict)) -> f64 {
    time(ROUND, 1, || assert_eq!(J::new().verdict(payment), *expected)) / 1e3
}

pub fn verdict(table: &mut Table) {
    let cases = cases();
    let (mut rust, mut plain, mut metered) =
        (Rule::new(), Borrowing::<false>::new(), Borrowing::<true>::new());
    let (mut by_user_data, mut by_serde) = (ByUserData::new(), BySerde::new());
    let [rust, plain, metered] = best(4 * ROUNDS, || {
        [verdicts(&mut rust, &cases), verdicts(&mut plain, &cases), verdicts(&mut metered, &cases)]
    });
    let [by_user_data, by_serde] =
        best(ROUNDS / 2, || [verdicts(&mut by_user_data, &cases), verdicts(&mut by_serde, &cases)]);
    table.row("verdict.lua, ns", plain, ("Rust", rust), Goal::AtMost(2.5));
    table.row("", plain, ("LuaJIT, userdata", by_user_data), Goal::AtLeast(10.0));
    table.row("", plain, ("LuaJIT, serde", by_serde), Goal::AtLeast(10.0));
    table.row("verdict.lua with fuel, ns", metered, ("without", plain), Goal::AtMost(1.1));
    let [ours, theirs] =
        best(ROUNDS, || [startup::<Borrowing<false>>(&cases[0]), startup::<ByUserData>(&cases[0])]);
    table.row("new engine and first verdict, µs", ours, ("LuaJIT", theirs), Goal::None);
}

fn loaded<A, R>(text: &str) -> (Engine, Function<A, R>) {
    let mut engine = limited_engine(false);
    engine.load(&lua::parse(&Source::new("bench.lua", text)).unwrap()).unwrap();
    let function = engine.function("f").unwrap();
    (engine, function)
}

pub fn views(table: &mut Table) {
    let documents: Vec<_> =
        payment::payments().iter().map(|it| serde_json::to_value(it).unwrap()).collect();
    let is_fitting = |it: &&serde_json::Value| it.to_string().len() > 1300;
    let mut documents: Vec<_> = documents.iter().filter(is_fitting).take(64).cloned().collect();
    documents.iter_mut().for_each(|it| {
        it["note"] = " ".repeat(1490_usize.saturating_sub(it.to_string().len())).into()
    });
    let expected: Vec<_> =
        documents.iter().map(|it| it["customer"]["id"].as_i64().unwrap()).collect();
    assert_eq!(documents.len(), 64);
    let (mut engine, read) =
        loaded::<(&serde_json::Value,), i64>("function f(event) return event.customer.id end");
    let each = |read: &mut dyn FnMut(&serde_json::Value) -> i64| {
        time(ROUND, documents.len(), || {
            documents
                .iter()
                .zip(&expected)
                .for_each(|(it, id)| assert_eq!(read(black_box(it)), *id));
        })
    };
    let [ours, rust] = best(ROUNDS, || {
        [
            each(&mut |it| read.call(&mut engine, (it,)).unwrap()),
            each(&mut |it| it["customer"]["id"].as_i64().unwrap()),
        ]
    });
    table.row("a field of 1.5 KB of JSON, ns", ours, ("Rust", rust), Goal::AtMost(3.0));

    let (mut engine, total) = loaded::<(&Vec<Item>,), f64>(
        "function f(items)
           local total = 0.0
           for i = 1, #items do
             if items[i].category == 'giftcard' then total = total + items[i].price * items[i].quantity end
           end
           return total
         end",
    );
    let random = &mut fastrand::Rng::with_seed(2);
    let lists =
        [100, 1000].map(|length| (0..length).map(|_| payment::item(random)).collect::<Vec<_>>());
    let [short, long] = best(ROUNDS, || {
        lists.each_ref().map(|items| {
            let expected = payment::gift_cards(items);
            time(ROUND, 1, || assert_eq!(total.call(&mut engine, (items,)).unwrap(), expected))
        })
    });
    table.row("a loop over 1,000 items, ns", long, ("over 100", short), Goal::AtMost(12.0));
}
