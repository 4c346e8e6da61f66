//! The stack as Lua shows it: one level for each call of a Lua function or a builtin.

use std::io::Write;
use std::ops::{ControlFlow, Range};

use tuber::nodes::Root;
use tuber::{Caller, Context, Error, FrameView, Handle, Location, Span, Strand, Value};

use super::builtin::Builtin;
use super::fault::Blame;
use super::prototype::{Name, Prototype, short_name};
use super::state::{Shelf, internal, shelf};
use super::value::{is_function, is_table};

pub(crate) struct Level {
    pub(crate) root: Root,
    pub(crate) span: Span,
    pub(crate) function: Option<Handle>,
    pub(crate) is_tail_called: bool,
    /// The frame that called it, and where.
    caller: Option<(Root, Span)>,
}

fn is_hidden(frame: &FrameView<'_>) -> bool {
    frame.root().data::<Builtin>().is_some_and(|builtin| builtin.is_hidden)
}

/// Whose frames a value of type `thread` has. With none, it is the running one.
pub(crate) fn strand<'h>(caller: &mut Caller<'_>, thread: Option<&'h Handle>) -> Strand<'h> {
    let Some(thread) = thread else { return Strand::Running };
    let is_main = caller.scope(|cx| cx.value(thread).is_ok_and(|it| it.is(main_thread(cx))));
    if is_main { Strand::Main } else { Strand::Coroutine(thread) }
}

/// A coroutine that never runs, and stands for the frames that are in none.
pub(crate) fn main_thread<'a>(cx: &Context<'a>) -> Value<'a> {
    internal(cx, "main_thread")
}

pub(crate) fn running_thread<'a>(cx: &Context<'a>) -> Value<'a> {
    cx.running_coroutine().unwrap_or_else(|| main_thread(cx))
}

pub(crate) fn count(caller: &mut Caller<'_>, strand: Strand<'_>) -> Result<usize, Error> {
    let mut count = 0;
    caller.walk_frames(strand, |frame| {
        count += usize::from(!is_hidden(frame));
        ControlFlow::<()>::Continue(())
    })?;
    Ok(count)
}

/// Shows `visit` the frame of one level. The running function is level 0.
pub(crate) fn with_frame<R>(
    caller: &mut Caller<'_>,
    strand: Strand<'_>,
    mut level: usize,
    mut visit: impl FnMut(&mut FrameView<'_>) -> R,
) -> Result<Option<R>, Error> {
    caller.walk_frames(strand, |frame| {
        if !is_hidden(frame) {
            let Some(rest) = level.checked_sub(1) else { return ControlFlow::Break(visit(frame)) };
            level = rest;
        }
        ControlFlow::Continue(())
    })
}

/// Those of the `wanted` levels that exist.
pub(crate) fn levels(
    caller: &mut Caller<'_>,
    strand: Strand<'_>,
    wanted: Range<usize>,
) -> Result<Vec<Level>, Error> {
    let (mut levels, mut number) = (Vec::<Level>::new(), 0);
    caller.walk_frames(strand, |frame| {
        let is_hidden = is_hidden(frame);
        let names_callee =
            !is_hidden || frame.root().data().is_some_and(|it: &Builtin| it.callee_name.is_some());
        if let Some(callee) = levels.last_mut().filter(|it| it.caller.is_none() && names_callee) {
            callee.caller = Some((frame.root().clone(), frame.span()));
        }
        if is_hidden {
            return ControlFlow::Continue(());
        }
        if wanted.contains(&number) {
            let (root, span, is_tail_called) =
                (frame.root().clone(), frame.span(), frame.is_tail_called());
            levels.push(Level {
                root,
                span,
                function: frame.function(),
                is_tail_called,
                caller: None,
            });
        }
        number += 1;
        if number > wanted.end { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    Ok(levels)
}

pub(crate) fn level(
    caller: &mut Caller<'_>,
    strand: Strand<'_>,
    number: usize,
) -> Result<Option<Level>, Error> {
    Ok(levels(caller, strand, number..number.saturating_add(1))?.pop())
}

fn line_of(root: &Root, span: Span) -> Option<usize> {
    root.data::<Prototype>()?.chunk.line_at(span.start())
}

/// Such as `rules.lua:12: `, to go before a message. It is empty if the line is not known.
pub(crate) fn place(root: &Root, span: Span) -> Vec<u8> {
    let Some((Prototype { chunk, .. }, line)) = root.data().zip(line_of(root, span)) else {
        return Vec::new();
    };
    let mut place = short_name(&chunk.name);
    _ = write!(place, ":{line}: ");
    place
}

impl Level {
    /// `None` for a builtin or a host's function.
    pub(crate) fn prototype(&self) -> Option<&Prototype> {
        self.root.data()
    }

    pub(crate) fn line(&self) -> Option<usize> {
        line_of(&self.root, self.span)
    }

    pub(crate) fn location(&self) -> Option<Location> {
        self.prototype().map(|_| self.root.source().location(self.span))
    }

    pub(crate) fn place(&self) -> Vec<u8> {
        place(&self.root, self.span)
    }

    /// The name by which it was called.
    pub(crate) fn name(&self) -> Option<Name<'_>> {
        let (root, span) = self.caller.as_ref().filter(|_| !self.is_tail_called)?;
        match root.data::<Prototype>() {
            Some(prototype) => prototype.names.find(*span, Blame::Callee),
            None => root.data::<Builtin>()?.callee_name.map(|(kind, name)| (kind, name.as_bytes())),
        }
    }

    /// The name that a loaded module has for its function, such as `string.rep` or `print`.
    pub(crate) fn exported_name(&self, cx: &Context<'_>) -> Result<Option<String>, Error> {
        let Some(function) = &self.function else { return Ok(None) };
        let function = cx.value(function)?;
        let text = |key: Value<'_>| key.byte_count().is_some();
        let mut found = None;
        cx.for_each_entry(shelf(cx, Shelf::Loaded), |module_name, module| {
            let Some(prefix) =
                cx.excerpt(module_name, 200).filter(|_| text(module_name) && found.is_none())
            else {
                return Ok(());
            };
            if is_function(module) && module.is(function) {
                found = Some(prefix);
            } else if is_table(module) {
                cx.for_each_entry(module, |key, value| {
                    if value.is(function) && text(key) && found.is_none() {
                        let prefix =
                            if prefix == "_G" { String::new() } else { format!("{prefix}.") };
                        found = cx.excerpt(key, 200).map(|name| prefix + &name);
                    }
                    Ok(())
                })?;
            }
            Ok(())
        })?;
        Ok(found)
    }
}
