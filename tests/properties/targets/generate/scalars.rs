//! 64-bit integers, functions of floats, and byte strings.

use tuber::nodes::Arithmetic::{Add, FloorDivide, Multiply, Remainder, Subtract};
use tuber::nodes::Comparison::{Equal, Greater, GreaterOrEqual, Less, LessOrEqual, NotEqual};
use tuber::nodes::{Math, PackedInt, Wrapping};

use super::super::syntax::{Form, Node, ScalarOp, TEXTS};
use super::{Generator, Type, arithmetic, compare, get, int, print, set};

const WIDE: [i64; 10] = [
    -1,
    0xFFFF_FFFF,
    i64::MAX,
    i64::MIN,
    1 << 62,
    (1 << 62) - 1,
    -1 << 62,
    1 << 31,
    0x5851_F42D_4C95_7F2D,
    255,
];
const FUNCTIONS: [Math; 16] = {
    use Math::*;
    [
        Negate,
        Absolute,
        Floor,
        Ceiling,
        SquareRoot,
        Exponential,
        Logarithm,
        BinaryLogarithm,
        DecimalLogarithm,
        Sine,
        Cosine,
        Tangent,
        ArcSine,
        ArcCosine,
        ArcTangent,
        Power,
    ]
};

fn wrapping(operation: Wrapping, a: Node, b: Node) -> Node {
    ScalarOp::Wrapping(operation).of([a, b])
}

