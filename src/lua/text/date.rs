//! The Gregorian calendar, and `strftime` in the C locale.

use super::ascii::shown;

/// The most that `write` gives for each byte of its format: `%c` and `%Z` stay within 32 bytes.
pub(crate) const BYTES_PER_FORMAT_BYTE: usize = 16;

const SECONDS_PER_DAY: i64 = 86_400;
const WEEKDAYS: [&str; 7] =
    ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
#[rustfmt::skip]
const MONTHS: [&str; 12] = [
    "January", "February", "March", "April", "May", "June",
    "July", "August", "September", "October", "November", "December",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Date {
    pub(crate) year: i64,
    /// January is 1.
    pub(crate) month: u32,
    /// The first is 1.
    pub(crate) day: u32,
    pub(crate) hour: u32,
    pub(crate) minute: u32,
    pub(crate) second: u32,
    /// Sunday is 0.
    pub(crate) weekday: u32,
    /// The first of January is 0.
    pub(crate) yearday: u32,
    pub(crate) is_dst: bool,
    /// How far the zone is ahead of UTC.
    pub(crate) offset_seconds: i32,
    pub(crate) zone: String,
}

impl Date {
    /// The local date at an instant, or `None` if C could not hold its year.
    pub(crate) fn at(
        seconds_since_epoch: i64,
        offset_seconds: i32,
        is_dst: bool,
        zone: &str,
    ) -> Option<Self> {
        let local = seconds_since_epoch.checked_add(offset_seconds.into())?;
        let days = local.div_euclid(SECONDS_PER_DAY);
        let time = local.rem_euclid(SECONDS_PER_DAY) as u32;
        // 400 years have 146,097 days, which gives the year to within one.
        let estimate = 1970 + (days * 400).div_euclid(146_097);
        let year = (estimate - 1..=estimate + 1).rfind(|&year| days_before_year(year) <= days)?;
        i32::try_from(year - 1900).ok()?;
        let yearday = days - days_before_year(year);
        let month = (0..12).rfind(|&month| days_before_month(year, month) <= yearday)?;
        Some(Self {
            year,
            month: month as u32 + 1,
            day: (yearday - days_before_month(year, month)) as u32 + 1,
            hour: time / 3600,
            minute: time / 60 % 60,
            second: time % 60,
            // The epoch was a Thursday.
            weekday: (days + 4).rem_euclid(7) as u32,
            yearday: yearday as u32,
            is_dst,
            offset_seconds,
            zone: zone.into(),
        })
    }

    fn days_since_monday(&self) -> u32 {
        (self.weekday + 6) % 7
    }

    /// The year and the week in ISO 8601, where a week belongs to the year that has its Thursday.
    fn iso_week(&self) -> (i64, i64) {
        let today = days_before_year(self.year) + i64::from(self.yearday);
        let thursday = today + 3 - i64::from(self.days_since_monday());
        let year = self.year - i64::from(thursday < days_before_year(self.year))
            + i64::from(thursday >= days_before_year(self.year + 1));
        (year, (thursday - days_before_year(year)) / 7 + 1)
    }
}

/// The seconds since the epoch of a date in UTC. A field that is out of its range carries into the
/// others. Each must fit in about 32 bits.
pub(crate) fn seconds_of(
    year: i64,
    month: i64,
    day: i64,
    hour: i64,
    minute: i64,
    second: i64,
) -> i64 {
    let (year, month) = (year + (month - 1).div_euclid(12), (month - 1).rem_euclid(12));
    let days = days_before_year(year) + days_before_month(year, month as usize) + day - 1;
    days * SECONDS_PER_DAY + hour * 3600 + minute * 60 + second
}

/// Counted from the epoch.
fn days_before_year(year: i64) -> i64 {
    let leap_years = |last: i64| last.div_euclid(4) - last.div_euclid(100) + last.div_euclid(400);
    (year - 1970) * 365 + leap_years(year - 1) - leap_years(1969)
}

/// Counted from the start of the year. January is 0.
fn days_before_month(year: i64, month: usize) -> i64 {
    let is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    [0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334][month] + i64::from(is_leap && month > 1)
}

/// Writes the date as `strftime` would. The error is the reason why the format is a bad argument.
pub(crate) fn write(out: &mut Vec<u8>, format: &[u8], date: &Date) -> Result<(), String> {
    let mut rest = format;
    while let Some(index) = rest.iter().position(|&byte| byte == b'%') {
        out.extend_from_slice(&rest[..index]);
        let specifier = &rest[index + 1..];
        let invalid = || format!("invalid conversion specifier '%{}'", shown(specifier));
        // The modifiers ask for the locale's other forms, and the C locale has none.
        let (letter, after) = match specifier {
            [b'E', letter, after @ ..] if b"cCxXyY".contains(letter) => (letter, after),
            [b'O', letter, after @ ..] if b"deHImMSuUVwWy".contains(letter) => (letter, after),
            [letter, after @ ..] => (letter, after),
            [] => return Err(invalid()),
        };
        write_field(out, field(*letter, date).ok_or_else(invalid)?, date)?;
        rest = after;
    }
    out.extend_from_slice(rest);
    Ok(())
}

/// What a specifier stands for.
enum Field<'a> {
    Text(&'a str),
    /// A number with zeros in front, up to a width.
    Digits(i64, usize),
    /// A format of simpler specifiers.
    Format(&'static str),
    SpacedDay,
    Offset,
}

fn field(letter: u8, date: &Date) -> Option<Field<'_>> {
    use Field::{Digits, Format, Text};
    let two_digits = |value: u32| Digits(value.into(), 2);
    let weekday = WEEKDAYS[date.weekday as usize % 7];
    let month = MONTHS[(date.month as usize + 11) % 12];
    Some(match letter {
        b'a' => Text(&weekday[..3]),
        b'A' => Text(weekday),
        b'b' | b'h' => Text(&month[..3]),
        b'B' => Text(month),
        b'c' => Format("%a %b %e %T %Y"),
        b'C' => Digits(date.year.div_euclid(100), 1),
        b'd' => two_digits(date.day),
        b'D' | b'x' => Format("%m/%d/%y"),
        b'e' => Field::SpacedDay,
        b'F' => Format("%Y-%m-%d"),
        b'g' => Digits(date.iso_week().0.rem_euclid(100), 2),
        b'G' => Digits(date.iso_week().0, 1),
        b'H' => two_digits(date.hour),
        b'I' => two_digits((date.hour + 11) % 12 + 1),
        b'j' => Digits(i64::from(date.yearday) + 1, 3),
        b'm' => two_digits(date.month),
        b'M' => two_digits(date.minute),
        b'n' => Text("\n"),
        b'p' => Text(if date.hour < 12 { "AM" } else { "PM" }),
        b'r' => Format("%I:%M:%S %p"),
        b'R' => Format("%H:%M"),
        b'S' => two_digits(date.second),
        b't' => Text("\t"),
        b'T' | b'X' => Format("%H:%M:%S"),
        b'u' => Digits(i64::from(date.days_since_monday()) + 1, 1),
        b'U' => two_digits((date.yearday + 7 - date.weekday) / 7),
        b'V' => Digits(date.iso_week().1, 2),
        b'w' => Digits(date.weekday.into(), 1),
        b'W' => two_digits((date.yearday + 7 - date.days_since_monday()) / 7),
        b'y' => Digits(date.year.rem_euclid(100), 2),
        b'Y' => Digits(date.year, 1),
        b'z' => Field::Offset,
        b'Z' => Text(&date.zone[..date.zone.floor_char_boundary(2 * BYTES_PER_FORMAT_BYTE)]),
        b'%' => Text("%"),
        _ => return None,
    })
}

fn write_field(out: &mut Vec<u8>, field: Field<'_>, date: &Date) -> Result<(), String> {
    match field {
        Field::Text(text) => out.extend_from_slice(text.as_bytes()),
        Field::Digits(value, width) => write_padded(out, value, width, b'0'),
        Field::Format(format) => write(out, format.as_bytes(), date)?,
        Field::SpacedDay => write_padded(out, date.day.into(), 2, b' '),
        Field::Offset => {
            let minutes = i64::from(date.offset_seconds).abs() / 60;
            out.push(if date.offset_seconds < 0 { b'-' } else { b'+' });
            write_padded(out, minutes / 60 * 100 + minutes % 60, 4, b'0');
        }
    }
    Ok(())
}

fn write_padded(out: &mut Vec<u8>, value: i64, width: usize, fill: u8) {
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(value);
    out.resize(out.len() + width.saturating_sub(digits.len()), fill);
    out.extend_from_slice(digits.as_bytes());
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(format: &str, seconds: i64, offset: i32) -> Result<String, String> {
        let mut out = Vec::new();
        write(&mut out, format.as_bytes(), &Date::at(seconds, offset, false, "NST").unwrap())?;
        Ok(String::from_utf8(out).unwrap())
    }

    #[test]
    fn fields_carry() {
        assert_eq!(seconds_of(2000, 2, 29, 0, 0, 0), 951_782_400);
        assert_eq!(seconds_of(2001, -9, 0, 1, -60, 0), 951_782_400);
        assert_eq!(seconds_of(1969, 12, 31, 23, 59, 59), -1);
    }

    #[test]
    fn the_year_must_fit_in_c() {
        let end = seconds_of(i64::from(i32::MAX) + 1901, 1, 1, 0, 0, 0);
        assert_eq!(Date::at(end - 1, 0, false, "").map(|date| date.day), Some(31));
        for seconds in [end, i64::MAX, i64::MIN] {
            assert_eq!(Date::at(seconds, 0, false, ""), None);
        }
    }

    #[test]
    fn specifiers() {
        let day = seconds_of(2021, 1, 3, 0, 5, 9);
        assert_eq!(written("%Ec|%r", day, 0).unwrap(), "Sun Jan  3 00:05:09 2021|12:05:09 AM");
        assert_eq!(written("%G-%V-%u %U %OW %j", day, 0).unwrap(), "2020-53-7 01 00 003");
        assert_eq!(written("%F %R %z %Z", day, -12_600).unwrap(), "2021-01-02 20:35 -0330 NST");
        assert_eq!(written("%Ed!", 0, 0).unwrap_err(), "invalid conversion specifier '%Ed!'");
    }
}
