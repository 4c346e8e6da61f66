//! Table constructors.

use tuber::nodes::{NodeId, Variable};

use super::expressions::{Use, field_name};
use super::translator::{Translator, span};
use crate::lua::operations::OPERATIONS;
use crate::lua::syntax::{Expression, ExpressionKind, Field, Range};

/// How many positional values are stored at once. A keyed field that is among them is stored before them,
/// which a program can tell if its key is an integer. So this is the number that PUC Lua has.
const BATCH: usize = 50;

impl<'a> Translator<'_, 'a> {
    pub(super) fn table(&mut self, fields: &[Field<'a>], at: Range) -> NodeId {
        let leading =
            fields.iter().take_while(|field| matches!(field, Field::Positional(_))).count();
        let is_named = |field: &Field<'a>| {
            matches!(
                field,
                Field::Keyed { key: Expression { kind: ExpressionKind::String(_), .. }, .. }
            )
        };
        let is_data = self.is_data(fields);
        let at_once = if !is_data && leading <= BATCH && fields[leading..].iter().all(is_named) {
            leading
        } else {
            0
        };
        let (first, rest) = fields.split_at(at_once);
        let ends_open =
            matches!(fields.last(), Some(Field::Positional(last)) if self.is_open(last));
        let mut elements = Vec::new();
        for (index, field) in first.iter().enumerate() {
            let Field::Positional(value) = field else { continue };
            elements.push(
                self.expression(
                    value,
                    if index + 1 == fields.len() { Use::List } else { Use::Value },
                ),
            );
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
        if rest.is_empty() {
            return table;
        }
        let mut nodes = Vec::new();
        let table = self.hold(&mut nodes, table);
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
                    nodes.push(self.keyed_field(table, key, value, *at))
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
        value: &Expression<'a>,
        at: Range,
    ) -> NodeId {
        let table = self.tree.get(table);
        if let Some(name) = field_name(key) {
            let operands = [table, self.value(value)];
            return self.tree.at(span(at)).named_operation(
                &OPERATIONS.write_field,
                name,
                &operands,
            );
        }
        let operands = [table, self.value(key), self.value(value)];
        self.tree.at(span(at)).operation(&OPERATIONS.write_key, &operands)
    }
}
