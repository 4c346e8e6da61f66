//! What each operation means.

use std::cmp::Ordering;
use std::fmt::Write;
use std::ops::{Add, Div, Mul, Rem, Sub};

use dashu_int::IBig;
use dashu_int::ops::BitTest;
use tuber::nodes::{Arithmetic, Comparison};

use super::super::syntax::{FAT_KEYS, Op};
use super::{Flow, Jump, Object, Oracle, Value, fail};

const MAX_INTEGER_BITS: usize = 4096;
const MAX_TEXT_BYTES: usize = 20_000;

impl Oracle<'_> {
    pub(super) fn text(&self, value: &Value) -> String {
        match value {
            Value::Null => "NULL".to_owned(),
            Value::Bool(value) => value.to_string(),
            Value::Int(value) => value.to_string(),
            Value::Float(value) => format!("{value:?}"),
            Value::Text(text) => text.to_string(),
            Value::Function(function) => self.functions[*function].code.name.clone(),
            Value::Object(_) | Value::Coroutine(_) => "[foreign object]".to_owned(),
            Value::Bytes(bytes) => format!("{bytes:?}"),
            Value::Tuple(values) => {
                format!("{:?}", values.iter().map(|it| self.text(it)).collect::<Vec<_>>())
            }
        }
    }

    pub(super) fn apply(&mut self, op: Op, operands: &[Value]) -> Flow {
        let refuse = || fail(&op.refusal());
        let value = match (op, operands) {
            (Op::List(op), _) => self.list_operation(op, operands).ok_or_else(refuse)??,
            (Op::Scalar(op), _) => self.scalar_operation(op, operands).ok_or_else(refuse)?,
            (Op::Table(op), _) => self.table_operation(op, operands).ok_or_else(refuse)?,
            (Op::Strand(op), _) => self.strand_operation(op, operands).ok_or_else(refuse)??,
            (
                Op::Arithmetic(Arithmetic::Add),
                [a @ Value::Text(_), b] | [a, b @ Value::Text(_)],
            ) => Value::Text((self.text(a) + &self.text(b)).into()),
            (Op::Arithmetic(Arithmetic::FloorDivide), [a, b]) => {
                floor_divide(a, b).ok_or_else(refuse)?
            }
            (Op::Arithmetic(operation), [Value::Int(a), Value::Int(b)]) => {
                if *b == IBig::ZERO
                    && matches!(
                        operation,
                        Arithmetic::Divide | Arithmetic::Remainder | Arithmetic::FloorModulo
                    )
                {
                    return Err(refuse());
                }
                Value::Int(calculate(operation, a.clone(), b.clone()))
            }
            (Op::Arithmetic(operation), [a, b]) => Value::Float(calculate(
                operation,
                float(a).ok_or_else(refuse)?,
                float(b).ok_or_else(refuse)?,
            )),
            (Op::Compare(comparison), [a, b]) => {
                Value::Bool(compare(comparison, a, b).ok_or_else(refuse)?)
            }
            (Op::Not, [value]) => Value::Bool(!value.is_truthy()),
            (Op::IsInteger, [value]) => Value::Bool(matches!(value, Value::Int(_))),
            (Op::IsNull, [value]) => Value::Bool(*value == Value::Null),
            (Op::Has(name), [value]) => Value::Bool(
                matches!(value, Value::Object(it) if self.property(*it, name).is_some()),
            ),
            (Op::New, []) => self.new_object(None),
            (Op::Field(name), [Value::Object(object)]) => {
                self.property(*object, name).ok_or_else(refuse)?
            }
            (Op::Key, [Value::Object(object), key]) => {
                self.property(*object, &self.text(key)).ok_or_else(refuse)?
            }
            (Op::SetField(name), [Value::Object(object), value]) => {
                self.store(*object, name.to_owned(), value)
            }
            (Op::SetKey, [Value::Object(object), key, value]) => {
                self.store(*object, self.text(key), value)
            }
            (Op::Remove(name), [Value::Object(object)]) => {
                self.objects[*object].properties.remove(name);
                Value::Null
            }
            (Op::HasKey, [Value::Object(object), key]) => {
                Value::Bool(self.property(*object, &self.text(key)).is_some())
            }
            (Op::RemoveKey, [Value::Object(object), key]) => {
                let key = self.text(key);
                self.objects[*object].properties.remove(&key).map_or(Value::Null, |it| it.1)
            }
            (Op::Keys, [Value::Object(object)]) => self.keys(*object),
            (Op::Length, [Value::Object(object)]) => {
                Value::Int(self.objects[*object].properties.len().into())
            }
            (Op::Fatten, [Value::Object(object)]) => {
                self.fuel = self.fuel.saturating_sub(10 * FAT_KEYS);
                (0..FAT_KEYS).for_each(|key| {
                    _ = self.store(*object, format!("k{key}"), &Value::Int(key.into()))
                });
                Value::Null
            }
            (Op::Reenter, [Value::Function(function), arguments @ ..]) => {
                self.in_rust(|this| this.call(*function, arguments.to_vec()))?
            }
            (Op::Call, [Value::Function(function), arguments @ ..]) => {
                self.call(*function, arguments.to_vec())?
            }
            (Op::Construct, [Value::Function(function), Value::Object(class), arguments @ ..]) => {
                let instance = self.new_object(Some(*class));
                self.call(*function, [&[instance], arguments].concat())?
            }
            (Op::Invoke(name), [receiver @ Value::Object(object), arguments @ ..]) => {
                let inherited = || self.property(self.objects[*object].class?, name);
                let Some(Value::Function(method)) = self.property(*object, name).or_else(inherited)
                else {
                    return Err(refuse());
                };
                self.call(method, [arguments, std::slice::from_ref(receiver)].concat())?
            }
            (Op::Print, [value]) => {
                let text = if let Value::Object(_) = value {
                    "Object".to_owned()
                } else {
                    self.text(value)
                };
                self.print(&text);
                value.clone()
            }
            (Op::Revise(index), []) => {
                self.fuel = self.fuel.saturating_sub(5000);
                self.revise(index)
            }
            (Op::Meddle(_), []) => {
                self.fuel = self.fuel.saturating_sub(10_000);
                Value::Null
            }
            (Op::ReadFrames, []) => Value::Null,
            (Op::PrintFrames, []) => self.print_frames(),
            (Op::Poke(depth), []) => self.poke(depth),
            _ => return Err(refuse()),
        };
        match &value {
            Value::Int(integer) if integer.bit_len() > MAX_INTEGER_BITS => Err(Jump::GiveUp),
            Value::Text(text) if text.len() > MAX_TEXT_BYTES => Err(Jump::GiveUp),
            _ => Ok(value),
        }
    }

    pub(super) fn new_object(&mut self, class: Option<usize>) -> Value {
        self.objects.push(Object { class, ..Object::default() });
        Value::Object(self.objects.len() - 1)
    }

    fn property(&self, object: usize, key: &str) -> Option<Value> {
        self.objects[object].properties.get(key).map(|it| it.1.clone())
    }

    fn store(&mut self, object: usize, key: String, value: &Value) -> Value {
        let Object { properties, added, .. } = &mut self.objects[object];
        properties.entry(key).or_insert((*added, Value::Null)).1 = value.clone();
        *added += 1;
        value.clone()
    }

    fn keys(&mut self, object: usize) -> Value {
        let ranked = self.objects[object].properties.iter().map(|(key, &(age, _))| {
            let integer = key.parse::<i64>().ok().filter(|it| (-1 << 62..1 << 62).contains(it));
            (integer.ok_or(age), Value::Text(key.as_str().into()))
        });
        let mut ranked: Vec<_> = ranked.collect();
        ranked.sort_by_key(|it| it.0);
        self.fuel = self.fuel.saturating_sub(4 * ranked.len());
        let array = self.new_object(None);
        for (index, (_, key)) in ranked.iter().enumerate() {
            self.store(self.objects.len() - 1, index.to_string(), key);
        }
        array
    }

    pub(super) fn print(&mut self, line: &str) {
        self.fuel = self.fuel.saturating_sub(line.len() / 8);
        _ = writeln!(self.output, "{line}");
    }

    /// Leaves out nulls, since a captured local is one before it is assigned.
    fn print_frames(&mut self) -> Value {
        for frame in self.frames.clone().iter().rev() {
            let mut line = format!("Frame: root {}", frame.code.name);
            for (name, &variable) in
                frame.code.variables.iter().zip(&frame.variables).skip(frame.code.captures)
            {
                if let Some(value) =
                    self.variables[variable].as_ref().filter(|it| **it != Value::Null)
                {
                    _ = write!(line, ", {name}={}", self.text(value));
                }
            }
            self.print(&line);
        }
        Value::Null
    }

    fn poke(&mut self, depth: usize) -> Value {
        if let Some(frame) = self.frames.iter().rev().nth(depth)
            && let Some(slot) = frame.code.variables.iter().position(|name| name == "hello")
            && slot >= frame.code.captures
        {
            self.variables[frame.variables[slot]] = Some(Value::Text("world".into()));
        }
        Value::Null
    }
}

