//! Tables: keys of any kind, sequences, traversals, and classes that change.

use tuber::nodes::Arithmetic::{Add, Multiply, Remainder, Subtract};
use tuber::nodes::Comparison::Equal;

use super::super::syntax::{Form, Name, Node, Op, ScalarOp, TableOp};
use super::{Generator, Type, arithmetic, compare, function, get, int, print, set, when};

const KEPT: [Name; 2] = ["table0", "table1"];

pub(super) fn globals() -> Node {
    Form::Block.of(KEPT.map(|name| Form::DefineGlobal(name).of([TableOp::Sequence.of([int(1)])])))
}

impl Generator<'_> {
    pub(super) fn table_motif(&mut self, _: usize) -> Node {
        let [table, alias] = [0; 2].map(|_| self.variable(Type::Scratch));
        let mut body = vec![set(table, self.some_table())];
        body.push(set(alias, if self.choices.one_in(3) { self.some_table() } else { get(table) }));
        for _ in 0..2 + self.choices.below(4) {
            let action = self.table_action(table, alias);
            body.push(match self.choices.below(6) {
                4 => when(self.flicker(), action),
                5 => self.counted_loop(int(2), |_, _| action),
                _ => action,
            });
        }
        body.push(when(self.flicker(), self.traversal(table)));
        Form::Block.of(body)
    }

    fn some_table(&mut self) -> Node {
        let kept = Form::Global(self.choices.pick(&KEPT)).leaf();
        let elements: Vec<_> =
            (0..self.choices.pick(&[3, 0, 1, 9])).map(|_| self.present()).collect();
        match self.choices.below(6) {
            0..=2 => kept,
            3 => Form::If.of([self.trigger(), TableOp::Sequence.of(elements), kept]),
            _ => TableOp::Sequence.of(elements),
        }
    }

    /// Any value but null.
    fn present(&mut self) -> Node {
        match self.choices.below(4) {
            0 | 1 => get(self.scope.time),
            _ => {
                let kind = self.value_type();
                Form::Or.of([self.expression(kind, 0), Form::Bool(false).leaf()])
            }
        }
    }

    fn any_key(&mut self) -> Node {
        let cycle =
            arithmetic(Remainder, get(self.scope.time), int(self.choices.pick(&[4, 7, 50])));
        match self.choices.below(14) {
            0 | 1 => int(self.choices.below(5)),
            2 | 3 => cycle,
            4..=6 => Form::Text(self.choices.below(3)).leaf(),
            7 => arithmetic(Add, Form::Text(9).leaf(), cycle),
            8 => arithmetic(Multiply, cycle, int(self.choices.pick(&[-1, 1000, 1_i64 << 57]))),
            9 => arithmetic(
                Multiply,
                cycle,
                Form::Float(self.choices.pick(&[0.5, -1.0, 1e300])).leaf(),
            ),
            10 => arithmetic(Subtract, int(i64::MAX), cycle),
            11 => self.byte_string(1),
            12 => Form::If.of([self.flicker(), self.any_key(), self.any_key()]),
            _ => self.choices.pick(&[
                Form::Bool(true).leaf(),
                Form::Bool(false).leaf(),
                function("choose"),
                Form::Global("object").leaf(),
                Form::Global(KEPT[1]).leaf(),
                Op::New.of([]),
            ]),
        }
    }

    fn table_action(&mut self, table: usize, alias: usize) -> Node {
        let (load, store) = self
            .choices
            .pick(&[(TableOp::Get, TableOp::Put), (TableOp::GetLasting, TableOp::PutLasting)]);
        let (key, null) = (self.any_key(), Form::Null.leaf());
        let (read, value) = (print(load.of([get(table), key.clone()])), self.present());
        let write = |value| store.of([get(alias), key.clone(), value]);
        match self.choices.below(10) {
            0 | 1 => write(value),
            2 | 3 => Form::Block.of([read.clone(), write(value), read]),
            4 | 5 => Form::Block.of([
                read.clone(),
                write(Form::If.of([self.flicker(), null, value])),
                read,
            ]),
            6 => self.border_check(table),
            7 => self.stack(value),
            8 => {
                let class = Form::If.of([
                    self.flicker(),
                    self.some_table(),
                    self.choices.pick(&[null, get(table)]),
                ]);
                let is_own = print(compare(Equal, TableOp::Class.of([get(table)]), get(table)));
                let inherited = TableOp::Get
                    .of([Form::Or.of([TableOp::Class.of([get(table)]), get(alias)]), key]);
                Form::Block.of([
                    is_own.clone(),
                    TableOp::SetClass.of([get(alias), class]),
                    is_own,
                    print(inherited),
                ])
            }
            _ => read,
        }
    }

    fn element_key(&self, count: Node, offset: i32) -> Node {
        arithmetic(Add, count, int(offset + i32::from(self.features.table_conventions)))
    }

    /// Prints what is true of every border, and leaves none in a local for `PrintFrames` to show.
    fn border_check(&mut self, table: usize) -> Node {
        let border = self.variable(Type::Scratch);
        let [last, next] = [-1, 0].map(|offset| {
            Op::IsNull.of([TableOp::Get.of([get(table), self.element_key(get(border), offset)])])
        });
        let has_last = Form::Or.of([compare(Equal, get(border), int(0)), Op::Not.of([last])]);
        let (find, forget) = (set(border, TableOp::Border.of([get(table)])), set(border, int(0)));
        Form::Block.of([find, print(has_last), print(next), forget])
    }

    /// A sequence that grows and shrinks at its end, and so has one border.
    fn stack(&mut self, value: Node) -> Node {
        let stack = self.variable(Type::Scratch);
        let length = TableOp::Border.of([get(stack)]);
        let push = TableOp::Put.of([get(stack), self.element_key(length.clone(), 0), value]);
        let pop =
            TableOp::Put.of([get(stack), self.element_key(length.clone(), -1), Form::Null.leaf()]);
        let start = set(stack, TableOp::Sequence.of(vec![int(1); self.choices.below(4)]));
        let turns = int(self.choices.pick(&[2, 6]));
        let work = self.counted_loop(turns, |this, _| {
            let change = Form::If.of([this.flicker(), pop, push.clone()]);
            Form::Block.of([push, change, print(length)])
        });
        Form::Block.of([start, work])
    }

    /// Prints a sum over all entries, which does not depend on their order. Nor do the locals after it.
    fn traversal(&mut self, table: usize) -> Node {
        let [cursor, key, sum] = [0; 3].map(|_| self.variable(Type::Scratch));
        let at = |op: TableOp| op.of([get(table), get(cursor)]);
        let digests = [set(key, at(TableOp::KeyAt)), at(TableOp::ValueAt)]
            .map(|it| ScalarOp::Digest.of([it]));
        let mut body =
            vec![set(sum, arithmetic(Add, get(sum), Op::Arithmetic(Multiply).of(digests)))];
        let is_picked =
            compare(Equal, arithmetic(Remainder, ScalarOp::Digest.of([get(key)]), int(3)), int(0));
        let put = |value| when(is_picked, TableOp::Put.of([get(table), get(key), value]));
        body.extend(match self.choices.below(3) {
            1 => Some(put(get(self.scope.time))),
            2 if self.features.table_conventions => Some(put(Form::Null.leaf())),
            _ => None,
        });
        if self.choices.one_in(2) {
            body.push(set(cursor, TableOp::CursorOf.of([get(table), get(key)])));
        }
        let each = Form::Loop.of([
            set(cursor, at(TableOp::Advance)),
            Form::Block.of(body),
            Form::Block.leaf(),
        ]);
        Form::Block.of([
            set(cursor, int(-1)),
            set(sum, int(0)),
            each,
            set(key, int(0)),
            print(get(sum)),
        ])
    }
}
