//! Assignments, control flow, and the changes that compiled code must survive.

use tuber::nodes::{Arithmetic, Comparison};

use super::super::syntax::{Form, Node, Op};
use super::library::{self, GLOBALS};
use super::{Features, Generator, Type, arithmetic, compare, get, int, set, when};

const EXTRA_FIELDS: [&str; 8] = ["e0", "e1", "e2", "e3", "e4", "e5", "e6", "e7"];

/// Takes the depth of the statements that the motif may have.
type MotifMaker<'b> = fn(&mut Generator<'b>, usize) -> Node;

impl<'b> Generator<'b> {
    pub(super) fn statement(&mut self, depth: usize) -> Node {
        if let Some(statement) = self.feature_statement(depth) {
            return statement;
        }
        let (kind, below) = (self.value_type(), depth.saturating_sub(1));
        let statement = match self.choices.below(if depth == 0 { 14 } else { 33 }) {
            0..=5 => self.assignment(kind, 2),
            6 => self.call(None, 1).map(|call| Op::Print.of([call])),
            7 => {
                let argument = self.expression(Type::Int, 0);
                Some(Op::Print.of([self.indirect_call(argument, 1)]))
            }
            8 | 9 if depth > 0 => Some(self.motif()),
            10..=12 => Some(when(self.trigger(), self.change())),
            13 => self.recursion(),
            14 | 15 => Some(Form::If.of([
                self.expression(Type::Bool, 2),
                self.block(below),
                self.block(below),
            ])),
            16 | 17 => Some(when(self.trigger(), self.block(below))),
            18..=21 => Some(self.inner_loop(depth)),
            22 | 23 => Some(self.exit()),
            24 if self.has_nodes => self.unassigned_read(),
            25 | 26 if self.has_nodes => Some(self.try_catch(Type::Int, below)),
            27.. => Some(self.motif()),
            _ => None,
        };
        statement.unwrap_or_else(|| self.store(Type::Int, 1).expect("objects have integers"))
    }

    /// At times, a statement that uses one of the script's features.
    fn feature_statement(&mut self, depth: usize) -> Option<Node> {
        let Features { exits, coroutines, interceptor, .. } = self.features;
        if self.motif_makers().is_empty() {
            return None;
        }
        match self.choices.below(12) {
            1 | 2 if exits && !self.scope.labels.is_empty() => Some(self.exit_to_label()),
            3 if exits || coroutines || interceptor => Some(self.walk()),
            4 | 5 if coroutines => Some(self.yield_statement()),
            6..=8 if depth > 0 => self.feature_motif(depth),
            _ => None,
        }
    }

    fn motif_makers(&self) -> Vec<MotifMaker<'b>> {
        let Features { lists, exits, scalars, tables, coroutines, .. } = self.features;
        let all: [(bool, MotifMaker<'b>); 6] = [
            (lists, Self::list_motif),
            (exits, Self::exit_motif),
            (scalars, Self::scalar_motif),
            (tables, Self::table_motif),
            (coroutines, Self::coroutine_motif),
            (coroutines, Self::cleanup),
        ];
        all.into_iter().filter_map(|(has, maker)| has.then_some(maker)).collect()
    }

    pub(super) fn feature_motif(&mut self, depth: usize) -> Option<Node> {
        let maker = self.choices.pick_any(&self.motif_makers())?;
        self.scope.cost += 40 * self.scope.turns;
        Some(maker(self, depth - 1))
    }

    pub(super) fn block(&mut self, depth: usize) -> Node {
        Form::Block
            .of((0..1 + self.choices.below(3)).map(|_| self.statement(depth)).collect::<Vec<_>>())
    }

    /// Stores a value of this type somewhere, and gives it.
    pub(super) fn assignment(&mut self, kind: Type, depth: usize) -> Option<Node> {
        match self.choices.below(12) {
            0..=6 => {
                let (variable, value) = (self.variable_of(&[kind])?, self.stored(kind, depth));
                let is_fresh =
                    self.has_nodes && variable >= self.scope.captures && self.choices.one_in(4);
                Some(if is_fresh {
                    Form::Declare(variable).of([value])
                } else {
                    set(variable, value)
                })
            }
            7 if self.has_nodes => {
                Some(Form::SetGlobal(self.name_of(&GLOBALS, kind)?).of([self.stored(kind, depth)]))
            }
            _ => self.store(kind, depth),
        }
    }

    fn store(&mut self, kind: Type, depth: usize) -> Option<Node> {
        let place =
            match self.choices.below(6) {
                4 if kind == Type::Int => [self.expression(Type::Object, 0), self.field_key()],
                5 if kind == Type::Int => {
                    let index = arithmetic(
                        Arithmetic::Remainder,
                        self.expression(Type::Int, 0),
                        int(self.choices.pick(&[4, 9, 5000])),
                    );
                    [self.expression(Type::List, 0), index]
                }
                _ => {
                    let name = self.name_of(library::fields(self.has_nodes), kind)?;
                    return Some(Op::SetField(name).of([
                        self.expression(Type::Object, depth.min(1)),
                        self.stored(kind, depth),
                    ]));
                }
            };
        let [object, key] = place;
        Some(Op::SetKey.of([object, key, self.stored(kind, depth)]))
    }

