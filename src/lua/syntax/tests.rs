use std::collections::HashSet;

use bumpalo::Bump;

use super::*;
use crate::lua::text::number::Number;

fn list<T>(items: &[T], show: impl Fn(&T) -> String) -> String {
    items.iter().map(show).collect::<Vec<_>>().join(" ")
}

/// Locals are `l0`, `l1`, and upvalues `u0`, `u1`.
fn show(value: &Expression) -> String {
    use ExpressionKind as E;
    match value.kind {
        E::Nil => "nil".into(),
        E::Bool(value) => value.to_string(),
        E::Number(Number::Int(n)) => n.to_string(),
        E::Number(Number::Float(x)) => format!("{x:?}"),
        E::String(bytes) => format!("'{}'", bytes.escape_ascii()),
        E::Varargs => "...".into(),
        E::Function(function) => format!("<{}>", function.name.unwrap_or("?")),
        E::Variable(Variable::Local(id)) => format!("l{}", id.0),
        E::Variable(Variable::Upvalue(index)) => format!("u{index}"),
        E::Global { name, .. } => name.into(),
        E::Index { table, key } => format!("{}[{}]", show(table), show(key)),
        E::Call { function, arguments } => format!("{}({})", show(function), list(arguments, show)),
        E::MethodCall { method: Method { receiver, name, .. }, arguments } => {
            format!("{}:{name}({})", show(receiver), list(arguments, show))
        }
        E::Parenthesized(inner) => format!("({})", show(inner)),
        E::Unary(UnaryOperator::Arithmetic(operator), operand) => {
            format!("({operator:?} {})", show(operand))
        }
        E::Binary(BinaryOperator::Arithmetic(operator), a, b) => {
            format!("({operator:?} {} {})", show(a), show(b))
        }
        E::Unary(operator, operand) => format!("({operator:?} {})", show(operand)),
        E::Binary(operator, a, b) => format!("({operator:?} {} {})", show(a), show(b)),
        E::And(a, b) => format!("(And {} {})", show(a), show(b)),
        E::Or(a, b) => format!("(Or {} {})", show(a), show(b)),
        E::Table(fields) => {
            let fields = list(fields, |field| match field {
                Field::Positional(item) => show(item),
                Field::Keyed { key, value, .. } => format!("{}={}", show(key), show(value)),
            });
            format!("{{{fields}}}")
        }
    }
}

fn outline(block: &Block) -> String {
    list(block.statements, |statement| match statement.kind {
        StatementKind::Local { locals, values } => {
            format!("local {} = {};", list(locals, |id| format!("l{}", id.0)), list(values, show))
        }
        StatementKind::Assign { targets, values } => {
            format!("{} = {};", list(targets, show), list(values, show))
        }
        StatementKind::Return(values) => list(values, show),
        StatementKind::Do(body) => format!("[{}]", outline(&body)),
        StatementKind::Goto(id) => format!("goto{}", id.0),
        StatementKind::Label(id) => format!("label{}", id.0),
        _ => "other".into(),
    })
}

fn tree(text: &str) -> String {
    outline(&parse(&Bump::new(), text.as_bytes()).unwrap().body)
}

fn error(text: impl AsRef<[u8]>) -> String {
    match parse(&Bump::new(), text.as_ref()) {
        Ok(_) => "accepted".into(),
        Err(error) => format!("{}: {}", error.line, String::from_utf8_lossy(&error.message)),
    }
}

fn returned<'a>(function: &Function<'a>) -> &'a [Expression<'a>] {
    let StatementKind::Return(values) = function.body.statements.last().unwrap().kind else {
        panic!("no return");
    };
    values
}

#[test]
fn line_ends_are_normalized() {
    assert_eq!(*normalize(b"a\r\nb\n\rc\r\rd\n\n\r\n"), *b"a\nb\nc\n\nd\n\n\n");
    assert!(matches!(normalize(b"a\n"), Cow::Borrowed(_)));
}

