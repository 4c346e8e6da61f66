//! Takes the turns of a loop such as `c[i] = c[i] + x * b[i]` several at a time, each in a lane of the float registers.

use super::floats::{ROTATION, excess};
use super::{Lowering, memory};
use crate::heap::{Comparison, Word};
use crate::jit::constraints::ELEMENTWISE_FLOATS;
use crate::jit::cpu::{LANES, SCRATCH};
use crate::jit::ir::{Field, Formula, Term};
use crate::jit::machine::Operand::{Imm, Mem, Reg};
use crate::jit::machine::Operator::{Add, Subtract};
use crate::jit::machine::Width::Bits64;
use crate::jit::machine::{
    Address, Instruction, Label, LaneOperator, Lanes, Operand, Predicate, Question, Register,
};
use crate::jit::place::Place;

/// Of the counter's word. Below it, no sum here wraps around unless an offset makes it.
const MAX_COUNTER: i32 = 1 << 30;
/// How far the word of the last lane's counter is above the first's.
const LAST_LANE: i32 = 2 * (LANES - 1);

/// These two have the same word in each lane: `Word::FLOAT_EXCESS`, and a float's tag.
const EXCESS: Register = ELEMENTWISE_FLOATS.start;
const TAG: Register = EXCESS + 1;
/// The bits that all the words of a lane have had in these turns.
const COMMON_BITS: Register = EXCESS + 2;
/// From here on are the results that wait for their operator.
const RESULTS: Register = EXCESS + 3;
const _: () = assert!(RESULTS + Formula::MAX_DEPTH as Register == ELEMENTWISE_FLOATS.end);

/// A vector, and how far the index is above the counter.
type Element = [Place; 2];

fn unsigned(comparison: Comparison, a: Register, b: Operand) -> Predicate {
    Predicate::unsigned(comparison, Bits64, Reg(a), b)
}

impl Lowering<'_, '_> {
    /// `counter` is in none of the inputs' registers.
    pub(super) fn elementwise(&mut self, formula: Formula, inputs: &[Place], counter: Register) {
        let (&[first, last], operands) = inputs.split_first_chunk().expect("it has a counter");
        let (elements, invariants) = operands.split_at(operands.len() - formula.invariants());
        let elements: &[Element] = elements.as_chunks().0;
        let (&target, sources) = elements.split_first().expect("it stores");
        let (last, [again, stop, done]) = (last.register(), [(); 3].map(|()| self.label()));
        self.copy(counter, first);
        for end in [counter, last] {
            self.branch(unsigned(Comparison::Greater, end, Imm(MAX_COUNTER)), done);
        }
        let has_turns = self.has_turns_left(counter, last);
        self.branch(!has_turns, done);
        for (index, &element) in elements.iter().enumerate() {
            if !elements[..index].contains(&element) {
                self.jump_unless_covered(element, [counter, last], done);
            }
        }
        sources.iter().for_each(|&source| self.jump_if_behind(source, target, done));

        self.load(EXCESS, excess());
        self.constant(TAG, Word::FLOAT_TAG);
        // The first lane is all that others use of a register, and it stays as it is.
        for float in invariants.iter().map(|it| it.register()).chain([EXCESS, TAG]) {
            self.lanes(Lanes::Spread(float));
        }
        self.emit(Instruction::AlignLoop);
        self.bind(again);
        self.evaluate(formula, sources, invariants, counter);
        self.branch(!Question::LanesHave(COMMON_BITS, TAG).holds(), stop);
        // A float that tags itself needs no write barrier.
        let to = self.address_of(target, counter);
        self.lanes(Lanes::Store { to, from: RESULTS });
        self.compute(Add, counter, counter, Imm(2 * LANES));
        // The loop's own poll will find the request.
        self.branch(self.has_request(), stop);
        let has_turns = self.has_turns_left(counter, last);
        self.branch(has_turns, again);
        self.bind(stop);
        self.lanes(Lanes::Release);
        self.bind(done);
    }

    fn lanes(&mut self, instruction: Lanes) {
        self.emit(Instruction::Lanes(instruction));
    }

