//! An integer's decimal digits, in one word.

/// The digits, the first of them lowest, and their number, if they fit a word.
#[inline(always)]
pub(in crate::heap) fn digits(int: i64) -> Option<(u64, usize)> {
    if let Some(&entry) = SMALL.get(usize::try_from(int).ok()?) {
        return Some((u64::from(entry >> 8), usize::from(entry as u8)));
    }
    (int < 100_000_000).then(|| compute(int as u64))
}

/// The same for the commonest integers, with the number in the low byte.
static SMALL: [u32; 1000] = {
    let (mut table, mut int) = ([0; 1000], 0);
    while int < table.len() {
        let (digits, length) = compute(int as u64);
        table[int] = (digits as u32) << 8 | length as u32;
        int += 1;
    }
    table
};

#[inline(always)]
const fn compute(int: u64) -> (u64, usize) {
    // Halves the number three times over, in lanes of 32, 16 and 8 bits, dividing by multiplying.
    // A loop over the digits would be mispredicted whenever their count changes.
    let fours = (int / 10_000) | (int % 10_000) << 32;
    let hundreds = (fours * 10_486) >> 20 & 0x0000_007f_0000_007f;
    let twos = hundreds | (fours - hundreds * 100) << 16;
    let tens = (twos * 103) >> 10 & 0x000f_000f_000f_000f;
    let ones = tens | (twos - tens * 10) << 8;
    // Zero keeps its last digit.
    let leading_zeros = (ones | 1 << 56).trailing_zeros() as usize / 8;
    ((ones | u64::from_ne_bytes([b'0'; 8])) >> (leading_zeros * 8), 8 - leading_zeros)
}
