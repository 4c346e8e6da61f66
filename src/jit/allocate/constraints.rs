//! What the code for each node needs of its inputs, and which registers it overwrites.

use super::Place;
use crate::heap::Arithmetic;
use crate::jit::fold::power_of_two;
use crate::jit::ir::{Check, Graph, Node, Op};
use crate::jit::registers::{ARGUMENTS, DIVISION, HELPER_ARGUMENTS, PRESERVED, RAX, Registers};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Need {
    Register,
    RegisterOrConstant,
    Anywhere,
    /// A copy in this place, which the node may overwrite.
    Copy(Place),
}

pub(super) fn argument_place(index: usize) -> Place {
    ARGUMENTS
        .get(index)
        .map_or(Place::Argument(index as u16), |&register| Place::Register(register))
}

pub(super) fn need(graph: &Graph, node: &Node, index: usize) -> Need {
    let int = graph.as_int(node.inputs[index]);
    match (node.op, index) {
        (Op::Call(_) | Op::CallIndirect, _) => Need::Copy(argument_place(index)),
        (Op::Native { .. } | Op::Reenter(_), _) => Need::Copy(Place::Slot(index as u16)),
        (Op::Helper(_), _) => Need::Copy(Place::Register(HELPER_ARGUMENTS[index])),
        (Op::Return, _) => Need::Copy(Place::Register(RAX)),
        (Op::Int(Arithmetic::Divide | Arithmetic::Remainder), _) => match int {
            Some(2.. | ..=-2) if index == 1 => Need::Anywhere,
            _ => Need::Register,
        },
        (Op::Int(_) | Op::CheckedInt(..) | Op::Allocate(_) | Op::Float(_), _) => Need::Anywhere,
        (Op::Select(_), 1..) => Need::Anywhere,
        (Op::LoadElement | Op::StoreElement, 1)
            if int.is_some_and(|it| (0..1 << 24).contains(&it)) =>
        {
            Need::Anywhere
        }
        (Op::Store(_), 1) | (Op::StoreElement, 2) | (Op::StoreGlobal(_), _) => {
            Need::RegisterOrConstant
        }
        (op, 1)
            if op.condition().is_some_and(|it| {
                !matches!(it.check, Check::Overflows(_) | Check::StringsEqual)
            }) =>
        {
            Need::Anywhere
        }
        _ => Need::Register,
    }
}

pub(super) fn overwritten(graph: &Graph, node: &Node) -> Registers {
    match node.op {
        op if op.runs_guest_code() => Registers::MAX,
        Op::Native { .. } | Op::Helper(_) => !PRESERVED,
        Op::Int(Arithmetic::Divide | Arithmetic::Remainder) => {
            if graph.as_int(node.inputs[1]).and_then(power_of_two).is_some() { 0 } else { DIVISION }
        }
        _ => 0,
    }
}

pub(super) fn is_call(op: Op) -> bool {
    op.runs_guest_code() || matches!(op, Op::Native { .. } | Op::Helper(_))
}

/// How many of the frame's first slots the node uses for its operands.
pub(super) fn stack_operands(node: &Node) -> usize {
    if matches!(node.op, Op::Native { .. } | Op::Reenter(_)) { node.inputs.len() } else { 0 }
}
