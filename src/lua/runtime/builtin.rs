//! What call sites and the stack know of a function of the standard library.

use tuber::ErrorKind;
use tuber::nodes::{Miss, Steps, Term};
use tuber::{Caller, Context, Error, Handle, Value};

use super::Outcome;
use super::arguments::{Args, Arguments};
use super::prototype::NameKind;

/// Changes no table, and can be called again with no harm if it fails.
pub(crate) type Pure = for<'a> fn(Args<'_, 'a>) -> Outcome<'a>;

/// The same for the common cases of a builtin. It gives `None` for any other.
pub(crate) type Shortcut = for<'a> fn(Args<'_, 'a>) -> Result<Option<Value<'a>>, Error>;

/// The steps that stand for a call with arguments like those at hand.
pub(crate) type Inline = fn(&mut Miss<'_, '_>, &CallSite<'_>) -> Option<Term>;

pub(crate) struct CallSite<'s> {
    pub(crate) arguments: &'s [Term],
    /// A list of further arguments, for a builtin that [takes one](Builtin::takes_list).
    pub(crate) rest: Option<Term>,
    pub(crate) needs_one_result: bool,
}

impl CallSite<'_> {
    /// What a call gives that has these results.
    pub(crate) fn results(&self, steps: &mut Steps, results: &[Term]) -> Term {
        match results {
            [only] => *only,
            [first, ..] if self.needs_one_result => *first,
            [] if self.needs_one_result => steps.null(),
            _ => steps.tuple(results),
        }
    }
}

/// A Rust function from arguments to a list of results.
#[derive(Clone, Copy)]
pub(crate) enum Native {
    Pure(Pure),
    /// It changes no table, but has some other effect.
    Acting(Pure),
    Writing(for<'a> fn(&mut Context<'a>, &[Value<'a>]) -> Outcome<'a>),
    /// It may run guest code or look at the stack. It gets its arguments as one list.
    Reentering(fn(&mut Caller<'_>, &Handle) -> Result<Handle, Error>),
}

impl Native {
    pub(crate) fn apply_to_list(self, steps: &mut Steps, list: Term) -> Term {
        match self {
            Self::Pure(function) | Self::Acting(function) => steps
                .reading([list], move |cx, [list]| function(&Arguments::new(cx, list.as_list()))),
            Self::Writing(function) => {
                steps.writing([list], move |cx, [list]| function(cx, list.as_list()))
            }
            Self::Reentering(function) => {
                steps.reentering(&[list], move |caller, list| function(caller, &list[0]))
            }
        }
    }

    pub(crate) fn apply(self, steps: &mut Steps, arguments: &[Term]) -> Term {
        fn fixed<const N: usize>(
            native: Native,
            steps: &mut Steps,
            inputs: [Term; N],
        ) -> Option<Term> {
            Some(match native {
                Native::Pure(function) | Native::Acting(function) => {
                    steps.reading(inputs, move |cx, values| function(&Arguments::new(cx, &values)))
                }
                Native::Writing(function) => {
                    steps.writing(inputs, move |cx, values| function(cx, &values))
                }
                Native::Reentering(_) => return None,
            })
        }
        with_array!(arguments, |inputs| fixed(self, steps, inputs)).unwrap_or_else(|| {
            let list = steps.tuple(arguments);
            self.apply_to_list(steps, list)
        })
    }
}

/// Gives a short slice to a function that takes an array, or else gives `None`.
macro_rules! with_array {
    ($slice:expr, |$array:ident| $body:expr) => {
        match *$slice {
            [] => {
                let $array = [];
                $body
            }
            [a] => {
                let $array = [a];
                $body
            }
            [a, b] => {
                let $array = [a, b];
                $body
            }
            [a, b, c] => {
                let $array = [a, b, c];
                $body
            }
            [a, b, c, d] => {
                let $array = [a, b, c, d];
                $body
            }
            [a, b, c, d, e] => {
                let $array = [a, b, c, d, e];
                $body
            }
            _ => None,
        }
    };
}
pub(crate) use with_array;

/// Attached to the root of each builtin.
#[derive(Clone, Copy)]
pub(crate) struct Builtin {
    pub(crate) inline: Option<Inline>,
    /// Whether `inline` can take a list of any length.
    pub(crate) takes_list: bool,
    pub(crate) pure: Option<Pure>,
    pub(crate) shortcut: Option<Shortcut>,
    /// Whether it is only a part of its caller, and so no level of the stack.
    pub(crate) is_hidden: bool,
    /// How the stack names the functions that it calls.
    pub(crate) callee_name: Option<(NameKind, &'static str)>,
    /// The position of the argument that is a message handler.
    pub(crate) handler: Option<usize>,
    pub(crate) forbids_yields: bool,
    /// Whether `rawset` refuses a table that has it as its `__newindex`.
    pub(crate) forbids_raw_writes: bool,
    /// Whether a builtin made it, so that it has upvalues to show.
    pub(crate) is_closure: bool,
}

impl Builtin {
    pub(crate) const PLAIN: Self = Self {
        inline: None,
        takes_list: false,
        pure: None,
        shortcut: None,
        is_hidden: false,
        callee_name: None,
        handler: None,
        forbids_yields: false,
        forbids_raw_writes: false,
        is_closure: false,
    };
    pub(crate) const HIDDEN: Self = Self { is_hidden: true, ..Self::PLAIN };

    /// For code with hooks, which must hear of every call.
    pub(crate) fn never_inlined(self) -> Self {
        Self { inline: None, pure: None, shortcut: None, ..self }
    }
}

/// An error needs the builtin on the stack. So a call site that runs one in place declines, and calls it.
#[inline]
pub(crate) fn unless_failed<T>(outcome: Result<Option<T>, Error>) -> Result<Option<T>, Error> {
    outcome.or_else(|error| if error.kind() == ErrorKind::Guest { Ok(None) } else { Err(error) })
}
