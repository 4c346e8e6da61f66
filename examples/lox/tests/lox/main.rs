//! Lox, as its users see it.

mod command_line;
mod compile_errors;
mod large_inputs;
mod mangled;
mod optimization;
mod programs;
mod run;
mod runtime_errors;
