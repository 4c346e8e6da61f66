//! Stamps: summaries of all the values that have been passed somewhere.
//!
//! They form a lattice: unseen < one instance < one type id < one class < anything.

use std::cell::Cell;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::rc::Rc;

use super::SplittingPolicy;
use super::context::Facet;
use crate::heap::{Kind, Tracer, Word};

const MAX_STAMPED_ARGUMENTS: usize = 10;

/// A value that stamps keep alive, and follow when it moves.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Instance(pub(super) Rc<Cell<Word>>);

impl Hash for Instance {
    /// Hashes nothing, since the collector may move the value while it is in a table's key.
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Stamp {
    Instance(Instance, Facet),
    Type(Facet),
    Class(Kind),
    Generic,
}

impl Stamp {
    fn of(value: Word, policy: &SplittingPolicy) -> Self {
        let facet = Facet::of(value);
        let is_instance = policy.has_class_instance_stamps
            || value == Word::NULL
            || facet.has_type_id() && policy.has_type_instance_stamps;
        match is_instance {
            true => Self::Instance(Instance(Rc::new(Cell::new(value))), facet),
            false if facet.has_type_id() => Self::Type(facet),
            false => Self::Class(facet.kind),
        }
    }

    fn facet(&self) -> Option<Facet> {
        match *self {
            Self::Instance(_, facet) | Self::Type(facet) => Some(facet),
            Self::Class(kind) => Some(Facet::of_kind(kind)),
            Self::Generic => None,
        }
    }

    fn join(&self, other: &Self) -> Self {
        match (self, other, self.facet().zip(other.facet())) {
            (Self::Instance(a, _), Self::Instance(b, _), _) if a == b => self.clone(),
            (.., Some((a, b))) if a == b && a.has_type_id() => Self::Type(a),
            (.., Some((a, b))) if a.kind == b.kind => Self::Class(a.kind),
            _ => Self::Generic,
        }
    }
}

/// The stamp of argument lists.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) enum ArgumentStamp {
    #[default]
    Unseen,
    /// The length is `None` if the lists have differed in it.
    Seen { first: Box<[Stamp]>, length: Option<usize> },
}

impl ArgumentStamp {
    pub(super) fn of(arguments: &[Word], policy: &SplittingPolicy) -> Self {
        let first =
            arguments.iter().take(MAX_STAMPED_ARGUMENTS).map(|&value| Stamp::of(value, policy));
        Self::Seen { first: first.collect(), length: Some(arguments.len()) }
    }

    pub(super) fn join(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Unseen, stamp) | (stamp, Self::Unseen) => stamp.clone(),
            (Self::Seen { first, length }, Self::Seen { first: others, length: other }) => {
                let first = first.iter().zip(others).map(|(a, b)| a.join(b)).collect();
                Self::Seen { first, length: length.filter(|_| length == other) }
            }
        }
    }

    pub(super) fn instances(&self) -> impl Iterator<Item = &Instance> {
        let first = if let Self::Seen { first, .. } = self { &first[..] } else { &[] };
        first.iter().filter_map(|stamp| match stamp {
            Stamp::Instance(instance, _) => Some(instance),
            Stamp::Type(_) | Stamp::Class(_) | Stamp::Generic => None,
        })
    }

    pub(super) fn trace(&self, tracer: &mut Tracer<'_>) {
        for instance in self.instances() {
            tracer.cell(&instance.0);
        }
    }
}

impl fmt::Display for ArgumentStamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self::Seen { first, length } = self else { return f.write_str("U") };
        let letter = |stamp: &Stamp| match stamp {
            Stamp::Instance(..) => 'I',
            Stamp::Type(_) => 'T',
            Stamp::Class(_) => 'C',
            Stamp::Generic => 'G',
        };
        write!(f, "[{}]", first.iter().map(letter).collect::<String>())?;
        match length {
            Some(0) => Ok(()),
            Some(length) => write!(f, ".{length}"),
            None => f.write_str(".G"),
        }
    }
}
