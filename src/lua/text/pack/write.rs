//! `string.pack`.

use super::layout::{Faults, Field, Kind, Layout, MAX_INTEGER_SIZE};

/// The values to pack. The first has position 2, since the format is argument 1.
pub(crate) trait Arguments<'t>: Faults {
    fn integer(&mut self, position: usize) -> Result<i64, Self::Error>;

    fn float(&mut self, position: usize) -> Result<f64, Self::Error>;

    fn bytes(&mut self, position: usize) -> Result<&'t [u8], Self::Error>;

    /// Asks to let the output grow to this total, which at least doubles from call to call.
    fn charge(&mut self, bytes: usize) -> Result<(), Self::Error>;
}

pub(crate) fn pack<'t, A: Arguments<'t>>(
    format: &[u8],
    arguments: &mut A,
) -> Result<Vec<u8>, A::Error> {
    let mut packer = Packer { out: Vec::new(), charged: 0, position: 1, arguments };
    let mut layout = Layout::new(format);
    while let Some(field) = layout.next(packer.out.len(), packer.arguments)? {
        packer.zeros(field.padding)?;
        packer.field(field)?;
    }
    Ok(packer.out)
}

struct Packer<'a, A> {
    out: Vec<u8>,
    charged: usize,
    /// That of the latest argument.
    position: usize,
    arguments: &'a mut A,
}

impl<'t, A: Arguments<'t>> Packer<'_, A> {
    fn field(&mut self, field: Field) -> Result<(), A::Error> {
        self.position += usize::from(field.kind != Kind::Filler);
        let bits = 8 * field.size.min(8) as u32;
        match field.kind {
            Kind::Filler => self.zeros(field.size),
            Kind::Signed => {
                let value = self.arguments.integer(self.position)?;
                self.require(matches!(value >> (bits - 1), 0 | -1), "integer overflow")?;
                self.integer(field, value.into())
            }
            Kind::Unsigned => {
                let value = i128::from(self.arguments.integer(self.position)? as u64);
                self.require(value >> bits == 0, "unsigned overflow")?;
                self.integer(field, value)
            }
            Kind::Float => {
                let value = self.arguments.float(self.position)? as f32;
                self.integer(field, value.to_bits().into())
            }
            Kind::Double => {
                let value = self.arguments.float(self.position)?;
                self.integer(field, value.to_bits().into())
            }
            Kind::FixedString => {
                let text = self.arguments.bytes(self.position)?;
                self.require(text.len() <= field.size, "string longer than given size")?;
                self.append(text)?;
                self.zeros(field.size - text.len())
            }
            Kind::CountedString => {
                let text = self.arguments.bytes(self.position)?;
                let length = text.len() as i128;
                self.require(length >> bits == 0, "string length does not fit in given size")?;
                self.integer(field, length)?;
                self.append(text)
            }
            Kind::ZeroEndedString => {
                let text = self.arguments.bytes(self.position)?;
                self.require(!text.contains(&0), "string contains zeros")?;
                self.append(text)?;
                self.zeros(1)
            }
        }
    }

    fn require(&mut self, holds: bool, message: &str) -> Result<(), A::Error> {
        if holds { Ok(()) } else { Err(self.arguments.bad_argument(self.position, message.into())) }
    }

    fn integer(&mut self, field: Field, value: i128) -> Result<(), A::Error> {
        if field.big_endian {
            self.append(&value.to_be_bytes()[MAX_INTEGER_SIZE - field.size..])
        } else {
            self.append(&value.to_le_bytes()[..field.size])
        }
    }

    fn append(&mut self, bytes: &[u8]) -> Result<(), A::Error> {
        self.make_room(bytes.len())?;
        self.out.extend_from_slice(bytes);
        Ok(())
    }

    fn zeros(&mut self, count: usize) -> Result<(), A::Error> {
        self.make_room(count)?;
        self.out.resize(self.out.len() + count, 0);
        Ok(())
    }

    #[inline]
    fn make_room(&mut self, more: usize) -> Result<(), A::Error> {
        let needed = self.out.len().saturating_add(more);
        if needed <= self.charged {
            return Ok(());
        }
        self.charged = needed.max(2 * self.charged).max(64);
        self.arguments.charge(self.charged)?;
        let reserved = self.out.try_reserve_exact(self.charged - self.out.len());
        reserved.map_err(|_| self.arguments.error("not enough memory".into()))
    }
}
