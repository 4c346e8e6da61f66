//! Values that cross the boundary as copies.

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::Debug;
use std::hash::{BuildHasher, DefaultHasher};
use std::marker::PhantomData;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use tuber::{Error, ErrorKind, FromGuest, Limit, Options, ToGuest};

use crate::{assert_fails, engine, engine_with};

fn convert<T: ToGuest, R: FromGuest>(value: T) -> Result<R, Error> {
    let mut engine =
        engine_with(&Options::default().gc_stress(1), "function same(x) { return x; }");
    engine.function("same")?.call(&mut engine, (value,))
}

#[track_caller]
fn round_trip<T: ToGuest + FromGuest + Clone + PartialEq + Debug>(value: T) {
    assert_eq!(convert::<T, T>(value.clone()).unwrap(), value);
}

#[test]
fn extremes_come_back_unchanged() {
    [i64::MIN, -(1 << 62) - 1, -(1 << 62), (1 << 62) - 1, 1 << 62, i64::MAX]
        .into_iter()
        .for_each(round_trip);
    [i128::MIN, i128::MAX].into_iter().for_each(round_trip);
    [0.0, 1e100, f64::MIN_POSITIVE, f64::NEG_INFINITY].into_iter().for_each(round_trip);
    round_trip(u64::MAX);
    round_trip(u128::MAX);
    round_trip(vec![Some(true), None, Some(false)]);
    round_trip(Vec::<String>::new());
    round_trip(HashMap::from([(i64::MAX, 1_u8), (-1, 2), (1 << 40, 3)]));
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(5), cases: 100, failure_persistence: None, ..Config::default() })]

    #[test]
    fn nested_values_come_back_unchanged(
        value in prop::collection::btree_map(
            "-?[0-9]{1,20}|.{0,20}",
            prop::collection::vec(any::<Option<i64>>(), 0..5),
            0..8,
        )
    ) {
        round_trip(value);
    }

    /// Texts that differ in one place, at every length, are the cache's hardest case.
    #[test]
    fn similar_short_strings_stay_apart(texts in prop::collection::vec("a{0,9}[ab\0]?a{0,9}", 0..300)) {
        round_trip(texts);
    }
}

#[test]
fn a_wrong_type_or_range_is_an_error_that_says_where() {
    let fails = |outcome: Result<(), Error>, message: &str| {
        assert_fails(outcome, ErrorKind::Conversion, &format!("Expected {message}, in the result"));
    };
    fails(convert::<_, u8>(256).map(drop), "an integer that fits `u8`, found 256");
    fails(convert::<_, u64>(-1).map(drop), "an integer that fits `u64`, found -1");
    fails(
        convert::<_, i64>(u64::MAX).map(drop),
        "an integer that fits `i64`, found a large integer",
    );
    fails(convert::<_, i64>(2.0).map(drop), "an integer that fits `i64`, found 2.0");
    fails(convert::<_, bool>(()).map(drop), "a boolean, found null");
    fails(convert::<_, String>(1).map(drop), "a string, found 1");
    fails(convert::<_, Vec<i64>>(BTreeMap::from([(1, 1)])).map(drop), "an array, found an object");
    fails(
        convert::<_, HashMap<String, Vec<f64>>>(HashMap::from([("a", ["x"])])).map(drop),
        "a number, found a string, in element 0, in property `a`",
    );
    for key in ["07", "+7", "-0"] {
        let merging = convert::<_, HashMap<i64, u8>>(HashMap::from([(key, 1), ("7", 2), ("0", 3)]));
        fails(
            merging.map(drop),
            &format!("an integer that fits `i64`, found a string, in property `{key}`"),
        );
    }
    let bad_key = convert::<_, ()>(HashMap::from([(true, 1)]));
    assert_fails(
        bad_key,
        ErrorKind::Conversion,
        "Expected a string or an integer as a key, found true",
    );
}

#[test]
fn a_guest_reads_and_makes_collections() {
    let mut engine = engine(
        "function f(list, map) { o = new(); o[0] = list[getSize(list) - 1]; o[1] = map.a + map[12]; return o; }",
    );
    let f = engine.function::<(&[i64], &BTreeMap<&str, i64>), Vec<i64>>("f").unwrap();
    let map = BTreeMap::from([("a", 1), ("12", 20)]);
    assert_eq!(f.call(&mut engine, (&[5, 6], &map)).unwrap(), [6, 21]);
}

