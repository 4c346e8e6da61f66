//! The copy of a host's text is a virtual cell too, and is compared where it lies. It is made before
//! anything that may take the original away.

use super::Escape;
use super::cells::{Cells, host_text};
use crate::heap::Kinds;
use crate::jit::ir::{AliasClass, Check, Condition, Inputs, Literal, Nodes, Op, V};
use crate::nodes::Test;

/// A longer constant is not compared with a text of the host's in place.
const MAX_COMPARED_BYTES: usize = 64;

impl Escape<'_> {
    /// Rewrites a comparison of a host's text with a constant or with another.
    pub(super) fn compare_in_place(&mut self, node: V, cells: &Cells, nodes: &mut Nodes) {
        let op = self.graph[node].op;
        let Some(Condition { check: Check::StringsEqual, outcome }) = op.condition() else {
            return;
        };
        let [a, b] = [0, 1].map(|index| self.graph[node].inputs[index]);
        let (check, inputs) = match (host_text(cells, a), host_text(cells, b), a, b) {
            (Some(a), Some(b), ..) => {
                let texts = self.unboxed(&[a, b].concat(), nodes);
                let equal = self.graph.add(Op::HostTextsEqual, &texts);
                nodes.push(equal);
                (Check::Test(Test::Truthy), Inputs::from_elem(equal, 1))
            }
            (Some(text), None, _, other) | (None, Some(text), other, _) => {
                let Op::Constant(Literal::Cell(cell)) = self.graph[other].op else { return };
                if self.graph.cells[cell].text().is_none_or(|it| it.len() > MAX_COMPARED_BYTES) {
                    return;
                }
                (Check::HostTextIs(cell), self.unboxed(&text, nodes))
            }
            (None, None, ..) => return,
        };
        let this = &mut self.graph[node];
        (this.op, this.inputs, this.known) =
            (op.with_condition(Condition::new(check, outcome)), inputs, Kinds::ALL);
    }

    fn unboxed(&mut self, ints: &[V], nodes: &mut Nodes) -> Inputs {
        let unboxed: Inputs =
            ints.iter().map(|&it| self.graph.add(Op::UnboxInt64, &[it])).collect();
        nodes.extend_from_slice(&unboxed);
        self.has_simplified = true;
        unboxed
    }

    /// Copies the texts that could be gone after the node: all if it may change the stamp, and at a poll
    /// those that its state does not keep alive. Dead code removal takes the copies that nothing uses.
    pub(super) fn copy_endangered_texts(&mut self, node: V, cells: &mut Cells, nodes: &mut Nodes) {
        let (op, state) = (self.graph[node].op, self.graph[node].state);
        let kept = match state {
            Some(state) if op == Op::Poll => &self.graph.states[state].values[..],
            _ if op.changes(AliasClass::Stamp) => &[],
            _ => return,
        };
        let is_kept = |text: V| kept.iter().any(|&value| self.graph.resolve(value) == text);
        let texts = cells.iter().map(|it| it.0).filter(|&it| host_text(cells, it).is_some());
        for text in texts.filter(|&text| !is_kept(text)).collect::<Vec<_>>() {
            self.allocate(text, cells, nodes);
        }
    }
}
