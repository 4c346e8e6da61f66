//! Simplifications that look at one node and its inputs. Constants fold through the same functions
//! that the interpreter runs.

use super::{
    CellFacts, Check, Condition, Contents, Field, FloatFunction, FloatOperator, Graph, Helper,
    Inputs, Literal, Op, V,
};
use crate::heap::{
    Arithmetic, CellRef, CodeRef, Comparison, Kinds, MAX_HOST_TEXT_BYTES, MAX_SHORT_PART_BYTES,
    Math, ShapeId, View, Word, Wrapping, hash_of, short_key_words,
};

use crate::nodes::Test;

/// The largest power of two whose mask fits an instruction.
const MAX_TESTED_SHIFT: u8 = 29;

pub(in crate::jit) fn power_of_two(int: i64) -> Option<u8> {
    (int > 1 && int.count_ones() == 1).then_some(int.trailing_zeros() as u8)
}

impl Graph {
    /// Rewrites a condition to a simpler one with the same answer.
    pub(in crate::jit) fn simplify_condition(
        &mut self,
        condition: &mut Condition,
        inputs: &mut Inputs,
    ) {
        let Check::Test(test) = condition.check else { return };
        match (test, self[inputs[0]].op) {
            // One that reads memory could have another answer by now.
            (Test::Truthy, Op::Test(inner)) if inner.alias_class().is_none() => {
                *inputs = self[inputs[0]].inputs.iter().map(|&input| self.resolve(input)).collect();
                *condition = inner.when(condition.outcome);
            }
            (Test::Kinds(_) | Test::Truthy, Op::Number) => inputs[0] = self.tag_of(inputs[0]),
            (Test::Same, Op::Constant(_)) => inputs.swap(0, 1),
            (Test::Int64s(comparison), Op::Int64Constant(_)) => {
                inputs.swap(0, 1);
                condition.check = Check::Test(Test::Int64s(comparison.mirrored()));
            }
            (Test::Ints(comparison), Op::Constant(_)) => {
                inputs.swap(0, 1);
                condition.check = Check::Test(Test::Ints(comparison.mirrored()));
            }
            (Test::Ints(Comparison::Equal), Op::Int(Arithmetic::Remainder)) => {
                let [dividend, divisor] = self.pair(inputs[0]);
                if let (Some(0), Some(shift @ ..=MAX_TESTED_SHIFT)) =
                    (self.as_int(inputs[1]), self.as_int(divisor).and_then(power_of_two))
                {
                    *inputs = Inputs::from_slice(&[dividend]);
                    condition.check = Check::MultipleOfPower(shift);
                }
            }
            _ => {}
        }
    }

    /// Whether the condition holds, if its inputs tell. `kinds` are those of the first two.
    pub(in crate::jit) fn decide(
        &mut self,
        condition: Condition,
        inputs: &[V],
        kinds: [Kinds; 2],
    ) -> Option<bool> {
        let (first, last) = (inputs[0], inputs[inputs.len() - 1]);
        let ints = self.as_int(first).zip(self.as_int(last));
        let result = match condition.check {
            Check::Test(test) => self.decide_test(test, [first, last], kinds),
            Check::InBounds => match ints {
                Some((index, capacity)) => Some((0..capacity).contains(&index)),
                None => (self.as_int(last) == Some(0)).then_some(false),
            },
            Check::Overflows(operation) => match (operation, self.as_int(last)) {
                _ if !operation.can_overflow() => Some(false),
                (Arithmetic::Divide | Arithmetic::FloorDivide, Some(divisor)) if divisor != -1 => {
                    Some(false)
                }
                _ => {
                    self.int_constants(first, last).map(|(a, b)| operation.on_ints(a, b).is_none())
                }
            },
            Check::Shapes(_) => (!kinds[0].intersects(Kinds::OBJECT)).then_some(false),
            Check::StringsEqual => {
                let text = |string: V| self.as_cell(string)?.text();
                text(first).zip(text(last)).map(|(a, b)| a == b).or((first == last).then_some(true))
            }
            Check::UnsignedBelow(power) => match self[first].op {
                Op::FloatConstant(bits) => Some(bits < 2_f64.powi(power.into()).to_bits()),
                _ => None,
            },
            Check::HostTextIs(_) | Check::InVector => None,
            Check::TextWithin(bytes) if self[first].op == Op::ShortPart => {
                (bytes as usize >= MAX_SHORT_PART_BYTES).then_some(true)
            }
            Check::TextWithin(bytes)
                if matches!(
                    self[first].op,
                    Op::Helper(Helper::HostText | Helper::CopyHostText)
                ) =>
            {
                (bytes as usize >= MAX_HOST_TEXT_BYTES).then_some(true)
            }
            Check::TextWithin(bytes) => {
                match self.as_cell(first).and_then(CellFacts::string_length) {
                    Some(length) => Some(length <= bytes as usize),
                    None => kinds[0].is_within(Kinds::INT).then_some(true),
                }
            }
            Check::MultipleOfPower(shift) => {
                ints.map(|(int, _)| int.trailing_zeros() >= shift.into())
            }
        };
        result.map(|result| result == condition.outcome)
    }

