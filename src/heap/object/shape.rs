//! Shapes: which properties an object has, and where.
//!
//! Shapes form a tree for each class. Only symbols and booleans become keys, a shape has a bounded number of
//! them, and a heap a bounded number of shapes with keys; any other key goes to the object's dictionary,
//! which *seals* its shape against more. Full collections free the shapes that nothing uses.
//!
//! A class that can change is not in the shape, but in a field with a key that no guest has.
//!
//! A search goes from a shape toward its root. So that this is quick in a large one, the fields after the first few are
//! indexed by *branch*: a path in the tree on which each shape is the first child of the one before.

use std::fmt;
use std::sync::Arc;

use super::name_filters::NameFilters;
use crate::arena::Map;
use crate::heap::string::key::Key;
use crate::heap::value::cell_kind::CellKind;
use crate::heap::{Control, Request, Word};

/// A key that is made from data goes to the dictionary once a shape has this many.
const MAX_PROPERTIES: u16 = 64;
const MAX_NAMED_PROPERTIES: u16 = 4000;
const UNINDEXED_PROPERTIES: u16 = 40;
/// A search takes a step for each branch, and a guest could make every shape begin one.
const MAX_BRANCHES: u8 = 32;
const MAX_SHAPES: usize = 1 << 16;

/// The low half of every cell's header: an object's shape, or the [`CellKind`] of any other cell.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct ShapeId(u32);

impl ShapeId {
    pub(crate) const STRING: Self = Self::of(CellKind::String);
    pub(crate) const ROPE: Self = Self::of(CellKind::Rope);
    pub(crate) const FUNCTION: Self = Self::of(CellKind::Function);
    pub(crate) const UNDEFINED_FUNCTION: Self = Self::of(CellKind::UndefinedFunction);
    pub(crate) const BIG_INT: Self = Self::of(CellKind::BigInt);
    pub(crate) const WIDE_INT: Self = Self::of(CellKind::WideInt);
    pub(crate) const TUPLE: Self = Self::of(CellKind::Tuple);
    pub(crate) const COROUTINE: Self = Self::of(CellKind::Coroutine);
    pub(crate) const FLOAT: Self = Self::of(CellKind::Float);
    pub(crate) const FOREIGN: Self = Self::of(CellKind::Foreign);
    pub(crate) const VIEW: Self = Self::of(CellKind::View);
    pub(crate) const VARIABLE: Self = Self::of(CellKind::Variable);
    pub(crate) const VECTOR: Self = Self::of(CellKind::Vector);
    pub(in crate::heap) const DICTIONARY: Self = Self::of(CellKind::Dictionary);
    pub(in crate::heap) const GAP: Self = Self::of(CellKind::Gap);
    pub(in crate::heap) const FORWARDED: Self = Self::of(CellKind::Forwarded);
    /// An empty object with no class, and the first of all objects' shapes.
    pub(crate) const PLAIN: Self = Self::of(CellKind::Object);

    /// The bit that is set in the id of each shape which has a class, or a field for one.
    pub(crate) const CLASSED: u32 = 1 << 30;

    const fn of(kind: CellKind) -> Self {
        assert!(kind as u32 <= CellKind::Object as u32, "higher numbers are objects' shapes");
        Self(kind as u32)
    }

    #[inline]
    pub(crate) const fn bits(self) -> u32 {
        self.0
    }

    #[inline]
    pub(crate) const fn from_bits(bits: u32) -> Self {
        Self(bits)
    }

    #[inline]
    pub(crate) const fn is_object(self) -> bool {
        self.0 >= Self::PLAIN.0
    }

    #[inline]
    pub(crate) const fn is_classless(self) -> bool {
        self.is_object() && self.0 & Self::CLASSED == 0
    }

    fn index(self) -> usize {
        ((self.0 & !Self::CLASSED) - Self::PLAIN.0) as usize
    }
}

impl fmt::Debug for ShapeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "s{}", self.0 & !Self::CLASSED)
    }
}

/// Where a property's value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Slot {
    Inline(u8),
    Overflow(u16),
}

/// Where a key comes from, which decides how far a shape stretches for it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum KeyOrigin {
    Any,
    /// It is written in the program, and may come before the keys that are in the dictionary.
    Named,
}

/// The key of the field that holds a class which can change.
#[inline]
pub(in crate::heap) fn class_key() -> Word {
    Word::empty_tuple()
}

