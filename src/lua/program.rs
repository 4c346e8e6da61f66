//! A chunk that the host has parsed, as a program.

use std::sync::LazyLock;

use bumpalo::Bump;
use tuber::check::Outline;
use tuber::nodes::{Kinds, Operation};
use tuber::{Caller, Engine, Error, ErrorKind, Handle, Kind, Language, Program};

use crate::lua::library::{self, is_open};
use crate::lua::load::{self, Manner, Parsed, Prepared};
use crate::lua::operations::cache::case;
use crate::lua::operations::{self, CallForm, OPERATIONS};
use crate::lua::outline::outline_chunk;
use crate::lua::runtime::arguments::make;
use crate::lua::runtime::parts::Parts;
use crate::lua::runtime::state::{Grants, Shelf, grants, set_field, shelf};
use crate::lua::syntax;

/// The globals, with these parts of the library. It opens Lua with no grants, unless the host has done that.
pub(crate) fn globals(caller: &mut Caller<'_>, parts: Parts) -> Result<Handle, Error> {
    if !is_open(caller) {
        library::open(caller, Grants::default())?;
    }
    library::install(caller, parts)?;
    make(caller, |cx| Ok(shelf(cx, Shelf::Globals)))
}

pub(crate) fn parse(name: &str, bytes: &[u8]) -> Result<Program, Error> {
    static GLOBALS: LazyLock<Operation> = LazyLock::new(|| {
        operations::build(Operation::builder("_G", 2).with(case(
            "any",
            [Kinds::INT, Kinds::ANY],
            |steps, operands| {
                steps.reentering(&operands, |caller, operands| {
                    let globals = globals(caller, Parts(operands[0].as_int().unwrap_or(0) as u16))?;
                    let keep_late = |caller: &mut Caller<'_>| {
                        caller.scope(|cx| {
                            set_field(
                                cx,
                                shelf(cx, Shelf::Internals),
                                "late",
                                cx.value(&operands[1])?,
                            )
                        })
                    };
                    caller.aside(keep_late).map(|()| globals)
                })
            },
        )))
    });
    let (name, contents) = (format!("@{name}"), load::file_contents(name, bytes)?);
    let call = OPERATIONS.call(CallForm { needs_one_result: true, ..CallForm::default() });
    let (program, parsed) = load::program(
        &Bump::new(),
        &load::open(name.as_bytes(), &contents, b"bt")?,
        Manner::default(),
        |entry, parts| {
            let operands = [entry.int(parts.0.into()), entry.closure(library::late_root(), &[])];
            entry.operation(&GLOBALS, &operands)
        },
        |entry, main| entry.operation(call, &[main]),
    )?;
    program.language(parsed).build()
}

pub(crate) fn as_module(program: &Program) -> Result<&Prepared, Error> {
    let foreign = || Error::new(ErrorKind::Usage, "A module must be a program from `lua::parse`");
    program.language::<Parsed>().ok_or_else(foreign)?.prepared()
}

impl Language for Parsed {
    fn outline(&self, caller: &mut Caller<'_>, outline: &mut Outline) -> Result<(), Error> {
        let has_debug = is_open(caller) && caller.scope(|cx| grants(cx).debug);
        for (name, members) in
            library_names().iter().filter(|(name, _)| has_debug || name != "debug")
        {
            outline.builtin(name, &members.iter().map(String::as_str).collect::<Vec<_>>());
        }
        let arena = Bump::new();
        let chunk = syntax::parse(&arena, self.chunk.bytes()).expect("it has parsed before");
        outline_chunk(outline, &self.chunk.source, chunk);
        Ok(())
    }

    fn replace(
        &self,
        caller: &mut Caller<'_>,
        program: &Program,
        keep: &[&str],
    ) -> Result<Handle, Error> {
        library::replace(caller, program, keep)
    }
}

/// Each global of the library, with its members if it is a module.
fn library_names() -> &'static [(String, Vec<String>)] {
    fn list(caller: &mut Caller<'_>) -> Result<Vec<(String, Vec<String>)>, Error> {
        library::open(caller, Grants::default().debug())?;
        let table = globals(caller, Parts::ALL)?;
        caller.scope(|cx| {
            let (table, mut names) = (cx.value(&table)?, Vec::new());
            cx.for_each_entry(table, |name, value| {
                let mut members = Vec::new();
                if value.kind() == Kind::Object && !value.is(table) {
                    cx.for_each_entry(value, |key, _| {
                        members.extend(cx.text(key).map(str::to_owned));
                        Ok(())
                    })?;
                }
                names.extend(cx.text(name).map(|name| (name.to_owned(), members)));
                Ok(())
            })?;
            Ok(names)
        })
    }
    static NAMES: LazyLock<Vec<(String, Vec<String>)>> = LazyLock::new(|| {
        Engine::default()
            .as_one_call(list)
            .expect("the library fits an engine with the default limits")
    });
    &NAMES
}
