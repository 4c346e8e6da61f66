//! Computes operators on literals. Each function returns `None` to leave one for run time.
//!
//! What folds decides which `<const>` variables take no local, and the debug library shows that.
//! So this folds what PUC Lua does and no more.

use super::ast::{BinaryOperator, ExpressionKind, UnaryOperator};
use crate::lua::arithmetic::Operator;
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
    match operator {
        UnaryOperator::Not => Some(ExpressionKind::Bool(!truth(operand)?)),
        UnaryOperator::Length => None,
        UnaryOperator::Arithmetic(operator) => arithmetic(operator, operand, operand),
    }
}

pub(super) fn binary<'a>(
    operator: BinaryOperator,
    left: &ExpressionKind,
    right: &ExpressionKind,
) -> Option<ExpressionKind<'a>> {
    let BinaryOperator::Arithmetic(operator) = operator else { return None };
    arithmetic(operator, left, right)
}

fn arithmetic<'a>(
    operator: Operator,
    left: &ExpressionKind,
    right: &ExpressionKind,
) -> Option<ExpressionKind<'a>> {
    let (&ExpressionKind::Number(a), &ExpressionKind::Number(b)) = (left, right) else {
        return None;
    };
    let divides = matches!(operator, Operator::Divide | Operator::FloorDivide | Operator::Modulo);
    match operator.apply(a, b).ok().filter(|_| !divides || b.to_float() != 0.0)? {
        // So that literals which are equal are also the same.
        Number::Float(x) if x == 0.0 || x.is_nan() => None,
        result => Some(ExpressionKind::Number(result)),
    }
}
