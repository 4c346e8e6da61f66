//! Variables, conditions and loops.

use crate::run::{check, check_compiled};

#[test]
fn only_false_and_null_fail_a_condition() {
    for (value, branch) in [("false", 2), ("null", 2), ("0", 1), ("0.0", 1), ("'", 1), ("(new)", 1)]
    {
        let sum = (branch * 3000).to_string();
        let program = format!(
            "(def (pick x) (if x 1 2)) (let sum 0) (for i 3000 (set sum (+ sum (pick {value})))) sum"
        );
        check_compiled(&program, &sum);
    }
}

#[test]
fn and_and_or_give_the_operand_that_decides() {
    check("(and 1 null (throw 0))", "null");
    check("(and 1 2)", "2");
    check("(or false 3 (throw 0))", "3");
    check("(or null false)", "false");
    check("(if (and) (or) 0)", "false");
}

#[test]
fn continue_runs_the_step_and_break_leaves_the_inner_loop() {
    check_compiled(
        "(let sum 0)
         (for i 2000 (for j 10
           (if (= j 2) (continue) null)
           (if (= j 5) (break) null)
           (set sum (+ sum j))))
         sum",
        "16000",
    );
}

#[test]
fn an_operand_keeps_its_value_when_a_later_one_assigns_the_variable() {
    check_compiled(
        "(def (f x) (- x (set x 1))) (let last 0) (for i 3000 (set last (f i))) last",
        "2998",
    );
}

#[test]
fn a_jump_out_of_an_operand_drops_the_operands_before_it() {
    check_compiled(
        "(let n 0) (for i 3000 (set n (+ (+ n 1) (if (< i 2500) 0 (break))))) n",
        "2500",
    );
}

#[test]
fn a_local_that_one_path_leaves_unassigned_is_an_error_on_that_path() {
    check_compiled(
        "(def (f i) (if (< i 2999) (let x i) null) x) (for i 3000 (f i))",
        "Guest: Variable x has no value at test line 1 col 12",
    );
}

#[test]
fn a_global_must_be_defined_before_it_is_read_or_set() {
    check("(try missing e 1)", "1");
    check("(try (set missing 0) e 1)", "1");
    check("(define g 1) (set g (+ g 1)) g", "2");
}

#[test]
fn compiled_code_sees_a_change_to_a_global_that_it_took_as_constant() {
    check_compiled(
        "(define step 1)
         (def (tick i) (if (= i 2500) (set step 10) null))
         (let sum 0)
         (for i 3000 (never-inlined tick i) (set sum (+ sum step)))
         sum",
        "7500",
    );
}

#[test]
fn a_missing_argument_is_null_and_an_extra_one_is_dropped() {
    for call in ["call", "never-inlined", "through-rust"] {
        let program = format!(
            "(def (f a b) (if b (+ a b) a)) (let sum 0)
             (for i 3000 (set sum (+ sum (+ ({call} f 1) ({call} f 1 2 3)))))
             sum"
        );
        check_compiled(&program, "12000");
    }
}
