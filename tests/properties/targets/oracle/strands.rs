//! What coroutines mean.
//!
//! Each runs on a thread of its own. The whole oracle is sent to the thread whose turn it is, so
//! only one ever runs. When the oracle is dropped, the threads that wait for it give up.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::{mem, thread};

use super::super::syntax::StrandOp;
use super::{Flow, Frame, Jump, MAX_DEPTH, Oracle, Value, fail};

const STACK_BYTES: usize = 8 << 20;
/// What a switch of threads costs.
const SWITCH_FUEL: usize = 20;

pub(super) type Spawn<'s> = Arc<dyn Fn(Box<dyn FnOnce() + Send + 's>) + Send + Sync + 's>;
type Baton<'s> = (Oracle<'s>, Flow);

pub(super) fn spawner<'s>(threads: &'s thread::Scope<'s, '_>) -> Spawn<'s> {
    Arc::new(move |work| {
        let builder = thread::Builder::new().stack_size(STACK_BYTES);
        builder.spawn_scoped(threads, work).expect("a thread can be started");
    })
}

pub(super) struct Strands<'s> {
    spawn: Spawn<'s>,
    coroutines: Vec<Coroutine<'s>>,
    active: Vec<Resumption<'s>>,
}

impl<'s> Strands<'s> {
    pub(super) fn new(spawn: Spawn<'s>) -> Self {
        Self { spawn, coroutines: Vec::new(), active: Vec::new() }
    }
}

enum Coroutine<'s> {
    New(usize),
    Stopped { thread: Sender<Baton<'s>>, frames: Vec<Frame<'s>>, error: Option<Value> },
    Active,
    Finished,
}

struct Resumption<'s> {
    coroutine: usize,
    resumer: Sender<Baton<'s>>,
    /// How many frames are older than its own.
    base: usize,
    /// How many Rust functions are between it and the running node.
    callbacks: usize,
    closing: Option<Closing<'s>>,
}

struct Closing<'s> {
    /// The frames whose turn has not come. Nothing sees them meanwhile.
    waiting: Vec<Frame<'s>>,
    error: Option<Value>,
}

impl Coroutine<'_> {
    fn status(&self) -> &'static str {
        match self {
            Self::New(_) => "New",
            Self::Stopped { error: None, .. } => "Suspended",
            Self::Stopped { .. } => "Failed",
            Self::Active => "Active",
            Self::Finished => "Finished",
        }
    }
}

impl<'s> Oracle<'s> {
    /// `None` if it does not take these operands.
    pub(super) fn strand_operation(&mut self, op: StrandOp, operands: &[Value]) -> Option<Flow> {
        let coroutines = &mut self.strands.coroutines;
        Some(match (op, operands) {
            (StrandOp::Create, &[Value::Function(function)]) => {
                coroutines.push(Coroutine::New(function));
                Ok(Value::Coroutine(coroutines.len() - 1))
            }
            (StrandOp::Resume { has_one_result }, [Value::Coroutine(index), list]) => {
                self.resume(*index, list.clone()).map(|list| list.into_result(has_one_result))
            }
            (StrandOp::Suspend { has_one_result }, [value]) => {
                self.suspend(value.clone()).map(|list| list.into_result(has_one_result))
            }
            (StrandOp::Close, &[Value::Coroutine(index)]) => self.close(index),
            (StrandOp::Status, &[Value::Coroutine(index)]) => {
                Ok(Value::Text(coroutines[index].status().into()))
            }
            (StrandOp::IsSuspended, &[Value::Coroutine(index)]) => {
                Ok(Value::Bool(coroutines[index].status() == "Suspended"))
            }
            (StrandOp::Depth, []) => Ok(Value::Int(self.strands.active.len().into())),
            (StrandOp::CanYield, []) => Ok(Value::Bool(self.can_yield())),
            (StrandOp::Walk, [strand]) => {
                self.walk(strand);
                Ok(Value::Null)
            }
            _ => return None,
        })
    }

    /// Runs `work` as a Rust function would, across which nothing yields.
    pub(super) fn in_rust(&mut self, work: impl FnOnce(&mut Self) -> Flow) -> Flow {
        if let Some(running) = self.strands.active.last_mut() {
            running.callbacks += 1;
        }
        let flow = work(self);
        if let Some(running) = self.strands.active.last_mut() {
            running.callbacks -= 1;
        }
        flow
    }

    pub(super) fn is_closing(&self) -> bool {
        self.strands.active.last().is_some_and(|running| running.closing.is_some())
    }

    /// The frames of the running coroutine, if it can stop.
    fn stoppable_frames(&self) -> Option<&[Frame<'s>]> {
        let running = self.strands.active.last()?;
        (running.callbacks == 0 && running.closing.is_none()).then(|| &self.frames[running.base..])
    }

    fn can_yield(&self) -> bool {
        self.stoppable_frames()
            .is_some_and(|all| all.iter().all(|it| !it.code.traits.forbids_yields))
    }

    /// Sends the oracle away with `flow`, and gives the flow that it comes back with.
    fn switch(&mut self, to: &Sender<Baton<'s>>, flow: Flow, back: &Receiver<Baton<'s>>) -> Flow {
        self.fuel = self.fuel.saturating_sub(SWITCH_FUEL);
        let stand_in = Self::empty(self.script, Arc::clone(&self.strands.spawn));
        to.send((mem::replace(self, stand_in), flow)).map_err(|_| Jump::GiveUp)?;
        let (oracle, flow) = back.recv().map_err(|_| Jump::GiveUp)?;
        *self = oracle;
        flow
    }

