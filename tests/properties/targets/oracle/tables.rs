//! What the operations on tables mean. A table is a list of entries, and a cursor an index in that.

use super::super::syntax::TableOp;
use super::{Oracle, Value};

fn is_same_key(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Float(a), Value::Float(b)) => a.to_bits() == b.to_bits(),
        _ => a == b,
    }
}

fn place(entries: &[(Value, Value)], key: &Value) -> Option<usize> {
    entries.iter().position(|entry| is_same_key(&entry.0, key))
}

fn get(entries: &[(Value, Value)], key: &Value) -> Value {
    place(entries, key).map_or(Value::Null, |index| entries[index].1.clone())
}

impl Oracle<'_> {
    /// `None` if it does not take these operands.
    pub(super) fn table_operation(&mut self, op: TableOp, operands: &[Value]) -> Option<Value> {
        let first = usize::from(self.script.has_table_conventions);
        let int = |index: usize| Value::Int(index.into());
        if op == TableOp::Sequence {
            let table = self.new_object(None);
            self.objects.last_mut()?.entries = (first..).map(int).zip(operands.to_vec()).collect();
            return Some(table);
        }
        let [Value::Object(table), operands @ ..] = operands else { return None };
        let table = &mut self.objects[*table];
        let entries = &mut table.entries;
        self.fuel = self.fuel.saturating_sub(entries.len() / 16);
        Some(match (op, operands) {
            (TableOp::Get | TableOp::GetLasting, [key]) => get(entries, key),
            (TableOp::Put | TableOp::PutLasting, [key, value]) if *key != Value::Null => {
                match place(entries, key) {
                    Some(index) => entries[index].1 = value.clone(),
                    None => entries.push((key.clone(), value.clone())),
                }
                Value::Null
            }
            (TableOp::Border, []) => {
                int((first..).take_while(|&key| get(entries, &int(key)) != Value::Null).count())
            }
            (TableOp::Advance, [Value::Int(cursor)]) => (usize::try_from(cursor + 1).ok()?
                ..entries.len())
                .find(|&index| entries[index].1 != Value::Null)
                .map_or(Value::Null, int),
            (TableOp::KeyAt, [Value::Int(at)]) => entries[usize::try_from(at).ok()?].0.clone(),
            (TableOp::ValueAt, [Value::Int(at)]) => entries[usize::try_from(at).ok()?].1.clone(),
            (TableOp::CursorOf, [key]) => int(place(entries, key)?),
            (TableOp::SetClass, [class @ (Value::Object(_) | Value::Null)]) => {
                table.class = if let Value::Object(class) = class { Some(*class) } else { None };
                Value::Null
            }
            (TableOp::Class, []) => table.class.map_or(Value::Null, Value::Object),
            _ => return None,
        })
    }
}
