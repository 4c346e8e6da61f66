use super::super::number::Number;
use super::spec::Spec;
use super::*;

fn written(write: impl FnOnce(&mut Vec<u8>)) -> String {
    let mut out = Vec::new();
    write(&mut out);
    String::from_utf8(out).unwrap()
}

fn spec(format: &str) -> Spec {
    match pieces(format.as_bytes()).next() {
        Some(Ok(Piece::Spec(spec))) => spec,
        other => panic!("{format} gave {other:?}"),
    }
}

#[test]
fn a_format_splits_into_pieces() {
    let all: Result<Vec<_>, _> = pieces(b"at %3c%%").collect();
    assert_eq!(
        all.unwrap(),
        [Piece::Literal(b"at "), Piece::Spec(spec("%3c")), Piece::Literal(b"%")]
    );
    assert_eq!(spec("%3c").takes(), Takes::Integer);
    assert!(spec("%s").is_plain() && !spec("%.s").is_plain());
    for (format, message) in [
        ("%4", "invalid conversion '%4' to 'format'"),
        ("%+x and more", "invalid conversion specification: '%+x'"),
        ("%123d", "invalid conversion specification: '%123d'"),
        ("%-q", "specifier '%q' cannot have modifiers"),
        ("%---------------------d", "invalid format (too long)"),
    ] {
        assert_eq!(pieces(format.as_bytes()).collect::<Vec<_>>(), [Err(message.into())]);
    }
}

#[test]
fn integers_and_text() {
    for (format, value, expected) in [
        ("%d", 0, "0"),
        ("%+06d", 42, "+00042"),
        ("%06.3d", -7, "  -007"),
        ("%-#6X", 171, "0XAB  "),
        ("%#.0o", 0, "0"),
        ("%o", -1, "1777777777777777777777"),
        ("%2c", 321, " A"),
    ] {
        assert_eq!(written(|out| spec(format).write_integer(out, value)), expected);
    }
    assert_eq!(written(|out| spec("%-5.3s").write_text(out, b"tuber")), "tub  ");
}

#[test]
fn floats() {
    for (format, value, expected) in [
        ("%.2f", 0.125, "0.12"),
        ("%.2f", 0.375, "0.38"),
        ("%08.1f", -0.04, "-00000.0"),
        ("%.1e", 9.96, "1.0e+01"),
        ("%G", 1e-300, "1E-300"),
        ("%#.4g", 2.5, "2.500"),
        ("%g", 120000.0, "120000"),
        ("%05f", f64::INFINITY, "  inf"),
        ("%.1a", 1.96875, "0x2.0p+0"),
        ("%a", 5e-324, "0x0.0000000000001p-1022"),
    ] {
        assert_eq!(written(|out| spec(format).write_float(out, value)), expected);
    }
    assert_eq!(written(|out| spec("%.99f").write_float(out, f64::MIN)).len(), MAX_NUMBER_BYTES);
}

#[test]
fn quoting() {
    assert_eq!(written(|out| quote_string(out, b"\r7\r\"\n")), "\"\\0137\\13\\\"\\\n\"");
    assert_eq!(written(|out| quote_string(out, b"\x7f")).len(), 2 + QUOTED_BYTES_PER_BYTE);
    assert_eq!(written(|out| quote_number(out, Number::Float(-3.0))), "-0x1.8p+1");
    assert_eq!(written(|out| quote_number(out, Number::Int(i64::MIN))), "0x8000000000000000");
}
