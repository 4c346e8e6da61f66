//! What both tiers can read of the host's memory with no Rust step.

use crate::heap::{Heap, Kinds, Word};

/// A longer text is copied by a Rust step, which charges for it.
pub(crate) const MAX_HOST_TEXT_BYTES: usize = 1 << 10;

/// A Rust type that one instruction loads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Scalar {
    Bool,
    /// Of this many bytes.
    Signed(u8),
    /// The same. One of eight bytes is read as an `i64`.
    Unsigned(u8),
    Float32,
    Float64,
    /// An address or a length.
    Size,
}

/// Takes the address of some data, and gives that of a part of it, or zero. It has no effect.
pub(crate) type Leaf = unsafe extern "C" fn(usize) -> usize;

/// It takes an address.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum HostRead {
    /// At this offset.
    Load(Scalar, i32),
    /// The address of a [`Leaf`].
    Call(usize),
}

impl HostRead {
    pub(crate) fn call(leaf: Leaf) -> Self {
        Self::Call((leaf as *const ()).expose_provenance())
    }

    pub(crate) fn result_kinds(self) -> Kinds {
        match self {
            Self::Load(Scalar::Bool, _) => Kinds::BOOL,
            Self::Load(Scalar::Signed(8) | Scalar::Unsigned(8), _) => Kinds::INT64,
            Self::Load(Scalar::Float32 | Scalar::Float64, _) => Kinds::FLOAT,
            Self::Load(Scalar::Signed(_) | Scalar::Unsigned(_) | Scalar::Size, _)
            | Self::Call(_) => Kinds::INT,
        }
    }
}

/// Prints no address, so that dumps are stable.
impl std::fmt::Debug for HostRead {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Load(scalar, offset) => write!(f, "{scalar:?} +{offset}"),
            Self::Call(_) => f.write_str("call"),
        }
    }
}

impl Heap {
    /// # Safety
    /// There must be a value at `address` that suits `read`, which nobody is changing.
    #[inline]
    pub(crate) unsafe fn read_host(&mut self, read: HostRead, address: usize) -> Word {
        use std::ptr::with_exposed_provenance as at;
        // SAFETY: passed on to the caller. A call's address is that of a leaf.
        unsafe {
            let (scalar, place) = match read {
                HostRead::Load(scalar, offset) => (scalar, address + offset as usize),
                HostRead::Call(leaf) => {
                    let leaf = std::mem::transmute::<*const (), Leaf>(at(leaf));
                    return Word::from_address(leaf(address));
                }
            };
            match scalar {
                Scalar::Bool => Word::bool(*at::<bool>(place)),
                Scalar::Signed(1) => self.int((*at::<i8>(place)).into()),
                Scalar::Signed(2) => self.int((*at::<i16>(place)).into()),
                Scalar::Signed(4) => self.int((*at::<i32>(place)).into()),
                Scalar::Unsigned(1) => self.int((*at::<u8>(place)).into()),
                Scalar::Unsigned(2) => self.int((*at::<u16>(place)).into()),
                Scalar::Unsigned(4) => self.int((*at::<u32>(place)).into()),
                Scalar::Signed(_) | Scalar::Unsigned(_) => self.int(*at::<i64>(place)),
                Scalar::Float32 => self.float((*at::<f32>(place)).into()),
                Scalar::Float64 => self.float(*at::<f64>(place)),
                Scalar::Size => Word::from_address(*at::<usize>(place)),
            }
        }
    }
}

/// # Safety
/// These must be the address and the length of a `str` that stays for `'a`.
#[inline]
pub(crate) unsafe fn host_text<'a>(address: Word, length: Word) -> &'a str {
    let start = std::ptr::with_exposed_provenance(address.address());
    // SAFETY: passed on to the caller.
    unsafe { str::from_utf8_unchecked(std::slice::from_raw_parts(start, length.address())) }
}
