//! Operations and their specializations.

use std::fmt;
use std::sync::Arc;

use super::shared_recipes::SharedRecipes;
use super::{Context, Miss, NameWording, NodeInfo, Recipe, Steps, Term, Value};
use crate::diagnostics::{Error, Location};

const MAX_SPECIALIZATIONS: usize = u16::BITS as usize;

type Describe = dyn Fn(&mut Steps) -> Term + Send + Sync;
type Cache = dyn Fn(&mut Miss<'_, '_>) -> Option<Term> + Send + Sync;
type Fallback = dyn for<'a> Fn(&Context<'a>, &Failure<'_, 'a>) -> Error + Send + Sync;

/// Something that a language can do to values, such as `+` or a call. Cheap to clone.
///
/// A node of an operation starts with no specialization active. It tries its active ones in the
/// order of their definition; if all decline, it activates the first of the others that accepts
/// the operands; if there is none, it fails with the fallback's error. The compiler emits only
/// the active ones, or in their place one that replaces them. A specialization must therefore be right for
/// everything that it accepts, whichever others are active.
///
/// ```
/// use tuber::nodes::{Arithmetic, Kinds, Operation, Root, Specialization};
/// use tuber::{Engine, Error, Program};
///
/// let twice = Operation::builder("twice", 1)
///     .with(Specialization::new("int", |steps| {
///         let [x] = steps.expect_operands([Kinds::INT]);
///         steps.int_arithmetic(Arithmetic::Add, x, x)
///     }))
///     .with(Specialization::new("string", |steps| {
///         let [x] = steps.expect_operands([Kinds::STRING]);
///         steps.concatenate(x, x)
///     }))
///     .fallback(|_, _| Error::guest("Cannot double that"))
///     .build()?;
///
/// let mut engine = Engine::default();
/// engine.load(&Program::builder().function(Root::builtin(&twice)?).build()?)?;
/// assert_eq!(engine.function::<(i64,), i64>("twice")?.call(&mut engine, (21,))?, 42);
/// let error = engine.function::<(bool,), ()>("twice")?.call(&mut engine, (true,)).unwrap_err();
/// assert_eq!(error.message(), "Cannot double that");
/// # Ok::<(), tuber::Error>(())
/// ```
#[derive(Clone)]
pub struct Operation(pub(crate) Arc<Definition>);

pub(crate) struct Definition {
    name: Box<str>,
    /// The number of operands, or the least number.
    pub(crate) arity: usize,
    pub(crate) is_variadic: bool,
    pub(crate) is_named: bool,
    pub(crate) has_one_result: bool,
    pub(crate) reports_polymorphism: bool,
    pub(crate) is_excluded: bool,
    pub(super) info: NodeInfo,
    pub(crate) specializations: Vec<Specialization>,
    pub(crate) uncached: Option<Arc<Recipe>>,
    pub(super) recipes: SharedRecipes,
    pub(crate) fallback: Option<Box<Fallback>>,
}

/// One way to carry out an [`Operation`], for some of its operands.
pub struct Specialization {
    pub(crate) name: Box<str>,
    pub(crate) maker: Maker,
    replaced_names: Vec<Box<str>>,
    /// A bit for each specialization that this one replaces.
    pub(crate) replaces: u16,
    pub(crate) is_excluded: bool,
    pub(crate) is_megamorphic: bool,
    pub(crate) outlasts_declining: bool,
    /// Set if all that it does is fail when this operand is an undefined function.
    pub(crate) refused_operand: Option<(usize, NameWording)>,
}

/// Where a specialization's recipes come from.
pub(crate) enum Maker {
    /// One for all nodes.
    Fixed(Arc<Recipe>),
    /// One for each node, since it depends on the number of operands.
    Described(Box<Describe>),
    /// Up to `limit` for each node, from the values that it sees.
    Cached { limit: usize, build: Box<Cache> },
}

impl Specialization {
    /// A specialization whose steps are the same every time. `describe` records them, and returns
    /// the result.
    #[must_use]
    pub fn new(name: &str, describe: impl Fn(&mut Steps) -> Term + Send + Sync + 'static) -> Self {
        Self::with_maker(name, Maker::Described(Box::new(describe)))
    }

