//! Translates a call: in place if it was planned so, or else direct or indirect.

use std::rc::Rc;

use super::{Activation, Builder, MAX_ARGUMENTS, TooLarge};
use crate::arena::Pinned;
use crate::calls::{CallKind, Case, Target};
use crate::heap::Word;
use crate::jit::ir::{Helper, Inputs, Op, V};
use crate::world::Retry;

impl Builder<'_> {
    pub(super) fn emit_call(&mut self, activation: &Activation, op: Op, inputs: &[V]) -> V {
        let state = self.state_during(activation);
        self.emit_leaving(op, inputs, state)
    }

    /// Calls a Rust function that may fail.
    pub(super) fn emit_fallible(
        &mut self,
        activation: &mut Activation,
        op: Op,
        retry: Retry,
        inputs: &[V],
    ) -> V {
        let state = match retry {
            Retry::AfterCollection => self.state_before(activation),
            Retry::Never => self.state_during(activation),
        };
        self.emit_leaving(op, inputs, state)
    }

    pub(super) fn emit_helper(
        &mut self,
        activation: &mut Activation,
        helper: Helper,
        inputs: &[V],
    ) -> V {
        match helper.retry() {
            Some(retry) => self.emit_fallible(activation, Op::Helper(helper), retry, inputs),
            None => self.emit(Op::Helper(helper), inputs),
        }
    }

    /// Nothing bounds what a Rust function takes, so its result is not used before a safepoint.
    pub(super) fn poll_after_rust(&mut self, activation: &mut Activation) {
        if std::mem::take(&mut self.has_called_rust) && self.current.is_some() {
            activation.state = None;
            let state = self.state_before(activation);
            self.emit_leaving(Op::Poll, &[], state);
        }
    }

    /// `inputs` are the function and the arguments.
    pub(super) fn call(
        &mut self,
        activation: &Activation,
        case: &Rc<Case>,
        mut inputs: Inputs,
    ) -> Result<V, TooLarge> {
        let direct = case.site.as_ref().map(|site| site.current.get());
        let planned = self.plan.callee(activation.planned, case);
        let kind = match (planned, direct) {
            (Some(_), _) => CallKind::Inlined,
            (None, Some(_)) => CallKind::Direct,
            (None, None) => CallKind::Indirect,
        };
        if activation.body.target.counts.is_some() {
            self.emit(Op::Helper(Helper::CountCall(kind)), &inputs[..1]);
        }
        self.depth = self.depth.max(activation.depth + 1);
        let target = direct.or_else(|| self.graph.code_of(inputs[0]).map(Target::of));
        let fits = |target: &Pinned<Target>| (target.callee.parameters as usize) < MAX_ARGUMENTS;
        let Some(target) = target.filter(fits) else {
            return Ok(self.emit_call(activation, Op::CallIndirect, &inputs));
        };
        let null = self.graph.constant(Word::NULL);
        inputs.resize(1 + target.callee.parameters as usize, null);
        if target.callee.root.0.captures.is_empty() {
            inputs[0] = null;
        }
        let (Some(planned), Some(block)) = (planned, self.current) else {
            let call = Op::Call(self.target(target));
            return Ok(self.emit_call(activation, call, &inputs));
        };
        let callers = self.state_during(activation);
        let mut callee =
            self.activation(planned, Some(callers), self.graph.blocks[block].frequency);
        callee.registers[..inputs.len()].copy_from_slice(&inputs);
        self.inlined_calls += 1;
        let has_called_rust = std::mem::take(&mut self.has_called_rust);
        self.run(&mut callee)?;
        self.has_called_rust = has_called_rust;
        Ok(self.join_results(&callee.returns))
    }
}