    /// Has a guard, test or branch ask a constant instead, for the next reduction to remove.
    pub(in crate::jit) fn settle_condition(&mut self, node: V, holds: bool) {
        let constant = self.constant(Word::bool(holds));
        let this = &mut self[node];
        this.op = this.op.with_condition(Condition::test(Test::Truthy, true));
        (this.inputs, this.known) = (Inputs::from_elem(constant, 1), Kinds::ALL);
    }

    /// What a selection gives, if its inputs tell. `kinds` are those of the first two.
    pub(in crate::jit) fn decide_select(&mut self, node: V, kinds: [Kinds; 2]) -> Option<V> {
        let Op::Select(check) = self[node].op else { return None };
        let inputs = self[node].inputs.clone();
        let (asked, &[holds, fails]) = inputs.split_last_chunk()?;
        Some(if self.decide(Condition::new(check, true), asked, kinds)? { holds } else { fails })
    }

    fn decide_test(&mut self, test: Test, [a, b]: [V; 2], kinds: [Kinds; 2]) -> Option<bool> {
        let is_allocation = |node: V| matches!(self[node].op, Op::Allocate(_));
        match (test, self[a].op, self[b].op) {
            (Test::Floats(comparison), Op::FloatConstant(a), Op::FloatConstant(b)) => {
                Some(comparison.holds(f64::from_bits(a), f64::from_bits(b)))
            }
            (Test::Int64s(comparison), Op::Int64Constant(a), Op::Int64Constant(b)) => {
                Some(comparison.holds(a, b))
            }
            (Test::Floats(_) | Test::Int64s(_), ..) => None,
            _ if !kinds[0].intersects(test.implied_kinds(true)) => Some(false),
            _ if !kinds[0].intersects(test.implied_kinds(false)) => Some(true),
            (Test::Truthy, Op::Constant(_), _) => {
                Some(self.as_immediate(a).is_none_or(Word::is_truthy))
            }
            (Test::Same, ..) if a == b => Some(true),
            (Test::Same, ..) if !kinds[0].intersects(kinds[1]) => Some(false),
            (Test::Same, Op::Constant(_), Op::Constant(_)) => Some(false),
            (Test::Same, Op::Allocate(_), Op::Constant(_)) => Some(false),
            (Test::Same, ..) if is_allocation(a) && is_allocation(b) => Some(false),
            (Test::Ints(comparison), ..) if a == b => Some(comparison.holds(0, 0)),
            (Test::Ints(_), ..) => self.int_constants(a, b).map(|(a, b)| test.holds(a, b)),
            (Test::View, Op::Allocate(header), _) => {
                Some(CellRef::header_shape(header) == ShapeId::VIEW)
            }
            (Test::Room(slot), Op::Allocate(header), _) => {
                Some(slot < CellRef::header_room(header))
            }
            (Test::Room(slot), Op::Constant(_), _) => {
                Some(matches!(self.as_cell(a)?.contents, Contents::Object(room) if slot < room))
            }
            (Test::Code(code), ..) => Some(self.code_of(a)? == code),
            (Test::KeepsCaller, ..) => {
                let code = self.code_of(a)?;
                Some(self.targets[&code].root.0.keeps_caller)
            }
            (Test::Parameters(count), ..) => {
                let code = self.code_of(a)?;
                Some(self.targets[&code].parameters == count)
            }
            _ => None,
        }
    }

