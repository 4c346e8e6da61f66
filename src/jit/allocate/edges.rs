//! Chooses the assignment at each block's start, and the moves on the edges that lead there.

use super::lifetimes::for_each_use;
use super::{Allocator, Assignment, Place, moves};
use crate::arena::{Id, Map};
use crate::jit::constraints::{CONTESTED, is_call, overwritten};
use crate::jit::cpu::{FLOAT, GENERAL};
use crate::jit::ir::{BlockId, Loop, V};
use crate::jit::machine::Registers;

/// A call that runs in at least this share of a loop's turns decides what the loop keeps in
/// registers.
const FREQUENT_SHARE: f32 = 0.3;
/// The least and the most registers that a loop's header leaves for the loop's own temporaries.
const LEFT_FREE: (usize, usize) = (2, 6);

impl Allocator<'_, '_> {
    pub(super) fn enter_block(&mut self, block: BlockId) {
        let graph = self.graph;
        let (predecessors, phis) = (&graph.blocks[block].predecessors, &graph.blocks[block].phis);
        (self.block, self.position) = (block, self.lifetimes.block_span[block].0);
        self.live.clone_from(&self.lifetimes.live_in[block]);
        let done = predecessors.iter().copied().filter(|&it| self.at_end[it].is_some());
        let frequency = |block: &BlockId| graph.blocks[*block].frequency;
        let Some(main) = done.clone().max_by(|a, b| frequency(a).total_cmp(&frequency(b))) else {
            return;
        };
        let done: Vec<_> = done.collect();
        let before = self.at_end[main].clone().expect("filtered above");
        self.now = before.clone();
        for (register, value) in before.held(Registers::MAX) {
            if !self.live.contains(value.index()) {
                self.now.release(1 << register);
            }
        }
        self.slots.enter_block(&self.live, &self.lifetimes);
        phis.iter().for_each(|&phi| self.bring_to_life(phi));
        let index = graph.predecessor_index(block, main);
        if let Some(it) = self.flow.loop_at(block) {
            self.assign_loop(it, &before);
            self.at_start[block] = Some(self.now.clone());
        } else {
            for &phi in phis {
                self.assign_phi(phi, before.register_of(graph[phi].inputs[index]));
            }
        }
        // A branch's successor has no phis and keeps everything where it was.
        for from in done.into_iter().filter(|&from| graph.blocks[from].successors.len() == 1) {
            let at_end = self.at_end[from].take().expect("filtered above");
            self.connect(from, &at_end, block, &self.now.clone());
        }
    }

    pub(super) fn leave_block(&mut self) {
        let successor = self.graph.blocks[self.block].successors.first().copied();
        match successor.and_then(|header| Some((header, self.at_start[header].clone()?))) {
            Some((header, at_start)) => {
                self.connect(self.block, &self.now.clone(), header, &at_start)
            }
            None => self.at_end[self.block] = Some(self.now.clone()),
        }
    }

    fn assign_phi(&mut self, phi: V, input_register: Option<u8>) {
        let free = self.class_of(phi) & !self.now.occupied;
        let preferred = [self.lifetimes.hint(phi), input_register]
            .into_iter()
            .flatten()
            .find(|it| free & 1 << it != 0);
        match preferred.or_else(|| self.choose(phi, free)) {
            Some(register) => self.now.hold(register, phi),
            None => self.assign_slot(phi),
        }
    }

    fn assign_slot(&mut self, value: V) {
        self.slot(value);
        self.now.stored.insert(value.index());
    }

