//! Finds which sorts of values each slot of an outline may have.
//!
//! This is the usual inclusion-based analysis. A slot has only a few sorts before it counts as unknown, so
//! the work is linear in the size of the program.

use std::collections::{HashMap, HashSet};

use smallvec::SmallVec;

use super::outline::{Fact, Slot};
use crate::engine::host::{Class, Form, Member, Signature};
use crate::nodes::Context;

const MAX_SORTS: usize = 8;

#[derive(Clone, Copy)]
pub(super) enum Sort<'a> {
    Unknown,
    /// What the fact with this index makes.
    Made(usize),
    /// A list, a map or a record.
    Host(&'static Class),
    HostFunction(&'a str, Signature),
    /// Its signature counts the value too.
    Method(&'a str, Signature),
}

impl PartialEq for Sort<'_> {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Unknown, Self::Unknown) => true,
            (Self::Made(a), Self::Made(b)) => a == b,
            (Self::Host(a), Self::Host(b)) => (a.name)() == (b.name)(),
            (Self::HostFunction(a, _), Self::HostFunction(b, _))
            | (Self::Method(a, _), Self::Method(b, _)) => std::ptr::eq(*a, *b),
            _ => false,
        }
    }
}

impl Sort<'_> {
    pub(super) fn of(class: Option<&'static Class>) -> Self {
        match class.map(|class| (class, class.form)) {
            Some((_, Form::Pointer(target, _))) => Self::of(Some(target())),
            Some((class, Form::List(_) | Form::Map(_) | Form::Record { .. })) => Self::Host(class),
            _ => Self::Unknown,
        }
    }
}

#[derive(Default)]
struct Node<'a> {
    sorts: SmallVec<[Sort<'a>; 1]>,
    /// The slots that get its values, and the facts that read, write or call it.
    followers: Vec<Slot>,
    uses: Vec<usize>,
}

pub(super) struct Flow<'f, 'a> {
    cx: &'f Context<'a>,
    facts: &'f [Fact],
    nodes: Vec<Node<'f>>,
    edges: HashSet<[Slot; 2]>,
    /// The slot of each member of each object or module, by the index of the fact that makes that.
    members: HashMap<(usize, &'f str), Slot>,
    pub(super) written: HashSet<(usize, &'f str)>,
    pending: Vec<(Slot, Sort<'f>)>,
}

impl<'f, 'a> Flow<'f, 'a> {
    pub(super) fn new(cx: &'f Context<'a>, facts: &'f [Fact], slots: usize) -> Self {
        let nodes = std::iter::repeat_with(Node::default).take(slots).collect();
        let (edges, members, written) = Default::default();
        let mut flow = Self { cx, facts, nodes, edges, members, written, pending: Vec::new() };
        for (index, fact) in facts.iter().enumerate() {
            match *fact {
                Fact::Unknown(slot) => flow.add(slot, Sort::Unknown),
                Fact::Object(slot) | Fact::Module { slot, .. } | Fact::Function { slot, .. } => {
                    flow.add(slot, Sort::Made(index));
                }
                Fact::Assign { to, from } => flow.connect(from, to),
                Fact::Read { of, .. } | Fact::Write { of, .. } | Fact::Call { callee: of, .. } => {
                    flow.nodes[of.0].uses.push(index);
                }
            }
        }
        flow
    }

    pub(super) fn sorts(&self, slot: Slot) -> &[Sort<'f>] {
        &self.nodes[slot.0].sorts
    }

    pub(super) fn add(&mut self, slot: Slot, sort: Sort<'f>) {
        let sorts = &mut self.nodes[slot.0].sorts;
        let sort = if sorts.len() < MAX_SORTS { sort } else { Sort::Unknown };
        if !sorts.contains(&sort) {
            sorts.push(sort);
            self.pending.push((slot, sort));
        }
    }

    fn connect(&mut self, from: Slot, to: Slot) {
        if self.edges.insert([from, to]) {
            self.nodes[from.0].followers.push(to);
            self.nodes[from.0].sorts.clone().into_iter().for_each(|sort| self.add(to, sort));
        }
    }

    pub(super) fn settle(&mut self) {
        while let Some((slot, sort)) = self.pending.pop() {
            for index in 0..self.nodes[slot.0].followers.len() {
                self.add(self.nodes[slot.0].followers[index], sort);
            }
            for index in 0..self.nodes[slot.0].uses.len() {
                self.apply(&self.facts[self.nodes[slot.0].uses[index]], sort);
            }
        }
    }

    fn member_of(&mut self, maker: usize, name: &'f str) -> Slot {
        *self.members.entry((maker, name)).or_insert_with(|| {
            self.nodes.push(Node::default());
            Slot(self.nodes.len() - 1)
        })
    }

    /// Does what a read, a write or a call does with a value of this sort.
    fn apply(&mut self, fact: &'f Fact, sort: Sort<'f>) {
        match (fact, sort) {
            (Fact::Read { to, name, .. }, Sort::Host(class)) => {
                self.read_host(*to, class, name.as_ref().map(|(name, _)| &**name));
            }
            (Fact::Read { to, name: Some((name, _)), .. }, Sort::Made(maker)) => {
                // Code that the check cannot follow may have stored something else.
                let member = self.member_of(maker, name);
                self.connect(member, *to);
                self.add(*to, Sort::Unknown);
            }
            (Fact::Write { name, from, .. }, Sort::Made(maker)) => {
                let member = self.member_of(maker, name);
                self.connect(*from, member);
                self.written.insert((maker, name));
            }
            (
                Fact::Call { to, .. },
                Sort::HostFunction(_, signature) | Sort::Method(_, signature),
            ) => {
                self.add(*to, Sort::of((signature.result)()));
            }
            (Fact::Call { to, receiver, arguments, .. }, Sort::Made(maker))
                if let Fact::Function { parameters, result, .. } = &self.facts[maker] =>
            {
                for (&argument, &parameter) in receiver.iter().chain(arguments).zip(parameters) {
                    self.connect(argument, parameter);
                }
                self.connect(*result, *to);
            }
            (Fact::Read { to, .. } | Fact::Call { to, .. }, _) => self.add(*to, Sort::Unknown),
            _ => {}
        }
    }

    fn read_host(&mut self, to: Slot, class: &'static Class, name: Option<&str>) {
        match (class.form, name) {
            (Form::List(list), None) => self.add(to, Sort::of(list.element.map(|class| class()))),
            (Form::Map(map), _) => self.add(to, Sort::of(Some((map.value)()))),
            (Form::Record { .. }, Some(name)) => match self.cx.table(class).get_key_value(name) {
                Some((_, Member::Field(fields))) => {
                    fields.0.iter().for_each(|field| self.add(to, Sort::of(Some((field.class)()))));
                }
                Some((name, Member::Method(_, signature))) => {
                    self.add(to, Sort::Method(name, *signature))
                }
                _ => self.add(to, Sort::Unknown),
            },
            _ => self.add(to, Sort::Unknown),
        }
    }
}
