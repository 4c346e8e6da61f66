//! Recognizes a value that is a small constant away from another.

use crate::heap::Arithmetic;
use crate::jit::ir::{Graph, Op, V};

/// How many sums are looked through, as in `i + 1 - 1 + 4`.
const MAX_SUMS: usize = 3;

/// The two terms of a sum with a small constant.
pub(super) fn terms_of(graph: &Graph, value: V) -> Option<(V, i32)> {
    let sum = &graph[graph.resolve(value)];
    let sign = match sum.op {
        Op::Int(Arithmetic::Add) | Op::CheckedInt(Arithmetic::Add, _) => 1,
        Op::Int(Arithmetic::Subtract) | Op::CheckedInt(Arithmetic::Subtract, _) => -1,
        _ => return None,
    };
    let [left, right] = [0, 1].map(|index| graph.resolve(sum.inputs[index]));
    Some((left, i32::from(i16::try_from(graph.as_int(right)?).ok()?) * sign))
}

/// The same through a few such sums. Any other value is its own base.
pub(super) fn base_and_offset(graph: &Graph, value: V) -> (V, i32) {
    (0..MAX_SUMS).fold((value, 0), |(base, offset), _| {
        terms_of(graph, base).map_or((base, offset), |(earlier, more)| (earlier, offset + more))
    })
}

/// The constant that `value` is above `base`, if it is small.
pub(super) fn offset_from(graph: &Graph, base: V, value: V) -> Option<i32> {
    if graph.resolve(value) == base {
        return Some(0);
    }
    terms_of(graph, value).filter(|it| it.0 == base).map(|it| it.1)
}
