//! An inspection as the JSON that `model.js` describes.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use serde_json::{Value, json};
use tuber::nodes::Role;
use tuber::targets::{EventKind, Node, Refusal, Sketch, TargetId};
use tuber::{Location, Source, Span, Stats};

use crate::tools::inspection::{Inspection, Site, Target};
use crate::tools::listing::{Stage, cost_name};
use crate::tools::log::{History, Logged, MetCall};
use crate::tools::outcome::Outcome;
use crate::tools::profile::{Parent, Spent, Stack};

/// Turns targets, sources and sketches into their indices in the page.
struct Numbering<'i> {
    histories: &'i HashMap<(TargetId, Span), History>,
    targets: HashMap<TargetId, usize>,
    /// These two go by the address of the text, which the inspection keeps in place.
    library_sources: HashSet<*const u8>,
    source_numbers: HashMap<*const u8, usize>,
    sources: Vec<Source>,
    sketch_numbers: HashMap<Sketch, usize>,
    sketches: Vec<Value>,
}

pub(super) fn of(inspection: &Inspection, title: &str) -> Value {
    let Inspection {
        time,
        stats: [before, after],
        outcome,
        targets,
        events,
        histories,
        profile,
        dropped,
    } = inspection;
    let sources_of = |is_programs: bool| -> HashSet<_> {
        let targets = targets.iter().filter(|target| target.is_programs() == is_programs);
        targets.map(|target| target.root.source().text().as_ptr()).collect()
    };
    let mut numbering = Numbering {
        histories,
        targets: targets.iter().map(|target| target.id).zip(0..).collect(),
        library_sources: &sources_of(false) - &sources_of(true),
        source_numbers: HashMap::new(),
        sources: Vec::new(),
        sketch_numbers: HashMap::new(),
        sketches: Vec::new(),
    };
    let count = |count: fn(&Stats) -> u64| count(after) - count(before);
    let mut data = json!({
        "title": title,
        "millis": millis(*time),
        "compileMillis": millis(after.compile_time() - before.compile_time()),
        "compilations": count(Stats::compilations),
        "clones": count(Stats::clones_created),
        "collections": count(Stats::collections),
        "dropped": dropped,
    });
    data["targets"] = targets.iter().map(|target| numbering.target(target)).collect();
    data["events"] = events.iter().filter_map(|logged| numbering.event(logged)).collect();
    data["stacks"] = profile.stacks.iter().map(|stack| numbering.stack(stack)).collect();
    data["outcome"] = outcome.as_ref().map(|outcome| numbering.outcome(outcome)).into();
    let source = |source: &Source| json!({ "name": source.name(), "text": source.text() });
    data["sources"] = numbering.sources.iter().map(source).collect();
    data["sketches"] = numbering.sketches.into();
    data
}

fn millis(time: Duration) -> f64 {
    time.as_micros() as f64 / 1000.0
}

fn role_name(role: Role) -> String {
    format!("{role:?}").to_lowercase()
}

