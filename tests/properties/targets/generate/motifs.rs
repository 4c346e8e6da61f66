//! Small, dense pieces of code, each aimed at one optimization. What they need would seldom come
//! together by chance.

use tuber::nodes::Arithmetic::{Add, Divide, Multiply, Remainder, Subtract};
use tuber::nodes::Comparison::{Equal, Greater, GreaterOrEqual, Less, LessOrEqual, NotEqual};

use super::super::syntax::{Form, Function, Node, Op, TEXTS, Traits};
use super::library::CONSTANTS;
use super::{Generator, Type, arithmetic, compare, function, get, int, print, set, when};

const EXTRA_FIELDS: [&str; 3] = ["e0", "e1", "e2"];

impl Generator<'_> {
    pub(super) fn motif(&mut self) -> Node {
        if self.features.table_conventions {
            // These motifs tell a key that has null from one that is absent.
            return self.table_motif(0);
        }
        self.scope.cost += 40 * self.scope.turns;
        match self.choices.below(20 + usize::from(self.has_nodes)) {
            0 => self.aliased_store(),
            19 => self.joined_texts(),
            1 | 18 => self.relay(),
            2 | 3 => self.tested_use(),
            4 | 5 => self.ranged_loop(),
            6..=8 => self.object_play(),
            9..=11 => self.table(),
            12 => self.many_shapes(),
            13 => self.grid(),
            14 | 15 => self.writing_callee(),
            16 | 17 => self.checking_callee(),
            _ => self.late_global(),
        }
    }

    /// Invalidation: a global that has long been constant is assigned, between two reads.
    fn late_global(&mut self) -> Node {
        let name = self.choices.pick(&CONSTANTS);
        let read = print(Form::Global(name).leaf());
        let write = when(self.trigger(), Form::SetGlobal(name).of([get(self.scope.time)]));
        Form::Block.of([read.clone(), write, read])
    }

    /// Merged concatenations: each text has one use, and a rare path or a call comes before that.
    fn joined_texts(&mut self) -> Node {
        let [first, second, holder] = [0; 3].map(|_| self.variable(Type::Scratch));
        let text = |this: &mut Self| Form::Text(this.choices.below(TEXTS.len())).leaf();
        let extended = |this: &mut Self, start: Node| {
            (0..1 + this.choices.below(4)).fold(start, |left, _| {
                let is_text = this.choices.one_in(2);
                arithmetic(
                    Add,
                    left,
                    if is_text { text(this) } else { this.expression(Type::Int, 1) },
                )
            })
        };
        let starts = [text(self), text(self)];
        let [a, b] = starts.map(|start| extended(self, start));
        let mut body = vec![set(first, a), set(second, b), set(holder, Op::New.of([]))];
        body.push(Op::SetField("p").of([get(holder), get(second)]));
        let shown = self.choices.pick(&[get(first), Op::Field("p").of([get(holder)])]);
        body.push(when(self.trigger(), print(shown)));
        body.extend(self.choices.one_in(2).then(|| self.call(None, 0)).flatten());
        let whole = print(extended(self, arithmetic(Add, get(first), get(second))));
        body.push(if self.choices.one_in(3) { when(self.flicker(), whole) } else { whole });
        Form::Block.of(body)
    }

    /// A condition that changes with the time.
    pub(super) fn flicker(&mut self) -> Node {
        if self.choices.one_in(3) {
            return self.trigger();
        }
        let counter = self
            .variable_of(&[Type::Counter])
            .filter(|_| self.choices.one_in(2))
            .unwrap_or(self.scope.time);
        compare(Equal, arithmetic(Remainder, get(counter), int(self.choices.pick(&[2, 3]))), int(0))
    }

    /// Load elimination: reads a place before and after what may write it under another name.
    fn aliased_store(&mut self) -> Node {
        let kind = self.choices.pick(&[Type::Object, Type::Object, Type::List]);
        let (read, written) = (self.expression(kind, 0), self.expression(kind, 1));
        let value = self.stored(Type::Int, 1);
        let (read, write) = match kind {
            Type::List => (Op::Key.of([read, int(1)]), Op::SetKey.of([written, int(1), value])),
            _ if self.choices.one_in(3) => {
                (Op::Field("a").of([read]), Op::SetKey.of([written, self.field_key(), value]))
            }
            _ => (Op::Field("a").of([read]), Op::SetField("a").of([written, value])),
        };
        let write = self
            .choices
            .one_in(4)
            .then(|| self.call(Some(Type::Int), 0))
            .flatten()
            .unwrap_or(write);
        Op::Print.of([arithmetic(Subtract, arithmetic(Add, read.clone(), write), read)])
    }

    /// The write barrier: a place that grows old is given young values, which are read a turn later.
    fn relay(&mut self) -> Node {
        let holder = self.variable(Type::Scratch);
        let mut body = vec![set(holder, Op::New.of([]))];
        let mut key = int(self.choices.pick(&[0, 5, -1, 3000]));
        if self.choices.one_in(3) {
            // These are at the ends of cards.
            key = int(self.choices.pick(&[59, 60, 123, 124, 252, 511]));
            let fill = self.enlarge(holder);
            body = vec![self.held(holder, "many", fill)];
        }
        let (mut write, read) = match self.choices.below(6) {
            0 => (Op::SetField("p").of([get(holder)]), Op::Field("p").of([get(holder)])),
            1 if self.has_nodes => {
                let variables = vec!["held".to_owned()];
                let keeper = Function {
                    traits: Traits::default(),
                    name: "keeper".to_owned(),
                    variables,
                    captures: 1,
                    parameters: 0,
                    body: get(0),
                };
                body.push(print(Form::Closure(Box::new(keeper), vec![holder]).leaf()));
                (Form::Set(holder).leaf(), get(holder))
            }
            _ => (Op::SetKey.of([get(holder), key.clone()]), Op::Key.of([get(holder), key])),
        };
        write.children.push(self.young());
        body.push(write.clone());
        body.push(self.counted_loop(int(4), |this, _| {
            // The inner loop is a safepoint, and keeps the value from being passed on directly.
            let pause = this.counted_loop(int(2), |_, _| print(read.clone()));
            Form::Block.of([write, pause])
        }));
        Form::Block.of(body)
    }

    /// A value that is new on the heap, and that shows when it was made.
    pub(super) fn young(&mut self) -> Node {
        let time = get(self.scope.time);
        match self.choices.below(3) {
            0 => arithmetic(Add, int(1_i128 << 64), time),
            1 if self.has_nodes => arithmetic(Multiply, Form::Float(1e300).leaf(), time),
            _ => arithmetic(Add, Form::Text(0).leaf(), time),
        }
    }

    /// Loop-invariant motion: a use that is safe only under its test, of a value that has several types.
    fn tested_use(&mut self) -> Node {
        let value = self.variable(Type::Scratch);
        let (test, usual, used) = match self.choices.below(5) {
            0 => (
                compare(NotEqual, get(value), int(0)),
                Type::Int,
                arithmetic(Divide, int(1000), get(value)),
            ),
            1 => (
                Op::IsInteger.of([get(value)]),
                Type::Int,
                arithmetic(Multiply, get(value), int(3)),
            ),
            2 => (Op::Has("a").of([get(value)]), Type::Object, Op::Field("a").of([get(value)])),
            3 => (Op::Has("e0").of([get(value)]), Type::Object, Op::Field("e0").of([get(value)])),
            // Here the operation's own cases tell the types apart.
            _ => {
                let kind = if self.has_nodes { Type::Float } else { Type::Int };
                (Form::Bool(true).leaf(), kind, arithmetic(Add, get(value), int(1)))
            }
        };
        let other = match test.form {
            Form::Bool(_) => self.choices.pick(&[Form::Text(0).leaf(), int(1_i128 << 62), int(7)]),
            Form::Apply(Op::Compare(_)) => int(0),
            _ => self.expression(Type::Any, 1),
        };
        let either =
            Op::Call.of([function("choose"), self.flicker(), other, self.expression(usual, 0)]);
        let bound = arithmetic(Remainder, get(self.scope.time), int(5));
        Form::Block
            .of([set(value, either), self.counted_loop(bound, |_, _| when(test, print(used)))])
    }

    /// Range analysis: counts up or down from anywhere, and computes with the counter.
    fn ranged_loop(&mut self) -> Node {
        let [counter, end] = [Type::Counter; 2].map(|kind| self.variable(kind));
        let (step, comparison) = self.choices.pick(&[
            (1, Less),
            (1, LessOrEqual),
            (2, Less),
            (-1, Greater),
            (-1, GreaterOrEqual),
            (-3, Greater),
        ]);
        let last = match self.choices.below(4) {
            0 => int(self.choices.below(9) as i32 - 4),
            1 => self.crossing(),
            _ => self.kernel(self.scope.time, 1),
        };
        let first = arithmetic(Subtract, get(end), int(4 * step));
        let [left, right] = [1, 0].map(|depth| self.kernel(counter, depth));
        let test = compare(
            self.choices.pick(&[Less, LessOrEqual, Greater, GreaterOrEqual, Equal, NotEqual]),
            left,
            right,
        );
        let [then, otherwise] = [0; 2].map(|_| print(self.kernel(counter, 3)));
        let next = set(
            counter,
            arithmetic(if step < 0 { Subtract } else { Add }, get(counter), int(i32::abs(step))),
        );
        let body = Form::Block.of([Form::If.of([test, then, otherwise]), next]);
        let repeat =
            Form::Loop.of([compare(comparison, get(counter), get(end)), body, Form::Block.leaf()]);
        // Other code may compute with counters, so these do not stay large.
        Form::Block.of([
            set(end, last),
            set(counter, first),
            repeat,
            set(end, set(counter, int(0))),
        ])
    }

    /// Arithmetic on one integer and constants.
    fn kernel(&mut self, variable: usize, depth: usize) -> Node {
        let constant = int(self.choices.pick(&[2, 4, 1, 3, 8, 20, -1, -2, 7, 16]));
        let Some(below) = depth.checked_sub(1) else {
            return if self.choices.one_in(2) { constant } else { get(variable) };
        };
        let left = if below == 0 { get(variable) } else { self.kernel(variable, below) };
        match self.choices.pick(&[Subtract, Divide, Remainder, Add, Multiply, Divide, Remainder]) {
            operation @ (Divide | Remainder) => arithmetic(operation, left, constant),
            operation => arithmetic(operation, left, self.kernel(variable, below)),
        }
    }

    /// Escape analysis and shapes: makes a few objects, links, changes and lets out some of them.
    fn object_play(&mut self) -> Node {
        let objects = [0; 3].map(|_| self.variable(Type::Scratch));
        let mut body: Vec<_> =
            (0..3).map(|index| self.fresh(objects[index], &objects[..=index])).collect();
        body.extend((0..2 + self.choices.below(6)).map(|_| self.play(&objects, 2)));
        for object in objects {
            let linked = Op::Field("link").of([get(object)]);
            body.extend(
                self.choices
                    .pick(&[Some(linked), Some(get(object)), None])
                    .map(|it| print(Op::Field("a").of([it]))),
            );
        }
        Form::Block.of(body)
    }

    fn fresh(&mut self, variable: usize, others: &[usize]) -> Node {
        let value = self.kernel(self.scope.time, 0);
        let link = Op::SetField("link").of([get(variable), get(self.choices.pick(others))]);
        Form::Block.of([
            set(variable, Op::New.of([])),
            Op::SetField("a").of([get(variable), value]),
            link,
        ])
    }

    fn play(&mut self, objects: &[usize], depth: usize) -> Node {
        let [x, y] = [0; 2].map(|_| self.choices.pick(objects));
        let (field, extra) =
            (|object, name| Op::Field(name).of([get(object)]), self.choices.pick(&EXTRA_FIELDS));
        let plays = |this: &mut Self| Form::Block.of([0; 2].map(|_| this.play(objects, depth - 1)));
        match self.choices.below(if depth == 0 { 13 } else { 19 }) {
            0 | 1 => Op::SetField("a").of([get(x), arithmetic(Add, field(y, "a"), int(1))]),
            2 => Op::SetField("link").of([get(x), get(y)]),
            3 => set(x, self.choices.pick(&[get(y), field(y, "link")])),
            4 => self.fresh(x, objects),
            5 => print(compare(Equal, field(x, "link"), get(y))),
            6 | 7 => {
                let kind = self.value_type();
                Op::SetField(extra).of([get(x), self.expression(kind, 0)])
            }
            8 => when(Op::Has(extra).of([get(x)]), print(field(x, extra))),
            9 => {
                let [first, second] = [(x, "e0"), (y, "e1")]
                    .map(|(it, name)| Op::SetField(name).of([get(it), field(it, "a")]));
                let alias =
                    set(y, Op::Call.of([function("choose"), self.flicker(), get(x), get(y)]));
                Form::Block.of([alias, print(field(y, "a")), first, second, print(field(x, "e0"))])
            }
            10 => Op::SetField("p").of([self.expression(Type::Object, 0), get(x)]),
            11 => self.statement(0),
            12 => when(self.trigger(), print(field(x, "a"))),
            13..=16 => Form::If.of([self.flicker(), plays(self), plays(self)]),
            _ => self.counted_loop(int(3), |this, _| plays(this)),
        }
    }
}
