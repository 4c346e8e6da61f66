//! Expressions of a wanted type.

use tuber::nodes::Arithmetic::{Add, Divide, FloorModulo, Multiply, Remainder, Subtract};
use tuber::nodes::Comparison::{Equal, Greater, GreaterOrEqual, Less, LessOrEqual, NotEqual};

use super::super::syntax::{Form, Name, Node, Op, TEXTS};
use super::library::{self, CLASSES, GLOBALS};
use super::{
    COMMON_PARAMETERS, END_OF_TIME, Generator, Signature, Type, arithmetic, compare, function, get,
    int,
};

/// Where an integer's representation or an instruction's encoding changes.
const EDGES: [i128; 8] = [1 << 62, 1 << 62, 1 << 31, 1 << 63, 1 << 30, 1 << 32, 1 << 61, 1 << 53];
/// Some are too large or too small to fit in a word with their tag.
const FLOATS: [f64; 14] = [
    0.5,
    1.0,
    0.0,
    2.0,
    -1.25,
    0.1,
    3.0,
    -0.0,
    1e9,
    1e300,
    1e-300,
    5e-324,
    f64::INFINITY,
    f64::NAN,
];
/// What a call of a callback or a method is taken to cost.
const CALLBACK_COST: usize = 60;

impl Generator<'_> {
    pub(super) fn expression(&mut self, kind: Type, depth: usize) -> Node {
        self.scope.cost += self.scope.turns;
        let Some(below) = depth.checked_sub(1) else { return self.simple(kind) };
        let special = match self.choices.below(24) {
            0..=3 => Some(self.simple(kind)),
            4 | 5 => self.field(kind, below),
            6 | 7 => self.call(Some(kind), below),
            8 => Some(self.choice(kind, below)),
            9 => self.assignment(kind, below),
            10 if self.has_nodes => Some(self.compound(kind, below)),
            11..=13 if self.features.scalars => self.scalar(kind, below),
            14 | 15 if self.features.coroutines && kind == Type::Int => Some(self.yielded(below)),
            16 | 17 if self.features.lists => Some(self.through_list(kind, below)),
            _ => None,
        };
        special.unwrap_or_else(|| match kind {
            Type::Float => self.float(below),
            Type::Bool => self.condition(below),
            Type::Any => self.anything(below),
            Type::Object if self.choices.one_in(2) => self.new_object(below),
            Type::List if self.choices.one_in(4) => self.new_list(),
            Type::Callback if self.has_nodes && self.closure_depth < 2 => self.closure(),
            Type::Int => self.integer(below),
            _ => self.simple(kind),
        })
    }

    pub(super) fn variable_of(&mut self, kinds: &[Type]) -> Option<usize> {
        let variables = self.scope.variables.iter().enumerate();
        let fitting = variables.filter(|(_, it)| kinds.contains(&it.1)).map(|(index, _)| index);
        self.choices.pick_any(&fitting.collect::<Vec<_>>())
    }

    pub(super) fn name_of(&mut self, names: &[(Name, Type)], kind: Type) -> Option<Name> {
        let fitting: Vec<_> = names.iter().filter(|it| it.1 == kind).map(|it| it.0).collect();
        self.choices.pick_any(&fitting)
    }

    /// A variable, a global or a constant.
    fn simple(&mut self, kind: Type) -> Node {
        let choice = self.choices.below(8);
        if choice == 7
            && self.has_nodes
            && let Some(global) = self.name_of(&GLOBALS, kind)
        {
            return Form::Global(global).leaf();
        }
        let kinds = [kind, if kind == Type::Int && choice < 2 { Type::Counter } else { kind }];
        if (choice < 6 || matches!(kind, Type::Object | Type::List))
            && let Some(variable) = self.variable_of(&kinds)
        {
            return get(variable);
        }
        match kind {
            Type::Float => {
                let count = if self.choices.one_in(6) { FLOATS.len() } else { 8 };
                Form::Float(self.choices.pick(&FLOATS[..count])).leaf()
            }
            Type::Bool => Form::Bool(self.choices.one_in(2)).leaf(),
            Type::Any if self.choices.one_in(4) => Form::Null.leaf(),
            Type::Any => Form::Text(self.choices.below(TEXTS.len())).leaf(),
            Type::List => self.new_list(),
            Type::Callback => {
                let callbacks = self.signatures.iter().filter(|it| it.is_callback).count();
                function(&format!("f{}", self.choices.below(callbacks.max(1))))
            }
            _ if !self.is_tame && self.choices.one_in(4) => self.edge(2),
            _ => int(self.choices.pick(&[1, 0, 2, 3, -1, 5, 8, 10, 63, 64, -64, 127, 128, 1000])),
        }
    }

    fn edge(&mut self, spread: usize) -> Node {
        let offset = self.choices.below(2 * spread + 1) as i128 - spread as i128;
        int(self.choices.pick(&EDGES) * self.choices.pick(&[1, -1]) + offset)
    }

    /// A time by which the code is warm.
    pub(super) fn moment(&mut self) -> usize {
        4 + self.choices.below(END_OF_TIME - 4)
    }

    /// A condition that is false at first.
    pub(super) fn trigger(&mut self) -> Node {
        let (time, moment) = (get(self.scope.time), self.moment());
        match self.choices.below(4) {
            0 | 1 => compare(Equal, time, int(moment)),
            2 => compare(Greater, time, int(moment)),
            _ => compare(
                Equal,
                arithmetic(Remainder, time, int(moment / 3 + 2)),
                int(moment / 3 + 1),
            ),
        }
    }

    /// Mostly brings an integer back to a small range, so that what is stored does not keep growing.
    pub(super) fn tamed(&mut self, value: Node) -> Node {
        if self.choices.one_in(if self.is_tame { 6 } else { 3 }) {
            return value;
        }
        arithmetic(Remainder, value, int(self.choices.pick(&[1009, 256, 65_537, 1_000_000_007])))
    }

    pub(super) fn stored(&mut self, kind: Type, depth: usize) -> Node {
        let value = self.expression(kind, depth);
        if kind == Type::Int && !value.children.is_empty() { self.tamed(value) } else { value }
    }

    fn integer(&mut self, depth: usize) -> Node {
        let left = self.expression(Type::Int, depth);
        match self.choices.below(16) {
            0..=3 => arithmetic(Add, left, self.expression(Type::Int, depth)),
            4..=6 => arithmetic(Subtract, left, self.expression(Type::Int, depth)),
            7 => arithmetic(Multiply, left, int(self.choices.pick(&[2, 3, -1, 0, 1, 4, 31]))),
            8 => arithmetic(
                Remainder,
                arithmetic(Multiply, left, self.expression(Type::Int, depth)),
                int(1_000_003),
            ),
            9 | 10 => {
                // SL has no floor modulo.
                let divisions =
                    &[Divide, Remainder, FloorModulo][..2 + usize::from(self.has_nodes)];
                arithmetic(self.choices.pick(divisions), left, self.divisor())
            }
            11 | 12 => {
                let crossing = self.crossing();
                arithmetic(
                    Add,
                    left,
                    if self.is_tame {
                        arithmetic(Remainder, crossing, int(1009))
                    } else {
                        crossing
                    },
                )
            }
            13 => Op::Key
                .of([self.expression(Type::List, depth), arithmetic(Remainder, left, int(4))]),
            14 => Op::Key.of([self.expression(Type::Object, depth), self.field_key()]),
            _ => self.indirect_call(left, depth),
        }
    }

    /// An operation whose result passes an edge at some moment.
    pub(super) fn crossing(&mut self) -> Node {
        let (edge, moment, time) =
            (self.choices.pick(&EDGES), self.moment() as i128, get(self.scope.time));
        match self.choices.below(6) {
            0 => arithmetic(Add, time, int(edge - moment)),
            1 => arithmetic(Subtract, int(moment - edge), time),
            2 => arithmetic(Multiply, time, int(edge / moment * self.choices.pick(&[1, -1]))),
            3 => arithmetic(
                self.choices.pick(&[Divide, Multiply]),
                arithmetic(Subtract, int(moment - edge), time),
                int(-1),
            ),
            4 => {
                let factor = arithmetic(Add, time, int(edge.isqrt() - moment));
                arithmetic(Multiply, factor.clone(), factor)
            }
            _ => arithmetic(
                self.choices.pick(&[Add, Subtract]),
                self.edge(20),
                self.simple(Type::Int),
            ),
        }
    }

    pub(super) fn divisor(&mut self) -> Node {
        match self.choices.below(16) {
            0..=10 => int(self.choices.pick(&[2, 3, 1, -1, 4, 7, -2, 8, 10, -7, 1024, 1000])),
            11 => self.edge(1),
            12 => arithmetic(Subtract, get(self.scope.time), int(self.moment() + END_OF_TIME / 2)),
            _ => arithmetic(Add, arithmetic(Multiply, self.simple(Type::Int), int(2)), int(1)),
        }
    }

    /// `"a"` or `"b"`.
    pub(super) fn field_key(&mut self) -> Node {
        let [a, b, empty] = [0, 1, 2].map(|index| Form::Text(index).leaf());
        match self.choices.below(3) {
            0 => a,
            1 => arithmetic(Add, empty, b),
            _ => Op::Call.of([function("choose"), self.trigger(), a, b]),
        }
    }

    fn float(&mut self, depth: usize) -> Node {
        let operation = self
            .choices
            .pick(&[Add, Subtract, Multiply, Add, Subtract, Multiply, Divide, Remainder]);
        let kind = if self.choices.one_in(5) { Type::Int } else { Type::Float };
        let mut operands = [self.expression(Type::Float, depth), self.expression(kind, depth)];
        operands.rotate_left(self.choices.below(2));
        Op::Arithmetic(operation).of(operands)
    }

    fn condition(&mut self, depth: usize) -> Node {
        let (kind, comparisons) = match self.choices.below(12) {
            0..=3 => (Type::Int, 6),
            4 if self.has_nodes => (Type::Float, 6),
            4 | 5 => (self.value_type(), 2),
            6 | 7 => return self.trigger(),
            8 => return Op::Not.of([self.expression(Type::Bool, depth)]),
            9 => {
                return self
                    .choices
                    .pick(&[Op::IsInteger, Op::IsNull])
                    .of([self.expression(Type::Any, depth)]);
            }
            _ => {
                let operands =
                    (0..2 + self.choices.below(2)).map(|_| self.expression(Type::Bool, depth));
                let operands: Vec<_> = operands.collect();
                return self.choices.pick(&[Form::And, Form::Or]).of(operands);
            }
        };
        let comparison = self
            .choices
            .pick(&[Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual][..comparisons]);
        compare(comparison, self.expression(kind, depth), self.expression(kind, depth))
    }

    fn anything(&mut self, depth: usize) -> Node {
        let kind = self.value_type();
        match self.choices.below(6) {
            0 | 1 => arithmetic(
                Add,
                Form::Text(self.choices.below(TEXTS.len())).leaf(),
                self.expression(kind, depth),
            ),
            2 if self.has_nodes => {
                let operands = [self.expression(Type::Any, depth), self.expression(kind, depth)];
                self.choices.pick(&[Form::And, Form::Or]).of(operands)
            }
            _ => self.expression(kind, depth),
        }
    }

    fn field(&mut self, kind: Type, depth: usize) -> Option<Node> {
        let name = self.name_of(library::fields(self.has_nodes), kind)?;
        Some(Op::Field(name).of([self.expression(Type::Object, depth)]))
    }

    /// One value at first and another later, which now and then has another type.
    fn choice(&mut self, kind: Type, depth: usize) -> Node {
        let later = match kind {
            Type::Float if self.choices.one_in(3) => Type::Int,
            Type::Int | Type::Object if self.choices.one_in(24) => Type::Any,
            _ => kind,
        };
        let is_timed = later != kind || !self.choices.one_in(3);
        let condition = if is_timed { self.trigger() } else { self.expression(Type::Bool, depth) };
        let (later, first) = (self.expression(later, depth), self.expression(kind, depth));
        if self.has_nodes && !self.choices.one_in(3) {
            return Form::If.of([condition, later, first]);
        }
        Op::Call.of([function("choose"), condition, later, first])
    }

    pub(super) fn class(&mut self) -> Node {
        Form::Global(self.choices.pick(&CLASSES)).leaf()
    }

    pub(super) fn new_object(&mut self, depth: usize) -> Node {
        self.scope.cost += 15 * self.scope.turns;
        let (shape, class) = (self.choices.below(3), self.has_nodes.then(|| self.class()));
        let values =
            library::fields(self.has_nodes).iter().map(|&(_, kind)| self.stored(kind, depth));
        library::construct(shape, class, values.collect())
    }

    pub(super) fn new_list(&mut self) -> Node {
        self.scope.cost += 30 * self.scope.turns;
        Op::Call.of([function("list"), self.simple(Type::Int), self.simple(Type::Int)])
    }

    fn closure(&mut self) -> Node {
        let kinds = [0; 3].map(|_| self.value_type());
        let mut captured: Vec<_> =
            kinds.iter().filter_map(|&kind| self.variable_of(&[kind, Type::Counter])).collect();
        captured.sort_unstable();
        captured.dedup();
        let variables = captured.iter().map(|&it| self.scope.variables[it].clone()).collect();
        let callees =
            self.signatures[..self.scope.callees].iter().filter(|it| it.is_callback).count();
        let (name, parameters) = ("closure".to_owned(), COMMON_PARAMETERS.to_vec());
        let signature = Signature {
            name,
            parameters,
            result: Type::Int,
            is_callback: true,
            cost: 0,
            is_called: true,
        };
        let outer = std::mem::take(&mut self.scope);
        self.closure_depth += 1;
        let function = self.function(&signature, callees, variables);
        self.closure_depth -= 1;
        self.scope = outer;
        Form::Closure(Box::new(function), captured).leaf()
    }

    fn can_afford(&self, cost: usize) -> bool {
        self.scope.cost + cost * self.scope.turns <= self.budget
    }

    pub(super) fn call(&mut self, result: Option<Type>, depth: usize) -> Option<Node> {
        let fits = |it: &&Signature| {
            result.is_none_or(|kind| kind == it.result) && self.can_afford(it.cost)
        };
        let callees: Vec<_> =
            self.signatures[..self.scope.callees].iter().filter(fits).cloned().collect();
        let callee = self.choices.pick_any(&callees)?;
        Some(self.call_of(&callee, depth))
    }

    pub(super) fn call_of(&mut self, callee: &Signature, depth: usize) -> Node {
        self.scope.cost += callee.cost * self.scope.turns;
        self.signatures.iter_mut().for_each(|it| it.is_called |= it.name == callee.name);
        let mut operands =
            vec![function(&callee.name), get(self.scope.time), int(self.choices.below(3))];
        operands.extend(callee.parameters[2..].iter().map(|&kind| self.expression(kind, depth)));
        match self.choices.below(12) {
            9 => operands.push(self.expression(Type::Any, depth)),
            10 if callee.parameters.last() == Some(&Type::Any) => _ = operands.pop(),
            11 if self.has_nodes => return Op::Reenter.of(operands),
            _ => {}
        }
        Op::Call.of(operands)
    }

    /// Calls a callback or a method with `argument`, where that is allowed.
    pub(super) fn indirect_call(&mut self, argument: Node, depth: usize) -> Node {
        if self.scope.signature.as_ref().is_some_and(|it| it.is_callback)
            || !self.can_afford(CALLBACK_COST)
        {
            return argument;
        }
        self.scope.cost += CALLBACK_COST * self.scope.turns;
        let (time, object) = (get(self.scope.time), self.expression(Type::Object, depth));
        if self.has_nodes && self.choices.one_in(2) {
            return Op::Invoke("m").of([object, time, int(0), argument]);
        }
        Op::Call.of([self.expression(Type::Callback, depth), time, int(0), argument, object])
    }
}
