//! Table constructors.

use tuber::nodes::{NodeId, Variable};

use super::expressions::{Use, field_name};
use super::translator::{Translator, span};
use crate::lua::operations::OPERATIONS;
use crate::lua::syntax::{Expression, ExpressionKind, Field, Range};
use crate::lua::text::number::Number;

/// How many positional values are stored at once. A keyed field that is among them is stored before them,
/// which a program can tell if its key is an integer. So this is the number that PUC Lua has.
const BATCH: usize = 50;

impl<'a> Translator<'_, 'a> {
    pub(super) fn table(&mut self, fields: &[Field<'a>], at: Range) -> NodeId {
        let is_data = self.is_data(fields);
        let is_positional = |field: &Field<'a>| matches!(field, Field::Positional(_));
        let end = fields.iter().rposition(is_positional).map_or(0, |last| last + 1);
        let at_once = !is_data && end <= BATCH && fields.iter().all(spares_sequence);
        let (first, rest) = fields.split_at(if at_once { end } else { 0 });
        let ends_open =
            matches!(fields.last(), Some(Field::Positional(last)) if self.is_open(last));
        let mut nodes = Vec::new();
        let values = self.values_in_order(&mut nodes, first, rest.is_empty());
        let (mut elements, mut keyed) = (Vec::new(), Vec::new());
        for (field, value) in first.iter().zip(values) {
            match *field {
                Field::Positional(_) => elements.push(value),
                Field::Keyed { key, at, .. } => keyed.push((key, value, at)),
            }
        }
        self.tree.at(span(at));
        let table = if first.is_empty() {
            self.tree.operation(&OPERATIONS.new_table, &[])
        } else if ends_open {
            let list = self.list_of(&elements, true);
            self.tree.operation(&OPERATIONS.new_sequence_of_list, &[list])
        } else {
            self.tree.operation(&OPERATIONS.new_sequence, &elements)
        };
        if keyed.is_empty() && rest.is_empty() {
            return table;
        }
        let table = self.hold(&mut nodes, table);
        for (key, value, at) in keyed {
            nodes.push(self.keyed_field(table, key, |_| value, at));
        }
        let (mut rest, mut stored) = (rest, 0);
        while !rest.is_empty() {
            stored += self.scoped(|this| match is_data {
                true => this.data_fields(&mut nodes, table, &mut rest, stored, at),
                false => this.batch(&mut nodes, table, &mut rest, (stored, ends_open), at),
            });
        }
        nodes.push(self.tree.get(table));
        self.tree.block(&nodes)
    }

    /// For fields whose keyed values are stored after the positional ones. Those that would then be evaluated out of
    /// order are held.
    fn values_in_order(
        &mut self,
        nodes: &mut Vec<NodeId>,
        fields: &[Field<'a>],
        are_last: bool,
    ) -> Vec<NodeId> {
        let last_held = fields.iter().rposition(
            |field| matches!(field, Field::Keyed { value, .. } if !value.kind.is_literal()),
        );
        let translate = |(index, field): (usize, &Field<'a>)| {
            let (Field::Positional(value) | &Field::Keyed { value, .. }) = field;
            let is_last = are_last && index + 1 == fields.len();
            let node = self.expression(value, if is_last { Use::List } else { Use::Value });
            if Some(index) > last_held || value.kind.is_literal() {
                return node;
            }
            let slot = self.hold(nodes, node);
            self.tree.get(slot)
        };
        fields.iter().enumerate().map(translate).collect()
    }

    /// Takes fields up to one batch of positional values, and returns how many of those there were.
    pub(super) fn batch(
        &mut self,
        nodes: &mut Vec<NodeId>,
        table: Variable,
        fields: &mut &[Field<'a>],
        (stored, ends_open): (usize, bool),
        at: Range,
    ) -> usize {
        let mut pending = Vec::new();
        while pending.len() < BATCH
            && let Some(field) = fields.split_off_first()
        {
            match field {
                Field::Positional(value) => {
                    let mut value = self
                        .expression(value, if fields.is_empty() { Use::List } else { Use::Value });
                    // It must be evaluated before a keyed field that follows, and stored after it.
                    if fields.iter().take(BATCH).any(|field| matches!(field, Field::Keyed { .. })) {
                        let slot = self.hold(nodes, value);
                        value = self.tree.get(slot);
                    }
                    pending.push(value);
                }
                Field::Keyed { key, value, at } => {
                    nodes.push(self.keyed_field(table, key, |this| this.value(value), *at))
                }
            }
        }
        if !pending.is_empty() {
            self.tree.at(span(at));
            let operands = [
                self.tree.get(table),
                self.tree.int(stored as i64),
                self.list_of(&pending, ends_open && fields.is_empty()),
            ];
            nodes.push(self.tree.operation(&OPERATIONS.append_list, &operands));
        }
        pending.len()
    }

    fn keyed_field(
        &mut self,
        table: Variable,
        key: &Expression<'a>,
        value: impl FnOnce(&mut Self) -> NodeId,
        at: Range,
    ) -> NodeId {
        let table = self.tree.get(table);
        if let Some(name) = field_name(key) {
            let operands = [table, value(self)];
            return self.tree.at(span(at)).named_operation(
                &OPERATIONS.write_field,
                name,
                &operands,
            );
        }
        let operands = [table, self.value(key), value(self)];
        self.tree.at(span(at)).operation(&OPERATIONS.write_key, &operands)
    }
}

/// Whether it is positional, or has a key that no positional field can have.
fn spares_sequence(field: &Field<'_>) -> bool {
    let Field::Keyed { key, .. } = field else { return true };
    matches!(key.kind, ExpressionKind::String(_) | ExpressionKind::Number(Number::Int(..=0)))
}
