//! What the host lets `require` find: modules of its choice, and shared ones that no guest can alter.

use std::cell::{OnceCell, RefCell};

use tuber::{Context, Error, Handle, Program, Value};

use super::module::{Module, reading};
use crate::lua::runtime::Outcome;
use crate::lua::runtime::arguments::Args;
use crate::lua::runtime::builtin::Builtin;
use crate::lua::runtime::parts::Parts;
use crate::lua::runtime::state::{Environment, grants};

pub(super) const MODULE: Module = Module {
    name: "",
    part: Parts::SHARING,
    prelude: include_str!("prelude/sharing.lua"),
    functions: &[],
    intrinsics: &[&[
        ("shared_module", reading(shared_module)),
        ("searches_files", reading(searches_files)),
    ]],
    scripted: &[(
        "internals.refuse_change",
        Builtin { forbids_raw_writes: true, ..Builtin::PLAIN },
    )],
};

/// Gives a program whose entry gives the module's function.
pub(crate) type Resolver = Box<dyn FnMut(&str) -> Result<Option<Program>, Error> + Send>;

/// It outlasts each version of the program.
#[derive(Default)]
pub(crate) struct Modules {
    pub(crate) resolver: RefCell<Option<Resolver>>,
    /// A table of the shared ones, by name.
    pub(super) shared: OnceCell<Handle>,
    /// Where those have run, except while one is loading.
    pub(super) environment: RefCell<Option<Environment>>,
}

impl Modules {
    pub(crate) fn of<'a>(cx: &Context<'a>) -> &'a Self {
        cx.state()
    }
}

fn shared_module<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    let Some(shared) = Modules::of(args.cx).shared.get() else { return Ok(Value::NULL) };
    Ok(args.cx.try_get(args.cx.value(shared)?, args.get(1))?.unwrap_or(Value::NULL))
}

/// A guest whose modules come from the host need not hear of the files that it could not have opened.
fn searches_files<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    Ok((grants(args.cx).files || Modules::of(args.cx).resolver.borrow().is_none()).into())
}
