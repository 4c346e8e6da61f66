//! Builds each module once for the process, and installs the modules in an engine.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex, OnceLock};

use bumpalo::Bump;
use tuber::nodes::{Kinds, Operation, OperationBuilder, Root, RootBuilder, Specialization};
use tuber::{Caller, Error, Handle, Program, Source, Value};

use super::module::{Entry, Intrinsic, Module};
use super::{base, coroutine, debug, intrinsics, io, loading, math, os, string, table, utf8};
use crate::lua::load::{self, Manner};
use crate::lua::operations::cache::case;
use crate::lua::operations::{OPERATIONS, build};
use crate::lua::runtime::arguments::{Args, make};
use crate::lua::runtime::builtin::{Builtin, Native};
use crate::lua::runtime::intercept::intercept;
use crate::lua::runtime::state::{Grants, Shelf, State, internal, set_field, shelf};
use crate::lua::translate::{Declared, Prelude, hooked_builtin, mark_builtin};

const MODULES: &[&Module] = &[
    &base::MODULE,
    &coroutine::MODULE,
    &table::MODULE,
    &string::MODULE,
    &loading::MODULE,
    &math::MODULE,
    &utf8::MODULE,
    &io::MODULE,
    &os::MODULE,
    &debug::MODULE,
    #[cfg(unix)]
    &super::lfs::MODULE,
];

/// Opens Lua in an engine that has not opened it yet.
pub(crate) fn install(caller: &mut Caller<'_>, grants: Grants) -> Result<(), Error> {
    let globals = make(caller, |cx| {
        cx.use_table_conventions();
        State::of(cx).open(cx, grants)?;
        set_field(cx, shelf(cx, Shelf::Registry), "_LOADED", shelf(cx, Shelf::Loaded))?;
        Ok(shelf(cx, Shelf::Globals))
    })?;
    caller.intercept_errors(intercept);
    caller.set_finalizer(finalize);
    for (index, module) in MODULES.iter().enumerate() {
        let is_granted = match module.name {
            "debug" => grants.debug,
            "lfs" => grants.files,
            _ => true,
        };
        if is_granted {
            install_module(caller, module, program(index, grants.hooks))?;
        }
    }
    caller.keep_globals_in(&globals)
}

fn finalize(caller: &mut Caller<'_>, dead: &Handle) -> Result<(), Error> {
    let helper = make(caller, |cx| Ok(internal(cx, "finalize")))?;
    caller.scope(|cx| State::of(cx).is_finalizing.set(true));
    let outcome = caller.call(&helper, std::slice::from_ref(dead));
    caller.scope(|cx| State::of(cx).is_finalizing.set(false));
    outcome.map(drop)
}

fn entries(module: &Module) -> impl Iterator<Item = &'static Entry> {
    module.functions.iter().copied().flatten()
}

fn install_module(
    caller: &mut Caller<'_>,
    module: &Module,
    program: &Program,
) -> Result<(), Error> {
    let functions = caller.load(program)?;
    let (prelude, arguments) = caller.scope(|cx| {
        let [globals, internals] = [Shelf::Globals, Shelf::Internals].map(|it| shelf(cx, it));
        let (table, functions) =
            (if module.name == "_G" { globals } else { cx.new_object() }, cx.value(&functions)?);
        for (entry, &function) in entries(module).zip(&functions.as_list()[1..]) {
            match entry.name.strip_prefix("internals.") {
                Some(name) => set_field(cx, internals, name, function)?,
                None => set_field(cx, table, entry.name, function)?,
            }
        }
        // It is no part of the standard, so a program must ask for it.
        if module.name != "lfs" {
            set_field(cx, globals, module.name, table)?;
            set_field(cx, shelf(cx, Shelf::Loaded), module.name, table)?;
        }
        Ok::<_, Error>((
            cx.keep(functions.as_list()[0]),
            [table, internals, globals].map(|it| cx.keep(it)),
        ))
    })?;
    caller.call(&prelude, &arguments).map(drop)
}

