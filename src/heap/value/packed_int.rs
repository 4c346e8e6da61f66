//! Integers in strings of bytes.

/// Where an integer is in a record of bytes, and how it is written there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PackedInt {
    /// From the start of the record.
    pub offset: u16,
    /// 1, 2, 4 or 8 bytes.
    pub size: u8,
    /// Whether it is in two's complement. Eight bytes always read as if they were.
    pub is_signed: bool,
    /// Whether the most significant byte comes first.
    pub is_big_endian: bool,
}

impl PackedInt {
    /// `None` if the record is too short, or the size is none of the four.
    #[inline(always)]
    pub fn read(self, record: &[u8]) -> Option<i64> {
        let little_endian = match *record.get(self.offset.into()..self.end())? {
            [a] => u64::from(a),
            [a, b] => u16::from_le_bytes([a, b]).into(),
            [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
            [a, b, c, d, e, f, g, h] => u64::from_le_bytes([a, b, c, d, e, f, g, h]),
            _ => return None,
        };
        let unused = self.unused_bits();
        let high =
            if self.is_big_endian { little_endian.swap_bytes() } else { little_endian << unused };
        Some(if self.is_signed {
            high.cast_signed() >> unused
        } else {
            (high >> unused).cast_signed()
        })
    }

    #[inline]
    pub(crate) fn end(self) -> usize {
        usize::from(self.offset) + usize::from(self.size)
    }

    /// Of 64.
    #[inline]
    pub(crate) fn unused_bits(self) -> u8 {
        64 - 8 * self.size
    }
}
