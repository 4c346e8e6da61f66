//! Bets that a loop stores no element in an object whose elements it reads.
//!
//! All elements are one alias class, so filling a row of a table would have each turn look up the
//! table's rows again. With the bet those loads can be hoisted, and a guard before each store
//! checks that it goes to another object. That guard can often be hoisted too.

use crate::calls::Speculation;
use crate::jit::ir::{BlockId, Condition, Field, Graph, Loop, LostBets, Op, Reason, StateId, V};
use crate::nodes::Test;

/// Each guard is for one object and one store.
const MAX_GUARDS: usize = 12;

pub(super) struct NoAlias {
    entry: StateId,
    /// The loop's [`Op::BeforeStore`] nodes.
    stores: Vec<(BlockId, V)>,
    /// The objects that were asked about, each with its bet if that was made.
    objects: Vec<(V, Option<Speculation>)>,
}

impl NoAlias {
    pub(super) fn in_loop(graph: &Graph, it: &Loop, entry: StateId) -> Self {
        let stores =
            it.nodes(graph).filter(|&(_, node)| graph[node].op == Op::BeforeStore).collect();
        Self { entry, stores, objects: Vec::new() }
    }

    /// Whether a load with invariant inputs may be taken to be unchanged by the loop's stores of
    /// elements.
    pub(super) fn bet_on(&mut self, graph: &Graph, lost: &LostBets, load: V) -> bool {
        let first_input = |node: V| graph.resolve(graph[node].inputs[0]);
        let vector = if graph[load].op == Op::LoadElement { first_input(load) } else { load };
        graph[vector].op == Op::Load(Field::Vector)
            && self.bet_on_object(graph, lost, first_input(vector))
    }

    /// The same for all the elements of an invariant object.
    pub(super) fn bet_on_object(&mut self, graph: &Graph, lost: &LostBets, object: V) -> bool {
        let first_input = |node: V| graph.resolve(graph[node].inputs[0]);
        if let Some((_, bet)) = self.objects.iter().find(|it| it.0 == object) {
            return bet.is_some();
        }
        let frame = &graph.states[self.entry].frame;
        let bet = Speculation::NoAlias(frame.body_address, frame.pc, self.objects.len() as u8);
        let can_guard = |&(_, store): &(BlockId, V)| {
            graph[store].state.is_some() && first_input(store) != object
        };
        let bets = (1..=MAX_GUARDS).contains(&((self.objects.len() + 1) * self.stores.len()))
            && self.stores.iter().all(can_guard)
            && lost.allows(bet);
        self.objects.push((object, bets.then_some(bet)));
        bets
    }

    /// Returns whether there was a bet to guard.
    pub(super) fn guard_stores(self, graph: &mut Graph) -> bool {
        let bets: Vec<_> = self.objects.iter().filter_map(|it| Some((it.0, it.1?))).collect();
        for &(object, bet) in &bets {
            for &(block, store) in &self.stores {
                let differs = Op::Guard(Condition::test(Test::Same, false), Reason::Lost(bet));
                let guard = graph.add(differs, &[graph.resolve(graph[store].inputs[0]), object]);
                graph[guard].state = graph[store].state;
                let nodes = &mut graph.blocks[block].nodes;
                let position = nodes.iter().position(|&node| node == store);
                nodes.insert(position.expect("a store is never hoisted"), guard);
            }
        }
        !bets.is_empty()
    }
}
