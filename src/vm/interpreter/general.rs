//! Runs any instruction that has no fast opcode, or whose fast opcode's checks failed.

use smallvec::SmallVec;

use crate::arena::Pinned;
use crate::bytecode::{Instruction, Opcode, Packed, Pc, Register};
use crate::calls::{Body, Global, Target};
use crate::diagnostics::Error;
use crate::heap::Word;
use crate::nodes::{Unassigned, Value, catch_panic};
use crate::vm::Machine;

/// How much of a thrown string the error's message shows.
const MAX_THROWN_BYTES: usize = 2000;

/// What the top frame does after an instruction.
pub(super) enum Next {
    /// Takes this result, or fails if it is [`Word::FAILED`].
    Value(Word),
    /// Goes on; the instruction has no result.
    Continue,
    /// Ends, with this result.
    Return(Word),
    /// Calls a target, with the function and `count` arguments in the registers from `base`. The count
    /// is `usize::MAX` if they are adapted already.
    Call { target: Pinned<Target>, base: usize, count: usize },
}

impl Machine {
    /// Runs the instruction at `pc` of the top frame, which has this body.
    #[inline(never)]
    pub(super) fn run_general(&mut self, body: Pinned<Body>, pc: Pc) -> Next {
        match &body.bytecode.instructions[pc] {
            Instruction::Operate { .. } => self.operate(body, pc),
            instruction => self.run_structural(body, pc, instruction),
        }
    }

    #[inline(never)]
    fn run_structural(&mut self, body: Pinned<Body>, pc: Pc, instruction: &Instruction) -> Next {
        let rewrite =
            |opcode, wide| body.code[pc].update(|packed| Packed { opcode, wide, ..packed });
        let tree = &body.bytecode.root.0;
        Next::Value(match *instruction {
            Instruction::Null { .. } => {
                rewrite(Opcode::Load, Word::NULL.bits());
                Word::NULL
            }
            Instruction::Constant { constant, .. } => {
                let word = body.links.constants[constant].get();
                if !self.world.heap.is_young(word) {
                    rewrite(Opcode::Load, word.bits());
                }
                word
            }
            Instruction::CheckAssigned { local } => {
                self.unassigned(body, pc, &tree.locals[local.index() - 1].name)
            }
            Instruction::LoadGlobal { global, .. } => {
                let linked = body.links.globals[global];
                rewrite(Opcode::LoadGlobal, linked.address() as u64);
                let value = linked.value.get().present();
                value.unwrap_or_else(|| self.unassigned(body, pc, &tree.globals[global]))
            }
            Instruction::StoreGlobal { global, from, defines } => {
                let linked = body.links.globals[global];
                if defines || linked.value.get() != Word::HOLE {
                    if !self.admit_store(None, |_| linked.value.get(), from) {
                        return Next::Value(Word::FAILED);
                    }
                    self.store_global(body, pc, linked, from);
                    return Next::Continue;
                }
                self.unassigned(body, pc, &tree.globals[global])
            }
            Instruction::StoreCell { cell, from } => {
                if !self.admit_store(
                    Some(cell),
                    |cell| cell.map_or(Word::HOLE, Word::variable_value),
                    from,
                ) {
                    return Next::Value(Word::FAILED);
                }
                let (cell, value) = (self.stack.get(cell), self.stack.get(from));
                self.world.heap.set_variable(cell, value);
                return Next::Continue;
            }
            Instruction::NewCell { from, is_final, .. } => {
                self.world.heap.variable(self.stack.get(from), is_final)
            }
            Instruction::Closure { nested, ref cells, .. } => {
                let cells: SmallVec<[_; 8]> =
                    cells.iter().map(|&cell| self.stack.get(cell)).collect();
                let target = body.links.nested[nested as usize];
                target.closures_made.update(|count| count.saturating_add(1));
                self.world.heap.closure(target.code(), &cells)
            }
            Instruction::Throw { from } => {
                let value = self.stack.get(from);
                let text = self.world.scope(|cx| cx.excerpt(Value::new(value), MAX_THROWN_BYTES));
                let message =
                    format!("Uncaught exception: {}", text.unwrap_or_else(|| format!("{value:?}")));

                let thrown = self.world.heap.keep(value);
                self.world.fail(Error::guest(message).throwing(thrown))
            }
            Instruction::Burn { .. } => {
                let error = self.world.out_of_fuel();
                self.world.fail(error)
            }
            Instruction::Rethrow { from } => {
                let saved = self.stack.get(from);
                self.rethrow(saved)
            }
            Instruction::Return { from, .. } => {
                let result = self.stack.get(from);
                if result.as_tuple().is_some() {
                    body.code[pc].update(Packed::after_returning_tuple);
                }
                if !self.watch_result(body.target, result) {
                    body.code[pc].update(|it| Packed { opcode: Opcode::Return, a: from.0, ..it });
                    let first = body.code[0].get();
                    if pc == 1
                        && first.opcode == Opcode::Load
                        && first.a == from.0
                        && result.as_tuple().is_none()
                    {
                        body.constant_result.set(result);
                    }
                }
                return Next::Return(result);
            }
            _ => unreachable!("{instruction:?} always has its own opcode"),
        })
    }

    /// Whether the heap limit lets the variable in the register `cell`, or else a global, take the
    /// value in `from`. `old` gives its present value. If not, the error is pending.
    fn admit_store(
        &mut self,
        cell: Option<Register>,
        old: impl Fn(Option<Word>) -> Word,
        from: Register,
    ) -> bool {
        let ask = |machine: &mut Self| {
            let (cell, value) = (cell.map(|cell| machine.stack.get(cell)), machine.stack.get(from));
            machine
                .world
                .admit_store(cell, old(cell), value)
                .map_err(|error| machine.world.fail(error))
                .is_ok()
        };
        ask(self) || self.collect_to_retry() && ask(self)
    }

    fn store_global(&mut self, body: Pinned<Body>, pc: Pc, global: Pinned<Global>, from: Register) {
        let value = self.stack.get(from);
        if global.value.get() != Word::HOLE {
            global.varies.set(true);
            let wide = global.address() as u64;
            body.code[pc].update(|it| Packed {
                opcode: Opcode::StoreGlobal,
                a: from.0,
                wide,
                ..it
            });
        }
        let mut dependents = self.registry.assign(global, value);
        dependents.extend(global.constancy.renew());
        self.invalidate(dependents, "a global that it took as constant was assigned");
    }

    #[cold]
    fn unassigned(&mut self, body: Pinned<Body>, pc: Pc, name: &str) -> Word {
        let variable = Unassigned { name, location: body.bytecode.location(pc) };
        let error = catch_panic(|| Ok((body.bytecode.root.0.unassigned)(&variable)));
        self.world.fail(error.unwrap_or_else(|panic| panic))
    }
}
