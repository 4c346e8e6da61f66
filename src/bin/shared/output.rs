//! The files that a run leaves behind.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::exit;
use super::failure::Failure;
use super::input::has_extension;

/// Checked before the run, so that a wrong path does not waste one. Nothing at the path changes
/// until there is something to put there.
pub(crate) struct OutputFile<'p> {
    path: &'p Path,
    destination: Destination,
}

enum Destination {
    /// No file is there yet. This is the canonical path that it will have.
    New(PathBuf),
    Existing(File),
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
        if is_same_file(path, program) {
            return Err(cannot_write(path, "it is the program itself"));
        }
        // In `--stats rule.lua 100` the flag has taken what was meant as the program.
        if (has_extension(path, "lua") || has_extension(path, "sl")) && path.is_file() {
            return Err(cannot_write(
                path,
                "it is a program, which would be lost; name another file",
            ));
        }
        let destination = match File::options().write(true).open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                try_creating(path).map(Destination::New)
            }
            opened => opened.map(Destination::Existing),
        };
        Ok(Self { path, destination: destination.map_err(|error| cannot_write(path, error))? })
    }

    pub(crate) fn refuse_if_same(&self, other: &Self, what: &str) -> Result<(), Failure> {
        let is_same = match (&self.destination, &other.destination) {
            (Destination::New(path), Destination::New(other)) => path == other,
            _ => is_same_file(self.path, other.path),
        };
        if is_same { Err(cannot_write(self.path, format_args!("it is {what}"))) } else { Ok(()) }
    }

    pub(crate) fn write(self, text: &str) -> Result<(), Failure> {
        let written = match self.destination {
            Destination::New(path) => replace(&path, text),
            Destination::Existing(file) => overwrite(self.path, file, text),
        };
        written.map_err(|error| cannot_write(self.path, error))
    }
}

/// Creates the file and removes it again. Returns its canonical path.
fn try_creating(path: &Path) -> io::Result<PathBuf> {
    let _whole = exit::postpone();
    File::options().append(true).create(true).open(path)?;
    let path = path.canonicalize()?;
    fs::remove_file(&path)?;
    Ok(path)
}

fn overwrite(path: &Path, mut file: File, text: &str) -> io::Result<()> {
    use io::ErrorKind::{PermissionDenied, ReadOnlyFilesystem, ResourceBusy};

    // A pipe may keep us waiting, so it must not postpone an exit.
    if !file.metadata()?.is_file() {
        return file.write_all(text.as_bytes());
    }
    // A link, such as `/dev/stderr`, may stand for a file that others have open.
    if !path.is_symlink() {
        match replace(path, text) {
            // The folder cannot be changed, or the file is mounted by itself.
            Err(error)
                if matches!(error.kind(), PermissionDenied | ReadOnlyFilesystem | ResourceBusy) => {
            }
            outcome => return outcome,
        }
    }
    let _whole = exit::postpone();
    file.set_len(0)?;
    file.write_all(text.as_bytes())
}

/// Writes a file beside the path and renames it, so that the path never has half of the text.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    let _whole = exit::postpone();
    let unique = RandomState::new().hash_one(());
    let draft = path.with_file_name(format!(".tuber-{unique:016x}"));
    let mut file = File::create_new(&draft)?;
    let outcome = (path.metadata().ok())
        .map_or(Ok(()), |old| file.set_permissions(old.permissions()))
        .and_then(|()| file.write_all(text.as_bytes()))
        .and_then(|()| fs::rename(&draft, path));
    if outcome.is_err() {
        _ = fs::remove_file(&draft);
    }
    outcome
}

fn is_same_file(path: &Path, other: &Path) -> bool {
    path.is_file() && identity(path).is_some_and(|it| Some(it) == identity(other))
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