#[test]
fn expressions_group_and_fold() {
    for (source, expected) in [
        ("a - b - c * d", "(Subtract (Subtract a b) (Multiply c d))"),
        ("-a ^ -b ^ c", "(Negate (Power a (Negate (Power b c))))"),
        ("a .. b .. c < d or e and f", "(Or (Less (Concat a (Concat b c)) d) (And e f))"),
        ("a | b ~ c & d << #e", "(BitOr a (BitXor b (BitAnd c (ShiftLeft d (Length e)))))"),
        ("a.b[c]:d'e'{f, g = 1; [h] = ...}", "a['b'][c]:d('e')({f 'g'=1 h=...})"),
        ("(f()), (1), not nil, nil or 4, 1 and f()", "(f()) 1 true 4 (And 1 f())"),
        ("-7 // 2, -7 % 2, 7.5 % -2, 2 ^ 3, 1 << 64, -1 >> 63, ~2.0", "-4 1 -0.5 8.0 0 1 -3"),
        ("1 // 0, -0.0, 1 | 0.5", "(FloorDivide 1 0) (Negate 0.0) (BitOr 1 0.5)"),
        ("'\\65\\x42\\z \n \\u{e9}\\\n', [=[\n]]\n]=]", r"'AB\xc3\xa9\n' ']]\n'"),
        ("'\\u{7FFFFFFF}\\u{800}' --[[ ]] , 1 --[= 2", r"'\xfd\xbf\xbf\xbf\xbf\xbf\xe0\xa0\x80' 1"),
    ] {
        assert_eq!(tree(&format!("return {source}")), expected);
    }
}

#[test]
fn only_the_last_constant_of_a_list_is_replaced() {
    assert_eq!(tree("local k <const> = 2 * 3; return k + 1"), "7");
    assert_eq!(tree("local a <const>, b <const> = 1, 2 return a, b"), "local l0 = 1; l0 2");
    assert_eq!(tree("local a <const> = 1, 2 local a = a"), "local l0 = 1 2; local l1 = l0;");
}

#[test]
fn functions_are_named() {
    assert_eq!(tree("function a . b:c() end"), "a['b']['c'] = <a.b:c>;");
    assert_eq!(tree("local f = function() end"), "local l0 = <f>;");
    assert_eq!(tree("a.b = function() end"), "a['b'] = <a.b>;");
    assert_eq!(tree("return {k = function() end, function() end}"), "{'k'=<k> <?>}");
}

#[test]
fn captures_pass_through_each_function() {
    let arena = Bump::new();
    let text = b"local a, b, c return function(p) return function() b = g return p, a end end";
    let chunk = parse(&arena, text).unwrap();
    let flags: Vec<_> = chunk.locals.iter().map(|it| (it.is_captured, it.is_assigned)).collect();
    assert_eq!(flags, [(true, false), (true, true), (false, false)]);
    assert_eq!(chunk.locals[0].scope, Range::new(13, text.len()));
    let upvalues = |f: &Function| list(f.upvalues, |it| format!("{}:{:?}", it.name, it.source));
    let ExpressionKind::Function(outer) = returned(chunk)[0].kind else { panic!() };
    let ExpressionKind::Function(inner) = returned(outer)[0].kind else { panic!() };
    assert_eq!((outer.parameters, inner.parameters), (1, 0));
    assert_eq!(upvalues(outer), "b:Local(LocalId(1)) _ENV:Upvalue(0) a:Local(LocalId(0))");
    assert_eq!(upvalues(inner), "b:Upvalue(0) _ENV:Upvalue(1) p:Local(LocalId(0)) a:Upvalue(2)");
}

#[test]
fn gotos_find_their_own_labels() {
    let text = "goto a do goto a ::a:: end ::unused:: ::b:: do goto a end ::a:: goto b goto a";
    assert_eq!(tree(text), "goto1 [goto0 label0] label2 [goto1] label1 goto2 goto1");
    let arena = Bump::new();
    let labels = parse(&arena, text.as_bytes()).unwrap().labels;
    let uses: Vec<_> =
        labels.iter().map(|it| (it.is_forward_target, it.is_backward_target)).collect();
    assert_eq!(uses, [(true, false), (true, true), (false, true)]);
    assert_eq!(tree("goto e local x ::e:: ;"), "goto0 local l0 = ; label0");
}

