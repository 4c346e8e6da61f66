//! The files that a run leaves behind.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::failure::Failure;

/// Created before the run, so that a wrong path does not waste one.
pub(crate) struct OutputFile<'p> {
    path: &'p Path,
    file: File,
}

fn cannot_write(path: &Path, why: impl std::fmt::Display) -> Failure {
    Failure::Usage(format!("Cannot write {}: {why}", path.display()))
}

impl<'p> OutputFile<'p> {
    pub(crate) fn create(path: &'p Path, program: &Path) -> Result<Self, Failure> {
        if path == Path::new("-") {
            return Err(cannot_write(path, "standard output is the program's; name a file"));
        }
        if path.canonicalize().is_ok_and(|path| program.canonicalize().is_ok_and(|it| it == path)) {
            return Err(cannot_write(path, "it is the program itself"));
        }
        Ok(Self { path, file: File::create(path).map_err(|error| cannot_write(path, error))? })
    }

    pub(crate) fn write(mut self, text: &str) -> Result<(), Failure> {
        self.file.write_all(text.as_bytes()).map_err(|error| cannot_write(self.path, error))
    }
}

/// The file in which `perf` looks for this process's names.
pub(crate) fn create_perf_map() -> Result<File, Failure> {
    let path = PathBuf::from(format!("/tmp/perf-{}.map", std::process::id()));
    // Anybody can have put a link there, so it is replaced and never followed.
    _ = fs::remove_file(&path);
    File::create_new(&path).map_err(|error| cannot_write(&path, error))
}
