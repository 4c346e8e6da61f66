//! The file from which Linux `perf` learns the names of generated code.

use std::io::Write;

use tuber::Engine;

use super::escape::one_line;

/// Writes a line of address, size and name to `map` for each compilation from now on. `perf` looks
/// for these in `/tmp/perf-PID.map`. A line that cannot be written is lost, and the guest goes on.
///
/// ```
/// let path = format!("/tmp/perf-{}.map", std::process::id());
/// # let path = std::env::temp_dir().join(path.replace("/tmp/", "tuber-example-"));
/// let mut engine = tuber::Engine::default();
/// tuber::tools::write_perf_map(&mut engine, std::fs::File::create_new(&path)?);
/// # drop(engine);
/// # std::fs::remove_file(path)?;
/// # Ok::<(), std::io::Error>(())
/// ```
pub fn write_perf_map(engine: &mut Engine, mut map: impl Write + Send + 'static) {
    engine.targets().listen_to_code(move |code| {
        let place = code.loop_location().map(|location| format!(", loop at {location}"));
        let name = one_line(&format!("{}{}", code.name(), place.unwrap_or_default()));
        let line = format!("{:x} {:x} guest:{name}\n", code.address(), code.bytes().len());
        _ = map.write_all(line.as_bytes()).and_then(|()| map.flush());
    });
}
