//! The node: a `Copy` record that names its relatives by index, so an arena copies flat.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use dashu_int::IBig;
use indexmap::Equivalent;

use crate::arena::{Table, define_id};
use crate::diagnostics::Span;

define_id!(
    /// A node in one root's arena, and in each copy of that arena.
    NodeIndex, "n"
);
define_id!(ConstantId, "k");
define_id!(
    /// A global's name in one root's table.
    GlobalId, "g"
);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Node {
    pub(crate) kind: NodeKind,
    pub(crate) first_child: Option<NodeIndex>,
    pub(crate) next_sibling: Option<NodeIndex>,
    pub(crate) span: Span,
    /// Whether this subtree assigns a local.
    pub(crate) assigns: bool,
    /// Whether this subtree runs an operation.
    pub(crate) operates: bool,
}

/// What an operation's node has learned. The masks have a bit for each specialization.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct NodeState {
    pub(crate) active: u16,
    /// Those that an active one has replaced, and the caches that [`Self::note_death`] has put last.
    pub(crate) replaced: u16,
    /// [`Self::cache`], above a bit for [`Self::has_lost_value`] and one for [`Self::has_fallen_back`]. Each body has a
    /// state for every node.
    packed: u32,
}

impl NodeState {
    const HAS_LOST_VALUE: u32 = 2;
    const CACHE_SHIFT: u32 = 2;

    /// One more than the index of the node's cases in its body's pool; zero if it has none.
    #[inline]
    pub(crate) fn cache(self) -> usize {
        (self.packed >> Self::CACHE_SHIFT) as usize
    }

    pub(crate) fn with_cache(self, cache: usize) -> Self {
        let rest = self.packed % (1 << Self::CACHE_SHIFT);
        Self { packed: (cache as u32) << Self::CACHE_SHIFT | rest, ..self }
    }

    /// Pinned values have died, with cases of the `specializations` in this mask. Once may be a reload. From then on
    /// those come last, or a class that is made anew after each collection would throw away code for ever.
    pub(crate) fn note_death(&mut self, specializations: u16) {
        if self.has_lost_value() {
            self.replaced |= specializations;
        }
        self.packed |= Self::HAS_LOST_VALUE;
    }

    pub(crate) fn has_lost_value(self) -> bool {
        self.packed & Self::HAS_LOST_VALUE != 0
    }

    pub(crate) fn has_fallen_back(self) -> bool {
        self.packed & 1 != 0
    }

    pub(crate) fn fall_back(&mut self) {
        self.packed |= 1;
    }
}

/// Where a variable is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum VariableSlot {
    Local(u16),
    Capture(u16),
}

/// The comments list each kind's children.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum NodeKind {
    Constant(ConstantId),
    Get(VariableSlot),
    /// The value.
    Set(VariableSlot),
    /// The value.
    Declare(u16),
    GetGlobal(GlobalId),
    /// The value.
    SetGlobal {
        global: GlobalId,
        defines: bool,
    },
    /// An index into the root's nested roots.
    Closure(u32),
    /// Any number; the value is the last one's.
    Block,
    /// Condition, then, else.
    If,
    /// At least one.
    And,
    /// At least one.
    Or,
    /// Condition, body, step.
    Loop,
    Break,
    Continue,
    /// The body.
    Labelled(u32),
    Exit(u32),
    /// An operation.
    TailCall,
    /// The value.
    Return,
    /// The value.
    Throw,
    /// Body, handler. The local receives what was thrown.
    Try(u16),
    /// The same, and the error goes on after the handler.
    Cleanup(u16),
    /// The operands. `operation` is an index into the root's operations.
    Operation {
        operation: u16,
        name: Option<ConstantId>,
    },
}

/// A literal, which each engine turns into a value of its own heap.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Constant {
    Null,
    Bool(bool),
    Integer(IBig),
    /// The float's bits.
    Float(u64),
    String(Arc<str>),
    /// A string that is not UTF-8.
    Bytes(Arc<[u8]>),
    EmptyTuple,
    /// The engine's function of this name, defined or not.
    Function(Arc<str>),
}

/// A string has the hash of its text, so that it can be found by that.
impl Hash for Constant {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Null | Self::EmptyTuple => {}
            Self::Bool(value) => value.hash(state),
            Self::Integer(integer) => integer.hash(state),
            Self::Float(bits) => bits.hash(state),
            Self::String(text) | Self::Function(text) => text.hash(state),
            Self::Bytes(bytes) => bytes.hash(state),
        }
    }
}

impl Equivalent<Constant> for str {
    fn equivalent(&self, constant: &Constant) -> bool {
        matches!(constant, Constant::String(text) if **text == *self)
    }
}

impl Table<NodeIndex, Node> {
    pub(crate) fn children(&self, parent: NodeIndex) -> impl Iterator<Item = NodeIndex> + '_ {
        std::iter::successors(self[parent].first_child, |&child| self[child].next_sibling)
    }
}