#[test]
fn operations_are_on_the_lines_that_errors_name() {
    let arena = Bump::new();
    let text = b"return a\n+\nb, f\n(\n), f[[\n]], a.b\n, a <\nb, f{\n}";
    let values = returned(parse(&arena, text).unwrap());
    let line = |at: Range| text[..at.start as usize].split(|&byte| byte == b'\n').count();
    assert_eq!(values.iter().map(|it| line(it.at)).collect::<Vec<_>>(), [2, 4, 6, 7, 8, 8]);
    assert_eq!(values.iter().map(|it| it.at).collect::<HashSet<_>>().len(), values.len());
}

#[test]
fn errors_have_the_reference_wording() {
    for (source, expected) in [
        ("f(\n1 2", "2: ')' expected (to close '(' at line 1) near '2'"),
        ("return 1 'a\\66'", "1: <eof> expected near ''aB''"),
        ("x = \u{7}", "1: unexpected symbol near '<\\7>'"),
        ("x = 12z", "1: malformed number near '12z'"),
        ("x = 'a\\tb\\256c'", "1: decimal escape too large near ''a\tb\\256c'"),
        ("x = 'a\ny", "1: unfinished string near ''a'"),
        ("--[=[\n]]", "2: unfinished long comment (starting at line 1) near <eof>"),
        ("(a) = 1", "1: syntax error near '='"),
        ("local k <const> = 1 k = 2", "1: attempt to assign to const variable 'k'"),
        ("local k <close> function k() end", "1: attempt to assign to const variable 'k'"),
        ("break\n", "2: break outside loop at line 1"),
        ("::a:: function f() goto a end", "1: no visible label 'a' for <goto> at line 1"),
        ("goto a local v ::a:: f()", "1: <goto a> at line 1 jumps into the scope of local 'v'"),
        ("::a:: f()\ndo ::a:: end", "2: label 'a' already defined on line 1"),
    ] {
        assert_eq!(error(source), expected);
    }
}

#[test]
fn pasted_characters_are_named() {
    let quote = "(a curly quote: use ' or \")";
    assert_eq!(error("x = \u{201C}a"), format!("1: unexpected symbol near '<\\226>' {quote}"));
    assert_eq!(error(b"x = \x93a"), format!("1: unexpected symbol near '<\\147>' {quote}"));
    assert!(error("x\u{A0}= 1").ends_with("(a no-break space: use a plain space)"));
    assert!(error("x = \u{2212}1").ends_with("(a typographic dash: use -)"));
    assert!(error("x = \u{E9}").ends_with("near '<\\195>'"));
}

#[test]
fn only_an_early_end_is_incomplete() {
    let incomplete =
        |text: &str| is_incomplete(&parse(&Bump::new(), text.as_bytes()).err().unwrap());
    assert!(["if x then", "x = [[", "x = 1 +", "x = 'a\\\n"].into_iter().all(incomplete));
    assert!(!["x = )", "goto a", "x = 1 'near <eof>'"].into_iter().any(incomplete));
}

#[test]
fn limits_hold() {
    let locals = |count: usize| "local a ".repeat(count);
    assert_eq!(error(locals(200)), "accepted");
    let too_many = "1: too many local variables (limit is 200) in main function near";
    assert_eq!(error(locals(201)), format!("{too_many} <eof>"));
    assert_eq!(error(locals(197) + "for i = 1, 2 do end"), format!("{too_many} '='"));
    let names = |prefix| (0..128).map(|n| format!("{prefix}{n}")).collect::<Vec<_>>().join(",");
    let (a, b) = (names("a"), names("b"));
    assert_eq!(
        error(format!("local {a} return function({b})\nreturn function() return {a},{b} end end")),
        "2: too many upvalues (limit is 255) in function at line 2 near 'end'"
    );
    for opening in ["(", "{", "- ", "a..", "f{", "function() return "] {
        assert_eq!(error(format!("x = {}", opening.repeat(300))), "1: C stack overflow");
    }
    for link in ["+a", ".b", "()", " or a"] {
        assert_eq!(error(format!("x = a{}", link.repeat(100_000))), "accepted");
    }
}