impl Numbering<'_> {
    /// Null for a place in the language's library.
    fn place(&mut self, location: Option<&Location>) -> Value {
        let is_shown = |location: &&Location| {
            let text = location.source().text();
            !text.is_empty() && !self.library_sources.contains(&text.as_ptr())
        };
        location.filter(is_shown).map(|location| self.any_place(location)).into()
    }

    fn any_place(&mut self, location: &Location) -> Value {
        let (source, span) = (location.source(), location.span());
        let number = self.source_numbers.entry(source.text().as_ptr()).or_insert_with(|| {
            self.sources.push(source.clone());
            self.sources.len() - 1
        });
        json!([number, span.start(), span.end(), location.line()])
    }

    fn sketch(&mut self, sketch: &Sketch) -> usize {
        *self.sketch_numbers.entry(sketch.clone()).or_insert_with(|| {
            let target = sketch.function().and_then(|function| self.targets.get(&function));
            let form = match sketch.function() {
                Some(_) => "function",
                None if sketch.is_specific() => "layout",
                None => "kind",
            };
            let (text, noun) = (sketch.to_string(), sketch.noun());
            self.sketches
                .push(json!({ "form": form, "text": text, "noun": noun, "target": target }));
            self.sketches.len() - 1
        })
    }

    fn target(&mut self, target: &Target) -> Value {
        let operations = || target.nodes.iter().filter(|node| node.operation().is_some());
        let text = |stage| target.sections(stage).join("\n");
        let places = target.nodes.iter().map(Node::location).filter(|it| it.span().end() > 0);
        let calls = target.codes.iter().flat_map(|code| &code.calls);
        let purpose =
            target.purpose.iter().map(|(name, sketch)| json!([name, self.sketch(sketch)]));
        let purpose: Value = purpose.collect();
        let past_sites: Vec<_> =
            operations().flat_map(|node| self.past_sites(target, node)).collect();
        json!({
            "name": target.root.name(),
            "role": role_name(target.root.role()),
            "cloneOf": target.clone_of.and_then(|(source, _)| self.targets.get(&source)),
            "purpose": purpose,
            "place": self.place(places.min_by_key(|it| it.span().start()).as_ref()),
            "calls": target.calls,
            "heat": target.heat,
            "size": target.size,
            "isCompiled": target.is_compiled,
            "obstacle": target.obstacle.map(|obstacle| obstacle.to_string()),
            "operations": operations().map(|node| self.operation(target, node)).collect::<Value>(),
            "sites": target.sites.iter().filter_map(|site| self.site(site)).collect::<Value>(),
            "pastSites": past_sites,
            "inlinings": calls.filter_map(|call| self.inlining(call)).collect::<Value>(),
            "tree": text(Stage::Tree),
            "bytecode": text(Stage::Bytecode),
            "ir": text(Stage::Ir),
            "asm": text(Stage::Asm),
        })
    }

    fn operation(&mut self, target: &Target, node: &Node) -> Value {
        let (location, name) = (node.location(), node.operation().map_or("", |it| it.name()));
        let history = self.histories.get(&(target.id, location.span()));
        let met = history.iter().flat_map(|it| &it.subjects).filter(|(own, _)| own == name);
        let met: Vec<_> = met.map(|(_, subject)| self.sketch(subject)).collect();
        let mut of_case = |case: &Vec<Option<Sketch>>| -> Value {
            case.iter().map(|operand| operand.as_ref().map(|sketch| self.sketch(sketch))).collect()
        };
        let accepted: Value = node.accepted().iter().map(&mut of_case).collect();
        json!({
            "name": node.to_string(),
            "excerpt": node.excerpt(),
            "place": self.place(Some(&location)),
            "cost": cost_name(node),
            "cases": node.specializations(),
            "accepted": accepted,
            "met": met,
        })
    }

    fn past_sites(&mut self, target: &Target, node: &Node) -> Vec<Value> {
        let location = node.location();
        let history = self.histories.get(&(target.id, location.span()));
        let site = |&callee: &TargetId| Site { callee, location: Some(location.clone()), calls: 0 };
        history
            .iter()
            .flat_map(|it| &it.callees)
            .filter_map(|callee| self.site(&site(callee)))
            .collect()
    }

    fn site(&mut self, site: &Site) -> Option<Value> {
        let callee = *self.targets.get(&site.callee)?;
        let place = self.place(site.location.as_ref());
        Some(json!({ "callee": callee, "place": place, "calls": site.calls }))
    }

    fn inlining(&mut self, call: &MetCall) -> Option<Value> {
        let caller = *self.targets.get(&call.caller)?;
        let callee = match call.callee {
            Some(callee) => Some(*self.targets.get(&callee)?),
            None => None,
        };
        Some(json!({
            "caller": caller,
            "callee": callee,
            "place": self.place(call.location.as_ref()),
            "isInlined": call.decision.is_inlined(),
            "reason": call.decision.to_string(),
        }))
    }

    fn stack(&mut self, Stack { parent, frame, spent }: &Stack) -> Value {
        let location = Some(frame.location()).filter(|_| frame.role() == Role::Program);
        let spent_as = |it: &Spent| json!([it.activity.to_string(), millis(it.time), it.ticks]);
        json!({
            "parent": match *parent {
                Parent::Stack(index) => json!(index),
                Parent::Unknown => json!("unknown"),
                Parent::Host => Value::Null,
            },
            "target": self.targets.get(&frame.target()).copied(),
            "name": frame.name(),
            "role": role_name(frame.role()),
            "place": self.place(location),
            "spent": spent.iter().map(spent_as).collect::<Value>(),
        })
    }

    fn outcome(&mut self, Outcome { headline, is_success, location, lines }: &Outcome) -> Value {
        let mut place =
            |location: &Option<Location>| location.as_ref().map(|it| self.any_place(it));
        let lines: Value =
            lines.iter().map(|(text, at)| json!({ "text": text, "place": place(at) })).collect();
        json!({ "headline": headline, "isSuccess": is_success, "place": place(location), "lines": lines })
    }

    fn event(&mut self, Logged { time, event, count }: &Logged) -> Option<Value> {
        let part = |is_loop: bool| if is_loop { "a loop" } else { "the function" };
        let (kind, detail) = match *event.kind() {
            EventKind::Replace { ref reason, .. } => ("replace", reason.clone()),
            EventKind::Report { ref node, .. } => ("report", node.clone()),
            EventKind::Flag { ref parameters, .. } => ("flag", parameters.join(", ")),
            EventKind::Split { is_forced: true, .. } => ("split", "forced".into()),
            EventKind::Split { .. } => ("split", String::new()),
            EventKind::Share => ("share", String::new()),
            EventKind::Refuse { reason: Refusal::VariedSite, .. } => {
                ("refuse", "the call itself passes values of many sorts".into())
            }
            EventKind::Refuse { reason, .. } => ("refuse", reason.to_string()),
            EventKind::Compile { is_loop, time, .. } => {
                ("compile", format!("{}, in {} µs", part(is_loop), time.as_micros()))
            }
            EventKind::CompileFailure => (
                "fail",
                format!("{}, since {}", part(event.location().is_some()), event.obstacle()?),
            ),
            EventKind::Deoptimize { ref reason, .. } => ("deoptimize", reason.clone()),
            EventKind::Invalidate { is_loop, ref reason, .. } => {
                ("invalidate", format!("{}, since {reason}", part(is_loop)))
            }
            _ => return None,
        };
        let clone =
            if let EventKind::Split { clone, .. } = event.kind() { Some(clone) } else { None };
        let cause = if let EventKind::Deoptimize { cause, .. } = event.kind() {
            Some(format!("{cause:?}"))
        } else {
            None
        };
        Some(json!({
            "millis": millis(*time),
            "count": count,
            "kind": kind,
            "target": self.targets.get(&event.target()).copied(),
            "clone": clone.and_then(|clone| self.targets.get(clone)).copied(),
            "name": event.name(),
            "place": self.place(event.location()),
            "detail": detail,
            "cause": cause,
        }))
    }
}
