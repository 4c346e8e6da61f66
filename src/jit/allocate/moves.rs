//! Orders moves that are meant to happen at once.

use super::{Action, Place};
use crate::jit::cpu::SCRATCH;

/// `moves` are pairs of destination and source, with no destination twice.
pub(super) fn sequence<'a>(mut moves: Vec<(Place, Place)>, actions: &mut impl Extend<Action<'a>>) {
    let mut emit = |(to, from)| actions.extend([Action::Move { to, from }]);
    moves.retain(|(to, from)| to != from);
    // These need the scratch register, which a cycle would be holding.
    moves.extract_if(.., |(to, _)| matches!(to, Place::Argument(_))).for_each(&mut emit);
    let last: Vec<_> = moves
        .extract_if(.., |(_, from)| !matches!(from, Place::Register(_) | Place::Slot(_)))
        .collect();
    let scratch = Place::Register(SCRATCH);
    while !moves.is_empty() {
        let is_scratch_free = moves.iter().all(|&(_, from)| from != scratch);
        match moves
            .iter()
            .position(|(to, _)| moves.iter().all(|(_, from)| from != to))
            .map(|it| moves.swap_remove(it))
        {
            // A general register gets a word from its latest store sooner than a float register does.
            Some((to @ Place::Slot(_), from @ Place::Slot(_))) if is_scratch_free => {
                [(scratch, from), (to, scratch)].into_iter().for_each(&mut emit)
            }
            Some(ready) => emit(ready),
            None => {
                let saved = moves[0].1;
                emit((scratch, saved));
                moves
                    .iter_mut()
                    .filter(|(_, from)| *from == saved)
                    .for_each(|(_, from)| *from = scratch);
            }
        }
    }
    last.into_iter().for_each(emit);
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    const PLACES: [Place; 6] = [
        Place::Register(0),
        Place::Register(1),
        Place::Register(16),
        Place::Slot(0),
        Place::Slot(1),
        Place::Slot(2),
    ];

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn every_destination_gets_what_its_source_had(sources in prop::array::uniform6(0..6_usize)) {
            let mut actions = Vec::new();
            sequence(PLACES.into_iter().zip(sources.map(|it| PLACES[it])).collect(), &mut actions);
            let index = |place| PLACES.iter().position(|&it| it == place).unwrap_or(PLACES.len());
            let mut contents = [0, 1, 2, 3, 4, 5, usize::MAX];
            for action in actions {
                let Action::Move { to, from } = action else { panic!("only moves are expected") };
                contents[index(to)] = contents[index(from)];
            }
            prop_assert_eq!(&contents[..6], &sources);
        }
    }
}
