//! What a language can say about a function as a whole.

use std::any::Any;
use std::sync::Arc;

use super::{RootBuilder, Variable};
use crate::diagnostics::{Error, Span};
use crate::nodes::{Role, Unassigned};

impl RootBuilder {
    /// Lets the runtime give call sites their own clones of this function.
    pub fn allow_cloning(&mut self) -> &mut Self {
        self.tree.allows_cloning = true;
        self
    }

    /// Keeps every local for whoever inspects the stack. Otherwise a compiled activation leaves
    /// out those that it has no more use for, and may show a copy of an object that it made. If any
    /// local has a [scope](RootBuilder::keep_alive), each is kept only within its own.
    pub fn keep_locals_observable(&mut self) -> &mut Self {
        self.tree.is_observable = true;
        self
    }

    /// Has a call of this function burn no [fuel](crate::Options::fuel), though its loops do. A builtin
    /// needs this if some call sites run steps in its place.
    pub fn make_free_to_call(&mut self) -> &mut Self {
        self.tree.is_free_to_call = true;
        self
    }

    /// Says whose code it is, so that a profile can tell the library's time from the program's.
    pub fn role(&mut self, role: Role) -> &mut Self {
        self.tree.role = role;
        self
    }

    /// Words the error for reading a local or global before it is assigned.
    pub fn on_unassigned(&mut self, error: fn(&Unassigned<'_>) -> Error) -> &mut Self {
        self.tree.unassigned = error;
        self
    }

    /// Keeps the running function for whoever [walks the stack](crate::Caller::walk_frames). Otherwise a
    /// compiled activation may leave it out.
    pub fn keep_function_observable(&mut self) -> &mut Self {
        self.tree.keeps_function = true;
        self
    }

    /// Keeps a local's value alive while nodes that start within `scope` run, even if it is never read
    /// again. Outside its scopes, a value that is not read again does not stay alive. That matters only
    /// where a guest can tell, so it costs nothing until the engine has a weak object or a finalizer.
    pub fn keep_alive(&mut self, local: Variable, scope: Span) -> &mut Self {
        let slot = self.local_slot(local);
        self.tree.scopes.push((slot, scope));
        self
    }

    /// Promises that once this parameter, or a variable that is [declared](RootBuilder::declare) in this
    /// local, is not null, it is never set again. Machine code then takes it as a constant in a closure
    /// that it knows. If the promise is broken, such code goes on with the old value;
    /// [`Caller::set_captured`](crate::Caller::set_captured) is no breach.
    pub fn assume_final(&mut self, local: Variable) -> &mut Self {
        let slot = self.local_slot(local);
        if let Some(local) = self.tree.locals.get_mut(usize::from(slot)) {
            local.is_final = true;
        }
        self
    }

    /// Makes a [tail call](RootBuilder::tail_call) of this function an ordinary call. A builtin needs
    /// that to report errors at its caller's place.
    pub fn keep_caller(&mut self) -> &mut Self {
        self.tree.keeps_caller = true;
        self
    }

    /// Keeps a coroutine from yielding while it has an activation of this function.
    pub fn forbid_yields(&mut self) -> &mut Self {
        self.tree.forbids_yields = true;
        self
    }

    /// Attaches the language's own data, for [`Root::data`](crate::nodes::Root::data).
    pub fn attach(&mut self, data: impl Any + Send + Sync) -> &mut Self {
        self.tree.data = Some(Arc::new(data));
        self
    }
}
