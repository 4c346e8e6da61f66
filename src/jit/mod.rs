//! The optimizing compiler. A compilation has three phases:
//!
//! 1. `runtime::prepare` has `build` turn bytecode and its profile into an SSA graph (`ir`). That
//!    makes a `job`, which needs nothing more of the engine.
//! 2. The job runs the `passes`, has `allocate` give its values registers, `lower`s it to `machine`
//!    instructions, and has the processor's module encode them.
//! 3. `runtime` installs the code if its assumptions still hold. It also enters the code, walks its
//!    frames and deoptimizes them.

mod allocate;
mod build;
mod constraints;
mod exit;
mod ir;
mod job;
mod linkage;
mod lower;
mod machine;
mod packed_exits;
mod passes;
mod place;
#[expect(unsafe_code, reason = "maps machine code, and serves its calls and walks its frames")]
mod runtime;
#[cfg(test)]
mod tests;
mod x64;

use std::rc::Rc;

use x64 as cpu;

use crate::vm::Backend;

pub(crate) fn backend() -> Option<Rc<dyn Backend>> {
    Some(Rc::new(runtime::Runtime::default()))
}
