//! Walks of a stack that has frames of several tiers.

use crate::run::check_compiled;

#[test]
fn a_frame_that_has_left_machine_code_stays_above_its_compiled_caller() {
    check_compiled(
        "(def (inner i) (if (= i 2400) (frames null) 0))
         (def (outer i) (never-inlined inner i))
         (let seen 0) (for i 2401 (set seen (never-inlined outer i))) seen",
        "'inner<outer<entry",
    );
}

#[test]
fn tail_calls_need_no_stack() {
    for call in ["call", "never-inlined"] {
        check_compiled(
            &format!(
                "(def (even n) (if (= n 0) (frames null) (tail ({call} odd (- n 1) 1 2 3 4 5 6 7))))
                 (def (odd n) (tail ({call} even (- n 1))))
                 (even 20000)"
            ),
            "'even<entry",
        );
    }
}
