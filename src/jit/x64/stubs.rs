//! The trampolines between Rust and machine code, assembled once for the process.
//!
//! A stub that may collect or look at the stack first stores in `Control::exit_sp` where its own
//! return address is. A walk starts there, and goes from frame to frame by the size of each
//! return address's code, until it meets [`Stubs::entry_return`] with an `EntryRecord` above it.

use dynasmrt::{DynasmApi, DynasmLabelApi};

use super::convention::{ARGUMENTS, FLOAT, GENERAL, RAX, RDI, SAVED_BYTES, STACK, SWITCH_BYTES};
use super::operands::{Assembler, xmm};
use crate::heap::{Word, layout};
use crate::jit::linkage::{ADAPTED, ENTRY, Helpers, LISTED, Stubs, control_offset};
use crate::jit::machine::{Register, members};

const MACHINE: i32 = control_offset!(machine);
const EXIT_SP: i32 = control_offset!(exit_sp);
const MARK: i32 = control_offset!(mark);
const BUFFER: i32 = control_offset!(arguments);
/// Of a function's target, from its word.
const CODE: i32 = layout::FUNCTION_CODE as i32 * 8 - 1;
const FAILED: i32 = Word::FAILED.bits() as i32;

fn bytes(words: impl Into<usize>) -> i32 {
    words.into() as i32 * 8
}

fn call(asm: &mut Assembler, function: usize) {
    emit!(asm; mov rdi, [r15 + MACHINE]; mov rax, QWORD function as i64; call rax);
}

/// Also aligns the stack, which a call has just pushed to.
fn save_registers(asm: &mut Assembler) {
    emit!(asm; sub rsp, SAVED_BYTES as i32);
    members(GENERAL).for_each(|it| emit!(asm; mov [rsp + bytes(it)], Rq(it)));
    members(FLOAT).for_each(|it| emit!(asm; movsd [rsp + bytes(it)], Rx(xmm(it))));
}

fn restore_registers(asm: &mut Assembler) {
    members(GENERAL).for_each(|it| emit!(asm; mov Rq(it), [rsp + bytes(it)]));
    members(FLOAT).for_each(|it| emit!(asm; movsd Rx(xmm(it)), [rsp + bytes(it)]));
    emit!(asm; add rsp, SAVED_BYTES as i32);
}

/// Calls a function that runs guest code, and returns its result or unwinds.
fn call_guest(asm: &mut Assembler, function: usize) {
    emit!(asm; mov [r15 + EXIT_SP], rsp; push rax);
    call(asm, function);
    emit!(asm; pop rcx; cmp rax, FAILED; je ->unwind; ret);
}

/// Copies `rdx` bytes, which are whole frames and so a multiple of 16. It goes from the top down, so that the stack's
/// pages are touched in order, and by words, since a wider load would wait for the stores of those.
fn copy_frames(asm: &mut Assembler, from: Register, to: Register) {
    emit!(asm
        ; next:
        ; mov rcx, [Rq(from) + rdx - 8]; mov r11, [Rq(from) + rdx - 16]
        ; mov [Rq(to) + rdx - 8], rcx; mov [Rq(to) + rdx - 16], r11
        ; sub rdx, 16; jnz <next
    );
}

