//! Labels, cleanups and tail calls, and the walks of the stack that show them.

use tuber::nodes::Arithmetic::{Add, Remainder, Subtract};
use tuber::nodes::Comparison::{Equal, Less};

use super::super::syntax::{Form, Function, LABELS, ListOp, Node, Op, StrandOp};
use super::callees::call;
use super::library::define;
use super::{Generator, Scope, Type, arithmetic, compare, function, get, int, print, when};

/// What the interceptor passes each thrown value through. It shows how often that has happened.
pub(super) fn filter() -> Function {
    let counted =
        Form::If.of([Op::IsInteger.of([get(0)]), arithmetic(Add, get(0), int(1)), get(0)]);
    define("filter", &["thrown"], 1, vec![Form::Return.of([counted])])
}

impl Generator<'_> {
    pub(super) fn exit_motif(&mut self, depth: usize) -> Node {
        match self.choices.below(4) {
            0 => self.labelled(depth),
            2 => print(Op::Call.of(self.chain(2))),
            1 => self.cleanup(depth),
            _ => self.tail_loop(),
        }
    }

    fn labelled(&mut self, depth: usize) -> Node {
        let label = self.choices.below(LABELS);
        self.scope.labels.push(label);
        let mut body =
            Form::Block.of([self.statement(depth), self.exit_to_label(), print(int(label))]);
        if self.choices.one_in(2) {
            body = self.counted_loop(int(2), |_, _| body);
        }
        self.scope.labels.pop();
        Form::Labelled(label).of([body])
    }

    pub(super) fn exit_to_label(&mut self) -> Node {
        let exit = Form::Exit(self.choices.pick(&self.scope.labels)).leaf();
        when(self.flicker(), exit)
    }

    pub(super) fn cleanup(&mut self, depth: usize) -> Node {
        let mut body = vec![self.statement(depth)];
        body.extend(self.features.coroutines.then(|| self.yield_statement()));
        body.push(self.throw());
        let whole = self.with_cleanup(Form::Block.of(body));
        if self.choices.one_in(2) { self.guarded(whole, int(0)) } else { whole }
    }

    fn with_cleanup(&mut self, body: Node) -> Node {
        let caught = self.variable(Type::Scratch);
        let mut cleanup = vec![print(get(caught)), self.statement(0)];
        cleanup.extend(self.choices.one_in(3).then(|| self.throw()));
        Form::Cleanup(caught).of([body, Form::Block.of(cleanup)])
    }

    /// A function and its arguments. It leads through `depth` more, each with values and handlers of its
    /// own, to one that yields, throws, or leaves its profile.
    pub(super) fn chain(&mut self, depth: usize) -> Vec<Node> {
        let arguments = [get(self.scope.time), self.expression(Type::Object, 0)];
        // With its budget spent it makes no other calls, which could lead back here.
        let inner = Scope { turns: 1, cost: self.budget, ..Scope::default() };
        let outer = std::mem::replace(&mut self.scope, inner);
        for kind in [Type::Counter, Type::Object] {
            self.variable(kind);
        }
        let locals = self.choices.below(3);
        let mut body = self.locals(locals);
        let mut middle = match depth.checked_sub(1) {
            Some(below) => {
                let operands = self.chain(below);
                match self.choices.below(6) {
                    4 => when(self.flicker(), self.tail_call(operands)),
                    _ => print(Op::Call.of(operands)),
                }
            }
            None => self.counted_loop(int(2), |this, _| {
                let pause = this.features.coroutines.then(|| this.yield_statement());
                Form::Block.of(Vec::from_iter(
                    pause.into_iter().chain([print(this.crossing()), this.throw()]),
                ))
            }),
        };
        for _ in 0..self.choices.pick(&[1, 0, 1, 2]) {
            middle = if self.choices.one_in(4) {
                self.guarded(middle, int(0))
            } else {
                self.with_cleanup(middle)
            };
        }
        body.push(middle);
        body.extend(self.conclusion(Type::Int));
        let name = format!("link{}", self.helpers.len());
        let link = self.finish(&name, arguments.len(), body);
        self.helpers.push(link);
        self.scope = outer;
        [vec![function(&name)], arguments.into()].concat()
    }

    pub(super) fn walk(&mut self) -> Node {
        let strand = self.choices.pick(&[Form::Null, Form::Null, Form::Bool(true)]).leaf();
        when(self.flicker(), StrandOp::Walk.of([strand]))
    }

    /// Returns `value`, or at times makes a tail call that gives the same type.
    pub(super) fn leave(&mut self, kind: Type, value: Node) -> Node {
        if !self.features.exits || self.choices.one_in(3) {
            return Form::Return.of([value]);
        }
        match self.call(Some(kind), 1) {
            Some(callee) => Form::Block.of([print(value), self.tail_call(callee.children)]),
            None => self.tail_call(vec![function("choose"), int(0), value]),
        }
    }

    fn tail_call(&mut self, mut operands: Vec<Node>) -> Node {
        let spreads = self.choices.one_in(4);
        if spreads {
            let arguments = operands.split_off(1);
            operands.push(ListOp::Tuple.of(arguments));
        }
        Form::TailCall
            .of([ListOp::Call { spreads, has_one_result: self.choices.one_in(12) }.of(operands)])
    }

    /// Functions with frames of several sizes that call each other, at times more often than the
    /// limit on the depth of calls would allow if the frames stayed.
    fn tail_loop(&mut self) -> Node {
        let (first, count) = (self.helpers.len(), 1 + self.choices.below(3));
        let (left, sum, time) = (0, 1, 2);
        for index in 0..count {
            let next = function(&format!("fly{}", first + (index + 1) % count));
            let total = arithmetic(Add, get(sum), get(left));
            let mut operands =
                vec![next, arithmetic(Subtract, get(left), int(1)), total, get(time)];
            operands.extend((0..self.choices.pick(&[0, 0, 1, 8])).map(int));
            let parameters = self.choices.pick(&[3, 3, 4, 10]);
            let event = match self.choices.below(5) {
                0 => Form::Throw.of([get(sum)]),
                1 => Op::Meddle(self.meddling()).of([]),
                2 if self.features.coroutines => {
                    StrandOp::Suspend { has_one_result: true }.of([get(sum)])
                }
                _ => StrandOp::Walk.of([Form::Null.leaf()]),
            };
            let is_due = compare(Equal, get(time), int(self.moment()));
            let event = when(is_due, Form::Block.of([print(get(parameters - 1)), event]));
            let end = Form::Block.of([event, Form::Return.of([get(sum)])]);
            let body = vec![when(compare(Less, get(left), int(1)), end), self.tail_call(operands)];
            let names = &["left", "sum", "time", "d", "e", "f", "g", "h", "i", "j"][..parameters];
            let mut helper = define(&format!("fly{}", first + index), names, parameters, body);
            helper.traits.is_variadic = parameters > 3 && self.choices.one_in(2);
            self.helpers.push(helper);
        }
        let time = get(self.scope.time);
        let is_long = compare(Equal, time.clone(), int(self.moment()));
        let length = int(self.choices.pick(&[90, 12]));
        let turns = Form::If.of([is_long, length, arithmetic(Remainder, time.clone(), int(4))]);
        let start =
            if self.choices.one_in(4) { self.crossing() } else { self.expression(Type::Int, 0) };
        print(call(&format!("fly{first}"), [turns, start, time]))
    }
}
