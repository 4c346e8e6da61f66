//! Blocks and the ways out of them: their ends, `goto`, `break` and `return`.
//!
//! Each way closes the variables that it leaves. For errors, a block with such variables is the body of one
//! cleanup for each.

use tuber::Span;
use tuber::nodes::{NodeId, Variable};

use super::expressions::Use;
use super::translator::{Declared, Guard, Target, Translator, span};
use crate::lua::operations::OPERATIONS;
use crate::lua::runtime::event::Event;
use crate::lua::runtime::hooks::HookEvent;
use crate::lua::syntax::{
    Attribute, Block, Expression, ExpressionKind, LabelId, Range, Statement, StatementKind,
};

fn label_of(statement: &Statement<'_>) -> Option<LabelId> {
    if let StatementKind::Label(label) = statement.kind { Some(label) } else { None }
}

/// Gives the way back to the label at an index.
type WayBack<'f, T> = &'f dyn Fn(&T, usize) -> Target;

impl<'a> Translator<'_, 'a> {
    pub(super) fn block(&mut self, block: &Block<'a>) -> NodeId {
        self.block_and(block, |_| None)
    }

    /// `last` makes a node that follows the statements, in their scope.
    pub(super) fn block_and(
        &mut self,
        block: &Block<'a>,
        last: impl FnOnce(&mut Self) -> Option<NodeId>,
    ) -> NodeId {
        let is_closed = |statement: &&Statement<'a>| matches!(statement.kind, StatementKind::Local { locals, .. } if locals.iter().any(|&it| self.local(it).attribute == Attribute::Close));
        let guards = block.statements.iter().filter(is_closed).count();
        self.guarded_scope(guards, block.range.end, |this| {
            let mut nodes = this.statements(block.statements);
            nodes.extend(last(this));
            nodes
        })
    }

    /// A scope that declares this many variables to be closed, and ends at the offset `end`.
    pub(super) fn guarded_scope(
        &mut self,
        count: usize,
        end: u32,
        body: impl FnOnce(&mut Self) -> Vec<NodeId>,
    ) -> NodeId {
        self.scoped(|this| {
            let guards: Vec<_> = (0..count).map(|_| this.temporary()).collect();
            this.coming_guards.extend(guards.iter().rev());
            let earlier_calls = this.early_tail_calls.len();
            this.depth += 1;
            let mut nodes = body(this);
            this.depth -= 1;
            let depth = this.depth;
            this.close(&mut nodes, end.saturating_sub(1), |guard| guard.depth > depth);
            this.guards.retain(|guard| guard.depth <= depth);
            let mut node = this.tree.block(&nodes);
            for &guard in guards.iter().rev() {
                let caught = this.temporary();
                let (cleanup, nil) =
                    (this.close_one(guard, Some(caught), end.saturating_sub(1)), this.tree.null());
                let nodes =
                    [this.tree.set(guard, nil), this.tree.try_cleanup(node, caught, cleanup)];
                node = this.tree.block(&nodes);
            }
            if this.coming_guards.is_empty() && this.early_tail_calls.len() > earlier_calls {
                let end = this.tree.label();
                let nodes = [node, this.tree.exit(end)];
                node = this.tree.block(&nodes);
                for (label, call) in this.early_tail_calls.split_off(earlier_calls) {
                    let nodes = [this.tree.labelled(label, node), call];
                    node = this.tree.block(&nodes);
                }
                node = this.tree.labelled(end, node);
            }
            node
        })
    }

    fn close(&mut self, nodes: &mut Vec<NodeId>, offset: u32, is_left: impl Fn(&Guard) -> bool) {
        let left: Vec<_> = self.guards.iter().rev().copied().filter(is_left).collect();
        nodes.extend(left.into_iter().map(|guard| self.close_one(guard.slot, None, offset)));
    }

    fn close_one(&mut self, guard: Variable, error: Option<Variable>, offset: u32) -> NodeId {
        // No other operation has a span that is open at its end.
        let at = Span::new(offset as usize, usize::MAX);
        self.name_metamethod(at, Event::Close);
        let [is_set, value] = [guard; 2].map(|guard| self.tree.at(at).get(guard));
        let nil = self.tree.null();
        // The guard is cleared first, so that an error of the metamethod does not close it again.
        let second = [
            self.tree.set(guard, nil),
            error.map_or(self.tree.null(), |error| self.tree.get(error)),
        ];
        let operands = [value, self.tree.block(&second)];
        let close = self.tree.operation(&OPERATIONS.close, &operands);
        self.when(is_set, close)
    }

    /// A forward `goto` leaves a node that ends at its label. From the first label that a later `goto` names,
    /// the rest of the block is a loop, which such a `goto` starts again.
    fn statements(&mut self, statements: &[Statement<'a>]) -> Vec<NodeId> {
        let is_repeated = |it: &Statement<'a>| {
            label_of(it)
                .is_some_and(|label| self.function.labels[label.0 as usize].is_backward_target)
        };
        let Some(first_repeated) = statements.iter().position(is_repeated) else {
            self.aim_forward(statements);
            return self.run_to_labels(Vec::new(), statements, None);
        };
        let (once, repeated) = statements.split_at(first_repeated);
        let [enter, again, leave] = [(); 3].map(|()| self.tree.label());
        let choice =
            repeated[1..].iter().any(|it| label_of(it).is_some()).then(|| self.temporary());
        let through = |this: &Self, exit, index: usize| Target {
            depth: this.depth,
            offset: repeated[index].range.start,
            exit,
            choice: choice.map(|choice| (choice, index as i64)),
        };
        let labels = || {
            repeated
                .iter()
                .enumerate()
                .filter_map(|(index, it)| Some((index, label_of(it)?.0 as usize)))
        };

        labels().for_each(|(index, label)| self.targets[label] = Some(through(self, enter, index)));
        self.aim_forward(once);
        let mut before = self.run_to_labels(Vec::new(), once, None);
        before.push(self.jump(through(self, enter, 0)));

        self.aim_forward(&repeated[1..]);
        let mut dispatch = Vec::new();
        for (index, label) in labels().skip(1) {
            let (Some(choice), Some(target)) = (choice, self.targets[label]) else { continue };
            let operands = [self.tree.get(choice), self.tree.int(index as i64)];
            let (is_chosen, exit) =
                (self.tree.operation(&OPERATIONS.equal, &operands), self.tree.exit(target.exit));
            dispatch.push(self.when(is_chosen, exit));
        }
        if let Some((index, label)) = labels().next() {
            self.targets[label] = Some(through(self, again, index));
        }
        let mut turn = self.run_to_labels(
            dispatch,
            &repeated[1..],
            Some(&|this, index| through(this, again, index + 1)),
        );
        turn.push(self.tree.exit(leave));

        self.tree.at(span(repeated[0].range));
        let (before, turn, forever) =
            (self.tree.block(&before), self.tree.block(&turn), self.tree.bool(true));
        let turn = [self.tree.labelled(again, turn), self.forget_line()];
        let turn = self.tree.block(&turn);
        let repetition = self.tree.while_loop(forever, turn);
        vec![self.tree.labelled(enter, before), self.tree.labelled(leave, repetition)]
    }

    fn aim_forward(&mut self, statements: &[Statement<'a>]) {
        for statement in statements {
            if let Some(label) = label_of(statement) {
                let target = Target {
                    depth: self.depth,
                    offset: statement.range.start,
                    exit: self.tree.label(),
                    choice: None,
                };
                self.targets[label.0 as usize] = Some(target);
            }
        }
    }

    /// Adds the statements to `nodes`.
    fn run_to_labels(
        &mut self,
        mut nodes: Vec<NodeId>,
        statements: &[Statement<'a>],
        passed: Option<WayBack<'_, Self>>,
    ) -> Vec<NodeId> {
        for (index, statement) in statements.iter().enumerate() {
            let Some(label) = label_of(statement).map(|label| label.0 as usize) else {
                nodes.extend(self.announce(statement.range));
                nodes.push(self.statement(statement));
                continue;
            };
            let backward = passed.map(|passed| passed(self, index));
            let forward = std::mem::replace(&mut self.targets[label], backward)
                .expect("it has been aimed at");
            let body = self.tree.block(&nodes);
            nodes = vec![self.tree.labelled(forward.exit, body)];
        }
        nodes
    }

    fn jump(&mut self, target: Target) -> NodeId {
        let mut nodes = Vec::new();
        if let Some((choice, index)) = target.choice {
            let index = self.tree.int(index);
            nodes.push(self.tree.set(choice, index));
        }
        nodes.push(self.tree.exit(target.exit));
        self.tree.block(&nodes)
    }

    fn go_to(&mut self, target: Target, offset: u32) -> NodeId {
        let mut nodes = Vec::new();
        self.close(&mut nodes, offset, |guard| {
            guard.depth > target.depth || guard.declared_at > target.offset
        });
        nodes.push(self.jump(target));
        self.tree.block(&nodes)
    }

    pub(super) fn leave_loop(&mut self, offset: u32) -> NodeId {
        let &(exit, depth) = self.loops.last().expect("the parser has checked");
        self.go_to(Target { depth, offset: u32::MAX, exit, choice: None }, offset)
    }

    fn statement(&mut self, statement: &Statement<'a>) -> NodeId {
        let range = statement.range;
        self.tree.at(span(range));
        match statement.kind {
            StatementKind::Local { locals, values } => self.declaration(locals, values, range),
            StatementKind::LocalFunction { local, function } => {
                let (slot, nil) = (self.new_local(local), self.tree.null());
                let (declare, closure) =
                    (self.tree.declare(slot, nil), self.closure(function, Declared::Local));
                let nodes = [declare, self.tree.set(slot, closure)];
                self.tree.block(&nodes)
            }
            StatementKind::Assign { targets, values } => {
                self.scoped(|this| this.assignment(targets, values))
            }
            StatementKind::Call(call) => self.value(&call),
            StatementKind::Do(block) => self.block(&block),
            StatementKind::If { branches, otherwise } => self.conditional(branches, otherwise),
            StatementKind::Return(values) => self.scoped(|this| this.leave_function(values, range)),
            StatementKind::Break => self.leave_loop(range.start),
            StatementKind::Goto(label) => {
                self.go_to(self.targets[label.0 as usize].expect("its block is open"), range.start)
            }
            _ => self.repetition(statement),
        }
    }

    fn conditional(
        &mut self,
        branches: &[(Expression<'a>, Block<'a>)],
        otherwise: Option<Block<'a>>,
    ) -> NodeId {
        /// A longer chain of `elseif` is cut into runs, since each level of nesting takes a temporary.
        const RUN: usize = 1000;
        let (end, mut runs) = (self.tree.label(), Vec::new());
        for (index, run) in branches.chunks(RUN).enumerate() {
            let is_last = (index + 1) * RUN >= branches.len();
            let mut arms = Vec::new();
            for (position, (condition, block)) in run.iter().enumerate() {
                let mut test = Vec::from_iter(
                    (index + position > 0).then(|| self.announce(condition.range)).flatten(),
                );
                test.push(self.condition(condition));
                let test = if let [test] = test[..] { test } else { self.tree.block(&test) };
                let mut then = self.block(block);
                if !is_last {
                    let nodes = [then, self.tree.exit(end)];
                    then = self.tree.block(&nodes);
                }
                arms.push((test, then));
            }
            let last = match otherwise.filter(|_| is_last) {
                Some(block) => self.block(&block),
                None => self.tree.null(),
            };
            runs.push(
                arms.into_iter()
                    .rfold(last, |rest, (test, then)| self.tree.if_else(test, then, rest)),
            );
        }
        if let [only] = runs[..] {
            return only;
        }
        let runs = self.tree.block(&runs);
        self.tree.labelled(end, runs)
    }

    pub(super) fn leave_function(&mut self, values: &[Expression<'a>], at: Range) -> NodeId {
        let is_call = |value: &Expression<'a>| {
            matches!(value.kind, ExpressionKind::Call { .. } | ExpressionKind::MethodCall { .. })
        };
        if let [call] = values
            && is_call(call)
            && self.guards.is_empty()
            && self.unit.prelude.is_none()
        {
            let call = self.expression(call, Use::List);
            let call = self.tree.tail_call(call);
            if self.coming_guards.is_empty() {
                return call;
            }
            let label = self.tree.label();
            self.early_tail_calls.push((label, call));
            return self.tree.exit(label);
        }
        let mut list = self.list(values);
        let mut nodes = Vec::new();
        if !self.guards.is_empty() || self.tells_hooks {
            let held = self.hold(&mut nodes, list);
            self.close(&mut nodes, at.end.saturating_sub(1), |_| true);
            nodes.extend(self.tell_hook(HookEvent::Return, at));
            list = self.tree.get(held);
        }
        nodes.push(self.tree.return_value(list));
        self.tree.block(&nodes)
    }
}
