//! Whole functions, and the calls of hooks in them.

use std::sync::Arc;

use tuber::Error;
use tuber::nodes::{NodeId, Role, Root, RootBuilder};

use super::translator::{Declared, Translator, Unit, span};
use crate::lua::operations::OPERATIONS;
use crate::lua::runtime::builtin::Builtin;
use crate::lua::runtime::hooks::HookEvent;
use crate::lua::runtime::prototype::{Definition, Prototype};
use crate::lua::syntax::{self, ExpressionKind, Function, LocalId, Range, UpvalueSource};
use crate::lua::text::format::{quote_number, quote_string};

/// Adds the making of a function whose upvalues are all new. The first gets `environment`, and the others nil.
pub(crate) fn chunk_entry<'a>(
    entry: &mut RootBuilder,
    unit: &Unit<'a>,
    function: &Function<'a>,
    environment: NodeId,
) -> Result<NodeId, Error> {
    let builtin = unit.prelude.map(|it| (it.builtin)(Declared::Local));
    let root = root(unit, function, name_of(function), builtin)?;
    let upvalues: Vec<_> =
        function.upvalues.iter().map(|upvalue| entry.local(upvalue.name)).collect();
    if let Some(&first) = upvalues.first().filter(|_| !function.upvalues[0].may_change) {
        entry.assume_final(first);
    }
    let nodes = [
        upvalues.first().map_or(environment, |&first| entry.declare(first, environment)),
        entry.closure(&root, &upvalues),
    ];
    Ok(entry.block(&nodes))
}

/// The body of a builtin that tells hooks of its call and its return.
pub(crate) fn hooked_builtin(tree: &mut RootBuilder, body: NodeId) -> NodeId {
    let results = tree.local("results");
    let [call, leave] = [HookEvent::Call, HookEvent::Return].map(|event| hook(tree, event, None));
    let nodes = [call, tree.set(results, body), leave, tree.get(results)];
    tree.block(&nodes)
}

fn hook(tree: &mut RootBuilder, event: HookEvent, line: Option<usize>) -> NodeId {
    let line = line.map_or(tree.null(), |line| tree.int(line as i64));
    let (is_hooked, tell, nothing) = (
        tree.operation(&OPERATIONS.is_hooked, &[]),
        tree.operation(OPERATIONS.hook(event), &[line]),
        tree.null(),
    );
    tree.if_else(is_hooked, tell, nothing)
}

fn name_of<'a>(function: &Function<'a>) -> &'a str {
    function.name.unwrap_or(if function.line_defined == 0 {
        "main chunk"
    } else {
        "anonymous function"
    })
}

/// A function of a prelude is translated when it is first called, since a program uses few of them.
fn nested_root<'a>(
    unit: &Unit<'a>,
    function: &'a Function<'a>,
    declared: Declared<'_>,
    outer_name: Option<&str>,
) -> Result<Root, Error> {
    let Some(prelude) = unit.prelude else { return root(unit, function, name_of(function), None) };
    // A closure that a builtin makes, such as an iterator, goes by that builtin's name.
    let known_as = function.name.or(outer_name).map(|name| name.trim_start_matches("_G."));
    let name = known_as.unwrap_or(name_of(function)).to_owned();
    let builtin = (prelude.builtin)(declared);
    let mut outline = RootBuilder::new(&name, &unit.chunk.source);
    function.upvalues.iter().for_each(|upvalue| _ = outline.capture(upvalue.name));
    let parameters = &function.locals[..function.parameters as usize];
    parameters.iter().for_each(|local| _ = outline.parameter(local.name));
    if function.is_variadic {
        outline.rest_parameter("...");
    }
    mark_builtin(outline.allow_cloning(), builtin, unit.has_hooks);
    if known_as.is_none_or(|name| name.starts_with("internals.")) {
        outline.role(Role::Internal);
    }
    let (unit, function) = (prelude.lasting)(unit, function);
    outline.finish_later(move || root(&unit, function, &name, Some(builtin)))
}

pub(crate) fn mark_builtin(tree: &mut RootBuilder, builtin: Builtin, has_hooks: bool) {
    if builtin.forbids_yields {
        tree.forbid_yields();
    }
    if builtin.handler.is_some() {
        tree.keep_locals_observable();
    }
    tree.keep_caller().keep_function_observable().make_free_to_call();
    tree.role(if builtin.is_hidden { Role::Internal } else { Role::Builtin });
    tree.attach(if has_hooks { builtin.never_inlined() } else { builtin });
}

