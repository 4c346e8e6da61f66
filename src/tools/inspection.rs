//! An engine's targets at the end of a run, with their history.

use std::collections::HashMap;
use std::fmt;
use std::time::Duration;

use tuber::nodes::{Role, Root};
use tuber::targets::{CallTarget, DirectCallSite, Node, Obstacle, Sketch, TargetId, Targets};
use tuber::{Engine, Error, Location, Span, Stats};

use super::log::{Code, History, Log, Logged};
use super::outcome::Outcome;
use super::profile::Profile;

/// What a [`Recorder`](super::Recorder) saw. It no longer needs the engine.
///
/// ```
/// use tuber::tools::{Recorder, Stage};
/// use tuber::{Engine, Source, sl};
///
/// let mut engine = Engine::default();
/// let recorder = Recorder::start(&mut engine);
/// engine.load(&sl::parse(&Source::new("twice.sl", "function twice(x) { return x + x; }"))?)?;
/// engine.function::<(i64,), i64>("twice")?.call(&mut engine, (21,))?;
///
/// let inspection = recorder.finish(&mut engine)?;
/// assert!(inspection.listing(Stage::Tree, Some("twice"))?.contains("+  [monomorphic: ints]"));
/// # Ok::<(), tuber::Error>(())
/// ```
pub struct Inspection {
    pub(super) time: Duration,
    /// At the start of the recording, and at its end.
    pub(super) stats: [Stats; 2],
    pub(super) outcome: Option<Outcome>,
    /// Oldest first.
    pub(super) targets: Vec<Target>,
    pub(super) events: Vec<Logged>,
    pub(super) histories: HashMap<(TargetId, Span), History>,
    pub(super) profile: Profile,
    pub(super) dropped: u64,
}

pub(super) struct Target {
    pub(super) id: TargetId,
    pub(super) root: Root,
    /// The target that it is a clone of, and its number among that one's clones.
    pub(super) clone_of: Option<(TargetId, u64)>,
    pub(super) calls: u64,
    /// Its calls and loop turns outside machine code.
    pub(super) heat: u64,
    pub(super) size: usize,
    pub(super) purpose: Vec<(String, Sketch)>,
    pub(super) obstacle: Option<Obstacle>,
    pub(super) nodes: Vec<Node>,
    pub(super) sites: Vec<Site>,
    pub(super) bytecode: String,
    pub(super) codes: Vec<Code>,
    pub(super) is_compiled: bool,
}

pub(super) struct Site {
    pub(super) callee: TargetId,
    pub(super) location: Option<Location>,
    pub(super) calls: u64,
}

impl Inspection {
    pub(super) fn of(
        engine: &mut Engine,
        time: Duration,
        before: Stats,
        mut log: Log,
    ) -> Result<Self, Error> {
        let (stats, mut open, mut targets) = (engine.stats(), engine.targets(), Vec::new());
        for handle in open.all() {
            let view = open.target(&handle)?;
            // Builtins mostly run in their callers, and looking at one would have it built.
            let root = view.root();
            if view.call_count() == 0
                && (root.role() != Role::Program || root.source().text().is_empty())
            {
                continue;
            }
            let codes = log.codes.remove(&handle.id()).unwrap_or_default();
            targets.push(Target::of(&mut open, &handle, codes)?);
        }
        let Log { events, histories, profile, dropped, .. } = log;
        let stats = [before, stats];
        Ok(Self { time, stats, outcome: None, targets, events, histories, profile, dropped })
    }
}

impl fmt::Debug for Inspection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Inspection").field("stats", &self.stats[1]).finish_non_exhaustive()
    }
}

impl Target {
    fn of(open: &mut Targets<'_>, handle: &CallTarget, codes: Vec<Code>) -> Result<Self, Error> {
        let sites = open.target(handle)?.sites();
        let sites = sites.iter().map(|site| Site::of(open, site)).collect::<Result<_, _>>()?;
        let mut view = open.target(handle)?;
        Ok(Self {
            id: handle.id(),
            root: view.root().clone(),
            clone_of: view.source().map(|source| source.id()).zip(view.clone_index()),
            calls: view.call_count(),
            heat: view.call_and_loop_count(),
            size: view.size(),
            purpose: view.purpose(),
            obstacle: view.obstacle(),
            nodes: view.nodes(),
            bytecode: view.bytecode(),
            is_compiled: view.is_compiled(),
            sites,
            codes,
        })
    }

    pub(super) fn is_programs(&self) -> bool {
        self.root.role() == Role::Program
    }

    pub(super) fn name(&self) -> String {
        let split = self.clone_of.map(|(_, index)| format!(" <split-{index}>"));
        format!("{}{}", self.root.name(), split.unwrap_or_default())
    }
}

impl Site {
    fn of(open: &mut Targets<'_>, handle: &DirectCallSite) -> Result<Self, Error> {
        let mut view = open.site(handle)?;
        Ok(Self {
            callee: view.current_target().id(),
            location: view.location(),
            calls: view.call_count(),
        })
    }
}