fn calculate<T>(operation: Arithmetic, a: T, b: T) -> T
where
    T: Clone
        + Add<Output = T>
        + Sub<Output = T>
        + Mul<Output = T>
        + Div<Output = T>
        + Rem<Output = T>,
{
    match operation {
        Arithmetic::Add => a + b,
        Arithmetic::Subtract => a - b,
        Arithmetic::Multiply => a * b,
        Arithmetic::Divide => a / b,
        // Exact only for integers, which is all that it is generated for.
        Arithmetic::FloorModulo => (a % b.clone() + b.clone()) % b,
        _ => a % b,
    }
}

fn floor_divide(a: &Value, b: &Value) -> Option<Value> {
    let (Value::Int(a), Value::Int(b)) = (a, b) else {
        return Some(Value::Float((float(a)? / float(b)?).floor()));
    };
    let rest =
        (*b != IBig::ZERO).then(|| calculate(Arithmetic::FloorModulo, a.clone(), b.clone()))?;
    Some(Value::Int((a - rest) / b))
}

fn float(value: &Value) -> Option<f64> {
    match value {
        Value::Int(integer) => Some(integer.to_f64().value()),
        Value::Float(float) => Some(*float),
        _ => None,
    }
}

pub(super) fn compare(comparison: Comparison, a: &Value, b: &Value) -> Option<bool> {
    let is_equality = matches!(comparison, Comparison::Equal | Comparison::NotEqual);
    let order = match (a, b) {
        (Value::Int(a), Value::Int(b)) => Some(a.cmp(b)),
        _ if let Some((a, b)) = float(a).zip(float(b)) => a.partial_cmp(&b),
        _ if is_equality => (a == b).then_some(Ordering::Equal),
        _ => return None,
    };
    Some(match comparison {
        Comparison::Equal => order.is_some_and(Ordering::is_eq),
        Comparison::NotEqual => !order.is_some_and(Ordering::is_eq),
        Comparison::Less => order.is_some_and(Ordering::is_lt),
        Comparison::LessOrEqual => order.is_some_and(Ordering::is_le),
        Comparison::Greater => order.is_some_and(Ordering::is_gt),
        Comparison::GreaterOrEqual => order.is_some_and(Ordering::is_ge),
    })
}
