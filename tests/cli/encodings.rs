//! Source as editors save it.

use crate::command::run;

/// Prints, and then fails, so that the places in the report are compared too.
const PROGRAM: &str = "// Größe\nfunction main() {\n  println(\"größe 𝄞\");\n  1 / 0;\n}\n";

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

#[test]
fn line_endings_marks_and_utf16_run_the_same() {
    let expected = run(PROGRAM, &[]);
    assert_eq!(expected.stdout, "größe 𝄞\n");
    assert_eq!(expected.message(), "Division by zero at program.sl line 4 col 3");
    let marked = format!("\u{feff}{PROGRAM}");
    let variants: [Vec<u8>; 7] = [
        PROGRAM.replace('\n', "\r\n").into(),
        PROGRAM.replace('\n', "\r").into(),
        PROGRAM.trim_end().into(),
        PROGRAM.replace("// Größe\n", "#!/usr/bin/env -S tuber run\r\n").into(),
        utf16(&marked.replace('\n', "\r\n"), u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        marked.into(),
    ];
    for variant in variants {
        assert_eq!(run(&variant, &[]), expected, "{}", variant.escape_ascii());
    }
}

#[test]
fn a_tab_is_one_column() {
    run(PROGRAM.replace("  ", "\t"), &[]).assert_failed(1, "line 4 col 2");
}

#[test]
fn another_encoding_is_named_with_the_place() {
    let utf32: Vec<_> = "\u{feff}f".chars().flat_map(|it| u32::from(it).to_le_bytes()).collect();
    let cases: [(&[u8], &str); 8] = [
        (b"function main() {\n println(\"caf\xe9\"); }", "line 2 col 14: byte 0xE9 is not UTF-8"),
        (&utf16(PROGRAM, u16::to_le_bytes), "line 1 col 2: a zero byte, as in UTF-16 without"),
        (&utf32, "line 1 col 1: the file is UTF-32"),
        (b"\xff\xfef\0u", "line 1 col 2: half of a UTF-16 character"),
        (b"\0\0\xfe\xff\0\0\0f", "line 1 col 1: a zero byte"),
        // These start as a byte order mark does.
        (b"\xef\xbbf", "line 1 col 1: byte 0xEF is not UTF-8"),
        (b"\xff", "line 1 col 1: byte 0xFF is not UTF-8"),
        (b"\xef\xbb\xbff\xe2\x82", "line 1 col 2: byte 0xE2 is not UTF-8"),
    ];
    for (bytes, cause) in cases {
        let ended = run(bytes, &[]);
        ended.assert_failed(2, cause);
        assert!(ended.message().ends_with("save the file as UTF-8"));
    }
}

#[test]
fn a_word_processor_s_characters_are_named_with_the_place() {
    run(PROGRAM.replacen('"', "“", 1), &[]).assert_failed(1, "line 3 col 11: a curly quote");
    run(PROGRAM.replace("\")", "”)"), &[]).assert_failed(1, "a curly quote does not close it");
    run(PROGRAM.replace("1 /", "1\u{a0}/"), &[])
        .assert_failed(1, "line 4 col 4: a non-breaking space");
}
