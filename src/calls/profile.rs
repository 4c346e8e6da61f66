//! How often each instruction of a body has run, worked out from its branch counts.

use super::Body;
use crate::bytecode::{Instruction, Pc};

pub(crate) struct Profile {
    counts: Vec<u64>,
    entries: u64,
}

impl Profile {
    pub(crate) fn of(body: &Body) -> Self {
        let bytecode = &body.bytecode;
        let entries = body.target.calls.get().max(1);
        let mut counts = vec![0; bytecode.instructions.len()];
        counts[0] = entries;
        for it in &bytecode.loops {
            counts[it.header] += u64::from(body.code[it.repeat].get().repeat_counts().0);
        }
        for (pc, instruction) in bytecode.instructions.iter().enumerate() {
            let flows = match instruction {
                Instruction::Branch { .. } => body.code[pc].get().branch_counts().map(u64::from),
                Instruction::Repeat { .. } => continue,
                _ => [counts[pc], 0],
            };
            instruction.successors(pc).zip(flows).for_each(|(next, flow)| counts[next] += flow);
        }
        Self { counts, entries }
    }

    /// How often the instruction runs in one call.
    pub(crate) fn frequency(&self, pc: Pc) -> f32 {
        self.counts[pc] as f32 / self.entries as f32
    }

    /// How many instructions have ever run. The compiler leaves out the others.
    pub(crate) fn live_size(&self) -> usize {
        self.counts.iter().filter(|&&count| count > 0).count()
    }

    /// For each case of the operation at `pc`, the share of runs that it accepted.
    pub(crate) fn shares(&self, body: &Body, pc: Pc) -> Vec<f32> {
        let cases = body.cases(pc);
        let mut hits: Vec<_> = cases.iter().map(|case| case.hits.get()).collect();
        // A quickened instruction runs the first case without counting.
        let uncounted = self.counts[pc].saturating_sub(hits.iter().sum());
        hits.iter_mut().take(1).for_each(|first| *first += uncounted);
        let total = hits.iter().sum::<u64>().max(1) as f32;
        hits.into_iter().map(|hits| hits as f32 / total).collect()
    }
}
