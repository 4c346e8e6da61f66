//! The cell of a coroutine. What its frames are is the virtual machine's business.

use std::cell::Cell;

use crate::heap::{CellRef, Heap, ShapeId, Tracer, Word, layout};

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

/// The frames of a coroutine that is not running.
pub(crate) trait SuspendedFrames {
    fn trace(&mut self, tracer: &mut Tracer<'_>);

    /// About their memory.
    fn bytes(&self) -> usize;
}

pub(crate) struct Coroutine {
    pub(crate) status: Cell<CoroutineStatus>,
    /// The function of a new coroutine, or what a failed one threw.
    value: Cell<Word>,
    frames: Cell<Option<Box<Frames>>>,
    /// The most that its frames have taken, which is what the heap has counted.
    charged_bytes: Cell<usize>,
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

    /// Nothing traces the frames until they are put back.
    #[inline]
    pub(crate) fn take_frames(&self) -> Option<Box<Frames>> {
        self.frames.take()
    }

    /// For frames that have got no value since they were taken.
    #[inline]
    pub(crate) fn put_back_frames(&self, frames: Box<Frames>) {
        self.frames.set(Some(frames));
    }

    pub(in crate::heap) fn trace(&self, tracer: &mut Tracer<'_>) {
        tracer.cell(&self.value);
        if let Some(mut frames) = self.frames.take() {
            frames.trace(tracer);
            self.frames.set(Some(frames));
        }
    }
}

impl Heap {
    pub(crate) fn coroutine(&mut self, function: Word) -> Word {
        let coroutine = Coroutine {
            status: Cell::new(CoroutineStatus::New),
            value: Cell::new(function),
            frames: Cell::new(None),
            charged_bytes: Cell::new(0),
        };
        self.allocate_owner(ShapeId::COROUTINE, coroutine).word()
    }

    pub(crate) fn set_coroutine_value(&mut self, coroutine: CoroutineRef, value: Word) {
        coroutine.value.set(value);
        self.remember_if_old(coroutine.0);
    }

    #[inline(always)]
    pub(crate) fn put_frames(&mut self, coroutine: CoroutineRef, frames: Box<Frames>) {
        let more = frames.bytes().saturating_sub(coroutine.charged_bytes.get());
        self.put_refilled_frames(coroutine, frames);
        if more > 0 {
            coroutine.charged_bytes.update(|bytes| bytes + more);
            self.charge(coroutine.0, more);
        }
    }

    /// The same for frames that take no more memory than when they were taken.
    #[inline]
    pub(crate) fn put_refilled_frames(&mut self, coroutine: CoroutineRef, frames: Box<Frames>) {
        coroutine.frames.set(Some(frames));
        self.remember_if_old(coroutine.0);
    }

    #[inline]
    fn remember_if_old(&mut self, cell: CellRef) {
        if !self.is_young(cell.word()) {
            self.remember(cell);
        }
    }
}
