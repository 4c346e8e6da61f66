//! Matches each `goto` with its label, and each `break` with a loop.

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::ast::{Label, LabelId, Range};
use super::scopes::Scopes;

/// For the labels in scope, and for the gotos that wait for one.
const MAX_OPEN: usize = 32767;

/// A place and a message.
pub(super) type Misuse = (Range, String);

#[derive(Default)]
pub(super) struct Jumps<'a> {
    function: FunctionJumps<'a>,
    outer_functions: Vec<FunctionJumps<'a>>,
    /// The label of each forward goto of the chunk. The first pass fills it in for the second.
    forward_targets: Vec<LabelId>,
    forward_gotos: usize,
}

#[derive(Default)]
struct FunctionJumps<'a> {
    labels: Vec<Label>,
    /// In the order of definition, so that a block's own are the last.
    visible: IndexMap<&'a str, Definition, RandomState>,
    /// The gotos whose label is still to come, in the order of the text.
    waiting: HashMap<&'a str, Vec<(Site, usize)>>,
    waiting_count: usize,
    loops: u32,
    stray_break: Option<Site>,
}

struct Definition {
    line: u32,
    /// Given when a goto first names it.
    id: Option<LabelId>,
}

/// Where a jump or a label is.
#[derive(Clone, Copy)]
pub(super) struct Site {
    pub(super) at: Range,
    pub(super) line: u32,
}

fn check_count(count: usize, site: Site) -> Result<(), Misuse> {
    if count > MAX_OPEN {
        return Err((site.at, format!("too many labels/gotos (limit is {MAX_OPEN})")));
    }
    Ok(())
}

fn add(labels: &mut Vec<Label>, label: Label) -> LabelId {
    labels.push(label);
    LabelId(labels.len() as u32 - 1)
}

impl<'a> Jumps<'a> {
    /// A fresh start that knows where the forward gotos lead, if there were any.
    pub(super) fn for_second_pass(self) -> Option<Self> {
        let Self { forward_targets, .. } = self;
        (!forward_targets.is_empty()).then(|| Self { forward_targets, ..Self::default() })
    }

    pub(super) fn enter_function(&mut self) {
        self.outer_functions.push(std::mem::take(&mut self.function));
    }

    /// The function's labels, or the first of its jumps that leads nowhere.
    pub(super) fn leave_function(&mut self) -> Result<Vec<Label>, Misuse> {
        let outer = self.outer_functions.pop().unwrap_or_default();
        let function = std::mem::replace(&mut self.function, outer);
        let gotos = function.waiting.iter();
        let gotos = gotos.filter_map(|(name, gotos)| Some((gotos.first()?.0, Some(name))));
        let lost = gotos.chain(function.stray_break.map(|site| (site, None)));
        match lost.min_by_key(|(site, _)| site.at.start) {
            None => Ok(function.labels),
            Some((Site { at, line }, None)) => {
                Err((at, format!("break outside loop at line {line}")))
            }
            Some((Site { at, line }, Some(name))) => {
                Err((at, format!("no visible label '{name}' for <goto> at line {line}")))
            }
        }
    }

    pub(super) fn enter_loop(&mut self) {
        self.function.loops += 1;
    }

    pub(super) fn leave_loop(&mut self) {
        self.function.loops -= 1;
    }

    pub(super) fn add_break(&mut self, site: Site) {
        if self.function.loops == 0 {
            self.function.stray_break.get_or_insert(site);
        }
    }

    /// The label of a goto. On the first pass, that of a forward goto is only a placeholder.
    pub(super) fn add_goto(&mut self, name: &'a str, site: Site) -> Result<LabelId, Misuse> {
        let function = &mut self.function;
        if let Some(label) = function.visible.get_mut(name) {
            let id = *label.id.get_or_insert_with(|| add(&mut function.labels, Label::default()));
            function.labels[id.0 as usize].is_backward_target = true;
            return Ok(id);
        }
        function.waiting_count += 1;
        check_count(function.waiting_count, site)?;
        let index = self.forward_gotos;
        self.forward_gotos += 1;
        function.waiting.entry(name).or_default().push((site, index));
        if index == self.forward_targets.len() {
            self.forward_targets.push(LabelId(0));
        }
        Ok(self.forward_targets[index])
    }

    /// Defines a label in the block that starts at `block_start`, and returns its slot for `id`.
    /// `scopes` is `None` at the end of the block, where its locals are already out of scope.
    pub(super) fn add_label(
        &mut self,
        name: &'a str,
        site: Site,
        block_start: u32,
        scopes: Option<&Scopes>,
    ) -> Result<usize, Misuse> {
        let function = &mut self.function;
        if let Some(Definition { line, .. }) = function.visible.get(name) {
            return Err((site.at, format!("label '{name}' already defined on line {line}")));
        }
        check_count(function.visible.len() + 1, site)?;
        let mut id = None;
        if let Some(gotos) = function.waiting.get_mut(name) {
            // Those before the block cannot see into it.
            let outside = gotos.partition_point(|(goto, _)| goto.at.start < block_start);
            if let Some(&(Site { at, line }, _)) = gotos.get(outside) {
                if let Some(local) = scopes.and_then(|scopes| scopes.first_declared_after(at.start))
                {
                    let goto = format!("<goto {name}> at line {line}");
                    return Err((at, format!("{goto} jumps into the scope of local '{local}'")));
                }
                let label = Label { is_forward_target: true, is_backward_target: false };
                let target = *id.insert(add(&mut function.labels, label));
                for (_, index) in gotos.drain(outside..) {
                    self.forward_targets[index] = target;
                    function.waiting_count -= 1;
                }
            }
        }
        Ok(function.visible.insert_full(name, Definition { line: site.line, id }).0)
    }

    /// The id of the visible label in `slot`, if a goto has named it.
    pub(super) fn id(&self, slot: usize) -> Option<LabelId> {
        self.function.visible[slot].id
    }

    /// How many labels are visible, for `unwind`.
    pub(super) fn height(&self) -> usize {
        self.function.visible.len()
    }

    pub(super) fn unwind(&mut self, height: usize) {
        while self.height() > height {
            self.function.visible.pop();
        }
    }
}
