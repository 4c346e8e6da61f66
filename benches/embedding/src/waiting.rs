//! Many calls that wait at once, on few threads.

use std::sync::Arc;
use std::time::Instant;

use tokio::sync::Barrier;
use tuber::{Source, lua};

use crate::judges::limited_engine;
use crate::payment::{self, Payment};

const CALLS: usize = 10_000;

fn thread_names() -> Vec<String> {
    let tasks =
        std::fs::read_dir("/proc/self/task").unwrap().map(|task| task.unwrap().path().join("comm"));
    let mut names: Vec<_> =
        tasks.map(|name| std::fs::read_to_string(name).unwrap().trim().to_owned()).collect();
    names.sort();
    names
}

/// No look-up ends before all the calls have begun theirs.
pub fn waiting() {
    let text = "function f(p) local _, points = pcall(look_up, p.customer.id); return points + #p.items end";
    let (program, payments) =
        (lua::parse(&Source::new("wait.lua", text)).unwrap(), payment::payments());
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).build().unwrap();
    let (all, start) = (Arc::new(Barrier::new(CALLS)), Instant::now());
    let threads = Arc::new(std::sync::OnceLock::new());
    let calls = payments.iter().cycle().take(CALLS).map(|payment| {
        let (mut engine, payment, all, threads) =
            (limited_engine(true), Arc::clone(payment), Arc::clone(&all), Arc::clone(&threads));
        engine.define_async("look_up", move |id: i64| {
            let (all, threads) = (Arc::clone(&all), Arc::clone(&threads));
            async move {
                all.wait().await;
                threads.get_or_init(thread_names);
                id * 10
            }
        });
        engine.load(&program).unwrap();
        runtime.spawn(async move {
            let function = engine.function::<(&Payment,), i64>("f").unwrap();
            let result = function.call_async(&mut engine, (&payment,)).await.unwrap();
            assert_eq!(result, payment.customer.id * 10 + payment.items.len() as i64);
        })
    });
    calls.collect::<Vec<_>>().into_iter().for_each(|call| runtime.block_on(call).unwrap());
    let (seconds, threads) = (start.elapsed().as_secs_f64(), threads.get().unwrap().join(", "));
    println!(
        "{CALLS} engines were made and waited at once in {seconds:.2} s. The threads: {threads}"
    );
}
