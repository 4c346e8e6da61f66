//! The compiler's SSA graph.
//!
//! Blocks hold their nodes in order, and `Graph::order` lists the blocks so that each comes after
//! its dominator and every loop is contiguous. Constants and virtual objects belong to no block.
//! Each value has a [`Representation`]. The graph holds no pointer that it can follow: it names cells
//! by id, and has a copy of the `facts` that passes need.

mod alias;
mod condition;
mod effects;
mod facts;
mod flow;
mod fold;
mod formula;
mod op;
mod print;
mod state;
mod verify;

use std::num::NonZeroU32;

use smallvec::SmallVec;

pub(super) use alias::{AliasClass, Field};
pub(super) use condition::{Check, Condition};
pub(super) use effects::Representation;
pub(super) use facts::{
    CellFacts, CellId, Contents, GlobalRef, Literal, LostBets, MAX_KNOWN_TEXT_BYTES, TargetFacts,
};
pub(super) use flow::{Flow, Loop};
pub(super) use fold::power_of_two;
pub(super) use formula::{Formula, Term};
pub(super) use op::{
    Destination, ExitKind, FloatFunction, FloatOperator, FloatUnary, Helper, NOT_CACHED, Op,
    Reason, UNBOXED,
};
pub(super) use state::{FrameShape, State};

use crate::arena::{Id, Map, Set, Table, define_id};
use crate::heap::{CellRef, CodeRef, Kinds, ShapeId, Word};
use crate::nodes::{Native, Reentry};

define_id!(
    /// A node, and the value that it gives.
    V, "v"
);
define_id!(BlockId, "b");
define_id!(StateId, "state");

pub(super) type Inputs = SmallVec<[V; 4]>;
/// The guest waits while a graph is built, so most blocks do without an allocation.
pub(super) type Nodes = SmallVec<[V; 10]>;

/// A poll is left out if no path to it has more nodes than this since the last one.
pub(super) const BRIEF_NODES: usize = 64;
/// The header of a virtual string that is still in the host's memory. Its words are the inputs of
/// [`Helper::HostText`].
pub(super) const HOST_TEXT: u64 = CellRef::header(ShapeId::STRING, 0, 0);
/// The header of a virtual number. Its words are the inputs of [`Op::Number`].
pub(super) const NUMBER: u64 = CellRef::header(ShapeId::FLOAT, 0, 0);

#[derive(Clone)]
pub(super) struct Node {
    pub(super) op: Op,
    pub(super) inputs: Inputs,
    /// What the value can be, everywhere.
    pub(super) kinds: Kinds,
    /// What the first input of a condition or a conversion, or a store's value, can be at this node.
    pub(super) known: Kinds,
    pub(super) state: Option<StateId>,
    pub(super) origin: Option<Origin>,
}

/// The index of a position in the source. The engine keeps the positions.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Origin(NonZeroU32);

impl Origin {
    pub(super) fn at(index: usize) -> Self {
        Self(NonZeroU32::MIN.saturating_add(index as u32))
    }

    pub(super) fn index(self) -> u32 {
        self.0.get() - 1
    }
}

#[derive(Default)]
pub(super) struct Block {
    /// Each has an input for each predecessor.
    pub(super) phis: Inputs,
    /// The last one is the terminator.
    pub(super) nodes: Nodes,
    /// A loop's header has its preheader and then its latch. No edge is critical.
    pub(super) predecessors: SmallVec<[BlockId; 2]>,
    /// Of a branch: where it goes if the condition holds, and if not.
    pub(super) successors: SmallVec<[BlockId; 2]>,
    /// How often it runs for each entry into the code.
    pub(super) frequency: f32,
}

