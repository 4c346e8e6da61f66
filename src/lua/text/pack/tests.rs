use super::super::number::{self, Number};
use super::*;

/// Holds every value as text, and has a kilobyte of memory.
#[derive(Default)]
struct Values {
    values: Vec<String>,
    charges: Vec<usize>,
}

impl Faults for Values {
    type Error = String;

    fn error(&mut self, message: String) -> String {
        message
    }

    fn bad_argument(&mut self, position: usize, message: String) -> String {
        format!("#{position}: {message}")
    }
}

impl Arguments<'static> for Values {
    fn integer(&mut self, position: usize) -> Result<i64, String> {
        Ok(self.values[position - 2].parse().unwrap())
    }

    fn float(&mut self, position: usize) -> Result<f64, String> {
        Ok(self.values[position - 2].parse().unwrap())
    }

    fn bytes(&mut self, position: usize) -> Result<&'static [u8], String> {
        Ok(self.values[position - 2].clone().leak().as_bytes())
    }

    fn charge(&mut self, bytes: usize) -> Result<(), String> {
        self.charges.push(bytes);
        if bytes > 1024 { Err("over the limit".into()) } else { Ok(()) }
    }
}

impl Sink for Values {
    fn number(&mut self, number: Number) -> Result<(), String> {
        let mut text = Vec::new();
        number::write(&mut text, number);
        Sink::bytes(self, &text)
    }

    fn bytes(&mut self, bytes: &[u8]) -> Result<(), String> {
        self.values.push(String::from_utf8_lossy(bytes).into());
        Ok(())
    }
}

fn values(list: &str) -> Values {
    Values { values: list.split(' ').map(String::from).collect(), charges: Vec::new() }
}

#[test]
fn values_round_trip() {
    for (format, list, bytes) in [
        (">i3 <H", "-2 258", &b"\xff\xff\xfe\x02\x01"[..]),
        ("<I9", "-1", b"\xff\xff\xff\xff\xff\xff\xff\xff\0"),
        (">!4 b f", "7 1.5", b"\x07\0\0\0\x3f\xc0\0\0"),
        ("<!s1 z Xi8 c2", "ab cd ef", b"\x02abcd\0\0\0ef"),
    ] {
        assert_eq!(pack(format.as_bytes(), &mut values(list)).unwrap(), bytes);
        let mut sink = Values::default();
        assert_eq!(unpack(format.as_bytes(), bytes, 0, &mut sink), Ok(bytes.len()));
        assert_eq!(sink.values.join(" "), list);
    }
    assert_eq!(size(b"!4 b d h", &mut Values::default()), Ok(14));
}

#[test]
fn faults_name_their_argument() {
    assert_eq!(pack(b"b x b", &mut values("-128 128")).unwrap_err(), "#3: integer overflow");
    let sink = &mut Values::default();
    assert_eq!(unpack(b"s", &[0xff; 9], 0, sink).unwrap_err(), "#2: data string too short");
    assert_eq!(size(b"Xz", sink).unwrap_err(), "#1: invalid next option for option 'X'");
    assert_eq!(size(b"c2000000000c2000000000", sink).unwrap_err(), "#1: format result too large");
}

#[test]
fn growth_is_charged_first() {
    let mut arguments = values("a b c");
    assert_eq!(pack(b"c60 c10 c2000000000", &mut arguments).unwrap_err(), "over the limit");
    assert_eq!(arguments.charges, [64, 128, 2_000_000_070]);
}
