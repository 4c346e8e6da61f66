//! Closures and the variables that they share.

use crate::run::{check, check_compiled, check_inlined};

#[test]
fn closures_of_one_activation_share_a_variable_and_those_of_two_do_not() {
    check_inlined(
        "(def (counter)
           (let count 0)
           (.put read (.put bump (new) (fn (by) (set count (+ count by)))) (fn () count)))
         (let a (counter)) (let b (counter))
         (for i 3000 ((.get bump a) 1) ((.get bump b) 2))
         (- ((.get read b)) ((.get read a)))",
        "3000",
    );
}

#[test]
fn each_declaration_makes_a_new_variable_and_an_assignment_does_not() {
    check_compiled(
        "(let declared null) (let assigned null)
         (for i 3000
           (let copy i)
           (if (= i 2500) (do (set declared (fn () copy)) (set assigned (fn () i))) null))
         (- (assigned) (declared))",
        "500",
    );
}

#[test]
fn a_variable_passes_through_functions_that_do_not_use_it() {
    check_inlined(
        "(def (outer x) (((fn () (fn () (set x (+ x 1)))))) x)
         (let sum 0) (for i 3000 (set sum (+ sum (- (outer i) i)))) sum",
        "3000",
    );
}

#[test]
fn a_call_that_is_not_inlined_can_change_a_captured_variable() {
    for call in ["never-inlined", "through-rust"] {
        let program = format!(
            "(def (f) (let x 1) (let before x) ({call} (fn () (set x 5))) (+ before x))
             (let sum 0) (for i 3000 (set sum (+ sum (f)))) sum"
        );
        check_compiled(&program, "18000");
    }
}

#[test]
fn a_closure_can_call_itself() {
    check_compiled(
        "(let fib null)
         (set fib (fn (n) (if (< n 2) n (+ (fib (- n 1)) (fib (- n 2))))))
         (fib 18)",
        "2584",
    );
}

#[test]
fn a_captured_local_is_null_until_it_is_declared() {
    check("(if false (let x 1) null) ((fn () x))", "null");
}

#[test]
fn a_closure_that_never_escaped_still_shares_its_variable_after_a_guard_fails() {
    check_inlined(
        "(def (f one)
           (let x one)
           (let double (fn () (set x (+ x x))))
           (double) (double) x)
         (for i 3000 (f 1))
         (f 0.25)",
        "1.0",
    );
}

#[test]
fn a_closure_that_seldom_escapes_takes_its_variable_along() {
    check_inlined(
        "(def (f i)
           (let x i)
           (let next (fn () (set x (+ x 1))))
           (next)
           (if (= 0 (% i 1400)) (define escaped next) null)
           (next))
         (for i 3000 (f i))
         (escaped)",
        "2803",
    );
}

#[test]
fn a_shared_helper_calls_whichever_closure_it_is_given() {
    check_inlined(
        "(def (fold step) (let total 0) (for i 10 (set total (step total i))) total)
         (let sum 0)
         (for n 500
           (set sum (+ sum (fold (fn (total i) (+ total i)))))
           (set sum (+ sum (fold (fn (total i) (- total n)))))
           (set sum (+ sum (fold (fn (total i) (+ total (+ n 1))))))
           (set sum (+ sum (fold (fn (total i) i)))))
         sum",
        "32000",
    );
}

#[test]
fn a_long_chain_of_closures_survives_collections() {
    check_compiled(
        "(let chain (fn () 0))
         (for i 3000 (let rest chain) (let boxed (.put i (new) i)) (set chain (fn () (+ (.get i boxed) (rest)))))
         (chain)",
        "4498500",
    );
}
