//! Picks how an input's engine is set up.

use tuber::targets::{Preset, Splitting};
use tuber::{Options, Tier};

use super::choices::Choices;

/// An input is run in one engine that compiles, since compiling is most of its cost.
#[derive(Clone)]
pub(crate) struct Setting {
    pub(crate) compiling: Options,
    /// The interpreter with no clones, for what the oracle does not know.
    pub(crate) interpreting: Options,
    /// Whether to run the interpreter even if the oracle knows everything.
    pub(crate) checks_interpreter: bool,
    /// Whether both count fuel, and must burn the same.
    pub(crate) meters_fuel: bool,
    /// The limit on the depth of calls, if it is not the default.
    pub(crate) max_depth: Option<usize>,
}

impl Setting {
    /// `pace` is how many turns the program takes for each unit of its time.
    pub(super) fn choose(choices: &mut Choices<'_>, pace: usize) -> Self {
        // The oracle gives up on other calls before they reach either limit.
        let max_depth = choices.pick(&[None, None, None, None, None, None, Some(50), Some(77)]);
        let mut common = Options::default().splitting(choices.pick(Splitting::ALL));
        if let Some(depth) = max_depth {
            common = common.max_call_depth(depth);
        }
        let interval = choices.pick(&[1, 2, 3, 5, 17, 41]) * pace as u32;
        common = match choices.below(5) {
            0 => common,
            1 | 2 => common.gc_stress(interval),
            // Safepoints are many more than allocations.
            _ => common.safepoint_stress(interval * choices.pick(&[3, 1, 7, 11])),
        };
        // Stressed code is not quite what users run, so some inputs go without.
        let guards = choices.below(128) as u32 + 1;
        common = common.guard_stress(guards * choices.pick(&[0, 0, 2, 1, 5]));
        // Where marking stops follows from this and the program, so a failure repeats.
        let step_words = [0, 0, 40, 300, 2500][guards as usize % 5];
        common = common.marking_stress(step_words / pace.isqrt() as u32);
        common = common.meter_polls(guards.is_multiple_of(3));
        let mut named = vec![choices.pick(&[
            ("FunctionInlining", "true"),
            ("FunctionInlining", "true"),
            ("FunctionInlining", "false"),
            ("InliningBudget", "60"),
            ("FunctionInlining", "true"),
        ])];
        // Code that is compiled later has seen more types and branches, and is thrown away less.
        let is_eager = choices.one_in(8);
        if !is_eager {
            named.extend([
                ("CompilationThreshold", choices.pick(&["12", "6", "25"])),
                ("OSRCompilationThreshold", choices.pick(&["12", "6", "25", "60", "200"])),
                ("InvalidationReprofileCount", choices.pick(&["15", "30", "5"])),
            ]);
        }
        // When code comes follows from this and the program too.
        let delay = [0, 1, 0, 2, 0, 4, 0, 1, 0, 16, 0][guards as usize % 11];
        common = common.compilation_stress(delay);
        named.push(("BackgroundCompilation", if delay > 0 { "true" } else { "false" }));
        let tier = if is_eager { Tier::Eager } else { Tier::Tiered };
        let preset = if choices.one_in(8) { Preset::Reference } else { Preset::Default };
        let compiling = named.iter().fold(common.clone().tier(tier).preset(preset), |all, it| {
            all.option(it.0, it.1).expect("the option exists")
        });
        let interpreting = common.option("Optimizing", "false").expect("the option exists");
        let (checks_interpreter, meters_fuel) = (choices.one_in(6), guards % 4 == 1);
        Self { compiling, interpreting, checks_interpreter, meters_fuel, max_depth }
    }
}
