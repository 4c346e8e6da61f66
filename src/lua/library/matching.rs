//! `string.find`, `match`, `gmatch` and `gsub`.

use crate::lua::runtime::builtin::{CallSite, unless_failed};
use std::cell::RefCell;
use std::hash::BuildHasher;
use std::ops::Deref;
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
    ("start_gmatch", reading(start_gmatch)),
    ("start_gsub", reading(start_gsub)),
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
            resumed(args, |search, subject| {
                let text = search.finish(args.cx, subject, args.get(2))?;
                search.with_count(args.cx, text)
            })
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

/// The latest two patterns for each hash.
#[derive(Default)]
struct Patterns(RefCell<Vec<Option<Arc<Compiled>>>>);

fn compile_anew(cx: &Context<'_>, text: &[u8], can_anchor: bool) -> Result<Arc<Compiled>, Error> {
    let _memory = cx.charge_bytes((BYTES_PER_PATTERN_BYTE + 1) * text.len() + 512)?;
    cx.charge_work(BYTES_PER_PATTERN_BYTE * text.len())?;
    let pattern = Pattern::compile(text, can_anchor);
    Ok(Arc::new(Compiled { text: text.into(), can_anchor, pattern, _memory }))
}

/// Lends `work` the compiled pattern. It must not ask for another.
#[inline]
fn with_compiled<R>(
    cx: &Context<'_>,
    text: &[u8],
    can_anchor: bool,
    work: impl FnOnce(&Arc<Compiled>) -> Result<R, Error>,
) -> Result<R, Error> {
    if text.len() > MAX_CACHED_BYTES {
        return work(&compile_anew(cx, text, can_anchor)?);
    }
    let mut patterns = cx.state::<Patterns>().0.borrow_mut();
    if patterns.is_empty() {
        patterns.resize(CACHED_PATTERNS, None);
    }
    let hash = foldhash::fast::FixedState::default().hash_one((text, can_anchor)) as usize;
    let pair = &mut patterns[hash % (CACHED_PATTERNS / 2) * 2..][..2];
    let is_wanted = |known: &&Arc<Compiled>| *known.text == *text && known.can_anchor == can_anchor;
    if let Some(known) = pair.iter().flatten().find(is_wanted) {
        return work(known);
    }
    pair.swap(0, 1);
    work(pair[0].insert(compile_anew(cx, text, can_anchor)?))
}

fn compile(cx: &Context<'_>, text: &[u8], can_anchor: bool) -> Result<Arc<Compiled>, Error> {
    with_compiled(cx, text, can_anchor, |compiled| Ok(Arc::clone(compiled)))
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
fn constant_pattern(miss: &mut Miss<'_, '_>, site: &CallSite<'_>) -> Option<(Term, Arc<Compiled>)> {
    let (cx, &pattern) =
        (miss.context(), site.arguments.get(1).filter(|_| site.arguments.len() <= 4)?);
    let seen = miss
        .value(pattern)
        .filter(|it| it.byte_count().is_some_and(|count| count <= MAX_CACHED_BYTES))?;
    cx.symbol(cx.text(seen)?).ok().filter(|constant| constant.is(seen))?;
    miss.pin(pattern)?;
    Some((pattern, compile_anew(cx, cx.bytes(seen).ok()??, true).ok()?))
}

fn inline(miss: &mut Miss<'_, '_>, site: &CallSite<'_>, finder: Finder) -> Option<Term> {
    let ((pattern, compiled), needs_one_result) =
        (constant_pattern(miss, site)?, site.needs_one_result);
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
        None => with_compiled(cx, pattern, true, |it| {
            search(cx, &it.pattern, subject, start, None, found)
        }),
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
struct Search<C = Arc<Compiled>> {
    compiled: C,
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

fn start_gmatch<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    let (_, pattern, start) = subject_and_pattern(args)?;
    let search = Search::new(compile(args.cx, pattern, false)?, start, i64::MAX);
    Ok(args.cx.foreign(RefCell::new(search)))
}

fn start_gsub<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    let (pattern, most) = pattern_and_limit(args)?;
    Ok(args.cx.foreign(RefCell::new(Search::for_gsub(compile(args.cx, pattern, true)?, most))))
}

/// Checks the arguments of `gsub`.
#[inline(always)]
fn pattern_and_limit<'a>(args: Args<'_, 'a>) -> Result<(&'a [u8], i64), Error> {
    let (_, pattern, most) = (args.bytes(1)?, args.bytes(2)?, args.integer_or(4, i64::MAX)?);
    if !is_text(args.get(3)) && !matches!(args.get(3).kind(), Kind::Function | Kind::Object) {
        return Err(args.mismatch(3, "string/function/table"));
    }
    Ok((pattern, most))
}

