//! Reads the source that a command was given.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use tuber::Source;

/// Reads a file, or standard input for `-`.
pub(crate) fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    if path == Path::new("-") {
        read_limited(io::stdin())
    } else {
        File::open(path).and_then(read_limited)
    }
}

/// In any letter case.
pub(crate) fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|it| it.eq_ignore_ascii_case(extension))
}

/// Stops one byte past the limit, so that an endless stream is refused too.
fn read_limited(reader: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(Source::MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}
