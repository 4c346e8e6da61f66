//! Reads decisions from bytes.

/// Any bytes are a valid sequence of decisions. Once they run out, each decision is the first,
/// which generators keep for their simplest case, so a short input makes a small program.
pub(super) struct Choices<'b>(pub(super) &'b [u8]);

impl Choices<'_> {
    pub(super) fn is_exhausted(&self) -> bool {
        self.0.is_empty()
    }

    /// A number below `count`, which is at most 256.
    pub(super) fn below(&mut self, count: usize) -> usize {
        self.0.split_off_first().map_or(0, |&byte| usize::from(byte) % count)
    }

    pub(super) fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == count - 1
    }

    pub(super) fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())].clone()
    }

    pub(super) fn pick_any<T: Clone>(&mut self, options: &[T]) -> Option<T> {
        (!options.is_empty()).then(|| self.pick(options))
    }
}
