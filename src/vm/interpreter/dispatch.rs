//! The dispatch loop.

use crate::calls::Target;
use std::hint::cold_path;

use super::cursor::Cursor;
use super::fast_paths::{
    calculate, field_by_shape, follow_chains, present_field_by_shape, site_target, target_by_code,
    target_by_function,
};
use super::general::Next;
use super::operate::Tried;
use crate::arena::{Id, Pinned};
use crate::bytecode::{Opcode, with_operators};
use crate::calls::{Body, Case, Global};
use crate::heap::{Arithmetic, Comparison, ShapeId, Slot, Word, dense_index};
use crate::vm::Machine;
use crate::vm::stack::Frame;
use crate::world::Mark;

impl Machine {
    #[inline(always)]
    fn cursor(&mut self) -> (Cursor, Pinned<Body>) {
        let frame = *self.stack.frame();
        let registers = self.stack.registers.as_mut_ptr().wrapping_add(frame.base());
        (Cursor { instruction: frame.instruction, registers }, frame.body)
    }

    /// Runs the frames above `floor` until the lowest returns, and gives its result or
    /// [`Word::FAILED`]. If an error is pending, the top frame has just raised it.
    pub(crate) fn run(&mut self, floor: usize) -> Word {
        loop {
            if self.world.pending.is_none()
                && let Err(error) = self.safepoint().and_then(|()| self.finalize_if_due())
            {
                self.world.fail(error);
            }
            if self.world.pending.is_none() {
                self.pause_if_due();
            }
            if self.world.pending.is_some() {
                if !self.unwind(floor) {
                    Mark::NONE.set(&self.world.heap.control);
                    return Word::FAILED;
                }
                // A handler may throw at once, so it starts with a safepoint too.
                continue;
            }
            let outcome = if self.world.heap.has_meter() || self.sampler.is_some() {
                self.dispatch_watched(floor)
            } else {
                self.dispatch::<false>(floor)
            };
            match outcome {
                Word::RESUME | Word::FAILED => {}
                result if self.stack.frames.len() == floor => {
                    Mark::NONE.set(&self.world.heap.control);
                    return result;
                }
                result => self.stack.complete(result),
            }
        }
    }

    #[cold]
    #[inline(never)]
    fn dispatch_watched(&mut self, floor: usize) -> Word {
        self.dispatch::<true>(floor)
    }

