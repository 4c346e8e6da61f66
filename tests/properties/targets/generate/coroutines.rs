//! Coroutines. Any function may yield, and every yield is resumed with an integer first.

use tuber::nodes::Comparison::{Greater, Less};

use super::super::syntax::{Form, Function, ListOp, Name, Node, Op, StrandOp};
use super::library::define;
use super::{Generator, Type, compare, function, get, int, print, set, when};

/// These outlast collections, revisions and the code that their frames are in.
const KEPT: [Name; 2] = ["coroutine0", "coroutine1"];

pub(super) fn globals() -> Node {
    Form::Block
        .of(KEPT.map(|name| Form::DefineGlobal(name).of([StrandOp::Create.of([function("f0")])])))
}

fn resume(coroutine: Node, list: Node, has_one_result: bool) -> Node {
    print(StrandOp::Resume { has_one_result }.of([coroutine, list]))
}

impl Generator<'_> {
    /// Mostly false where a yield would fail.
    fn may_yield(&mut self) -> Node {
        match self.choices.below(4) {
            0 => StrandOp::CanYield.of([]),
            _ => compare(Greater, StrandOp::Depth.of([]), int(0)),
        }
    }

    /// An integer from the resumer, for which other operands wait.
    pub(super) fn yielded(&mut self, depth: usize) -> Node {
        let suspend =
            StrandOp::Suspend { has_one_result: true }.of([self.expression(Type::Int, depth)]);
        Form::If.of([self.may_yield(), suspend, self.expression(Type::Int, 0)])
    }

    pub(super) fn yield_statement(&mut self) -> Node {
        let suspend = print(StrandOp::Suspend { has_one_result: false }.of([self.list(0)]));
        match self.choices.below(8) {
            7 => self.guarded(suspend, int(0)),
            5 | 6 => when(Form::And.of([self.flicker(), self.may_yield()]), suspend),
            _ => when(self.may_yield(), suspend),
        }
    }

    /// A function of the same name that runs `driver` as a coroutine, loop and all.
    pub(super) fn as_coroutine(&mut self, mut driver: Function) -> Function {
        let (name, coroutine) = (driver.name.clone(), 2);
        driver.name += "body";
        let body = vec![
            set(coroutine, StrandOp::Create.of([function(&driver.name)])),
            resume(get(coroutine), ListOp::Tuple.of([get(0), get(1)]), false),
            Form::Loop.of([
                StrandOp::IsSuspended.of([get(coroutine)]),
                resume(get(coroutine), get(0), false),
                Form::Block.leaf(),
            ]),
        ];
        self.helpers.push(driver);
        define(&name, &["start", "o", "coroutine"], 2, body)
    }

    /// A function for a coroutine, and a list of its arguments.
    fn task(&mut self) -> [Node; 2] {
        let call = match self.choices.below(5) {
            depth @ 0..3 => Some(self.chain(depth)),
            3 => self.call(None, 0).map(|call| call.children),
            _ => None,
        };
        let mut operands = call.unwrap_or_else(|| {
            let is_callback = self.scope.signature.as_ref().is_some_and(|it| it.is_callback);
            if is_callback || self.closure_depth > 0 {
                return vec![function("choose"), int(0), int(1)];
            }
            let [callback, value, object] =
                [(Type::Callback, 1), (Type::Int, 0), (Type::Object, 0)]
                    .map(|it| self.expression(it.0, it.1));
            vec![callback, get(self.scope.time), int(0), value, object]
        });
        [operands.remove(0), ListOp::Tuple.of(operands)]
    }

    pub(super) fn coroutine_motif(&mut self, _: usize) -> Node {
        let held = self.variable(Type::Scratch);
        let [task, arguments] = self.task();
        let mut create = set(held, StrandOp::Create.of([task]));
        let is_suspended = StrandOp::IsSuspended.of([get(held)]);
        let mut answer = self.expression(Type::Int, 0);
        if self.choices.one_in(3) {
            answer = ListOp::Prepend.of([answer, self.list(0)]);
        }
        let (start, go_on) = (
            resume(get(held), arguments, self.choices.one_in(2)),
            resume(get(held), answer, self.choices.one_in(2)),
        );
        let run = if self.choices.one_in(2) {
            let name = self.choices.pick(&KEPT);
            create = Form::SetGlobal(name).of([create]);
            let step = Form::If.of([is_suspended, go_on, Form::Block.of([create, start])]);
            vec![set(held, Form::Global(name).leaf()), step]
        } else {
            let turns = int(self.choices.pick(&[3, 0, 1, 8]));
            let rest = self.counted_loop(turns, |this, turn| {
                let is_early = compare(Less, get(turn), int(this.choices.below(2)));
                when(Form::Or.of([is_suspended, is_early]), go_on)
            });
            vec![create, start, rest]
        };
        let mut body = vec![
            set(held, Form::Global(KEPT[0]).leaf()),
            self.guarded(Form::Block.of(run), int(0)),
        ];
        for _ in 0..1 + self.choices.below(3) {
            let (action, condition) = (self.choices.below(6), self.flicker());
            body.push(match action {
                3 => print(StrandOp::Status.of([get(held)])),
                1 => when(condition, StrandOp::Walk.of([get(held)])),
                2 => when(self.trigger(), self.change()),
                4 => when(self.trigger(), Op::Meddle(self.meddling()).of([])),
                _ => self.guarded(when(condition, print(StrandOp::Close.of([get(held)]))), int(0)),
            });
        }
        Form::Block.of(body)
    }
}
