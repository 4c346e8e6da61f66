//! Prints bytecode, an instruction on each line.

use std::fmt;

use super::{Bytecode, Instruction, Operand, Pc};
use crate::nodes::NodeKind;

impl fmt::Display for Bytecode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (pc, instruction) in self.instructions.iter().enumerate() {
            let written = instruction.written().map(|to| format!("{to:?} = "));
            writeln!(f, "@{pc:<3} {}{}", written.unwrap_or_default(), self.describe(pc))?;
        }
        self.handlers.iter().try_for_each(|handler| {
            writeln!(
                f,
                "catch @{:?} into {:?} at @{}",
                handler.covers, handler.caught, handler.start
            )
        })
    }
}

impl Bytecode {
    fn describe(&self, pc: Pc) -> String {
        let tree = &self.root.0;
        match &self.instructions[pc] {
            Instruction::Move { from, .. } => format!("{from:?}"),
            Instruction::Constant { constant, .. } => tree.constants[*constant].to_string(),
            Instruction::Null { .. } => "null".into(),
            Instruction::CheckAssigned { local } => format!("check {local:?}"),
            Instruction::LoadGlobal { global, .. } => format!("global {}", tree.globals[*global]),
            Instruction::StoreGlobal { global, from, .. } => {
                format!("global {} = {from:?}", tree.globals[*global])
            }
            Instruction::NewCell { from, .. } => format!("cell {from:?}"),
            Instruction::LoadCell { cell, .. } => format!("*{cell:?}"),
            Instruction::StoreCell { cell, from } => format!("*{cell:?} = {from:?}"),
            Instruction::LoadCapture { index, .. } => format!("capture {index}"),
            Instruction::Closure { nested, cells, .. } => {
                format!("{} {cells:?}", tree.describe(NodeKind::Closure(*nested)))
            }
            Instruction::Operate { operands, .. } => {
                let operands = operands.iter().map(|operand| match operand {
                    Operand::Register(register) => format!("{register:?}"),
                    Operand::Constant(constant) => tree.constants[*constant].to_string(),
                });
                format!("{} {}", self.operation(pc).name(), operands.collect::<Vec<_>>().join(", "))
            }
            Instruction::Burn { amount } => format!("burn {amount}"),
            Instruction::Jump { target } => format!("jump @{target}"),
            Instruction::Branch { condition, when, target, .. } => {
                format!("jump @{target} {} {condition:?}", if *when { "if" } else { "unless" })
            }
            Instruction::Repeat { header } => format!("repeat @{header}"),
            Instruction::Return { from, is_tail: false } => format!("return {from:?}"),
            Instruction::Return { from, is_tail: true } => format!("tail return {from:?}"),
            Instruction::Rethrow { from } => format!("rethrow {from:?}"),
            Instruction::Throw { from } => format!("throw {from:?}"),
        }
    }
}
