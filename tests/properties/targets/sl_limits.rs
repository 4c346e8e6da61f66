//! Programs that make large values, and use them in every way that might go on without a poll.

use tuber::{Engine, ErrorKind, Options, Source, Stats, Tier, sl};

use super::choices::Choices;
use super::polls;

/// Each function makes a value of about `n` elements or words.
const MAKERS: &str = r#"
function array(n) { o = new(); i = 0; while (i < n) { o[i] = i; i = i + 1; } return o; }
function gaps(n) { o = new(); i = 0; while (i < n) { o[2 * i] = i; i = i + 1; } return o; }
function sparse(n) { o = new(); i = 0; while (i < n) { o[i * 1009] = i; i = i + 1; } return o; }
function named(n) { o = new(); o.a = 1; i = 0; while (i < n) { o["k" + i] = i; i = i + 1; } return o; }
function repeat(s, bytes) { while (length(s) < bytes) { s = s + s; } return s; }
function doubled(n) { return repeat("ab", 8 * n); }
function accents(n) { return repeat("é", 4 * n); }
function appended(n) { s = ""; i = 0; while (i < n) { s = s + "8 bytes "; i = i + 1; } return s; }
function flat(n) { return substring(doubled(n), 1); }
function digits(n) { return repeat("7", 8 * n); }
function huge(n) { x = 18446744073709551629; i = 1; while (i < n) { x = x * x; i = 2 * i; } return x; }
function code(n) { return "function made() { x = 0; " + repeat("x = x + 1; ", n / 8) + "}"; }
"#;

const OBJECT_USES: &[&str] = &[
    "keys(x);",
    "length(x);",
    "length(keys(x));",
    "x[length(x)] = y;",
    r#"x["new" + length(x)] = 1;"#,
    r#"remove(x, "a");"#,
    "remove(x, 0); length(x); x[0] = 0;",
];
const TEXT_USES: &[&str] = &[
    "x == y;",
    r#"(x + "!") != (y + "!");"#,
    "length(x);",
    "length(x + y);",
    r#"indexOf(x, "?");"#,
    "indexOf(x, y);",
    "substring(x, 1);",
    r#"substring(x + "!", 0, 1);"#,
    "o = new(); o[x] = 1; o[y]; has(o, y); remove(o, y);",
    "println(x);",
    "parseInt(x);",
    "import(x);",
    "stacktrace();",
];
const INTEGER_USES: &[&str] = &[
    "x + y;",
    "x * 3;",
    "x / 7;",
    "x * y;",
    "(x + 1) / y;",
    "x < y;",
    r#""" + x;"#,
    "println(x);",
];
const CODE_USES: &[&str] = &["defineFunction(x);", r#"eval("sl", x); made();"#];

const SUBJECTS: [(&[&str], &[&str]); 4] = [
    (&["array", "gaps", "sparse", "named"], OBJECT_USES),
    (&["doubled", "accents", "appended", "flat", "digits"], TEXT_USES),
    (&["huge"], INTEGER_USES),
    (&["code"], CODE_USES),
];

/// The function `use(x, y, n)`, and the function that makes its arguments.
fn generate(choices: &mut Choices<'_>) -> (String, &'static str) {
    let sums = "s = s + 1; ".repeat(1 + choices.below(24));
    let (body, maker) = match choices.below(8) {
        0 => {
            let step = choices.pick(&["x[i] = x[i] + s;", "s = s + x[i];", "y[i] = x[i];"]);
            let test = choices.pick(&["i < n", "i <= n - 1"]);
            (format!("i = 0; s = 0; while ({test}) {{ {step} {sums} i = i + 1; }}"), "array")
        }
        // The way out of a recursion has neither calls nor loops.
        1 => {
            let after = choices.pick(&["", "o = new(); o.s = s; x[0] = o;"]);
            let bottom = choices.pick(&["0", "length(stacktrace())"]);
            let down = format!("if (n == 0) {{ return {bottom}; }} s = use(x, y, n - 1);");
            (format!("{down} {sums} {after} return s;"), "array")
        }
        2 => ("leaf(n); ".repeat(20 + choices.below(100)), "array"),
        _ => {
            let (makers, uses) = choices.pick(&SUBJECTS);
            let row: Vec<_> = (0..=choices.below(6)).map(|_| choices.pick(uses)).collect();
            (row.join("\n"), choices.pick(makers))
        }
    };
    let leaf = format!("function leaf(s) {{ {} return s; }}", sums.repeat(20));
    (format!("{leaf}\nfunction use(x, y, n) {{\n{body}\n}}"), maker)
}

/// A program is warmed up on small values and then given large ones. It may reach a limit, but does
/// little between two looks at the limits, and leaves no more alive than the heap limit allows.
pub fn sl_limits(bytes: &[u8]) -> Stats {
    let choices = &mut Choices(bytes);
    let tier = choices.pick(&[Tier::Eager, Tier::Interpreter, Tier::Eager]);
    let max_heap = choices.pick(&[64 << 20, 4 << 20, 1 << 20, 256 << 10]);
    let size = polls::MAX_WORK * 2 + 16 * choices.below(256);
    let (functions, maker) = generate(choices);
    let driver = format!("function run(n) {{ use({maker}(n), {maker}(n), n); }}");
    let text = format!("{MAKERS}{functions}\n{driver}");
    let options = Options::default().tier(tier).max_heap_bytes(max_heap).meter_polls(true);
    let mut engine = Engine::new(&options);
    engine.grant_output(std::io::sink());
    engine.load(&sl::parse(&Source::new("limits.sl", &*text)).unwrap()).unwrap();
    let run = engine.function::<(usize,), ()>("run").unwrap();
    for n in [8, 8, 8, 8, 8, 8, size, size] {
        if let Err(error) = run.call(&mut engine, (n,)) {
            assert!(matches!(error.kind(), ErrorKind::Limit(_)), "{text}\n{error:?}");
        }
    }
    if let Err(fault) = polls::check(&engine.stats()) {
        panic!("{functions}\n{driver}\n{fault}, with {options:?}");
    }
    engine.collect_garbage();
    assert!(engine.stats().heap_bytes() <= max_heap, "{text}\n{:?}", engine.stats());
    engine.stats()
}
