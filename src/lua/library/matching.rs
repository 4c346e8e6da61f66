//! `string.find`, `match`, `gmatch` and `gsub`.

use crate::lua::runtime::builtin::{CallSite, unless_failed};
use std::cell::RefCell;
use std::hash::BuildHasher;
use std::sync::Arc;
use tuber::nodes::{Miss, Term};

use smallvec::SmallVec;
use tuber::nodes::Reservation;
use tuber::{Context, Error, Kind, Value};

use super::module::{Entry, Intrinsic, pure, reading};
use super::string::start_offset;
use crate::lua::runtime::Outcome;
use crate::lua::runtime::arguments::{Args, Arguments, nothing};
use crate::lua::runtime::buffer::{BYTES_PER_FUEL, Buffer};
use crate::lua::runtime::event::Event;
use crate::lua::runtime::fault::failure;
use crate::lua::runtime::meta::metamethod;
use crate::lua::runtime::value::{is_text, raw_get, to_bytes, type_of};
use crate::lua::text::number::Number;
use crate::lua::text::pattern::{
    BYTES_PER_PATTERN_BYTE, Capture, Match, MatchError, Part, Pattern, has_specials,
    replacement_parts,
};

pub(super) const FUNCTIONS: &[Entry] = &[
    pure("find", |args| find(args, None, false)).inlined(|miss, site| inline(miss, site, find)),
    pure("match", |args| first_match(args, None, false))
        .inlined(|miss, site| inline(miss, site, first_match)),
];

pub(super) const INTRINSICS: &[(&str, Intrinsic)] = &[
    ("substitute", Intrinsic::Shortcut(substitute)),
    ("start_gmatch", reading(|args| Ok(args.cx.foreign(RefCell::new(Search::for_gmatch(args)?))))),
    ("start_gsub", reading(|args| Ok(args.cx.foreign(RefCell::new(Search::for_gsub(args)?))))),
    // These take such a search, and its subject.
    (
        "next_match",
        reading(|args| resumed(args, |search, subject| search.next_captures(args.cx, subject))),
    ),
    (
        "replace_match",
        reading(|args| {
            resumed(args, |search, subject| {
                search.replace(args.cx, subject, args.get(3)).map(|()| Value::NULL)
            })
        }),
    ),
    (
        "finish_gsub",
        reading(|args| {
            resumed(args, |search, subject| search.finish(args.cx, subject, args.get(2)))
        }),
    ),
];

const NANOSECONDS_PER_STEP: usize = 4;
const NANOSECONDS_PER_MATCH: usize = 50;
const FUEL_PER_MATCH: usize = 4;

/// A longer pattern is compiled at each use.
const MAX_CACHED_BYTES: usize = 200;
const CACHED_PATTERNS: usize = 256;
/// In so short a subject, looking for the first byte is faster than preparing a search.
const MAX_SCANNED_BYTES: usize = 256;

struct Compiled {
    text: Box<[u8]>,
    can_anchor: bool,
    pattern: Pattern,
    _memory: Reservation,
}

/// The latest pattern for each hash.
#[derive(Default)]
struct Patterns(RefCell<Vec<Option<Arc<Compiled>>>>);

fn compile_anew(cx: &Context<'_>, text: &[u8], can_anchor: bool) -> Result<Arc<Compiled>, Error> {
    let _memory = cx.charge_bytes((BYTES_PER_PATTERN_BYTE + 1) * text.len() + 512)?;
    cx.charge_work(BYTES_PER_PATTERN_BYTE * text.len())?;
    let pattern = Pattern::compile(text, can_anchor);
    Ok(Arc::new(Compiled { text: text.into(), can_anchor, pattern, _memory }))
}

fn compile(cx: &Context<'_>, text: &[u8], can_anchor: bool) -> Result<Arc<Compiled>, Error> {
    let anew = || compile_anew(cx, text, can_anchor);
    if text.len() > MAX_CACHED_BYTES {
        return anew();
    }
    let mut patterns = cx.state::<Patterns>().0.borrow_mut();
    patterns.resize(CACHED_PATTERNS, None);
    match &mut patterns[foldhash::fast::FixedState::default().hash_one((text, can_anchor)) as usize
        % CACHED_PATTERNS]
    {
        Some(known) if *known.text == *text && known.can_anchor == can_anchor => {
            Ok(Arc::clone(known))
        }
        place => Ok(Arc::clone(place.insert(anew()?))),
    }
}