#[derive(Clone, Copy)]
struct Shape {
    /// A root is its own.
    parent: ShapeId,
    root: ShapeId,
    /// The first shape of its branch, if it is indexed.
    branch: ShapeId,
    /// How many indexed branches its path from the root has.
    branches: u8,
    /// A root's class; otherwise the key that this shape adds, or null if it only seals.
    holds: Word,
    class_slot: Option<Slot>,
    inline_count: u8,
    overflow_count: u16,
    /// The child that was asked for last, which may have been freed since.
    latest_child: Option<ShapeId>,
    is_sealed: bool,
    /// Whether machine code relies on its having no child.
    is_assumed_stable: bool,
    is_marked: bool,
    /// Of the field that it adds, in the objects of this shape and of all that extend it.
    constancy: Constancy,
    /// A bit for each of its first fields that is known to vary, to save a search for who adds it.
    varying: u64,
}

impl Shape {
    #[inline]
    fn count(&self) -> u16 {
        u16::from(self.inline_count) + self.overflow_count
    }

    fn is_indexed(&self) -> bool {
        self.count() > UNINDEXED_PROPERTIES
    }

    /// Of the field that it adds.
    #[inline]
    fn slot(&self) -> Option<Slot> {
        let overflow = self.overflow_count.checked_sub(1).map(Slot::Overflow);
        let last = overflow.or_else(|| self.inline_count.checked_sub(1).map(Slot::Inline));
        last.filter(|_| self.holds != Word::NULL)
    }
}

/// What the index finds a field by.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Clue {
    Key(Word),
    Slot(Slot),
}

/// Whether a field has ever been overwritten.
#[derive(Clone, Copy, PartialEq)]
enum Constancy {
    Holds,
    /// It holds, and machine code relies on that.
    Assumed,
    Varies,
}

pub(crate) struct Shapes {
    shapes: Vec<Option<Shape>>,
    free: Vec<ShapeId>,
    name_filters: NameFilters,
    transitions: Map<(ShapeId, Word, Option<Slot>), ShapeId>,
    /// The shape of a branch that adds a field.
    index: Map<(ShapeId, Clue), ShapeId>,
    /// Roots whose class may be in the nursery.
    young: Vec<ShapeId>,
    /// Those of which machine code has assumed what holds no more, until that code is invalidated.
    pub(crate) broken_assumptions: Vec<ShapeId>,
    control: Arc<Control>,
}

impl Shapes {
    pub(in crate::heap) fn new(control: Arc<Control>) -> Self {
        let mut shapes = Self {
            shapes: Vec::new(),
            free: Vec::new(),
            name_filters: NameFilters::default(),
            transitions: Map::default(),
            index: Map::default(),
            young: Vec::new(),
            broken_assumptions: Vec::new(),
            control,
        };
        shapes.add_root(Word::NULL);
        shapes
    }

    /// About the memory of the shapes that are in use, with their transitions.
    #[inline]
    pub(in crate::heap) fn bytes(&self) -> usize {
        const TRANSITION_BYTES: usize = 48;
        (self.shapes.len() - self.free.len()) * (size_of::<(Shape, u128)>() + TRANSITION_BYTES)
            + self.index.len() * TRANSITION_BYTES
    }

    #[inline]
    fn get(&self, id: ShapeId) -> &Shape {
        self.shapes[id.index()].as_ref().expect("a shape in use is traced")
    }

    fn add(&mut self, is_classed: bool, make: impl FnOnce(ShapeId) -> Shape) -> ShapeId {
        let id = self.free.pop().unwrap_or_else(|| {
            self.shapes.push(None);
            ShapeId(ShapeId::PLAIN.0 + self.shapes.len() as u32 - 1)
        });
        let id = ShapeId(id.0 | if is_classed { ShapeId::CLASSED } else { 0 });
        let Shape { parent, holds, .. } = *self.shapes[id.index()].insert(make(id));
        let name = holds.as_string().filter(|_| parent != id).map(|it| Key::of_flat(it).hash());
        self.name_filters.add(id.index(), parent.index(), name, &self.control);
        id
    }

