//! Checks what the interpreter and the compiler assume of bytecode, in debug builds:
//!
//! - every register is within the frame, and control never runs past the end;
//! - only a `Repeat` goes backward, to its own loop's header;
//! - nothing jumps into the middle of a loop.

use super::{Bytecode, Instruction, Register};

impl Bytecode {
    pub(super) fn verify(&self) {
        let check = |register: Register| assert!(register.index() < self.frame_size, "{self}");
        // The header of the innermost loop around each instruction, its own header aside.
        let mut inside = vec![None; self.instructions.len()];
        for it in &self.loops {
            assert_eq!(self.instructions[it.repeat], Instruction::Repeat { header: it.header });
            inside[it.header + 1..=it.repeat].fill(Some(it.header));
        }
        assert!(self.loops.is_sorted_by(|a, b| a.header < b.header), "{self}");
        for (pc, instruction) in self.instructions.iter().enumerate() {
            instruction.for_each_read(check);
            instruction.written().into_iter().for_each(check);
            for next in instruction.successors(pc) {
                assert!(next < self.instructions.len(), "{self}");
                assert!(next > pc || matches!(instruction, Instruction::Repeat { .. }), "{self}");
                assert!(inside[next].is_none_or(|header| header <= pc), "{self}");
            }
        }
        for handler in &self.handlers {
            check(handler.caught);
            assert!(handler.start < self.instructions.len(), "{self}");
        }
    }
}
