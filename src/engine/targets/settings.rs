//! The options that are set by name.

use std::fmt;

use super::Splitting;
use super::names::unknown;
use crate::calls::Policy;
use crate::diagnostics::Error;

/// Every name may have this in front, as Truffle's options had.
const PREFIX: &str = "Truffle";
const MAX_COUNT: u32 = i32::MAX as u32;

/// The value of an option. It displays as it is written to set the option.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum OptionValue {
    /// A switch.
    Bool(bool),
    /// A count or a size.
    Count(u32),
    /// A factor.
    Factor(f64),
    /// A name, or a list of names.
    Text(String),
}

impl fmt::Display for OptionValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => value.fmt(f),
            Self::Count(value) => value.fmt(f),
            Self::Factor(value) => value.fmt(f),
            Self::Text(value) => value.fmt(f),
        }
    }
}

/// Where an option is kept, and so what it takes.
enum Field<'p> {
    Bool(&'p mut bool),
    U32(&'p mut u32),
    U64(&'p mut u64),
    Size(&'p mut usize),
    Factor(&'p mut f64),
    Text(&'p mut String),
    Strategy(&'p mut Splitting),
    /// A switch between the two strategies of 2014.
    UsesStamps(&'p mut Splitting),
    FavoursLatency(&'p mut bool),
}

/// `docs/splitting.md` describes each.
fn fields(policy: &mut Policy) -> impl Iterator<Item = (&'static str, Field<'_>)> {
    use Field::*;
    let splitting = &mut policy.splitting;
    [
        ("BackgroundCompilation", Bool(&mut policy.compiles_in_background)),
        ("CallTargetProfiling", Bool(&mut policy.counts_calls)),
        ("CompilationThreshold", U64(&mut policy.min_heat)),
        ("CompileOnly", Text(&mut policy.compile_only)),
        ("FunctionInlining", Bool(&mut policy.inlines)),
        ("InliningBudget", Size(&mut policy.inlining_budget)),
        ("InliningMaxCallerSize", Size(&mut policy.max_caller_size)),
        ("InliningMaxRecursion", Size(&mut policy.max_recursive_inlining)),
        ("InvalidationReprofileCount", U32(&mut policy.reprofile_count)),
        ("MinInvokeThreshold", U64(&mut policy.min_calls)),
        ("Mode", FavoursLatency(&mut splitting.favours_latency)),
        ("OSRCompilationThreshold", U32(&mut policy.min_turns)),
        ("Optimizing", Bool(&mut policy.optimizes)),
        ("ReplaceReprofileCount", U32(&mut policy.replace_reprofile_count)),
        ("Splitting", Bool(&mut splitting.is_enabled)),
        ("SplittingAggressive", Bool(&mut splitting.is_aggressive)),
        ("SplittingAllowForcedSplits", Bool(&mut splitting.allows_forced_splits)),
        ("SplittingBaseBudget", Size(&mut splitting.base_budget)),
        ("SplittingClassInstanceStamps", Bool(&mut splitting.has_class_instance_stamps)),
        ("SplittingGrowthLimit", Factor(&mut splitting.growth_limit)),
        ("SplittingMaxCalleeSize", Size(&mut splitting.max_callee_size)),
        ("SplittingMaxPropagationDepth", Size(&mut splitting.max_propagation_depth)),
        ("SplittingMaxSharedCalleeSize", Size(&mut splitting.max_shared_callee_size)),
        ("SplittingStartCallCount", U64(&mut splitting.start_call_count)),
        (STRATEGY, Strategy(&mut splitting.strategy)),
        ("SplittingTypeInstanceStamps", Bool(&mut splitting.has_type_instance_stamps)),
        ("TraceSplittingSummary", Bool(&mut splitting.keeps_summary)),
    ]
    .into_iter()
}

const STRATEGY: &str = "SplittingStrategy";
/// A second name for the same field.
const USES_STAMPS: &str = "SplittingNew";

fn field<'p>(policy: &'p mut Policy, name: &str) -> Option<Field<'p>> {
    match name.strip_prefix(PREFIX).unwrap_or(name) {
        USES_STAMPS => Some(Field::UsesStamps(&mut policy.splitting.strategy)),
        name => fields(policy).find(|field| field.0 == name).map(|field| field.1),
    }
}

pub(super) fn get(policy: &Policy, name: &str) -> Option<OptionValue> {
    use OptionValue::*;
    Some(match field(&mut policy.clone(), name)? {
        Field::Bool(value) => Bool(*value),
        Field::U32(value) => Count(*value),
        Field::U64(value) => Count(*value as u32),
        Field::Size(value) => Count(*value as u32),
        Field::Factor(value) => Factor(*value),
        Field::Text(value) => Text(value.clone()),
        Field::Strategy(value) => Text(value.to_string()),
        Field::UsesStamps(value) => Bool(*value == Splitting::Stamps),
        Field::FavoursLatency(value) => Text(if *value { "latency" } else { "throughput" }.into()),
    })
}

pub(in crate::engine) fn set(policy: &mut Policy, name: &str, value: &str) -> Result<(), Error> {
    let Some(field) = field(policy, name) else {
        let mut names: Vec<_> = fields(policy).map(|field| field.0).chain([USES_STAMPS]).collect();
        names.sort_unstable();
        return Err(unknown("option", name, "options", names));
    };
    let wrong =
        |wanted: &str| Error::usage(format!("option `{name}` takes {wanted}, not `{value}`"));
    let switch = || value.parse::<bool>().map_err(|_| wrong("true or false"));
    let count = || {
        let count = value.parse().ok().filter(|&count: &u32| count <= MAX_COUNT);
        count.ok_or_else(|| wrong(&format!("a whole number from 0 to {MAX_COUNT}")))
    };
    match field {
        Field::Bool(field) => *field = switch()?,
        Field::U32(field) => *field = count()?,
        Field::U64(field) => *field = count()?.into(),
        Field::Size(field) => *field = count()? as usize,
        Field::Factor(field) => {
            let factor = value.parse().ok().filter(|it: &f64| it.is_finite() && *it >= 0.0);
            *field = factor.ok_or_else(|| wrong("a number that is at least 0"))?;
        }
        Field::Text(field) => value.clone_into(field),
        Field::Strategy(field) => *field = value.parse()?,
        Field::UsesStamps(field) if switch()? => *field = Splitting::Stamps,
        Field::UsesStamps(field @ Splitting::Stamps) => *field = Splitting::Heuristic,
        Field::UsesStamps(_) => {}
        Field::FavoursLatency(field) if ["latency", "throughput"].contains(&value) => {
            *field = value == "latency";
        }
        Field::FavoursLatency(_) => return Err(wrong("latency or throughput")),
    }
    Ok(())
}
