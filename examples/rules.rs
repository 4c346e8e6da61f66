//! A service in small: it scores a stream of events with rules that other people wrote.
//!
//! Each thread has an engine, and all share one parsed program. The rules are replaced while events
//! flow; a version with a typo is refused, and a rule that hangs is stopped.
//!
//! Run it with `cargo run --release --example rules`.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use tuber::{
    Engine, Error, ErrorKind, Function, HostType, Limit, Members, Options, Program, Source, sl,
};

const WORKERS: usize = 2;
const BATCH: i64 = 100_000;

const FIRST: &str = r#"
function score(payment) {
  if (payment.amount > 9000) { return 50; }
  return 0;
}"#;

const WITH_A_TYPO: &str = r#"
function score(payment) { return riskOff(payment.country); }"#;

/// Never ends for a payment of zero.
const SECOND: &str = r#"
function score(payment) {
  return riskOf(payment.country) + 2 * doublings(payment.amount);
}

function doublings(amount) {
  count = 0;
  while (amount < 10000) { amount = amount * 2; count = count + 1; }
  return count;
}"#;

struct Payment {
    amount: i64,
    country: &'static str,
}

impl HostType for Payment {
    fn describe(members: &mut Members<'_, Self>) {
        members.field("amount", |payment| &payment.amount);
        members.field("country", |payment| payment.country);
    }
}

enum Job {
    Reload(Program),
    /// Payments, and where to send the outcome of each.
    Score(Vec<Payment>, Sender<Vec<Result<u8, Error>>>),
}

/// An engine with the service's limits and functions. It is granted no stream and no clock.
fn new_engine() -> Engine {
    let options = Options::default().max_heap_bytes(16 << 20).max_call_depth(200);
    let mut engine = Engine::new(&options.max_integer_bits(4096));
    engine.set_timeout(Duration::from_millis(100));
    engine.define("riskOf", |country: &str| if country == "XB" { 30 } else { 5 });
    engine
}

/// Parses and checks a version once, for all the workers.
fn accept(name: &str, text: &str) -> Result<Program, Error> {
    let program = sl::parse(&Source::new(name, text))?;
    match new_engine().undefined_calls(&program).first() {
        Some(call) => Err(Error::host(call.to_string())),
        None => Ok(program),
    }
}

fn work(program: &Program, jobs: Receiver<Job>) -> Result<(), Error> {
    let mut engine = new_engine();
    engine.load(program)?;
    // This handle stays good through every reload.
    let score: Function<(&Payment,), u8> = engine.function("score")?;
    for job in jobs {
        match job {
            Job::Reload(program) => _ = engine.load(&program)?,
            Job::Score(payments, reply) => {
                let outcomes = payments.iter().map(|payment| score.call(&mut engine, (payment,)));
                reply.send(outcomes.collect()).map_err(Error::host)?;
            }
        }
    }
    Ok(())
}

/// Gives each worker a batch, and prints what came of them. One payment of them all is of zero.
fn score_batches(workers: &[Sender<Job>]) -> Result<(), Error> {
    let (reply, replies) = channel();
    for (index, worker) in (0..).zip(workers) {
        let payment = |n: i64| Payment {
            amount: if n == BATCH / 2 { 0 } else { 1 + n * 7919 % 10_000 },
            country: ["NL", "DE", "XB"][n as usize % 3],
        };
        let payments = (index * BATCH..(index + 1) * BATCH).map(payment).collect();
        worker.send(Job::Score(payments, reply.clone())).map_err(Error::host)?;
    }
    drop(reply);
    let (mut scored, mut flagged) = (0, 0);
    for outcome in replies.iter().flatten() {
        match outcome {
            Ok(score) => (scored, flagged) = (scored + 1, flagged + u32::from(score >= 40)),
            Err(error) if error.kind() == ErrorKind::Limit(Limit::Time) => {
                print!("Stopped a rule. {}", error.report());
            }
            Err(error) => return Err(error),
        }
    }
    println!("Scored {scored} payments and flagged {flagged}.");
    Ok(())
}

fn main() -> Result<(), Error> {
    let first = &accept("first.sl", FIRST)?;
    std::thread::scope(|scope| {
        let start_worker = |_| {
            let (sender, jobs) = channel();
            (sender, scope.spawn(move || work(first, jobs)))
        };
        let (workers, threads): (Vec<_>, Vec<_>) = (0..WORKERS).map(start_worker).unzip();
        score_batches(&workers)?;
        for (name, text) in [("typo.sl", WITH_A_TYPO), ("second.sl", SECOND)] {
            match accept(name, text) {
                Ok(program) => {
                    println!("Loading {name}.");
                    let reload = |worker: &Sender<Job>| worker.send(Job::Reload(program.clone()));
                    workers.iter().try_for_each(reload).map_err(Error::host)?;
                }
                Err(error) => println!("Refused {name}: {error}."),
            }
            score_batches(&workers)?;
        }
        drop(workers);
        threads.into_iter().try_for_each(|thread| thread.join().expect("a worker does not panic"))
    })
}
