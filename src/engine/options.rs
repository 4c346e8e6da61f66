//! How an engine is set up.

use std::num::NonZeroU32;

use super::targets::{Preset, Splitting, settings};
use crate::calls::Policy;
use crate::diagnostics::Error;

/// When an engine compiles. Parses from and displays as its name in lower case.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Tier {
    /// Interprets, and has another thread compile what is hot.
    #[default]
    Tiered,
    /// Never compiles.
    Interpreter,
    /// Compiles after the second call or loop turn, and waits for that. This is for testing the compiler.
    Eager,
}

impl Tier {
    /// Every tier.
    pub const ALL: &[Self] = &[Self::Tiered, Self::Interpreter, Self::Eager];
}

/// The settings of an [`Engine`](crate::Engine).
///
/// ```
/// use tuber::{Engine, Options, Tier};
///
/// let engine = Engine::new(&Options::default().tier(Tier::Interpreter).max_heap_bytes(8 << 20));
/// ```
#[derive(Clone, Debug)]
pub struct Options {
    tier: Tier,
    preset: Preset,
    splitting: Splitting,
    named: Vec<(String, String)>,
    pub(super) gc_stress: Option<u32>,
    pub(super) marking_stress: Option<u32>,
    safepoint_stress: Option<NonZeroU32>,
    guard_stress: Option<NonZeroU32>,
    compilation_stress: Option<NonZeroU32>,
    pub(super) meters_polls: bool,
    pub(super) max_call_depth: usize,
    pub(super) max_heap_bytes: usize,
    pub(super) max_integer_bits: usize,
    pub(super) fuel: Option<u64>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            tier: Tier::default(),
            preset: Preset::default(),
            splitting: Splitting::default(),
            named: Vec::new(),
            gc_stress: None,
            marking_stress: None,
            safepoint_stress: None,
            guard_stress: None,
            compilation_stress: None,
            meters_polls: false,
            max_call_depth: 250_000,
            max_heap_bytes: usize::try_from(4_u64 << 30).unwrap_or(usize::MAX),
            max_integer_bits: 1 << 24,
            fuel: None,
        }
    }
}

impl Options {
    /// When to compile.
    #[must_use]
    pub fn tier(self, tier: Tier) -> Self {
        Self { tier, ..self }
    }

    /// Which thresholds and inlining rules to start from.
    #[must_use]
    pub fn preset(self, preset: Preset) -> Self {
        Self { preset, ..self }
    }

    /// Which call sites get clones of their callee.
    #[must_use]
    pub fn splitting(self, splitting: Splitting) -> Self {
        Self { splitting, ..self }
    }

    /// Sets one option of compiling, inlining or splitting, over what the tier and the preset say.
    /// The names are Truffle's, such as `CompilationThreshold`, with or without `Truffle` in front.
    /// `Optimizing=false` gives the runtime that only interprets, and never clones.
    ///
    /// # Errors
    /// If the name or the value is wrong. The message lists the right ones.
    pub fn option(mut self, name: &str, value: &str) -> Result<Self, Error> {
        settings::set(&mut Policy::default(), name, value)?;
        self.named.push((name.to_owned(), value.to_owned()));
        Ok(self)
    }

    /// Collects garbage after every `interval` allocations, for testing. Zero turns this off.
    #[must_use]
    pub fn gc_stress(self, interval: u32) -> Self {
        Self { gc_stress: (interval > 0).then_some(interval), ..self }
    }

    /// Collects garbage at every `interval`-th safepoint, and pauses an asynchronous call almost as often, for
    /// testing. Zero turns this off.
    #[must_use]
    pub fn safepoint_stress(self, interval: u32) -> Self {
        Self { safepoint_stress: NonZeroU32::new(interval), ..self }
    }

    /// Makes every `interval`-th guard that machine code runs fail, for testing. No result changes,
    /// since the interpreter takes over there. Zero turns this off.
    #[must_use]
    pub fn guard_stress(self, interval: u32) -> Self {
        Self { guard_stress: NonZeroU32::new(interval), ..self }
    }

