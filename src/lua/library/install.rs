//! Builds each module once for the process, and installs the modules in an engine.

use crate::lua::runtime::value::raw_get;
use std::collections::HashMap;
use std::sync::{LazyLock, Mutex, OnceLock};

use bumpalo::Bump;
use tuber::nodes::{Kinds, Operation, OperationBuilder, Root, RootBuilder, Specialization};
use tuber::{Caller, Error, Handle, Program, Source, Value};

use super::module::{Entry, Intrinsic, Module, native};
use super::sharing;
use super::{base, coroutine, debug, intrinsics, io, loading, math, os, string, table, utf8};
use crate::lua::load::{self, Manner, Refusal};
use crate::lua::operations::cache::case;
use crate::lua::operations::{OPERATIONS, build};
use crate::lua::runtime::arguments::Arguments;
use crate::lua::runtime::builtin::{Builtin, Native};
use crate::lua::runtime::parts::{BASIC_NAMES, Parts};

use crate::lua::runtime::state::{
    Shelf, State, field, grants, metatable_of_type, set_field, shelf,
};
use crate::lua::translate::{Declared, Prelude, hooked_builtin, mark_builtin};

static CORE: Module = Module {
    name: "",
    part: Parts::CORE,
    prelude: include_str!("prelude/core.lua"),
    functions: &[&[CALL_HOST, LATE]],
    intrinsics: &[],
    scripted: &[],
};

const CALL_HOST: Entry = Entry {
    builtin: Builtin::HIDDEN,
    ..native("internals.call_host", Native::Writing(base::call_host))
};
const LATE: Entry =
    Entry { builtin: Builtin::HIDDEN, ..native("internals.late", Native::Reentering(call_late)) };

/// The root of the builtin that stands in for those which are not installed yet.
pub(crate) fn late_root() -> &'static Root {
    static ROOT: LazyLock<Root> = LazyLock::new(|| native_root(&CORE, &LATE, false));
    &ROOT
}

/// Takes a string and a key to read of it. Or else nil, the name of a helper or of a metamethod of strings,
/// and the arguments for that.
fn call_late(caller: &mut Caller<'_>, list: &Handle) -> Result<Handle, Error> {
    let has_string = caller.scope(|cx| {
        let list = cx.value(list)?;
        let values = list.as_list();
        Ok::<_, Error>(
            !values[0].is(Value::NULL)
                || cx.bytes(values[1])?.is_some_and(|name| name.starts_with(b"__")),
        )
    })?;
    install(caller, if has_string { Parts::STRING } else { Parts::CORE })?;
    let (found, arguments) = caller.scope(|cx| {
        let list = cx.value(list)?;
        let (values, strings) = (list.as_list(), metatable_of_type(cx, "string"));
        let is_read = !values[0].is(Value::NULL);
        let holder = if is_read {
            field(cx, strings, "__index")
        } else if has_string {
            strings
        } else {
            shelf(cx, Shelf::Internals)
        };
        let arguments: Vec<_> = values[2..].iter().map(|&it| cx.keep(it)).collect();
        Ok::<_, Error>((cx.keep(raw_get(cx, holder, values[1])?), (!is_read).then_some(arguments)))
    })?;
    arguments.map_or_else(|| Ok(found.clone()), |arguments| caller.call(&found, &arguments))
}

/// Each uses only those before it.
static MODULES: &[&Module] = &[
    &CORE,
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
    &sharing::MODULE,
];

/// One for each bit of [`Parts`].
const MAX_MODULES: usize = u16::BITS as usize;

/// Installs those of the parts that are granted, and that the present environment lacks.
pub(crate) fn install(caller: &mut Caller<'_>, parts: Parts) -> Result<(), Error> {
    if parts == Parts::default() {
        return Ok(());
    }
    let (parts, (installed, grants)) =
        (parts | Parts::CORE, caller.scope(|cx| (State::of(cx).installed(), grants(cx))));
    let is_wanted =
        |module: &Module| parts.contains(module.part) && !installed.contains(module.part);
    for (index, module) in MODULES.iter().enumerate().filter(|(_, module)| is_wanted(module)) {
        let is_granted = match module.part {
            Parts::DEBUG => grants.debug,
            Parts::LFS => grants.files,
            _ => true,
        };
        if is_granted {
            caller.aside(|caller| {
                install_beside_host(caller, module, program(index, grants.hooks))
            })?;
        }
        caller.scope(|cx| State::of(cx).note_installed(module.part));
    }
    Ok(())
}

/// No guest has named the module's globals yet. So any that exist are the host's, and stay.
fn install_beside_host(
    caller: &mut Caller<'_>,
    module: &Module,
    program: &Program,
) -> Result<(), Error> {
    let names: &[&str] = match module.part {
        Parts::CORE | Parts::SHARING | Parts::LFS => &[],
        Parts::BASE => &BASIC_NAMES,
        Parts::PACKAGE => &["package", "require", "load", "loadfile", "dofile"],
        _ => &[module.name],
    };
    let hosted: Vec<_> = caller.scope(|cx| {
        let values = names.iter().map(|&name| (name, field(cx, shelf(cx, Shelf::Globals), name)));
        values
            .filter(|(_, value)| !value.is(Value::NULL))
            .map(|(name, value)| (name, cx.keep(value)))
            .collect()
    });
    let outcome = install_module(caller, module, program);
    let restored = caller.scope(|cx| {
        hosted.iter().try_for_each(|(name, value)| {
            set_field(cx, shelf(cx, Shelf::Globals), name, cx.value(value)?)
        })
    });
    outcome.and(restored)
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
                None => cx.set_named([table, cx.symbol(entry.name)?, function])?,
            }
        }
        if module.part == Parts::CORE {
            set_field(cx, shelf(cx, Shelf::Registry), "_LOADED", shelf(cx, Shelf::Loaded))?;
        }
        // `lfs` is no part of the standard, so a program must ask for it.
        if !matches!(module.name, "lfs" | "") {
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
    static PROGRAMS: [[OnceLock<Program>; 2]; MAX_MODULES] =
        [const { [OnceLock::new(), OnceLock::new()] }; MAX_MODULES];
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
            load::program(arena, &chunk, manner, |entry, _| entry.null(), with_functions)?
                .0
                .build()
                .map_err(Refusal::from)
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
                    Ok(shortcut(&Arguments::new(cx, list.as_list()))?.unwrap_or(Value::NULL))
                })
            }))
        }
    };
    Some(BUILT.lock().ok()?.entry((name, spreads)).or_insert_with(|| build(describe())).clone())
}
