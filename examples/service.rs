//! A payment service in small. Each tenant uploads a rule in Lua, which judges each of its payments.
//!
//! A version is checked before it is taken, and keeps the state of the one before. A rule can wait for a
//! look-up, and one that never ends runs out of fuel.
//!
//! Run it with `cargo run --release --example service`.

use std::collections::HashMap;
use std::time::Duration;

use tuber::{Engine, Error, FromGuest, Function, HostType, Options, Program, Source, lua};

#[derive(HostType)]
struct Payment<'a> {
    amount: f64,
    customer: &'a str,
    method: Method,
    items: Vec<Item>,
    headers: HashMap<String, String>,
}

#[derive(HostType)]
enum Method {
    Card { three_ds: bool },
    Wallet,
}

#[derive(HostType)]
struct Item {
    category: &'static str,
    price: f64,
}

#[derive(Debug, FromGuest)]
struct Verdict {
    action: Action,
    reasons: Vec<String>,
}

#[derive(Debug, FromGuest)]
#[host(rename_all = "lowercase")]
enum Action {
    Allow,
    Review,
}

/// Every tenant can require this, and none can change it.
const RISK: &str = r#"
local risk = {limit = 500}

function risk.total_of(items, category)
  local total = 0
  for _, item in ipairs(items) do
    if item.category == category then total = total + item.price end
  end
  return total
end

return risk"#;

const FIRST: &str = r#"
seen = {}

function verdict(payment)
  seen[payment.customer] = (seen[payment.customer] or 0) + 1
  return {action = "allow", reasons = {"payment " .. seen[payment.customer]}}
end"#;

const WITH_TYPOS: &str = r#"
function verdict(payment)
  return {action = chargebacks() > payment.ammount and "review" or "allow", reasons = {tostrng(1)}}
end"#;

const SECOND: &str = r#"
local risk = require("risk")
seen = {}

function verdict(payment)
  seen[payment.customer] = (seen[payment.customer] or 0) + 1
  local reasons = {}
  if risk.total_of(payment.items, "giftcard") > risk.limit then reasons[#reasons + 1] = "gift cards" end
  if payment.method.kind == "Card" and not payment.method.three_ds then reasons[#reasons + 1] = "no 3-D Secure" end
  local found, count = pcall(chargebacks, payment.customer)
  if not found or count > 0 then reasons[#reasons + 1] = found and "chargebacks" or count end
  local action = #reasons > 1 and "review" or "allow"
  reasons[#reasons + 1] = "payment " .. seen[payment.customer]
  return {action = action, reasons = reasons}
end"#;

const ENDLESS: &str = r#"
function verdict(payment)
  while payment.headers["user-agent"] do end
end"#;

/// Stands for a query to a database.
async fn chargebacks(customer: String) -> Result<u32, &'static str> {
    tokio::time::sleep(Duration::from_millis(5)).await;
    match &*customer {
        "eve" => Err("the ledger is not available"),
        _ => Ok(u32::from(customer == "bob")),
    }
}

struct Tenant {
    name: &'static str,
    engine: Engine,
    /// This handle stays good through every version.
    verdict: Option<Function<(&'static Payment<'static>,), Verdict>>,
}

impl Tenant {
    /// Its engine is granted no file, stream or clock.
    fn new(name: &'static str, risk: &Program) -> Result<Self, Error> {
        let options =
            Options::default().max_heap_bytes(16 << 20).max_call_depth(200).fuel(1_000_000);
        let mut engine = Engine::new(&options);
        // Fuel is the limit that a tenant is promised. This one is for what burns too little of it.
        engine.set_timeout(Duration::from_secs(10));
        engine.define_async("chargebacks", chargebacks);
        lua::share(&mut engine, "risk", risk)?;
        Ok(Self { name, engine, verdict: None })
    }

    fn upload(&mut self, text: &str) -> Result<(), Error> {
        let program = lua::parse(&Source::new("rule.lua", text))?;
        let findings =
            self.engine.check(&program).entry::<(&Payment<'_>,), _>("verdict").findings();
        if findings.is_empty() {
            self.engine.replace(&program, &["seen"])?;
            self.verdict = Some(self.engine.function("verdict")?);
        }
        findings.iter().for_each(|finding| println!("{}: refused: {finding}", self.name));
        Ok(())
    }

    async fn judge(&mut self, customer: String) -> String {
        let payment = Payment {
            amount: 612.5,
            customer: &customer,
            method: if customer == "ann" {
                Method::Wallet
            } else {
                Method::Card { three_ds: false }
            },
            items: vec![
                Item { category: "giftcard", price: 600.0 },
                Item { category: "books", price: 12.5 },
            ],
            headers: [("user-agent".into(), "curl/8.5".into())].into(),
        };
        let Some(verdict) = &self.verdict else { return "has no rule".into() };
        match verdict.call_async(&mut self.engine, (&payment,)).await {
            Ok(Verdict { action, reasons }) => {
                format!("{customer}: {action:?} ({})", reasons.join(", "))
            }
            Err(error) => format!("{customer}: {error}"),
        }
    }
}

/// Gives what the tenant's rule has said of three payments.
async fn serve(mut tenant: Tenant) -> (Tenant, Vec<String>) {
    let mut outcomes = Vec::new();
    for customer in ["ann", "bob", "eve"] {
        outcomes.push(tenant.judge(customer.into()).await);
    }
    (tenant, outcomes)
}

fn main() -> Result<(), Error> {
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_time().build()?;
    let risk = lua::parse(&Source::new("risk.lua", RISK))?;
    let mut tenants = vec![Tenant::new("books", &risk)?, Tenant::new("games", &risk)?];
    for versions in [[FIRST, FIRST], [WITH_TYPOS, ENDLESS], [SECOND, SECOND]] {
        tenants.iter_mut().zip(versions).try_for_each(|(tenant, text)| tenant.upload(text))?;
        let tasks: Vec<_> = tenants.drain(..).map(|tenant| runtime.spawn(serve(tenant))).collect();
        for task in tasks {
            let (tenant, outcomes) = runtime.block_on(task).map_err(Error::host)?;
            outcomes.iter().for_each(|outcome| println!("{}: {outcome}", tenant.name));
            tenants.push(tenant);
        }
    }
    Ok(())
}
