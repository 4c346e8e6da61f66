//! Tells which of a few known texts a host's string is, without copying it.

use crate::world::ShortText;

/// What stands for any text but the known ones. A local that holds it shows it on the stack.
const OTHER: &str = "<not copied>";

pub(super) struct Choices {
    /// The known texts, and last one that is none of them.
    texts: Box<[Box<str>]>,
    short: Box<[(ShortText, usize)]>,
}

impl Choices {
    pub(super) fn new(known: &[&str]) -> Self {
        let mut other = OTHER.to_owned();
        while known.contains(&&*other) {
            other.push('>');
        }
        let short = |(index, text): (usize, &&str)| Some((ShortText::of(text)?, index));
        Self {
            texts: known.iter().map(|&text| text.into()).chain([other.into()]).collect(),
            short: known.iter().enumerate().filter_map(short).collect(),
        }
    }

    pub(super) fn texts(&self) -> impl Iterator<Item = &str> {
        self.texts.iter().map(|text| &**text)
    }

    /// The index of the one of [`Self::texts`] that equals each known text just when `text` does.
    #[inline]
    pub(super) fn find(&self, text: &str) -> usize {
        let other = self.texts.len() - 1;
        let Some(text) = ShortText::of(text) else { return self.find_long(text).unwrap_or(other) };
        // Which it is depends on the host's data, so a branch would often be mispredicted.
        let choose = |found, &(known, index): &(ShortText, usize)| {
            std::hint::select_unpredictable(known == text, index, found)
        };
        self.short.iter().fold(other, choose)
    }

    fn find_long(&self, text: &str) -> Option<usize> {
        self.texts().position(|known| known == text)
    }
}
