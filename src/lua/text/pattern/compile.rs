//! Works out where a pattern need not be tried, and where it need not backtrack.

use memchr::memmem::Finder;

use super::item::{Item, Repetition};
use super::parse::parse;
use super::set::{ByteSet, Run};

/// The most heap memory that a `Pattern` takes for each byte of its text, besides a fixed part
/// that is below 512 bytes. Compiling takes time in proportion.
pub(crate) const BYTES_PER_PATTERN_BYTE: usize = size_of::<Item>();

#[derive(Debug)]
pub(crate) struct Pattern {
    pub(super) items: Vec<Item>,
    pub(super) captures: u8,
    pub(super) start: Start,
    /// The set that the pattern starts by repeating. After a failure, a later start in the same
    /// run could only try again some of the same ends, so the search skips the run.
    pub(super) leading_run: Option<Run>,
}

/// Where a match can start.
#[derive(Debug)]
pub(super) enum Start {
    Anchored,
    Anywhere,
    /// At any byte that is not one of these, or at the end.
    Outside(Run),
    Prefix(Box<Finder<'static>>),
    /// Only this far before the end.
    FromEnd(usize),
}

impl Pattern {
    /// Never fails: matching reports a mistake when it gets there. Unless `anchor_allowed`, a
    /// leading `^` is an ordinary byte.
    pub(crate) fn compile(pattern: &[u8], anchor_allowed: bool) -> Self {
        let anchored = anchor_allowed && pattern.starts_with(b"^");
        let (mut items, captures) = parse(&pattern[usize::from(anchored)..]);
        let leading_run = leading_run(&items);
        let first = choose_repetitions(&mut items);
        let start = match first_consumer(&items) {
            _ if anchored => Start::Anchored,
            _ if let Some(width) = width_to_end(&items) => Start::FromEnd(width),
            Some(Item::Literal(literal)) if literal.bytes().len() > 1 => {
                Start::Prefix(Box::new(Finder::new(literal.bytes()).into_owned()))
            }
            _ if first == ByteSet::ALL => Start::Anywhere,
            _ => Start::Outside(Run::new(first.complement())),
        };
        items.shrink_to_fit();
        Self { items, captures, start, leading_run }
    }

    pub(crate) fn is_anchored(&self) -> bool {
        matches!(self.start, Start::Anchored)
    }
}

/// Whether the item only notes a position, so that it always matches.
fn is_mark(item: &Item) -> bool {
    matches!(item, Item::Open(_) | Item::Close(_) | Item::Position(_))
}

fn first_consumer(items: &[Item]) -> Option<&Item> {
    items.iter().find(|item| !is_mark(item))
}

/// How long every match is, if the pattern fixes that and ends with `$`.
fn width_to_end(items: &[Item]) -> Option<usize> {
    let (Item::End, before) = items.split_last()? else { return None };
    let width = |item: &Item| match item {
        Item::Literal(literal) => Some(literal.bytes().len()),
        Item::One(_) => Some(1),
        _ => is_mark(item).then_some(0),
    };
    before.iter().map(width).sum()
}

fn leading_run(items: &[Item]) -> Option<Run> {
    let Item::Repeat(set, _) = first_consumer(items)? else { return None };
    // With a back reference, whether the rest matches depends on where the match began.
    let has_back_reference = items.iter().any(|item| matches!(item, Item::BackReference(_)));
    (!has_back_reference).then(|| Run::new(*set))
}

/// Gives each repetition its cheapest form, and returns the bytes at which a match can start.
fn choose_repetitions(items: &mut [Item]) -> ByteSet {
    // The items after this one surely fail at any other byte. At the end of the subject, where
    // there is no byte, they must always be tried.
    let mut follow = ByteSet::ALL;
    let mut is_last = true;
    for item in items.iter_mut().rev().filter(|item| !is_mark(item)) {
        let first = match *item {
            Item::Literal(literal) => ByteSet::of(literal.bytes()[0]),
            Item::Balanced { open, .. } => ByteSet::of(open),
            Item::One(set) | Item::Frontier(set) => set,
            Item::Repeat(set, Repetition::Longest { minimum: 1 }) => set,
            Item::Optional(set) | Item::Repeat(set, _) => set.union(follow),
            Item::End => ByteSet::NONE,
            _ => ByteSet::ALL,
        };
        if let Item::Repeat(set, repetition) = *item {
            let (run, skip) = (Run::new(set), set.without(follow));
            // If the rest cannot start inside the run, only the run's end is worth trying.
            let only_end = skip == set;
            *item = match repetition {
                Repetition::Longest { minimum } if only_end || is_last => {
                    Item::Possessive { run, minimum }
                }
                Repetition::Longest { minimum } => Item::Greedy { run, minimum, follow },
                Repetition::Shortest if only_end => Item::Possessive { run, minimum: 0 },
                Repetition::Shortest => Item::Lazy { set, skip: Run::new(skip) },
            };
        }
        (follow, is_last) = (first, false);
    }
    follow
}
