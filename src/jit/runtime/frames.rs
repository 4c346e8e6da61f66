//! Walks the compiled frames on the native stack, and reads their values.
//!
//! A frame is named by the place of the return address that leads into it. Its slots lie just
//! above that, and the registers that a stub saved just below. That layout, and the exits that
//! the allocator recorded, are what the unsafe code here relies on.

use super::CodeSpace;
use crate::vm::{Activation, RunEnd, Storage, TAIL_CALLED};
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;

use smallvec::SmallVec;

use super::{Code, Runtime};
use crate::arena::Id;
use crate::heap::{Control, Heap, Tracer, Word};
use crate::jit::cpu::SAVED_BYTES;
use crate::jit::exit::{Exit, Removed, Source};
use crate::jit::ir::{Literal, UNBOXED};
use crate::jit::linkage::EntryRecord;

const RECENT_RETURNS: usize = 128;

pub(super) struct Frame {
    pub(super) address: usize,
    at: Rc<Return>,
}

/// A return address, with what a walk needs of its code and its exit at hand.
pub(super) struct Return {
    target: usize,
    /// Code that something holds in this way is not freed.
    pub(super) code: Rc<Code>,
    exit: usize,
    pub(super) frame_bytes: usize,
    /// How many activations the frame has.
    pub(super) depth: usize,
    pub(super) checked_depth: usize,
    /// Of its code, when it was looked up. Each eviction forgets the recent ones.
    pub(super) is_valid: bool,
}

impl std::ops::Deref for Frame {
    type Target = Return;

    #[inline]
    fn deref(&self) -> &Return {
        &self.at
    }
}

pub(super) enum Walked {
    Frame(Frame),
    /// Where Rust entered.
    Entry {
        address: usize,
        end: RunEnd,
    },
}

impl Walked {
    pub(super) fn frame(self) -> Option<Frame> {
        if let Self::Frame(frame) = self { Some(frame) } else { None }
    }
}

fn place<T>(address: usize) -> *mut T {
    std::ptr::with_exposed_provenance_mut(address)
}

impl CodeSpace {
    /// For a place that holds a return address, by `exit_sp` or by the size of the frame before: whether
    /// that leads to Rust.
    pub(super) fn is_entry(&self, address: usize) -> bool {
        // SAFETY: see above.
        unsafe { place::<usize>(address).read() == self.entry_return }
    }

    /// What the entry stub recorded, if such a place leads to Rust.
    #[inline]
    pub(super) fn end_of_run(&self, address: usize) -> Option<RunEnd> {
        // SAFETY: the entry stub pushed its record just before it called.
        let record =
            self.is_entry(address).then(|| unsafe { place::<EntryRecord>(address + 8).read() })?;
        Some(RunEnd { interpreted: record.interpreted_frames, next: record.previous_exit_sp })
    }
}

impl Runtime {
    /// Newest first.
    pub(super) fn frames(&self, control: &Control) -> impl Iterator<Item = Walked> {
        self.frames_from(control.exit_sp.load(Relaxed))
    }

    /// The same from a place where a run starts.
    pub(super) fn frames_from(&self, mut address: usize) -> impl Iterator<Item = Walked> {
        std::iter::from_fn(move || {
            let space = self.space().filter(|_| address != 0)?;
            if let Some(end) = space.end_of_run(address) {
                return Some(Walked::Entry {
                    address: std::mem::replace(&mut address, end.next),
                    end,
                });
            }
            let frame = self.frame_at(address);
            address = frame.caller_address();
            Some(Walked::Frame(frame))
        })
    }

    /// The frame that a walk has found at `address`, with no guest code run since.
    #[inline]
    pub(super) fn frame_at(&self, address: usize) -> Frame {
        // SAFETY: a return address into compiled code is there.
        let target = unsafe { place::<usize>(address).read() };
        let index = (target ^ target >> 8) % RECENT_RETURNS;
        let recent = self
            .recent_returns
            .borrow()
            .get(index)
            .and_then(|it| it.clone().filter(|it| it.target == target));
        Frame { address, at: recent.unwrap_or_else(|| self.look_up_return(target, index)) }
    }

    #[cold]
    fn look_up_return(&self, target: usize, index: usize) -> Rc<Return> {
        let code = self.codes.borrow().range(..target).next_back().map(|it| Rc::clone(it.1));
        let code = code.expect("code with a frame is not freed");
        let found = code
            .returns
            .binary_search_by_key(&(target - code.compiled.address), |it| it.0 as usize);
        let exit = code.returns[found.expect("every return address is recorded")].1 as usize;
        let mut recent = self.recent_returns.borrow_mut();
        recent.resize(RECENT_RETURNS, None);
        let depth = code.exits.get(exit).frame.depth;
        let (frame_bytes, checked_depth) = (code.frame_bytes, code.checked_depth.into());
        let is_valid = code.compiled.is_valid.get();
        let found = Return { target, code, exit, frame_bytes, depth, checked_depth, is_valid };
        Rc::clone(recent[index].insert(Rc::new(found)))
    }
}

impl Frame {
    #[inline]
    pub(super) fn exit(&self) -> &Exit {
        self.code.exits.get(self.exit)
    }

