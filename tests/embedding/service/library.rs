//! No guest can tell that Lua's library is installed in parts.

use tuber::{Engine, Kind, lua};

use super::{parse, text_of};

#[test]
fn each_global_is_there_for_code_that_names_only_it() {
    let mut whole = Engine::default();
    lua::open(&mut whole, lua::Grants::default().debug()).unwrap();
    let names = text_of(
        &mut whole,
        "local names = ''; for name in pairs(_G) do names = names .. name .. ' ' end return names",
    );
    assert_eq!(names.split_whitespace().count(), 35);
    for name in names.split_whitespace() {
        let [mut by_guest, mut by_host] = [(); 2].map(|()| {
            let mut engine = Engine::default();
            lua::open(&mut engine, lua::Grants::default().debug()).unwrap();
            engine
        });
        assert_ne!(
            by_guest.load(&parse(&format!("return {name}"))).unwrap().kind(),
            Kind::Null,
            "{name}"
        );
        assert!(by_host.global(name).is_some(), "{name}");
    }
}

#[test]
fn strings_work_in_code_that_names_nothing() {
    for (expression, expected) in [
        ("'10' + 1", "11"),
        ("-'2'", "-2"),
        ("('x').rep('ab', 2)", "abab"),
        ("('x')['l' .. 'en']('abc')", "3"),
        ("('x').none or 'nil'", "nil"),
    ] {
        assert_eq!(
            text_of(&mut Engine::default(), &format!("return ({expression}) .. ''")),
            expected
        );
    }
    for code in [
        "return 'a' + 1",
        "return '3' | 4",
        "return {} + '1'",
        "return 'a' .. {} .. 'b'",
        "local s = 'a'; s.x = 1",
        "('a'):none()",
    ] {
        let message = |prefix| {
            Engine::default()
                .load(&parse(&format!("{prefix} {code}")))
                .unwrap_err()
                .message()
                .to_owned()
        };
        assert_eq!(message("local _ = 1;"), message("local _ = _G;"));
    }
}

#[test]
fn what_the_host_has_defined_stays() {
    for is_open in [false, true] {
        let mut engine = Engine::default();
        if is_open {
            engine.load(&parse("")).unwrap();
        }
        engine.define("type", |_: i64| "the host's");
        engine.define("math", || "!");
        assert_eq!(
            text_of(&mut engine, "return type(1) .. _G.math() .. tostring(1)"),
            "the host's!1"
        );
    }
}
