//! Recognizes the rotation of a 32-bit word: `(x << n | x >> 32 - n) & 0xffffffff`, with the mask there or on the left half.

use super::Ranges;
use super::range::Range;
use crate::heap::{Arithmetic, Wrapping};
use crate::jit::ir::{Inputs, Op, V};

const LOW_HALF: Range = Range(0, u32::MAX as i128);

impl Ranges<'_> {
    /// Makes a node on unboxed integers one rotation, if that is what it computes.
    pub(super) fn recognize_rotation(&mut self, node: V) {
        let found = match self.masked(node) {
            Some(joined) => self.rotation(joined, Some),
            None => self.rotation(node, |left| self.masked(left)),
        };
        if let Some(inputs) = found {
            (self.graph[node].op, self.graph[node].inputs) = (Op::RotateLowHalf, inputs);
            self.ranges[node] = LOW_HALF;
        }
    }

    /// The word and the count. `shift_of` looks through what lies around the left half.
    fn rotation(&self, joined: V, shift_of: impl Fn(V) -> Option<V>) -> Option<Inputs> {
        let Op::Wrapping(joining) = self.graph[joined].op else { return None };
        let [a, b] = self.operands(joined, joining).filter(|_| joining.joins_bits())?;
        [[a, b], [b, a]].into_iter().find_map(|[left, right]| {
            let [raised, count] = self.operands(shift_of(left)?, Wrapping::ShiftLeft)?;
            let [word, rest] = self.operands(right, Wrapping::ShiftRight)?;
            let origin = |it: V| self.masked(it).unwrap_or(it);
            (origin(raised) == origin(word)
                && self.range(word).is_within(LOW_HALF)
                && (self.is_rest(rest, count) || self.is_rest(count, rest)))
            .then(|| Inputs::from_slice(&[word, count]))
        })
    }

    fn operands(&self, node: V, operation: Wrapping) -> Option<[V; 2]> {
        let inputs = self.graph[node].inputs.first_chunk()?;
        (self.graph[node].op == Op::Wrapping(operation)).then_some(*inputs)
    }

    fn masked(&self, node: V) -> Option<V> {
        let [value, _] = self.operands(node, Wrapping::And)?;
        (self.graph.mask_of(node) == Some(u32::MAX.into())).then_some(value)
    }

    /// Whether `rest` is `32 - count`.
    fn is_rest(&self, rest: V, count: V) -> bool {
        let graph = &*self.graph;
        if let Some((rest, count)) = graph.as_int64(rest).zip(graph.as_int64(count)) {
            return rest.wrapping_add(count) == 32;
        }
        let difference = &graph[graph.unconverted(rest)];
        let (
            Op::Int(Arithmetic::Subtract)
            | Op::CheckedInt(Arithmetic::Subtract, _)
            | Op::Wrapping(Wrapping::Subtract),
            &[whole, part],
        ) = (difference.op, &difference.inputs[..])
        else {
            return false;
        };
        graph.as_integer(whole) == Some(32) && graph.unconverted(part) == graph.unconverted(count)
    }
}