impl<C: Deref<Target = Compiled>> Search<C> {
    #[inline(always)]
    fn new(compiled: C, start: usize, most: i64) -> Self {
        let found = Match { start, end: start, ..Match::default() };
        Self { compiled, found, count: 0, most, copy: Buffer::default(), copied: 0 }
    }

    #[inline(always)]
    fn for_gsub(compiled: C, most: i64) -> Self {
        let most = if compiled.pattern.is_anchored() { most.min(1) } else { most };
        Self::new(compiled, 0, most)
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

    /// The first result of `gsub`. `whole` is the subject's value.
    #[inline]
    fn finish<'a>(&mut self, cx: &Context<'a>, subject: &[u8], whole: Value<'a>) -> Outcome<'a> {
        if self.copied == 0 && self.copy.bytes().is_empty() {
            return Ok(whole);
        }
        self.copy.push(cx, subject.get(self.copied..).unwrap_or_default())?;
        std::mem::take(&mut self.copy).to_result(cx)
    }

    fn with_count<'a>(&self, cx: &Context<'a>, text: Value<'a>) -> Outcome<'a> {
        cx.tuple(&[text, cx.int(self.count)])
    }
}

/// `gsub`, unless its replacement runs guest code.
fn substitute<'a>(args: Args<'_, 'a>) -> Result<Option<Value<'a>>, Error> {
    if runs_guest_code(args.cx, args.get(3)) { Ok(None) } else { substitute_at_site(args) }
}

/// The same, but it also takes a short subject with no match, as most texts are that get escaped.
pub(super) fn substitute_at_site<'a>(args: Args<'_, 'a>) -> Result<Option<Value<'a>>, Error> {
    let (pattern, most) = pattern_and_limit(args)?;
    with_compiled(args.cx, pattern, true, |compiled| replace_all(args, compiled, most, false))
}

pub(super) fn inline_substitute(miss: &mut Miss<'_, '_>, site: &CallSite<'_>) -> Option<Term> {
    let &[subject, _, replacement] = site.arguments else { return None };
    let ((pattern, compiled), needs_one_result) =
        (constant_pattern(miss, site)?, site.needs_one_result);
    Some(miss.trying([subject, pattern, replacement], move |cx, values| {
        let args = &Arguments::new(cx, &values);
        unless_failed(
            pattern_and_limit(args)
                .and_then(|(_, most)| replace_all(args, &compiled, most, needs_one_result)),
        )
    }))
}

fn replace_all<'a>(
    args: Args<'_, 'a>,
    compiled: &Compiled,
    most: i64,
    needs_one_result: bool,
) -> Result<Option<Value<'a>>, Error> {
    let (cx, subject, replacement) = (args.cx, args.bytes(1)?, args.get(3));
    if subject.len() > MAX_SCANNED_BYTES && runs_guest_code(cx, replacement) {
        return Ok(None);
    }
    let mut search = Search::for_gsub(compiled, most);
    let mut has_found = search.next(cx, subject)?;
    if has_found && runs_guest_code(cx, replacement) {
        return Ok(None);
    }
    let template = if has_found { to_bytes(cx, replacement)? } else { None };
    while has_found {
        match template {
            Some(template) => search.expand(cx, subject, template)?,
            None => {
                let key = capture(cx, subject, &first_capture(&search.found))?;
                search.replace(cx, subject, raw_get(cx, replacement, key)?)?
            }
        }
        has_found = search.next(cx, subject)?;
    }
    let text = search.finish(cx, subject, args.string(1)?)?;
    if needs_one_result { Ok(text) } else { search.with_count(cx, text) }.map(Some)
}

fn runs_guest_code<'a>(cx: &Context<'a>, replacement: Value<'a>) -> bool {
    replacement.kind() == Kind::Function
        || replacement.kind() == Kind::Object && metamethod(cx, replacement, Event::Index).is_some()
}
