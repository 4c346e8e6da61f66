//! Sets of bytes.

use super::super::ascii::is_space;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct ByteSet([u64; 4]);

/// The set of the bytes for which a test holds, worked out at compile time.
macro_rules! bytes_where {
    ($test:expr) => {
        const {
            let (mut words, mut byte) = ([0; 4], 0);
            while byte < 256 {
                words[byte / 64] |= ($test(&(byte as u8)) as u64) << (byte % 64);
                byte += 1;
            }
            ByteSet(words)
        }
    };
}

impl ByteSet {
    pub(super) const NONE: Self = Self([0; 4]);
    pub(super) const ALL: Self = Self([u64::MAX; 4]);

    pub(super) const fn of(byte: u8) -> Self {
        let mut words = [0; 4];
        words[byte as usize / 64] = 1 << (byte % 64);
        Self(words)
    }

    /// Includes both ends, and is empty if they are the wrong way round.
    pub(super) fn range(first: u8, last: u8) -> Self {
        let from = |start: u32| {
            Self([0, 64, 128, 192].map(|base| u64::MAX.unbounded_shl(start.saturating_sub(base))))
        };
        from(first.into()).without(from(u32::from(last) + 1))
    }

    /// The class that `%` and this letter name, if any.
    pub(super) fn class(letter: u8) -> Option<Self> {
        const fn is_space_at(byte: &u8) -> bool {
            is_space(*byte)
        }
        let set = match letter.to_ascii_lowercase() {
            b'a' => bytes_where!(u8::is_ascii_alphabetic),
            b'c' => bytes_where!(u8::is_ascii_control),
            b'd' => bytes_where!(u8::is_ascii_digit),
            b'g' => bytes_where!(u8::is_ascii_graphic),
            b'l' => bytes_where!(u8::is_ascii_lowercase),
            b'p' => bytes_where!(u8::is_ascii_punctuation),
            b's' => bytes_where!(is_space_at),
            b'u' => bytes_where!(u8::is_ascii_uppercase),
            b'w' => bytes_where!(u8::is_ascii_alphanumeric),
            b'x' => bytes_where!(u8::is_ascii_hexdigit),
            // The manual has dropped it, but programs still use it.
            b'z' => Self::of(0),
            _ => return None,
        };
        Some(if letter.is_ascii_uppercase() { set.complement() } else { set })
    }

    #[inline]
    pub(super) fn contains(&self, byte: u8) -> bool {
        self.0[usize::from(byte / 64)] >> (byte % 64) & 1 != 0
    }

    pub(super) fn complement(self) -> Self {
        Self::ALL.without(self)
    }

    pub(super) fn union(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] | other.0[index]))
    }

    pub(super) fn without(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] & !other.0[index]))
    }
}

/// A set that is ready to measure runs of its bytes.
#[derive(Clone, Copy, Debug)]
pub(super) enum Run {
    All,
    AllBut(u8),
    Of(ByteSet),
}

impl Run {
    pub(super) fn new(set: ByteSet) -> Self {
        let missing = set.complement();
        let Some(word) = missing.0.iter().position(|&word| word != 0) else { return Self::All };
        let first = word as u8 * 64 + missing.0[word].trailing_zeros() as u8;
        if missing == ByteSet::of(first) { Self::AllBut(first) } else { Self::Of(set) }
    }

    /// How many of the first bytes are in the set.
    #[inline(always)]
    pub(super) fn length(&self, bytes: &[u8]) -> usize {
        let end = match self {
            Self::All => None,
            Self::AllBut(byte) => memchr::memchr(*byte, bytes),
            Self::Of(set) => bytes.iter().position(|&byte| !set.contains(byte)),
        };
        end.unwrap_or(bytes.len())
    }
}