    /// The code of a function that is a constant or made here.
    pub(in crate::jit) fn code_of(&mut self, function: V) -> Option<CodeRef> {
        if matches!(self[function].op, Op::Allocate(_)) && self[function].kinds == Kinds::FUNCTION {
            return self.closure_codes.get(&self.as_immediate(self[function].inputs[0])?).copied();
        }
        let Contents::Function(code, _) = self.as_cell(function)?.contents else { return None };
        self.bindings.insert(code);
        Some(code)
    }

    /// Dead code may apply integer operations to other constants.
    fn int_constants(&self, a: V, b: V) -> Option<(Word, Word)> {
        self.as_immediate(a).zip(self.as_immediate(b)).filter(|(a, b)| a.is_int() && b.is_int())
    }

    /// The unboxed float that an integer was converted from. Guards have seen to it that the two are equal.
    fn whole_float_of(&self, int: V) -> Option<V> {
        let input_of =
            |node: V, op| (self[node].op == op).then(|| self.resolve(self[node].inputs[0]));
        input_of(input_of(self.resolve(int), Op::BoxInt64)?, Op::FloatToInt64)
    }

    fn pair(&self, node: V) -> [V; 2] {
        [0, 1].map(|index| self.resolve(self[node].inputs[index]))
    }

    /// Another value that the node is equal to. Otherwise the node may have been made cheaper.
    pub(in crate::jit) fn fold(&mut self, node: V) -> Option<V> {
        let first = *self[node].inputs.first()?;
        match (self[node].op, self[first].op) {
            (Op::Int(operation) | Op::CheckedInt(operation, _), _) => {
                self.fold_ints(node, operation)
            }
            (Op::Float(operation) | Op::Exact(operation), Op::FloatConstant(a)) => {
                let Op::FloatConstant(b) = self[self[node].inputs[1]].op else { return None };
                Some(self.float_constant(
                    operation.meaning()?.on_floats(f64::from_bits(a), f64::from_bits(b)),
                ))
            }
            (Op::Float(_), Op::Exact(FloatOperator::Multiply)) if self.undoes_product(node) => {
                Some(self.pair(first)[0])
            }
            (Op::Float(FloatOperator::Subtract), _) => {
                let rest = self.pair(node)[1];
                (self[rest].op == Op::Exact(FloatOperator::Subtract)).then_some(())?;
                let [whole, part] = self.pair(rest);
                self.is_same_number(first, whole).then_some(part)
            }
            (Op::Float(FloatOperator::Divide), _) => {
                let reciprocal = self.exact_reciprocal(self[node].inputs[1])?;
                self[node].inputs[1] = self.float_constant(reciprocal);
                self[node].op = Op::Float(FloatOperator::Multiply);
                None
            }
            (Op::NumberToFloat | Op::Unbox, Op::Number) => Some(self.pair(first)[1]),
            (Op::NumberToFloat, _) => {
                self[node].op = match self[first].kinds & self[node].known {
                    Kinds::INT => Op::IntToFloat,
                    Kinds::FLOAT => Op::Unbox,
                    kinds if !kinds.intersects(Kinds::INT | Kinds::FLOAT) => {
                        return Some(self.float_constant(0.0));
                    }
                    _ => return None,
                };
                self.fold(node)
            }
            (Op::IntToFloat, Op::Constant(_)) => {
                Some(self.float_constant(self.as_int(first)? as f64))
            }
            (Op::IntToFloat, Op::BoxInt64) => {
                // An integer has no negative zero.
                let terms = [self.whole_float_of(first)?, self.float_constant(0.0)];
                (self[node].op, self[node].inputs) =
                    (Op::Float(FloatOperator::Add), Inputs::from_slice(&terms));
                None
            }
            (Op::Unbox, Op::Constant(Literal::Immediate(word))) => {
                Some(self.float_constant(word.as_immediate_float()?))
            }
            (Op::Unbox, Op::Constant(Literal::Cell(cell))) => {
                let Contents::Float(float) = self.cells[cell].contents else { return None };
                Some(self.float_constant(float))
            }
            (Op::Box, Op::FloatConstant(bits)) => {
                Some(self.constant(Word::immediate_float(f64::from_bits(bits))?))
            }
            (Op::Helper(Helper::IsConstant), Op::Constant(_)) => Some(self.constant(Word::TRUE)),
            (Op::FloatUnary(operator), Op::FloatConstant(a)) => {
                Some(self.float_constant(operator.meaning().apply(f64::from_bits(a), 0.0)))
            }
            (Op::FloatCall(FloatFunction::Math(Math::Power)), Op::FloatConstant(base))
                if base == 2_f64.to_bits() && self[self.pair(node)[1]].op == Op::IntToFloat =>
            {
                let exponent = self.resolve(self[self.pair(node)[1]].inputs[0]);
                (self[node].op, self[node].inputs) =
                    (Op::PowerOfTwo, Inputs::from_slice(&[exponent]));
                None
            }
            (Op::PowerOfTwo, Op::Constant(_)) => {
                Some(self.float_constant(Math::Power.apply(2.0, self.as_int(first)? as f64)))
            }
            (Op::FloatCall(FloatFunction::Math(function)), Op::FloatConstant(a)) => {
                let Op::FloatConstant(b) = self[*self[node].inputs.last()?].op else { return None };
                Some(self.float_constant(function.apply(f64::from_bits(a), f64::from_bits(b))))
            }
            (Op::FloatCall(FloatFunction::Math(Math::Power)), _) => {
                if self[self.pair(node)[1]].op == Op::FloatConstant(2_f64.to_bits()) {
                    (self[node].op, self[node].inputs[1]) =
                        (Op::Float(FloatOperator::Multiply), first);
                }
                None
            }
            (Op::FloatToInt64, Op::FloatConstant(a)) => {
                Some(self.int64_constant(Word::exactly(f64::from_bits(a))?.as_int()?))
            }
            (Op::SignExtend(bits), Op::Int64Constant(int)) => {
                Some(self.int64_constant(int << (64 - bits) >> (64 - bits)))
            }
            (Op::Int64ToFloat, Op::Int64Constant(int)) => Some(self.float_constant(int as f64)),
            (Op::Bits(_) | Op::Wrapping(_) | Op::BoxInt64 | Op::UnboxInt64, _) => {
                self.fold_int64s(node)
            }
            (Op::Count | Op::Pick(_), _) => self.fold_list(node),
            (Op::PickAt, _) => {
                self[node].op = Op::Pick(self.as_int(self[node].inputs[1])?.try_into().ok()?);
                self[node].inputs.truncate(1);
                self.fold_list(node)
            }
            (Op::StringLength, Op::Constant(_)) => {
                Some(self.constant(Word::from_length(self.as_cell(first)?.string_length()?)))
            }
            (Op::StringLength, Op::ShortPart) => Some(self.resolve(self[first].inputs[2])),
            (Op::KeyWord(index), Op::Constant(_)) => {
                let words = short_key_words(self.as_cell(first)?.text()?.as_bytes())?;
                Some(self.int64_constant(words[usize::from(index)].cast_signed()))
            }
            (Op::KeyHash | Op::TextHash(_), _) => {
                let &[first, second] = self[node].inputs.last_chunk()?;
                let words = [self.as_int64(first)?, self.as_int64(second)?];
                Some(self.int64_constant(hash_of(words.map(i64::cast_unsigned)).into()))
            }
            (Op::StringLength, Op::Helper(Helper::HostText | Helper::CopyHostText)) => {
                Some(self.resolve(self[first].inputs[1]))
            }
            (Op::Load(field @ Field::View(_)), Op::Allocate(View::HEADER)) => {
                Some(self.resolve(self[first].inputs[field.word_index() - 1]))
            }
            (Op::FlatString | Op::CheckedFlatString(_), Op::Constant(_)) => {
                self.as_cell(first)?.text().map(|_| first)
            }
            (Op::FlatString | Op::CheckedFlatString(_), Op::ShortPart) => Some(first),
            (Op::Select(_), _) => {
                self.decide_select(node, self.pair(node).map(|it| self[it].kinds))
            }
            (Op::Load(Field::Capacity), Op::Allocate(header))
                if CellRef::header_shape(header) == ShapeId::VECTOR =>
            {
                Some(self[first].inputs[0])
            }
            (Op::Unbox, Op::Box) => Some(self.resolve(self[first].inputs[0])),
            (Op::Load(Field::Capture(index)), Op::Constant(_)) => {
                let Contents::Function(_, captures) = &self.as_cell(first)?.contents else {
                    return None;
                };
                Some(self.literal(Literal::Cell(*captures.get(usize::from(index))?)))
            }
            (Op::Load(field @ Field::Capture(_)), Op::Allocate(_)) => {
                let cell = self.resolve(*self[first].inputs.get(field.word_index() - 1)?);
                (self.as_immediate(cell) != Some(Word::HOLE)).then_some(cell)
            }
            _ => None,
        }
    }

