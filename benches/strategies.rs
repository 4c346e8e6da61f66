//! What each splitting strategy gains and costs, on the programs that splitting is about.

use std::error::Error;
use std::path::Path;
use std::time::{Duration, Instant};

use tuber::targets::Splitting;
use tuber::{Engine, Options, Program, Source, Stats, sl};

const PROGRAMS: [&str; 3] = ["pipeline.sl", "sort.sl", "dispatch.sl"];
const RUNS: usize = 3;

fn run(program: &Program, strategy: Splitting) -> Result<(Duration, Stats), tuber::Error> {
    let start = Instant::now();
    let mut engine = Engine::new(&Options::default().splitting(strategy));
    sl::run(&mut engine, program)?;
    Ok((start.elapsed(), engine.stats()))
}

fn main() -> Result<(), Box<dyn Error>> {
    println!(
        "| Program | Strategy | Time | Against `off` | Clones | Copied nodes | Compilations |"
    );
    println!("|---|---|--:|--:|--:|--:|--:|");
    for name in PROGRAMS {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/programs").join(name);
        let program = sl::parse(&Source::new(name, std::fs::read_to_string(path)?))?;
        // The strategies take turns, so that a slow moment of the machine is not one's alone.
        let mut runs = vec![Vec::new(); Splitting::ALL.len()];
        for _ in 0..RUNS {
            for (runs, &strategy) in runs.iter_mut().zip(Splitting::ALL) {
                runs.push(run(&program, strategy)?);
            }
        }
        runs.iter_mut().for_each(|runs| runs.sort_by_key(|(time, _)| *time));
        let off = runs[0][0].0;
        for (runs, strategy) in runs.iter().zip(Splitting::ALL) {
            let (time, stats) = &runs[0];
            let (clones, copied_nodes, compilations) =
                (stats.clones_created(), stats.copied_nodes(), stats.compilations());
            let (millis, ratio) = (time.as_millis(), time.as_secs_f64() / off.as_secs_f64());
            println!(
                "| `{name}` | `{strategy}` | {millis} ms | {ratio:.2} | {clones} | {copied_nodes} | {compilations} |"
            );
        }
    }
    Ok(())
}
