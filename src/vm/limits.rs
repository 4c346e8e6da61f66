//! How much native stack and call depth is left.

use super::Machine;
use super::activations::StackMark;
use crate::arena::{StackBounds, on_new_segment, stack_pointer};
use crate::diagnostics::{Error, Limit};
use crate::heap::Word;

/// Every Rust function that a guest calls has this much stack.
const HOST_STACK_BYTES: usize = 512 << 10;
/// No guest call begins in this much of a stack. The rest of it is for the runtime's own frames.
const RESERVED_STACK_BYTES: usize = HOST_STACK_BYTES + (64 << 10);
/// Machine code stops this much earlier, so that the interpreter has room to take over.
const HANDOVER_STACK_BYTES: usize = 48 << 10;
/// More than the largest compiled frame, so that code which is entered can make progress.
const ENTRY_STACK_BYTES: usize = 20 << 10;
/// A call from the host moves to a new segment if its stack would leave the guest less than this.
const MIN_GUEST_STACK_BYTES: usize = 128 << 10;
const MAX_SEGMENT_BYTES: usize = 8 << 20;
/// What moving to another segment takes from the guest's share, so that it cannot do so without end.
const SEGMENT_TOLL_BYTES: usize = 4 << 10;

/// Machine code gets a new segment once the interpreter has stood in for it in this many calls, or in this many
/// turns of loops. That pays for the mapping.
const REFUSALS_PER_SEGMENT: [u32; 2] = [1000, 20_000];
const CODE_SEGMENT_BYTES: usize = 32 << 20;

/// What the interceptor of a stack overflow may use beyond the limits.
const SPARE_DEPTH: usize = 200;
const SPARE_STACK_BYTES: usize = 256 << 10;

/// The native stack that the guest runs on.
#[derive(Clone, Copy, Default)]
pub(super) struct NativeStack {
    /// Empty if the host called on a stack that is unknown or too small.
    whole: StackBounds,
    /// No guest call begins below this address.
    end: usize,
    /// The lowest address at which machine code is entered, and how many there are from it on.
    for_code: (usize, usize),
    /// The stack pointer and the stack that the host last called on. That is empty if it is unknown.
    bound_to: (usize, StackBounds),
    /// How much the guest has left if a Rust function calls back on another stack.
    left_for_callback: usize,
    /// What the guest's share of native stack has beyond this one.
    unused_share: usize,
    /// How often machine code was not entered for want of stack, by [`Entrance`], since it last got a segment.
    refusals: [u32; 2],
    /// Whether this is the spare stack.
    is_spare: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Entrance {
    Call,
    Loop,
}

#[derive(Clone, Copy)]
pub(super) enum CodeStack {
    Present,
    /// A new one, which takes this much of the guest's share.
    Segment(usize),
}

impl Machine {
    /// Sets the stack limits for the current thread. The host's outermost call does this first.
    #[inline]
    pub(crate) fn bind_to_thread(&mut self) {
        let here = stack_pointer();
        let stack = StackBounds::of_thread();
        let (bound_here, bound) = self.native_stack.bound_to;
        if here != bound_here || stack.low != bound.low || stack.high != bound.high {
            self.bind_anew(here);
        }
    }

    #[cold]
    fn bind_anew(&mut self, here: usize) {
        let stack = StackBounds::around(here);
        let bound_to = (here, stack.unwrap_or_default());
        if bound_to == self.native_stack.bound_to {
            return;
        }
        // Native frames are memory too, so a small heap limit gets a small share of a large stack.
        let share = (self.world.heap.max_bytes() / 8).max(1 << 20);
        let roomy =
            stack.filter(|it| here - it.low >= RESERVED_STACK_BYTES + MIN_GUEST_STACK_BYTES);
        let whole = roomy.unwrap_or_default();
        let end = (whole.low + RESERVED_STACK_BYTES).max(here.saturating_sub(share));

        self.use_native_stack(NativeStack {
            whole,
            end,
            bound_to,
            left_for_callback: share,
            unused_share: share.saturating_sub(here.saturating_sub(end)),
            ..NativeStack::default()
        });
    }

    fn use_native_stack(&mut self, stack: NativeStack) {
        let lowest = stack.end + HANDOVER_STACK_BYTES + ENTRY_STACK_BYTES;
        let for_code = (lowest, stack.whole.high.saturating_sub(lowest));
        self.native_stack = NativeStack { for_code, ..stack };
        self.world.heap.control.set_stack_floor(stack.end + HANDOVER_STACK_BYTES);
    }

    /// Whether a guest call can begin here.
    #[inline]
    pub(super) fn has_native_stack(&self) -> bool {
        (self.native_stack.end..self.native_stack.whole.high).contains(&stack_pointer())
    }

    /// Makes a call that cannot begin here, on a new segment unless the guest has used up its share.
    #[cold]
    #[inline(never)]
    pub(super) fn on_other_stack(&mut self, call: impl FnOnce(&mut Self) -> Word) -> Word {
        let before = self.native_stack;
        let share =
            before.left_for_callback.min(MAX_SEGMENT_BYTES).saturating_sub(SEGMENT_TOLL_BYTES);
        if before.whole.contains(stack_pointer()) || share < ENTRY_STACK_BYTES {
            return self.overflow();
        }
        let bytes = RESERVED_STACK_BYTES + share;
        if let Err(shortage) = self.world.heap.ask_system(bytes) {
            return self.world.fail(self.world.out_of_memory(shortage));
        }
        self.on_segment(share, before.is_spare, call)
    }

