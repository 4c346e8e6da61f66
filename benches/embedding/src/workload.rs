//! The work that every engine is given, and its results in Rust.

#[derive(Clone, tuber::HostType)]
pub struct Event {
    pub amount: i64,
    pub qty: i64,
    pub age: i64,
    pub failed: i64,
    pub country: String,
}

pub fn events() -> Vec<Event> {
    let mut random = fastrand::Rng::with_seed(1);
    let event = |_| Event {
        amount: random.i64(0..20_000),
        qty: random.i64(1..=20),
        age: random.i64(0..400),
        failed: random.i64(0..6),
        country: ["AA", "XB", "ZZ", "DE", "NL", "US"][random.usize(0..6)].into(),
    };
    (0..4096).map(event).collect()
}

/// The twin of `rule.sl`.
pub fn rule(e: &Event) -> i64 {
    let by_total = match e.amount * e.qty {
        100_001.. => 40,
        20_001.. => 15,
        _ => 0,
    };
    let by_country = match &*e.country {
        "AA" | "XB" => 25,
        "ZZ" => -5,
        _ => 0,
    };
    let by_age = if e.age < 30 { 20 } else { 0 };
    let by_failures = if e.failed > 2 { e.failed * 7 } else { 0 };
    let by_bulk = if e.qty > 10 && e.amount < 500 { 10 } else { 0 };
    (by_total + by_country + by_age + by_failures + by_bulk).clamp(0, 100)
}

/// The host function that `steps` calls in its loop.
pub fn step(x: i64, i: i64) -> i64 {
    (x + i) & 0xf_ffff
}

/// The script of a new engine has this many functions, of ten lines each.
const FUNCTIONS: i64 = 20;

/// Makes the 200-line script from the text of one function, in which `#` is its number.
pub fn startup_script(function: &str) -> String {
    assert_eq!(function.lines().count(), 10);
    (0..FUNCTIONS).map(|number| function.replace('#', &number.to_string())).collect()
}

/// The twin of that script's function `f7`.
pub fn f7(a: i64, b: i64) -> i64 {
    let x = a * 7 + b;
    (if x > 100 { x - 7 } else { x + b }) * 2 + a
}
