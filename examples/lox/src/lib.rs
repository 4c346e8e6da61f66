//! Lox, the language of *Crafting Interpreters*, on tuber's public API.
//!
//! The parser builds nodes as it reads, and `operations` says what they do. The inline caches,
//! the collector and the compiler are the framework's.
//!
//! ```
//! use tuber::{Engine, Source};
//!
//! let program = lox::parse(&Source::new("sum.lox", "var sum = 40 + 2;")).unwrap();
//! let mut engine = Engine::default();
//! engine.load(&program)?;
//! let sum = engine.global("sum").unwrap();
//! assert_eq!(engine.scope(|cx| cx.value(&sum).unwrap().as_float()), Some(42.0));
//! # Ok::<(), tuber::Error>(())
//! ```

#![forbid(unsafe_code)]
#![deny(missing_docs)]

// A module imports only from those above it.
mod errors;

mod scanner;

mod class;

mod text;

mod operations;

mod scopes;

mod parser;

pub use errors::{CompileErrors, runtime_report};
pub use parser::parse;
