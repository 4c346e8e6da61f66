//! What the machine does as the guest nears the heap limit.

use super::Machine;
use crate::diagnostics::{Error, ErrorKind, Limit};
use crate::heap::{Shortage, Word};

impl Machine {
    /// Makes room for one more frame, which ends at register `end`. Returns false if it has failed.
    #[cold]
    pub(super) fn grow_stack(&mut self, end: usize) -> bool {
        let heap = &mut self.world.heap;
        if let Err(shortage) = heap.afford(self.stack.bytes_to_grow(end)) {
            self.world.fail(self.shortage_error(shortage));
            return false;
        }
        self.stack.grow(end);
        heap.note_growth();
        true
    }

    /// A stack that has taken most of the memory has overflowed, whichever limit it met first.
    pub(super) fn shortage_error(&self, shortage: Shortage) -> Error {
        if self.stack.bytes() > self.world.heap.tenured_bytes() / 2 {
            return Error::limit(Limit::CallDepth, "Stack overflow");
        }
        self.world.out_of_memory(shortage)
    }

    /// Whether the pending error is one that freeing memory could have avoided.
    pub(crate) fn is_out_of_memory(&self) -> bool {
        self.world.pending.as_ref().is_some_and(|it| it.kind() == ErrorKind::Limit(Limit::Heap))
    }

    /// After the top frame's instruction has failed with no effect: collects and drops the error,
    /// if memory was refused and that may help. Returns whether to run the instruction again.
    #[cold]
    pub(super) fn collect_to_retry(&mut self) -> bool {
        if !self.is_out_of_memory() || !self.world.heap.may_collection_help() {
            return false;
        }
        self.world.pending = None;
        self.collect();
        true
    }

    /// At a safepoint, makes sure that `bytes` more can be kept.
    pub(crate) fn ensure_memory(&mut self, bytes: usize) -> Result<(), Error> {
        let mut admission = self.world.heap.admit_bytes(bytes);
        if admission.is_err() && self.world.heap.may_collection_help() {
            self.collect();
            admission = self.world.heap.admit_bytes(bytes);
        }
        admission.map_err(|shortage| self.world.out_of_memory(shortage))
    }

    /// The error of a call from Rust, whose frames are gone.
    #[cold]
    pub(crate) fn take_failure(&mut self) -> Error {
        let (was_out_of_memory, error) = (self.is_out_of_memory(), self.world.take_error());
        if matches!(error.kind(), ErrorKind::Limit(_)) {
            // A new frame's temporaries are not cleared, so they would keep what filled the heap.
            let top = self.stack.top();
            self.stack.registers[top..].fill(Word::default());
            self.stack.shrink();
        }
        // What the call has left behind decides whether the heap is full for the next one.
        if was_out_of_memory && self.world.heap.known_live_bytes().is_none() {
            self.collect_fully(false);
        }
        error
    }
}
