//! Lua's arithmetic and order, on any two numbers.

use std::cmp::Ordering;

use tuber::nodes::{Arithmetic, Math, Wrapping};

use crate::lua::text::number::Number;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Modulo,
    Power,
    Negate,
    BitAnd,
    BitOr,
    BitXor,
    ShiftLeft,
    ShiftRight,
    Complement,
}

/// Why an operator has no result for two numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Undefined {
    DivisionByZero,
    ModuloByZero,
    /// The operand at this index has a fraction, or is too large.
    NoInteger(u8),
}

impl Operator {
    pub(crate) const ALL: [Self; 14] = [
        Self::Add,
        Self::Subtract,
        Self::Multiply,
        Self::Divide,
        Self::FloorDivide,
        Self::Modulo,
        Self::Power,
        Self::Negate,
        Self::BitAnd,
        Self::BitOr,
        Self::BitXor,
        Self::ShiftLeft,
        Self::ShiftRight,
        Self::Complement,
    ];

    pub(crate) fn is_unary(self) -> bool {
        matches!(self, Self::Negate | Self::Complement)
    }

    pub(crate) fn is_bitwise(self) -> bool {
        self as u8 >= Self::BitAnd as u8
    }

    /// The primitive that it is on floats, and on small integers unless it is `/`.
    pub(crate) fn arithmetic(self) -> Option<Arithmetic> {
        Some(match self {
            Self::Add => Arithmetic::Add,
            Self::Subtract => Arithmetic::Subtract,
            Self::Multiply => Arithmetic::Multiply,
            Self::Divide => Arithmetic::Divide,
            Self::FloorDivide => Arithmetic::FloorDivide,
            Self::Modulo => Arithmetic::FloorModulo,
            _ => return None,
        })
    }

    /// The primitive that it is on two integers, where that takes the second.
    pub(crate) fn wrapping(self) -> Option<Wrapping> {
        Some(match self {
            Self::Add => Wrapping::Add,
            Self::Subtract => Wrapping::Subtract,
            Self::Multiply => Wrapping::Multiply,
            Self::FloorDivide => Wrapping::FloorDivide,
            Self::Modulo => Wrapping::FloorModulo,
            Self::BitAnd => Wrapping::And,
            Self::BitOr => Wrapping::Or,
            Self::BitXor => Wrapping::Xor,
            Self::ShiftLeft => Wrapping::ShiftLeft,
            Self::ShiftRight => Wrapping::ShiftRight,
            Self::Divide | Self::Power | Self::Negate | Self::Complement => return None,
        })
    }

    /// A unary operator takes its operand twice.
    pub(crate) fn apply(self, a: Number, b: Number) -> Result<Number, Undefined> {
        match (a, b) {
            _ if self.is_bitwise() => {
                let a = a.to_int().ok_or(Undefined::NoInteger(0))?;
                self.on_ints(a, b.to_int().ok_or(Undefined::NoInteger(1))?).map(Number::Int)
            }
            (Number::Int(a), Number::Int(b)) if !matches!(self, Self::Divide | Self::Power) => {
                self.on_ints(a, b).map(Number::Int)
            }
            _ => Ok(Number::Float(self.on_floats(a.to_float(), b.to_float()))),
        }
    }

    fn on_ints(self, a: i64, b: i64) -> Result<i64, Undefined> {
        if let Some(result) = self.wrapping().and_then(|primitive| primitive.apply(a, b)) {
            return Ok(result);
        }
        let shift_back = |opposite: Wrapping| opposite.apply(a, b.saturating_neg()).unwrap_or(0);
        // What is left of the divisions has a negative divisor, so it rounds the other way.
        let was_rounded_up = || a.wrapping_rem(b) > 0;
        match self {
            Self::FloorDivide if b == 0 => Err(Undefined::DivisionByZero),
            Self::Modulo if b == 0 => Err(Undefined::ModuloByZero),
            Self::FloorDivide => Ok(a.wrapping_div(b) - i64::from(was_rounded_up())),
            Self::Modulo => Ok(a.wrapping_rem(b) + if was_rounded_up() { b } else { 0 }),
            Self::ShiftLeft => Ok(shift_back(Wrapping::ShiftRight)),
            Self::ShiftRight => Ok(shift_back(Wrapping::ShiftLeft)),
            Self::Complement => Ok(!a),
            _ => Ok(a.wrapping_neg()),
        }
    }

    fn on_floats(self, a: f64, b: f64) -> f64 {
        match self.arithmetic() {
            Some(primitive) => primitive.on_floats(a, b),
            None if self == Self::Negate => -a,
            None => Math::Power.apply(a, b),
        }
    }
}

/// The least float that is greater than every integer.
const INTEGER_BOUND: f64 = -(i64::MIN as f64);

impl Number {
    #[inline]
    pub(crate) fn to_float(self) -> f64 {
        match self {
            Self::Int(n) => n as f64,
            Self::Float(x) => x,
        }
    }

    /// The integer that has exactly this value.
    #[inline]
    pub(crate) fn to_int(self) -> Option<i64> {
        match self {
            Self::Int(n) => Some(n),
            Self::Float(x) => (x < INTEGER_BOUND && x as i64 as f64 == x).then_some(x as i64),
        }
    }

    /// The order of the exact values, which converting either to the other's type could change.
    pub(crate) fn compare(self, other: Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => Some(a.cmp(&b)),
            (Self::Float(a), Self::Float(b)) => a.partial_cmp(&b),
            (Self::Float(_), Self::Int(_)) => other.compare(self).map(Ordering::reverse),
            (Self::Int(a), Self::Float(b)) => match other.to_int() {
                Some(b) => Some(a.cmp(&b)),
                None if b >= INTEGER_BOUND => Some(Ordering::Less),
                None => (a as f64).partial_cmp(&b),
            },
        }
    }
}
