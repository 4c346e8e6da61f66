//! Says what is wrong, once it is known where values go.

use std::sync::Arc;

use super::finding::{Finding, FindingKind};
use super::flow::{Flow, Sort};
use super::outline::{Fact, Outline, Slot};
use crate::arena::Map;
use crate::diagnostics::Location;
use crate::engine::host::{Class, Form, Signature, class_of_view, short_name};
use crate::nodes::{Context, nearest_name, shortened_name};
use crate::vm::HostGlobal;

const MAX_FINDINGS: usize = 100;

/// A mistake whose words and near name have not been worked out, since that takes time.
enum Mistake<'f> {
    Undefined(&'f str),
    /// The first of the sorts that all lack it.
    Missing(Sort<'f>, &'f str),
    Count {
        callee: &'f str,
        least: usize,
        most: usize,
        given: usize,
    },
}

pub(super) fn findings(
    cx: &Context<'_>,
    mut outline: Outline,
    hosted: &Map<Arc<str>, HostGlobal>,
    entries: &[(String, Vec<Option<&'static Class>>)],
) -> Vec<Finding> {
    let mut findings = Vec::new();
    hosted.keys().for_each(|name| _ = outline.define_global(name));
    for (name, _) in
        entries.iter().filter(|(name, _)| !outline.entry(name).is_defined).collect::<Vec<_>>()
    {
        let what = format!("The program must define the function `{name}`");
        findings.push(Finding::new(
            FindingKind::MissingEntry,
            None,
            &what,
            nearest_name(name, defined(&outline)),
        ));
    }
    let mut flow = Flow::new(cx, &outline.facts, outline.slots);
    for (name, global) in hosted {
        flow.add(outline.globals[&**name].slot, sort_of(cx, name, global));
    }
    flow.settle();
    for (name, classes) in entries {
        for sort in flow.sorts(outline.globals[&**name].slot).to_vec() {
            if let Sort::Made(maker) = sort
                && let Fact::Function { parameters, .. } = &outline.facts[maker]
            {
                parameters
                    .iter()
                    .zip(classes)
                    .for_each(|(&slot, &class)| flow.add(slot, Sort::of(class)));
            }
        }
    }
    flow.settle();

    let undefined = outline.globals.iter().filter(|(_, global)| !global.is_defined);
    let mut mistakes: Vec<_> = undefined
        .flat_map(|(name, global)| {
            global.reads.iter().map(|place| (place, Mistake::Undefined(name)))
        })
        .chain(outline.facts.iter().filter_map(|fact| mistake_in(cx, fact, &flow, &outline)))
        .collect();
    mistakes.sort_by_key(|(place, _)| (place.span().start(), place.span().end()));
    findings.extend(
        mistakes
            .into_iter()
            .take(MAX_FINDINGS)
            .map(|(place, it)| describe(cx, place, it, &outline)),
    );
    findings
}

fn defined(outline: &Outline) -> impl Iterator<Item = &str> {
    outline.globals.iter().filter(|(_, global)| global.is_defined).map(|(name, _)| &**name)
}

fn sort_of<'f>(cx: &Context<'_>, name: &'f str, global: &HostGlobal) -> Sort<'f> {
    match global {
        HostGlobal::Function(routine) => routine
            .root
            .data::<Signature>()
            .map_or(Sort::Unknown, |&it| Sort::HostFunction(name, it)),
        HostGlobal::Value(value) => {
            Sort::of(cx.value(value).ok().and_then(|it| it.0.as_view()).map(class_of_view))
        }
    }
}

fn mistake_in<'f>(
    cx: &Context<'_>,
    fact: &'f Fact,
    flow: &Flow<'f, '_>,
    outline: &Outline,
) -> Option<(&'f Location, Mistake<'f>)> {
    let lacks = |of: Slot, name: &'f str| {
        let lacks_it = |sort: &Sort<'_>| match *sort {
            Sort::Host(class) => match class.form {
                Form::Record { .. } => !cx.table(class).contains_key(name),
                form => matches!(form, Form::List(_)),
            },
            Sort::Made(maker) if let Fact::Module { members, .. } = &outline.facts[maker] => {
                !members.iter().any(|it| **it == *name) && !flow.written.contains(&(maker, name))
            }
            _ => false,
        };
        let sorts = flow.sorts(of);
        sorts
            .first()
            .filter(|_| sorts.iter().all(lacks_it))
            .map(|&sort| Mistake::Missing(sort, name))
    };
    match fact {
        Fact::Read { of, name: Some((name, location)), .. }
        | Fact::Write { of, name, location, .. } => Some((location, lacks(*of, name)?)),
        Fact::Call { callee, receiver, arguments, has_more, location, .. } => {
            let (callee, Signature { least, most, .. }, own, given) = match *flow.sorts(*callee) {
                [Sort::HostFunction(name, it)] => {
                    (name, it, 0, arguments.len() + receiver.iter().len())
                }
                [Sort::Method(name, it)] => (name, it, 1, arguments.len()),
                _ => return None,
            };
            let (least, most) = (least - own, most - own);
            (given > most || given < least && !has_more)
                .then_some((location, Mistake::Count { callee, least, most, given }))
        }
        _ => None,
    }
}

fn describe(
    cx: &Context<'_>,
    place: &Location,
    mistake: Mistake<'_>,
    outline: &Outline,
) -> Finding {
    let (kind, what, near) = match mistake {
        Mistake::Undefined(name) => {
            let what = format!("`{}` is not defined", shortened_name(name));
            (FindingKind::UndefinedGlobal, what, nearest_name(name, defined(outline)))
        }
        Mistake::Missing(sort, name) => {
            let (owner, members): (_, Vec<_>) = match sort {
                Sort::Host(class) if let Form::Record { .. } = class.form => (
                    format!("`{}`", short_name((class.name)())),
                    cx.table(class).keys().map(|it| &**it).collect(),
                ),
                Sort::Made(maker)
                    if let Fact::Module { name, members, .. } = &outline.facts[maker] =>
                {
                    (format!("`{name}`"), members.iter().map(|it| &**it).collect())
                }
                _ => ("A list".to_owned(), Vec::new()),
            };
            let what = format!("{owner} has no member `{}`", shortened_name(name));
            (FindingKind::MissingMember, what, nearest_name(name, members))
        }
        Mistake::Count { callee, least, most, given } => {
            let wanted = match (least, most) {
                (1, 1) => "1 argument".to_owned(),
                _ if least == most => format!("{most} arguments"),
                _ => format!("{least} to {most} arguments"),
            };
            (
                FindingKind::ArgumentCount,
                format!("`{callee}` takes {wanted}, but is given {given}"),
                None,
            )
        }
    };
    Finding::new(kind, Some(place.clone()), &what, near)
}