    pub(in crate::heap) fn add_root(&mut self, class: Word) -> ShapeId {
        let id = self.add(class != Word::NULL, |root| Shape {
            parent: root,
            root,
            branch: root,
            branches: 0,
            holds: class,
            class_slot: None,
            inline_count: 0,
            overflow_count: 0,
            latest_child: None,
            is_sealed: false,
            is_assumed_stable: false,
            is_marked: false,
            constancy: Constancy::Holds,
            varying: 0,
        });
        self.young.push(id);
        id
    }

    /// Code that copies objects asks for the same children again and again.
    #[inline]
    fn child(&mut self, parent: ShapeId, holds: Word, slot: Option<Slot>) -> ShapeId {
        let is_wanted = |child: &ShapeId| {
            let child = self.shapes[child.index()].as_ref();
            child.is_some_and(|it| it.parent == parent && it.holds == holds && it.slot() == slot)
        };
        self.get(parent).latest_child.filter(is_wanted).unwrap_or_else(|| {
            let known = self.transitions.get(&(parent, holds, slot)).copied();
            let child = known.unwrap_or_else(|| self.add_child(parent, holds, slot));
            *self.get_mut(parent).latest_child.insert(child)
        })
    }

    #[cold]
    fn add_child(&mut self, parent: ShapeId, holds: Word, slot: Option<Slot>) -> ShapeId {
        if std::mem::take(&mut self.get_mut(parent).is_assumed_stable) {
            self.break_assumption(parent);
        }
        let forks = self.get(parent).latest_child.is_some() || !self.get(parent).is_indexed();
        let mut shape = Shape {
            parent,
            holds,
            latest_child: None,
            is_marked: false,
            constancy: Constancy::Holds,
            ..*self.get(parent)
        };
        match slot {
            Some(Slot::Inline(_)) => shape.inline_count += 1,
            Some(Slot::Overflow(_)) => shape.overflow_count += 1,
            None => shape.is_sealed = true,
        }
        if holds == class_key() {
            shape.class_slot = slot;
        }
        shape.branches += u8::from(forks && shape.is_indexed());
        let child = self.add(!parent.is_classless() || holds == class_key(), |id| Shape {
            branch: if forks { id } else { shape.branch },
            ..shape
        });
        if let Some(slot) = slot.filter(|_| shape.is_indexed()) {
            let branch = self.get(child).branch;
            self.index.extend([Clue::Key(holds), Clue::Slot(slot)].map(|it| ((branch, it), child)));
        }
        self.transitions.insert((parent, holds, slot), child);
        child
    }

    /// The shape after adding the absent `symbol` to an object with this much room, and where its
    /// value goes. `None` if it belongs in the dictionary.
    #[inline]
    pub(super) fn extended(
        &mut self,
        id: ShapeId,
        symbol: Word,
        room: u8,
        origin: KeyOrigin,
    ) -> Option<(ShapeId, Slot)> {
        let (slot, count) = (self.next_slot(id, room), self.property_count(id));
        let fits = match origin {
            KeyOrigin::Any => count < MAX_PROPERTIES && !self.is_sealed(id),
            KeyOrigin::Named => {
                count < MAX_NAMED_PROPERTIES && self.get(id).branches < MAX_BRANCHES
            }
        };
        let is_full = self.shapes.len() - self.free.len() >= MAX_SHAPES
            && !self.transitions.contains_key(&(id, symbol, Some(slot)));
        (fits && !is_full).then(|| (self.child(id, symbol, Some(slot)), slot))
    }

    /// The same for the field of a class, which always fits.
    pub(crate) fn with_class_slot(&mut self, id: ShapeId, room: u8) -> (ShapeId, Slot) {
        let slot = self.next_slot(id, room);
        (self.child(id, class_key(), Some(slot)), slot)
    }

    fn next_slot(&self, id: ShapeId, room: u8) -> Slot {
        let shape = self.get(id);
        match shape.overflow_count {
            0 if shape.inline_count < room => Slot::Inline(shape.inline_count),
            count => Slot::Overflow(count),
        }
    }

    #[inline]
    pub(crate) fn class_slot(&self, id: ShapeId) -> Option<Slot> {
        self.get(id).class_slot
    }

    /// The slot of the property that was added after `position` others.
    #[inline]
    pub(in crate::heap) fn slot_at(&self, id: ShapeId, position: usize) -> Option<Slot> {
        let (shape, position) = (self.get(id), u16::try_from(position).ok()?);
        match position.checked_sub(shape.inline_count.into()) {
            None => Some(Slot::Inline(position as u8)),
            Some(slot) => (slot < shape.overflow_count).then_some(Slot::Overflow(slot)),
        }
    }