#[inline]
fn search(
    cx: &Context<'_>,
    pattern: &Pattern,
    subject: &[u8],
    start: usize,
    last_end: Option<usize>,
    found: &mut Match,
) -> Result<bool, Error> {
    let mut charge = |steps| {
        cx.burn_fuel(steps)?;
        cx.charge_work(NANOSECONDS_PER_STEP * steps)
    };
    pattern.find(subject, start, last_end, &mut charge, found).map_err(|error| match error {
        MatchError::Pattern(message) => failure(message),
        MatchError::Stopped(limit) => limit,
    })
}

fn capture<'a>(cx: &Context<'a>, subject: &[u8], capture: &Capture) -> Outcome<'a> {
    match capture {
        Capture::Text(range) => cx.byte_string(&subject[range.clone()]),
        Capture::Position(offset) => Ok(cx.int(*offset as i64 + 1)),
    }
}

/// The list of the `first` values and the captures.
fn with_captures<'a>(
    cx: &Context<'a>,
    first: &[Value<'a>],
    subject: &[u8],
    found: &Match,
) -> Outcome<'a> {
    if found.captures.is_empty() {
        return cx.tuple(first);
    }
    let mut captures = SmallVec::<[_; 8]>::new();
    for each in &found.captures {
        captures.push(capture(cx, subject, each)?);
    }
    cx.joined_tuple(first, &captures)
}

/// A pattern with no captures has the whole match as its first.
fn first_capture(found: &Match) -> Capture {
    found.captures.first().cloned().unwrap_or(Capture::Text(found.start..found.end))
}

fn captures<'a>(cx: &Context<'a>, subject: &[u8], found: &Match) -> Outcome<'a> {
    if found.captures.len() > 1 {
        with_captures(cx, &[], subject, found)
    } else {
        capture(cx, subject, &first_capture(found))
    }
}

#[inline(always)]
fn subject_and_pattern<'a>(args: Args<'_, 'a>) -> Result<(&'a [u8], &'a [u8], usize), Error> {
    let (subject, pattern) = (args.bytes(1)?, args.bytes(2)?);
    Ok((subject, pattern, start_offset(args.integer_or(3, 1)?, subject.len())))
}

/// `find` or `match`. It may be given its pattern compiled, and be told that one result will do.
type Finder = for<'a> fn(Args<'_, 'a>, Option<&Compiled>, bool) -> Outcome<'a>;

/// A site whose pattern is a constant keeps that compiled.
fn inline(miss: &mut Miss<'_, '_>, site: &CallSite<'_>, finder: Finder) -> Option<Term> {
    let (cx, &pattern) =
        (miss.context(), site.arguments.get(1).filter(|_| site.arguments.len() <= 4)?);
    let seen = miss
        .value(pattern)
        .filter(|it| it.byte_count().is_some_and(|count| count <= MAX_CACHED_BYTES))?;
    cx.symbol(cx.text(seen)?).ok().filter(|constant| constant.is(seen))?;
    miss.pin(pattern)?;
    let (compiled, needs_one_result) =
        (compile_anew(cx, cx.bytes(seen).ok()??, true).ok()?, site.needs_one_result);
    let start = site.arguments.get(2).copied().unwrap_or_else(|| miss.int(1));
    let is_plain = site.arguments.get(3).copied().unwrap_or_else(|| miss.null());
    Some(miss.trying([site.arguments[0], pattern, start, is_plain], move |cx, values| {
        unless_failed(
            finder(&Arguments::new(cx, &values), Some(&compiled), needs_one_result).map(Some),
        )
    }))
}

#[inline]
fn search_once(
    cx: &Context<'_>,
    (subject, pattern, start): (&[u8], &[u8], usize),
    compiled: Option<&Compiled>,
    found: &mut Match,
) -> Result<bool, Error> {
    match compiled {
        Some(compiled) => search(cx, &compiled.pattern, subject, start, None, found),
        None => search(cx, &compile(cx, pattern, true)?.pattern, subject, start, None, found),
    }
}

