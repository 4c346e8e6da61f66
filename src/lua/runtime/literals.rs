//! The literal fields of a large table constructor, packed into bytes.
//!
//! A node and an inline cache for each field would take many times the memory of the data, for code that mostly
//! runs once. So one operation stores a whole *run* of fields. The bytes are never stored outside the process.

use foldhash::fast::RandomState;
use indexmap::IndexSet;
use tuber::{Context, Error, Value};

use super::value::key_to_store;
use crate::lua::text::number::Number;

const FALSE: u8 = 0;
const TRUE: u8 = 1;
/// Eight bytes follow each of these two.
const INT: u8 = 2;
const FLOAT: u8 = 3;
/// Its index among the run's strings follows, in one byte.
const STRING: u8 = 4;
/// Fields follow, up to an `END`.
const TABLE: u8 = 5;
const END: u8 = 6;
/// Makes one field of the last two, its key and its value. Any other field is positional.
const KEYED: u8 = 7;

/// Packs a run. A key is a literal, and a value may also be a table.
#[derive(Default)]
pub(crate) struct Packer<'s> {
    pub(crate) bytes: Vec<u8>,
    /// They are constants of the function, so that a later run need not intern them again.
    pub(crate) strings: IndexSet<&'s [u8], RandomState>,
}

impl<'s> Packer<'s> {
    /// An index must fit a byte, and machine code must be able to make their list.
    pub(crate) const MAX_STRINGS: usize = 250;

    pub(crate) fn bool(&mut self, value: bool) {
        self.bytes.push(if value { TRUE } else { FALSE });
    }

    pub(crate) fn number(&mut self, number: Number) {
        let (tag, bytes) = match number {
            Number::Int(int) => (INT, int.to_ne_bytes()),
            Number::Float(float) => (FLOAT, float.to_ne_bytes()),
        };
        self.bytes.push(tag);
        self.bytes.extend(bytes);
    }

    pub(crate) fn string(&mut self, text: &'s [u8]) {
        let index = u8::try_from(self.strings.insert_full(text).0).expect("a run ends before that");
        self.bytes.extend([STRING, index]);
    }

    pub(crate) fn table(&mut self, fields: impl FnOnce(&mut Self)) {
        self.bytes.push(TABLE);
        fields(self);
        self.bytes.push(END);
    }

    /// Comes after a field's key and value.
    pub(crate) fn keyed(&mut self) {
        self.bytes.push(KEYED);
    }
}

/// Stores a run in a table that has `stored` positional fields so far.
pub(crate) fn fill<'a>(
    cx: &mut Context<'a>,
    [table, stored, bytes, strings]: [Value<'a>; 4],
) -> Result<Value<'a>, Error> {
    let bytes = cx.bytes(bytes)?.unwrap_or_default();
    cx.burn_fuel(bytes.len() / size_of::<i64>())?;
    let mut fields = Unpacker {
        strings: strings.as_list(),
        keyed: Vec::new(),
        positional: Vec::with_capacity(bytes.len() / 2),
    };
    fields.read(cx, bytes)?;
    for (key, value) in fields.keyed {
        cx.set_named([table, key, value])?;
    }
    cx.set_elements(table, stored.as_int().unwrap_or(0) as usize, &fields.positional)?;
    Ok(Value::NULL)
}

struct Unpacker<'u, 'a> {
    strings: &'u [Value<'a>],
    /// The fields of the unfinished tables, the innermost last.
    keyed: Vec<(Value<'a>, Value<'a>)>,
    positional: Vec<Value<'a>>,
}

impl<'a> Unpacker<'_, 'a> {
    /// Reads the fields of one table, and returns the bytes after them.
    fn read<'b>(&mut self, cx: &mut Context<'a>, mut bytes: &'b [u8]) -> Result<&'b [u8], Error> {
        loop {
            let value;
            (value, bytes) = match *bytes {
                [] => return Ok(bytes),
                [END, ref rest @ ..] => return Ok(rest),
                [KEYED, ref rest @ ..] => {
                    let [value, key] =
                        [(); 2].map(|()| self.positional.pop().expect("they came first"));
                    self.keyed.push((key_to_store(cx, key)?, value));
                    bytes = rest;
                    continue;
                }
                [INT, ref rest @ ..] if let Some((&int, rest)) = rest.split_first_chunk() => {
                    (cx.int(i64::from_ne_bytes(int)), rest)
                }
                [FLOAT, ref rest @ ..] if let Some((&float, rest)) = rest.split_first_chunk() => {
                    (cx.float(f64::from_ne_bytes(float)), rest)
                }
                [STRING, index, ref rest @ ..] => (self.strings[usize::from(index)], rest),
                [TABLE, ref rest @ ..] => self.table(cx, rest)?,
                [tag, ref rest @ ..] => ((tag == TRUE).into(), rest),
            };
            self.positional.push(value);
        }
    }

    #[inline(never)]
    fn table<'b>(
        &mut self,
        cx: &mut Context<'a>,
        bytes: &'b [u8],
    ) -> Result<(Value<'a>, &'b [u8]), Error> {
        let (keyed, positional) = (self.keyed.len(), self.positional.len());
        let rest = tuber::nodes::with_stack(|| self.read(cx, bytes))?;
        let table = cx.new_record(&self.keyed[keyed..])?;
        cx.set_elements(table, 0, &self.positional[positional..])?;
        self.keyed.truncate(keyed);
        self.positional.truncate(positional);
        Ok((table, rest))
    }
}
