//! Roots whose trees are built when they are first needed.

use std::sync::Arc;

use super::RootBuilder;
use crate::diagnostics::Error;
use crate::nodes::panics::Shared;
use crate::nodes::root::Deferred;
use crate::nodes::{Root, Tree, catch_panic};

impl RootBuilder {
    /// A root that has only this builder's name, parameters, captured variables and traits until it is first
    /// called or shown. Then `build` makes the whole of it, once for all engines. So a language's library
    /// costs little for the functions that a program leaves alone.
    ///
    /// No limit counts what `build` does. If it fails, or its root has other parameters or captured
    /// variables, each call fails with that error.
    ///
    /// ```
    /// use tuber::nodes::RootBuilder;
    /// use tuber::{Engine, Program, Source};
    ///
    /// let start = || RootBuilder::new("answer", &Source::new("example", ""));
    /// let root = start().finish_later(move || {
    ///     let mut tree = start();
    ///     let body = tree.int(42);
    ///     tree.finish(body)
    /// })?;
    /// let mut engine = Engine::default();
    /// engine.load(&Program::builder().function(root).build()?)?;
    /// assert_eq!(engine.function::<(), i64>("answer")?.call(&mut engine, ())?, 42);
    /// # Ok::<(), tuber::Error>(())
    /// ```
    ///
    /// # Errors
    /// The first mistake that was made in building this much.
    pub fn finish_later<F>(mut self, build: F) -> Result<Root, Error>
    where
        F: Fn() -> Result<Root, Error> + Send + Sync + 'static,
    {
        let checked = move |outline: &Tree| {
            let whole = catch_panic(&build).map(|root| root.whole().clone());
            let whole = whole.and_then(|root| check_signature(outline, root));
            whole.unwrap_or_else(|error| failing(outline, &error))
        };
        self.tree.deferred = Some(Arc::new(Deferred::new(Shared::new(Arc::new(checked)))));
        self.into_root()
    }
}

fn check_signature(outline: &Tree, whole: Root) -> Result<Root, Error> {
    if whole.0.signature() == outline.signature() {
        return Ok(whole);
    }
    Err(Error::definition(format!(
        "Cannot build `{}`: it was declared with other parameters, captured variables or traits",
        outline.name
    )))
}

fn failing(outline: &Tree, error: &Error) -> Root {
    let (kind, message) = (error.kind(), error.message().to_owned());
    let mut builder = RootBuilder::reopen(outline);
    builder.tree.deferred = None;
    let root = builder.finish_with(move |_, _| Err(Error::new(kind, message.clone())));
    root.expect("its outline had no mistake")
}