pub(in crate::jit) fn assemble_stubs(helpers: &Helpers) -> Stubs {
    let mut assembler = Assembler::new(0);
    let asm = &mut assembler;

    let enter = asm.offset().0;
    emit!(asm
        ; push rbx; push rbp; push r12; push r13; push r14; push r15; push rax
        ; mov r15, rdi
        ; push QWORD [r15 + EXIT_SP]
        ; push rcx
        ; mov r11, rsi
        ; mov rax, r8
        ; mov rbx, rdx
        ; mov rbp, r9
    );
    (0_usize..).zip(ARGUMENTS).for_each(|(index, it)| emit!(asm; mov Rq(it), [rbx + bytes(index)]));
    emit!(asm; call rax; ->entry_return:);
    let entry_return = asm.offset().0;
    emit!(asm
        ; mov QWORD [r15 + MARK], 0
        ; pop rcx
        ; pop QWORD [r15 + EXIT_SP]
        ; pop rcx; pop r15; pop r14; pop r13; pop r12; pop rbp; pop rbx
        ; ret
    );

    let spill_arguments = |asm: &mut Assembler| {
        emit!(asm; mov rbx, [r15 + BUFFER]);
        (0_usize..)
            .zip(ARGUMENTS)
            .for_each(|(index, it)| emit!(asm; mov [rbx + bytes(index)], Rq(it)));
    };
    let call_with_count = asm.offset().0;
    emit!(asm; ->call_with_count:);
    spill_arguments(asm);
    emit!(asm; mov r12, r11; mov r13d, eax; mov rsi, r11; mov rdx, rbx; mov ecx, eax; push rax);
    call(asm, helpers.adapt);
    emit!(asm; pop rcx; mov r11, r12; test al, al; mov eax, r13d; jz ->call_in_rust);
    (0_usize..).zip(ARGUMENTS).for_each(|(index, it)| emit!(asm; mov Rq(it), [rbx + bytes(index)]));
    emit!(asm; jmp QWORD [r11 + ENTRY]);

    let interpret = asm.offset().0;
    spill_arguments(asm);
    emit!(asm; mov eax, ADAPTED as i32; ->call_in_rust:; mov rsi, r11; mov rdx, rbx; mov ecx, eax; mov r8, rbp);
    call_guest(asm, helpers.call);

    let thaw = asm.offset().0;
    emit!(asm; sub rsp, rdx);
    copy_frames(asm, RDI, STACK);
    emit!(asm; mov rax, rsi; cmp rax, FAILED; je ->unwind; pop r11; jmp r11);

    // Both switches take what `reenter` does, and keep it for that. They come and go by jumps, so the processor goes on
    // expecting the returns of the coroutine's own calls.
    let keep_arguments = |asm: &mut Assembler| {
        emit!(asm; mov [r15 + EXIT_SP], rsp; mov rbx, rsi; mov r12, rdx; mov r13, rcx; push rax);
    };
    let resume = asm.offset().0;
    keep_arguments(asm);
    emit!(asm; mov rsi, [rdx]; mov edx, ebp; mov rcx, rsp);
    call(asm, helpers.switch_in);
    // Builds the frame that `enter` would, so that a walk, an error or a return finds an ordinary entry.
    emit!(asm
        ; test rax, rax; jz ->no_switch
        ; mov rbx, [r12 + 8]
        ; ->switch:
        ; mov rcx, [rsp]
        ; lea r11, [->switch_ended]; push r11
        ; sub rsp, 40; push r15; push rax
        ; push QWORD [r15 + EXIT_SP]
        ; push rcx
        ; lea r11, [->entry_return]; push r11
        ; sub rsp, rdx
        ; test rdx, rdx; jz >start
    );
    copy_frames(asm, RAX, STACK);
    emit!(asm
        ; mov rax, rbx; pop r11; jmp r11
        ; start:
        ; mov r10, rax; mov rdi, rbx; mov r11, [rax + CODE]; mov eax, LISTED as i32
        ; jmp ->call_with_count
        ; ->switch_ended:
        ; mov rbx, rax; mov rsi, rax
    );
    call(asm, helpers.finish_switch);
    emit!(asm; test rdx, rdx; jnz ->switch; pop rcx; cmp rax, FAILED; je ->unwind; pop r11; jmp r11);

    let suspend = asm.offset().0;
    keep_arguments(asm);
    emit!(asm; mov esi, ebp);
    call(asm, helpers.switch_out);
    emit!(asm; test rax, rax; jz ->no_switch; pop rcx; lea rbx, [rsp + rdx + SWITCH_BYTES as i32]);
    copy_frames(asm, STACK, RAX);
    emit!(asm; mov rax, [r12]; mov rsp, rbx; mov [r15 + EXIT_SP], rsp; pop r11; jmp r11);

    emit!(asm; ->no_switch:; pop rax; mov rsi, rbx; mov rdx, r12; mov rcx, r13);
    let reenter = asm.offset().0;
    emit!(asm; mov r8, rbp);

    call_guest(asm, helpers.reenter);

    // Drops frames up to one that has a handler, or to the entry, and returns the failure there.
    emit!(asm; ->unwind:; mov [r15 + EXIT_SP], rsp; push rax);
    call(asm, helpers.find_handler);
    emit!(asm; mov rsp, rax; mov eax, FAILED; ret);

    let preserving = asm.offset().0;
    save_registers(asm);
    emit!(asm
        ; mov rdi, [r15 + MACHINE]
        ; mov rsi, [rsp + SAVED_BYTES as i32 + 16]
        ; mov rdx, [rsp + SAVED_BYTES as i32 + 8]
        ; call r11
        ; mov r11, rax
    );
    restore_registers(asm);
    emit!(asm; ret 16);

    let poll = asm.offset().0;
    emit!(asm; mov [r15 + EXIT_SP], rsp);
    save_registers(asm);
    call(asm, helpers.poll);
    emit!(asm; test al, al; jz ->leave);
    restore_registers(asm);
    emit!(asm; ret);

    // The compiled frame is dropped. If the interpreter had entered it, that interpreter goes on
    // with the rebuilt frames; a compiled caller waits for a new one, which gets the depth left that the
    // dropped frame had in its top word.
    let deoptimize = asm.offset().0;
    emit!(asm; mov [r15 + EXIT_SP], rsp);
    save_registers(asm);
    emit!(asm; ->leave:);
    call(asm, helpers.deoptimize);
    emit!(asm
        ; mov rsp, [r15 + EXIT_SP]
        ; mov rsi, rax
        ; mov rdx, [rsp - 8]
        ; lea rax, [->entry_return]
        ; cmp rax, [rsp]
        ; jne >nested
        ; mov eax, Word::RESUME.bits() as i32
        ; ret
        ; nested:
    );
    call_guest(asm, helpers.resume);

    Stubs {
        bytes: assembler.finalize().expect("every label is defined"),
        enter,
        entry_return,
        interpret,
        thaw,
        table: [deoptimize, poll, preserving, reenter, call_with_count, resume, suspend],
    }
}
