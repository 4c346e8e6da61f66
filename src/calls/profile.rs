//! How often each instruction of a body has run, worked out from its branch counts.

use std::ops::Range;

use smallvec::SmallVec;

use super::Body;
use crate::bytecode::{Instruction, Pc};

pub(crate) struct Profile {
    counts: Vec<u64>,
    pub(super) entries: u64,
}

impl Profile {
    pub(crate) fn of(body: &Body) -> Self {
        let bytecode = &body.bytecode;
        let entries = body.target.interpreted_calls().max(1);
        let mut counts = vec![0; bytecode.instructions.len()];
        counts[0] = entries;
        for each_loop in &bytecode.loops {
            counts[each_loop.header] +=
                u64::from(body.code[each_loop.repeat].get().repeat_counts().0);
        }
        for (pc, instruction) in bytecode.instructions.iter().enumerate() {
            let flows = match instruction {
                Instruction::Branch { .. } => body.code[pc].get().branch_counts().map(u64::from),
                Instruction::Repeat { .. } => continue,
                _ => [counts[pc], 0],
            };
            for (next, flow) in instruction.successors(pc).zip(flows) {
                counts[next] += flow;
            }
        }
        Self { counts, entries }
    }

    /// The same for the calls in which `will_jump` tells how some branches go. `None` if it changes nothing, or the
    /// body has loops.
    pub(super) fn with_branches(
        &self,
        body: &Body,
        will_jump: impl Fn(Pc) -> Option<bool>,
    ) -> Option<Self> {
        body.bytecode.loops.is_empty().then_some(())?;
        let (mut counts, mut has_changed) = (vec![0; self.counts.len()], false);
        counts[0] = self.entries;
        for (pc, instruction) in body.bytecode.instructions.iter().enumerate() {
            let mut ways = match instruction {
                Instruction::Branch { .. } => body.code[pc].get().branch_counts().map(u128::from),
                _ => [1, 0],
            };
            if let Some(jumps) = (!ways.contains(&0)).then(|| will_jump(pc)).flatten() {
                (ways[usize::from(!jumps)], has_changed) = (0, true);
            }
            for (next, way) in instruction.successors(pc).zip(ways) {
                counts[next] +=
                    (u128::from(counts[pc]) * way).div_ceil((ways[0] + ways[1]).max(1)) as u64;
            }
        }
        has_changed.then_some(Self { counts, entries: self.entries })
    }

    /// How often the instruction runs in one call.
    pub(crate) fn frequency(&self, pc: Pc) -> f32 {
        self.counts[pc] as f32 / self.entries as f32
    }

    /// How much code these instructions make: one for each that has run, since the compiler leaves
    /// out the others, and more for each further case.
    pub(crate) fn live_size(&self, body: &Body, span: Range<Pc>) -> usize {
        let size = |pc| match body.bytecode.instructions[pc] {
            Instruction::Operate { .. } => (body.cases(pc).len() * 2).max(2) - 1,
            _ => 1,
        };
        span.filter(|&pc| self.counts[pc] > 0).map(size).sum()
    }

    /// How many instructions one call runs. Moves and direct calls can compile to nothing, so together they count no
    /// more than its other operations and its branches do.
    pub(crate) fn work(&self, body: &Body) -> f32 {
        let is_work = |&pc: &Pc| match body.bytecode.instructions[pc] {
            Instruction::Operate { .. } => body.cases(pc).iter().any(|case| case.site.is_none()),
            ref other => matches!(other, Instruction::Branch { .. } | Instruction::Repeat { .. }),
        };
        let work: u64 = body.bytecode.span(None).filter(is_work).map(|pc| self.counts[pc]).sum();
        self.counts.iter().sum::<u64>().min(2 * work) as f32 / self.entries as f32
    }

    /// For each case of the operation at `pc`, the share of runs that it accepted.
    pub(crate) fn shares(&self, body: &Body, pc: Pc) -> SmallVec<[f32; 4]> {
        let cases = body.cases(pc);
        if cases.len() == 1 {
            return SmallVec::from_slice(&[1.0]);
        }
        let mut hits: SmallVec<[_; 4]> = cases.iter().map(|case| case.hits.get()).collect();
        // A quickened instruction runs the first case without counting.
        let uncounted = self.counts[pc].saturating_sub(hits.iter().sum());
        if let Some(first) = hits.first_mut() {
            *first += uncounted;
        }
        let total = hits.iter().sum::<u64>().max(1) as f32;
        hits.into_iter().map(|hits| hits as f32 / total).collect()
    }
}

impl Body {
    /// For a loop whose machine code has ended at `exit`. That code counts nothing, so to the function's own
    /// compilation the way there would seem never to have been taken.
    #[cfg(compiler)]
    pub(crate) fn count_loop_exit(&self, header: Pc, exit: Pc) {
        let instructions = &self.bytecode.instructions;
        let leads_there = |pc: Pc| {
            pc == exit || matches!(instructions[pc], Instruction::Jump { target } if target == exit)
        };
        for pc in self.bytecode.span(Some(header)) {
            if let Instruction::Branch { target, .. } = instructions[pc] {
                let ([fell, jumped], ways) =
                    (self.code[pc].get().branch_counts(), [pc + 1, target]);
                let [falls, jumps] = ways.map(|way| u32::from(leads_there(way)));
                self.code[pc]
                    .update(|it| it.with_branch_counts([fell.max(falls), jumped.max(jumps)]));
            }
        }
    }
}
