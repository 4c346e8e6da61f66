//! The Rust functions that machine code calls.
//!
//! Each takes the machine, or its world, that [`Runtime::run`] lent to the code, and words that
//! the graph's guards have checked.

use std::sync::atomic::Ordering::Relaxed;

use super::Runtime;
use crate::arena::Pinned;
use crate::calls::{CallKind, Target};
use crate::heap::{ObjectRef, StringRef, Word};
use crate::jit::ir::Helper;
use crate::jit::linkage::Helpers;
use crate::nodes::Reentrant;
use crate::vm::Machine;
use crate::world::{Retry, World};

pub(super) fn helpers() -> Helpers {
    Helpers {
        allocate: allocate as *const () as usize,
        remember: remember as *const () as usize,
        strings_equal: strings_equal as *const () as usize,
        primitive,
        call: call as *const () as usize,
        reenter: reenter as *const () as usize,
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

extern "C" fn strings_equal(machine: &mut Machine, a: Word, b: Word) -> Word {
    Word::bool(machine.world.heap.strings_equal(string(a), string(b)))
}

/// # Safety
/// `words` must point to the function and `count` arguments.
unsafe extern "C" fn call(
    machine: &mut Machine,
    target: Pinned<Target>,
    words: *const Word,
    count: usize,
    depth_left: usize,
) -> Word {
    // SAFETY: passed on to the caller.
    let (function, arguments) =
        unsafe { (words.read(), std::slice::from_raw_parts(words.add(1), count)) };
    let base = machine.stack.push_call(function, arguments);
    machine.with_depth_left(depth_left, |machine| machine.call(target, base, count))
}

/// # Safety
/// `operands` must point to `count` words.
unsafe extern "C" fn reenter(
    machine: &mut Machine,
    function: &Reentrant,
    operands: *const Word,
    count: usize,
    depth_left: usize,
) -> Word {
    // SAFETY: passed on to the caller.
    let operands = unsafe { std::slice::from_raw_parts(operands, count) };
    machine.with_depth_left(depth_left, |machine| machine.reenter(function, operands))
}

/// Returns whether the code can go on.
extern "C" fn poll(machine: &mut Machine) -> bool {
    let outcome = machine.safepoint().map_err(|error| machine.world.fail(error));
    let (heap, frame) = (&machine.world.heap, machine.world.heap.control.exit_sp.load(Relaxed));
    // A collection that finds the heap full invalidates code, perhaps this very code.
    let is_invalid =
        heap.is_full() && !Runtime::of(machine).frame_at(frame).code.compiled.is_valid.get();
    outcome.is_ok() && !is_invalid && frame >= heap.control.stack_floor()
}

extern "C" fn deoptimize(machine: &mut Machine) -> usize {
    Runtime::of(machine).deoptimize(machine)
}

extern "C" fn resume(machine: &mut Machine, floor: usize, depth_left: usize) -> Word {
    let rebuilt = machine.stack.frames.len() - floor;
    machine.with_depth_left(depth_left - rebuilt, |machine| machine.run(floor))
}

extern "C" fn find_handler(machine: &mut Machine) -> usize {
    Runtime::of(machine).find_handler(machine)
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
    extern "C" fn long_strings_equal(world: &mut World, a: Word, b: Word) -> Word {
        world.strings_equal(string(a), string(b)).map_or_else(|error| world.fail(error), Word::bool)
    }
    extern "C" fn class_of(world: &mut World, of: Word) -> Word {
        world.heap.shapes.class(object(of).shape())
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
        Helper::LongStringsEqual(_) => long_strings_equal as *const (),
        Helper::ClassOf => class_of as *const (),
        Helper::IsConstant => is_constant as *const (),
        Helper::CountCall(kind) => {
            [count_call::<0>, count_call::<1>, count_call::<2>][kind as usize] as *const ()
        }
    };
    function as usize
}
