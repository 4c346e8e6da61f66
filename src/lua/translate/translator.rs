//! The state of one function's translation.

use std::sync::Arc;

use tuber::nodes::{Label, NodeId, Operation, RootBuilder, Variable};
use tuber::{Error, Span};

use crate::lua::runtime::builtin::Builtin;
use crate::lua::runtime::event::Event;
use crate::lua::runtime::fault::Blame;
use crate::lua::runtime::prototype::{Chunk, LocalInfo, Name, NameKind, Names};
use crate::lua::syntax::{self, Expression, ExpressionKind, Function, LocalId, Range};
use crate::lua::text::number::Number;

/// What all the functions of a chunk share.
#[derive(Clone)]
pub(crate) struct Unit<'a> {
    pub(crate) chunk: Arc<Chunk>,
    pub(crate) has_hooks: bool,
    pub(crate) prelude: Option<Prelude<'a>>,
}

/// For a part of the standard library that is written in Lua. Its functions are builtins, and the globals
/// that it calls are operations, or else one of these forms:
///
/// | Form | Gives |
/// |---|---|
/// | `values(...)` | Its arguments |
/// | `pack(...)` | One value, which is the list of its arguments |
/// | `spread(list)` | The values of such a list |
/// | `try(body, handler)` | The values of `body`, or if that fails those of `handler` |
/// | `caught()` | The error, in such a handler |
#[derive(Clone, Copy)]
pub(crate) struct Prelude<'a> {
    /// The flag says that its one operand is the list of its arguments.
    pub(crate) intrinsic: fn(&str, bool) -> Option<Operation>,
    pub(crate) builtin: fn(Declared<'_>) -> Builtin,
    /// Shows that its syntax tree lasts for ever, so that a function can wait for its first call.
    pub(crate) lasting:
        fn(&Unit<'a>, &'a Function<'a>) -> (Unit<'static>, &'static Function<'static>),
}

#[derive(Clone, Copy)]
pub(crate) enum Declared<'a> {
    /// As `function string.rep()`.
    Field(&'a str),
    Local,
    Anonymous,
}

pub(super) struct Translator<'t, 'a> {
    pub(super) unit: &'t Unit<'a>,
    pub(super) function: &'t Function<'a>,
    pub(super) tree: RootBuilder,
    /// Of each local that has been declared.
    variables: Vec<Option<Variable>>,
    pub(super) upvalues: Vec<Variable>,
    pub(super) varargs: Option<Variable>,
    /// Slots are used again after their scope, to keep frames small. Those of cells are kept apart.
    free_slots: [Vec<Variable>; 3],
    taken_slots: Vec<(Variable, SlotUsage)>,
    pub(super) depth: usize,
    pub(super) guards: Vec<Guard>,
    /// The slots for the guards that the open blocks have yet to declare.
    pub(super) coming_guards: Vec<Variable>,
    /// The tail calls that come before those guards. No call in a cleanup's body replaces its caller, so each is made
    /// outside of it, after an exit to its label.
    pub(super) early_tail_calls: Vec<(Label, NodeId)>,
    /// The end of each open loop, and the depth of the block that has the loop.
    pub(super) loops: Vec<(Label, usize)>,
    pub(super) targets: Vec<Option<Target>>,
    pub(super) caught: Option<Variable>,
    pub(super) tells_hooks: bool,
    /// With hooks, the line that ran last.
    pub(super) last_line: Option<Variable>,
    pub(super) names: Names,
    pub(super) locals: Vec<LocalInfo>,
    pub(super) active: Vec<u32>,
    pub(super) mistake: Option<Error>,
}

/// Holds a value that is to be closed, and is nil before and after.
#[derive(Clone, Copy)]
pub(super) struct Guard {
    pub(super) slot: Variable,
    pub(super) depth: usize,
    pub(super) declared_at: u32,
}

/// How a `goto` reaches its label.
#[derive(Clone, Copy)]
pub(super) struct Target {
    pub(super) depth: usize,
    pub(super) offset: u32,
    pub(super) exit: Label,
    /// What to set first, if that exit leads to more than one label.
    pub(super) choice: Option<(Variable, i64)>,
}

pub(super) fn span(range: Range) -> Span {
    Span::new(range.start as usize, range.end as usize)
}

impl<'t, 'a> Translator<'t, 'a> {
    pub(super) fn new(unit: &'t Unit<'a>, function: &'t Function<'a>, name: &str) -> Self {
        let mut tree = RootBuilder::new(name, &unit.chunk.source);
        let upvalues = function.upvalues.iter().map(|upvalue| tree.capture(upvalue.name)).collect();
        Self {
            unit,
            function,
            tree,
            variables: vec![None; function.locals.len()],
            upvalues,
            varargs: None,
            free_slots: Default::default(),
            taken_slots: Vec::new(),
            depth: 0,
            guards: Vec::new(),
            coming_guards: Vec::new(),
            early_tail_calls: Vec::new(),
            loops: Vec::new(),
            targets: vec![None; function.labels.len()],
            caught: None,
            tells_hooks: false,
            last_line: None,
            names: Names::default(),
            locals: Vec::new(),
            active: Vec::new(),
            mistake: None,
        }
    }

    /// Frees the slots that `translate` takes. So a slot that must keep its value while a node runs has to
    /// be taken before that node is made.
    pub(super) fn scoped<R>(&mut self, translate: impl FnOnce(&mut Self) -> R) -> R {
        let height = self.taken_slots.len();
        let result = tuber::nodes::with_stack(|| translate(self));
        for (slot, usage) in self.taken_slots.drain(height..).rev() {
            self.free_slots[usage as usize].push(slot);
        }
        result
    }

