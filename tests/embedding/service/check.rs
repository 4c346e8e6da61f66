//! The check at upload.

use tuber::check::FindingKind;
use tuber::{Engine, Program};

use super::{Item, Order, parse};

fn findings(program: &Program) -> Vec<String> {
    let mut engine = Engine::default();
    engine.define("is_blocked", |_: &str, _: Option<i64>| true);
    engine.define("best", || Item { sku: String::new(), count: 0 });
    engine.define_async("look_up", |_: i64| async {});
    let findings = engine.check(program).entry::<(&Order, i64), _>("rule").findings();
    findings.iter().map(ToString::to_string).collect()
}

#[test]
fn mistakes_in_lua_have_places_and_near_names() {
    let code = "local M = {}
function M.skus(list) for _, item in ipairs(list) do print(item.skew) end end
function rule(o)
  local buyer = o.note and o.buyer or nil
  if is_blokced(buyer.county) or is_blocked() or is_blocked(1, 2, 3) then return o.method.bim end
  M.skus(o.items)
  o.totl = string.fromat(o:first().cont, o:bounds(1, 2), best().sko, o.items.length, look_up())
end";
    let expected = [
        "test.lua:2:65: `Item` has no member `skew`",
        "test.lua:5:6: `is_blokced` is not defined; did you mean `is_blocked`?",
        "test.lua:5:23: `Buyer` has no member `county`; did you mean `country`?",
        "test.lua:5:34: `is_blocked` takes 1 to 2 arguments, but is given 0",
        "test.lua:5:50: `is_blocked` takes 1 to 2 arguments, but is given 3",
        "test.lua:5:91: `Method` has no member `bim`; did you mean `bin`?",
        "test.lua:7:3: `Order` has no member `totl`; did you mean `total`?",
        "test.lua:7:19: `string` has no member `fromat`; did you mean `format`?",
        "test.lua:7:36: `Item` has no member `cont`; did you mean `count`?",
        "test.lua:7:42: `bounds` takes 0 to 1 arguments, but is given 2",
        "test.lua:7:65: `Item` has no member `sko`; did you mean `sku`?",
        "test.lua:7:78: A list has no member `length`",
        "test.lua:7:86: `look_up` takes 1 argument, but is given 0",
    ];
    assert_eq!(findings(&parse(code)), expected);
}

#[test]
fn what_may_be_right_is_left_alone() {
    let code = "
        state = state or {}; _G.late = 1
        function string.trim(s) return s end
        local function either(x) return x.anything end
        function rule(o, n)
          either(o); either({}); is_blocked(table.unpack(state)); is_blocked('a', o:bounds())
          do local _ENV = {}; x = y end
          local is_blocked = function() end
          return is_blocked(1, 2, 3), o.headers.any, o.tags.any, o.method.value, string.trim(late), n.x, o[n].y
        end";
    assert_eq!(findings(&parse(code)), [""; 0]);
}

#[test]
fn simple_language_is_checked_too() {
    let code = "function name(b) { return b.nam; }\nfunction rule(o) { x = o.items[0]; pritnln(name(o.buyer), x.cout, is_blocked()); }";
    let expected = [
        "test.sl:1:27: `Buyer` has no member `nam`; did you mean `name`?",
        "test.sl:2:36: `pritnln` is not defined; did you mean `println`?",
        "test.sl:2:59: `Item` has no member `cout`; did you mean `count`?",
        "test.sl:2:67: `is_blocked` takes 1 to 2 arguments, but is given 0",
    ];
    assert_eq!(findings(&crate::parse(code)), expected);
}

#[test]
fn the_loaded_version_does_not_count_and_nothing_runs() {
    let (mut engine, program) = (
        super::engine("function helper() end"),
        parse("ran = true; function rules() helper() end"),
    );
    let found = engine.check(&program).entry::<(), _>("rule").findings();
    let found: Vec<_> = found.iter().map(|it| (it.kind(), it.near_name())).collect();
    assert_eq!(
        found,
        [(FindingKind::MissingEntry, Some("rules")), (FindingKind::UndefinedGlobal, None)]
    );
    assert_eq!(engine.check(&program).given("helper").findings(), []);
    assert!(engine.global("ran").is_none());
}

#[test]
fn a_huge_program_is_checked() {
    let code = format!(
        "function rule(o) return o{} {} end",
        ".buyer".repeat(50_000),
        "+ none ".repeat(50_000)
    );
    assert_eq!(findings(&parse(&code)).len(), 100);
}