    /// How many fields there are, how many of the first are inline, and the position of the class's. Without one
    /// that is beyond the last.
    #[inline]
    pub(in crate::heap) fn field_positions(&self, id: ShapeId) -> (usize, usize, usize) {
        let (shape, count) = (self.get(id), usize::from(self.property_count(id)));
        let class = shape.class_slot.map_or(count, |slot| self.position_of(id, slot));
        (count, shape.inline_count.into(), class)
    }

    #[inline]
    pub(in crate::heap) fn position_of(&self, id: ShapeId, slot: Slot) -> usize {
        match slot {
            Slot::Inline(slot) => slot.into(),
            Slot::Overflow(slot) => usize::from(self.get(id).inline_count) + usize::from(slot),
        }
    }

    pub(in crate::heap) fn sealed(&mut self, id: ShapeId) -> ShapeId {
        if self.is_sealed(id) { id } else { self.child(id, Word::NULL, None) }
    }

    /// Whether an object of this shape may have string keys in its dictionary.
    #[inline]
    pub(crate) fn is_sealed(&self, id: ShapeId) -> bool {
        self.get(id).is_sealed
    }

    #[inline]
    pub(crate) fn property_count(&self, id: ShapeId) -> u16 {
        self.get(id).count()
    }

    /// Whether it has any field but that of a class.
    #[inline]
    pub(in crate::heap) fn has_names(&self, id: ShapeId) -> bool {
        self.property_count(id) > u16::from(self.class_slot(id).is_some())
    }

    /// False only if no field has this name.
    #[inline]
    pub(in crate::heap) fn may_have(&self, id: ShapeId, text: &Key) -> bool {
        self.name_filters.may_have(id.index(), text.hash())
    }

    pub(in crate::heap) fn root(&self, id: ShapeId) -> ShapeId {
        self.get(id).root
    }

    pub(crate) fn fixed_class(&self, id: ShapeId) -> Word {
        self.get(self.root(id)).holds
    }

    /// The properties, newest first.
    pub(crate) fn properties(&self, id: ShapeId) -> impl Iterator<Item = (Word, Slot)> {
        std::iter::successors(Some(self.get(id)), |shape| Some(self.get(shape.parent)))
            .take_while(|shape| shape.count() > 0)
            .filter_map(|shape| Some((shape.holds, shape.slot()?)))
    }

    pub(crate) fn key_at(&self, id: ShapeId, slot: Slot) -> Option<Word> {
        self.owner(id, Clue::Slot(slot)).map(|owner| self.get(owner).holds)
    }

    fn get_mut(&mut self, id: ShapeId) -> &mut Shape {
        self.shapes[id.index()].as_mut().expect("a shape in use is traced")
    }

    /// The shape that added a field.
    #[inline]
    fn owner(&self, mut id: ShapeId, clue: Clue) -> Option<ShapeId> {
        while self.get(id).is_indexed() {
            let shape = self.get(id);
            // The branch may go on beyond this shape.
            match self.index.get(&(shape.branch, clue)) {
                Some(&owner) if self.get(owner).count() <= shape.count() => return Some(owner),
                _ => id = self.get(shape.branch).parent,
            }
        }
        let adds = |shape: &Shape| match clue {
            Clue::Key(key) => shape.holds == key,
            Clue::Slot(slot) => shape.slot() == Some(slot),
        };
        std::iter::successors(Some(id), |&id| Some(self.get(id).parent))
            .take_while(|&id| self.get(id).count() > 0)
            .find(|&id| adds(self.get(id)))
    }

    /// That of the field in this slot, unless the field has been overwritten in some object.
    pub(crate) fn constant_field(&self, id: ShapeId, slot: Slot) -> Option<ShapeId> {
        self.owner(id, Clue::Slot(slot))
            .filter(|&owner| self.get(owner).constancy != Constancy::Varies)
    }

    /// Asks to hear when such a field is overwritten. Returns false if it has been.
    pub(crate) fn assume_constant(&mut self, owner: ShapeId) -> bool {
        let constancy = &mut self.get_mut(owner).constancy;
        if *constancy == Constancy::Holds {
            *constancy = Constancy::Assumed;
        }
        *constancy == Constancy::Assumed
    }