    /// Runs `work` on a new segment, which takes this much of the guest's share.
    fn on_segment<R>(
        &mut self,
        share: usize,
        is_spare: bool,
        work: impl FnOnce(&mut Self) -> R,
    ) -> R {
        let before = self.native_stack;
        let unused_share = if is_spare { 0 } else { before.unused_share.saturating_sub(share) };
        let result = on_new_segment(RESERVED_STACK_BYTES + share, |whole| {
            let end = whole.low + RESERVED_STACK_BYTES;
            let stack =
                NativeStack { whole, end, unused_share, is_spare, ..NativeStack::default() };
            self.use_native_stack(stack);
            work(self)
        });
        self.use_native_stack(before);
        result
    }

    /// Where machine code can be entered. Where it cannot, the interpreter goes on.
    #[inline]
    pub(super) fn stack_for_code(&mut self, entrance: Entrance) -> Option<CodeStack> {
        if self.has_stack_for_machine_code() {
            Some(CodeStack::Present)
        } else {
            self.due_segment(entrance)
        }
    }

    #[cold]
    fn due_segment(&mut self, entrance: Entrance) -> Option<CodeStack> {
        let stack = &mut self.native_stack;
        let refusals = &mut stack.refusals[entrance as usize];
        *refusals = (*refusals + 1) % REFUSALS_PER_SEGMENT[entrance as usize];
        let share = stack.unused_share.min(CODE_SEGMENT_BYTES);
        let is_due = *refusals == 0 && share >= MIN_GUEST_STACK_BYTES;
        let is_granted = is_due && self.world.heap.ask_system(RESERVED_STACK_BYTES + share).is_ok();
        is_granted.then_some(CodeStack::Segment(share))
    }

    #[inline]
    pub(super) fn enter_on(
        &mut self,
        stack: CodeStack,
        enter: impl FnOnce(&mut Self) -> Word,
    ) -> Word {
        match stack {
            CodeStack::Present => enter(self),
            CodeStack::Segment(share) => self.on_segment(share, false, enter),
        }
    }

    /// Runs a Rust function that may call back, perhaps on another stack.
    #[inline]
    pub(super) fn with_callbacks<R>(&mut self, work: impl FnOnce(&mut Self) -> R) -> R {
        let left = stack_pointer().saturating_sub(self.native_stack.end);
        let before = std::mem::replace(&mut self.native_stack.left_for_callback, left);
        self.callbacks += 1;
        let result = work(self);
        self.callbacks -= 1;
        self.native_stack.left_for_callback = before;
        result
    }

    /// Runs `work` with a little more depth and native stack than the limits allow, unless it has that already.
    #[cold]
    pub(super) fn with_spare_stack<R>(&mut self, work: impl FnOnce(&mut Self) -> R) -> R {
        let (before, bytes) = (self.native_stack, RESERVED_STACK_BYTES + SPARE_STACK_BYTES);
        if before.is_spare || self.world.heap.ask_system(bytes).is_err() {
            return work(self);
        }
        self.stack.max_frames += SPARE_DEPTH;
        let result = self.on_segment(SPARE_STACK_BYTES, true, work);
        self.stack.max_frames -= SPARE_DEPTH;
        result
    }

    /// The lowest address of the native stack that the newest guest frames are on.
    pub(crate) fn native_stack_start(&self) -> usize {
        self.native_stack.whole.low
    }

    #[cold]
    pub(super) fn overflow(&mut self) -> Word {
        self.world.fail(Error::limit(Limit::CallDepth, "Stack overflow"))
    }

    /// How many more activations the depth limit allows.
    #[inline]
    pub(crate) fn depth_left(&self) -> usize {
        self.stack.max_frames - self.stack.frames.len()
    }

    /// Runs `work` above compiled frames, after which the depth limit allows this many more activations.
    /// The interpreter's frames from `floor` on are among those.
    #[inline]
    pub(crate) fn with_depth_left(
        &mut self,
        floor: usize,
        depth_left: usize,
        work: impl FnOnce(&mut Self) -> Word,
    ) -> Word {
        self.exits.push(StackMark { frames: floor, ..self.stack_mark() });
        let before = std::mem::replace(&mut self.stack.max_frames, floor + depth_left);
        let result = work(self);
        self.exits.pop();
        self.stack.max_frames = before;
        result
    }

    /// Once the native stack is used up, the interpreter makes calls on its own stack.
    #[inline]
    pub(super) fn has_stack_for_machine_code(&self) -> bool {
        let (lowest, count) = self.native_stack.for_code;
        stack_pointer().wrapping_sub(lowest) < count
    }

    /// Whether a compiled target can be entered with no safepoint first.
    #[inline]
    pub(super) fn can_enter_machine_code(&self) -> bool {
        self.has_stack_for_machine_code()
            && self.depth_left() > 0
            && !self.world.heap.control.has_requests()
    }
}
