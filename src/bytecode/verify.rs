//! Checks what the interpreter and the compiler assume of bytecode.

use super::{Bytecode, Instruction, Register};

impl Bytecode {
    /// Every register is within the frame, and control never runs past the end. The interpreter's unsafe
    /// code relies on that, so this runs in every build.
    pub(super) fn verify_bounds(&self) {
        let check = |register: Register| assert!(register.index() < self.frame_size, "{self}");
        for (pc, instruction) in self.instructions.iter().enumerate() {
            instruction.for_each_read(check);
            instruction.written().into_iter().for_each(check);
            assert!(
                instruction.successors(pc).all(|next| next < self.instructions.len()),
                "{self}"
            );
        }
        for handler in &self.handlers {
            check(handler.caught);
            handler.saved.into_iter().for_each(check);
            assert!(handler.start < self.instructions.len(), "{self}");
        }
    }

    /// Only a `Repeat` goes backward, to its own loop's header, and nothing jumps into a loop's middle.
    pub(super) fn verify_loops(&self) {
        // The header of the innermost loop around each instruction, its own header aside.
        let mut inside = vec![None; self.instructions.len()];
        for it in &self.loops {
            assert_eq!(self.instructions[it.repeat], Instruction::Repeat { header: it.header });
            inside[it.header + 1..=it.repeat].fill(Some(it.header));
        }
        assert!(self.loops.is_sorted_by(|a, b| a.header < b.header), "{self}");
        for (pc, instruction) in self.instructions.iter().enumerate() {
            for next in instruction.successors(pc) {
                assert!(next > pc || matches!(instruction, Instruction::Repeat { .. }), "{self}");
                assert!(inside[next].is_none_or(|header| header <= pc), "{self}");
            }
        }
    }
}