#[derive(Default)]
pub(super) struct Graph {
    pub(super) nodes: Table<V, Node>,
    pub(super) blocks: Table<BlockId, Block>,
    pub(super) order: Vec<BlockId>,
    pub(super) states: Table<StateId, State>,
    pub(super) natives: Vec<Native>,
    /// Machine code has their addresses, so the vector does not grow once it is emitted.
    pub(super) reentrants: Vec<Reentry>,
    pub(super) cells: Table<CellId, CellFacts>,
    /// Those that it calls, tests for or makes closures of, and those of its constant functions.
    pub(super) targets: Map<CodeRef, TargetFacts>,
    /// The code of the closures that it makes, by the constant that stands for it.
    pub(super) closure_codes: Map<Word, CodeRef>,
    /// The targets that constant functions are assumed to keep.
    pub(super) bindings: Set<CodeRef>,
    /// The shapes that no object has ever left, each with whether the code relies on that.
    pub(super) stable_shapes: Map<ShapeId, bool>,
    /// The activations that keep a coroutine from yielding, by their indices in the inlining plan.
    pub(super) yield_barriers: Vec<usize>,
    /// The headers of the loops that have a second way out, such as a `break`, even if that has become a guard.
    pub(super) breakable_loops: Vec<BlockId>,
    /// Whether anyone listens or samples. Only then do nodes have origins, and exits suspects.
    pub(super) is_watched: bool,
    /// What new nodes get. Those that passes make have none.
    pub(super) origin: Option<Origin>,
    /// The sampler's number for the first origin, if the code is to tell it where it is.
    pub(super) first_mark: Option<u32>,
    /// Checked operations that also run where their states do not hold, since they cannot fail there.
    pub(super) predicated: Vec<V>,
    /// The words that are integers or floats as if by chance.
    pub(super) erratic_numbers: Vec<V>,
    /// Whether there is an [`Op::Number`].
    pub(super) has_numbers: bool,
    /// Whether some operation has met integers that need a box. Which of them do is then hard to predict.
    pub(super) has_wide_ints: bool,
    literals: Map<Literal, V>,
    /// By their bits, and whether they are floats.
    unboxed: Map<(u64, bool), V>,
    /// What each node has been replaced by, or itself.
    replacements: Table<V, V>,
}

impl std::ops::Index<V> for Graph {
    type Output = Node;

    #[inline]
    fn index(&self, node: V) -> &Node {
        &self.nodes[node]
    }
}

impl std::ops::IndexMut<V> for Graph {
    #[inline]
    fn index_mut(&mut self, node: V) -> &mut Node {
        &mut self.nodes[node]
    }
}

/// Defining a function changes its kind, so what is undefined may be defined by the next use.
pub(super) fn lasting(kinds: Kinds) -> Kinds {
    if kinds.intersects(Kinds::UNDEFINED_FUNCTION) { kinds | Kinds::FUNCTION } else { kinds }
}

impl Graph {
    /// With capacity for the nodes of this many instructions.
    pub(super) fn for_instructions(count: usize) -> Self {
        Self {
            nodes: Vec::with_capacity(count * 5).into(),
            replacements: Vec::with_capacity(count * 5).into(),
            cells: Vec::with_capacity(count / 4).into(),
            literals: Map::with_capacity_and_hasher(count / 3, Default::default()),
            blocks: Vec::with_capacity(count).into(),
            order: Vec::with_capacity(count),
            states: Vec::with_capacity(count).into(),
            ..Self::default()
        }
    }

    /// A node that is in no block yet.
    pub(super) fn add(&mut self, op: Op, inputs: &[V]) -> V {
        let kinds = match op {
            Op::Constant(Literal::Cell(cell)) => lasting(self.cells[cell].kinds),
            _ => op.result_kinds(),
        };

        let (inputs, origin) = (Inputs::from_slice(inputs), self.origin);
        let node = Node { op, inputs, kinds, known: Kinds::ALL, state: None, origin };
        self.replacements.push(V::from_index(self.nodes.len()));
        self.nodes.push(node)
    }

    /// A copy that is in no block yet.
    pub(super) fn duplicate(&mut self, node: V) -> V {
        let copy = self.add(self[node].op, &[]);
        self[copy] = self[node].clone();
        copy
    }

    pub(super) fn add_native(&mut self, native: Native) -> Op {
        let Native { writes, measures, result, retry, .. } = native;
        let op = Op::Native { index: self.natives.len() as u32, writes, measures, result, retry };
        self.natives.push(native);
        op
    }

    pub(super) fn is_concatenation(&self, node: V) -> bool {
        matches!(self[node].op, Op::Native { index, .. } if self.natives[index as usize].concatenates)
    }

