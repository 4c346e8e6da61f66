//! Objects as tables, lists of many shapes, and grids. They hang on a longer-lived object, so that
//! they grow old and fill up while their code gets warm.

use tuber::nodes::Arithmetic::{Add, Divide, Multiply, Remainder, Subtract};
use tuber::nodes::Comparison::{Equal, Less};

use super::super::syntax::{Form, Name, Node, Op, TEXTS};
use super::{Generator, Type, arithmetic, compare, get, int, print, set, when};

const LEADING_FIELDS: [Name; 4] = ["e0", "e1", "e2", "e3"];

fn text(text: &str) -> Node {
    Form::Text(TEXTS.iter().position(|&it| it == text).expect("it is a text")).leaf()
}

fn element(holder: usize, key: Node) -> Node {
    Op::Key.of([get(holder), key])
}

impl Generator<'_> {
    /// Puts in `variable` an object's property `name`, which `fill` makes if it is missing.
    pub(super) fn held(&mut self, variable: usize, name: Name, fill: Node) -> Node {
        let create = Form::Block.of([set(variable, Op::New.of([])), fill]);
        if self.choices.one_in(6) {
            return create;
        }
        let owner = self.variable(Type::Scratch);
        let keep = Op::SetField(name).of([get(owner), get(variable)]);
        Form::Block.of([
            set(owner, self.expression(Type::Object, 0)),
            when(Op::Not.of([Op::Has(name).of([get(owner)])]), Form::Block.of([create, keep])),
            set(variable, Op::Field(name).of([get(owner)])),
        ])
    }

    /// Gives an object a vector that is large enough to have cards.
    pub(super) fn enlarge(&mut self, object: usize) -> Node {
        self.counted_loop(int(40), |_, index| {
            Op::SetKey.of([get(object), arithmetic(Multiply, get(index), int(7)), get(index)])
        })
    }

    /// Dense, sparse, negative and text keys, which come, change and go.
    pub(super) fn table(&mut self) -> Node {
        let [table, key] = [0; 2].map(|_| self.variable(Type::Scratch));
        let (holds_integers, is_large) = (self.choices.one_in(2), self.choices.one_in(4));
        let name = [["things", "counts"], ["many", "sums"]][usize::from(is_large)]
            [usize::from(holds_integers)];
        let fill = if is_large { self.enlarge(table) } else { Form::Block.leaf() };
        let table_is_ready = self.held(table, name, fill);
        let turns = int(self.choices.pick(&[2, 1, 3, 5]));
        let uses = self.counted_loop(turns, |this, turn| {
            let mut body = vec![set(key, this.table_key(turn, is_large))];
            if this.choices.one_in(4) {
                body.push(when(this.flicker(), set(key, this.table_key(turn, false))));
            }
            let count = 1 + this.choices.below(3);
            body.extend((0..count).map(|_| this.table_use(table, key, holds_integers)));
            Form::Block.of(body)
        });
        Form::Block.of([table_is_ready, uses, when(self.trigger(), self.listing(table))])
    }

    /// Keys recur as the time goes on, and new ones come.
    fn table_key(&mut self, turn: usize, is_large: bool) -> Node {
        let stride = arithmetic(Multiply, get(turn), int(self.choices.pick(&[1, 1, 3, 17])));
        let count = self.choices.pick(&[1000, 3, 7, 16]);
        let n = arithmetic(Remainder, arithmetic(Add, get(self.scope.time), stride), int(count));
        match self.choices.below(if is_large { 2 } else { 12 }) {
            0 | 1 if is_large => arithmetic(Multiply, n, int(self.choices.pick(&[7, 5, 31]))),
            0 => n,
            1 => arithmetic(Subtract, int(self.choices.pick(&[0, 20, -1000])), n),
            // Multiples of a power of two collide in a table with a weak hash.
            2..=5 => {
                let factors = [1_000_003_i64, 1 << 16, -7919, 1 << 32, 1 << 54, 67, 9];
                arithmetic(Multiply, n, int(self.choices.pick(&factors)))
            }
            6 => self.choices.pick(&[
                arithmetic(Subtract, int((1_i64 << 62) - 1), n.clone()),
                arithmetic(Add, int(-1_i64 << 62), n),
            ]),
            // In SL this is the same key as the integer.
            7 if !self.has_nodes => arithmetic(Add, text(""), n),
            8 => Form::Text(self.choices.below(TEXTS.len())).leaf(),
            _ => arithmetic(Add, Form::Text(self.choices.pick(&[9, 9, 4, 8])).leaf(), n),
        }
    }

    fn table_use(&mut self, table: usize, key: usize, holds_integers: bool) -> Node {
        let value = if holds_integers { self.stored(Type::Int, 0) } else { self.young() };
        let store = |value| Op::SetKey.of([get(table), get(key), value]);
        let (has, read) = (Op::HasKey.of([get(table), get(key)]), element(table, get(key)));
        match self.choices.below(12) {
            0..=3 if holds_integers => {
                Form::If.of([has, print(store(arithmetic(Add, read, int(1)))), store(value)])
            }
            0..=4 => Form::Block.of([when(has, print(read)), store(value)]),
            5 | 6 => Form::Block.of([store(value), print(read)]),
            7 | 8 => {
                let removal = print(Op::RemoveKey.of([get(table), get(key)]));
                let mut body = vec![when(self.flicker(), removal), when(has, print(read))];
                // A key that comes back is the newest.
                body.extend(self.choices.one_in(2).then(|| store(value)));
                Form::Block.of(body)
            }
            9 => print(Op::Length.of([get(table)])),
            // The read fails in the end, after it has long succeeded.
            10 => Form::Block.of([when(Op::Not.of([self.trigger()]), store(value)), print(read)]),
            _ => print(has),
        }
    }

    /// Prints a table's keys in their order, each with its value.
    fn listing(&mut self, table: usize) -> Node {
        let keys = self.variable(Type::Scratch);
        let each = self.counted_loop(Op::Length.of([get(keys)]), |_, turn| {
            // A loop counts up before or after its body, so either way this meets every index.
            let index = arithmetic(Remainder, get(turn), Op::Length.of([get(keys)]));
            print(element(table, print(element(keys, index))))
        });
        Form::Block.of([set(keys, Op::Keys.of([get(table)])), each])
    }

    /// One site meets ever more shapes, which have the field `a` in different slots.
    pub(super) fn many_shapes(&mut self) -> Node {
        let [all, it] = [0; 2].map(|_| self.variable(Type::Scratch));
        let count = 12;
        let fill = self.counted_loop(int(count), |this, index| {
            let mut body = vec![set(it, Op::New.of([]))];
            for (bit, name) in LEADING_FIELDS.into_iter().enumerate() {
                let rest = arithmetic(Divide, get(index), int(1 << bit));
                let is_set = compare(Equal, arithmetic(Remainder, rest, int(2)), int(1));
                body.push(when(is_set, Op::SetField(name).of([get(it), get(index)])));
            }
            if this.choices.one_in(4) {
                body.push(when(compare(Equal, get(index), int(5)), Op::Fatten.of([get(it)])));
            }
            body.push(Op::SetField("a").of([get(it), get(index)]));
            body.push(Op::SetKey.of([
                get(all),
                arithmetic(Remainder, get(index), int(count)),
                get(it),
            ]));
            Form::Block.of(body)
        });
        let all_are_ready = self.held(all, "shapes", fill);
        let uses = self.counted_loop(int(3), |this, turn| {
            let time = get(this.scope.time);
            let met = arithmetic(Divide, time.clone(), int(this.choices.pick(&[1, 4, 8])));
            let index = arithmetic(Multiply, get(turn), arithmetic(Add, time, int(1)));
            let index = arithmetic(Remainder, index, arithmetic(Add, met, int(1)));
            let mut body = vec![set(it, element(all, arithmetic(Remainder, index, int(count))))];
            body.extend((0..1 + this.choices.below(3)).map(|_| this.shape_use(it)));
            Form::Block.of(body)
        });
        Form::Block.of([all_are_ready, uses])
    }

    fn shape_use(&mut self, object: usize) -> Node {
        let (a, extra) = (Op::Field("a").of([get(object)]), self.choices.pick(&["e0", "e1", "e2"]));
        let has_extra = Op::Has(extra).of([get(object)]);
        let show_extra = when(has_extra, print(Op::Field(extra).of([get(object)])));
        match self.choices.below(8) {
            0 | 1 => print(a),
            2 | 3 => print(Op::SetField("a").of([get(object), arithmetic(Add, a, int(1))])),
            4 | 5 => {
                Form::Block.of([show_extra, Op::SetField(extra).of([get(object), self.young()])])
            }
            6 => print(Op::Key.of([get(object), text("a")])),
            _ => {
                let removal = Op::RemoveKey.of([get(object), text(extra)]);
                Form::Block.of([when(self.trigger(), removal), show_extra, print(a)])
            }
        }
    }

    /// Loops over nested arrays, whose rows may be the same, be replaced or grow meanwhile.
    pub(super) fn grid(&mut self) -> Node {
        let [grid, row] = [0; 2].map(|_| self.variable(Type::Scratch));
        let fill = self.counted_loop(int(4), |this, index| {
            let index = arithmetic(Remainder, get(index), int(4));
            Op::SetKey.of([get(grid), index, this.new_list()])
        });
        let grid_is_ready = self.held(grid, "grid", fill);
        let rows = self.counted_loop(int(2), |this, i| {
            let cells = this.counted_loop(int(3), |this, j| {
                let at = |i, j| Op::Key.of([element(grid, get(i)), get(j)]);
                let product = arithmetic(Multiply, at(i, j), at(j, i));
                let sum = arithmetic(Remainder, arithmetic(Add, product, get(j)), int(1009));
                let change = match this.choices.below(5) {
                    0 => Op::SetKey.of([get(grid), get(i), element(grid, get(j))]),
                    1 => Op::SetKey.of([get(grid), get(j), this.expression(Type::List, 0)]),
                    2 => Op::SetKey.of([get(row), get(this.scope.time), get(j)]),
                    3 => Op::SetKey.of([get(row), get(i), int(1_i64 << 62)]),
                    _ => Op::SetKey.of([element(grid, get(j)), get(i), get(this.scope.time)]),
                };
                let is_late =
                    compare(Less, int(this.choices.pick(&[0, 10, 30])), get(this.scope.time));
                Form::Block.of([
                    Op::SetKey.of([get(row), get(j), sum]),
                    when(Form::And.of([is_late, this.flicker()]), change),
                    print(at(i, j)),
                ])
            });
            Form::Block.of([set(row, element(grid, get(i))), cells])
        });
        Form::Block.of([grid_is_ready, rows])
    }
}
