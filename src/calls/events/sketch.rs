//! Values as guards see them, in words for the program's author.

use std::fmt;

use crate::calls::{Case, Target, TargetId};
use crate::diagnostics::shortened;
use crate::heap::{CodeRef, Heap, Kind, Kinds, ShapeId, Word};
use crate::nodes::{Step, Temp, Test};

const MAX_KEYS: usize = 24;
const MAX_NAME_BYTES: usize = 100;

/// What the runtime tells a value from others by: its kind, a function's code, an object's layout. It holds no
/// value. It displays as `string`, as a function's name, or as an object's keys in their order, `{x, y}`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Sketch {
    kind: Kind,
    noun: &'static str,
    /// A function's name, or an object's keys.
    detail: Option<Box<str>>,
    function: Option<TargetId>,
}

impl Sketch {
    /// The value's kind.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// That kind in a word. With [table conventions](crate::Context::use_table_conventions) an object is a
    /// `table`, and null is `nil`.
    pub fn noun(&self) -> &str {
        self.noun
    }

    /// The target of a function, if it is about one function.
    pub fn function(&self) -> Option<TargetId> {
        self.function
    }

    /// Whether it is about one function or one layout, and not about all values of its kind.
    pub fn is_specific(&self) -> bool {
        self.detail.is_some()
    }

    pub(crate) fn of(heap: &Heap, value: Word) -> Self {
        match (value.as_object(), value.as_function()) {
            (Some(object), _) => Self::of_shape(heap, object.shape()),
            (_, Some(function)) => Self::of_code(function.code()),
            _ => Self::of_kind(heap, value.kind()),
        }
    }

    pub(crate) fn of_kind(heap: &Heap, kind: Kind) -> Self {
        let has_tables = heap.conventions.null_is_absent;
        let noun = match kind {
            Kind::Null if has_tables => "nil",
            Kind::Null => "null",
            Kind::Bool => "boolean",
            Kind::Int => "integer",
            Kind::BigInt => "large integer",
            Kind::Float => "float",
            Kind::String => "string",
            Kind::Function => "function",
            Kind::UndefinedFunction => "undefined function",
            Kind::Object if has_tables => "table",
            Kind::Object => "object",
            Kind::Foreign => "host value",
            Kind::Tuple => "list of values",
            Kind::Coroutine => "coroutine",
        };
        Self { kind, noun, detail: None, function: None }
    }

    /// `None` unless the set is one kind, as a user counts them.
    pub(crate) fn of_kinds(heap: &Heap, kinds: Kinds) -> Option<Self> {
        let is_integer = kinds.contains(Kind::Int) && kinds.is_within(Kinds::INTEGER);
        let kind = if is_integer { Some(Kind::Int) } else { kinds.only() };
        kind.map(|kind| Self::of_kind(heap, kind))
    }

    pub(crate) fn of_code(code: CodeRef) -> Self {
        let target = Target::of(code);
        let name = shortened(target.callee.root.name(), MAX_NAME_BYTES).into();
        Self {
            kind: Kind::Function,
            noun: "function",
            detail: Some(name),
            function: Some(target.id),
        }
    }

    pub(crate) fn of_shape(heap: &Heap, shape: ShapeId) -> Self {
        let class = if heap.conventions.null_is_absent { "<metatable>" } else { "<class>" };
        let keys: Vec<_> = heap.shapes.properties(shape).map(|(key, _)| key).collect();
        let name = |key: &Word| match (key.as_string(), key.as_bool()) {
            (Some(text), _) => text.prefix(MAX_NAME_BYTES),
            (_, Some(bool)) => format!("[{bool}]"),
            _ => class.into(),
        };
        let mut names: Vec<_> = keys.iter().rev().take(MAX_KEYS).map(name).collect();
        if keys.len() > MAX_KEYS || heap.shapes.is_sealed(shape) {
            names.push("…".into());
        }
        let detail = Some(format!("{{{}}}", names.join(", ")).into());
        Self { detail, ..Self::of_kind(heap, Kind::Object) }
    }

    /// What passes the test, if that can be said.
    pub(crate) fn of_test(heap: &Heap, test: Test) -> Option<Self> {
        match test {
            Test::Kinds(kinds) => Self::of_kinds(heap, kinds),
            Test::Shape(shape) => Some(Self::of_shape(heap, shape)),
            Test::Code(code) => Some(Self::of_code(code)),
            _ => None,
        }
    }

    /// What the case accepts as this operand, unless it takes several kinds.
    pub(crate) fn of_operand(heap: &Heap, case: &Case, operand: Temp) -> Option<Self> {
        if let Some(value) = case.pinned(operand) {
            return Some(Self::of(heap, value));
        }
        let guarded = case.recipe.steps.iter().filter_map(|step| match *step {
            Step::Guard(test, [own, _], true) if own == operand => Self::of_test(heap, test),
            _ => None,
        });
        guarded.max_by_key(Self::is_specific)
    }

    /// As a part of a sentence, such as `an integer`.
    pub(crate) fn phrase(&self) -> String {
        let noun = self.noun;
        let article = if noun.starts_with(['i', 'o', 'u']) { "an" } else { "a" };
        match (self.kind, &self.detail) {
            (Kind::Null, _) => noun.to_owned(),
            (Kind::Function, Some(name)) => format!("the function `{name}`"),
            (_, Some(keys)) => format!("{article} {noun} `{keys}`"),
            (_, None) => format!("{article} {noun}"),
        }
    }
}

impl fmt::Display for Sketch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.detail.as_deref().unwrap_or(self.noun))
    }
}
