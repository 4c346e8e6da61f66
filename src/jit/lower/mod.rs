//! Lowers an allocated graph to machine-level instructions, for any processor.
//!
//! All that machine code knows of values is here: tags, the layout of cells, allocation and the
//! write barrier. Hot blocks come first, then cold ones, then slow paths and exits.

mod arithmetic;
mod border;
mod calls;
mod conditions;
mod cursor;
mod elementwise;
mod float_bits;
mod floats;
mod host;
mod int64s;
mod keys;
mod kinds;
mod layout;
mod memory;
mod moves;
mod origins;
mod pairs;
mod properties;
mod sequences;
mod sparse;

use bumpalo::Bump;
use bumpalo::collections::Vec as BumpVec;

use super::allocate::{Action, Allocation};
use super::cpu::{self, CONTROL, DEPTH_LEFT, SCRATCH, STACK};
use super::ir::{BlockId, Field, Flow, Graph, Op, Origin, Reason, V};
use super::linkage::{Helpers, Stub, control_offset};
use super::machine::Operand::{Imm, Mem, Reg};
use super::machine::Width::{Bits32, Bits64};
use super::machine::{
    Address, Computation, Instruction, Label, Operand, Operator, Predicate, Register, Shift,
};
use super::place::Place;
use crate::arena::Id;
use crate::heap::{CodeRef, Comparison, Kinds};
use float_bits::Preloads;

/// What the lowering needs to know besides the graph.
pub(super) struct Settings {
    pub(super) helpers: Helpers,
    /// Calls of this target jump straight to the start of the code.
    pub(super) own_target: Option<CodeRef>,
    /// These two are for the runtime's own tests.
    pub(super) stresses_guards: bool,
    pub(super) burns_fuel: bool,
    pub(super) counts_work: bool,
}

type Instructions<'a> = BumpVec<'a, Instruction>;

pub(super) struct Lowered<'a> {
    /// To be encoded one after the other.
    pub(super) parts: BumpVec<'a, Instructions<'a>>,
    pub(super) labels: usize,
    /// The bytes between the stack pointer and the return address.
    pub(super) frame_bytes: usize,
}

pub(super) fn lower<'a>(
    graph: &Graph,
    flow: &Flow,
    allocation: &Allocation<'a>,
    settings: &Settings,
    scratch: &'a Bump,
) -> Lowered<'a> {
    let mut lowering = Lowering {
        code: BumpVec::with_capacity_in(graph.nodes.len() * 2, scratch),
        slow_paths: BumpVec::new_in(scratch),
        labels: graph.blocks.len() + allocation.exits.len() + 1,
        // The top word keeps the depth that is left, so that no return has a counter to restore.
        frame_bytes: cpu::frame_bytes(allocation.slots + 1),
        graph,
        allocation,
        settings,
        origin: None,
        preloads: Preloads::default(),
    };
    lowering.bind(lowering.start_label());
    lowering.emit(Instruction::Enter(lowering.frame_bytes));
    lowering.store(lowering.depth_left(), Place::Register(DEPTH_LEFT));
    lowering.blocks(flow);
    lowering.origin = None;
    let exits = lowering.apart(|this| {
        this.repeat_origin();
        (0..allocation.exits.len()).for_each(|exit| this.exit(exit))
    });
    let Lowering { code, slow_paths: mut parts, labels, frame_bytes, .. } = lowering;
    parts.insert(0, code);
    parts.push(exits);
    Lowered { parts, labels, frame_bytes: frame_bytes as usize }
}

struct Lowering<'g, 'a> {
    graph: &'g Graph,
    allocation: &'g Allocation<'a>,
    settings: &'g Settings,
    frame_bytes: i32,
    code: Instructions<'a>,
    slow_paths: BumpVec<'a, Instructions<'a>>,
    /// How many there are so far. The first ones are those of the blocks, the exits and the start.
    labels: usize,
    /// Where the latest code comes from.
    origin: Option<Origin>,
    preloads: Preloads,
}

/// A field of the control block.
fn control(offset: i32) -> Address {
    Address::at(CONTROL, offset)
}

fn registers<const N: usize>(places: &[Place]) -> [Register; N] {
    std::array::from_fn(|index| places[index].register())
}

