//! The Rust functions that machine code calls.
//!
//! Each takes the machine, or its world, that [`Runtime::run`] lent to the code, and words that
//! the graph's guards have checked.

use crate::jit::build::MAX_ARGUMENTS;
use crate::jit::linkage::{ADAPTED, LISTED, SwitchedRun};
use crate::vm::TAIL_CALLED;
use std::mem::MaybeUninit;
use std::sync::atomic::Ordering::Relaxed;

use super::Runtime;
use crate::arena::Pinned;
use crate::calls::{CallKind, Target};
use crate::heap::{Arithmetic, Math, ObjectRef, StringRef, Word, host_text};
use crate::jit::cpu::SWITCH_BYTES;
use crate::jit::ir::Helper;
use crate::jit::linkage::Helpers;
use crate::nodes::Reentry;
use crate::vm::Machine;
use crate::world::{Retry, World};

pub(super) fn helpers() -> Helpers {
    Helpers {
        allocate: allocate as *const () as usize,
        remember: remember as *const () as usize,
        border: border as *const () as usize,
        probe: probe as *const () as usize,
        key_at: key_at as *const () as usize,
        value_at: value_at as *const () as usize,
        strings_equal: strings_equal as *const () as usize,
        readable: readable as *const () as usize,
        primitive,
        math,
        float_arithmetic: float_arithmetic as *const () as usize,
        adapt: adapt as *const () as usize,
        call: call as *const () as usize,
        reenter: reenter as *const () as usize,
        switch_in: switch_in as *const () as usize,
        switch_out: switch_out as *const () as usize,
        finish_switch: finish_switch as *const () as usize,
        poll: poll as *const () as usize,
        deoptimize: deoptimize as *const () as usize,
        resume: resume as *const () as usize,
        find_handler: find_handler as *const () as usize,
    }
}

/// Returns the cell's untagged address.
///
/// # Safety
/// The caller must fill the cell before the next safepoint.
unsafe extern "C" fn allocate(machine: &mut Machine, header: u64, words: usize) -> u64 {
    // SAFETY: passed on to the caller.
    unsafe { machine.world.heap.blank_cell(header, words) }.word().bits() - 1
}

extern "C" fn remember(machine: &mut Machine, cell: Word) {
    cell.as_cell().into_iter().for_each(|cell| machine.world.heap.remember(cell));
}

extern "C" fn border(machine: &mut Machine, vector: Word) -> Word {
    Word::from_length(machine.world.heap.border(vector.as_vector().expect("an object has one")))
}

extern "C" fn probe(machine: &mut Machine, table: Word, key: Word) -> Word {
    Word::from_length(machine.world.heap.sparse_index(table.as_vector().expect("it is one"), key))
}

extern "C" fn key_at(machine: &mut Machine, of: Word, cursor: Word) -> Word {
    machine.world.heap.key_at(object(of), cursor.as_int().expect("guarded")).unwrap_or(Word::NULL)
}

/// Also lists the shape's keys, for the next time.
extern "C" fn value_at(machine: &mut Machine, of: Word, cursor: Word) -> Word {
    let (heap, of) = (&mut machine.world.heap, object(of));
    heap.key_list(of.shape());
    heap.value_at(of, cursor.as_int().expect("guarded")).present().unwrap_or(Word::NULL)
}

extern "C" fn strings_equal(machine: &mut Machine, a: Word, b: Word) -> Word {
    Word::bool(machine.world.heap.strings_equal(string(a), string(b)))
}

/// The hole for none.
extern "C" fn readable(machine: &mut Machine, rope: Word) -> Word {
    machine.world.readable(string(rope)).map_or(Word::HOLE, StringRef::word)
}

