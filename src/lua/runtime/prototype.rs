//! What messages, `debug` and `string.dump` know of a Lua function.

use std::ops::Range;
use std::sync::Arc;

use tuber::{Source, Span};

use super::fault::Blame;

/// The longest name of a chunk that a message shows.
const MAX_SHORT_NAME: usize = 59;

/// One piece of source that was loaded.
pub(crate) struct Chunk {
    /// With `@` before a file's path, and `=` before any other name. Otherwise it is the text.
    pub(crate) name: Vec<u8>,
    /// The text, with `?` for each byte that is not UTF-8, so that the offsets agree.
    pub(crate) source: Source,
    /// The bytes, if the text differs from them.
    bytes: Option<Box<[u8]>>,
    /// Whether its lines and the names of its variables are withheld.
    pub(crate) is_stripped: bool,
}

impl Chunk {
    /// `bytes` have no line end but `\n`.
    pub(crate) fn new(name: &[u8], bytes: &[u8], is_stripped: bool) -> Self {
        let mut text = String::with_capacity(bytes.len());
        for piece in bytes.utf8_chunks() {
            text.push_str(piece.valid());
            text.extend(piece.invalid().iter().map(|_| '?'));
        }
        let shown = name.strip_prefix(b"@").map_or_else(|| short_name(name), <[u8]>::to_vec);
        let source = Source::new(String::from_utf8_lossy(&shown), text);
        let bytes = (source.text().as_bytes() != bytes).then(|| bytes.into());
        Self { name: name.to_vec(), source, bytes, is_stripped }
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        self.bytes.as_deref().unwrap_or(self.source.text().as_bytes())
    }

    pub(crate) fn line_at(&self, offset: usize) -> Option<usize> {
        (!self.is_stripped).then(|| self.source.location(Span::new(offset, offset)).line())
    }
}

/// The name of a chunk as messages show it.
pub(crate) fn short_name(name: &[u8]) -> Vec<u8> {
    let name = &name[..memchr::memchr(0, name).unwrap_or(name.len())];
    match name {
        [b'=', rest @ ..] => rest[..rest.len().min(MAX_SHORT_NAME)].to_vec(),
        [b'@', path @ ..] if path.len() <= MAX_SHORT_NAME => path.to_vec(),
        [b'@', path @ ..] => [b"...", &path[path.len() + 3 - MAX_SHORT_NAME..]].concat(),
        text => {
            let room = MAX_SHORT_NAME - r#"[string "..."]"#.len();
            let line = &text[..memchr::memchr(b'\n', text).unwrap_or(text.len()).min(room)];
            let dots: &[u8] =
                if line.len() == text.len() && text.len() < room { b"" } else { b"..." };
            [b"[string \"", line, dots, b"\"]"].concat()
        }
    }
}

/// Attached to the root of each Lua function.
pub(crate) struct Prototype {
    pub(crate) chunk: Arc<Chunk>,
    /// Both are 0 for a whole chunk.
    pub(crate) lines: [u32; 2],
    pub(crate) parameters: usize,
    /// The slot of its extra arguments, if it takes them.
    pub(crate) varargs: Option<usize>,
    pub(crate) upvalues: Vec<Box<str>>,
    /// In the order in which they come into scope.
    pub(crate) locals: Vec<LocalInfo>,
    /// Where its statements start, and where it ends.
    pub(crate) active: Vec<u32>,
    pub(crate) names: Names,
    pub(crate) definition: Definition,
}

pub(crate) struct LocalInfo {
    pub(crate) name: Box<str>,
    pub(crate) scope: Range<usize>,
    pub(crate) slot: usize,
}

/// How to write the function down apart from its chunk.
pub(crate) struct Definition {
    /// From its parameters through `end`.
    pub(crate) text: Range<usize>,
    pub(crate) is_method: bool,
    /// Declares the constants of enclosing functions that it uses.
    pub(crate) constants: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum NameKind {
    Global,
    Local,
    Upvalue,
    Field,
    Method,
    Constant,
    Metamethod,
    Iterator,
    Hook,
}

impl NameKind {
    pub(crate) fn word(self) -> &'static str {
        match self {
            Self::Global => "global",
            Self::Local => "local",
            Self::Upvalue => "upvalue",
            Self::Field => "field",
            Self::Method => "method",
            Self::Constant => "constant",
            Self::Metamethod => "metamethod",
            Self::Iterator => "for iterator",
            Self::Hook => "hook",
        }
    }
}

/// How the source names a value.
pub(crate) type Name<'n> = (NameKind, &'n [u8]);

/// The names of the operands and callees of a function's operations, by the spans of those.
#[derive(Default)]
pub(crate) struct Names {
    rows: Vec<Row>,
    text: Vec<u8>,
}

struct Row {
    key: Key,
    kind: NameKind,
    text: Range<u32>,
}

type Key = (u32, u32, u8);

fn key(at: Span, blame: Blame) -> Option<Key> {
    let role = match blame {
        Blame::Nothing => return None,
        Blame::Operand(index) => index,
        Blame::Callee => u8::MAX,
    };
    Some((at.start() as u32, at.end() as u32, role))
}

impl Names {
    pub(crate) fn add(&mut self, at: Span, blame: Blame, (kind, name): Name<'_>) {
        let Some(key) = key(at, blame) else { return };
        let start = self.text.len() as u32;
        // A constant can be used many times, so a long one would take quadratic space.
        self.text.extend_from_slice(&name[..name.len().min(200)]);
        self.rows.push(Row { key, kind, text: start..self.text.len() as u32 });
    }

    /// To be called between the last `add` and the first `find`.
    pub(crate) fn sort(&mut self) {
        self.rows.sort_by_key(|row| row.key);
    }

    pub(crate) fn find(&self, at: Span, blame: Blame) -> Option<Name<'_>> {
        let index = self.rows.binary_search_by_key(&key(at, blame)?, |row| row.key).ok()?;
        let Row { kind, text, .. } = &self.rows[index];
        Some((*kind, &self.text[text.start as usize..text.end as usize]))
    }
}
