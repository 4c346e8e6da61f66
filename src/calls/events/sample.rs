//! What a sample says: where the guest was, and what the engine was doing for it.

use std::fmt;
use std::sync::Arc;

use crate::arena::Pinned;
use crate::bytecode::Pc;
use crate::calls::{Body, Case, Target, TargetId};
use crate::diagnostics::{Location, Span};
use crate::heap::{Kinds, ViewPart};
use crate::nodes::{Role, Step, Test};

/// What the engine was doing at a [sample](super::EventKind::Sample).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Activity {
    /// Running the program's machine code.
    Compiled,
    /// Interpreting the program.
    Interpreted,
    /// Running a function of the language's library, which is the innermost frame.
    Builtin,
    /// Running a function or a method of the host's. A function is the innermost frame.
    Host,
    /// Doing what machine code leaves to the runtime, such as joining strings or hashing a key.
    Runtime,
    /// Collecting garbage.
    Collector,
    /// Compiling while the guest waits. The compiler's own threads are not sampled.
    Compiler,
}

impl fmt::Display for Activity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Compiled => "compiled",
            Self::Interpreted => "interpreted",
            Self::Builtin => "builtin",
            Self::Host => "host",
            Self::Runtime => "runtime",
            Self::Collector => "collector",
            Self::Compiler => "compiler",
        })
    }
}

/// A function at one of its places, in a sample's stack or behind some machine code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GuestFrame {
    pub(crate) target: TargetId,
    name: Arc<str>,
    pub(crate) role: Role,
    pub(crate) location: Location,
}

impl GuestFrame {
    pub(crate) fn at(body: &Body, pc: Pc) -> Self {
        Self { location: body.bytecode.location(pc), ..Self::of(&body.target) }
    }

    /// For a builtin that runs in place of its call.
    pub(crate) fn of(target: &Target) -> Self {
        let tree = &target.callee.root.0;
        let location = tree.source.location(Span::default());
        Self { target: target.id, name: Arc::clone(&tree.name), role: tree.role, location }
    }

    /// The target that was running, which may be a clone.
    pub fn target(&self) -> TargetId {
        self.target
    }

    /// The function's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whose code it is.
    pub fn role(&self) -> Role {
        self.role
    }

    /// Where it was. In machine code, only the line is exact.
    pub fn location(&self) -> &Location {
        &self.location
    }
}

/// A place in a piece of machine code, with the calls that are inlined around it.
pub(crate) struct Position {
    /// The index of the position that it is inlined at.
    pub(crate) caller: Option<u32>,
    pub(crate) frame: GuestFrame,
    pub(crate) activity: Activity,
}

/// Whose work a case is, where that is not the program's.
pub(crate) enum Work {
    /// That of a builtin or a host's function, which runs in place of its call.
    Of(Pinned<Target>),
    HostMethod,
    Runtime,
}

impl Work {
    pub(crate) fn of(case: &Case) -> Option<Self> {
        let steps = &case.recipe.steps;
        let calls = matches!(steps.last(), Some(Step::Call(..) | Step::Apply(_)));
        let function = case.code.or_else(|| Some(case.pinned(0)?.as_function()?.code()));
        let builtin = function.map(Target::of).filter(|it| it.callee.root.role() != Role::Program);
        if let Some(builtin) = builtin.filter(|_| !calls) {
            return Some(Self::Of(builtin));
        }
        let is_method = matches!(
            steps[..],
            [.., Step::ViewPart(_, ViewPart::Parent), Step::Native(..)]
                | [Step::Guard(Test::Kinds(Kinds::FOREIGN), ..), Step::Reenter(..)]
        );
        let runs_rust = |step: &Step| {
            matches!(
                step,
                Step::Native(..)
                    | Step::Reenter(..)
                    | Step::Property(_)
                    | Step::SetProperty(_)
                    | Step::Entry(_)
                    | Step::SetEntry(_)
            )
        };
        if is_method {
            Some(Self::HostMethod)
        } else {
            steps.iter().any(runs_rust).then_some(Self::Runtime)
        }
    }
}
