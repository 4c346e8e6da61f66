//! Translates a call: in place if it was planned so, or else direct or indirect.

use std::rc::Rc;

use super::{Activation, Builder, MAX_ARGUMENTS, TooLarge};
use crate::arena::Pinned;
use crate::calls::{CallKind, Case, Target};
use crate::heap::{Kinds, Word};
use crate::jit::ir::{BRIEF_NODES, Condition, Destination, Helper, Inputs, Op, Reason, V};
use crate::nodes::Test;
use crate::world::Retry;

const MAX_UNPOLLED_NODES: usize = 2000;

impl Builder<'_> {
    /// Gives what the instruction takes of the results.
    pub(super) fn emit_call(&mut self, activation: &Activation, op: Op, inputs: &[V]) -> V {
        let state = self.state_during(activation);
        self.work_in_callees += BRIEF_NODES;
        let list = self.emit_leaving(op, inputs, state);
        if activation.body.bytecode.takes_first(activation.pc) {
            self.emit(Op::Pick(0), &[list])
        } else {
            list
        }
    }

    /// Each return picks its own first value, so that no tuple reaches a phi for that.
    fn return_inlined(&mut self, activation: &mut Activation, list: V) {
        let result = if activation.gives_first { self.emit(Op::Pick(0), &[list]) } else { list };
        activation.returns.extend(self.current.take().map(|block| (block, result)));
    }

    /// At a `Return`. One that has never given a tuple checks for that, where the caller takes the first value. The
    /// guard of the value's next use takes that check in, so the result of a getter costs nothing.
    pub(super) fn return_as_profiled(&mut self, activation: &mut Activation, list: V) {
        let instruction = activation.body.code[activation.pc].get();
        // How many values a callee gives often depends on its arguments.
        let is_from_callee = self.graph[list].op.exit().is_some();
        if !activation.gives_first || is_from_callee || instruction.has_returned_tuple() {
            return self.return_inlined(activation, list);
        }
        let is_single = Condition::test(Test::Kinds(Kinds::TUPLE), false);
        self.guard(activation, is_single, &[list], Reason::Unforeseen);
        activation.returns.extend(self.current.take().map(|block| (block, list)));
    }

    fn emit_tail_call(
        &mut self,
        activation: &mut Activation,
        destination: Destination,
        inputs: &[V],
    ) {
        let Some(callers) = activation.callers else {
            self.emit(Op::TailCall(destination), inputs);
            return;
        };
        let list = self.emit_leaving(Op::Call(destination, true), inputs, callers);
        self.return_inlined(activation, list);
    }

    /// For a callee that is not known, which may keep its caller even in a tail call.
    pub(super) fn call_unknown(
        &mut self,
        activation: &mut Activation,
        destination: Destination,
        inputs: &[V],
    ) -> V {
        self.depth = self.depth.max(activation.depth + 1);
        if activation.body.bytecode.is_tail_call(activation.pc) {
            let kept = self.split(Condition::test(Test::KeepsCaller, false), &inputs[..1], 0.5);
            self.emit_tail_call(activation, destination, inputs);
            self.current = kept;
        }
        self.emit_call(activation, Op::Call(destination, false), inputs)
    }

    /// Makes the arguments exactly the target's parameters.
    fn adapt_arguments(&mut self, target: Pinned<Target>, inputs: &mut Inputs) {
        let (callee, null) = (&target.callee, self.graph.constant(Word::NULL));
        let fixed = 1 + callee.parameters as usize - usize::from(callee.is_variadic());
        let rest =
            callee.is_variadic().then(|| self.tuple(inputs.get(fixed..).unwrap_or_default()));
        inputs.resize(fixed, null);
        inputs.extend(rest);
        if callee.root.0.captures.is_empty() && !callee.root.0.keeps_function {
            inputs[0] = null;
        }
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

    /// Nothing bounds what a Rust function takes, so its result is not used before a safepoint. Callees
    /// that are inlined or brief have no polls of their own, so a long row of calls gets some too.
    pub(super) fn poll_if_due(&mut self, activation: &mut Activation) {
        let work = self.graph.nodes.len() + self.work_in_callees;
        let is_long = work - self.run_start > MAX_UNPOLLED_NODES;
        if (std::mem::take(&mut self.has_called_rust) || is_long) && self.current.is_some() {
            if is_long {
                self.run_start = work;
            }
            activation.state = None;
            let state = self.state_before(activation);
            self.emit_leaving(Op::Poll, &[], state);
        }
    }

    /// `inputs` are the function and the arguments.
    pub(super) fn call(
        &mut self,
        activation: &mut Activation,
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
            return Ok(self.call_unknown(activation, Destination::Function, &inputs));
        };
        self.adapt_arguments(target, &mut inputs);
        let bytecode = &activation.body.bytecode;
        let is_tail = bytecode.is_tail_call(activation.pc) && !target.callee.keeps_caller;
        let gives_first =
            if is_tail { activation.gives_first } else { bytecode.takes_first(activation.pc) };
        let (Some(planned), Some(block)) = (planned, self.current) else {
            let destination = Destination::Target(self.target(target));
            if is_tail {
                self.emit_tail_call(activation, destination, &inputs);
                return Ok(inputs[0]);
            }
            return Ok(self.emit_call(activation, Op::Call(destination, false), &inputs));
        };
        let callers =
            if is_tail { activation.callers } else { Some(self.state_during(activation)) };
        let mut callee = self.activation(planned, callers, self.graph.blocks[block].frequency);
        (callee.is_tail_called, callee.gives_first) = (is_tail, gives_first);
        callee.site = if is_tail { activation.site } else { activation.line };
        callee.registers[..inputs.len()].copy_from_slice(&inputs);
        self.inlined_calls += 1;
        let has_called_rust = std::mem::take(&mut self.has_called_rust);
        self.run(&mut callee)?;
        self.has_called_rust = has_called_rust;
        if is_tail {
            activation.returns.append(&mut callee.returns);
        }
        Ok(self.join_results(&callee.returns))
    }
}
