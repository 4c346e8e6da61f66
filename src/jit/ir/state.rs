//! Frame states: what the interpreter needs to take over.

use std::sync::Arc;

use smallvec::SmallVec;

use super::V;

use crate::bytecode::{Pc, Register};
use crate::calls::Speculation;

/// One activation at one instruction, with the registers that are live there.
#[derive(Clone)]
pub(in crate::jit) struct FrameShape {
    /// The activation that this one is inlined in, stopped at its call.
    pub(in crate::jit) caller: Option<Arc<FrameShape>>,
    /// Its index in the inlining plan, which gives its body.
    pub(in crate::jit) activation: usize,
    /// It only tells speculations apart.
    pub(in crate::jit) body_address: usize,
    /// Whether a guest can inspect its locals.
    pub(in crate::jit) is_observable: bool,
    /// Whether a guest can ask which function it runs.
    pub(in crate::jit) keeps_function: bool,
    /// Whether it is inlined in place of the activation that called it.
    pub(in crate::jit) is_tail_called: bool,
    /// How many activations its chain has.
    pub(in crate::jit) depth: usize,
    pub(in crate::jit) pc: Pc,
    pub(in crate::jit) registers: SmallVec<[Register; 12]>,
    /// Where this activation's values start in a state's, after those of its callers.
    pub(in crate::jit) first_value: usize,
}

impl FrameShape {
    /// This activation and its callers, innermost first.
    pub(in crate::jit) fn chain(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |frame| frame.caller.as_deref())
    }
}

#[derive(Clone)]
pub(in crate::jit) struct State {
    pub(in crate::jit) frame: FrameShape,
    /// A value for each register of each activation, outermost first.
    pub(in crate::jit) values: SmallVec<[V; 14]>,
    /// Every virtual object and text that the values reach.
    pub(in crate::jit) objects: Vec<V>,
    /// Of the innermost activation's instruction.
    pub(in crate::jit) summary_of_cases: u32,
}

impl State {
    /// The bet that the guards of its instruction hold before their loop.
    pub(in crate::jit) fn hoisting(&self) -> Speculation {
        Speculation::Hoisting(self.frame.body_address, self.frame.pc, self.summary_of_cases)
    }
}
