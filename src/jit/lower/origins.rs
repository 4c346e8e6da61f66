//! Records where the code comes from, and while the guest is sampled has the code say so as it runs.

use super::{Lowering, control};
use crate::heap::Arithmetic::{Add, Subtract};
use crate::jit::allocate::Action;
use crate::jit::ir::{Node, Op, Origin};
use crate::jit::linkage::control_offset;
use crate::jit::machine::Instruction;
use crate::jit::machine::Operand::Imm;
use crate::jit::machine::Width::Bits64;

impl Lowering<'_, '_> {
    /// Before an action, which `rest` follows in its block. `marked` is the origin that the mark is known
    /// to have, if any.
    pub(super) fn note_origin<'a>(
        &mut self,
        action: Action<'a>,
        mut rest: impl Iterator<Item = Action<'a>>,
        marked: &mut Option<Origin>,
    ) {
        let node_of = |action| {
            if let Action::Node { node, .. } = action { Some(&self.graph[node]) } else { None }
        };
        let Some(&Node { op, origin: Some(origin), .. }) = node_of(action) else { return };
        // A line such as `i = i + 1` takes less time than its mark would.
        let is_slight = marked.is_some()
            && matches!(op, Op::Int(Add | Subtract) | Op::CheckedInt(Add | Subtract, _))
            && rest.find_map(node_of).is_none_or(|next| next.origin != Some(origin));
        let mark = self.graph.first_mark.filter(|_| *marked != Some(origin) && !is_slight);
        if mark.is_some() || self.origin != Some(origin) {
            self.emit(Instruction::Origin(Some(origin), mark.is_some()));
        }
        if let Some(first) = mark {
            let (to, from) = (control(control_offset!(mark)), Imm((first + origin.index()) as i32));
            self.emit(Instruction::Store { width: Bits64, to, from });
        }
        self.origin = Some(origin);
        if !is_slight {
            *marked = self.origin.filter(|_| !op.runs_guest_code());
        }
    }

    /// At the start of code that is placed apart.
    pub(super) fn repeat_origin(&mut self) {
        if self.graph.is_watched {
            self.emit(Instruction::Origin(self.origin, false));
        }
    }
}
