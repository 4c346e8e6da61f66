//! The syntax tree, which lives for one parse. It exists because a block's locals are known only
//! once all of it has been read.

use tuber::Span;

pub(super) struct File<'s> {
    pub(super) functions: &'s [Function<'s>],
    /// Whether the source names a builtin that inspects the stack.
    pub(super) is_inspected: bool,
}

/// What was typed at a prompt.
pub(super) struct Input<'s> {
    pub(super) file: File<'s>,
    pub(super) statements: &'s [Statement<'s>],
    /// A last expression that has no `;`.
    pub(super) result: Option<Expression<'s>>,
}

pub(super) struct Function<'s> {
    pub(super) name: &'s str,
    pub(super) span: Span,
    pub(super) parameters: &'s [&'s str],
    pub(super) body: Block<'s>,
}

#[derive(Clone, Copy)]
pub(super) struct Block<'s> {
    /// The names that it assigns outside its inner blocks, in order, perhaps repeated.
    pub(super) assigned: &'s [&'s str],
    pub(super) statements: &'s [Statement<'s>],
}

pub(super) enum Statement<'s> {
    If(Expression<'s>, Block<'s>, Option<Block<'s>>),
    While(Span, Expression<'s>, Block<'s>),
    Break,
    Continue,
    Return(Option<Expression<'s>>),
    Expression(Expression<'s>),
}

#[derive(Clone, Copy)]
pub(super) struct Expression<'s> {
    /// Includes parentheses around it.
    pub(super) span: Span,
    pub(super) form: &'s Form<'s>,
}

/// Chains are flat, so that their length is not nesting.
pub(super) enum Form<'s> {
    Number(&'s str),
    String(&'s str),
    /// A name, and each suffix with the span from the name to the suffix's end.
    Name(&'s str, Span, &'s [(Suffix<'s>, Span)]),
    /// Operators of one precedence, applied from the left.
    Chain(Expression<'s>, &'s [(Operator, Expression<'s>)]),
}

pub(super) enum Suffix<'s> {
    Call(&'s [Expression<'s>]),
    Field(&'s str),
    Key(Expression<'s>),
    /// Follows the name itself, a field or a key.
    Assign(Expression<'s>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operator {
    Or,
    And,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Equal,
    NotEqual,
    Add,
    Subtract,
    Multiply,
    Divide,
}

/// From loosest to tightest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Precedence {
    Or,
    And,
    Comparison,
    Sum,
    Product,
}

impl Operator {
    pub(super) fn precedence(self) -> Precedence {
        match self {
            Self::Or => Precedence::Or,
            Self::And => Precedence::And,
            Self::Add | Self::Subtract => Precedence::Sum,
            Self::Multiply | Self::Divide => Precedence::Product,
            _ => Precedence::Comparison,
        }
    }
}
