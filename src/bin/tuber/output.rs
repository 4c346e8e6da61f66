//! The files that a run leaves behind.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::failure::Failure;

/// Opened before the run, so that a wrong path does not waste one. What it holds stays until there
/// is something to put in its place.
pub(crate) struct OutputFile<'p> {
    path: &'p Path,
    file: File,
}

fn cannot_write(path: &Path, why: impl std::fmt::Display) -> Failure {
    Failure::Usage(format!("Cannot write {}: {why}", path.display()))
}

impl<'p> OutputFile<'p> {
    pub(crate) fn open(path: &'p Path, program: &Path) -> Result<Self, Failure> {
        if path == Path::new("-") {
            return Err(cannot_write(path, "standard output is the program's; name a file"));
        }
        let program = if program == Path::new("-") { Path::new("/dev/stdin") } else { program };
        refuse_if_same(path, program, "the program itself")?;
        let file = File::options().write(true).create(true).truncate(false).open(path);
        Ok(Self { path, file: file.map_err(|error| cannot_write(path, error))? })
    }

    pub(crate) fn write(mut self, text: &str) -> Result<(), Failure> {
        // A device or a pipe has no length.
        let emptied = self
            .file
            .metadata()
            .and_then(|it| if it.is_file() { self.file.set_len(0) } else { Ok(()) });
        let written = emptied.and_then(|()| self.file.write_all(text.as_bytes()));
        written.map_err(|error| cannot_write(self.path, error))
    }
}

pub(crate) fn refuse_if_same(path: &Path, other: &Path, what: &str) -> Result<(), Failure> {
    let is_same = path.is_file() && identity(path).is_some_and(|it| Some(it) == identity(other));
    if is_same { Err(cannot_write(path, format_args!("it is {what}"))) } else { Ok(()) }
}

#[cfg(unix)]
fn identity(path: &Path) -> Option<(u64, u64)> {
    use std::os::unix::fs::MetadataExt;
    path.metadata().ok().map(|it| (it.dev(), it.ino()))
}

#[cfg(not(unix))]
fn identity(path: &Path) -> Option<PathBuf> {
    path.canonicalize().ok()
}

/// The file in which `perf` looks for this process's names.
pub(crate) fn create_perf_map() -> Result<File, Failure> {
    let path = PathBuf::from(format!("/tmp/perf-{}.map", std::process::id()));
    // Anybody can have put a link there, so it is replaced and never followed.
    _ = fs::remove_file(&path);
    File::create_new(&path).map_err(|error| cannot_write(&path, error))
}
