//! Recognizes what processors do in one instruction and languages write as several: `~a & b`, the rotation
//! `x << n | x >> 64 - n`, and the sign extensions `(x & 255 ~ 128) - 128` and `(x + 128) % 256 - 128`.

use super::Builder;
use crate::heap::{Arithmetic, Wrapping};
use crate::jit::cpu;
use crate::jit::ir::{Node, Op, Representation, V, power_of_two};

/// How many earlier terms of `a ~ b ~ c ...` are searched for the other half.
const MAX_TERMS: usize = 6;

impl Builder<'_> {
    /// On unboxed integers.
    pub(super) fn emit_wrapping(&mut self, operation: Wrapping, a: V, b: V) -> V {
        self.rotation(operation, a, b)
            .or_else(|| self.and_not(operation, a, b))
            .or_else(|| (operation == Wrapping::Subtract).then(|| self.sign_extension(a, b))?)
            .unwrap_or_else(|| self.emit(Op::Wrapping(operation), &[a, b]))
    }

    /// `biased - sign` as an unboxed integer, if that is a sign extension. The operands may be unboxed or not.
    pub(super) fn sign_extension(&mut self, biased: V, sign: V) -> Option<V> {
        let graph = &self.graph;
        let sign = graph.as_integer(sign)?;
        let bits = power_of_two(sign).map(|power| power + 1).filter(|&bits| bits <= 32)?;
        let is_masked = |node: V| graph.mask_of(node) == Some(2 * sign - 1);
        let input = |node: V| graph.unconverted(graph[node].inputs[0]);
        let has_sign = |node: V| graph.as_integer(graph[node].inputs[1]) == Some(sign);
        let biased = graph.unconverted(biased);
        let value = match graph[biased].op {
            // The mask stays for now, since it may be the end of a rotation.
            Op::Bits(Wrapping::Xor) | Op::Wrapping(Wrapping::Xor) => {
                Some(input(biased)).filter(|&masked| has_sign(biased) && is_masked(masked))?
            }
            _ if !is_masked(biased) => return None,
            _ => match graph[input(biased)].op {
                Op::Int(Arithmetic::Add)
                | Op::CheckedInt(Arithmetic::Add, _)
                | Op::Wrapping(Wrapping::Add)
                    if has_sign(input(biased)) =>
                {
                    input(input(biased))
                }
                _ => return None,
            },
        };
        let is_unboxed = graph[value].op.representation() == Some(Representation::Int64);
        let value = if is_unboxed { value } else { self.emit(Op::UnboxInt64, &[value]) };
        Some(self.emit(Op::SignExtend(bits), &[value]))
    }

    fn and_not(&mut self, operation: Wrapping, a: V, b: V) -> Option<V> {
        let inputs = [[a, b], [b, a]].into_iter().find_map(|[complement, other]| {
            let Node { op: Op::Wrapping(Wrapping::Xor), inputs, .. } = &self.graph[complement]
            else {
                return None;
            };
            // A constant mask tells that the result is small.
            (self.graph.as_int64(inputs[1]) == Some(!0) && self.graph.as_int64(other).is_none())
                .then(|| [inputs[0], other])
        })?;
        (operation == Wrapping::And && cpu::has_and_not()).then(|| self.emit(Op::AndNot, &inputs))
    }

    /// `earlier operation last`, on unboxed integers, if `last` is one half of a rotation and a term of
    /// `earlier` is the other.
    fn rotation(&mut self, operation: Wrapping, earlier: V, last: V) -> Option<V> {
        let (value, shift) = self.constant_shift(last).filter(|_| operation.joins_bits())?;
        let is_other_half = |this: &Self, term| {
            this.constant_shift(term).is_some_and(|(other, by)| {
                by == shift - shift.signum() * 64
                    && this.graph.unconverted(other) == this.graph.unconverted(value)
            })
        };
        let (mut terms, mut first) = (Vec::new(), earlier);
        while self.graph[first].op == Op::Wrapping(operation) && terms.len() < MAX_TERMS {
            terms.push(self.graph[first].inputs[1]);
            first = self.graph[first].inputs[0];
        }
        terms.push(first);
        terms.remove(terms.iter().position(|&term| is_other_half(self, term))?);
        let rotated = self.emit(Op::RotateLeft(shift.rem_euclid(64) as u8), &[value]);
        terms.insert(0, rotated);
        terms.into_iter().rev().reduce(|sum, term| self.emit(Op::Wrapping(operation), &[sum, term]))
    }

    /// The value, and how far it goes to the left.
    fn constant_shift(&self, node: V) -> Option<(V, i64)> {
        let direction = match self.graph[node].op {
            Op::Wrapping(Wrapping::ShiftLeft) => 1,
            Op::Wrapping(Wrapping::ShiftRight) => -1,
            _ => return None,
        };
        let count = self.graph.as_int64(self.graph[node].inputs[1])?;
        (1..64).contains(&count).then(|| (self.graph[node].inputs[0], count * direction))
    }
}
