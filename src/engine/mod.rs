//! What a host sees: engines, programs, functions, conversions, options and statistics.

mod arguments;
mod arities;
mod as_caller;
mod call;
mod caller;
pub mod check;
mod collection;
mod convert;
pub mod derive;
mod frames;
mod function;
mod globals;
mod host;
mod interrupt;
mod language;
mod options;
mod program;
mod replace;
mod stats;
pub mod targets;
mod undefined;
mod walk;

use std::fmt;
use std::io::{BufRead, Write};
use std::time::Instant;

pub use arguments::Arguments;
pub use as_caller::AsCaller;
pub use call::Call;
#[cfg(feature = "serde")]
pub use convert::Serde;
pub use convert::{FromGuest, Lender, Reader, ToGuest};
pub use frames::Frame;
pub use function::Function;
pub use host::{AsyncHostFunction, HandleVisitor, HostFunction, HostType, Members};
pub use interrupt::InterruptHandle;
pub use options::{Options, Tier};
pub use program::{Language, Program, ProgramBuilder};
pub use stats::Stats;
pub use undefined::UndefinedCall;
pub use walk::{FrameView, Strand};

use crate::diagnostics::Error;
use crate::heap::{Handle, Heap, Word};
use crate::nodes::{Caller, Context};
use crate::vm::Machine;
use crate::world::{Fuel, World};

/// Runs guest programs. It owns their heap, call targets and machine code, and shares nothing
/// that changes, so a host scales with an engine on each thread.
///
/// A guest reaches no stream or clock until the host grants one.
///
/// ```
/// use tuber::{Engine, Options, Source, sl};
///
/// let mut engine = Engine::new(&Options::default().max_heap_bytes(16 << 20));
/// engine.define("rate", || 21);
/// engine.load(&sl::parse(&Source::new("tax.sl", "function tax(n) { return n * rate() / 100; }"))?)?;
/// assert_eq!(engine.function::<(u32,), u32>("tax")?.call(&mut engine, (200,))?, 42);
/// # Ok::<(), tuber::Error>(())
/// ```
///
/// An engine can move to another thread, but threads cannot share it:
///
/// ```compile_fail,E0277
/// let engine = tuber::Engine::default();
/// std::thread::scope(|threads| _ = threads.spawn(|| engine.stats()));
/// ```
pub struct Engine {
    machine: Box<Machine>,
}

impl Engine {
    /// An engine with no functions.
    pub fn new(options: &Options) -> Self {
        let mut heap = Heap::new(options.max_heap_bytes, options.gc_stress);
        heap.stress_marking(options.marking_stress);
        if options.meters_polls {
            heap.start_meter();
        }
        let mut world = World::new(heap, options.max_integer_bits);
        world.fuel = options.fuel.map(Fuel::new);
        if options.must_be_repeatable() {
            world.heap.make_repeatable();
        }
        #[cfg(compiler)]
        let backend = crate::jit::backend();
        #[cfg(not(compiler))]
        let backend = None;
        let machine = Machine::new(world, options.policy(), backend, options.max_call_depth);
        Self { machine: Box::new(machine) }
    }

    /// Lets the guest write to `output`. The engine does not buffer it.
    pub fn grant_output(&mut self, output: impl Write + Send + 'static) {
        self.machine.world.output = Some(Box::new(output));
    }

    /// Lets the guest read lines from `input`.
    pub fn grant_input(&mut self, input: impl BufRead + Send + 'static) {
        self.machine.world.input = Some(Box::new(input));
    }

    /// Lets the guest read a monotonic clock.
    pub fn grant_clock(&mut self) {
        self.machine.world.epoch.get_or_insert_with(Instant::now);
    }

    /// Flushes the granted output.
    ///
    /// # Errors
    /// If that fails.
    pub fn flush_output(&mut self) -> Result<(), Error> {
        Ok(self.machine.world.output.as_mut().map_or(Ok(()), Write::flush)?)
    }

    /// Defines the program's functions, then runs its entry if it has one and returns the result.
    ///
    /// A function that exists already is redefined for everyone who holds it, at once.
    /// Activations that are running finish their old body.
    ///
    /// # Errors
    /// If the entry fails.
    pub fn load(&mut self, program: &Program) -> Result<Handle, Error> {
        self.caller().load(program)
    }

