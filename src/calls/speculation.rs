//! The compiler's bets, and the log of those that it has lost.

use std::fmt;

use super::{Target, TargetId};
use crate::bytecode::Pc;

/// A bet of the compiler's that the interpreter's profile cannot correct. The address of the body
/// only tells speculations apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Speculation {
    /// That this instruction's guards can be checked before its loop, while it has the cases that this
    /// [summary](super::Body::summary_of_cases) stands for. A hoisted guard also fails for a value that the instruction
    /// has never met, which is no fault of the hoisting.
    Hoisting(usize, Pc, u32),
    /// That a variable enters this loop with the kind that it has inside.
    LoopKinds(usize, Pc),
    /// That this loop counts, and computes its indices, with integers that are far from overflowing.
    SmallCounts(usize, Pc),
    /// That this loop stores no element in the object that it reads as its `n`th.
    NoAlias(usize, Pc, u8),
    /// That the arguments have the kinds of the target's profile.
    ArgumentKinds,
    /// That the target runs as one closure only.
    SoleClosure,
    /// That the results of this callee have the kind of its profile.
    ResultKind(TargetId),
    /// That this target takes no modulo of floats but with a whole divisor, and a dividend that is neither negative nor huge.
    PlainModulo(TargetId),
    /// That concatenations take no big integers, and no strings that come near a limit.
    SmallConcatOperands,
}

impl fmt::Display for Speculation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Hoisting(..) => f.write_str("what a loop checks holds before it starts"),
            Self::LoopKinds(..) => f.write_str("variables enter a loop as it keeps them"),
            Self::SmallCounts(..) => f.write_str("a loop counts with small integers"),
            Self::NoAlias(..) => {
                f.write_str("a loop reads one object's elements and writes another's")
            }
            Self::SmallConcatOperands => {
                f.write_str("no big integer or huge string is concatenated")
            }
            Self::PlainModulo(_) => f.write_str("each modulo of floats is a plain one"),
            Self::SoleClosure => f.write_str("the function has one closure"),
            Self::ArgumentKinds => f.write_str("the arguments fit their profile"),
            Self::ResultKind(_) => f.write_str("a callee's results fit its profile"),
        }
    }
}

impl Target {
    pub(crate) fn may_speculate(&self, speculation: Speculation) -> bool {
        !self.failed_speculations.borrow().contains(&speculation)
    }

    pub(crate) fn log_failure(&self, speculation: Speculation) {
        if self.may_speculate(speculation) {
            self.failed_speculations.borrow_mut().push(speculation);
        }
    }
}
