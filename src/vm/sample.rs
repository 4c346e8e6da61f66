//! Turns the marks that the sampler has read into events with the guest's stack.
//!
//! The stack is walked at the safepoint after a tick. By then the guest has seldom done more than enter
//! a function, since neither tier returns with a sample pending. So the mark corrects the top of the
//! stack, and the rest is as it was. The request takes a moment to reach the guest, though, so a
//! mark's own frames are exact, and their nearest callers only likely.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::rc::{Rc, Weak};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::{Activation, Machine, Storage};
use crate::arena::Pinned;
use crate::bytecode::{Instruction, Packed, Pc};
use crate::calls::{
    Activity, Body, Compiled, Event, EventKind, GuestFrame, Position, Registry, SiteRef, TargetId,
    Work,
};
use crate::heap::Request;
use crate::nodes::Role;
use crate::world::{Mark, Ticker, Ticks};

/// A walk takes time, so a deeper stack loses its outer calls.
const MAX_DEPTH: usize = 400;
/// How many calls the guest may have made since a tick, for its code to be looked for.
const MAX_DRIFT: usize = 12;

pub(crate) struct Sampler {
    ticker: Ticker,
    /// By the number of their first position.
    codes: BTreeMap<u32, (Weak<Compiled>, Vec<Position>)>,
    /// How many codes there may be before the freed ones are dropped.
    max_codes: usize,
    next_position: Cell<u32>,
}

impl Sampler {
    /// Numbers the positions of a compilation, and returns the first number. `None` once they are used up.
    #[cfg(compiler)]
    pub(crate) fn number(&self, positions: usize) -> Option<u32> {
        let end = self.next_position.get().checked_add(positions.try_into().ok()?)?;
        Mark::POSITIONS.contains(&end).then(|| self.next_position.replace(end))
    }

    #[cfg(compiler)]
    pub(crate) fn add_code(&mut self, first: u32, code: &Rc<Compiled>, positions: Vec<Position>) {
        if self.codes.len() >= self.max_codes {
            self.codes.retain(|_, (code, _)| code.strong_count() > 0);
            self.max_codes = 64 + 2 * self.codes.len();
        }
        self.codes.insert(first, (Rc::downgrade(code), positions));
    }

    /// The positions of the code that has this mark, and the index of the mark's own.
    fn find(&self, mark: Mark) -> Option<(&[Position], usize)> {
        let number = mark.position()?;
        let (first, (_, positions)) = self.codes.range(..=number).next_back()?;
        let index = (number - first) as usize;
        (index < positions.len()).then_some((positions, index))
    }
}

impl Machine {
    pub(crate) fn set_sampling(&mut self, interval: Option<Duration>) {
        let (control, before) = (&self.world.heap.control, self.sampler.take());
        control.take(Request::Sample);
        let has_switched = before.is_some() != interval.is_some();
        self.sampler = interval.map(|interval| {
            let ticker = Ticker::start(control, interval);
            let (codes, next_position) = (BTreeMap::new(), Cell::new(Mark::POSITIONS.start));
            Box::new(match before {
                Some(before) => Sampler { ticker, ..*before },
                None => Sampler { ticker, codes, max_codes: 0, next_position },
            })
        });
        if has_switched {
            // Only code that is compiled while sampling sets marks.
            self.compilations.clear();
            self.retire_all_code();
        }
    }

    /// Does `work` under a mark of its own. Outside a call that is the host's time, and has none.
    #[inline]
    pub(crate) fn marked<R>(&mut self, mark: Mark, work: impl FnOnce(&mut Self) -> R) -> R {
        let is_sampled = self.sampler.is_some() && self.is_running();
        let before = is_sampled.then(|| mark.replace(&self.world.heap.control));
        let result = work(self);
        if let Some(before) = before {
            before.set(&self.world.heap.control);
        }
        result
    }

    /// Runs a Rust function that may call the guest. Its mark holds again after each such call.
    #[inline]
    pub(super) fn keeping_mark<R>(&mut self, work: impl FnOnce(&mut Self) -> R) -> R {
        let control = &self.world.heap.control;
        let outer = self.sampler.is_some().then(|| Mark::read(control).replace_outer(control));
        let result = work(self);
        if let Some(outer) = outer {
            outer.replace_outer(&self.world.heap.control);
        }
        result
    }

    /// To be called where the stack can be walked.
    #[inline]
    pub(super) fn sample_if_due(&mut self) {
        if self.world.heap.control.is_requested(Request::Sample) {
            self.sample();
        }
    }