    /// Compiles as in the background but with no thread, for testing: the code comes once the guest has gone on
    /// for about this many calls or turns that want some. So every run is the same. Zero turns this off.
    #[must_use]
    pub fn compilation_stress(self, delay: u32) -> Self {
        Self { compilation_stress: NonZeroU32::new(delay), ..self }
    }

    /// Counts the work and the memory between two looks at the limits, for testing that a language
    /// charges for what it does; see [`Stats::most_uncharged_work`](crate::Stats::most_uncharged_work).
    /// Guests run several times slower.
    #[must_use]
    pub fn meter_polls(self, meters_polls: bool) -> Self {
        Self { meters_polls, ..self }
    }

    /// How many calls may be nested, in any tier and whether or not they are inlined; 250,000 by
    /// default.
    #[must_use]
    pub fn max_call_depth(self, max_call_depth: usize) -> Self {
        Self { max_call_depth, ..self }
    }

    /// How much live data a guest may have, its frames and the code that it loads included; 4 GiB by
    /// default.
    #[must_use]
    pub fn max_heap_bytes(self, max_heap_bytes: usize) -> Self {
        Self { max_heap_bytes, ..self }
    }

    /// How large the result of integer arithmetic may be; 2^24 bits by default, and at least 64.
    #[must_use]
    pub fn max_integer_bits(self, bits: usize) -> Self {
        Self { max_integer_bits: bits.max(64), ..self }
    }

    /// Gives each call this much fuel, after which it fails with [`Limit::Fuel`](crate::Limit::Fuel). One
    /// unit is about one operation of the guest's. Unlike time, the fuel that a call burns is the same in
    /// every tier, on every machine and under any load. By default no fuel is counted.
    ///
    /// ```
    /// use tuber::{Engine, ErrorKind, Limit, Options, Source, sl};
    ///
    /// let text = "function count(n) { while (n > 0) { n = n - 1; } }";
    /// let mut engine = Engine::new(&Options::default().fuel(10_000));
    /// engine.load(&sl::parse(&Source::new("count.sl", text))?)?;
    /// let count = engine.function::<(i64,), ()>("count")?;
    /// count.call(&mut engine, (100,))?;
    /// assert!(engine.fuel_used() < Some(1000));
    /// let error = count.call(&mut engine, (1_000_000,)).unwrap_err();
    /// assert_eq!(error.kind(), ErrorKind::Limit(Limit::Fuel));
    /// # Ok::<(), tuber::Error>(())
    /// ```
    #[must_use]
    pub fn fuel(self, fuel: u64) -> Self {
        Self { fuel: Some(fuel), ..self }
    }

    /// Whether the clock must have no say in when the heap collects. Finalizers burn fuel, and what a stress finds
    /// must show again.
    pub(super) fn must_be_repeatable(&self) -> bool {
        self.fuel.is_some()
            || self.gc_stress.or(self.marking_stress).is_some()
            || self.safepoint_stress.or(self.guard_stress).or(self.compilation_stress).is_some()
    }

    pub(super) fn policy(&self) -> Policy {
        let usual = match self.preset {
            Preset::Default => Policy::default(),
            Preset::Reference => Policy::reference(),
        };
        let mut policy = match self.tier {
            Tier::Tiered => usual,
            Tier::Interpreter => Policy { compiles: false, ..usual },
            Tier::Eager => Policy {
                compiles_in_background: self.compilation_stress.is_some(),
                min_heat: 0,
                min_turns: 2,
                reprofile_count: 2,
                replace_reprofile_count: 0,
                ..usual
            },
        };
        policy.splitting.strategy = self.splitting;
        policy.compilation_stress = self.compilation_stress;
        (policy.guard_stress, policy.safepoint_stress) = (self.guard_stress, self.safepoint_stress);
        for (name, value) in &self.named {
            settings::set(&mut policy, name, value).expect("`option` has checked it");
        }
        policy
    }
}
