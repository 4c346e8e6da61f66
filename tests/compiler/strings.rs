//! Concatenations that the compiler merges or drops.

use tuber::{ErrorKind, Limit, Options};

use crate::Guest;

const SOURCE: &str = r#"
    function twice(text, notes) { both = text + text; notes.count = notes.count + 1; return both + "!"; }
    function long(doublings) {
      text = "x";
      while (doublings > 0) { text = text + text; doublings = doublings - 1; }
      return text;
    }
    function run(calls, doublings) {
      notes = new(); notes.count = 0; text = long(doublings);
      while (calls > 0) { twice(text, notes); calls = calls - 1; }
      return notes.count;
    }"#;

#[test]
fn a_string_in_between_that_is_too_long_fails_where_it_is_made() {
    for (max_heap_bytes, doublings, limit) in
        [(usize::MAX, 30, Limit::StringLength), (1 << 20, 20, Limit::Heap)]
    {
        let mut guest = Guest::with(&Options::default().max_heap_bytes(max_heap_bytes), SOURCE);
        let interpreted = guest.try_call("run", &[1, doublings]).unwrap_err();
        (0..3).for_each(|_| assert_eq!(guest.call("run", &[10_000, 1]), "10000"));
        assert!(guest.0.stats().compilations() > 0);
        let compiled = guest.try_call("run", &[1, doublings]).unwrap_err();
        assert_eq!(compiled.kind(), ErrorKind::Limit(limit));
        assert_eq!(compiled.report(), interpreted.report());
        assert_eq!(guest.call("run", &[10_000, 1]), "10000");
    }
}

#[test]
fn an_unused_string_is_made_when_a_rare_path_needs_it() {
    let source = r#"
        function check(holds, message) { if (holds) { return ""; } return message; }
        function run(calls, failing) {
          while (calls > 0) {
            complaint = check(calls != failing, "call " + calls + " fails");
            if (complaint != "") { return complaint; }
            calls = calls - 1;
          }
          return "none";
        }"#;
    let mut guest = Guest::with(&Options::default(), source);
    (0..3).for_each(|_| assert_eq!(guest.call("run", &[10_000, 0]), "none"));
    assert!(guest.0.stats().compilations() > 0);
    assert_eq!(guest.call("run", &[10_000, 7]), "call 7 fails");
}
