//! Reads a format as a series of fields, each with its size, byte order and padding.

use super::super::ascii::shown;

/// The widest integer, in bytes.
pub(super) const MAX_INTEGER_SIZE: usize = 16;
const MAX_TOTAL_SIZE: usize = i32::MAX as usize;
const NATIVE_ALIGNMENT: usize = 8;
const NATIVE_IS_BIG_ENDIAN: bool = cfg!(target_endian = "big");

/// Makes the caller's errors.
pub(crate) trait Faults {
    type Error;

    fn error(&mut self, message: String) -> Self::Error;

    /// The position is as the message shows it: the format is argument 1.
    fn bad_argument(&mut self, position: usize, message: String) -> Self::Error;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Signed,
    Unsigned,
    Float,
    Double,
    FixedString,
    /// The field's size is that of the length, which the bytes follow.
    CountedString,
    ZeroEndedString,
    /// Zero bytes, or none, that stand for no value.
    Filler,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Field {
    pub(super) kind: Kind,
    pub(super) size: usize,
    /// The bytes that come first, to align it.
    pub(super) padding: usize,
    pub(super) big_endian: bool,
}

#[derive(Debug)]
pub(super) struct Layout<'a> {
    rest: &'a [u8],
    big_endian: bool,
    max_alignment: usize,
}

impl<'a> Layout<'a> {
    pub(super) fn new(format: &'a [u8]) -> Self {
        Self { rest: format, big_endian: NATIVE_IS_BIG_ENDIAN, max_alignment: 1 }
    }

    /// The next field, given that the previous one ended at `offset`.
    #[inline(always)]
    pub(super) fn next<F: Faults>(
        &mut self,
        offset: usize,
        faults: &mut F,
    ) -> Result<Option<Field>, F::Error> {
        let Some(letter) = self.letter() else { return Ok(None) };
        let (kind, size) = self.option(letter, faults)?;
        if self.max_alignment == 1 && letter != b'X' {
            return Ok(Some(Field { kind, size, padding: 0, big_endian: self.big_endian }));
        }
        let wanted = match (letter, kind) {
            (b'X', _) => self.size_of_next_option(faults)?,
            (_, Kind::FixedString) => 1,
            _ => size,
        };
        let alignment = wanted.min(self.max_alignment).max(1);
        if !alignment.is_power_of_two() {
            return Err(faults.bad_argument(1, "format asks for alignment not power of 2".into()));
        }
        let padding = offset.wrapping_neg() & (alignment - 1);
        Ok(Some(Field { kind, size, padding, big_endian: self.big_endian }))
    }

    /// A zero byte ends the format, as it ends a C string.
    fn letter(&mut self) -> Option<u8> {
        self.rest.split_off_first().copied().filter(|&letter| letter != 0)
    }

    fn size_of_next_option<F: Faults>(&mut self, faults: &mut F) -> Result<usize, F::Error> {
        match self.letter().map(|letter| self.option(letter, faults)).transpose()? {
            Some((kind, size @ 1..)) if kind != Kind::FixedString => Ok(size),
            _ => Err(faults.bad_argument(1, "invalid next option for option 'X'".into())),
        }
    }

    #[inline(always)]
    fn option<F: Faults>(&mut self, letter: u8, faults: &mut F) -> Result<(Kind, usize), F::Error> {
        const NOTHING: (Kind, usize) = (Kind::Filler, 0);
        let integer = if letter.is_ascii_lowercase() { Kind::Signed } else { Kind::Unsigned };
        Ok(match letter {
            b'b' | b'B' => (integer, 1),
            b'h' | b'H' => (integer, 2),
            b'i' | b'I' => (integer, self.integer_size(4, faults)?),
            b'l' | b'L' | b'j' | b'J' | b'T' => (integer, 8),
            b'f' => (Kind::Float, 4),
            b'd' | b'n' => (Kind::Double, 8),
            b'c' => match self.count() {
                Some(size) => (Kind::FixedString, size),
                None => return Err(faults.error("missing size for format option 'c'".into())),
            },
            b's' => (Kind::CountedString, self.integer_size(8, faults)?),
            b'z' => (Kind::ZeroEndedString, 0),
            b'x' => (Kind::Filler, 1),
            b'X' | b' ' => NOTHING,
            b'<' | b'>' | b'=' => {
                self.big_endian = letter == b'>' || letter == b'=' && NATIVE_IS_BIG_ENDIAN;
                NOTHING
            }
            b'!' => {
                self.max_alignment = self.integer_size(NATIVE_ALIGNMENT, faults)?;
                NOTHING
            }
            _ => return Err(faults.error(format!("invalid format option '{}'", shown(&[letter])))),
        })
    }

    /// Stops before a digit that could overflow, which then fails as an option.
    #[inline(always)]
    fn count(&mut self) -> Option<usize> {
        let mut count = None;
        while let [digit @ b'0'..=b'9', rest @ ..] = self.rest
            && let so_far = count.unwrap_or(0)
            && so_far <= (MAX_TOTAL_SIZE - 9) / 10
        {
            count = Some(so_far * 10 + usize::from(digit - b'0'));
            self.rest = rest;
        }
        count
    }

    #[inline(always)]
    fn integer_size<F: Faults>(
        &mut self,
        default: usize,
        faults: &mut F,
    ) -> Result<usize, F::Error> {
        match self.count().unwrap_or(default) {
            size @ 1..=MAX_INTEGER_SIZE => Ok(size),
            size => Err(faults.error(format!("integral size ({size}) out of limits [1,16]"))),
        }
    }
}

/// The size of whatever the format packs.
pub(crate) fn size<F: Faults>(format: &[u8], faults: &mut F) -> Result<usize, F::Error> {
    let mut layout = Layout::new(format);
    let mut total = 0;
    while let Some(field) = layout.next(total, faults)? {
        if matches!(field.kind, Kind::CountedString | Kind::ZeroEndedString) {
            return Err(faults.bad_argument(1, "variable-length format".into()));
        }
        if field.padding + field.size > MAX_TOTAL_SIZE - total {
            return Err(faults.bad_argument(1, "format result too large".into()));
        }
        total += field.padding + field.size;
    }
    Ok(total)
}
