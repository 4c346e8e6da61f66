//! Declarations and assignments.

use tuber::nodes::{NodeId, Variable};

use super::expressions::{Use, field_name, is_inert};
use super::translator::{Guard, Translator, span};
use crate::lua::operations::OPERATIONS;
use crate::lua::runtime::event::Event;
use crate::lua::syntax::{self, Attribute, Expression, ExpressionKind as Kind, LocalId, Range};

/// A table or a key of an assignment's target.
#[derive(Clone, Copy)]
enum Part<'e, 'a> {
    Held(Variable),
    /// A literal or a variable, which is read at the store.
    Late(&'e Expression<'a>),
}

fn may_be_view(value: &Expression<'_>) -> bool {
    !value.kind.is_literal()
        && !matches!(
            value.kind,
            Kind::Function(_) | Kind::Table(_) | Kind::Unary(..) | Kind::Binary(..)
        )
}

impl<'a> Translator<'_, 'a> {
    /// Evaluates the values into `slots`, with nil for those that are missing.
    pub(super) fn fill(
        &mut self,
        nodes: &mut Vec<NodeId>,
        slots: &[Variable],
        values: &[Expression<'a>],
    ) {
        let spreads = values.len() < slots.len() && self.ends_open(values);
        let (single, open) = values.split_at(values.len() - usize::from(spreads));
        for (index, value) in single.iter().enumerate() {
            let value = self.value(value);
            nodes.push(slots.get(index).map_or(value, |&slot| self.tree.declare(slot, value)));
        }
        self.scoped(|this| {
            let list = open.first().map(|open| match (open.kind, this.varargs) {
                (Kind::Varargs, Some(varargs)) => varargs,
                _ => {
                    let list = this.expression(open, Use::List);
                    this.hold(nodes, list)
                }
            });
            this.distribute(nodes, slots.get(single.len()..).unwrap_or_default(), list);
        });
    }

    pub(super) fn distribute(
        &mut self,
        nodes: &mut Vec<NodeId>,
        slots: &[Variable],
        list: Option<Variable>,
    ) {
        for (index, &slot) in slots.iter().enumerate() {
            let value = match list {
                Some(list) => {
                    let list = self.tree.get(list);
                    self.pick(list, index)
                }
                None => self.tree.null(),
            };
            nodes.push(self.tree.declare(slot, value));
        }
    }

    pub(super) fn declaration(
        &mut self,
        locals: &[LocalId],
        values: &[Expression<'a>],
        range: Range,
    ) -> NodeId {
        let slots: Vec<_> = locals.iter().map(|&local| self.new_local(local)).collect();
        let mut nodes = Vec::new();
        self.fill(&mut nodes, &slots, values);
        for (&local, slot) in locals.iter().zip(slots) {
            let local = self.local(local);
            if local.attribute == Attribute::Close {
                let guard = self.coming_guards.pop().expect("its block has counted it");
                let at = Range { start: range.end - 1, end: range.end };
                nodes.push(self.arm(guard, slot, local.name, at));
            }
        }
        self.tree.block(&nodes)
    }

    /// From here on, the value of `source` is to be closed.
    pub(super) fn arm(
        &mut self,
        guard: Variable,
        source: Variable,
        name: &str,
        at: Range,
    ) -> NodeId {
        self.guards.push(Guard { slot: guard, depth: self.depth, declared_at: at.start });
        let [is_set, value] = [source; 2].map(|source| self.tree.get(source));
        let value =
            self.tree.at(span(at)).named_operation(&OPERATIONS.check_closable, name, &[value]);
        let arm = self.tree.set(guard, value);
        self.when(is_set, arm)
    }

    /// The tables and keys are evaluated first, then the values, and the stores go from right to left.
    pub(super) fn assignment(
        &mut self,
        targets: &[Expression<'a>],
        values: &[Expression<'a>],
    ) -> NodeId {
        let mut nodes = Vec::new();
        let parts: Vec<_> =
            targets.iter().map(|target| self.parts(&mut nodes, target, targets)).collect();
        if let ([target], [value]) = (targets, values)
            && (is_inert(value) || parts[0].iter().flatten().all(|part| self.is_settled(*part)))
        {
            let value = self.value(value);
            nodes.push(self.store(target, parts[0], value));
            return self.tree.block(&nodes);
        }
        let slots: Vec<_> = targets.iter().map(|_| self.temporary()).collect();
        self.fill(&mut nodes, &slots, values);
        // The first store could end a view that a later one takes, as in a swap of two of the host's records.
        for (index, (target, parts)) in targets.iter().zip(&parts).enumerate() {
            let has_later = |targets: &[Expression<'_>]| {
                targets.iter().any(|it| matches!(it.kind, Kind::Index { .. }))
            };
            if let (Kind::Index { .. }, [Some(table), _]) = (target.kind, *parts)
                && has_later(&targets[index + 1..])
                && values.get(index).is_none_or(may_be_view)
            {
                nodes.push(self.detach_for(table, slots[index]));
            }
        }
        for ((target, parts), slot) in targets.iter().zip(parts).zip(slots).rev() {
            let value = self.tree.get(slot);
            nodes.push(self.store(target, parts, value));
        }
        self.tree.block(&nodes)
    }

    fn detach_for(&mut self, table: Part<'_, 'a>, slot: Variable) -> NodeId {
        let (tested, operands) = (self.read(table), [self.read(table), self.tree.get(slot)]);
        let is_userdata = self.tree.operation(&OPERATIONS.is_userdata, &[tested]);
        let copy = self.tree.operation(&OPERATIONS.detach, &operands);
        let detach = self.tree.set(slot, copy);
        self.when(is_userdata, detach)
    }

    fn read(&mut self, part: Part<'_, 'a>) -> NodeId {
        match part {
            Part::Held(slot) => self.tree.get(slot),
            Part::Late(part) => self.value(part),
        }
    }

    /// Whether no call can change it.
    fn is_settled(&self, part: Part<'_, 'a>) -> bool {
        match part {
            Part::Late(&Expression { kind: Kind::Variable(variable), .. }) => {
                matches!(variable, syntax::Variable::Local(id) if !self.local(id).is_captured)
            }
            _ => true,
        }
    }

    /// As in PUC Lua, a local is read at the store, unless the same statement assigns it. So is an upvalue
    /// whose field is assigned.
    fn parts<'e>(
        &mut self,
        nodes: &mut Vec<NodeId>,
        target: &'e Expression<'a>,
        targets: &[Expression<'a>],
    ) -> [Option<Part<'e, 'a>>; 2] {
        let (table, key) = match target.kind {
            Kind::Global { environment, .. } => (Some(environment), None),
            Kind::Index { table, key } => {
                (Some(table), Some(key).filter(|key| field_name(key).is_none()))
            }
            _ => (None, None),
        };
        [table, key].map(|part| {
            let is_late = match part?.kind {
                Kind::Variable(variable) => {
                    let is_assigned = targets
                        .iter()
                        .any(|it| matches!(it.kind, Kind::Variable(other) if other == variable));
                    !is_assigned
                        && (key.is_none() || matches!(variable, syntax::Variable::Local(_)))
                }
                kind => kind.is_literal(),
            };
            Some(if is_late {
                Part::Late(part?)
            } else {
                let value = self.value(part?);
                Part::Held(self.hold(nodes, value))
            })
        })
    }

    fn store(
        &mut self,
        target: &Expression<'a>,
        parts: [Option<Part<'_, 'a>>; 2],
        value: NodeId,
    ) -> NodeId {
        let (operation, table, name) = match target.kind {
            Kind::Global { environment, name } => {
                (&OPERATIONS.write_global, environment, Some(name))
            }
            Kind::Index { table, key } => (&OPERATIONS.write_field, table, field_name(key)),
            Kind::Variable(variable) => return self.tree.set(self.variable(variable), value),
            _ => unreachable!("the parser allows no other target"),
        };
        let mut operands: Vec<_> =
            parts.into_iter().flatten().map(|part| self.read(part)).collect();
        operands.push(value);
        self.name_access(target.at, table, Event::NewIndex);
        let tree = self.tree.at(span(target.at));
        match name {
            Some(name) => tree.named_operation(operation, name, &operands),
            None => tree.operation(&OPERATIONS.write_key, &operands),
        }
    }
}
