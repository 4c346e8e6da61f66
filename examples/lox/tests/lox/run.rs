//! Runs a program in this process.

use std::io::{self, Write};
use std::sync::{Arc, Mutex};

use tuber::{Engine, Options, Source, Stats, Tier};

#[derive(Clone, Default)]
struct Output(Arc<Mutex<Vec<u8>>>);

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// What the program prints and then its errors, and what the engine did.
pub(crate) fn run(text: &str, options: &Options) -> (String, Stats) {
    let (mut engine, output) = (Engine::new(options), Output::default());
    engine.grant_clock();
    engine.grant_output(output.clone());
    let errors = match lox::parse(&Source::new("test.lox", text)) {
        Ok(program) => engine.load(&program).err().as_ref().map(lox::runtime_report),
        Err(errors) => Some(errors.to_string()),
    };
    let printed = String::from_utf8(output.0.lock().unwrap().clone()).unwrap();
    ((printed + &errors.unwrap_or_default()).trim_end().to_owned(), engine.stats())
}

/// Checks the transcript in every tier, with and without a stressed collector.
#[track_caller]
pub(crate) fn check(text: &str, expected: &str) {
    for (&tier, interval) in Tier::ALL.iter().flat_map(|tier| [(tier, 0), (tier, 101)]) {
        let mut options = Options::default().tier(tier).gc_stress(interval);
        if tier == Tier::Tiered {
            // The programs' loops are sized for this, whatever the defaults are.
            options = options.option("CompilationThreshold", "1000").unwrap();
            options = options.option("OSRCompilationThreshold", "1000").unwrap();
        }
        assert_eq!(run(text, &options).0, expected, "{text:.200}\nwith {options:?}");
    }
}
