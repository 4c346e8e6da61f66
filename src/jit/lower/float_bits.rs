//! Tags and untags floats within the float registers, where the processor can.
//!
//! A move between the two kinds of register is slow, and what waits for it fills the integer unit's queue. So a word
//! that will be unboxed is loaded twice: into a general register for the test of its tag, and rotated into a spare one.

use smallvec::SmallVec;

use super::Lowering;
use super::floats::{ROTATION, excess};
use crate::heap::Kinds;
use crate::jit::allocate::Action;
use crate::jit::cpu::{FLOAT_SCRATCH, SPARE_FLOATS, can_rotate_floats};
use crate::jit::ir::V;
use crate::jit::machine::Operand::{Mem, Reg};
use crate::jit::machine::{Address, Instruction, Register};

#[derive(Default)]
pub(super) struct Preloads {
    /// The values that the block unboxes as floats.
    wanted: SmallVec<[V; 16]>,
    /// What the spare registers hold, from the first on.
    held: SmallVec<[Option<V>; 16]>,
}

impl Preloads {
    pub(super) fn forget(&mut self) {
        self.held.clear();
    }
}

impl Lowering<'_, '_> {
    pub(super) fn plan_preloads(&mut self, actions: &[Action<'_>]) {
        let unboxed = actions.iter().filter_map(|action| {
            let Action::Node { node, .. } = *action else { return None };
            let node = &self.graph[node];
            node.op.unboxed_kinds()?.intersects(Kinds::FLOAT).then(|| node.inputs[0])
        });
        self.preloads = Preloads::default();
        if can_rotate_floats() {
            self.preloads.wanted.extend(unboxed);
            self.preloads.wanted.sort_unstable();
        }
    }

    pub(super) fn load_word(&mut self, value: V, output: Register, from: Address) {
        let Preloads { wanted, held } = &mut self.preloads;
        let free = held.iter().position(Option::is_none).unwrap_or(held.len());
        if wanted.binary_search(&value).is_ok()
            && let Some(to) = SPARE_FLOATS.clone().nth(free)
        {
            held.resize(held.len().max(free + 1), None);
            held[free] = Some(value);
            self.emit(Instruction::RotateBits { to, from: Mem(from), count: 64 - ROTATION });
        }
        self.load(output, from);
    }

    /// For a value that tags itself. Returns whether it was preloaded.
    pub(super) fn untag_preloaded(&mut self, value: V, output: Register) -> bool {
        let Some(index) = self.preloads.held.iter().position(|&it| it == Some(value)) else {
            return false;
        };
        self.preloads.held[index] = None;
        let a = SPARE_FLOATS.start + index as Register;
        self.emit(Instruction::AddBits { subtracts: true, to: output, a, b: excess() });
        true
    }

    /// Gives the float scratch register the float's word, if it can tag itself.
    pub(super) fn tag_in_scratch(&mut self, float: Register) {
        let to = FLOAT_SCRATCH;
        self.emit(Instruction::AddBits { subtracts: false, to, a: float, b: excess() });
        self.emit(Instruction::RotateBits { to, from: Reg(to), count: ROTATION });
    }
}
