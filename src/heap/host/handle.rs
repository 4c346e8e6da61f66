//! Values that the host keeps.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use crate::heap::{Control, Heap, Kind, Tracer, Word, flag};

/// A guest value that stays alive for as long as the host holds this.
///
/// A handle is cheap to clone and can be kept anywhere. Using it with an engine other than its
/// own is an error. Null, booleans and small numbers belong to every engine.
///
/// ```
/// use tuber::{Engine, Kind, ToGuest};
///
/// let mut engine = Engine::default();
/// let primes = engine.scope(|cx| vec![2, 3, 5].into_guest(cx).map(|array| cx.keep(array)))?;
/// engine.collect_garbage();
/// assert_eq!(primes.kind(), Kind::Object);
/// assert_eq!(engine.scope(|cx| cx.convert::<Vec<u8>>(cx.value(&primes)?))?, [2, 3, 5]);
/// # Ok::<(), tuber::Error>(())
/// ```
#[derive(Clone)]
pub struct Handle(Held);

#[derive(Clone)]
enum Held {
    Immediate(Word),
    Rooted(Arc<Root>),
}

struct Root {
    /// Read and written only by the owning engine.
    word: AtomicU64,
    kind: Kind,
    owner: Arc<Control>,
    /// During a full collection, how many references to it are in the heap's own values and in [`HeldRoot`]s.
    inner_count: AtomicUsize,
}

impl Root {
    #[inline]
    fn word(&self) -> Word {
        // SAFETY: a root holds a valid word, since each collection traces it or clears it.
        unsafe { Word::from_bits(self.word.load(Relaxed)) }
    }
}

/// A handle in a value that the heap owns, during a full collection.
pub(super) struct HeldRoot(Arc<Root>);

impl HeldRoot {
    pub(super) fn trace(&self, tracer: &mut Tracer<'_>) {
        tracer.visit(self.0.word());
    }

    /// A value may have shown a handle that is not its own, so one whose value has died becomes null.
    pub(super) fn release(self) {
        self.0.inner_count.store(0, Relaxed);
        if self.0.word().as_cell().is_some_and(|cell| !cell.has(flag::MARKED)) {
            self.0.word.store(Word::NULL.bits(), Relaxed);
        }
    }
}

impl Handle {
    /// The null value.
    pub const NULL: Self = Self(Held::Immediate(Word::NULL));

    /// The value's kind when the handle was made.
    pub fn kind(&self) -> Kind {
        match &self.0 {
            Held::Immediate(word) => word.kind(),
            Held::Rooted(root) => root.kind,
        }
    }

    /// The value, if it is a [`Kind::Int`].
    pub fn as_int(&self) -> Option<i64> {
        self.immediate()?.as_int()
    }

    /// The value, if it is a boolean.
    pub fn as_bool(&self) -> Option<bool> {
        self.immediate()?.as_bool()
    }

    fn immediate(&self) -> Option<Word> {
        match self.0 {
            Held::Immediate(word) => Some(word),
            Held::Rooted(_) => None,
        }
    }
}

impl From<i32> for Handle {
    fn from(value: i32) -> Self {
        Self(Held::Immediate(Word::small(value)))
    }
}

impl From<bool> for Handle {
    fn from(value: bool) -> Self {
        Self(Held::Immediate(Word::bool(value)))
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.immediate() {
            Some(word) => word.fmt(f),
            None => write!(f, "<{:?}>", self.kind()),
        }
    }
}

/// The roots behind handles. One that only this list holds has been dropped by the host.
#[derive(Default)]
pub(in crate::heap) struct Handles {
    new: Vec<Arc<Root>>,
    old: Vec<Arc<Root>>,
}

impl Handles {
    /// Whether the host has dropped a handle that the latest collection traced.
    pub(in crate::heap) fn has_dropped_old(&self) -> bool {
        self.old.iter().any(|root| Arc::strong_count(root) == 1)
    }

    pub(super) fn forget_inner_counts(&self) {
        self.new.iter().chain(&self.old).for_each(|root| root.inner_count.store(0, Relaxed));
    }

    pub(in crate::heap) fn trace(&mut self, is_full: bool, tracer: &mut Tracer<'_>) {
        for roots in [&mut self.new].into_iter().chain(is_full.then_some(&mut self.old)) {
            roots.retain(|root| Arc::strong_count(root) > 1);
            for root in roots {
                if !is_full || Arc::strong_count(root) > 1 + root.inner_count.load(Relaxed) {
                    root.word.store(tracer.visit(root.word()).bits(), Relaxed);
                }
            }
        }
        if !is_full {
            for root in self.new.drain(..) {
                add_root(&mut self.old, root);
            }
        }
    }
}

/// Adds a root. Before the list grows it forgets the dropped ones, since a host may make any
/// number of handles without causing a collection that would.
fn add_root(roots: &mut Vec<Arc<Root>>, root: Arc<Root>) {
    if roots.len() == roots.capacity() {
        roots.retain(|root| Arc::strong_count(root) > 1);
        roots.reserve(roots.len());
    }
    roots.push(root);
}

impl Heap {
    /// Whether `owner` is this heap's control block, which stands for its engine.
    #[inline]
    pub(crate) fn is(&self, owner: &Arc<Control>) -> bool {
        Arc::ptr_eq(owner, &self.control)
    }

    #[inline]
    pub(crate) fn keep(&mut self, word: Word) -> Handle {
        if !word.is_pointer() {
            return Handle(Held::Immediate(word));
        }
        let owner = Arc::clone(&self.control);
        let (kind, word) = (word.kind(), AtomicU64::new(word.bits()));
        let root = Arc::new(Root { word, kind, owner, inner_count: AtomicUsize::new(0) });
        add_root(&mut self.handles.new, Arc::clone(&root));
        Handle(Held::Rooted(root))
    }

    /// The handle's value, or `None` if it belongs to another engine.
    #[inline]
    pub(crate) fn open(&self, handle: &Handle) -> Option<Word> {
        match &handle.0 {
            Held::Immediate(word) => Some(*word),
            Held::Rooted(root) => self.is(&root.owner).then(|| root.word()),
        }
    }

    /// `is_new` tells that this handle has not been counted yet.
    pub(super) fn hold(&self, handle: &Handle, is_new: bool) -> Option<HeldRoot> {
        let Held::Rooted(root) = &handle.0 else { return None };
        self.is(&root.owner).then(|| {
            root.inner_count.fetch_add(1 + usize::from(is_new), Relaxed);
            HeldRoot(Arc::clone(root))
        })
    }
}
