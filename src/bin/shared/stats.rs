//! The file that `--stats` writes.

use tuber::{Engine, Pause};

pub(crate) fn as_json(engine: &Engine) -> String {
    let stats = engine.stats();
    let pause = |kind| stats.longest_pause(kind).as_micros() as u64;
    let fields = [
        ("compilations", stats.compilations()),
        ("inlined_calls", stats.inlined_calls()),
        ("osr_entries", stats.osr_entries()),
        ("deoptimizations", stats.deoptimizations()),
        ("invalidations", stats.invalidations()),
        ("clones_created", stats.clones_created()),
        ("clones_live", stats.clones_live()),
        ("copied_nodes", stats.copied_nodes()),
        ("memory_bytes", stats.memory_bytes() as u64),
        ("compile_micros", stats.compile_time().as_micros() as u64),
        ("longest_compile_micros", stats.longest_compile_time().as_micros() as u64),
        ("collections", stats.collections()),
        ("full_collections", stats.full_collections()),
        ("incremental_collections", stats.incremental_collections()),
        ("longest_young_micros", pause(Pause::Young)),
        ("longest_marking_micros", pause(Pause::Marking)),
        ("longest_final_marking_micros", pause(Pause::FinalMarking)),
        ("longest_sweeping_micros", pause(Pause::Sweeping)),
        ("longest_full_micros", pause(Pause::Full)),
    ];
    let fields = fields.into_iter().chain(engine.fuel_used().map(|fuel| ("fuel_used", fuel)));
    let fields = fields
        .map(|(name, count)| format!("  \"{name}\": {count}"))
        .collect::<Vec<_>>()
        .join(",\n");
    format!("{{\n{fields}\n}}\n")
}
