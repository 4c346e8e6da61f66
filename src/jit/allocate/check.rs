//! A symbolic checker for the register allocator, which shares none of its bookkeeping.
//!
//! It runs the allocated code on names in place of values, until the loops settle, and knows at each
//! point which values each register and slot holds on every path. It proves that:
//!
//! - each input, and each value of a frame state, is read from a place that holds it, and that meets
//!   the node's constraints;
//! - a stack map lists only places that hold a tagged value;
//! - no pointer is used after a safepoint whose stack map left it out. The collector may move what
//!   it points to, so the checker forgets such a copy.

use smallvec::SmallVec;

use super::{Action, Allocation};
use crate::arena::Table;
use crate::jit::constraints::{
    Need, argument_place, call_result, is_call, need, overwritten, register_class, reusable_inputs,
    stack_operands,
};
use crate::jit::cpu::{self, FLOAT_SCRATCH, SCRATCH};
use crate::jit::exit::{Exit, Removed, Source};
use crate::jit::ir::{BlockId, Graph, Literal, Op, Representation, State, V};
use crate::jit::machine::{Register, Registers, members};
use crate::jit::place::Place;

/// A value's name. Constants go by their contents, since they have no definition.
#[derive(Clone, Copy, PartialEq)]
enum Name {
    Value(V),
    Constant(Literal),
    Unboxed(u64),
}

/// A place holds several when a phi has taken its input's place.
type Names = SmallVec<[Name; 1]>;

/// What each register holds, then each slot, then each word of the arguments' buffer.
type Contents = Vec<Names>;

/// Says what is wrong, if anything is.
pub(in crate::jit) fn check(graph: &Graph, allocation: &Allocation<'_>) -> Result<(), String> {
    let mut checker = Checker { graph, allocation, now: Contents::new() };
    for node in graph.scheduled() {
        if let Op::Parameter(index) = graph[node].op {
            checker.set(argument_place(index.into()), Names::from_elem(Name::Value(node), 1));
        }
    }
    let mut at_start: Table<BlockId, Option<Contents>> = vec![None; graph.blocks.len()].into();
    at_start[graph.order[0]] = Some(checker.now.clone());
    // What is known only shrinks, so a fault in an early round is a fault in the last.
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for &block in &graph.order {
            checker.now.clone_from(at_start[block].as_ref().expect("a dominator comes first"));
            for &action in &allocation.actions[block] {
                checker.run(action)?;
            }
            for &next in &graph.blocks[block].successors {
                let arriving = checker.entering(block, next);
                let is_back_edge =
                    graph.blocks[next].predecessors[0] != block && is_before(graph, next, block);
                match &mut at_start[next] {
                    Some(known) => has_changed |= intersect(known, &arriving) && is_back_edge,
                    unknown => *unknown = Some(arriving),
                }
            }
        }
    }
    Ok(())
}

fn is_before(graph: &Graph, first: BlockId, second: BlockId) -> bool {
    graph.order.iter().find(|&&block| block == first || block == second) == Some(&first)
}

/// Returns whether `known` has lost something.
fn intersect(known: &mut Contents, other: &Contents) -> bool {
    let mut has_changed = false;
    for (index, names) in known.iter_mut().enumerate() {
        let count = names.len();
        names.retain(|name| other.get(index).is_some_and(|others| others.contains(name)));
        has_changed |= names.len() != count;
    }
    has_changed
}

struct Checker<'c> {
    graph: &'c Graph,
    allocation: &'c Allocation<'c>,
    now: Contents,
}

