//! The bounds on what is done between two looks at the limits.

use tuber::Stats;

/// More than one pass through any generated function, and less than one over any large value of
/// `sl_limits`.
pub(crate) const MAX_WORK: usize = 4000;
pub(crate) const MAX_BYTES: usize = 48 << 10;

/// For an engine with `Options::meter_polls`. Any other passes.
///
/// # Errors
/// What was spent beyond a bound.
pub(crate) fn check(stats: &Stats) -> Result<(), String> {
    match stats.most_uncharged_work().zip(stats.most_uncharged_bytes()) {
        Some((work, _)) if work > MAX_WORK => Err(format!("{work} units of work with no poll")),
        Some((_, bytes)) if bytes > MAX_BYTES => Err(format!("{bytes} bytes with no poll")),
        _ => Ok(()),
    }
}
