//! What the runtime tells its listeners.

use std::fmt;
use std::time::Duration;

use crate::calls::splitting::Refusal;
use crate::calls::{Activity, GuestFrame, InliningDecision, Obstacle, Sketch, Target, TargetId};
use crate::diagnostics::Location;

/// One thing that the runtime did to a call target. It displays as a line of a trace.
#[derive(Clone, Debug)]
pub struct Event {
    pub(crate) kind: EventKind,
    pub(crate) target: TargetId,
    pub(crate) name: String,
    pub(crate) location: Option<Location>,
    pub(crate) obstacle: Option<Obstacle>,
}

impl Event {
    pub(crate) fn new(target: &Target, kind: EventKind, location: Option<Location>) -> Self {
        Self { kind, target: target.id, name: target.name(), location, obstacle: None }
    }

    /// What happened.
    pub fn kind(&self) -> &EventKind {
        &self.kind
    }

    /// The target that it happened to.
    pub fn target(&self) -> TargetId {
        self.target
    }

    /// That target's name at the time.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The node or call site that is concerned, if there is one.
    pub fn location(&self) -> Option<&Location> {
        self.location.as_ref()
    }

    /// The reason for a [`CompileFailure`](EventKind::CompileFailure).
    pub fn obstacle(&self) -> Option<Obstacle> {
        self.obstacle
    }
}

/// What an [`Event`] is about.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EventKind {
    /// A node activated a specialization, or added a case to its inline cache.
    #[non_exhaustive]
    Specialize {
        /// The node's operation.
        operation: String,
        /// The specialization's name; `None` for the fallback.
        specialization: Option<String>,
        /// The node's first operand, such as the function of a call or the object of a field.
        subject: Option<Sketch>,
        /// The target that the new case calls directly, before any splitting.
        callee: Option<TargetId>,
    },
    /// A node was replaced.
    #[non_exhaustive]
    Replace {
        /// What the language gave as the reason.
        reason: String,
    },
    /// A node reported polymorphism.
    #[non_exhaustive]
    Report {
        /// The node, as tree dumps show it.
        node: String,
    },
    /// The target was found to need splitting.
    #[non_exhaustive]
    Flag {
        /// The parameters that tell its clones apart, under the shared strategy.
        parameters: Vec<String>,
    },
    /// A site of the target was given a new clone.
    #[non_exhaustive]
    Split {
        /// The new target.
        clone: TargetId,
        /// Its name.
        clone_name: String,
        /// Whether the language asked for it.
        is_forced: bool,
    },
    /// A site was moved to the target, which existed already.
    Share,
    /// A site of the target was not given a clone.
    #[non_exhaustive]
    Refuse {
        /// Why not.
        reason: Refusal,
    },
    /// The target, or the loop at the event's location, became machine code.
    #[non_exhaustive]
    Compile {
        /// Whether the code takes over a running loop.
        is_loop: bool,
        /// How long the guest was paused.
        time: Duration,
    },
    /// The target, or the loop at the event's location, stays interpreted. [`Event::obstacle`] says why.
    CompileFailure,
    /// A compilation of the target met the call at the event's location. These come just before
    /// the code's [`Listing`](crate::calls::Listing) and its [`Compile`](Self::Compile).
    #[non_exhaustive]
    Inlining {
        /// The target that holds the call: the compiled one, or one that is inlined in it.
        caller: TargetId,
        /// The target that it calls, which may be a clone; `None` for an indirect call.
        callee: Option<TargetId>,
        /// That target's name.
        callee_name: Option<String>,
        /// One for a call in the compiled target, and one more for each inlined call around it.
        depth: usize,
        /// Whether it was inlined, and why.
        decision: InliningDecision,
    },
    /// Machine code left an activation of the target to the interpreter.
    #[non_exhaustive]
    Deoptimize {
        /// What the code had not been compiled for, in the program's terms.
        reason: String,
        /// What sort of reason that is.
        cause: DeoptimizationCause,
    },
    /// Machine code of the target was thrown away.
    #[non_exhaustive]
    Invalidate {
        /// Whether it was the code of the loop at the event's location.
        is_loop: bool,
        /// What made it wrong.
        reason: String,
    },
    /// The program's innermost function was the target, and was at the event's location. See
    /// [`Targets::sample_every`](crate::targets::Targets::sample_every).
    #[non_exhaustive]
    Sample {
        /// The time that it stands for.
        time: Duration,
        /// Whether it was in machine code.
        is_compiled: bool,
        /// How many ticks of the sampler's clock met the same thing, with no safepoint between them.
        ticks: u32,
        /// What the engine was doing.
        activity: Activity,
        /// The calls that were under way, outermost first. Inlined ones are among them.
        stack: Vec<GuestFrame>,
        /// Whether the stack was so deep that its outer calls are missing.
        is_cut: bool,
    },
}

/// Why machine code has left an activation to the interpreter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DeoptimizationCause {
    /// A value had another kind, layout or code than before.
    TypeChange,
    /// The program did something else that it had not done, such as taking a branch.
    NewCase,
    /// An error was raised, or was about to be.
    Error,
    /// The engine needed the interpreter, as it does when it has thrown the code away.
    Runtime,
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = &self.name;
        let part = |is_loop| if is_loop { "a loop of " } else { "" };
        match &self.kind {
            EventKind::Specialize { operation, specialization, .. } => {
                let specialization = specialization.as_deref().unwrap_or("fallback");
                write!(f, "specialize {name}: `{operation}` to {specialization}")
            }
            EventKind::Replace { reason } => write!(f, "replace in {name}: {reason}"),
            EventKind::Report { node } => write!(f, "report {name}: `{node}` is polymorphic"),
            EventKind::Flag { parameters } if parameters.is_empty() => write!(f, "flag {name}"),
            EventKind::Flag { parameters } => write!(f, "flag {name} on {}", parameters.join(", ")),
            EventKind::Split { clone_name, is_forced, .. } => {
                write!(
                    f,
                    "split {name} into {clone_name}{}",
                    if *is_forced { ", forced" } else { "" }
                )
            }
            EventKind::Share => write!(f, "share {name}"),
            EventKind::Refuse { reason } => write!(f, "refuse {name}: {reason}"),
            EventKind::Compile { is_loop, time } => {
                write!(f, "compile {}{name} in {} µs", part(*is_loop), time.as_micros())
            }
            EventKind::CompileFailure => {
                write!(f, "cannot compile {}{name}", part(self.location.is_some()))?;
                self.obstacle.iter().try_for_each(|obstacle| write!(f, ": {obstacle}"))
            }
            EventKind::Inlining { callee_name, depth, decision, .. } => {
                let verb = if decision.is_inlined() { "inline" } else { "do not inline" };
                let callee = callee_name.as_deref().unwrap_or("an indirect call");
                write!(f, "{verb} {callee} in {name}, depth {depth}: {decision}")
            }
            EventKind::Deoptimize { reason, .. } => write!(f, "deoptimize {name}: {reason}"),
            EventKind::Invalidate { is_loop, reason } => {
                write!(f, "invalidate {}{name}: {reason}", part(*is_loop))
            }
            EventKind::Sample { time, activity, .. } => {
                write!(f, "sample {name}, {activity}, after {} µs", time.as_micros())
            }
        }?;
        self.location.iter().try_for_each(|location| write!(f, " at {location}"))
    }
}