    /// Whether the node divides a product by its second factor, as in `(a - a % b) / b`.
    fn undoes_product(&self, node: V) -> bool {
        let [product, by] = self.pair(node);
        let factor = self.pair(product)[1];
        match (self[node].op, self.exact_reciprocal(factor)) {
            (Op::Float(FloatOperator::Divide), _) => self.is_same_number(by, factor),
            (Op::Float(FloatOperator::Multiply), Some(reciprocal)) => {
                self[by].op == Op::FloatConstant(reciprocal.to_bits())
            }
            _ => false,
        }
    }

    /// Each operation makes its own float of a number.
    fn is_same_number(&self, a: V, b: V) -> bool {
        let origin = |float: V| match self[float].op {
            Op::Unbox | Op::IntToFloat | Op::NumberToFloat => self.resolve(self[float].inputs[0]),
            _ => float,
        };
        origin(a) == origin(b)
    }

    /// Of a constant power of two. Multiplying by it is dividing.
    pub(in crate::jit) fn exact_reciprocal(&self, float: V) -> Option<f64> {
        let Op::FloatConstant(bits) = self[float].op else { return None };
        let is_power = bits.trailing_zeros() >= f64::MANTISSA_DIGITS - 1;
        Some(f64::from_bits(bits).recip()).filter(|it| is_power && it.is_normal())
    }

