//! The event of `verdict.lua`, and that rule in Rust.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, LazyLock};

use serde::Serialize;
use tuber::{FromGuest, HostType};

#[derive(HostType, Serialize)]
pub struct Payment {
    pub time_ms: i64,
    pub amount: f64,
    pub risk: f64,
    pub host: String,
    pub coupon: Option<String>,
    pub method: Method,
    pub customer: Customer,
    pub items: Vec<Item>,
    pub headers: HashMap<String, String>,
}

#[derive(HostType, Serialize)]
#[serde(tag = "kind")]
pub enum Method {
    Card { bin: u32, three_ds: bool },
    Bank { iban: String },
    Wallet,
}

#[derive(HostType, Serialize)]
pub struct Customer {
    pub id: i64,
    pub email: String,
    pub age_days: u32,
    pub billing: Address,
    pub shipping: Option<Address>,
}

#[derive(HostType, Serialize)]
pub struct Address {
    pub country: String,
    pub city: String,
}

#[derive(HostType, Serialize)]
pub struct Item {
    pub sku: String,
    pub category: String,
    pub quantity: u32,
    pub price: f64,
}

#[derive(Debug, PartialEq, FromGuest)]
pub struct Verdict {
    pub score: f64,
    pub reasons: Vec<String>,
    pub action: String,
}

pub const RULE: &str = include_str!("../programs/verdict.lua");

pub fn is_blocked(host: &str) -> bool {
    static BLOCKED: LazyLock<HashSet<String>> = LazyLock::new(|| {
        (0..10_000).map(|number| format!("shop{}.example", number * 10)).collect()
    });
    BLOCKED.contains(host)
}

pub fn item(random: &mut fastrand::Rng) -> Item {
    Item {
        sku: format!("SKU-{:06}", random.u32(..1_000_000)),
        category: ["books", "giftcard", "toys", "garden", "electronics", "food"][random.usize(..6)]
            .into(),
        quantity: random.u32(1..5),
        price: f64::from(random.u32(100..20_000)) / 100.0,
    }
}

/// They take about a minute, so that some customers pay often within one.
pub fn payments() -> Vec<Arc<Payment>> {
    let random = &mut fastrand::Rng::with_seed(1);
    let address = |random: &mut fastrand::Rng| {
        let (country, city) =
            [("NL", "Utrecht"), ("DE", "Leipzig"), ("US", "Portland")][random.usize(..3)];
        Address { country: country.into(), city: city.into() }
    };
    let payment = |index: i64| {
        // Each customer pays at the start and at the end.
        let id = if (500..3596).contains(&index) { random.i64(0..500) } else { index % 500 };
        let domain = if id % 25 == 0 { "Throwaway.example" } else { "mail.example" };
        let agent = match random.usize(..20) {
            0 => "curl/8.5.0",
            1 => {
                "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 HeadlessChrome/126.0 Safari/537.36"
            }
            _ => {
                "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 Chrome/126.0 Safari/537.36"
            }
        };
        let mut headers: HashMap<_, _> = (0..11)
            .map(|number| (format!("x-header-{number}"), format!("value {}", random.u32(..))))
            .collect();
        if random.usize(..50) > 0 {
            headers.remove("x-header-0");
            headers.insert("user-agent".into(), agent.into());
        }
        if random.usize(..8) == 0 {
            headers.insert("x-forwarded-for".into(), "203.0.113.7".into());
        }
        Arc::new(Payment {
            time_ms: 1_700_000_000_000 + index * 20,
            amount: f64::from(random.u32(100..150_000)) / 100.0,
            risk: f64::from(random.u32(..128)) / 128.0,
            host: format!("shop{}.example", random.u32(..100_000)),
            coupon: (random.usize(..4) == 0).then(|| "WELCOME10".into()),
            method: match random.usize(..4) {
                0 => Method::Bank { iban: "NL00BANK0123456789".into() },
                1 => Method::Wallet,
                _ => Method::Card { bin: random.u32(400_000..500_000), three_ds: random.bool() },
            },
            customer: Customer {
                id,
                email: format!("Customer{id}@{domain}"),
                age_days: id as u32 % 100,
                billing: address(random),
                shipping: random.bool().then(|| address(random)),
            },
            items: (0..random.usize(1..=9)).map(|_| item(random)).collect(),
            headers,
        })
    };
    (0..4096).map(payment).collect()
}

/// The twin of `verdict.lua`, with its state.
#[derive(Default)]
pub struct Rule {
    recent: HashMap<i64, (i64, u32)>,
}

impl Rule {
    pub fn verdict(&mut self, payment: &Payment) -> Verdict {
        let (mut score, mut reasons) = (fraud(payment), Vec::new());
        let mut add = |points: f64, reason: String| {
            score += points;
            reasons.push(reason);
        };
        if gift_cards(&payment.items) > 300.0 {
            add(10.0, "giftcards".into());
        }
        if is_bot(&payment.headers) {
            add(25.0, "bot".into());
        }
        if is_blocked(&payment.host)
            || payment.customer.email.to_ascii_lowercase().ends_with("@throwaway.example")
        {
            add(30.0, format!("blocked:{}", payment.host));
        }
        if self.velocity(payment) > 5 {
            add(5.0, "velocity".into());
        }
        let action = if score > 80.0 {
            "deny"
        } else if score > 50.0 {
            "review"
        } else {
            "allow"
        };
        Verdict { score, reasons, action: action.into() }
    }

    fn velocity(&mut self, payment: &Payment) -> u32 {
        let minute = payment.time_ms / 60_000;
        let counter = self.recent.entry(payment.customer.id).or_insert((minute, 0));
        *counter = (minute, if counter.0 == minute { counter.1 + 1 } else { 1 });
        counter.1
    }
}

fn fraud(payment: &Payment) -> f64 {
    let customer = &payment.customer;
    let ships_abroad =
        customer.shipping.as_ref().is_some_and(|it| it.country != customer.billing.country);
    let points = [
        (payment.amount > 999.99, 20.0),
        (payment.amount > 499.99 && payment.amount <= 999.99, 7.5),
        (customer.age_days < 7, 15.0),
        (ships_abroad, 12.5),
        (matches!(payment.method, Method::Card { three_ds: false, .. }), 10.0),
        (payment.coupon.is_some(), 2.0),
    ];
    points.iter().fold(
        payment.risk * 40.0,
        |score, &(applies, points)| if applies { score + points } else { score },
    )
}

pub fn gift_cards(items: &[Item]) -> f64 {
    let cards = items.iter().filter(|item| item.category == "giftcard");
    cards.fold(0.0, |total, item| total + item.price * f64::from(item.quantity))
}

fn is_bot(headers: &HashMap<String, String>) -> bool {
    headers
        .get("user-agent")
        .is_none_or(|agent| agent.starts_with("curl/") || agent.contains("Headless"))
        || headers.contains_key("x-forwarded-for")
}
