//! The cell of a coroutine. What its frames are is the virtual machine's business.

use std::cell::{Cell, RefCell};
use std::mem::MaybeUninit;

use crate::heap::{CellRef, Heap, ShapeId, Tracer, Word, flag, layout};

/// Where a coroutine is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CoroutineStatus {
    /// It has not been resumed yet.
    New,
    /// It has yielded.
    Suspended,
    /// It is running, or waits for another that it has resumed.
    Active,
    /// An error has ended it. It keeps its frames, and their cleanups wait until it is closed.
    Failed,
    /// It has returned, or been closed.
    Finished,
}

/// The virtual machine implements this for [`CoroutineRef`], to name a type that the heap cannot import.
pub(crate) trait Suspendable {
    type Frames: SuspendedFrames;
}

type Frames = <CoroutineRef as Suspendable>::Frames;

/// The frames of a coroutine that are not on the stacks.
pub(crate) trait SuspendedFrames: Default {
    fn trace(&mut self, tracer: &mut Tracer<'_>);

    /// About their memory outside the cell.
    fn bytes(&self) -> usize;
}

/// A copy of whole compiled frames, newest first, as they lie on the native stack.
pub(crate) type CompiledFrames = [MaybeUninit<u64>];

/// Knows which words of compiled frames are values.
pub(crate) trait StackMaps {
    fn trace_copy(&self, frames: &mut CompiledFrames, tracer: &mut Tracer<'_>);
}

#[repr(C)]
pub(crate) struct Coroutine {
    /// The code of its status. Machine code reads it.
    status: Cell<Word>,
    /// The function of a new coroutine, or what a failed one threw.
    value: Cell<Word>,
    /// Whoever adds to them must see to [`Heap::note_frames`]. No borrow may last over a safepoint.
    pub(crate) frames: RefCell<Frames>,
    /// The most that its frames have taken, which is what the heap has counted.
    charged_bytes: Cell<usize>,
}

impl CoroutineStatus {
    const ALL: [Self; 5] = [Self::New, Self::Suspended, Self::Active, Self::Failed, Self::Finished];

    /// The small integer that stands for it.
    #[inline]
    pub(crate) fn code(self) -> Word {
        Word::from_length(self as usize)
    }
}

/// Good until the next safepoint.
#[derive(Clone, Copy)]
pub(crate) struct CoroutineRef(CellRef);

impl Word {
    #[inline]
    pub(crate) fn as_coroutine(self) -> Option<CoroutineRef> {
        self.as_cell_of(ShapeId::COROUTINE).map(CoroutineRef)
    }
}

impl std::ops::Deref for CoroutineRef {
    type Target = Coroutine;

    #[inline]
    fn deref(&self) -> &Coroutine {
        // SAFETY: the shape says what the cell holds, and it is never borrowed mutably.
        unsafe { &*self.0.place::<Coroutine>(layout::PAYLOAD) }
    }
}

impl CoroutineRef {
    pub(crate) fn word(self) -> Word {
        self.0.word()
    }
}

impl Coroutine {
    pub(in crate::heap) fn owned_bytes(&self) -> usize {
        self.charged_bytes.get()
    }

    pub(crate) fn value(&self) -> Word {
        self.value.get()
    }

    pub(crate) fn take_value(&self) -> Word {
        self.value.replace(Word::NULL)
    }

    #[inline]
    pub(crate) fn status(&self) -> CoroutineStatus {
        let status = CoroutineStatus::ALL.into_iter().find(|&status| self.is(status));
        status.expect("only a status is stored")
    }

    #[inline]
    pub(crate) fn is(&self, status: CoroutineStatus) -> bool {
        self.status.get() == status.code()
    }

    #[inline]
    pub(crate) fn set_status(&self, status: CoroutineStatus) {
        self.status.set(status.code());
    }

    pub(in crate::heap) fn trace(&self, tracer: &mut Tracer<'_>) {
        tracer.cell(&self.value);
        self.frames.borrow_mut().trace(tracer);
    }
}

impl Heap {
    pub(crate) fn coroutine(&mut self, function: Word) -> Word {
        let coroutine = Coroutine {
            status: Cell::new(CoroutineStatus::New.code()),
            value: Cell::new(function),
            frames: RefCell::default(),
            charged_bytes: Cell::new(0),
        };
        self.allocate_owner(ShapeId::COROUTINE, coroutine).word()
    }

    pub(crate) fn set_coroutine_value(&mut self, coroutine: CoroutineRef, value: Word) {
        coroutine.value.set(value);
        self.remember_coroutine(coroutine);
    }

    /// The write barrier for its frames, which also counts their memory.
    pub(crate) fn note_frames(&mut self, coroutine: CoroutineRef) {
        let more = coroutine.frames.borrow().bytes().saturating_sub(coroutine.charged_bytes.get());
        self.remember_coroutine(coroutine);
        if more > 0 {
            coroutine.charged_bytes.update(|bytes| bytes + more);
            self.charge(coroutine.0, more);
        }
    }

    /// Whether the collector must be told of new values in it.
    #[inline]
    pub(crate) fn needs_barrier(&self, coroutine: CoroutineRef) -> bool {
        !coroutine.0.has(flag::REMEMBERED) && !self.is_young(coroutine.word())
    }

    #[inline]
    fn remember_coroutine(&mut self, coroutine: CoroutineRef) {
        if self.needs_barrier(coroutine) {
            self.remember(coroutine.0);
        }
    }
}
