//! The engine's half of a compilation: what the job's ids stand for, and what it assumes.

use super::{Builder, MAX_ARGUMENTS};
use crate::arena::{Id, Map, Pinned, Set};
use crate::calls::{Assumption, Body, Global, Registry, Target};
use crate::heap::{CodeRef, ShapeId, Word};
use crate::jit::ir::{
    CellFacts, CellId, Contents, GlobalRef, Literal, MAX_KNOWN_TEXT_BYTES, TargetFacts, V,
};

pub(in crate::jit) struct Referents {
    /// In the order of their ids. None is young, so none moves.
    pub(in crate::jit) cells: Set<Word>,
    /// What the code may come to rely on, with how often it had changed when the job was made.
    pub(in crate::jit) versions: Map<Dependency, u64>,
    /// The shapes that add the fields which it takes for constant.
    pub(in crate::jit) constant_fields: Set<ShapeId>,
}

impl Referents {
    pub(super) fn for_instructions(count: usize) -> Self {
        Self {
            cells: Set::with_capacity_and_hasher(count / 4, Default::default()),
            versions: Map::with_capacity_and_hasher(count / 8, Default::default()),
            constant_fields: Set::default(),
        }
    }
}

/// An assumption that code can be valid under.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::jit) enum Dependency {
    Binding(Pinned<Target>),
    Constancy(Pinned<Global>),
    Rewriting(Pinned<Body>),
    /// That the heap is not full, so that stores need not be judged.
    FreeStores,
    FixedCaptures,
    /// That no allocation site has stopped giving space for elements.
    Capacities,
}

impl Dependency {
    pub(in crate::jit) fn assumption<'a>(&'a self, registry: &'a Registry) -> &'a Assumption {
        match self {
            Self::Binding(target) => &target.binding,
            Self::Constancy(global) => &global.constancy,
            Self::Rewriting(body) => &body.rewriting,
            Self::FreeStores => &registry.free_stores,
            Self::FixedCaptures => &registry.fixed_captures,
            Self::Capacities => &registry.capacities,
        }
    }
}

pub(super) fn global_ref(global: Pinned<Global>) -> GlobalRef {
    GlobalRef(global.address() + std::mem::offset_of!(Global, value))
}

impl Builder<'_> {
    pub(super) fn assume(&mut self, dependency: Dependency) {
        let version = dependency.assumption(self.registry).renewals.get();
        self.referents.versions.insert(dependency, version);
    }

    /// Any word that never moves, as a constant.
    pub(super) fn constant(&mut self, word: Word) -> V {
        let literal = if word.is_pointer() {
            Literal::Cell(self.cell(word))
        } else {
            Literal::Immediate(word)
        };
        self.graph.literal(literal)
    }

    pub(super) fn cell(&mut self, cell: Word) -> CellId {
        if let Some(index) = self.referents.cells.get_index_of(&cell) {
            return CellId::from_index(index);
        }
        let contents = self.contents_of(cell);
        self.referents.cells.insert(cell);
        self.graph.cells.push(CellFacts { kinds: cell.kinds(), contents })
    }

    fn contents_of(&mut self, cell: Word) -> Contents {
        if let Some(string) = cell.as_string() {
            let text = Some(string)
                .filter(|it| it.len() <= MAX_KNOWN_TEXT_BYTES)
                .and_then(|it| it.flat_text());
            Contents::String { length: string.len(), text: text.map(Box::from) }
        } else if let Some(function) = cell.as_function() {
            let target = Target::of(function.code());
            self.assume(Dependency::Binding(target));
            let captures = function.captures().iter().take(MAX_ARGUMENTS);
            Contents::Function(self.target(target), captures.map(|&cell| self.cell(cell)).collect())
        } else if let Some(object) = cell.as_object() {
            Contents::Object(object.room())
        } else if let Some(int) = cell.as_int64() {
            Contents::WideInt(int)
        } else if cell == Word::empty_tuple() {
            Contents::EmptyTuple
        } else {
            cell.as_float().map_or(Contents::Other, Contents::Float)
        }
    }

    pub(super) fn target(&mut self, target: Pinned<Target>) -> CodeRef {
        let callee = &target.callee;
        let facts = || TargetFacts { parameters: callee.parameters, root: callee.root.clone() };
        self.graph.targets.entry(target.code()).or_insert_with(facts);
        target.code()
    }
}