    /// Gives the registers that survive the loop's calls to the values that it uses most.
    fn assign_loop(&mut self, it: &Loop, before: &Assignment) {
        let (graph, header) = (self.graph, &self.graph.blocks[it.header]);
        let mut weights: Map<V, f32> =
            self.live.iter().map(|value| (V::from_index(value), 0.0)).collect();
        let (mut lost, mut temporaries) = (0, 0);
        for &block in
            graph.order[it.span.clone()].iter().filter(|&&block| !self.flow.is_cold(graph, block))
        {
            let frequency = graph.blocks[block].frequency;
            for node in graph.blocks[block].nodes.iter().map(|&node| &graph[node]) {
                for &input in &node.inputs {
                    weights.entry(input).and_modify(|weight| *weight += frequency);
                }
                if frequency >= header.frequency * FREQUENT_SHARE || !is_call(node.op) {
                    lost |= overwritten(graph, node);
                }
            }
            temporaries = temporaries.max(self.most_defined_inside(block, &weights));
        }
        header.phis.iter().for_each(|phi| weights[phi] += header.frequency);
        weights.sort_by(|_, a, _, b| b.total_cmp(a));
        let temporaries = temporaries.clamp(LEFT_FREE.0, LEFT_FREE.1);
        self.now.release(Registers::MAX);
        for class in [GENERAL, FLOAT] {
            let values: Vec<_> = weights
                .iter()
                .filter(|it| self.class_of(*it.0) == class)
                .map(|(&v, &w)| (v, w))
                .collect();
            let (kept, most) = (class & !lost, class.count_ones() as usize - temporaries);
            let most = most.min(kept.count_ones() as usize);
            let is_tight = values.len() > most || lost & !CONTESTED != 0;
            let mut chosen = Vec::new();
            for (rank, &(value, weight)) in values.iter().enumerate() {
                let is_phi = header.phis.contains(&value);
                let register =
                    before.register_of(if is_phi { graph[value].inputs[0] } else { value });
                if rank < most && (weight > 0.0 || register.is_some() && !is_tight) {
                    chosen.push((value, register, kept));
                } else if is_phi
                    && lost & !CONTESTED != 0
                    && chosen.len() + temporaries < class.count_ones() as usize
                {
                    // It is in a register when the turn ends, and is stored only if a call needs that.
                    chosen.push((value, register, class));
                } else {
                    self.assign_slot(value);
                }
                // Stored once before the loop, it can be evicted inside for nothing.
                if is_tight && !is_phi {
                    self.assign_slot(value);
                }
            }
            self.assign_registers(chosen);
        }
    }

    /// Takes values with the register that they are in and those that they may have.
    fn assign_registers(&mut self, mut values: Vec<(V, Option<u8>, Registers)>) {
        for keeps_register in [true, false] {
            values.retain(|&(value, register, allowed)| {
                let free = allowed & !self.now.occupied;
                let register = if keeps_register {
                    register.filter(|it| free & 1 << it != 0)
                } else {
                    self.choose(value, free)
                };
                if let Some(register) = register {
                    self.now.hold(register, value);
                    self.lifetimes.set_hint(value, register);
                }
                register.is_none()
            });
        }
        values.into_iter().for_each(|(value, ..)| self.assign_slot(value));
    }

    /// The most values other than `outer` ones that are live at once in a block.
    fn most_defined_inside(&self, block: BlockId, outer: &Map<V, f32>) -> usize {
        let live_out = self.lifetimes.live_out(self.graph, block);
        let mut live: Vec<_> =
            live_out.iter().map(V::from_index).filter(|it| !outer.contains_key(it)).collect();
        let mut most = live.len();
        for &node in self.graph.blocks[block].nodes.iter().rev() {
            if most >= LEFT_FREE.1 {
                break;
            }
            live.retain(|&value| value != node);
            for_each_use(self.graph, node, |value| {
                live.extend(
                    (!live.contains(&value) && !outer.contains_key(&value)).then_some(value),
                );
            });
            most = most.max(live.len());
        }
        most
    }

    /// Adds to the end of `from` the moves that turn its assignment into the one of `to`.
    fn connect(&mut self, from: BlockId, have: &Assignment, to: BlockId, want: &Assignment) {
        let graph = self.graph;
        let index = graph.predecessor_index(to, from);
        let kept = self.lifetimes.live_in[to]
            .iter()
            .map(|value| (V::from_index(value), V::from_index(value)));
        let pairs: Vec<_> = kept
            .chain(graph.blocks[to].phis.iter().map(|&phi| (phi, graph[phi].inputs[index])))
            .collect();
        let mut moves = Vec::new();
        for (value, source) in pairs {
            let place = self.place_in(have, source);
            moves
                .extend(want.register_of(value).map(|register| (Place::Register(register), place)));
            if want.stored.contains(value.index()) {
                let slot = self.slot(value);
                let is_there =
                    have.stored.contains(source.index()) && self.slots.of(source) == Some(slot);
                moves.extend((!is_there).then_some((Place::Slot(slot), place)));
            }
        }
        moves::sequence(moves, &mut self.actions[from]);
    }
}
