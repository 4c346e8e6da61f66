//! Integers of any size, within the engine's limit.

use std::cmp::Ordering;

use dashu_int::IBig;
use dashu_int::ops::BitTest;

use super::{Context, misuse};
use crate::diagnostics::{Error, Limit};
use crate::heap::Arithmetic;
use crate::nodes::Value;

/// Arithmetic on integers above this size takes long enough to look at the time first.
const LONG_INTEGER_BITS: usize = 1 << 12;

impl<'a> Context<'a> {
    /// Exact arithmetic on integers of any size.
    ///
    /// # Errors
    /// If a value is no integer, the divisor is zero, or the result larger than the engine allows.
    pub fn integer_arithmetic(
        &self,
        operation: Arithmetic,
        a: Value<'a>,
        b: Value<'a>,
    ) -> Result<Value<'a>, Error> {
        let integer =
            |value: Value<'a>| value.0.as_integer().ok_or_else(|| misuse("an integer", value));
        let (a, b) = (integer(a)?, integer(b)?);
        let bits = a.bit_len() + b.bit_len();
        if bits > LONG_INTEGER_BITS {
            self.world().check_time()?;
        }
        if operation == Arithmetic::Multiply {
            self.check_bits(bits.saturating_sub(1))?;
        }
        let result = operation.on_big_ints(&a, &b);
        self.integer(result.ok_or_else(|| Error::guest("Division by zero"))?)
    }

    /// The integer that decimal digits spell, after an optional sign. `None` for any other text.
    ///
    /// # Errors
    /// If it is larger than the engine allows.
    pub fn parse_integer(&self, text: &str) -> Result<Option<Value<'a>>, Error> {
        let digits = text.strip_prefix(['-', '+']).unwrap_or(text);
        if !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return Ok(None);
        }
        // Each digit after the first adds more than three bits.
        self.check_bits(digits.trim_start_matches('0').len().saturating_sub(1).saturating_mul(3))?;
        self.world().check_time()?;
        text.parse().ok().map(|integer| self.integer(integer)).transpose()
    }

    pub(crate) fn integer(&self, integer: IBig) -> Result<Value<'a>, Error> {
        self.check_bits(integer.bit_len())?;
        Ok(Value::new(self.heap().integer(integer)))
    }

    fn check_bits(&self, bits: usize) -> Result<(), Error> {
        let max_bits = self.world().max_integer_bits;
        let what = format_args!("An integer is larger than {max_bits} bits");
        if bits > max_bits { Err(Error::limit(Limit::IntegerSize, what)) } else { Ok(()) }
    }

    /// The order of two integers of any size.
    pub fn compare_integers(&self, a: Value<'a>, b: Value<'a>) -> Option<Ordering> {
        Some(a.0.as_integer()?.cmp(&b.0.as_integer()?))
    }
}
