//! Table constructors that are mostly data, whose literal fields are [packed](crate::lua::runtime::literals).

use tuber::nodes::{NodeId, Variable};

use super::translator::{Translator, span};
use crate::lua::operations::OPERATIONS;
use crate::lua::runtime::literals::Packer;
use crate::lua::syntax::{Expression, ExpressionKind as Kind, Field, Range};
use crate::lua::text::number::Number;

/// Machine code makes tables much faster from nodes. So only a function with more source than this has constructors
/// packed, and not in its loops.
const LONG_FUNCTION_BYTES: u32 = 16 << 10;
/// A constructor with no more literals than this is packed only as a part of another.
const SMALL: usize = 128;
/// A run ends beyond this, so that the guest can be stopped and its garbage collected.
const RUN_BYTES: usize = 16 << 10;

/// How many literals and tables the field has, if it has only those and at most `most`.
fn weight(field: &Field<'_>, most: usize) -> Option<usize> {
    let (keys, value) = match field {
        Field::Positional(value) => (0, value),
        Field::Keyed { key, value, .. } => (is_packable(key).then_some(1)?, *value),
    };
    let own = Some(keys + 1).filter(|&own| own <= most)?;
    match value.kind {
        Kind::Table(fields) if fields.len() <= most && has_free_order(fields) => {
            fields.iter().try_fold(own, |sum, field| Some(sum + weight(field, most - sum)?))
        }
        _ => is_packable(value).then_some(own),
    }
}

/// Nil would make a gap in a sequence, and an error as a key. So would NaN there.
fn is_packable(value: &Expression<'_>) -> bool {
    match value.kind {
        Kind::Number(Number::Float(float)) => !float.is_nan(),
        kind => matches!(kind, Kind::Bool(_) | Kind::Number(_) | Kind::String(_)),
    }
}

/// Whether no program can tell when its positional fields are stored: they leave no gaps, and no key is among them.
fn has_free_order(fields: &[Field<'_>]) -> bool {
    let allows_sequence = |field: &Field<'_>| match field {
        Field::Positional(value) => {
            is_packable(value) || matches!(value.kind, Kind::Table(_) | Kind::Function(_))
        }
        Field::Keyed { key, .. } => matches!(key.kind, Kind::String(_)),
    };
    fields.iter().all(allows_sequence) || fields.iter().all(|it| matches!(it, Field::Keyed { .. }))
}

fn pack<'a>(packer: &mut Packer<'a>, field: &Field<'a>) {
    match field {
        Field::Positional(value) => pack_value(packer, value),
        Field::Keyed { key, value, .. } => {
            [key, value].into_iter().for_each(|it| pack_value(packer, it));
            packer.keyed();
        }
    }
}

fn pack_value<'a>(packer: &mut Packer<'a>, value: &Expression<'a>) {
    match value.kind {
        Kind::Bool(value) => packer.bool(value),
        Kind::Number(number) => packer.number(number),
        Kind::String(text) => packer.string(text),
        Kind::Table(fields) => packer.table(|it| fields.iter().for_each(|field| pack(it, field))),
        _ => unreachable!("the field has a weight"),
    }
}

impl<'a> Translator<'_, 'a> {
    pub(super) fn is_data(&self, fields: &[Field<'_>]) -> bool {
        let Range { start, end } = self.function.range;
        let mut sums = fields.iter().scan(0, |sum, field| {
            *sum += weight(field, SMALL).unwrap_or(0);
            Some(*sum)
        });
        end - start > LONG_FUNCTION_BYTES
            && self.loops.is_empty()
            && sums.any(|sum| sum > SMALL)
            && has_free_order(fields)
    }

    /// Takes a run of literal fields, or else one other field. Returns how many of those were positional.
    pub(super) fn data_fields(
        &mut self,
        nodes: &mut Vec<NodeId>,
        table: Variable,
        fields: &mut &[Field<'a>],
        stored: usize,
        at: Range,
    ) -> usize {
        let (mut packer, mut positional) = (Packer::default(), 0);
        while packer.strings.len() + SMALL <= Packer::MAX_STRINGS
            && packer.bytes.len() < RUN_BYTES
            && let [field, rest @ ..] = *fields
            && weight(field, SMALL).is_some()
        {
            pack(&mut packer, field);
            positional += usize::from(matches!(field, Field::Positional(_)));
            *fields = rest;
        }
        if packer.bytes.is_empty() {
            let mut one = fields.split_off(..1).expect("a field is left");
            return self.batch(nodes, table, &mut one, (stored, false), at);
        }
        let tree = self.tree.at(span(at));
        let strings: Vec<_> = packer.strings.iter().map(|text| tree.byte_string(text)).collect();
        let operands = [
            tree.get(table),
            tree.int(stored as i64),
            tree.byte_string(&packer.bytes),
            self.list_of(&strings, false),
        ];
        nodes.push(self.tree.operation(&OPERATIONS.fill, &operands));
        positional
    }
}
