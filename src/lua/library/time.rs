//! `os.clock`, `os.date`, `os.difftime` and `os.time`.

use std::cell::OnceCell;
use std::time::{Duration, SystemTime};

use tuber::{Context, Error, Value};
use tz::TimeZone;

use super::module::{Entry, native, pure};
use super::stream::environment_variable;
use crate::lua::runtime::Outcome;
use crate::lua::runtime::arguments::Arguments;
use crate::lua::runtime::buffer::Buffer;
use crate::lua::runtime::builtin::Native;
use crate::lua::runtime::fault::{bad_argument, failure};
use crate::lua::runtime::state::{field, grants, set_field};
use crate::lua::runtime::value::{is_nil, to_integer};
use crate::lua::text::date::{self, BYTES_PER_FORMAT_BYTE, Date};

pub(super) const FUNCTIONS: &[Entry] = &[
    pure("clock", |args| Ok(args.cx.float(clock(args.cx)?.as_secs_f64()))),
    native("date", Native::Writing(format_date)),
    pure("difftime", |args| Ok(args.cx.float(args.integer(1)? as f64 - args.integer(2)? as f64))),
    native("time", Native::Writing(time)),
];

fn clock(cx: &Context<'_>) -> Result<Duration, Error> {
    cx.clock().ok_or_else(|| failure("the host has not granted a clock"))
}

fn now(cx: &Context<'_>) -> Result<i64, Error> {
    clock(cx)
        .map(|_| SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs().cast_signed()))
}

#[derive(Default)]
struct LocalZone(OnceCell<TimeZone>);

/// The zone is a part of the environment. Without that grant it is UTC.
fn local_date(cx: &Context<'_>, instant: i64) -> Option<Date> {
    let zone = cx.state::<LocalZone>().0.get_or_init(|| {
        let zone = match environment_variable(cx, b"TZ") {
            Some(name) => TimeZone::from_posix_tz(&name.to_string_lossy()).ok(),
            None => grants(cx).environment.then(TimeZone::local).and_then(Result::ok),
        };
        zone.unwrap_or_else(TimeZone::utc)
    });
    let rule = zone.find_local_time_type(instant).ok()?;
    let name = Some(rule.time_zone_designation()).filter(|name| !name.is_empty());
    Date::at(instant, rule.ut_offset(), rule.is_dst(), name.unwrap_or("UTC"))
}

fn fill<'a>(cx: &mut Context<'a>, table: Value<'a>, date: &Date) -> Result<(), Error> {
    set_field(cx, table, "year", cx.int(date.year))?;
    let fields = [
        ("month", date.month),
        ("day", date.day),
        ("hour", date.hour),
        ("min", date.minute),
        ("sec", date.second),
        ("yday", date.yearday + 1),
        ("wday", date.weekday + 1),
    ];
    for (name, value) in fields {
        set_field(cx, table, name, cx.int(value.into()))?;
    }
    set_field(cx, table, "isdst", date.is_dst.into())
}

fn format_date<'a>(cx: &mut Context<'a>, values: &[Value<'a>]) -> Outcome<'a> {
    let args = &Arguments::new(cx, values);
    let (format, instant) = (
        args.bytes_or(1, b"%c")?,
        args.optional(2, Arguments::integer)?.map_or_else(|| now(cx), Ok)?,
    );
    let (format, date) = match format.strip_prefix(b"!") {
        Some(format) => (format, Date::at(instant, 0, false, "GMT")),
        None => (format, local_date(cx, instant)),
    };
    let date =
        date.ok_or_else(|| failure("date result cannot be represented in this installation"))?;
    if format == b"*t" {
        let table = cx.new_object();
        return fill(cx, table, &date).map(|()| table);
    }
    let mut text = Buffer::default();
    date::write(text.with_room(cx, BYTES_PER_FORMAT_BYTE * format.len())?, format, &date)
        .map_err(|reason| bad_argument(1, reason))?;
    text.to_value(cx)
}

fn time<'a>(cx: &mut Context<'a>, values: &[Value<'a>]) -> Outcome<'a> {
    let Some(table) = Arguments::new(cx, values).optional(1, Arguments::table)? else {
        return Ok(cx.int(now(cx)?));
    };
    // `base` is what C counts the field from.
    let part = |name: &'static str, default: Option<i64>, base: i64| {
        let (value, bad) =
            (field(cx, table, name), |fault| failure(format!("field '{name}' {fault}")));
        match to_integer(cx, value)? {
            Some(n) => n
                .checked_sub(base)
                .and_then(|n| i32::try_from(n).ok())
                .map(|_| n)
                .ok_or_else(|| bad("is out-of-bound")),
            None if is_nil(value) => default.ok_or_else(|| bad("missing in date table")),
            None => Err(bad("is not an integer")),
        }
    };
    let (year, month, day) =
        (part("year", None, 1900)?, part("month", None, 1)?, part("day", None, 0)?);
    let wall = date::seconds_of(
        year,
        month,
        day,
        part("hour", Some(12), 0)?,
        part("min", Some(0), 0)?,
        part("sec", Some(0), 0)?,
    );
    let is_dst = Some(field(cx, table, "isdst")).filter(|&it| !is_nil(it)).map(Value::is_truthy);
    let found =
        instant_of(cx, wall, is_dst).and_then(|instant| Some((instant, local_date(cx, instant)?)));
    let (instant, date) =
        found.ok_or_else(|| failure("time result cannot be represented in this installation"))?;
    fill(cx, table, &date).map(|()| cx.int(instant))
}

/// When the local clock shows `wall`. If the caller says whether that is summer time, the offset is the
/// nearest of that kind.
fn instant_of(cx: &Context<'_>, wall: i64, is_dst: Option<bool>) -> Option<i64> {
    const SEASON: i64 = 91 * 86_400;
    let guess = wall - i64::from(local_date(cx, wall)?.offset_seconds);
    let mut nearby = [0, -SEASON, SEASON, -2 * SEASON, 2 * SEASON]
        .into_iter()
        .filter_map(|distance| local_date(cx, guess + distance));
    let date = nearby
        .find(|date| is_dst.is_none_or(|is_dst| date.is_dst == is_dst))
        .or_else(|| local_date(cx, guess))?;
    Some(wall - i64::from(date.offset_seconds))
}
