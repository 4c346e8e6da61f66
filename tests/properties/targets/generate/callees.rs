//! Functions that are made for one caller: those that write what it reads, those that check what
//! it passes, and a recursion that runs into the limit on the depth of calls.

use tuber::nodes::Arithmetic::{Add, Remainder, Subtract};
use tuber::nodes::Comparison::{Equal, Greater, Less, NotEqual};

use super::super::syntax::{Form, Function, Node, Op, Step};
use super::library::define;
use super::{Generator, Type, arithmetic, compare, function, get, int, print, set, when};

pub(super) fn call(name: &str, arguments: impl IntoIterator<Item = Node>) -> Node {
    Op::Call.of(std::iter::once(function(name)).chain(arguments).collect::<Vec<_>>())
}

impl Generator<'_> {
    /// Adds a function of an object, a value and a condition, and gives its name.
    fn writer(&mut self, body: Vec<Node>) -> String {
        let name = format!("write{}", self.helpers.len());
        self.helpers.push(writer(&name, body));
        name
    }

    /// Which loads survive a call: a loop reads a place, and calls a function that may write it.
    pub(super) fn writing_callee(&mut self) -> Node {
        let [read_from, written] = [0; 2].map(|_| self.variable(Type::Scratch));
        let (kind, read, mut write) = self.shared_place(read_from);
        let mut body = vec![set(read_from, self.expression(kind, 0))];
        let alias = if self.choices.one_in(3) { self.expression(kind, 0) } else { get(read_from) };
        body.push(set(written, alias));
        if self.choices.one_in(4) {
            // The object gets another shape, or its elements another vector.
            let growth = match kind {
                Type::List => {
                    Op::SetKey.of([get(0), arithmetic(Remainder, get(1), int(64)), int(1)])
                }
                _ => Op::SetField(self.choices.pick(&["e3", "e4"])).of([get(0), get(1)]),
            };
            write = Form::Block.of([growth, write]);
        }
        let mut callee = match self.choices.below(4) {
            0 => self.writer(vec![write]),
            // It writes nothing until it is redefined.
            1 => {
                let name = self.writer(Vec::new());
                let revise = Op::Revise(self.revisions + self.helper_revisions.len()).of([]);
                self.helper_revisions.push(writer(&name, vec![write]));
                let moment = compare(Equal, get(self.scope.time), int(self.moment()));
                body.push(when(moment, revise));
                name
            }
            _ => self.writer(vec![when(get(2), write)]),
        };
        for _ in 0..self.choices.pick(&[0, 0, 1, 2]) {
            let mut onward = call(&callee, [0, 1, 2].map(get));
            if self.has_nodes && self.choices.one_in(5) {
                onward.form = Form::Apply(Op::Reenter);
            }
            callee = self.writer(vec![onward]);
        }
        body.push(self.counted_loop(int(3), |this, turn| {
            let value = arithmetic(Add, get(this.scope.time), get(turn));
            let is_due = if this.choices.one_in(2) { this.trigger() } else { this.flicker() };
            let mut call = call(&callee, [get(written), value, is_due]);
            if this.choices.one_in(4) {
                let others =
                    [this.flicker(), function(&callee), function(&this.writer(Vec::new()))];
                call.children[0] = self::call("choose", others);
            }
            print(arithmetic(Subtract, arithmetic(Add, read.clone(), call), read))
        }));
        Form::Block.of(body)
    }

    /// The type of a holder, a read of a place in `holder`, and a writer's store to that place.
    fn shared_place(&mut self, holder: usize) -> (Type, Node, Node) {
        let by_key = |key: Node| {
            (Op::Key.of([get(holder), key.clone()]), Op::SetKey.of([get(0), key, get(1)]))
        };
        let field = Op::Field("a").of([get(holder)]);
        let (kind, (read, write)) = match self.choices.below(6) {
            0 | 1 => (Type::List, by_key(int(self.choices.pick(&[1, 1, -2])))),
            2 => (Type::Object, (field, by_key(Form::Text(0).leaf()).1)),
            3 if self.has_nodes => {
                let global = "integer";
                (Type::Object, (Form::Global(global).leaf(), Form::SetGlobal(global).of([get(1)])))
            }
            _ => (Type::Object, (field, Op::SetField("a").of([get(0), get(1)]))),
        };
        (kind, read, write)
    }

    /// Guards that are merged or moved: a function tests its argument, with branches that are long
    /// not taken, and then uses it. Later the argument has another shape, size or kind.
    pub(super) fn checking_callee(&mut self) -> Node {
        let (value, log, outcome) = (0, 1, 2);
        let kind = self.choices.pick(&[Type::Object, Type::Object, Type::List, Type::Int]);
        let mut body = vec![set(outcome, Form::Bool(false).leaf())];
        for index in 0..1 + self.choices.below(2) {
            let mut test = match self.choices.below(6) {
                0 | 1 => Op::IsNull.of([get(value)]),
                2 if kind == Type::Int => Op::Not.of([Op::IsInteger.of([get(value)])]),
                2 => Op::IsInteger.of([get(value)]),
                3 => compare(Equal, get(value), Form::Null.leaf()),
                4 => Op::Not.of([compare(NotEqual, get(value), int(-7))]),
                _ => Op::Has("e2").of([get(value)]),
            };
            if self.choices.one_in(3) {
                // Something that must happen once comes between the test and its branch.
                let count = arithmetic(Add, Op::Field("b").of([get(log)]), int(1));
                let effects = [Op::SetField("b").of([get(log), count]), print(int(index)), int(0)];
                body.extend([set(outcome, test), self.choices.pick(&effects)]);
                test = get(outcome);
            }
            body.push(when(test, Form::Return.of([int(-1 - index as i32)])));
        }
        body.push(Form::Return.of([match kind {
            Type::Object => Op::Field("a").of([get(value)]),
            Type::List => Op::Key.of([get(value), int(3)]),
            _ => arithmetic(Add, get(value), int(1)),
        }]));
        let name = format!("check{}", self.helpers.len());
        self.helpers.push(define(&name, &["value", "log", "outcome"], 2, body));
        let later = match (self.choices.below(4), kind) {
            (0, _) => Form::Null.leaf(),
            (_, Type::Object) => self.new_object(0),
            (_, Type::List) => self.new_list(),
            _ => self.crossing(),
        };
        let argument = call("choose", [self.trigger(), later, self.expression(kind, 0)]);
        print(call(&name, [argument, self.expression(Type::Object, 0)]))
    }

    /// Adds `dive`, and gives the steps that warm it up and then take it to around `limit` calls.
    /// It prints how deep the dive before it got.
    pub(super) fn dives(&mut self, limit: i32) -> Vec<Step> {
        let count = 1 + self.choices.below(3);
        for level in 0..count {
            let function = self.dive_level(level, (level + 1) % count);
            self.helpers.push(function);
        }
        let leaf = vec![Form::Return.of([arithmetic(Add, get(0), int(1))])];
        self.helpers.push(define("leaf", &["n"], 1, leaf));
        let body = vec![
            when(Op::Has("depth").of([get(1)]), print(Op::Field("depth").of([get(1)]))),
            Op::SetField("depth").of([get(1), int(0)]),
            Form::Return.of([call("dive0", [get(0), get(1)])]),
        ];
        self.helpers.push(define("dive", &["n", "o"], 2, body));
        let near = limit - self.choices.below(6) as i32;
        let first = self.choices.pick(&[9, 2 * limit]);
        let mut steps =
            Vec::from([first, 9, near - 1, near, near + 1, 2 * limit, 9].map(Step::Dive));
        steps.insert(2, Step::Meddle("dive", self.meddling()));
        steps
    }

    fn dive_level(&mut self, level: usize, next: usize) -> Function {
        let (n, object, result, turn) = (0, 1, 2, 3);
        let deeper = arithmetic(Add, Op::Field("depth").of([get(object)]), int(1));
        let mut descent =
            call(&format!("dive{next}"), [arithmetic(Subtract, get(n), int(1)), get(object)]);
        match self.choices.below(8) {
            1 => {
                let is_even = compare(Equal, arithmetic(Remainder, get(n), int(2)), int(0));
                let callees = [is_even, descent.children[0].clone(), function("dive0")];
                descent.children[0] = call("choose", callees);
            }
            2 if self.has_nodes => descent.form = Form::Apply(Op::Reenter),
            // A guest cannot catch a limit.
            3 if self.has_nodes => descent = Form::Try(result).of([descent, int(-1)]),
            _ => {}
        }
        let mut descent = set(result, descent);
        if self.choices.one_in(3) {
            let step = set(turn, arithmetic(Add, get(turn), int(1)));
            let body = Form::Block.of([step, when(compare(Equal, get(turn), int(3)), descent)]);
            descent = Form::Loop.of([compare(Less, get(turn), int(3)), body, Form::Block.leaf()]);
        }
        let mut body = vec![set(result, int(0)), set(turn, int(0))];
        body.push(Op::SetField("depth").of([get(object), deeper]));
        // Calls that are inlined count too.
        body.extend(self.choices.one_in(2).then(|| call("leaf", [get(n)])));
        body.push(when(compare(Greater, get(n), int(0)), descent));
        let result = match self.choices.below(3) {
            0 => get(result),
            1 => arithmetic(Add, get(result), get(n)),
            _ => call("leaf", [get(result)]),
        };
        body.push(Form::Return.of([result]));
        define(&format!("dive{level}"), &["n", "o", "result", "turn"], 2, body)
    }
}

fn writer(name: &str, mut body: Vec<Node>) -> Function {
    body.push(Form::Return.of([int(1)]));
    define(name, &["o", "value", "due"], 3, body)
}
