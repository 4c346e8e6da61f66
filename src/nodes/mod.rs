//! What a language author defines: trees of nodes, and the operations in them.
//!
//! Structure (variables, conditions, loops, closures, throw and catch) comes from a closed set of
//! nodes that a [`RootBuilder`] makes. Everything else is an [`Operation`]: a list of
//! [`Specialization`]s, each a short sequence of guards and primitives ([`Steps`]) that both the
//! interpreter and the compiler read, so its meaning is written once. A step may be a Rust
//! function, which reaches its engine through a [`Context`] or a [`Caller`].
//!
//! ```
//! use tuber::nodes::{Arithmetic, Kinds, Operation, RootBuilder, Specialization};
//! use tuber::{Engine, Handle, Program, Source};
//!
//! let add = Operation::builder("+", 2)
//!     .with(Specialization::new("ints", |steps| {
//!         let [a, b] = steps.expect_operands([Kinds::INT; 2]);
//!         steps.int_arithmetic(Arithmetic::Add, a, b)
//!     }))
//!     .build()?;
//!
//! let mut tree = RootBuilder::new("double", &Source::new("example", ""));
//! let x = tree.parameter("x");
//! let operands = [tree.get(x), tree.get(x)];
//! let body = tree.operation(&add, &operands);
//! let program = Program::builder().function(tree.finish(body)?).build()?;
//!
//! let mut engine = Engine::default();
//! engine.load(&program)?;
//! let double = engine.global("double").unwrap();
//! assert_eq!(engine.call(&double, &[Handle::from(21)])?.as_int(), Some(42));
//! # Ok::<(), tuber::Error>(())
//! ```

mod builder;
mod calculation;
mod callee;
mod caller;
mod chain;
mod context;
mod edit;
mod excerpt;
mod fused;
mod info;
mod miss;
mod native;
mod node;
mod operation;
mod panics;
mod print;

mod recipe;
mod root;
mod shared_recipes;
mod step;
mod steps;
mod test;
mod unassigned;
mod undefined_name;
mod value;

pub use builder::{Label, NodeId, RootBuilder, Variable};
pub(crate) use calculation::{Calculation, Primitive};
pub(crate) use callee::Callee;
pub use caller::Caller;
pub(crate) use caller::{Reentrant, Reentry};
pub use context::Context;
pub(crate) use context::longest_string;
pub use edit::Replacement;
pub(crate) use fused::{Decoded, Fused};
pub use info::{NodeCost, NodeInfo};
pub use miss::Miss;
pub(crate) use native::Native;
pub(crate) use node::{
    Constant, ConstantId, GlobalId, Node, NodeIndex, NodeKind, NodeState, VariableSlot,
};
pub(crate) use operation::Maker;
pub use operation::{Failure, Operation, OperationBuilder, Specialization};
pub(crate) use panics::catch_panic;
pub(crate) use recipe::Recipe;
pub(crate) use root::Tree;
pub use root::{Role, Root};
pub(crate) use step::{Step, Temp};
pub use steps::{Steps, Term};
pub(crate) use test::{Retains, Test};
pub use unassigned::Unassigned;
pub(crate) use undefined_name::{MAX_CANDIDATES, MAX_NAME_BYTES, NameHint, NameWording};
pub use undefined_name::{UndefinedName, nearest_name, shortened_name};
pub use value::Value;

pub use crate::arena::with_stack;
pub use crate::heap::{
    Arithmetic, Comparison, CoroutineStatus, Kind, Kinds, Math, MemoKey, PackedInt, Reservation,
    Weakness, Wrapping,
};
