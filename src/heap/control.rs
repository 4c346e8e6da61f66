//! The block of engine state that machine code and other threads reach.

use std::sync::Mutex;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicI64, AtomicU32, AtomicU64, AtomicUsize};
use std::task::Waker;

/// Why the guest should stop at its next safepoint.
#[derive(Clone, Copy)]
pub(crate) enum Request {
    Collect = 1,
    Interrupt = 2,
    /// Never withdrawn, so that every safepoint is counted.
    Stress = 4,
    /// A collection has done what a guest can see: queued finalizers, or cleared weak entries. Machine
    /// code may have hoisted loads across its poll, so only the interpreter withdraws this.
    Finalize = 8,
    /// A field that machine code takes for constant has been overwritten, or the guest has begun to see what dies.
    Invalidate = 16,
    /// A step of an incremental collection is due.
    Step = 32,
    /// An asynchronous call has had its time slice. Only the interpreter withdraws this.
    Pause = 64,
    /// A compilation has ended on another thread.
    Install = 128,
    /// The sampler has read marks that wait for a stack.
    Sample = 256,
}

/// Machine code keeps this block's address in a register. Other threads only request and
/// interrupt; the other fields are atomic so that the block can be shared, and are used relaxed.
#[derive(Default)]
#[repr(C, align(64))]
pub(crate) struct Control {
    /// Prologues and back edges stop if the stack pointer is below this. It is `stack_floor`,
    /// or `usize::MAX` while a request is pending.
    pub(crate) limit: AtomicUsize,
    pub(crate) nursery_top: AtomicUsize,
    /// Where inline allocation must stop. Zero under stress, so that every allocation is counted.
    pub(crate) nursery_end: AtomicUsize,
    /// The addresses whose stores the write barrier lists: the nursery's, or all while marking.
    pub(crate) watched_start: AtomicUsize,
    pub(crate) watched_size: AtomicUsize,
    /// The word of [`Heap::stamp`](super::Heap::stamp).
    pub(crate) stamp: AtomicI64,
    /// What is left of the call's fuel.
    pub(crate) fuel: AtomicI64,
    /// Where the newest compiled frame's return address lies, or zero if there is no such frame.
    pub(crate) exit_sp: AtomicUsize,
    /// Not zero if the running coroutine may have a compiled or frozen activation that forbids yields. Machine code
    /// sets it where such an activation makes a call.
    pub(crate) may_forbid_yields: AtomicUsize,
    /// The machine that entered compiled code, for calls back into Rust.
    pub(crate) machine: AtomicUsize,
    /// A buffer for the arguments of a compiled call that do not fit in registers.
    pub(crate) arguments: AtomicUsize,
    /// Where machine code finds the stubs that it calls.
    pub(crate) stubs: [AtomicUsize; Self::STUBS],
    /// `Word::FLOAT_EXCESS`, kept in memory because no instruction can add so wide a constant.
    pub(crate) float_excess: AtomicU64,
    /// The address of something that looks like the box of an integer.
    pub(crate) any_wide_int: AtomicUsize,
    /// Odd, and random for each engine.
    pub(crate) sparse_seed: AtomicU64,
    /// The address of the cache of fields, and its length less one.
    pub(crate) cached_fields: AtomicUsize,
    pub(crate) cached_field_mask: AtomicUsize,
    /// The address of the filters of shapes' names.
    pub(crate) name_filters: AtomicUsize,
    /// The address of the lists of shapes' keys, or zero if there are none.
    pub(crate) key_lists: AtomicUsize,
    /// Under guard stress, the guard that counts this down to zero fails.
    pub(crate) guards_left: AtomicU32,
    /// The work done since the meter was last read, if there is a meter.
    pub(crate) work: AtomicUsize,
    /// What the guest is doing, for the sampler's thread, and what holds while that is zero. Each is a
    /// `world::sampling::Mark`.
    pub(crate) mark: AtomicU64,
    pub(crate) outer_mark: AtomicU64,
    /// The number of the host's latest call that runs a guest, and of the latest that is to be stopped.
    pub(crate) call: AtomicU64,
    pub(crate) interrupted_call: AtomicU64,
    /// Of the asynchronous call that is waiting.
    pub(crate) waker: Mutex<Option<Waker>>,
    stack_floor: AtomicUsize,
    requests: AtomicU32,
}

impl Control {
    pub(crate) const STUBS: usize = 7;
    /// For the hash of sparse keys: a prime near 2^32 divided by the golden ratio. It is
    /// sign-extended, as x86 does with an immediate operand.
    pub(crate) const SPARSE_MULTIPLIER: i32 = 0x9e37_79b1_u32.cast_signed();

    pub(crate) fn request(&self, request: Request) {
        self.requests.fetch_or(request as u32, SeqCst);
        self.limit.store(usize::MAX, SeqCst);
    }

    #[inline]
    pub(crate) fn has_requests(&self) -> bool {
        self.limit.load(Relaxed) == usize::MAX
    }

    #[inline]
    pub(crate) fn is_requested(&self, request: Request) -> bool {
        self.requests.load(SeqCst) & request as u32 != 0
    }

    /// Whether a request is pending that only the interpreter serves, so that machine code must leave.
    #[inline]
    pub(crate) fn needs_interpreter(&self) -> bool {
        self.requests.load(SeqCst) & (Request::Finalize as u32 | Request::Pause as u32) != 0
    }

    pub(crate) fn is_call_interrupted(&self) -> bool {
        self.interrupted_call.load(SeqCst) == self.call.load(Relaxed)
    }

    /// Withdraws a request, and says whether it had been made.
    pub(crate) fn take(&self, request: Request) -> bool {
        let was_made = self.requests.fetch_and(!(request as u32), SeqCst) & request as u32 != 0;
        self.reset_limit();
        was_made
    }

    /// A request that was taken while another thread was still making it leaves the limit raised.
    pub(crate) fn settle(&self) {
        if self.requests.load(SeqCst) == 0 && self.has_requests() {
            self.reset_limit();
        }
    }

    #[inline]
    pub(crate) fn stack_floor(&self) -> usize {
        self.stack_floor.load(Relaxed)
    }

    #[inline]
    pub(crate) fn set_stack_floor(&self, floor: usize) {
        if floor != self.stack_floor() {
            self.stack_floor.store(floor, Relaxed);
            self.reset_limit();
        }
    }

    fn reset_limit(&self) {
        // In this order, a request that races with us is seen here or raises the limit after us.
        self.limit.store(self.stack_floor(), SeqCst);
        if self.requests.load(SeqCst) != 0 {
            self.limit.store(usize::MAX, SeqCst);
        }
    }
}
