//! Which native stack is in use, and where it ends.
//!
//! A host may run us on a fiber or on a segment of its own, whose size nobody can tell. So a stack
//! is trusted only if it is the thread's or a segment made here; on any other, work that needs room
//! moves to a new segment.

use std::cell::Cell;

/// What [`with_stack`] leaves at least, and the size of the segments that it makes.
const RED_ZONE_BYTES: usize = 128 << 10;
const SEGMENT_BYTES: usize = 2 << 20;

/// The addresses of one stack, which grows down from `high`.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct StackBounds {
    pub(crate) low: usize,
    pub(crate) high: usize,
}

thread_local! {
    static THREAD: Cell<StackBounds> = const { Cell::new(StackBounds::UNASKED) };
    /// The segment that this thread entered last, while it is mapped.
    static SEGMENT: Cell<Option<StackBounds>> = const { Cell::new(None) };
}

#[inline(always)]
pub(crate) fn stack_pointer() -> usize {
    let marker = std::mem::MaybeUninit::<u8>::uninit();
    (&raw const marker).addr()
}

impl StackBounds {
    const UNASKED: Self = Self { low: 1, high: 0 };

    /// The thread's own, as far as it is known. It is empty until [`Self::around`] has asked, and if the system does not tell.
    #[inline]
    pub(crate) fn of_thread() -> Self {
        THREAD.get()
    }

    #[inline]
    pub(crate) fn contains(self, address: usize) -> bool {
        (self.low..self.high).contains(&address)
    }

    /// The stack that holds `address`, if it is one that can be trusted.
    #[inline]
    pub(crate) fn around(address: usize) -> Option<Self> {
        if THREAD.get().contains(address) { Some(THREAD.get()) } else { Self::search(address) }
    }

    #[cold]
    fn search(address: usize) -> Option<Self> {
        if THREAD.get() == Self::UNASKED {
            THREAD.set(of_this_thread().unwrap_or_default());
        }
        [Some(THREAD.get()), SEGMENT.get()]
            .into_iter()
            .flatten()
            .find(|stack| stack.contains(address))
    }
}

/// Runs `work` on a new stack of this size.
pub(crate) fn on_new_segment<R>(bytes: usize, work: impl FnOnce(StackBounds) -> R) -> R {
    struct Restore(Option<StackBounds>);
    impl Drop for Restore {
        fn drop(&mut self) {
            SEGMENT.set(self.0);
        }
    }
    // Fibers take turns in any order, so only the segment that we return to is sure to be mapped then.
    let _restore = Restore(SEGMENT.get().filter(|segment| segment.contains(stack_pointer())));
    stacker::grow(bytes, || {
        let high = stack_pointer();
        let segment = StackBounds { low: high - stacker::remaining_stack().unwrap_or(0), high };
        SEGMENT.set(Some(segment));
        run_below(segment, work)
    })
}

/// Keeps the frame of `work` apart from the one that measured the segment.
#[inline(never)]
fn run_below<R>(segment: StackBounds, work: impl FnOnce(StackBounds) -> R) -> R {
    work(segment)
}

/// Runs `work` with at least 128 KiB of native stack, on a new segment if need be. A parser calls
/// this at each level of nesting, so that no source can overflow the host's stack.
///
/// On a fiber, the outermost call always takes a new segment, which costs some microseconds.
///
/// ```
/// fn depth(n: u32) -> u32 {
///     if n == 0 { 0 } else { tuber::nodes::with_stack(|| depth(n - 1)) + 1 }
/// }
///
/// assert_eq!(depth(1_000_000), 1_000_000);
/// ```
#[inline]
pub fn with_stack<R>(work: impl FnOnce() -> R) -> R {
    let here = stack_pointer();
    match StackBounds::around(here) {
        Some(stack) if here - stack.low >= RED_ZONE_BYTES => work(),
        _ => on_new_segment(SEGMENT_BYTES, |_| work()),
    }
}

#[cfg(all(any(target_os = "linux", target_os = "android"), not(miri)))]
fn of_this_thread() -> Option<StackBounds> {
    let (mut attributes, mut low, mut size) =
        (std::mem::MaybeUninit::uninit(), std::ptr::null_mut(), 0);
    // SAFETY: the attributes are read and destroyed only once the first call has filled them.
    let is_known = unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) != 0 {
            return None;
        }
        let status = libc::pthread_attr_getstack(attributes.as_ptr(), &mut low, &mut size);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
        status == 0
    };
    is_known.then(|| StackBounds { low: low.addr(), high: low.addr() + size })
}

#[cfg(all(target_vendor = "apple", not(miri)))]
fn of_this_thread() -> Option<StackBounds> {
    // SAFETY: these only read the settings of the thread that is running.
    let (high, size) = unsafe {
        let thread = libc::pthread_self();
        (libc::pthread_get_stackaddr_np(thread).addr(), libc::pthread_get_stacksize_np(thread))
    };
    Some(StackBounds { low: high - size, high })
}

/// Only the low end is known here. The high end is taken to be a little above the first caller.
#[cfg(any(miri, not(any(target_os = "linux", target_os = "android", target_vendor = "apple"))))]
fn of_this_thread() -> Option<StackBounds> {
    let here = stack_pointer();
    let low = here.checked_sub(stacker::remaining_stack()?)?;
    Some(StackBounds { low, high: here.saturating_add(RED_ZONE_BYTES) })
}
