//! What the code for each node needs of the register allocator. `lower` relies on all of it.

use super::cpu::{ARGUMENTS, FLOAT, GENERAL, PRESERVED, RESULT, RUST_ARGUMENTS, TEMPORARIES};
use super::cpu::{FLOAT_SCRATCH, RUST_FLOATS};
use super::ir::{CellFacts, Check, Graph, Node, Op, Representation, power_of_two};
use super::machine::{Register, Registers};
use super::place::Place;
use crate::heap::{Arithmetic, HostRead, Kinds, Wrapping};

/// The registers that some nodes overwrite without being calls.
pub(super) const CONTESTED: Registers = 1 << TEMPORARIES[0] | 1 << TEMPORARIES[1];

/// The float registers that [`Op::Elementwise`] works in.
pub(super) const ELEMENTWISE_FLOATS: std::ops::Range<Register> = FLOAT_SCRATCH - 7..FLOAT_SCRATCH;

/// Where an input must be.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Need {
    Register,
    RegisterOrConstant,
    Anywhere,
    /// A copy in this place, which the node may overwrite.
    Copy(Place),
}

/// The registers that can hold the node's value.
pub(super) fn register_class(op: Op) -> Registers {
    match op.representation() {
        Some(Representation::Float) => FLOAT,
        Some(Representation::Tagged | Representation::Int64) | None => GENERAL,
    }
}

pub(super) fn argument_place(index: usize) -> Place {
    ARGUMENTS
        .get(index)
        .map_or(Place::Argument(index as u16), |&register| Place::Register(register))
}

/// A register is always enough for code that does not call, so that is the default.
pub(super) fn need(graph: &Graph, node: &Node, index: usize) -> Need {
    let input = node.inputs[index];
    let int = graph.as_int(input);
    let is_short_index = int.is_some_and(|index| (0..1 << 24).contains(&index));
    match (node.op, index) {
        (Op::Call(..) | Op::TailCall(_), _) => Need::Copy(argument_place(index)),
        (Op::FloatCall(_), _) => Need::Copy(Place::Register(RUST_FLOATS[index])),
        (Op::Native { .. } | Op::Reenter(_), _) => Need::Copy(Place::Slot(index as u16)),
        // The world comes first.
        (Op::Helper(_), _) => Need::Copy(Place::Register(RUST_ARGUMENTS[1 + index])),
        (Op::HostTextsEqual | Op::Host(HostRead::Call(_)), _) => {
            Need::Copy(Place::Register(RUST_ARGUMENTS[index]))
        }
        (Op::Return, _) => Need::Copy(Place::Register(RESULT)),
        (Op::Int(operation), _) if operation.divides() => match int {
            Some(2.. | ..=-2) if index == 1 => Need::Anywhere,
            _ if index == 2 => Need::Anywhere,
            _ => Need::Register,
        },
        (Op::Wrapping(Wrapping::ShiftLeft | Wrapping::ShiftRight) | Op::RotateLowHalf, 1) => {
            Need::RegisterOrConstant
        }
        (Op::Wrapping(operation), 1) if !operation.divides() => Need::Anywhere,
        (Op::Bits(_), 1) => Need::Anywhere,
        // There is only one scratch register for wide constants.
        (Op::Int(_) | Op::CheckedInt(..), 0)
            if node.inputs.iter().all(|&input| graph.is_constant(input)) =>
        {
            Need::Register
        }
        (Op::Int(_) | Op::CheckedInt(..) | Op::Allocate(_) | Op::Float(_) | Op::Exact(_), _) => {
            Need::Anywhere
        }
        (Op::Elementwise(_), 0) => Need::Anywhere,
        (Op::Elementwise(_), 2..) if int.is_some_and(|it| i16::try_from(it).is_ok()) => {
            Need::Anywhere
        }
        (Op::Select(_), 1..) if index + 1 < node.inputs.len() => Need::Anywhere,
        (Op::LoadElement | Op::StoreElement, 1) if is_short_index => Need::Anywhere,
        (Op::LoadElement | Op::StringByte | Op::StringInt(_), 2) => Need::Anywhere,
        (op, 0)
            if op.condition().is_some_and(|it| it.check == Check::InBounds)
                && is_short_index
                && !graph.is_constant(node.inputs[1]) =>
        {
            Need::Anywhere
        }
        (Op::Store(_), 1) | (Op::StoreElement, 2) | (Op::StoreGlobal(_), _) => {
            Need::RegisterOrConstant
        }
        (op, 1)
            if op.condition().is_some_and(|it| it.check == Check::StringsEqual)
                && graph.as_cell(input).and_then(CellFacts::short_text).is_some() =>
        {
            Need::RegisterOrConstant
        }
        (op, 1)
            if op.condition().is_some_and(|it| {
                !matches!(it.check, Check::Overflows(_) | Check::StringsEqual | Check::InVector)
            }) =>
        {
            Need::Anywhere
        }
        _ => Need::Register,
    }
}