impl Generator<'_> {
    pub(super) fn scalar(&mut self, kind: Type, depth: usize) -> Option<Node> {
        Some(match (kind, self.choices.below(4)) {
            (Type::Int, 0) => arithmetic(FloorDivide, self.expression(kind, depth), self.divisor()),
            (Type::Int, 1) => Form::Or.of([self.whole(depth), int(7)]),
            (Type::Int, _) => {
                let wide = self.wide(depth + 1);
                self.tamed(wide)
            }
            (Type::Float, 0) => {
                arithmetic(FloorDivide, self.expression(kind, depth), Form::Float(-0.75).leaf())
            }
            (Type::Float, _) => self.math(depth),
            (Type::Bool, _) => self.wide_comparison(depth),
            _ => return None,
        })
    }

    pub(super) fn scalar_motif(&mut self, _: usize) -> Node {
        match self.choices.below(6) {
            0 => print(self.wide(3)),
            1 => self.hash_loop(),
            2 => Form::Block.of([print(self.math(1)), print(self.whole(1))]),
            3 => Form::Block.of([
                print(self.wide_comparison(1)),
                print(arithmetic(FloorDivide, self.crossing(), self.divisor())),
            ]),
            _ => self.scan(),
        }
    }

    fn math(&mut self, depth: usize) -> Node {
        let count = if self.choices.one_in(2) { FUNCTIONS.len() } else { 5 };
        let function = self.choices.pick(&FUNCTIONS[..count]);
        ScalarOp::Math(function)
            .of([self.expression(Type::Float, depth), self.expression(Type::Float, 0)])
    }

    /// The integer that equals a float, or null.
    fn whole(&mut self, depth: usize) -> Node {
        let float = match self.choices.below(3) {
            0 => self.math(depth),
            1 => arithmetic(Multiply, self.crossing(), Form::Float(1.0).leaf()),
            _ => arithmetic(Multiply, get(self.scope.time), self.expression(Type::Float, 0)),
        };
        ScalarOp::FloatToInt.of([float])
    }

    fn wide_comparison(&mut self, depth: usize) -> Node {
        let comparison =
            self.choices.pick(&[Less, Equal, NotEqual, LessOrEqual, Greater, GreaterOrEqual]);
        ScalarOp::Compare(comparison).of([self.wide(depth), self.wide(depth)])
    }

    fn wide(&mut self, depth: usize) -> Node {
        let time = get(self.scope.time);
        match (depth, self.choices.below(5)) {
            (0, 0) => time,
            (0, 1) => int(self.choices.pick(&WIDE)),
            (0, 2) => {
                let start = self.choices.pick(&WIDE).wrapping_sub(self.moment() as i64);
                wrapping(Wrapping::Add, time, int(start))
            }
            (0, 3) => wrapping(Wrapping::Multiply, time, int(self.choices.pick(&WIDE))),
            (0, _) => self.expression(Type::Int, 0),
            _ => {
                let left = self.wide(depth - 1);
                self.mixed(left, depth - 1)
            }
        }
    }

    /// An operation on `left`, whose other operand is nearly always one that it takes.
    fn mixed(&mut self, left: Node, depth: usize) -> Node {
        use Wrapping::{And, FloorModulo, Or, ShiftLeft, ShiftRight, Xor};
        let arithmetics = [
            Wrapping::Add,
            Wrapping::Subtract,
            Wrapping::Multiply,
            Wrapping::FloorDivide,
            FloorModulo,
        ];
        let operation =
            self.choices.pick(&[arithmetics, [And, Or, Xor, ShiftLeft, ShiftRight]].concat());
        let time = get(self.scope.time);
        let right = match (operation, self.choices.below(4)) {
            (ShiftLeft | ShiftRight, 0) => {
                arithmetic(Add, time, int(self.choices.pick(&[0, 24, 27, -1])))
            }
            (ShiftLeft | ShiftRight, 1) => wrapping(And, self.wide(0), int(63)),
            (ShiftLeft | ShiftRight, _) => int(self.choices.pick(&[1, 0, 2, 13, 31, 32, 62, 63])),
            (Wrapping::FloorDivide | FloorModulo, 0) => {
                arithmetic(Subtract, int(self.moment() + 20), time)
            }
            (Wrapping::FloorDivide | FloorModulo, _) => {
                int(self.choices.pick(&[2, 1, 3, 7, 1024, 1 << 32, 1 << 62, i64::MAX]))
            }
            _ => self.wide(depth),
        };
        wrapping(operation, left, right)
    }

    /// A wide integer that goes round a loop, past a place where the code may be left.
    fn hash_loop(&mut self) -> Node {
        let state = self.variable(Type::Scratch);
        let start = set(state, self.wide(0));
        let rounds = self.counted_loop(int(3), |this, _| {
            let once = this.mixed(get(state), 0);
            Form::Block.of([set(state, this.mixed(once, 0)), this.statement(0)])
        });
        Form::Block.of([start, rounds, print(get(state))])
    }

    /// A string that may be no UTF-8, or become that by being joined.
    pub(super) fn byte_string(&mut self, depth: usize) -> Node {
        match self.choices.below(if depth == 0 { 3 } else { 6 }) {
            0 => Form::Text(self.choices.pick(&[8, 4, 2, 0, TEXTS.len() - 1])).leaf(),
            1 => ScalarOp::Character.of([int(self.choices.pick(&[0xC3, 0xB6, 0, 0x61, 0xFF]))]),
            2 => ScalarOp::Character.of([arithmetic(Multiply, get(self.scope.time), int(7))]),
            _ => ScalarOp::Join.of([self.byte_string(depth - 1), self.byte_string(depth - 1)]),
        }
    }

    fn scan(&mut self) -> Node {
        let string = self.variable(Type::Scratch);
        let start =
            [set(string, self.byte_string(3)), print(ScalarOp::ByteCount.of([get(string)]))];
        let reads = self.counted_loop(int(3), |this, turn| {
            let offset = match this.choices.below(3) {
                0 => int(this.choices.pick(&[-1, -2])),
                1 => arithmetic(Subtract, ScalarOp::ByteCount.of([get(string)]), int(3)),
                _ => arithmetic(Remainder, get(this.scope.time), int(20)),
            };
            let read = match this.choices.below(4) {
                0 => ScalarOp::Packed(PackedInt {
                    offset: this.choices.pick(&[0, 1]),
                    size: this.choices.pick(&[1, 2, 4, 8]),
                    is_signed: this.choices.pick(&[false, true]),
                    is_big_endian: this.choices.pick(&[false, true]),
                }),
                1 => ScalarOp::Part(this.choices.pick(&[0, 1, 2, 3, 8, 9, 16, 17])),
                _ => ScalarOp::Byte,
            };
            let read = print(read.of([get(string), arithmetic(Add, get(turn), offset)]));
            Form::Block.of([read, print(ScalarOp::Prefix.of([get(string)]))])
        });
        let is_equal = compare(Equal, get(string), self.byte_string(1));
        Form::Block.of([Form::Block.of(start), reads, print(is_equal), print(get(string))])
    }
}
