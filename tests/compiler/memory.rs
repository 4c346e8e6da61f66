//! Machine code and the collector.

use tuber::Options;

use crate::Guest;

#[test]
fn objects_that_do_not_escape_are_never_allocated() {
    let mut guest = Guest::new(
        "function pair(x, y) { p = new(); p.x = x; p.y = y; return p; }
         function run(n) { t = 0; while (n > 0) { p = pair(n, pair(1, 2)); t = t + p.x * p.y.y; n = n - 1; } return t; }",
    );
    (0..4).for_each(|_| assert_eq!(guest.call("run", &[10_000]), "100010000"));
    let collections = guest.0.stats().collections;
    assert_eq!(guest.call("run", &[2_000_000]), "4000002000000");
    assert_eq!(guest.0.stats().collections, collections);
}

#[test]
fn young_objects_in_an_old_large_vector_survive() {
    let source = "function fill(items, size, round) {
          i = 0;
          while (i < size) { item = new(); item.value = i + round; items[i] = item; i = i + 7; }
        }
        function run(size, rounds) {
          items = new(); i = 0;
          while (i < size) { items[i] = 0; i = i + 1; }
          round = 0; total = 0;
          while (round < rounds) {
            fill(items, size, round);
            i = 0;
            while (i < size) { total = total + items[i].value; i = i + 7; }
            round = round + 1;
          }
          return total;
        }";
    let expected: i64 =
        (0..40).flat_map(|round| (0..7000).step_by(7).map(move |i| i + round)).sum();
    for stress in [0, 97] {
        let mut guest = Guest::with(&Options::default().gc_stress(stress), source);
        assert_eq!(guest.call("run", &[7000, 40]), expected.to_string());
        assert!(guest.0.stats().compilations > 0 && guest.0.stats().collections > 5);
    }
}

#[test]
fn strings_of_every_length_and_make_compare_by_their_text() {
    let mut guest = Guest::eager(
        r#"function text(length, odd) {
             t = ""; i = 0;
             while (i < length) { if (i == odd) { t = t + "b"; } else { t = t + "a"; } i = i + 1; }
             return t;
           }
           function equal(a, b) { return a == b; }
           function f(length, other, odd) { return equal(text(length, 0 - 1), text(other, odd)); }"#,
    );
    for length in 0..60 {
        assert_eq!(guest.call("f", &[length, length, -1]), "true");
        assert_eq!(guest.call("f", &[length, length + 1, -1]), "false");
        (0..length).for_each(|odd| assert_eq!(guest.call("f", &[length, length, odd]), "false"));
    }
}
