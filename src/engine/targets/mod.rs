//! Call targets, call sites and splitting.
//!
//! A *call target* is a [`Root`] made runnable in one engine, with its own copy of the nodes. A
//! function that many callers share sees all their values, and becomes slow for each of them.
//! *Splitting* gives a *direct call site* an uninitialized *clone* of its target, which then
//! specializes for that caller alone. The runtime does this by itself, as its [`Splitting`]
//! strategy says; a language only [allows it](crate::nodes::RootBuilder::allow_cloning).
//!
//! This module is for steering and watching that. [`CallTarget`] and [`DirectCallSite`] are handles
//! that can be kept anywhere, and [`Targets`] opens them.
//!
//! ```
//! use tuber::{Engine, Handle, Source, sl};
//!
//! let mut engine = Engine::default();
//! engine.load(&sl::parse(&Source::new("twice.sl", "function twice(x) { return x + x; }"))?)?;
//! let twice = engine.global("twice").unwrap();
//! let text = engine.scope(|cx| cx.string("ab").map(|text| cx.keep(text)))?;
//!
//! let mut targets = engine.targets();
//! let twice = targets.of_function(&twice)?;
//! let (numbers, texts) = (targets.target(&twice)?.new_site(), targets.target(&twice)?.new_site());
//! for _ in 0..2 {
//!     targets.site(&numbers)?.call(&[Handle::from(21)])?;
//!     targets.site(&texts)?.call(&[text.clone()])?;
//! }
//! assert!(targets.site(&numbers)?.is_cloned());
//! assert_ne!(targets.site(&numbers)?.current_target(), targets.site(&texts)?.current_target());
//! # Ok::<(), tuber::Error>(())
//! ```

mod call_profile;
mod dump;
mod names;
mod node;
mod running;
pub(super) mod settings;
mod site;
mod summary;
mod target;

use std::fmt;
use std::time::Duration;

pub use call_profile::{CallProfile, CallProfileRow};
pub use names::Preset;
pub use node::Node;
pub use settings::OptionValue;
pub use site::{DirectCallSite, SiteView};
pub use summary::SplittingSummary;
pub use target::{CallTarget, TargetView};

use super::Engine;
use crate::arena::Pinned;
use crate::bytecode::Routine;
use crate::calls::Target;
pub use crate::calls::{
    Activity, DeoptimizationCause, Event, EventKind, GuestFrame, InliningDecision, ListenerId,
    Listing, Obstacle, PlannedCall, Profiled, Refusal, Sketch, Splitting, Stretch, TargetId,
};
use crate::diagnostics::Error;
use crate::heap::{Handle, Word};
use crate::nodes::{Caller, Root};
use crate::vm::Machine;

/// An engine's call targets, from [`Engine::targets`] or [`Caller::targets`].
pub struct Targets<'e> {
    caller: Caller<'e>,
}

impl Engine {
    /// The engine's call targets and sites, and the events and options that concern them.
    pub fn targets(&mut self) -> Targets<'_> {
        self.machine.shares_timeout = false;
        Targets { caller: self.visitor() }
    }
}

impl Caller<'_> {
    /// As [`Engine::targets`].
    pub fn targets(&mut self) -> Targets<'_> {
        Targets { caller: Caller { machine: self.machine } }
    }
}