/// The registers that the node's code changes, besides its result and the scratch registers.
pub(super) fn overwritten(graph: &Graph, node: &Node) -> Registers {
    match node.op {
        op if op.runs_guest_code() => GENERAL | FLOAT,
        op if is_call(op) => (GENERAL | FLOAT) & !PRESERVED,
        Op::Int(operation) if operation.divides() => {
            if graph.as_int(node.inputs[1]).and_then(power_of_two).is_some() {
                0
            } else {
                CONTESTED
            }
        }
        Op::ShortPart
        | Op::KeyHash
        | Op::TextHash(_)
        | Op::KeyAt(_)
        | Op::ValueAt(_)
        | Op::LookUp(_)
        | Op::Overwrite(_) => CONTESTED,
        Op::Wrapping(operation) if operation.divides() => CONTESTED,
        Op::Elementwise(_) => ELEMENTWISE_FLOATS.fold(0, |all, register| all | 1 << register),
        _ => 0,
    }
}

pub(super) fn is_call(op: Op) -> bool {
    op.runs_guest_code()
        || matches!(
            op,
            Op::Native { .. }
                | Op::Helper(_)
                | Op::FloatCall(_)
                | Op::Host(HostRead::Call(_))
                | Op::HostTextsEqual
        )
}

/// Where a call's value arrives.
pub(super) fn call_result(op: Op) -> Option<Register> {
    op.representation().map(|it| if it == Representation::Float { RUST_FLOATS[0] } else { RESULT })
}

/// How many of the node's first inputs may share their register with its result. A node that can
/// leave must be able to undo that, so it shares only its first input's, unless it adds.
pub(super) fn reusable_inputs(graph: &Graph, node: &Node) -> usize {
    match node.op {
        Op::UnboxInt64 if graph.has_wide_ints && graph.first_kinds(node) != Kinds::INT => 0,
        Op::Bits(operation) | Op::Wrapping(operation) if operation.is_associative() => 2,
        Op::CheckedInt(Arithmetic::Add, _) => 2,
        Op::Allocate(_)
        | Op::KeyWord(_)
        | Op::TextHash(_)
        | Op::Probe
        | Op::Border(_)
        | Op::Elementwise(_)
        | Op::Select(_)
        | Op::BoxInt64 => 0,
        Op::Bits(_)
        | Op::Wrapping(_)
        | Op::CheckedInt(..)
        | Op::Int(Arithmetic::Subtract)
        | Op::Float(_)
        | Op::Exact(_)
        | Op::SubtractProduct => 1,
        _ => node.inputs.len(),
    }
}

/// How many of the frame's first slots the node uses for its operands.
pub(super) fn stack_operands(node: &Node) -> usize {
    if matches!(node.op, Op::Native { .. } | Op::Reenter(_)) { node.inputs.len() } else { 0 }
}
