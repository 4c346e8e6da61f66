//! The programs in `programs/`, which check themselves.

use tuber::lua::{self, Grants};
use tuber::{Engine, Options, Tier};

fn all_pass(options: &Options, grants: Grants) {
    for path in crate::files_in("tests/lua/programs") {
        let mut engine = Engine::new(&options.clone().max_call_depth(200));
        engine.set_timeout(std::time::Duration::from_secs(100));
        lua::open(&mut engine, grants).unwrap();
        let outcome = engine.as_one_call(|caller| {
            let chunk =
                lua::load(caller, &format!("@{}", path.display()), &std::fs::read(&path).unwrap())?;
            lua::call_traced(caller, &chunk, &[])
        });
        outcome.unwrap_or_else(|error| panic!("{}: {error}\nwith {options:?}", path.display()));
    }
}

#[test]
fn in_every_tier() {
    for &tier in Tier::ALL {
        all_pass(&Options::default().tier(tier), Grants::default().debug());
    }
}

#[test]
fn when_guards_fail() {
    all_pass(&Options::default().tier(Tier::Eager).guard_stress(7), Grants::default().debug());
}

#[test]
fn when_collections_are_frequent() {
    all_pass(&Options::default().tier(Tier::Eager).gc_stress(13), Grants::default().debug());
}

#[test]
fn when_translated_for_hooks() {
    all_pass(&Options::default().tier(Tier::Eager), Grants::default().hooks());
}
