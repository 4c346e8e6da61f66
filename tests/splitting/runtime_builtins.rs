//! The SL builtins that test the runtime.

use std::io::Read;

use tuber::targets::{Preset, Splitting};
use tuber::{Engine, Options, Source, sl};

/// What the program prints, and then its error; the lines joined by spaces.
fn output(code: &str) -> String {
    let mut engine = Engine::new(
        &Options::default()
            .preset(Preset::Reference)
            .splitting(Splitting::Heuristic)
            .option("BackgroundCompilation", "false")
            .unwrap(),
    );
    let (mut reader, writer) = std::io::pipe().unwrap();
    engine.grant_output(writer);
    engine.load(sl::runtime_builtins::program()).unwrap();
    let outcome = sl::run(&mut engine, &sl::parse(&Source::new("test.sl", code)).unwrap());
    drop(engine);
    let mut printed = String::new();
    reader.read_to_string(&mut printed).unwrap();
    let error = outcome.err().map(|error| format!("error: {}", error.message()));
    printed.lines().chain(error.as_deref()).collect::<Vec<_>>().join(" ")
}

fn output_of_main(body: &str) -> String {
    output(&format!("function main() {{ {body} }}"))
}

#[test]
fn assertions_return_their_condition_or_fail_with_their_message() {
    assert_eq!(
        output_of_main("println(assertTrue(1 < 2)); println(assertFalse(2 < 1));"),
        "true false"
    );
    assert_eq!(output_of_main(r#"assertTrue(2 < 1, "not so");"#), "error: not so");
    assert_eq!(output_of_main("assertFalse(1 < 2);"), "error: ");
}

#[test]
fn options_are_read_and_set_by_either_name() {
    let body = r#"println(getOption("TruffleCompilationThreshold"));
        println(setOption("TruffleCompilationThreshold", 7));
        println(getOption("CompilationThreshold"));
        println(setOption("TruffleSplitting", 1 == 2)); println(getOption("TruffleSplitting"));
        println(getOption("Speed")); println(setOption("Speed", 11));
        setOption("TruffleSplitting", 3);"#;
    let expected = "1000 7 7 false false NULL 11 error: option `TruffleSplitting` takes true or false, not `3`";
    assert_eq!(output_of_main(body), expected);
}

#[test]
fn a_harness_is_called_with_the_functions_of_its_own_file() {
    let code = r#"function testB() {} function testA() {} function other() {}
        function harness(f) { println(f); }
        function main() {
          defineFunction("function testC() {}");
          println(callFunctionsWith("test", harness));
          callFunctionsWith("none", harness);
        }"#;
    assert_eq!(output(code), r#"testA testB NULL error: No function's name starts with "none"."#);
}

#[test]
fn a_wrong_operand_is_a_type_error() {
    let calls = [
        "assertTrue(1)",
        "assertFalse(1 == 2, 3)",
        "getOption(1)",
        "setOption(1, 1)",
        "disableSplitting(1)",
        "isOptimized(missing)",
        "waitForOptimization(main, main)",
        "callUntilOptimized()",
        "isInlined(main, main, 1)",
        "generateDummyNodes(99999999999)",
        r#"callFunctionsWith("", 1)"#,
        "deoptimizeWhenCompiled(1)",
    ];
    for call in calls {
        let expected = format!(
            "error: Type error: operation \"{}\" not defined",
            call.split('(').next().unwrap()
        );
        assert!(output_of_main(&format!("{call};")).starts_with(&expected), "{call}");
    }
}

#[cfg(compiler)]
mod with_a_compiler {
    use super::*;

    #[test]
    fn a_function_is_optimized_if_it_or_a_clone_is() {
        let code = r#"function f() { testTruffleBoundary01(); } function g() {}
            function main() {
              println(isOptimized(f));
              println(waitForOptimization(callUntilOptimized(f), 10));
              println(isOptimized(f));
              setOption("TruffleOSRCompilationThreshold", 100000);
              i = 0;
              while (i < 1100) { g(); i = i + 1; }
              println(isOptimized(g));
            }"#;
        assert_eq!(output(code), "false f true true");
    }

    #[test]
    fn a_function_that_never_gets_optimized_is_an_error_unless_that_is_waived() {
        let code = r#"function f() {} function main() {
              setOption("TruffleCompileOnly", "~f");
              println(callUntilOptimized(f, 1 == 2));
              callUntilOptimized(f);
            }"#;
        assert_eq!(output(code), "f error: Function f is not optimized.");
        let huge = format!("function f(x) {{ if (x == 1) {{ {} }} }}", "x + x;".repeat(20_000));
        assert_eq!(
            output(&(huge + "function main() { callUntilOptimized(f); }")),
            "error: Function f cannot be compiled."
        );
    }

    #[test]
    fn dummy_nodes_decide_what_is_inlined() {
        let code = r#"function fits() { generateDummyNodes(getOption("TruffleInliningMaxCallerSize") - 6); }
            function exceeds() { generateDummyNodes(getOption("TruffleInliningMaxCallerSize") - 5); }
            function a() { fits(); } function b() { exceeds(); }
            function main() {
              println(isInlined(callUntilOptimized(a), a, fits));
              println(isInlined(callUntilOptimized(b), b, exceeds));
              isInlined(a, a, exceeds);
            }"#;
        assert_eq!(output(code), "true false error: isInlined: no compiled code has such a call.");
    }

    #[test]
    fn sites_that_disagree_are_an_error() {
        let code = "function half() { generateDummyNodes(1000); } function other() { generateDummyNodes(500); }
            function f() { half(); half(); other(); }
            function main() { isInlined(callUntilOptimized(f), f, half); }";
        assert_eq!(
            output(code),
            "error: isInlined: some of the calls are inlined, and some are not."
        );
    }

    #[test]
    fn without_splitting_the_original_is_the_parent() {
        let program = |in_parent: &str, in_main: &str| {
            output(&format!(
                "function leaf() {{}} function parent() {{ {in_parent} leaf(); }} function root() {{ parent(); }}
                 function main() {{ {in_main} println(isInlined(callUntilOptimized(root), parent, leaf)); }}"
            ))
        };
        assert_eq!(program("", ""), "error: isInlined: no compiled code has such a call.");
        assert_eq!(program("", "println(disableSplitting(parent));"), "parent true");
        assert_eq!(program("assertTrue(isNull(disableSplitting()));", ""), "true");
    }

    #[test]
    fn a_value_is_constant_where_the_compiler_folds_it() {
        let code = "function same(x) { return x; }
            function folded() { return isCompilationConstant(same(20) + 22); }
            function stored() { o = new(); o.v = 1; return isCompilationConstant(o.v); }
            function passed(x) { return isCompilationConstant(x); }
            function main() {
              println(passed(1));
              callUntilOptimized(folded); callUntilOptimized(stored); callUntilOptimized(passed);
              println(folded()); println(stored()); println(passed(1));
            }";
        assert_eq!(output(code), "true true true false");
    }

    #[test]
    fn only_machine_code_deoptimizes() {
        let code = "function f(x) { deoptimizeWhenCompiled(x == 1); }
            function main() {
              f(1); callUntilOptimized(f);
              f(0); println(isOptimized(f));
              f(1); println(isOptimized(f));
            }";
        assert_eq!(output(code), "true [deoptimizeWhenCompiled] false");
    }
}