fn block_label(block: BlockId) -> Label {
    Label::from_index(block.index())
}

impl<'a> Lowering<'_, 'a> {
    fn emit(&mut self, instruction: Instruction) {
        if instruction.is_call() {
            self.preloads.forget();
        }
        self.code.push(instruction);
    }

    fn label(&mut self) -> Label {
        self.labels += 1;
        Label::from_index(self.labels - 1)
    }

    fn exit_label(&self, exit: usize) -> Label {
        Label::from_index(self.graph.blocks.len() + exit)
    }

    fn start_label(&self) -> Label {
        self.exit_label(self.allocation.exits.len())
    }

    fn bind(&mut self, label: Label) {
        self.emit(Instruction::Label(label));
    }

    fn jump(&mut self, label: Label) {
        self.emit(Instruction::Jump(label));
    }

    fn branch(&mut self, predicate: Predicate, label: Label) {
        self.emit(Instruction::Branch(predicate, label));
    }

    fn compute(&mut self, operator: Operator, to: Register, a: Register, b: Operand) {
        self.emit(Instruction::Compute(Computation { operator, to, a, b }));
    }

    fn shift(&mut self, kind: Shift, to: Register, from: Register, count: u8) {
        self.emit(Instruction::Shift { kind, to, from, count });
    }

    fn constant(&mut self, to: Register, bits: u64) {
        self.emit(Instruction::Constant { to, bits });
    }

    fn load(&mut self, to: Register, from: Address) {
        self.emit(Instruction::Load { width: Bits64, to, from });
    }

    fn load_32(&mut self, to: Register, from: Address) {
        self.emit(Instruction::Load { width: Bits32, to, from });
    }

    /// Where the frame keeps how many more activations the depth limit allowed when it was entered. The
    /// word's top bit tells whether that was by a tail call.
    fn depth_left(&self) -> Address {
        Address::at(STACK, self.frame_bytes - 8)
    }

    /// The instructions that `code` emits.
    fn apart(&mut self, code: impl FnOnce(&mut Self)) -> Instructions<'a> {
        let empty = BumpVec::with_capacity_in(8, self.code.bump());
        let present = std::mem::replace(&mut self.code, empty);
        code(self);
        std::mem::replace(&mut self.code, present)
    }

    /// A label for code that is out of the way, and that jumps to `next` at its end.
    fn out_of_line(&mut self, next: Label, code: impl FnOnce(&mut Self)) -> Label {
        let label = self.label();
        let path = self.apart(|this| {
            this.bind(label);
            this.repeat_origin();
            code(this);
            this.jump(next);
        });
        self.slow_paths.push(path);
        label
    }

    /// The same for a slow path, which returns to the second label. The caller binds that.
    fn slow_path(&mut self, code: impl FnOnce(&mut Self, Label)) -> (Label, Label) {
        let back = self.label();
        (self.out_of_line(back, |this| code(this, back)), back)
    }

    fn exit(&mut self, exit: usize) {
        self.bind(self.exit_label(exit));
        self.emit(Instruction::ExitStart(exit));
        self.call_stub(Stub::Deoptimize, exit);
        // Keeps that return address apart from the next exit's start.
        self.emit(Instruction::Trap);
    }

    /// A Rust function that declines gives its fuel back. If its guard failed for no reason, it would run again.
    fn would_burn_twice(&self, guard: V) -> bool {
        self.settings.burns_fuel
            && matches!(self.graph[self.graph[guard].inputs[0]].op, Op::Native { .. })
    }

    /// `next` is the block whose code follows.
    #[deny(clippy::wildcard_enum_match_arm)]
    fn action(&mut self, action: Action<'_>, successors: &[BlockId], next: Option<BlockId>) {
        let (id, inputs, output, exit) = match action {
            Action::Move { to, from } => return self.mov(to, from),
            Action::Node { node, inputs, output, exit } => (node, inputs, output, exit),
        };
        let node = &self.graph[id];
        let output = || output.expect("the node has a value");
        let exit = || exit.expect("the node can leave");
        let first = || inputs[0].register();
        if self.settings.stresses_guards
            && matches!(node.op, Op::Guard(..) | Op::CheckedInt(..) | Op::CheckedFlatString(_))
            && !self.would_burn_twice(id)
            && !self.graph.predicated.contains(&id)
        {
            self.count_down_to_failure(exit());
        }
        match node.op {
            Op::Guard(condition, _) => {
                self.jump_if(condition.when(false), node.known, inputs, self.exit_label(exit()))
            }
            Op::Test(condition) => self.test(condition, node.known, inputs, output()),
            Op::Select(check) => self.select(check, node.known, inputs, output()),
            Op::Branch(condition) => {
                self.branch_to_blocks(condition, node.known, inputs, successors, next)
            }
            Op::Exit(_) => self.jump(self.exit_label(exit())),
            Op::Return => {
                self.emit(Instruction::Leave(self.frame_bytes));
                self.emit(Instruction::Return);
            }

            Op::Int(operation) => self.int_arithmetic(operation, inputs, output(), None),
            Op::CheckedInt(operation, _) => {
                self.int_arithmetic(operation, inputs, output(), Some(self.exit_label(exit())))
            }
            Op::ShiftRight(count) => self.shift_right(first(), count, output()),
            Op::Float(operator) | Op::Exact(operator) => {
                self.float_arithmetic(operator, inputs, output())
            }
            Op::SubtractProduct => {
                self.copy(output(), inputs[0]);
                let [a, b] = [1, 2].map(|index| inputs[index].register());
                self.emit(Instruction::SubtractProduct { from: output(), a, b })
            }
            Op::FloatUnary(operator) => self.float_unary(operator, first(), output()),
            Op::FloatCall(function) => self.call_float_function(function),
            Op::FloatToInt64 => self.emit(Instruction::FloatToInt { to: output(), from: first() }),
            Op::Bits(operation) | Op::Wrapping(operation) => {
                self.wrapping(operation, first(), inputs[1], output())
            }
            Op::AndNot => {
                self.emit(Instruction::AndNot { to: output(), a: first(), b: inputs[1].register() })
            }
            Op::RotateLeft(count) => self.shift(Shift::RotateLeft, output(), first(), count),
            Op::SignExtend(bits) => self.sign_extend(first(), bits, output()),
            Op::RotateLowHalf => self.shift_by(Shift::RotateLowHalf, first(), inputs[1], output()),
            Op::BoxInt64 | Op::Truncate => self.box_int64(first(), node.kinds, output()),
            Op::UnboxInt64 => {
                self.unbox_int64(first(), self.graph.first_kinds(node), output(), None)
            }
            Op::StringLength => self.string_length(first(), output()),
            Op::FlatString => self.flat_string(first(), output(), None, false),
            Op::CheckedFlatString(reason) => {
                let is_bet = matches!(reason, Reason::Lost(_));
                self.flat_string(first(), output(), Some(self.exit_label(exit())), is_bet)
            }
            Op::StringByte => self.string_byte(inputs, output()),
            Op::StringInt(packed) => self.string_int(inputs, packed, output()),
            Op::ShortPart => self.short_part(registers(inputs), output()),
            Op::KeyWord(0) => self.first_key_word(first(), output()),
            Op::KeyWord(_) => self.second_key_word(first(), output()),
            Op::Address => self.copy(output(), inputs[0]),
            Op::KeyHash => self.key_hash(registers(inputs), output()),
            Op::TextHash(takes_long) => self.text_hash(registers(inputs), takes_long, output()),
            Op::LookUp(places) => self.look_up(places, registers(inputs), output()),
            Op::Overwrite(places) => self.overwrite(
                places,
                registers(inputs),
                self.graph[node.inputs[1]].kinds,
                output(),
            ),
            Op::Count => self.count(first(), self.graph.first_kinds(node), output()),
            Op::Pick(index) => self.pick(first(), self.graph.first_kinds(node), index, output()),
            Op::PickAt => self.pick_at(registers(inputs), self.graph.first_kinds(node), output()),
            Op::IntToFloat => self.int_to_float(first(), output()),
            Op::PowerOfTwo => self.power_of_two(first(), output()),
            Op::Int64ToFloat => self.emit(Instruction::IntToFloat { to: output(), from: first() }),
            Op::Box => self.box_float(first(), output()),
            Op::Number => self.number(registers(inputs), output()),
            Op::Unbox => self.unbox_float(id, first(), Kinds::FLOAT, output(), None),
            Op::NumberToFloat => {
                let (numbers, done) = (Kinds::FLOAT | Kinds::INT, self.label());
                let other = (!self.graph.first_kinds(node).is_within(numbers)).then_some(done);
                self.unbox_float(id, first(), numbers, output(), other);
                self.bind(done);
            }

            Op::Allocate(header) => self.allocate(header, inputs, output()),
            Op::Garbage => self.allocate_float(Place::Unboxed(0), output()),
            Op::Load(field @ Field::OverflowVector) => self.load_field(first(), field, output()),
            Op::Load(field) => self.load_word(id, output(), memory::field(first(), field)),
            Op::Store(field) => {
                self.store(memory::field(first(), field), inputs[1]);
                self.write_barrier(id, first(), memory::index_of(field), inputs[1]);
            }
            Op::LoadElement => {
                let mut from = memory::element(first(), inputs[1]);
                from.offset += memory::displacement(inputs) * 8;
                self.load_word(id, output(), from);
            }
            Op::StoreElement => {
                self.store(memory::element(first(), inputs[1]), inputs[2]);
                self.write_barrier(id, first(), Some(inputs[1]), inputs[2]);
            }
            Op::Elementwise(formula) => self.elementwise(formula, inputs, output()),
            Op::Border(index) => self.border(first(), index.into(), output()),
            Op::KeyAt(in_dictionary) => self.key_at(registers(inputs), in_dictionary, output()),
            Op::ValueAt(in_dictionary) => self.value_at(registers(inputs), in_dictionary, output()),
            Op::Probe => self.probe(first(), inputs[1].register(), output()),
            Op::Transition(_, shape) => self.set_shape(first(), shape),
            Op::LoadGlobal(global) => self.load_global(global, output()),
            Op::StoreGlobal(global) => self.store_global(global, inputs[0]),

            Op::Stamp => self.load(output(), control(control_offset!(stamp))),
            Op::Host(read) => self.read_host(read, inputs, output()),
            Op::HostTextsEqual => self.host_texts_equal(),
            Op::Burn(amount, _) => self.burn(amount, exit()),
            Op::Helper(helper) => self.call_rust(
                (self.settings.helpers.primitive)(helper),
                node.op.can_fail().then(exit),
            ),
            Op::Native { index, .. } => self.call_native(index, exit()),
            Op::Reenter(index) => self.reenter(index, node.inputs.len(), exit()),
            Op::Call(destination, is_tail) => {
                self.pass_depth_left(exit(), is_tail);
                self.call(destination, node.inputs.len() - 1, Some(exit()));
            }
            Op::TailCall(destination) => self.tail_call(destination, node.inputs.len() - 1),
            Op::CheckDepth(depth) => {
                let is_too_deep = Predicate::unsigned(
                    Comparison::Less,
                    Bits32,
                    Mem(self.depth_left()),
                    Imm(depth.into()),
                );
                self.branch(is_too_deep, self.exit_label(exit()));
            }
            Op::Poll => self.poll(exit()),

            Op::Constant(_)
            | Op::FloatConstant(_)
            | Op::Virtual(_)
            | Op::VirtualText
            | Op::Deferred(_)
            | Op::Parameter(_)
            | Op::Phi
            | Op::FloatPhi
            | Op::Int64Phi
            | Op::Int64Constant(_)
            | Op::Jump
            | Op::BeforeStore
            | Op::BeforeConcatenation => {
                unreachable!("{:?} has no code", node.op)
            }
        }
    }

    /// Under guard stress, takes the exit whenever the count of guards reaches zero.
    fn count_down_to_failure(&mut self, exit: usize) {
        let guards_left = control(control_offset!(guards_left));
        self.load_32(SCRATCH, guards_left);
        self.compute(Operator::Subtract, SCRATCH, SCRATCH, Imm(1));
        self.emit(Instruction::Store { width: Bits32, to: guards_left, from: Reg(SCRATCH) });
        self.branch(Predicate::equal(Reg(SCRATCH), Imm(0)), self.exit_label(exit));
    }
}
