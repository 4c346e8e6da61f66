//! Source files as people save them.

use tuber::{Engine, Error, lua};

use crate::Output;

const SCRIPT: &str =
    "local text = [[\né\nb]]\nprint(#text, select(2, pcall(function() error('here') end)))\n";

fn run(bytes: &[u8]) -> Result<String, Error> {
    let mut engine = Engine::default();
    let output = Output::of(&mut engine);
    engine.load(&lua::parse_file("a.lua", bytes)?).map(|_| output.take())
}

#[test]
fn marks_line_ends_and_utf16_change_nothing() {
    let utf16 = |order: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{}", SCRIPT.replace('\n', "\r\n")).encode_utf16().flat_map(order).collect()
    };
    let mut variants: Vec<Vec<u8>> =
        vec![format!("\u{feff}{SCRIPT}").into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)];
    variants.extend(["\n", "\r\n", "\r", "\n\r"].map(|end| SCRIPT.replace('\n', end).into()));
    for bytes in variants {
        assert_eq!(run(&bytes).unwrap(), "4\ta.lua:4: here\n");
    }
}

#[test]
fn a_first_line_for_the_shell_is_skipped_and_counted() {
    for start in ["#!/usr/bin/env lua\n", "\u{feff}#!lua\r\n", "#\r"] {
        assert_eq!(run(format!("{start}{SCRIPT}").as_bytes()).unwrap(), "4\ta.lua:5: here\n");
    }
}

#[test]
fn bytes_that_are_not_utf8_stay_as_they_are() {
    assert_eq!(run(b"-- caf\xE9\nprint(('\xE9'):byte())").unwrap(), "233\n");
}

#[test]
fn a_message_names_what_does_not_belong() {
    let unmarked: Vec<_> = "print(1)".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (bytes, cause) in [
        ("print(“a”)".as_bytes(), "curly quote"),
        ("x\u{a0}= 1".as_bytes(), "no-break space"),
        (&unmarked, "UTF-16"),
    ] {
        assert!(run(bytes).unwrap_err().message().contains(cause), "{cause}");
    }
}

#[test]
fn long_chains_need_no_stack_and_deep_nesting_is_refused() {
    let chains = [
        ("x = 1 print(x", " + x", ")"),
        ("t = {} t.t = t print(t", ".t", " and 1)"),
        ("x = 1 if not x then", " elseif not x then", " else print(1) end"),
    ];
    for (start, link, end) in chains {
        assert!(
            run(format!("{start}{}{end}", link.repeat(70_000)).as_bytes())
                .unwrap()
                .ends_with("1\n")
        );
    }
    assert!(
        run(format!("return {}", "(".repeat(70_000)).as_bytes())
            .unwrap_err()
            .message()
            .contains("overflow")
    );
}
