//! The keys that have a meaning in a metatable.

use crate::lua::arithmetic::Operator;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Event {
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
    Concat,
    Length,
    Equal,
    Less,
    LessOrEqual,
    Index,
    NewIndex,
    Call,
    Close,
    Finalize,
    Mode,
    Name,
    Metatable,
    Pairs,
    ToString,
}

/// In the order of the variants.
pub(crate) const EVENTS: [(Event, &str); 29] = [
    (Event::Add, "__add"),
    (Event::Subtract, "__sub"),
    (Event::Multiply, "__mul"),
    (Event::Divide, "__div"),
    (Event::FloorDivide, "__idiv"),
    (Event::Modulo, "__mod"),
    (Event::Power, "__pow"),
    (Event::Negate, "__unm"),
    (Event::BitAnd, "__band"),
    (Event::BitOr, "__bor"),
    (Event::BitXor, "__bxor"),
    (Event::ShiftLeft, "__shl"),
    (Event::ShiftRight, "__shr"),
    (Event::Complement, "__bnot"),
    (Event::Concat, "__concat"),
    (Event::Length, "__len"),
    (Event::Equal, "__eq"),
    (Event::Less, "__lt"),
    (Event::LessOrEqual, "__le"),
    (Event::Index, "__index"),
    (Event::NewIndex, "__newindex"),
    (Event::Call, "__call"),
    (Event::Close, "__close"),
    (Event::Finalize, "__gc"),
    (Event::Mode, "__mode"),
    (Event::Name, "__name"),
    (Event::Metatable, "__metatable"),
    (Event::Pairs, "__pairs"),
    (Event::ToString, "__tostring"),
];

impl Event {
    pub(crate) fn key(self) -> &'static str {
        EVENTS[self as usize].1
    }

    /// As messages show it, without the underscores.
    pub(crate) fn name(self) -> &'static str {
        &self.key()[2..]
    }
}

impl From<Operator> for Event {
    /// The operators come first among the events, in their own order.
    fn from(operator: Operator) -> Self {
        EVENTS[operator as usize].0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_follows_the_variants() {
        assert!(EVENTS.iter().enumerate().all(|(index, (event, _))| *event as usize == index));
        for operator in Operator::ALL {
            assert_eq!(format!("{operator:?}"), format!("{:?}", Event::from(operator)));
        }
    }
}
