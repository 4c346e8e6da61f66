//! The node API, as a language author uses it.

mod caches;
mod closures;
mod control;
mod coroutines;
mod deferred;
mod exceptions;
mod frames;
mod generated;
mod guide;
mod lifetimes;
mod lisp;
mod lists;
mod malformed_operations;
mod malformed_trees;
mod run;
mod weak_graphs;