impl Checker<'_> {
    fn name(&self, value: V) -> Name {
        match self.graph[value].op {
            Op::Constant(literal) => Name::Constant(literal),
            Op::FloatConstant(bits) => Name::Unboxed(bits),
            Op::Int64Constant(int) => Name::Unboxed(int as u64),
            _ => Name::Value(value),
        }
    }

    fn index(&self, place: Place) -> usize {
        match place {
            Place::Register(register) => register.into(),
            Place::Slot(slot) => {
                assert!(
                    usize::from(slot) < self.allocation.slots,
                    "slot {slot} is beyond the frame"
                );
                cpu::COUNT + usize::from(slot)
            }
            Place::Argument(index) => cpu::COUNT + self.allocation.slots + usize::from(index),
            Place::Constant(_) | Place::Unboxed(_) => unreachable!("a constant is no destination"),
        }
    }

    fn get(&self, place: Place) -> Names {
        match place {
            Place::Constant(literal) => Names::from_elem(Name::Constant(literal), 1),
            Place::Unboxed(bits) => Names::from_elem(Name::Unboxed(bits), 1),
            _ => self.now.get(self.index(place)).cloned().unwrap_or_default(),
        }
    }

    fn set(&mut self, place: Place, names: Names) {
        let index = self.index(place);
        self.now.resize(self.now.len().max(index + 1), Names::new());
        self.now[index] = names;
    }

    fn clobber(&mut self, registers: Registers) {
        for register in members(registers) {
            self.set(Place::Register(register), Names::new());
        }
    }

    fn expect(&self, place: Place, value: V) -> Result<(), String> {
        ensure(self.get(place).contains(&self.name(value)), || {
            format!("{place:?} does not hold {value:?}")
        })
    }

    /// What is known at the start of `to`, where each phi is its input.
    fn entering(&self, from: BlockId, to: BlockId) -> Contents {
        let (phis, index) = (&self.graph.blocks[to].phis, self.graph.predecessor_index(to, from));
        let rename = |names: &Names| {
            let is_phi = |name: &Name| matches!(name, Name::Value(value) if phis.contains(value));
            let is_input = |phi: &&V| names.contains(&self.name(self.graph[**phi].inputs[index]));
            let new = phis.iter().filter(is_input).map(|&phi| Name::Value(phi));
            names.iter().copied().filter(|name| !is_phi(name)).chain(new).collect()
        };
        self.now.iter().map(rename).collect()
    }

    fn run(&mut self, action: Action<'_>) -> Result<(), String> {
        match action {
            Action::Move { to, from } => {
                let names = self.get(from);
                // Only a move among registers and slots spares the scratch register.
                let is_plain = [to, from]
                    .iter()
                    .all(|place| matches!(place, Place::Register(_) | Place::Slot(_)));
                self.clobber(1 << FLOAT_SCRATCH | if is_plain { 0 } else { 1 << SCRATCH });
                self.set(to, names);
                Ok(())
            }
            Action::Node { node, inputs, output, exit } => self
                .run_node(node, inputs, output, exit)
                .map_err(|fault| format!("at {node:?} = {:?}: {fault}", self.graph[node].op)),
        }
    }

    fn run_node(
        &mut self,
        id: V,
        inputs: &[Place],
        output: Option<Register>,
        exit: Option<usize>,
    ) -> Result<(), String> {
        let (graph, node) = (self.graph, &self.graph[id]);
        let lost = overwritten(graph, node) | 1 << SCRATCH | 1 << FLOAT_SCRATCH;
        for (index, &input) in node.inputs.iter().enumerate() {
            match need(graph, node, index) {
                Need::Copy(place) => self.expect(place, input)?,
                need => {
                    let place = inputs[index];
                    self.expect(place, input)?;
                    let is_reusable =
                        node.inputs[..reusable_inputs(self.graph, node)].contains(&input);
                    let fits = match place {
                        Place::Register(register) => {
                            register_class(graph[input].op) & !lost & 1 << register != 0
                                && (is_reusable || Some(register) != output)
                        }
                        Place::Constant(_) | Place::Unboxed(_) => need != Need::Register,
                        Place::Slot(_) => need == Need::Anywhere,
                        Place::Argument(_) => false,
                    };
                    ensure(fits, || format!("input {index} must not be in {place:?}"))?;
                }
            }
        }
        let is_output_right = match output {
            _ if is_call(node.op) => output == call_result(node.op),
            Some(register) => register_class(node.op) & 1 << register != 0,
            None => !node.op.has_value(),
        };
        ensure(is_output_right, || format!("the result must not be in {output:?}"))?;

        self.clobber(lost);
        if is_call(node.op) {
            self.now.truncate(cpu::COUNT + self.allocation.slots);
            for slot in 0..stack_operands(node) {
                self.set(Place::Slot(slot as u16), Names::new());
            }
        }
        // The code restores a reusable input before it leaves, but not what else was in that register.
        let is_undone = |&register: &Register| {
            inputs
                .iter()
                .take(reusable_inputs(self.graph, node))
                .any(|&input| input == Place::Register(register))
        };
        self.clobber(
            output.filter(|register| !is_undone(register)).map_or(0, |register| 1 << register),
        );
        ensure(exit.is_some() == node.op.exit().is_some(), || "its exit is missing".into())?;
        if let Some((exit, state)) = exit.zip(node.state) {
            self.check_exit(&self.allocation.exits[exit], &graph.states[state])?;
        }
        if let Some(register) = output {
            self.set(Place::Register(register), Names::from_elem(Name::Value(id), 1));
        }
        Ok(())
    }

    fn check_exit(&mut self, exit: &Exit, state: &State) -> Result<(), String> {
        if exit.kind.is_safepoint() {
            self.collect(&exit.roots)?;
        }
        self.check_sources(state, &exit.values, &state.values)?;
        ensure(exit.objects.len() == state.objects.len(), || "a virtual object is missing".into())?;
        for (removed, &object) in exit.objects.iter().zip(&state.objects) {
            let (Removed::Cell(_, sources)
            | Removed::Text(sources)
            | Removed::HostText(sources)
            | Removed::Int(_, sources)
            | Removed::Number(sources)) = removed;
            self.check_sources(state, sources, &self.graph[object].inputs)?;
        }
        Ok(())
    }

    /// Forgets each copy of a pointer that a collection would not update.
    fn collect(&mut self, stack_map: &[Source]) -> Result<(), String> {
        let (graph, mut roots) = (self.graph, Vec::new());
        for &root in stack_map {
            let is_tagged = |name: &Name| match *name {
                Name::Value(value) => {
                    graph[value].op.representation() == Some(Representation::Tagged)
                }
                Name::Constant(_) => true,
                Name::Unboxed(_) => false,
            };
            let place = match root {
                Source::Register(register) => Place::Register(register),
                Source::Slot(slot) => Place::Slot(slot),
                _ => return Err(format!("the stack map lists {root:?}")),
            };
            ensure(self.get(place).iter().any(is_tagged), || {
                format!("the stack map lists {root:?}, which holds no word")
            })?;
            roots.push(self.index(place));
        }
        roots.sort_unstable();
        for (index, names) in self.now.iter_mut().enumerate() {
            if !names.is_empty() && roots.binary_search(&index).is_err() {
                names.retain(|name| !matches!(*name, Name::Value(value) if graph.may_move(value)));
            }
        }
        Ok(())
    }

    fn check_sources(&self, state: &State, sources: &[Source], values: &[V]) -> Result<(), String> {
        ensure(sources.len() == values.len(), || "its exit lacks a value".into())?;
        for (&source, &value) in sources.iter().zip(values) {
            let (place, representation) = match source {
                Source::Register(register) => (Place::Register(register), Representation::Tagged),
                Source::Slot(slot) => (Place::Slot(slot), Representation::Tagged),
                Source::Constant(literal) => (Place::Constant(literal), Representation::Tagged),
                Source::FloatRegister(register) => {
                    (Place::Register(register), Representation::Float)
                }
                Source::FloatSlot(slot) => (Place::Slot(slot), Representation::Float),
                Source::Float(bits) => (Place::Unboxed(bits), Representation::Float),
                Source::Int64Register(register) => {
                    (Place::Register(register), Representation::Int64)
                }
                Source::Int64Slot(slot) => (Place::Slot(slot), Representation::Int64),
                Source::Int64(int) => (Place::Unboxed(int as u64), Representation::Int64),
                Source::Object(index) => {
                    ensure(state.objects.get(usize::from(index)) == Some(&value), || {
                        format!("{source:?} is not {value:?}")
                    })?;
                    continue;
                }
            };
            self.expect(place, value)?;
            ensure(self.graph[value].op.representation() == Some(representation), || {
                format!("{source:?} misreads {value:?}")
            })?;
        }
        Ok(())
    }
}

fn ensure(holds: bool, fault: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(fault()) }
}
