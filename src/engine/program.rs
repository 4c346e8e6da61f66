//! Parsed programs.

use super::check::Outline;
use crate::heap::Handle;
use crate::nodes::Caller;
use std::any::Any;
use std::fmt;
use std::sync::{Arc, OnceLock};

use crate::bytecode::Routine;
use crate::calls::Library;
use crate::diagnostics::Error;
use crate::nodes::{Root, Tree};

/// Functions that are ready to load into any number of engines, on any thread. Cheap to clone.
///
/// ```
/// use tuber::{Engine, Source, sl};
///
/// let program = sl::parse(&Source::new("one.sl", "function one() { return 1; }"))?;
/// std::thread::scope(|threads| {
///     for _ in 0..2 {
///         threads.spawn(|| Engine::default().load(&program).unwrap());
///     }
/// });
/// # Ok::<(), tuber::Error>(())
/// ```
#[derive(Clone)]
pub struct Program(pub(super) Arc<ProgramBuilder>);

/// Collects the parts of a [`Program`].
#[derive(Default)]
pub struct ProgramBuilder {
    pub(super) functions: Vec<Arc<Routine>>,
    pub(super) libraries: Vec<Program>,
    pub(super) entry: Option<Arc<Routine>>,
    pub(super) language: Option<Box<dyn Language>>,
    by_name: OnceLock<Arc<Library>>,
}

/// What only its language knows of a [`Program`].
pub trait Language: Any + Send + Sync {
    /// Tells [`Engine::check`](crate::Engine::check) what the program defines and uses.
    ///
    /// # Errors
    /// If it cannot, which the check reports.
    fn outline(&self, caller: &mut Caller<'_>, outline: &mut Outline) -> Result<(), Error>;

    /// Does the language's part of [`Engine::replace`](crate::Engine::replace), which has dealt with the
    /// runtime's own globals. A language that keeps more drops that here, and brings it back if loading fails.
    ///
    /// # Errors
    /// Those of loading the program.
    fn replace(
        &self,
        caller: &mut Caller<'_>,
        program: &Program,
        _keep: &[&str],
    ) -> Result<Handle, Error> {
        caller.load(program)
    }
}

impl Program {
    /// Starts an empty program.
    #[must_use]
    pub fn builder() -> ProgramBuilder {
        ProgramBuilder::default()
    }

    /// The functions that the program itself defines, in order.
    pub fn functions(&self) -> impl Iterator<Item = &Root> {
        self.0.functions.iter().map(|routine| &routine.root)
    }

    /// What was given to [`ProgramBuilder::language`], if it has this type.
    pub fn language<L: Language>(&self) -> Option<&L> {
        (self.0.language.as_deref()? as &dyn Any).downcast_ref()
    }

    pub(super) fn as_library(&self) -> &Arc<Library> {
        let entry = |it: &Arc<Routine>| (Arc::clone(&it.root.0.name), Arc::clone(it));
        self.0.by_name.get_or_init(|| Arc::new(self.0.functions.iter().map(entry).collect()))
    }

    /// The trees of its own functions, its entry and all their closures.
    pub(super) fn trees(&self) -> Vec<&Tree> {
        let routines = self.0.functions.iter().chain(&self.0.entry);
        let mut seen = std::collections::HashSet::new();
        let trees = routines.flat_map(|routine| routine.root.trees());
        trees.filter(|&tree| seen.insert(std::ptr::from_ref(tree))).collect()
    }
}

impl ProgramBuilder {
    /// Adds a function under its root's name. Of two with one name, the later wins.
    #[must_use]
    pub fn function(mut self, root: Root) -> Self {
        self.functions.push(Routine::new(root));
        self
    }

    /// Adds the functions of `library`, such as a language's builtins. An engine defines each
    /// when it is first named, unless that name has a value already.
    #[must_use]
    pub fn library(mut self, library: &Program) -> Self {
        self.libraries.push(library.clone());
        self
    }

    /// Sets the code that runs each time the program is loaded.
    #[must_use]
    pub fn entry(mut self, root: Root) -> Self {
        self.entry = Some(Routine::new(root));
        self
    }

    /// Lets the language take part in checking and replacing the program.
    #[must_use]
    pub fn language(mut self, language: impl Language) -> Self {
        self.language = Some(Box::new(language));
        self
    }

    /// Finishes the program.
    ///
    /// # Errors
    /// If a function or the entry captures variables, which only a closure can.
    pub fn build(self) -> Result<Program, Error> {
        let mut roots = self.functions.iter().chain(&self.entry).map(|routine| &routine.root);
        if let Some(root) = roots.find(|root| !root.0.captures.is_empty()) {
            let name = root.name();
            return Err(Error::definition(format!(
                "`{name}` captures variables but is no closure"
            )));
        }
        Ok(Program(Arc::new(self)))
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.functions()).finish()
    }
}

impl fmt::Debug for ProgramBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ProgramBuilder").finish_non_exhaustive()
    }
}