    fn fold_ints(&mut self, node: V, operation: Arithmetic) -> Option<V> {
        use Arithmetic::{Add, Divide, Multiply, Remainder, Subtract};
        if matches!(operation, Add | Multiply) && self.is_constant(self[node].inputs[0]) {
            self[node].inputs.swap(0, 1);
        }
        let [a, b] = self.pair(node);
        if let Some((a, b)) = self.int_constants(a, b) {
            return operation.on_ints(a, b).map(|result| self.constant(result));
        }
        // The dividend and divisor, if `product` is a quotient times its divisor.
        let rounded = |graph: &Self, product: [V; 2]| {
            let is_quotient = |&[quotient, divisor]: &[V; 2]| {
                graph[quotient].op == Op::Int(Divide) && graph.pair(quotient)[1] == divisor
            };
            [product, [product[1], product[0]]]
                .into_iter()
                .find(is_quotient)
                .map(|it| graph.pair(it[0]))
        };
        match (operation, self.as_int(b)) {
            (Add | Subtract, Some(0)) | (Multiply | Divide | Arithmetic::FloorDivide, Some(1)) => {
                return Some(a);
            }
            (Multiply, Some(0)) | (Remainder, Some(1 | -1)) => {
                return Some(self.constant(Word::small(0)));
            }
            (Multiply, _) if rounded(self, [a, b]).is_some() => self.make_unchecked(node, Multiply),
            (Subtract, _) if self[b].op == Op::Int(Multiply) => {
                let inputs = rounded(self, self.pair(b)).filter(|&[dividend, _]| dividend == a)?;
                self[node].inputs = Inputs::from_slice(&inputs);
                self.make_unchecked(node, Remainder);
            }
            _ => {}
        }
        None
    }

