//! Many tenants that start cold and take turns: their slowest calls, and their memory when warm.

use std::process::Command;
use std::time::Instant;

use crate::events::cases;
use crate::judges::{Borrowing, ByUserData, Judge};
use crate::table::{Goal, Table};

const TENANTS: usize = 1000;
const CALLS: usize = 3000;
/// How many events a tenant gets before it is the next one's turn.
const BURST: usize = 10;

fn resident_bytes() -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
    line.trim().trim_end_matches(" kB").parse::<f64>().unwrap() * 1024.0
}

/// Prints the mean, the 99.99th percentile and the longest call in µs, and a tenant's KB.
fn serve<J: Judge>(tenants: usize) {
    let cases = cases();
    let mut times = vec![f32::MAX; tenants * CALLS];
    let (before, mut next) = (resident_bytes(), times.iter_mut());
    let mut judges: Vec<_> = (0..tenants).map(|_| J::new()).collect();
    for burst in cases[..CALLS].chunks(BURST) {
        for judge in &mut judges {
            for (payment, expected) in burst {
                let start = Instant::now();
                let verdict = judge.verdict(payment);
                *next.next().unwrap() = start.elapsed().as_secs_f32() * 1e6;
                assert_eq!(verdict, *expected);
            }
        }
    }
    let kilobytes = (resident_bytes() - before) / tenants as f64 / 1e3;
    times.sort_by(f32::total_cmp);
    let mean = times.iter().map(|&it| f64::from(it)).sum::<f64>() / times.len() as f64;
    println!(
        "{mean} {} {} {kilobytes}",
        times[times.len() - times.len() / 10_000],
        times[times.len() - 1]
    );
}

/// Each engine is measured in a process of its own, where the other has left no free memory.
pub fn serve_as_child(engine: &str, tenants: usize) {
    if engine == "tuber" {
        serve::<Borrowing<false>>(tenants)
    } else {
        serve::<ByUserData>(tenants)
    }
}

pub fn tenants(table: &mut Table) {
    let [ours, theirs] = ["tuber", "luajit"].map(|engine| {
        let mut child = Command::new(std::env::current_exe().unwrap());
        let output = child.args(["--serve", engine, &TENANTS.to_string()]).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let figures = String::from_utf8(output.stdout).unwrap();
        figures.split_whitespace().map(|it| it.parse().unwrap()).collect::<Vec<f64>>()
    });
    let rows = [
        ("1,000 cold tenants: mean call, µs", Goal::None),
        ("their 99.99th percentile, µs", Goal::AtLeast(2.0)),
        ("their longest call, µs", Goal::AtLeast(2.0)),
        ("a warm tenant, KB", Goal::AtLeast(2.0)),
    ];
    for (index, (name, goal)) in rows.into_iter().enumerate() {
        table.row(name, ours[index], ("LuaJIT", theirs[index]), goal);
    }
}
