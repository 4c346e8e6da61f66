//! Finds mistakes in a program before it runs, such as when a customer uploads it.
//!
//! A check reports only what would go wrong if that code ran: a global that nothing defines, a member that the
//! host's type lacks, or a call of a host function with too few or too many arguments. It follows the host's
//! values through variables, fields, loops and the program's own functions. Where it loses track of a value,
//! it says nothing.
//!
//! ```
//! use tuber::{Engine, HostType, Members, Source, sl};
//!
//! struct Order { price: i64 }
//!
//! impl HostType for Order {
//!     fn describe(members: &mut Members<'_, Self>) {
//!         members.field("price", |order| &order.price);
//!     }
//! }
//!
//! let program = sl::parse(&Source::new("rule.sl", "function rule(o) { return o.prize > 10; }"))?;
//! let mut engine = Engine::default();
//! let findings = engine.check(&program).entry::<(&Order,), _>("rule").findings();
//! assert_eq!(findings[0].to_string(), "rule.sl:1:27: `Order` has no member `prize`; did you mean `price`?");
//! # Ok::<(), tuber::Error>(())
//! ```

mod finding;
mod flow;
mod outline;
mod report;

use std::fmt;

pub use finding::{Finding, FindingKind};
pub use outline::{Outline, Slot};

use super::host::Class;
use super::{Arguments, Engine, Program};

/// A check that is being set up. See the [module](self).
#[must_use = "a check runs when it is asked for its findings"]
pub struct Check<'e> {
    engine: &'e mut Engine,
    program: Program,
    entries: Vec<(String, Vec<Option<&'static Class>>)>,
    given: Vec<String>,
}

impl Engine {
    /// Starts a check of a program against what the host has defined in this engine. What other programs have
    /// defined there does not count, as after [`Engine::replace`]. None of the program runs.
    pub fn check(&mut self, program: &Program) -> Check<'_> {
        Check { engine: self, program: program.clone(), entries: Vec::new(), given: Vec::new() }
    }
}

impl Check<'_> {
    /// Says that the host will call the function of this name with the tuple `A`. Write `_` for `M`.
    pub fn entry<A: Arguments<M>, M>(mut self, name: &str) -> Self {
        self.entries.push((name.to_owned(), A::viewed()));
        self
    }

    /// Takes a global as defined, such as one of another program or one that a replacement keeps.
    pub fn given(mut self, name: &str) -> Self {
        self.given.push(name.to_owned());
        self
    }

    /// What is wrong, in the order of the source. Of very many findings, these are the first 100.
    pub fn findings(self) -> Vec<Finding> {
        let mut outline = Outline::new();
        let outlined = match &self.program.0.language {
            Some(language) => language.outline(&mut self.engine.visitor(), &mut outline),
            None => {
                self.outline_globals(&mut outline);
                Ok(())
            }
        };
        if let Err(error) = outlined {
            return vec![Finding::new(
                FindingKind::Unchecked,
                error.location().cloned(),
                error.message(),
                None,
            )];
        }
        let libraries = self.program.0.libraries.iter().flat_map(Program::functions);
        for name in libraries.map(|root| root.name()).chain(self.given.iter().map(String::as_str)) {
            outline.builtin(name, &[]);
        }
        let mut caller = self.engine.visitor();
        let hosted = caller.machine().host_globals.clone();
        caller.scope(|cx| report::findings(cx, outline, &hosted, &self.entries))
    }

    /// For a language that gives no outline, and keeps its globals in the runtime's.
    fn outline_globals(&self, outline: &mut Outline) {
        for name in self.program.defined_names() {
            let (global, unknown) = (outline.define_global(name), outline.unknown());
            outline.assign(global, unknown);
        }
        for tree in self.program.trees() {
            for node in tree.nodes.ids() {
                if let Some(name) = super::undefined::global_name(tree, node) {
                    outline.global(name, tree.location(node));
                }
            }
        }
    }
}

impl fmt::Debug for Check<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Check").field("entries", &self.entries).finish_non_exhaustive()
    }
}