fn find<'a>(
    args: Args<'_, 'a>,
    compiled: Option<&Compiled>,
    needs_one_result: bool,
) -> Outcome<'a> {
    let (cx, given @ (subject, pattern, start)) = (args.cx, subject_and_pattern(args)?);
    let Some(rest) = subject.get(start..) else { return Ok(Value::NULL) };
    let found = &mut Match::default();
    let has_found = if args.get(4).is_truthy() || !has_specials(pattern) {
        let offset = if let [byte] = pattern {
            memchr::memchr(*byte, rest)
        } else if let ([first, ..], ..=MAX_SCANNED_BYTES) = (pattern, rest.len()) {
            memchr::memchr_iter(*first, rest).find(|&start| rest[start..].starts_with(pattern))
        } else {
            memchr::memmem::find(rest, pattern)
        };
        cx.burn_fuel(offset.unwrap_or(rest.len()) / BYTES_PER_FUEL)?;
        cx.charge_work(pattern.len() + offset.unwrap_or(rest.len()) / 4)?;
        found.move_to(offset.map(|offset| start + offset..start + offset + pattern.len()))
    } else {
        search_once(cx, given, compiled, found)?
    };
    if !has_found {
        return Ok(Value::NULL);
    }
    let bounds = [cx.int(found.start as i64 + 1), cx.int(found.end as i64)];
    if needs_one_result { Ok(bounds[0]) } else { with_captures(cx, &bounds, subject, found) }
}

fn first_match<'a>(
    args: Args<'_, 'a>,
    compiled: Option<&Compiled>,
    needs_one_result: bool,
) -> Outcome<'a> {
    let given @ (subject, ..) = subject_and_pattern(args)?;
    let found = &mut Match::default();
    match search_once(args.cx, given, compiled, found)? {
        false => Ok(Value::NULL),
        true if needs_one_result => capture(args.cx, subject, &first_capture(found)),
        true => captures(args.cx, subject, found),
    }
}

/// Goes through the matches in one subject, and can build a copy with replacements.
struct Search {
    compiled: Arc<Compiled>,
    /// The latest match, or an empty one where the search starts.
    found: Match,
    count: i64,
    most: i64,
    copy: Buffer,
    /// How much of the subject the copy stands for.
    copied: usize,
}

fn resumed<'a>(
    args: Args<'_, 'a>,
    step: impl FnOnce(&mut Search, &[u8]) -> Outcome<'a>,
) -> Outcome<'a> {
    let search =
        args.get(1).as_foreign::<RefCell<Search>>().ok_or_else(|| args.mismatch(1, "search"))?;
    step(&mut search.borrow_mut(), args.bytes(2)?)
}

impl Search {
    fn new(compiled: Arc<Compiled>, start: usize, most: i64) -> Self {
        let found = Match { start, end: start, ..Match::default() };
        Self { compiled, found, count: 0, most, copy: Buffer::default(), copied: 0 }
    }

    fn for_gmatch(args: Args<'_, '_>) -> Result<Self, Error> {
        let (_, pattern, start) = subject_and_pattern(args)?;
        Ok(Self::new(compile(args.cx, pattern, false)?, start, i64::MAX))
    }

    fn for_gsub(args: Args<'_, '_>) -> Result<Self, Error> {
        let (_, pattern, most) = (args.bytes(1)?, args.bytes(2)?, args.integer_or(4, i64::MAX)?);
        if !is_text(args.get(3)) && !matches!(args.get(3).kind(), Kind::Function | Kind::Object) {
            return Err(args.mismatch(3, "string/function/table"));
        }
        let compiled = compile(args.cx, pattern, true)?;
        let most = if compiled.pattern.is_anchored() { most.min(1) } else { most };
        Ok(Self::new(compiled, 0, most))
    }

    #[inline]
    fn next(&mut self, cx: &Context<'_>, subject: &[u8]) -> Result<bool, Error> {
        if self.count >= self.most {
            return Ok(false);
        }
        cx.burn_fuel(FUEL_PER_MATCH)?;
        cx.charge_work(NANOSECONDS_PER_MATCH)?;
        let (start, last_end) = (self.found.end, (self.count > 0).then_some(self.found.end));
        let has_found =
            search(cx, &self.compiled.pattern, subject, start, last_end, &mut self.found)?;
        self.count += i64::from(has_found);
        Ok(has_found)
    }

