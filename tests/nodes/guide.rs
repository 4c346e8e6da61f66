//! The calculator of `docs/your-own-language.md`.

use tuber::{Engine, Source};

use crate::run::engines;

#[path = "../../examples/calculator.rs"]
#[expect(dead_code, reason = "its `main` only prints")]
mod calculator;

const GUIDE: &str = include_str!("../../docs/your-own-language.md");

fn blocks(language: &str) -> Vec<&'static str> {
    GUIDE.split("```").filter_map(|it| it.strip_prefix(language)?.strip_prefix('\n')).collect()
}

fn calculate(engine: &mut Engine, text: &str) -> String {
    calculator::calculate(engine, &Source::new("input", text))
        .unwrap_or_else(|error| format!("{error} at column {}", error.location().unwrap().column()))
}

#[test]
fn the_guide_shows_the_whole_example() {
    let (_header, code) = include_str!("../../examples/calculator.rs").split_once("\n\n").unwrap();
    assert_eq!(blocks("rust").join("\n"), code);
}

#[test]
fn the_guides_program_is_compiled() {
    let mut engine = Engine::default();
    assert_eq!(calculate(&mut engine, blocks("text")[0]), "2178309");
    engine.wait_for_compilations();
    assert_eq!(engine.stats().inlined_calls() > 0, cfg!(compiler));
}

#[test]
fn the_calculator_calculates_or_says_why_not() {
    let power = "def power(b, e) = if e then b * power(b, e - 1) else 1;";
    let cases = [
        ("1 + 2 * (7 - 4) - 9 / 2", "3"),
        (&format!("{power} power(2, 100)"), "1267650600228229401496703205376"),
        (&format!("{power} power(3, 2000) / power(3, 1998)"), "9"),
        (&format!("{power} power(2)"), "No function has this name and arity at column 57"),
        ("missing(1)", "No function has this name and arity at column 1"),
        ("1 / (2 - 2)", "Division by zero at column 3"),
        ("1 2", "Expected the end at column 3"),
        ("if 1 then 2", "Expected else at column 12"),
        ("def f(x) = y; 1", "Expected ( at column 13"),
        ("1 + é€", "Expected ( at column 6"),
        ("", "Expected a name at column 1"),
        (&"(".repeat(100_000), "Expected less nesting at column 200"),
    ];
    for (options, mut engine) in engines() {
        for (text, expected) in cases {
            assert_eq!(calculate(&mut engine, text), expected, "{options:?}");
        }
    }
}
