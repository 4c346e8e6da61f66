//! `string.dump` and its stored format.

use tuber::{Engine, ErrorKind, lua};

/// Of `local base <const> = 40 return function(n) return tostring(base + n) end`, on line 3 of `stored.lua`.
/// Users may have stored such bytes, so this file never changes.
const VERSION_1: &[u8] = include_bytes!("version_1.dump");

fn call_with_two(dump: &[u8]) -> Result<String, tuber::Error> {
    Engine::default().as_one_call(|caller| {
        let result = lua::load(caller, "=dump", dump)
            .and_then(|function| caller.call(&function, &[2.into()]))?;
        caller.scope(|cx| cx.convert(cx.value(&result)?))
    })
}

#[test]
fn version_1_loads() {
    assert_eq!(call_with_two(VERSION_1).unwrap(), "42");
}

#[test]
fn any_damage_is_an_error() {
    for index in 1..VERSION_1.len() {
        let mut changed = VERSION_1.to_vec();
        changed[index] ^= 0x10;
        for damaged in [&VERSION_1[..index], &changed] {
            let error = lua::parse_file("dump", damaged).unwrap_err();
            assert!(
                error.kind() == ErrorKind::Syntax
                    && error.message().starts_with("dump: bad binary format"),
                "{error}"
            );
        }
    }
}

#[test]
fn a_method_and_a_function_of_many_upvalues_keep_their_meaning() {
    let text = r#"
        local t = {n = 40}
        function t:add(n) return self.n + n end
        function t:own() return self.n end
        local names = {}
        for i = 1, 190 do names[i] = "v" .. i end
        names = table.concat(names, ", ")
        local wide = load("local " .. names .. " return function() return " .. names .. " end")()
        local function copy(f) return load(string.dump(f), nil, "b", 7) end
        print(copy(t.add)(t, 2), copy(t.own)(t), select('#', copy(wide)()), (copy(wide)()))"#;
    assert_eq!(crate::run(&mut Engine::default(), text).unwrap(), "42\t40\t190\t7\n");
}

#[test]
fn the_spelling_of_a_function_makes_no_difference() {
    let text = r#"
        local function dump(text) return string.dump(load(text, "z")) end
        print(dump "return 'a\\65', 0x10, .50 -- note" == dump ' return[[aA]],16,5e-1',
              dump "return 1" == dump "return 1.0", dump "return 1" == dump "\nreturn 1")"#;
    assert_eq!(crate::run(&mut Engine::default(), text).unwrap(), "true\tfalse\tfalse\n");
}

#[test]
fn tokens_keep_their_values_and_their_lines() {
    let text = r#"
        local function f(t)
          --[[ two
          lines ]] local long <const> = [==[
]]"\
]==] .. '\r\0\2551\z
          '
          ::again:: ::twice::
          if not t then error(long) end
          return 1 - -2, 1 .. 2, 0xffffffffffffffff .. "", 1e999, 0x.1p-1070, 2^53, t [ [[k]] ], 7 // 2 ~ ~1, 1. == 1
        end
        local copy = load(string.dump(f))
        assert(select(2, pcall(copy)) == select(2, pcall(f)))
        print(copy {k = "v"})"#;
    assert_eq!(
        crate::run(&mut Engine::default(), text).unwrap(),
        "3\t12\t-1\tinf\t4.9406564584125e-324\t9.007199254741e+15\tv\t-3\ttrue\n"
    );
}
