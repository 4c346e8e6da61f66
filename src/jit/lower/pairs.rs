//! Lowers two nodes at once where one test of a tag serves both.

use super::{Lowering, memory};
use crate::heap::Kinds;
use crate::jit::allocate::Action;
use crate::jit::ir::Op;
use crate::jit::place::Place;

impl Lowering<'_, '_> {
    /// Takes a guard and an unboxing, a boxing and a guard that it needs no box, or a boxing and a store,
    /// which needs its barrier only for a box.
    /// Returns whether these are such.
    pub(super) fn pair(&mut self, first: Action<'_>, second: Action<'_>) -> bool {
        let (
            Action::Node { node: first, inputs, output, exit },
            Action::Node {
                node: second,
                inputs: next_inputs,
                output: next_output,
                exit: next_exit,
            },
        ) = (first, second)
        else {
            return false;
        };
        match (self.graph[first].op, self.graph[second].op, output.or(next_output)) {
            (guard, unboxing, Some(number))
                if guard.is_guard_for(unboxing) && inputs == next_inputs =>
            {
                let (word, other) = (inputs[0].register(), exit.map(|exit| self.exit_label(exit)));
                match unboxing.unboxed_kinds() {
                    // That may share its register with the word, and needs no test.
                    _ if self.graph.first_kinds(&self.graph[second]) == Kinds::INT => return false,
                    Some(Kinds::INT64) => self.unbox_int64(word, Kinds::ALL, number, other),
                    kinds => {
                        self.unbox_float(second, word, kinds.expect("it unboxes"), number, other)
                    }
                }
            }
            (Op::BoxInt64, guard, Some(word))
                if guard.is_guard_of(Kinds::INT) && next_inputs == [Place::Register(word)] =>
            {
                let wide = self.exit_label(next_exit.expect("a guard can leave"));
                self.tag_int64(inputs[0].register(), word, wide);
            }
            (Op::Box, Op::Store(field), Some(word)) if next_inputs[1] == Place::Register(word) => {
                let cell = next_inputs[0].register();
                self.store_float(
                    inputs[0].register(),
                    word,
                    memory::field(cell, field),
                    memory::index_of(field),
                );
            }
            (Op::Box, Op::StoreElement, Some(word)) if next_inputs[2] == Place::Register(word) => {
                let (vector, index) = (next_inputs[0].register(), next_inputs[1]);
                let to = memory::element(vector, index);
                self.store_float(inputs[0].register(), word, to, Some(index));
            }
            _ => return false,
        }
        true
    }
}