    pub(super) fn add_block(&mut self, frequency: f32) -> BlockId {
        self.blocks.push(Block { frequency, ..Block::default() })
    }

    pub(super) fn add_edge(&mut self, from: BlockId, to: BlockId) {
        self.blocks[from].successors.push(to);
        self.blocks[to].predecessors.push(from);
    }

    /// Removes the edge at `to`'s end, with its phi inputs.
    pub(super) fn remove_predecessor(&mut self, to: BlockId, from: BlockId) {
        let index = self.predecessor_index(to, from);
        self.blocks[to].predecessors.remove(index);
        for &phi in &self.blocks[to].phis {
            self.nodes[phi].inputs.remove(index);
        }
    }

    pub(super) fn predecessor_index(&self, block: BlockId, predecessor: BlockId) -> usize {
        let index = self.blocks[block].predecessors.iter().position(|&it| it == predecessor);
        index.expect("an edge is listed at both ends")
    }

    pub(super) fn add_phi(&mut self, block: BlockId, inputs: &[V]) -> V {
        let phi = self.add(Op::Phi, inputs);
        self.blocks[block].phis.push(phi);
        phi
    }

    /// The one value of `inputs`, or a phi of them.
    pub(super) fn merge_values(&mut self, block: BlockId, inputs: &[V]) -> V {
        if inputs.iter().all(|&input| input == inputs[0]) {
            return inputs[0];
        }
        let phi = self.add_phi(block, inputs);
        self[phi].kinds =
            inputs.iter().fold(Kinds::NONE, |kinds, &input| kinds | self[input].kinds);
        phi
    }

    pub(super) fn terminator(&self, block: BlockId) -> V {
        *self.blocks[block].nodes.last().expect("a block is terminated")
    }

    /// What a branch at the end of `from` has shown on its way to `to`, with that branch.
    pub(super) fn edge_condition(&self, from: BlockId, to: BlockId) -> Option<(Condition, V)> {
        let branch = self.terminator(from);
        let Op::Branch(condition) = self[branch].op else { return None };
        Some((condition.when(self.blocks[from].successors[0] == to), branch))
    }

    /// Puts a node just before the block's terminator.
    pub(super) fn append(&mut self, block: BlockId, node: V) {
        let nodes = &mut self.blocks[block].nodes;
        nodes.insert(nodes.len() - 1, node);
    }

    pub(super) fn literal(&mut self, literal: Literal) -> V {
        self.literals.get(&literal).copied().unwrap_or_else(|| {
            let node = self.add(Op::Constant(literal), &[]);
            self.literals.insert(literal, node);
            node
        })
    }

    /// The word must be no pointer.
    pub(super) fn constant(&mut self, word: Word) -> V {
        assert!(!word.is_pointer());
        self.literal(Literal::Immediate(word))
    }

    pub(super) fn float_constant(&mut self, value: f64) -> V {
        self.unboxed_constant((value.to_bits(), true), Op::FloatConstant(value.to_bits()))
    }

    pub(super) fn int64_constant(&mut self, value: i64) -> V {
        self.unboxed_constant((value as u64, false), Op::Int64Constant(value))
    }

    fn unboxed_constant(&mut self, key: (u64, bool), op: Op) -> V {
        self.unboxed.get(&key).copied().unwrap_or_else(|| {
            let node = self.add(op, &[]);
            self.unboxed.insert(key, node);
            node
        })
    }

    #[inline]
    pub(super) fn as_int64(&self, node: V) -> Option<i64> {
        if let Op::Int64Constant(int) = self[node].op { Some(int) } else { None }
    }

    /// A constant small integer, or an unboxed one.
    #[inline]
    pub(super) fn as_integer(&self, node: V) -> Option<i64> {
        self.as_int(node).or(self.as_int64(node))
    }

    /// What the node's first input can be there.
    pub(super) fn first_kinds(&self, node: &Node) -> Kinds {
        node.known & self[node.inputs[0]].kinds
    }

