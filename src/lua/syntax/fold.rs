//! Computes operators on literals. Each function returns `None` to leave one for run time.
//!
//! What folds decides which `<const>` variables take no local, and the debug library shows that.
//! So this folds what PUC Lua does and no more.

use super::ast::{BinaryOperator, ExpressionKind, UnaryOperator};
use crate::lua::text::number::Number;

/// Whether a literal counts as true.
pub(super) fn truth(value: &ExpressionKind) -> Option<bool> {
    value
        .is_literal()
        .then_some(!matches!(value, ExpressionKind::Nil | ExpressionKind::Bool(false)))
}

pub(super) fn unary<'a>(
    operator: UnaryOperator,
    operand: &ExpressionKind,
) -> Option<ExpressionKind<'a>> {
    match (operator, *operand) {
        (UnaryOperator::Not, _) => Some(ExpressionKind::Bool(!truth(operand)?)),
        (UnaryOperator::Negate, ExpressionKind::Number(Number::Int(n))) => int(n.wrapping_neg()),
        (UnaryOperator::Negate, ExpressionKind::Number(Number::Float(x))) => float(-x),
        (UnaryOperator::Complement, ExpressionKind::Number(n)) => int(!to_int(n)?),
        _ => None,
    }
}

pub(super) fn binary<'a>(
    operator: BinaryOperator,
    left: &ExpressionKind,
    right: &ExpressionKind,
) -> Option<ExpressionKind<'a>> {
    use BinaryOperator::*;
    let (&ExpressionKind::Number(a), &ExpressionKind::Number(b)) = (left, right) else {
        return None;
    };
    let (x, y) = (to_float(a), to_float(b));
    match (operator, a, b) {
        (Divide | FloorDivide | Modulo, ..) if y == 0.0 => None,
        (Add, Number::Int(a), Number::Int(b)) => int(a.wrapping_add(b)),
        (Subtract, Number::Int(a), Number::Int(b)) => int(a.wrapping_sub(b)),
        (Multiply, Number::Int(a), Number::Int(b)) => int(a.wrapping_mul(b)),
        (FloorDivide, Number::Int(a), Number::Int(b)) => int(floor_divide(a, b)),
        (Modulo, Number::Int(a), Number::Int(b)) => {
            int(a.wrapping_sub(floor_divide(a, b).wrapping_mul(b)))
        }
        (Add, ..) => float(x + y),
        (Subtract, ..) => float(x - y),
        (Multiply, ..) => float(x * y),
        (Divide, ..) => float(x / y),
        (FloorDivide, ..) => float((x / y).floor()),
        (Modulo, ..) => {
            let rest = x % y;
            float(if rest != 0.0 && (rest < 0.0) != (y < 0.0) { rest + y } else { rest })
        }
        (Power, ..) => float(if y == 2.0 { x * x } else { x.powf(y) }),
        (BitAnd, ..) => int(to_int(a)? & to_int(b)?),
        (BitOr, ..) => int(to_int(a)? | to_int(b)?),
        (BitXor, ..) => int(to_int(a)? ^ to_int(b)?),
        (ShiftLeft, ..) => int(shift_left(to_int(a)?, to_int(b)?)),
        (ShiftRight, ..) => int(shift_left(to_int(a)?, to_int(b)?.saturating_neg())),
        (Concat | Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual, ..) => None,
    }
}

fn int<'a>(n: i64) -> Option<ExpressionKind<'a>> {
    Some(ExpressionKind::Number(Number::Int(n)))
}

/// Refuses NaN and the zeros, so that literals which are equal are also the same.
fn float<'a>(x: f64) -> Option<ExpressionKind<'a>> {
    (x != 0.0 && !x.is_nan()).then_some(ExpressionKind::Number(Number::Float(x)))
}

fn to_float(number: Number) -> f64 {
    match number {
        Number::Int(n) => n as f64,
        Number::Float(x) => x,
    }
}

fn to_int(number: Number) -> Option<i64> {
    const BOUND: f64 = -(i64::MIN as f64);
    match number {
        Number::Int(n) => Some(n),
        Number::Float(x) => (x.fract() == 0.0 && (-BOUND..BOUND).contains(&x)).then_some(x as i64),
    }
}

fn floor_divide(a: i64, b: i64) -> i64 {
    let was_rounded_up = a.wrapping_rem(b) != 0 && (a < 0) != (b < 0);
    a.wrapping_div(b) - i64::from(was_rounded_up)
}

fn shift_left(n: i64, by: i64) -> i64 {
    match by {
        0..64 => n << by,
        -63..0 => (n as u64 >> -by) as i64,
        _ => 0,
    }
}
