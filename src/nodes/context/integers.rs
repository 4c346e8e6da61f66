//! Integers of any size, within the engine's limit.

use std::cmp::Ordering;

use dashu_int::IBig;
use dashu_int::ops::BitTest;

use super::{Context, misuse};
use crate::diagnostics::{Error, Limit};
use crate::heap::{Arithmetic, IntegerCost};
use crate::nodes::Value;

impl<'a> Context<'a> {
    /// Exact arithmetic on integers of any size.
    ///
    /// # Errors
    /// If a value is no integer, the divisor is zero, or the work or its result beyond a limit.
    pub fn integer_arithmetic(
        &self,
        operation: Arithmetic,
        a: Value<'a>,
        b: Value<'a>,
    ) -> Result<Value<'a>, Error> {
        let integer =
            |value: Value<'a>| value.0.as_integer().ok_or_else(|| misuse("an integer", value));
        let (a, b) = (integer(a)?, integer(b)?);
        let (a_bits, b_bits) = (a.bit_len(), b.bit_len());
        if operation == Arithmetic::Multiply {
            self.check_bits((a_bits + b_bits).saturating_sub(1))?;
        }
        self.charge_integers(IntegerCost::of_arithmetic(operation, a_bits, b_bits))?;
        self.heap().count_work(a_bits.max(b_bits) / 64);

        let result = operation.on_big_ints(&a, &b);
        self.integer(result.ok_or_else(|| Error::guest("Division by zero"))?)
    }

    /// The integer that decimal digits spell, after an optional sign. `None` for any other text.
    ///
    /// # Errors
    /// If it is larger than the engine allows, or reading it would reach a limit.
    pub fn parse_integer(&self, text: &str) -> Result<Option<Value<'a>>, Error> {
        self.charge_work(text.len())?;
        let digits = text.strip_prefix(['-', '+']).unwrap_or(text);
        if !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return Ok(None);
        }
        // Parsing would take as long over leading zeros as over other digits.
        let zeros = digits.bytes().take_while(|&byte| byte == b'0').count();
        let digits = &digits[zeros.min(digits.len().saturating_sub(1))..];
        // Each digit after the first adds more than three bits.
        self.check_bits(digits.len().saturating_sub(1).saturating_mul(3))?;
        self.charge_integers(IntegerCost::of_parsing(digits.len()))?;
        let Ok(magnitude) = digits.parse::<IBig>() else { return Ok(None) };
        self.integer(if text.starts_with('-') { -magnitude } else { magnitude }).map(Some)
    }

    /// The decimal digits of an integer of any size. `None` for any other value.
    ///
    /// # Errors
    /// If making them would reach a limit, which [`Value::integer_text`] does not ask.
    pub fn try_integer_text(&self, value: Value<'a>) -> Result<Option<String>, Error> {
        if let Some(big) = value.0.as_huge_int() {
            self.charge_integers(IntegerCost::of_printing(big.bit_len()))?;
        }
        Ok(value.integer_text())
    }

    fn charge_integers(&self, cost: IntegerCost) -> Result<(), Error> {
        self.world().charge(cost.nanoseconds, cost.bytes)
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
