//! How a Rust function keeps to its engine's limits.

use super::Context;
use crate::diagnostics::Error;
use crate::heap::Reservation;

impl Context<'_> {
    /// To be called before work whose amount a guest chooses, with about how many nanoseconds it
    /// will take. The runtime cannot stop a Rust function, so one that runs long must ask.
    ///
    /// Divide the work if you can, and charge for each part: that costs one comparison. Work of a
    /// millisecond or more is refused if it would end after the time limit.
    ///
    /// The methods of a context that return a `Result` charge for what they do themselves.
    ///
    /// ```
    /// use tuber::{Context, Error, Value};
    ///
    /// /// A string with `text` in it `count` times.
    /// fn repeat<'a>(cx: &Context<'a>, text: &str, count: usize) -> Result<Value<'a>, Error> {
    ///     let bytes = text.len().saturating_mul(count);
    ///     let _scratch = cx.charge_bytes(bytes)?;
    ///     cx.charge_work(bytes)?;
    ///     cx.string(&text.repeat(count))
    /// }
    ///
    /// let mut engine = tuber::Engine::new(&tuber::Options::default().max_heap_bytes(1 << 20));
    /// assert!(engine.scope(|cx| repeat(cx, "ab", 1000).is_ok()));
    /// assert!(engine.scope(|cx| repeat(cx, "ab", 1 << 30).is_err()));
    /// ```
    ///
    /// # Errors
    /// If the guest was interrupted, or has reached or would reach a limit.
    #[inline]
    pub fn charge_work(&self, nanoseconds: usize) -> Result<(), Error> {
        self.world().charge(nanoseconds, 0)
    }

    /// Burns [fuel](crate::Options::fuel), if the engine meters that. One unit stands for about one
    /// operation of a guest's. The amount must follow from the operands alone, to be the same in every
    /// tier and on every run.
    ///
    /// # Errors
    /// If there is too little.
    #[inline]
    pub fn burn_fuel(&self, amount: usize) -> Result<(), Error> {
        let mut world = self.world();
        let is_burned =
            world.fuel.is_none() || world.try_burn(amount.try_into().unwrap_or(i64::MAX));
        if is_burned { Ok(()) } else { Err(world.out_of_fuel()) }
    }

    /// To be called before allocating Rust's memory whose size a guest chooses. It counts toward the
    /// heap limit until the reservation is dropped.
    ///
    /// # Errors
    /// If the heap limit or the system has no room for it, or the guest is out of time.
    pub fn charge_bytes(&self, bytes: usize) -> Result<Reservation, Error> {
        let mut reservation = self.heap().reservation();
        if bytes > 0 {
            self.world().reserve(&mut reservation, bytes)?;
        }
        Ok(reservation)
    }

    /// As [`Context::charge_bytes`], for memory that grows.
    ///
    /// # Errors
    /// As there, or if the reservation belongs to another engine.
    pub fn charge_more(&self, reservation: &mut Reservation, bytes: usize) -> Result<(), Error> {
        let mut world = self.world();
        if !reservation.is_sibling_of(&world.heap.reservation()) {
            return Err(Error::wrong_engine());
        }
        world.reserve(reservation, bytes)
    }
}