/// Each has an entry of its own, so that a call does not choose among them.
fn math(function: Math) -> usize {
    macro_rules! entry_of {
        ($($name:ident)*) => {
            match function {$(
                Math::$name => {
                    extern "C" fn entry(a: f64, b: f64) -> f64 {
                        Math::$name.apply(a, b)
                    }
                    entry as *const () as usize
                }
            )*}
        };
    }
    entry_of!(
        Negate Absolute Floor Ceiling SquareRoot Exponential Logarithm BinaryLogarithm DecimalLogarithm Sine Cosine
        Tangent ArcSine ArcCosine ArcTangent Power
    )
}

extern "C" fn float_arithmetic(operation: Arithmetic, a: f64, b: f64) -> f64 {
    operation.on_floats(a, b)
}

/// Makes the arguments in the buffer exactly the target's parameters. Returns false if those do not fit.
///
/// # Safety
/// `words` must be the buffer, with the function and `count` arguments, or with [`LISTED`] their list.
unsafe extern "C" fn adapt(
    machine: &mut Machine,
    target: Pinned<Target>,
    words: *mut Word,
    count: u32,
) -> bool {
    let (parameters, is_variadic) =
        (target.callee.parameters as usize, target.callee.is_variadic());
    if parameters > MAX_ARGUMENTS {
        return false;
    }
    // SAFETY: the buffer has this many words after the function, and nothing else uses it meanwhile.
    let arguments = unsafe { std::slice::from_raw_parts_mut(words.add(1), MAX_ARGUMENTS) };
    let (fixed, heap) = (parameters - usize::from(is_variadic), &mut machine.world.heap);
    if count == LISTED {
        let list = arguments[0];
        for (index, argument) in arguments[..fixed].iter_mut().enumerate() {
            *argument = list.pick(index);
        }
        if is_variadic {
            arguments[fixed] = heap.rest_of(list, fixed);
        }
    } else {
        let count = count as usize;
        arguments[count.min(fixed)..fixed].fill(Word::NULL);
        if is_variadic {
            arguments[fixed] = heap.tuple(&arguments[fixed..count.max(fixed)]);
        }
    }
    true
}

/// # Safety
/// `words` must point to the function and the arguments that `count` tells of.
unsafe extern "C" fn call(
    machine: &mut Machine,
    target: Pinned<Target>,
    words: *const Word,
    count: u32,
    depth_word: usize,
) -> Word {
    let given = match count {
        ADAPTED => target.callee.parameters,
        LISTED => 1,
        count => count,
    } as usize;
    // SAFETY: passed on to the caller.
    let (function, arguments) =
        unsafe { (words.read(), std::slice::from_raw_parts(words.add(1), given)) };
    let base = match count {
        LISTED => machine.push_application(function, arguments[0]).1,
        _ => machine.stack.push_call(function, arguments),
    };
    if count < ADAPTED {
        machine.adapt_arguments(target, base, given);
    }
    let is_tail_called = depth_word & TAIL_CALLED != 0;
    // A tail call that has left no compiled frame goes back to the interpreter that entered. Otherwise
    // calls that alternate between the tiers would nest without end.
    if is_tail_called && Runtime::of(machine).has_only_entry(&machine.world.heap.control) {
        target.count_entry();
        return run_guest(machine, depth_word, |machine| machine.start_call(target, base, true));
    }
    run_guest(machine, depth_word, |machine| machine.call_adapted(target, base, is_tail_called))
}

/// Runs `work` above the compiled frames. If it fails they are still there, for whoever looks at the error.
#[inline]
fn run_guest(
    machine: &mut Machine,
    depth_word: usize,
    work: impl FnOnce(&mut Machine) -> Word,
) -> Word {
    machine.with_depth_left(machine.stack.frames.len(), depth_word & !TAIL_CALLED, |machine| {
        let result = work(machine);
        if result == Word::FAILED {
            machine.route_error();
        }
        result
    })
}