    /// As [`Engine::load`], for a program whose entry may wait for an asynchronous host function.
    pub fn load_async(&mut self, program: &Program) -> Call<'_, Handle> {
        let program = program.clone();
        let start = move |machine: &mut Machine, _| match machine.define_all(&program) {
            Ok(Some(entry)) => {
                let base = machine.stack.push_call(Word::NULL, &[]);
                machine.call(entry, base, 0)
            }
            Ok(None) => Word::NULL,
            Err(error) => machine.world.fail(error),
        };
        Call::new(self, start, |machine, result| Ok(machine.world.heap.keep(result)))
    }

    /// Gives guests a global variable, which outlasts [`Engine::replace`]. SimpleLanguage has none; see
    /// [`sl::export`](crate::sl::export).
    ///
    /// # Errors
    /// If the value does not convert.
    pub fn set_global(&mut self, name: &str, value: impl ToGuest) -> Result<(), Error> {
        self.visitor().set_global(name, value)
    }

    /// The value of a global, which includes the functions that programs define.
    pub fn global(&mut self, name: &str) -> Option<Handle> {
        self.visitor().global(name)
    }

    /// A typed handle to the function of this name.
    ///
    /// # Errors
    /// If no function has this name.
    pub fn function<A, R>(&mut self, name: &str) -> Result<Function<A, R>, Error> {
        self.visitor().function(name)
    }

    /// Makes a Rust closure the guest's function of this name, in place of any that it has.
    ///
    /// ```
    /// # let mut engine = tuber::Engine::default();
    /// let mut total = 0;
    /// engine.define("tally", move |amount: i64| { total += amount; total });
    /// engine.define("port", |text: &str| text.parse::<u16>());
    /// ```
    pub fn define<S>(&mut self, name: &str, function: impl HostFunction<S>) {
        self.visitor().define(name, function);
    }

    /// As [`Engine::define`], for a closure that gives a future. A guest just calls it, at any depth and in any
    /// coroutine, and the [`Call`] waits. So only [`Function::call_async`] and [`Engine::load_async`] can use it.
    ///
    /// ```
    /// # let mut engine = tuber::Engine::default();
    /// # async fn look_up(_: &str) -> std::io::Result<i64> { Ok(0) }
    /// engine.define_async("balance", |account: String| async move { look_up(&account).await });
    /// ```
    pub fn define_async<S>(&mut self, name: &str, function: impl AsyncHostFunction<S>) {
        self.visitor().define_async(name, function);
    }

    /// Calls a function whose arguments are not known until run time. A [`Function`] is faster.
    ///
    /// # Errors
    /// If the guest fails, `function` is none, or a handle belongs to another engine. The engine
    /// stays usable.
    pub fn call(&mut self, function: &Handle, arguments: &[Handle]) -> Result<Handle, Error> {
        self.caller().call(function, arguments)
    }

    /// Lets `work` load programs and make any number of calls, which share one timeout and one
    /// budget of fuel.
    ///
    /// ```
    /// use tuber::{Engine, Source, sl};
    ///
    /// let mut engine = Engine::default();
    /// engine.set_timeout(std::time::Duration::from_secs(60));
    /// engine.load(&sl::parse(&Source::new("a.sl", "function next(n) { return n + 1; }"))?)?;
    /// let next = engine.function::<(i64,), i64>("next")?;
    /// let two = engine.as_one_call(|caller| {
    ///     let one = next.call(caller, (0,))?;
    ///     next.call(caller, (one,))
    /// })?;
    /// assert_eq!(two, 2);
    /// # Ok::<(), tuber::Error>(())
    /// ```
    pub fn as_one_call<R>(&mut self, work: impl FnOnce(&mut Caller<'_>) -> R) -> R {
        let mut caller = self.caller();
        caller.machine().shares_timeout = true;
        work(&mut caller)
    }

    /// Reads and makes guest values.
    pub fn scope<R>(&mut self, work: impl for<'a> FnOnce(&mut Context<'a>) -> R) -> R {
        self.visitor().scope(work)
    }

    /// Frees all the values and code that are unreachable, which the engine also does by itself, and gives
    /// back the memory that an idle engine does not need.
    pub fn collect_garbage(&mut self) {
        self.machine.collect();
        self.machine.world.heap.release_memory();
    }

    /// Ends the compilations that have begun, and installs their code. To warm an engine up, alternate this
    /// with sample events until [`Stats::compilations`] stops growing.
    pub fn wait_for_compilations(&mut self) {
        self.targets().wait_for_compilations();
    }

    /// What the engine has done so far.
    pub fn stats(&self) -> Stats {
        Stats::of(&self.machine)
    }

    /// For a call that runs a guest.
    #[inline(always)]
    fn caller(&mut self) -> Caller<'_> {
        self.machine.bind_to_thread();
        self.machine.world.begin_call();
        Caller { machine: &mut *self.machine }
    }

    /// For anything else. It leaves the latest call's fuel, and an interruption of the next one.
    fn visitor(&mut self) -> Caller<'_> {
        self.machine.bind_to_thread();
        let world = &mut self.machine.world;
        world.watch.begin_call(&world.heap.control);
        Caller { machine: &mut *self.machine }
    }
}

/// Runs the examples of the guide.
#[cfg(all(doctest, feature = "lua", feature = "derive"))]
#[doc = include_str!("../../docs/embedding.md")]
struct Guide;

impl Default for Engine {
    fn default() -> Self {
        Self::new(&Options::default())
    }
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Engine").field("stats", &self.stats()).finish_non_exhaustive()
    }
}