/// Its entry gives the function of the module's prelude, and then its other functions.
fn program(index: usize, has_hooks: bool) -> &'static Program {
    static PROGRAMS: [[OnceLock<Program>; 2]; MODULES.len()] =
        [const { [OnceLock::new(), OnceLock::new()] }; MODULES.len()];
    PROGRAMS[index][usize::from(has_hooks)].get_or_init(|| {
        let prelude =
            Prelude { intrinsic, builtin, lasting: |unit, function| (unit.clone(), function) };
        let (module, manner) = (MODULES[index], Manner { has_hooks, prelude: Some(prelude) });
        let arena = &*Box::leak(Box::new(Bump::new()));
        // The syntax tree lasts as long as the process. So it points to its arena, for leak checkers.
        arena.alloc(arena);
        let with_functions = |entry: &mut RootBuilder, prelude| {
            let mut functions = vec![prelude];
            functions.extend(
                entries(module).map(|it| entry.closure(&native_root(module, it, has_hooks), &[])),
            );
            entry.operation(&OPERATIONS.tuple, &functions)
        };
        let program = load::open(b"=[C]", module.prelude.as_bytes(), b"t").and_then(|chunk| {
            load::program(arena, &chunk, manner, RootBuilder::null, with_functions)
        });
        program.map_err(Error::from).expect("the preludes are well formed")
    })
}

fn native_root(module: &Module, entry: &'static Entry, has_hooks: bool) -> Root {
    static SOURCE: LazyLock<Source> = LazyLock::new(|| Source::new("[C]", ""));
    let name = match entry.name.strip_prefix("internals.") {
        None if module.name != "_G" => format!("{}.{}", module.name, entry.name),
        name => name.unwrap_or(entry.name).to_owned(),
    };
    let start = move |name: &str| {
        let mut tree = RootBuilder::new(name, &SOURCE);
        mark_builtin(&mut tree, entry.builtin, has_hooks);
        (tree.rest_parameter("..."), tree)
    };
    let root = start(&name).1.finish_later(move || {
        let (arguments, mut tree) = start(&name);
        let arguments = tree.get(arguments);
        let mut body = tree.operation(&build(on_list(&name, entry.native)), &[arguments]);
        if has_hooks && !entry.builtin.is_hidden {
            body = hooked_builtin(&mut tree, body);
        }
        tree.finish(body)
    });
    root.expect("it has one parameter")
}

fn on_list(name: &str, native: Native) -> OperationBuilder {
    Operation::builder(name, 1)
        .with(case("any", [Kinds::ANY], move |steps, [list]| native.apply_to_list(steps, list)))
}

fn builtin(declared: Declared<'_>) -> Builtin {
    match declared {
        Declared::Local => Builtin::HIDDEN,
        Declared::Anonymous => Builtin { is_closure: true, ..Builtin::PLAIN },
        Declared::Field(name) => {
            let mut scripted = MODULES.iter().flat_map(|module| module.scripted);
            scripted.find(|(it, _)| *it == name).map_or(Builtin::PLAIN, |(_, builtin)| *builtin)
        }
    }
}

fn intrinsic(name: &str, spreads: bool) -> Option<Operation> {
    static BUILT: LazyLock<Mutex<HashMap<(&str, bool), Operation>>> = LazyLock::new(Mutex::default);
    let of_modules = MODULES.iter().flat_map(|module| module.intrinsics.iter().copied().flatten());
    let &(name, intrinsic) =
        intrinsics::INTRINSICS.iter().chain(of_modules).find(|(it, _)| *it == name)?;
    let describe = || match intrinsic {
        Intrinsic::Operation(operation) => operation(),
        Intrinsic::Native(native) if spreads => on_list(name, native),
        Intrinsic::Native(native) => Operation::builder(name, 0)
            .variadic()
            .with(Specialization::new("any", move |steps| native.apply(steps, &steps.operands()))),
        Intrinsic::Shortcut(shortcut) => {
            Operation::builder(name, 1).with(case("any", [Kinds::ANY], move |steps, list| {
                steps.reading(list, move |cx, [list]| {
                    Ok(shortcut(Args::new(cx, list.as_list()))?.unwrap_or(Value::NULL))
                })
            }))
        }
    };
    Some(BUILT.lock().ok()?.entry((name, spreads)).or_insert_with(|| build(describe())).clone())
}