/// # Safety
/// `operands` must point to `count` words.
unsafe extern "C" fn reenter(
    machine: &mut Machine,
    function: &Reentry,
    operands: *const Word,
    count: usize,
    depth_left: usize,
) -> Word {
    // SAFETY: passed on to the caller.
    let operands = unsafe { std::slice::from_raw_parts(operands, count) };
    run_guest(machine, depth_left, |machine| machine.reenter(function, operands))
}

/// `interpreted_frames` gets the count for the entry's record.
extern "C" fn switch_in(
    machine: &mut Machine,
    coroutine: Word,
    depth_left: u32,
    interpreted_frames: &mut MaybeUninit<usize>,
) -> SwitchedRun {
    #[inline(never)]
    extern "C" fn slowly(machine: &mut Machine, coroutine: Word, depth_left: u32) -> SwitchedRun {
        let coroutine = coroutine.as_coroutine().expect("guarded");
        match machine.switch_in::<false>(coroutine, depth_left) {
            Some(frames) => SwitchedRun::of(frames),
            None => SwitchedRun::none(
                machine.switch_to_new(coroutine, depth_left).map_or(0, Word::bits),
            ),
        }
    }
    interpreted_frames.write(machine.stack.frames.len());
    match coroutine.as_coroutine().and_then(|it| machine.switch_in::<true>(it, depth_left)) {
        Some(frames) => SwitchedRun::of(frames),
        None => slowly(machine, coroutine, depth_left),
    }
}

extern "C" fn switch_out(machine: &mut Machine, depth_left: u32) -> SwitchedRun {
    #[inline(never)]
    extern "C" fn slowly(machine: &mut Machine, depth_left: u32) -> SwitchedRun {
        let frames = machine.switch_out::<false>(depth_left, SWITCH_BYTES);
        frames.map_or(SwitchedRun::none(0), |it| SwitchedRun::of(it))
    }
    // A copy would lack the registers that were set from outside.
    if !Runtime::of(machine).overrides.borrow().is_empty() {
        return SwitchedRun::none(0);
    }
    match machine.switch_out::<true>(depth_left, SWITCH_BYTES) {
        Some(frames) => SwitchedRun::of(frames),
        None => slowly(machine, depth_left),
    }
}

extern "C" fn finish_switch(machine: &mut Machine, outcome: Word) -> SwitchedRun {
    let has_returned = !matches!(outcome, Word::RESUME | Word::FAILED);
    match has_returned.then(|| machine.switch_to_older()).flatten() {
        Some(frames) => SwitchedRun::of(frames),
        None => SwitchedRun::none(machine.finish_switch(outcome).bits()),
    }
}

/// Returns whether the code can go on.
extern "C" fn poll(machine: &mut Machine) -> bool {
    let invalidations = machine.counters.invalidations;

    let outcome = machine.safepoint_in_code().map_err(|error| machine.world.fail(error));
    let (heap, frame) = (&machine.world.heap, machine.world.heap.control.exit_sp.load(Relaxed));
    let is_invalid = machine.counters.invalidations != invalidations
        && !Runtime::of(machine).frame_at(frame).code.compiled.is_valid.get();
    outcome == Ok(true)
        && !is_invalid
        && !heap.control.needs_interpreter()
        && frame >= heap.control.stack_floor()
}

extern "C" fn deoptimize(machine: &mut Machine) -> usize {
    Runtime::shared(machine).deoptimize(machine)
}

extern "C" fn resume(machine: &mut Machine, floor: usize, depth_word: usize) -> Word {
    machine.with_depth_left(floor, depth_word & !TAIL_CALLED, |machine| machine.run(floor))
}

extern "C" fn find_handler(machine: &mut Machine) -> usize {
    Runtime::shared(machine).find_handler(machine)
}

#[inline(always)]
fn object(word: Word) -> ObjectRef {
    word.as_object().expect("guarded")
}

#[inline(always)]
fn string(word: Word) -> StringRef {
    word.as_string().expect("guarded")
}