    fn fold_int64s(&mut self, node: V) -> Option<V> {
        let (first, last) = (self[node].inputs[0], *self[node].inputs.last()?);
        match (self[node].op, self[first].op) {
            (Op::Bits(operation) | Op::Wrapping(operation), _)
                if self.as_integer(last).is_some_and(|it| operation.identity() == Some(it)) =>
            {
                Some(first)
            }
            (Op::Bits(operation), _) => {
                let result = operation.apply(self.as_int(first)?, self.as_int(last)?)?;
                Some(self.constant(Word::int(result)?))
            }
            (Op::Wrapping(operation), _) => {
                let result = operation.apply(self.as_int64(first)?, self.as_int64(last)?)?;
                Some(self.int64_constant(result))
            }
            (Op::BoxInt64, Op::Int64Constant(int)) => Some(self.constant(Word::int(int)?)),
            (Op::BoxInt64, Op::Wrapping(operation)) => {
                let is_small = |int: i64| (0..=Word::MAX_INT).contains(&int);
                let [a, b] = self.pair(first).map(|input| self.as_int64(input));
                let stays_small = match operation {
                    Wrapping::And => a.or(b).is_some_and(is_small),
                    Wrapping::FloorModulo => b.is_some_and(is_small),
                    Wrapping::ShiftRight => b.is_some_and(|count| count >= 2),
                    _ => false,
                };
                if stays_small {
                    self[node].kinds = Kinds::INT;
                }
                None
            }
            (Op::UnboxInt64, Op::BoxInt64) => Some(self.resolve(self[first].inputs[0])),
            (Op::UnboxInt64, Op::Constant(_)) => {
                match self.as_cell(first).map(|cell| &cell.contents) {
                    Some(&Contents::WideInt(int)) => Some(self.int64_constant(int)),
                    _ => Some(self.int64_constant(self.as_int(first)?)),
                }
            }
            _ => None,
        }
    }

    fn fold_list(&mut self, node: V) -> Option<V> {
        let list = self[node].inputs[0];
        let values = match self.as_cell(list).map(|cell| &cell.contents) {
            Some(Contents::EmptyTuple) => Inputs::new(),
            _ if !(self[list].kinds & self[node].known).intersects(Kinds::TUPLE) => {
                Inputs::from_elem(list, 1)
            }
            _ => Inputs::from_slice(self.tuple_values(list)?),
        };
        Some(self.of_list(self[node].op, &values))
    }

    /// What a `Count` or a `Pick` gives for a list of these values.
    pub(in crate::jit) fn of_list(&mut self, op: Op, values: &[V]) -> V {
        let Op::Pick(index) = op else { return self.constant(Word::from_length(values.len())) };
        values
            .get(usize::from(index))
            .map(|&value| self.resolve(value))
            .unwrap_or_else(|| self.constant(Word::NULL))
    }

    /// The bits that a node keeps of its first input, if it does nothing else.
    pub(in crate::jit) fn mask_of(&self, node: V) -> Option<i64> {
        let second = || self.as_integer(self.resolve(self[node].inputs[1]));
        match self[node].op {
            Op::Bits(Wrapping::And) | Op::Wrapping(Wrapping::And) => second(),
            Op::Int(Arithmetic::FloorModulo) => {
                second().and_then(power_of_two).map(|it| (1 << it) - 1)
            }
            _ => None,
        }
    }

    /// An integer before its boxing or unboxing, of which each use may have its own.
    pub(in crate::jit) fn unconverted(&self, int: V) -> V {
        if matches!(self[int].op, Op::UnboxInt64 | Op::BoxInt64) {
            self[int].inputs[0]
        } else {
            int
        }
    }

    pub(in crate::jit) fn make_unchecked(&mut self, node: V, operation: Arithmetic) {
        (self[node].op, self[node].state) = (Op::Int(operation), None);
    }
}
