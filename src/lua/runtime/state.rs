//! What Lua keeps for each engine.

use std::cell::{Cell, OnceCell, RefCell};

use tuber::{Context, Error, Handle, Value};

use super::event::{EVENTS, Event};
use super::parts::Parts;

/// What a guest may reach beyond its engine. By default, nothing.
///
/// The standard streams and the clock are granted on the [`Engine`](tuber::Engine), as for any
/// language.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Grants {
    pub(crate) files: bool,
    pub(crate) processes: bool,
    pub(crate) environment: bool,
    pub(crate) path_variables: bool,
    pub(crate) standard_error: bool,
    pub(crate) debug: bool,
    pub(crate) hooks: bool,
}

impl Grants {
    /// All that the `lua` command has. Only [`Grants::hooks`] and [`Grants::path_variables`] are left out.
    #[must_use]
    pub fn all() -> Self {
        Self::default().files().processes().environment().standard_error().debug()
    }

    /// Every file that the process can reach: through `io`, `os`, `lfs`, `require` and `loadfile`.
    #[must_use]
    pub fn files(self) -> Self {
        Self { files: true, ..self }
    }

    /// `os.execute` and `io.popen`. No limit can stop the wait for another process.
    #[must_use]
    pub fn processes(self) -> Self {
        Self { processes: true, ..self }
    }

    /// The environment's variables, through `os.getenv`.
    #[must_use]
    pub fn environment(self) -> Self {
        Self { environment: true, ..self }
    }

    /// Has `package.path` and `package.cpath` follow `LUA_PATH`, `LUA_CPATH` and their `_5_4` forms.
    #[must_use]
    pub fn path_variables(self) -> Self {
        Self { path_variables: true, ..self }
    }

    /// The process's standard error, for `io.stderr` and `warn`. Without it their text is dropped.
    #[must_use]
    pub fn standard_error(self) -> Self {
        Self { standard_error: true, ..self }
    }

    /// The `debug` library, with which a guest sees into any function and metatable of its engine.
    #[must_use]
    pub fn debug(self) -> Self {
        Self { debug: true, ..self }
    }

    /// The `debug` library with its hooks and its access to locals, for the code that is loaded with
    /// [`load`](crate::lua::load) or by the guest. Such code runs several times slower.
    #[must_use]
    pub fn hooks(self) -> Self {
        Self { hooks: true, ..self.debug() }
    }
}

/// The tables that the runtime itself reads.
#[derive(Clone, Copy)]
pub(crate) enum Shelf {
    Globals,
    Registry,
    /// `package.loaded`, even after a guest has replaced that.
    Loaded,
    /// Of each type that has one for all its values, by the type's name.
    Metatables,
    /// The values that no guest can replace or find, by name.
    Internals,
}

/// One set of globals, with a library of its own. A new version of the program gets a new one.
pub(crate) struct Environment {
    shelves: [Handle; 5],
    installed: Parts,
}

impl Default for Environment {
    fn default() -> Self {
        Self { shelves: [Handle::NULL; 5], installed: Parts::default() }
    }
}

impl Environment {
    /// With nothing installed.
    pub(crate) fn new(cx: &Context<'_>) -> Self {
        Self {
            shelves: std::array::from_fn(|_| cx.keep(cx.new_object())),
            installed: Parts::default(),
        }
    }

    pub(crate) fn shelf(&self, shelf: Shelf) -> &Handle {
        &self.shelves[shelf as usize]
    }

    pub(crate) fn installed(&self) -> Parts {
        self.installed
    }
}

#[derive(Default)]
pub(crate) struct State {
    opened: OnceCell<Opened>,
    environment: RefCell<Environment>,
    /// How many message handlers are running.
    pub(crate) handlers: Cell<u32>,
    /// Whether one of them has overflowed the stack, so that to call another would be no use.
    pub(crate) has_handler_overflowed: Cell<bool>,
    pub(crate) is_finalizing: Cell<bool>,
    /// Whether a hook has ever been set.
    pub(crate) has_hooks: Cell<bool>,
    pub(crate) is_in_hook: Cell<bool>,
}

struct Opened {
    grants: Grants,
    /// Each is made when it is first asked for.
    events: [OnceCell<Handle>; EVENTS.len()],
}

impl State {
    #[inline]
    pub(crate) fn of<'a>(cx: &Context<'a>) -> &'a Self {
        cx.state()
    }

    pub(crate) fn is_open(&self) -> bool {
        self.opened.get().is_some()
    }

    pub(crate) fn open(&self, grants: Grants) {
        self.opened.get_or_init(|| Opened { grants, events: [const { OnceCell::new() }; _] });
    }

    /// Returns the one before.
    pub(crate) fn enter(&self, environment: Environment) -> Environment {
        self.environment.replace(environment)
    }

    pub(crate) fn installed(&self) -> Parts {
        self.environment.borrow().installed
    }

    pub(crate) fn note_installed(&self, part: Parts) {
        self.environment.borrow_mut().installed.0 |= part.0;
    }
}

#[inline]
fn opened<'a>(cx: &Context<'a>) -> &'a Opened {
    State::of(cx).opened.get().expect("Lua is opened before any of its code runs")
}

#[inline]
fn own<'a>(cx: &Context<'a>, handle: &Handle) -> Value<'a> {
    cx.value(handle).expect("the state has only its engine's values")
}

pub(crate) fn grants(cx: &Context<'_>) -> Grants {
    opened(cx).grants
}

#[inline]
pub(crate) fn shelf<'a>(cx: &Context<'a>, shelf: Shelf) -> Value<'a> {
    own(cx, State::of(cx).environment.borrow().shelf(shelf))
}

#[inline]
pub(crate) fn event_key<'a>(cx: &Context<'a>, event: Event) -> Value<'a> {
    own(cx, opened(cx).events[event as usize].get_or_init(|| cx.keep(cx.name(event.key()))))
}

/// The metatable that all values of a type share, or nil.
#[inline]
pub(crate) fn metatable_of_type<'a>(cx: &Context<'a>, name: &'static str) -> Value<'a> {
    field(cx, shelf(cx, Shelf::Metatables), name)
}

/// A table's field, with no metamethod.
#[inline]
pub(crate) fn field<'a>(cx: &Context<'a>, table: Value<'a>, name: &'static str) -> Value<'a> {
    cx.get(table, cx.name(name)).unwrap_or(Value::NULL)
}

pub(crate) fn set_field<'a>(
    cx: &mut Context<'a>,
    table: Value<'a>,
    name: &str,
    value: Value<'a>,
) -> Result<(), Error> {
    cx.set(table, cx.symbol(name)?, value)
}

pub(crate) fn internal<'a>(cx: &Context<'a>, name: &'static str) -> Value<'a> {
    field(cx, shelf(cx, Shelf::Internals), name)
}
