//! Shows that cloning a call target is a flat copy: it allocates as often for 10 nodes as for
//! 10,000, and takes little longer than a `memcpy` of its bytes.
//!
//! `cargo bench --bench cloning` fails if either is not so.

use std::alloc::{GlobalAlloc, Layout, System};
use std::hint::black_box;
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use tuber::nodes::{Arithmetic, Kinds, Operation, Root, RootBuilder, Specialization};
use tuber::targets::CallTarget;
use tuber::{Engine, Error, Handle, Source};

const SIZES: [usize; 4] = [10, 100, 1000, 10_000];
const JUDGED_SIZE: usize = 1000;
const MAX_RATIO: f64 = 3.0;
const SAMPLES: usize = 1001;

static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);

struct Counting;

// SAFETY: the system's allocator does all the work. Reallocating goes through `alloc`.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.store(ALLOCATIONS.load(Relaxed) + 1, Relaxed);
        // SAFETY: passed on to the caller.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: passed on to the caller.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// `x + 1 + 1 + ...`, of an even number of nodes with the root.
fn sum(size: usize) -> Result<Root, Error> {
    let ints = Specialization::new("ints", |steps| {
        let [a, b] = steps.expect_operands([Kinds::INT; 2]);
        steps.int_arithmetic(Arithmetic::Add, a, b)
    });
    let add = Operation::builder("+", 2).with(ints).build()?;
    let mut tree = RootBuilder::new("sum", &Source::new("bench", ""));
    let x = tree.allow_cloning().parameter("x");
    let body = (1..size / 2).fold(tree.get(x), |left, _| {
        let one = tree.int(1);
        tree.operation(&add, &[left, one])
    });
    tree.finish(body)
}

/// The time and the allocations of one clone, which is ready to run. It is freed afterwards.
fn clone_once(engine: &mut Engine, source: &CallTarget) -> Result<(Duration, usize), Error> {
    let mut targets = engine.targets();
    let mut source = targets.target(source)?;
    let (allocations, start) = (ALLOCATIONS.load(Relaxed), Instant::now());
    let clone = source.clone_uninitialized();
    let cost = (start.elapsed(), ALLOCATIONS.load(Relaxed) - allocations);
    drop(clone.expect("the root allows it"));
    engine.collect_garbage();
    Ok(cost)
}

/// The peer allocates nothing.
fn copy_once(from: &[u8], to: &mut [u8]) -> Duration {
    let start = Instant::now();
    black_box(to).copy_from_slice(black_box(from));
    start.elapsed()
}

fn median<T: Ord>(mut samples: Vec<T>) -> T {
    samples.sort();
    samples.swap_remove(samples.len() / 2)
}

fn main() -> Result<ExitCode, Error> {
    println!(
        "| Nodes | Bytes | Allocations | Clone | `memcpy` | Ratio |\n|--:|--:|--:|--:|--:|--:|"
    );
    let (mut allocation_counts, mut is_fast) = (Vec::new(), true);
    for size in SIZES {
        let mut engine = Engine::default();
        let source = engine.targets().create(&sum(size)?);
        // The source is warm, as it is when it gets split.
        engine.targets().target(&source)?.call(&[Handle::from(0)])?;
        assert_eq!(engine.targets().target(&source)?.size(), size);
        let bytes = engine.targets().target(&source)?.copied_bytes();
        let (from, mut to) = (vec![1; bytes], vec![2; bytes]);
        let (mut clones, mut copies) = (Vec::new(), Vec::new());
        for _ in 0..SAMPLES {
            clones.push(clone_once(&mut engine, &source)?);
            copies.push(copy_once(&from, &mut to));
        }
        let (times, allocations): (Vec<_>, Vec<_>) = clones.into_iter().unzip();
        let (clone, copy, allocations) = (median(times), median(copies), median(allocations));
        let ratio = clone.as_secs_f64() / copy.as_secs_f64();
        let (clone, copy) = (clone.as_nanos(), copy.as_nanos());
        println!("| {size} | {bytes} | {allocations} | {clone} ns | {copy} ns | {ratio:.2} |");
        allocation_counts.push(allocations);
        is_fast &= size != JUDGED_SIZE || ratio <= MAX_RATIO;
    }
    allocation_counts.dedup();
    if allocation_counts.len() > 1 || !is_fast {
        eprintln!(
            "Cloning must allocate equally often at each size, and take at most {MAX_RATIO} copies at {JUDGED_SIZE} nodes"
        );
        return Ok(ExitCode::FAILURE);
    }
    Ok(ExitCode::SUCCESS)
}