    /// Starts a thread that waits for the oracle, and then calls `function`.
    fn start(&self, function: usize) -> Sender<Baton<'s>> {
        let (thread, inbox) = channel::<Baton<'s>>();
        (self.strands.spawn)(Box::new(move || {
            let Ok((mut oracle, Ok(list))) = inbox.recv() else { return };
            let flow = oracle.call(function, list.as_list().to_vec());
            if let Some(ended) = oracle.strands.active.pop() {
                oracle.strands.coroutines[ended.coroutine] = Coroutine::Finished;
                _ = ended.resumer.send((oracle, flow));
            }
        }));
        thread
    }

    fn enter(
        &mut self,
        (coroutine, thread): (usize, &Sender<Baton<'s>>),
        frames: Vec<Frame<'s>>,
        closing: Option<Closing<'s>>,
        flow: Flow,
    ) -> Flow {
        let ((resumer, back), base) = (channel(), self.frames.len());
        self.strands.active.push(Resumption { coroutine, resumer, base, callbacks: 0, closing });
        self.frames.extend(frames);
        let flow = if self.frames.len() > MAX_DEPTH { Err(Jump::GiveUp) } else { flow };
        self.switch(thread, flow, &back)
    }

    fn resume(&mut self, index: usize, list: Value) -> Flow {
        let (thread, frames) =
            match mem::replace(&mut self.strands.coroutines[index], Coroutine::Active) {
                Coroutine::New(function) => (self.start(function), Vec::new()),
                Coroutine::Stopped { thread, frames, error: None } => (thread, frames),
                other => {
                    let status = other.status().to_lowercase();
                    self.strands.coroutines[index] = other;
                    return Err(fail(&format!("Cannot resume a coroutine that is {status}")));
                }
            };
        self.enter((index, &thread), frames, None, Ok(list))
    }

    /// Gives the running coroutine's resumer a value, or with `Err` throws it there.
    fn stop(&mut self, outcome: Result<Value, Value>) -> Flow {
        let stopped = self.strands.active.pop().expect("a coroutine is running");
        let ((thread, back), frames) = (channel(), self.frames.split_off(stopped.base));
        self.strands.coroutines[stopped.coroutine] =
            Coroutine::Stopped { thread, frames, error: outcome.clone().err() };
        self.switch(&stopped.resumer, outcome.map_err(Jump::Throw), &back)
    }

    fn suspend(&mut self, value: Value) -> Flow {
        if self.strands.active.is_empty() {
            Err(fail("Cannot yield outside a coroutine"))
        } else if self.can_yield() {
            self.stop(Ok(value))
        } else {
            Err(fail("Cannot yield across this call"))
        }
    }

    /// An error that ends a coroutine goes no further in it until that is closed.
    pub(super) fn stop_if_uncaught(&mut self, thrown: Value) -> Jump {
        if self.stoppable_frames().is_some_and(|frames| frames.iter().all(|it| it.catches == 0)) {
            return self.stop(Err(thrown)).err().expect("a failed coroutine is not resumed");
        }
        Jump::Throw(thrown)
    }

    fn close(&mut self, index: usize) -> Flow {
        let coroutine = &mut self.strands.coroutines[index];
        match mem::replace(coroutine, Coroutine::Active) {
            Coroutine::Active => Err(fail("Cannot close a coroutine that is active")),
            Coroutine::New(_) | Coroutine::Finished => {
                *coroutine = Coroutine::Finished;
                Ok(Value::Null)
            }
            Coroutine::Stopped { thread, frames: mut waiting, error } => {
                let newest = Vec::from_iter(waiting.pop());
                let closing = Closing { waiting, error: error.clone() };
                match self.enter((index, &thread), newest, Some(closing), Err(Jump::Close(error))) {
                    Err(Jump::Close(error)) => {
                        error.map_or(Ok(Value::Null), |it| Err(Jump::Throw(it)))
                    }
                    other => other,
                }
            }
        }
    }

    /// However a frame of a closing coroutine has ended, its caller is closed next.
    pub(super) fn close_next_frame(&mut self, ended: Flow) -> Jump {
        let running = self.strands.active.last_mut().and_then(|running| running.closing.as_mut());
        let closing = running.expect("a coroutine is being closed");
        self.frames.extend(closing.waiting.pop());
        match ended {
            Err(Jump::GiveUp) => return Jump::GiveUp,
            Err(Jump::Throw(thrown)) => closing.error = Some(thrown),
            _ => {}
        }
        Jump::Close(closing.error.clone())
    }

    /// Prints a strand's frames; see [`StrandOp::Walk`].
    pub(super) fn walk(&mut self, strand: &Value) {
        let active = &self.strands.active;
        let at_depth = |depth: usize| {
            let start = depth.checked_sub(1).map_or(0, |below| active[below].base);
            &self.frames[start..active.get(depth).map_or(self.frames.len(), |above| above.base)]
        };
        let frames = match *strand {
            Value::Null => at_depth(active.len()),
            Value::Coroutine(index) => match &self.strands.coroutines[index] {
                Coroutine::Stopped { frames, .. } => frames,
                _ => (active.iter().position(|it| it.coroutine == index))
                    .map_or(&[][..], |below| at_depth(below + 1)),
            },
            _ => at_depth(0),
        };
        let shown =
            frames.iter().rev().map(|it| (&it.code.name, it.is_tail_called, it.catches > 0));
        self.print(&format!("{:?}", shown.collect::<Vec<_>>()));
    }
}