const fn retry(is_retried: bool) -> Retry {
    if is_retried { Retry::AfterCollection } else { Retry::Never }
}

fn primitive(helper: Helper) -> usize {
    extern "C" fn set_element<const IS_RETRIED: bool>(
        world: &mut World,
        of: Word,
        key: Word,
        value: Word,
    ) -> Word {
        let stored =
            world.set_element(object(of), key.bits() as i64 >> 1, value, retry(IS_RETRIED));
        stored.map_or_else(|error| world.fail(error), |_| value)
    }
    extern "C" fn property(world: &mut World, of: Word, key: Word) -> Word {
        world.property(object(of), string(key)).unwrap_or_else(|error| world.fail(error))
    }
    extern "C" fn set_property<const IS_RETRIED: bool>(
        world: &mut World,
        of: Word,
        key: Word,
        value: Word,
    ) -> Word {
        let stored = world.set_property(object(of), string(key), value, retry(IS_RETRIED));
        stored.map_or_else(|error| world.fail(error), |()| value)
    }
    extern "C" fn entry(world: &mut World, of: Word, key: Word) -> Word {
        world.heap.other_entry(object(of), key)
    }
    extern "C" fn set_entry<const IS_RETRIED: bool>(
        world: &mut World,
        of: Word,
        key: Word,
        value: Word,
    ) -> Word {
        let stored = world.set_other_entry(object(of), key, value, retry(IS_RETRIED));
        stored.map_or_else(|error| world.fail(error), |()| value)
    }
    extern "C" fn long_strings_equal(world: &mut World, a: Word, b: Word) -> Word {
        world.strings_equal(string(a), string(b)).map_or_else(|error| world.fail(error), Word::bool)
    }
    extern "C" fn advance(world: &mut World, of: Word, cursor: Word) -> Word {
        world.heap.next_cursor(object(of), cursor.bits() as i64 >> 1)
    }
    extern "C" fn class_of(world: &mut World, of: Word) -> Word {
        world.heap.class_of(object(of))
    }
    extern "C" fn assigned_class(world: &mut World, of: Word) -> Word {
        world.heap.cache_class_field(object(of).shape());
        world.heap.assigned_class(object(of))
    }
    /// # Safety
    /// These must be those of a text that the host still has.
    unsafe extern "C" fn copy_host_text(world: &mut World, address: Word, length: Word) -> Word {
        // SAFETY: passed on to the caller.
        world.host_string(unsafe { host_text(address, length) })
    }

    extern "C" fn is_constant(_: &mut World, _: Word) -> Word {
        Word::FALSE
    }
    extern "C" fn count_call<const KIND: usize>(_: &mut World, function: Word) {
        Target::of(function.as_function().expect("guarded").code()).count_call(CallKind::ALL[KIND]);
    }
    let function = match helper {
        Helper::SetElement(Retry::AfterCollection) => set_element::<true> as *const (),
        Helper::SetElement(Retry::Never) => set_element::<false> as *const (),
        Helper::Property(_) => property as *const (),
        Helper::SetProperty(Retry::AfterCollection) => set_property::<true> as *const (),
        Helper::SetProperty(Retry::Never) => set_property::<false> as *const (),
        Helper::Entry => entry as *const (),
        Helper::SetEntry(Retry::AfterCollection) => set_entry::<true> as *const (),
        Helper::SetEntry(Retry::Never) => set_entry::<false> as *const (),
        Helper::LongStringsEqual(_) => long_strings_equal as *const (),
        Helper::Advance => advance as *const (),
        Helper::ClassOf => class_of as *const (),
        Helper::AssignedClass => assigned_class as *const (),

        Helper::HostText | Helper::CopyHostText => copy_host_text as *const (),
        Helper::IsConstant => is_constant as *const (),
        Helper::CountCall(kind) => {
            [count_call::<0>, count_call::<1>, count_call::<2>][kind as usize] as *const ()
        }
    };
    function as usize
}
