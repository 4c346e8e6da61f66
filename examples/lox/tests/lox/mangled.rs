//! No source makes the parser panic, or build a tree that the framework refuses.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use tuber::Source;

const PROGRAMS: &[&str] =
    &[include_str!("programs/classes.lox"), include_str!("programs/scopes.lox")];
const PIECES: &[&str] = &[
    "", "{", "}", "(", ")", ";", ".", ",", "=", "\"", "é", "this", "super", "class", "fun", "var",
    "return", "name", "1.", "<",
];

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..ProptestConfig::with_cases(1000)
    })]

    #[test]
    fn a_mangled_program_parses_or_gets_the_books_errors(
        program in select(PROGRAMS),
        edits in prop::collection::vec((any::<Index>(), select(PIECES)), 1..4),
    ) {
        let mut words: Vec<_> = program.split_inclusive([' ', '(', ')', ';', '.']).collect();
        for (index, piece) in edits {
            *index.get_mut(&mut words) = piece;
        }
        if let Err(errors) = lox::parse(&Source::new("mangled.lox", words.concat())) {
            let errors = errors.to_string();
            prop_assert!(errors.starts_with("[line ") && !errors.contains("Cannot build"), "{errors}");
        }
    }
}
