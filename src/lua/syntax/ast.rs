//! The tree of a chunk. All of it lives in an arena.
//!
//! Nesting is bounded, with one exception: a chain that leans left (`a + b + c`, `a.b.c`, `f()()`)
//! can be as deep as the text is long. Walk those in a loop. For the same reason, expressions
//! derive neither `Debug` nor `PartialEq`.

use crate::lua::arithmetic::Operator;
use crate::lua::text::number::Number;

/// Bytes of the normalized text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Range {
    pub(crate) start: u32,
    pub(crate) end: u32,
}

impl Range {
    pub(super) fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    /// From the start of this range to the end of `last`.
    pub(crate) fn to(self, last: Self) -> Self {
        Self { start: self.start, end: last.end }
    }

    pub(crate) fn of(self, text: &[u8]) -> &[u8] {
        &text[self.start as usize..self.end as usize]
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Function<'a> {
    /// How many of the first locals are parameters, `self` included.
    pub(crate) parameters: u32,
    pub(crate) is_variadic: bool,
    pub(crate) is_method: bool,
    /// The offset of the bracket before its parameters.
    pub(crate) signature: u32,
    /// The literals that enclosing functions declare `<const>`, and that it uses.
    pub(crate) constants: &'a [(&'a str, ExpressionKind<'a>)],
    /// One for each declaration, in the order that they come into scope.
    pub(crate) locals: &'a [Local<'a>],
    /// In the order of first use. The chunk has only `_ENV`.
    pub(crate) upvalues: &'a [Upvalue<'a>],
    pub(crate) labels: &'a [Label],
    pub(crate) body: Block<'a>,
    pub(crate) range: Range,
    /// 0 for the chunk.
    pub(crate) line_defined: u32,
    /// The line of `end`, or 0 for the chunk.
    pub(crate) last_line: u32,
    /// The `end` token, or the end of the text.
    pub(crate) end: Range,
    /// For profiles: such as `a.b:c`, or the variable or field that it is directly assigned to.
    pub(crate) name: Option<&'a str>,
    /// For the chunk, what all its functions name, with repeats.
    pub(crate) mentions: &'a [Mention<'a>],
}

/// A name through which code may reach the library.
#[derive(Clone, Copy)]
pub(crate) enum Mention<'a> {
    /// Also `_ENV` itself.
    Global(&'a str),
    Method(&'a str),
}

/// An index into [`Function::locals`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct LocalId(pub(crate) u32);

/// A `<const>` variable whose value is a literal is not one of these: its uses are that literal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Local<'a> {
    pub(crate) name: &'a str,
    pub(crate) attribute: Attribute,
    pub(crate) is_captured: bool,
    /// Whether it is assigned after its declaration, here or in an inner function.
    pub(crate) is_assigned: bool,
    /// Where it is visible.
    pub(crate) scope: Range,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Attribute {
    None,
    Const,
    Close,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Upvalue<'a> {
    pub(crate) name: &'a str,
    pub(crate) source: UpvalueSource,
    /// False only for the `_ENV` of a chunk that never assigns it.
    pub(crate) may_change: bool,
}

/// Where the enclosing function has the variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum UpvalueSource {
    Local(LocalId),
    Upvalue(u32),
}

/// An index into [`Function::labels`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct LabelId(pub(crate) u32);

/// A label that some goto names. The others are left out of the tree.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Label {
    /// Whether a goto before it jumps to it.
    pub(crate) is_forward_target: bool,
    /// Whether a goto after it jumps to it.
    pub(crate) is_backward_target: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Expression<'a> {
    pub(crate) kind: ExpressionKind<'a>,
    pub(crate) range: Range,
    /// Where a run-time error of this operation is reported: its operator, key or opening bracket.
    /// Where PUC Lua reports a later line, it is an empty range on that line.
    ///
    /// No two operations of a chunk have the same range here, though they can have the same start.
    /// Literals and variables are not operations.
    pub(crate) at: Range,
}