    /// An inline cache. When a node's active cases all decline, `build` records a new case for the
    /// values at hand, or returns `None`. A node keeps at most `limit` of them, and then goes on
    /// to the next specialization. A case goes when a value that it has pinned dies. After the second collection in which
    /// that happens, the node tries the other specializations first.
    ///
    /// ```
    /// use tuber::nodes::{Operation, Specialization};
    ///
    /// let by_shape = Specialization::cached("by shape", 4, |miss| {
    ///     let (object, name) = (miss.operand(0), miss.name());
    ///     miss.field(object, name)
    /// });
    /// let read_field = Operation::builder(".", 1).named().with(by_shape).build()?;
    /// # Ok::<(), tuber::Error>(())
    /// ```
    #[must_use]
    pub fn cached(
        name: &str,
        limit: usize,
        build: impl Fn(&mut Miss<'_, '_>) -> Option<Term> + Send + Sync + 'static,
    ) -> Self {
        Self::with_maker(name, Maker::Cached { limit, build: Box::new(build) })
    }

    /// How many cases of it a node may have.
    pub(crate) fn limit(&self) -> usize {
        if let Maker::Cached { limit, .. } = self.maker { limit } else { 1 }
    }

    fn with_maker(name: &str, maker: Maker) -> Self {
        Self {
            name: name.into(),
            maker,
            replaced_names: Vec::new(),
            replaces: 0,
            is_excluded: false,
            is_megamorphic: false,
            outlasts_declining: false,
            refused_operand: None,
        }
    }

    /// Once this specialization is active, a node drops the earlier one called `name` for good.
    /// This one and the later ones must accept all that the other did.
    #[must_use]
    pub fn replaces(mut self, name: &str) -> Self {
        self.replaced_names.push(name.into());
        self
    }

    /// Leaves this specialization out of the reports of polymorphism: a clone of the function
    /// would need it just the same.
    #[must_use]
    pub fn exclude_from_reports(self) -> Self {
        Self { is_excluded: true, ..self }
    }

    /// Has a node keep a new case even if that declines the operands that it was made for. Otherwise one odd value
    /// at the start leaves the node with only a later, slower specialization that takes them all.
    #[must_use]
    pub fn keep_if_declined(self) -> Self {
        Self { outlasts_declining: true, ..self }
    }

    /// Marks this as the slow case that takes anything. A node reports polymorphism when it first
    /// activates such a specialization, even if its operation otherwise reports none.
    #[must_use]
    pub fn megamorphic(self) -> Self {
        Self { is_megamorphic: true, ..self }
    }
}

/// Collects the specializations of an [`Operation`].
pub struct OperationBuilder {
    definition: Definition,
    /// It is written down last, once the operands and the name are settled.
    uncached: Option<Box<Describe>>,
}

impl Operation {
    /// Starts an operation with `arity` operands.
    #[must_use]
    pub fn builder(name: &str, arity: usize) -> OperationBuilder {
        let definition = Definition {
            name: name.into(),
            arity,
            is_variadic: false,
            is_named: false,
            has_one_result: false,
            reports_polymorphism: false,
            is_excluded: false,
            info: NodeInfo::default(),
            specializations: Vec::new(),
            uncached: None,
            fallback: None,
            recipes: SharedRecipes::default(),
        };
        OperationBuilder { definition, uncached: None }
    }

    /// The name that dumps and the default error show.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// What [`OperationBuilder::info`] declared.
    pub fn info(&self) -> &NodeInfo {
        &self.0.info
    }

    pub(super) fn check_use(&self, operands: usize, has_name: bool) -> Result<(), String> {
        let Definition { name, arity, is_variadic, is_named, .. } = &*self.0;
        if operands < *arity || operands > *arity && !is_variadic {
            let at_least = if *is_variadic { "at least " } else { "" };
            return Err(format!("`{name}` takes {at_least}{arity} operands, not {operands}"));
        }
        if has_name != *is_named {
            return Err(format!("`{name}` takes {} name", if *is_named { "a" } else { "no" }));
        }
        Ok(())
    }
}

impl Definition {
    /// The recipe of a specialization that is not cached, for this many operands.
    pub(crate) fn describe(
        &self,
        describe: &Describe,
        operands: usize,
    ) -> Result<Arc<Recipe>, String> {
        let mut steps = Steps::new(operands, self.is_named);
        let tag = steps.tag;
        let result = describe(&mut steps);
        steps.finish(result, tag, &self.recipes)
    }

    pub(crate) fn malformed(&self, specialization: &str, mistake: &str) -> Error {
        let name = &self.name;
        Error::definition(format!("Specialization `{specialization}` of `{name}`: {mistake}"))
    }
}

impl OperationBuilder {
    /// Lets nodes have more operands than the arity, as calls do.
    #[must_use]
    pub fn variadic(mut self) -> Self {
        self.definition.is_variadic = true;
        self
    }

    /// Gives each node a constant name, such as a property's; see [`Steps::name`].
    #[must_use]
    pub fn named(mut self) -> Self {
        self.definition.is_named = true;
        self
    }