    /// Something that breaks what compiled code assumes.
    pub(super) fn change(&mut self) -> Node {
        let object = self.expression(Type::Object, 1);
        match self.choices.below(14) {
            12 | 13 if self.has_nodes => Op::Meddle(self.meddling()).of([]),
            1..=3 if self.revisions > 0 => Op::Revise(self.choices.below(self.revisions)).of([]),
            4 | 5 if self.is_observable => Op::PrintFrames.of([]),
            4 | 5 if self.has_nodes => Op::ReadFrames.of([]),
            6 if self.is_observable => {
                Op::Poke(if self.has_nodes { self.choices.below(3) } else { 0 }).of([])
            }
            7 if self.choices.one_in(3) => Op::Fatten.of([object]),
            8 if self.has_nodes && !self.features.table_conventions => {
                Op::Remove(self.choices.pick(&["m", "e0", "e1"])).of([object])
            }
            9 | 10 if self.has_nodes => {
                let holder = if self.choices.one_in(3) { object } else { self.class() };
                Op::SetField("m").of([holder, self.expression(Type::Callback, 1)])
            }
            11 if self.has_nodes => {
                let (name, kind) = self.choices.pick(&GLOBALS);
                Form::SetGlobal(name).of([self.stored(kind, 1)])
            }
            _ => Op::SetField(self.choices.pick(&EXTRA_FIELDS))
                .of([object, self.expression(Type::Any, 1)]),
        }
    }

    fn recursion(&mut self) -> Option<Node> {
        let signature = self
            .scope
            .signature
            .clone()
            .filter(|_| self.scope.may_recurse && self.scope.turns == 1)?;
        self.scope.may_recurse = false;
        let (depth, mut call) = (self.scope.time + 1, self.call_of(&signature, 0));
        call.children[2] = arithmetic(Arithmetic::Subtract, get(depth), int(1));
        self.scope.cost *= 2;
        Some(when(compare(Comparison::Greater, get(depth), int(0)), Op::Print.of([call])))
    }

    fn inner_loop(&mut self, depth: usize) -> Node {
        let turns = self.choices.pick(&[2, 3, 4, 6]);
        // The second bound is zero at times, when nothing that was moved out of the loop may fail.
        let bound = if self.choices.one_in(3) {
            arithmetic(Arithmetic::Remainder, get(self.scope.time), int(turns + 1))
        } else {
            int(turns)
        };
        let below = if self.scope.turns < 8 && self.choices.one_in(3) { depth } else { depth - 1 };
        self.scope.turns *= turns;
        let node = self.counted_loop(bound, |this, _| this.block(below));
        self.scope.turns /= turns;
        node
    }

    pub(super) fn counted_loop(
        &mut self,
        bound: Node,
        body: impl FnOnce(&mut Self, usize) -> Node,
    ) -> Node {
        let counter = self.variable(Type::Counter);
        let could_break = std::mem::replace(&mut self.scope.may_break, true);
        let body = body(self, counter);
        self.scope.may_break = could_break;
        let (nothing, step) =
            (Form::Block.leaf(), set(counter, arithmetic(Arithmetic::Add, get(counter), int(1))));
        let goes_on = compare(Comparison::Less, get(counter), bound);
        let parts = match self.choices.below(4) {
            2 | 3 if self.has_nodes => [goes_on, body, step],
            1 => {
                let leave = when(Op::Not.of([goes_on]), Form::Break.leaf());
                [Form::Bool(true).leaf(), Form::Block.of([leave, step, body]), nothing]
            }
            _ => [goes_on, Form::Block.of([step, body]), nothing],
        };
        Form::Block.of([set(counter, int(0)), Form::Loop.of(parts)])
    }

    /// Leaves a loop or the function, at times.
    fn exit(&mut self) -> Node {
        let result = self.scope.signature.as_ref().map(|it| it.result);
        let jump = match (self.choices.below(8), result) {
            (0..=2, _) if self.scope.may_break => Form::Continue.leaf(),
            (3..=5, Some(_)) if self.scope.may_break => Form::Break.leaf(),
            (6, _) if self.has_nodes => return self.throw(),
            (_, Some(result)) => {
                let value = self.stored(result, 1);
                self.leave(result, value)
            }
            _ => return Form::Block.leaf(),
        };
        when(self.expression(Type::Bool, 1), jump)
    }

    pub(super) fn throw(&mut self) -> Node {
        when(self.trigger(), Form::Throw.of([self.expression(Type::Any, 1)]))
    }

    pub(super) fn guarded(&mut self, body: Node, otherwise: Node) -> Node {
        let caught = self.variable(Type::Scratch);
        Form::Try(caught).of([body, Form::Block.of([Op::Print.of([get(caught)]), otherwise])])
    }

    fn try_catch(&mut self, kind: Type, depth: usize) -> Node {
        let body =
            [self.statement(depth), self.throw(), self.statement(0), self.expression(kind, 1)];
        let handler = [self.statement(0), self.expression(kind, 0)];
        self.guarded(Form::Block.of(body), Form::Block.of(handler))
    }

    fn unassigned_read(&mut self) -> Option<Node> {
        let variable = self.variable(Type::Scratch);
        let assign =
            when(Op::Not.of([self.trigger()]), set(variable, self.expression(Type::Any, 1)));
        Some(Form::Block.of([assign, self.guarded(Op::Print.of([get(variable)]), int(0))]))
    }

    /// An operand with statements in it, which run while other operands wait.
    pub(super) fn compound(&mut self, kind: Type, depth: usize) -> Node {
        match self.choices.below(4) {
            0 => Form::Block.of([self.exit(), self.expression(kind, depth)]),
            1 => self.try_catch(kind, 0),
            _ => Form::Block.of([self.statement(depth.min(1)), self.expression(kind, depth)]),
        }
    }
}