    fn on_lanes(&mut self, operator: LaneOperator, to: Register, a: Register, b: Register) {
        self.lanes(Lanes::Compute { operator, to, a, b });
    }

    /// Whether there is one for each lane.
    fn has_turns_left(&mut self, counter: Register, last: Register) -> Predicate {
        self.compute(Add, SCRATCH, counter, Imm(LAST_LANE));
        unsigned(Comparison::LessOrEqual, SCRATCH, Reg(last))
    }

    /// Jumps unless the vector has the elements for both these values of the counter, and so for all between.
    fn jump_unless_covered(
        &mut self,
        [vector, offset]: Element,
        ends: [Register; 2],
        label: Label,
    ) {
        let capacity = Mem(memory::field(vector.register(), Field::Capacity));
        for end in ends {
            let offset = self.operand(offset);
            self.compute(Add, SCRATCH, end, offset);
            self.branch(unsigned(Comparison::GreaterOrEqual, SCRATCH, capacity), label);
        }
    }

    /// Jumps if a turn would load what an earlier one has stored. Both are covered, so their offsets are not huge.
    fn jump_if_behind(&mut self, source: Element, target: Element, label: Label) {
        let constants = source[1].as_int().zip(target[1].as_int());
        if source[1] == target[1] || constants.is_some_and(|(source, target)| source > target) {
            return;
        }
        let are_apart = self.label();
        let [a, b] = [source[0], target[0]].map(|vector| Reg(vector.register()));
        self.branch(!Predicate::equal(a, b), are_apart);
        self.copy(SCRATCH, source[1]);
        let offset = self.operand(target[1]);
        self.compute(Subtract, SCRATCH, SCRATCH, offset);
        self.branch(Predicate::signed(Comparison::Less, Reg(SCRATCH), Imm(0)), label);
        self.bind(are_apart);
    }

    /// It may be in the scratch register.
    fn address_of(&mut self, [vector, offset]: Element, counter: Register) -> Address {
        let at = |index| memory::element(vector.register(), Place::Register(index));
        let Some(offset) = offset.immediate() else {
            self.compute(Add, SCRATCH, counter, Reg(offset.register()));
            return at(SCRATCH);
        };
        Address { offset: at(counter).offset + offset * 4, ..at(counter) }
    }

    /// Gives the first of the `RESULTS` the words to store. They are good if the `COMMON_BITS` have a float's tag.
    fn evaluate(
        &mut self,
        formula: Formula,
        sources: &[Element],
        invariants: &[Place],
        counter: Register,
    ) {
        let (mut sources, mut invariants) = (sources.iter(), invariants.iter());
        let (mut results, mut has_loaded) = (Vec::new(), false);
        for term in formula.terms() {
            let result = match term {
                Term::Invariant => invariants.next().expect("each has an input").register(),
                Term::Element => {
                    let to = RESULTS + results.len() as Register;
                    let from = self.address_of(*sources.next().expect("each has inputs"), counter);
                    let words = if has_loaded { to } else { COMMON_BITS };
                    self.lanes(Lanes::Load { to: words, from });
                    if std::mem::replace(&mut has_loaded, true) {
                        self.on_lanes(LaneOperator::And, COMMON_BITS, COMMON_BITS, words);
                    }
                    self.lanes(Lanes::Rotate { to, from: words, count: 64 - ROTATION });
                    self.on_lanes(LaneOperator::SubtractBits, to, to, EXCESS);
                    to
                }
                Term::Operator(operator, is_reversed) => {
                    let [later, earlier] =
                        [(); 2].map(|()| results.pop().expect("it has two operands"));
                    let (a, b) = if is_reversed { (later, earlier) } else { (earlier, later) };
                    let to = RESULTS + results.len() as Register;
                    self.on_lanes(LaneOperator::Float(operator), to, a, b);
                    to
                }
            };
            results.push(result);
        }
        self.on_lanes(LaneOperator::AddBits, RESULTS, results[0], EXCESS);
        self.lanes(Lanes::Rotate { to: RESULTS, from: RESULTS, count: ROTATION });
        let earlier = if has_loaded { COMMON_BITS } else { RESULTS };
        self.on_lanes(LaneOperator::And, COMMON_BITS, earlier, RESULTS);
    }
}
