//! Machine code and the collector.

use tuber::{Options, Tier};

use crate::Guest;

#[test]
fn objects_that_do_not_escape_are_never_allocated() {
    let mut guest = Guest::new(
        "function pair(x, y) { p = new(); p.x = x; p.y = y; return p; }
         function run(n) { t = 0; while (n > 0) { p = pair(n, pair(1, 2)); t = t + p.x * p.y.y; n = n - 1; } return t; }",
    );
    (0..4).for_each(|_| assert_eq!(guest.call("run", &[10_000]), "100010000"));
    let collections = guest.0.stats().collections();
    assert_eq!(guest.call("run", &[2_000_000]), "4000002000000");
    assert_eq!(guest.0.stats().collections(), collections);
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
        assert!(guest.0.stats().compilations() > 0 && guest.0.stats().collections() > 5);
    }
}

#[test]
fn young_keys_and_values_survive_the_growth_of_large_tables() {
    let source = r#"function run(size) {
          dense = new(); sparse = new(); texts = new(); i = 0;
          while (i < size) {
            dense[i] = "d" + i; sparse[i * 1009] = "s" + i; texts["k" + i] = "t" + i;
            texts["a key that is not short " + i] = i;
            i = i + 1;
          }
          right = 0;
          while (i > 0) {
            i = i - 1;
            found = dense[i] + sparse[i * 1009] + texts["k" + i] + texts["a key that is not short " + i];
            if (found == "d" + i + "s" + i + "t" + i + i) { right = right + 1; }
          }
          return right;
        }"#;
    for stress in [0, 997] {
        let mut guest = Guest::with(&Options::default().gc_stress(stress), source);
        assert_eq!(guest.call("run", &[20_000]), "20000");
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

#[test]
fn garbage_is_collected_on_the_way_out_of_a_recursion() {
    let source = "function factorial(n) { if (n < 2) { return 1; } return n * factorial(n - 1); }
        function f(n) { return factorial(n) / factorial(n - 1); }";
    for &tier in Tier::ALL {
        let mut guest = Guest::with(&Options::default().tier(tier).max_heap_bytes(1 << 20), source);
        (0..20).for_each(|_| assert_eq!(guest.call("f", &[100]), "100"));
        let before = guest.0.stats().collections();
        // The products on the way out come to ten times the limit.
        assert_eq!(guest.call("f", &[3000]), "3000");
        assert!(guest.0.stats().collections() > before + 10, "{tier}");
    }
}

#[test]
fn an_index_that_a_counted_loop_takes_out_of_bounds_fails_in_its_own_turn() {
    for (range, index, failing) in
        [("i < n", "i", 8), ("i <= n", "i + 1", 8), ("i < n", "i - 1", -1)]
    {
        let mut guest = Guest::eager(&format!(
            "function sum(a, log, i, n) {{ while ({range}) {{ log.sum = log.sum + a[{index}]; i = i + 1; }} return log.sum; }}
             function f(from, to) {{
               a = new(); i = 0; while (i < 8) {{ a[i] = 1; i = i + 1; }}
               log = new(); log.sum = 0;
               return sum(a, log, from, to);
             }}"
        ));
        let turns = if range.contains('=') { "6" } else { "5" };
        (0..20).for_each(|_| assert_eq!(guest.call("f", &[1, 6]), turns));
        let to = if range.contains('=') { 7 } else { 9 };
        let error = guest.try_call("f", &[0, if failing < 0 { 6 } else { to }]).unwrap_err();
        assert_eq!(error.message(), format!("Undefined property: {failing}"));
    }
}

#[test]
fn a_linked_queue_survives_collections_that_mark_first() {
    let mut guest = Guest::new(
        "function f(count) {
            head = new(); head.value = 0; tail = head; sum = 0; i = 1;
            while (i <= count) {
                node = new(); node.value = i; tail.next = node; tail = node;
                if (i > 100) { head = head.next; sum = sum + head.value; }
                i = i + 1;
            }
            return sum;
        }",
    );
    assert_eq!(guest.call("f", &[600_100]), (600_000_i64 * 600_001 / 2).to_string());
}