    /// An empty list after the last match.
    fn next_captures<'a>(&mut self, cx: &Context<'a>, subject: &[u8]) -> Outcome<'a> {
        if self.next(cx, subject)? { captures(cx, subject, &self.found) } else { nothing(cx) }
    }

    /// Copies what comes before the latest match, and leaves that out.
    fn skip_match(&mut self, cx: &Context<'_>, subject: &[u8]) -> Result<(), Error> {
        let start = std::mem::replace(&mut self.copied, self.found.end);
        self.copy.push(cx, subject.get(start..self.found.start).unwrap_or_default())
    }

    fn replace<'a>(
        &mut self,
        cx: &Context<'a>,
        subject: &[u8],
        replacement: Value<'a>,
    ) -> Result<(), Error> {
        if !replacement.is_truthy() {
            return Ok(());
        }
        let invalid =
            || failure(format!("invalid replacement value (a {})", type_of(replacement).0));
        let bytes = to_bytes(cx, replacement)?.ok_or_else(invalid)?;
        self.skip_match(cx, subject)?;
        self.copy.push(cx, bytes)
    }

    fn expand(&mut self, cx: &Context<'_>, subject: &[u8], template: &[u8]) -> Result<(), Error> {
        self.skip_match(cx, subject)?;
        cx.charge_work(2 * template.len())?;
        let found = &self.found;
        for part in replacement_parts(template) {
            let capture = match part.map_err(failure)? {
                Part::Literal(bytes) => {
                    self.copy.push(cx, bytes)?;
                    continue;
                }
                Part::Capture(0) => Capture::Text(found.start..found.end),
                Part::Capture(1) => first_capture(found),
                Part::Capture(digit) => {
                    let invalid = || failure(format!("invalid capture index %{digit}"));
                    found.captures.get(usize::from(digit) - 1).ok_or_else(invalid)?.clone()
                }
            };
            match capture {
                Capture::Text(range) => self.copy.push(cx, &subject[range])?,
                Capture::Position(offset) => {
                    self.copy.push_number(cx, Number::Int(offset as i64 + 1))?
                }
            }
        }
        Ok(())
    }

    /// The two results of `gsub`. `whole` is the subject's value.
    fn finish<'a>(&mut self, cx: &Context<'a>, subject: &[u8], whole: Value<'a>) -> Outcome<'a> {
        if self.copied == 0 && self.copy.bytes().is_empty() {
            return cx.tuple(&[whole, cx.int(self.count)]);
        }
        self.copy.push(cx, subject.get(self.copied..).unwrap_or_default())?;
        cx.tuple(&[std::mem::take(&mut self.copy).to_result(cx)?, cx.int(self.count)])
    }
}

/// `gsub`, unless its replacement runs guest code.
fn substitute<'a>(args: Args<'_, 'a>) -> Result<Option<Value<'a>>, Error> {
    let (cx, replacement) = (args.cx, args.get(3));
    if runs_guest_code(cx, replacement) {
        return Ok(None);
    }
    let (mut search, subject, template) =
        (Search::for_gsub(args)?, args.bytes(1)?, to_bytes(cx, replacement)?);
    while search.next(cx, subject)? {
        match template {
            Some(template) => search.expand(cx, subject, template)?,
            None => {
                let key = capture(cx, subject, &first_capture(&search.found))?;
                search.replace(cx, subject, raw_get(cx, replacement, key)?)?
            }
        }
    }
    search.finish(cx, subject, args.string(1)?).map(Some)
}

fn runs_guest_code<'a>(cx: &Context<'a>, replacement: Value<'a>) -> bool {
    replacement.kind() == Kind::Function
        || replacement.kind() == Kind::Object && metamethod(cx, replacement, Event::Index).is_some()
}

/// As [`substitute`], but it also takes a short subject with no match, as most texts are that get escaped.
pub(super) fn substitute_at_site<'a>(args: Args<'_, 'a>) -> Result<Option<Value<'a>>, Error> {
    let subject = args.bytes(1)?;
    if subject.len() > MAX_SCANNED_BYTES || !runs_guest_code(args.cx, args.get(3)) {
        return substitute(args);
    }
    let mut search = Search::for_gsub(args)?;
    let is_unchanged = !search.next(args.cx, subject)?;
    is_unchanged.then(|| search.finish(args.cx, subject, args.string(1)?)).transpose()
}
