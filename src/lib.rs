//! A fast Lua 5.4 that can always be stopped, on a framework for dynamic languages: define your nodes and
//! operations once, and get inline caches, a garbage collector and an optimizing compiler.
//!
//! | To | Start at |
//! |---|---|
//! | Run guest programs | [`Engine`], with `lua` for Lua 5.4 or [`sl`] for SimpleLanguage |
//! | Call a guest | [`Function`] |
//! | Let a guest call Rust, or read its data | [`Engine::define`], [`HostType`] |
//! | Limit a guest | [`Options`], [`Engine::set_timeout`], [`InterruptHandle`] |
//! | Build a language | [`nodes`] |
//! | Watch or steer splitting and compilation | [`targets`] |
//!
//! ```
//! use tuber::{Engine, Source, sl};
//!
//! let program = sl::parse(&Source::new("add.sl", "function add(a, b) { return a + b; }"))?;
//! let mut engine = Engine::default();
//! engine.load(&program)?;
//! let add = engine.function::<(i64, i64), i64>("add")?;
//! assert_eq!(add.call(&mut engine, (40, 2))?, 42);
//! # Ok::<(), tuber::Error>(())
//! ```
//!
//! # Features
//!
//! | Feature | Default | Gives |
//! |---|---|---|
//! | `jit` | Yes | The compiler, on x86-64 Linux. Without it the interpreter runs everything. |
//! | `lua` | Yes | The module `lua` |
//! | `derive` | Yes | `#[derive(HostType)]` and `#[derive(FromGuest)]` |
//! | `serde` | No | `Serde<T>`, which converts any type that serde can, and views of `serde_json::Value` |
//! | `tools` | Yes | The module `tools`: the report, listings, the perf map and the check |
//! | `prompt` | Yes | `tools::Prompt` |
//! | `cli` | Yes | The commands `tuber` and `tuber-lua`. The library needs none of it. |

#![deny(missing_debug_implementations, unsafe_code)]
// Without the compiler, what only it uses of the other modules is left unused.
#![cfg_attr(not(compiler), allow(dead_code, unused_imports))]

// `sl` names the crate as any other language would.
extern crate self as tuber;

// A module imports only from those above it.
mod arena;

#[expect(unsafe_code, reason = "lays out cells, and knows how long each lives")]
mod heap;

mod diagnostics;

mod world;

pub mod nodes;

mod bytecode;

mod calls;

mod vm;

#[cfg(compiler)]
mod jit;

mod engine;

#[cfg(feature = "tools")]
pub mod tools;

pub mod sl;

#[cfg(feature = "lua")]
pub mod lua;

pub use diagnostics::{Error, ErrorKind, Limit, Location, Source, Span, StackEntry};
#[cfg(feature = "serde")]
pub use engine::Serde;
#[doc(hidden)]
pub use engine::derive;
pub use engine::{
    Arguments, AsCaller, AsyncHostFunction, Call, Engine, Frame, FrameView, FromGuest, Function,
    HandleVisitor, HostFunction, HostType, InterruptHandle, Language, Lender, Members, Options,
    Program, ProgramBuilder, Reader, Stats, Strand, Tier, ToGuest, UndefinedCall, check, targets,
};
pub use heap::{Handle, HugePageAllocator, Pause};
#[cfg(feature = "derive")]
pub use tuber_derive::{FromGuest, HostType};
pub use vm::Unyieldable;
// What a host needs of `nodes`.
#[doc(no_inline)]
pub use nodes::{Caller, Context, Kind, Value};

#[cfg(all(doctest, feature = "lua", feature = "derive"))]
#[doc = include_str!("../README.md")]
struct Readme;

#[cfg(all(doctest, feature = "lua", feature = "tools"))]
#[doc = include_str!("../docs/profiling.md")]
struct ProfilingPage;