#[derive(Clone, Copy)]
pub(crate) enum ExpressionKind<'a> {
    Nil,
    Bool(bool),
    Number(Number),
    String(&'a [u8]),
    Varargs,
    Function(&'a Function<'a>),
    Variable(Variable),
    /// A field of `_ENV`, which is a variable or, if it was declared `<const>`, maybe a literal.
    Global {
        environment: &'a Expression<'a>,
        name: &'a str,
    },
    Index {
        table: &'a Expression<'a>,
        key: &'a Expression<'a>,
    },
    Call {
        function: &'a Expression<'a>,
        arguments: &'a [Expression<'a>],
    },
    MethodCall {
        method: &'a Method<'a>,
        arguments: &'a [Expression<'a>],
    },
    /// Never around a literal.
    Parenthesized(&'a Expression<'a>),
    Unary(UnaryOperator, &'a Expression<'a>),
    Binary(BinaryOperator, &'a Expression<'a>, &'a Expression<'a>),
    And(&'a Expression<'a>, &'a Expression<'a>),
    Or(&'a Expression<'a>, &'a Expression<'a>),
    Table(&'a [Field<'a>]),
}

/// `receiver:name`. It stands apart to keep expressions small.
pub(crate) struct Method<'a> {
    pub(crate) receiver: Expression<'a>,
    pub(crate) name: &'a str,
    pub(crate) name_at: Range,
}

impl ExpressionKind<'_> {
    pub(crate) fn is_literal(&self) -> bool {
        matches!(self, Self::Nil | Self::Bool(_) | Self::Number(_) | Self::String(_))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Variable {
    Local(LocalId),
    /// An index into [`Function::upvalues`].
    Upvalue(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum UnaryOperator {
    Arithmetic(Operator),
    Not,
    Length,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BinaryOperator {
    Arithmetic(Operator),
    Concat,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

#[derive(Clone, Copy)]
pub(crate) enum Field<'a> {
    Positional(Expression<'a>),
    /// `[key] = value`, or `name = value` with a string as its key.
    Keyed {
        key: &'a Expression<'a>,
        value: &'a Expression<'a>,
        at: Range,
    },
}

#[derive(Clone, Copy)]
pub(crate) struct Block<'a> {
    pub(crate) statements: &'a [Statement<'a>],
    /// All that is between the tokens around it.
    pub(crate) range: Range,
}

#[derive(Clone, Copy)]
pub(crate) struct Statement<'a> {
    pub(crate) kind: StatementKind<'a>,
    pub(crate) range: Range,
}

#[derive(Clone, Copy)]
pub(crate) enum StatementKind<'a> {
    Local {
        locals: &'a [LocalId],
        values: &'a [Expression<'a>],
    },
    LocalFunction {
        local: LocalId,
        function: &'a Function<'a>,
    },
    /// Also `function a.b() end`. A target is a `Variable`, a `Global` or an `Index`.
    Assign {
        targets: &'a [Expression<'a>],
        values: &'a [Expression<'a>],
    },
    Call(Expression<'a>),
    Do(Block<'a>),
    If {
        branches: &'a [(Expression<'a>, Block<'a>)],
        otherwise: Option<Block<'a>>,
    },
    While {
        condition: &'a Expression<'a>,
        body: Block<'a>,
    },
    /// The condition sees the locals of the body.
    Repeat {
        body: Block<'a>,
        condition: &'a Expression<'a>,
    },
    NumericFor {
        variable: LocalId,
        start: &'a Expression<'a>,
        limit: &'a Expression<'a>,
        step: Option<&'a Expression<'a>>,
        body: Block<'a>,
        /// Where a bad start, limit or step is reported.
        at: Range,
    },
    GenericFor {
        variables: &'a [LocalId],
        values: &'a [Expression<'a>],
        body: Block<'a>,
        /// Where a bad iterator is reported.
        at: Range,
    },
    Return(&'a [Expression<'a>]),
    Break,
    Goto(LabelId),
    /// If only labels follow it in its block, a goto can reach it past declarations of locals.
    Label(LabelId),
}
