//! The file that `--stats` writes.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use tuber::Stats;

use crate::failure::Failure;

/// Created before the run, so that a wrong path does not waste one.
pub(crate) struct StatsFile<'p> {
    path: &'p Path,
    file: File,
}

fn cannot_write(path: &Path, why: impl std::fmt::Display) -> Failure {
    Failure::Usage(format!("Cannot write {}: {why}", path.display()))
}

impl<'p> StatsFile<'p> {
    pub(crate) fn create(path: &'p Path, program: &Path) -> Result<Self, Failure> {
        if path.canonicalize().is_ok_and(|path| program.canonicalize().is_ok_and(|it| it == path)) {
            return Err(cannot_write(path, "it is the program itself"));
        }
        Ok(Self { path, file: File::create(path).map_err(|error| cannot_write(path, error))? })
    }

    pub(crate) fn write(mut self, stats: &Stats) -> Result<(), Failure> {
        let fields = [
            ("compilations", stats.compilations),
            ("inlined_calls", stats.inlined_calls),
            ("osr_entries", stats.osr_entries),
            ("deoptimizations", stats.deoptimizations),
            ("invalidations", stats.invalidations),
            ("clones_created", stats.clones_created),
            ("clones_live", stats.clones_live),
            ("copied_nodes", stats.copied_nodes),
            ("compile_micros", stats.compile_time.as_micros() as u64),
            ("longest_compile_micros", stats.longest_compile_time.as_micros() as u64),
            ("collections", stats.collections),
            ("full_collections", stats.full_collections),
        ];
        let fields = fields.map(|(name, count)| format!("  \"{name}\": {count}")).join(",\n");
        writeln!(self.file, "{{\n{fields}\n}}").map_err(|error| cannot_write(self.path, error))
    }
}