    #[inline]
    pub(super) fn caller_address(&self) -> usize {
        self.address + 8 + self.frame_bytes
    }

    /// Its top word: the depth that was left when it was entered, and whether that was by a tail call.
    pub(super) fn depth_word(&self) -> *mut usize {
        place(self.caller_address() - 8)
    }

    /// Its activations, innermost first.
    pub(super) fn activations(&self) -> impl Iterator<Item = Activation> {
        // SAFETY: every frame has this word.
        let was_jumped_to = unsafe { self.depth_word().read() } & TAIL_CALLED != 0;
        self.exit().frame.chain().enumerate().map(move |(depth, it)| Activation {
            body: self.code.body_of(it),
            pc: it.pc,
            storage: Storage::Compiled { address: self.address, depth },
            is_tail_called: it.is_tail_called || it.caller.is_none() && was_jumped_to,
        })
    }

    /// Makes a frame that waits for a call take that call's exit.
    pub(super) fn leave_on_return(&self) {
        let exit = self.code.compiled.address + self.code.exit_offsets[self.exit] as usize;
        // SAFETY: the frame's return address is there, and the exit expects the same stack.
        unsafe { place::<usize>(self.address).write(exit) }
    }

    /// Where a register or slot is. Only an exit whose stub saves registers names one.
    fn place_of(&self, source: Source) -> *mut u64 {
        place(match source {
            Source::Register(it) | Source::FloatRegister(it) | Source::Int64Register(it) => {
                self.address - SAVED_BYTES + usize::from(it) * 8
            }
            Source::Slot(it) | Source::FloatSlot(it) | Source::Int64Slot(it) => {
                self.address + 8 + usize::from(it) * 8
            }
            _ => unreachable!("{source:?} is not on the stack"),
        })
    }

    /// The word in a register or slot that the exit knows to hold one.
    pub(super) fn word(&self, source: Source) -> Word {
        // SAFETY: see the module's comment.
        unsafe { Word::from_bits(self.place_of(source).read()) }
    }

    pub(super) fn trace(&self, tracer: &mut Tracer<'_>) {
        tracer.note_frame();
        for &root in &self.exit().roots {
            // SAFETY: see the module's comment.
            tracer.word(unsafe { &mut *self.place_of(root).cast() });
        }
    }

    /// The values of the frame state, with numbers boxed and removed cells built.
    pub(super) fn values(&self, heap: &mut Heap) -> SmallVec<[Word; 32]> {
        let exit = self.exit();
        let make = |removed: &Removed| match removed {
            Removed::Cell(header, words) => {
                // SAFETY: each cell is filled below, and allocating never collects.
                unsafe { heap.blank_cell(*header, 1 + words.len()) }.word()
            }
            Removed::HostText(parts) => {
                let [address, length] = [0, 1].map(|index| self.value(heap, parts[index], &[]));
                // SAFETY: escape analysis copies such a text before the stamp can change, and this state
                // has kept it alive.
                heap.string(unsafe { crate::heap::host_text(address, length) })
            }
            Removed::Number(parts) => match self.value(heap, parts[0], &[]) {
                UNBOXED => self.value(heap, parts[1], &[]),
                tag => tag,
            },
            Removed::Int(operation, parts) => {
                let ints =
                    parts.iter().map(|&it| self.value(heap, it, &[]).as_int64().expect("guarded"));
                let int = ints.reduce(|a, b| operation.apply(a, b).expect("it takes any integers"));
                heap.int(int.expect("it has operands"))
            }
            Removed::Text(parts) => {
                let parts: Vec<_> = parts.iter().map(|&it| self.value(heap, it, &[])).collect();
                heap.join(&parts).ok().expect("the parts were guarded").word()
            }
        };
        let objects: SmallVec<[_; 8]> = exit.objects.iter().map(make).collect();
        for (object, removed) in objects.iter().zip(&exit.objects) {
            if let (Some(cell), Removed::Cell(_, words)) = (object.as_cell(), removed) {
                for (index, &word) in (1..).zip(words) {
                    // SAFETY: the cell is new and was sized for these words.
                    unsafe { cell.initialize(index, self.value(heap, word, &objects)) };
                }
            }
        }
        exit.values.iter().map(|&source| self.value(heap, source, &objects)).collect()
    }

    fn value(&self, heap: &mut Heap, source: Source, objects: &[Word]) -> Word {
        match source {
            Source::Register(_) | Source::Slot(_) => self.word(source),
            Source::FloatRegister(_) | Source::FloatSlot(_) => {
                // SAFETY: see the module's comment.
                heap.float(f64::from_bits(unsafe { self.place_of(source).read() }))
            }
            Source::Int64Register(_) | Source::Int64Slot(_) => {
                // SAFETY: see the module's comment.
                heap.int(unsafe { self.place_of(source).read() } as i64)
            }
            Source::Int64(int) => heap.int(int),
            Source::Constant(Literal::Immediate(word)) => word,
            Source::Constant(Literal::Cell(cell)) => {
                self.code.compiled.retained.cells[cell.index()]
            }
            Source::Float(bits) => heap.float(f64::from_bits(bits)),
            Source::Object(index) => objects[usize::from(index)],
        }
    }
}
