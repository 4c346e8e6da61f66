//! Register allocation, in one forward walk over the blocks.
//!
//! The walk knows at each point which value is in each register and which have a copy in their
//! stack slot. A value is stored only on the paths that evict it or call with it live. A merge
//! takes the assignment of its hottest predecessor, so that colder ones pay for the moves, and a
//! loop's header gives the registers to what the loop uses most. Frame states use values wherever
//! they are. Since every copy of a value is known, stack maps are exact. In debug builds `check`
//! proves each allocation right.

mod check;
mod edges;
mod exits;
mod lifetimes;
mod moves;
mod nodes;
mod slots;
#[cfg(test)]
mod tests;

use bumpalo::Bump;
use bumpalo::collections::Vec as BumpVec;

pub(super) use check::check;

use super::constraints::{CONTESTED, register_class, stack_operands};
use super::cpu::{self, PRESERVED};
use super::exit::Exit;
use super::ir::{BlockId, Flow, Graph, Op, V};
use super::machine::{Register, Registers, members};
use super::place::Place;
use crate::arena::{BitSet, Id, Table};
use lifetimes::Lifetimes;
use slots::Slots;

#[derive(Clone, Copy)]
pub(super) enum Action<'a> {
    Move {
        to: Place,
        from: Place,
    },
    /// A call's inputs are in place already, and not listed. Jumps and parameters are left out.
    Node {
        node: V,
        inputs: &'a [Place],
        output: Option<Register>,
        exit: Option<usize>,
    },
}

pub(super) struct Allocation<'a> {
    pub(super) actions: Table<BlockId, BumpVec<'a, Action<'a>>>,
    pub(super) exits: Vec<Exit>,
    pub(super) slots: usize,
}

pub(super) fn allocate<'a>(graph: &Graph, flow: &Flow, scratch: &'a Bump) -> Allocation<'a> {
    let values = graph.nodes.len();
    // The first slots are where Rust functions find their operands.
    let operands = graph.scheduled().map(|node| stack_operands(&graph[node])).max();
    let mut allocator = Allocator {
        graph,
        flow,
        scratch,
        lifetimes: Lifetimes::of(graph, flow),
        block: graph.order[0],
        position: 0,
        now: Assignment { holders: [None; cpu::COUNT], occupied: 0, stored: BitSet::new(values) },
        live: BitSet::new(values),
        locked: 0,
        at_start: vec![None; graph.blocks.len()].into(),
        at_end: vec![None; graph.blocks.len()].into(),
        slots: Slots::new(values, operands.unwrap_or(0)),
        actions: graph
            .blocks
            .iter()
            .map(|it| BumpVec::with_capacity_in(it.nodes.len() * 2, scratch))
            .collect(),
        exits: Vec::with_capacity(
            graph.scheduled().filter(|&it| graph[it].state.is_some()).count(),
        ),
    };
    for &block in &graph.order {
        allocator.enter_block(block);
        allocator.allocate_nodes();
        allocator.leave_block();
    }
    Allocation {
        actions: allocator.actions,
        exits: allocator.exits,
        slots: allocator.slots.count(),
    }
}

/// Where the live values are. Each is in at most one register, in its slot, or both.
#[derive(Clone)]
struct Assignment {
    holders: [Option<V>; cpu::COUNT],
    occupied: Registers,
    stored: BitSet,
}

impl Assignment {
    fn register_of(&self, value: V) -> Option<Register> {
        members(self.occupied).find(|&register| self.holders[usize::from(register)] == Some(value))
    }

    fn held(&self, among: Registers) -> impl Iterator<Item = (Register, V)> + use<> {
        let holders = self.holders;
        members(self.occupied & among).filter_map(move |it| Some((it, holders[usize::from(it)]?)))
    }

    fn hold(&mut self, register: Register, value: V) {
        self.holders[usize::from(register)] = Some(value);
        self.occupied |= 1 << register;
    }

    fn release(&mut self, registers: Registers) {
        self.occupied &= !registers;
    }
}

struct Allocator<'g, 'a> {
    graph: &'g Graph,
    flow: &'g Flow,
    scratch: &'a Bump,
    lifetimes: Lifetimes,
    block: BlockId,
    /// Counts nodes, as [`Lifetimes`] does.
    position: u32,
    now: Assignment,
    live: BitSet,
    /// The registers that the present node needs as they are.
    locked: Registers,
    /// Kept for loop headers only.
    at_start: Table<BlockId, Option<Assignment>>,
    at_end: Table<BlockId, Option<Assignment>>,
    slots: Slots,
    actions: Table<BlockId, BumpVec<'a, Action<'a>>>,
    exits: Vec<Exit>,
}

impl Allocator<'_, '_> {
    fn class_of(&self, value: V) -> Registers {
        register_class(self.graph[value].op)
    }

    fn slot(&mut self, value: V) -> u16 {
        self.slots.take(value, &self.lifetimes)
    }

    fn bring_to_life(&mut self, value: V) {
        self.slots.define(value, &self.live, &self.lifetimes);
        self.live.insert(value.index());
    }

    fn place_in(&self, assignment: &Assignment, value: V) -> Place {
        match (self.graph[value].op, assignment.register_of(value)) {
            (Op::Constant(literal), _) => Place::Constant(literal),
            (Op::FloatConstant(bits), _) => Place::Unboxed(bits),
            (Op::Int64Constant(int), _) => Place::Unboxed(int as u64),
            (_, Some(register)) => Place::Register(register),
            _ => {
                debug_assert!(assignment.stored.contains(value.index()), "{value:?} is nowhere");
                Place::Slot(self.slots.of(value).expect("a live value is somewhere"))
            }
        }
    }

    fn place(&self, value: V) -> Place {
        self.place_in(&self.now, value)
    }

    fn add_move(&mut self, to: Place, from: Place) {
        self.actions[self.block].push(Action::Move { to, from });
    }

    /// Makes sure that the value in this register is also in its slot.
    fn store(&mut self, register: Register, value: V) {
        if self.now.stored.insert(value.index()) {
            let slot = self.slot(value);
            self.add_move(Place::Slot(slot), Place::Register(register));
        }
    }

    /// The best of the `free` registers for a value, if there is any.
    fn choose(&self, value: V, free: Registers) -> Option<Register> {
        // Those of the loop's own variables should be free again by its back edge.
        let header = self.flow.loop_of(self.block).and_then(|it| self.at_start[it.header].as_ref());
        let unclaimed = free & !header.map_or(0, |header| header.occupied);
        let wanted = self.lifetimes.hint(value).map_or(0, |hint| 1 << hint);
        let choices = [
            free & wanted,
            unclaimed & !(CONTESTED | PRESERVED),
            unclaimed & !CONTESTED,
            unclaimed,
            free,
        ];
        choices.into_iter().find_map(|choice| members(choice).next())
    }

    /// A register for the value that holds nothing, evicting whatever is needed last.
    fn take_register(&mut self, value: V) -> Register {
        let allowed = self.class_of(value) & !self.locked;
        self.choose(value, allowed & !self.now.occupied).unwrap_or_else(|| {
            let it = self.flow.loop_of(self.block);
            let cost = |&(_, held): &(Register, V)| {
                (
                    self.lifetimes.next_use(held, self.position, it),
                    self.now.stored.contains(held.index()),
                )
            };
            let (register, evicted) =
                self.now.held(allowed).max_by_key(cost).expect("a node locks few");
            self.store(register, evicted);
            self.now.release(1 << register);
            register
        })
    }
}