    #[cold]
    fn sample(&mut self) {
        let Some(sampler) = self.sampler.take() else {
            // The last tick of a sampler that has been stopped.
            self.world.heap.control.take(Request::Sample);
            return;
        };
        let waiting = sampler.ticker.take(&self.world.heap.control);
        if !waiting.is_empty() && self.events.has_listeners() {
            let before = Mark::OBSERVER.replace(&self.world.heap.control);
            let mut stack = Vec::new();
            let cut = self.walk_with_builtins(|_, it| {
                if stack.len() == MAX_DEPTH {
                    return ControlFlow::Break(());
                }
                stack.push(it);
                ControlFlow::Continue(())
            });
            for ticks in waiting {
                // The stack of a later call of the host's says nothing of guest code in an earlier one.
                let is_past = ticks.call != self.world.heap.control.call.load(Relaxed);
                let is_guest_s = !matches!(ticks.mark, Mark::COLLECTOR | Mark::COMPILER);
                let stack = if is_past && is_guest_s { &[][..] } else { &stack };
                if let Some(event) =
                    event_of(&sampler, &self.registry, &ticks, stack, cut.is_some())
                {
                    self.events.tell(&event);
                }
            }
            before.set(&self.world.heap.control);
        }
        self.sampler = Some(sampler);
    }
}

/// `stack` has the innermost activation first.
fn event_of(
    sampler: &Sampler,
    registry: &Registry,
    ticks: &Ticks,
    stack: &[Activation],
    is_cut: bool,
) -> Option<Event> {
    let Ticks { mark, count: ticks, time, .. } = *ticks;
    let (mut frames, activity) = match (mark, mark.instruction_address()) {
        (Mark::COLLECTOR, _) => (frames_of(stack), Activity::Collector),
        (Mark::COMPILER, _) => (frames_of(stack), Activity::Compiler),
        (_, Some(address)) => interpreted(stack, find_instruction(registry, stack, address)?),
        _ => compiled(stack, sampler.find(mark)?),
    };
    let is_internal = frames.last()?.role == Role::Internal;
    let innermost = frames.last()?.clone();
    frames.retain(|frame| frame.role != Role::Internal);
    let activity = match (activity, frames.last().map(GuestFrame::role)) {
        (Activity::Collector | Activity::Compiler, _) => activity,
        (_, Some(Role::Builtin)) => Activity::Builtin,
        (_, Some(Role::Host)) => Activity::Host,
        _ if is_internal => Activity::Runtime,
        _ => activity,
    };
    let own = frames.iter().rfind(|frame| frame.role == Role::Program).unwrap_or(&innermost);
    let (target, name, location) = (own.target, own.name().to_owned(), Some(own.location.clone()));
    let is_compiled = mark.position().is_some();
    let kind = EventKind::Sample { time, is_compiled, ticks, activity, stack: frames, is_cut };
    Some(Event { kind, target, name, location, obstacle: None })
}

/// Outermost first.
fn frames_of(stack: &[Activation]) -> Vec<GuestFrame> {
    stack.iter().rev().map(|it| GuestFrame::at(&it.body, it.pc)).collect()
}

/// The instruction at `address`, whose function may have returned. `None` if that has been freed.
fn find_instruction(
    registry: &Registry,
    stack: &[Activation],
    address: usize,
) -> Option<(Pinned<Body>, Pc)> {
    let all = registry.targets().iter().filter_map(|target| target.body.get());
    stack.iter().map(|it| it.body).chain(all).find_map(|body| {
        let pc = address.checked_sub(body.code.as_ptr().addr())? / size_of::<Packed>();
        (pc < body.code.len()).then_some((body, pc))
    })
}

/// The stack as it was when the interpreter ran an instruction.
fn interpreted(
    stack: &[Activation],
    (body, pc): (Pinned<Body>, Pc),
) -> (Vec<GuestFrame>, Activity) {
    let (mut frames, mut activity) = (callers_of(stack, &[body.target.id]), Activity::Interpreted);
    frames.push(GuestFrame::at(&body, pc));
    if let Instruction::Operate { .. } = body.bytecode.instructions[pc] {
        // The mark does not tell which case ran, so the commonest stands for all.
        match body.cases(pc).iter().max_by_key(|case| case.hits.get()).and_then(|it| Work::of(it)) {
            Some(Work::Of(builtin)) => frames.push(GuestFrame::of(&builtin)),
            Some(Work::HostMethod) => activity = Activity::Host,
            Some(Work::Runtime) | None => {}
        }
    }
    (frames, activity)
}

