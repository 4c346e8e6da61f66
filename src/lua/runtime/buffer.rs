//! Builds a string within the guest's limits.

use std::cell::Cell;

use tuber::nodes::Reservation;
use tuber::{Context, Error};

use super::Outcome;
use crate::lua::text::number::{self, Number};

/// This much needs no charge.
const FREE_BYTES: usize = 1024;

/// How many bytes a builtin copies or scans for a unit of fuel.
pub(crate) const BYTES_PER_FUEL: usize = 16;

thread_local! {
    /// The memory of a buffer that needed no charge, for the next one.
    static SPARE: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

#[derive(Default)]
pub(crate) struct Buffer {
    bytes: Vec<u8>,
    charged: usize,
    reservation: Option<Reservation>,
}

impl Drop for Buffer {
    #[inline]
    fn drop(&mut self) {
        if self.bytes.capacity() == FREE_BYTES {
            self.bytes.clear();
            _ = SPARE.try_with(|spare| spare.set(std::mem::take(&mut self.bytes)));
        }
    }
}

impl Buffer {
    /// The bytes so far, to which up to `more` may be added.
    #[inline]
    pub(crate) fn with_room(
        &mut self,
        cx: &Context<'_>,
        more: usize,
    ) -> Result<&mut Vec<u8>, Error> {
        if self.bytes.len().saturating_add(more) > self.charged {
            self.grow(cx, more)?;
        }
        Ok(&mut self.bytes)
    }

    fn grow(&mut self, cx: &Context<'_>, more: usize) -> Result<(), Error> {
        let needed = self.bytes.len().saturating_add(more);
        let room = needed.max(self.charged + self.charged / 2).max(FREE_BYTES);
        if room > FREE_BYTES {
            match &mut self.reservation {
                Some(reservation) => cx.charge_more(reservation, room - self.charged)?,
                None => self.reservation = Some(cx.charge_bytes(room)?),
            }
            cx.charge_work(room - self.charged)?;
        }
        if self.charged == 0 && room == FREE_BYTES {
            self.bytes = SPARE.try_with(Cell::take).unwrap_or_default();
        }
        self.bytes.reserve_exact(room - self.bytes.len());
        self.charged = room;
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, cx: &Context<'_>, bytes: &[u8]) -> Result<(), Error> {
        let out = self.with_room(cx, bytes.len())?;
        match *bytes {
            // Characters and separators are not worth a call of `memcpy`.
            [only] => out.push(only),
            _ => out.extend_from_slice(bytes),
        }
        Ok(())
    }

    /// As `tostring` writes it.
    #[inline]
    pub(crate) fn push_number(&mut self, cx: &Context<'_>, number: Number) -> Result<(), Error> {
        number::write(self.with_room(cx, number::MAX_BYTES)?, number);
        Ok(())
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The same as [`Buffer::to_value`], for the result of a builtin, which burns fuel for it.
    pub(crate) fn to_result<'a>(&self, cx: &Context<'a>) -> Outcome<'a> {
        cx.burn_fuel(self.bytes.len() / BYTES_PER_FUEL)?;
        self.to_value(cx)
    }

    pub(crate) fn to_value<'a>(&self, cx: &Context<'a>) -> Outcome<'a> {
        cx.byte_string(&self.bytes)
    }
}

/// The parts as one string.
pub(crate) fn joined<'a>(cx: &Context<'a>, parts: &[&[u8]]) -> Outcome<'a> {
    let mut buffer = Buffer::default();
    let out = buffer.with_room(cx, parts.iter().map(|part| part.len()).sum())?;
    parts.iter().for_each(|part| out.extend_from_slice(part));
    buffer.to_value(cx)
}