    fn take_slot(&mut self, name: &str, usage: SlotUsage) -> Variable {
        let slot = self.free_slots[usage as usize].pop().unwrap_or_else(|| self.tree.local(name));
        self.taken_slots.push((slot, usage));
        slot
    }

    pub(super) fn temporary(&mut self) -> Variable {
        self.take_slot("(temporary)", SlotUsage::Plain)
    }

    /// Adds the storing of a value in a new temporary to `nodes`.
    pub(super) fn hold(&mut self, nodes: &mut Vec<NodeId>, value: NodeId) -> Variable {
        let slot = self.temporary();
        nodes.push(self.tree.set(slot, value));
        slot
    }

    pub(super) fn local(&self, id: LocalId) -> syntax::Local<'a> {
        self.function.locals[id.0 as usize]
    }

    pub(super) fn new_local(&mut self, id: LocalId) -> Variable {
        let local = self.local(id);
        let slot = self.take_slot(local.name, SlotUsage::of(local));
        self.bind(id, slot);
        slot
    }

    pub(super) fn bind(&mut self, id: LocalId, slot: Variable) {
        let local = self.local(id);
        self.variables[id.0 as usize] = Some(slot);
        if SlotUsage::of(local) == SlotUsage::FinalCell {
            self.tree.assume_final(slot);
        }

        self.show_local(local.name, local.scope, slot);
    }

    /// Keeps a local alive through its scope, and lists it for `debug.getlocal`.
    pub(super) fn show_local(&mut self, name: &str, scope: Range, slot: Variable) {
        self.tree.keep_alive(slot, span(scope));
        if self.unit.has_hooks || self.locals.len() < self.function.parameters as usize {
            let (scope, slot) =
                (scope.start as usize..scope.end as usize, slot.slot().unwrap_or(0));
            self.locals.push(LocalInfo { name: name.into(), scope, slot });
        }
    }

    pub(super) fn variable(&self, variable: syntax::Variable) -> Variable {
        match variable {
            syntax::Variable::Local(id) => {
                self.variables[id.0 as usize].expect("its declaration comes first")
            }
            syntax::Variable::Upvalue(index) => self.upvalues[index as usize],
        }
    }

    /// Applies an operation to the values of slots.
    pub(super) fn on_slots<const N: usize>(
        &mut self,
        operation: &Operation,
        slots: [Variable; N],
        at: Range,
    ) -> NodeId {
        let operands = slots.map(|slot| self.tree.get(slot));
        self.tree.at(span(at)).operation(operation, &operands)
    }

    pub(super) fn when(&mut self, condition: NodeId, then: NodeId) -> NodeId {
        let nothing = self.tree.null();
        self.tree.if_else(condition, then, nothing)
    }

    /// `is_true` if the condition holds, and else its opposite.
    pub(super) fn boolean(&mut self, condition: NodeId, is_true: bool) -> NodeId {
        let (then, otherwise) = (self.tree.bool(is_true), self.tree.bool(!is_true));
        self.tree.if_else(condition, then, otherwise)
    }

    /// Records how messages name an operand or the callee of the operation at `at`.
    pub(super) fn name(&mut self, at: Range, blame: Blame, value: &Expression<'a>) {
        if self.unit.prelude.is_none()
            && let Some(name) = self.name_of(value)
        {
            self.names.add(span(at), blame, name);
        }
    }

    pub(super) fn name_metamethod(&mut self, at: Span, event: Event) {
        self.names.add(at, Blame::Callee, (NameKind::Metamethod, event.name().as_bytes()));
    }

    fn name_of(&self, value: &Expression<'a>) -> Option<Name<'a>> {
        let is_stripped = self.unit.chunk.is_stripped;
        Some(match value.kind {
            ExpressionKind::Parenthesized(inner) => return self.name_of(inner),
            ExpressionKind::String(text) => (NameKind::Constant, text),
            ExpressionKind::Global { name, .. } => {
                (if is_stripped { NameKind::Field } else { NameKind::Global }, name.as_bytes())
            }
            ExpressionKind::Variable(syntax::Variable::Local(id)) if !is_stripped => {
                (NameKind::Local, self.local(id).name.as_bytes())
            }
            ExpressionKind::Variable(syntax::Variable::Upvalue(index)) => (
                NameKind::Upvalue,
                if is_stripped {
                    b"?"
                } else {
                    self.function.upvalues[index as usize].name.as_bytes()
                },
            ),
            ExpressionKind::Index { table, key } => {
                let is_variable = matches!(table.kind, ExpressionKind::Variable(_));
                let is_global =
                    is_variable && self.name_of(table).is_some_and(|(_, name)| name == b"_ENV");
                let kind = if is_global { NameKind::Global } else { NameKind::Field };
                match key.kind {
                    ExpressionKind::String(name) => (kind, name),
                    ExpressionKind::Number(Number::Int(0..=255)) => {
                        (NameKind::Field, b"integer index")
                    }
                    _ => (kind, b"?"),
                }
            }
            _ => return None,
        })
    }
}

/// A slot is reused only by variables that the runtime keeps in the same way.
#[derive(Clone, Copy, PartialEq)]
enum SlotUsage {
    Plain,
    Cell,
    FinalCell,
}

impl SlotUsage {
    fn of(local: syntax::Local<'_>) -> Self {
        match (local.is_captured, local.is_assigned) {
            (false, _) => Self::Plain,
            (true, true) => Self::Cell,
            (true, false) => Self::FinalCell,
        }
    }
}
