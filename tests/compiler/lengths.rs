//! Lengths that machine code takes before a loop.

use tuber::{Options, Tier};

use crate::Guest;

/// Runs `body` in a loop up to `length(m)`, on arrays of several sizes with a gap at their end.
fn check(body: &str) {
    let source = format!(
        "function filled(n) {{ m = new(); i = 0; while (i < n) {{ m[i] = i; i = i + 1; }} return m; }}
         function turns(m, other, n) {{ i = 0; while (i < length(m)) {{ {body} i = i + 1; }} return i; }}
         function run(n, is_aliased) {{
           m = filled(n); other = filled(4 * n);
           if (is_aliased == 1) {{ other = m; }}
           return turns(m, other, n) * 100000 + length(m);
         }}"
    );
    let results = |tier| {
        let mut guest = Guest::with(&Options::default().tier(tier), &source);
        let sizes = [0, 1].into_iter().flat_map(|is_aliased| [[5, is_aliased], [601, is_aliased]]);
        sizes.flat_map(|it| [it; 70]).map(|it| guest.call("run", &it)).collect::<Vec<_>>()
    };
    for tier in [Tier::Eager, Tier::Tiered] {
        assert_eq!(results(tier), results(Tier::Interpreter), "{body}");
    }
}

#[test]
fn a_length_follows_each_change_that_the_loop_makes() {
    for body in [
        "",
        "m[i] = m[i] + 1;",
        "if (i < 2) { m[n + i] = 0; }",
        "if (i < 2) { other[n + i] = m[i]; }",
        "if (i < 2) { other[1000000 * n + i] = 0; }",
        "if (i == 1) { other.name = 0; }",
        "p = new(); p.x = i; if (i < n) { other[i] = p; }",
        "if (i < 2) { remove(other, n - 1 - i); }",
        "if (i == 1) { m = other; }",
    ] {
        check(body);
    }
}
