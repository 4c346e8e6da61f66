//! What the operations on lists mean.

use super::super::syntax::ListOp;
use super::{Flow, Oracle, Value};

impl Value {
    pub(super) fn as_list(&self) -> &[Self] {
        if let Self::Tuple(values) = self { values } else { std::slice::from_ref(self) }
    }

    fn pick(&self, index: usize) -> Self {
        self.as_list().get(index).cloned().unwrap_or(Self::Null)
    }

    /// What a node gives for the list that guest code gave it.
    pub(super) fn into_result(self, has_one_result: bool) -> Self {
        if has_one_result { self.pick(0) } else { self }
    }
}

pub(super) fn arguments(spreads: bool, operands: &[Value]) -> Vec<Value> {
    if spreads { operands[0].as_list() } else { operands }.to_vec()
}

impl Oracle<'_> {
    /// `None` if it does not take these operands.
    pub(super) fn list_operation(&mut self, op: ListOp, operands: &[Value]) -> Option<Flow> {
        Some(Ok(match (op, operands) {
            (ListOp::Tuple, _) => Value::Tuple(operands.into()),
            (ListOp::Count, [list]) => Value::Int(list.as_list().len().into()),
            (ListOp::Pick(index), [list]) => list.pick(index.into()),
            (ListOp::Prepend, [first, list]) => {
                Value::Tuple(std::iter::once(first).chain(list.as_list()).cloned().collect())
            }
            (ListOp::Call { spreads, has_one_result }, [Value::Function(function), rest @ ..]) => {
                let flow = self.call(*function, arguments(spreads, rest));
                return Some(flow.map(|list| list.into_result(has_one_result)));
            }
            _ => return None,
        }))
    }
}