/// The stack as it was when machine code was at one of its positions.
fn compiled(
    stack: &[Activation],
    (positions, index): (&[Position], usize),
) -> (Vec<GuestFrame>, Activity) {
    // A call that is inlined in place of the compiled function has no caller either.
    let outermost = |it: &Position| it.caller.is_none().then_some(it.frame.target);
    let mut frames = callers_of(stack, &positions.iter().filter_map(outermost).collect::<Vec<_>>());
    let (outer, innermost) = (frames.len(), &positions[index]);
    let chain = std::iter::successors(Some(innermost), |it| Some(&positions[it.caller? as usize]));
    frames.extend(chain.map(|position| position.frame.clone()));
    frames[outer..].reverse();
    (frames, innermost.activity)
}

/// The frames that were below the one that ran any of the `outermost` targets.
fn callers_of(stack: &[Activation], outermost: &[TargetId]) -> Vec<GuestFrame> {
    let runs_it = |it: &Activation| outermost.contains(&it.body.target.id);
    if let Some((depth, _)) = candidates(stack).find(|(_, it)| runs_it(it)) {
        return frames_of(&stack[depth + 1..]);
    }
    // The guest has moved on, so this looks for the nearest frame that is the code's, or can have called it.
    for (depth, activation) in stack.iter().enumerate().take(MAX_DRIFT) {
        let calls_it = |site: &SiteRef| site.current.get().id == outermost[0];
        let site = activation.body.node_sites().into_iter().find(calls_it);
        let caller =
            site.and_then(|site| Some(GuestFrame::at(&activation.body, site.owner.get()?.pc?)));
        if runs_it(activation) || caller.is_some() {
            let mut frames = frames_of(&stack[depth + 1..]);
            frames.extend(caller.filter(|_| !runs_it(activation)));
            return frames;
        }
    }
    let successor = newest_frames(stack).next().filter(|(_, it)| it.is_tail_called);
    frames_of(&stack[successor.map_or(0, |(depth, _)| depth + 1)..])
}

/// The outermost activation of each of the two newest frames, with its depth.
fn newest_frames(stack: &[Activation]) -> impl Iterator<Item = (usize, &Activation)> {
    let ends_frame = |(depth, _): &(usize, &Activation)| {
        let next = stack.get(depth + 1).map(|it| it.storage);
        !matches!(next, Some(Storage::Compiled { depth: 1.., .. }))
    };
    stack.iter().enumerate().filter(ends_frame).take(2)
}

/// The same, the likelier first. One that has only just been entered has had next to no time.
fn candidates(stack: &[Activation]) -> impl Iterator<Item = (usize, &Activation)> {
    let mut frames: Vec<_> = newest_frames(stack).collect();
    let is_at_entry =
        |it: &Activation| it.pc == 0 && it.body.bytecode.loops.iter().all(|it| it.header != 0);
    if frames.first().is_some_and(|&(depth, it)| depth == 0 && is_at_entry(it)) {
        frames.reverse();
    }
    frames.into_iter()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Engine, Options, Source, Tier, sl};

    #[test]
    fn a_tick_in_a_function_that_has_since_returned_is_still_its_own() {
        let mut engine = Engine::new(&Options::default().tier(Tier::Interpreter));
        let program = "function brief() {} function main() { brief(); }";
        engine.load(&sl::parse(&Source::new("test.sl", program)).unwrap()).unwrap();
        engine.function::<(), ()>("main").unwrap().call(&mut engine, ()).unwrap();
        engine.targets().sample_every(Duration::from_secs(60));
        let mut names = engine.as_one_call(|caller| {
            let Machine { sampler, registry, .. } = caller.machine.downcast_mut().unwrap();
            let name_at = |body: Pinned<Body>| {
                let mark = Mark::interpreting(body.code.as_ptr().addr());
                let ticks = Ticks { mark, call: 0, count: 1, time: Duration::ZERO };
                event_of(sampler.as_ref().unwrap(), registry, &ticks, &[], false).unwrap().name
            };
            registry
                .targets()
                .iter()
                .filter_map(|it| it.body.get())
                .map(name_at)
                .collect::<Vec<_>>()
        });
        names.sort();
        assert_eq!(names, ["brief", "main"]);
    }
}