    /// A value of the same kind that is cheaper to make. It is the same value unless that is a float.
    #[inline]
    pub(super) fn tag_of(&self, value: V) -> V {
        if self[value].op == Op::Number { self.resolve(self[value].inputs[0]) } else { value }
    }

    /// The words of a tuple that is made here.
    pub(super) fn tuple_values(&self, node: V) -> Option<&[V]> {
        let Op::Allocate(header) = self[node].op else { return None };
        // The hole stands for a value that a cycle stores later.
        let values = self[node]
            .inputs
            .get(1..)
            .filter(|_| CellRef::header_shape(header) == ShapeId::TUPLE)?;
        values.iter().all(|&value| self.as_immediate(value) != Some(Word::HOLE)).then_some(values)
    }

    /// A constant string that is made when the code is installed.
    pub(super) fn new_string(&mut self, text: String) -> V {
        let contents = Contents::String { length: text.len(), text: Some(text.into()) };
        let cell = self.cells.push(CellFacts { kinds: Kinds::STRING, contents });
        self.literal(Literal::Cell(cell))
    }

    #[inline]
    pub(super) fn is_constant(&self, node: V) -> bool {
        matches!(self[node].op, Op::Constant(_))
    }

    #[inline]
    pub(super) fn as_immediate(&self, node: V) -> Option<Word> {
        if let Op::Constant(Literal::Immediate(word)) = self[node].op { Some(word) } else { None }
    }

    #[inline]
    pub(super) fn as_int(&self, node: V) -> Option<i64> {
        self.as_immediate(node)?.as_int()
    }

    /// What is known of a constant cell.
    pub(super) fn as_cell(&self, node: V) -> Option<&CellFacts> {
        if let Op::Constant(Literal::Cell(cell)) = self[node].op {
            Some(&self.cells[cell])
        } else {
            None
        }
    }

    /// Whether what is known of this class outlasts guest code, which invalidates the code if it changes that.
    pub(super) fn outlasts_calls(&self, class: AliasClass) -> bool {
        matches!(class, AliasClass::Shape(shape) if self.stable_shapes.contains_key(&shape))
    }

    pub(super) fn rely_on_stability(&mut self, shape: ShapeId) {
        self.stable_shapes.insert(shape, true);
    }

    /// Whether the collector may move what the value points to.
    pub(super) fn may_move(&self, value: V) -> bool {
        self[value].kinds.intersects(Kinds::POINTERS) && self[value].op.is_scheduled()
    }

    /// Makes `by` stand for `node`. Users find out when they are next resolved.
    pub(super) fn replace(&mut self, node: V, by: V) {
        self.replacements[node] = by;
    }

    pub(super) fn is_erratic(&self, word: V) -> bool {
        self.erratic_numbers.iter().any(|&it| self.resolve(it) == word)
    }

    #[inline]
    pub(super) fn resolve(&self, mut node: V) -> V {
        while self.replacements[node] != node {
            node = self.replacements[node];
        }
        node
    }

    #[inline]
    pub(super) fn resolve_inputs(&mut self, node: V) {
        let replacements = &self.replacements;
        for input in &mut self.nodes[node].inputs {
            while replacements[*input] != *input {
                *input = replacements[*input];
            }
        }
    }

    pub(super) fn resolve_state(&mut self, state: StateId) {
        for index in 0..self.states[state].values.len() {
            self.states[state].values[index] = self.resolve(self.states[state].values[index]);
        }
    }

    /// The phis and nodes of all blocks, in order.
    pub(super) fn scheduled(&self) -> impl Iterator<Item = V> {
        self.order.iter().flat_map(|&block| {
            self.blocks[block].phis.iter().chain(&self.blocks[block].nodes).copied()
        })
    }

    /// The values that the node's state needs, with the fields of virtual objects in their place.
    pub(super) fn for_each_state_value(&self, node: V, mut visit: impl FnMut(V)) {
        let Some(state) = self[node].state.map(|state| &self.states[state]) else { return };
        let fields = state.objects.iter().flat_map(|&object| &self[object].inputs);
        let values = state.values.iter().chain(fields).map(|&value| self.resolve(value));
        values.filter(|&value| self[value].op.is_scheduled()).for_each(&mut visit);
    }
}
