//! The table from which the opcodes of arithmetic and comparisons are generated, with their handlers.

/// Calls `$consumer!` with its own tokens in braces, and then the table.
///
/// Each group of opcodes has four forms: on small integers and on floats, each with its second
/// operand in the register `c` or as the word `wide`. A comparison has a group that gives a boolean,
/// and one that takes the branch which follows it. On floats, `small` is the outcome that counts as
/// true, since no comparison is the opposite of another where there is a NaN.
macro_rules! with_operators {
    ($consumer:ident! { $($own:tt)* }) => {
        $consumer! {
            { $($own)* }
            arithmetic {
                Add: [AddInts AddIntWord AddFloats AddFloatWord]
                Subtract: [SubtractInts SubtractIntWord SubtractFloats SubtractFloatWord]
                Multiply: [MultiplyInts MultiplyIntWord MultiplyFloats MultiplyFloatWord]
                Divide: [DivideInts DivideIntWord DivideFloats DivideFloatWord]
                Remainder: [RemainderInts RemainderIntWord RemainderFloats RemainderFloatWord]
                FloorModulo: [FloorModuloInts FloorModuloIntWord FloorModuloFloats FloorModuloFloatWord]
                FloorDivide: [FloorDivideInts FloorDivideIntWord FloorDivideFloats FloorDivideFloatWord]
            }
            comparisons {
                Equal: [EqualInts EqualIntWord EqualFloats EqualFloatWord]
                    [BranchEqualInts BranchEqualIntWord BranchEqualFloats BranchEqualFloatWord]
                NotEqual: [NotEqualInts NotEqualIntWord NotEqualFloats NotEqualFloatWord]
                    [BranchNotEqualInts BranchNotEqualIntWord BranchNotEqualFloats BranchNotEqualFloatWord]
                Less: [LessInts LessIntWord LessFloats LessFloatWord]
                    [BranchLessInts BranchLessIntWord BranchLessFloats BranchLessFloatWord]
                LessOrEqual: [LessOrEqualInts LessOrEqualIntWord
                        LessOrEqualFloats LessOrEqualFloatWord]
                    [BranchLessOrEqualInts BranchLessOrEqualIntWord
                        BranchLessOrEqualFloats BranchLessOrEqualFloatWord]
                Greater: [GreaterInts GreaterIntWord GreaterFloats GreaterFloatWord]
                    [BranchGreaterInts BranchGreaterIntWord BranchGreaterFloats BranchGreaterFloatWord]
                GreaterOrEqual: [GreaterOrEqualInts GreaterOrEqualIntWord
                        GreaterOrEqualFloats GreaterOrEqualFloatWord]
                    [BranchGreaterOrEqualInts BranchGreaterOrEqualIntWord
                        BranchGreaterOrEqualFloats BranchGreaterOrEqualFloatWord]
            }
        }
    };
}
pub(crate) use with_operators;

/// For [`with_operators`]: a pattern that matches every generated opcode.
macro_rules! any_operator {
    (
        {}
        arithmetic { $($operation:ident: [$($computes:ident)*])* }
        comparisons { $($comparison:ident: [$($compares:ident)*] [$($branches:ident)*])* }
    ) => {
        $($(Opcode::$computes)|*)|* | $($(Opcode::$compares)|* | $(Opcode::$branches)|*)|*
    };
}
pub(crate) use any_operator;