    /// Runs until something needs [`Self::run`]: an error, new frames, a request, or the result
    /// of a call, which may be that of a frame that has been popped.
    fn dispatch<const IS_WATCHED: bool>(&mut self, floor: usize) -> Word {
        let (mut at, mut body) = self.cursor();
        at.align_dispatch();
        'next: loop {
            /// Finishes the instruction with a fast path's result, if it has one, and then those that often follow it.
            macro_rules! finish {
                ($result:expr $(, $then:ident)*) => {
                    if let Some(result) = $result {
                        at.finish(result);
                        $(at.$then();)*
                        continue 'next;
                    }
                };
            }
            /// Takes the branch that follows a comparison, if the comparison has a result.
            macro_rules! branch {
                ($jumps:expr) => {
                    if let Some(jumps) = $jumps {
                        at.advance(1);
                        at.branch(jumps);
                        continue 'next;
                    }
                };
            }
            /// Takes a back edge, and then the usual tests of a loop with no dispatch.
            macro_rules! repeat {
                () => {{
                    at.count_turn();
                    body.target.heat.update(|heat| heat + 1);
                    let (turns, next_check) = at.packed().repeat_counts();
                    if turns >= next_check || self.world.heap.control.has_requests() {
                        cold_path();
                        self.stack.frame().instruction = at.instruction;
                        return self.repeat_slowly();
                    }
                    at.advance(at.packed().offset());
                    branch!(at.loop_test());
                    at.finish_branch();
                    continue 'next;
                }};
            }
            /// Finishes with a comparison's boolean, if it has one.
            macro_rules! give {
                ($holds:expr) => {
                    finish!($holds.map(Word::bool))
                };
            }
            /// Finishes with an integer. A sum often ends a loop's turn, so it looks for the back edge.
            macro_rules! compute {
                ($operation:ident, $second:expr) => {
                    if let Some(result) = at.on_ints(Arithmetic::$operation, $second) {
                        at.finish(result);
                        if Arithmetic::$operation == Arithmetic::Add
                            && at.packed().opcode == Opcode::Repeat
                        {
                            repeat!();
                        }
                        continue 'next;
                    }
                };
            }
            /// Adds the arms of the opcodes that `with_operators` lists. A `match` of their own would take a
            /// second jump.
            macro_rules! and_operators {
                (match $opcode:ident $others:tt) => {
                    with_operators!(run_operator! { $opcode $others })
                };
            }
            macro_rules! run_operator {
                (
                    { $opcode:ident $others:tt }
                    arithmetic {
                        $($operation:ident: [$ints:ident $int:ident $floats:ident $float:ident])*
                    }
                    comparisons { $($comparison:ident: $gives:tt $branches:tt)* }
                ) => {
                    run_operator! { $opcode $others; $($operation $ints $int $floats $float)*;
                        $($comparison give $gives $comparison branch $branches)* }
                };
                (
                    $opcode:ident { $($others:tt)* };
                    $($operation:ident $ints:ident $int:ident $floats:ident $float:ident)*;
                    $($comparison:ident $take:ident [$a:ident $b:ident $c:ident $d:ident])*
                ) => {
                    match $opcode {
                        $(
                            Opcode::$ints => compute!($operation, at.c()),
                            Opcode::$int => compute!($operation, at.word()),
                            Opcode::$floats => finish!(at.on_floats(Arithmetic::$operation, at.c())),
                            Opcode::$float => finish!(at.on_floats(Arithmetic::$operation, at.word())),
                        )*
                        $(
                            Opcode::$a => $take!(at.compare_ints(Comparison::$comparison, at.c())),
                            Opcode::$b => $take!(at.compare_int_word(Comparison::$comparison)),
                            Opcode::$c => $take!(at.compare_floats(Comparison::$comparison, at.c())),
                            Opcode::$d => $take!(at.compare_floats(Comparison::$comparison, at.word())),
                        )*
                        $($others)*
                    }
                };
            }
            if IS_WATCHED {
                self.world.heap.count_work(1);
                if self.world.heap.control.has_requests() {
                    self.stack.frame().instruction = at.instruction;
                    self.sample_if_due();
                }
                Mark::interpreting(at.instruction.addr()).set(&self.world.heap.control);
            }
            let packed = at.packed();
            let (target, first, count) = 'call: {
                let next = 'general: {
                    let opcode = packed.opcode;
                    and_operators!(match opcode {
                        Opcode::General => {}
                        Opcode::Move | Opcode::Load => {
                            at.finish(if packed.opcode == Opcode::Move {
                                at.b()
                            } else {
                                at.word()
                            });
                            at.finish_moves();
                            if at.packed().opcode == Opcode::CallFunction
                                && let Some(target) = at.pinned_target()
                            {
                                break 'call (target, at.packed().b.into(), at.packed().c.into());
                            }
                            continue 'next;
                        }
                        Opcode::CheckAssigned => finish!(at.get(packed.a).present()),
                        Opcode::LoadGlobal => finish!(at.record::<Global>().value.get().present()),
                        // A full heap judges each store, on the general path.
                        Opcode::StoreGlobal
                        | Opcode::StoreCell
                        | Opcode::StoreField
                        | Opcode::StorePresentField
                        | Opcode::StorePresentFields
                        | Opcode::StoreElementByShape
                        | Opcode::AddField
                        | Opcode::StoreElement
                        | Opcode::StoreSparse
                            if self.world.heap.is_full() => {}
                        Opcode::StoreGlobal => {
                            at.record::<Global>().value.set(at.get(packed.a));
                            finish!(Some(at.get(packed.a)));
                        }
                        Opcode::LoadCell => finish!(Some(at.b().variable_value())),
                        Opcode::StoreCell => {
                            self.world.heap.set_variable(at.b(), at.get(packed.a));
                            finish!(Some(at.get(packed.a)));
                        }
                        Opcode::LoadCapture => {
                            if let Some(function) = at.get(0).as_function() {
                                let capture = function.captures()[usize::from(packed.b)];
                                at.finish(capture);
                                if at.packed().opcode == Opcode::LoadCell
                                    && at.packed().b == packed.a
                                {
                                    at.finish(capture.variable_value());
                                }
                                at.finish_moves();
                                continue 'next;
                            }
                        }
                        Opcode::NewCell if self.world.heap.control.has_requests() => {}
                        Opcode::NewCell => {
                            finish!(Some(self.world.heap.variable(at.b(), packed.small != 0)))
                        }
                        Opcode::Burn => {
                            if self.world.try_burn(packed.wide as i64) {
                                at.advance(1);
                                continue 'next;
                            }
                        }
                        Opcode::Jump => {
                            at.advance(packed.offset());
                            continue 'next;
                        }
                        Opcode::Branch => {
                            at.take_branch();
                            continue 'next;
                        }
                        Opcode::Repeat => repeat!(),
                        Opcode::Return | Opcode::TailReturn => {
                            let result = at.get(packed.a);
                            let is_tuple = result.as_tuple().is_some();
                            if is_tuple {
                                at.note_tuple();
                            }
                            self.stack.frames.pop();
                            if self.stack.frames.len() == floor
                                || self.world.heap.control.has_requests()
                            {
                                cold_path();
                                return result;
                            }
                            (at, body) = self.cursor();
                            let taken = if is_tuple {
                                self.stack.frame().taken_from(result)
                            } else {
                                result
                            };
                            finish!(Some(taken), finish_branch);
                        }

                        Opcode::Evaluate | Opcode::EvaluatePair | Opcode::EvaluateRange => {
                            let tried = self.try_listed_cases(body, at);
                            if let Tried::Finished(result) = tried
                                && result != Word::FAILED
                                && !self.world.heap.control.has_requests()
                            {
                                finish!(Some(result), finish_branch);
                            }
                            self.stack.frame().instruction = at.instruction;
                            break 'general self.conclude(tried);
                        }
                        Opcode::Calculate =>
                            finish!(calculate(at.cases(), at.b(), at.c()), finish_branch),
                        Opcode::CalculateConstant => {
                            let second =
                                body.links.constants[Id::from_index(packed.c.into())].get();
                            finish!(calculate(at.cases(), at.b(), second), finish_branch)
                        }
                        Opcode::FusedRemainderInts => {
                            if at.finish_remainder(at.c(), Opcode::MultiplyInts) {
                                continue 'next;
                            }
                        }
                        Opcode::FusedRemainderIntWord => {
                            if at.finish_remainder(at.word(), Opcode::MultiplyIntWord) {
                                continue 'next;
                            }
                        }
                        Opcode::LoadField => {
                            let object = at.b().as_object_of(at.shape());
                            finish!(object.map(|object| object.field(Slot::Inline(packed.small))));
                        }
                        Opcode::StoreField => {
                            if let Some(object) = at.b().as_object_of(at.shape()) {
                                self.world.heap.set_field(
                                    object,
                                    Slot::Inline(packed.small),
                                    at.c(),
                                );
                                finish!(Some(at.c()));
                            }
                        }
                        Opcode::LoadPresentField => {
                            finish!(at.present_field().map(|(_, value)| value), finish_moves)
                        }
                        Opcode::StorePresentField => {
                            if let Some((object, _)) = at.present_field() {
                                self.world.heap.set_field(
                                    object,
                                    Slot::Inline(packed.small),
                                    at.c(),
                                );
                                finish!(Some(at.c()));
                            }
                        }
                        Opcode::LoadLastingField => finish!(at.lasting_field(), finish_moves),
                        Opcode::StoreElementByShape => {
                            let (value, shape) = (
                                at.get(packed.wide as u16),
                                ShapeId::from_bits((packed.wide >> 32) as u32),
                            );
                            if let (Some(object), Some(key)) =
                                (at.b().as_object_of(shape), at.c().as_int())
                                && value != Word::NULL
                            {
                                finish!(
                                    self.world
                                        .heap
                                        .store_dense(object.vector(), dense_index(key), value)
                                        .then_some(value)
                                );
                            }
                        }
                        Opcode::Is => give!(Some(at.has_kinds())),
                        Opcode::BranchIs => branch!(Some(at.has_kinds())),
                        Opcode::Pick => {
                            while at.packed().opcode == Opcode::Pick {
                                at.finish(at.b().pick(at.packed().c.into()));
                            }
                            continue 'next;
                        }
                        Opcode::CallCodes => {
                            if let Some(target) = target_by_code(at.cases(), at.b()) {
                                break 'call (target, packed.b.into(), packed.c.into());
                            }
                        }
                        Opcode::CallIndirect => {
                            if let Some(function) = at.b().as_function() {
                                let target = Target::of(function.code());
                                self.note_indirect_call(target);
                                break 'call (target, packed.b.into(), packed.c.into());
                            }
                        }
                        Opcode::AddField => {
                            let object = at.b().as_object_of(at.shape());
                            if let Some(object) =
                                object.filter(|object| packed.small < object.room())
                            {
                                let next = ShapeId::from_bits((packed.wide >> 32) as u32);
                                self.world.heap.add_field(
                                    object,
                                    next,
                                    Slot::Inline(packed.small),
                                    at.c(),
                                );
                                finish!(Some(at.c()));
                            }
                        }
                        Opcode::LoadElement => finish!(at.element(at.c())),
                        Opcode::LoadElementWord => finish!(at.element(at.word())),
                        Opcode::LoadIntElement => finish!(at.int_element(at.c())),
                        Opcode::LoadIntElementWord => finish!(at.int_element(at.word())),
                        Opcode::StoreElement => {
                            let value = at.get(packed.wide as u16);
                            if let (Some(object), Some(key)) = (at.b().as_object(), at.c().as_int())
                            {
                                finish!(
                                    self.world
                                        .heap
                                        .store_dense(object.vector(), dense_index(key), value)
                                        .then_some(value)
                                );
                            }
                        }
                        Opcode::LoadSparse => {
                            let heap = &self.world.heap;
                            finish!(
                                at.sparse_key()
                                    .and_then(|(of, key)| heap.element(of, key).present())
                                    .filter(|it| it.bits() & packed.wide == 0)
                            );
                        }
                        Opcode::StoreSparse => {
                            if let Some((object, key)) = at.sparse_key() {
                                let (heap, value) =
                                    (&mut self.world.heap, at.get(packed.wide as u16));
                                finish!(
                                    heap.set_covered_element(object, key, value).then_some(value)
                                );
                            }
                        }
                        Opcode::CallNewObject => {
                            let heap = &mut self.world.heap;
                            if let Some(case) =
                                at.pinning_case().filter(|_| !heap.control.has_requests())
                            {
                                finish!(Some(
                                    heap.object(ShapeId::PLAIN, case.allocation_site).word()
                                ));
                            }
                        }
                        Opcode::CallIs => {
                            let holds = |_| at.get(packed.b + 1).kinds().bits() & packed.c != 0;
                            finish!(at.pinning_case().map(holds).map(Word::bool));
                        }
                        Opcode::EqualStrings => finish!(at.equal_strings(at.c()), finish_branch),
                        Opcode::EqualStringWord =>
                            finish!(at.equal_strings(at.word()), finish_branch),
                        Opcode::CallCode => {
                            if let Some(target) = site_target(&at.record(), at.b()) {
                                break 'call (target, packed.b.into(), packed.c.into());
                            }
                        }
                        Opcode::CallFunction => {
                            if let Some(target) = at.pinned_target() {
                                break 'call (target, packed.b.into(), packed.c.into());
                            }
                        }
                        Opcode::LoadFields => finish!(field_by_shape(at.cases(), at.b())),
                        Opcode::LoadChains =>
                            finish!(follow_chains(at.cases(), at.b()), finish_moves),
                        Opcode::StorePresentFields => {
                            if let Some((object, slot)) = present_field_by_shape(at.cases(), at.b())
                            {
                                self.world.heap.set_field(object, slot, at.c());
                                finish!(Some(at.c()));
                            }
                        }
                        Opcode::NewObject if self.world.heap.control.has_requests() => {}
                        Opcode::NewObject => {
                            let site = at.record::<Case>().allocation_site;
                            finish!(Some(self.world.heap.object(ShapeId::PLAIN, site).word()));
                        }
                        Opcode::Border => {
                            let object = at.b().as_object_of(at.shape());
                            finish!(
                                object.map(|it| Word::from_length(
                                    self.world.heap.border(it.vector())
                                ))
                            );
                        }
                        Opcode::StringLength => {
                            finish!(at.b().as_string().map(|it| Word::from_length(it.len())))
                        }
                        Opcode::WrappingInts => finish!(at.wrap_ints(&mut self.world.heap, at.c())),
                        Opcode::WrappingIntWord =>
                            finish!(at.wrap_ints(&mut self.world.heap, at.word())),
                        Opcode::WrappingInt64s =>
                            finish!(at.wrap_int64s(&mut self.world.heap, at.c())),
                        Opcode::WrappingInt64Word =>
                            finish!(at.wrap_int64s(&mut self.world.heap, at.word())),
                        Opcode::MoveInt => {
                            finish!((at.b().is_int() && at.c().is_int()).then_some(at.b()))
                        }
                        Opcode::CallFunctions => {
                            if let Some(target) = target_by_function(at.cases(), at.b()) {
                                break 'call (target, packed.b.into(), packed.c.into());
                            }
                        }
                        Opcode::MoveBool => finish!(at.b().as_bool().map(|_| at.b())),
                        Opcode::BranchBool => {
                            branch!(at.b().as_bool().map(|it| it == (packed.small != 0)))
                        }
                        Opcode::Same => finish!(at.same().map(Word::bool)),
                        Opcode::BranchSame => branch!(at.same()),
                        Opcode::CallMethod => {
                            let case = at.record::<Case>();
                            if at.b().as_object_of(case.shape).is_some()
                                && let Some(target) = site_target(&case, case.cached[0].get())
                            {
                                at.set(packed.b - 1, case.cached[0].get());
                                break 'call (target, usize::from(packed.b) - 1, packed.c.into());
                            }
                        }
                    });
                    // Without this, each fast opcode's checks jump away on success.
                    cold_path();
                    self.stack.frame().instruction = at.instruction;
                    self.run_general(body, at.pc_in(&body))
                };
                (at, body) = self.cursor();
                match next {
                    Next::Value(Word::FAILED) => return Word::FAILED,
                    // It may have allocated, and no call or loop need follow.
                    Next::Value(result) if self.world.heap.control.has_requests() => {
                        at.finish(result);
                        self.stack.frame().instruction = at.instruction;
                        return Word::RESUME;
                    }
                    Next::Value(result) => at.finish(result),
                    Next::Continue => at.advance(1),
                    Next::Return(result) => {
                        self.stack.frames.pop();
                        return result;
                    }
                    Next::Call { target, base, count } => {
                        break 'call (target, base - self.stack.frame().base(), count);
                    }
                }
                continue 'next;
            };

            let frame = self.stack.frame();
            frame.instruction = at.instruction;
            let mut base = frame.base() + first;
            target.count_entry();
            let is_tail = at.is_before_tail_return() && !target.callee.keeps_caller;
            self.adapt_arguments(target, base, count);
            let parameters = target.callee.parameters as usize;
            if is_tail {
                base = self.stack.replace_frame(base, parameters);
            }
            let Some(callee) = target.body.get().filter(|callee| {
                target.heat.get() < target.next_check.get()
                    && self.stack.can_push(base + callee.frame_size)
                    && !self.world.heap.control.has_requests()
            }) else {
                cold_path();
                return self.start_call(target, base, is_tail);
            };
            if let Some(result) = callee.constant_result.get().present()
                && !is_tail
            {
                (at, _) = self.cursor();
                at.finish(result);
                continue 'next;
            }
            body = callee;
            at = Cursor {
                instruction: body.code.as_ptr(),
                registers: self.stack.registers.as_mut_ptr().wrapping_add(base),
            };
            (parameters..body.locals).for_each(|local| at.set(local as u16 + 1, Word::HOLE));
            self.stack.frames.push(Frame::new(body, base, is_tail));
        }
    }
}
