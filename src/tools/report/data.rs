//! An inspection as the JSON that `model.js` describes.

use std::collections::HashMap;
use std::time::Duration;

use serde_json::{Value, json};
use tuber::targets::{Event, EventKind, Node, TargetId};
use tuber::{Location, Source};

use crate::tools::inspection::{Inspection, Site, Target};
use crate::tools::listing::{Stage, cost_name};
use crate::tools::log::{MetCall, Spent};

/// Turns targets and sources into their indices in the page.
struct Numbering {
    targets: HashMap<TargetId, usize>,
    /// By the address of the text, which `sources` keeps in place.
    source_numbers: HashMap<*const u8, usize>,
    sources: Vec<Source>,
}

pub(super) fn of(inspection: &Inspection, title: &str) -> Value {
    let Inspection { time, stats, targets, events, times, dropped } = inspection;
    let mut numbering = Numbering {
        targets: targets.iter().map(|target| target.id).zip(0..).collect(),
        source_numbers: HashMap::new(),
        sources: Vec::new(),
    };
    let targets: Value = targets.iter().map(|target| numbering.target(target)).collect();
    let events: Value = events.iter().filter_map(|(at, it)| numbering.event(*at, it)).collect();
    let times: Value = times.iter().map(|spent| numbering.spent(spent)).collect();
    let source = |source: &Source| json!({ "name": source.name(), "text": source.text() });
    let mut data = json!({
        "title": title,
        "millis": millis(*time),
        "compileMillis": millis(stats.compile_time()),
        "compilations": stats.compilations(),
        "inlinedCalls": stats.inlined_calls(),
        "deoptimizations": stats.deoptimizations(),
        "clones": stats.clones_created(),
        "collections": stats.collections(),
        "dropped": dropped,
    });
    data["sources"] = numbering.sources.iter().map(source).collect();
    (data["targets"], data["events"], data["times"]) = (targets, events, times);
    data
}

fn millis(time: Duration) -> f64 {
    time.as_micros() as f64 / 1000.0
}

impl Numbering {
    /// Null for a place in a builtin.
    fn place(&mut self, location: Option<&Location>) -> Value {
        let Some(location) = location.filter(|it| !it.source().text().is_empty()) else {
            return Value::Null;
        };
        let (source, span) = (location.source(), location.span());
        let number = self.source_numbers.entry(source.text().as_ptr()).or_insert_with(|| {
            self.sources.push(source.clone());
            self.sources.len() - 1
        });
        json!([number, span.start(), span.end(), location.line()])
    }

    fn target(&mut self, target: &Target) -> Value {
        let operations = target.nodes.iter().filter(|node| node.operation().is_some());
        let text = |stage| target.sections(stage).join("\n");
        let places = target.nodes.iter().map(Node::location).filter(|it| it.span().end() > 0);
        let calls = target.codes.iter().flat_map(|code| &code.calls);
        json!({
            "name": target.name(),
            "cloneOf": target.clone_of.and_then(|(source, _)| self.targets.get(&source)),
            "place": self.place(places.min_by_key(|it| it.span().start()).as_ref()),
            "calls": target.calls,
            "heat": target.heat,
            "size": target.size,
            "isCompiled": target.is_compiled,
            "failedSpeculations": target.failed_speculations,
            "operations": operations.map(|node| self.operation(node)).collect::<Value>(),
            "sites": target.sites.iter().filter_map(|site| self.site(site)).collect::<Value>(),
            "inlinings": calls.filter_map(|call| self.inlining(call)).collect::<Value>(),
            "tree": text(Stage::Tree),
            "bytecode": text(Stage::Bytecode),
            "ir": text(Stage::Ir),
            "asm": text(Stage::Asm),
        })
    }

    fn operation(&mut self, node: &Node) -> Value {
        json!({
            "name": node.to_string(),
            "place": self.place(Some(&node.location())),
            "cost": cost_name(node),
            "cases": node.specializations(),
        })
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

    fn spent(&mut self, spent: &Spent) -> Value {
        json!({
            "target": self.targets.get(&spent.target).copied(),
            "name": spent.name,
            "place": self.place(spent.location.as_ref()),
            "isCompiled": spent.is_compiled,
            "millis": millis(spent.time),
        })
    }

    fn event(&mut self, time: Duration, event: &Event) -> Option<Value> {
        let part = |is_loop: &bool| if *is_loop { "a loop" } else { "the function" };
        let (kind, detail) = match event.kind() {
            EventKind::Replace { reason, .. } => ("replace", reason.clone()),
            EventKind::Report { node, .. } => ("report", node.clone()),
            EventKind::Flag { parameters, .. } => ("flag", parameters.join(", ")),
            EventKind::Split { is_forced: true, .. } => ("split", "forced".into()),
            EventKind::Split { .. } => ("split", String::new()),
            EventKind::Share => ("share", String::new()),
            EventKind::Refuse { reason, .. } => ("refuse", reason.to_string()),
            EventKind::Compile { is_loop, time, .. } => {
                ("compile", format!("{}, in {} µs", part(is_loop), time.as_micros()))
            }
            EventKind::CompileFailure => ("fail", "it stays in the interpreter".into()),
            EventKind::Deoptimize { reason, .. } => ("deoptimize", reason.clone()),
            EventKind::Invalidate { is_loop, reason, .. } => {
                ("invalidate", format!("{}, since {reason}", part(is_loop)))
            }
            _ => return None,
        };
        Some(json!({
            "millis": millis(time),
            "kind": kind,
            "target": self.targets.get(&event.target()).copied(),
            "name": event.name(),
            "place": self.place(event.location()),
            "detail": detail,
        }))
    }
}
