//! Opens Lua in an engine, and gives it new globals for a new version of its program or for shared modules.

use tuber::{Caller, Error, Handle, Program, Value};

use super::install::install;
use super::sharing::Modules;
use crate::lua::load::{self, Prepared};
use crate::lua::runtime::arguments::make;
use crate::lua::runtime::intercept::intercept;
use crate::lua::runtime::meta::allow_weak_tables;
use crate::lua::runtime::parts::Parts;
use crate::lua::runtime::state::{
    Environment, Grants, Shelf, State, field, grants, internal, set_field, shelf,
};

pub(crate) fn is_open(caller: &mut Caller<'_>) -> bool {
    caller.scope(|cx| State::of(cx).is_open())
}

/// For an engine that has not opened Lua yet.
pub(crate) fn open(caller: &mut Caller<'_>, grants: Grants) -> Result<(), Error> {
    let environment = caller.scope(|cx| {
        cx.use_table_conventions();
        cx.reserve_names("__");
        State::of(cx).open(grants);
        allow_weak_tables(cx).map(|()| Environment::new(cx))
    })?;
    caller.intercept_errors(intercept);
    caller.set_finalizer(finalize);
    // If a limit stops this, the global is missing for now.
    caller.prepare_globals_with(|caller, name| _ = install(caller, Parts::of_global(name)));
    enter(caller, environment);
    furnish(caller, Parts::default())
}

fn finalize(caller: &mut Caller<'_>, dead: &Handle) -> Result<(), Error> {
    let helper = make(caller, |cx| Ok(internal(cx, "finalize")))?;
    caller.scope(|cx| State::of(cx).is_finalizing.set(true));
    let outcome = caller.call(&helper, std::slice::from_ref(dead));
    caller.scope(|cx| State::of(cx).is_finalizing.set(false));
    outcome.map(drop)
}

/// Returns the one before.
fn enter(caller: &mut Caller<'_>, environment: Environment) -> Environment {
    caller
        .keep_globals_in(environment.shelf(Shelf::Globals))
        .expect("it is an object of this engine");
    caller.scope(|cx| State::of(cx).enter(environment))
}

/// Readies a new environment.
fn furnish(caller: &mut Caller<'_>, parts: Parts) -> Result<(), Error> {
    let has_hooks = caller.scope(|cx| grants(cx).hooks);
    // Installing a part later would call the hooks.
    install(caller, if has_hooks { parts | Parts::ALL } else { parts })
}

/// Loads a program in a new environment, and goes back to the old one if that fails.
pub(crate) fn replace(
    caller: &mut Caller<'_>,
    program: &Program,
    keep: &[&str],
) -> Result<Handle, Error> {
    if !is_open(caller) {
        return caller.load(program);
    }
    let new = caller.scope(|cx| Environment::new(cx));
    let old = enter(caller, new);
    let outcome = load_anew(caller, &old, program, keep);
    if outcome.is_err() {
        enter(caller, old);
    }
    outcome
}

fn load_anew(
    caller: &mut Caller<'_>,
    old: &Environment,
    program: &Program,
    keep: &[&str],
) -> Result<Handle, Error> {
    let carry_over = |caller: &mut Caller<'_>| {
        caller.scope(|cx| {
            keep.iter().try_for_each(|name| {
                match cx.get(cx.value(old.shelf(Shelf::Globals))?, cx.symbol(name)?) {
                    None => Ok(()),
                    Some(value) => set_field(cx, shelf(cx, Shelf::Globals), name, value),
                }
            })
        })
    };
    // The functions in kept values, and the finalizers of old ones, may use what the old version has.
    caller.deferring_finalizers(|caller| furnish(caller, old.installed()))?;
    share_strings(caller)?;
    carry_over(caller)?;
    let result = caller.load(program)?;
    carry_over(caller).map(|()| result)
}

/// Runs a module in the environment of the shared ones, and lists a guard of its value.
pub(crate) fn share(caller: &mut Caller<'_>, name: &str, module: &Prepared) -> Result<(), Error> {
    let known = caller.scope(|cx| Modules::of(cx).environment.take());
    let environment = known.unwrap_or_else(|| caller.scope(|cx| Environment::new(cx)));
    let guests = enter(caller, environment);
    // A guest's finalizer could load code into these globals.
    let outcome = caller.deferring_finalizers(|caller| run_shared(caller, name, module));
    let environment = enter(caller, guests);
    let parts = Parts(environment.installed().0 & Parts::ALL.0);
    caller.scope(|cx| Modules::of(cx).environment.replace(Some(environment)));
    // A builtin finds its helpers in the environment of whoever calls it.
    outcome.and_then(|()| install(caller, parts)).and_then(|()| share_strings(caller))
}

fn run_shared(caller: &mut Caller<'_>, name: &str, module: &Prepared) -> Result<(), Error> {
    furnish(caller, Parts::BASE | Parts::STRING | Parts::SHARING)?;
    install(caller, module.parts)?;
    let [globals, guard] =
        caller.scope(|cx| [shelf(cx, Shelf::Globals), internal(cx, "share")].map(|it| cx.keep(it)));
    let (chunk, key) = (
        load::instantiate(caller, &module.program, &globals)?,
        make(caller, |cx| cx.string(name))?,
    );
    let results = caller.call(&chunk, std::slice::from_ref(&key))?;
    let value = make(caller, |cx| {
        Ok(cx.value(&results)?.as_list().first().copied().unwrap_or(Value::NULL))
    })?;
    let guarded = caller.call(&guard, &[value])?;
    caller.scope(|cx| {
        let shared = Modules::of(cx).shared.get_or_init(|| cx.keep(cx.new_object()));
        let guarded = Some(cx.value(&guarded)?).filter(|it| it.is_truthy()).unwrap_or(true.into());
        cx.set(cx.value(shared)?, cx.value(&key)?, guarded)
    })
}

/// All strings have one metatable, so the guest must not change what a shared module's `s:upper()` does.
fn share_strings(caller: &mut Caller<'_>) -> Result<(), Error> {
    let found = caller.scope(|cx| {
        let internals = cx
            .value(Modules::of(cx).environment.borrow().as_ref()?.shelf(Shelf::Internals))
            .ok()?;
        let string = field(cx, shelf(cx, Shelf::Loaded), "string");
        Some([field(cx, internals, "shared_string_metatable"), string].map(|it| cx.keep(it)))
    });
    let Some([make_metatable, string]) = found.filter(|[it, _]| it.kind() == tuber::Kind::Function)
    else {
        return Ok(());
    };
    let metatable = caller.call(&make_metatable, &[string])?;
    caller.scope(|cx| set_field(cx, shelf(cx, Shelf::Metatables), "string", cx.value(&metatable)?))
}
