//! What is refused before anything runs.

use crate::run::check;

#[test]
fn each_error_names_its_token() {
    let cases = [
        ("print 1", " at end: Expect ';' after value."),
        ("1 + ;", " at ';': Expect expression."),
        ("(1;", " at ';': Expect ')' after expression."),
        ("a.1;", " at '1': Expect property name after '.'."),
        ("f(1 2);", " at '2': Expect ')' after arguments."),
        ("(a) = 1;", " at '=': Invalid assignment target."),
        ("a or b = 1;", " at '=': Invalid assignment target."),
        ("var if;", " at 'if': Expect variable name."),
        ("var a \"b\";", " at '\"b\"': Expect ';' after variable declaration."),
        ("if 1;", " at '1': Expect '(' after 'if'."),
        ("while (1;", " at ';': Expect ')' after condition."),
        ("for (;;1;", " at ';': Expect ')' after for clauses."),
        ("{", " at end: Expect '}' after block."),
        ("fun f;", " at ';': Expect '(' after function name."),
        ("fun f(1) {}", " at '1': Expect parameter name."),
        ("class A { f() }", " at '}': Expect '{' before method body."),
        ("class A {", " at end: Expect '}' after class body."),
        ("class A < 1 {}", " at '1': Expect superclass name."),
        ("class A < A {}", " at 'A': A class can't inherit from itself."),
        ("{ var a; fun a() {} }", " at 'a': Already a variable with this name in this scope."),
        ("fun f(a) { var a; }", " at 'a': Already a variable with this name in this scope."),
        ("{ var a = 1 + a; }", " at 'a': Can't read local variable in its own initializer."),
        ("{ return; }", " at 'return': Can't return from top-level code."),
        (
            "class A { init() { return 1; } }",
            " at 'return': Can't return a value from an initializer.",
        ),
        ("fun f() { this; }", " at 'this': Can't use 'this' outside of a class."),
        ("super.f();", " at 'super': Can't use 'super' outside of a class."),
        (
            "class A < B { f() { class C { g() { super.g(); } } } }",
            " at 'super': Can't use 'super' in a class with no superclass.",
        ),
        ("1; é", ": Unexpected character."),
        ("\"open", ": Unterminated string."),
    ];
    for (text, error) in cases {
        check(&format!("print 0;\n{text}"), &format!("[line 2] Error{error}"));
    }
}

#[test]
fn an_unexpected_character_can_be_shown_with_its_column() {
    let source = tuber::Source::new("test.lox", "print \"a\né\"; |\n\u{a0}");
    let expected = "[line 2] Error: Unexpected character.\n  '|' (U+007C) at column 5\n\
                    [line 3] Error: Unexpected character.\n  '\\u{a0}' (U+00A0) at column 1";
    assert_eq!(format!("{:#}", lox::parse(&source).unwrap_err()), expected);
}

#[test]
fn parsing_goes_on_after_an_error_and_the_scanners_come_first() {
    check(
        "fun f() {\n  var = 1;\n  print;\n}\nclass { }\nprint 1; #",
        "[line 6] Error: Unexpected character.\n\
         [line 2] Error at '=': Expect variable name.\n\
         [line 3] Error at ';': Expect expression.\n\
         [line 5] Error at '{': Expect class name.",
    );
}

#[test]
fn names_are_resolved_only_in_a_source_that_parses() {
    check("this;\nprint;", "[line 2] Error at ';': Expect expression.");
    check(
        "this;\nreturn;",
        "[line 1] Error at 'this': Can't use 'this' outside of a class.\n\
         [line 2] Error at 'return': Can't return from top-level code.",
    );
}

#[test]
fn a_call_has_at_most_255_arguments() {
    let names = |count: usize| (0..count).map(|it| format!("a{it}")).collect::<Vec<_>>().join(",");
    let (most, numbers) = (names(255), names(255).replace('a', ""));
    check(
        &format!(
            "class A {{ init({most}) {{ this.last = a254; }} }}
             var init = A({numbers}).init;
             for (var i = 0; i < 5; i = i + 1) init({numbers});
             print init({numbers}).last;"
        ),
        "254",
    );
    let too_many = "[line 1] Error at 'a255': Can't have more than 255";
    check(&format!("fun f({}) {{}}", names(256)), &format!("{too_many} parameters."));
    check(&format!("f({});", names(256)), &format!("{too_many} arguments."));
}