    /// If a node ends in a step that runs guest code, it gives the first value of that step's
    /// [list](Steps::count), or null. Otherwise it gives the list, which may be a tuple.
    #[must_use]
    pub fn one_result(mut self) -> Self {
        self.definition.has_one_result = true;
        self
    }

    /// Has a node tell the runtime when it needs more cases than it had, so that callers can be
    /// given their own clones of its function.
    #[must_use]
    pub fn report_polymorphism(mut self) -> Self {
        self.definition.reports_polymorphism = true;
        self
    }

    /// Overrules [`OperationBuilder::report_polymorphism`], for a language that asks for reports
    /// from all its operations in one place. A megamorphic specialization still reports.
    #[must_use]
    pub fn exclude_from_reports(mut self) -> Self {
        self.definition.is_excluded = true;
        self
    }

    /// Describes the operation's nodes to tools and to the splitting strategies.
    #[must_use]
    pub fn info(mut self, info: NodeInfo) -> Self {
        self.definition.info = info;
        self
    }

    /// Adds a specialization after those so far.
    #[must_use]
    pub fn with(mut self, specialization: Specialization) -> Self {
        self.definition.specializations.push(specialization);
        self
    }

    /// Steps for a node that is likely to run just once: one outside the loops of a long function, in the first
    /// call of that. If they accept, the node stays as it was, so a file of definitions or data makes no inline
    /// caches. Otherwise it specializes as usual. Only nodes with the least number of operands try them.
    #[must_use]
    pub fn uncached(
        mut self,
        describe: impl Fn(&mut Steps) -> Term + Send + Sync + 'static,
    ) -> Self {
        self.uncached = Some(Box::new(describe));
        self
    }

    /// Makes the error for operands that no specialization accepts.
    #[must_use]
    pub fn fallback(
        mut self,
        error: impl for<'a> Fn(&Context<'a>, &Failure<'_, 'a>) -> Error + Send + Sync + 'static,
    ) -> Self {
        self.definition.fallback = Some(Box::new(error));
        self
    }

    /// Verifies and finishes the operation. The steps of a cached specialization are verified
    /// when they are recorded, and a mistake in them fails the node that records them.
    ///
    /// # Errors
    /// If a specialization breaks a rule of [`Steps`] or replaces one that is not before it, or
    /// if there are more than 16.
    pub fn build(self) -> Result<Operation, Error> {
        let Self { mut definition, uncached } = self;
        if definition.arity > usize::from(u16::MAX) {
            return Err(Error::definition(format!("`{}` has too many operands", definition.name)));
        }
        for mut next in std::mem::take(&mut definition.specializations) {
            let malformed = |mistake: &str| definition.malformed(&next.name, mistake);
            let earlier = &definition.specializations;
            if earlier.len() == MAX_SPECIALIZATIONS {
                return Err(malformed("an operation has at most 16 specializations"));
            }
            for name in &next.replaced_names {
                let unknown = || malformed(&format!("there is no earlier `{name}` to replace"));
                let index = earlier.iter().position(|it| it.name == *name).ok_or_else(unknown)?;
                next.replaces |= 1 << index | earlier[index].replaces;
            }
            if let Maker::Described(describe) = &next.maker {
                let recipe = definition.describe(describe, definition.arity);
                let recipe = recipe.map_err(|mistake| malformed(&mistake))?;
                if !definition.is_variadic {
                    next.maker = Maker::Fixed(recipe);
                }
            }
            definition.specializations.push(next);
        }
        let uncached = uncached.map(|describe| definition.describe(&describe, definition.arity));
        definition.uncached =
            uncached.transpose().map_err(|mistake| definition.malformed("uncached", &mistake))?;
        Ok(Operation(Arc::new(definition)))
    }
}

impl fmt::Debug for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Operation").field(&self.name()).finish()
    }
}

/// Operands that no specialization accepted, for the language to word as an error.
#[derive(Debug)]
pub struct Failure<'f, 'a> {
    pub(crate) operands: &'f [Value<'a>],
    pub(crate) name: Option<&'a str>,
    pub(crate) location: Location,
}

impl<'a> Failure<'_, 'a> {
    /// The operands, in order.
    pub fn operands(&self) -> &[Value<'a>] {
        self.operands
    }

    /// The node's name, in an operation that takes one.
    pub fn name(&self) -> Option<&'a str> {
        self.name
    }

    /// Where the node is.
    pub fn location(&self) -> &Location {
        &self.location
    }
}

impl fmt::Debug for Specialization {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Specialization").field("name", &self.name).finish_non_exhaustive()
    }
}

impl fmt::Debug for OperationBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OperationBuilder")
            .field("name", &self.definition.name)
            .finish_non_exhaustive()
    }
}
