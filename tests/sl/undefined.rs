//! Names that nothing defines.

use tuber::{Engine, Options, Source, Tier, sl};

use crate::run::{assert_prints, assert_values, error_of, run};

/// Each way in which an operator or a key can use `@`. `o` is an object.
fn uses() -> Vec<String> {
    let mut uses = Vec::new();
    for operator in ["+", "-", "*", "/", "<", "<=", ">", ">=", "==", "!="] {
        for other in ["1", "18446744073709551616", r#""a""#, "o", "main", "(0 == 0)", "@"] {
            uses.push(format!("@ {operator} {other}"));
            uses.push(format!("{other} {operator} @"));
        }
    }
    for parts in 3..=10 {
        for position in 0..parts {
            let mut join = vec![r#""a""#; parts];
            join[position] = "@";
            uses.push(join.join(" + "));
        }
    }
    let conditions = ["@ && 0 == 0", "0 == 0 && @", "@ || 0 == 0", "0 == 1 || @"];
    let keys = ["o[@]", "o[@] = 1", "has(o, @)", "has(1, @)", "remove(o, @)"];
    let objects = ["@.x", "@.x = 1", "@[0]", "@[0] = 1", r#"@.x == "a""#];
    uses.extend(conditions.iter().chain(&keys).chain(&objects).map(ToString::to_string));
    uses
}

fn checked(text: &str) -> Vec<String> {
    let program = sl::parse(&Source::new("test.sl", text)).unwrap();
    let found = Engine::default().undefined_operands(&program);
    found.iter().map(|name| name.to_error().to_string()).collect()
}

#[test]
fn every_operator_and_key_refuses_one_and_the_check_agrees() {
    let statements = ["if (@) {}".to_owned(), "while (@) {}".to_owned()];
    for statement in uses().iter().map(|it| format!("{it};")).chain(statements) {
        let column = statement.find('@').unwrap() + 1;
        let text = format!("function main() {{ o = new();\n{} }}", statement.replace('@', "zzz"));
        let expected = format!("Undefined name: zzz at test.sl line 2 col {column}");
        assert_eq!(error_of(&text).message(), expected, "{statement}");
        assert_eq!(checked(&text)[0], expected, "{statement}");
    }
}

#[test]
fn one_that_arrives_through_a_variable_a_parameter_or_a_property_is_refused() {
    for used in uses() {
        let text = format!(
            "function f(o, p) {{\n{}; }} function main() {{ o = new(); v = zzz; o.p = v; f(o, o.p); }}",
            used.replace('@', "p")
        );
        let message = error_of(&text).to_string();
        assert!(message.starts_with("Undefined name: zzz at test.sl line 2"), "{used}: {message}");
    }
}

#[test]
fn hot_code_refuses_one_until_it_is_defined() {
    let cases = [
        ("p == main", "false"),
        ("main != p", "true"),
        (r#"p == "later""#, "false"),
        (r#""a" + p"#, "alater"),
        (r#"p + "a" + 1"#, "latera1"),
        ("o[p] = 3", "3"),
        ("(o.other = o.later = 4) + o[p]", "8"),
        ("has(o, p)", "false"),
        ("remove(o, p)", "NULL"),
    ];
    for (used, result) in cases {
        let text = format!(
            r#"function f(p) {{ o = new(); return {used}; }} function other() {{}} function main() {{}}
               function warm() {{ i = 0; while (i < 5000) {{ f(other); i = i + 1; }} }}
               function test() {{ return "" + f(later); }}
               function define() {{ defineFunction("function later() {{}}"); }}"#
        );
        for &tier in Tier::ALL {
            let mut engine = Engine::new(&Options::default().tier(tier));
            engine.load(&sl::parse(&Source::new("test.sl", &text)).unwrap()).unwrap();
            let [warm, define] =
                ["warm", "define"].map(|it| engine.function::<(), ()>(it).unwrap());
            let test = engine.function::<(), String>("test").unwrap();
            // The second time, the code is compiled with the failing case in it.
            for _ in 0..2 {
                warm.call(&mut engine, ()).unwrap();
                for _ in 0..20 {
                    let message = test.call(&mut engine, ()).unwrap_err().to_string();
                    assert!(message.starts_with("Undefined name: later at"), "{used}: {message}");
                }
            }
            define.call(&mut engine, ()).unwrap();
            assert_eq!(test.call(&mut engine, ()).unwrap(), result, "{used} in {tier}");
        }
    }
}

#[test]
fn one_can_be_stored_passed_and_shown() {
    let text = r#"function same(x) { return x; }
        function main() {
          o = new(); o.f = later; o[1] = later; held = same(later);
          println(held); println(typeOf(held)); println(stacktrace());
          defineFunction("function later() { return 1; }");
          println(o.f == held); println("is " + o[1]);
        }"#;
    let frame = "Frame: root main, o=[foreign object], held=later";
    assert_prints(text, &["later", "Function", frame, "true", "is later"]);
    let own_has = "function has(o, key) { return key; } function main() { println(has(1, zzz)); }";
    assert_prints(own_has, &["zzz"]);
    assert_eq!(checked(own_has), [""; 0]);
    assert_eq!(checked("function f(o) { o.x = a; o[1] = b; v = c; f(d); return e; }"), [""; 0]);
}

#[test]
fn a_literal_of_another_language_gets_what_to_write_instead() {
    let null = "test with `isNull(x)`, or call a function that returns nothing";
    for (name, advice) in
        [("true", "write `(0 == 0)`"), ("False", "write `(0 == 1)`"), ("NULL", null), ("nil", null)]
    {
        let message = format!(
            "Undefined name: {name} at test.sl line 2 col 6; SL has no `{name}`, so {advice}"
        );
        assert_values(&[(&format!("o == {name}"), &message)]);
    }
}

#[test]
fn a_misspelling_gets_the_near_name() {
    for (wrong, near) in
        [("contry", "country"), ("amuont", "amount"), ("totl", "total"), ("readLn", "readln")]
    {
        let text = format!(
            "function total() {{}} function main(amount) {{ country = 1;\n{wrong} == 1; }}"
        );
        let expected =
            format!("Undefined name: {wrong} at test.sl line 2 col 1; did you mean `{near}`?");
        assert_eq!(error_of(&text).message(), expected);
        assert_eq!(checked(&text), [expected]);
    }
}

#[test]
fn a_variable_out_of_scope_is_named_as_such_wherever_it_is_used() {
    for (end, main) in [(r#""" + tag;"#, "f();"), ("g(tag);", "f();"), ("return tag;", "g(f());")] {
        let error = error_of(&format!(
            r#"function f() {{ if (1 < 2) {{ tag = "low"; }} {end} }}
               function g(p) {{ return "risk:" + p; }} function main() {{ {main} }}"#
        ));
        assert!(error.message().contains("that variable of `f` is out of scope"), "{error}");
    }
}

#[test]
fn the_check_follows_a_local_that_holds_nothing_else() {
    let found = checked("function f(n) { ok = yyy; if (n < 1) { ok = zzz; } if (ok) { ok + 1; } }");
    let at = |name, column| format!("Undefined name: {name} at test.sl line 1 col {column}");
    assert_eq!(found, [at("yyy", 22), at("zzz", 45)]);
    assert_eq!(checked("function f(p) { v = zzz; v = 1; p + v; p = zzz; }"), [""; 0]);
}

#[test]
fn a_message_holds_only_the_start_of_a_huge_name() {
    let shown = format!("{}...", "n".repeat(200));
    for (used, expected) in [
        (" == 1", format!("Undefined name: {shown} at (eval) line 1 col 19")),
        ("()", format!("Undefined function: {shown}")),
    ] {
        let outcome = run(&format!(
            r#"function main() {{
                 name = "n"; while (length(name) < 100000) {{ name = name + name; }}
                 eval("sl", "function main() {{ " + name + "{used}; }}");
               }}"#
        ));
        assert_eq!(outcome.error.unwrap().message(), expected);
    }
}

#[test]
fn the_search_for_a_near_name_ends_among_endless_candidates() {
    let far = "y".repeat(200);
    for wrong in ["contry".to_owned(), "x".repeat(200), "x".repeat(1 << 20)] {
        assert_eq!(tuber::nodes::nearest_name(&wrong, std::iter::repeat(&*far)), None);
    }
}
