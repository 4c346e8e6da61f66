//! Call targets.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use super::{Assumption, Body, Compiled};
use crate::arena::Pinned;
use crate::bytecode::{Pc, Routine};
use crate::heap::CodeRef;
use crate::nodes::Callee;

/// One root, made runnable in one engine.
#[repr(C)]
pub(crate) struct Target {
    pub(crate) callee: Callee,
    /// Made at the first call.
    pub(crate) body: Cell<Option<Pinned<Body>>>,
    /// How often the interpreter has been entered with it.
    pub(crate) calls: Cell<u64>,
    /// Those calls, and the turns of its loops in the interpreter.
    pub(crate) heat: Cell<u64>,
    /// From this heat on, a call takes the slow path, which makes the body, compiles, and enters
    /// machine code.
    pub(crate) next_check: Cell<u64>,
    /// The counts below which it is not compiled, since it lost its code.
    pub(crate) reprofile_until: Cell<(u64, u64)>,
    pub(crate) routine: Arc<Routine>,
    code: RefCell<Option<Rc<Compiled>>>,
    pub(crate) is_compiled: Cell<bool>,
    pub(crate) cannot_be_compiled: Cell<bool>,
    /// How often its code, or that of its loops, was thrown away.
    pub(crate) invalidations: Cell<u32>,
    /// That a function which has this target keeps it.
    pub(crate) binding: Assumption,
    failed_speculations: RefCell<Vec<Speculation>>,
    pub(super) is_marked: Cell<bool>,
}

/// A bet of the compiler's that the interpreter's profile cannot correct. The address of the body
/// only tells speculations apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Speculation {
    /// That this instruction's guards can be checked before its loop.
    Hoisting(usize, Pc),
    /// That a variable enters this loop with the kind that it has inside.
    LoopKinds(usize, Pc),
}

impl Target {
    pub(super) fn new(routine: Arc<Routine>, entry: usize) -> Self {
        let root = routine.root.clone();
        Self {
            callee: Callee { entry: Cell::new(entry), parameters: root.0.parameters.into(), root },
            body: Cell::new(None),
            calls: Cell::new(0),
            heat: Cell::new(0),
            next_check: Cell::new(0),
            reprofile_until: Cell::new((0, 0)),
            routine,
            code: RefCell::default(),
            is_compiled: Cell::new(false),
            cannot_be_compiled: Cell::new(false),
            invalidations: Cell::new(0),
            binding: Assumption::default(),
            failed_speculations: RefCell::default(),
            is_marked: Cell::new(false),
        }
    }

    #[inline]
    pub(crate) fn of(code: CodeRef) -> Pinned<Self> {
        // SAFETY: a `CodeRef` is made only by `Pinned::<Target>::code`, and whatever holds one
        // traces it.
        unsafe { Pinned::from_address(code.0) }
    }

    pub(crate) fn compiled(&self) -> Option<Rc<Compiled>> {
        self.code.borrow().clone()
    }

    pub(crate) fn install(&self, code: Rc<Compiled>) {
        self.callee.entry.set(code.address);
        self.is_compiled.set(true);
        self.next_check.set(0);
        self.code.replace(Some(code));
    }

    pub(super) fn remove_code(&self, interpreter_entry: usize) {
        self.callee.entry.set(interpreter_entry);
        self.is_compiled.set(false);
        self.code.take();
    }

    pub(crate) fn may_speculate(&self, speculation: Speculation) -> bool {
        !self.failed_speculations.borrow().contains(&speculation)
    }

    pub(crate) fn log_failure(&self, speculation: Speculation) {
        if self.may_speculate(speculation) {
            self.failed_speculations.borrow_mut().push(speculation);
        }
    }
}

impl Pinned<Target> {
    #[inline]
    pub(crate) fn code(self) -> CodeRef {
        CodeRef(self.address())
    }
}
