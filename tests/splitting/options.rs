//! Options by name, and presets.

use tuber::targets::{Preset, Splitting};
use tuber::{Engine, Options};

use crate::kit;

fn value(options: &Options, name: &str) -> String {
    Engine::new(options).targets().option(name).unwrap().to_string()
}

#[test]
fn the_reference_preset_has_truffles_numbers() {
    let expected = [
        ("MinInvokeThreshold", "3"),
        ("CompilationThreshold", "1000"),
        ("ReplaceReprofileCount", "10"),
        ("InvalidationReprofileCount", "3"),
        ("BackgroundCompilation", "true"),
        ("FunctionInlining", "true"),
        ("InliningMaxCallerSize", "2250"),
        ("Splitting", "true"),
        ("SplittingMaxCalleeSize", "100"),
        ("SplittingNew", "false"),
        ("SplittingTypeInstanceStamps", "true"),
        ("SplittingClassInstanceStamps", "false"),
        ("SplittingStartCallCount", "3"),
        ("SplittingAggressive", "false"),
        ("SplittingMaxPropagationDepth", "5"),
        ("SplittingGrowthLimit", "1.5"),
        ("SplittingAllowForcedSplits", "true"),
    ];
    let reference = Options::default().preset(Preset::Reference);
    for (name, expected) in expected {
        assert_eq!(value(&reference, name), expected);
        assert_eq!(value(&reference, &format!("Truffle{name}")), expected);
    }
}

#[test]
fn an_option_overrules_the_preset_in_either_order() {
    let options = kit::options(Options::default(), &[("TruffleInvalidationReprofileCount", "7")]);
    assert_eq!(value(&options.preset(Preset::Reference), "InvalidationReprofileCount"), "7");
}

#[test]
fn splitting_new_switches_between_the_strategies_of_2014() {
    let strategy = |named| value(&kit::options(Options::default(), named), "SplittingStrategy");
    assert_eq!(strategy(&[]), "shared");
    assert_eq!(strategy(&[("SplittingNew", "false")]), "shared");
    assert_eq!(strategy(&[("SplittingNew", "true")]), "stamps");
    assert_eq!(strategy(&[("SplittingNew", "true"), ("SplittingNew", "false")]), "heuristic");
}

#[test]
fn a_wrong_value_is_told_the_right_ones() {
    let cases = [
        ("Splitting", "yes", "option `Splitting` takes true or false, not `yes`"),
        ("Mode", "fast", "option `Mode` takes latency or throughput, not `fast`"),
        (
            "SplittingGrowthLimit",
            "NaN",
            "option `SplittingGrowthLimit` takes a number that is at least 0, not `NaN`",
        ),
        (
            "MinInvokeThreshold",
            "-1",
            "option `MinInvokeThreshold` takes a whole number from 0 to 2147483647, not `-1`",
        ),
        (
            "SplittingStrategy",
            "all",
            "there is no strategy `all`; the strategies are off, heuristic, stamps, polymorphism, shared",
        ),
    ];
    for (name, value, message) in cases {
        assert_eq!(Options::default().option(name, value).unwrap_err().message(), message);
    }
    assert!(Splitting::ALL.iter().all(|it| it.to_string().parse::<Splitting>().unwrap() == *it));
}

#[test]
fn a_wrong_name_is_told_the_right_ones_which_the_manual_describes() {
    let error = Options::default().option("Speed", "11").unwrap_err();
    let names =
        error.message().strip_prefix("there is no option `Speed`; the options are ").unwrap();
    for name in names.split(", ") {
        let row = format!("| `{name}` | ");
        assert!(include_str!("../../docs/splitting.md").contains(&row), "{name} is not described");
        let default = value(&Options::default(), name);
        assert_eq!(value(&Options::default().option(name, &default).unwrap(), name), default);
    }
}