impl Targets<'_> {
    fn machine(&mut self) -> &mut Machine {
        let machine = self.caller.machine();
        machine.registry.prune_holds();
        machine
    }

    /// A new call target, which no global names.
    pub fn create(&mut self, root: &Root) -> CallTarget {
        let machine = self.machine();
        machine.collect_for_host();
        let target =
            machine.registry.new_target(&mut machine.world.heap, Routine::new(root.clone()), None);
        CallTarget::hold(machine, target)
    }

    /// The target that a function has now. Redefining the function gives it another.
    ///
    /// # Errors
    /// If the value is no function, or belongs to another engine.
    pub fn of_function(&mut self, function: &Handle) -> Result<CallTarget, Error> {
        let machine = self.machine();
        let (_, target) = machine.open_function(function)?;
        Ok(CallTarget::hold(machine, target))
    }

    /// The functions that programs have defined under their names, sorted by name.
    pub fn named_functions(&mut self) -> Vec<(String, Handle)> {
        let machine = self.machine();
        let functions = machine.registry.globals.named_functions();
        let mut functions: Vec<_> = functions
            .map(|(name, function)| (name.to_owned(), machine.world.heap.keep(function)))
            .collect();
        functions.sort_by(|a, b| a.0.cmp(&b.0));
        functions
    }

    /// All the targets that have not been freed, oldest first.
    pub fn all(&mut self) -> Vec<CallTarget> {
        let machine = self.machine();
        let mut targets = machine.registry.targets().to_vec();
        targets.sort_by_key(|target| target.id);
        targets.into_iter().map(|target| CallTarget::hold(machine, target)).collect()
    }

    /// Opens a target.
    ///
    /// # Errors
    /// If it belongs to another engine.
    pub fn target(&mut self, target: &CallTarget) -> Result<TargetView<'_>, Error> {
        TargetView::open(self.machine(), target)
    }

    /// Opens a site.
    ///
    /// # Errors
    /// If it belongs to another engine.
    pub fn site(&mut self, site: &DirectCallSite) -> Result<SiteView<'_>, Error> {
        SiteView::open(self.machine(), site)
    }

    /// Has `listener` told of every [`Event`] from now on. An engine with no listener does not
    /// make events. A listener that panics is dropped.
    ///
    /// ```
    /// use tuber::targets::EventKind;
    /// use tuber::{Engine, Source, sl};
    ///
    /// let (mut engine, (sender, events)) = (Engine::default(), std::sync::mpsc::channel());
    /// engine.targets().listen(move |event| _ = sender.send(event.clone()));
    /// engine.load(&sl::parse(&Source::new("a.sl", "function next(n) { return n + 1; }"))?)?;
    /// engine.function::<(i64,), i64>("next")?.call(&mut engine, (1,))?;
    /// assert!(events.try_iter().any(|event| matches!(event.kind(), EventKind::Specialize { .. })));
    /// # Ok::<(), tuber::Error>(())
    /// ```
    pub fn listen(&mut self, listener: impl FnMut(&Event) + Send + 'static) -> ListenerId {
        self.machine().events.listeners.add(Box::new(listener))
    }

    /// Shows `listener` all the machine code that is made from now on, before it runs. A listener
    /// that panics is dropped.
    pub fn listen_to_code(
        &mut self,
        listener: impl FnMut(&Listing<'_>) + Send + 'static,
    ) -> ListenerId {
        self.machine().events.code_listeners.add(Box::new(listener))
    }

    /// Drops a listener of either kind. Returns whether this engine had it.
    pub fn stop_listening(&mut self, listener: ListenerId) -> bool {
        let events = &mut self.machine().events;
        events.listeners.remove(listener) || events.code_listeners.remove(listener)
    }

    /// Tells the listeners where the guest is, with an [`EventKind::Sample`], about this often
    /// while it runs; `None` stops that. The interval is kept between 0.1 ms and an hour.
    ///
    /// While it is sampled, the guest notes each line that it comes to, and a thread reads that. So
    /// starting and stopping each have the hot functions compiled again, and an engine that is not
    /// sampled pays nothing. The child of a `fork` must start the samples anew.
    pub fn sample_every(&mut self, interval: impl Into<Option<Duration>>) {
        self.machine().set_sampling(interval.into());
    }

    /// The value of the option that [`Options::option`](crate::Options::option) knows by this name.
    pub fn option(&mut self, name: &str) -> Option<OptionValue> {
        settings::get(&self.machine().policy, name)
    }

    /// Changes an option for the decisions that are yet to be made.
    ///
    /// # Errors
    /// As [`Options::option`](crate::Options::option).
    pub fn set_option(&mut self, name: &str, value: &str) -> Result<(), Error> {
        let machine = self.machine();
        settings::set(&mut machine.policy, name, value)?;
        machine.registry.follow(&machine.policy);
        Ok(())
    }

    /// As [`Engine::wait_for_compilations`].
    pub fn wait_for_compilations(&mut self) {
        self.machine().finish_compilations();
    }

    /// What splitting has done and cost so far.
    pub fn splitting_summary(&mut self) -> SplittingSummary {
        SplittingSummary::of(self.machine())
    }

    /// The calls of the targets that were made while the option `CallTargetProfiling` was on.
    pub fn call_profile(&mut self) -> CallProfile {
        CallProfile::of(self.machine())
    }
}

impl fmt::Debug for Targets<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Targets").finish_non_exhaustive()
    }
}

fn foreign(what: &str) -> Error {
    Error::usage(format!("The {what} belongs to another engine"))
}

/// Only its closures have the variables that a root captures.
fn check_captures_nothing(target: &Target) -> Result<(), Error> {
    let root = &target.callee.root;
    if root.0.captures.is_empty() {
        return Ok(());
    }
    Err(Error::usage(format!("`{}` captures variables, so only its closures can run", root.name())))
}

impl Machine {
    /// Calls the target that `choose` picks for the arguments, which is `original` or its clone.
    fn call_chosen(
        &mut self,
        original: &Target,
        arguments: &[Handle],
        choose: impl FnOnce(&mut Self, &[Word]) -> Pinned<Target>,
    ) -> Result<Handle, Error> {
        check_captures_nothing(original)?;
        // One `Targets` can make many calls, and each has its own time.
        if !self.is_running() && !self.shares_timeout {
            self.world.begin_call();
        }
        let arguments = self.open_all(arguments)?;
        let target = choose(self, &arguments);
        let result = self.run_for_host(target, Word::NULL, &arguments)?;
        // Its activation has kept the target alive through every collection since.
        self.watch_result(target, result);
        Ok(self.world.heap.keep(result))
    }
}