    #[inline]
    pub(super) fn is_known_to_vary(&self, id: ShapeId, slot: Slot) -> bool {
        self.get(id).varying & self.varying_bit(id, slot) != 0
    }

    #[inline]
    fn varying_bit(&self, id: ShapeId, slot: Slot) -> u64 {
        1_u64.unbounded_shl(self.position_of(id, slot) as u32)
    }

    /// Must come before a field is given a second value, or a case is made that does so.
    #[inline]
    pub(crate) fn note_overwrite(&mut self, id: ShapeId, slot: Slot) {
        if !self.is_known_to_vary(id, slot) {
            self.note_first_overwrite(id, slot);
        }
    }

    #[cold]
    fn note_first_overwrite(&mut self, id: ShapeId, slot: Slot) {
        self.get_mut(id).varying |= self.varying_bit(id, slot);
        let Some(owner) = self.owner(id, Clue::Slot(slot)) else { return };
        let was = std::mem::replace(&mut self.get_mut(owner).constancy, Constancy::Varies);
        if was == Constancy::Assumed {
            self.break_assumption(owner);
        }
    }

    /// Whether it has never had a child. Where no field is ever removed, no object has then left it.
    pub(crate) fn is_stable(&self, id: ShapeId) -> bool {
        self.get(id).latest_child.is_none()
    }

    /// Asks to hear when such a shape gets a child. Returns false if it has.
    pub(crate) fn assume_stable(&mut self, id: ShapeId) -> bool {
        self.get_mut(id).is_assumed_stable = self.is_stable(id);
        self.is_stable(id)
    }

    fn break_assumption(&mut self, id: ShapeId) {
        self.broken_assumptions.push(id);
        self.control.request(Request::Invalidate);
    }

    /// [`Heap::slot_of`](crate::heap::Heap::slot_of) has a cache.
    pub(crate) fn find(&self, id: ShapeId, symbol: Word) -> Option<Slot> {
        self.get(self.owner(id, Clue::Key(symbol))?).slot()
    }

    pub(super) fn count(&self) -> usize {
        self.shapes.len()
    }

    pub(in crate::heap) fn pop_young_class(&mut self) -> Option<(ShapeId, Word)> {
        self.young.pop().map(|root| (root, self.fixed_class(root)))
    }

    pub(in crate::heap) fn move_class(&mut self, root: ShapeId, class: Word) {
        if let Some(shape) = &mut self.shapes[root.index()] {
            shape.holds = class;
        }
    }

    /// Marks a shape. If it was not marked yet, returns its parent and the word that it holds. A root's parent is itself.
    #[inline]
    pub(in crate::heap) fn mark(&mut self, id: ShapeId) -> Option<(ShapeId, Word)> {
        let shape = self.shapes[id.index()].as_mut().filter(|shape| !shape.is_marked)?;
        shape.is_marked = true;
        Some((shape.parent, shape.holds))
    }

    #[inline]
    pub(in crate::heap) fn is_marked(&self, id: ShapeId) -> bool {
        self.shapes[id.index()].as_ref().is_some_and(|shape| shape.is_marked)
    }

    /// The parent of each marked shape, and the word that it holds.
    pub(in crate::heap) fn marked(&self) -> impl Iterator<Item = (ShapeId, Word)> {
        self.shapes.iter().flatten().filter(|shape| shape.is_marked).map(|it| (it.parent, it.holds))
    }

    pub(in crate::heap) fn unmark(&mut self) {
        for shape in self.shapes.iter_mut().flatten() {
            shape.is_marked = false;
        }
    }

    pub(in crate::heap) fn sweep(&mut self) {
        for (id, entry) in (ShapeId::PLAIN.0..).zip(&mut self.shapes) {
            if entry.take_if(|shape| !std::mem::take(&mut shape.is_marked)).is_some() {
                self.free.push(ShapeId(id));
            }
        }
        self.transitions.retain(|_, child| self.shapes[child.index()].is_some());
        self.index.retain(|_, owner| self.shapes[owner.index()].is_some());
    }

    pub(in crate::heap) fn live_inline_count(&self, id: ShapeId) -> Option<u8> {
        self.shapes[id.index()].map(|shape| shape.inline_count)
    }
}
