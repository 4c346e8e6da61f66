//! What a language tells a check of a program.

use std::fmt;

use crate::arena::Map;
use crate::diagnostics::Location;

/// Stands for all the values that a variable or an expression may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Slot(pub(super) usize);

/// Where the values of a program can go, in no order. A language walks its syntax and calls these.
pub struct Outline {
    pub(super) slots: usize,
    pub(super) facts: Vec<Fact>,
    pub(super) globals: Map<Box<str>, Global>,
}

pub(super) struct Global {
    pub(super) slot: Slot,
    pub(super) is_defined: bool,
    pub(super) reads: Vec<Location>,
}

pub(super) enum Fact {
    Unknown(Slot),
    Object(Slot),
    Module {
        slot: Slot,
        name: Box<str>,
        members: Vec<Box<str>>,
    },
    Function {
        slot: Slot,
        parameters: Vec<Slot>,
        result: Slot,
    },
    Assign {
        to: Slot,
        from: Slot,
    },
    /// Without a name, it is under any key.
    Read {
        to: Slot,
        of: Slot,
        name: Option<(Box<str>, Location)>,
    },
    Write {
        of: Slot,
        name: Box<str>,
        from: Slot,
        location: Location,
    },
    Call {
        to: Slot,
        callee: Slot,
        receiver: Option<Slot>,
        arguments: Vec<Slot>,
        has_more: bool,
        location: Location,
    },
}

impl Outline {
    pub(super) fn new() -> Self {
        Self { slots: 1, facts: vec![Fact::Unknown(Slot(0))], globals: Map::default() }
    }

    /// A slot with no value yet. It also stands for null, which is never a mistake to have.
    pub fn variable(&mut self) -> Slot {
        self.slots += 1;
        Slot(self.slots - 1)
    }

    fn with(&mut self, fact: impl FnOnce(Slot) -> Fact) -> Slot {
        let slot = self.variable();
        self.facts.push(fact(slot));
        slot
    }

    /// Any value at all, of which a check says nothing.
    pub fn unknown(&self) -> Slot {
        Slot(0)
    }

    /// An object that the program makes.
    pub fn object(&mut self) -> Slot {
        self.with(Fact::Object)
    }

    /// A function of the program's.
    pub fn function(&mut self, parameters: &[Slot], result: Slot) -> Slot {
        self.with(|slot| Fact::Function { slot, parameters: parameters.to_vec(), result })
    }

    /// Lets `to` have each value of `from`.
    pub fn assign(&mut self, to: Slot, from: Slot) {
        self.facts.push(Fact::Assign { to, from });
    }

    pub(super) fn entry(&mut self, name: &str) -> &mut Global {
        if !self.globals.contains_key(name) {
            let slot = self.variable();
            self.globals.insert(name.into(), Global { slot, is_defined: false, reads: Vec::new() });
        }
        &mut self.globals[name]
    }

    /// A global that is read here.
    pub fn global(&mut self, name: &str, location: Location) -> Slot {
        let global = self.entry(name);
        global.reads.push(location);
        global.slot
    }

    /// A global that the program assigns.
    pub fn define_global(&mut self, name: &str) -> Slot {
        let global = self.entry(name);
        global.is_defined = true;
        global.slot
    }

    /// A global of the language's. If it has `members`, it has no others but those that the program adds.
    pub fn builtin(&mut self, name: &str, members: &[&str]) {
        let slot = self.define_global(name);
        if !members.is_empty() {
            let members = members.iter().map(|&it| it.into()).collect();
            self.facts.push(Fact::Module { slot, name: name.into(), members });
        }
    }

    /// A member that is read here.
    pub fn member(&mut self, of: Slot, name: &str, location: Location) -> Slot {
        self.with(|to| Fact::Read { to, of, name: Some((name.into(), location)) })
    }

    /// What is read under a key that is not known.
    pub fn element(&mut self, of: Slot) -> Slot {
        self.with(|to| Fact::Read { to, of, name: None })
    }

    /// A member that is assigned here.
    pub fn set_member(&mut self, of: Slot, name: &str, from: Slot, location: Location) {
        self.facts.push(Fact::Write { of, name: name.into(), from, location });
    }

    /// The result of a call. `has_more` says that any number of further arguments follow. A `receiver` comes
    /// before the arguments, unless the callee is a method of the host's, which has its value already.
    pub fn call(
        &mut self,
        (callee, receiver): (Slot, Option<Slot>),
        arguments: &[Slot],
        has_more: bool,
        location: Location,
    ) -> Slot {
        self.with(|to| Fact::Call {
            to,
            callee,
            receiver,
            arguments: arguments.to_vec(),
            has_more,
            location,
        })
    }
}

impl fmt::Debug for Outline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Outline").finish_non_exhaustive()
    }
}
