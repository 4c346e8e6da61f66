//! Tuples, variadic functions and several results. No tuple gets into a variable that has a type.

use tuber::nodes::Arithmetic::Add;

use super::super::syntax::{Form, ListOp, Node};
use super::library::define;
use super::{Generator, Type, arithmetic, function, get, int, print, set, when};

impl Generator<'_> {
    /// Any value, in a tuple that is taken apart again.
    pub(super) fn through_list(&mut self, kind: Type, depth: usize) -> Node {
        let (index, after) = (self.choices.below(3), self.choices.below(2));
        let mut values: Vec<_> =
            (0..index + after).map(|_| self.expression(Type::Int, 0)).collect();
        values.insert(index, self.expression(kind, depth));
        ListOp::Pick(index as u16).of([ListOp::Tuple.of(values)])
    }

    pub(super) fn list_motif(&mut self, _: usize) -> Node {
        let held = self.variable(Type::Scratch);
        let mut body = vec![set(held, self.list(2))];
        body.extend(self.choices.one_in(2).then(|| self.statement(0)));
        body.push(print(ListOp::Count.of([get(held)])));
        body.push(print(ListOp::Pick(self.choices.below(4) as u16).of([get(held)])));
        body.push(when(self.flicker(), print(get(held))));
        Form::Block.of(body)
    }

    fn values(&mut self) -> Vec<Node> {
        let count = self.choices.pick(&[2, 1, 0, 3, 2, 4, 9]);
        let value = |_| {
            let kind = self.value_type();
            self.expression(kind, 0)
        };
        (0..count).map(value).collect()
    }

    pub(super) fn list(&mut self, depth: usize) -> Node {
        let below = depth.saturating_sub(1);
        match self.choices.below(if depth == 0 { 3 } else { 10 }) {
            0 | 1 => ListOp::Tuple.of(self.values()),
            2 => self.expression(Type::Int, 0),
            3 => ListOp::Prepend.of([self.expression(Type::Any, 0), self.list(below)]),
            4 | 5 => Form::If.of([self.flicker(), self.list(below), self.list(below)]),
            _ => {
                let mut callee = self.list_function(2);
                if self.choices.one_in(4) {
                    callee = Form::If.of([self.flicker(), self.list_function(0), callee]);
                }
                let spreads = self.choices.one_in(2);
                let arguments = if spreads { vec![self.list(below)] } else { self.values() };
                ListOp::Call { spreads, has_one_result: self.choices.one_in(4) }.of([
                    vec![callee],
                    arguments,
                ]
                .concat())
            }
        }
    }

    /// A new function that takes any arguments, and gives a list.
    fn list_function(&mut self, depth: usize) -> Node {
        let parameters = 1 + self.choices.pick(&[0, 1, 2, 7]);
        let (first, last) = (get(0), get(parameters - 1));
        let result = match self.choices.below(if depth == 0 { 5 } else { 9 }) {
            0 => last,
            1 => ListOp::Prepend.of([ListOp::Pick(0).of([first]), last]),
            2 => ListOp::Tuple.of([ListOp::Count.of([last.clone()]), ListOp::Pick(1).of([last])]),
            3 => ListOp::Tuple.of([]),
            4 => arithmetic(Add, ListOp::Count.of([last]), int(1)),
            choice => {
                let mut operands = vec![self.list_function(depth - 1)];
                let spreads = choice > 5;
                operands.extend((!spreads).then(|| [int(3), first]).into_iter().flatten());
                operands.push(last);
                ListOp::Call { spreads, has_one_result: self.choices.one_in(4) }.of(operands)
            }
        };
        let is_call = matches!(result.children.first(), Some(Node { form: Form::Function(_), .. }));
        let leave = if is_call && self.choices.one_in(2) { Form::TailCall } else { Form::Return };
        let name = format!("flow{}", self.helpers.len());
        let names = &["a", "b", "c", "d", "e", "f", "g", "h"][..parameters];
        let mut helper = define(&name, names, parameters, vec![leave.of([result])]);
        helper.traits.is_variadic = !self.choices.one_in(4);
        self.helpers.push(helper);
        function(&name)
    }
}
