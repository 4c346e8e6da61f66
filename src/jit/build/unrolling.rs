//! Decides which loops are built turn by turn: those with a few turns, whose counter and limit are constants.
//!
//! Each turn then has a constant for its counter. So indices fold, and escape analysis can remove a short array that
//! such loops fill and read.

use super::{Activation, Builder};
use crate::bytecode::{Instruction, Loop, Operand, Pc, Register};
use crate::calls::Body;
use crate::heap::Arithmetic;
use crate::nodes::Primitive;

const MAX_TURNS: u64 = 16;
/// In instructions, with those of inlined callees: for all the turns of one loop, and for all such in a compilation.
const MAX_SIZE: u64 = 240;
const MAX_TOTAL_SIZE: u64 = 1200;

impl Builder<'_> {
    /// At a loop's header: whether to build the next turn apart, or the test that ends it. If so, that is counted.
    pub(super) fn unrolls_turn(&mut self, activation: &Activation, it: Loop) -> bool {
        let Some(turns) = self
            .turns_left(activation, it)
            .filter(|&turns| turns <= MAX_TURNS && is_straight(&activation.body, it))
        else {
            return false;
        };
        // A turn may leave its counter as it is, so even the last test must count.
        let size = u64::from(self.plan.size_of_turn(activation.planned, it));
        let fits = size * turns <= MAX_SIZE && self.unrolled_size + size * turns <= MAX_TOTAL_SIZE;
        self.unrolled_size += if fits { size } else { 0 };
        fits
    }

    /// About how many, if the loop starts by comparing its counter with a limit, and ends by adding to it.
    fn turns_left(&self, activation: &Activation, Loop { header, repeat }: Loop) -> Option<u64> {
        let body = activation.body;
        let int = |operand: Operand| match operand {
            Operand::Register(register) => {
                self.graph.as_int(activation.registers[register.index()])
            }
            Operand::Constant(constant) => body.links.constants[constant].get().as_int(),
        };
        let calculation = |pc: Pc| -> Option<(Register, [Operand; 2], Primitive)> {
            let Instruction::Operate { to, operands } = &body.bytecode.instructions[pc] else {
                return None;
            };
            Some((
                *to,
                operands[..].try_into().ok()?,
                body.cases(pc).first()?.recipe.calculation?.primitive,
            ))
        };
        let (_, [counter, limit], Primitive::CompareInts(..)) = calculation(header)? else {
            return None;
        };
        let (to, [added_to, step], Primitive::Int(Arithmetic::Add | Arithmetic::Subtract)) =
            calculation(repeat - 1)?
        else {
            return None;
        };
        (counter == Operand::Register(to) && counter == added_to).then_some(())?;
        Some(int(counter)?.abs_diff(int(limit)?).checked_div(int(step)?.unsigned_abs())? + 1)
    }
}

/// Whether no branch but the test of a loop has gone both ways, and no operation has several cases. Copies of those
/// are slow to compile and harder to predict, and guards behind them would no longer be hoisted.
fn is_straight(body: &Body, Loop { header, repeat }: Loop) -> bool {
    let is_test = |pc: Pc| body.bytecode.loops.iter().any(|it| it.header + 1 == pc);
    (header..repeat).all(|pc| match body.bytecode.instructions[pc] {
        Instruction::Branch { .. } => {
            body.code[pc].get().branch_counts().contains(&0) || is_test(pc)
        }
        Instruction::Operate { .. } => body.cases(pc).len() <= 1,
        _ => true,
    })
}
