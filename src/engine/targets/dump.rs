//! Prints a body's bytecode with all that it has learned, and no address.

use std::fmt;

use crate::bytecode::{Instruction, Pc};
use crate::calls::Body;

pub(super) struct Dump<'b>(pub(super) &'b Body);

impl fmt::Display for Dump<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (bytecode, target) = (&self.0.bytecode, self.0.target);
        writeln!(f, "calls {}, with loops {}", target.calls.get(), target.heat.get())?;
        let (arguments, result) = (target.values.arguments.borrow(), target.values.result.get());
        writeln!(f, "arguments {arguments:?}, result {result:?}")?;
        writeln!(f, "{} nodes have specialized", self.0.pool_size())?;
        write!(f, "{bytecode}")?;
        (0..self.0.code.len()).try_for_each(|pc| self.instruction(f, pc))
    }
}

impl Dump<'_> {
    fn instruction(&self, f: &mut fmt::Formatter<'_>, pc: Pc) -> fmt::Result {
        let (body, packed) = (self.0, self.0.code[pc].get());
        write!(f, "@{pc:<3} runs as {:?}", packed.opcode)?;
        match body.bytecode.instructions[pc] {
            Instruction::Branch { .. } => write!(f, ", counts {:?}", packed.branch_counts())?,
            Instruction::Repeat { .. } => write!(f, ", turns {}", packed.repeat_counts().0)?,
            Instruction::Operate { .. } => self.cases(f, pc)?,
            _ => {}
        }
        writeln!(f)
    }

    fn cases(&self, f: &mut fmt::Formatter<'_>, pc: Pc) -> fmt::Result {
        write!(f, ", {:?}", self.0.state(pc))?;
        for case in self.0.cases(pc).iter() {
            let name = &self.0.bytecode.operation(pc).0.specializations[case.specialization()].name;
            write!(f, "\n       {name}: {} hits", case.hits.get())?;
            case.cached.iter().try_for_each(|value| write!(f, ", cached {:?}", value.get()))?;
            if let Some(site) = &case.site {
                write!(f, ", {} calls of {:?}", site.calls.get(), site.current.get().id)?;
            }
        }
        Ok(())
    }
}