fn root<'a>(
    unit: &Unit<'a>,
    function: &Function<'a>,
    name: &str,
    builtin: Option<Builtin>,
) -> Result<Root, Error> {
    let mut translator = Translator::new(unit, function, name);
    translator.tells_hooks = unit.has_hooks && !builtin.is_some_and(|builtin| builtin.is_hidden);
    let body = translator.body();
    let Translator { mut tree, mut names, locals, active, varargs, mistake, .. } = translator;
    tree.allow_cloning().keep_function_observable();
    if let Some(builtin) = builtin {
        mark_builtin(&mut tree, builtin, unit.has_hooks);
    } else {
        if unit.has_hooks {
            tree.keep_locals_observable();
        }
        names.sort();
        tree.attach(Prototype {
            chunk: Arc::clone(&unit.chunk),
            lines: [function.line_defined, function.last_line],
            parameters: function.parameters as usize,
            varargs: varargs.and_then(|varargs| varargs.slot()),
            upvalues: function.upvalues.iter().map(|upvalue| upvalue.name.into()).collect(),
            locals,
            active,
            names,
            definition: definition(function),
        });
    }
    mistake.map_or_else(|| tree.finish(body), Err)
}

fn definition(function: &Function<'_>) -> Definition {
    let mut constants = Vec::new();
    for (name, value) in function.constants {
        constants.extend(format!("local {name} <const> = ").bytes());
        let mut literal = Vec::new();
        match *value {
            ExpressionKind::Number(number) => quote_number(&mut literal, number),
            ExpressionKind::String(text) => quote_string(&mut literal, text),
            ExpressionKind::Bool(value) => literal.extend(value.to_string().bytes()),
            _ => literal.extend(b"nil"),
        }
        // A quoted line end follows a backslash. As `\n` it leaves the lines after it in place.
        constants.extend(literal.into_iter().map(|byte| if byte == b'\n' { b'n' } else { byte }));
        constants.push(b';');
    }
    Definition {
        text: function.signature as usize..function.range.end as usize,
        is_method: function.is_method,
        constants,
    }
}

impl<'a> Translator<'_, 'a> {
    fn body(&mut self) -> NodeId {
        let function = self.function;
        for id in (0..function.parameters).map(LocalId) {
            let parameter = self.tree.parameter(self.local(id).name);
            self.bind(id, parameter);
        }
        self.varargs = function.is_variadic.then(|| self.tree.rest_parameter("..."));
        if let Some(varargs) = self.varargs {
            self.tree.keep_alive(varargs, span(function.range));
        }
        let start = Range { start: function.body.range.start, end: function.body.range.start };
        let mut nodes = Vec::from_iter(self.tell_hook(HookEvent::Call, start));
        self.last_line =
            (self.unit.has_hooks && self.unit.prelude.is_none()).then(|| self.temporary());
        nodes.extend([self.forget_line(), self.block(&function.body)]);
        // The end of a chunk counts as the line of its last statement.
        let last = function.body.statements.last().filter(|_| function.line_defined == 0);
        let end = last
            .map_or(function.end, |last| Range { start: last.range.end - 1, end: last.range.end });
        nodes.extend(self.announce(end));
        nodes.push(self.leave_function(&[], end));
        self.tree.at(span(start)).block(&nodes)
    }

    pub(super) fn closure(&mut self, function: &'a Function<'a>, declared: Declared<'_>) -> NodeId {
        let source = |upvalue: &syntax::Upvalue<'a>| match upvalue.source {
            UpvalueSource::Local(id) => self.variable(syntax::Variable::Local(id)),
            UpvalueSource::Upvalue(index) => self.upvalues[index as usize],
        };
        let captured: Vec<_> = function.upvalues.iter().map(source).collect();
        match nested_root(self.unit, function, declared, self.function.name) {
            Ok(root) => self.tree.at(span(function.range)).closure(&root, &captured),
            Err(mistake) => {
                self.mistake.get_or_insert(mistake);
                self.tree.null()
            }
        }
    }

    pub(super) fn tell_hook(&mut self, event: HookEvent, at: Range) -> Option<NodeId> {
        // An empty span is no operation's, or else is one on the same line.
        self.tells_hooks.then(|| {
            hook(self.tree.at(span(Range { start: at.start, end: at.start })), event, None)
        })
    }

    /// Notes that a statement starts here, and with hooks gives the node that tells them.
    pub(super) fn announce(&mut self, at: Range) -> Option<NodeId> {
        self.active.push(at.start);
        let last_line = self.last_line?;
        let line = self.unit.chunk.line_at(at.start as usize);
        let tree = self.tree.at(span(Range { start: at.start, end: at.start }));
        let [this_line, next_last] =
            [(); 2].map(|()| tree.int(line.map_or(-1, |line| line as i64)));
        let operands = [tree.get(last_line), this_line];
        let is_same = tree.operation(&OPERATIONS.equal, &operands);
        let (same, new) =
            (hook(tree, HookEvent::Statement, None), hook(tree, HookEvent::Line, line));
        let nodes = [tree.if_else(is_same, same, new), tree.set(last_line, next_last)];
        Some(tree.block(&nodes))
    }

    /// After a jump back, the next statement starts a line, whichever it is on.
    pub(super) fn forget_line(&mut self) -> NodeId {
        let none = self.tree.int(0);
        self.last_line.map_or(none, |last_line| self.tree.set(last_line, none))
    }
}
