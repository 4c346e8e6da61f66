//! Calls, and the lists of values that they take and give.

use tuber::Error;
use tuber::nodes::NodeId;

use super::expressions::Use;
use super::translator::{Translator, span};
use crate::lua::operations::{CallForm, OPERATIONS};
use crate::lua::runtime::event::Event;
use crate::lua::runtime::fault::Blame;
use crate::lua::runtime::prototype::NameKind;
use crate::lua::syntax::{Expression, ExpressionKind as Kind, Method, Variable};

impl<'a> Translator<'_, 'a> {
    /// Whether it can give any number of values.
    pub(super) fn is_open(&self, value: &Expression<'a>) -> bool {
        match self.intrinsic_name(value) {
            Some(name) => matches!(name, "values" | "spread" | "try"),
            None => {
                matches!(value.kind, Kind::Call { .. } | Kind::MethodCall { .. } | Kind::Varargs)
            }
        }
    }

    pub(super) fn ends_open(&self, values: &[Expression<'a>]) -> bool {
        values.last().is_some_and(|last| self.is_open(last))
    }

    /// A node for each expression. The last is a list if it is open.
    fn operands(&mut self, values: &[Expression<'a>]) -> Vec<NodeId> {
        let use_at = |index: usize| if index + 1 == values.len() { Use::List } else { Use::Value };
        values
            .iter()
            .enumerate()
            .map(|(index, value)| self.expression(value, use_at(index)))
            .collect()
    }

    pub(super) fn list(&mut self, values: &[Expression<'a>]) -> NodeId {
        let operands = self.operands(values);
        self.list_of(&operands, self.ends_open(values))
    }

    pub(super) fn list_of(&mut self, operands: &[NodeId], ends_open: bool) -> NodeId {
        match operands {
            [] => self.tree.empty_tuple(),
            [only] => *only,
            _ => self.tree.operation(
                if ends_open { &OPERATIONS.joined_list } else { &OPERATIONS.tuple },
                operands,
            ),
        }
    }

    pub(super) fn pick(&mut self, list: NodeId, index: usize) -> NodeId {
        if let Some(pick) = OPERATIONS.pick_at(index) {
            return self.tree.operation(pick, &[list]);
        }
        let index = self.tree.int(index as i64);
        self.tree.operation(&OPERATIONS.pick, &[list, index])
    }

    /// `left` is the function, or the receiver of a method.
    pub(super) fn call(&mut self, left: NodeId, call: &Expression<'a>, wanted: Use) -> NodeId {
        let (mut operands, arguments) = match call.kind {
            Kind::MethodCall { method: &Method { ref receiver, name, name_at }, arguments } => {
                let (receiver_node, slot) = match receiver.kind {
                    Kind::Variable(local @ Variable::Local(id)) if !self.local(id).is_captured => {
                        (left, self.variable(local))
                    }
                    _ => {
                        let slot = self.temporary();
                        (self.tree.set(slot, left), slot)
                    }
                };
                self.name_access(name_at, receiver, Event::Index);
                self.names.add(span(call.at), Blame::Callee, (NameKind::Method, name.as_bytes()));
                let method = self.tree.at(span(name_at)).named_operation(
                    &OPERATIONS.read_field,
                    name,
                    &[receiver_node],
                );
                (vec![method, self.tree.get(slot)], arguments)
            }
            Kind::Call { function, arguments } => {
                self.name(call.at, Blame::Callee, function);
                (vec![left], arguments)
            }
            _ => unreachable!("the other links are no calls"),
        };
        let form = CallForm {
            spreads: self.ends_open(arguments),
            needs_one_result: wanted != Use::List,
            is_method: operands.len() == 2,
        };
        operands.extend(self.operands(arguments));
        self.tree.at(span(call.at)).operation(OPERATIONS.call(form), &operands)
    }

    pub(super) fn intrinsic_name(&self, value: &Expression<'a>) -> Option<&'a str> {
        let (Some(_), Kind::Call { function, .. }) = (self.unit.prelude, value.kind) else {
            return None;
        };
        if let Kind::Global { name, .. } = function.kind { Some(name) } else { None }
    }

    /// See [`Prelude`](super::Prelude).
    pub(super) fn intrinsic(&mut self, call: &Expression<'a>, wanted: Use) -> NodeId {
        let (Some(name), Some(prelude), Kind::Call { arguments, .. }) =
            (self.intrinsic_name(call), self.unit.prelude, call.kind)
        else {
            unreachable!("any other call is a link of a chain");
        };
        let spreads = self.ends_open(arguments);
        let node = match (name, arguments, self.caught) {
            ("values" | "pack" | "spread", ..) => self.list(arguments),
            ("caught", [], Some(caught)) => self.tree.get(caught),
            ("try", [body, handler], outer) => {
                let (body, caught) = (self.expression(body, Use::List), self.temporary());
                self.caught = Some(caught);
                let handler = self.expression(handler, Use::List);
                self.caught = outer;
                self.tree.try_catch(body, caught, handler)
            }
            _ if let Some(operation) = (prelude.intrinsic)(name, spreads) => {
                let operands =
                    if spreads { vec![self.list(arguments)] } else { self.operands(arguments) };
                self.tree.at(span(call.at)).operation(&operation, &operands)
            }
            _ => {
                self.mistake
                    .get_or_insert(Error::guest(format!("There is no such use of `{name}`")));
                self.tree.null()
            }
        };
        if self.is_open(call) && wanted != Use::List { self.pick(node, 0) } else { node }
    }
}
