//! Reads the source that a command was given.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use tuber::Source;

use crate::failure::Failure;

/// Reads a file, or standard input for `-`.
pub(crate) fn read_source(path: &Path) -> Result<Source, Failure> {
    let (name, bytes) = if path == Path::new("-") {
        ("stdin".into(), read_limited(io::stdin()))
    } else {
        (
            path.file_name().unwrap_or_default().to_string_lossy(),
            File::open(path).and_then(read_limited),
        )
    };
    let bytes = bytes
        .map_err(|error| Failure::Usage(format!("Cannot read {}: {error}", path.display())))?;
    Source::decode(name, &bytes)
        .map_err(|error| Failure::Usage(error.report().trim_end().to_owned()))
}

/// Stops one byte past the limit, so that an endless stream is refused too.
fn read_limited(reader: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(Source::MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}
