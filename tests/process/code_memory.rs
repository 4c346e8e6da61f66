//! Machine code stays usable, whichever call to the system fails while more is installed.

use std::sync::mpsc;
use std::{fs, thread};

use tuber::{Engine, Tier};

use crate::child::{alone, in_child};
use crate::guest::engine;
use crate::sandbox::refuse;

/// Has functions from `f0` on, each of which adds its number.
fn engine_with(functions: i64) -> Engine {
    let function = |number| format!("function f{number}(n) {{ return n + {number}; }}");
    engine(Tier::Eager, &(0..functions).map(function).collect::<String>())
}

/// Calls a function often enough to have it compiled, and checks its results.
fn heat(engine: &mut Engine, number: i64) {
    let function = engine.function::<(i64,), i64>(&format!("f{number}")).unwrap();
    for n in 0..5 {
        assert_eq!(function.call(engine, (n,)).unwrap(), n + number);
    }
}

#[test]
fn code_outlives_the_refusal_of_any_call() {
    alone(|| {
        for call in [libc::SYS_mmap, libc::SYS_mprotect, libc::SYS_mremap] {
            let mut engine = engine_with(2);
            heat(&mut engine, 0);
            in_child(|| {
                refuse(call);
                heat(&mut engine, 1);
                heat(&mut engine, 0);
                assert_eq!(engine.stats().compilations(), 1);
            });
        }
    });
}

#[test]
fn code_outlives_a_sandbox_that_another_thread_sets_up() {
    const FUNCTIONS: i64 = 300;
    alone(|| {
        let mut engine = engine_with(FUNCTIONS);
        for round in 0..60 {
            in_child(|| {
                let (sender, progress) = mpsc::channel();
                thread::scope(|scope| {
                    scope.spawn(|| {
                        for number in 0..FUNCTIONS {
                            heat(&mut engine, number);
                            heat(&mut engine, 0);
                            sender.send(()).unwrap();
                        }
                    });
                    progress.iter().nth(round).unwrap();
                    refuse(libc::SYS_mprotect);
                });
            });
        }
    });
}

fn limit_data(bytes: libc::rlim_t) {
    let limit = libc::rlimit { rlim_cur: bytes, rlim_max: bytes };
    // SAFETY: the kernel only reads `limit`.
    assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_DATA, &raw const limit) }, 0);
}

fn data_bytes() -> libc::rlim_t {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let mut words = status.split_whitespace().skip_while(|&word| word != "VmData:");
    words.nth(1).unwrap().parse::<libc::rlim_t>().unwrap() << 10
}

/// Writable pages count as data. So the limit can allow the first of several pages to become
/// writable, and refuse the next.
#[test]
fn code_outlives_a_tight_limit_on_data() {
    alone(|| {
        let steps = "if (n < 0) { n = n * 3; } n = n + n - n;".repeat(150);
        let code =
            format!("function f0(n) {{ return n; }} function f1(n) {{ {steps} return n + 1; }}");
        let mut engine = engine(Tier::Eager, &code);
        heat(&mut engine, 0);
        // Leaves the allocator with free memory, so that only code needs more from the system.
        let mut blocks: Vec<_> = (0..1000).map(|_| vec![1_u8; 16 << 10]).collect();
        blocks.drain(..999);
        for spare_pages in 0..8 {
            in_child(|| {
                limit_data(data_bytes() + spare_pages * 4096);
                heat(&mut engine, 1);
                heat(&mut engine, 0);
                assert!(spare_pages > 0 || engine.stats().compilations() == 1);
            });
        }
    });
}
