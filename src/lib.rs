//! A runtime for dynamic languages: define your nodes and operations once, and get inline caches,
//! a garbage collector and an optimizing compiler.
//!
//! - To run guest programs, start at [`Engine`], and at [`sl`] for SimpleLanguage.
//! - To build a language, start at [`nodes`].
//!
//! ```
//! use tuber::{Engine, Handle, Source, sl};
//!
//! let program = sl::parse(&Source::new("add.sl", "function add(a, b) { return a + b; }"))?;
//! let mut engine = Engine::default();
//! engine.load(&program)?;
//! let add = engine.global("add").unwrap();
//! assert_eq!(engine.call(&add, &[Handle::from(40), Handle::from(2)])?.as_int(), Some(42));
//! # Ok::<(), tuber::Error>(())
//! ```

// Without the compiler, what only it uses of the other modules is left unused.
#![cfg_attr(not(compiler), allow(dead_code, unused_imports))]

// `sl` names the crate as any other language would.
extern crate self as tuber;

// A module imports only from those above it.
mod arena;

mod heap;

mod diagnostics;

pub mod nodes;

mod bytecode;

mod calls;

mod interpreter;

#[cfg(compiler)]
mod jit;

mod engine;

#[cfg(feature = "tools")]
pub mod tools;

pub mod sl;

pub use diagnostics::{Error, ErrorKind, Limit, Location, Source, Span, StackEntry};
pub use engine::*;
pub use heap::Handle;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
