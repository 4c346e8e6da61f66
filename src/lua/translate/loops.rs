//! `while`, `repeat` and `for`.

use tuber::nodes::{NodeId, Operation, Variable};

use super::translator::{Translator, span};
use crate::lua::arithmetic::Operator;
use crate::lua::operations::{CallForm, OPERATIONS};
use crate::lua::runtime::fault::Blame;
use crate::lua::runtime::prototype::NameKind;
use crate::lua::syntax::{
    self, Block, Expression, ExpressionKind, LocalId, Range, Statement, StatementKind,
};
use crate::lua::text::number::Number;

/// The name of the locals in which a `for` keeps its state.
const STATE: &str = "(for state)";

/// The slots of a generic `for`.
struct Iteration {
    iterator: Variable,
    state: Variable,
    control: Variable,
    variables: Vec<Variable>,
    at: Range,
}

fn literal_int(value: &Expression<'_>) -> Option<i64> {
    if let ExpressionKind::Number(Number::Int(n)) = value.kind { Some(n) } else { None }
}

impl<'a> Translator<'_, 'a> {
    pub(super) fn repetition(&mut self, statement: &Statement<'a>) -> NodeId {
        let (exit, range) = (self.tree.label(), statement.range);
        self.loops.push((exit, self.depth));
        let node = self.scoped(|this| match statement.kind {
            StatementKind::While { condition, body } => {
                let (test, body) = (this.condition(condition), this.block(&body));
                this.repeat(test, body, None, range)
            }
            StatementKind::Repeat { body, condition } => {
                let body = this.block_and(&body, |this| {
                    let mut nodes = Vec::from_iter(this.announce(condition.range));
                    let (test, leave) =
                        (this.condition(condition), this.leave_loop(condition.range.end - 1));
                    nodes.push(this.when(test, leave));
                    Some(this.tree.block(&nodes))
                });
                let forever = this.tree.bool(true);
                let step = this.forget_line();
                this.tree.at(span(range)).stepped_loop(forever, body, step)
            }
            StatementKind::NumericFor { variable, start, limit, step, body, at } => {
                this.numeric_for(variable, (start, limit, step), &body, [range, at])
            }
            StatementKind::GenericFor { variables, values, body, at } => {
                this.generic_for(variables, values, &body, [range, at])
            }
            _ => unreachable!("the others are no loops"),
        });
        self.loops.pop();
        self.tree.labelled(exit, node)
    }

    fn repeat(&mut self, test: NodeId, body: NodeId, step: Option<NodeId>, range: Range) -> NodeId {
        let mut steps = Vec::from_iter(step);
        if self.unit.has_hooks {
            steps.push(self.forget_line());
            steps.extend(self.announce(range));
        }
        let step = self.tree.block(&steps);
        self.tree.at(span(range)).stepped_loop(test, body, step)
    }

    fn numeric_for(
        &mut self,
        variable: LocalId,
        (start, limit, step): (&Expression<'a>, &Expression<'a>, Option<&Expression<'a>>),
        body: &Block<'a>,
        [range, at]: [Range; 2],
    ) -> NodeId {
        let local = self.local(variable);
        let slots @ [counter, last, stride] = [(); 3].map(|()| self.temporary());
        let known_step = step.map_or(Some(1), literal_int);
        let values = [
            self.value(start),
            self.value(limit),
            step.map_or(self.tree.int(1), |step| self.value(step)),
        ];
        let mut nodes: Vec<_> =
            slots.into_iter().zip(values).map(|(slot, value)| self.tree.set(slot, value)).collect();
        let mut convert = |this: &mut Self, slot, value| nodes.push(this.tree.set(slot, value));
        let check = match known_step {
            Some(step) if step != 0 => &OPERATIONS.loop_limit_of_known_step,
            _ => &OPERATIONS.loop_limit,
        };
        let checked = self.on_slots(check, slots, at);
        convert(self, last, checked);
        if known_step.and(literal_int(start)).is_none() {
            let first = self.on_slots(&OPERATIONS.loop_start, [counter, stride], at);
            convert(self, counter, first);
        }
        let (test, next) = if let Some(step) = known_step {
            let goes_on: &Operation =
                if step > 0 { &OPERATIONS.less_or_equal } else { &OPERATIONS.greater_or_equal };
            let operands = [self.tree.get(counter), self.tree.int(step)];
            (
                self.on_slots(goes_on, [counter, last], at),
                self.tree.operation(&OPERATIONS.loop_step, &operands),
            )
        } else {
            let step = self.on_slots(&OPERATIONS.loop_start, [stride, counter], at);
            convert(self, stride, step);
            (
                self.on_slots(&OPERATIONS.loop_test, slots, at),
                self.on_slots(&OPERATIONS.loop_step, [counter, stride], at),
            )
        };
        slots.into_iter().for_each(|slot| self.show_local(STATE, local.scope, slot));
        let mut turn = Vec::new();
        if local.is_captured || local.is_assigned || self.unit.has_hooks {
            let (copy, value) = (self.new_local(variable), self.tree.get(counter));
            turn.push(self.tree.declare(copy, value));
        } else {
            self.bind(variable, counter);
        }
        turn.push(self.block(body));
        let (turn, step) = (self.tree.block(&turn), self.tree.set(counter, next));
        nodes.push(self.repeat(test, turn, Some(step), range));
        self.tree.block(&nodes)
    }

    fn generic_for(
        &mut self,
        variables: &[LocalId],
        values: &[Expression<'a>],
        body: &Block<'a>,
        [range, at]: [Range; 2],
    ) -> NodeId {
        let may_close = values.len() >= 4 || self.ends_open(values);
        self.guarded_scope(usize::from(may_close), range.end, |this| {
            let slots @ [iterator, state, control, closing] = [(); 4].map(|()| this.temporary());
            let mut nodes = Vec::new();
            this.fill(&mut nodes, &slots, values);
            if may_close {
                let guard = this.coming_guards.pop().expect("the scope has one");
                nodes.push(this.arm(guard, closing, STATE, Range { start: body.range.start - 1, end: body.range.start }));
            }
            slots.into_iter().for_each(|slot| this.show_local(STATE, body.range, slot));
            let variables = variables.iter().map(|&variable| this.new_local(variable)).collect();
            let iteration = Iteration { iterator, state, control, variables, at };
            let way = this.temporary();
let mut advance = this.call_iterator(&iteration);
            if !this.unit.has_hooks {
                let counts = matches!(values, [Expression { kind: ExpressionKind::Call { function, .. }, .. }] if this.is_named(function, "ipairs"));
                let choose = if counts { &OPERATIONS.is_counting } else { &OPERATIONS.start_traversal };
                let chosen = this.on_slots(choose, [iterator, state, control], at);
                nodes.push(this.tree.set(way, chosen));
                let direct = if counts { this.next_element(&iteration) } else { this.next_entry(&iteration, way) };
                let is_direct = this.tree.get(way);
                advance = this.tree.if_else(is_direct, direct, advance);
            }
            let turn = [advance, this.block(body)];
            let (forever, turn) = (this.tree.bool(true), this.tree.block(&turn));
            nodes.push(this.repeat(forever, turn, None, range));
            nodes
        })
    }

    /// A name only says which iterator to expect. The loop checks that it has got that one.
    fn is_named(&self, function: &Expression<'a>, expected: &str) -> bool {
        match function.kind {
            ExpressionKind::Global { name, .. } => name == expected,
            ExpressionKind::Variable(syntax::Variable::Local(id)) => {
                self.local(id).name == expected
            }
            ExpressionKind::Variable(syntax::Variable::Upvalue(index)) => {
                self.function.upvalues[index as usize].name == expected
            }
            _ => false,
        }
    }

    fn stop_if_nil(&mut self, slot: Variable, at: Range) -> NodeId {
        let (is_nil, leave) =
            (self.on_slots(&OPERATIONS.is_nil, [slot], at), self.leave_loop(at.start));
        self.when(is_nil, leave)
    }

    fn call_iterator(
        &mut self,
        &Iteration { iterator, state, control, ref variables, at }: &Iteration,
    ) -> NodeId {
        self.names.add(span(at), Blame::Callee, (NameKind::Iterator, b"for iterator"));
        let needs_one_result = variables.len() == 1;
        let call = self.on_slots(
            OPERATIONS.call(CallForm { needs_one_result, ..CallForm::default() }),
            [iterator, state, control],
            at,
        );
        self.scoped(|this| {
            let mut nodes = Vec::new();
            let results = if needs_one_result { control } else { this.temporary() };
            nodes.push(this.tree.set(results, call));
            if !needs_one_result {
                this.distribute(&mut nodes, &[control], Some(results));
            }
            nodes.push(this.stop_if_nil(control, at));
            let mut values = vec![this.tree.get(control)];
            for index in 1..variables.len() {
                let results = this.tree.get(results);
                values.push(this.pick(results, index));
            }
            this.declare_all(nodes, variables, &values)
        })
    }

    /// What the iterator of `ipairs` does.
    fn next_element(
        &mut self,
        &Iteration { state, control, ref variables, at, .. }: &Iteration,
    ) -> NodeId {
        self.scoped(|this| {
            let operands = [this.tree.get(control), this.tree.int(1)];
            let index = this.tree.operation(OPERATIONS.arithmetic(Operator::Add), &operands);
            let mut nodes = vec![this.tree.set(control, index)];
            let element = this.on_slots(&OPERATIONS.read_key, [state, control], at);
            let element = this.hold(&mut nodes, element);
            nodes.push(this.stop_if_nil(element, at));
            let values = [control, element].map(|slot| this.tree.get(slot));
            this.declare_all(nodes, variables, &values)
        })
    }

    /// What `next` does, without looking the key up again.
    fn next_entry(
        &mut self,
        &Iteration { state, ref variables, at, .. }: &Iteration,
        cursor: Variable,
    ) -> NodeId {
        let next = self.on_slots(&OPERATIONS.advance, [state, cursor], at);
        let nodes = vec![self.tree.set(cursor, next), self.stop_if_nil(cursor, at)];
        let values = [&OPERATIONS.key_at, &OPERATIONS.value_at]
            .map(|read| self.on_slots(read, [state, cursor], at));
        let declared = self.declare_all(nodes, variables, &values);
        // A collection between those operations may clear a weak entry. What is read last then is nil.
        let last_read = variables[variables.len().min(values.len()) - 1];
        let (is_gone, skip) =
            (self.on_slots(&OPERATIONS.is_nil, [last_read], at), self.tree.continue_loop());
        let check = self.when(is_gone, skip);
        self.tree.block(&[declared, check])
    }

    fn declare_all(
        &mut self,
        mut nodes: Vec<NodeId>,
        variables: &[Variable],
        values: &[NodeId],
    ) -> NodeId {
        nodes.extend(
            variables
                .iter()
                .zip(values)
                .map(|(&variable, &value)| self.tree.declare(variable, value)),
        );
        self.distribute(&mut nodes, variables.get(values.len()..).unwrap_or_default(), None);
        self.tree.block(&nodes)
    }
}