#[test]
fn a_small_value_cannot_become_a_huge_copy() {
    let code =
        "function many(x) { o = new(); i = 0; while (i < 5000) { o[i] = x; i = i + 1; } return o; }
                function bomb() { return many(many(many(1))); }";
    let mut engine = engine_with(&Options::default().max_heap_bytes(1 << 20), code);
    let bomb = engine.function::<(), Vec<Vec<Vec<i64>>>>("bomb").unwrap();
    assert_eq!(bomb.call(&mut engine, ()).unwrap_err().kind(), ErrorKind::Limit(Limit::Heap));
}

#[test]
fn a_float_must_fit_an_f32() {
    let mut engine = crate::engine("function same(x) { return x; }");
    let same = engine.function::<(f64,), f32>("same").unwrap();
    assert_eq!(same.call(&mut engine, (0.1,)).unwrap(), 0.1);
    assert_eq!(same.call(&mut engine, (f64::INFINITY,)).unwrap(), f32::INFINITY);
    assert_eq!(same.call(&mut engine, (1e300,)).unwrap_err().kind(), ErrorKind::Conversion);
}

#[test]
fn a_cyclic_value_is_an_error_for_a_recursive_type() {
    #[derive(Debug)]
    struct Depth(usize);

    impl tuber::FromGuest for Depth {
        fn from_guest<'a>(
            value: tuber::Value<'a>,
            reader: &tuber::Reader<'a>,
        ) -> Result<Self, tuber::Error> {
            let parts = Vec::<Self>::from_guest(value, reader)?;
            Ok(Self(parts.iter().map(|part| part.0).max().unwrap_or(0) + 1))
        }
    }

    let mut engine = crate::engine(
        "function cycle(n) { o = new(); o[0] = o; return o; }
        function nest(n) { o = new(); if (n > 1) { o[0] = nest(n - 1); } return o; }",
    );
    let mut call = |name, n| engine.function::<(i64,), Depth>(name)?.call(&mut engine, (n,));
    assert_eq!(call("nest", 128).unwrap().0, 128);
    for error in [call("nest", 129), call("cycle", 0)].map(Result::unwrap_err) {
        assert!(error.message().starts_with("The value is cyclic, or nested more than 128 deep"));
    }
}

#[test]
fn an_integer_beyond_a_floats_range_is_an_error() {
    let code = "function huge(sign) { n = 10; i = 0; while (i < 9) { n = n * n; i = i + 1; } return sign * n; }";
    for mut engine in crate::engines(code) {
        let wide = engine.function::<(i64,), f64>("huge").unwrap();
        let narrow = engine.function::<(i64,), f32>("huge").unwrap();
        let message = |name| {
            format!("Expected a number that fits `{name}`, found a large integer, in the result")
        };
        for sign in [1, -1] {
            assert_fails(wide.call(&mut engine, (sign,)), ErrorKind::Conversion, &message("f64"));
            assert_fails(narrow.call(&mut engine, (sign,)), ErrorKind::Conversion, &message("f32"));
        }
    }
    round_trip(f32::INFINITY);
}

#[test]
fn an_integer_becomes_the_nearest_f32() {
    // Just above the middle between two `f32`s, and exactly there once it is an `f64`.
    let integer = (1_i64 << 60) + (1 << 36) + 1;
    assert_eq!(convert::<i64, f32>(integer).unwrap(), integer as f32);
}

#[test]
fn a_map_or_a_set_is_read_with_a_hasher_that_is_not_sync() {
    #[derive(Default)]
    struct Unshared(PhantomData<Cell<()>>);

    impl BuildHasher for Unshared {
        type Hasher = DefaultHasher;

        fn build_hasher(&self) -> DefaultHasher {
            DefaultHasher::new()
        }
    }

    let map: HashMap<String, i64, Unshared> = convert(HashMap::from([("a", 1)])).unwrap();
    let set: HashSet<String, Unshared> = convert(HashSet::from(["a"])).unwrap();
    assert!(map["a"] == 1 && set.contains("a"));
}
