//! Checks that take any bytes, and panic if they find a fault. The property tests and the fuzz
//! targets in `fuzz/` both run these.

mod choices;
pub(crate) mod differential;
pub(crate) mod generate;
#[cfg(feature = "lua")]
mod lua_differential;
#[cfg(feature = "lua")]
mod lua_generate;
#[cfg(feature = "lua")]
mod lua_heaps;
#[cfg(feature = "lua")]
mod lua_source;
mod malformed;
mod meddling;
mod oracle;
mod output;
mod polls;
pub(crate) mod render;
mod setting;
mod sl_limits;
mod sl_source;
pub(crate) mod syntax;
mod tally;
mod trees;

use generate::Dialect;
#[cfg(feature = "lua")]
pub use lua_differential::lua_differential;
#[cfg(feature = "lua")]
pub use lua_heaps::lua_heaps;
#[cfg(feature = "lua")]
pub use lua_source::lua_source;
pub use malformed::malformed_trees;
pub use sl_limits::sl_limits;
pub use sl_source::sl_source;
pub use tally::Tally;
use tuber::Stats;

/// From this first byte on, an input of [`node_trees`] also has coroutines, tuples, tables and more.
pub const EXTENDED: u8 = 128;

/// Well-formed trees and call graphs give what the oracle gives. Returns what the engine did.
pub fn node_trees(bytes: &[u8]) -> Stats {
    let is_extended = bytes.first().is_some_and(|&first| first >= EXTENDED);
    agrees_with_the_oracle(bytes, if is_extended { Dialect::Extended } else { Dialect::Nodes })
}

/// The same of generated SL.
pub fn sl_differential(bytes: &[u8]) -> Stats {
    agrees_with_the_oracle(bytes, Dialect::Sl)
}

fn agrees_with_the_oracle(bytes: &[u8], dialect: Dialect) -> Stats {
    let script = generate::script(bytes, dialect);
    differential::compare(&script, dialect)
        .unwrap_or_else(|fault| panic!("{}\n{fault}", render::program(&script)))
}
